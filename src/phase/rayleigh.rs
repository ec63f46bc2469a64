//! Rayleigh scattering.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Phase;
use crate::Result;
use crate::math::square;
use crate::plugin::{Case, Claim, Plugin};
use crate::sampler::warp;

/// Particles much smaller than the wavelength. Their blue belongs in the medium's coefficients.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rayleigh {}

impl Phase for Rayleigh {
    fn eval(&self, cosine: f32) -> f32 {
        warp::SPHERE_DENSITY * 0.75 * (1.0 + square(cosine))
    }

    fn sample(&self, uniform: f32) -> f32 {
        // Cardano's root of cos^3 + 3 cos = 2 half, on the side where nothing cancels.
        let half = 4.0 * uniform - 2.0;
        let root = (half.abs() + (square(half) + 1.0).sqrt()).cbrt();
        (root - root.recip()).min(1.0).copysign(half)
    }
}

impl Plugin for Rayleigh {
    type Kind = dyn Phase;
    const NAME: &'static str = "rayleigh";

    fn build(self) -> Result<Arc<dyn Phase>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[Claim::MeanCosine(0.0)])]
    }
}
