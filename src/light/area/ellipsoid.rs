//! Emitting spheres, stretched or not. They are sampled as the unit sphere, by the cone that it fills.

use glam::{DAffine3, Mat3A, Vec2, Vec3A};

use super::{Patch, PatchKernel, PatchPoint};
use crate::geometry::{Bounds, Placement};
use crate::light::LightBounds;
use crate::math::simd::{Float, Layout, Mask, Vector};
use crate::math::{Frame, safe_sqrt, square};
use crate::sampler::warp;

pub struct Ellipsoid<F: Layout = f32> {
    centre: F::Vector,
    /// The columns of the map from the unit sphere, and of its inverse.
    axes: [F::Vector; 3],
    inverse_axes: [F::Vector; 3],
    /// The radius of the sphere of equal volume. It is negative if the inside emits.
    signed_radius: F,
}

#[inline(always)]
fn transform<V: Vector>([x, y, z]: [V; 3], vector: V) -> V {
    x * vector.x() + y * vector.y() + z * vector.z()
}

#[inline(always)]
fn cube<F: Float>(value: F) -> F {
    value * value * value
}

impl Ellipsoid {
    pub fn new(placement: &Placement) -> Self {
        let DAffine3 { matrix3, translation } = placement.to_world;
        let radius = matrix3.determinant().abs().cbrt() as f32;
        let [axes, inverse_axes] = [matrix3, matrix3.inverse()]
            .map(|matrix| [0, 1, 2].map(|axis| matrix.col(axis).as_vec3a()));
        Self {
            centre: translation.as_vec3a(),
            axes,
            inverse_axes,
            signed_radius: if placement.flip { -radius } else { radius },
        }
    }
}

impl<F: Float> Ellipsoid<F> {
    /// The emitting side's normal at a point of the unit sphere, times the stretch of areas there over the squared radius.
    #[inline(always)]
    fn get_scaled_normal(&self, local: F::Vector) -> F::Vector {
        let [x, y, z] = self.inverse_axes;
        F::Vector::new(x.dot(local), y.dot(local), z.dot(local)) * self.signed_radius
    }

    #[inline(always)]
    fn get_point(&self, local: F::Vector) -> PatchPoint<F> {
        PatchPoint {
            position: self.centre + transform(self.axes, local),
            normal: self.get_scaled_normal(local).normalize(),
        }
    }

    #[inline(always)]
    fn to_local(&self, point: F::Vector) -> F::Vector {
        transform(self.inverse_axes, point - self.centre)
    }

    /// The height of the cone that the emitting side fills, and whether `viewer` is clear of the unit sphere so that there is one.
    #[inline(always)]
    fn get_cone(&self, viewer: F::Vector) -> (F, F::Mask) {
        let distance_squared = viewer.dot(viewer);
        (
            warp::cone_height(distance_squared.recip()),
            self.signed_radius.simd_gt(0.0) & distance_squared.simd_gt(1.0001),
        )
    }
}

impl<F: Float> PatchKernel<F> for Ellipsoid<F> {
    type Scalar = Ellipsoid;

    #[inline(always)]
    fn gather<'a>(get_patch: impl Fn(usize) -> &'a Ellipsoid) -> Self {
        let centre = Vector::from_rows(|lane| get_patch(lane).centre);
        let (mut axes, mut inverse_axes) = ([centre; 3], [centre; 3]);
        for axis in 0..3 {
            axes[axis] = Vector::from_rows(|lane| get_patch(lane).axes[axis]);
            inverse_axes[axis] = Vector::from_rows(|lane| get_patch(lane).inverse_axes[axis]);
        }
        Self {
            centre,
            axes,
            inverse_axes,
            signed_radius: F::from_fn(|lane| get_patch(lane).signed_radius),
        }
    }

    #[inline(always)]
    fn get_magnitude(&self, normal: F::Vector) -> F {
        (self.centre.abs() + self.axes[0].abs() + self.axes[1].abs() + self.axes[2].abs())
            .dot(normal.abs())
    }

    #[inline(always)]
    fn sample_visible(&self, viewer: F::Vector, uniform: [F; 2]) -> PatchPoint<F> {
        let viewer = self.to_local(viewer);
        let (height, has_cone) = self.get_cone(viewer);
        // The near hit of a ray of the cone, from the ray's closest approach to the centre.
        let (ray, distance) = (warp::cone(uniform, height), viewer.length());
        let sine_squared = square(ray.x()) + square(ray.y());
        let approach =
            F::Vector::new(ray.x() * ray.z(), ray.y() * ray.z(), -sine_squared) * distance;
        let hit = approach - ray * safe_sqrt((square(distance) * sine_squared).one_minus());
        let mut local = Frame::<F>::around(-viewer / distance).to_world(hit).normalize();
        if (!has_cone).any() {
            local = Vector::select(has_cone, local, warp::sphere(uniform));
        }
        self.get_point(local)
    }

    #[inline(always)]
    fn get_density(&self, viewer: F::Vector, patch_point: PatchPoint<F>) -> F {
        let offset = patch_point.position - viewer;
        let local_offset = transform(self.inverse_axes, offset);
        let (local_distance, (height, has_cone)) =
            (local_offset.length(), self.get_cone(self.to_local(viewer)));
        let by_area = cube(local_distance) * warp::SPHERE_DENSITY
            / local_offset.dot(self.to_local(patch_point.position)).abs();
        // The second factor is how the linear map spreads solid angle.
        F::select(has_cone, warp::cone_density(height), by_area)
            * cube(offset.length() / (local_distance * self.signed_radius.abs()))
    }
}

impl Patch for Ellipsoid {
    fn get_light_bounds(&self) -> LightBounds {
        let [x, y, z] = self.axes;
        let extent = Mat3A::from_cols(x, y, z).abs() * Vec3A::ONE;
        let bounds = Bounds { min: self.centre - extent, max: self.centre + extent };
        LightBounds::isotropic(bounds, std::f32::consts::PI * square(self.signed_radius))
    }

    fn sample_any(&self, uniform: Vec2) -> (PatchPoint, f32) {
        let local = warp::sphere(uniform);
        let stretch = square(self.signed_radius) * self.get_scaled_normal(local).length();
        (self.get_point(local), warp::SPHERE_DENSITY / stretch)
    }
}
