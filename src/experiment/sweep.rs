//! `{ sweep = [...] }` in place of any value.

use crate::error::Result;
use crate::limits;
use crate::plugin::{Node, Value};

/// A table with one value chosen for each of its sweeps.
pub struct Variant {
    /// The table, without sweeps.
    pub node: Node,
    /// The dotted key and the chosen value of each sweep.
    pub choices: Vec<(String, Node)>,
}

/// Every combination of the sweeps in `node`, with the last varying fastest.
pub fn expand(node: &Node) -> Result<Vec<Variant>> {
    let mut finished = Vec::new();
    let mut open = vec![Variant { node: node.clone(), choices: Vec::new() }];
    while let Some(mut variant) = open.pop() {
        let Some((key, sweep)) = first_sweep(&mut variant.node, "") else {
            finished.push(variant);
            limits::SWEEP_VARIANTS
                .check(finished.len() as u64)
                .map_err(|error| error.at(&node.origin))?;
            continue;
        };
        let values = sweep.get("sweep").and_then(Node::as_list).unwrap_or_default().to_vec();
        if values.is_empty() || sweep.as_table().is_some_and(|table| table.len() > 1) {
            return Err(
                sweep.error(format!("`{key}`: write a sweep as {{ sweep = [one, another] }}"))
            );
        }
        // Or every copy would carry the whole list.
        sweep.set("sweep", Node::new(true, &node.origin))?;
        for value in values.into_iter().rev() {
            let mut node = variant.node.clone();
            first_sweep(&mut node, "").expect("the copy has the same sweep").1.clone_from(&value);
            let mut choices = variant.choices.clone();
            // A value that holds sweeps of its own is described by their choices.
            if first_sweep(&mut value.clone(), "").is_none() {
                choices.push((key.clone(), value));
            } else if let Some(name) = value.get("type") {
                choices.push((key.clone(), name.clone()));
            }
            open.push(Variant { node, choices });
        }
    }
    Ok(finished)
}

fn first_sweep<'a>(node: &'a mut Node, key: &str) -> Option<(String, &'a mut Node)> {
    if node.get("sweep").is_some() {
        return Some((key.to_owned(), node));
    }
    match &mut node.value {
        Value::Table(table) => {
            table.iter_mut().find_map(|(name, value)| first_sweep(value, &join(key, name)))
        }
        Value::List(items) => (items.iter_mut().enumerate())
            .find_map(|(index, item)| first_sweep(item, &join(key, &index.to_string()))),
        _ => None,
    }
}

fn join(outer: &str, inner: &str) -> String {
    if outer.is_empty() { inner.to_owned() } else { format!("{outer}.{inner}") }
}

/// The values under `node` with their dotted keys. Tables that `whole` accepts stay in one piece.
pub fn leaves(node: &Node, key: &str, whole: fn(&Node) -> bool) -> Vec<(String, Node)> {
    match node.as_table() {
        Some(table) if key.is_empty() || !whole(node) => {
            table.iter().flat_map(|(name, value)| leaves(value, &join(key, name), whole)).collect()
        }
        _ => vec![(key.to_owned(), node.clone())],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::experiment::label::format_label;

    fn labels(text: &str) -> Result<Vec<String>> {
        let variants = expand(&Node::from_toml(text, "test.toml")?)?;
        Ok(variants.iter().map(|variant| format_label("x", &variant.choices)).collect())
    }

    #[test]
    fn sweeps_multiply_and_nest() {
        let text = r#"
            rays = { sweep = [4, 16] }
            allocator = { sweep = ["uniform", { type = "adaptive", pilot.sweep = [1, 2] }] }"#;
        let labels = labels(text).unwrap();
        assert_eq!(labels.len(), 6);
        assert_eq!(labels[0], "x rays=4 allocator=uniform");
        assert_eq!(labels[5], "x rays=16 allocator=adaptive pilot=2");
    }

    #[test]
    fn an_empty_or_endless_sweep_is_refused() {
        assert!(labels("\nrays.sweep = []").unwrap_err().to_string().starts_with("test.toml:2"));
        let endless: String = (0..40).map(|key| format!("k{key}.sweep = [1, 2]\n")).collect();
        assert!(labels(&endless).unwrap_err().message.contains("limit"));
    }
}
