//! How camera samples are spread over the pixels.

mod adaptive;
mod classic;
mod segment_tree;
mod uniform;

use std::ops::Range;

pub use adaptive::Adaptive;
pub use classic::Classic;
pub use segment_tree::SegmentTree;
use serde::{Deserialize, Serialize};
pub use uniform::Uniform;

use crate::image::Film;
use crate::plugin::Kind;

/// A way of spreading samples over the image. A pixel's value is the plain mean of its samples.
pub trait Allocator: Send + Sync {
    /// Plans the passes that follow the first `done`. The first pass must give every pixel a sample.
    /// `key` seeds any random choice.
    fn plan(&self, film: &Film, done: u32, key: u64) -> Plan;

    /// Whether the image's expectation is the true one: whether its plans ignore the image's own samples.
    fn is_unbiased(&self) -> bool;

    /// Whether it looks at any samples. If so, a render cannot be sharded.
    fn is_adaptive(&self) -> bool {
        true
    }

    /// The peak bytes a pixel that it allocates, its pilot included. A film that would not fit in memory is refused.
    fn bytes_per_pixel(&self) -> u64 {
        0
    }
}

impl Kind for dyn Allocator {
    const NAME: &'static str = "allocator";
}

/// The samples of a run of passes. A pass is one sample a pixel, on average.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    /// How many passes.
    pub passes: u32,
    /// Each pixel's samples over all of them. If empty, one in each pass.
    pub counts: Vec<u32>,
    /// Whether they go to the film's pilot, from a sequence of their own, and not into the image.
    pub pilot: bool,
}

impl Plan {
    /// Passes with one sample in every pixel of the image.
    pub fn uniform(passes: u32) -> Self {
        Self { passes, counts: Vec::new(), pilot: false }
    }

    /// A pixel's samples in some of the passes. They are spread evenly, so that a render can end after any.
    #[inline]
    pub fn samples(&self, pixel: usize, passes: Range<u32>) -> u32 {
        let Some(&count) = self.counts.get(pixel) else { return passes.end - passes.start };
        let length = u64::from(self.passes.max(1));
        let before =
            |pass: u32| (u64::from(count) * u64::from(pass) + pixel as u64 % length) / length;
        (before(passes.end) - before(passes.start)) as u32
    }
}
