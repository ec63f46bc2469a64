//! A description as frazil TOML.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::SideFiles;
use crate::error::Result;
use crate::format::import::Fill;
use crate::format::{SECTIONS, names};
use crate::geometry::shape::Triangles;
use crate::plugin::{FilePath, Node, Value};
use crate::scene::Scene;

/// Longer lists of numbers go into files.
const LONGEST_LIST: usize = 96;

pub fn write(root: &Node, scene: &Scene, side_files: &mut SideFiles) -> Result<String> {
    let names = names(root).map(|(_, name)| name).collect();
    let root = Rewriter { scene, side_files, names, meshes: HashMap::new() }.rewrite(root)?;
    let (mut plain, mut tables) = (String::new(), String::new());
    for (key, node) in entries(&root) {
        match (key.as_str(), &node.value) {
            ("shape" | "light", Value::List(items)) => {
                tables.extend(items.iter().map(|item| format!("\n[[{key}]]\n{}", lines(item))));
            }
            (section, _)
                if SECTIONS.contains(&section)
                    && entries(node).all(|(_, one)| one.as_table().is_some()) =>
            {
                tables.extend(
                    entries(node)
                        .map(|(name, model)| format!("\n[{key}.{name}]\n{}", lines(model))),
                );
            }
            (_, Value::Table(_)) => tables += &format!("\n[{key}]\n{}", lines(node)),
            _ => plain += &format!("{key} = {node}\n"),
        }
    }
    Ok((plain + &tables).trim_start().to_owned())
}

/// A table's entries, with their keys quoted where TOML needs it.
fn entries(table: &Node) -> impl Iterator<Item = (String, &Node)> {
    let is_bare = |key: &str| {
        !key.is_empty() && key.chars().all(|at| at.is_ascii_alphanumeric() || "-_".contains(at))
    };
    let quoted = move |key: &str| {
        if is_bare(key) { key.to_owned() } else { serde_json::Value::from(key).to_string() }
    };
    table.as_table().into_iter().flatten().map(move |(key, node)| (quoted(key), node))
}

fn lines(table: &Node) -> String {
    entries(table).map(|(key, node)| format!("{key} = {node}\n")).collect()
}

struct Rewriter<'a> {
    scene: &'a Scene,
    side_files: &'a mut SideFiles,
    /// Those of models. Texture names are often those of their files.
    names: HashSet<String>,
    /// The files of meshes that instances share, by their positions.
    meshes: HashMap<*const Vec<f64>, String>,
}

impl Rewriter<'_> {
    /// A copy that means the same in the output's folder.
    fn rewrite(&mut self, node: &Node) -> Result<Node> {
        let value = match &node.value {
            Value::Float(number) if number.fract() == 0.0 && number.abs() < 1e9 => {
                Value::Integer(*number as i64)
            }
            Value::Text(_) => match FilePath::resolve(node) {
                Ok(file) if self.scene.files.binary_search(&file).is_ok() => {
                    self.side_files.name_of(&file).into()
                }
                _ => node.value.clone(),
            },
            Value::Numbers(numbers) => Value::List(
                numbers
                    .iter()
                    .map(|&number| self.rewrite(&Node::new(number, &node.origin)))
                    .collect::<Result<_>>()?,
            ),
            Value::List(items) => {
                Value::List(items.iter().map(|item| self.rewrite(item)).collect::<Result<_>>()?)
            }
            Value::Table(table) => {
                let (mut copy, moved) = self.move_to_file(node)?;
                for (key, value) in table.iter().filter(|(key, _)| !moved.contains(&key.as_str())) {
                    let is_name = key == "type"
                        || (!["file", "image", "model"].contains(&key.as_str())
                            && value.as_text().is_some_and(|text| self.names.contains(text)));
                    copy.put(key, if is_name { value.clone() } else { self.rewrite(value)? });
                }
                copy.value
            }
            plain => plain.clone(),
        };
        Ok(Node { value, origin: node.origin.clone() })
    }

    /// The keys that name a new file for a large mesh or grid, and the keys that they replace.
    fn move_to_file(&mut self, table: &Node) -> Result<(Node, &'static [&'static str])> {
        let start = Node::table([], &table.origin);
        let long = |key| match &table.get(key)?.value {
            Value::Numbers(numbers) if numbers.len() > LONGEST_LIST => Some(Arc::as_ptr(numbers)),
            _ => None,
        };
        if let (Some(_), Some(size), Some(values)) =
            (long("values"), table.get("size"), table.get("values"))
        {
            return Ok((
                start.with("file", self.side_files.grid(size, values)?.as_str()),
                &["size", "values"],
            ));
        }
        let Some(positions) = long("positions") else { return Ok((start, &[])) };
        const KEYS: &[&str] = &["type", "positions", "indices", "normals", "uvs", "front"];
        if !self.meshes.contains_key(&positions) {
            let own = KEYS[1..]
                .iter()
                .fold(start.clone(), |own, key| own.with(key, table.get(key).cloned()));
            self.meshes.insert(positions, self.side_files.mesh(&own.read::<Triangles>()?.mesh()?));
        }
        Ok((start.with("type", "mesh").with("file", self.meshes[&positions].as_str()), KEYS))
    }
}
