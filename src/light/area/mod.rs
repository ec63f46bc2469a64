//! Shapes that emit the same radiance from every point of their front, in every direction.

mod ellipsoid;
mod flat;

pub(super) use ellipsoid::Ellipsoid;
pub(super) use flat::Flat;
use flat::Outline;
use glam::{DVec3, Vec2, Vec3A};

use super::{Found, Incident, Light, LightBounds, LightPoint, Reach, Receiver, Source};
use crate::geometry::{Form, Placement};
use crate::math::simd::{Float, Layout, Vector};
use crate::math::{Frame, Spectrum};
use crate::sampler::{Density, warp};

/// The light of each primitive of a shape that is not a sphere.
pub(super) fn list_flat_lights(placement: &Placement, radiance: Spectrum) -> Vec<Area<Flat>> {
    let create = |outline, corner, edges| Area {
        patch: Flat::new(placement, outline, corner, edges),
        radiance,
    };
    match &placement.form {
        Form::Sphere => Vec::new(),
        Form::Disk => vec![create(Outline::Disk, DVec3::ZERO, [DVec3::X, DVec3::Y])],
        Form::Quad => vec![create(
            Outline::Parallelogram,
            DVec3::new(-1.0, -1.0, 0.0),
            [2.0 * DVec3::X, 2.0 * DVec3::Y],
        )],
        Form::Mesh(mesh) => {
            let corners = mesh
                .triangles
                .iter()
                .map(|&triangle| mesh.corners(triangle).map(|corner| corner.as_dvec3()));
            corners.map(|[a, b, c]| create(Outline::Triangle, a, [b - a, c - a])).collect()
        }
    }
}

/// The light of a shape that is a sphere.
pub(super) fn create_spherical_light(
    placement: &Placement,
    radiance: Spectrum,
) -> Option<Area<Ellipsoid>> {
    matches!(placement.form, Form::Sphere)
        .then(|| Area { patch: Ellipsoid::new(placement), radiance })
}

/// A point of a patch, with its outward normal.
#[derive(Clone, Copy)]
pub(super) struct PatchPoint<F: Layout = f32> {
    position: F::Vector,
    normal: F::Vector,
}

impl<F: Float> PatchPoint<F> {
    /// A point just in front of it, which a ray can end at without touching the patch. `magnitude` is the sum of the ray's
    /// length and the patch's [magnitude](PatchKernel::get_magnitude).
    #[inline(always)]
    fn get_clear_point(&self, magnitude: F) -> F::Vector {
        self.position + self.normal * (magnitude * (8.0 * f32::EPSILON))
    }

    /// Its `radiance` as `viewer` receives it, if it was sampled with this `density` per steradian.
    #[inline(always)]
    fn illuminate(
        &self,
        viewer: F::Vector,
        radiance: Spectrum<F>,
        density: F,
        magnitude: F,
    ) -> LightPoint<F> {
        let offset = self.position - viewer;
        let is_valid = offset.dot(self.normal).simd_lt(0.0)
            & density.simd_ge(f32::MIN_POSITIVE)
            & density.simd_is_finite();
        LightPoint {
            direction: offset.normalize(),
            position: self.get_clear_point(magnitude + offset.length()),
            normal: self.normal,
            weight: radiance * density.recip(),
            density: F::select(is_valid, density, 0.0),
        }
    }
}

/// How the geometry of an area light is sampled from a point.
pub(super) trait PatchKernel<F: Float>: Sized {
    /// The same geometry in a single lane.
    type Scalar: Patch;

    /// Calls `get_patch` with the index of each lane.
    fn gather<'a>(get_patch: impl Fn(usize) -> &'a Self::Scalar) -> Self;

    /// The size of its coordinates along `normal`, to which their rounding errors are proportional.
    fn get_magnitude(&self, normal: F::Vector) -> F;

    /// Draws a point that may be seen from `viewer`.
    fn sample_visible(&self, viewer: F::Vector, square: [F; 2]) -> PatchPoint<F>;

    /// The density of [`sample_visible`](Self::sample_visible) per steradian, for a point that faces `viewer`.
    fn get_density(&self, viewer: F::Vector, patch_point: PatchPoint<F>) -> F;
}

/// The geometry of an area light.
pub(super) trait Patch: PatchKernel<f32> + Send + Sync + 'static {
    /// Its bounds at radiance 1.
    fn get_light_bounds(&self) -> LightBounds;

    /// Draws any point, with its density per unit of area.
    fn sample_any(&self, square: Vec2) -> (PatchPoint, f32);
}

pub(super) struct Area<P, F = f32> {
    patch: P,
    radiance: Spectrum<F>,
}

impl<F: Float, P: PatchKernel<F>> Area<P, F> {
    /// Calls `get_light` with the index of each lane.
    #[inline(always)]
    pub fn gather<'a>(get_light: impl Fn(usize) -> &'a Area<P::Scalar>) -> Self {
        Self {
            patch: P::gather(|lane| &get_light(lane).patch),
            radiance: Spectrum::from_rows(|lane| get_light(lane).radiance),
        }
    }

    /// [`Light::sample`] for each lane.
    #[inline(always)]
    pub fn sample_lanes(&self, viewer: F::Vector, square: [F; 2]) -> LightPoint<F> {
        let patch_point = self.patch.sample_visible(viewer, square);
        patch_point.illuminate(
            viewer,
            self.radiance,
            self.patch.get_density(viewer, patch_point),
            self.patch.get_magnitude(patch_point.normal),
        )
    }
}

impl<P: Patch> Light for Area<P> {
    fn reach(&self) -> Reach {
        let (get_light_bounds, radiance) = (self.patch.get_light_bounds(), self.radiance.mean());
        Reach::Near(LightBounds {
            intensity: get_light_bounds.intensity * radiance,
            power: get_light_bounds.power * radiance,
            ..get_light_bounds
        })
    }

    fn sample(&self, receiver: &Receiver, square: Vec2) -> Option<Incident> {
        self.sample_lanes(receiver.position, square.into()).to_option()
    }

    fn find(&self, receiver: &Receiver, ray: &Found) -> (Spectrum, f32) {
        if ray.direction.dot(ray.normal) >= 0.0 {
            return (Spectrum::ZERO, 0.0);
        }
        let density = self.patch.get_density(
            receiver.position,
            PatchPoint { position: ray.position, normal: ray.normal },
        );
        (self.radiance, if density.is_normal() { density } else { 0.0 })
    }

    fn source(&self, square: Vec2) -> Option<Source> {
        let (patch_point, density) = self.patch.sample_any(square);
        let position = patch_point
            .get_clear_point(self.patch.get_magnitude(patch_point.normal) + 1e-3 / density.sqrt());
        density.is_normal().then_some(Source::Near {
            position,
            normal: patch_point.normal,
            density: Density::Smooth(density),
        })
    }

    fn departure(&self, normal: Vec3A, direction: Vec3A) -> (Spectrum, f32) {
        let cosine = normal.dot(direction).max(0.0);
        (self.radiance * cosine, warp::cosine_hemisphere_density(cosine))
    }

    fn sample_departure(&self, normal: Vec3A, square: Vec2) -> Vec3A {
        Frame::around(normal).to_world(warp::cosine_hemisphere(square))
    }
}
