//! A thin sheet that scatters light to both its sides.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Bsdf, BsdfKernel, BsdfSample, Evaluation, Lobes, Passage, ShadingPoint};
use crate::error::{Result, require};
use crate::math::simd::{Float, Vector};
use crate::math::{Spectrum, square};
use crate::plugin::{Case, Claim, Plugin};
use crate::sampler::warp;
use crate::texture::{Input, Reflectance};

/// Paper, a leaf or a lampshade: Lambertian reflection and transmission. Where textures make the two add up to
/// more than 1, both are scaled down.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Translucent {
    /// The fraction of light that it reflects.
    reflectance: Reflectance,
    /// The share that it lets through.
    transmittance: Reflectance,
}

impl Default for Translucent {
    fn default() -> Self {
        Self { reflectance: Reflectance::grey(0.25), transmittance: Reflectance::grey(0.25) }
    }
}

/// The colour of reflection and of transmission at the relative index `eta`, and the probability of sampling transmission.
#[inline(always)]
fn get_sides<F: Float>(point: &ShadingPoint<F>, eta: F) -> ([Spectrum<F>; 2], F) {
    let sum = point.color + point.second_color;
    let limit = sum.max(Spectrum::splat(1.0.into()));
    // Reciprocity lets only eta squared of it out of a denser side. The rest turns back.
    let (total, transmitted) = (sum / limit, point.second_color / limit * square(eta).min(1.0));
    ([total - transmitted, transmitted], transmitted.sum() / total.sum().max(f32::MIN_POSITIVE))
}

impl BsdfKernel for Translucent {
    fn get_lobes(&self) -> Lobes {
        Lobes { passage: Passage::Translucent, ..Lobes::SMOOTH }
    }

    fn get_inputs(&self) -> (&Input, Option<&Input>) {
        (&self.reflectance, Some(&self.transmittance))
    }

    #[inline(always)]
    fn eval_lanes<F: Float>(
        _models: &[&Self],
        point: &ShadingPoint<F>,
        next: F::Vector,
    ) -> Evaluation<F> {
        let ([reflected, transmitted], transmission) = get_sides(point, point.eta);
        let (is_transmission, reflection) = (next.z().simd_lt(0.0), transmission.one_minus());
        let reverse_probability =
            F::select(is_transmission, get_sides(point, point.eta.recip()).1, reflection);
        let cosine_density = warp::cosine_hemisphere_density(next.z().abs());
        Evaluation {
            value: Spectrum::select(is_transmission, transmitted, reflected) * cosine_density,
            density: F::select(is_transmission, transmission, reflection) * cosine_density,
            reverse_density: reverse_probability * warp::cosine_hemisphere_density(point.prev.z()),
        }
    }

    #[inline(always)]
    fn sample_lanes<F: Float>(
        models: &[&Self],
        point: &ShadingPoint<F>,
        square: [F; 2],
        choice: F,
    ) -> BsdfSample<F> {
        let above = warp::cosine_hemisphere(square);
        let next = Vector::select(choice.simd_lt(get_sides(point, point.eta).1), -above, above);
        BsdfSample::smooth(next, Self::eval_lanes(models, point, next))
    }
}

impl Plugin for Translucent {
    type Kind = dyn Bsdf;
    const NAME: &'static str = "translucent";

    fn build(self) -> Result<Arc<dyn Bsdf>> {
        if let (Input::Constant(reflected), Input::Constant(passed)) =
            (&*self.reflectance, &*self.transmittance)
        {
            let sum = (reflected.0 + passed.0).max_channel();
            require(
                sum <= 1.0 + f32::EPSILON,
                format_args!(
                    "`reflectance` and `transmittance` add up to {sum}, which is more than 1"
                ),
            )?;
        }
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![
            Case::new(
                "reflectance = [0.2, 0.5, 1], transmittance = [0.8, 0.5, 0]",
                &[Claim::Lossless, Claim::Reciprocal],
            ),
            Case::new("reflectance = 0, transmittance = 1", &[Claim::Lossless, Claim::Reciprocal]),
            Case::new("", &[Claim::Albedo(0.5), Claim::Reciprocal]),
        ]
    }
}
