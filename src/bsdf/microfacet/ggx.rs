//! The GGX distribution at roughness 1, where the facets form a hemisphere.

use std::f32::consts::FRAC_1_PI;

use crate::math::simd::{Float, Vector};
use crate::math::square;
use crate::sampler::warp;

/// The density of facet normals, for a unit normal divided by the roughness.
#[inline(always)]
pub fn normals<V: Vector>(unstretched: V) -> V::Float {
    V::Float::from(FRAC_1_PI) / square(unstretched.dot(unstretched))
}

#[inline(always)]
pub fn lambda<F: Float>(tangent_squared: F) -> F {
    ((tangent_squared + 1.0).sqrt() - 1.0) * 0.5
}

/// A hemisphere mirrors a beam evenly over a spherical cap (Dupuy and Benyoub 2023). The result is not normalised.
#[inline(always)]
pub fn visible_normal<F: Float>(view: F::Vector, square: [F; 2]) -> F::Vector {
    warp::cone(square, view.z() + 1.0) + view
}
