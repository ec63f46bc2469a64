//! The default names of estimators and races.

use std::path::Path;

use super::sweep::leaves;
use crate::plugin::{Node, Value, folder_of};

/// `name` and then each setting as `key=value`, with keys cut to their last word where that is clear.
pub fn format_label(name: &str, settings: &[(String, Node)]) -> String {
    let settings: Vec<_> =
        settings.iter().flat_map(|(key, value)| leaves(value, key, |_| false)).collect();
    fn shorten_key(key: &str) -> &str {
        let is_word = |part: &&str| *part != "type" && part.parse::<usize>().is_err();
        key.rsplit('.').find(is_word).unwrap_or(key)
    }
    let words = settings.iter().map(|(key, value)| {
        let short_key = shorten_key(key);
        let is_ambiguous =
            settings.iter().filter(|(other, _)| shorten_key(other) == short_key).count() > 1;
        let key = if is_ambiguous { key.trim_start_matches("set.") } else { short_key };
        format!(" {key}={}", value.unquoted())
    });
    words.fold(name.to_owned(), |label, word| label + &word)
}

/// A label without file paths, and the full one that tells two entries apart.
#[derive(Clone)]
pub struct Label {
    pub short: String,
    pub full: String,
}

impl Label {
    /// Leaves the settings with `hidden_keys` out of the short label, and names each file by its stem.
    pub fn new(name: &str, settings: &[(String, Node)], hidden_keys: &[&str]) -> Self {
        let mut shown = settings.to_vec();
        shown.retain(|(key, _)| !hidden_keys.contains(&key.as_str()));
        shown.iter_mut().for_each(|(_, value)| shorten_paths(value));
        Self { short: format_label(name, &shown), full: format_label(name, settings) }
    }

    /// The short label, numbered if some of the `earlier` ones are the same. `None` if even the full label is taken.
    pub fn make_unique(&self, earlier: &[Self]) -> Option<String> {
        let same_count = earlier.iter().filter(|other| other.short == self.short).count();
        earlier.iter().all(|other| other.full != self.full).then(|| match same_count {
            0 => self.short.clone(),
            count => format!("{} ({})", self.short, count + 1),
        })
    }
}

/// A file's stem. Scenes of other renderers are often `DIRECTORY/scene.xml`, and are named after the directory.
pub fn name_file(path: &Path) -> String {
    let get_stem = |path: &Path| Some(path.file_stem()?.to_string_lossy().into_owned());
    let stem = get_stem(path).unwrap_or_default();
    path.parent().filter(|_| stem == "scene").and_then(get_stem).unwrap_or(stem)
}

fn shorten_paths(node: &mut Node) {
    match &mut node.value {
        Value::Text(text)
            if text.contains(['/', '\\'])
                || folder_of(&node.origin.file).join(&*text).is_file() =>
        {
            *text = name_file(Path::new(&text.replace('\\', "/")));
        }
        Value::List(items) => items.iter_mut().for_each(shorten_paths),
        Value::Table(table) => table.values_mut().for_each(shorten_paths),
        _ => {}
    }
}
