//! Whitted's ray tracing, with gathering rays to light what is inside glass or ice.

use std::num::NonZeroU32;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::whitted::{direct, specular_tree, through_media};
use super::{Convergence, Estimator, Integrator, Promise};
use crate::Result;
use crate::math::Spectrum;
use crate::plugin::{Case, Plugin};
use crate::sampler::Density;
use crate::scene::PathClass;
use crate::walk::{Context, Event, Stage, Vertex, Walk};

/// `whitted`, but the first diffuse or rough hit inside a refractive object sends gathering rays, which find
/// broad lights through its surface. Outside such objects there is no interreflection, and media only dim.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Gather {
    /// The rays sent from that first hit. Each later hit sends one.
    rays: NonZeroU32,
}

impl Default for Gather {
    fn default() -> Self {
        Self { rays: NonZeroU32::new(16).expect("16 is not 0") }
    }
}

impl Gather {
    fn shade<'a>(
        &self,
        mut walk: Walk,
        vertex: &Vertex<'a>,
        context: &mut Context<'a>,
    ) -> Spectrum {
        if walk.interiors.region().ior == context.scene.surroundings.ior {
            return direct(walk, vertex, context);
        }
        let rays = self.rays.get();
        walk.direct_light(vertex, context)
            + context.fork(rays, |context| {
                let mut ray = walk.split(rays);
                // The specular tree follows the delta lobes.
                match ray.scatter(vertex, context) {
                    Some(Density::Smooth(_)) => follow_ray(ray, context),
                    _ => Spectrum::ZERO,
                }
            })
    }
}

/// The light that a gathering ray finds, going on by one ray from each hit.
fn follow_ray(mut walk: Walk, context: &mut Context) -> Spectrum {
    let mut radiance = Spectrum::ZERO;
    loop {
        let (event, _) = through_media(&mut walk, context);
        radiance += walk.emitted(&event, context);
        let Event::Vertex(vertex) = &event else { return radiance };
        radiance += walk.direct_light(vertex, context);
        if walk.scatter(vertex, context).is_none() {
            return radiance;
        }
    }
}

impl Estimator for Gather {
    fn promise(&self) -> Promise {
        Promise {
            convergence: Convergence::Unbiased,
            misses: &[
                PathClass::IndirectOutsideGlass,
                PathClass::DeltaLightBehindDeltaSurface,
                PathClass::MediumScattering,
            ],
        }
    }

    fn estimate(&self, walk: Walk, context: &mut Context) -> Spectrum {
        specular_tree(walk, context, &through_media, &|walk, vertex, context| {
            self.shade(walk, vertex, context)
        })
    }
}

impl Integrator for Gather {
    fn start(&self, _stage: &Stage) -> Result<Box<dyn Estimator>> {
        Ok(Box::new(self.clone()))
    }
}

impl Plugin for Gather {
    type Kind = dyn Integrator;
    const NAME: &'static str = "gather";

    fn build(self) -> Result<Arc<dyn Integrator>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[])]
    }
}
