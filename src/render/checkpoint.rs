//! A render's state, to resume it or to pool it with other shards.

use std::io::{self, Write};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::allocator::Plan;
use crate::error::{Error, Result, require};
use crate::image::{Film, Image};
use crate::walk::Work;

/// The bytes start with this, which ends in the format's version. The rest is the struct in postcard's wire format.
const SIGNATURE: &[u8] = b"frazil checkpoint 1\n";

/// Everything that a render has done so far. `F` is the film, or a reference to it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint<F = Film> {
    /// A hash of the scene, the estimator's settings and the seed.
    pub(super) identity: [u8; 32],
    pub(super) seed: u64,
    /// The passes that it holds, in order.
    pub(super) passes: Vec<Range<u32>>,
    pub(super) can_shard: bool,
    pub(super) film: F,
    pub(super) seconds: f64,
    pub(super) work: Work,
    pub(super) estimator: Vec<u8>,
    /// The allocator's current plan, and how many of its passes are drawn.
    pub(super) plan: (Plan, u32),
}

impl<F: Serialize> Checkpoint<F> {
    /// Writes the stored form.
    pub(super) fn write(&self, writer: &mut impl Write) -> io::Result<()> {
        writer.write_all(SIGNATURE)?;
        postcard::serialize_with_flavor(self, WriterFlavor(writer)).map_err(|error| {
            io::Error::other(std::error::Error::source(&error).unwrap_or(&error).to_string())
        })
    }
}

/// Lets postcard write to a stream.
struct WriterFlavor<W>(W);

impl<W: Write> postcard::ser_flavors::Flavor for WriterFlavor<W> {
    type Output = ();
    type PushError = io::Error;
    type FinalizeError = std::convert::Infallible;

    fn try_extend(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes)
    }

    fn try_push(&mut self, byte: u8) -> io::Result<()> {
        self.0.write_all(&[byte])
    }

    fn finalize(self) -> Result<(), Self::FinalizeError> {
        Ok(())
    }
}

impl Checkpoint {
    /// The image so far.
    pub fn image(&self) -> Image {
        self.film.image()
    }

    /// Samples a pixel, on average.
    pub fn samples(&self) -> u32 {
        self.passes.iter().map(|range| range.end - range.start).sum()
    }

    /// The time that they took.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// The work that they took.
    pub fn work(&self) -> Work {
        self.work
    }

    /// Pools another shard of the same render, each counting by its samples.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        require(
            self.identity == other.identity,
            "the shards are of different scenes, settings or seeds",
        )?;
        require(
            self.can_shard,
            "this estimator or allocator learns as it goes, so its renders cannot be pooled",
        )?;
        let mut passes = [&self.passes[..], &other.passes].concat();
        passes.sort_by_key(|range| range.start);
        require(
            passes.is_sorted_by(|a, b| a.end <= b.start),
            "the shards hold some of the same samples",
        )?;
        passes.dedup_by(|later, earlier| {
            (earlier.end == later.start).then(|| earlier.end = later.end).is_some()
        });
        self.passes = passes;
        self.film.merge(&other.film);
        self.seconds += other.seconds;
        self.work += other.work;
        Ok(())
    }

    /// The stored form.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(&mut bytes).expect("plain data can always be written to memory");
        bytes
    }

    /// Reads the stored form.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let body = bytes
            .strip_prefix(SIGNATURE)
            .ok_or_else(|| Error::new("not a checkpoint that this version of frazil can read"))?;
        let sound = |checkpoint: &Self| {
            checkpoint.film.is_consistent()
                && [0, checkpoint.film.pixels.len()].contains(&checkpoint.plan.0.counts.len())
                && !checkpoint.passes.is_empty()
                && checkpoint.passes.iter().all(|range| range.start <= range.end)
        };
        postcard::from_bytes(body)
            .ok()
            .filter(sound)
            .ok_or_else(|| Error::new("the checkpoint is damaged"))
    }
}
