//! Photons in a medium whose mean free path is far below their spacing, such as milk in a glass.
//!
//! All the light that the camera sees of such a medium lies in a thin layer under its boundary. A kernel that resolves the
//! mean free path finds no photon, and a wider one leaves the layer wherever the boundary curves. So this kernel is wide along
//! the boundary and follows it: it is a beam estimate in which each photon's depth is traced back to the boundary.

use std::f32::consts::PI;
use std::ops::ControlFlow;

use glam::Vec3A;

use super::kernel::{MIN_NORMAL_COSINE, Reservoir, count_trials, is_segment_clear};
use super::{Maps, Query};
use crate::geometry::{Ray, SurfacePoint};
use crate::math::{Frame, Spectrum};
use crate::medium::Uniform;
use crate::sampler::warp;
use crate::walk::{Context, Defect, Technique};

/// Photons beyond this optical depth are left out. They carry less than 10⁻⁴ of the light.
const MAX_OPTICAL_DEPTH: f32 = 9.3;
/// How far the boundary may recede or advance along the ray within the kernel, in radii.
const MAX_RELIEF: f32 = 2.0;
/// The height of the route between two points of the boundary over their distance. It clears any convex arc whose normals agree.
const ROUTE_HEIGHT: f32 = 0.25;

/// The part of a medium's boundary around the point where a camera ray enters it.
struct Patch {
    /// That point, just outside the medium.
    centre: Vec3A,
    /// The normal there, towards the camera.
    normal: Vec3A,
    /// The ray's direction.
    direction: Vec3A,
    radius: f32,
}

impl Patch {
    /// Whether `point` has a similar normal and lies within the kernel's extent along the ray.
    fn is_near(&self, point: &SurfacePoint) -> bool {
        let outward = point.normal * -point.normal.dot(self.direction).signum();
        outward.dot(self.normal) > MIN_NORMAL_COSINE
            && (point.position - self.centre).dot(self.direction).abs() < MAX_RELIEF * self.radius
    }

    /// Whether no surface parts `point` from the centre, outside the medium.
    fn is_connected_to(&self, point: Vec3A, context: &mut Context) -> bool {
        let apex = self.centre.midpoint(point)
            + self.normal * (ROUTE_HEIGHT * self.centre.distance(point));
        is_segment_clear(self.centre, apex, context) && is_segment_clear(point, apex, context)
    }
}

/// The first surface that `ray` hits, and its distance.
fn find_surface(ray: &Ray, context: &mut Context) -> Option<(SurfacePoint, f32)> {
    context.work.rays += 1;
    let geometry = &context.scene.geometry;
    geometry.closest(ray).map(|hit| (geometry.surface(ray, &hit), hit.distance))
}

impl Maps {
    /// The in-scattered radiance at the path's first collision in `medium`, averaged over the depth of that collision and over a
    /// disk of `radius` across the ray, times the path's throughput. Nothing, unless the path's ray starts on a boundary.
    pub(super) fn gather_boundary_layer(
        &self,
        query: &Query,
        medium: &Uniform,
        radius: f32,
        context: &mut Context,
    ) -> Option<Spectrum> {
        let (ray, extinction) = (query.walk.ray, medium.extinction);
        let (start, direction) = (ray.precise_at(0.0), ray.direction);
        let entry_distance = ray.slack(0.0).max(0.01 / extinction.max_channel());
        let (entry, _) = find_surface(&Ray::segment(start, -direction, entry_distance), context)?;
        let normal = entry.normal * -entry.normal.dot(direction).signum();
        let patch = Patch { centre: entry.leave(normal), normal, direction, radius };
        let max_depth =
            (MAX_OPTICAL_DEPTH / extinction.min_channel()).min(2.0 * context.scene.radius());
        let thickness = find_surface(&Ray::segment(start, direction, max_depth), context)
            .map_or(max_depth, |(_, distance)| distance);

        let scatterings_left = context.scene.max_depth.saturating_sub(query.walk.depth);
        let mut stream = context.stream.aside();
        let mut reservoir = Reservoir::new(stream.next_1d());
        let relief = MAX_RELIEF * radius;
        let axis = Ray::segment(ray.at(-relief), direction, thickness + 2.0 * relief);
        self.layers[query.layer].search_along(&axis, radius, |photon| {
            if photon.depth() < scatterings_left
                && let Some((point, depth)) = find_surface(
                    &Ray::segment(photon.precise_position(), -direction, thickness),
                    context,
                )
                && patch.is_near(&point)
            {
                let scattered = photon.weight() * query.vertex.eval(photon.prev()).value;
                reservoir.add(point.leave(-direction), scattered * medium.transmittance(depth));
            }
        });
        if !reservoir.selected.is_some_and(|point| patch.is_connected_to(point, context)) {
            return Some(Spectrum::ZERO);
        }

        // The reciprocal of the fraction of the disk that projects onto the patch.
        let (frame, geometry) = (Frame::around(direction), &context.scene.geometry);
        let trial_count = count_trials(|| {
            let offset =
                frame.to_world((warp::disk(stream.next_2d()) * radius).extend(-relief).into());
            let probe = Ray::segment(patch.centre + offset, direction, 2.0 * relief);
            let flow = geometry.crossings(&probe, |hit| {
                let point = geometry.surface(&probe, &hit);
                let counts = patch.is_near(&point)
                    && patch.is_connected_to(point.leave(-direction), context);
                if counts { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
            flow.is_break()
        });
        // The density of a collision at depth t, given that there is one, is σ exp(-σt) / (1 - exp(-σ thickness)).
        let normalisation = extinction
            .map(|sigma| if sigma > 0.0 { -sigma / (-sigma * thickness).exp_m1() } else { 0.0 });
        let area = PI
            * radius
            * radius
            * Defect::BoundaryLayerSize.select(context.stage.parts.defect, 1.4, 1.0);
        let radiance = self.density(reservoir.sum * normalisation * trial_count, area);
        Some(context.add_contribution(Technique::Photons, query.walk.throughput * radiance))
    }
}
