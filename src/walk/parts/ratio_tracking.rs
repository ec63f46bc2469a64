//! Ratio tracking and residual ratio tracking (Novák, Selle and Jarosz 2014).

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Tracker, TrackingState, Transmittance};
use crate::Result;
use crate::geometry::Ray;
use crate::math::Spectrum;
use crate::math::simd::{Float, exp};
use crate::medium::Medium;
use crate::plugin::{Case, Fraction, Plugin};
use crate::sampler::SampleGroup;
use crate::walk::Context;

/// Multiplies the probabilities of passing each tentative collision: the default.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RatioTracking {
    /// Integrates each cell's least extinction in closed form, and tracks only the rest.
    residual: bool,
    /// The transmittance below which roulette may end the estimate.
    threshold: Fraction,
}

impl Default for RatioTracking {
    fn default() -> Self {
        Self { residual: true, threshold: Fraction(0.25) }
    }
}

impl RatioTracking {
    #[inline(always)]
    pub(in crate::walk) fn get_tracker(&self) -> Tracker {
        Tracker::Ratio { residual: self.residual }
    }

    /// The estimate only falls, so one number that is drawn at its start settles every round of Russian roulette on the way.
    #[inline(always)]
    pub(in crate::walk) fn start<F: Float>(&self, numbers: &SampleGroup<F>) -> TrackingState<F> {
        TrackingState::new(
            Spectrum::splat(1.0.into()),
            numbers.second * self.threshold.0,
            numbers.first,
        )
    }

    /// The transmittance of a ray that has ended.
    #[inline(always)]
    pub(in crate::walk) fn finish<F: Float>(&self, state: &TrackingState<F>) -> Spectrum<F> {
        let estimate = state.weight * exp(-state.control_depth);
        let survives = estimate.max_channel().simd_gt(state.cutoff) & !state.is_negligible();
        (estimate * (F::from(self.threshold.0) / estimate.max_channel()).max(1.0)).masked(survives)
    }
}

impl Transmittance for RatioTracking {
    fn estimate(&self, medium: &dyn Medium, ray: &Ray, context: &mut Context) -> Spectrum {
        let mut state = self.start(&context.stream.next_group());
        self.get_tracker().track(medium, ray, &mut state, context);
        self.finish(&state)
    }

    fn as_ratio_tracking(&self) -> Option<&RatioTracking> {
        Some(self)
    }
}

impl Plugin for RatioTracking {
    type Kind = dyn Transmittance;
    const NAME: &'static str = "ratio-tracking";

    fn build(self) -> Result<Arc<dyn Transmittance>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[]), Case::new("residual = false, threshold = 0", &[])]
    }
}
