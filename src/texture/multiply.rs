//! The product of two textures.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Input, Texture, TexturePoint};
use crate::Result;
use crate::math::Rgb;
use crate::plugin::{Case, Claim, Plugin};

/// One colour or texture times another, channel by channel.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Multiply {
    /// One factor.
    first: Input,
    /// The other.
    second: Input,
}

impl Texture for Multiply {
    fn eval(&self, at: &TexturePoint) -> Rgb {
        self.first.at(at) * self.second.at(at)
    }
}

impl Plugin for Multiply {
    type Kind = dyn Texture;
    const NAME: &'static str = "multiply";

    fn build(self) -> Result<Arc<dyn Texture>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new(
            "first = 'checker', second = 'perlin'",
            &[Claim::Range(0.0, 0.4), Claim::Mean(0.15)],
        )]
    }
}
