//! Radiance from the photons in a ball.
//!
//! Dividing their sum by the ball's whole area or volume lets light through walls and darkens every edge.
//! Here only the part of the ball that is joined to its centre counts. One photon, drawn by its share, is
//! tested for all. The inverse of that part's size is estimated without bias by the number of random points
//! that it takes to hit it (Booth 2007; Qin et al. 2015). So even light is estimated exactly, at any radius.

use std::ops::ControlFlow;

use glam::Vec3A;

use super::{Layer, Located, Maps, Photon, subsurface};
use crate::bsdf::Evaluation;
use crate::geometry::{Hit, Ray};
use crate::math::{Frame, Spectrum};
use crate::sampler::{Stream, warp};
use crate::walk::{Context, Defect, Technique, Vertex, Walk};

/// Few photons arrive within a lobe whose density, per steradian, is above this. The camera path follows it instead.
pub const SHARP: f32 = 2.0;
/// Surfaces whose normals agree less than this are not the same surface.
pub(super) const MIN_NORMAL_COSINE: f32 = 0.7;
/// The height of the higher route to a photon above the tangent plane, over the distance to the photon.
const HIGH_ROUTE_SLOPE: f32 = 0.75;
/// This caps the correction for a sliver. A part that needs many tries seldom has a photon, so the mean cost stays low.
const MAX_TRIAL_COUNT: u32 = 1024;

/// A camera path's request for photons.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    /// The path.
    pub walk: &'a Walk,
    /// Its current vertex, which is smooth.
    pub vertex: &'a Vertex<'a>,
    /// The photons.
    pub layer: Layer,
    /// Photons from directions that the vertex draws with a higher density than this are left out.
    pub sharpest: f32,
    /// Whether only the photons of point, spot and directional lights count.
    pub delta_lights_only: bool,
}

impl<'a> Query<'a> {
    /// Asks for photons from all directions.
    #[inline]
    pub fn new(walk: &'a Walk, vertex: &'a Vertex<'a>, layer: Layer) -> Self {
        Self { walk, vertex, layer, sharpest: f32::INFINITY, delta_lights_only: false }
    }

    /// What a photon sends along the path, and the side of the surface that it is on.
    #[inline]
    fn response(
        &self,
        photon: &Photon,
        get_mis_weight: impl FnOnce(&Evaluation) -> f32,
    ) -> Option<(Spectrum, Vec3A)> {
        if self.delta_lights_only && !photon.has_delta_light() {
            return None;
        }
        let prev = photon.prev();
        let (side, projection) = match self.vertex.surface() {
            None => (prev, 1.0),
            Some(surface) => {
                let side = surface.facing() * surface.facing().dot(prev).signum();
                (
                    side,
                    Some(side.dot(photon.normal())).filter(|&cosine| cosine > MIN_NORMAL_COSINE)?,
                )
            }
        };
        let value = match (self.layer, self.vertex.surface()) {
            (Layer::Emerged, Some(surface)) => Spectrum::splat(subsurface::get_exit_radiance(
                surface.eta(),
                side.dot(self.vertex.prev).max(0.0),
            )),
            _ => {
                let lobe =
                    Some(self.vertex.eval(prev)).filter(|lobe| lobe.density <= self.sharpest)?;
                lobe.value * get_mis_weight(&lobe)
            }
        };
        Some((value * photon.weight() * projection, side))
    }
}

impl<P: Located + AsRef<Photon>> Maps<P> {
    /// The radiance that the photons within `radius` send along the path, times its throughput.
    pub fn gather(&self, query: &Query, radius: f32, context: &mut Context) -> Spectrum {
        self.gather_weighted(query, radius, context, |_, _| 1.0)
    }

    /// The same, for a `get_mis_weight` of each photon that may depend on the scattering towards it.
    pub fn gather_weighted(
        &self,
        query: &Query,
        radius: f32,
        context: &mut Context,
        get_mis_weight: impl Fn(&P, &Evaluation) -> f32,
    ) -> Spectrum {
        let (walk, vertex) = (query.walk, query.vertex);
        let scatterings_left = context.scene.max_depth.saturating_sub(walk.depth);
        let mut reservoir = Reservoir::new(context.stream.next_1d());
        self.layers[query.layer].search(vertex.position, radius * radius, |stored, _| {
            let photon = stored.as_ref();
            let response = query
                .response(photon, |lobe| get_mis_weight(stored, lobe))
                .filter(|_| photon.depth() < scatterings_left);
            if let Some((light, side)) = response {
                reservoir.add((photon.position(), side), light);
            }
            radius * radius
        });
        let Some((position, side)) = reservoir.selected else { return Spectrum::ZERO };
        let ball = Neighbourhood { walk, vertex, side, radius };
        let defect = context.stage.parts.defect;
        if !Defect::KernelVisibility.select(defect, true, ball.is_connected_to(position, context)) {
            return Spectrum::ZERO;
        }
        let mut stream = context.stream.aside();
        let trial_count = count_trials(|| ball.test_random_point(&mut stream, context));
        let sum = reservoir.sum * Defect::KernelBoundary.select(defect, 1.0, trial_count);
        let density = self.density(
            sum,
            query.layer.get_kernel_size(radius) * Defect::KernelSize.select(defect, 1.05, 1.0),
        );
        context.add_contribution(Technique::Photons, walk.throughput * density)
    }
}

/// Whether no surface lies between two points.
pub(super) fn is_segment_clear(start: Vec3A, end: Vec3A, context: &mut Context) -> bool {
    Ray::towards(start, Vec3A::ZERO, Some(end)).is_none_or(|ray| {
        context.work.shadow_rays += 1;
        !context.scene.geometry.occluded(&ray)
    })
}

/// The number of Bernoulli trials up to the first success: an estimate of the reciprocal of its probability.
pub(super) fn count_trials(mut trial: impl FnMut() -> bool) -> f32 {
    (1..MAX_TRIAL_COUNT).find(|_| trial()).unwrap_or(MAX_TRIAL_COUNT) as f32
}

/// A weighted sum of photons, and one of them drawn in proportion to its weight by reservoir sampling.
pub(super) struct Reservoir<T> {
    pub sum: Spectrum,
    pub selected: Option<T>,
    /// Decides each replacement, and is rescaled to [0, 1) afterwards.
    random_number: f32,
}

impl<T> Reservoir<T> {
    pub fn new(random_number: f32) -> Self {
        Self { sum: Spectrum::ZERO, selected: None, random_number }
    }

    #[inline]
    pub fn add(&mut self, item: T, weight: Spectrum) {
        if weight.sum() > 0.0 {
            self.sum += weight;
            let probability = weight.sum() / self.sum.sum();
            if self.random_number < probability || self.selected.is_none() {
                self.selected = Some(item);
                self.random_number /= probability;
            } else {
                self.random_number = (self.random_number - probability) / (1.0 - probability);
            }
        }
    }
}

/// The points near a vertex whose photons count.
struct Neighbourhood<'a> {
    walk: &'a Walk,
    vertex: &'a Vertex<'a>,
    /// On a surface, the normal of the side in question.
    side: Vec3A,
    radius: f32,
}

impl Neighbourhood<'_> {
    /// Whether an unoccluded route leads from the vertex to `point`. No route crosses any surface, so no light leaks
    /// through a wall, however thin it is and whichever mesh it belongs to.
    ///
    /// The chord of a convex surface lies beneath it, so a point below the tangent plane is reached along that plane
    /// and then down the normal. If that fails, a higher route clears the bumps of a rough surface.
    fn is_connected_to(&self, point: Vec3A, context: &mut Context) -> bool {
        let origin = self.vertex.origin(self.side);
        let Some(surface) = self.vertex.surface() else {
            return is_segment_clear(origin, point, context);
        };
        let distance = origin.distance(point);
        // The end must clear its surface by more than the rounding of the ray's length.
        let rounding = 16.0 * f32::EPSILON * distance;
        let point = point + self.side * rounding;
        let depth = (origin - point).dot(self.side);
        let is_clear_via = |height: f32, context: &mut Context| {
            let corner = point + self.side * height;
            // The segments overlap, so that rounding leaves no gap at the corner for a sheet to lie in.
            let overlap = rounding + 4.0 * f32::EPSILON * corner.abs().max_element();
            let beyond = corner + (corner - origin).normalize_or_zero() * overlap;
            is_segment_clear(origin, beyond, context) && is_segment_clear(corner, point, context)
        };
        let is_low_route_clear = if depth > surface.point().offset {
            is_clear_via(depth + rounding, context)
        } else {
            is_segment_clear(origin, point, context)
        };
        is_low_route_clear || is_clear_via(depth.max(0.0) + HIGH_ROUTE_SLOPE * distance, context)
    }

    /// Whether a photon could count at a random point of the ball, or of the surface over a random point of the disc.
    fn test_random_point(&self, stream: &mut Stream, context: &mut Context) -> bool {
        let (scene, centre, radius) = (context.scene, self.vertex.position, self.radius);
        let Some(surface) = self.vertex.surface() else {
            let point =
                centre + warp::sphere(stream.next_2d()) * (radius * stream.next_1d().cbrt());
            let medium_entry = self.walk.interiors.medium_entry(scene);
            return medium_entry
                .is_some_and(|medium_entry| !medium_entry.scattering(point).is_black())
                && self.is_connected_to(point, context);
        };
        let across = warp::disk(stream.next_2d());
        let height =
            radius * (1.0 - across.length_squared()).max(0.0).sqrt() + surface.point().offset;
        let top = Frame::around(self.side).to_world((across * radius).extend(height).into());
        let probe = Ray::segment(centre + top, -self.side, 2.0 * height);
        context.work.shadow_rays += 1;
        let test = |hit: Hit| {
            let point = scene.geometry.surface(&probe, &hit);
            let lifted = point.leave(self.side) + self.side * surface.point().offset;
            let counts = point.normal.dot(self.side).abs() > MIN_NORMAL_COSINE
                && scene.material(hit.shape).lobes.smooth
                && self.is_connected_to(lifted, context);
            if counts { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        scene.geometry.crossings(&probe, test).is_break()
    }
}
