//! Light tracing (Dutré, Lafortune and Willems 1993): paths start at the lights, and every vertex is shown to the camera.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::photons::{Scope, Source};
use super::{Convergence, Estimator, Integrator, Promise, Schedule};
use crate::Result;
use crate::geometry::Ray;
use crate::math::Spectrum;
use crate::plugin::{Case, Claim, Plugin};
use crate::scene::PathClass;
use crate::walk::parts::DistanceSample;
use crate::walk::{Context, Emitter, SampleBatch, Stage, Transport, Walk, Wavefront};

/// Light tracing. It is unbiased and good at caustics, but smooth glass and mirrors come out black.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LightTracer {}

struct Tracer {
    emitter: Emitter,
}

impl Estimator for Tracer {
    fn promise(&self) -> Promise {
        Promise {
            convergence: Convergence::Unbiased,
            misses: &[PathClass::SeenThroughDeltaSurface],
        }
    }

    fn schedule(&self) -> Schedule {
        Schedule::Splats
    }

    fn estimate(&self, walk: Walk, context: &mut Context) -> Spectrum {
        SampleBatch::estimate_one(walk, context, |batch, context| {
            self.estimate_batch(batch, context)
        })
    }

    fn is_batched(&self) -> bool {
        true
    }

    fn estimate_batch(&self, batch: &mut SampleBatch, context: &mut Context) {
        let mut wavefront = Wavefront::new(context, Transport::Light, batch.samples.len());
        while wavefront.load_block(|sample, context| {
            context.stream.seek(batch.samples[sample].address.fork(1));
            self.emitter.emit(context)
        }) {
            let vertices = wavefront.advance();
            let connected = wavefront.connect_to_camera(vertices);
            wavefront.add_splats(connected);
            wavefront.scatter(vertices);
        }
        wavefront.finish(batch);
        add_visible_emission(batch, context);
    }
}

/// Adds the light of the emitters that the camera sees directly, attenuated by the media in between.
fn add_visible_emission(batch: &mut SampleBatch, context: &mut Context) {
    let mut wavefront = Wavefront::new(context, Transport::Camera, batch.samples.len());
    while wavefront.load_camera_block(batch) {
        wavefront.advance_by(
            wavefront.lanes(),
            |_, medium_entry, lazy_intersection, _, context| {
                let segment = Ray { far: lazy_intersection.end(), ..*lazy_intersection.ray() };
                DistanceSample {
                    collision: None,
                    weight: context.transmittance_in(medium_entry, &segment),
                }
            },
        );
        wavefront.add_emission();
    }
    wavefront.finish(batch);
}

impl Integrator for LightTracer {
    fn start(&self, stage: &Stage) -> Result<Box<dyn Estimator>> {
        Ok(Box::new(Tracer { emitter: Source::new(stage, Scope::All).emitter }))
    }
}

impl Plugin for LightTracer {
    type Kind = dyn Integrator;
    const NAME: &'static str = "light";

    fn build(self) -> Result<Arc<dyn Integrator>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[Claim::FindsNarrowBeams])]
    }
}
