//! One scene of an experiment with its contestants, from their tables in the file.

use std::collections::BTreeMap;
use std::path::Path;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::external::{External, PROGRAM_KEYS, TIMEOUT_KEY};
use super::label::{Label, name_file};
use super::scenes::Source;
use super::sweep;
use crate::error::{Origin, Result};
use crate::format::Lacking;
use crate::image::Region;
use crate::integrator::Integrator;
use crate::plugin::{FilePath, Model, Node, Table};
use crate::render::Budget;

/// By default a reference gets this many times a job's budget.
const REFERENCE_FACTOR: u32 = 16;

pub(super) type AnyTable = serde_json::Map<String, serde_json::Value>;

#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only describes what `widen` accepts")]
pub(super) enum NameOr<T> {
    Name(String),
    Table(T),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SceneTable {
    /// A scene in any format.
    file: FilePath,
    /// Its name in the report.
    name: Option<String>,
    /// Substitutes the nearest model for what an imported scene needs and frazil lacks.
    #[serde(default)]
    approximate: bool,
    /// The scene that the reference shows, if not this one.
    #[schemars(with = "Option<NameOr<TruthTable>>")]
    truth: Option<Node>,
    /// Replaces the experiment's budget.
    #[schemars(with = "Option<String>")]
    budget: Option<Node>,
    /// How its reference is rendered.
    #[schemars(with = "Option<ReferenceTable>")]
    reference: Option<Node>,
    /// Named rectangles of pixels, each with its own statistics.
    #[schemars(with = "Option<BTreeMap<String, Region>>")]
    regions: Option<Node>,
    /// Changes to the scene, by dotted key.
    #[schemars(with = "Option<AnyTable>")]
    set: Option<Node>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TruthTable {
    /// Another scene file.
    file: Option<FilePath>,
    /// Changes to it, by dotted key.
    #[schemars(with = "Option<AnyTable>")]
    set: Option<Node>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReferenceTable {
    /// What renders it.
    #[schemars(with = "Option<Model<dyn Integrator>>")]
    estimator: Option<Node>,
    /// For both halves together.
    #[schemars(with = "Option<String>")]
    budget: Option<Budget>,
    /// Renders a reference made with photons again at half the radius, to estimate its bias.
    halve_radius: Option<bool>,
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only describes what `entry` takes from an estimator's table")]
pub(super) struct EntryKeys {
    /// Its name in the report.
    label: Option<String>,
    /// Changes to the scene for this estimator alone.
    set: Option<AnyTable>,
    /// Another file to render, scored against the same truth.
    scene: Option<String>,
    /// The names of the scenes that it enters.
    only: Option<Vec<String>>,
}

/// Estimators that share a budget and are scored against one truth.
pub(super) struct Race {
    pub name: String,
    pub budget: Budget,
    pub truth: Source,
    pub reference: Node,
    pub reference_budget: Budget,
    pub halve_radius: bool,
    pub regions: Vec<(String, Region, Origin)>,
    pub entries: Vec<Entry>,
}

/// One contestant.
pub(super) struct Entry {
    pub label: String,
    pub scene: Source,
    pub estimator: Node,
    pub external: Option<External>,
}

/// A bare name as the table `{ key = name }`.
pub(super) fn widen(node: &Node, key: &str) -> Node {
    if node.as_text().is_some() {
        Node::table([(key, node.clone())], &node.origin)
    } else {
        node.clone()
    }
}

pub(super) fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// The race on one variant of a scene, and the scene's name without its sweeps. Its label is added to `race_labels`.
pub(super) fn race(
    variant: &sweep::Variant,
    estimators: &[sweep::Variant],
    race_labels: &mut Vec<Label>,
) -> Result<(String, Race)> {
    let [shared, own] =
        ["shared", "own"].map(|key| variant.node.get(key).expect("both were put there"));
    let table: SceneTable = own.read()?;
    let merged = |key: &str, own: &Option<Node>| -> Result<Node> {
        let mut entries = Table::new();
        for node in shared.get(key).into_iter().chain(own) {
            entries.extend(node.read::<Table>()?);
        }
        Ok(Node::new(entries, &own.as_ref().or(shared.get(key)).unwrap_or(shared).origin))
    };
    let budget: Budget = (table.budget.as_ref().or(shared.get("budget")))
        .ok_or_else(|| {
            own.error("the key `budget` is missing: give a time such as \"10s\", or \"256spp\"")
        })?
        .read()?;
    let mut scene = Source::new(&table.file, shared.get("set"))?.with(None, table.set.as_ref())?;
    if table.approximate {
        scene.lacking = Lacking::Approximate;
    }
    let truth = match &table.truth {
        Some(node) => {
            let truth: TruthTable = widen(node, "file").read()?;
            scene.with(truth.file.as_deref(), truth.set.as_ref())?
        }
        None => scene.clone(),
    };
    let reference: ReferenceTable = merged("reference", &table.reference)?.read()?;
    let regions: IndexMap<String, Node> = merged("regions", &table.regions)?.read()?;
    let name = table.name.unwrap_or_else(|| name_file(&table.file));

    let (mut entries, mut labels) = (Vec::new(), Vec::new());
    for estimator in estimators {
        let only = estimator.node.get("only").map(Node::read::<Vec<String>>).transpose()?;
        if only.is_none_or(|only| only.contains(&name)) {
            entries.push(read_entry(estimator, &scene, &mut labels)?);
        }
    }
    if entries.is_empty() {
        return Err(own.error(format!("no `[[estimator]]` renders `{name}`")));
    }
    let choices: Vec<_> = (variant.choices.iter())
        .map(|(key, value)| {
            (key.split_once('.').map_or("", |(_, rest)| rest).to_owned(), value.clone())
        })
        .collect();
    let label = Label::new(&name, &choices, &[]);
    let unique_name = label.make_unique(race_labels).ok_or_else(|| {
        variant.node.error(format!("two scenes are called `{}`: set `name`", label.short))
    })?;
    race_labels.push(label);
    let race = Race {
        name: unique_name,
        budget,
        truth,
        reference: widen(
            &reference.estimator.unwrap_or_else(|| Node::new("auto", &own.origin)),
            "type",
        ),
        reference_budget: reference.budget.unwrap_or(match budget {
            Budget::Samples(samples) => Budget::Samples(samples.saturating_mul(REFERENCE_FACTOR)),
            Budget::Time(time) => Budget::Time(time.saturating_mul(REFERENCE_FACTOR)),
        }),
        halve_radius: reference.halve_radius.unwrap_or(true),
        regions: (regions.into_iter())
            .map(|(name, node)| Ok((name, node.read()?, node.origin)))
            .collect::<Result<_>>()?,
        entries,
    };
    Ok((name, race))
}

/// Reads one contestant, and adds its label to the `labels` of those before it.
fn read_entry(variant: &sweep::Variant, scene: &Source, labels: &mut Vec<Label>) -> Result<Entry> {
    let mut table: Table = variant.node.read()?;
    let name = table.shift_remove("label").map(|label| label.read::<String>()).transpose()?;
    table.shift_remove("only");
    let kind = table.get("type").map_or(Ok("auto".to_owned()), Node::read)?;
    let settings = table.clone().into_iter().filter(|(key, _)| key != "type").collect();
    let (name, settings) = name.map_or((kind, settings), |name| (name, variant.choices.clone()));

    let file = table.shift_remove("scene").map(|file| file.read::<FilePath>()).transpose()?;
    let scene = scene.with(file.as_deref(), table.shift_remove("set").as_ref())?;
    let mut estimator = Node::new(table, &variant.node.origin);
    let external = External::from_node(&estimator, &scene)?;
    let mut hidden_keys = Vec::new();
    if external.is_some() {
        // Changing the timeout must not run finished jobs again.
        estimator.as_table_mut().and_then(|table| table.shift_remove(TIMEOUT_KEY));
        hidden_keys.extend(PROGRAM_KEYS.into_iter().chain([TIMEOUT_KEY]));
    }
    let label = Label::new(&name, &settings, &hidden_keys);
    let unique_label = label.make_unique(labels).ok_or_else(|| {
        variant.node.error(format!("two estimators are called `{}`: set `label`", label.short))
    })?;
    labels.push(label);
    Ok(Entry { label: unique_label, scene, estimator, external })
}
