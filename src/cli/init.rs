//! `frazil init`.

use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::manual::schema;
use crate::output::{create_directory, resolve_destination, write_each};
use crate::plugin::Registry;

macro_rules! embedded {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../", $name)))),*]
    };
}

const SCENES: [(&str, &str); 2] = embedded!("scenes/ice-cubes.toml", "scenes/milky-marbles.toml");
const EXPERIMENTS: [(&str, &str); 1] = embedded!("experiments/quickstart.toml");

/// Write starter scenes and an experiment into a folder
#[derive(clap::Args)]
#[command(after_help = "Example:
  frazil init demo && frazil run demo/experiments/quickstart.toml")]
pub struct Arguments {
    /// The folder. It is made if needed, and no file in it is replaced
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Arguments {
    pub fn run(self, registry: &Registry) -> Result<()> {
        create_directory(&self.folder)?;
        let mut files = Vec::new();
        for (kind, schema, starters) in [
            ("scene", schema::scene(registry), &SCENES[..]),
            ("experiment", schema::experiment(registry), &EXPERIMENTS[..]),
        ] {
            let schema_name = format!("schemas/{kind}.json");
            files.extend(starters.iter().map(|(name, text)| {
                (self.folder.join(name), format!("#:schema ../{schema_name}\n{text}"))
            }));
            files.push((self.folder.join(schema_name), format!("{schema:#}\n")));
        }
        files.retain(|(path, text)| !std::fs::read(path).is_ok_and(|old| old == text.as_bytes()));
        let is_taken = |path: &PathBuf| match path.is_symlink() {
            true => !resolve_destination(path).is_ok_and(|target| !target.exists()),
            false => path.exists(),
        };
        if let Some((path, _)) = files.iter().find(|(path, _)| is_taken(path)) {
            return Err(Error::in_file(
                path,
                "this exists and differs, so nothing was written: choose another folder",
            ));
        }
        write_each(files)?;
        super::note("To race two estimators, give this to `frazil run`:");
        super::print(self.folder.join(EXPERIMENTS[0].0).display())
    }
}
