//! The models that imported scenes need, in scenes with exact answers.

use approx::assert_relative_eq;

use crate::workspace::Workspace;

/// The mean of a scene that looks straight down on the origin from a height of 1.
fn from_above(contents: &str, options: &str) -> f64 {
    let view = "camera = { type = 'orthographic', from = [0, 0, 1], to = [0, 0, 0], width = 0.01 }\nfilm = { width = 4, height = 4 }";
    Workspace::with(&[("a.toml", &format!("{view}\n{contents}"))])
        .render(&format!("a.toml {options}"))
        .mean()[1]
}

const SUN: &str =
    "light = [{ type = 'directional', direction = [0, 0, -1], irradiance = 3.14159265 }]";

#[test]
fn light_is_sampled_through_sheer_surfaces_at_no_cost_in_depth() {
    // A pane of index 1.5 passes 0.96 / 1.04 head-on.
    for (material, passing) in [
        ("'thin-dielectric'", 0.96 / 1.04),
        ("{ opacity = 0.25 }", 0.75),
        ("{ type = 'thin-dielectric', opacity = 0.5 }", 1.0 / 1.04),
    ] {
        let sheet = format!(
            "{{ type = 'quad', transform = {{ translate = [0, 0, 2] }}, material = {material} }}"
        );
        let scene = format!("max_depth = 1\n{SUN}\nshape = [{{ type = 'quad' }}, {sheet}]");
        assert_relative_eq!(
            from_above(&scene, "--spp 1 --integrator path"),
            0.5 * passing,
            epsilon = 1e-5
        );
    }
}

#[test]
fn sheer_surfaces_pass_the_furnace() {
    for material in ["'thin-dielectric'", "{ reflectance = 1, opacity = 0.4 }"] {
        let scene = format!(
            "light = [{{ type = 'constant' }}]\nshape = [{{ type = 'sphere', radius = 0.006, material = {material} }}]"
        );
        assert_relative_eq!(from_above(&scene, "--spp 2048"), 1.0, epsilon = 0.01);
    }
}

/// The expected values are pi times what Mitsuba 3.9's BSDFs give for these directions.
#[test]
fn plastics_reflect_as_mitsubas_do() {
    let sun =
        "light = [{ type = 'directional', direction = [0.6, 0, -0.8], irradiance = 3.14159265 }]";
    for (keys, expected) in [
        ("type = 'plastic'", 0.40517),
        ("type = 'plastic', nonlinear = true", 0.23533),
        ("type = 'rough-plastic', alpha = 0.3", 0.30009),
        ("type = 'rough-plastic', distribution = 'beckmann'", 0.38993),
    ] {
        let scene = format!("{sun}\nshape = [{{ type = 'quad', material = {{ {keys} }} }}]");
        assert_relative_eq!(
            from_above(&scene, "--spp 1 --integrator path"),
            expected,
            max_relative = 3e-3
        );
    }
}

#[test]
fn a_pbrt_light_can_have_two_sides() {
    let floor = "Camera \"orthographic\" \"float screenwindow\" [-0.001 0.001 -0.001 0.001]
        Film \"rgb\" \"integer xresolution\" 4 \"integer yresolution\" 4 Integrator \"path\" \"integer maxdepth\" 1
        WorldBegin Shape \"disk\" \"float height\" 0.5 AreaLightSource \"diffuse\" \"bool twosided\" true";
    for turn in ["", "ReverseOrientation"] {
        let workspace = Workspace::with(&[(
            "a.pbrt",
            &format!("{floor} {turn} Shape \"disk\" \"float height\" -0.5"),
        )]);
        // A disk as far away as its radius fills half of the projected hemisphere.
        assert_relative_eq!(
            workspace.render("a.pbrt --spp 1024").mean()[0],
            0.25,
            max_relative = 0.02
        );
    }
}

#[test]
fn a_faded_grid_thins_towards_its_edge() {
    for (fade, depth) in [(false, 1.0f64), (true, 0.75)] {
        let grid = format!(
            "{{ size = [1, 1, 1], values = [1], fade = {fade}, transform = {{ translate = [-0.5, -0.5, -1] }} }}"
        );
        let scene = format!(
            "light = [{{ type = 'constant' }}]\nmedium = {{ type = 'grid', albedo = 0, sigma_t = {grid} }}"
        );
        assert_relative_eq!(from_above(&scene, "--spp 2048"), (-depth).exp(), max_relative = 0.02);
    }
}
