//! The scenes that an experiment names.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Instant;

use super::race::Race;
use super::{key, sweep};
use crate::error::Result;
use crate::format::{self, Lacking, Override};
use crate::plugin::{Node, Registry, Table};
use crate::scene::Scene;

/// A scene file and the changes made to it.
#[derive(Clone)]
pub struct Source {
    pub file: PathBuf,
    pub lacking: Lacking,
    /// Changes for every scene of the experiment.
    shared: Vec<(String, Node)>,
    /// Changes for this file.
    own: Vec<(String, Node)>,
}

/// The dotted keys of a `set` table. A table with a `type` is a whole model, and replaces the old one.
fn changes(set: Option<&Node>) -> Result<Vec<(String, Node)>> {
    let Some(set) = set else { return Ok(Vec::new()) };
    set.read::<Table>()?;
    Ok(sweep::leaves(set, "", |table| table.get("type").is_some()))
}

impl Source {
    pub fn new(file: &Path, shared: Option<&Node>) -> Result<Self> {
        Ok(Self {
            file: file.to_owned(),
            lacking: Lacking::Refuse,
            shared: changes(shared)?,
            own: Vec::new(),
        })
    }

    /// This scene with more changes. Another `file` keeps only the shared changes and the film's.
    pub fn with(&self, file: Option<&Path>, set: Option<&Node>) -> Result<Self> {
        let mut source = self.clone();
        if let Some(file) = file {
            source.file = file.to_owned();
            source.own.retain(|(key, _)| key.split('.').next() == Some("film"));
        }
        source.own.extend(changes(set)?);
        Ok(source)
    }

    /// Every change, in the order applied.
    pub fn changes(&self) -> impl Iterator<Item = &(String, Node)> {
        self.shared.iter().chain(&self.own)
    }

    /// Whether the two differ in nothing but their BVHs.
    pub fn looks_like(&self, other: &Self) -> bool {
        let look = |source: &Self| {
            let changes = source.changes().filter(|(key, _)| key.split('.').next() != Some("bvh"));
            let changes: Vec<_> = changes.map(|(key, value)| format!("{key} = {value}")).collect();
            (source.file.clone(), source.lacking, changes)
        };
        look(self) == look(other)
    }

    /// The file's name and the changes, for people.
    pub fn describe(&self) -> String {
        let name = self.file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let name = if self.lacking == Lacking::Approximate {
            format!("{name}, approximated")
        } else {
            name
        };
        self.changes().fold(name, |text, (key, value)| format!("{text}, {key} = {value}"))
    }

    /// Reads and builds the scene.
    pub fn load(&self, registry: &Registry) -> Result<Loaded> {
        let start = Instant::now();
        let overrides = self.changes().map(|(key, value)| Override::new(key, value.clone()));
        let mut root =
            format::load_with(&self.file, &overrides.collect::<Vec<_>>(), self.lacking)?.root;
        // The default budget is no part of the image, and must not be part of its key.
        root.as_table_mut().and_then(|table| table.shift_remove("samples"));
        let scene = Scene::build(&root, registry)?;
        let seconds = start.elapsed().as_secs_f64();
        Ok(Loaded { key: key::of_hash(scene.fingerprint), scene, seconds })
    }

    fn identity(&self) -> (PathBuf, String) {
        (self.file.clone(), self.describe())
    }
}

/// A scene that is ready to render.
pub struct Loaded {
    pub scene: Scene,
    /// Stands for the description and the content of every file that was read.
    pub key: String,
    /// The time taken to read it and build its BVH.
    pub seconds: f64,
}

/// Keeps the scenes of one race in memory, so that its jobs can take turns.
pub struct Scenes {
    pub registry: Registry,
    /// The name of that race.
    race: Option<String>,
    loaded: HashMap<(PathBuf, String), Rc<Loaded>>,
}

impl Scenes {
    pub fn new(registry: &Registry) -> Self {
        Self { registry: registry.clone(), race: None, loaded: HashMap::new() }
    }

    /// Forgets the scenes that `race` does not use.
    pub fn turn_to(&mut self, race: &Race) {
        if self.race.as_ref() == Some(&race.name) {
            return;
        }
        self.race = Some(race.name.clone());
        let sources = race.entries.iter().map(|entry| &entry.scene).chain([&race.truth]);
        let wanted: HashSet<_> = sources.map(Source::identity).collect();
        self.loaded.retain(|identity, _| wanted.contains(identity));
    }

    pub fn get(&mut self, source: &Source) -> Result<Rc<Loaded>> {
        if let Some(loaded) = self.loaded.get(&source.identity()) {
            return Ok(loaded.clone());
        }
        let loaded = Rc::new(source.load(&self.registry)?);
        self.loaded.insert(source.identity(), loaded.clone());
        Ok(loaded)
    }
}
