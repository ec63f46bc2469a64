//! The model reference and the JSON Schemas, both made from the registry.

pub mod schema;

use indexmap::IndexMap;
use serde_json::Value;

use crate::plugin::Registry;

/// The models of one kind.
pub struct Family {
    /// The kind's name.
    pub name: &'static str,
    /// The keys that all its models take, if there are any.
    pub common: Option<Page>,
    /// Its models.
    pub models: Vec<Page>,
}

/// The manual entry of one model.
pub struct Page {
    /// Its `type`.
    pub name: &'static str,
    /// Its doc comment, on one line.
    pub description: String,
    /// Its parameters.
    pub keys: Vec<Key>,
}

/// One parameter.
pub struct Key {
    /// Its name.
    pub name: String,
    /// What it can be, in words.
    pub values: String,
    /// Its default, as TOML.
    pub default: Option<String>,
    /// Whether it must be given.
    pub required: bool,
    /// Its doc comment, on one line.
    pub description: String,
}

impl Family {
    /// The common keys, then the models.
    pub fn pages(&self) -> impl Iterator<Item = &Page> {
        self.common.iter().chain(&self.models)
    }
}

/// Every family of the registry, in the order added.
pub fn families(registry: &Registry) -> Vec<Family> {
    let mut families = IndexMap::new();
    for entry in registry.entries() {
        let family = families.entry(entry.kind).or_insert_with(|| {
            let pages = schema::common_keys(entry.kind, registry)
                .into_iter()
                .map(|schema| page("", schema.as_value()));
            let keys: Vec<Key> = pages.flat_map(|page| page.keys).collect();
            let description = format!("Every {} takes these keys besides its own.", entry.kind);
            let common = (!keys.is_empty()).then_some(Page { name: "all", description, keys });
            Family { name: entry.kind, common, models: Vec::new() }
        });
        family.models.push(page(entry.name, registry.schema(entry).as_value()));
    }
    families.into_values().collect()
}

/// The reference that `docs/models.md` holds.
pub fn markdown(families: &[Family]) -> String {
    let mut text = "# Models\n\nMade by `frazil list --markdown` from the doc comments of the models: edit those, not this page.\n".to_owned();
    for family in families {
        text += &format!("\n## {}\n", family.name);
        for page in family.pages() {
            if page.name != "all" {
                text += &format!("\n### `{}`\n", page.name);
            }
            text += &format!("\n{}\n", page.description);
            if !page.keys.is_empty() {
                text += "\n| key | value | default | meaning |\n|---|---|---|---|\n";
            }
            for key in &page.keys {
                let absent = if key.required { "required" } else { "" };
                let default =
                    key.default.as_ref().map_or(absent.into(), |default| format!("`{default}`"));
                text += &format!(
                    "| `{}` | {} | {default} | {} |\n",
                    key.name,
                    key.values,
                    key.description.replace('|', "\\|")
                );
            }
        }
    }
    text
}

fn page(name: &'static str, schema: &Value) -> Page {
    let description = |of: &Value| {
        of["description"]
            .as_str()
            .unwrap_or_default()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    };
    let keys = schema["properties"].as_object().into_iter().flatten().map(|(name, property)| Key {
        name: name.clone(),
        values: values(property, schema, 0)
            .into_iter()
            .collect::<indexmap::IndexSet<_>>()
            .into_iter()
            .collect::<Vec<_>>()
            .join(" or "),
        default: Some(&property["default"]).filter(|default| !default.is_null()).map(toml_text),
        required: schema["required"]
            .as_array()
            .is_some_and(|required| required.contains(&name.as_str().into())),
        description: description(property),
    });
    Page { name, description: description(schema), keys: keys.collect() }
}

/// The alternatives that a schema allows, in words.
fn values(schema: &Value, root: &Value, depth: usize) -> Vec<String> {
    if let Some(pointer) = schema["$ref"].as_str().filter(|_| depth < 8) {
        let name = pointer.trim_start_matches("#/$defs/").replace("%20", " ");
        return match name.as_str() {
            "Color" => vec!["colour".into()],
            "FilePath" => vec!["file".into()],
            "Transform" | "Point" | "Direction" => vec![name.to_lowercase()],
            // A family of models.
            _ if name.starts_with(char::is_lowercase) => vec![name],
            _ => values(&root["$defs"][&name], root, depth + 1),
        };
    }
    if let Some(choices) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
        return choices.iter().flat_map(|choice| values(choice, root, depth + 1)).collect();
    }
    if let Some(words) = schema["enum"]
        .as_array()
        .map(Vec::as_slice)
        .or(schema.get("const").map(std::slice::from_ref))
    {
        return words.iter().filter(|word| !word.is_null()).map(toml_text).collect();
    }
    let kinds =
        schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
    let word = |kind: &Value| match kind.as_str()? {
        "null" => None,
        "array" => Some(
            schema["maxItems"].as_u64().map_or("list".into(), |length| format!("list of {length}")),
        ),
        "object" => Some("table".into()),
        "string" => Some("text".into()),
        other => Some(other.into()),
    };
    kinds.iter().filter_map(word).collect()
}

/// A default as a user would type it. Models hold single precision, so 0.1 is not shown as 0.10000000149.
fn toml_text(value: &Value) -> String {
    match value {
        Value::Number(number) if number.is_f64() => {
            (number.as_f64().unwrap_or_default() as f32).to_string()
        }
        Value::Array(items) => {
            format!("[{}]", items.iter().map(toml_text).collect::<Vec<_>>().join(", "))
        }
        Value::Object(table) => {
            let entries = table
                .iter()
                .filter(|(_, value)| !value.is_null())
                .map(|(key, value)| format!("{key} = {}", toml_text(value)));
            format!("{{ {} }}", entries.collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}
