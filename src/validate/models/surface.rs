//! A BSDF lit from one direction.

use glam::{Vec2, Vec3A};

use crate::bsdf::{Bsdf, Evaluation, Passage, Sample, Site};
use crate::math::Spectrum;
use crate::sampler::{Density, Sampler, Stream, warp};
use crate::stats::{Estimate, Moments};
use crate::texture::TexturePoint;
use crate::validate::evidence::Reading;
use crate::validate::histogram::{Draw, Quadrature, over_directions};
use crate::validate::task::Trial;

const PLACE: TexturePoint = TexturePoint { position: Vec3A::ZERO, uv: Vec2::splat(0.5) };

/// A BSDF, a side of it and the direction that a path comes from.
#[derive(Clone, Copy)]
pub struct Incidence<'a> {
    pub bsdf: &'a dyn Bsdf,
    pub eta: f32,
    pub front: bool,
    pub prev: Vec3A,
}

impl<'a> Incidence<'a> {
    /// Light at `degrees` from the normal, off every axis of symmetry. Behind a surface that refracts is glass.
    pub fn new(bsdf: &'a dyn Bsdf, front: bool, degrees: f64) -> Self {
        let index = if bsdf.lobes().passage == Passage::Refractive { 1.5 } else { 1.0 };
        let prev = warp::direction(degrees.to_radians().cos() as f32, 0.1);
        Self { bsdf, eta: if front { index } else { 1.0 / index }, front, prev }
    }

    /// Light from any direction on either side.
    pub fn random(bsdf: &'a dyn Bsdf, stream: &mut Stream) -> Self {
        let side = Self::new(bsdf, stream.next_1d() < 0.5, 0.0);
        Self { prev: warp::cone(stream.next_2d(), 0.99), ..side }
    }

    fn site(&self) -> Site<'static> {
        Site { eta: self.eta, front: self.front, place: &PLACE }
    }

    pub fn eval(&self, next: Vec3A) -> Evaluation {
        self.bsdf.eval(&self.site(), self.prev, next)
    }

    pub fn sample(&self, stream: &mut Stream) -> Option<Sample> {
        self.bsdf.sample(&self.site(), self.prev, stream)
    }

    pub fn draw(&self, stream: &mut Stream) -> Draw {
        self.sample(stream).map_or(Draw::Failed, |sample| match sample.density {
            Density::Smooth(_) => Draw::direction(sample.next),
            Density::Delta(chance) => Draw::Delta(sample.next, chance),
        })
    }

    /// The whole weight of the delta lobes whose directions `include` accepts.
    pub fn delta_weight(&self, include: impl Fn(Vec3A) -> bool) -> Spectrum {
        let mut sum = Spectrum::ZERO;
        self.bsdf.delta_lobes(&self.site(), self.prev, &mut |next, weight| {
            sum += if include(next) { weight } else { Spectrum::ZERO };
        });
        sum
    }

    /// The same path the other way: light from `next`, and `prev` in its frame.
    pub fn reversed(&self, next: Vec3A) -> (Self, Vec3A) {
        if next.z > 0.0 {
            return (Self { prev: next, ..*self }, self.prev);
        }
        let turn = Vec3A::new(1.0, -1.0, -1.0);
        (
            Self { eta: 1.0 / self.eta, front: !self.front, prev: next * turn, ..*self },
            self.prev * turn,
        )
    }

    /// The scattered power by quadrature, with each direction counted `importance` times.
    pub fn integrate(&self, trial: Trial, importance: impl Fn(Vec3A) -> f32) -> Estimate {
        let value =
            over_directions(|next| self.eval(next).value.to_rgb().mean() * importance(next));
        let mut total = Quadrature::new(trial, &value, |stream| self.draw(stream)).total();
        self.bsdf.delta_lobes(&self.site(), self.prev, &mut |next, weight| {
            total.value += f64::from(weight.to_rgb().mean() * importance(next));
        });
        total
    }

    /// The mean of `measure` over this many samples in each of a trial's replicates.
    pub fn average(
        &self,
        trial: Trial,
        sampler: &dyn Sampler,
        samples: u32,
        measure: impl Fn(Sample) -> f32,
    ) -> Reading {
        let samples = (trial.count(8 * samples) / trial.replicates()).next_power_of_two();
        let mean = |replicate: u32| {
            let mut stream = Stream::new(sampler, trial.part(replicate).seed, 0);
            let one = |_| {
                let value = self.sample(&mut stream).map_or(0.0, &measure);
                stream.next_point();
                f64::from(value)
            };
            (0..samples).map(one).sum::<f64>() / f64::from(samples)
        };
        let means: Moments = (0..trial.replicates()).map(mean).collect();
        Reading::new(means.estimate(), f64::from(samples * trial.replicates()))
    }

    pub fn describe(&self, next: Vec3A) -> String {
        let side = if self.front { "front" } else { "back" };
        format!("on the {side}, eta {:.3}, prev {:.4}, next {next:.4}", self.eta, self.prev)
    }
}
