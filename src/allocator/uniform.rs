//! Uniform sampling.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Allocator, Plan};
use crate::Result;
use crate::image::Film;
use crate::plugin::{Case, Plugin};

/// The same number of samples in every pixel.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Uniform {}

impl Allocator for Uniform {
    fn plan(&self, _film: &Film, _done: u32, _key: u64) -> Plan {
        Plan::uniform(u32::MAX)
    }

    fn is_unbiased(&self) -> bool {
        true
    }

    fn is_adaptive(&self) -> bool {
        false
    }
}

impl Plugin for Uniform {
    type Kind = dyn Allocator;
    const NAME: &'static str = "uniform";

    fn build(self) -> Result<Arc<dyn Allocator>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[])]
    }
}
