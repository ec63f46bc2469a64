//! A smooth interface between two clear substances.

use std::sync::Arc;

use glam::Vec3A;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Bsdf, BsdfKernel, BsdfSample, Lobes, Passage, ShadingPoint, fresnel, mirror};
use crate::Result;
use crate::math::simd::{Float, Vector};
use crate::plugin::{Case, Claim, Plugin};
use crate::texture::{Input, Reflectance};

/// Polished glass, ice or water: Fresnel reflection and refraction. The index comes from the shape's interior.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Dielectric {
    /// Tints the reflection. Anything but 1 is not physical.
    reflectance: Reflectance,
    /// Tints the refraction. To colour glass physically, give it an absorbing medium.
    transmittance: Reflectance,
}

impl Default for Dielectric {
    fn default() -> Self {
        Self { reflectance: Reflectance::grey(1.0), transmittance: Reflectance::grey(1.0) }
    }
}

/// The reflection and the refraction, each with the Fresnel factor as its probability.
#[inline(always)]
fn get_lobes<F: Float>(point: &ShadingPoint<F>) -> [BsdfSample<F>; 2] {
    let fresnel::Interface { reflectance, refracted_cosine } =
        fresnel::dielectric(point.prev.z(), point.eta);
    let refracted = fresnel::refract(point.prev, Vec3A::Z.into(), point.eta, refracted_cosine);
    [
        BsdfSample::delta(mirror(point.prev), point.color, reflectance),
        BsdfSample::delta(refracted, point.second_color, reflectance.one_minus()),
    ]
}

impl BsdfKernel for Dielectric {
    fn get_lobes(&self) -> Lobes {
        Lobes { passage: Passage::Refractive, ..Lobes::DELTA }
    }

    fn get_inputs(&self) -> (&Input, Option<&Input>) {
        (&self.reflectance, Some(&self.transmittance))
    }

    #[inline(always)]
    fn sample_lanes<F: Float>(
        _models: &[&Self],
        point: &ShadingPoint<F>,
        _square: [F; 2],
        choice: F,
    ) -> BsdfSample<F> {
        let [reflection, refraction] = get_lobes(point);
        BsdfSample::select(choice.simd_lt(-reflection.density), reflection, refraction)
    }

    #[inline(always)]
    fn list_delta_lobes<F: Float>(
        _models: &[&Self],
        point: &ShadingPoint<F>,
    ) -> [BsdfSample<F>; 2] {
        let mut lobes = get_lobes(point);
        for lobe in &mut lobes {
            lobe.weight *= -lobe.density;
            lobe.density = F::select(lobe.is_valid(), -1.0, 0.0);
        }
        lobes
    }
}

impl Plugin for Dielectric {
    type Kind = dyn Bsdf;
    const NAME: &'static str = "dielectric";

    fn build(self) -> Result<Arc<dyn Bsdf>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![
            Case::new("", &[Claim::Lossless, Claim::Reciprocal]),
            Case::new(
                "reflectance = 0.7, transmittance = 0.7",
                &[Claim::Albedo(0.7), Claim::Reciprocal],
            ),
        ]
    }
}
