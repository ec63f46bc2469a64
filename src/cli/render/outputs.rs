//! The image files of a render.

use std::path::{Path, PathBuf};

use crate::cli::{note, print};
use crate::error::{Error, Origin, Result, require};
use crate::image::Image;
use crate::output::{check_writable, get_relative_path, insert_number, join_errors};
use crate::plugin::{extension, folder_of};
use crate::render::Render;

/// The EXR attribute that tells apart scenes with the same file name.
const SCENE_ID: &str = "scene_id";
/// The EXR attribute that marks frazil's renders. OpenEXR reserves `version`.
const VERSION: &str = "frazil_version";

/// A render's image after a whole number of passes.
pub struct Snapshot {
    image: Image,
    pub samples: u32,
    seconds: f64,
}

impl Snapshot {
    pub fn of(render: &Render) -> Self {
        Self { image: render.image(), samples: render.samples(), seconds: render.seconds() }
    }
}

/// Where a render's image goes.
pub struct Outputs<'a> {
    /// The `--output` paths. If there are none, the default name is used.
    pub paths: &'a [PathBuf],
    pub scene_path: &'a Path,
    /// The files that the scene reads.
    pub inputs: Vec<PathBuf>,
    /// The EXR attributes that are known before the render.
    pub attributes: Vec<(&'static str, String)>,
}

/// Fails if a path does not name a format that can be written.
pub fn check_extensions(paths: &[PathBuf]) -> Result<()> {
    paths.iter().try_for_each(|path| match extension(path) {
        kind if Image::WRITE_EXTENSIONS.contains(&kind.as_str()) => Ok(()),
        kind => Err(Error::unknown("image extension", &kind, Image::WRITE_EXTENSIONS)
            .at(&Origin::file(path))),
    })
}

impl Outputs<'_> {
    /// Fails if an output could not be written now.
    pub fn check(&self) -> Result<()> {
        self.resolve_paths()?.iter().try_for_each(|path| check_writable(path, &self.inputs))
    }

    /// The paths after which checkpoints are named. The default one holds the scene's id, so it is never another scene's.
    pub fn list_checkpoint_bases(&self) -> Vec<PathBuf> {
        if !self.paths.is_empty() {
            return self.paths.to_vec();
        }
        let path = self.get_default_path();
        vec![path.with_extension(format!("{:.8}.exr", self.get_scene_id(&path)))]
    }

    /// Writes every output that can be written. If that leaves no EXR, one is written elsewhere.
    pub fn write(&self, snapshot: &Snapshot) -> Result<()> {
        let (mut errors, mut has_exr, mut printed) = (Vec::new(), false, Ok(()));
        // The default name is chosen again, since another scene's render may have taken it meanwhile.
        for path in self.resolve_paths().map_err(|error| errors.push(error)).unwrap_or_default() {
            match self.write_file(snapshot, &path) {
                Ok(()) => {
                    has_exr |= extension(&path) == "exr";
                    printed = printed.and(self.announce(snapshot, &path));
                }
                Err(error) => errors.push(error),
            }
        }
        if !errors.is_empty() && !has_exr {
            let directories = [PathBuf::from("."), std::env::temp_dir()];
            let rescued = directories.iter().find_map(|directory| self.rescue(snapshot, directory));
            errors.extend(rescued.map(|path| {
                Error::new(format!("the image is saved as {} instead", path.display()))
            }));
        }
        join_errors(errors.into_iter().chain(printed.err()))
    }

    fn write_file(&self, snapshot: &Snapshot, path: &Path) -> Result<()> {
        // Images are passed around, so the scene's directory stays out of the header.
        let scene_name = self.scene_path.file_name().unwrap_or_default().to_string_lossy();
        let attributes = [
            ("samples", snapshot.samples.to_string()),
            ("seconds", format!("{:.6}", snapshot.seconds)),
            (VERSION, env!("CARGO_PKG_VERSION").to_owned()),
            ("scene", scene_name.into_owned()),
            (SCENE_ID, self.get_scene_id(path)),
        ];
        snapshot.image.write(path, &[&self.attributes[..], &attributes].concat())
    }

    fn announce(&self, snapshot: &Snapshot, path: &Path) -> Result<()> {
        let Snapshot { image: Image { width, height, .. }, samples, seconds } = snapshot;
        let default_path = self.get_default_path();
        if self.paths.is_empty() && path != default_path {
            note(format_args!(
                "note: {} may be another scene's render, so this one is {}",
                default_path.display(),
                path.display()
            ));
        }
        print(format_args!(
            "{}: {width} x {height}, {samples} spp in {seconds:.3} s",
            path.display()
        ))
    }

    /// Writes the image to a new EXR in `directory`.
    fn rescue(&self, snapshot: &Snapshot, directory: &Path) -> Option<PathBuf> {
        let mut builder = tempfile::Builder::new();
        let file = builder.prefix("frazil-rescued-").suffix(".exr").tempfile_in(directory).ok()?;
        let path = file.into_temp_path();
        self.write_file(snapshot, &path).ok()?;
        path.keep().ok()
    }

    /// The `--output` paths, or else the first default name that is unused or holds a render of this scene file.
    fn resolve_paths(&self) -> Result<Vec<PathBuf>> {
        if !self.paths.is_empty() {
            return Ok(self.paths.to_vec());
        }
        let default_path = self.get_default_path();
        require(
            !default_path.exists() || read_attribute(&default_path, VERSION).is_some(),
            format_args!(
                "{} exists and is not a frazil render: name the image with --output",
                default_path.display()
            ),
        )?;
        let scene_id = Some(self.get_scene_id(&default_path));
        let mut candidates = (1..).map(|number| insert_number(&default_path, number));
        let path =
            candidates.find(|path| !path.exists() || read_attribute(path, SCENE_ID) == scene_id);
        Ok(Vec::from_iter(path))
    }

    fn get_default_path(&self) -> PathBuf {
        Path::new(self.scene_path.file_name().unwrap_or_default()).with_extension("exr")
    }

    /// A hash of the path from the directory of `output` to the scene.
    fn get_scene_id(&self, output: &Path) -> String {
        let path = get_relative_path(self.scene_path, folder_of(output));
        blake3::hash(path.as_os_str().as_encoded_bytes()).to_hex()[..16].to_owned()
    }
}

/// A text attribute of an EXR, read without its pixels.
fn read_attribute(path: &Path, name: &str) -> Option<String> {
    let file = crate::plugin::open(path).ok()?;
    let metadata = exr::meta::MetaData::read_from_unbuffered(file, false).ok()?;
    let attributes = &metadata.headers.first()?.own_attributes.other;
    Some(attributes.get(name.as_bytes())?.to_text().ok()?.to_string())
}
