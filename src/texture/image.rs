//! An image on a surface.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Texture, TextureBlock, TexturePoint};
use crate::Result;
use crate::image::{Encoding, Interpolation, Picture, Texels, Wrap};
use crate::math::simd::{Column, Float, LaneSet, Record, vectorize};
use crate::math::{Rgb, Spectrum};
use crate::plugin::{Case, Claim, Loader, Plugin};

/// An image over a surface's uv coordinates. (0, 0) is its bottom left corner and (1, 1) its top right.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ImageTexture {
    /// The image.
    file: Picture,
    /// What the codes of a PNG or JPEG mean. Heights and normals are `data`.
    #[serde(default)]
    encoding: Encoding,
    /// How pixels are blended.
    #[serde(default)]
    interpolation: Interpolation,
    /// What lies beyond its edges.
    #[serde(default)]
    wrap: Wrap,
    /// Multiplies u and v, and so repeats the image.
    #[serde(default = "once")]
    uv_scale: [f32; 2],
    /// Is added to u and v after that.
    #[serde(default)]
    uv_offset: [f32; 2],
}

fn once() -> [f32; 2] {
    [1.0; 2]
}

struct Loaded {
    image: Arc<Texels>,
    keys: ImageTexture,
}

impl Loaded {
    #[inline(always)]
    fn eval_lanes<F: Float>(&self, [u, v]: [F; 2]) -> Spectrum<F> {
        let ImageTexture { interpolation, wrap, uv_scale, uv_offset, .. } = self.keys;
        let position =
            [u * uv_scale[0] + uv_offset[0], (v * uv_scale[1] + uv_offset[1]).one_minus()];
        self.image.lookup(position, interpolation, [wrap; 2])
    }
}

impl Texture for Loaded {
    fn eval(&self, at: &TexturePoint) -> Rgb {
        self.eval_lanes(at.uv.to_array()).to_rgb()
    }

    fn eval_block(&self, points: &TextureBlock, mut lanes: LaneSet, colors: &mut Spectrum<Column>) {
        vectorize!(W => while !lanes.is_empty() {
            let (_, gathered) = lanes.take_gathered::<W>();
            colors.store(gathered, self.eval_lanes(points.uvs.load(gathered)));
        });
    }
}

impl Plugin for ImageTexture {
    type Kind = dyn Texture;
    const NAME: &'static str = "image";

    fn build(self) -> Result<Arc<dyn Texture>> {
        let load = || {
            self.file.load(self.encoding).map(|image| Arc::new(Texels::new(image, self.encoding)))
        };
        let shared = |source: &dyn std::fmt::Debug| {
            Loader::current().shared(&format!("{:?} {source:?}", self.encoding), load)
        };
        let image = match &self.file {
            Picture::File(file) => shared(file),
            Picture::Inside(inside) => shared(inside),
            Picture::Rows(_) => load(),
        }?;
        Ok(Arc::new(Loaded { image, keys: self }))
    }

    fn cases() -> Vec<Case> {
        vec![
            Case::new(
                "file = [[1, 0], [0, [1, 0.5, 0]]]",
                &[Claim::Range(0.0, 1.0), Claim::Mean(0.375), Claim::Differentiable],
            ),
            Case::new(
                "file = [[1, 0]], wrap = 'mirror', uv_scale = [3, 1]",
                &[Claim::Range(0.0, 1.0), Claim::Mean(0.5), Claim::Differentiable],
            ),
        ]
    }
}
