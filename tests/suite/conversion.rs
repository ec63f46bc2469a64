//! `frazil convert`.

use serde_json::json;

use crate::imports::{embedded_panels, glb};
use crate::workspace::{Workspace, block_difference};

#[test]
fn any_scene_keeps_its_image_as_toml() {
    let workspace = Workspace::with_samples();
    for file in ["twin.toml", "twin.xml", "twin.pbrt", "panels.obj", "panels.gltf"] {
        workspace.run(&format!("convert {file} else/where.toml --force"));
        let render = |file| {
            workspace.render(&format!("{file} --spp 2 --set film.width=16 --set film.height=16"))
        };
        assert_eq!(render("else/where.toml"), render(file), "{file}");
    }
}

#[test]
fn long_lists_move_to_files_that_instances_share() {
    let density = (0..125).map(|cell| format!("{} ", cell % 7)).collect::<String>();
    let text = format!(
        "MakeNamedMedium 'm' 'string type' 'uniformgrid' 'integer nx' 5 'integer ny' 5 'integer nz' 5 'float density' [{density}]
        MediumInterface 'm' Camera 'perspective' Film 'rgb' 'integer xresolution' 8 'integer yresolution' 8
        WorldBegin LightSource 'infinite' ObjectBegin 'o' Shape 'cylinder' ObjectEnd
        Translate 0 0 3 ObjectInstance 'o' Translate 2 0 0 ObjectInstance 'o'"
    );
    let workspace = Workspace::with(&[("a.pbrt", &text.replace('\'', "\""))]);
    workspace.run("convert a.pbrt b.toml --approximate");
    assert_eq!(std::fs::read_dir(workspace.path("b-files")).unwrap().count(), 2);
    assert!(
        block_difference(&workspace.render("b.toml"), &workspace.render("a.pbrt --approximate"), 8)
            < 1e-3
    );
}

#[test]
fn nested_interiors_keep_their_image_as_mitsuba_xml() {
    let workspace = Workspace::with_samples();
    let inner = "{ type = 'box', interior = { ior = 1 }, transform = [{ scale = [-0.2, 0.3, 0.2] }, { translate = [-1, 0.7, 0] }] }";
    workspace.write("a.toml", format!("include = 'twin.toml'\nmax_depth = 8\nshape = [{inner}]"));
    workspace.run("convert a.toml out/a.xml");
    let xml = std::fs::read_to_string(workspace.path("out/a.xml")).unwrap();
    assert!(xml.contains(r#"name="ext_ior" value="1.4""#), "{xml}");
    let difference = block_difference(
        &workspace.render("out/a.xml --spp 256"),
        &workspace.render("a.toml --spp 256"),
        4,
    );
    assert!(difference < 0.02, "{difference}");
}

#[test]
fn a_models_embedded_textures_keep_their_image_as_mitsuba_xml() {
    let workspace = Workspace::with_samples();
    let (mut root, buffer) = embedded_panels(&workspace);
    for (tint, mode) in [([1.0; 4], "OPAQUE"), ([0.5, 1.0, 0.25, 0.5], "BLEND")] {
        root["materials"][0]["alphaMode"] = json!(mode);
        let look = &mut root["materials"][0]["pbrMetallicRoughness"];
        (look["baseColorFactor"], look["roughnessFactor"]) = (json!(tint), json!(0));
        workspace.write("a.glb", glb(&root.to_string(), &buffer));
        let small = "--set film.width=16 --set film.height=16";
        workspace.run(&format!("convert a.glb {mode}/a.xml {small}"));
        let original = workspace.render(&format!("a.glb --spp 256 {small}"));
        std::fs::remove_file(workspace.path("a.glb")).unwrap();
        let difference =
            block_difference(&workspace.render(&format!("{mode}/a.xml --spp 256")), &original, 8);
        assert!(difference < 0.02, "{mode}: {difference}");
    }
}

#[test]
fn what_mitsuba_lacks_is_listed_and_nothing_is_replaced_unasked() {
    let ball = |x: f32, ior: f32| {
        format!("[[shape]]\ntype = 'sphere'\ncenter = [{x}, 0, 0]\ninterior.ior = {ior}\n")
    };
    let scene = format!("{}{}material = 'rough-dielectric'", ball(0.0, 1.3), ball(1.0, 1.5));
    let workspace = Workspace::with(&[("a.toml", &scene), ("mine.toml", "# my own")]);
    workspace.fails(
        "convert a.toml a.xml",
        &["interiors that overlap", "a.toml:9: ", "multiple_scattering"],
    );
    assert!(!workspace.path("a.xml").exists());
    workspace.fails("convert a.toml mine.toml", &["--force"]);
    workspace.fails("convert a.toml a.toml --force", &["the scene reads this file"]);
    assert!(
        workspace.run("convert a.toml a.xml --approximate")[1].contains("let it lose that light")
    );
}

#[test]
fn a_texture_may_be_named_after_its_file() {
    let workspace = Workspace::with_samples();
    let scene = "textures.'ramp.png' = { type = 'image', file = 'ramp.png' }
        film = { width = 4, height = 4 }
        camera = { from = [0, 0, 3], to = [0, 0, 0] }
        light = [{ type = 'constant' }]
        shape = [{ type = 'quad', material.reflectance = 'ramp.png' }]";
    workspace.write("a.toml", scene);
    workspace.run("convert a.toml out/a.toml");
    assert_eq!(workspace.render("out/a.toml"), workspace.render("a.toml"));
}

#[test]
fn what_mitsuba_would_read_differently_is_refused_or_dropped() {
    let scene = |keys: &str| format!("shape = [{{ type = 'box', {keys} }}]");
    let workspace = Workspace::with(&[
        ("grid.toml", &scene("interior.medium = { type = 'grid', sigma_t = 2 }")),
        (
            "sides.toml",
            &scene(
                "material = { type = 'sided', front = 'diffuse', back = { type = 'sided', front = 'diffuse' } }",
            ),
        ),
        ("bump.toml", &scene("material.bump = 0.3")),
    ]);
    workspace.fails("convert grid.toml a.xml", &["a constant `sigma_t`"]);
    workspace.fails("convert sides.toml a.xml", &["has sides itself"]);
    workspace.run("convert bump.toml a.xml");
    workspace.info("a.xml");
}
