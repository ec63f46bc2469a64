//! Free-flight distances by delta tracking, with colour handled as in spectral tracking (Kutz et al. 2017).

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{DistanceSample, DistanceSampler, Tracker, TrackingState};
use crate::Result;
use crate::geometry::Ray;
use crate::math::Spectrum;
use crate::math::simd::{Float, Mask};
use crate::medium::{Medium, Uniform};
use crate::plugin::{Case, Plugin};
use crate::sampler::{SampleGroup, Stream};
use crate::scene::MediumEntry;
use crate::walk::{Context, LazyIntersection};

/// Collides in proportion to transmittance times extinction: in closed form in a uniform medium, and by
/// null collisions in a varying one. Channels count by the path's throughput, so their sum never grows.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DeltaTracking {}

impl DistanceSampler for DeltaTracking {
    fn sample_free_flight(
        &self,
        medium_entry: &MediumEntry,
        lazy_intersection: &mut LazyIntersection,
        throughput: Spectrum,
        context: &mut Context,
    ) -> DistanceSample {
        match &medium_entry.uniform {
            Some(uniform) => Self::sample_homogeneous(
                uniform,
                lazy_intersection,
                throughput,
                &mut context.stream,
            ),
            None => {
                sample_heterogeneous(&*medium_entry.medium, lazy_intersection, throughput, context)
            }
        }
    }

    fn is_delta_tracking(&self, _has_emitters: bool) -> bool {
        true
    }
}

impl DeltaTracking {
    /// A flight through a uniform medium. It flies by one channel's extinction, and weighs by the mixture of all.
    #[inline]
    pub fn sample_homogeneous(
        medium: &Uniform,
        lazy_intersection: &mut LazyIntersection,
        throughput: Spectrum,
        stream: &mut Stream,
    ) -> DistanceSample {
        let distance =
            Self::sample_distance(medium, throughput, stream.next_depth(), stream.next_1d());
        let end = lazy_intersection.end_within(distance);
        let weight =
            Self::get_distance_weight(medium, throughput, end.unwrap_or(distance), end.is_none());
        DistanceSample { collision: end.is_none().then_some(distance), weight }
    }

    /// The start of a ray through a varying medium.
    #[inline(always)]
    pub(in crate::walk) fn start<F: Float>(
        throughput: Spectrum<F>,
        numbers: &SampleGroup<F>,
    ) -> TrackingState<F> {
        TrackingState::new(throughput, 0.0.into(), numbers.first)
    }

    /// The distance of this optical `depth`, by the extinction of a channel that `choice` draws in proportion to `throughput`.
    #[inline(always)]
    pub(in crate::walk) fn sample_distance<F: Float>(
        medium: &Uniform<F>,
        throughput: Spectrum<F>,
        depth: F,
        choice: F,
    ) -> F {
        let (target, mut extinction, mut below) =
            (choice * throughput.sum(), medium.extinction[0], throughput[0]);
        for channel in 1..Spectrum::CHANNELS {
            let is_reached = below.simd_le(target) & throughput[channel].simd_gt(0.0);
            extinction = F::select(is_reached, medium.extinction[channel], extinction);
            below = below + throughput[channel];
        }
        F::select(extinction.simd_gt(0.0), depth / extinction, f32::INFINITY)
    }

    /// The weight of a flight of this `length` that [`sample_distance`](Self::sample_distance) has drawn.
    #[inline(always)]
    pub(in crate::walk) fn get_distance_weight<F: Float>(
        medium: &Uniform<F>,
        throughput: Spectrum<F>,
        length: F,
        collides: F::Mask,
    ) -> Spectrum<F> {
        // This is exact in a grey medium, where rounding would otherwise build up over a million collisions.
        let (is_grey, albedo) = (medium.extinction.is_grey(), get_albedo(medium, collides));
        if !(!is_grey).any() {
            return albedo;
        }
        let density = get_density(medium, length, collides);
        let likelihood = (throughput / throughput.sum() * density).sum();
        Spectrum::select(is_grey, albedo, get_weight(density * albedo, likelihood))
    }
}

/// The fraction of a path's light that the end of a flight keeps.
#[inline(always)]
pub(super) fn get_albedo<F: Float>(medium: &Uniform<F>, collides: F::Mask) -> Spectrum<F> {
    Spectrum::select(collides, medium.albedo, Spectrum::splat(1.0.into()))
}

/// Each channel's true density of a collision at `length`, or its probability of getting that far.
#[inline(always)]
pub(super) fn get_density<F: Float>(
    medium: &Uniform<F>,
    length: F,
    collides: F::Mask,
) -> Spectrum<F> {
    medium.transmittance(length)
        * Spectrum::select(collides, medium.extinction, Spectrum::splat(1.0.into()))
}

/// `value` over `likelihood`. A channel that carries nothing may have a far larger density, and must not overflow.
#[inline(always)]
pub(super) fn get_weight<F: Float>(value: Spectrum<F>, likelihood: F) -> Spectrum<F> {
    (value / likelihood).min(Spectrum::splat(f32::MAX.into()))
}

fn sample_heterogeneous(
    medium: &dyn Medium,
    lazy_intersection: &mut LazyIntersection,
    throughput: Spectrum,
    context: &mut Context,
) -> DistanceSample {
    let ray = Ray { far: lazy_intersection.end(), ..*lazy_intersection.ray() };
    let mut state = DeltaTracking::start(throughput, &context.stream.next_group());
    let collision = Tracker::Delta.track(medium, &ray, &mut state, context);
    DistanceSample {
        collision,
        weight: collision
            .map_or(state.weight, |distance| state.weight * medium.albedo(ray.at(distance))),
    }
}

impl Plugin for DeltaTracking {
    type Kind = dyn DistanceSampler;
    const NAME: &'static str = "delta-tracking";

    fn build(self) -> Result<Arc<dyn DistanceSampler>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[])]
    }
}
