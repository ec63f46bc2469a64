//! Running a plan as Slurm job arrays.
//!
//! Each round submits what the store lacks and waits for the queue to empty, so a task that was lost
//! in any way is simply in the next round. Tasks read their work from a stored batch: none of the
//! experiment's text ever enters a script.

mod batch;
mod client;
mod cluster;
mod settings;

use std::collections::{HashMap, HashSet};
use std::num::NonZeroU32;

pub use batch::work;
use cluster::Cluster;
pub use settings::Settings;

use super::process::get_last_line;
use super::{Plan, Store, Task, Watcher, reference};
use crate::error::{Error, Result};

const DEFAULT_RETRIES: u32 = 2;
const DEFAULT_SHARDS: u32 = 8;

/// How often a task was submitted, and its last Slurm id.
#[derive(Default)]
struct Attempts {
    count: u32,
    last_id: String,
}

/// Has Slurm do all that `store` lacks. Tasks of an earlier, interrupted call are waited for.
pub fn run(plan: &Plan, store: &Store, watcher: &dyn Watcher) -> Result<()> {
    let mut cluster = Cluster::connect(plan, store, watcher)?;
    let retries = plan.experiment.slurm.retries.unwrap_or(DEFAULT_RETRIES);
    let (mut attempts, mut submitted) = (HashMap::<Task, Attempts>::new(), HashSet::new());
    loop {
        cluster.wait_until_empty()?;
        let stages = list_stages(plan, store);
        if stages.iter().all(Vec::is_empty) {
            return Ok(());
        }
        let lost: Vec<_> =
            stages.iter().flatten().filter(|task| submitted.contains(*task)).collect();
        if let Some(task) = lost.iter().find(|task| attempts[**task].count > retries) {
            let Attempts { count, last_id } = &attempts[*task];
            let log_path = store.path(&format!("slurm/{last_id}.log"));
            let log = String::from_utf8_lossy_owned(std::fs::read(&log_path).unwrap_or_default());
            let cause = get_last_line(&log).unwrap_or("its log is empty");
            let message = format!("`{}` failed {count} times: {cause}", plan.describe(**task));
            return Err(Error::in_file(log_path, message));
        }
        if !lost.is_empty() {
            watcher.remark(&format!("{} tasks were lost, and are submitted again", lost.len()));
        }
        submitted.clear();
        for (task, id) in cluster.submit(&stages)? {
            let attempt = attempts.entry(task).or_default();
            *attempt = Attempts { count: attempt.count + 1, last_id: id };
            submitted.insert(task);
        }
    }
}

/// The pending work in the order of submission: shards, then their merges, then the rest.
fn list_stages(plan: &Plan, store: &Store) -> [Vec<Task>; 3] {
    let shard_count = plan.experiment.slurm.shards.map_or(DEFAULT_SHARDS, NonZeroU32::get);
    let (mut shards, mut merges, mut jobs) = (Vec::new(), Vec::new(), Vec::new());
    for task in plan.pending(store) {
        if let Task::Reference { race, half } = task {
            let listing = &plan.manifest.races[race].reference;
            shards.extend(reference::shards(store, listing, race, half, shard_count));
            merges.push(task);
        } else {
            jobs.push(task);
        }
    }
    [shards, merges, jobs]
}
