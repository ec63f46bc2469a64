//! Path tracing with connections to lights through one or two smooth refractions.
//!
//! For an emitter with a size, the solver starts from the straight line (manifold next event estimation: Hanika, Droske and
//! Fascione 2015). A scattered ray that reaches the emitter asks whether the solver would have found its path, and if so
//! the two share it by MIS. No scattered ray finds a delta light, so there the solver starts at random, and the number of
//! further starts that it takes to find the same path again is its weight (specular manifold sampling: Zeltner,
//! Georgiev and Jakob 2020). Both are unbiased.

mod solver;

use std::sync::Arc;

use glam::Vec3A;
use schemars::JsonSchema;
use serde::Deserialize;
use solver::{MAX_REFRACTION_COUNT, ManifoldRay, Target, solve};

use super::photons::{BrightEmitters, specular_bounds};
use super::{Convergence, Estimator, Integrator, Promise};
use crate::Result;
use crate::bsdf::Sample;
use crate::light::{Found, Reach, Receiver, Source};
use crate::math::{Frame, Spectrum};
use crate::plugin::{Case, Plugin};
use crate::sampler::{Density, Stream, warp};
use crate::scene::PathClass;
use crate::walk::{BoundingSphere, Context, Defect, Event, Stage, Technique, Vertex, Walk};

/// `path`, which also samples small emitters through one or two smooth refracting surfaces, bumpy ones included. It is
/// unbiased, and finds point, spot and directional lights behind them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Manifold {}

/// The fraction of lights that is chosen evenly, since refraction can bring light that a straight line would not.
const UNIFORM_PROBABILITY: f32 = 0.1;
/// A path that this many random starts fail to find again is counted too little.
const MAX_TRIAL_COUNT: u32 = 1 << 12;

struct Connector {
    /// The radiance above which an emitter is worth the solver's time.
    threshold: f32,
    specular_bounds: Vec<BoundingSphere>,
}

/// A path's last smooth scattering, if it has only been refracted since.
struct Anchor<'a> {
    walk: Walk,
    vertex: Vertex<'a>,
    direction: Vec3A,
    density: f32,
    refractions: u32,
}

fn probability(light: u32, position: Vec3A, context: &Context) -> f32 {
    let by_importance =
        context.stage.picker.probability(&Receiver { position, ..Receiver::ORIGIN }, light);
    (1.0 - UNIFORM_PROBABILITY) * by_importance
        + UNIFORM_PROBABILITY / context.scene.lights.len() as f32
}

fn pick(position: Vec3A, context: &mut Context) -> Option<u32> {
    let (choice, count) = (context.stream.next_1d(), context.scene.lights.len() as u32);
    if choice < UNIFORM_PROBABILITY {
        return Some(((context.stream.next_1d() * count as f32) as u32).min(count.checked_sub(1)?));
    }
    let receiver = Receiver { position, ..Receiver::ORIGIN };
    Some(context.stage.picker.pick(&receiver, context.stream.next_2d().into())?.0)
}

/// The density, per steradian at `vertex`, with which the solver yields `shot`, which ends as `ray` does.
fn solver_density(
    shot: &ManifoldRay,
    vertex: &Vertex,
    light: u32,
    ray: &Found,
    context: &Context,
) -> f32 {
    probability(light, vertex.position, context)
        * context.scene.lights[light as usize].source_density(ray)
        * shot.spread
}

/// Follows `shot` from `vertex` for real. It gives the throughput at the target, and the last direction.
fn carry(
    mut walk: Walk,
    vertex: &Vertex,
    shot: &ManifoldRay,
    target: Target,
    context: &mut Context,
) -> Option<(Spectrum, Vec3A)> {
    let mut sample =
        Sample { next: shot.frame.normal, weight: Spectrum::ONE, density: Density::Delta(1.0) };
    let mut vertex = vertex.clone();
    for _ in 0..shot.refractions {
        walk.follow(&vertex, &sample, context).then_some(())?;
        vertex = loop {
            let Event::Vertex(next) = walk.advance_to_surface(context, |_, _| {}) else {
                return None;
            };
            if !walk.pass(&next, context) {
                break next;
            }
        };
        let (surface, mut refracted) =
            (vertex.surface().filter(|surface| surface.is_clear())?, None);
        vertex.delta_lobes(|lobe| {
            refracted = refracted.or(Some(lobe).filter(|lobe| surface.is_crossed_by(lobe.next)))
        });
        sample = refracted.filter(|_| walk.may_scatter(context))?;
    }
    let direction = target.direction_from(vertex.position);
    let passing = walk.transmittance_to(&vertex, direction, target.point(), context)?;
    Some((walk.throughput * sample.weight * passing, direction))
}

impl Connector {
    /// A direction near the straight line or towards a lens. Any direction is possible.
    fn random_seed(&self, position: Vec3A, straight: Vec3A, stream: &mut Stream) -> Vec3A {
        let (square, choice) = (stream.next_2d(), stream.next_1d());
        match self.specular_bounds.get((4.0 * choice * self.specular_bounds.len() as f32) as usize)
        {
            Some(lens) => lens.aim_from(position, square),
            None => {
                Frame::around(straight).to_world(warp::cone(square.with_x(square.x.powi(4)), 2.0))
            }
        }
    }

    /// Samples one light from `vertex` through refracting surfaces.
    fn connect(&self, walk: &Walk, vertex: &Vertex, context: &mut Context) -> Option<Spectrum> {
        let index = pick(vertex.position, context)?;
        let light = &context.scene.lights[index as usize];
        let source = light.source(context.stream.next_2d())?;
        let (target, normal, radiance) = match source {
            Source::Near { position, normal, .. } => {
                (Target::Point(position), normal, light.departure(normal, normal).0.mean())
            }
            Source::Distant(beam) => {
                (Target::Direction(beam.direction), Vec3A::ZERO, beam.radiance())
            }
        };
        (light.is_delta() || radiance > self.threshold).then_some(())?;

        let (straight, mut stream) =
            (target.direction_from(vertex.position), context.stream.aside());
        let mut attempt = |context: &mut Context| {
            let seed = if light.is_delta() {
                self.random_seed(vertex.position, straight, &mut stream)
            } else {
                straight
            };
            solve(walk, vertex, target, seed, context)
        };
        let shot = attempt(context)?;
        let lobe = Some(vertex.eval(shot.frame.normal)).filter(|lobe| !lobe.value.is_black())?;
        let (throughput, direction) = carry(*walk, vertex, &shot, target, context)?;
        let emitted = match source {
            Source::Near { density, .. } => light.departure(normal, -direction).0 / density.value(),
            Source::Distant(beam) => beam.weight,
        };
        let light_found =
            Some(throughput * lobe.value * emitted).filter(|light| !light.is_black())?;

        let weight = if light.is_delta() {
            let finds_it = |_: &u32| {
                attempt(context).is_some_and(|again| shot.is(again.frame.normal, again.refractions))
            };
            let trial_count = (1..MAX_TRIAL_COUNT).find(finds_it).unwrap_or(MAX_TRIAL_COUNT);
            Defect::ManifoldTrials.select(context.stage.parts.defect, 1.0, trial_count as f32)
        } else {
            let ray = Found { direction, position: target.point().unwrap_or_default(), normal };
            context
                .stage
                .parts
                .heuristic
                .weight(solver_density(&shot, vertex, index, &ray, context), lobe.density)
        };
        let spread =
            shot.spread * Defect::ManifoldJacobian.select(context.stage.parts.defect, 1.1, 1.0);
        let likelihood = probability(index, vertex.position, context) * spread;
        Some(context.add_contribution(Technique::Manifold, light_found * (weight / likelihood)))
    }

    /// The fraction of a light that is left to the scattered ray that has found it.
    fn get_hit_weight(
        &self,
        anchor: &Anchor,
        index: u32,
        ray: &Found,
        context: &mut Context,
    ) -> f32 {
        let light = &context.scene.lights[index as usize];
        if Defect::ManifoldWeight.select(context.stage.parts.defect, true, anchor.refractions == 0)
            || light.find(&Receiver::ORIGIN, ray).0.mean() <= self.threshold
        {
            return 1.0;
        }
        let target = match light.reach() {
            Reach::Near(_) => Target::Point(ray.position),
            Reach::Distant { .. } => Target::Direction(ray.direction),
        };
        let Anchor { walk, vertex, direction, density, refractions } = anchor;
        let shot = solve(walk, vertex, target, target.direction_from(vertex.position), context);
        shot.filter(|shot| shot.is(*direction, *refractions)).map_or(1.0, |shot| {
            context
                .stage
                .parts
                .heuristic
                .weight(*density, solver_density(&shot, vertex, index, ray, context))
        })
    }
}

impl Estimator for Connector {
    fn promise(&self) -> Promise {
        Promise {
            convergence: Convergence::Unbiased,
            misses: &[PathClass::DeltaLightBeyondTwoRefractions],
        }
    }

    fn estimate(&self, mut walk: Walk, context: &mut Context) -> Spectrum {
        let (mut radiance, mut anchor) = (Spectrum::ZERO, None);
        loop {
            let event = walk.advance(context);
            walk.lights_at(&event, context.scene, |light, ray| {
                let share = anchor
                    .as_ref()
                    .map_or(1.0, |anchor| self.get_hit_weight(anchor, light, ray, context));
                radiance += context.add_contribution(
                    Technique::Hit,
                    walk.get_emission(light, ray, f32::INFINITY, context) * share,
                );
            });
            let Event::Vertex(vertex) = event else { return radiance };
            if walk.pass(&vertex, context) {
                continue;
            }
            if vertex.is_smooth() && !self.specular_bounds.is_empty() {
                radiance += context.fork(1, |context| {
                    self.connect(&walk, &vertex, context).unwrap_or(Spectrum::ZERO)
                });
            }
            let before = walk;
            radiance += walk.direct_light(&vertex, context);
            let Some(density) = walk.scatter(&vertex, context) else { return radiance };
            let direction = walk.ray.direction;
            let refracted = vertex
                .surface()
                .is_some_and(|surface| surface.is_clear() && surface.is_crossed_by(direction));
            match (density, &mut anchor) {
                (Density::Smooth(density), _) => {
                    anchor =
                        Some(Anchor { walk: before, vertex, direction, density, refractions: 0 })
                }
                (_, Some(Anchor { refractions: count @ ..MAX_REFRACTION_COUNT, .. }))
                    if refracted =>
                {
                    *count += 1
                }
                _ => anchor = None,
            }
        }
    }
}

impl Integrator for Manifold {
    fn start(&self, stage: &Stage) -> Result<Box<dyn Estimator>> {
        Ok(Box::new(match BrightEmitters::find(stage) {
            Some(BrightEmitters { threshold, .. }) => {
                Connector { threshold, specular_bounds: specular_bounds(stage.scene).collect() }
            }
            None => Connector { threshold: f32::INFINITY, specular_bounds: Vec::new() },
        }))
    }
}

impl Plugin for Manifold {
    type Kind = dyn Integrator;
    const NAME: &'static str = "manifold";

    fn build(self) -> Result<Arc<dyn Integrator>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[])]
    }
}
