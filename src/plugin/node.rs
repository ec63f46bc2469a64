//! The tree that every input format is read into.

use serde::{Serialize, Serializer};

use crate::error::{Error, Origin, Result};

/// Keys and their values, in the order written.
pub type Table = indexmap::IndexMap<String, Node>;

/// What a [`Node`] holds.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
#[allow(missing_docs)]
pub enum Value {
    Bool(bool),
    Integer(i64),
    Float(f64),
    Text(String),
    List(Vec<Node>),
    /// A list of numbers that share one origin, as importers make for meshes and grids. It is cheap to clone.
    Numbers(std::sync::Arc<Vec<f64>>),
    Table(Box<Table>),
}

/// A value and the place where the user wrote it.
#[derive(Clone, Debug)]
pub struct Node {
    /// The value.
    pub value: Value,
    /// Its place. File names in the value are relative to this file.
    pub origin: Origin,
}

impl Node {
    /// A node from anything that converts to a [`Value`].
    pub fn new(value: impl Into<Value>, origin: &Origin) -> Self {
        Self { value: value.into(), origin: origin.clone() }
    }

    /// A table with these entries.
    pub fn table<'a>(entries: impl IntoIterator<Item = (&'a str, Node)>, origin: &Origin) -> Self {
        Self::new(
            entries.into_iter().map(|(key, node)| (key.to_owned(), node)).collect::<Table>(),
            origin,
        )
    }

    /// The entries, if this is a table.
    pub fn as_table(&self) -> Option<&Table> {
        if let Value::Table(table) = &self.value { Some(table) } else { None }
    }

    /// The entries for editing, if this is a table.
    pub fn as_table_mut(&mut self) -> Option<&mut Table> {
        if let Value::Table(table) = &mut self.value { Some(table) } else { None }
    }

    /// The items, if this is a list.
    pub fn as_list(&self) -> Option<&[Node]> {
        if let Value::List(list) = &self.value { Some(list) } else { None }
    }

    /// The text, if this is text.
    pub fn as_text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    /// The value of `key`, if this is a table that has it.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.as_table()?.get(key)
    }

    /// Sets the value at a dotted path such as `film.width` or `shape.0.radius`, making tables on the way.
    /// A bare model name on the way is widened to a table, so `sampler.strata` can follow `sampler = "stratified"`.
    pub fn set(&mut self, path: &str, value: Node) -> Result<()> {
        let mut node = self;
        for key in path.split('.') {
            if node.as_text().is_some() {
                *node = Node::table([("type", node.clone())], &node.origin);
            }
            node = match &mut node.value {
                Value::Table(table) => {
                    table.entry(key.to_owned()).or_insert_with(|| Node::table([], &value.origin))
                }
                Value::List(list) => {
                    let count = list.len();
                    key.parse().ok().and_then(|index: usize| list.get_mut(index)).ok_or_else(
                        || {
                            value.origin.error(format!(
                                "`{key}` in `{path}` must be an index below {count}, counted from 0"
                            ))
                        },
                    )?
                }
                _ => {
                    return Err(value
                        .origin
                        .error(format!("`{path}` looks for `{key}` inside a plain value")));
                }
            };
        }
        *node = value;
        Ok(())
    }

    /// Its text, or else its TOML.
    pub fn unquoted(&self) -> String {
        self.as_text().map_or_else(|| self.to_string(), str::to_owned)
    }

    /// An error that points at this node.
    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        self.origin.error(message)
    }
}

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.value.serialize(serializer)
    }
}

/// Prints the value as inline TOML.
impl std::fmt::Display for Node {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        toml::Value::try_from(self).map_err(|_| std::fmt::Error)?.fmt(formatter)
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
value_from!(bool => Bool, i64 => Integer, f64 => Float, &str => Text, String => Text, Vec<Node> => List, Table => Table, Vec<f64> => Numbers);
