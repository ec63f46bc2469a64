//! `frazil convert`.

use std::path::PathBuf;

use super::scene::SceneArguments;
use crate::error::{Result, require};
use crate::format;
use crate::output::{check_writable, write_each};
use crate::plugin::Registry;

/// Write any scene as frazil TOML, or as Mitsuba XML where Mitsuba has the models
#[derive(clap::Args)]
#[command(after_help = "Examples:
  frazil convert scene.pbrt scene.toml
  frazil convert ice.toml ice.xml --approximate")]
pub struct Arguments {
    #[command(flatten)]
    scene: SceneArguments,
    /// A .toml or an .xml. New meshes and grids go into a folder beside it
    #[arg(required_unless_present = "named_output")]
    output: Option<PathBuf>,
    /// The same as OUTPUT
    #[arg(short = 'o', long = "output", value_name = "FILE", conflicts_with = "output")]
    named_output: Option<PathBuf>,
    /// Replace the output if it exists
    #[arg(long)]
    force: bool,
}

impl Arguments {
    pub fn run(self, registry: &Registry) -> Result<()> {
        let output = self.output.or(self.named_output).unwrap_or_default();
        let (description, scene) = self.scene.build(registry)?;
        let inputs = [description.files.clone(), scene.files.clone()].concat();
        check_writable(&output, &inputs)?;
        let mut export =
            format::export(&description, &scene, registry, &output, self.scene.lacking())?;
        export.files.retain(|(path, bytes)| !std::fs::read(path).is_ok_and(|old| old == *bytes));
        for (path, _) in &export.files {
            check_writable(path, &inputs)?;
            // A scene file may be someone's own work, and a mesh may have been edited.
            require(
                self.force || !path.exists(),
                format_args!("{} exists: add --force to replace it", path.display()),
            )?;
        }
        export.notes.iter().for_each(|note| super::note(format_args!("note: {note}")));
        write_each(export.files)?;
        super::print(output.display())
    }
}
