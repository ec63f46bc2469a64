//! A texture on another range of values.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Input, Texture, TexturePoint};
use crate::error::{Result, require};
use crate::math::{Rgb, smoothstep};
use crate::plugin::{Case, Claim, Color, Plugin};

/// Maps a range of a texture's values to a range of colours. Values outside it give the nearer end.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Remap {
    /// The texture.
    texture: Input,
    /// Two of its values.
    from: [f32; 2],
    /// What they become.
    to: [Color; 2],
    /// Eases in and out of the range, so that a bump has no creases.
    smooth: bool,
}

impl Default for Remap {
    fn default() -> Self {
        Self {
            texture: Input::grey(0.5),
            from: [0.0, 1.0],
            to: [0.0, 1.0].map(Color::grey),
            smooth: false,
        }
    }
}

impl Texture for Remap {
    fn eval(&self, at: &TexturePoint) -> Rgb {
        let ([start, end], [Color(low), Color(high)]) = (self.from, self.to);
        let share = self.texture.at(at).map(|value| {
            let share = (value - start) / (end - start);
            if self.smooth { smoothstep(share) } else { share.clamp(0.0, 1.0) }
        });
        low * (Rgb::ONE - share) + high * share
    }
}

impl Plugin for Remap {
    type Kind = dyn Texture;
    const NAME: &'static str = "remap";

    fn build(self) -> Result<Arc<dyn Texture>> {
        require(self.from[0] != self.from[1], "the two values of `from` must differ")?;
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new(
            "texture = 'perlin', from = [0.6, 0.4], to = [0.1, [1, 0.5, 0]], smooth = true",
            &[Claim::Range(0.0, 1.0), Claim::Mean(0.3), Claim::Differentiable],
        )]
    }
}
