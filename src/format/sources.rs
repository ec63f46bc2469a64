//! The files of one scene, and the limits on including them.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use crate::error::{Error, Result};
use crate::limits;
use crate::plugin::{cannot_read, folder_of, open};

#[derive(Default)]
pub struct Sources {
    /// From each file's real path to the name that it was first given.
    files: IndexMap<PathBuf, PathBuf>,
    /// The chain of includes that is being read.
    chain: Vec<usize>,
    includes: u64,
    fresh_bytes: u64,
    repeated_bytes: u64,
}

impl Sources {
    /// Starts on a file. The error has no place: the caller knows the line that asked for the file.
    pub fn enter(&mut self, path: &Path) -> Result<()> {
        let length = open(path)?.metadata().map_err(cannot_read)?.len();
        let known = self.files.len();
        let index = self.record(path)?;
        if let Some(start) = self.chain.iter().position(|&open| open == index) {
            let cycle = self.chain[start..].iter().chain([&index]);
            let names: Vec<_> = cycle.map(|&file| self.files[file].to_string_lossy()).collect();
            return Err(Error::new(format!("the includes form a cycle: {}", names.join(" -> "))));
        }
        limits::INCLUDE_DEPTH.check(self.chain.len() as u64)?;
        limits::INCLUDES.check(self.includes)?;
        if index < known {
            self.repeat(length)?;
        } else {
            self.fresh_bytes += length;
        }
        self.includes += 1;
        self.chain.push(index);
        Ok(())
    }

    /// Whether any file has been entered and not left.
    pub fn is_reading(&self) -> bool {
        !self.chain.is_empty()
    }

    /// Ends the file that was entered last.
    pub fn leave(&mut self) {
        self.chain.pop();
    }

    /// Counts text that is read again, through which a few short files could stand for a vast one.
    pub fn repeat(&mut self, bytes: u64) -> Result<()> {
        self.repeated_bytes += bytes;
        limits::repeated_bytes(self.fresh_bytes).check(self.repeated_bytes)
    }

    /// Notes a file whose content goes into the description.
    pub fn record(&mut self, path: &Path) -> Result<usize> {
        let entry = self.files.entry(path.canonicalize().map_err(cannot_read)?);
        let index = entry.index();
        entry.or_insert_with(|| path.to_owned());
        Ok(index)
    }

    pub fn into_files(self) -> Vec<PathBuf> {
        self.files.into_values().collect()
    }
}

/// Where `name` is, as written in a file: in the first of `folders` that has it, else in the first.
pub fn find<'a>(name: &str, folders: impl IntoIterator<Item = &'a Path>) -> PathBuf {
    let name = name.replace('\\', "/");
    let places: Vec<PathBuf> = folders.into_iter().map(|folder| folder.join(&name)).collect();
    places.iter().find(|place| place.is_file()).or(places.first()).cloned().unwrap_or(name.into())
}

/// The name by which a file in `folder` refers to `file`.
pub fn relative_name(file: &Path, folder: &Path) -> String {
    let real = |folder: &Path| folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let relative = match file.strip_prefix(folder) {
        Ok(rest) => rest.to_owned(),
        Err(_) => {
            let whole = real(folder_of(file)).join(file.file_name().unwrap_or_default());
            pathdiff::diff_paths(&whole, real(folder)).unwrap_or(whole)
        }
    };
    relative.to_string_lossy().replace('\\', "/")
}
