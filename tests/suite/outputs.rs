//! Where commands write, and what they never replace.

use std::fs::Permissions;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::workspace::Workspace;

const SKY: &str =
    "samples = 1\nfilm = { width = 4, height = 4 }\nlight = [{ type = 'constant', radiance = 1 }]";

fn read(workspace: &Workspace, name: &str) -> Vec<u8> {
    std::fs::read(workspace.path(name)).unwrap()
}

#[test]
fn a_default_name_replaces_only_a_render_of_the_same_scene_file() {
    let brighter = SKY.replace("radiance = 1", "radiance = 2");
    let workspace = Workspace::with(&[("a/scene.toml", SKY), ("b/scene.toml", &brighter)]);
    workspace.run("render a/scene.toml");
    let [stdout, stderr] = workspace.run("render b/scene.toml");
    assert!(stdout.starts_with("scene.2.exr") && stderr.contains("another scene's render"));
    let get_means =
        || ["scene.exr", "scene.2.exr"].map(|name| workspace.info(name)["mean"][0].clone());
    assert_eq!(get_means(), [1.0, 2.0]);

    workspace.write("a/scene.toml", SKY.replace("radiance = 1", "radiance = 3"));
    workspace.run("render b/../a/scene.toml");
    workspace.run("render b/scene.toml --set light.0.radiance=4");
    assert_eq!(get_means(), [3.0, 4.0]);
}

#[test]
fn links_are_written_through_and_a_replaced_file_keeps_its_permissions() {
    let workspace = Workspace::with(&[("sky.toml", SKY), ("data/old.exr", "old")]);
    std::fs::set_permissions(workspace.path("data/old.exr"), Permissions::from_mode(0o640))
        .unwrap();
    let links = [
        ("chain.exr", "data/link.exr"),
        ("data/link.exr", "old.exr"),
        ("dangling.png", "new/image.png"),
        ("copy.toml", "data/copy.toml"),
        ("cycle.exr", "cycle.exr"),
    ];
    links.iter().for_each(|(link, target)| symlink(target, workspace.path(link)).unwrap());
    workspace.run("render sky.toml -o chain.exr -o dangling.png");
    workspace.run("convert sky.toml copy.toml");
    workspace.fails("render sky.toml -o cycle.exr", &["cycle"]);

    assert!(links.iter().all(|(link, _)| workspace.path(link).is_symlink()));
    for target in ["data/old.exr", "new/image.png", "data/copy.toml"] {
        assert_eq!(workspace.info(target)["width"], 4);
    }
    let mode = workspace.path("data/old.exr").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o640);
}

#[test]
fn no_command_replaces_its_input_by_any_path() {
    let workspace = Workspace::with(&[("sky.toml", SKY), ("scenes/ice-cubes.toml", "# mine")]);
    workspace.run("render sky.toml -o flip.png -o sky.exr");
    workspace.write("lit.toml", "light = [{ type = 'environment', image = 'sky.exr' }]");
    std::fs::create_dir(workspace.path("maps")).unwrap();
    for (link, target) in
        [("maps/mse.png", "../sky.exr"), ("link.exr", "sky.exr"), ("link.toml", "sky.toml")]
    {
        symlink(target, workspace.path(link)).unwrap();
    }
    let inputs = ["flip.png", "sky.exr", "sky.toml", "scenes/ice-cubes.toml"];
    let before = inputs.map(|name| read(&workspace, name));
    for (arguments, expected) in [
        ("compare flip.png sky.exr -o .", "the input flip.png"),
        ("compare sky.exr sky.exr --second flip.png -o new1/..", "the input flip.png"),
        ("compare flip.png link.exr -o maps", "the input link.exr"),
        ("render lit.toml -o link.exr", "the scene reads this file"),
        ("render lit.toml -o new2/../sky.exr", "the scene reads this file"),
        ("convert sky.toml link.toml --force", "the scene reads this file"),
        ("convert sky.toml new3/../sky.toml --force", "the scene reads this file"),
        ("init new4/..", "exists and differs"),
    ] {
        workspace.fails(arguments, &[expected]);
        assert!(inputs.map(|name| read(&workspace, name)) == before, "{arguments}");
    }
}

#[test]
fn one_map_that_cannot_be_written_leaves_the_others_and_the_scores() {
    let workspace = Workspace::with(&[("sky.toml", SKY), ("maps/mse.png/file", "")]);
    workspace.run("render sky.toml");
    let output = workspace.command("compare sky.exr sky.exr -o maps").output().unwrap();
    assert!(
        output.status.code() == Some(1) && String::from_utf8_lossy(&output.stdout).contains("FLIP")
    );
    assert!(workspace.path("maps/flip.png").is_file());
}
