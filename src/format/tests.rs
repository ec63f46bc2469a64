//! frazil's own includes and overrides, and helpers for the tests of the other formats.

use super::*;

/// Loads the first of `files`, which are written to a fresh folder.
pub fn load_files(
    files: &[(&str, &str)],
    settings: &[&str],
    lacking: Lacking,
) -> Result<Description> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        crate::output::write_atomically(&folder.path().join(name), text.as_bytes()).unwrap();
    }
    let overrides: Vec<Override> =
        settings.iter().map(|setting| setting.parse()).collect::<Result<_>>()?;
    load_with(&folder.path().join(files[0].0), &overrides, lacking)
}

/// The node at a dotted path.
pub fn at<'a>(description: &'a Description, path: &str) -> Option<&'a Node> {
    path.split('.').try_fold(&description.root, |node, key| match key.parse::<usize>() {
        Ok(index) => node.as_list()?.get(index),
        Err(_) => node.get(key),
    })
}

/// Asserts the inline TOML at each dotted path. An empty text stands for an absent key.
#[track_caller]
pub fn assert_holds(description: &Description, expected: &[(&str, &str)]) {
    for (path, value) in expected {
        assert_eq!(
            at(description, path).map(Node::to_string).unwrap_or_default(),
            *value,
            "{path}"
        );
    }
}

#[track_caller]
pub fn assert_fails(result: Result<Description>, expected: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(expected.iter().all(|part| message.contains(part)), "{message}");
}

#[test]
fn includes_add_contents_and_yield_to_the_including_file() {
    let main = "\u{feff}include = 'my parts\\room.toml'\r\nfilm.width = 8\r\n[materials.wall]\r\ntype = 'conductor'\r\n[[shape]]\r\ntype = 'box'\r\n";
    let room = "samples = 3\nfilm = { width = 4, height = 2 }\nmaterials.wall.reflectance = 1\nmaterials.floor = {}\n[[shape]]\ntype = 'quad'";
    let scene = load_files(
        &[("a.TOML", main), ("my parts/room.toml", room)],
        &["samples=5", "shape.0.flip = true"],
        Lacking::Refuse,
    )
    .unwrap();
    assert_holds(
        &scene,
        &[
            ("samples", "5"),
            ("film", "{ width = 8, height = 2 }"),
            ("materials", r#"{ wall = { type = "conductor" }, floor = {} }"#),
            ("shape", r#"[{ type = "quad", flip = true }, { type = "box" }]"#),
        ],
    );
    assert!(at(&scene, "shape.0.type").unwrap().origin.to_string().ends_with("room.toml:6"));
    assert_eq!(scene.files.len(), 2);
}

#[test]
fn includes_cannot_loop_or_multiply() {
    let load = |files: &[(&str, &str)]| load_files(files, &[], Lacking::Refuse);
    assert_fails(
        load(&[("a.toml", "include = 'b.toml'"), ("b.toml", "\ninclude = './a.toml'")]),
        &["b.toml:2", "cycle"],
    );
    assert_fails(
        load(&[("a.toml", "include = 'rom.toml'"), ("room.toml", "")]),
        &["a.toml:1", "did you mean `room.toml`"],
    );
    for (length, fan, expected) in
        [(40, 1, "nested includes"), (8, 10, "includes are more than the limit")]
    {
        let file = |at: usize| {
            (
                format!("{at}.toml"),
                format!(
                    "include = {:?}",
                    vec![format!("{}.toml", at + 1); fan * usize::from(at < length)]
                ),
            )
        };
        let files: Vec<_> = (0..=length).map(file).collect();
        assert_fails(
            load(
                &files
                    .iter()
                    .map(|(name, text)| (name.as_str(), text.as_str()))
                    .collect::<Vec<_>>(),
            ),
            &[expected],
        );
    }
}
