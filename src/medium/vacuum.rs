//! Empty space.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Medium;
use super::homogeneous::Constant;
use crate::Result;
use crate::math::Spectrum;
use crate::plugin::{Case, Claim, Plugin};

/// Nothing at all, for where a medium must be stated.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Vacuum {}

impl Plugin for Vacuum {
    type Kind = dyn Medium;
    const NAME: &'static str = "vacuum";

    fn build(self) -> Result<Arc<dyn Medium>> {
        Ok(Arc::new(Constant::new(Spectrum::ZERO, Spectrum::ZERO, None)?))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[Claim::Lossless])]
    }
}
