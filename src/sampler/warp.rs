//! Maps from the unit square to the shapes that transport samples, each with its density. A `square` is a `Vec2`, or two
//! [`Float`]s.

use std::f32::consts::{FRAC_1_PI, PI};

use glam::Vec2;

use crate::math::safe_sqrt;
use crate::math::simd::{Float, Vector, ln, unit_circle};

/// The density of [`sphere`], per steradian.
pub const SPHERE_DENSITY: f32 = 1.0 / (4.0 * PI);

/// The point at `radius` from the z axis and at `height`, `turns` of the way round.
#[inline(always)]
fn from_cylindrical<F: Float>(radius: F, turns: F, height: F) -> F::Vector {
    let [cosine, sine] = unit_circle(turns);
    Vector::new(cosine * radius, sine * radius, height)
}

/// The direction whose cosine to +z is `cosine`, `turns` of the way round it.
#[inline(always)]
pub fn direction<F: Float>(cosine: F, turns: F) -> F::Vector {
    from_cylindrical(safe_sqrt(cosine.one_minus() * (cosine + 1.0)), turns, cosine)
}

/// A positive number `x` with the density `exp(-x)`.
#[inline(always)]
pub fn exponential<F: Float>(uniform: F) -> F {
    F::from(0.0) - ln(uniform.one_minus())
}

/// A uniform point of the unit disk.
#[inline]
pub fn disk(square: Vec2) -> Vec2 {
    disk_coordinates(square.to_array()).into()
}

/// The coordinates of [`disk`].
#[inline(always)]
pub fn disk_coordinates<F: Float>([x, y]: [F; 2]) -> [F; 2] {
    let point = from_cylindrical(x.sqrt(), y, x);
    [point.x(), point.y()]
}

/// A uniform direction.
#[inline(always)]
pub fn sphere<F: Float>(square: impl Into<[F; 2]>) -> F::Vector {
    let [x, y] = square.into();
    direction((x * 2.0).one_minus(), y)
}

/// A direction above the plane z = 0, in proportion to its cosine.
#[inline(always)]
pub fn cosine_hemisphere<F: Float>(square: impl Into<[F; 2]>) -> F::Vector {
    let [x, y] = square.into();
    from_cylindrical(x.sqrt(), y, x.one_minus().sqrt())
}

/// The density of [`cosine_hemisphere`] at a direction with this cosine to +z.
#[inline(always)]
pub fn cosine_hemisphere_density<F: Float>(cosine: F) -> F {
    cosine.max(0.0) * FRAC_1_PI
}

/// A uniform direction in the cone around +z whose cap has height `1 - cos(half angle)`.
/// The height, unlike the cosine, keeps its precision for narrow cones.
#[inline(always)]
pub fn cone<F: Float>(square: impl Into<[F; 2]>, height: F) -> F::Vector {
    let [x, y] = square.into();
    let drop = x * height;
    from_cylindrical(safe_sqrt(drop * (-drop + 2.0)), y, drop.one_minus())
}

/// The density of [`cone`] inside the cone.
#[inline(always)]
pub fn cone_density<F: Float>(height: F) -> F {
    F::from(0.5 * FRAC_1_PI) / height
}

/// The cap height of the cone whose half angle has this squared sine.
#[inline(always)]
pub fn cone_height<F: Float>(sine_squared: F) -> F {
    sine_squared / (safe_sqrt(sine_squared.one_minus()) + 1.0)
}

/// Two barycentric coordinates of a uniform point of a triangle (Heitz 2019, which keeps strata compact).
#[inline(always)]
pub fn triangle<F: Float>(square: impl Into<[F; 2]>) -> [F; 2] {
    let [x, y] = square.into();
    let shift = x.min(y) * 0.5;
    [x - shift, y - shift]
}
