//! The tent filter.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Filter;
use crate::Result;
use crate::plugin::{Case, Plugin, Positive};

/// A weight that falls linearly from the pixel's centre.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Tent {
    /// Where the weight reaches 0, in pixels.
    radius: Positive,
}

impl Default for Tent {
    fn default() -> Self {
        Self { radius: Positive(1.0) }
    }
}

impl Filter for Tent {
    fn offset(&self, uniform: f32) -> f32 {
        let signed = 2.0 * uniform - 1.0;
        (self.radius.0 * (1.0 - (1.0 - signed.abs()).sqrt())).copysign(signed)
    }

    fn radius(&self) -> f32 {
        self.radius.0
    }

    fn density(&self, offset: f32) -> f32 {
        (1.0 - offset.abs() / self.radius.0).max(0.0) / self.radius.0
    }
}

impl Plugin for Tent {
    type Kind = dyn Filter;
    const NAME: &'static str = "tent";

    fn build(self) -> Result<Arc<dyn Filter>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[])]
    }
}
