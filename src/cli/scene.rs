//! The arguments of every command that reads a scene.

use std::path::PathBuf;

use crate::error::Result;
use crate::format::{self, Description, Lacking, Override};
use crate::plugin::Registry;
use crate::scene::Scene;

#[derive(clap::Args)]
pub struct SceneArguments {
    /// frazil TOML, Mitsuba XML, pbrt-v4, or a mesh or glTF model
    #[arg(value_name = "FILE")]
    pub scene: PathBuf,
    /// Change the scene: a dotted path such as film.width=64, or an XML parameter such as spp=4
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub settings: Vec<Override>,
    /// Substitute the nearest model for what frazil lacks, and list the changes
    #[arg(long)]
    approximate: bool,
}

impl SceneArguments {
    pub fn lacking(&self) -> Lacking {
        if self.approximate { Lacking::Approximate } else { Lacking::Refuse }
    }

    pub fn build(&self, registry: &Registry) -> Result<(Description, Scene)> {
        let description = format::load_with(&self.scene, &self.settings, self.lacking())?;
        let scene = Scene::build(&description.root, registry)?;
        description
            .notes
            .iter()
            .chain(&scene.sources.repairs)
            .for_each(|note| super::note(format_args!("note: {note}")));
        Ok((description, scene))
    }
}
