//! A blend of two materials.

use std::sync::Arc;

use glam::Vec3A;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Bsdf, Evaluation, Lobes, Sample, Site};
use crate::Result;
use crate::math::Spectrum;
use crate::plugin::{Case, Claim, Model, Plugin};
use crate::sampler::{Density, Stream};
use crate::texture::Reflectance;

/// Two materials, each on its share of the surface. With `invisible` as one of them, `amount` is a cut-out mask.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mix {
    /// The material where `amount` is 0.
    first: Model<dyn Bsdf>,
    /// The material where `amount` is 1.
    second: Model<dyn Bsdf>,
    /// The fraction of `second`.
    #[serde(default = "half")]
    amount: Reflectance,
}

fn half() -> Reflectance {
    Reflectance::grey(0.5)
}

impl Mix {
    /// Each material with its share, which is also the probability of drawing from it.
    #[inline]
    fn parts(&self, at: &Site) -> [(&dyn Bsdf, f32); 2] {
        let amount = at.value(&self.amount).min(1.0);
        [(&*self.first, 1.0 - amount), (&*self.second, amount)]
    }
}

impl Bsdf for Mix {
    fn lobes(&self) -> Lobes {
        self.first.lobes().union(self.second.lobes())
    }

    fn shortcut(&self) -> Option<&'static str> {
        self.first.shortcut().or(self.second.shortcut())
    }

    fn joins_paths(&self) -> bool {
        self.first.joins_paths() && self.second.joins_paths()
    }

    fn eval(&self, at: &Site, prev: Vec3A, next: Vec3A) -> Evaluation {
        let mut sum = Evaluation::ZERO;
        for (bsdf, share) in self.parts(at).into_iter().filter(|&(_, share)| share > 0.0) {
            let part = bsdf.eval(at, prev, next);
            sum.value += part.value * share;
            sum.density += part.density * share;
            sum.reverse_density += part.reverse_density * share;
        }
        sum
    }

    fn sample(&self, at: &Site, prev: Vec3A, stream: &mut Stream) -> Option<Sample> {
        let [first, second] = self.parts(at);
        let (bsdf, share) = if stream.next_1d() < second.1 { second } else { first };
        let sample = bsdf.sample(at, prev, stream)?;
        match sample.density {
            Density::Delta(probability) => {
                Some(Sample { density: Density::Delta(probability * share), ..sample })
            }
            // Either material might have drawn it.
            Density::Smooth(_) => self.eval(at, prev, sample.next).into_sample(sample.next),
        }
    }

    fn delta_lobes(&self, at: &Site, prev: Vec3A, visit: &mut dyn FnMut(Vec3A, Spectrum)) {
        for (bsdf, share) in self.parts(at).into_iter().filter(|&(_, share)| share > 0.0) {
            bsdf.delta_lobes(at, prev, &mut |next, weight| visit(next, weight * share));
        }
    }
}

impl Plugin for Mix {
    type Kind = dyn Bsdf;
    const NAME: &'static str = "mix";

    fn build(self) -> Result<Arc<dyn Bsdf>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![
            Case::new(
                "first = { reflectance = 1 }, second = 'conductor', amount = 0.3",
                &[Claim::Lossless, Claim::Reciprocal],
            ),
            Case::new(
                "first = 'diffuse', second = { type = 'rough-conductor', alpha = [0.2, 0.5] }",
                &[Claim::Albedo(0.75), Claim::Reciprocal],
            ),
            Case::new(
                "first = 'translucent', second = 'dielectric', amount = 0.8",
                &[Claim::Albedo(0.9), Claim::Reciprocal],
            ),
        ]
    }
}
