//! The opaque shortcut for translucent objects: only photons go inside.

use std::sync::Arc;

use glam::Vec3A;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Bsdf, Evaluation, Lobes, Sample, Site, fresnel, mirror};
use crate::Result;
use crate::math::Spectrum;
use crate::plugin::{Case, Claim, Plugin};
use crate::sampler::{Density, Stream, warp};
use crate::texture::Reflectance;

/// A biased shortcut for translucent objects. The camera sees a polished, opaque surface. Photons that it does
/// not reflect walk through the shape's interior, are left on the surface where they come out, and make it glow.
/// Only `photon`, `sppm` and `auto` render it.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OpaqueTranslucent {
    /// The diffuse value: the fraction of the light under the polish that is reflected at once. A low one gives
    /// frosted glass.
    reflectance: Reflectance,
}

impl Default for OpaqueTranslucent {
    fn default() -> Self {
        Self { reflectance: Reflectance::grey(0.1) }
    }
}

impl OpaqueTranslucent {
    /// How it departs from physics.
    pub const SHORTCUT: &str =
        "`opaque-translucent` shows the light from inside as a glow of the surface";

    /// The polish's reflectance at this cosine, and the probability that a path follows it.
    fn polish(&self, at: &Site, cosine: f32) -> (f32, f32) {
        let mirrored = fresnel::dielectric(cosine, at.eta).reflectance;
        let diffused = (1.0 - mirrored) * at.color(&self.reflectance).mean();
        (mirrored, mirrored / (mirrored + diffused).max(f32::MIN_POSITIVE))
    }
}

impl Bsdf for OpaqueTranslucent {
    fn lobes(&self) -> Lobes {
        Lobes::SMOOTH.union(Lobes::DELTA)
    }

    fn shortcut(&self) -> Option<&'static str> {
        Some(Self::SHORTCUT)
    }

    fn needs_photons(&self) -> bool {
        true
    }

    fn admitted(&self, at: &Site) -> Spectrum {
        Spectrum::ONE - at.color(&self.reflectance)
    }

    fn eval(&self, at: &Site, prev: Vec3A, next: Vec3A) -> Evaluation {
        if next.z <= 0.0 {
            return Evaluation::ZERO;
        }
        let (entry, exit) = (self.polish(at, prev.z), self.polish(at, next.z));
        let cosine = warp::cosine_hemisphere_density(next.z);
        Evaluation {
            value: at.color(&self.reflectance) * ((1.0 - entry.0) * (1.0 - exit.0) * cosine),
            density: (1.0 - entry.1) * cosine,
            reverse_density: (1.0 - exit.1) * warp::cosine_hemisphere_density(prev.z),
        }
    }

    fn sample(&self, at: &Site, prev: Vec3A, stream: &mut Stream) -> Option<Sample> {
        let (mirrored, probability) = self.polish(at, prev.z);
        if stream.next_1d() < probability {
            let weight = Spectrum::splat(mirrored / probability);
            return Some(Sample {
                next: mirror(prev),
                weight,
                density: Density::Delta(probability),
            });
        }
        let next = warp::cosine_hemisphere(stream.next_2d());
        self.eval(at, prev, next).into_sample(next)
    }

    fn delta_lobes(&self, at: &Site, prev: Vec3A, visit: &mut dyn FnMut(Vec3A, Spectrum)) {
        visit(mirror(prev), Spectrum::splat(self.polish(at, prev.z).0));
    }
}

impl Plugin for OpaqueTranslucent {
    type Kind = dyn Bsdf;
    const NAME: &'static str = "opaque-translucent";

    fn build(self) -> Result<Arc<dyn Bsdf>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("reflectance = 0.5", &[Claim::Reciprocal])]
    }
}
