//! Russian roulette by weight.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Roulette;
use crate::Result;
use crate::math::simd::{Float, Uint};
use crate::plugin::{Case, Fraction, Plugin};

/// Plays only with paths that have lost weight, and lifts the survivors back to the threshold. Survival
/// has no cap, so a long walk through a dense white medium keeps its weight of 1.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WeightRoulette {
    /// The weight below which a path may end. At 0, only trapped paths are ended.
    threshold: Fraction,
    /// The number of scatterings that every path survives.
    spared: u32,
}

impl Default for WeightRoulette {
    fn default() -> Self {
        Self { threshold: Fraction(0.25), spared: 0 }
    }
}

impl WeightRoulette {
    #[inline(always)]
    pub(super) fn get_survival_probability<F: Float>(&self, weight: F, depth: F::Uint) -> F {
        F::select(
            weight.simd_ge(self.threshold.0) | !depth.simd_gt(self.spared),
            1.0,
            weight / self.threshold.0,
        )
    }
}

impl Roulette for WeightRoulette {
    fn survival(&self, weight: f32, depth: u32) -> f32 {
        self.get_survival_probability(weight, depth)
    }

    fn as_weight_roulette(&self) -> Option<&WeightRoulette> {
        Some(self)
    }
}

impl Plugin for WeightRoulette {
    type Kind = dyn Roulette;
    const NAME: &'static str = "weight";

    fn build(self) -> Result<Arc<dyn Roulette>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[]), Case::new("threshold = 1, spared = 2", &[])]
    }
}
