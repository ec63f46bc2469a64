//! Building models from nodes: nested and named ones, and the files that they read.

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use glam::DVec3;
use serde::de::DeserializeOwned;

use super::deserializer::keys_of;
use super::{Kind, Node, Registry, Table};
use crate::error::{Error, Result};
use crate::limits;

thread_local! {
    // Serde gives a field no context, so the loader at work is found here.
    static CURRENT: RefCell<Option<Loader>> = const { RefCell::new(None) };
}

/// Reads the models of one scene or estimator.
#[derive(Clone)]
pub struct Loader(Rc<State>);

#[derive(Default)]
struct State {
    registry: Registry,
    sections: Table,
    centre: Cell<DVec3>,
    files: RefCell<BTreeSet<PathBuf>>,
    /// The models built so far, with a shared one counted at each use.
    parts: Cell<u64>,
    shared: RefCell<HashMap<(TypeId, String), Box<dyn Any>>>,
    in_progress: RefCell<Vec<(TypeId, String)>>,
}

impl Loader {
    /// A loader with no named models.
    pub fn new(registry: &Registry) -> Self {
        Self::with_sections(registry, Table::new())
    }

    /// A loader that finds named models in `sections`, a table of tables: see [`Kind::SECTION`].
    pub fn with_sections(registry: &Registry, sections: Table) -> Self {
        Self(Rc::new(State { registry: registry.clone(), sections, ..State::default() }))
    }

    /// The loader that is reading the current value, or an empty one outside any.
    pub fn current() -> Self {
        CURRENT.with_borrow(Clone::clone).unwrap_or_else(|| Self::new(&Registry::default()))
    }

    /// Runs `action` with this as the current loader.
    pub fn enter<T>(&self, action: impl FnOnce() -> T) -> T {
        let outer = CURRENT.replace(Some(self.clone()));
        let result = action();
        CURRENT.set(outer);
        result
    }

    /// Reads a `T` whose fields may hold models.
    pub fn read<T: DeserializeOwned>(&self, node: &Node) -> Result<T> {
        self.enter(|| node.read())
    }

    /// Builds a model from a table, the name of one in its section, or a bare type name.
    pub fn model<K: Kind + ?Sized>(&self, node: &Node) -> Result<Arc<K>> {
        match K::SECTION.and_then(|section| self.named(section, node)) {
            Some((name, definition)) => self
                .shared(name, || self.model::<K>(definition))
                .map_err(|error| error.at(&node.origin)),
            None => self.build(node, &[]),
        }
    }

    /// Builds a model from a table that also holds the keys of the struct `Common`.
    pub fn model_with<K: Kind + ?Sized, Common: DeserializeOwned>(
        &self,
        node: &Node,
    ) -> Result<(Arc<K>, Common)> {
        let (common, rest) = node.split::<Common>();
        Ok((self.build(&rest, keys_of::<Common>())?, self.read(&common)?))
    }

    /// Builds a model from a table that also holds the keys of two structs.
    pub fn model_with_both<K: Kind + ?Sized, A: DeserializeOwned, B: DeserializeOwned>(
        &self,
        node: &Node,
    ) -> Result<(Arc<K>, A, B)> {
        let (first, rest) = node.split::<A>();
        let (second, rest) = rest.split::<B>();
        Ok((
            self.build(&rest, &[keys_of::<A>(), keys_of::<B>()].concat())?,
            self.read(&first)?,
            self.read(&second)?,
        ))
    }

    /// The name and definition that `node` refers to, if it is the name of something in `section`.
    /// A definition may be a bare type name equal to its own name, which refers to nothing.
    pub fn named<'a>(&'a self, section: &str, node: &'a Node) -> Option<(&'a str, &'a Node)> {
        let name = node.as_text()?;
        let definition = self.0.sections.get(section)?.get(name)?;
        (!std::ptr::eq(definition, node)).then_some((name, definition))
    }

    /// Everything named in `section`.
    pub fn section(&self, section: &str) -> impl Iterator<Item = (&String, &Node)> {
        self.0.sections.get(section).and_then(Node::as_table).into_iter().flatten()
    }

    /// Makes a `T` once for each `key`, so that a named model or a mesh file is built only once.
    pub fn shared<T: Clone + 'static>(
        &self,
        key: &str,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let slot = (TypeId::of::<T>(), key.to_owned());
        if let Some((known, parts)) =
            self.0.shared.borrow().get(&slot).and_then(|known| known.downcast_ref::<(T, u64)>())
        {
            self.0.parts.set(self.0.parts.get() + parts);
            return Ok(known.clone());
        }
        if self.0.in_progress.borrow().contains(&slot) {
            return Err(Error::new(format!("`{key}` is defined in terms of itself")));
        }
        limits::NESTING.check(self.0.in_progress.borrow().len() as u64 + 1)?;
        self.0.in_progress.borrow_mut().push(slot.clone());
        let (made, parts) = self.counting(make);
        self.0.in_progress.borrow_mut().pop();
        made.inspect(|made| {
            drop(self.0.shared.borrow_mut().insert(slot, Box::new((made.clone(), parts))))
        })
    }

    /// What `make` returns, and the number of models that went into it.
    fn counting<T>(&self, make: impl FnOnce() -> T) -> (T, u64) {
        let before = self.0.parts.get();
        (make(), self.0.parts.get() - before)
    }

    /// The point of the user's space that rendering treats as the origin.
    pub fn centre(&self) -> DVec3 {
        self.0.centre.get()
    }

    /// Moves the origin for every position read from now on.
    pub fn recentre(&self, centre: DVec3) {
        self.0.centre.set(centre);
    }

    /// Every file that a model has named so far, sorted.
    pub fn files(&self) -> Vec<PathBuf> {
        self.0.files.borrow().iter().cloned().collect()
    }

    /// Counts `file` among those that the models are made from.
    pub fn record(&self, file: &Path) {
        self.0.files.borrow_mut().insert(file.to_owned());
    }

    fn build<K: Kind + ?Sized>(&self, node: &Node, common_keys: &[&str]) -> Result<Arc<K>> {
        let mut parameters = node.as_table().cloned().unwrap_or_default();
        let type_node = if node.as_table().is_some() {
            parameters.shift_remove("type")
        } else {
            Some(node.clone())
        };
        let types = || self.0.registry.of_kind::<K>().map(|entry| entry.name);
        let name = match (&type_node, K::DEFAULT) {
            (Some(name), _) => name
                .as_text()
                .ok_or_else(|| name.error(format!("expected the name of a {}", K::NAME)))?,
            (None, Some(name)) => name,
            (None, None) => {
                let types = types().collect::<Vec<_>>().join(", ");
                return Err(
                    node.error(format!("this {} needs the key `type`: one of {types}", K::NAME))
                );
            }
        };
        let Some(entry) = self.0.registry.of_kind::<K>().find(|entry| entry.name == name) else {
            let section = K::SECTION.filter(|_| node.as_text().is_some()).unwrap_or_default();
            let valid = self
                .section(section)
                .map(|(name, _)| name.as_str())
                .chain(types().map(|name| name as &str));
            return Err(
                Error::unknown(K::NAME, name, valid).at(&type_node.as_ref().unwrap_or(node).origin)
            );
        };
        if let Some((key, value)) =
            parameters.iter().find(|(key, _)| !entry.keys.contains(&key.as_str()))
        {
            let valid = entry.keys.iter().chain(common_keys).chain(&["type"]);
            return Err(Error::unknown(&format!("key for {} `{name}`:", K::NAME), key, valid)
                .at(&value.origin));
        }
        self.0.parts.set(self.0.parts.get() + 1);
        let (model, parts) =
            self.counting(|| self.enter(|| entry.build(&Node::new(parameters, &node.origin))));
        // A chain of names that each use the last one twice is short to write, but doubles the work at every link.
        limits::PARTS.check(parts).map_err(|error| error.at(&node.origin)).and(model)
    }
}
