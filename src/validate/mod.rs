//! The validation suite. Its checks are derived from the registry, so registering a model is what validates it.
//!
//! Every check yields one p-value, and all are judged together by Holm's method.

mod evidence;
mod finding;
mod histogram;
mod models;
mod mutants;
mod tables;
mod task;
mod thorough;
mod transport;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

pub use finding::{CONCLUSIVE_RESOLUTION, Check, Curve, Evidence, Finding, Validation, Verdict};
pub use mutants::{Hunt, Mutant, Sensitivity, hunt};
use task::{Subject, Task};

use crate::error::{Error, Result};
use crate::plugin::Registry;
use crate::stats::holm;

/// The chance that a run finds any fault in correct models.
pub const FALSE_ALARM_RATE: f64 = 1e-4;

/// What to run.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Words that a check must all match: a model, a family, a kind of check, a case or an id.
    pub filter: Vec<String>,
    /// Seeds every check.
    pub seed: u64,
    /// Whether to take as many samples as a fine resolution needs.
    pub thorough: bool,
}

/// Checks the models of `registry`, on as many threads as the current rayon pool has. `progress` hears the share that is done.
pub fn validate(
    registry: &Registry,
    options: &Options,
    progress: impl Fn(f64) + Sync,
) -> Result<Validation> {
    let tasks = select(Suite::new(registry)?.all(), &options.filter)?;
    let mut findings = in_parallel(&tasks, |task| task.perform(options), progress)?;
    let p_values: Vec<f64> = findings.iter().map(|finding| finding.evidence.p_value).collect();
    for (finding, rejected) in findings.iter_mut().zip(holm(&p_values, FALSE_ALARM_RATE)) {
        finding.verdict = if rejected { Verdict::Failed } else { finding.verdict };
    }
    Ok(Validation { findings })
}

/// What checks are made from.
struct Suite {
    registry: Registry,
    scenes: transport::Scenes,
}

impl Suite {
    fn new(registry: &Registry) -> Result<Self> {
        Ok(Self { registry: registry.clone(), scenes: transport::Scenes::new(registry)? })
    }

    /// Every check of one model.
    fn tasks(&self, subject: &Arc<Subject>) -> Vec<Task> {
        [models::tasks(subject), self.scenes.tasks(subject)].into_iter().flatten().collect()
    }

    fn all(&self) -> Vec<Task> {
        let subjects = Subject::all(&self.registry);
        let registered = subjects.iter().flat_map(|subject| self.tasks(subject));
        registered.chain(models::fixed_tasks(&self.registry)).collect()
    }
}

/// A word picks the checks that have it as a name or, if none do, those that mention it.
fn select(mut tasks: Vec<Task>, filter: &[String]) -> Result<Vec<Task>> {
    let names = |task: &Task| {
        let case = task.case.split(':').next().unwrap_or_default();
        [task.subject.name, task.subject.kind, task.check.name(), case].map(str::to_owned)
    };
    for word in filter {
        let named = |task: &Task| names(task).contains(word) || task.id() == *word;
        let mentioned = |task: &Task| task.title().contains(word);
        if tasks.iter().any(named) {
            tasks.retain(named);
        } else if tasks.iter().any(mentioned) {
            tasks.retain(mentioned);
        } else {
            let valid: std::collections::BTreeSet<_> = tasks.iter().flat_map(names).collect();
            return Err(Error::unknown("model or check", word, valid));
        }
    }
    Ok(tasks)
}

/// Maps `items` in order. Each thread has a pool to itself, so that one check never waits inside another.
fn in_parallel<T: Sync, U: Send>(
    items: &[T],
    work: impl Fn(&T) -> U + Sync,
    progress: impl Fn(f64) + Sync,
) -> Result<Vec<U>> {
    let (next, results) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let pools = (0..rayon::current_num_threads()).map(|_| pool(1)).collect::<Result<Vec<_>>>()?;
    let take_turns = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(result) = items.get(index).map(&work) else { return };
            let mut results = results.lock().expect("no thread panics while it holds the lock");
            results.push((index, result));
            progress(results.len() as f64 / items.len() as f64);
        }
    };
    std::thread::scope(|scope| {
        pools.iter().for_each(|pool| drop(scope.spawn(|| pool.install(take_turns))));
    });
    let mut results = results.into_inner().map_err(Error::new)?;
    results.sort_by_key(|result| result.0);
    Ok(results.into_iter().map(|result| result.1).collect())
}

fn pool(threads: usize) -> Result<rayon::ThreadPool> {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(Error::new)
}
