//! frazil's own TOML, whose only rule beyond TOML's is `include`.

use std::path::Path;

use super::overrides::make_way;
use super::{EMPTY_SCENE, Reading, SECTIONS, names};
use crate::error::{Error, Result};
use crate::plugin::{FilePath, Node, Table, Value, read_text};

/// Lists of contents, which includes add to.
const CONTENTS: [&str; 2] = ["shape", "light"];
/// Tables that the including file amends key by key, as it does the sections. A named model is replaced whole.
const AMENDED: [&str; 3] = ["film", "camera", "bvh"];
pub fn read(path: &Path, reading: &mut Reading) -> Result<Node> {
    reading.sources.enter(path)?;
    let mut scene = Node::from_toml(&read_text(path)?, path)?;
    if let Some(include) = scene.as_table_mut().and_then(|table| table.shift_remove("include")) {
        let mut merged = Table::new();
        for name in include.as_list().unwrap_or(std::slice::from_ref(&include)) {
            let included = FilePath::resolve(name).and_then(|file| reading.scene(&file));
            let included = included.map_err(|error| error.at(&name.origin))?;
            reading.names.extend(names(&included));
            merge(&mut merged, included)?;
        }
        let origin = scene.origin.clone();
        merge(&mut merged, scene)?;
        scene = Node::new(merged, &origin);
    }
    reading.sources.leave();
    if scene.as_table().is_some_and(Table::is_empty) {
        if !reading.sources.is_reading() {
            return Err(Error::in_file(path, EMPTY_SCENE));
        }
        reading.notes.push(format!("{}: this included file is empty", path.display()));
    }
    Ok(scene)
}

fn merge(merged: &mut Table, later: Node) -> Result<()> {
    let Value::Table(later) = later.value else { return Ok(()) };
    for (key, node) in *later {
        let name = key.as_str();
        if CONTENTS.contains(&name) && node.as_list().is_none() {
            return Err(node.error(format!("`{name}` must be a list: write `[[{name}]]`")));
        }
        let earlier = merged.get_mut(name).filter(|earlier| same_model(earlier, &node));
        match (earlier.map(|earlier| &mut earlier.value), node.value) {
            (Some(Value::List(items)), Value::List(more)) if CONTENTS.contains(&name) => {
                items.extend(more)
            }
            (Some(Value::Table(keys)), Value::Table(more))
                if AMENDED.contains(&name) || SECTIONS.contains(&name) =>
            {
                more.keys().for_each(|key| make_way(name, keys, key));
                keys.extend(*more)
            }
            (_, value) => drop(merged.insert(key, Node { value, origin: node.origin })),
        }
    }
    Ok(())
}

/// A table that names another `type` starts afresh, since the old keys may mean nothing to it.
fn same_model(earlier: &Node, later: &Node) -> bool {
    let [earlier, later] = [earlier, later].map(|table| table.get("type").and_then(Node::as_text));
    later.is_none() || earlier == later
}
