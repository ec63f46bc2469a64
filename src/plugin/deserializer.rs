//! Serde's view of a [`Node`], with every error pointing at the innermost node involved.

use std::cell::RefCell;

use serde::de::value::{MapAccessDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Visitor};
use serde::{Deserialize, Deserializer};

use super::{Node, Table, Value};
use crate::error::{Error, Result};

// Serde passes only plain data between a format and a type, so whole nodes and located errors
// travel beside it.
thread_local! {
    static NODE: RefCell<Option<Node>> = const { RefCell::new(None) };
    static ERROR: RefCell<Option<Error>> = const { RefCell::new(None) };
}
const WHOLE_NODE: &str = "$frazil::Node";

/// Implements `Deserialize` by hand on top of the node, for a field with several spellings.
/// Unlike serde's `untagged`, it keeps lines and exact causes in errors.
pub fn with_node<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    convert: impl FnOnce(Node) -> Result<T>,
) -> Result<T, D::Error> {
    deserializer.deserialize_unit_struct(WHOLE_NODE, de::IgnoredAny)?;
    let node = NODE
        .take()
        .ok_or_else(|| de::Error::custom("this type can only be read from a frazil node"))?;
    convert(node).map_err(|error| {
        ERROR.set(Some(error));
        de::Error::custom("")
    })
}

impl Node {
    /// Reads this node as a `T`. Types that hold models need [`Loader::read`](super::Loader::read).
    pub fn read<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(Reader(self)).map_err(|error| error.at(&self.origin))
    }

    /// Splits a table into the keys that the struct `T` declares and the rest.
    pub(super) fn split<T: DeserializeOwned>(&self) -> (Node, Node) {
        let Some(table) = self.as_table() else {
            return (Node::table([], &self.origin), self.clone());
        };
        let keys = keys_of::<T>();
        let (taken, rest): (Table, Table) =
            table.clone().into_iter().partition(|(key, _)| keys.contains(&key.as_str()));
        (Node::new(taken, &self.origin), Node::new(rest, &self.origin))
    }
}

/// The keys that a struct's derived `Deserialize` asks for.
pub(super) fn keys_of<T: DeserializeOwned>() -> &'static [&'static str] {
    struct Probe<'a>(&'a mut &'static [&'static str]);
    impl<'de> Deserializer<'de> for Probe<'_> {
        type Error = de::value::Error;

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
            Err(de::Error::custom("only the keys were wanted"))
        }

        fn deserialize_struct<V: Visitor<'de>>(
            self,
            _: &str,
            keys: &'static [&'static str],
            visitor: V,
        ) -> Result<V::Value, Self::Error> {
            *self.0 = keys;
            self.deserialize_any(visitor)
        }

        serde::forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
            newtype_struct seq tuple tuple_struct map enum identifier ignored_any
        }
    }
    let mut keys: &[&str] = &[];
    let _ = T::deserialize(Probe(&mut keys));
    keys
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        with_node(deserializer, Ok)
    }
}

impl de::Error for Error {
    fn custom<T: std::fmt::Display>(message: T) -> Self {
        ERROR.take().unwrap_or_else(|| Error::new(message))
    }

    fn unknown_field(key: &str, valid: &'static [&'static str]) -> Self {
        Error::unknown("key", key, valid)
    }

    fn unknown_variant(name: &str, valid: &'static [&'static str]) -> Self {
        Error::unknown("choice", name, valid)
    }

    fn missing_field(key: &'static str) -> Self {
        Error::new(format!("the key `{key}` is missing"))
    }

    fn invalid_type(found: de::Unexpected, expected: &dyn de::Expected) -> Self {
        let expected = expected.to_string();
        let expected = match expected.as_str() {
            "f32" | "f64" => "a number",
            "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number, not negative or huge",
            "i32" | "i64" => "a whole number",
            other if other.starts_with("struct ") => "a table",
            other => other,
        };
        let found = match found {
            de::Unexpected::Seq => "a list".to_owned(),
            de::Unexpected::Map => "a table".to_owned(),
            other => other.to_string(),
        };
        Error::new(format!("expected {expected}, found {found}"))
    }

    fn invalid_value(found: de::Unexpected, expected: &dyn de::Expected) -> Self {
        Self::invalid_type(found, expected)
    }
}

struct Reader<'a>(&'a Node);

macro_rules! whole_numbers {
    ($($method:ident)*) => {$(
        /// `64.0` means `64`.
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            match self.0.value {
                Value::Float(value) if value as i64 as f64 == value => visitor.visit_i64(value as i64),
                _ => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match &self.0.value {
            Value::Bool(value) => visitor.visit_bool(*value),
            Value::Integer(value) => visitor.visit_i64(*value),
            Value::Float(value) if (*value as f32).is_finite() => visitor.visit_f64(*value),
            Value::Float(value) => {
                Err(Error::new(format!("expected a finite number, found {value:e}")))
            }
            Value::Text(text) => visitor.visit_str(text),
            Value::List(items) => {
                SeqDeserializer::new(items.iter().map(Reader)).deserialize_any(visitor)
            }
            Value::Numbers(numbers) => {
                SeqDeserializer::new(numbers.iter().copied()).deserialize_any(visitor)
            }
            Value::Table(table) => {
                visitor.visit_map(Entries { entries: table.iter(), current: None })
            }
        }
        .map_err(|error| error.at(&self.0.origin))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, name: &str, visitor: V) -> Result<V::Value> {
        if name != WHOLE_NODE {
            return self.deserialize_any(visitor);
        }
        NODE.set(Some(self.0.clone()));
        visitor.visit_unit()
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        // Serde would fill a struct's fields from a list by position.
        match self.0.value {
            Value::List(_) | Value::Numbers(_) => {
                Err(de::Error::invalid_type(de::Unexpected::Seq, &visitor))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        names: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        match &self.0.value {
            Value::Text(name) => visitor.visit_enum(name.as_str().into_deserializer()),
            Value::Table(table) if table.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(Entries {
                    entries: table.iter(),
                    current: None,
                }))
            }
            _ => Err(self.0.error(format!("expected exactly one of: {}", names.join(", ")))),
        }
    }

    whole_numbers!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_i32 deserialize_i64);

    serde::forward_to_deserialize_any! {
        bool i8 i16 f32 f64 char str string bytes byte_buf unit seq tuple tuple_struct map identifier ignored_any
    }
}

impl IntoDeserializer<'_, Error> for Reader<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

struct Entries<'a> {
    entries: indexmap::map::Iter<'a, String, Node>,
    current: Option<(&'a String, &'a Node)>,
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        self.current = self.entries.next();
        let Some((key, node)) = self.current else { return Ok(None) };
        seed.deserialize(key.as_str().into_deserializer())
            .map(Some)
            .map_err(|error: Error| error.at(&node.origin))
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value> {
        let (key, node) =
            self.current.ok_or_else(|| Error::new("a value was read before its key"))?;
        seed.deserialize(Reader(node)).map_err(|mut error| {
            // Name the innermost key only: one line may hold several.
            if !error.message.starts_with('`') {
                error.message = format!("`{key}`: {}", error.message);
            }
            error.at(&node.origin)
        })
    }
}
