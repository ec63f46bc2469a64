//! The case of eight lanes, on the best instruction set of the processor.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};
use std::sync::LazyLock;

use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x8, f64x8, i32x8, mask32x8, u16x16, u32x8};

use glam::Vec4;

use super::scalar::inline_methods;
use super::{Double, Float, Layout, Mask, Uint, Vector3, WIDTH};

/// The instruction set of this processor.
pub(crate) static LEVEL: LazyLock<Level> = LazyLock::new(Level::new);

/// Evaluates `$body` with the type `$wide` as the [`Float`] of eight lanes, compiled for the instruction set of this processor.
/// Elsewhere, only a function that is given a token of the type `S` may name [`Wide<S>`].
macro_rules! vectorize {
    ($wide:ident => $body:expr) => {{
        let level = *$crate::math::simd::LEVEL;
        #[cfg(target_arch = "x86_64")]
        let result = if let Some(simd) = level.as_avx512() {
            $crate::math::simd::vectorize!(simd: Avx512, $wide => $body)
        } else if let Some(simd) = level.as_avx2() {
            $crate::math::simd::vectorize!(simd: Avx2, $wide => $body)
        } else {
            let simd = level.as_sse2().expect("every x86-64 processor has SSE2");
            $crate::math::simd::vectorize!(simd: Sse2, $wide => $body)
        };
        #[cfg(target_arch = "aarch64")]
        let result = {
            let simd = level.as_neon().expect("every AArch64 processor has NEON");
            $crate::math::simd::vectorize!(simd: Neon, $wide => $body)
        };
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        let result = {
            let (simd, _) = (fearless_simd::Fallback::new(), level);
            $crate::math::simd::vectorize!(simd: Fallback, $wide => $body)
        };
        result
    }};
    ($simd:ident: $token:ident, $wide:ident => $body:expr) => {{
        type $wide = $crate::math::simd::Wide<fearless_simd::$token>;
        fearless_simd::Simd::vectorize($simd, #[inline(always)] || $body)
    }};
}
pub(crate) use vectorize;

/// The proof that the processor supports `S`, so that constants need not be given one.
#[inline(always)]
fn get_token<S: Simd>() -> S {
    const { assert!(size_of::<S>() == 0) };
    // SAFETY: the types of this file are named only where a token of the type `S` has been obtained.
    unsafe { std::mem::zeroed() }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Wide<S: Simd>(f32x8<S>);

#[derive(Clone, Copy, Debug)]
pub(crate) struct WideDouble<S: Simd>(f64x8<S>);

#[derive(Clone, Copy, Debug)]
pub(crate) struct WideUint<S: Simd>(u32x8<S>);

#[derive(Clone, Copy)]
pub(crate) struct WideMask<S: Simd>(mask32x8<S>);

macro_rules! forward {
    ($name:ident($vector:ident of $element:ty): $($operator:ident $method:ident),*) => {
        impl<S: Simd> From<$element> for $name<S> {
            #[inline(always)]
            fn from(value: $element) -> Self {
                Self($vector::splat(get_token(), value))
            }
        }

        $(impl<S: Simd> $operator for $name<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        })*
    };
    ($name:ident with $element:ty: $($operator:ident $method:ident),*) => {
        $(impl<S: Simd> $operator<$element> for $name<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: $element) -> Self {
                Self(self.0.$method(other))
            }
        })*
    };
}
forward!(Wide(f32x8 of f32): Add add, Sub sub, Mul mul, Div div);
forward!(Wide with f32: Add add, Sub sub, Mul mul, Div div);
forward!(WideDouble(f64x8 of f64): Add add, Sub sub, Mul mul, Div div);
forward!(WideUint(u32x8 of u32): BitAnd bitand, BitOr bitor, BitXor bitxor);
forward!(WideUint with u32: Shl shl, Shr shr);
forward!(WideMask(mask32x8 of bool): BitAnd bitand, BitOr bitor, BitXor bitxor);

impl<S: Simd> Neg for Wide<S> {
    type Output = Self;

    inline_methods! { fn neg(self) -> Self { Self(-self.0) } }
}

impl<S: Simd> Neg for WideDouble<S> {
    type Output = Self;

    inline_methods! { fn neg(self) -> Self { Self(-self.0) } }
}

impl<S: Simd> Double for WideDouble<S> {
    type Float = Wide<S>;

    inline_methods! {
        fn widen(value: Wide<S>) -> Self {
            let (low, high) = value.0.widen();
            Self(low.combine(high))
        }
        fn narrow(self) -> Wide<S> {
            let (low, high) = self.0.split();
            Wide(low.narrow(high))
        }
        fn sqrt(self) -> Self { Self(self.0.sqrt()) }
    }
}

impl<S: Simd> Not for WideMask<S> {
    type Output = Self;

    inline_methods! { fn not(self) -> Self { Self(!self.0) } }
}

impl<S: Simd> Layout for Wide<S> {
    type Uint = WideUint<S>;
    type Vector = Vector3<Self>;
}

/// Whether the minimum and maximum instructions return their second operand if either is NaN.
const HAS_X86_EXTREMA: bool = cfg!(target_arch = "x86_64");

impl<S: Simd> Float for Wide<S> {
    const LANES: usize = WIDTH;
    type Mask = WideMask<S>;
    type Double = WideDouble<S>;
    type DoubleVector = Vector3<WideDouble<S>>;

    inline_methods! {
        fn from_fn(get: impl FnMut(usize) -> f32) -> Self { Self(f32x8::from_fn(get_token(), get)) }
        fn from_rows(mut get_row: impl FnMut(usize) -> Vec4) -> [Self; 4] {
            let mut rows = [Vec4::ZERO; WIDTH];
            for (lane, row) in rows.iter_mut().enumerate() {
                *row = get_row(lane);
            }
            #[cfg(target_arch = "x86_64")]
            if let Some(avx2) = get_token::<S>().level().as_avx2() {
                let [x, y, z, w] = &super::avx2::transpose(avx2, rows);
                return [Self::load(x), Self::load(y), Self::load(z), Self::load(w)];
            }
            std::array::from_fn(|index| Self::from_fn(|lane| rows[lane][index]))
        }
        fn load(values: &[f32; WIDTH]) -> Self { Self(f32x8::load_array_ref(get_token(), values)) }
        fn to_array(self) -> [f32; WIDTH] { self.0.to_array() }
        fn compress(self, mask: Self::Mask) -> Self { Self(self.0.compress(mask.0)) }
        fn permute(self, order: Self::Uint) -> Self {
            #[cfg(target_arch = "x86_64")]
            if let Some(avx2) = get_token::<S>().level().as_avx2() {
                return Self::load(&super::avx2::permute(avx2, self.to_array(), order.to_array()));
            }
            Self(self.0.swizzle_dyn(order.wrapping_mul(0x0404_0404_u32).wrapping_add(0x0302_0100_u32).0.to_bytes()))
        }
        fn lane(self, index: usize) -> f32 { self.0.to_array()[index] }
        fn select(mask: Self::Mask, if_true: impl Into<Self>, if_false: impl Into<Self>) -> Self {
            Self(mask.0.select(if_true.into().0, if_false.into().0))
        }
        fn sqrt(self) -> Self { Self(self.0.sqrt()) }
        fn reduce_max(self) -> f32 { self.0.reduce_max() }
        fn floor(self) -> Self { Self(self.0.floor()) }
        fn abs(self) -> Self { Self(self.0.abs()) }
        fn copysign(self, sign: Self) -> Self { Self(self.0.copysign(sign.0)) }
        fn min(self, other: impl Into<Self>) -> Self {
            let other = other.into();
            if HAS_X86_EXTREMA { Self(self.0.min(other.0)) } else { Self::select(self.simd_lt(other), self, other) }
        }
        fn max(self, other: impl Into<Self>) -> Self {
            let other = other.into();
            if HAS_X86_EXTREMA { Self(self.0.max(other.0)) } else { Self::select(self.simd_gt(other), self, other) }
        }
        fn simd_lt(self, other: impl Into<Self>) -> Self::Mask { WideMask(self.0.simd_lt(other.into().0)) }
        fn simd_le(self, other: impl Into<Self>) -> Self::Mask { WideMask(self.0.simd_le(other.into().0)) }
        fn simd_eq(self, other: impl Into<Self>) -> Self::Mask { WideMask(self.0.simd_eq(other.into().0)) }
        fn to_bits(self) -> Self::Uint { WideUint(self.0.bitcast()) }
        fn from_bits(bits: Self::Uint) -> Self { Self(bits.0.bitcast()) }
        fn to_uint(self) -> Self::Uint { WideUint(self.0.to_int::<i32x8<S>>().bitcast()) }
    }
}

impl<S: Simd> Mask for WideMask<S> {
    inline_methods! {
        fn to_bits(self) -> u8 { self.0.to_bitmask() as u8 }
        fn from_bits(bits: u8) -> Self { Self(mask32x8::from_bitmask(get_token(), bits.into())) }
        fn from_fn(mut get: impl FnMut(usize) -> bool) -> Self {
            WideUint::from_fn(|lane| get(lane).into()).simd_eq(1_u32)
        }
    }
}

impl<S: Simd> Uint<Wide<S>> for WideUint<S> {
    inline_methods! {
        fn from_fn(get: impl FnMut(usize) -> u32) -> Self { Self(u32x8::from_fn(get_token(), get)) }
        fn lane(self, index: usize) -> u32 { self.0.to_array()[index] }
        fn to_array(self) -> [u32; WIDTH] { self.0.to_array() }
        fn wrapping_add(self, other: impl Into<Self>) -> Self { Self(self.0 + other.into().0) }
        fn wrapping_mul(self, other: impl Into<Self>) -> Self { Self(self.0 * other.into().0) }
        fn add_halves(self, other: impl Into<Self>) -> Self {
            Self((self.0.bitcast::<u16x16<S>>() + other.into().0.bitcast::<u16x16<S>>()).bitcast())
        }
        fn mul_halves(self, other: impl Into<Self>) -> Self {
            Self((self.0.bitcast::<u16x16<S>>() * other.into().0.bitcast::<u16x16<S>>()).bitcast())
        }
        fn simd_min(self, other: impl Into<Self>) -> Self { Self(self.0.min(other.into().0)) }
        fn reverse_bits(self) -> Self { Self(self.0.reverse_bits()) }
        fn simd_eq(self, other: impl Into<Self>) -> WideMask<S> { WideMask(self.0.simd_eq(other.into().0)) }
        fn simd_gt(self, other: impl Into<Self>) -> WideMask<S> { WideMask(self.0.simd_gt(other.into().0)) }
        fn to_float(self) -> Wide<S> { Wide(self.0.bitcast::<i32x8<S>>().to_float()) }
        fn select(mask: WideMask<S>, if_true: impl Into<Self>, if_false: impl Into<Self>) -> Self {
            Self(mask.0.select(if_true.into().0, if_false.into().0))
        }
    }
}
