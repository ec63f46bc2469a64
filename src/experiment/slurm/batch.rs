//! The work of one array, as its tasks read it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::experiment::record::Manifest;
use crate::experiment::{Experiment, Plan, Runner, Store, Task};
use crate::plugin::Registry;

/// All that the tasks of one array need, so that later edits of the experiment cannot reach them.
#[derive(Serialize, Deserialize)]
pub(super) struct Batch {
    pub path: PathBuf,
    pub text: String,
    pub manifest: Manifest,
    pub tasks: Vec<Task>,
}

/// Does the task at `index` of a stored `batch`. This is what each element of an array runs.
pub fn work(
    directory: &Path,
    batch: &str,
    index: usize,
    registry: &Registry,
) -> Result<Option<String>> {
    let store = Store::new(directory);
    let Batch { path, text, manifest, tasks } = store.read(batch)?.record;
    let task = *tasks
        .get(index)
        .ok_or_else(|| Error::in_file(store.path(batch), "there is no such task"))?;
    let plan =
        Plan { experiment: Experiment::parse(text, &path)?, manifest, notes: Default::default() };
    Runner::with_plan(plan, &store, registry).run_task(task, &|_| {})
}
