//! One triangle, in double precision. Its single-precision corners are then as good as exact, so a hit's distance
//! is right to its last bit however large or thin the triangle, and ray offsets can be tiny.

use glam::{DVec2, DVec3};

use super::Ray;
use crate::math::simd::{Double, DoubleVector, Float};

#[derive(Clone, Copy)]
pub struct Triangle<F: Float = f32> {
    pub corner: F::DoubleVector,
    /// From `corner` to the second and the third corner.
    pub edges: [F::DoubleVector; 2],
    /// Twice the area long.
    pub normal: F::DoubleVector,
}

impl<F: Float> Triangle<F> {
    #[inline(always)]
    pub fn new<V: DoubleVector<Float = F>>([a, b, c]: [V; 3]) -> Self
    where
        F: Float<DoubleVector = V>,
    {
        Self { corner: a, edges: [b - a, c - a], normal: (b - a).cross(c - a) }
    }

    /// Where the ray's line meets the triangle's plane.
    #[inline(always)]
    pub fn distance(&self, ray: &Ray<F>) -> F {
        let direction = F::DoubleVector::widen(ray.direction);
        ((self.corner - ray.exact_origin()).dot(self.normal) / direction.dot(self.normal)).narrow()
    }

    /// The weights of the two edges where the line through `origin` meets the plane (Möller and Trumbore 1997).
    #[inline(always)]
    pub fn get_plane_weights(
        &self,
        origin: F::DoubleVector,
        direction: F::DoubleVector,
    ) -> [F::Double; 2] {
        let moment = (origin - self.corner).cross(direction);
        let scale = F::Double::from(1.0) / direction.dot(self.normal);
        [-moment.dot(self.edges[1]) * scale, moment.dot(self.edges[0]) * scale]
    }

    #[inline(always)]
    pub fn at(&self, [first, second]: [F::Double; 2]) -> F::DoubleVector {
        self.corner + self.edges[0] * first + self.edges[1] * second
    }
}

impl Triangle {
    /// Whether there is anything to hit.
    pub fn has_area(&self) -> bool {
        self.normal != DVec3::ZERO && self.normal.is_finite()
    }

    pub fn list_corners(&self) -> [DVec3; 3] {
        [self.corner, self.corner + self.edges[0], self.corner + self.edges[1]]
    }
}

impl std::fmt::Debug for Triangle {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.list_corners().fmt(formatter)
    }
}

/// Whether these weights of the two edges give a point of the triangle.
#[inline(always)]
pub fn is_inside<F: Float>([first, second]: [F::Double; 2]) -> F::Mask {
    let rest = F::Double::from(1.0) - (first + second);
    first.narrow().simd_ge(0.0) & second.narrow().simd_ge(0.0) & rest.narrow().simd_ge(0.0)
}

/// Weights of a nearby point of the triangle.
pub fn clamp_weights(weights: [f64; 2]) -> [f64; 2] {
    let weights = DVec2::from(weights).max(DVec2::ZERO).min(DVec2::ONE);
    (weights / weights.element_sum().max(1.0)).into()
}
