//! The case of one lane.

use glam::{DVec3, Vec3A, Vec4};

use super::{Float, Layout, Mask, Uint, Vector, WIDTH};

impl Layout for f32 {
    type Uint = u32;
    type Vector = Vec3A;
}

/// Defines methods that are always inlined.
macro_rules! inline_methods {
    ($($method:item)*) => { $(#[inline(always)] $method)* };
}
pub(super) use inline_methods;

impl Float for f32 {
    const LANES: usize = 1;
    type Mask = bool;
    type Double = f64;
    type DoubleVector = DVec3;

    inline_methods! {
        fn from_fn(mut get: impl FnMut(usize) -> f32) -> Self { get(0) }
        fn from_rows(mut get_row: impl FnMut(usize) -> Vec4) -> [Self; 4] { get_row(0).into() }
        fn load(values: &[f32; WIDTH]) -> Self { values[0] }
        fn to_array(self) -> [f32; WIDTH] { [self; WIDTH] }
        fn compress(self, _mask: bool) -> Self { self }
        fn permute(self, _order: u32) -> Self { self }
        fn lane(self, _index: usize) -> f32 { self }
        fn select(mask: bool, if_true: impl Into<Self>, if_false: impl Into<Self>) -> Self {
            if mask { if_true.into() } else { if_false.into() }
        }
        fn reduce_max(self) -> f32 { self }
        fn sqrt(self) -> Self { f32::sqrt(self) }
        // `f32::floor` is a library call on the oldest x86-64 processors, which the program is built for.
        fn floor(self) -> Self {
            let truncated = self as i32 as f32;
            if self.abs() < 1e9 { truncated - f32::from(self < truncated) } else { self }
        }
        fn abs(self) -> Self { f32::abs(self) }
        fn copysign(self, sign: Self) -> Self { f32::copysign(self, sign) }
        fn min(self, other: impl Into<Self>) -> Self {
            let other = other.into();
            if self < other { self } else { other }
        }
        fn max(self, other: impl Into<Self>) -> Self {
            let other = other.into();
            if self > other { self } else { other }
        }
        fn simd_lt(self, other: impl Into<Self>) -> bool { self < other.into() }
        fn simd_le(self, other: impl Into<Self>) -> bool { self <= other.into() }
        fn simd_eq(self, other: impl Into<Self>) -> bool { self == other.into() }
        fn to_bits(self) -> u32 { f32::to_bits(self) }
        fn from_bits(bits: u32) -> Self { f32::from_bits(bits) }
        fn to_uint(self) -> u32 { self as i32 as u32 }
    }
}

impl Mask for bool {
    inline_methods! {
        fn to_bits(self) -> u8 { self.into() }
        fn from_bits(bits: u8) -> Self { bits & 1 == 1 }
        fn from_fn(mut get: impl FnMut(usize) -> bool) -> Self { get(0) }
    }
}

#[inline(always)]
fn map_halves(left: u32, right: u32, operation: fn(u16, u16) -> u16) -> u32 {
    let apply =
        |shift: u32| u32::from(operation((left >> shift) as u16, (right >> shift) as u16)) << shift;
    apply(0) | apply(16)
}

impl Uint<f32> for u32 {
    inline_methods! {
        fn from_fn(mut get: impl FnMut(usize) -> u32) -> Self { get(0) }
        fn lane(self, _index: usize) -> u32 { self }
        fn to_array(self) -> [u32; WIDTH] { [self; WIDTH] }
        fn wrapping_add(self, other: impl Into<Self>) -> Self { u32::wrapping_add(self, other.into()) }
        fn wrapping_mul(self, other: impl Into<Self>) -> Self { u32::wrapping_mul(self, other.into()) }
        fn add_halves(self, other: impl Into<Self>) -> Self { map_halves(self, other.into(), u16::wrapping_add) }
        fn mul_halves(self, other: impl Into<Self>) -> Self { map_halves(self, other.into(), u16::wrapping_mul) }
        fn simd_min(self, other: impl Into<Self>) -> Self { Ord::min(self, other.into()) }
        fn reverse_bits(self) -> Self { u32::reverse_bits(self) }
        fn simd_eq(self, other: impl Into<Self>) -> bool { self == other.into() }
        fn simd_gt(self, other: impl Into<Self>) -> bool { self > other.into() }
        fn to_float(self) -> f32 { self as i32 as f32 }
        fn select(mask: bool, if_true: impl Into<Self>, if_false: impl Into<Self>) -> Self {
            if mask { if_true.into() } else { if_false.into() }
        }
    }
}

impl Vector for Vec3A {
    type Float = f32;

    inline_methods! {
        fn new(x: f32, y: f32, z: f32) -> Self { Vec3A::new(x, y, z) }
        fn x(self) -> f32 { self.x }
        fn y(self) -> f32 { self.y }
        fn z(self) -> f32 { self.z }
        fn dot(self, other: Self) -> f32 { Vec3A::dot(self, other) }
        fn abs(self) -> Self { Vec3A::abs(self) }
        fn select(mask: bool, if_true: Self, if_false: Self) -> Self { if mask { if_true } else { if_false } }
        fn from_fn(get: impl Fn(usize) -> Vec3A) -> Self { get(0) }
        fn from_rows(mut get: impl FnMut(usize) -> Vec3A) -> Self { get(0) }
        fn lane(self, _index: usize) -> Vec3A { self }
    }
}
