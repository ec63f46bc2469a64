//! Ray marching: the light that a medium scatters into a ray, summed over points along it.

use std::ops::ControlFlow;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::geometry::Ray;
use crate::math::Spectrum;
use crate::plugin::Positive;
use crate::walk::{Context, Event, Segment, Vertex, Walk};

/// The default step is this fraction of the shortest mean free path along the ray...
const OPTICAL_STEP: f32 = 0.5;
/// ...or of the stretch of medium, if that is less.
const MAX_FRACTION: f32 = 0.25;
/// Roulette ends a march that has less than this fraction of its light left.
const ROULETTE_TRANSMITTANCE: f32 = 0.1;

/// Where a march puts its points. Both ways are unbiased at any step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Marching {
    /// At equal steps, from a random offset.
    #[default]
    Fixed,
    /// At random steps whose mean is in proportion to the local mean free path (Jensen 2001).
    Adaptive,
}

/// A way of marching.
#[derive(Clone, Copy)]
pub(super) struct Marcher {
    pub marching: Marching,
    /// The step where the medium is densest.
    pub step: Option<Positive>,
}

impl Marcher {
    /// Moves `walk` to the next surface, and sums what `shade` makes of the points on the way.
    pub fn advance<'a>(
        &self,
        walk: &mut Walk,
        context: &mut Context<'a>,
        shade: &impl Fn(Walk, &Vertex<'a>, &mut Context<'a>) -> Spectrum,
    ) -> (Event<'a>, Spectrum) {
        let mut radiance = Spectrum::ZERO;
        let event = walk.advance_to_surface(context, |segment, context| {
            if segment.medium_entry.scatters && segment.walk.may_scatter(context) {
                radiance += context.fork(1, |context| self.march(segment, context, shade));
            }
        });
        (event, radiance)
    }

    fn march<'a>(
        &self,
        segment: &Segment<'a>,
        context: &mut Context<'a>,
        shade: &impl Fn(Walk, &Vertex<'a>, &mut Context<'a>) -> Spectrum,
    ) -> Spectrum {
        let (medium_entry, ray) = (segment.medium_entry, segment.walk.ray);
        let (mut start, mut end, mut densest) = (f32::INFINITY, 0.0_f32, 0.0_f32);
        medium_entry.medium.spans(&ray, &mut |span| {
            if span.majorant > 0.0 {
                (start, end, densest) =
                    (start.min(span.start), span.end, densest.max(span.majorant));
            }
            ControlFlow::Continue(())
        });
        if start >= end {
            return Spectrum::ZERO;
        }
        let default = (OPTICAL_STEP / densest).min(MAX_FRACTION * (end - start));
        let step = self.step.map_or(default, |step| step.0);
        // A channel that never scatters must not keep the march going.
        let scatters = medium_entry.uniform.map_or(Spectrum::ONE, |uniform| {
            (uniform.extinction * uniform.albedo).map(|rate| f32::from(rate > 0.0))
        });
        // Distances are summed in double precision, so that a short step still moves a long march on.
        let gap = |context: &mut Context, fixed: f32| match self.marching {
            Marching::Fixed => f64::from(step * fixed),
            Marching::Adaptive => f64::from(step * context.stream.next_depth()),
        };
        let offset = context.stream.next_1d();
        let mut next = f64::from(start) + gap(context, offset);
        let (mut radiance, mut transmittance, mut reached) = (Spectrum::ZERO, Spectrum::ONE, start);
        while next < f64::from(end) {
            let distance = next as f32;
            next += gap(context, 1.0);
            let position = ray.at(distance);
            context.work.density_lookups += u64::from(medium_entry.uniform.is_none());
            // Thinning the steps of the densest place leaves those of the local density.
            let extinction = medium_entry.medium.extinction(position);
            let probability = match self.marching {
                Marching::Fixed => f32::from(!extinction.is_black()),
                Marching::Adaptive => (extinction.max_channel() / densest).min(1.0),
            };
            if probability < 1.0 && context.stream.next_1d() >= probability {
                continue;
            }
            let stretch = Ray { origin: ray.at(reached), far: distance - reached, ..ray };
            transmittance *= context.transmittance_in(medium_entry, &stretch);
            reached = distance;
            let survival = (transmittance * scatters).max_channel() / ROULETTE_TRANSMITTANCE;
            if survival < 1.0 {
                if context.stream.next_1d() >= survival {
                    break;
                }
                transmittance /= survival;
            }
            let mut walk = segment.walk;
            let scattering = extinction * medium_entry.medium.albedo(position);
            walk.throughput *= transmittance * scatters * scattering * (step / probability);
            if let Some(vertex) = segment.vertex_at(distance) {
                radiance += shade(walk, &vertex, context);
            }
        }
        radiance
    }
}
