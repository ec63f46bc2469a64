//! A run's folder.
//!
//! Results live in `frazil-store`, each in one file that is written atomically and named by its
//! content's key. Whatever stops a run, the files that exist are whole and need no more work.

use std::fs::{File, TryLockError};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::encoding::{Header, SIGNATURE, damaged, decode, encode, parse_header};
use super::record::{Manifest, Saved};
use super::{job, layers, reference};
use crate::error::{Error, Origin, Result};
use crate::output::{remove_file, replace_atomically};
use crate::plugin::{cannot_read, open, read_bytes};

const FOLDER: &str = "frazil-store";
const LOCK: &str = "lock";
const MANIFEST: &str = "manifest";
/// The deepest stored files are `references/KEY/a`.
const MAX_DEPTH: u32 = 3;

/// The stored results of one run.
pub struct Store {
    folder: PathBuf,
}

impl Store {
    /// The results in `folder`, which need not exist.
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned() }
    }

    /// Makes the store if need be, and keeps other runs out until the file is dropped or this process ends.
    pub fn lock(&self) -> Result<File> {
        let folder = &self.folder;
        let inner = folder.join(FOLDER);
        let failed =
            |error: std::io::Error| Error::in_file(&inner, format!("cannot write: {error}"));
        std::fs::create_dir_all(&inner).map_err(failed)?;
        // The lock is the first file of a store, so it is looked for last. A copy of a store may lack it.
        let is_empty = inner.read_dir().map_err(failed)?.next().is_none();
        if !(is_empty || inner.join(LOCK).exists() || has_stored_file(&inner, MAX_DEPTH)) {
            return Err(Error::in_file(
                inner,
                "frazil did not make this folder: choose another --output",
            ));
        }
        let lock =
            File::options().append(true).create(true).open(inner.join(LOCK)).map_err(failed)?;
        match lock.try_lock() {
            Ok(()) => Ok(lock),
            Err(TryLockError::WouldBlock) => Err(Error::in_file(
                folder,
                "another frazil is using this folder: wait for it to end",
            )),
            Err(TryLockError::Error(error)) => Err(failed(error)),
        }
    }

    /// The run's folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Where the stored file `name` is.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(FOLDER).join(name)
    }

    /// The plan of the last run here, if there was one.
    pub fn manifest(&self) -> Result<Option<Manifest>> {
        self.path(MANIFEST).exists().then(|| Ok(self.read(MANIFEST)?.record)).transpose()
    }

    /// Replaces that plan.
    pub fn set_manifest(&self, manifest: &Manifest) -> Result<()> {
        self.write_record(MANIFEST, manifest)
    }

    /// The record of the file `name`, if its header is intact and it has its full length. The rest is not read.
    pub fn record<R: DeserializeOwned>(&self, name: &str) -> Option<R> {
        self.read_header(name).ok().map(|header| header.record)
    }

    /// The results of `manifest` that exist but have no [`record`](Self::record).
    pub fn list_damaged_files(&self, manifest: &Manifest) -> IndexSet<PathBuf> {
        let names = manifest.races.iter().flat_map(|race| {
            let jobs = race.entries.iter().flat_map(|entry| &entry.jobs).map(|key| job::name(key));
            let layers =
                race.entries.iter().flat_map(|entry| entry.layers.as_deref().map(layers::name));
            let halves = [reference::name, reference::narrow_name].into_iter();
            jobs.chain(layers)
                .chain(halves.flat_map(|name| [0, 1].map(|half| name(&race.reference, half))))
        });
        let damaged = names.filter(|name| self.record::<IgnoredAny>(name).is_none());
        damaged.map(|name| self.path(&name)).filter(|path| path.exists()).collect()
    }

    pub(super) fn read_header<R: DeserializeOwned>(&self, name: &str) -> Result<Header<R>> {
        let (file, mut line) = (open(&self.path(name))?, Vec::new());
        BufReader::new(&file).read_until(b'\n', &mut line).map_err(cannot_read)?;
        let header = parse_header(&line)?;
        let body_bytes = file.metadata().map_err(cannot_read)?.len().checked_sub(line.len() as u64);
        (body_bytes == Some(header.bytes)).ok_or_else(|| damaged("its length is wrong"))?;
        Ok(header)
    }

    /// All of the file `name`.
    pub fn read<R: DeserializeOwned>(&self, name: &str) -> Result<Saved<R>> {
        let path = self.path(name);
        decode(&read_bytes(&path)?).map_err(|error| error.at(&Origin::file(path)))
    }

    /// Writes the file `name`.
    pub fn write<R: Serialize>(&self, name: &str, saved: &Saved<R>) -> Result<()> {
        replace_atomically(&self.path(name), |file| encode(saved, file))
    }

    /// Writes a file that is only a record.
    pub fn write_record(&self, name: &str, record: impl Serialize) -> Result<()> {
        self.write(name, &Saved { record, images: Vec::new(), extra: Vec::new() })
    }

    /// Deletes the file `name`, if it is there.
    pub fn remove(&self, name: &str) -> Result<()> {
        remove_file(&self.path(name))
    }
}

/// Whether `directory` holds a stored file within `depth` levels, which shows that frazil made it.
fn has_stored_file(directory: &Path, depth: u32) -> bool {
    directory.read_dir().into_iter().flatten().flatten().any(|entry| {
        let (path, mut start) = (entry.path(), [0; SIGNATURE.len()]);
        match open(&path) {
            Ok(mut file) => file.read_exact(&mut start).is_ok() && start == SIGNATURE,
            Err(_) => depth > 1 && has_stored_file(&path, depth - 1),
        }
    })
}
