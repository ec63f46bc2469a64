//! TOML text to [`Node`]s.

use std::path::Path;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Node, Table, Value};
use crate::error::{Error, Origin, Result};

/// Reads a UTF-8 text file.
pub fn read_text(path: &Path) -> Result<String> {
    str::from_utf8(super::without_byte_order_mark(&super::read_bytes(path)?))
        .map(str::to_owned)
        .map_err(|error| Error::in_file(path, format!("cannot read: save it as UTF-8 ({error})")))
}

impl Node {
    /// Parses a TOML document. `file` names it in errors and anchors its relative paths.
    pub fn from_toml(text: &str, file: impl AsRef<Path>) -> Result<Self> {
        let source = Lines::new(text, file.as_ref());
        let table = DeTable::parse(text).map_err(|error| source.syntax(&error))?;
        Ok(Self::new(source.table(table.get_ref())?, &source.file))
    }

    /// Parses one TOML value, such as `{ type = "path" }`. `name` says where it came from.
    pub fn from_inline_toml(text: &str, name: &str) -> Result<Self> {
        let source = Lines { file: Origin::file(name), ends: None };
        source.node(&DeValue::parse(text).map_err(|error| source.syntax(&error))?)
    }
}

/// Turns byte offsets in a text into origins.
pub struct Lines {
    file: Origin,
    ends: Option<Vec<usize>>,
}

impl Lines {
    /// The lines of `text`, which is the content of `file`.
    pub fn new(text: &str, file: &Path) -> Self {
        let ends = text.match_indices('\n').map(|(offset, _)| offset).collect();
        Self { file: Origin::file(file), ends: Some(ends) }
    }

    /// The line that holds the byte at `offset`.
    pub fn origin(&self, offset: usize) -> Origin {
        let line =
            self.ends.as_ref().map(|ends| 1 + ends.partition_point(|&end| end < offset) as u32);
        Origin { line, ..self.file.clone() }
    }

    fn syntax(&self, error: &toml::de::Error) -> Error {
        error
            .span()
            .map_or(self.file.clone(), |span| self.origin(span.start))
            .error(error.message())
    }

    fn table(&self, table: &DeTable) -> Result<Table> {
        table
            .iter()
            .map(|(key, value)| Ok((key.get_ref().to_string(), self.node(value)?)))
            .collect()
    }

    fn node(&self, value: &Spanned<DeValue>) -> Result<Node> {
        let origin = self.origin(value.span().start);
        let value = match value.get_ref() {
            DeValue::Boolean(value) => Value::Bool(*value),
            DeValue::Integer(value) => Value::Integer(
                i64::from_str_radix(value.as_str(), value.radix())
                    .map_err(|error| origin.error(error))?,
            ),
            DeValue::Float(value) => {
                Value::Float(value.as_str().parse().map_err(|error| origin.error(error))?)
            }
            DeValue::String(text) => text.as_ref().into(),
            DeValue::Datetime(date) => date.to_string().into(),
            DeValue::Array(items) => {
                Value::List(items.iter().map(|item| self.node(item)).collect::<Result<_>>()?)
            }
            DeValue::Table(table) => self.table(table)?.into(),
        };
        Ok(Node { value, origin })
    }
}
