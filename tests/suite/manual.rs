//! What is made from the registry or built into the program: the reference, schemas, completions and starter files.

use serde_json::Value;

use crate::workspace::Workspace;

fn page(name: &str) -> String {
    std::fs::read_to_string(format!("{}/docs/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn the_model_reference_is_current() {
    let [made, _] = Workspace::with(&[]).run("list --markdown");
    let stored = page("models.md").replace("\r\n", "\n");
    assert!(
        made == stored,
        "docs/models.md is stale: cargo run -- list --markdown > docs/models.md"
    );
}

#[test]
fn the_limits_are_documented() {
    let page = page("limits.md");
    for line in include_str!("../../src/limits.rs").split("what: \"").skip(1) {
        let what = line.split('"').next().unwrap();
        assert!(page.contains(&format!("| {what} |")), "docs/limits.md has no row for `{what}`");
    }
}

fn references<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
    found.extend(value.get("$ref").and_then(Value::as_str));
    let children = value
        .as_object()
        .into_iter()
        .flat_map(|table| table.values())
        .chain(value.as_array().into_iter().flatten());
    children.for_each(|child| references(child, found));
}

#[test]
fn schemas_are_whole_and_know_every_model() {
    for (kind, family, key) in
        [("scene", "material", "opacity"), ("experiment", "estimator", "label")]
    {
        let schema: Value =
            serde_json::from_str(&Workspace::with(&[]).run(&format!("schema {kind}"))[0]).unwrap();
        let mut found = Vec::new();
        references(&schema, &mut found);
        assert!(
            found.iter().all(|pointer| schema.pointer(&pointer[1..].replace("%20", " ")).is_some())
        );
        let models = schema["$defs"][family]["anyOf"].as_array().unwrap();
        for entry in
            frazil::Registry::builtin().entries().iter().filter(|entry| entry.kind == family)
        {
            assert!(
                models
                    .iter()
                    .any(|model| model["title"] == entry.name
                        && model["properties"][key].is_object())
            );
        }
    }
}

#[test]
fn completions_know_the_options() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(
            Workspace::with(&[]).run(&format!("completions {shell}"))[0].contains("approximate")
        );
    }
}

#[test]
fn init_writes_a_whole_experiment_and_replaces_nothing() {
    let workspace = Workspace::with(&[]);
    let [experiment, _] = workspace.run("init demo");
    assert!(
        workspace.run(&format!("run {} --dry-run", experiment.trim()))[0].contains("ice-cubes")
    );
    workspace.run("init demo");
    workspace.write("demo/scenes/ice-cubes.toml", "# my own");
    workspace.fails("init demo", &["ice-cubes.toml", "nothing was written"]);
    assert_eq!(std::fs::read(workspace.path("demo/scenes/ice-cubes.toml")).unwrap(), b"# my own");
}
