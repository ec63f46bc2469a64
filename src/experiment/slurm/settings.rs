//! An experiment's `[slurm]` table.

use std::num::{NonZeroU16, NonZeroU32};
use std::time::Duration;

use serde::Deserialize;

use crate::error::Result;
use crate::experiment::process::read_duration;
use crate::plugin::Node;

/// Longer than the two minutes for which `sbatch` itself retries a full queue.
const DEFAULT_COMMAND_TIMEOUT: Duration = Duration::from_mins(5);

/// An experiment's `[slurm]` table.
#[derive(Clone, Debug, Default, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Settings {
    pub(super) partition: Option<String>,
    pub(super) account: Option<String>,
    cores: Option<NonZeroU16>,
    pub(super) time: Option<String>,
    pub(super) shards: Option<NonZeroU32>,
    pub(super) retries: Option<u32>,
    pub(super) options: Vec<String>,
    #[schemars(with = "Option<String>")]
    command_timeout: Option<Node>,
}

impl Settings {
    /// The threads of each task.
    pub fn cores(&self) -> usize {
        self.cores.map_or(rayon::current_num_threads().min(8), |cores| cores.get().into())
    }

    /// How long one of Slurm's commands may take.
    pub(super) fn get_command_timeout(&self) -> Result<Duration> {
        self.command_timeout.as_ref().map_or(Ok(DEFAULT_COMMAND_TIMEOUT), read_duration)
    }
}
