//! Bidirectional path tracing (Lafortune and Willems 1993; Veach and Guibas 1994), on surfaces and in media.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::Result;
use crate::integrator::photons::{Scope, Source};
use crate::integrator::{Convergence, Estimator, Integrator, Promise, Schedule};
use crate::math::Spectrum;
use crate::plugin::{Case, Claim, Plugin};
use crate::scene::PathClass;
use crate::walk::{Context, Mis, SampleBatch, Stage, Walk};

/// Bidirectional path tracing. It is unbiased and sees all that `path` or `light` does. It suits caustics in plain
/// view and hidden emitters, but gains nothing for what is lit and seen through glass.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bdpt {}

struct BdptEstimator {
    mis: Mis,
}

impl Estimator for BdptEstimator {
    fn promise(&self) -> Promise {
        Promise {
            convergence: Convergence::Unbiased,
            misses: &[PathClass::DeltaLightBetweenDeltaSurfaces],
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
        super::estimate_batch(&self.mis, &(), batch, context);
    }
}

impl Integrator for Bdpt {
    fn start(&self, stage: &Stage) -> Result<Box<dyn Estimator>> {
        Ok(Box::new(BdptEstimator {
            mis: Mis::new(stage, Source::new(stage, Scope::All).emitter)?,
        }))
    }
}

impl Plugin for Bdpt {
    type Kind = dyn Integrator;
    const NAME: &'static str = "bdpt";

    fn build(self) -> Result<Arc<dyn Integrator>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[Claim::FindsNarrowBeams])]
    }
}
