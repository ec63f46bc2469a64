//! Recursive ray tracing (Whitted 1980).

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Convergence, Estimator, Integrator, Promise};
use crate::Result;
use crate::math::Spectrum;
use crate::plugin::{Case, Plugin};
use crate::sampler::Density;
use crate::scene::PathClass;
use crate::walk::{Context, Event, Stage, Vertex, Walk};

/// The tree of mirror reflections and refractions, with direct light at its diffuse and rough leaves. Media only
/// dim. There is no interreflection, and what is inside glass gets no light from outside.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Whitted {}

/// Follows every delta lobe from `walk` on, and sums what `shade` makes of each vertex. Roulette prunes the tree.
///
/// `advance` moves a branch to its next vertex, and returns any light that it met on the way.
pub(super) fn specular_tree<'a>(
    mut walk: Walk,
    context: &mut Context<'a>,
    advance: &impl Fn(&mut Walk, &mut Context<'a>) -> (Event<'a>, Spectrum),
    shade: &impl Fn(Walk, &Vertex<'a>, &mut Context<'a>) -> Spectrum,
) -> Spectrum {
    let mut radiance = Spectrum::ZERO;
    loop {
        let (event, on_the_way) = advance(&mut walk, context);
        radiance += on_the_way + walk.emitted(&event, context);
        let Event::Vertex(vertex) = &event else { return radiance };
        if vertex.is_smooth() {
            radiance += shade(walk, vertex, context);
        }
        // The strongest branch goes on in this loop. The others have at most half the weight, so recursion stays shallow.
        let mut strongest: Option<Walk> = None;
        vertex.delta_lobes(|lobe| {
            let mut branch = walk;
            if branch.follow(vertex, &lobe, context) {
                if let Some(known) = &mut strongest {
                    if branch.weight() > known.weight() {
                        std::mem::swap(known, &mut branch);
                    }
                    radiance +=
                        context.fork(1, |context| specular_tree(branch, context, advance, shade));
                }
                strongest.get_or_insert(branch);
            }
        });
        let Some(next) = strongest else { return radiance };
        walk = next;
    }
}

/// Moves to the next surface, dimmed by the media on the way.
pub(super) fn through_media<'a>(
    walk: &mut Walk,
    context: &mut Context<'a>,
) -> (Event<'a>, Spectrum) {
    (walk.advance_to_surface(context, |_, _| {}), Spectrum::ZERO)
}

/// The light that reaches a vertex straight from the lights: one light sample and one scattered ray, with MIS.
pub(super) fn direct<'a>(
    mut walk: Walk,
    vertex: &Vertex<'a>,
    context: &mut Context<'a>,
) -> Spectrum {
    let sampled = walk.direct_light(vertex, context);
    match walk.scatter(vertex, context) {
        Some(Density::Smooth(_)) => sampled + emission_ahead(walk, context),
        _ => sampled,
    }
}

/// The light that a path finds by going straight on.
pub(super) fn emission_ahead(mut walk: Walk, context: &mut Context) -> Spectrum {
    let mut radiance = Spectrum::ZERO;
    loop {
        let (event, _) = through_media(&mut walk, context);
        radiance += walk.emitted(&event, context);
        if !matches!(&event, Event::Vertex(vertex) if walk.pass(vertex, context)) {
            return radiance;
        }
    }
}

impl Estimator for Whitted {
    fn promise(&self) -> Promise {
        Promise {
            convergence: Convergence::Unbiased,
            misses: &[PathClass::Indirect, PathClass::MediumScattering],
        }
    }

    fn estimate(&self, walk: Walk, context: &mut Context) -> Spectrum {
        specular_tree(walk, context, &through_media, &direct)
    }
}

impl Integrator for Whitted {
    fn start(&self, _stage: &Stage) -> Result<Box<dyn Estimator>> {
        Ok(Box::new(Self {}))
    }
}

impl Plugin for Whitted {
    type Kind = dyn Integrator;
    const NAME: &'static str = "whitted";

    fn build(self) -> Result<Arc<dyn Integrator>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[])]
    }
}
