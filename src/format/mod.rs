//! Scene files. Every format is read into one description: a tree in the shape of frazil's own TOML.
//! Nothing outside this module knows that other formats exist.

mod export;
mod import;
mod mitsuba;
mod model;
mod native;
mod overrides;
mod pbrt;
mod sources;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub use export::{Export, export};
pub use mitsuba::list_mitsuba_files;
pub use overrides::Override;
pub use pbrt::{PbrtScan, ReseededScene};

use crate::error::{Error, Origin, Result};
use crate::geometry::file;
use crate::plugin::{Node, unpacked_extension};
use sources::Sources;

/// The extensions of scene files.
pub const EXTENSIONS: [&str; 3] = ["toml", "xml", "pbrt"];

/// The error for a file that holds only whitespace, comments and includes of such files.
const EMPTY_SCENE: &str = "the scene file is empty";

/// The tables of named models.
const SECTIONS: [&str; 4] = ["materials", "textures", "media", "interiors"];

/// A scene as plain data, ready to be built.
#[derive(Clone, Debug)]
pub struct Description {
    /// The scene, with its includes merged. Each node remembers its own file and line.
    pub root: Node,
    /// The scene file, its includes, and any other file whose content went into `root`.
    pub files: Vec<PathBuf>,
    /// What the user should be told: each substitution that was made, with its file and line.
    pub notes: Vec<String>,
}

/// What to do about a feature of another renderer that frazil lacks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lacking {
    /// Fail, and list every such feature.
    Refuse,
    /// Substitute the nearest model, and say so in [`Description::notes`].
    Approximate,
}

/// Reads a scene of any format, by its extension, and refuses what frazil cannot render as it stands.
pub fn load(path: &Path, overrides: &[Override]) -> Result<Description> {
    load_with(path, overrides, Lacking::Refuse)
}

/// Reads a scene of any format, by its extension.
pub fn load_with(path: &Path, overrides: &[Override], lacking: Lacking) -> Result<Description> {
    let mut reading = Reading {
        sources: Sources::default(),
        overrides,
        parameters: Vec::new(),
        names: HashSet::new(),
        lacking,
        notes: Vec::new(),
    };
    let mut root = reading.scene(path).map_err(|error| error.at(&Origin::file(path)))?;
    overrides::apply(&mut root, overrides, &reading.parameters)?;
    Ok(Description { root, files: reading.sources.into_files(), notes: reading.notes })
}

/// What the readers of a scene and its includes share.
struct Reading<'a> {
    sources: Sources,
    overrides: &'a [Override],
    /// The names of the `$` parameters met so far.
    parameters: Vec<String>,
    /// The sections and names of the models that earlier includes have defined.
    names: HashSet<(&'static str, String)>,
    lacking: Lacking,
    notes: Vec<String>,
}

impl Reading<'_> {
    fn scene(&mut self, path: &Path) -> Result<Node> {
        match unpacked_extension(path).as_str() {
            "toml" => native::read(path, self),
            "xml" => mitsuba::read(path, self),
            "pbrt" => pbrt::read(path, self),
            mesh if file::EXTENSIONS.contains(&mesh) => model::read(path, self),
            other => Err(Error::unknown(
                "scene extension",
                other,
                EXTENSIONS.iter().chain(&file::EXTENSIONS),
            )),
        }
    }
}

/// The section and name of each named model of a scene.
fn names(scene: &Node) -> impl Iterator<Item = (&'static str, String)> {
    SECTIONS.into_iter().flat_map(|section| {
        let models = scene.get(section).and_then(Node::as_table).into_iter().flatten();
        models.map(move |(name, _)| (section, name.clone()))
    })
}

#[cfg(test)]
mod tests;
