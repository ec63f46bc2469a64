//! Experiments: a file of scenes and estimators becomes jobs, stored results, and their analysis.
//!
//! [`Experiment`] is the file with its sweeps spelled out. A [`Plan`] names every job and reference by
//! its content, so a [`Store`] shows what is left to do, here or on [Slurm](slurm). [`analyse`] needs
//! only the store.

pub mod analysis;
mod encoding;
mod external;
mod file;
mod footprint;
mod job;
mod key;
mod label;
mod layers;
mod plan;
mod process;
mod publish;
mod race;
pub mod record;
mod reference;
mod runner;
mod scenes;
pub mod slurm;
mod store;
mod sweep;

pub use analysis::{Analysis, analyse};
pub use file::Experiment;
pub use plan::{Plan, Task};
pub use runner::{Runner, Watcher};
pub use store::Store;
