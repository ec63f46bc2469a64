//! Meshes that need repair to hold an interior, and interiors that nest or touch in large numbers.

use approx::assert_relative_eq;

use crate::precision::render_mean;
use crate::workspace::{Workspace, block_difference};

/// An orthographic view down the z axis of a white sky, too narrow to see a sphere's curvature.
const AXIAL_VIEW: &str = "film = { width = 2, height = 2 }
    camera = { type = 'orthographic', from = [0, 0, 5], to = [0, 0, 0], width = 1e-4 }
    light = [{ type = 'constant' }]\n";

#[test]
fn a_hairline_seam_is_welded() {
    let workspace = Workspace::with_regression("transport/mesh-seam");
    let [_, notes] = workspace.run("info uv.toml");
    assert!(notes.contains("uv.toml:7: repaired") && notes.contains("welded"), "{notes}");
    assert!(!notes.contains("capped"), "{notes}");
    let [seam, rounded] = ["uv.toml", "uv6.toml"].map(|scene| workspace.render(scene));
    assert!(block_difference(&seam, &rounded, 8) < 0.005);
}

#[test]
fn an_inside_out_component_is_flipped() {
    let workspace = Workspace::with_regression("transport/mixed-winding");
    let [_, notes] = workspace.run("info twomirrored.toml");
    assert!(notes.contains("flipped to face out of the solid: 12"), "{notes}");
    assert_eq!(workspace.run("info two.toml")[1], "");
    let [mixed, clean] = ["twomirrored.toml", "two.toml"].map(|scene| workspace.render(scene));
    assert!(block_difference(&mixed, &clean, 8) < 0.02);
}

#[test]
fn touching_and_overlapping_parts_of_a_mesh_are_one_solid() {
    // Two boxes with a total depth of 2. With `shares_vertices`, equal positions have equal indices.
    for (second_start, shares_vertices) in [(0.0, false), (0.0, true), (-0.5, false)] {
        let mut obj = String::new();
        for z in [-1.0, 0.0, second_start, 1.0] {
            obj += &format!("v -1 -2 {z}\nv 2 -2 {z}\nv 2 1 {z}\nv -1 1 {z}\n");
        }
        for [low, high] in [[0, 4], [if shares_vertices { 4 } else { 8 }, 12]] {
            let mut faces = vec![[4, 3, 2, 1].map(|corner| low + corner)];
            faces.push([1, 2, 3, 4].map(|corner| high + corner));
            for [from, to] in [[1, 2], [2, 3], [3, 4], [4, 1]] {
                faces.push([low + from, low + to, high + to, high + from]);
            }
            obj.extend(faces.iter().map(|[a, b, c, d]| format!("f {a} {b} {c} {d}\n")));
        }
        let shape = "shape = [{ type = 'mesh', file = 'boxes.obj', interior = { ior = 1.5, medium.sigma_a = 1 } }]";
        let workspace = Workspace::with(&[
            ("boxes.obj", &obj),
            ("scene.toml", &format!("{AXIAL_VIEW}{shape}")),
        ]);
        let (reflectance, passage) = (0.04, (-2.0_f64).exp());
        let expected = reflectance + 0.96 * 0.96 * passage / (1.0 - reflectance * passage);
        let mean = workspace.render("scene.toml --spp 1024").mean()[0];
        assert_relative_eq!(mean, expected, max_relative = 0.005);
        assert_eq!(workspace.info("scene.toml")["shapes"], 1);
    }
}

#[test]
fn deeply_nested_spheres_render_as_one() {
    let workspace = Workspace::with_regression("transport/nested-interiors");
    let absorbed = workspace.render("absorb32.toml").mean()[0];
    assert_relative_eq!(absorbed, (-2.0_f64).exp(), max_relative = 1e-3);
    let [nested, single] = ["n25.toml", "n1.toml"].map(|scene| workspace.render(scene));
    assert!(block_difference(&nested, &single, 4) < 0.005);
}

#[test]
fn each_of_two_hundred_nested_media_absorbs_its_share() {
    // Only the outermost has an index, which the others take on. The extinction of shell i is i / 100.
    let make_shell = |index: u32| {
        let (radius, extinction) = (1.0 - f64::from(index) / 200.0, f64::from(index) / 100.0);
        let ior = if index == 0 { "ior = 1.5," } else { "" };
        format!(
            "[[shape]]\ntype = 'sphere'\nradius = {radius}\ninterior = {{ {ior} medium.sigma_a = {extinction} }}\n"
        )
    };
    let core = "[[shape]]\ntype = 'sphere'\nradius = 0.004\ninterior = { ior = 1.5, medium.sigma_a = 1.99 }";
    let scene = format!("{AXIAL_VIEW}{}{core}", (0..200).map(make_shell).collect::<String>());
    let passage = (-1.99_f64).exp();
    let expected = 0.04 + 0.96 * 0.96 * passage / (1.0 - 0.04 * passage);
    assert_relative_eq!(render_mean(&scene, "'path'", 128), expected, max_relative = 0.01);
}

#[test]
fn many_coincident_faces_are_crossed_at_once() {
    // Nine boxes share their front and back faces. The narrowest has precedence, and only it absorbs.
    let make_box = |index: u32| {
        let (size, extinction) = (1.0 + f64::from((index + 3) % 9), u32::from(index == 6));
        format!(
            "[[shape]]\ntype = 'box'\ntransform.scale = [{size}, {size}, 1]\ninterior.medium.sigma_a = {extinction}\n"
        )
    };
    let scene = format!("{AXIAL_VIEW}{}", (0..9).map(make_box).collect::<String>());
    assert_relative_eq!(render_mean(&scene, "'path'", 4), (-2.0_f64).exp(), max_relative = 1e-4);
}
