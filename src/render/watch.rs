//! Watching one pixel's samples, step by step.

use crate::math::Spectrum;
use crate::walk::Entry;

/// One sample, and all that happened to it.
pub struct Explanation {
    /// Its number in the pixel.
    pub sample: u32,
    /// What it came to, without what its light path splats.
    pub radiance: Spectrum,
    /// Its steps and finds, in the order in which they were traced.
    pub entries: Vec<Entry>,
}

/// A pixel whose samples are explained.
#[derive(Clone, Copy)]
pub struct Watch<'a> {
    /// Its index, row by row.
    pub pixel: usize,
    /// Hears of each sample, in order.
    pub listener: &'a (dyn Fn(Explanation) + Sync),
}
