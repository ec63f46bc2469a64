//! Isotropic scattering.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Phase;
use crate::Result;
use crate::plugin::{Case, Claim, Plugin};
use crate::sampler::warp;

/// Scatters equally in all directions.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Isotropic {}

impl Phase for Isotropic {
    fn eval(&self, _cosine: f32) -> f32 {
        warp::SPHERE_DENSITY
    }

    fn sample(&self, uniform: f32) -> f32 {
        2.0 * uniform - 1.0
    }
}

impl Plugin for Isotropic {
    type Kind = dyn Phase;
    const NAME: &'static str = "isotropic";

    fn build(self) -> Result<Arc<dyn Phase>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[Claim::MeanCosine(0.0)])]
    }
}
