//! `frazil render`.

mod checkpoints;
mod outputs;
mod session;
mod signals;

use std::path::PathBuf;
use std::process::ExitCode;

use super::job::JobArguments;
use crate::error::{Error, Result, require};
use crate::plugin::Registry;
use crate::render::{Budget, Render};
use checkpoints::Checkpoints;
use outputs::Outputs;

/// Render one image of a scene
#[derive(clap::Args)]
#[command(after_help = "Examples:
  frazil render scene.toml --spp 256 --output ice.exr --output ice.png
  frazil render scene.xml --time 5s --integrator path --set integrator.sampler=stratified
  frazil render scene.pbrt --approximate --set film.width=320 --set film.height=180
  frazil render scene.toml --spp 65536 --resume")]
pub struct Arguments {
    #[command(flatten)]
    job: JobArguments,
    /// A time instead, such as 5s, 3400ms or 2min. Loading is not counted
    #[arg(long, conflicts_with = "spp", value_parser = parse_time)]
    time: Option<Budget>,
    /// An .exr (linear) or a .png (sRGB); may be repeated [default: the scene's name with .exr, here]
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// Continue an interrupted render from its checkpoint, to the same bits
    #[arg(long)]
    resume: bool,
}

fn parse_time(text: &str) -> Result<Budget> {
    let time = text.parse().ok().filter(|budget| matches!(budget, Budget::Time(_)));
    time.ok_or_else(|| Error::new("expected a time above 0, such as 5s, 3400ms or 2min"))
}

impl Arguments {
    pub fn run(mut self, registry: &Registry) -> Result<ExitCode> {
        outputs::check_extensions(&self.output)?;
        let (setup, seed) = (self.job.setup(registry)?, self.job.seed);
        let (description, scene) = self.job.scene.build(registry)?;
        drop(description.root);
        let overrides = self.job.scene.settings.iter();
        let overrides: Vec<_> = overrides.map(|one| format!("{}={}", one.key, one.value)).collect();
        let outputs = Outputs {
            paths: &self.output,
            scene_path: &self.job.scene.scene,
            inputs: [description.files, scene.files.clone()].concat(),
            attributes: vec![
                ("seed", seed.to_string()),
                ("settings", setup.settings.clone()),
                ("overrides", overrides.join("; ")),
            ],
        };

        let mut checkpoints =
            Checkpoints::new(&scene, &setup, seed, outputs.list_checkpoint_bases());
        let (render, default_budget) =
            match self.resume.then(|| checkpoints.resume()).transpose()? {
                Some(Some(resumed)) => resumed,
                _ => (Render::new(&scene, &setup, seed)?, Budget::Samples(scene.samples)),
            };
        let budget = self.time.or(self.job.spp.map(Budget::Samples)).unwrap_or(default_budget);
        require(
            !matches!(budget, Budget::Samples(samples) if samples < render.samples()),
            format_args!(
                "cannot resume: the checkpoint has {} spp, which is more than {budget}",
                render.samples()
            ),
        )?;
        outputs.check()?;
        if !self.resume {
            checkpoints.report_existing();
        } else if render.samples() == 0 {
            super::note("note: there is no checkpoint to resume, so the render starts afresh");
        }
        session::render_and_write(render, budget, &outputs, checkpoints)
    }
}
