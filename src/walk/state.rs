//! The state of a path, and how a scattering event and Russian roulette change it.

use glam::Vec3A;

use super::interaction::{Interaction, get_passage};
use super::specular_chain::{SURFACE_AGE, SpecularChain};
use super::{Context, Transport};
use crate::bsdf::{BsdfSample, Passage};
use crate::geometry::{Hit, PrecisePoint, Ray};
use crate::light::Receiver;
use crate::math::simd::{Float, Layout, Mask, Uint, Vector, record};
use crate::math::{Spectrum, square};
use crate::sampler::Density;

/// Past this age a path survives with the probability (`LIFETIME` / age)². Its weight then grows only as a
/// power of its length, which keeps the variance finite, yet even a path that loses nothing ends. Dense media need
/// hundreds of thousands of collisions, but a path that has met a few hundred surfaces without progress is likely trapped.
const LIFETIME: u32 = 256 * SURFACE_AGE;
/// No path survives this age, so an age always fits in 31 bits.
const MAX_AGE: u32 = (1 << 31) - 2 * SURFACE_AGE;

/// The values of [`PathState::emission_weight`]: how much of an emitter that the current ray finds is still to be counted.
pub(super) mod emission_weight {
    /// All: no shadow ray could have taken this way.
    pub const FULL: u32 = 0;
    /// All, unless the ray goes on through a surface that shadow rays ignore.
    pub const DEFLECTED: u32 = 1;
    /// The MIS weight of a direction drawn with `mis_density`.
    pub const MIS: u32 = 2;
    /// None: a shadow ray has stood in for it.
    pub const ZERO: u32 = 3;
}

/// What a path carries from vertex to vertex. It holds physics only: an estimator keeps its own policy elsewhere.
#[derive(Clone, Copy, Debug)]
pub struct PathState<F: Layout = f32> {
    /// Where it goes next.
    pub ray: Ray<F>,
    /// The product of the weights so far. For a path from a light, its power.
    pub throughput: Spectrum<F>,
    /// How often it has scattered.
    pub depth: F::Uint,
    /// How often it has been turned back by a surface.
    pub reflections: F::Uint,
    /// The throughput of a path that has lost nothing, against which Russian roulette judges this one.
    full_weight: F,
    /// Grows with every step, so that even a path that loses nothing ends.
    age: F::Uint,
    specular_chain: SpecularChain<F>,
    last_event: EventRecord<F>,
    /// The last vertex at which lights were sampled.
    pub(super) receiver: Receiver<F>,
    pub(super) emission_weight: F::Uint,
    pub(super) mis_density: F,
    /// What `emission_weight` becomes if the path leaves its current vertex by a smooth lobe. It is `FULL` until lights are
    /// sampled there.
    pub(super) next_emission_weight: F::Uint,
}
record!(PathState: ray, throughput, depth, reflections, full_weight, age, specular_chain, last_event, receiver, emission_weight, mis_density, next_emission_weight);

/// A [`ScatteringEvent`] in each lane.
#[derive(Clone, Copy, Debug)]
struct EventRecord<F: Layout> {
    origin: F::Vector,
    normal: F::Vector,
    density: F,
    flags: F::Uint,
}
record!(EventRecord: origin, normal, density, flags);

/// A scattering event.
#[derive(Clone, Copy, Debug)]
pub struct ScatteringEvent {
    /// Where the scattered ray starts.
    pub origin: Vec3A,
    /// The geometric normal there, or zero in a medium.
    pub normal: Vec3A,
    /// How likely its direction was.
    pub density: Density,
    /// How light crosses the surface, or nothing in a medium.
    pub passage: Option<Passage>,
}

impl ScatteringEvent {
    /// Whether it was by a delta lobe or at a refracting surface, which can focus light.
    #[inline]
    pub fn can_focus(&self) -> bool {
        matches!(self.density, Density::Delta(_)) || self.passage == Some(Passage::Refractive)
    }
}

impl PathState {
    /// How it last scattered.
    #[inline(always)]
    pub fn get_last_event(&self) -> Option<ScatteringEvent> {
        let EventRecord { origin, normal, density, flags } = self.last_event;
        (self.depth > 0).then(|| ScatteringEvent {
            origin,
            normal,
            density: Density::from_signed(density),
            passage: get_passage(flags),
        })
    }
}

impl<F: Float> PathState<F> {
    #[inline(always)]
    pub(super) fn new(ray: Ray<F>, throughput: Spectrum<F>) -> Self {
        let (zero, origin) = (F::Uint::from(0), F::Vector::from(Vec3A::ZERO));
        Self {
            ray,
            throughput,
            depth: zero,
            reflections: zero,
            full_weight: throughput.max_channel(),
            age: zero,
            specular_chain: SpecularChain::new(),
            last_event: EventRecord { origin, normal: origin, density: 0.0.into(), flags: zero },
            receiver: Receiver { position: origin, normal: origin },
            emission_weight: emission_weight::FULL.into(),
            mis_density: 0.0.into(),
            next_emission_weight: emission_weight::FULL.into(),
        }
    }

    /// The fraction of its first throughput that it still has, in its strongest channel. Russian roulette goes by this.
    #[inline(always)]
    pub fn weight(&self) -> F {
        self.throughput.max_channel() / self.full_weight
    }

    /// Multiplies its [`weight`](Self::weight) by `factor`, and leaves its throughput as it is.
    #[inline(always)]
    pub fn scale_roulette_weight(&mut self, factor: F) {
        self.full_weight = self.full_weight / factor;
    }

    /// Makes it one of `count` equal branches. Russian roulette does not hold the split against it.
    #[inline(always)]
    pub(super) fn divide(&mut self, count: F) {
        (self.throughput, self.full_weight) = (self.throughput / count, self.full_weight / count);
    }

    /// Whether the depth limit lets it scatter once more.
    #[inline(always)]
    pub fn may_scatter(&self, context: &Context) -> F::Mask {
        F::Uint::from(context.scene.max_depth).simd_gt(self.depth)
    }

    /// Goes on from `vertex` along `sample`, and returns the probability of surviving Russian roulette with the lanes that may
    /// go on at all. `get_hit` is asked only about surfaces in the lanes of `mask`.
    #[inline(always)]
    pub(super) fn apply_sample(
        &mut self,
        (vertex, sample): (&Interaction<F>, &BsdfSample<F>),
        mask: F::Mask,
        transport: Transport,
        context: &Context,
        get_hit: impl Fn(usize) -> Hit,
    ) -> (F, F::Mask) {
        let crosses = vertex.is_crossed_by(sample.next);
        let is_reflection = vertex.is_on_surface() & !crosses;
        self.reflections = self.reflections.wrapping_add(F::Uint::select(is_reflection, 1, 0));
        // Radiance changes with the index, but the path is no less worth following.
        if transport == Transport::Camera {
            self.scale_roulette_weight(F::select(crosses, square(vertex.eta), 1.0));
        }

        let mut origin = vertex.spawn_point(sample.next);
        let is_specular = sample.is_delta() & mask;
        let (mut ageing, retreat) = self.specular_chain.record_vertex(
            [is_specular, is_reflection],
            [self.ray.origin, vertex.position],
            context.scene,
            get_hit,
        );
        if let Some(distance) = retreat {
            let moved = PrecisePoint::<F>::from_sum(
                origin.position,
                origin.residual - self.ray.direction * distance,
            );
            let is_moved = distance.simd_gt(0.0);
            origin.position = Vector::select(is_moved, moved.position, origin.position);
            origin.residual = Vector::select(is_moved, moved.residual, origin.residual);
        }
        let is_in_medium = !vertex.is_on_surface() & mask;
        if is_in_medium.any() {
            ageing = Uint::select(
                is_in_medium & context.scene.bounds.contains_lanes(vertex.position),
                1,
                ageing,
            );
        }

        self.update_emission_weight(
            sample,
            vertex.is_ignored_by_shadows(context.straight_shadows),
            crosses,
        );
        let may_continue = self.may_scatter(context) & !self.specular_chain.is_trapped();
        self.throughput *= sample.weight;
        self.ray = Ray::from_point(origin, sample.next, f32::INFINITY.into());
        self.last_event = EventRecord {
            origin: origin.position,
            normal: vertex.facing,
            density: sample.density,
            flags: vertex.flags,
        };
        self.depth = self.depth.wrapping_add(1);
        (self.get_survival_probability(ageing, context), may_continue)
    }

    #[inline(always)]
    fn update_emission_weight(
        &mut self,
        sample: &BsdfSample<F>,
        is_ignored_by_shadows: F::Mask,
        crosses: F::Mask,
    ) {
        use emission_weight::{DEFLECTED, FULL, ZERO};
        // Where shadow rays ignore a surface, the last of them has stood in for all the light that gets through it.
        let previous = self.emission_weight;
        let inherited = F::Uint::select(crosses | previous.simd_eq(ZERO), ZERO, DEFLECTED);
        let unsampled =
            F::Uint::select(is_ignored_by_shadows & !previous.simd_eq(FULL), inherited, FULL);
        let is_sampled = !self.next_emission_weight.simd_eq(FULL) & !sample.is_delta();
        self.emission_weight = Uint::select(is_sampled, self.next_emission_weight, unsampled);
        (self.mis_density, self.next_emission_weight) = (sample.density, FULL.into());
    }

    #[inline(always)]
    pub(super) fn get_survival_probability(&mut self, ageing: F::Uint, context: &Context) -> F {
        let probability = context.stage.get_survival_probability(self.weight(), self.depth);
        let previous_age = self.age.to_float().max(LIFETIME as f32);
        self.age = self.age.wrapping_add(ageing);
        let is_old = self.age.simd_gt(LIFETIME);
        if !is_old.any() {
            return probability;
        }
        let factor =
            F::select(self.age.simd_gt(MAX_AGE), 0.0, square(previous_age / self.age.to_float()));
        F::select(is_old, probability * factor, probability)
    }

    /// Plays Russian roulette in the lanes of `mask`, and returns those that survive.
    #[inline(always)]
    pub(super) fn apply_russian_roulette(
        &mut self,
        probability: F,
        uniform: F,
        mask: F::Mask,
        context: &mut Context,
    ) -> F::Mask {
        let survives = uniform.simd_lt(probability);
        let has_aged = mask & !survives & self.age.simd_gt(LIFETIME);
        context.work.aged_paths += u64::from(has_aged.to_bits().count_ones());
        self.throughput *= F::select(survives, probability.min(1.0), 1.0).recip();
        mask & survives
    }
}
