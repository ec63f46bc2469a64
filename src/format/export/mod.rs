//! Writing a scene out again, as frazil TOML or Mitsuba XML.

mod mitsuba;
mod native;
mod side_files;

use std::path::{Path, PathBuf};

use super::{Description, Lacking};
use crate::error::{Error, Origin, Result};
use crate::plugin::{Registry, extension};
use crate::scene::Scene;
use side_files::SideFiles;

/// A converted scene, not yet on disk.
pub struct Export {
    /// Each file with its content. The scene comes last, so that it never names a file that is missing.
    pub files: Vec<(PathBuf, Vec<u8>)>,
    /// What was substituted.
    pub notes: Vec<String>,
}

/// Converts the `scene` that was built from `description` to the format of `output`'s extension.
///
/// Existing meshes and images are named relative to `output`, whose folder must exist. New ones go into a
/// folder beside it.
pub fn export(
    description: &Description,
    scene: &Scene,
    registry: &Registry,
    output: &Path,
    lacking: Lacking,
) -> Result<Export> {
    let mut side_files = SideFiles::beside(output);
    let (text, notes) = match extension(output).as_str() {
        "toml" => (native::write(&description.root, scene, &mut side_files)?, Vec::new()),
        "xml" => mitsuba::write(&description.root, scene, registry, &mut side_files, lacking)?,
        other => {
            return Err(
                Error::unknown("extension", other, ["toml", "xml"]).at(&Origin::file(output))
            );
        }
    };
    let files = side_files.into_files().chain([(output.to_owned(), text.into_bytes())]);
    Ok(Export { files: files.collect(), notes })
}
