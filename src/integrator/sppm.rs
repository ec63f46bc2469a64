//! Stochastic progressive photon mapping (Hachisuka and Jensen 2009), in the memoryless form of Knaus and
//! Zwicker 2011, for surfaces and media.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::photons::{History, Layer, Progressive, Query, SHARP, Scope};
use super::whitted::emission_ahead;
use super::{Convergence, Estimator, Integrator, Pass, Promise, Schedule};
use crate::Result;
use crate::math::Spectrum;
use crate::plugin::{Case, Claim, Plugin, Positive};
use crate::sampler::Density;
use crate::walk::{Context, Event, Stage, Walk, Work};

/// Stochastic progressive photon mapping. Shadow rays bring direct light and photons the rest. It sees all the
/// light, and its blur vanishes as passes are added.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sppm {
    /// Multiplies every gathering radius. Less gives less blur and more noise.
    pub(super) radius_scale: Positive,
}

impl Default for Sppm {
    fn default() -> Self {
        Self { radius_scale: Positive(1.0) }
    }
}

struct SppmEstimator {
    photons: Progressive,
    has_delta_lights: bool,
}

impl Estimator for SppmEstimator {
    fn promise(&self) -> Promise {
        Promise { convergence: Convergence::Consistent, misses: &[] }
    }

    fn schedule(&self) -> Schedule {
        Schedule::Passes
    }

    fn gathers_emerging_photons(&self) -> bool {
        true
    }

    fn prepare(&mut self, pass: &Pass) -> Work {
        self.photons.prepare(pass)
    }

    fn estimate(&self, mut walk: Walk, context: &mut Context) -> Spectrum {
        let mut radiance = Spectrum::ZERO;
        // If the path's last smooth vertex has gathered its caustics, a light that it finds through delta lobes is one of them.
        let (mut gathered, mut caustic) = (false, false);
        loop {
            let event = walk.advance(context);
            if !caustic {
                radiance += walk.emitted(&event, context);
            }
            let Event::Vertex(vertex) = &event else { return radiance };
            if walk.pass(vertex, context) {
                continue;
            }
            let (mut focused, mut diffused) = (None, None);
            if vertex.is_smooth() {
                radiance += walk.direct_light(vertex, context);
                let query = Query::new(&walk, vertex, Layer::at(vertex, History::Focused));
                // Where photons are too sparse for the medium, they bring only the light that the path cannot find.
                focused = self.photons.gather_if_resolved(&query, context);
                radiance += focused.unwrap_or_else(|| match self.has_delta_lights {
                    true => {
                        self.photons.gather(&Query { delta_lights_only: true, ..query }, context)
                    }
                    false => Spectrum::ZERO,
                });
                if let Some(layer) = Layer::beneath(vertex) {
                    radiance += self.photons.gather(&Query { layer, ..query }, context);
                }
                let broad =
                    Query { layer: Layer::at(vertex, History::Diffused), sharpest: SHARP, ..query };
                diffused = focused.and_then(|_| self.photons.gather_if_resolved(&broad, context));
                radiance += diffused.unwrap_or(Spectrum::ZERO);
            }
            match walk.scatter(vertex, context) {
                None => return radiance,
                Some(Density::Smooth(density)) if diffused.is_some() && density <= SHARP => {
                    return radiance + emission_ahead(walk, context);
                }
                Some(Density::Smooth(_)) => (gathered, caustic) = (focused.is_some(), false),
                Some(Density::Delta(_)) => caustic = gathered,
            }
        }
    }
}

impl Integrator for Sppm {
    fn start(&self, stage: &Stage) -> Result<Box<dyn Estimator>> {
        Ok(Box::new(SppmEstimator {
            photons: Progressive::new(stage, Scope::All, self.radius_scale.0),
            has_delta_lights: stage.scene.lights.iter().any(|light| light.is_delta()),
        }))
    }
}

impl Plugin for Sppm {
    type Kind = dyn Integrator;
    const NAME: &'static str = "sppm";

    fn build(self) -> Result<Arc<dyn Integrator>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[Claim::OnlyBlurs, Claim::FindsNarrowBeams])]
    }
}
