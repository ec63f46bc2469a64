//! Rays.

use glam::{DVec3, Vec3A};

use crate::math::simd::{Double, DoubleVector, Float, Layout, Vector, record};

/// A point held to about 48 bits, as the sum of two single-precision vectors (Dekker 1971).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PrecisePoint<F: Layout = f32> {
    /// The nearest single-precision point.
    pub position: F::Vector,
    /// The exact point minus `position`.
    pub residual: F::Vector,
}

impl<F: Float> PrecisePoint<F> {
    /// The nearest to a double-precision point.
    #[inline(always)]
    pub fn from_exact(exact: F::DoubleVector) -> Self {
        let position = exact.narrow();
        Self { position, residual: (exact - DoubleVector::widen(position)).narrow() }
    }

    /// `base + displacement`, with an error proportional to `displacement` and not to `base`.
    #[inline(always)]
    pub fn from_sum(base: F::Vector, displacement: F::Vector) -> Self {
        let position = base + displacement;
        Self { position, residual: displacement - (position - base) }
    }
}

impl From<Vec3A> for PrecisePoint {
    #[inline(always)]
    fn from(position: Vec3A) -> Self {
        Self { position, residual: Vec3A::ZERO }
    }
}

impl From<DVec3> for PrecisePoint {
    #[inline(always)]
    fn from(exact: DVec3) -> Self {
        Self::from_exact(exact)
    }
}

/// A half-open line. Hits lie at distances in `(0, far)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ray<F: Layout = f32> {
    /// Where the ray starts, rounded to single precision.
    pub origin: F::Vector,
    /// Unit direction of travel.
    pub direction: F::Vector,
    /// Where the ray ends; may be infinite.
    pub far: F,
    /// The exact origin minus `origin`. Hit distances and hit points include it.
    pub residual: F::Vector,
}
record!(Ray: origin, direction, far, residual);

impl<F: Float> Ray<F> {
    /// A ray that ends at the distance `far`.
    #[inline(always)]
    pub fn from_point(origin: PrecisePoint<F>, direction: F::Vector, far: F) -> Self {
        Self { origin: origin.position, direction, far, residual: origin.residual }
    }

    /// The ray to `end`, or if it `is_unbounded` for ever along `direction`.
    #[inline(always)]
    pub fn to_point(
        origin: PrecisePoint<F>,
        direction: F::Vector,
        end: F::Vector,
        is_unbounded: F::Mask,
    ) -> Self {
        let offset = end - origin.position;
        let direction = Vector::select(is_unbounded, direction, offset / offset.length());
        Self::from_point(origin, direction, F::select(is_unbounded, f32::INFINITY, offset.length()))
    }

    /// The ray that best follows a double-precision line. Rounding the unit `direction` turns the line about its point
    /// nearest to the rendering origin, so a ray from far away still arrives at the right point of the scene.
    #[inline(always)]
    pub fn from_line(origin: F::DoubleVector, direction: F::DoubleVector, far: F) -> Self {
        let (rounded, pivot_distance) =
            (direction.narrow(), (-origin.dot(direction).narrow()).max(0.0));
        let shift = (direction - DoubleVector::widen(rounded)) * Double::widen(pivot_distance);
        Self::from_point(PrecisePoint::from_exact(origin + shift), rounded, far)
    }

    /// The origin in double precision.
    #[inline(always)]
    pub fn exact_origin(&self) -> F::DoubleVector {
        F::DoubleVector::widen(self.origin) + DoubleVector::widen(self.residual)
    }

    /// How far the ray can be traced in single precision. The error of traversal is proportional to the origin's
    /// coordinates, so a ray that approaches the rendering origin from far away is traced in several segments, each of
    /// which divides the remaining distance by at most 256.
    #[inline(always)]
    pub fn precise_length(&self) -> F {
        let (approach, moment) =
            (-self.origin.dot(self.direction), self.origin.cross(self.direction));
        let is_distant =
            approach.simd_gt(0.0) & (moment.dot(moment) * 4096.0).simd_lt(approach * approach);
        F::select(
            is_distant,
            approach - (approach / 256.0).max(moment.length() * 16.0),
            f32::INFINITY,
        )
    }

    /// The point at `distance` along the ray, also if that step is shorter than the spacing of floats at the origin.
    #[inline(always)]
    pub fn precise_at(&self, distance: F) -> PrecisePoint<F> {
        PrecisePoint::from_sum(self.origin, self.direction * distance + self.residual)
    }
}

impl Ray {
    /// A ray without an end.
    #[inline]
    pub fn new(origin: impl Into<PrecisePoint>, direction: Vec3A) -> Self {
        Self::segment(origin, direction, f32::INFINITY)
    }

    /// A ray that ends at the distance `far`.
    #[inline(always)]
    pub fn segment(origin: impl Into<PrecisePoint>, direction: Vec3A, far: f32) -> Self {
        Self::from_point(origin.into(), direction, far)
    }

    /// The ray to `end`, unless that is its origin, or without one for ever along `direction`.
    #[inline]
    pub fn towards(
        origin: impl Into<PrecisePoint>,
        direction: Vec3A,
        end: Option<Vec3A>,
    ) -> Option<Self> {
        Some(Self::to_point(origin.into(), direction, end.unwrap_or_default(), end.is_none()))
            .filter(|ray| ray.far > 0.0)
    }

    /// The part of the ray beyond `distance`, on exactly the same line.
    pub fn skip(&self, distance: f32) -> Self {
        let origin = self.exact_origin() + self.direction.as_dvec3() * f64::from(distance);
        Self::segment(origin, self.direction, self.far - distance)
    }

    /// The point at `distance` along the ray.
    #[inline]
    pub fn at(&self, distance: f32) -> Vec3A {
        self.origin + self.direction * distance
    }
}

impl<F: Float> Ray<F> {
    /// How close to a hit at `distance` another must be for the two surfaces to count as touching.
    #[inline(always)]
    pub fn slack(&self, distance: F) -> F {
        slack(self.reach(), distance)
    }

    /// The origin's largest coordinate.
    #[inline(always)]
    pub(super) fn reach(&self) -> F {
        self.origin.abs().max_element()
    }
}

/// [`Ray::slack`], given [`Ray::reach`].
#[inline(always)]
pub(super) fn slack<F: Float>(reach: F, distance: F) -> F {
    (reach + distance) * 2e-5
}
