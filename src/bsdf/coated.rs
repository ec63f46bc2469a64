//! A smooth, clear coat over an opaque base.
//!
//! The base is weighted by the coat's transmittance on the way in and on the way out. That is symmetric in
//! the two directions, and leaves the base at most what the coat has not reflected.

use std::sync::Arc;

use glam::Vec3A;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Bsdf, Evaluation, Lobes, Passage, Sample, Site, fresnel, mirror};
use crate::error::{Result, require};
use crate::math::Spectrum;
use crate::plugin::{Case, Claim, Model, Plugin, Positive};
use crate::sampler::{Density, Stream};

/// Any opaque material under a mirror coat, such as lacquered brushed metal. The light that the coat turns back
/// from below is lost: for a diffuse base, `plastic` keeps it.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Coated {
    /// What is under the coat.
    base: Model<dyn Bsdf>,
    /// The index of the coat, relative to its surroundings. A higher one mirrors more.
    ior: Positive,
}

impl Default for Coated {
    fn default() -> Self {
        Self { base: Model::named("diffuse"), ior: Positive(1.5) }
    }
}

impl Coated {
    #[inline]
    fn reflectance(&self, direction: Vec3A) -> f32 {
        fresnel::dielectric(direction.z.abs(), self.ior.0).reflectance
    }
}

impl Bsdf for Coated {
    fn lobes(&self) -> Lobes {
        Lobes { delta: true, ..self.base.lobes() }
    }

    fn shortcut(&self) -> Option<&'static str> {
        self.base.shortcut()
    }

    fn eval(&self, at: &Site, prev: Vec3A, next: Vec3A) -> Evaluation {
        let base = self.base.eval(at, prev, next);
        let (inward, outward) = (1.0 - self.reflectance(prev), 1.0 - self.reflectance(next));
        Evaluation {
            value: base.value * (inward * outward),
            density: base.density * inward,
            reverse_density: base.reverse_density * outward,
        }
    }

    fn sample(&self, at: &Site, prev: Vec3A, stream: &mut Stream) -> Option<Sample> {
        let reflectance = self.reflectance(prev);
        if stream.next_1d() < reflectance {
            return Some(Sample {
                next: mirror(prev),
                weight: Spectrum::ONE,
                density: Density::Delta(reflectance),
            });
        }
        let Sample { next, weight, density } = self.base.sample(at, prev, stream)?;
        let density = match density {
            Density::Delta(probability) => Density::Delta(probability * (1.0 - reflectance)),
            Density::Smooth(density) => Density::Smooth(density * (1.0 - reflectance)),
        };
        Some(Sample { next, weight: weight * (1.0 - self.reflectance(next)), density })
    }

    fn delta_lobes(&self, at: &Site, prev: Vec3A, visit: &mut dyn FnMut(Vec3A, Spectrum)) {
        let reflectance = self.reflectance(prev);
        visit(mirror(prev), Spectrum::splat(reflectance));
        self.base.delta_lobes(at, prev, &mut |next, weight| {
            visit(next, weight * ((1.0 - reflectance) * (1.0 - self.reflectance(next))));
        });
    }
}

impl Plugin for Coated {
    type Kind = dyn Bsdf;
    const NAME: &'static str = "coated";

    fn build(self) -> Result<Arc<dyn Bsdf>> {
        require(
            self.base.lobes().passage == Passage::Opaque,
            "the `base` under a coat must be opaque",
        )?;
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![
            Case::new("base = { reflectance = 1 }", &[Claim::Reciprocal]),
            Case::new(
                "base = { type = 'rough-conductor', alpha = [0.1, 0.5] }, ior = 2.5",
                &[Claim::Reciprocal],
            ),
            Case::new("ior = 1", &[Claim::Albedo(0.5), Claim::Reciprocal]),
        ]
    }
}
