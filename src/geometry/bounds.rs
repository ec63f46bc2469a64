//! Axis-aligned boxes.

use glam::{BVec3A, DAffine3, Vec3A};

use crate::math::simd::{Float, Vector};

/// An axis-aligned box, faces included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// The lowest corner.
    pub min: Vec3A,
    /// The highest corner.
    pub max: Vec3A,
}

impl Bounds {
    /// The box that holds nothing, and that a union ignores.
    pub const EMPTY: Self = Self { min: Vec3A::INFINITY, max: Vec3A::NEG_INFINITY };

    /// The smallest box around `points`.
    #[inline]
    pub fn around(points: impl IntoIterator<Item = Vec3A>) -> Self {
        points.into_iter().fold(Self::EMPTY, Self::grow)
    }

    /// The smallest box that holds both.
    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// The smallest box that also holds `point`.
    #[inline]
    pub fn grow(self, point: Vec3A) -> Self {
        Self { min: self.min.min(point), max: self.max.max(point) }
    }

    /// This box with every face moved outwards by `margin`.
    #[inline]
    pub fn padded(self, margin: f32) -> Self {
        Self { min: self.min - margin, max: self.max + margin }
    }

    /// The box around this one's transformed corners.
    pub fn transformed(self, transform: &DAffine3) -> Self {
        if self.is_empty() {
            return self;
        }
        let corner = |i: u8| {
            Vec3A::select(BVec3A::new(i & 1 != 0, i & 2 != 0, i & 4 != 0), self.max, self.min)
        };
        Self::around((0..8).map(|i| transform.transform_point3(corner(i).as_dvec3()).as_vec3a()))
    }

    /// Whether the box holds no point at all.
    #[inline]
    pub fn is_empty(&self) -> bool {
        !self.min.cmple(self.max).all()
    }

    /// Whether `point` is inside or on a face.
    #[inline]
    pub fn contains(&self, point: Vec3A) -> bool {
        (self.min.cmple(point) & point.cmple(self.max)).all()
    }

    /// [`contains`](Self::contains) for each lane.
    #[inline(always)]
    pub fn contains_lanes<V: Vector>(&self, point: V) -> <V::Float as Float>::Mask {
        (V::from(self.min) - point)
            .max_element()
            .max((point - V::from(self.max)).max_element())
            .simd_le(0.0)
    }

    /// Whether the boxes share a point.
    #[inline]
    pub fn overlaps(&self, other: &Self) -> bool {
        self.min.max(other.min).cmple(self.max.min(other.max)).all()
    }

    /// The middle of the box.
    #[inline]
    pub fn centre(&self) -> Vec3A {
        (self.min + self.max) * 0.5
    }

    /// The lengths of the sides; zero for an empty box.
    #[inline]
    pub fn size(&self) -> Vec3A {
        (self.max - self.min).max(Vec3A::ZERO)
    }

    /// The largest absolute coordinate along each axis, to which rounding errors are proportional.
    #[inline]
    pub fn magnitude(&self) -> Vec3A {
        self.min.abs().max(self.max.abs())
    }

    /// Half the surface area, to which the chance that a ray crosses the box is proportional.
    #[inline]
    pub fn half_area(&self) -> f32 {
        let size = self.size();
        size.dot(Vec3A::new(size.y, size.z, size.x))
    }
}
