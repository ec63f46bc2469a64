//! The box filter.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Filter;
use crate::Result;
use crate::plugin::{Case, Plugin};

/// The plain mean over the pixel's square.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Square {}

impl Filter for Square {
    fn offset(&self, uniform: f32) -> f32 {
        uniform - 0.5
    }

    fn radius(&self) -> f32 {
        0.5
    }

    fn density(&self, _offset: f32) -> f32 {
        1.0
    }
}

impl Plugin for Square {
    type Kind = dyn Filter;
    const NAME: &'static str = "box";

    fn build(self) -> Result<Arc<dyn Filter>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[])]
    }
}
