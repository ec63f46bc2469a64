//! Lambertian reflection.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Bsdf, BsdfKernel, BsdfSample, Evaluation, Lobes, ShadingPoint};
use crate::Result;
use crate::math::simd::{Float, Vector};
use crate::plugin::{Case, Claim, Plugin};
use crate::sampler::warp;
use crate::texture::{Input, Reflectance};

/// A diffuse surface that looks equally bright from every direction, on both its sides.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Diffuse {
    /// The fraction of light that it reflects.
    reflectance: Reflectance,
}

impl Default for Diffuse {
    fn default() -> Self {
        Self { reflectance: Reflectance::grey(0.5) }
    }
}

impl Diffuse {
    /// A surface that absorbs everything.
    pub(super) fn black() -> Arc<dyn Bsdf> {
        Arc::new(Self { reflectance: Reflectance::grey(0.0) })
    }
}

impl BsdfKernel for Diffuse {
    fn get_lobes(&self) -> Lobes {
        Lobes::SMOOTH
    }

    fn get_inputs(&self) -> (&Input, Option<&Input>) {
        (&self.reflectance, None)
    }

    #[inline(always)]
    fn eval_lanes<F: Float>(
        _models: &[&Self],
        point: &ShadingPoint<F>,
        next: F::Vector,
    ) -> Evaluation<F> {
        let density = warp::cosine_hemisphere_density(next.z());
        let reverse_density = warp::cosine_hemisphere_density(point.prev.z());
        Evaluation {
            value: point.color * density,
            density,
            reverse_density: F::select(next.z().simd_gt(0.0), reverse_density, 0.0),
        }
    }

    #[inline(always)]
    fn sample_lanes<F: Float>(
        _models: &[&Self],
        point: &ShadingPoint<F>,
        square: [F; 2],
        _choice: F,
    ) -> BsdfSample<F> {
        let next = warp::cosine_hemisphere(square);
        BsdfSample { next, weight: point.color, density: warp::cosine_hemisphere_density(next.z()) }
    }
}

impl Plugin for Diffuse {
    type Kind = dyn Bsdf;
    const NAME: &'static str = "diffuse";

    fn build(self) -> Result<Arc<dyn Bsdf>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![
            Case::new("reflectance = 1", &[Claim::Lossless, Claim::Reciprocal]),
            Case::new("", &[Claim::Albedo(0.5), Claim::Reciprocal]),
        ]
    }
}
