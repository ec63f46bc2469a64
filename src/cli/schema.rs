//! `frazil schema`.

use crate::error::Result;
use crate::manual::schema;
use crate::plugin::Registry;

/// Print the JSON Schema with which an editor completes scenes or experiments
#[derive(clap::Args)]
#[command(after_help = "Example:
  frazil schema scene > scene.json      # then start a scene with the line: #:schema scene.json")]
pub struct Arguments {
    /// The kind of file
    kind: Kind,
}

#[derive(Clone, clap::ValueEnum)]
enum Kind {
    Scene,
    Experiment,
}

impl Arguments {
    pub fn run(self, registry: &Registry) -> Result<()> {
        let schema = match self.kind {
            Kind::Scene => schema::scene(registry),
            Kind::Experiment => schema::experiment(registry),
        };
        super::print(format_args!("{schema:#}"))
    }
}
