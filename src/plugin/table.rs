//! The table from names to models.

use std::any::{Any, TypeId};
use std::sync::Arc;

use super::deserializer::keys_of;
use super::{Case, Kind, Loader, Node, Plugin};
use crate::error::{Origin, Result};

type Builder<K> = fn(&Node) -> Result<Arc<K>>;

/// One registered model.
#[derive(Clone)]
pub struct Entry {
    /// The name of its family: [`Kind::NAME`].
    pub kind: &'static str,
    /// Its `type` in files.
    pub name: &'static str,
    /// The model that its family means by a table with no `type`.
    pub default: Option<&'static str>,
    /// Its validation cases.
    pub cases: fn() -> Vec<Case>,
    pub(super) keys: &'static [&'static str],
    kind_id: TypeId,
    can_build: fn(&Node) -> bool,
    schema: fn() -> schemars::Schema,
    builder: Arc<dyn Any + Send + Sync>,
}

impl Entry {
    pub(super) fn build<K: Kind + ?Sized>(&self, parameters: &Node) -> Result<Arc<K>> {
        let builder =
            self.builder.downcast_ref::<Builder<K>>().expect("entries are looked up by kind");
        builder(parameters)
    }
}

/// Every model that scenes, experiments, `list` and `validate` know.
#[derive(Clone, Default)]
pub struct Registry {
    entries: Arc<Vec<Entry>>,
}

impl Registry {
    /// Adds a model, in place of any of the same kind and name.
    pub fn add<P: Plugin>(&mut self) -> &mut Self {
        let builder: Builder<P::Kind> =
            |node| node.read::<P>()?.build().map_err(|error| error.at(&node.origin));
        let entry = Entry {
            kind: P::Kind::NAME,
            name: P::NAME,
            default: P::Kind::DEFAULT,
            cases: P::cases,
            keys: keys_of::<P>(),
            kind_id: TypeId::of::<P::Kind>(),
            can_build: |node| node.read::<P>().and_then(P::build).is_ok(),
            schema: || schemars::schema_for!(P),
            builder: Arc::new(builder),
        };
        let entries = Arc::make_mut(&mut self.entries);
        entries.retain(|other| (other.kind_id, other.name) != (entry.kind_id, entry.name));
        entries.push(entry);
        self
    }

    /// Every model, in the order added.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The models of one kind.
    pub fn of_kind<K: Kind + ?Sized>(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.kind_id == TypeId::of::<K>())
    }

    /// Whether a model can be built with no parameters.
    pub fn has_defaults(&self, entry: &Entry) -> bool {
        Loader::new(self).enter(|| (entry.can_build)(&Node::table([], &Origin::file(entry.name))))
    }

    /// The JSON Schema of a model's parameters, with its manual entry and defaults.
    pub fn schema(&self, entry: &Entry) -> schemars::Schema {
        // A default may itself be a model.
        Loader::new(self).enter(entry.schema)
    }
}
