//! The forward and reverse densities of a path's vertices, and from them the MIS weight of every way in which two
//! paths can meet (Veach 1997, chapter 10; Georgiev et al. 2012).
//!
//! A subpath keeps running sums over all the ways that would have met further back along it, so a weight takes
//! the same time at any length. A direction's density becomes a vertex's by its *capture*: a cosine on a surface, and the
//! extinction in a medium. The other factor of a distance's density, transmittance, is the same both ways along an edge
//! and is left out. Weights sum to 1 whatever densities they use, so long as both ends use the same.

use glam::Vec3A;

use super::parts::Heuristic;
use super::{Context, Defect, Emitter, Stage, Start, Vertex, Walk};
use crate::bsdf::Evaluation;
use crate::error::{Error, Result};
use crate::light::Receiver;
use crate::math::square;
use crate::sampler::{Density, Stream};
use crate::scene::Scene;

/// Keeps ratios of densities finite.
const MIN_DENSITY: f32 = 1e-18;

/// The weights for one scene.
pub struct Mis {
    /// Starts the light paths.
    pub emitter: Emitter,
    exponent: f64,
    defect: Option<Defect>,
}

/// A subpath that has reached a vertex. Its sums are relative to joining the vertex to the next.
#[derive(Clone, Copy, Debug)]
pub struct Arrived {
    /// For joining it to the vertex before.
    pub joined: f64,
    /// For all that meets further back, but for the density of scattering back there.
    pub earlier: f64,
    /// For merging paths here.
    pub merged: f64,
    /// The extinction here, unless it is on a surface.
    pub extinction: Option<f32>,
}

/// A subpath that has left a vertex. Its sums lack what depends on the next.
#[derive(Clone, Copy, Debug)]
pub struct Departed {
    receiver: Receiver,
    joined: f64,
    earlier: f64,
    merged: f64,
}

fn extinction(walk: &Walk, vertex: &Vertex, context: &Context) -> Option<f32> {
    let medium_entry =
        walk.interiors.medium_entry(context.scene).filter(|_| vertex.surface().is_none())?;
    Some(medium_entry.medium.extinction(vertex.position).mean())
}

fn get_area_factor(vertex: &Vertex, extinction: Option<f32>, direction: Vec3A) -> f32 {
    let cosine = || vertex.surface().map_or(1.0, |surface| surface.facing().dot(direction).abs());
    extinction.unwrap_or_else(cosine).max(MIN_DENSITY)
}

/// The density with which sampling the lights from `receiver` draws `start`.
fn sampled_density(Start { light, ray }: &Start, receiver: &Receiver, context: &Context) -> f32 {
    let source = &context.scene.lights[*light as usize];
    let density = if source.is_delta() { 1.0 } else { source.find(receiver, ray).1 };
    density * context.stage.picker.probability(receiver, *light)
}

fn get_mis_weight(others: f64) -> f32 {
    (1.0 / (1.0 + others)) as f32
}

impl Mis {
    /// Weights by the stage's heuristic. Fails unless that is a [power heuristic](Self::find_exponent).
    pub fn new(stage: &Stage, emitter: Emitter) -> Result<Self> {
        let exponent = Self::find_exponent(&*stage.parts.heuristic).ok_or_else(|| {
            Error::new(
                "`bdpt` and `vcm` cannot use this `heuristic`: their recursive MIS weights need a power \
                 heuristic with an exponent from 0.5 to 3, such as `balance` or `power`",
            )
        })?;
        Ok(Self { emitter, exponent: exponent.into(), defect: stage.parts.defect })
    }

    /// Weights by the balance heuristic, under which a weight is a technique's fraction of the total density.
    pub fn with_balance_heuristic(emitter: Emitter) -> Self {
        Self { emitter, exponent: 1.0, defect: None }
    }

    /// The exponent β, if `heuristic` is `own^β / (own^β + other^β)` with β from 0.5 to 3. Running sums can represent
    /// no other heuristic, and a larger exponent overflows them.
    pub fn find_exponent(heuristic: &dyn Heuristic) -> Option<f32> {
        let odds = 1.0 / f64::from(heuristic.weight(1.0, 2.0)) - 1.0;
        let exponent = ((odds.log2() * 1e5).round() / 1e5) as f32;
        let matches = |own: f32, other: f32| {
            let expected = 1.0 / (1.0 + (other / own).powf(exponent));
            (heuristic.weight(own, other) - expected).abs()
                <= 1e-6 + 1e-3 * expected * (1.0 - expected)
        };
        // Densities from 1e-4 to 1e4, in steps of 26%.
        let densities = || (-40..=40).map(|step| 10_f32.powf(0.1 * step as f32));
        let is_power =
            densities().step_by(8).all(|own| densities().all(|other| matches(own, other)));
        (is_power && (0.5..=3.0).contains(&exponent)).then_some(exponent)
    }

    /// The area density of the camera's rays at `position`. The lens sample is fixed, so both subpaths agree on it.
    pub fn get_camera_density(position: Vec3A, scene: &Scene) -> f32 {
        let (camera, aspect) = (&scene.camera, scene.film.aspect());
        let importance = match camera.get_projection(aspect) {
            Some(projection) => projection.project::<f32>(position, [0.0; 2]).importance,
            None => camera
                .sight(position, aspect, &mut Stream::independent(0))
                .map_or(0.0, |camera_connection| camera_connection.importance),
        };
        if importance > 0.0 { importance.max(MIN_DENSITY) } else { 1.0 / MIN_DENSITY }
    }

    /// What a density counts for.
    #[inline]
    pub fn power(&self, density: f32) -> f64 {
        let density = f64::from(density);
        match self.exponent {
            2.0 => density * density,
            1.0 => density,
            exponent => density.powf(exponent),
        }
    }

    /// The first vertex of a camera path.
    pub fn seen(&self, walk: &Walk, vertex: &Vertex, context: &Context) -> Arrived {
        let extinction = extinction(walk, vertex, context);
        let density = self.power(Self::get_camera_density(vertex.position, context.scene))
            * self.power(get_area_factor(vertex, extinction, vertex.prev));
        Arrived { joined: 1.0 / density, earlier: 0.0, merged: 0.0, extinction }
    }

    /// The first vertex of a light path.
    pub fn lit(&self, start: &Start, walk: &Walk, vertex: &Vertex, context: &Context) -> Arrived {
        let extinction = extinction(walk, vertex, context);
        let emitted = self.emitter.density(context.scene, start, vertex.position).max(MIN_DENSITY);
        let inverse = 1.0
            / (self.power(emitted) * self.power(get_area_factor(vertex, extinction, vertex.prev)));
        let can_be_hit = !context.scene.lights[start.light as usize].is_delta();
        Arrived {
            joined: inverse * self.power(sampled_density(start, &vertex.receiver(), context)),
            earlier: if can_be_hit { inverse } else { 0.0 },
            merged: 0.0,
            extinction,
        }
    }

    /// Any later vertex.
    pub fn arrive(
        &self,
        from: &Departed,
        walk: &Walk,
        vertex: &Vertex,
        context: &Context,
    ) -> Arrived {
        let extinction = extinction(walk, vertex, context);
        Arrived {
            extinction,
            ..self.arrive_at(
                from,
                vertex.position,
                get_area_factor(vertex, extinction, vertex.prev),
            )
        }
    }

    /// A collision at `position`, in this extinction.
    #[inline]
    pub fn arrive_at(&self, from: &Departed, position: Vec3A, extinction: f32) -> Arrived {
        let inverse =
            1.0 / self.power(Defect::CollisionDensity.select(self.defect, 1.0, extinction));
        Arrived {
            joined: from.joined
                * self.power(position.distance_squared(from.receiver.position))
                * inverse,
            earlier: (from.earlier + from.merged) * inverse,
            merged: 0.0,
            extinction: Some(extinction),
        }
    }

    /// Scattering at `vertex` towards `next`, which was drawn with this kind of `density`.
    pub fn depart(
        &self,
        here: &Arrived,
        vertex: &Vertex,
        next: Vec3A,
        density: Density,
    ) -> Departed {
        let receiver = vertex.receiver();
        if let (Density::Delta(_), Some(surface)) = (density, vertex.surface()) {
            // Such a lobe keeps the product of solid angle, cosine and squared index.
            let index_squared =
                if surface.is_crossed_by(next) { square(surface.eta()) } else { 1.0 };
            let index_squared = Defect::RefractionDensity.select(
                self.defect,
                index_squared.min(1.0),
                index_squared,
            );
            let earlier = here.earlier
                * self.power(get_area_factor(vertex, None, vertex.prev) / index_squared);
            return Departed { receiver, joined: 0.0, earlier, merged: 0.0 };
        }
        let lobe = vertex.eval(next);
        let joined = 1.0 / self.power(lobe.density.max(MIN_DENSITY));
        let scale = joined * self.power(get_area_factor(vertex, here.extinction, next));
        // Capped, since in a long walk the sum can grow without bound, and its weight is long since 0.
        let earlier = (scale * self.behind(here, lobe.reverse_density)).min(1e150);
        Departed { receiver, joined, earlier, merged: scale * here.merged }
    }

    /// The sum over all that meets before a vertex, which scatters back with `reverse_density`.
    #[inline]
    pub fn behind(&self, here: &Arrived, reverse_density: f32) -> f64 {
        here.joined + here.earlier * self.power(reverse_density)
    }

    /// The sum over all that meets at or before a vertex, which the other path reaches from `direction` with `density`.
    pub fn sum_density_ratios(
        &self,
        here: &Arrived,
        vertex: &Vertex,
        direction: Vec3A,
        lobe: &Evaluation,
        density: f32,
    ) -> f64 {
        self.power(density)
            * self.power(get_area_factor(vertex, here.extinction, direction))
            * (here.merged + self.behind(here, lobe.reverse_density))
    }

    /// The weight of a camera path that runs into a light. Paths are never merged next to a light.
    pub fn hit(&self, from: &Departed, start: &Start, context: &Context) -> f32 {
        let emitted = self.emitter.density(context.scene, start, from.receiver.position);
        get_mis_weight(
            from.joined * self.power(sampled_density(start, &from.receiver, context))
                + Defect::HitWeight.select(self.defect, 0.0, from.earlier) * self.power(emitted),
        )
    }

    /// The weight of sampling a light from `vertex`, which scatters towards it as `lobe` says.
    pub fn light_sample(
        &self,
        here: &Arrived,
        vertex: &Vertex,
        lobe: &Evaluation,
        start: &Start,
        context: &Context,
    ) -> f32 {
        let can_be_hit = !context.scene.lights[start.light as usize].is_delta();
        let hit = if can_be_hit { self.power(lobe.density) } else { 0.0 };
        let emitted = self.emitter.density(context.scene, start, vertex.position);
        let traced = self.sum_density_ratios(
            &Arrived { merged: 0.0, ..*here },
            vertex,
            start.ray.direction,
            lobe,
            emitted,
        );
        get_mis_weight(
            (hit + Defect::LightSampleWeight.select(self.defect, 0.0, traced))
                / self.power(sampled_density(start, &vertex.receiver(), context).max(MIN_DENSITY)),
        )
    }

    /// The weight of showing a light path's `vertex` to the camera, which lies in `direction`. There are as many light paths as camera paths.
    pub fn camera_sample(
        &self,
        here: &Arrived,
        vertex: &Vertex,
        direction: Vec3A,
        lobe: &Evaluation,
        scene: &Scene,
    ) -> f32 {
        get_mis_weight(self.sum_density_ratios(
            here,
            vertex,
            direction,
            lobe,
            Self::get_camera_density(vertex.position, scene),
        ))
    }

    /// The weight of joining two vertices, each with its scattering towards the other.
    pub fn join(&self, [first, second]: [(&Arrived, &Vertex, &Evaluation); 2]) -> f32 {
        let offset = second.1.position - first.1.position;
        let (direction, distance_squared) =
            (offset.normalize_or_zero(), offset.length_squared().max(MIN_DENSITY));
        let side = |(here, vertex, lobe): (&Arrived, &Vertex, &Evaluation), other: &Evaluation| {
            self.sum_density_ratios(here, vertex, direction, lobe, other.density / distance_squared)
        };
        get_mis_weight(
            side(first, second.2)
                + Defect::ConnectionWeight.select(self.defect, 0.0, side(second, first.2)),
        )
    }
}
