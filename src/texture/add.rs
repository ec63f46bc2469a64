//! The sum of two textures.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Input, Texture, TexturePoint};
use crate::Result;
use crate::math::Rgb;
use crate::plugin::{Case, Claim, Plugin};

/// One colour or texture plus another.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Add {
    /// One term.
    first: Input,
    /// The other.
    second: Input,
}

impl Texture for Add {
    fn eval(&self, at: &TexturePoint) -> Rgb {
        self.first.at(at) + self.second.at(at)
    }
}

impl Plugin for Add {
    type Kind = dyn Texture;
    const NAME: &'static str = "add";

    fn build(self) -> Result<Arc<dyn Texture>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new(
            "first = 'checker', second = [0.5, 0, 0.1]",
            &[Claim::Range(0.2, 0.9), Claim::Mean(0.5)],
        )]
    }
}
