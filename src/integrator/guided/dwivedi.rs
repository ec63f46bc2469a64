//! Dwivedi sampling (Křivánek and d'Eon 2014; Meng, Hanika and Dachsbacher 2016).
//!
//! In a dense medium, light fades exponentially with depth. A walk that turns towards a *pole* more often, and flies
//! further that way, comes out with the weight that it went in with. One walk in five is steered towards a light, two back
//! to where they came in, and two not at all. MIS over the whole walk then bounds the harm of a wrong pole.

use std::f32::consts::TAU;

use glam::Vec3A;

use crate::bsdf::Sample;
use crate::geometry::Ray;
use crate::math::{Frame, Spectrum, renormalize};
use crate::medium::Uniform;
use crate::sampler::{Density, Stream, warp};
use crate::walk::parts::{DeltaTracking, DistanceSample};
use crate::walk::{Context, LazyIntersection, LightSample, Vertex, Walk};

/// The probabilities of steering back, towards a light, and not at all.
const PROBABILITIES: [f32; 3] = [0.4, 0.2, 0.4];
/// A medium is dense if it is this many mean free paths deep.
const MIN_OPTICAL_DEPTH: f32 = 4.0;
/// The steering ignores the phase function, which may therefore differ from an even one by this factor at most.
const MAX_ANISOTROPY: f32 = 2.0;
/// The range of the rate at which light fades, per mean free path. Below it steering does nothing.
const FADING: [f32; 2] = [0.05, 0.9];

/// The steering of one walk, from its first collision to the next surface.
#[derive(Clone, Copy)]
pub struct DwivediSampler {
    /// The medium's index.
    medium: u32,
    fading: f32,
    /// Zero for no steering.
    poles: [Vec3A; 3],
    chosen: usize,
    /// Each pole's share of the walk's density so far.
    shares: [Spectrum; 3],
}

impl DwivediSampler {
    /// Nothing, unless the collision at `vertex` is in a dense, uniform, absorbing and nearly isotropic medium.
    pub fn begin(walk: &Walk, vertex: &Vertex, context: &mut Context) -> Option<Self> {
        let (phase, uniform) =
            (vertex.phase()?, walk.interiors.medium_entry(context.scene)?.uniform?);
        // Close to the root of `fading = tanh(fading / albedo)`, and any value is unbiased.
        let fading = (1.0 - uniform.albedo.max_channel().powi(3)).max(0.0).sqrt().min(FADING[1]);
        let is_even = [-1.0, 1.0]
            .iter()
            .all(|&cosine| phase.eval(cosine) < MAX_ANISOTROPY * warp::SPHERE_DENSITY);
        (fading > FADING[0] && is_even).then_some(())?;

        let entry = walk.get_last_event().filter(|sample_direction| {
            sample_direction.passage.is_some() && sample_direction.origin == walk.ray.origin
        });
        let back = entry.map_or(vertex.prev, |sample_direction| {
            sample_direction.normal * sample_direction.normal.dot(vertex.prev).signum()
        });
        let far = MIN_OPTICAL_DEPTH / uniform.extinction.max_channel();
        context.work.shadow_rays += 1;
        (!context.scene.geometry.occluded(&Ray::segment(vertex.position, -back, far)))
            .then_some(())?;

        let lit = LightSample::draw(&vertex.receiver(), context)
            .map_or(back, |sample| sample.incident.direction);
        let choice = context.stream.next_1d();
        Some(Self {
            medium: walk.interiors.region().medium?,
            fading,
            poles: [back, lit, Vec3A::ZERO],
            chosen: usize::from(choice >= PROBABILITIES[0])
                + usize::from(choice >= PROBABILITIES[0] + PROBABILITIES[1]),
            shares: PROBABILITIES.map(Spectrum::splat),
        })
    }

    /// Whether a walk in this `medium` is still steered.
    pub fn applies_to(&self, medium: Option<u32>) -> bool {
        medium == Some(self.medium)
    }

    /// What the extinction is multiplied by along `direction`, for each pole.
    fn stretches(&self, direction: Vec3A) -> [f32; 3] {
        self.poles.map(|pole| 1.0 - self.fading * pole.dot(direction))
    }

    /// Takes on a step that each pole makes so many times as likely as no steering does, and returns its weight.
    fn step(&mut self, ratios: [Spectrum; 3]) -> Spectrum {
        let joint: [Spectrum; 3] = std::array::from_fn(|pole| self.shares[pole] * ratios[pole]);
        let inverse =
            Spectrum::ONE / joint.into_iter().sum::<Spectrum>().max(Spectrum::splat(1e-30));
        self.shares = joint.map(|own| own * inverse);
        inverse
    }

    /// Draws a direction at a collision. Its density is the phase function's, which is what MIS with lights goes by.
    pub fn sample_direction(&mut self, vertex: &Vertex, stream: &mut Stream) -> Option<Sample> {
        let (fading, pole) = (self.fading, self.poles[self.chosen]);
        let range = ((1.0 + fading) / (1.0 - fading)).ln();
        let next = if pole == Vec3A::ZERO {
            vertex.sample(stream)?.next
        } else {
            let square = stream.next_2d();
            let cosine = (1.0 - (1.0 + fading) * (-range * square.x).exp()) / fading;
            renormalize(
                Frame::around(pole).to_world(warp::direction(cosine.clamp(-1.0, 1.0), square.y)),
            )
        };
        let phase = Some(vertex.eval(next).density).filter(|&density| density > 0.0)?;
        let [back, lit, _] = self
            .stretches(next)
            .map(|stretch| Spectrum::splat(fading / (TAU * range * stretch * phase)));
        Some(Sample {
            next,
            weight: self.step([back, lit, Spectrum::ONE]),
            density: Density::Smooth(phase),
        })
    }

    /// Draws a flight.
    pub fn sample_free_flight(
        &mut self,
        medium: &Uniform,
        lazy_intersection: &mut LazyIntersection,
        throughput: Spectrum,
        stream: &mut Stream,
    ) -> DistanceSample {
        let stretches = self.stretches(lazy_intersection.ray().direction);
        let stretched =
            Uniform { extinction: medium.extinction * stretches[self.chosen], ..*medium };
        let DistanceSample { collision, weight } =
            DeltaTracking::sample_homogeneous(&stretched, lazy_intersection, throughput, stream);
        let depth = medium.extinction * collision.unwrap_or(lazy_intersection.found()).min(1e30);
        let ratio = |stretch: f32| {
            (depth * (1.0 - stretch)).min(Spectrum::splat(40.0)).exp()
                * collision.map_or(1.0, |_| stretch)
        };
        DistanceSample { collision, weight: weight * self.step(stretches.map(ratio)) }
    }
}
