//! A pane too thin to shift the light that crosses it.

use std::sync::Arc;

use glam::Vec3A;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Bsdf, Conductor, Lobes, NullTransmission, Passage, Sample, Site, fresnel, mirror};
use crate::Result;
use crate::math::Spectrum;
use crate::plugin::{Case, Claim, Plugin, Positive};
use crate::sampler::{Density, Stream};
use crate::texture::Reflectance;

/// A window pane or a soap film as one surface, with every reflection between its two faces. Lights are sampled
/// through it, and going straight through is no scattering event.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ThinDielectric {
    /// The index of the pane, relative to its surroundings.
    ior: Positive,
    /// Tints the reflection.
    reflectance: Reflectance,
    /// Tints what goes through.
    transmittance: Reflectance,
}

impl Default for ThinDielectric {
    fn default() -> Self {
        Self {
            ior: Positive(1.5),
            reflectance: Reflectance::grey(1.0),
            transmittance: Reflectance::grey(1.0),
        }
    }
}

impl ThinDielectric {
    /// The sum of T², T²R², T²R⁴ and so on.
    #[inline]
    fn passing(&self, cosine: f32) -> f32 {
        let face = fresnel::dielectric(cosine, self.ior.0).reflectance;
        (1.0 - face) / (1.0 + face)
    }
}

impl Bsdf for ThinDielectric {
    fn lobes(&self) -> Lobes {
        Lobes { passage: Passage::Translucent, ..Lobes::DELTA }
    }

    fn sample(&self, at: &Site, prev: Vec3A, stream: &mut Stream) -> Option<Sample> {
        let passing = self.passing(prev.z);
        let (next, tint, probability) = match stream.next_1d() < passing {
            true => (-prev, &self.transmittance, passing),
            false => (mirror(prev), &self.reflectance, 1.0 - passing),
        };
        Some(Sample { next, weight: at.color(tint), density: Density::Delta(probability) })
    }

    fn delta_lobes(&self, at: &Site, prev: Vec3A, visit: &mut dyn FnMut(Vec3A, Spectrum)) {
        let passing = self.passing(prev.z);
        visit(mirror(prev), at.color(&self.reflectance) * (1.0 - passing));
        visit(-prev, at.color(&self.transmittance) * passing);
    }

    fn null_transmission(&self) -> Option<(NullTransmission, Arc<dyn Bsdf>)> {
        let pane = self.clone();
        let null_transmission: NullTransmission = Arc::new(move |place, cosine| {
            (pane.passing(cosine), pane.transmittance.at(place).into())
        });
        Some((null_transmission, Conductor::mirror(self.reflectance.clone())))
    }
}

impl Plugin for ThinDielectric {
    type Kind = dyn Bsdf;
    const NAME: &'static str = "thin-dielectric";

    fn build(self) -> Result<Arc<dyn Bsdf>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![
            Case::new("", &[Claim::Lossless, Claim::Reciprocal]),
            Case::new(
                "ior = 1.33, reflectance = 0.6, transmittance = 0.6",
                &[Claim::Albedo(0.6), Claim::Reciprocal],
            ),
        ]
    }
}
