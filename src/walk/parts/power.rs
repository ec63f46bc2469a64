//! The power heuristic.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Heuristic;
use crate::Result;
use crate::math::simd::Float;
use crate::math::square;
use crate::plugin::{Case, Plugin};

/// Shares a path in proportion to the squared densities: the default.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Power {}

impl Power {
    #[inline(always)]
    pub(super) fn get_weight<F: Float>(own: F, other: F) -> F {
        F::select(other.simd_gt(0.0), (square(other / own) + 1.0).recip(), 1.0)
    }
}

impl Heuristic for Power {
    fn weight(&self, own: f32, other: f32) -> f32 {
        Self::get_weight(own, other)
    }

    fn is_power_heuristic(&self) -> bool {
        true
    }
}

impl Plugin for Power {
    type Kind = dyn Heuristic;
    const NAME: &'static str = "power";

    fn build(self) -> Result<Arc<dyn Heuristic>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[])]
    }
}
