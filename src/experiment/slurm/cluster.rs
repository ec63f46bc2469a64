//! One run's arrays: submitting them within the site's limits, and waiting for them.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use indexmap::IndexSet;
use serde_json::json;

use super::batch::Batch;
use super::client::{ArrayId, Client, QueuedTask, is_submit_limit};
use crate::error::{Error, Result};
use crate::experiment::{Experiment, Plan, Store, Task, Watcher, key};
use crate::output::replace_atomically;

const SCRIPT: &str = "#!/bin/sh\nexec \"$@\" \"$SLURM_ARRAY_TASK_ID\"\n";
/// A busy controller often fails to answer once.
const MAX_SQUEUE_FAILURES: u32 = 5;
/// The reasons for which a task waits in a healthy queue.
const ORDINARY_REASONS: [&str; 6] =
    ["None", "Priority", "Resources", "Dependency", "JobArrayTaskLimit", "Prolog"];

/// The Slurm side of one output directory.
pub struct Cluster<'a> {
    plan: &'a Plan,
    watcher: &'a dyn Watcher,
    /// The store, by its absolute path.
    store: Store,
    client: Client,
    /// The job name of every array.
    job_name: String,
    array_limit: usize,
    /// The remarks that were made already.
    remarks: HashSet<String>,
}

impl<'a> Cluster<'a> {
    pub fn connect(plan: &'a Plan, store: &Store, watcher: &'a dyn Watcher) -> Result<Self> {
        let directory =
            store.folder().canonicalize().map_err(|error| Error::in_file(store.folder(), error))?;
        let settings = &plan.experiment.slurm;
        let client = Client::new(&settings.options, settings.get_command_timeout()?);
        let directory_key = key::of_bytes(directory.as_os_str().as_encoded_bytes());
        Ok(Self {
            plan,
            watcher,
            store: Store::new(&directory),
            array_limit: client.query_array_limit()?,
            client,
            job_name: format!("frazil-{directory_key:.12}"),
            remarks: HashSet::new(),
        })
    }

    /// Submits as much of `stages` as the site accepts, in order, and returns each submitted task with its Slurm id.
    /// Merges start once the shards have succeeded.
    pub fn submit(&mut self, stages: &[Vec<Task>]) -> Result<Vec<(Task, String)>> {
        let (mut submitted, mut shard_arrays) = (Vec::new(), Vec::<ArrayId>::new());
        let (mut max_size, start) = (self.array_limit, Instant::now());
        for mut remaining in stages.iter().map(Vec::as_slice) {
            while !remaining.is_empty() {
                let (tasks, rest) = remaining.split_at(max_size.min(remaining.len()));
                match self.submit_array(tasks, &shard_arrays) {
                    Ok(array) => {
                        let (id, count) = (&array.id, tasks.len());
                        self.watcher.remark(&format!("submitted array {id} with {count} tasks"));
                        let ids = (0..).map(|index| format!("{id}_{index}"));
                        submitted.extend(tasks.iter().copied().zip(ids));
                        shard_arrays
                            .extend(matches!(tasks[0], Task::Shard { .. }).then_some(array));
                        remaining = rest;
                    }
                    // No command tells the tightest of the limits of associations, QOSes and partitions.
                    Err(error) if is_submit_limit(&error) && tasks.len() > 1 => {
                        max_size = tasks.len() / 2;
                    }
                    // The rest waits for the next round, which reports an error that lasts.
                    Err(_) if !submitted.is_empty() => return Ok(submitted),
                    Err(error)
                        if is_submit_limit(&error) && !self.client.list_tasks(None)?.is_empty() =>
                    {
                        self.remark_once(format!("waiting for your other jobs to end: {error}"));
                        sleep_before_poll(start);
                        max_size = self.array_limit;
                    }
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(submitted)
    }

    fn submit_array(&mut self, tasks: &[Task], shard_arrays: &[ArrayId]) -> Result<ArrayId> {
        let Experiment { path, text, slurm: settings, .. } = &self.plan.experiment;
        let manifest = self.plan.manifest.clone();
        let batch =
            Batch { path: path.clone(), text: text.clone(), manifest, tasks: tasks.to_vec() };
        let batch = serde_json::to_value(batch).map_err(|error| Error::in_file(path, error))?;
        let batch_name = format!("slurm/batch-{}", key::of(json!(batch)));
        self.store.write_record(&batch_name, batch)?;
        let script = self.store.path("slurm/task.sh");
        replace_atomically(&script, |file| file.write_all(SCRIPT.as_bytes()))?;

        let log_directory = self.store.path("slurm").to_string_lossy().replace('%', "%%");
        let shard_ids = Vec::from_iter(shard_arrays.iter().map(|array| &*array.id)).join(":");
        let has_dependency = matches!(tasks[0], Task::Reference { .. }) && !shard_ids.is_empty();
        // A dependency cannot cross clusters, so shards and merges go where the first shards went.
        let pinned_array = shard_arrays
            .first()
            .filter(|_| matches!(tasks[0], Task::Shard { .. } | Task::Reference { .. }));
        let options = [
            ("job-name", Some(self.job_name.clone())),
            ("array", Some(format!("0-{}", tasks.len() - 1))),
            ("output", Some(format!("{log_directory}/%A_%a.log"))),
            ("cpus-per-task", Some(settings.cores().to_string())),
            ("partition", settings.partition.clone()),
            ("account", settings.account.clone()),
            ("time", settings.time.clone()),
            ("dependency", has_dependency.then(|| format!("afterok:{shard_ids}"))),
            ("clusters", pinned_array.and_then(|array| array.cluster.clone())),
        ];
        let mut arguments: Vec<OsString> =
            vec!["--ntasks=1".into(), "--kill-on-invalid-dep=yes".into()];
        arguments.extend(settings.options.iter().map(Into::into));
        for (option, value) in options {
            arguments.extend(value.map(|value| format!("--{option}={value}").into()));
        }
        arguments.extend([
            script.into(),
            self.copy_program()?.into(),
            format!("--threads={}", settings.cores()).into(),
            "task".into(),
            self.store.folder().into(),
            batch_name.into(),
        ]);
        self.client.submit(&arguments)
    }

    /// A copy of this program, which the nodes can see and a rebuild cannot change.
    fn copy_program(&self) -> Result<PathBuf> {
        let copy = self.store.path(&format!("slurm/frazil-{}", self.plan.manifest.build));
        if !copy.exists() {
            let partial = copy.with_extension("partial");
            (std::env::current_exe().and_then(|program| std::fs::copy(program, &partial)))
                .and_then(|_| std::fs::rename(&partial, &copy))
                .map_err(|error| Error::in_file(&copy, format!("cannot write: {error}")))?;
        }
        Ok(copy)
    }

    /// Returns when none of this directory's tasks is queued or running.
    pub fn wait_until_empty(&mut self) -> Result<()> {
        let (start, mut max_count, mut failure_count) = (Instant::now(), 1, 0);
        loop {
            match self.client.list_tasks(Some(&self.job_name)) {
                Ok(tasks) if tasks.is_empty() => return Ok(()),
                Ok(tasks) => {
                    (max_count, failure_count) = (max_count.max(tasks.len()), 0);
                    self.watcher.advance(1.0 - tasks.len() as f64 / max_count as f64);
                    self.show_queue(&tasks);
                }
                Err(_) if failure_count < MAX_SQUEUE_FAILURES => failure_count += 1,
                Err(error) => return Err(error),
            }
            sleep_before_poll(start);
        }
    }

    /// Shows how many tasks wait and why. An unusual reason is also printed, since there may be no progress bar.
    fn show_queue(&mut self, tasks: &[QueuedTask]) {
        let is_waiting = |task: &&QueuedTask| !matches!(&*task.state, "R" | "CG" | "CF");
        let waiting: Vec<_> = tasks.iter().filter(is_waiting).collect();
        let reasons: IndexSet<_> =
            waiting.iter().map(|task| &*task.reason).filter(|reason| *reason != "None").collect();
        let mut status =
            format!("Slurm: {} running, {} waiting", tasks.len() - waiting.len(), waiting.len());
        if !reasons.is_empty() {
            status += &format!(" ({})", Vec::from_iter(reasons.clone()).join(", "));
        }
        self.watcher.begin(&status);
        for reason in reasons.into_iter().filter(|reason| !ORDINARY_REASONS.contains(reason)) {
            let name = &self.job_name;
            self.remark_once(match reason.to_lowercase().contains("held") {
                true => format!(
                    "Slurm holds tasks of {name}: {reason}. They wait for `scontrol release jobname={name}`"
                ),
                false => format!("Slurm is not starting tasks of {name}: {reason}"),
            });
        }
    }

    fn remark_once(&mut self, remark: String) {
        if self.remarks.insert(remark.clone()) {
            self.watcher.remark(&remark);
        }
    }
}

/// Polls less often the longer the wait since `start` has been.
fn sleep_before_poll(start: Instant) {
    let interval = start.elapsed() / 30;
    std::thread::sleep(interval.clamp(Duration::from_secs(1), Duration::from_secs(30)));
}
