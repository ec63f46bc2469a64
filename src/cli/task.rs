//! `frazil task`, which Slurm runs.

use std::path::PathBuf;

use crate::error::Result;
use crate::experiment::slurm;
use crate::plugin::Registry;

/// Do one task of a Slurm array
#[derive(clap::Args)]
pub struct Arguments {
    folder: PathBuf,
    batch: String,
    index: usize,
}

impl Arguments {
    pub fn run(self, registry: &Registry) -> Result<()> {
        slurm::work(&self.folder, &self.batch, self.index, registry)?.map_or(Ok(()), super::print)
    }
}
