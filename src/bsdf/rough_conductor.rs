//! A rough metal.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::fresnel::Metal;
use super::microfacet::{
    Alpha, Compensation, Compensations, Distribution, Masking, Microfacets, Roughness,
};
use super::{Bsdf, BsdfKernel, BsdfSample, Evaluation, Lobes, ShadingPoint, reflect};
use crate::Result;
use crate::math::Spectrum;
use crate::math::simd::Float;
use crate::plugin::{Case, Claim, Color, Loader, Plugin};
use crate::texture::{Input, Reflectance};

/// Rough metal. Two values of `alpha` make it brushed. Without `eta` and `k` it is a fuzzy perfect mirror.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RoughConductor {
    /// The roughness.
    alpha: Alpha,
    /// The distribution of slopes.
    distribution: Distribution,
    /// The form of the masking term.
    masking: Masking,
    /// Gives back the light that scatters between facets more than once. Without it, rough surfaces lose energy.
    multiple_scattering: bool,
    /// The real part of the index, relative to the surroundings.
    eta: Option<Color>,
    /// The imaginary part of the index.
    k: Option<Color>,
    /// Tints the reflection.
    reflectance: Reflectance,
}

impl Default for RoughConductor {
    fn default() -> Self {
        Self {
            alpha: Alpha([0.1; 2]),
            distribution: Distribution::Ggx,
            masking: Masking::Separable,
            multiple_scattering: true,
            eta: None,
            k: None,
            reflectance: Reflectance::grey(1.0),
        }
    }
}

struct RoughMirror {
    roughness: Roughness,
    metal: Metal,
    tint: Reflectance,
    compensation: Option<Compensation>,
    /// The fraction of that lobe that survives its reflections.
    compensation_albedo: Spectrum,
}

impl BsdfKernel for RoughMirror {
    fn get_lobes(&self) -> Lobes {
        Lobes { anisotropic: self.roughness.is_anisotropic(), ..Lobes::SMOOTH }
    }

    fn get_inputs(&self) -> (&Input, Option<&Input>) {
        (&self.tint, None)
    }

    #[inline(always)]
    fn eval_lanes<F: Float>(
        models: &[&Self],
        point: &ShadingPoint<F>,
        next: F::Vector,
    ) -> Evaluation<F> {
        let link =
            Microfacets::<F>::gather(|lane| &models[lane].roughness).reflection(point.prev, next);
        let single = Evaluation {
            value: point.color
                * Metal::get_reflectance(|lane| &models[lane].metal, link.cosine)
                * link.value,
            density: link.density,
            reverse_density: link.reverse_density,
        };
        let Some(lobes) = Compensations::gather(|lane| models[lane].compensation.as_ref()) else {
            return single;
        };
        lobes.add_to(
            single,
            point.prev,
            next,
            point.color * Spectrum::from_fn(|lane| models[lane].compensation_albedo),
        )
    }

    #[inline(always)]
    fn sample_lanes<F: Float>(
        models: &[&Self],
        point: &ShadingPoint<F>,
        square: [F; 2],
        choice: F,
    ) -> BsdfSample<F> {
        let facets = Microfacets::<F>::gather(|lane| &models[lane].roughness);
        let mut next = reflect(point.prev, facets.visible_normal(point.prev, square));
        if let Some(lobes) = Compensations::<F>::gather(|lane| models[lane].compensation.as_ref()) {
            next = lobes.sample(point.prev, square, choice).replace(next);
        }
        BsdfSample::smooth(next, Self::eval_lanes(models, point, next))
    }
}

impl Plugin for RoughConductor {
    type Kind = dyn Bsdf;
    const NAME: &'static str = "rough-conductor";

    fn build(self) -> Result<Arc<dyn Bsdf>> {
        let roughness = Roughness::new(self.alpha, self.distribution, self.masking);
        let metal = Metal::new(self.eta, self.k)?;
        let tabulate = || Ok(Compensation::mirror(&roughness));
        let compensation = self
            .multiple_scattering
            .then(|| Loader::current().shared(&format!("{roughness:?}"), tabulate))
            .transpose()?;
        let compensation_albedo = compensation.as_ref().map_or_default(|lobe| {
            // A geometric series: each further reflection keeps the mean reflectance, and escapes unless lost again.
            let (kept, loss) = (metal.hemispherical(), lobe.mean_loss());
            kept * kept * (1.0 - loss) / (Spectrum::ONE - kept * loss)
        });
        Ok(Arc::new(RoughMirror {
            roughness,
            metal,
            tint: self.reflectance,
            compensation,
            compensation_albedo,
        }))
    }

    fn cases() -> Vec<Case> {
        let lossless = [
            "alpha = 0.05",
            "alpha = 0.3",
            "alpha = 1",
            "alpha = [0.1, 0.5]",
            "alpha = 0.5, distribution = 'beckmann'",
        ];
        let lossy = [
            "alpha = 0.3, multiple_scattering = false, masking = 'correlated'",
            "alpha = [0.4, 0.15], multiple_scattering = false, distribution = 'beckmann'",
            "alpha = 0.2, eta = [0.156, 0.424, 1.383], k = [3.602, 2.472, 1.916]",
        ];
        let lossless =
            lossless.map(|parameters| Case::new(parameters, &[Claim::Lossless, Claim::Reciprocal]));
        lossless
            .into_iter()
            .chain(lossy.map(|parameters| Case::new(parameters, &[Claim::Reciprocal])))
            .collect()
    }
}
