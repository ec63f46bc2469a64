//! The plain volumetric path tracer, one path at a time.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Convergence, Estimator, Integrator, Promise};
use crate::Result;
use crate::math::Spectrum;
use crate::plugin::{Case, Plugin};
use crate::scene::PathClass;
use crate::walk::{Context, Event, Stage, Walk};

/// Volumetric path tracing with next event estimation, MIS and Russian roulette, and nothing else. It traces one path at a
/// time, so it is the fair baseline for an estimator that does too.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TextbookPath {}

impl Estimator for TextbookPath {
    fn promise(&self) -> Promise {
        Promise {
            convergence: Convergence::Unbiased,
            misses: &[PathClass::DeltaLightBehindDeltaSurface],
        }
    }

    fn estimate(&self, mut walk: Walk, context: &mut Context) -> Spectrum {
        let mut radiance = Spectrum::ZERO;
        loop {
            let event = walk.advance(context);
            radiance += walk.emitted(&event, context);
            let Event::Vertex(vertex) = &event else { return radiance };
            radiance += walk.direct_light(vertex, context);
            if walk.scatter(vertex, context).is_none() {
                return radiance;
            }
        }
    }
}

impl Integrator for TextbookPath {
    fn start(&self, _stage: &Stage) -> Result<Box<dyn Estimator>> {
        Ok(Box::new(Self {}))
    }
}

impl Plugin for TextbookPath {
    type Kind = dyn Integrator;
    const NAME: &'static str = "textbook-path";

    fn build(self) -> Result<Arc<dyn Integrator>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[])]
    }
}
