//! A diffuse base under a smooth, clear coat, as in Mitsuba.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Bsdf, BsdfKernel, BsdfSample, Evaluation, Lobes, ShadingPoint, fresnel, mirror};
use crate::Result;
use crate::math::simd::{Float, Vector};
use crate::math::{Spectrum, square};
use crate::plugin::{Case, Claim, Plugin, Positive};
use crate::sampler::warp;
use crate::texture::{Input, Reflectance};

/// Smooth plastic: a Fresnel reflection, and a diffuse base seen through the coat, with all the light that
/// bounces between them.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Plastic {
    /// The colour of the base.
    reflectance: Reflectance,
    /// Tints the coat's reflection. Anything but 1 is not physical.
    specular: Reflectance,
    /// The index of the coat, relative to its surroundings.
    ior: Positive,
    /// Lets the bounces under the coat deepen the colour, as they really do.
    nonlinear: bool,
}

impl Default for Plastic {
    fn default() -> Self {
        Self {
            reflectance: Reflectance::grey(0.5),
            specular: Reflectance::grey(1.0),
            ior: Positive(1.49),
            nonlinear: false,
        }
    }
}

/// A diffuse base as it looks from above its coat.
pub(super) struct Base {
    pub reflectance: Reflectance,
    pub nonlinear: bool,
    pub ior: f32,
    /// The fraction of diffuse light that the coat sends back down.
    pub trapped: f32,
}

/// The base of each lane at its vertex.
pub(super) struct ShadedBase<F> {
    pub ior: F,
    /// The albedo that the coat's transmittances on the way in and out multiply.
    pub albedo: Spectrum<F>,
    /// The fraction of the light that has entered the coat that leaves it again.
    returned: F,
}

impl<F: Float> ShadedBase<F> {
    #[inline(always)]
    pub fn new<'a>(get_base: impl Fn(usize) -> &'a Base, color: Spectrum<F>) -> Self {
        let (ior, trapped) =
            (F::from_fn(|lane| get_base(lane).ior), F::from_fn(|lane| get_base(lane).trapped));
        let white = Spectrum::splat(F::from(1.0));
        let color = color.min(white);
        let is_nonlinear = F::from_fn(|lane| get_base(lane).nonlinear.into()).simd_gt(0.0);
        let albedo = color
            / ((Spectrum::select(is_nonlinear, color, white) * trapped).one_minus() * square(ior));
        Self { ior, albedo, returned: albedo.mean() * square(ior) * trapped.one_minus() }
    }

    /// The probability of sampling the coat and not the base, by the power that each sends back.
    #[inline(always)]
    pub fn get_coat_probability(&self, transmittance: F) -> F {
        transmittance.one_minus()
            / (transmittance.one_minus() + transmittance * self.returned).max(f32::MIN_POSITIVE)
    }

    /// The transmittance of a smooth coat.
    #[inline(always)]
    fn get_transmittance(&self, direction: F::Vector) -> F {
        fresnel::dielectric(direction.z(), self.ior).reflectance.one_minus()
    }

    #[inline(always)]
    fn eval(&self, prev: F::Vector, next: F::Vector) -> Evaluation<F> {
        let (inward, outward) = (self.get_transmittance(prev), self.get_transmittance(next));
        let cosine_density = warp::cosine_hemisphere_density(next.z());
        Evaluation {
            value: self.albedo * (inward * outward * cosine_density),
            density: self.get_coat_probability(inward).one_minus() * cosine_density,
            reverse_density: self.get_coat_probability(outward).one_minus()
                * warp::cosine_hemisphere_density(prev.z()),
        }
        .masked(next.z().simd_gt(0.0))
    }
}

struct SmoothPlasticKernel {
    base: Base,
    specular: Reflectance,
}

impl BsdfKernel for SmoothPlasticKernel {
    fn get_lobes(&self) -> Lobes {
        Lobes { delta: true, ..Lobes::SMOOTH }
    }

    fn get_inputs(&self) -> (&Input, Option<&Input>) {
        (&self.base.reflectance, Some(&self.specular))
    }

    #[inline(always)]
    fn eval_lanes<F: Float>(
        models: &[&Self],
        point: &ShadingPoint<F>,
        next: F::Vector,
    ) -> Evaluation<F> {
        ShadedBase::new(|lane| &models[lane].base, point.color).eval(point.prev, next)
    }

    #[inline(always)]
    fn sample_lanes<F: Float>(
        models: &[&Self],
        point: &ShadingPoint<F>,
        square: [F; 2],
        choice: F,
    ) -> BsdfSample<F> {
        let base = ShadedBase::new(|lane| &models[lane].base, point.color);
        let (inward, next) = (base.get_transmittance(point.prev), warp::cosine_hemisphere(square));
        let probability = base.get_coat_probability(inward);
        let weight = point.second_color * (inward.one_minus() / probability);
        BsdfSample::select(
            choice.simd_lt(probability),
            BsdfSample::delta(mirror(point.prev), weight, probability),
            BsdfSample::smooth(next, base.eval(point.prev, next)),
        )
    }

    #[inline(always)]
    fn list_delta_lobes<F: Float>(models: &[&Self], point: &ShadingPoint<F>) -> [BsdfSample<F>; 2] {
        let ior = F::from_fn(|lane| models[lane].base.ior);
        let weight = point.second_color * fresnel::dielectric(point.prev.z(), ior).reflectance;
        [BsdfSample::delta(mirror(point.prev), weight, 1.0.into()), BsdfSample::none()]
    }
}

impl Plugin for Plastic {
    type Kind = dyn Bsdf;
    const NAME: &'static str = "plastic";

    fn build(self) -> Result<Arc<dyn Bsdf>> {
        let Self { reflectance, specular, ior: Positive(ior), nonlinear } = self;
        // By reciprocity, from the side without total reflection, where the integrand is smooth.
        let outer = fresnel::hemispherical(|cosine| {
            fresnel::dielectric(cosine, ior.max(1.0 / ior)).reflectance
        });
        let trapped = (1.0 - (1.0 - outer) / square(ior.max(1.0))).min(1.0 - f32::EPSILON);
        Ok(Arc::new(SmoothPlasticKernel {
            base: Base { reflectance, nonlinear, ior, trapped },
            specular,
        }))
    }

    fn cases() -> Vec<Case> {
        vec![
            Case::new("reflectance = 1", &[Claim::Lossless, Claim::Reciprocal]),
            Case::new(
                "reflectance = [0.9, 0.3, 0.1], ior = 1.9, nonlinear = true",
                &[Claim::Reciprocal],
            ),
        ]
    }
}
