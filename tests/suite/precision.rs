//! Scenes whose scales differ by more than single precision resolves.

use approx::assert_relative_eq;
use frazil::image::Image;
use frazil::{Budget, Registry, Render, Scene, Setup};

use crate::workspace::{Workspace, block_difference};

/// The albedo at normal incidence of a half-space that scatters isotropically with albedo 0.9: 1 - H(1) √0.1.
const HALF_SPACE_ALBEDO: f64 = 0.41495;

fn render_image(scene: &str, estimator: &str, sample_count: u32) -> Image {
    let registry = Registry::builtin();
    let scene = Scene::from_toml(scene, &registry).unwrap();
    let setup = Setup::from_toml(estimator, &registry).unwrap();
    Render::new(&scene, &setup, 0).unwrap().finish(Budget::Samples(sample_count))
}

pub fn render_mean(scene: &str, estimator: &str, sample_count: u32) -> f64 {
    render_image(scene, estimator, sample_count).mean()[0]
}

#[test]
fn the_regression_scenes_have_their_exact_means() {
    for (case, scene, expected) in [
        ("distant-camera", "scene.xml", 0.05333),
        ("dense-medium", "scene.xml", HALF_SPACE_ALBEDO),
        ("light-guide", "L1.toml", 1.0),
    ] {
        let mean = Workspace::with_regression(&format!("transport/{case}")).render(scene).mean()[0];
        assert_relative_eq!(mean, expected, max_relative = 0.007);
    }
}

#[test]
fn a_dense_medium_reflects_as_a_half_space_at_any_extinction() {
    // The box faces the camera, and none of its faces lies along an axis.
    let tilted = "type = 'box', transform.look_at = { from = [0, 0, 0], to = [1, 2, 3] }";
    for (shape, extinction) in [(tilted, 1e6), (tilted, 1e8), ("type = 'sphere'", 1e8)] {
        let scene = format!(
            "film = {{ width = 16, height = 16 }}
            camera = {{ type = 'orthographic', from = [1, 2, 3], to = [0, 0, 0], width = 0.05 }}
            light = [{{ type = 'constant' }}]
            shape = [{{ {shape}, interior.medium = {{ sigma_t = {extinction}, albedo = 0.9 }} }}]"
        );
        for estimator in ["'path'", "'bdpt'"] {
            let mean = render_mean(&scene, estimator, 256);
            assert_relative_eq!(mean, HALF_SPACE_ALBEDO, max_relative = 0.015);
        }
    }
}

#[test]
fn a_medium_too_dense_to_resolve_is_refused() {
    let scene = "shape = [{ type = 'box', interior.medium = { sigma_t = 1e12, albedo = 0.9 } }]";
    Workspace::with(&[("scene.toml", scene)])
        .fails("render scene.toml", &["mean free paths", "limit"]);
}

#[test]
fn the_distance_of_a_narrow_view_changes_nothing() {
    let make_scene = |camera: &str| {
        format!(
            "film = {{ width = 16, height = 16 }}
            camera = {{ to = [3, 0, 0], {camera} }}
            light = [{{ type = 'directional', direction = [-1, -2, -1] }}]
            [[shape]]
            type = 'box'
            transform = [{{ scale = 0.5 }}, {{ translate = [3, 0, 0] }}]
            [[shape]]
            type = 'quad'
            transform = [{{ scale = 1e9 }}, {{ translate = [0, 0, -0.5] }}]"
        )
    };
    let orthographic = |distance: f64| {
        format!(
            "type = 'orthographic', width = 3, from = [{}, {}, {}]",
            3.0 + distance / 3.0,
            distance * 2.0 / 3.0,
            distance * 2.0 / 3.0
        )
    };
    let expected = render_image(&make_scene(&orthographic(10.0)), "'path'", 256);
    for distance in [1e4_f64, 1e8] {
        let field_of_view = format!("fov = {}", (3.0 / distance).to_degrees());
        let perspective =
            orthographic(distance).replace("type = 'orthographic', width = 3", &field_of_view);
        for camera in [orthographic(distance), perspective] {
            let image = render_image(&make_scene(&camera), "'path'", 256);
            assert!(block_difference(&image, &expected, 4) < 0.02, "{camera}");
        }
    }
}

#[test]
fn a_medium_attenuates_the_whole_ray_of_a_distant_camera() {
    let scene = "film = { width = 4, height = 4 }
        camera = { from = [6e6, 0, 8e6], to = [0, 0, 0], fov = 1e-6 }
        medium.sigma_a = 1e-7
        shape = [{ type = 'sphere', emission = 1 }]";
    assert_relative_eq!(render_mean(scene, "'path'", 4), (-1.0_f64).exp(), max_relative = 1e-4);
}

#[test]
fn a_huge_floor_may_be_tilted_or_off_centre() {
    let make_scene = |size: f64, shift: f64| {
        format!(
            "film = {{ width = 16, height = 16 }}
            camera = {{ from = [0.01, 0.01, 0.02], to = [0, 0, 0], fov = 30 }}
            light = [{{ type = 'directional', direction = [-1, -2, -1] }}]
            [[shape]]
            type = 'sphere'
            radius = 0.002
            [[shape]]
            type = 'quad'
            transform = [
                {{ translate = [{shift}, {shift}, 0] }},
                {{ scale = {size} }},
                {{ rotate = {{ axis = [1, 2, 0], degrees = 20 }} }},
            ]"
        )
    };
    let expected = render_image(&make_scene(1.0, 0.0), "'path'", 256);
    for shift in [0.0, 0.6] {
        let image = render_image(&make_scene(1e5, shift), "'path'", 256);
        assert!(block_difference(&image, &expected, 8) < 0.02, "{shift}");
    }
}

#[test]
fn a_light_guide_keeps_skew_rays_for_thousands_of_reflections() {
    // The only light is at the far end, so a ray that escapes or ends early is black.
    for target in ["[0, 0, 1]", "[1, 2, 3]"] {
        let pose = format!("{{ look_at = {{ from = [0, 0, 0], to = {target} }} }}");
        let scene = format!(
            "film = {{ width = 4, height = 4 }}
            [camera]
            type = 'orthographic'
            width = 2e-5
            transform = [{{ look_at = {{ from = [7e-4, 6e-4, -1e-3], to = [0, 0, 0] }} }}, {pose}]
            [[shape]]
            type = 'box'
            transform = [{{ scale = [5e-5, 5e-5, 0.5] }}, {{ translate = [0, 0, 0.5] }}, {pose}]
            interior = 'glass'
            [[shape]]
            type = 'quad'
            transform = [{{ scale = 1e-4 }}, {{ translate = [0, 0, 0.9999] }}, {pose}]
            flip = true
            emission = 2.25"
        );
        // The Fresnel transmittance at 42.7 degrees.
        assert_relative_eq!(render_mean(&scene, "'path'", 16), 0.9524, max_relative = 0.01);
    }
}
