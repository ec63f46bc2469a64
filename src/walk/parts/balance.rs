//! The balance heuristic.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Heuristic;
use crate::Result;
use crate::plugin::{Case, Plugin};

/// Shares a path in proportion to the densities.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Balance {}

impl Heuristic for Balance {
    fn weight(&self, own: f32, other: f32) -> f32 {
        if other > 0.0 { 1.0 / (1.0 + other / own) } else { 1.0 }
    }
}

impl Plugin for Balance {
    type Kind = dyn Heuristic;
    const NAME: &'static str = "balance";

    fn build(self) -> Result<Arc<dyn Heuristic>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[])]
    }
}
