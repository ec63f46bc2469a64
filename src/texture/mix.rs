//! A blend of two textures.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Input, Reflectance, Texture, TexturePoint};
use crate::Result;
use crate::math::Rgb;
use crate::plugin::{Case, Claim, Plugin};

/// A blend of two colours or textures.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Mix {
    /// The colour where `amount` is 0.
    first: Input,
    /// The colour where `amount` is 1.
    second: Input,
    /// The share of `second`.
    amount: Reflectance,
}

impl Default for Mix {
    fn default() -> Self {
        Self { first: Input::grey(0.0), second: Input::grey(1.0), amount: Reflectance::grey(0.5) }
    }
}

impl Texture for Mix {
    fn eval(&self, at: &TexturePoint) -> Rgb {
        let amount = self.amount.at(at).min(Rgb::ONE);
        self.first.at(at) * (Rgb::ONE - amount) + self.second.at(at) * amount
    }
}

impl Plugin for Mix {
    type Kind = dyn Texture;
    const NAME: &'static str = "mix";

    fn build(self) -> Result<Arc<dyn Texture>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new(
            "first = [1, 0, 0], second = 'checker', amount = 'fbm'",
            &[Claim::Range(0.0, 1.0), Claim::Mean(0.95 / 3.0)],
        )]
    }
}
