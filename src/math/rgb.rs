//! The colours of images and of input.

use std::ops::{Add, AddAssign, Div, DivAssign, Index, Mul, MulAssign, Neg, Sub, SubAssign};

use glam::{DVec3, Vec3A};

/// The channels' weights in luminance, by Rec. 709.
pub const LUMINANCE: DVec3 = DVec3::new(0.2126, 0.7152, 0.0722);

/// The luminance of a colour held in double precision.
#[inline]
pub fn luminance(color: [f64; 3]) -> f64 {
    LUMINANCE.dot(color.into())
}

/// Linear RGB with sRGB primaries.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rgb(Vec3A);

impl Rgb {
    /// The number of channels.
    pub const CHANNELS: usize = 3;
    /// 0 in every channel.
    pub const ZERO: Self = Self::splat(0.0);
    /// 1 in every channel.
    pub const ONE: Self = Self::splat(1.0);

    /// A colour from its channels.
    #[inline]
    pub const fn new(red: f32, green: f32, blue: f32) -> Self {
        Self(Vec3A::new(red, green, blue))
    }

    /// A grey.
    #[inline]
    pub const fn splat(value: f32) -> Self {
        Self(Vec3A::splat(value))
    }

    /// The channels.
    #[inline]
    pub fn to_array(self) -> [f32; 3] {
        self.0.to_array()
    }

    /// Rec. 709 luminance.
    #[inline]
    pub fn luminance(self) -> f32 {
        self.0.dot(LUMINANCE.as_vec3a())
    }

    /// The sum of the channels.
    #[inline]
    pub fn sum(self) -> f32 {
        self.0.element_sum()
    }

    /// The mean of the channels.
    #[inline]
    pub fn mean(self) -> f32 {
        self.sum() * (1.0 / 3.0)
    }

    /// The largest channel.
    #[inline]
    pub fn max_channel(self) -> f32 {
        self.0.max_element()
    }

    /// The smallest channel.
    #[inline]
    pub fn min_channel(self) -> f32 {
        self.0.min_element()
    }

    /// The larger of each channel.
    #[inline]
    pub fn max(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }

    /// The smaller of each channel.
    #[inline]
    pub fn min(self, other: Self) -> Self {
        Self(self.0.min(other.0))
    }

    /// Whether every channel is 0.
    #[inline]
    pub fn is_black(self) -> bool {
        self == Self::ZERO
    }

    /// Whether the channels are equal.
    #[inline]
    pub fn is_grey(self) -> bool {
        self == Self::splat(self.0.x)
    }

    /// Whether no channel is infinite or NaN.
    #[inline]
    pub fn is_finite(self) -> bool {
        self.0.is_finite()
    }

    /// Applies `function` to each channel.
    #[inline]
    pub fn map(self, function: impl FnMut(f32) -> f32) -> Self {
        self.to_array().map(function).into()
    }

    /// Applies `function` to each channel and the same channel of `other`.
    #[inline]
    pub fn zip(self, other: Self, mut function: impl FnMut(f32, f32) -> f32) -> Self {
        std::array::from_fn(|channel| function(self[channel], other[channel])).into()
    }

    /// This colour at `share` 0 and `other` at 1.
    #[inline]
    pub fn lerp(self, other: Self, share: f32) -> Self {
        self + (other - self) * share
    }
}

impl From<[f32; 3]> for Rgb {
    #[inline]
    fn from(channels: [f32; 3]) -> Self {
        Self(channels.into())
    }
}

impl Index<usize> for Rgb {
    type Output = f32;

    #[inline]
    fn index(&self, channel: usize) -> &f32 {
        &self.0.as_ref()[channel]
    }
}

impl Neg for Rgb {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl std::iter::Sum for Rgb {
    fn sum<I: Iterator<Item = Self>>(colors: I) -> Self {
        colors.fold(Self::ZERO, Add::add)
    }
}

macro_rules! channelwise {
    ($($operator:ident $method:ident $assigner:ident $assign:ident),*) => {$(
        impl $operator for Rgb {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        }

        impl $operator<f32> for Rgb {
            type Output = Self;

            #[inline]
            fn $method(self, other: f32) -> Self {
                Self(self.0.$method(other))
            }
        }

        impl<T> $assigner<T> for Rgb where Self: $operator<T, Output = Self> {
            #[inline]
            fn $assign(&mut self, other: T) {
                *self = (*self).$method(other);
            }
        }
    )*};
}
channelwise!(Add add AddAssign add_assign, Sub sub SubAssign sub_assign, Mul mul MulAssign mul_assign, Div div DivAssign div_assign);
