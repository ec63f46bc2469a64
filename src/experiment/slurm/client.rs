//! Slurm's commands: `scontrol`, `sbatch` and `squeue`.

use std::ffi::OsString;
use std::process::Command;
use std::time::Duration;

use indexmap::IndexSet;

use crate::error::{Error, Result};
use crate::experiment::process::{self, Timeout};

/// Slurm's default `MaxArraySize`.
const DEFAULT_ARRAY_LIMIT: usize = 1001;
/// Variables with these prefixes filter or reformat what `squeue` and `scontrol` print.
const IGNORED_PREFIXES: [&str; 2] = ["SQUEUE_", "SCONTROL_"];
/// These would make `sbatch` block, move a task's errors out of its log, or spread a task over nodes. Other `SBATCH_`
/// variables are the user's defaults, such as an account, and are kept.
const IGNORED_VARIABLES: [&str; 4] =
    ["SBATCH_WAIT", "SBATCH_ERROR", "SBATCH_ARRAY_INX", "SLURM_HOSTFILE"];
/// The variables that choose the cluster for `sbatch`, in order of precedence. `squeue` reads only the last.
const CLUSTER_VARIABLES: [&str; 2] = ["SBATCH_CLUSTERS", "SLURM_CLUSTERS"];

/// Runs Slurm's commands against the clusters that jobs are submitted to.
pub struct Client {
    /// Empty for the local cluster.
    clusters: IndexSet<String>,
    timeout: Timeout,
}

/// An array that `sbatch` has accepted.
#[derive(Clone)]
pub struct ArrayId {
    pub id: String,
    /// The cluster that it went to, unless that is the local one.
    pub cluster: Option<String>,
}

/// A line of `squeue`.
pub struct QueuedTask {
    /// The compact state, such as `PD` or `R`.
    pub state: String,
    pub reason: String,
}

impl Client {
    /// A client for the clusters that `sbatch_options` or the environment name.
    pub fn new(sbatch_options: &[String], timeout: Duration) -> Self {
        let from_environment =
            || CLUSTER_VARIABLES.iter().find_map(|name| std::env::var(name).ok());
        let names =
            find_clusters_option(sbatch_options).or_else(from_environment).unwrap_or_default();
        Self {
            clusters: names.split(',').filter(|name| !name.is_empty()).map(str::to_owned).collect(),
            timeout: Timeout { total: timeout, idle: None, key: "slurm.command_timeout" },
        }
    }

    /// The most tasks that every cluster allows in an array.
    pub fn query_array_limit(&self) -> Result<usize> {
        // `scontrol` takes one cluster at a time.
        let named = self.clusters.iter().filter(|name| *name != "all");
        let mut options: Vec<_> = named.map(|name| Some(format!("--clusters={name}"))).collect();
        options.extend(options.is_empty().then_some(None));
        options.into_iter().try_fold(usize::MAX, |limit, option| {
            let config =
                self.run(create_command("scontrol").args(option).args(["show", "config"]))?;
            Ok(limit.min(parse_array_limit(&config)))
        })
    }

    /// Runs `sbatch --parsable` with `arguments`.
    pub fn submit(&mut self, arguments: &[OsString]) -> Result<ArrayId> {
        let stdout = self.run(create_command("sbatch").arg("--parsable").args(arguments))?;
        let line = process::get_last_line(&stdout).unwrap_or_default();
        let mut fields = line.split(';').map(str::to_owned);
        let array = ArrayId { id: fields.next().unwrap_or_default(), cluster: fields.next() };
        if !self.clusters.contains("all") {
            self.clusters.extend(array.cluster.clone());
        }
        Ok(array)
    }

    /// This user's queued and running tasks: those with the job name `name`, or all.
    pub fn list_tasks(&self, name: Option<&str>) -> Result<Vec<QueuedTask>> {
        let mut command = create_command("squeue");
        command.args(["--me", "--all", "--noheader", "--array", "--format=%t %r"]);
        command.args(name.into_iter().flat_map(|name| ["--name", name]));
        if !self.clusters.is_empty() {
            command.arg(format!("--clusters={}", Vec::from_iter(self.clusters.clone()).join(",")));
        }
        let stdout = self.run(&mut command)?;
        // Each cluster gets a heading, even with `--noheader`.
        let lines = stdout.lines().map(str::trim);
        let tasks = lines.filter(|line| !line.is_empty() && !line.starts_with("CLUSTER:"));
        let parse_task = |line: &str| {
            let (state, reason) = line.split_once(' ').unwrap_or((line, "None"));
            QueuedTask { state: state.to_owned(), reason: reason.trim().to_owned() }
        };
        Ok(tasks.map(parse_task).collect())
    }

    fn run(&self, command: &mut Command) -> Result<String> {
        let program = command.get_program().to_string_lossy().into_owned();
        let output = process::run(command, self.timeout).map_err(|error| {
            Error::new(format!("cannot run `{program}`, which --slurm needs: {error}"))
        })?;
        match output.stderr.trim() {
            _ if output.status.success() => Ok(output.stdout),
            "" => Err(Error::new(format!("`{program}` failed ({})", output.status))),
            stderr => Err(Error::new(stderr.replace('\n', "; "))),
        }
    }
}

/// Whether `sbatch` refused an array because too many jobs would be queued: by `MaxSubmitJobs` or `GrpSubmitJobs` of an
/// association or a QOS, or by the cluster's `MaxJobCount`.
pub fn is_submit_limit(error: &Error) -> bool {
    let message = error.message.to_lowercase();
    // Slurm adds "job submit limit" to every refusal by policy, so it counts only if no other limit is named.
    let names_other_limit = message.contains("qosm") || message.contains("assocm");
    message.contains("submitjob")
        || message.contains("temporarily unavailable")
        || message.contains("job submit limit") && !names_other_limit
}

fn create_command(program: &str) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if IGNORED_VARIABLES.contains(&&*text)
            || IGNORED_PREFIXES.iter().any(|prefix| text.starts_with(prefix))
        {
            command.env_remove(name);
        }
    }
    command
}

/// The value of the last `--clusters` or `-M` among the arguments of `sbatch`.
fn find_clusters_option(options: &[String]) -> Option<String> {
    let values = options.iter().enumerate().filter_map(|(index, option)| {
        match option.split_once('=').unwrap_or((option, "")) {
            ("--clusters" | "--cluster" | "-M", "") => options.get(index + 1).map(String::as_str),
            ("--clusters" | "--cluster", value) => Some(value),
            _ => option.strip_prefix("-M"),
        }
    });
    values.map(|value| value.trim().to_owned()).next_back()
}

/// The most tasks in an array, by the output of `scontrol show config`.
fn parse_array_limit(config: &str) -> usize {
    let parse_value = |name: &str| {
        let rest = config.split_once(name)?.1.trim_start_matches([' ', '=']);
        rest.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
    };
    let limits = ["MaxArraySize", "max_array_tasks"].into_iter().filter_map(parse_value);
    limits.min().unwrap_or(DEFAULT_ARRAY_LIMIT).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_limits_on_arrays_hold() {
        let config = "MaxArraySize            = 1001\nSchedulerParameters     = bf_continue,max_array_tasks=50\n";
        assert_eq!([config, config.lines().next().unwrap()].map(parse_array_limit), [50, 1001]);
    }

    #[test]
    fn every_spelling_of_the_clusters_option_is_found() {
        let find =
            |text: &str| find_clusters_option(&Vec::from_iter(text.split(' ').map(String::from)));
        for text in ["--clusters=a,b", "--exclusive --clusters a,b", "-M a,b", "-Mc -Ma,b"] {
            assert_eq!(find(text).as_deref(), Some("a,b"), "{text}");
        }
        assert_eq!(find("--cluster-constraint=a --mem=1G"), None);
    }

    #[test]
    fn only_limits_on_the_job_count_are_submit_limits() {
        let policy =
            "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)";
        let is_limit = |reason| is_submit_limit(&Error::new(format!("{reason}; {policy}")));
        assert!(
            ["QOSMaxSubmitJobPerUserLimit", "AssocGrpSubmitJobsLimit", ""].map(is_limit)
                == [true; 3]
        );
        assert!(!is_limit("QOSMaxWallDurationPerJobLimit"));
    }
}
