//! Changes to a scene from outside its file.

use std::str::FromStr;

use crate::error::{Error, Origin, Result};
use crate::plugin::{Node, Table, Value};

/// A new value for a dotted path such as `film.width`, or for a `$` parameter of an XML scene.
#[derive(Clone, Debug)]
pub struct Override {
    /// The path or the parameter's name.
    pub key: String,
    /// The value.
    pub value: Node,
    /// The value as it is pasted into XML.
    pub(super) text: String,
}

impl Override {
    /// Sets `key` to `value`.
    pub fn new(key: impl Into<String>, value: Node) -> Self {
        fn text(node: &Node) -> String {
            match &node.value {
                Value::List(items) => items.iter().map(text).collect::<Vec<_>>().join(", "),
                _ => node.unquoted(),
            }
        }
        Self { key: key.into(), text: text(&value), value }
    }
}

/// Parses `KEY=VALUE`. The value is TOML if it can be, and text otherwise.
impl FromStr for Override {
    type Err = Error;

    fn from_str(setting: &str) -> Result<Self> {
        let (key, text) = setting
            .split_once('=')
            .map(|(key, text)| (key.trim(), text.trim()))
            .filter(|(key, _)| !key.is_empty())
            .ok_or_else(|| Error::new(format!("expected KEY=VALUE, found `{setting}`")))?;
        let source = format!("--set {key}");
        let value = match Node::from_inline_toml(text, &source) {
            Err(error) if text.starts_with(['[', '{']) => return Err(error),
            parsed => parsed.unwrap_or_else(|_| Node::new(text, &Origin::file(source))),
        };
        // A file may be named after the number, so its spelling counts.
        let is_number = matches!(value.value, Value::Integer(_) | Value::Float(_));
        let setting = Self::new(key, value);
        Ok(if is_number { Self { text: text.to_owned(), ..setting } } else { setting })
    }
}

/// Removes from the top-level table `section` what a new value of `key` stands in for: the other way to place a camera.
pub(super) fn make_way(section: &str, table: &mut Table, key: &str) {
    let replaced: &[&str] = match (section, key) {
        ("camera", "from" | "to") => &["transform"],
        ("camera", "transform") => &["from", "to", "up"],
        _ => &[],
    };
    replaced.iter().for_each(|&key| drop(table.shift_remove(key)));
}

/// Applies the overrides that are not among a scene's `parameters`, which its reader has used already.
pub(super) fn apply(root: &mut Node, overrides: &[Override], parameters: &[String]) -> Result<()> {
    /// What an imported scene may lack and still be given.
    const OPTIONAL: [&str; 3] = ["max_depth", "medium", "bvh"];
    for Override { key, value, .. } in overrides.iter().filter(|one| !parameters.contains(&one.key))
    {
        if !parameters.is_empty()
            && !key.contains('.')
            && root.get(key).is_none()
            && !OPTIONAL.contains(&key.as_str())
        {
            return Err(Error::unknown("parameter", key, parameters).at(&value.origin));
        }
        if let Some((section, key)) = key.split_once('.')
            && let Some(table) =
                root.as_table_mut().and_then(|root| root.get_mut(section)?.as_table_mut())
        {
            make_way(section, table, key);
        }
        root.set(key, value.clone())?;
    }
    Ok(())
}
