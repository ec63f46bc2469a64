//! Arithmetic that is written once for a single path and for a SIMD vector of paths.
//!
//! A function that is generic over [`Float`] runs on `f32`, with glam's `Vec3A`, and on eight lanes at once. Both give the same
//! bits, since nothing is fused or reordered. Such a function must be `#[inline(always)]`: only then is it compiled for the
//! instruction set that its caller has selected at run time.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod column;
mod double;
mod elementary;
mod lane_set;
mod scalar;
mod vector;
mod wide;

use std::fmt::Debug;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

pub(crate) use column::record;
pub use column::{Column, Load, Record, Store, UintColumn};
pub use double::{Double, DoubleVector};
pub use elementary::{exp, get_turns, ln, unit_circle};
use glam::{Affine3A, Mat3A, Vec3A, Vec4};
pub use lane_set::{Append, BLOCK_SIZE, Chunk, LaneSet, Packet, Unmasked};
pub use vector::Vector3;
pub(crate) use wide::{LEVEL, Wide, vectorize};

/// The lanes of a SIMD vector.
pub const WIDTH: usize = 8;

/// Two pairs of numbers as a row for [`Float::from_rows`]. Each pair is moved as one word.
#[inline(always)]
pub fn join_pairs(first: u64, second: u64) -> Vec4 {
    bytemuck::cast([first, second])
}

/// `values.map(function)`, which the compiler does not always inline.
#[inline(always)]
pub fn map_lanes<T: Copy, U: Copy>(values: [T; WIDTH], function: impl Fn(T) -> U) -> [U; WIDTH] {
    let mut results = [function(values[0]); WIDTH];
    for lane in 1..WIDTH {
        results[lane] = function(values[lane]);
    }
    results
}

/// How numbers are held: one at a time, in a SIMD vector, or in a [`Column`].
pub trait Layout: Copy + Debug + 'static {
    /// Unsigned 32-bit integers.
    type Uint: Copy + Debug;
    /// Three-dimensional vectors.
    type Vector: Copy + Debug;
}

/// One `f32` for each lane.
pub trait Float:
    Layout<Uint: Uint<Self>, Vector: Vector<Float = Self>>
    + From<f32>
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f32, Output = Self>
    + Sub<f32, Output = Self>
    + Mul<f32, Output = Self>
    + Div<f32, Output = Self>
{
    /// 1 or [`WIDTH`].
    const LANES: usize;
    /// One truth value for each lane.
    type Mask: Mask;
    /// The same lanes in double precision.
    type Double: Double<Float = Self>;
    /// Vectors of those.
    type DoubleVector: DoubleVector<Double = Self::Double, Float = Self>;

    /// Calls `get` with the index of each lane.
    fn from_fn(get: impl FnMut(usize) -> f32) -> Self;
    /// Calls `get_row` with the index of each lane, and transposes the results. That is cheaper than four calls of
    /// [`from_fn`](Self::from_fn).
    fn from_rows(get_row: impl FnMut(usize) -> Vec4) -> [Self; 4];
    /// The first [`LANES`](Self::LANES) of `values`.
    fn load(values: &[f32; WIDTH]) -> Self;
    /// The lanes, repeated if there is only one.
    fn to_array(self) -> [f32; WIDTH];
    /// Moves the lanes of `mask` to the front.
    fn compress(self, mask: Self::Mask) -> Self;
    /// The lanes at the indices of `order`.
    fn permute(self, order: Self::Uint) -> Self;
    /// The value in one lane.
    fn lane(self, index: usize) -> f32;
    /// `if_true` in the lanes of `mask`, and `if_false` in the others.
    fn select(mask: Self::Mask, if_true: impl Into<Self>, if_false: impl Into<Self>) -> Self;
    /// The largest value of any lane. None may be NaN.
    fn reduce_max(self) -> f32;
    /// The square root.
    fn sqrt(self) -> Self;
    /// The largest integer that is not greater.
    fn floor(self) -> Self;
    /// The absolute value.
    fn abs(self) -> Self;
    /// This magnitude with the sign of `sign`.
    fn copysign(self, sign: Self) -> Self;
    /// The smaller value, or `other` if either is NaN.
    fn min(self, other: impl Into<Self>) -> Self;
    /// The larger value, or `other` if either is NaN.
    fn max(self, other: impl Into<Self>) -> Self;
    /// `self < other`.
    fn simd_lt(self, other: impl Into<Self>) -> Self::Mask;
    /// `self <= other`.
    fn simd_le(self, other: impl Into<Self>) -> Self::Mask;
    /// `self == other`.
    fn simd_eq(self, other: impl Into<Self>) -> Self::Mask;
    /// The bits of the IEEE 754 representation.
    fn to_bits(self) -> Self::Uint;
    /// The value with these bits.
    fn from_bits(bits: Self::Uint) -> Self;
    /// The integer part of a value from 0 to 2³¹.
    fn to_uint(self) -> Self::Uint;

    /// `self > other`.
    #[inline(always)]
    fn simd_gt(self, other: impl Into<Self>) -> Self::Mask {
        other.into().simd_lt(self)
    }

    /// `self >= other`.
    #[inline(always)]
    fn simd_ge(self, other: impl Into<Self>) -> Self::Mask {
        other.into().simd_le(self)
    }

    /// Whether it is neither infinite nor NaN.
    #[inline(always)]
    fn simd_is_finite(self) -> Self::Mask {
        self.abs().simd_le(f32::MAX)
    }

    /// `1 - self`.
    #[inline(always)]
    fn one_minus(self) -> Self {
        Self::from(1.0) - self
    }

    /// `1 / self`.
    #[inline(always)]
    fn recip(self) -> Self {
        Self::from(1.0) / self
    }

    /// 1 or -1, by the sign bit.
    #[inline(always)]
    fn sign(self) -> Self {
        Self::from(1.0).copysign(self)
    }

    /// Calls `get` for each lane of `mask`, and transposes the results. Other lanes are 0.
    #[inline(always)]
    fn gather<const N: usize>(
        mask: Self::Mask,
        mut get: impl FnMut(usize) -> [f32; N],
    ) -> [Self; N] {
        let mut rows = [[0.0; N]; WIDTH];
        for lane in LaneSet::from_bits(mask.to_bits().into()) {
            rows[lane % Self::LANES] = get(lane % Self::LANES);
        }
        let mut values = [Self::from(0.0); N];
        let (groups, rest) = values.as_chunks_mut();
        for (index, group) in groups.iter_mut().enumerate() {
            *group = Self::from_rows(
                #[inline(always)]
                |lane| Vec4::from_array(rows[lane].as_chunks().0[index]),
            );
        }
        for (index, value) in (N / 4 * 4..).zip(rest) {
            *value = Self::from_fn(|lane| rows[lane][index]);
        }
        values
    }
}

/// One truth value for each lane.
pub trait Mask:
    Copy
    + From<bool>
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
{
    /// One bit for each lane, from the lowest.
    fn to_bits(self) -> u8;
    /// The inverse of [`to_bits`](Self::to_bits).
    fn from_bits(bits: u8) -> Self;
    /// Calls `get` with the index of each lane.
    fn from_fn(get: impl FnMut(usize) -> bool) -> Self;

    /// Whether any lane is set.
    #[inline(always)]
    fn any(self) -> bool {
        self.to_bits() != 0
    }
}

/// One `u32` for each lane. Arithmetic wraps.
pub trait Uint<F: Float>:
    Copy
    + From<u32>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    /// Calls `get` with the index of each lane.
    fn from_fn(get: impl FnMut(usize) -> u32) -> Self;
    /// The value in one lane.
    fn lane(self, index: usize) -> u32;
    /// The lanes, repeated if there is only one.
    fn to_array(self) -> [u32; WIDTH];
    /// `self + other`.
    fn wrapping_add(self, other: impl Into<Self>) -> Self;
    /// `self * other`.
    fn wrapping_mul(self, other: impl Into<Self>) -> Self;
    /// The sum of the low 16 bits of both, and that of the high 16 bits.
    fn add_halves(self, other: impl Into<Self>) -> Self;
    /// The same for their product.
    fn mul_halves(self, other: impl Into<Self>) -> Self;
    /// The smaller value.
    fn simd_min(self, other: impl Into<Self>) -> Self;
    /// The bits in reverse order.
    fn reverse_bits(self) -> Self;
    /// `self == other`.
    fn simd_eq(self, other: impl Into<Self>) -> F::Mask;
    /// `self > other`.
    fn simd_gt(self, other: impl Into<Self>) -> F::Mask;
    /// The nearest float to the value, which is read as signed.
    fn to_float(self) -> F;
    /// `if_true` in the lanes of `mask`, and `if_false` in the others.
    fn select(mask: F::Mask, if_true: impl Into<Self>, if_false: impl Into<Self>) -> Self;

    /// Whether any of these bits is set.
    #[inline(always)]
    fn has_any(self, bits: u32) -> F::Mask {
        !(self & bits.into()).simd_eq(0)
    }
}

/// One three-dimensional vector for each lane.
pub trait Vector:
    Copy
    + From<Vec3A>
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Self, Output = Self>
    + Mul<Self::Float, Output = Self>
    + Div<Self::Float, Output = Self>
{
    /// The type of a coordinate.
    type Float: Float<Vector = Self>;

    /// A vector from its coordinates.
    fn new(x: Self::Float, y: Self::Float, z: Self::Float) -> Self;
    /// The first coordinate.
    fn x(self) -> Self::Float;
    /// The second coordinate.
    fn y(self) -> Self::Float;
    /// The third coordinate.
    fn z(self) -> Self::Float;
    /// The dot product.
    fn dot(self, other: Self) -> Self::Float;
    /// The absolute value of each coordinate.
    fn abs(self) -> Self;
    /// `if_true` in the lanes of `mask`, and `if_false` in the others.
    fn select(mask: <Self::Float as Float>::Mask, if_true: Self, if_false: Self) -> Self;

    /// Calls `get` with the index of each lane, once for each coordinate.
    #[inline(always)]
    fn from_fn(get: impl Fn(usize) -> Vec3A) -> Self {
        Self::new(
            Float::from_fn(|lane| get(lane).x),
            Float::from_fn(|lane| get(lane).y),
            Float::from_fn(|lane| get(lane).z),
        )
    }

    /// Calls `get` with the index of each lane.
    #[inline(always)]
    fn from_rows(mut get: impl FnMut(usize) -> Vec3A) -> Self {
        let [x, y, z, _] = Float::from_rows(
            #[inline(always)]
            |lane| bytemuck::cast(get(lane)),
        );
        Self::new(x, y, z)
    }

    /// `matrix` times it.
    #[inline(always)]
    fn transform_vector(self, matrix: &Mat3A) -> Self {
        Self::from(matrix.x_axis) * self.x()
            + Self::from(matrix.y_axis) * self.y()
            + Self::from(matrix.z_axis) * self.z()
    }

    /// The image of this point under `transform`.
    #[inline(always)]
    fn transform_point(self, transform: &Affine3A) -> Self {
        self.transform_vector(&transform.matrix3) + transform.translation.into()
    }

    /// The cross product.
    #[inline(always)]
    fn cross(self, other: Self) -> Self {
        Self::new(
            self.y() * other.z() - self.z() * other.y(),
            self.z() * other.x() - self.x() * other.z(),
            self.x() * other.y() - self.y() * other.x(),
        )
    }

    /// Its coordinates.
    #[inline(always)]
    fn to_coordinates(self) -> [Self::Float; 3] {
        [self.x(), self.y(), self.z()]
    }

    /// The vector in one lane.
    #[inline(always)]
    fn lane(self, index: usize) -> Vec3A {
        Vec3A::new(self.x().lane(index), self.y().lane(index), self.z().lane(index))
    }

    /// The length.
    #[inline(always)]
    fn length(self) -> Self::Float {
        self.dot(self).sqrt()
    }

    /// The unit vector in its direction. It is not finite for the zero vector.
    #[inline(always)]
    fn normalize(self) -> Self {
        self * self.length().recip()
    }

    /// The largest coordinate.
    #[inline(always)]
    fn max_element(self) -> Self::Float {
        self.x().max(self.y()).max(self.z())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The results of the operations that have their own code for some instruction set, or for a single lane.
    #[inline(always)]
    fn apply_operations<F: Float>(get_value: impl Fn(usize) -> f32) -> [[u32; WIDTH]; 7] {
        let (value, rows) = (
            F::from_fn(&get_value),
            F::from_rows(|lane| Vec4::new(1.0, 2.0, 3.0, 4.0) * get_value(lane)),
        );
        let (bits, exact) = (value.to_bits(), F::Double::widen(value) + 1e-9.into());
        let residual = (exact * exact).sqrt() - Double::widen(value.abs());
        let floats = [value.floor() + 0.0, rows[0] - rows[1], rows[2] / rows[3], residual.narrow()];
        let [a, b, c, d] = floats.map(|float| float.to_bits().to_array());
        [
            a,
            b,
            c,
            d,
            bits.add_halves(0xfff0_8001).to_array(),
            bits.mul_halves(0xadea_6c57).to_array(),
            bits.simd_min(0x4000_0000).to_array(),
        ]
    }

    #[inline(always)]
    fn check_vectors<W: Float>() {
        const VALUES: [f32; WIDTH] = [-2.5, -1.0, -1e-3, 0.75, 3.0, 8_388_607.5, -3e9, 1e20];
        let actual = apply_operations::<W>(|lane| VALUES[lane]);
        for (lane, value) in VALUES.into_iter().enumerate() {
            assert_eq!(
                actual.map(|lanes| lanes[lane]),
                apply_operations::<f32>(|_| value).map(|lanes| lanes[0]),
                "{value}"
            );
            assert_eq!(Float::floor(value), value.floor());
        }
        for bits in 0..=u8::MAX {
            let mut column = Column::default();
            Record::store(
                &mut column,
                Append::<W>::new(3, W::Mask::from_bits(bits)),
                W::load(&VALUES),
            );
            let expected: Vec<_> =
                LaneSet::from_bits(bits.into()).into_iter().map(|lane| VALUES[lane]).collect();
            assert_eq!(column.as_slice()[3..][..expected.len()], expected);
        }
    }

    #[test]
    fn vectors_have_the_bits_of_single_lanes() {
        vectorize!(W => check_vectors::<W>());
        #[cfg(target_arch = "x86_64")]
        LEVEL
            .as_sse2()
            .into_iter()
            .for_each(|simd| vectorize!(simd: Sse2, W => check_vectors::<W>()));
    }
}
