//! The examples in the docs, as a reader would copy them into a clone.

use super::*;

/// Each TOML block of a page, with the clone's files at their full paths.
fn blocks(page: &str) -> Vec<String> {
    let scenes = Path::new(env!("CARGO_MANIFEST_DIR")).join("scenes");
    let scenes = scenes.to_str().unwrap().replace('\\', "/");
    let block = |rest: &str| {
        let text =
            rest.split("```").next().unwrap().replace("\"../scenes/", &format!("\"{scenes}/"));
        ["parts", "models"].iter().fold(text, |text, folder| {
            text.replace(&format!("\"{folder}/"), &format!("\"{scenes}/{folder}/"))
        })
    };
    page.split("```toml").skip(1).map(block).collect()
}

#[test]
fn the_documented_scenes_and_materials_load() {
    let materials = include_str!("../../../docs/materials.md");
    let tables = materials.split('`').filter(|code| code.starts_with("{ type"));
    let mut scenes = Vec::from_iter(tables.map(|table| format!("materials.example = {table}")));
    assert!(scenes.len() > 5);
    scenes.extend(blocks(materials));
    scenes.push(blocks(include_str!("../../../docs/scenes.md")).swap_remove(0));
    let lab = Lab::new("");
    for scene in scenes {
        lab.write("example.toml", scene);
        succeeds(&mut lab.frazil(&["info", "example.toml"]));
    }
}

#[test]
fn the_documented_experiments_can_run() {
    let blocks = blocks(include_str!("../../../docs/experiments.md"));
    let scene_table = format!("budget = '1s'\nestimator = ['path']\n{}", blocks[1]);
    for experiment in [&blocks[0], &scene_table, &blocks[2]] {
        let small = "set.film.width = 8\nset.film.height = 8\nreference.estimator = 'path'";
        succeeds(Lab::new(&format!("{small}\n{experiment}")).runner().arg("--dry-run"));
    }
}
