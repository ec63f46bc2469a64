//! A texture on moved coordinates.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Input, Texture, TextureBlock, TexturePoint};
use crate::Result;
use crate::math::simd::{Column, Float, LaneSet, Record, vectorize};
use crate::math::{Rgb, Spectrum};
use crate::plugin::{Case, Claim, Plugin};

/// Another texture, tiled, turned or shifted over a surface's uv coordinates.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct UvMap {
    /// The texture.
    texture: Input,
    /// `[a, b, c]` looks it up at the u coordinate a u + b v + c.
    u: [f32; 3],
    /// The same for its v coordinate.
    v: [f32; 3],
}

impl Default for UvMap {
    fn default() -> Self {
        Self { texture: Input::grey(0.5), u: [1.0, 0.0, 0.0], v: [0.0, 1.0, 0.0] }
    }
}

impl UvMap {
    #[inline(always)]
    fn map<F: Float>(&self, [u, v]: [F; 2]) -> [F; 2] {
        [u * self.u[0] + v * self.u[1] + self.u[2], u * self.v[0] + v * self.v[1] + self.v[2]]
    }
}

impl Texture for UvMap {
    fn eval(&self, at: &TexturePoint) -> Rgb {
        self.texture.at(&TexturePoint { uv: self.map(at.uv.to_array()).into(), ..*at })
    }

    fn eval_block(&self, points: &TextureBlock, lanes: LaneSet, colors: &mut Spectrum<Column>) {
        let mut uvs = *points.uvs;
        vectorize!(W => for packet in lanes.packets::<W>() {
            uvs.store(packet.unmasked(), self.map(points.uvs.load(packet)));
        });
        self.texture.eval_block(&TextureBlock { uvs: &uvs, ..*points }, lanes, colors);
    }
}

impl Plugin for UvMap {
    type Kind = dyn Texture;
    const NAME: &'static str = "uv-map";

    fn build(self) -> Result<Arc<dyn Texture>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new(
            "texture = 'checker', u = [2, 1, 0.25]",
            &[Claim::Range(0.2, 0.4), Claim::Mean(0.3)],
        )]
    }
}
