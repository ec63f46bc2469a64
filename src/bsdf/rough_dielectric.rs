//! A rough interface between two clear substances.

use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::Deserialize;

use super::microfacet::{
    Alpha, Compensation, Compensations, Distribution, Masking, Microfacets, Roughness,
};
use super::{Bsdf, BsdfKernel, BsdfSample, Evaluation, Lobes, Passage, ShadingPoint, fresnel};
use crate::Result;
use crate::math::Spectrum;
use crate::math::simd::{Float, Vector};
use crate::plugin::{Case, Claim, Loader, Plugin};
use crate::texture::{Input, Reflectance};

/// Ground glass or frosted ice. The index comes from the shape's interior.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RoughDielectric {
    /// The roughness.
    alpha: Alpha,
    /// The distribution of slopes.
    distribution: Distribution,
    /// The form of the masking term.
    masking: Masking,
    /// Gives back the light that scatters between facets more than once. Without it, rough surfaces lose energy.
    multiple_scattering: bool,
    /// Tints the reflection. Anything but 1 is not physical.
    reflectance: Reflectance,
    /// Tints the refraction. To colour glass physically, give it an absorbing medium.
    transmittance: Reflectance,
}

impl Default for RoughDielectric {
    fn default() -> Self {
        Self {
            alpha: Alpha([0.1; 2]),
            distribution: Distribution::Ggx,
            masking: Masking::Separable,
            multiple_scattering: true,
            reflectance: Reflectance::grey(1.0),
            transmittance: Reflectance::grey(1.0),
        }
    }
}

struct RoughInterface {
    roughness: Roughness,
    parameters: RoughDielectric,
    /// Shared by all materials with these facets.
    lobes: Arc<OnceLock<Box<LobesByIndex>>>,
}

/// A surface learns its relative index only from the path that meets it, and may have several. So
/// each one's lobes are tabulated at first use, in a list that threads read without locking.
struct LobesByIndex {
    key: u32,
    entering_and_leaving: [Compensation; 2],
    rest: OnceLock<Box<LobesByIndex>>,
}

impl RoughInterface {
    fn compensation(&self, eta: f32) -> Option<&Compensation> {
        // Rounded, so that the two sides of one interface share a table whichever is met first.
        const STEPS: f32 = 16384.0;
        let key = (eta.max(1.0 / eta) * STEPS + 0.5) as u32;
        let mut slot =
            (self.parameters.multiple_scattering && eta != 1.0).then_some(&*self.lobes)?;
        loop {
            let known = slot.get_or_init(|| {
                let entering_and_leaving =
                    Compensation::interface(&self.roughness, key as f32 / STEPS);
                Box::new(LobesByIndex { key, entering_and_leaving, rest: OnceLock::new() })
            });
            if known.key == key {
                return Some(&known.entering_and_leaving[usize::from(eta < 1.0)]);
            }
            slot = &known.rest;
        }
    }
}

/// The facets of each lane at its vertex.
struct Interface<'a, F: Float> {
    facets: Microfacets<F>,
    compensations: Option<Compensations<'a, F>>,
}

impl<'a, F: Float> Interface<'a, F> {
    #[inline(always)]
    fn new(models: &[&'a RoughInterface], point: &ShadingPoint<F>) -> Self {
        Self {
            facets: Microfacets::gather(|lane| &models[lane].roughness),
            compensations: Compensations::gather(|lane| {
                models[lane].compensation(point.eta.lane(lane))
            }),
        }
    }

    #[inline(always)]
    fn eval(&self, point: &ShadingPoint<F>, next: F::Vector) -> Evaluation<F> {
        let is_reflection = next.z().simd_gt(0.0);
        let tint = Spectrum::select(is_reflection, point.color, point.second_color);
        let link = self.facets.reflection_or_refraction(point.prev, next, point.eta);
        let reflectance = fresnel::dielectric(link.cosine, point.eta).reflectance;
        let factor = F::select(is_reflection, reflectance, reflectance.one_minus());
        let single = Evaluation {
            value: tint * (factor * link.value),
            density: factor * link.density,
            reverse_density: factor * link.reverse_density,
        }
        .masked(!point.eta.simd_eq(1.0));
        match &self.compensations {
            Some(lobes) => lobes.add_to(single, point.prev, next, tint),
            None => single,
        }
    }
}

impl BsdfKernel for RoughInterface {
    fn get_lobes(&self) -> Lobes {
        Lobes {
            passage: Passage::Refractive,
            anisotropic: self.roughness.is_anisotropic(),
            ..Lobes::SMOOTH
        }
    }

    fn get_inputs(&self) -> (&Input, Option<&Input>) {
        (&self.parameters.reflectance, Some(&self.parameters.transmittance))
    }

    #[inline(always)]
    fn eval_lanes<F: Float>(
        models: &[&Self],
        point: &ShadingPoint<F>,
        next: F::Vector,
    ) -> Evaluation<F> {
        Interface::new(models, point).eval(point, next)
    }

    #[inline(always)]
    fn sample_lanes<F: Float>(
        models: &[&Self],
        point: &ShadingPoint<F>,
        square: [F; 2],
        choice: F,
    ) -> BsdfSample<F> {
        let (interface, mut choice, mut multiple) = (Interface::new(models, point), choice, None);
        if let Some(lobes) = &interface.compensations {
            choice = multiple.insert(lobes.sample(point.prev, square, choice)).remaining_choice;
        }
        let (mut next, mut is_valid) =
            interface.facets.scatter(point.prev, point.eta, square, choice);
        if let Some(multiple) = multiple {
            (next, is_valid) = (multiple.replace(next), is_valid | multiple.is_chosen);
        }
        let sample = BsdfSample::smooth(next, interface.eval(point, next).masked(is_valid));
        let [straight, _] = Self::list_delta_lobes(models, point);
        BsdfSample::select(straight.is_valid(), straight, sample)
    }

    /// Between equal indices no facet bends light. The walk skips such a surface unless it is part of a mix.
    #[inline(always)]
    fn list_delta_lobes<F: Float>(
        _models: &[&Self],
        point: &ShadingPoint<F>,
    ) -> [BsdfSample<F>; 2] {
        let probability = F::select(point.eta.simd_eq(1.0), 1.0, 0.0);
        [BsdfSample::delta(-point.prev, point.second_color, probability), BsdfSample::none()]
    }
}

impl Plugin for RoughDielectric {
    type Kind = dyn Bsdf;
    const NAME: &'static str = "rough-dielectric";

    fn build(self) -> Result<Arc<dyn Bsdf>> {
        let roughness = Roughness::new(self.alpha, self.distribution, self.masking);
        let lobes = Loader::current().shared(&format!("{roughness:?}"), || Ok(Arc::default()))?;
        Ok(Arc::new(RoughInterface { roughness, parameters: self, lobes }))
    }

    fn cases() -> Vec<Case> {
        let lossless = ["alpha = 0.1", "alpha = 0.4", "alpha = 1", "alpha = [0.15, 0.5]"];
        let lossy = [
            "alpha = 0.3, multiple_scattering = false, masking = 'correlated'",
            "alpha = 0.3, multiple_scattering = false, distribution = 'beckmann'",
        ];
        let lossless =
            lossless.map(|parameters| Case::new(parameters, &[Claim::Lossless, Claim::Reciprocal]));
        lossless
            .into_iter()
            .chain(lossy.map(|parameters| Case::new(parameters, &[Claim::Reciprocal])))
            .collect()
    }
}
