//! Colours and numbers that vary over a surface or through space.

mod add;
mod checker;
mod image;
mod input;
mod mix;
mod multiply;
mod noise;
mod remap;
mod rough_ice;
#[cfg(test)]
mod tests;
mod uv_map;
mod warp;

pub use add::Add;
pub use checker::Checker;
use glam::{Vec2, Vec3A};
pub use image::ImageTexture;
pub use input::{Input, Reflectance};
pub use mix::Mix;
pub use multiply::Multiply;
pub use noise::{Fbm, Perlin, Turbulence};
pub use remap::Remap;
pub use rough_ice::RoughIce;
pub use uv_map::UvMap;
pub use warp::Warp;

use crate::math::simd::{Column, LaneSet, Record, Vector3};
use crate::math::{Rgb, Spectrum};
use crate::plugin::Kind;

/// Where a texture is looked up.
#[derive(Clone, Copy, Debug, Default)]
pub struct TexturePoint {
    /// The position, relative to the scene's centre: see [`Transform::world_to_local`](crate::plugin::Transform::world_to_local).
    pub position: Vec3A,
    /// The surface's own coordinates.
    pub uv: Vec2,
}

/// A [`TexturePoint`] for each lane of a block.
#[derive(Clone, Copy)]
pub struct TextureBlock<'b> {
    /// Their positions.
    pub positions: &'b Vector3<Column>,
    /// Their surface coordinates.
    pub uvs: &'b [Column; 2],
}

/// A colour at each point. Where a number is wanted, the mean of the channels is used.
pub trait Texture: Send + Sync {
    /// The colour at a point.
    fn eval(&self, at: &TexturePoint) -> Rgb;

    /// The same for `lanes` of a block. Other lanes of `colors` keep their values.
    fn eval_block(&self, points: &TextureBlock, lanes: LaneSet, colors: &mut Spectrum<Column>) {
        for lane in lanes {
            let point = TexturePoint {
                position: points.positions.load(lane),
                uv: points.uvs.load(lane).into(),
            };
            colors.store(lane, self.eval(&point).into());
        }
    }
}

impl Kind for dyn Texture {
    const NAME: &'static str = "texture";
    const SECTION: Option<&'static str> = Some("textures");
}

/// A place at which textures have values. A path's vertex is one, and remembers what it has looked up.
pub trait Lookup {
    /// The texture's colour here.
    fn lookup(&self, texture: &dyn Texture) -> Rgb;
}

impl Lookup for TexturePoint {
    fn lookup(&self, texture: &dyn Texture) -> Rgb {
        texture.eval(self)
    }
}
