//! The experiment file.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use schemars::{JsonSchema, Schema};
use serde::Deserialize;

use super::race::{
    AnyTable, EntryKeys, NameOr, Race, ReferenceTable, SceneTable, race, stem, widen,
};
use super::{slurm, sweep};
use crate::error::{Error, Origin, Result, require};
use crate::image::{Metric, Region};
use crate::integrator::Integrator;
use crate::limits;
use crate::plugin::{Fraction, Model, Node, Positive, read_text};

/// A race between estimators.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ExperimentTable {
    /// Heads the report.
    title: Option<String>,
    /// Follows the title.
    #[serde(default)]
    description: String,
    /// Scene files or tables. Each is one race.
    #[schemars(with = "Vec<NameOr<SceneTable>>")]
    scenes: Vec<Node>,
    /// The contestants of every race.
    #[schemars(with = "Vec<Model<dyn Integrator>>")]
    estimator: Vec<Node>,
    /// Jobs for each estimator.
    repeats: Option<NonZeroU32>,
    /// The first repeat's seed.
    seed: Option<u32>,
    /// Points on a convergence curve.
    points: Option<NonZeroU32>,
    /// The error that is ranked: "relmse" or "mse".
    #[schemars(with = "Option<String>")]
    metric: Option<Node>,
    /// The error that "seconds to reach" is about.
    target: Option<Positive>,
    /// Adds a column that leaves out this share of the worst pixels.
    trim: Option<Fraction>,
    /// Takes each image apart by path depth and by sampling technique.
    #[serde(default)]
    layers: bool,
    /// How `--slurm` submits the work.
    #[serde(default)]
    slurm: slurm::Settings,
    // These four are defaults for every scene.
    /// For each job: a time such as "10s", or samples such as "256spp".
    #[schemars(with = "Option<String>")]
    budget: Option<Node>,
    /// How references are rendered.
    #[schemars(with = "Option<ReferenceTable>")]
    reference: Option<Node>,
    /// Named rectangles of pixels, each with its own statistics.
    #[schemars(with = "Option<BTreeMap<String, Region>>")]
    regions: Option<Node>,
    /// Changes to every scene, by dotted key.
    #[schemars(with = "Option<AnyTable>")]
    set: Option<Node>,
}

/// An experiment file with every sweep spelled out.
pub struct Experiment {
    /// The file.
    pub path: PathBuf,
    /// Its text.
    pub text: String,
    /// Its `[slurm]` table.
    pub slurm: slurm::Settings,
    pub(super) title: String,
    pub(super) description: String,
    pub(super) seeds: Vec<u64>,
    pub(super) points: u32,
    pub(super) metric: Metric,
    pub(super) target: Option<f64>,
    pub(super) trim: Option<f64>,
    pub(super) layers: bool,
    pub(super) races: Vec<Race>,
}

impl Experiment {
    /// The JSON Schema of the file, without sweeps, and with the estimators still to be defined.
    pub fn schema() -> Schema {
        schemars::schema_for!(ExperimentTable)
    }

    /// The schema of the keys that an experiment adds to every estimator.
    pub fn entry_schema() -> Schema {
        schemars::schema_for!(EntryKeys)
    }

    /// Reads the file at `path`.
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(read_text(path)?, path)
    }

    /// Reads `text` as if it were the file at `path`.
    pub fn parse(text: String, path: &Path) -> Result<Self> {
        let root = Node::from_toml(&text, path)?;
        let table: ExperimentTable = root.read()?;
        let at = |key: &str| &root.get(key).unwrap_or(&root).origin;
        let repeats = u64::from(table.repeats.map_or(5, NonZeroU32::get));
        limits::REPEATS.check(repeats).map_err(|error| error.at(at("repeats")))?;
        let metric = table.metric.as_ref().map_or(Ok(Metric::RelMse), Node::read)?;
        if !matches!(metric, Metric::RelMse | Metric::Mse) {
            return Err(at("metric").error("efficiency needs a squared error: `relmse` or `mse`"));
        }
        let mut estimators = Vec::new();
        for node in &table.estimator {
            estimators.extend(sweep::expand(&widen(node, "type"))?);
        }
        let (mut races, mut names, mut jobs) = (Vec::<Race>::new(), Vec::new(), 0);
        let mut race_labels = Vec::new();
        for node in &table.scenes {
            let both = [("shared", table.shared(&root.origin)), ("own", widen(node, "file"))];
            let mut both = Node::table(both, &node.origin);
            inherit(&mut both);
            for variant in sweep::expand(&both)? {
                let (name, race) = race(&variant, &estimators, &mut race_labels)?;
                jobs += race.entries.len() as u64 * repeats;
                limits::JOBS.check(jobs).map_err(|error| error.at(at("repeats")))?;
                names.push(name);
                races.push(race);
            }
        }
        require(!races.is_empty(), "`scenes` is empty").map_err(|error| error.at(at("scenes")))?;
        for only in estimators.iter().filter_map(|variant| variant.node.get("only")) {
            if let Some(name) =
                only.read::<Vec<String>>()?.iter().find(|name| !names.contains(name))
            {
                return Err(Error::unknown("scene", name, &names).at(&only.origin));
            }
        }
        let first_seed = u64::from(table.seed.unwrap_or(1));
        Ok(Self {
            title: table.title.unwrap_or_else(|| stem(path)),
            description: table.description,
            seeds: (first_seed..first_seed + repeats).collect(),
            points: table.points.map_or(6, NonZeroU32::get).min(u32::BITS),
            metric,
            target: table.target.map(|target| target.0.into()),
            trim: table.trim.map(|share| share.0.into()),
            layers: table.layers,
            slurm: table.slurm,
            races,
            path: path.to_owned(),
            text,
        })
    }
}

impl ExperimentTable {
    fn shared(&self, origin: &Origin) -> Node {
        let values = [
            ("budget", &self.budget),
            ("reference", &self.reference),
            ("regions", &self.regions),
            ("set", &self.set),
        ];
        Node::table(
            values.into_iter().filter_map(|(key, value)| Some((key, value.clone()?))),
            origin,
        )
    }
}

/// Drops the shared budget where a scene has its own, so that a sweep of it is not repeated for nothing.
fn inherit(both: &mut Node) {
    if both.get("own").is_some_and(|own| own.get("budget").is_some()) {
        both.as_table_mut().and_then(|both| both["shared"].as_table_mut()?.shift_remove("budget"));
    }
}
