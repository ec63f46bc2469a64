//! The exponential, the logarithm, and the trigonometric functions, without a library call or a branch.

use std::f32::consts::{FRAC_1_SQRT_2, LOG2_E, SQRT_2, TAU};

use super::{Float, Uint};

/// ln 2 in two parts. The first has nine bits, so its product with an exponent is exact.
const LN_2_PARTS: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
const MANTISSA_BITS: u32 = 23;

/// The polynomial with these coefficients, from the constant term up.
#[inline(always)]
fn evaluate_polynomial<F: Float, const N: usize>(x: F, coefficients: [f32; N]) -> F {
    let mut sum = F::from(coefficients[N - 1]);
    for &coefficient in coefficients[..N - 1].iter().rev() {
        sum = sum * x + coefficient;
    }
    sum
}

/// e to the power of `x`, to a relative error of 2e-7. It is 0 below -87, and saturates above 88.
#[inline(always)]
pub fn exp<F: Float>(x: F) -> F {
    // Adding this rounds to an integer, which is then in the low bits.
    const ROUNDER: f32 = (3 << (MANTISSA_BITS - 1)) as f32;
    let clamped = x.max(-87.0).min(88.0);
    let shifted = clamped * LOG2_E + ROUNDER;
    let exponent = shifted - ROUNDER;
    let reduced = clamped - exponent * LN_2_PARTS[0] - exponent * LN_2_PARTS[1];
    let series =
        [1.0, 1.0, 1.0 / 2.0, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0, 1.0 / 720.0, 1.0 / 5040.0];
    let power = F::from_bits(shifted.to_bits().wrapping_add(127) << MANTISSA_BITS);
    F::select(x.simd_lt(-87.0), 0.0, evaluate_polynomial(reduced, series) * power)
}

/// The natural logarithm of a positive normal number, to a relative error of 3e-7.
#[inline(always)]
pub fn ln<F: Float>(x: F) -> F {
    // x = 2^exponent mantissa, with the mantissa from √½ to √2.
    let lowest = FRAC_1_SQRT_2.to_bits();
    let bits = x.to_bits().wrapping_add(1_f32.to_bits() - lowest);
    let exponent = (bits >> MANTISSA_BITS).to_float() - 127.0;
    let mantissa = F::from_bits((bits & ((1 << MANTISSA_BITS) - 1).into()).wrapping_add(lowest));
    // Its logarithm is twice the inverse hyperbolic tangent of this ratio.
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let series =
        evaluate_polynomial(ratio * ratio, [2.0, 2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0, 2.0 / 9.0]);
    exponent * LN_2_PARTS[0] + (exponent * LN_2_PARTS[1] + ratio * series)
}

/// The point `[cos, sin]` of the unit circle after `turns` whole turns, for `turns` from 0 to 1.
#[inline(always)]
pub fn unit_circle<F: Float>(turns: F) -> [F; 2] {
    [compute_negative_cosine(turns - 0.5), compute_negative_cosine(turns - 0.75)]
}

/// -cos(2π `turns`), as the sine of an angle within a quarter turn, where a Taylor series of degree 11 is exact in `f32`.
#[inline(always)]
fn compute_negative_cosine<F: Float>(turns: F) -> F {
    let angle = (turns.abs().min(turns.abs().one_minus()) - 0.25) * TAU;
    let series =
        [1.0, -1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0, -1.0 / 39_916_800.0];
    angle * evaluate_polynomial(angle * angle, series)
}

/// The inverse of [`unit_circle`] for any multiple of its point, to an error of 2e-7. It is 0 at the origin.
#[inline(always)]
pub fn get_turns<F: Float>(x: F, y: F) -> F {
    // The arctangent of the ratio, or beyond a sixteenth of a turn that of its angle less an eighth.
    let (low, high) = (x.abs().min(y.abs()), x.abs().max(y.abs()).max(f32::MIN_POSITIVE));
    let is_reduced = low.simd_gt(high * (SQRT_2 - 1.0));
    let ratio = F::select(is_reduced, low - high, low) / F::select(is_reduced, low + high, high);
    let series = [1.0, -1.0 / 3.0, 1.0 / 5.0, -1.0 / 7.0, 1.0 / 9.0, -1.0 / 11.0, 1.0 / 13.0];
    let turns = ratio * evaluate_polynomial(ratio * ratio, series) * TAU.recip()
        + F::select(is_reduced, 0.125, 0.0);
    let turns = F::select(y.abs().simd_gt(x.abs()), -turns + 0.25, turns);
    let turns = F::select(x.simd_lt(0.0), -turns + 0.5, turns);
    F::select(y.simd_lt(0.0), turns.one_minus(), turns)
}

#[cfg(test)]
mod tests {
    use approx::{assert_abs_diff_eq, assert_relative_eq};

    use super::*;
    use crate::math::simd::vectorize;

    fn list_steps(start: f32, end: f32) -> impl Iterator<Item = f32> {
        (0..=100_000).map(move |step| start + (end - start) * step as f32 / 1e5)
    }

    #[test]
    fn each_function_has_its_stated_error_and_the_same_bits_on_vectors() {
        for x in list_steps(-87.0, 88.0).chain(list_steps(-1e-3, 1e-3)) {
            assert_relative_eq!(
                f64::from(exp(x)),
                f64::from(x).exp(),
                epsilon = 0.0,
                max_relative = 2e-7
            );
            assert_eq!(vectorize!(W => exp(W::from(x)).lane(5)), exp(x));
        }
        assert_eq!([exp(0.0), exp(-1e3), exp(f32::NEG_INFINITY)], [1.0, 0.0, 0.0]);
        for x in list_steps(-87.0, 88.0).map(f32::exp).chain(list_steps(0.5, 1.5)) {
            assert_relative_eq!(
                f64::from(ln(x)),
                f64::from(x).ln(),
                epsilon = 0.0,
                max_relative = 3e-7
            );
            assert_eq!(vectorize!(W => ln(W::from(x)).lane(5)), ln(x));
        }
        for turns in list_steps(0.0, 1.0) {
            let (sin, cos) = (f64::from(turns) * std::f64::consts::TAU).sin_cos();
            assert_abs_diff_eq!(unit_circle(turns)[..], [cos as f32, sin as f32], epsilon = 4e-7);
            assert_abs_diff_eq!(
                get_turns(3.0 * cos as f32, 3.0 * sin as f32),
                turns,
                epsilon = 2e-7
            );
        }
    }
}
