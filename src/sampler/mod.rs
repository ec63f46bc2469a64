//! Sample sequences, and the warps that shape their numbers into points and directions.

mod address;
mod independent;
mod piecewise;
mod sobol;
mod stratified;
mod stream;
pub mod warp;

pub use address::SampleAddress;
pub use independent::Independent;
pub use piecewise::{Piecewise, Piecewise2d};
pub use sobol::Sobol;
pub use stratified::Stratified;
pub use stream::Stream;

use crate::math::simd::{Column, Float, LaneSet, Layout, Record, Uint, record};
use crate::plugin::Kind;

/// Four dimensions of a sample, each in [0, 1). Every stage of a path takes one such group, whether or not it uses it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SampleGroup<F: Layout = f32> {
    /// The first coordinate of a point of the unit square. Samplers stratify this pair best.
    pub x: F,
    /// Its second coordinate.
    pub y: F,
    /// A number for a discrete choice or a distance.
    pub first: F,
    /// Another one.
    pub second: F,
}
record!(SampleGroup: x, y, first, second);

impl<F: Float> SampleGroup<F> {
    /// The point of the unit square.
    #[inline(always)]
    pub fn square(&self) -> [F; 2] {
        [self.x, self.y]
    }

    /// The numbers whose leading binary digits are `bits`.
    #[inline(always)]
    fn from_bits(bits: [F::Uint; 4]) -> Self {
        Self {
            x: to_unit_interval(bits[0]),
            y: to_unit_interval(bits[1]),
            first: to_unit_interval(bits[2]),
            second: to_unit_interval(bits[3]),
        }
    }
}

#[inline(always)]
fn to_unit_interval<F: Float>(bits: F::Uint) -> F {
    (bits >> 8).to_float() * (1.0 / (1 << 24) as f32)
}

/// Supplies every random number of a path, by its address. A Metropolis estimator implements it to mutate them.
pub trait SampleSource {
    /// The numbers at `address`.
    ///
    /// Over all keys, each point must be uniform with independent coordinates. Points of one key may depend on each other;
    /// points of different keys may not.
    fn generate(&self, address: &SampleAddress) -> SampleGroup;

    /// The same for `lanes` of a block. Other lanes of `groups` keep their values.
    fn generate_block(
        &self,
        addresses: &SampleAddress<Column>,
        lanes: LaneSet,
        groups: &mut SampleGroup<Column>,
    ) {
        for lane in lanes {
            groups.store(lane, self.generate(&addresses.load(lane)));
        }
    }

    /// Whether steps that need an unknown count of numbers, such as delta tracking, may take them from [`Independent`], keyed by their
    /// address. That is faster, and stratification gains nothing there. It is wrong for a source that changes the numbers at an address.
    fn allows_independent_numbers(&self) -> bool {
        false
    }
}

/// A [`SampleSource`] that all threads of a render share: an endless sequence of points, in endless dimensions.
pub trait Sampler: SampleSource + Send + Sync {}

impl<T: SampleSource + Send + Sync> Sampler for T {}

impl Kind for dyn Sampler {
    const NAME: &'static str = "sampler";
}

/// How likely a drawn direction or point was.
#[derive(Clone, Copy, Debug, PartialEq)]
#[doc(alias = "pdf")]
pub enum Density {
    /// It was one of a few exact choices, made with this probability.
    Delta(f32),
    /// It came from a continuum, with this density.
    Smooth(f32),
}

impl Density {
    /// The probability or the density, whichever it is.
    #[inline]
    pub fn value(self) -> f32 {
        let (Self::Delta(value) | Self::Smooth(value)) = self;
        value
    }

    /// The one number that stands for it in a SIMD lane: the density, or minus the probability.
    #[inline(always)]
    pub fn to_signed(self) -> f32 {
        match self {
            Self::Delta(probability) => -probability.max(f32::MIN_POSITIVE),
            Self::Smooth(density) => density,
        }
    }

    /// The inverse of [`to_signed`](Self::to_signed).
    #[inline(always)]
    pub fn from_signed(value: f32) -> Self {
        if value < 0.0 { Self::Delta(-value) } else { Self::Smooth(value) }
    }
}
