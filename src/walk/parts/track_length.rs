//! The track-length estimator of transmittance.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Tracker, TrackingState, Transmittance};
use crate::Result;
use crate::geometry::Ray;
use crate::math::Spectrum;
use crate::medium::Medium;
use crate::plugin::{Case, Plugin};
use crate::walk::Context;

/// Flies a particle by delta tracking: each channel gives 1 if it gets through, and 0 if not.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TrackLength {}

impl Transmittance for TrackLength {
    fn estimate(&self, medium: &dyn Medium, ray: &Ray, context: &mut Context) -> Spectrum {
        let mut state = TrackingState::new(Spectrum::ONE, 0.0, context.stream.next_group().first);
        Tracker::TrackLength.track(medium, ray, &mut state, context);
        state.weight
    }
}

impl Plugin for TrackLength {
    type Kind = dyn Transmittance;
    const NAME: &'static str = "track-length";

    fn build(self) -> Result<Arc<dyn Transmittance>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[])]
    }
}
