//! Equiangular distance sampling (Kulla and Fajardo 2012).

use std::f32::consts::PI;
use std::sync::Arc;

use arrayvec::ArrayVec;
use schemars::JsonSchema;
use serde::Deserialize;

use super::delta_tracking::{get_albedo, get_density, get_weight};
use super::{DeltaTracking, DistanceSample, DistanceSampler};
use crate::Result;
use crate::geometry::Ray;
use crate::light::LightBounds;
use crate::math::{Spectrum, square};
use crate::medium::Uniform;
use crate::plugin::{Case, Plugin};
use crate::scene::MediumEntry;
use crate::walk::{Context, LazyIntersection};

/// `delta-tracking`, except that the camera's first flights through a uniform medium also collide where emitters that stand
/// in it are brightest: the default. That takes the noise out of their halos.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Equiangular {}

/// The most flights that are drawn by the emitters.
const MAX_FRACTION: f32 = 0.7;
/// A guess at the radiance of a surface over the irradiance that it faces.
const SURFACE_RESPONSE: f32 = 0.1;

/// A ray's pass by an emitter.
struct EquiangularSegment {
    /// Where along the ray it is nearest, and how near.
    nearest: f32,
    gap: f32,
    /// The angle of the ray's start as the emitter sees it, and the angle that the ray spans.
    first_angle: f32,
    span: f32,
    /// The fraction of light that gets from the nearest point to the ray's start.
    near_transmittance: f32,
    /// The emitter's intensity, times that share.
    strength: f32,
}

impl EquiangularSegment {
    fn new(emitter: &LightBounds, ray: &Ray, extinction: f32) -> Self {
        let offset = emitter.bounds.centre() - ray.origin;
        let nearest = offset.dot(ray.direction);
        let min_gap = (0.25 * emitter.bounds.size().length()).max(1e-4 * nearest.abs()).max(1e-15);
        let gap = offset.cross(ray.direction).length().max(min_gap);
        let first_angle = (-nearest / gap).atan();
        let near_transmittance = (-extinction * nearest.clamp(0.0, ray.far)).exp();
        let span = ((ray.far - nearest) / gap).atan() - first_angle;
        Self {
            nearest,
            gap,
            first_angle,
            span,
            near_transmittance,
            strength: emitter.intensity * near_transmittance,
        }
    }

    fn irradiance(&self, distance: f32) -> f32 {
        self.strength / (square(self.gap) + square(distance - self.nearest))
    }

    /// The integral of the irradiance along the ray.
    fn total(&self) -> f32 {
        self.strength * self.span / self.gap
    }
}

impl DistanceSampler for Equiangular {
    fn sample_free_flight(
        &self,
        medium_entry: &MediumEntry,
        lazy_intersection: &mut LazyIntersection,
        throughput: Spectrum,
        context: &mut Context,
    ) -> DistanceSample {
        match &medium_entry.uniform {
            Some(medium) if !lazy_intersection.emitters().is_empty() => {
                sample_equiangular(medium, lazy_intersection, throughput, context)
            }
            _ => DeltaTracking {}.sample_free_flight(
                medium_entry,
                lazy_intersection,
                throughput,
                context,
            ),
        }
    }

    fn is_delta_tracking(&self, has_emitters: bool) -> bool {
        !has_emitters
    }
}

#[inline(never)]
fn sample_equiangular(
    medium: &Uniform,
    lazy_intersection: &mut LazyIntersection,
    throughput: Spectrum,
    context: &mut Context,
) -> DistanceSample {
    let (ray, extinction) = (
        Ray { far: lazy_intersection.end(), ..*lazy_intersection.ray() },
        medium.extinction.min_channel(),
    );
    let segments: ArrayVec<EquiangularSegment, 16> = lazy_intersection
        .emitters()
        .iter()
        .take(16)
        .map(|emitter| EquiangularSegment::new(emitter, &ray, extinction))
        .collect();
    let sum = |term: &dyn Fn(&EquiangularSegment) -> f32| segments.iter().map(term).sum::<f32>();
    let total = sum(&EquiangularSegment::total);

    // The emitters get flights as far as their halo outshines the surface behind it, and is not itself hidden.
    let halo = total * (medium.extinction * medium.albedo).mean() / (4.0 * PI);
    let surface = SURFACE_RESPONSE * sum(&|segment| segment.irradiance(ray.far));
    let near_transmittance = sum(&|segment| segment.near_transmittance * segment.total()) / total;
    let equiangular_probability = Some(MAX_FRACTION * near_transmittance * halo / (halo + surface))
        .filter(|equiangular_probability| equiangular_probability.is_normal())
        .unwrap_or(0.0);

    let (channel_probabilities, choice) = (throughput / throughput.sum(), context.stream.next_1d());
    let mut distance = DeltaTracking::sample_distance(
        medium,
        channel_probabilities,
        context.stream.next_depth(),
        context.stream.next_1d(),
    );
    let mut end = (distance >= ray.far).then_some(ray.far);
    if choice < equiangular_probability {
        let mut remainder = choice / equiangular_probability * total;
        for segment in segments.iter().filter(|segment| segment.total() > 0.0) {
            let angle = segment.first_angle + segment.span * (remainder / segment.total()).min(1.0);
            // Clear of the surface at the ray's end, which rounding could put a collision beyond.
            let last = (ray.far - ray.slack(ray.far.min(1e30))).max(0.0);
            (distance, end) =
                ((segment.nearest + segment.gap * angle.tan()).clamp(0.0, last), None);
            remainder -= segment.total();
            if remainder < 0.0 {
                break;
            }
        }
    }
    let equiangular_density = if end.is_none() && equiangular_probability > 0.0 {
        equiangular_probability * sum(&|segment| segment.irradiance(distance)) / total
    } else {
        0.0
    };
    let density = get_density(medium, end.unwrap_or(distance), end.is_none());
    let likelihood = ((1.0 - equiangular_probability) * (channel_probabilities * density).sum()
        + equiangular_density)
        .max(f32::MIN_POSITIVE);
    DistanceSample {
        collision: end.is_none().then_some(distance),
        weight: get_weight(density * get_albedo(medium, end.is_none()), likelihood),
    }
}

impl Plugin for Equiangular {
    type Kind = dyn DistanceSampler;
    const NAME: &'static str = "equiangular";

    fn build(self) -> Result<Arc<dyn DistanceSampler>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[])]
    }
}
