//! The checkerboard.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Input, Texture, TextureBlock, TexturePoint};
use crate::Result;
use crate::math::simd::{Column, Float, LaneSet, Record, vectorize};
use crate::math::{Rgb, Spectrum};
use crate::plugin::{Case, Claim, Plugin, Positive};

/// Squares of two colours, over a surface's uv coordinates.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Checker {
    /// The colour of the square at the origin.
    even: Input,
    /// The colour of its neighbours.
    odd: Input,
    /// Squares along one unit of u or v.
    squares: Positive,
}

impl Default for Checker {
    fn default() -> Self {
        Self { even: Input::grey(0.4), odd: Input::grey(0.2), squares: Positive(2.0) }
    }
}

impl Checker {
    #[inline(always)]
    fn is_odd<F: Float>(&self, [u, v]: [F; 2]) -> F::Mask {
        let half_sum = ((u * self.squares.0).floor() + (v * self.squares.0).floor()) * 0.5;
        half_sum.floor().simd_lt(half_sum)
    }
}

impl Texture for Checker {
    fn eval(&self, at: &TexturePoint) -> Rgb {
        if self.is_odd(at.uv.to_array()) { &self.odd } else { &self.even }.at(at)
    }

    fn eval_block(&self, points: &TextureBlock, lanes: LaneSet, colors: &mut Spectrum<Column>) {
        let mut odd = LaneSet::EMPTY;
        vectorize!(W => for packet in lanes.packets::<W>() {
            odd |= packet.filter(self.is_odd(points.uvs.load(packet)));
        });
        self.odd.eval_block(points, odd, colors);
        self.even.eval_block(points, lanes - odd, colors);
    }
}

impl Plugin for Checker {
    type Kind = dyn Texture;
    const NAME: &'static str = "checker";

    fn build(self) -> Result<Arc<dyn Texture>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[Claim::Range(0.2, 0.4), Claim::Mean(0.3)])]
    }
}
