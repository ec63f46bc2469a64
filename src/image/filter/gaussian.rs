//! The Gaussian filter.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Filter;
use crate::Result;
use crate::math::square;
use crate::plugin::{Case, Plugin, Positive};
use crate::sampler::Piecewise;

/// A Gaussian, lowered so that it reaches 0 at its radius.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Gaussian {
    /// The standard deviation, in pixels.
    sigma: Positive,
    /// Where it is cut off, in pixels. By default 4 `sigma`.
    radius: Option<Positive>,
}

impl Default for Gaussian {
    fn default() -> Self {
        Self { sigma: Positive(0.5), radius: None }
    }
}

const CELLS: usize = 256;

struct Tabulated {
    radius: f32,
    profile: Piecewise,
}

impl Filter for Tabulated {
    fn offset(&self, uniform: f32) -> f32 {
        self.radius * (2.0 * self.profile.sample(uniform) - 1.0)
    }

    fn radius(&self) -> f32 {
        self.radius
    }

    fn density(&self, offset: f32) -> f32 {
        self.profile.density(0.5 + 0.5 * offset / self.radius) * 0.5 / self.radius
    }
}

impl Plugin for Gaussian {
    type Kind = dyn Filter;
    const NAME: &'static str = "gaussian";

    fn build(self) -> Result<Arc<dyn Filter>> {
        let radius = self.radius.map_or(4.0 * self.sigma.0, |radius| radius.0);
        let bell = |offset: f32| (-0.5 * square(offset / self.sigma.0)).exp();
        let weight = |cell: usize| {
            bell(radius * ((2 * cell + 1) as f32 / CELLS as f32 - 1.0)) - bell(radius)
        };
        Ok(Arc::new(Tabulated { radius, profile: Piecewise::new((0..CELLS).map(weight)) }))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[])]
    }
}
