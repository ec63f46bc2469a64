//! Doing a plan's tasks in this process, one at a time.

use std::collections::HashMap;
use std::time::Duration;

use super::record::{Job, JobRecord, Machine};
use super::scenes::{Loaded, Scenes, Source};
use super::{Experiment, Plan, Store, Task, job, layers, reference};
use crate::error::{Error, Origin, Result, require};
use crate::plugin::Registry;
use crate::render::{Budget, Render, Setup};

/// Whoever shows how a run is getting on.
pub trait Watcher {
    /// The share of the work that is done, from 0 to 1.
    fn advance(&self, share: f64);
    /// What is being done now.
    fn begin(&self, what: &str);
    /// Something that the user should know.
    fn remark(&self, line: &str);
}

/// Does the tasks of a plan.
pub struct Runner<'a> {
    /// The plan.
    pub plan: Plan,
    /// Where its results go.
    pub store: &'a Store,
    scenes: Scenes,
    machine: Machine,
}

impl<'a> Runner<'a> {
    /// Plans `experiment` for jobs of `threads` threads. Nothing is written yet.
    pub fn new(
        experiment: Experiment,
        store: &'a Store,
        registry: &Registry,
        threads: usize,
    ) -> Result<Self> {
        let mut scenes = Scenes::new(registry);
        let plan = Plan::new(experiment, store, &mut scenes, threads)?;
        Ok(Self { scenes, ..Self::with_plan(plan, store, registry) })
    }

    /// Joins in a plan that another process made.
    pub(super) fn with_plan(plan: Plan, store: &'a Store, registry: &Registry) -> Self {
        let machine = Machine::current(&plan.manifest.build);
        Self { plan, store, scenes: Scenes::new(registry), machine }
    }

    /// Does all that the store lacks.
    pub fn run(&mut self, watcher: &dyn Watcher) -> Result<()> {
        // Checks come first, so that the jobs that they reject take turns with the rest.
        let mut checks = self.plan.pending(self.store);
        checks.retain(|task| matches!(task, Task::Check { .. }));
        self.run_tasks(&checks, watcher)?;
        self.run_tasks(&self.plan.pending(self.store), watcher)
    }

    fn run_tasks(&mut self, tasks: &[Task], watcher: &dyn Watcher) -> Result<()> {
        // Only the shares matter here, and the bar learns the pace.
        let weights: Vec<f64> = tasks.iter().map(|&task| self.seconds(task, 0.02)).collect();
        let (mut done, total) = (0.0, weights.iter().sum::<f64>());
        for (&task, weight) in tasks.iter().zip(weights) {
            watcher.begin(&self.plan.describe(task));
            let progress = |share: f64| watcher.advance((done + weight * share.min(1.0)) / total);
            if let Some(remark) = self.run_task(task, &progress)? {
                watcher.remark(&remark);
            }
            done += weight;
        }
        Ok(())
    }

    /// Each pending task with the seconds that it will take, judged by a short render. That is not
    /// known for another renderer with a budget of samples.
    pub fn forecast(&mut self) -> Result<Vec<(Task, f64)>> {
        let mut paces = HashMap::new();
        let mut forecast = Vec::new();
        for task in self.plan.pending(self.store) {
            let race = &self.plan.experiment.races[task.race()];
            let entry = match task {
                Task::Job { entry, .. }
                | Task::Check { entry, .. }
                | Task::Layers { entry, .. } => Some(entry),
                _ => None,
            };
            let subject = (task.race(), entry);
            let entry = entry.map(|entry| &race.entries[entry]);
            let timed = self.seconds(task, 0.0) == self.seconds(task, 1.0);
            if !timed
                && !paces.contains_key(&subject)
                && entry.is_none_or(|entry| entry.external.is_none())
            {
                self.scenes.turn_to(race);
                let loaded = self.scenes.get(entry.map_or(&race.truth, |entry| &entry.scene))?;
                let estimator = entry.map_or(&race.reference, |entry| &entry.estimator);
                let setup = Setup::from_node(estimator, &self.scenes.registry)?;
                let mut render = Render::new(&loaded.scene, &setup, 0)?;
                render.finish(Budget::Time(Duration::from_millis(50)));
                paces.insert(subject, render.seconds() / f64::from(render.samples()));
            }
            let pace = if timed { 0.0 } else { paces.get(&subject).copied().unwrap_or(f64::NAN) };
            forecast.push((task, self.seconds(task, pace)));
        }
        Ok(forecast)
    }

    /// The time that `task` needs, if a sample in every pixel takes `pace` seconds.
    fn seconds(&self, task: Task, pace: f64) -> f64 {
        match (task, self.plan.experiment.races[task.race()].budget) {
            (Task::Reference { race, half }, _) => {
                let listing = &self.plan.manifest.races[race].reference;
                let (samples, seconds) =
                    reference::reached(self.store, &reference::name(listing, half));
                let by_samples = pace * f64::from(listing.samples.saturating_sub(samples));
                let parts = if listing.halve_radius { 2.0 } else { 1.0 };
                parts * by_samples.max(listing.seconds - seconds)
            }
            (Task::Layers { race, entry }, _) => {
                layers::RENDERS as f64 * self.seconds(Task::Job { race, entry, repeat: 0 }, pace)
            }
            (Task::Shard { samples, .. }, _) | (_, Budget::Samples(samples)) => {
                pace * f64::from(samples)
            }
            (_, Budget::Time(time)) => time.as_secs_f64(),
        }
    }

    /// Does one task. Returns anything that the user should know.
    pub(super) fn run_task(
        &mut self,
        task: Task,
        progress: &dyn Fn(f64),
    ) -> Result<Option<String>> {
        let Self { plan, store, scenes, .. } = self;
        let (race, listing) =
            (&plan.experiment.races[task.race()], &plan.manifest.races[task.race()]);
        scenes.turn_to(race);
        match task {
            Task::Shard { half, .. } | Task::Reference { half, .. } => {
                let (listing, loaded) = (&listing.reference, scenes.get(&race.truth)?);
                unchanged(&race.truth, &loaded, &listing.scene_key)?;
                let (registry, scene) = (&scenes.registry, &loaded.scene);
                let half = reference::Half { store, registry, race, listing, scene, half };
                match task {
                    Task::Shard { first, samples, .. } => half.shard(first, samples)?,
                    _ => half.finish(progress)?,
                }
            }
            Task::Layers { entry, .. } => {
                let (entry, listing) = (&race.entries[entry], &listing.entries[entry]);
                // A scene of its own, since its depth limit will be changed.
                let loaded = entry.scene.load(&scenes.registry)?;
                unchanged(&entry.scene, &loaded, &listing.scene_key)?;
                let setup = Setup::from_node(&entry.estimator, &scenes.registry)?;
                let saved =
                    layers::render(loaded.scene, &setup, plan.manifest.seeds[0], race.budget)?;
                listing
                    .layers
                    .iter()
                    .try_for_each(|key| store.write(&layers::name(key), &saved))?;
            }
            Task::Job { race: index, entry, repeat } => {
                let name = job::name(&listing.entries[entry].jobs[repeat]);
                let stops = job::stops(race.budget, plan.experiment.points);
                self.store.write(&name, &self.render([index, entry, repeat], &stops, progress)?)?;
            }
            Task::Check { race, entry, repeat } => {
                return self.check([race, entry, repeat], progress).map(Some);
            }
        }
        Ok(None)
    }

    fn render(
        &mut self,
        [race, entry, repeat]: [usize; 3],
        stops: &[Budget],
        progress: &dyn Fn(f64),
    ) -> Result<Job> {
        let Self { plan: Plan { experiment, manifest, .. }, scenes, machine, .. } = self;
        let (entry, listing) =
            (&experiment.races[race].entries[entry], &manifest.races[race].entries[entry]);
        if let Some(external) = &entry.external {
            let job = external.render(manifest.seeds[repeat], stops, machine)?;
            // It reads its files anew for every job, so they are checked after it has.
            let scene_key =
                external.compute_scene_key(&manifest.races[race].reference.scene_key)?;
            let cause = "the scene or its renderer changed during the run: start it again";
            (scene_key == listing.scene_key)
                .ok_or_else(|| Error::in_file(&entry.scene.file, cause))?;
            return Ok(job);
        }
        let loaded = scenes.get(&entry.scene)?;
        unchanged(&entry.scene, &loaded, &listing.scene_key)?;
        let setup = Setup::from_node(&entry.estimator, &scenes.registry)?;
        job::render(&loaded, &setup, manifest.seeds[repeat], stops, machine, progress)
    }

    /// Replays a job of another build. All that this build made of the entry is then kept, or deleted.
    fn check(
        &mut self,
        [race, entry, repeat]: [usize; 3],
        progress: &dyn Fn(f64),
    ) -> Result<String> {
        let (store, listing) = (self.store, self.plan.manifest.races[race].entries[entry].clone());
        let old: Job = store.read(&job::name(&listing.jobs[repeat]))?;
        let stops: Vec<_> =
            old.record.points.iter().map(|point| Budget::Samples(point.samples)).collect();
        let old_build = &old.record.machine.build;
        let replay = self.render([race, entry, repeat], &stops, progress)?;
        let has_same_result = job::agree(&old, &replay);
        let outcome = if has_same_result && job::has_same_speed(&old.record, &replay.record) {
            let proof = job::proof(&listing, old_build, &self.machine.build);
            proof.map_or(Ok(()), |proof| store.write_record(&proof, true))?;
            "is unchanged, so its results and timings are kept (--rerun times it again)"
        } else {
            let is_old = |name: &String| {
                store
                    .record::<JobRecord>(name)
                    .is_some_and(|record| record.machine.build == *old_build)
            };
            let jobs = listing.jobs.iter().map(|key| job::name(key)).filter(is_old);
            [layers::name(&listing.jobs[0])]
                .into_iter()
                .chain(jobs)
                .try_for_each(|name| store.remove(&name))?;
            match has_same_result {
                true => "has the same result but not the same speed, and will run again",
                false => "has changed, and will run again",
            }
        };
        Ok(format!(
            "{}: in this build, {} {outcome}",
            self.plan.manifest.races[race].name, listing.label
        ))
    }
}

/// Fails unless `loaded` is still the scene that the plan has a `key` for.
fn unchanged(source: &Source, loaded: &Loaded, key: &str) -> Result<()> {
    require(loaded.key == key, "the scene changed during the run: start it again")
        .map_err(|error| error.at(&Origin::file(&source.file)))
}

impl Machine {
    /// This process.
    fn current(build: &str) -> Self {
        let wanted = sysinfo::RefreshKind::nothing().with_cpu(sysinfo::CpuRefreshKind::nothing());
        let system = sysinfo::System::new_with_specifics(wanted).ok();
        let cpu = system.as_ref().and_then(|system| system.cpus().first());
        let brand = cpu.map_or_default(|cpu| cpu.brand().trim());
        Self {
            processor: format!("{brand} ({})", std::env::consts::ARCH),
            threads: rayon::current_num_threads(),
            version: format!("frazil {}", env!("CARGO_PKG_VERSION")),
            build: build.to_owned(),
        }
    }
}
