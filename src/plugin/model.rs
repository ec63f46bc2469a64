//! A model as a field of another.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Kind, Loader, Node, with_node};
use crate::error::{Origin, Result};

/// A field that holds another model, such as a medium's phase function.
pub struct Model<K: ?Sized> {
    model: Arc<K>,
    source: Arc<Node>,
}

impl<K: Kind + ?Sized> Model<K> {
    /// Builds the model that `node` describes, with the current loader.
    pub fn from_node(node: Node) -> Result<Self> {
        Ok(Self { model: Loader::current().model(&node)?, source: Arc::new(node) })
    }

    /// A registered model with its default parameters, for use as a field's default.
    ///
    /// # Panics
    /// If the current loader's registry lacks it, which is a fault of the program and not of its input.
    pub fn named(name: &str) -> Self {
        let table =
            Node::table([("type", Node::new(name, &Origin::file(name)))], &Origin::file(name));
        let model = Loader::current()
            .model(&table)
            .unwrap_or_else(|error| panic!("a default is not registered: {error}"));
        Self { model, source: Arc::new(Node::new(name, &table.origin)) }
    }
}

impl<K: ?Sized> Model<K> {
    /// What it was built from.
    pub fn source(&self) -> &Node {
        &self.source
    }

    /// The model itself, to keep.
    pub fn shared(&self) -> Arc<K> {
        self.model.clone()
    }
}

impl<K: ?Sized> Clone for Model<K> {
    fn clone(&self) -> Self {
        Self { model: self.model.clone(), source: self.source.clone() }
    }
}

impl<K: ?Sized> std::ops::Deref for Model<K> {
    type Target = K;

    #[inline]
    fn deref(&self) -> &K {
        &self.model
    }
}

impl<'de, K: Kind + ?Sized> Deserialize<'de> for Model<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        with_node(deserializer, Self::from_node)
    }
}

impl<K: ?Sized> Serialize for Model<K> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.source.serialize(serializer)
    }
}

impl<K: Kind + ?Sized> schemars::JsonSchema for Model<K> {
    fn schema_name() -> Cow<'static, str> {
        K::NAME.into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": ["string", "object"] })
    }
}
