//! Choosing lights blindly.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Fixed, LightPicker, LightSelection};
use crate::Result;
use crate::light::Reach;
use crate::plugin::{Case, Plugin};

/// Gives every light, and every triangle of an emitting mesh, the same probability.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Uniformly {}

impl LightSelection for Uniformly {
    fn prepare(&self, lights: &[Reach], _radius: f32) -> Box<dyn LightPicker> {
        Box::new(Fixed::new(vec![1.0; lights.len()]))
    }
}

impl Plugin for Uniformly {
    type Kind = dyn LightSelection;
    const NAME: &'static str = "uniform";

    fn build(self) -> Result<Arc<dyn LightSelection>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[])]
    }
}
