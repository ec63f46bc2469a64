//! From an experiment to the names of its results, and from those to the work that is left.

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::file::Experiment;
use super::footprint::ReportFootprint;
use super::race::{Entry, Race};
use super::record::{EntryListing, JobRecord, Manifest, RaceListing};
use super::scenes::Scenes;
use super::{Store, job, key, layers, reference};
use crate::error::{Error, Origin, Result};
use crate::image::Region;
use crate::render::{Budget, IMAGE_BYTES, Render, Setup};

/// A piece of work that any process can do, in any order, and again without harm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Task {
    /// Replay a job of another build, to learn whether the estimator has changed.
    Check { race: usize, entry: usize, repeat: usize },
    /// Render a range of the samples of a reference's half.
    Shard { race: usize, half: usize, first: u32, samples: u32 },
    /// Merge the shards of a half, and render what it still lacks.
    Reference { race: usize, half: usize },
    /// Run an estimator once.
    Job { race: usize, entry: usize, repeat: usize },
    /// Take its image apart.
    Layers { race: usize, entry: usize },
}

impl Task {
    pub(super) fn race(self) -> usize {
        let (Self::Check { race, .. }
        | Self::Shard { race, .. }
        | Self::Reference { race, .. }
        | Self::Job { race, .. }
        | Self::Layers { race, .. }) = self;
        race
    }
}

/// An experiment whose scenes and estimators have all been tried, with the names of its results.
pub struct Plan {
    /// The experiment.
    pub experiment: Experiment,
    /// Its results' names, with races and entries in the same order.
    pub manifest: Manifest,
    /// What was repaired in the races' true scenes.
    pub notes: IndexSet<String>,
}

impl Plan {
    /// Loads every scene, so that a mistake shows before any time is spent. Jobs will get `threads`.
    pub(super) fn new(
        experiment: Experiment,
        store: &Store,
        scenes: &mut Scenes,
        threads: usize,
    ) -> Result<Self> {
        let build = key::of_file(&std::env::current_exe().map_err(Error::new)?)?;
        let earlier = store.manifest()?.filter(|manifest| manifest.build == build);
        let mut known: Vec<_> =
            earlier.into_iter().flat_map(|old| old.races).map(|race| race.reference).collect();
        let (mut races, mut report_footprint) = (Vec::new(), ReportFootprint::default());
        let mut notes = IndexSet::new();
        for race in &experiment.races {
            scenes.turn_to(race);
            let truth = scenes.get(&race.truth)?;
            notes.extend(truth.scene.sources.repairs.iter().cloned());
            let whole = Region::whole(truth.scene.film.width, truth.scene.film.height);
            let fits = |region: &Region| region.area() > 0 && region.within(whole) == *region;
            if let Some((name, _, origin)) =
                race.regions.iter().find(|(_, region, _)| !fits(region))
            {
                let Region { width, height, .. } = whole;
                return Err(origin.error(format!(
                    "`{name}` must be pixels within the {width} x {height} image"
                )));
            }
            let point_count = job::stops(race.budget, experiment.points).len();
            report_footprint
                .add_race(
                    [whole.width, whole.height],
                    race.entries.len(),
                    point_count,
                    experiment.layers,
                )
                .map_err(|error| error.at(&Origin::file(&race.truth.file)))?;
            let reference = reference::list(race, &truth, &scenes.registry, &known)?;
            known.push(reference.clone());
            let entries =
                race.entries.iter().map(|entry| list(&experiment, race, entry, scenes, threads));
            races.push(RaceListing {
                name: race.name.clone(),
                budget: race.budget.to_string(),
                equal_samples: matches!(race.budget, Budget::Samples(_)),
                regions: race
                    .regions
                    .iter()
                    .map(|(name, region, _)| (name.clone(), *region))
                    .collect(),
                entries: entries.collect::<Result<_>>()?,
                reference,
            });
        }
        // Races with one truth share one reference, which must satisfy them all.
        let wishes: Vec<_> = races.iter().map(|race| race.reference.clone()).collect();
        for reference in races.iter_mut().map(|race| &mut race.reference) {
            for wish in wishes.iter().filter(|wish| wish.key == reference.key) {
                reference.samples = reference.samples.max(wish.samples);
                reference.seconds = reference.seconds.max(wish.seconds);
                reference.halve_radius |= wish.halve_radius;
            }
        }
        let manifest = Manifest {
            build,
            title: experiment.title.clone(),
            description: experiment.description.clone(),
            metric: experiment.metric,
            target: experiment.target,
            trim: experiment.trim,
            seeds: experiment.seeds.clone(),
            races,
        };
        Ok(Self { experiment, manifest, notes })
    }

    /// What `store` lacks. Within a race the estimators take turns, and another goes first each time,
    /// so that a machine whose speed drifts favours none.
    pub fn pending(&self, store: &Store) -> Vec<Task> {
        let mut tasks = Vec::new();
        let mut seen = std::collections::HashSet::new();
        for (race, listing) in self.manifest.races.iter().enumerate() {
            if seen.insert(listing.reference.key.clone()) {
                let open =
                    (0..2).filter(|&half| !reference::is_done(store, &listing.reference, half));
                tasks.extend(open.map(|half| Task::Reference { race, half }));
            }
            let count = listing.entries.len();
            for repeat in 0..self.manifest.seeds.len() {
                for entry in (0..count).map(|turn| (turn + repeat) % count) {
                    let listing = &listing.entries[entry];
                    let name = job::name(&listing.jobs[repeat]);
                    match store.record::<JobRecord>(&name) {
                        None if seen.insert(name) => tasks.push(Task::Job { race, entry, repeat }),
                        Some(JobRecord { machine, .. }) => {
                            let proof = job::proof(listing, &machine.build, &self.manifest.build);
                            let proof = proof.filter(|proof| !store.path(proof).exists());
                            if proof.is_some_and(|proof| seen.insert(proof)) {
                                tasks.push(Task::Check { race, entry, repeat });
                            }
                        }
                        None => {}
                    }
                }
            }
            for (entry, listing) in listing.entries.iter().enumerate() {
                let missing = listing
                    .layers
                    .as_deref()
                    .map(layers::name)
                    .filter(|name| store.record::<Vec<String>>(name).is_none());
                if missing.is_some_and(|name| seen.insert(name)) {
                    tasks.push(Task::Layers { race, entry });
                }
            }
        }
        tasks
    }

    /// Deletes the stored jobs of the estimators with these labels, or of all if there are none.
    pub fn forget(&self, store: &Store, labels: &[String]) -> Result<()> {
        let entries = || self.manifest.races.iter().flat_map(|race| &race.entries);
        if let Some(label) =
            labels.iter().find(|&label| entries().all(|entry| entry.label != *label))
        {
            let known: indexmap::IndexSet<_> = entries().map(|entry| &entry.label).collect();
            return Err(Error::unknown("estimator", label, known));
        }
        let chosen = entries().filter(|entry| labels.is_empty() || labels.contains(&entry.label));
        chosen.flat_map(|entry| &entry.jobs).try_for_each(|key| store.remove(&job::name(key)))
    }

    /// A task in words.
    pub fn describe(&self, task: Task) -> String {
        let race = &self.manifest.races[task.race()];
        let what = match task {
            Task::Check { entry, .. } => format!("has {} changed?", race.entries[entry].label),
            Task::Shard { half, first, .. } => {
                format!("reference, half {} from sample {first}", half + 1)
            }
            Task::Layers { entry, .. } => format!("layers of {}", race.entries[entry].label),
            Task::Reference { half, .. } => format!("reference, half {}", half + 1),
            Task::Job { entry, repeat, .. } => {
                format!("{}, seed {}", race.entries[entry].label, self.manifest.seeds[repeat])
            }
        };
        format!("{}: {what}", race.name)
    }
}

fn list(
    experiment: &Experiment,
    race: &Race,
    entry: &Entry,
    scenes: &mut Scenes,
    threads: usize,
) -> Result<EntryListing> {
    let truth = scenes.get(&race.truth)?;
    let stops: Vec<_> =
        job::stops(race.budget, experiment.points).iter().map(Budget::to_string).collect();
    let (scene_key, shortcuts) = match &entry.external {
        Some(external) => (external.compute_scene_key(&truth.key)?, Vec::new()),
        None => {
            let loaded = scenes.get(&entry.scene)?;
            let [size, true_size] =
                [&loaded, &truth].map(|it| (it.scene.film.width, it.scene.film.height));
            if size != true_size {
                let message = format!(
                    "`{}` renders {size:?} pixels, but its truth has {true_size:?}",
                    entry.label
                );
                return Err(entry.estimator.error(message));
            }
            let setup = Setup::from_node(&entry.estimator, &scenes.registry)?;
            let curve_bytes = (size.0 * size.1) as u64 * IMAGE_BYTES * stops.len() as u64;
            Render::new(&loaded.scene, &setup, 0)
                .map(|render| render.footprint())
                .and_then(|footprint| footprint.check_available(curve_bytes))
                .map_err(|error| error.at(&entry.estimator.origin))?;
            let shortcuts = &loaded.scene.shortcuts() - &truth.scene.shortcuts();
            (loaded.key.clone(), shortcuts.into_iter().map(String::from).collect())
        }
    };
    let estimator = key::of_node(&entry.estimator)?;
    let job = |seed| key::of(json!([scene_key, estimator, stops, threads, seed]));
    Ok(EntryListing {
        label: entry.label.clone(),
        estimator: entry.estimator.to_string(),
        scene: entry.scene.describe(),
        jobs: experiment.seeds.iter().map(job).collect(),
        layers: (experiment.layers && entry.external.is_none()).then(|| job(&experiment.seeds[0])),
        scene_key,
        looks_true: entry.scene.looks_like(&race.truth),
        shortcuts,
    })
}
