//! A diffuse base under a rough, clear coat, as in Mitsuba.

use std::sync::Arc;

use glam::{Vec2, Vec3A};
use schemars::JsonSchema;
use serde::Deserialize;

use super::microfacet::{Alpha, Distribution, Masking, Microfacets, Roughness};
use super::plastic::{Base, ShadedBase};
use super::{Bsdf, BsdfKernel, BsdfSample, Evaluation, Lobes, ShadingPoint, fresnel, reflect};
use crate::error::{Result, require};
use crate::math::simd::{Float, Uint, Vector};
use crate::math::{safe_sqrt, square};
use crate::plugin::{Case, Claim, Loader, Plugin, Positive};
use crate::sampler::warp;
use crate::texture::{Input, Reflectance};

/// Rough plastic: a microfacet reflection, and a diffuse base seen through the coat. Light that meets more
/// than one facet is lost.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RoughPlastic {
    /// The roughness of the coat: one number.
    alpha: Alpha,
    /// The distribution of slopes.
    distribution: Distribution,
    /// The colour of the base.
    reflectance: Reflectance,
    /// Tints the coat's reflection. Anything but 1 is not physical.
    specular: Reflectance,
    /// The index of the coat, relative to its surroundings.
    ior: Positive,
    /// Lets the bounces under the coat deepen the colour, as they really do.
    nonlinear: bool,
}

impl Default for RoughPlastic {
    fn default() -> Self {
        Self {
            alpha: Alpha([0.1; 2]),
            distribution: Distribution::Ggx,
            reflectance: Reflectance::grey(0.5),
            specular: Reflectance::grey(1.0),
            ior: Positive(1.49),
            nonlinear: false,
        }
    }
}

/// Evenly spaced cosines from 0 to 1.
const COSINES: usize = 64;

struct RoughPlasticKernel {
    base: Base,
    specular: Reflectance,
    roughness: Roughness,
    transmittances: [f32; COSINES],
}

/// The tabulated transmittance of each lane's coat.
#[inline(always)]
fn get_transmittance<F: Float>(models: &[&RoughPlasticKernel], direction: F::Vector) -> F {
    let position = direction.z().max(0.0) * (COSINES - 1) as f32;
    let index = position.min((COSINES - 2) as f32).to_uint();
    let get_entry = |lane: usize, offset: usize| {
        models[lane].transmittances[(index.lane(lane) as usize + offset) % COSINES]
    };
    let (low, high) =
        (F::from_fn(|lane| get_entry(lane, 0)), F::from_fn(|lane| get_entry(lane, 1)));
    low + (high - low) * (position - index.to_float())
}

/// The coat and the base of each lane at its vertex.
struct Layers<F: Float> {
    facets: Microfacets<F>,
    base: ShadedBase<F>,
    /// The coat's transmittance from `prev`, and the probability of sampling the coat.
    inward: F,
    coat_probability: F,
}

impl<F: Float> Layers<F> {
    #[inline(always)]
    fn new(models: &[&RoughPlasticKernel], point: &ShadingPoint<F>) -> Self {
        let base = ShadedBase::new(|lane| &models[lane].base, point.color);
        let inward = get_transmittance::<F>(models, point.prev);
        let facets = Microfacets::gather(|lane| &models[lane].roughness);
        Self { facets, coat_probability: base.get_coat_probability(inward), base, inward }
    }

    #[inline(always)]
    fn eval(
        &self,
        models: &[&RoughPlasticKernel],
        point: &ShadingPoint<F>,
        next: F::Vector,
    ) -> Evaluation<F> {
        let (coat, outward) =
            (self.facets.reflection(point.prev, next), get_transmittance::<F>(models, next));
        let reflectance = fresnel::dielectric(coat.cosine, self.base.ior).reflectance;
        let forward = warp::cosine_hemisphere_density(next.z());
        let reverse = warp::cosine_hemisphere_density(point.prev.z());
        Evaluation {
            value: point.second_color * (reflectance * coat.value)
                + self.base.albedo * (self.inward * outward * forward),
            density: forward + (coat.density - forward) * self.coat_probability,
            reverse_density: reverse
                + (coat.reverse_density - reverse) * self.base.get_coat_probability(outward),
        }
        .masked(next.z().simd_gt(0.0))
    }
}

impl BsdfKernel for RoughPlasticKernel {
    fn get_lobes(&self) -> Lobes {
        Lobes::SMOOTH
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
        Layers::new(models, point).eval(models, point, next)
    }

    #[inline(always)]
    fn sample_lanes<F: Float>(
        models: &[&Self],
        point: &ShadingPoint<F>,
        square: [F; 2],
        choice: F,
    ) -> BsdfSample<F> {
        let layers = Layers::new(models, point);
        let reflected = reflect(point.prev, layers.facets.visible_normal(point.prev, square));
        let next = Vector::select(
            choice.simd_lt(layers.coat_probability),
            reflected,
            warp::cosine_hemisphere(square),
        );
        BsdfSample::smooth(next, layers.eval(models, point, next))
    }
}

/// The shares of light that one facet reflects from below and transmits from above, at each of the cosines.
fn albedos(facets: &Microfacets<f32>, eta: f32) -> [Vec2; COSINES] {
    // A Fibonacci lattice.
    const POINTS: u32 = 610;
    const STRIDE: u32 = 377;
    std::array::from_fn(|step| {
        let cosine = (step as f32 / (COSINES - 1) as f32).max(1e-4);
        let prev = Vec3A::new(safe_sqrt(1.0 - square(cosine)), 0.0, cosine);
        let shares = (0..POINTS).map(|point| {
            let place =
                (Vec2::new(point as f32, (point * STRIDE % POINTS) as f32) + 0.5) / POINTS as f32;
            let normal = facets.visible_normal(prev, place.into());
            let inside = fresnel::dielectric(prev.dot(normal).max(0.0), 1.0 / eta).reflectance;
            Vec2::new(
                inside * facets.get_unshadowed_reflection(prev, normal),
                facets.get_unshadowed_refraction(prev, normal, eta).0,
            )
        });
        shares.sum::<Vec2>() / POINTS as f32
    })
}

impl Plugin for RoughPlastic {
    type Kind = dyn Bsdf;
    const NAME: &'static str = "rough-plastic";

    fn build(self) -> Result<Arc<dyn Bsdf>> {
        let Self { alpha, distribution, reflectance, specular, ior: Positive(ior), nonlinear } =
            self;
        let roughness = Roughness::new(alpha, distribution, Masking::Separable);
        require(!roughness.is_anisotropic(), "rough plastic takes one `alpha`, not two")?;
        let (transmittances, trapped) =
            Loader::current().shared(&format!("{roughness:?} {ior}"), || {
                // A plain mean over the table, ends included: Mitsuba's scenes are made with that value.
                let albedos = albedos(&Microfacets::gather(|_| &roughness), ior);
                let trapped: f32 = albedos
                    .iter()
                    .enumerate()
                    .map(|(step, shares)| 2.0 * shares.x * step as f32)
                    .sum();
                Ok((albedos.map(|shares| shares.y), trapped / (COSINES * (COSINES - 1)) as f32))
            })?;
        Ok(Arc::new(RoughPlasticKernel {
            base: Base { reflectance, nonlinear, ior, trapped },
            specular,
            roughness,
            transmittances,
        }))
    }

    fn cases() -> Vec<Case> {
        ["reflectance = 1", "alpha = 0.4, distribution = 'beckmann', reflectance = [0.9, 0.3, 0.1], nonlinear = true"]
            .map(|parameters| Case::new(parameters, &[Claim::Reciprocal]))
            .into()
    }
}
