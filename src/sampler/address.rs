//! Where a path is in a sampler's numbers.

use crate::math::simd::{Float, Layout, Uint, record};

/// Names one [group](super::SampleGroup) of dimensions of one point of one sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SampleAddress<F: Layout = f32> {
    /// The low half of the sequence's key.
    pub key_low: F::Uint,
    /// Its high half.
    pub key_high: F::Uint,
    /// The point's index in the sequence.
    pub index: F::Uint,
    /// The group's index in the point.
    pub group: F::Uint,
    /// The number of sequences that have been forked from this point. It does not affect the point's own numbers.
    pub fork_count: F::Uint,
}
record!(SampleAddress: key_low, key_high, index, group, fork_count);

/// 2³² over the golden ratio, whose multiples are evenly spread.
pub(super) const GOLDEN_RATIO: u32 = 0x9e37_79b9;

/// Scrambles 32 bits, one to one, with the constants of Wellons's `lowbias32`.
#[inline(always)]
pub(super) fn hash<F: Float>(bits: F::Uint) -> F::Uint {
    let bits = (bits ^ (bits >> 16)).wrapping_mul(0x7feb_352d);
    let bits = (bits ^ (bits >> 15)).wrapping_mul(0x846c_a68b);
    bits ^ (bits >> 16)
}

impl<F: Float> SampleAddress<F> {
    /// The address of the first of `count` paths that split off here. The others have the following indices. They are stratified
    /// among themselves and over a pixel's samples.
    #[inline(always)]
    pub fn fork(&mut self, count: F::Uint) -> Self {
        self.fork_count = self.fork_count.wrapping_add(1);
        // Three Feistel rounds, which also take in the index's high half, so that the product below cannot overflow.
        let salt = self.fork_count.wrapping_mul(GOLDEN_RATIO);
        let low = self.key_low ^ hash::<F>(self.key_high.wrapping_add(salt));
        let key_high = self.key_high ^ hash::<F>(low.wrapping_add(self.index >> 16));
        Self {
            key_low: low ^ hash::<F>(key_high),
            key_high,
            index: (self.index & 0xffff.into()).wrapping_mul(count),
            group: 0.into(),
            fork_count: 0.into(),
        }
    }
}

impl SampleAddress {
    /// The start of point `index` of the sequence `key`.
    #[inline(always)]
    pub fn new(key: u64, index: u32) -> Self {
        Self { key_low: key as u32, key_high: (key >> 32) as u32, index, group: 0, fork_count: 0 }
    }

    /// The sequence's key.
    #[inline(always)]
    pub fn key(&self) -> u64 {
        u64::from(self.key_high) << 32 | u64::from(self.key_low)
    }
}
