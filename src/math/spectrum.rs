//! The quantity that light transport carries.

use std::ops::{Add, AddAssign, Div, DivAssign, Index, Mul, MulAssign, Neg, Sub, SubAssign};

use super::Rgb;
use super::simd::{self, Column, Float, Load, Mask, Record, Store};

/// A radiance, a throughput or a coefficient in four channels: red, green, blue, and green again. The copy keeps every
/// reduction over the channels right without a special case, and weights their [`mean`](Self::mean) towards luminance.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(16))]
pub struct Spectrum<F = f32>(pub [F; 4]);

/// Evaluates `$value` for each channel's index. A closure would not inherit the caller's instruction set.
macro_rules! map_channels {
    ($channel:ident => $value:expr) => {
        Spectrum([
            {
                let $channel = 0;
                $value
            },
            {
                let $channel = 1;
                $value
            },
            {
                let $channel = 2;
                $value
            },
            {
                let $channel = 3;
                $value
            },
        ])
    };
}
pub(crate) use map_channels;

impl<F: Float> Spectrum<F> {
    /// The same value in every channel.
    #[inline(always)]
    pub const fn splat(value: F) -> Self {
        Self([value; 4])
    }

    /// Calls `get` with the index of each lane, once for each channel.
    #[inline(always)]
    pub fn from_fn(get: impl Fn(usize) -> Spectrum) -> Self {
        map_channels!(channel => F::from_fn(|lane| get(lane)[channel]))
    }

    /// Calls `get` once with the index of each lane.
    #[inline(always)]
    pub fn from_rows(get: impl Fn(usize) -> Spectrum) -> Self {
        Self(F::from_rows(
            #[inline(always)]
            |lane| glam::Vec4::from_array(get(lane).0),
        ))
    }

    /// The spectrum of a colour in each lane.
    #[inline(always)]
    pub const fn from_color([red, green, blue]: [F; 3]) -> Self {
        Self([red, green, blue, green])
    }

    /// `if_true` in the lanes of `mask`, and `if_false` in the others.
    #[inline(always)]
    pub fn select(mask: F::Mask, if_true: Self, if_false: Self) -> Self {
        map_channels!(channel => F::select(mask, if_true[channel], if_false[channel]))
    }

    /// Its value in the lanes of `mask`, and 0 in the others.
    #[inline(always)]
    pub fn masked(self, mask: F::Mask) -> Self {
        Self::select(mask, self, Self::splat(0.0.into()))
    }

    /// The sum of the channels.
    #[inline(always)]
    pub fn sum(self) -> F {
        (self[0] + self[2]) + (self[1] + self[3])
    }

    /// The mean of the channels.
    #[inline(always)]
    pub fn mean(self) -> F {
        self.sum() * 0.25
    }

    /// The largest channel.
    #[inline(always)]
    pub fn max_channel(self) -> F {
        self[0].max(self[2]).max(self[1].max(self[3]))
    }

    /// The smallest channel.
    #[inline(always)]
    pub fn min_channel(self) -> F {
        self[0].min(self[2]).min(self[1].min(self[3]))
    }

    /// The larger of each channel.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        map_channels!(channel => self[channel].max(other[channel]))
    }

    /// The smaller of each channel.
    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        map_channels!(channel => self[channel].min(other[channel]))
    }

    /// 1 minus each channel.
    #[inline(always)]
    pub fn one_minus(self) -> Self {
        map_channels!(channel => self[channel].one_minus())
    }

    /// Whether every channel is 0.
    #[inline(always)]
    pub fn is_black(self) -> F::Mask {
        self[0].simd_eq(0.0) & self.is_grey()
    }

    /// Whether the channels are equal.
    #[inline(always)]
    pub fn is_grey(self) -> F::Mask {
        self[0].simd_eq(self[1]) & self[0].simd_eq(self[2]) & self[0].simd_eq(self[3])
    }

    /// e to the power of each channel.
    #[inline(always)]
    pub fn exp(self) -> Self {
        if (!self.is_grey()).any() {
            map_channels!(channel => simd::exp(self[channel]))
        } else {
            Self::splat(simd::exp(self[0]))
        }
    }

    /// This value at `fraction` 0 and `other` at 1.
    #[inline(always)]
    pub fn lerp(self, other: Self, fraction: F) -> Self {
        self + (other - self) * fraction
    }
}

impl Spectrum {
    /// The number of channels.
    pub const CHANNELS: usize = 4;
    /// 0 in every channel.
    pub const ZERO: Self = Self::splat(0.0);
    /// 1 in every channel.
    pub const ONE: Self = Self::splat(1.0);

    /// The spectrum of a colour.
    #[inline(always)]
    pub const fn new(red: f32, green: f32, blue: f32) -> Self {
        Self::from_color([red, green, blue])
    }

    /// Its colour.
    #[inline(always)]
    pub fn to_rgb(self) -> Rgb {
        Rgb::new(self[0], self[1], self[2])
    }

    /// Rec. 709 luminance.
    #[inline]
    pub fn luminance(self) -> f32 {
        self.to_rgb().luminance()
    }

    /// Whether no channel is infinite or NaN.
    #[inline]
    pub fn is_finite(self) -> bool {
        self.0.iter().fold(true, |all, channel| all & channel.is_finite())
    }

    /// Applies `function` to each channel.
    #[inline]
    pub fn map(self, function: impl FnMut(f32) -> f32) -> Self {
        Self(self.0.map(function))
    }

    /// Applies `function` to each channel and the same channel of `other`.
    #[inline]
    pub fn zip(self, other: Self, mut function: impl FnMut(f32, f32) -> f32) -> Self {
        map_channels!(channel => function(self[channel], other[channel]))
    }
}

impl From<Rgb> for Spectrum {
    #[inline(always)]
    fn from(color: Rgb) -> Self {
        Self::new(color[0], color[1], color[2])
    }
}

impl<F> Index<usize> for Spectrum<F> {
    type Output = F;

    #[inline(always)]
    fn index(&self, channel: usize) -> &F {
        &self.0[channel]
    }
}

impl<F: Float> Neg for Spectrum<F> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        map_channels!(channel => -self[channel])
    }
}

impl std::iter::Sum for Spectrum {
    fn sum<I: Iterator<Item = Self>>(spectra: I) -> Self {
        spectra.fold(Self::ZERO, Add::add)
    }
}

macro_rules! implement {
    ($($operator:ident $method:ident $assigner:ident $assign:ident),*) => {$(
        impl<F: Float> $operator for Spectrum<F> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                map_channels!(channel => self[channel].$method(other[channel]))
            }
        }

        impl<F: Float> $operator<F> for Spectrum<F> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: F) -> Self {
                map_channels!(channel => self[channel].$method(other))
            }
        }

        impl<F, T> $assigner<T> for Spectrum<F> where Self: Copy + $operator<T, Output = Self> {
            #[inline(always)]
            fn $assign(&mut self, other: T) {
                *self = (*self).$method(other);
            }
        }
    )*};
}
implement!(Add add AddAssign add_assign, Sub sub SubAssign sub_assign, Mul mul MulAssign mul_assign, Div div DivAssign div_assign);

impl Record for Spectrum<Column> {
    type Value<F: Float> = Spectrum<F>;

    #[inline(always)]
    fn load<A: Load>(&self, lanes: A) -> Spectrum<A::Float> {
        map_channels!(channel => lanes.load(&self.0[channel]))
    }

    #[inline(always)]
    fn store<A: Store>(&mut self, lanes: A, value: Spectrum<A::Float>) {
        map_channels!(channel => lanes.store(&mut self.0[channel], value[channel]));
    }
}
