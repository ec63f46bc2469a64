//! The arguments of every command that renders: a scene, an estimator, samples and a seed.

use super::scene::SceneArguments;
use crate::error::{Origin, Result};
use crate::plugin::{Node, Registry};
use crate::render::Setup;

#[derive(clap::Args)]
pub struct JobArguments {
    #[command(flatten)]
    pub scene: SceneArguments,
    /// The estimator: see `frazil list estimator`. Set its keys with --set integrator.KEY=VALUE
    #[arg(long, value_name = "NAME", default_value = "auto")]
    integrator: String,
    /// Samples a pixel [default: the scene's]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub spp: Option<u32>,
    /// The same seed and sample count give the same image
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
}

impl JobArguments {
    /// The estimator. Its settings are taken out of the scene's.
    pub fn setup(&mut self, registry: &Registry) -> Result<Setup> {
        let origin = Origin::file("--integrator");
        let mut estimator =
            Node::table([("type", Node::new(self.integrator.as_str(), &origin))], &origin);
        for setting in
            self.scene.settings.extract_if(.., |setting| setting.key.starts_with("integrator."))
        {
            estimator.set(&setting.key["integrator.".len()..], setting.value)?;
        }
        Setup::from_node(&estimator, registry)
    }
}
