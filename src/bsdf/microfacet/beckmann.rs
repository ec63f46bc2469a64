//! The Beckmann distribution at roughness 1, where each slope is Gaussian with variance 1/2.

use std::f64::consts::FRAC_2_SQRT_PI;
use std::sync::LazyLock;

use glam::{Vec2, Vec3A, Vec3Swizzles};
use statrs::function::erf::{erf, erf_inv, erfc};

use crate::math::simd::{Vector, exp};
use crate::math::square;

/// The density of facet normals, for a unit normal divided by the roughness.
#[inline(always)]
pub fn normals<V: Vector>(unstretched: V) -> V::Float {
    let cosine_squared = square(unstretched.z());
    exp(-(square(unstretched.x()) + square(unstretched.y())) / cosine_squared)
        / (square(cosine_squared) * std::f32::consts::PI)
}

/// Beyond this cotangent no facet hides another.
const UNMASKED: f32 = 4.0;
const STEPS: usize = 1024;
/// Smith's lambda times the cotangent, which is smooth enough to interpolate to a few parts in a million.
static MASKING: LazyLock<[f32; STEPS + 1]> = LazyLock::new(|| {
    std::array::from_fn(|step| {
        let cotangent = f64::from(UNMASKED) * step as f64 / STEPS as f64;
        (0.5 * (bell(cotangent) - cotangent * erfc(cotangent))) as f32
    })
});

pub fn lambda(tangent_squared: f32) -> f32 {
    let tangent = tangent_squared.sqrt();
    let place = STEPS as f32 / UNMASKED / tangent;
    let step = (place as usize).min(STEPS);
    match MASKING[step..] {
        [before, after, ..] => (before + (after - before) * (place - step as f32)) * tangent,
        _ => 0.0,
    }
}

/// The density of one slope.
fn bell(slope: f64) -> f64 {
    0.5 * FRAC_2_SQRT_PI * (-slope * slope).exp()
}

/// The result is not normalised.
pub fn visible_normal(view: Vec3A, square: Vec2) -> Vec3A {
    const EDGE: f64 = 1.0 - 1e-9;
    let (cosine, sine) = (f64::from(view.z), f64::from(view.xy().length()));
    // A facet that rises towards the viewer with slope x shows the area cos - x sin. In terms of
    // y = erf(x) the running sum of that area is concave, so Newton's method converges from anywhere.
    let (steepest, share) = ((cosine / sine).min(6.0), f64::from(square.x));
    let top = erf(steepest);
    let target = share * (cosine * (1.0 + top) + sine * bell(steepest));
    // The sum is a line for a view from above, and close to a parabola for a grazing one.
    let guess = share + sine * sine * (1.0 - (1.0 - share).sqrt() - share);
    let (mut level, mut slope) = ((1.0 + top) * guess - 1.0, 0.0);
    for _ in 0..24 {
        level = level.clamp(-EDGE, top.min(EDGE));
        slope = erf_inv(level);
        let density = bell(slope);
        let shortfall = target - cosine * (1.0 + level) - sine * density;
        let step = shortfall / (cosine - slope * sine).max(1e-9);
        // A short step can be taken in the slope itself, which saves inverting the level again.
        if step.abs() < 4e-3 * density {
            slope += 0.5 * step / density;
            break;
        }
        level += step;
    }
    let across = erf_inv((2.0 * f64::from(square.y) - 1.0).max(-EDGE));
    let slopes = view.xy().normalize_or(Vec2::X).rotate(Vec2::new(slope as f32, across as f32));
    (-slopes).extend(1.0).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_drawn_slope_has_its_share_of_the_visible_area_below_it() {
        for cosine in [1.0_f32, 0.99, 0.7, 0.3, 0.05, 1e-3, 1e-7] {
            let view = Vec3A::new((1.0 - square(cosine)).sqrt(), 0.0, cosine);
            let whole = 2.0 * f64::from(cosine * (1.0 + lambda(square(view.x / cosine))));
            for share in (0..200).map(|step| step as f32 / 200.0).chain([1e-6, 1.0 - 1e-7]) {
                let slope = -f64::from(visible_normal(view, Vec2::new(share, 0.5)).x);
                let below =
                    f64::from(cosine) * (1.0 + erf(slope)) + f64::from(view.x) * bell(slope);
                approx::assert_abs_diff_eq!(below / whole, f64::from(share), epsilon = 1e-5);
            }
        }
    }
}
