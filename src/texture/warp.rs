//! Domain warping.

use std::sync::Arc;

use glam::Affine3A;
use schemars::JsonSchema;
use serde::Deserialize;

use super::noise::{OctaveCount, to_noise};
use super::{Input, Texture, TexturePoint};
use crate::Result;
use crate::math::Rgb;
use crate::math::noise::Octaves;
use crate::plugin::{Case, Claim, NonNegative, Plugin, Positive, Transform};

/// Another texture, looked up at a point that noise has displaced: straight lines become swirls.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Warp {
    /// The texture.
    texture: Input,
    /// The most that the position moves along an axis.
    distance: NonNegative,
    /// The most that u or v moves, for images and checkers.
    uv_distance: NonNegative,
    /// The width of a swirl.
    size: Positive,
    /// Layers of ever finer swirls.
    octaves: OctaveCount,
    /// Picks the pattern.
    seed: u32,
}

impl Default for Warp {
    fn default() -> Self {
        Self {
            texture: Input::grey(0.5),
            distance: NonNegative(0.5),
            uv_distance: NonNegative(0.0),
            size: Positive(1.0),
            octaves: OctaveCount(1),
            seed: 0,
        }
    }
}

struct Warped {
    keys: Warp,
    to_noise: Affine3A,
}

impl Texture for Warped {
    fn eval(&self, at: &TexturePoint) -> Rgb {
        let Warp { texture, distance, uv_distance, octaves, seed, .. } = &self.keys;
        // Another pattern than that of a noise with the same seed, which would be pushed along itself.
        let push =
            Octaves::new(octaves.0, !seed).vector(self.to_noise.transform_point3a(at.position));
        texture.at(&TexturePoint {
            position: at.position + push * distance.0,
            uv: at.uv + push.truncate() * uv_distance.0,
        })
    }
}

impl Plugin for Warp {
    type Kind = dyn Texture;
    const NAME: &'static str = "warp";

    fn build(self) -> Result<Arc<dyn Texture>> {
        Ok(Arc::new(Warped { to_noise: to_noise(Transform::default(), self.size), keys: self }))
    }

    fn cases() -> Vec<Case> {
        vec![
            Case::new(
                "texture = 'checker', uv_distance = 0.2",
                &[Claim::Range(0.2, 0.4), Claim::Mean(0.3)],
            ),
            Case::new("texture = 'perlin'", &[Claim::Range(0.0, 1.0), Claim::Differentiable]),
        ]
    }
}
