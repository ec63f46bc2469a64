//! Checkpoint files, from which `frazil render --resume` continues.
//!
//! A file is one line of JSON, a [`Checkpoint`] in its stored form, and the BLAKE3 hash of both.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Budget, Checkpoint, Render, Setup};
use crate::error::{Error, Origin, Result};
use crate::memory;
use crate::output::replace_atomically;
use crate::plugin::{folder_of, open, read_bytes};
use crate::scene::Scene;

const EXTENSION: &str = "checkpoint";
const MAX_HEADER_BYTES: u64 = 1 << 20;
/// The peak memory of decoding over the file's size: the file, and a film of 1.5 times its size in buffers that double.
const DECODING_FACTOR: u64 = 4;

/// Everything but the sample count that decides the bits of an image.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RenderIdentity {
    scene_hash: String,
    settings_hash: String,
    settings: String,
    seed: u64,
    build_hash: String,
}

impl RenderIdentity {
    /// That of a render by the program whose bytes have `build_hash`.
    pub fn new(scene: &Scene, setup: &Setup, seed: u64, build_hash: blake3::Hash) -> Self {
        Self {
            scene_hash: scene.fingerprint.to_string(),
            settings_hash: setup.fingerprint.to_string(),
            settings: setup.settings.clone(),
            seed,
            build_hash: build_hash.to_string(),
        }
    }

    /// Describes each way in which this differs from `current`.
    pub fn list_differences(&self, current: &Self) -> Vec<String> {
        let differences = [
            (self.scene_hash != current.scene_hash)
                .then(|| "a different scene (its files or --set)".to_owned()),
            (self.settings_hash != current.settings_hash)
                .then(|| format!("different estimator settings, {}", self.settings)),
            (self.seed != current.seed).then(|| format!("a different seed, {}", self.seed)),
            (self.build_hash != current.build_hash)
                .then(|| "a different build of frazil".to_owned()),
        ];
        differences.into_iter().flatten().collect()
    }
}

/// The first line of a checkpoint file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckpointHeader {
    /// The render that it belongs to.
    pub identity: RenderIdentity,
    /// The budget that the render was given.
    pub budget: Budget,
    /// Samples a pixel so far.
    pub samples: u32,
}

/// A checkpoint's path, which need not exist yet.
#[derive(Clone, Debug, PartialEq)]
pub struct CheckpointFile(pub PathBuf);

impl CheckpointFile {
    /// The first of `BASE.checkpoint`, `BASE.2.checkpoint` and so on that does not exist.
    pub fn find_unused(base: &Path) -> Self {
        let first = base.with_added_extension(EXTENSION);
        let mut paths = (1..).map(|number| crate::output::insert_number(&first, number));
        Self(paths.find(|path| path.symlink_metadata().is_err()).expect("the range has no end"))
    }

    /// Those that exist for `base`.
    pub fn list(base: &Path) -> Vec<Self> {
        let base_name = base.file_name().unwrap_or_default();
        let is_match = |name: &PathBuf| {
            let stem = name.with_extension("");
            let is_numbered =
                stem.extension().and_then(|text| text.to_str()?.parse::<u32>().ok()).is_some();
            name.extension() == Some(EXTENSION.as_ref())
                && (stem == base_name || is_numbered && stem.with_extension("") == base_name)
        };
        let entries = folder_of(base).read_dir().into_iter().flatten().flatten();
        let mut names: Vec<_> =
            entries.map(|entry| PathBuf::from(entry.file_name())).filter(is_match).collect();
        names.sort();
        names.into_iter().map(|name| Self(base.with_file_name(name))).collect()
    }

    /// Atomically saves the state of `render`, without a copy of its film.
    pub fn write(&self, header: &CheckpointHeader, render: &Render) -> Result<()> {
        replace_atomically(&self.0, |file| {
            // BLAKE3 is fast only on long inputs.
            let mut writer = io::BufWriter::with_capacity(
                1 << 16,
                HashingWriter { hasher: blake3::Hasher::new(), inner: file },
            );
            serde_json::to_writer(&mut writer, header)?;
            writer.write_all(b"\n")?;
            render.write_checkpoint(&mut writer)?;
            let HashingWriter { hasher, inner } =
                writer.into_inner().map_err(io::IntoInnerError::into_error)?;
            inner.write_all(hasher.finalize().as_bytes())
        })
    }

    /// Reads the first line alone, without verifying the checksum.
    pub fn read_header(&self) -> Result<CheckpointHeader> {
        let mut line = Vec::new();
        let read =
            BufReader::new(open(&self.0)?.take(MAX_HEADER_BYTES)).read_until(b'\n', &mut line);
        read.ok().and_then(|_| serde_json::from_slice(&line).ok()).ok_or_else(|| self.damaged())
    }

    /// Reads and verifies the render's state.
    pub fn read_state(&self) -> Result<Checkpoint> {
        let at_file = |error: Error| error.at(&Origin::file(&self.0));
        let file_bytes = self.0.metadata().map_or(0, |metadata| metadata.len());
        memory::check_available(DECODING_FACTOR * file_bytes, "reading it").map_err(at_file)?;
        let bytes = read_bytes(&self.0)?;
        let state = (bytes.split_last_chunk::<{ blake3::OUT_LEN }>())
            .filter(|(content, checksum)| blake3::hash(content) == **checksum)
            .and_then(|(content, _)| content.splitn(2, |&byte| byte == b'\n').nth(1))
            .ok_or_else(|| self.damaged())?;
        Checkpoint::from_bytes(state).map_err(at_file)
    }

    fn damaged(&self) -> Error {
        Error::in_file(&self.0, "cannot resume: the checkpoint is damaged")
    }
}

struct HashingWriter<'a> {
    hasher: blake3::Hasher,
    inner: &'a mut dyn Write,
}

impl Write for HashingWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let byte_count = self.inner.write(bytes)?;
        self.hasher.update(&bytes[..byte_count]);
        Ok(byte_count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
