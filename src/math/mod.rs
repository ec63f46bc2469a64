//! Colour, frames and the small functions that everything else shares.

mod counter;
mod frame;
pub mod noise;
mod rgb;
pub mod simd;
mod spectrum;

pub use counter::Counter;
pub use frame::Frame;
pub use rgb::{LUMINANCE, Rgb, luminance};
use simd::{Float, Vector};
pub use spectrum::Spectrum;
pub(crate) use spectrum::map_channels;

/// The largest `f32` below 1.
pub const BELOW_ONE: f32 = 1.0 - f32::EPSILON / 2.0;

/// The square root of a value that rounding may have pushed below 0.
#[inline(always)]
pub fn safe_sqrt<F: Float>(value: F) -> F {
    value.max(0.0).sqrt()
}

/// `value` times itself.
#[inline(always)]
pub fn square<F: Float>(value: F) -> F {
    value * value
}

/// 0 up to 0, 1 from 1, and between them a cubic that leaves no crease.
#[inline]
pub fn smoothstep(value: f32) -> f32 {
    let share = value.clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}

/// Takes the rounding out of a vector that should be of unit length, so that it cannot build up along a path.
#[inline(always)]
pub fn renormalize<V: Vector>(vector: V) -> V {
    vector * (vector.dot(vector) * -0.5 + 1.5)
}

/// Scrambles 64 bits, one to one (the SplitMix64 finaliser).
#[inline]
pub fn mix_bits(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// A key for the `index`th thing under `key`, unrelated to the keys of its neighbours.
#[inline]
pub fn derive_key(key: u64, index: u64) -> u64 {
    mix_bits(
        mix_bits(key ^ 0x5851_f42d_4c95_7f2d)
            .wrapping_add(index.wrapping_mul(0x9e37_79b9_7f4a_7c15)),
    )
}
