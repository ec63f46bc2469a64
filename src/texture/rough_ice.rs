//! The surface of carved ice.

use std::sync::Arc;

use glam::{Affine3A, Mat3A, Vec3A};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Texture, TexturePoint};
use crate::Result;
use crate::math::noise::perlin;
use crate::math::{Rgb, smoothstep};
use crate::plugin::{Case, Claim, Fraction, NonNegative, Plugin, Positive, Transform};

/// Heights for a material's `bump`, in four layers: broad waves, fine pits, sparse rough patches and swirling
/// grooves. A height of 0 turns a layer off. The defaults suit a block some 30 cm wide, in metres.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RoughIce {
    /// From the lowest possible trough of the waves to the highest crest.
    wave_height: NonNegative,
    /// The width of a wave.
    wave_size: Positive,
    /// The depth of a pit.
    pit_height: NonNegative,
    /// The distance between pits.
    pit_size: Positive,
    /// The height of the grain in a rough patch.
    patch_height: NonNegative,
    /// The width of a patch. Its grain is 24 times finer.
    patch_size: Positive,
    /// From 0 for no patches to 1 for roughness everywhere.
    patch_cover: Fraction,
    /// The depth of a groove.
    groove_height: NonNegative,
    /// The width of a swirl, which holds a few grooves.
    groove_size: Positive,
    /// Picks the pattern.
    seed: u32,
    /// Moves, turns or stretches the pattern. Heights stay as they are.
    transform: Transform,
}

impl Default for RoughIce {
    fn default() -> Self {
        Self {
            wave_height: NonNegative(4e-3),
            wave_size: Positive(0.07),
            pit_height: NonNegative(6e-5),
            pit_size: Positive(6e-3),
            patch_height: NonNegative(5e-4),
            patch_size: Positive(0.08),
            patch_cover: Fraction(0.3),
            groove_height: NonNegative(1e-4),
            groove_size: Positive(0.12),
            seed: 0,
            transform: Transform::default(),
        }
    }
}

/// Each layer lies between 0 and 1, at a point in units of its size.
impl RoughIce {
    fn noise(&self, point: Vec3A, pattern: u32) -> f32 {
        // Turned and shifted, so that no face of a block lies in a plane of the lattice.
        const TURN: Mat3A =
            Mat3A::from_cols_array(&[0.36, 0.48, -0.8, -0.8, 0.6, 0.0, 0.48, 0.64, 0.6]);
        0.5 + 0.5 * perlin(TURN * point + 0.37, self.seed.wrapping_add(pattern << 24))
    }

    fn waves(&self, point: Vec3A) -> f32 {
        self.noise(point, 0)
    }

    fn pits(&self, point: Vec3A) -> f32 {
        1.0 - smoothstep((self.noise(point, 1) - 0.65) / 0.25)
    }

    fn patches(&self, point: Vec3A) -> f32 {
        const EDGE: f32 = 0.12;
        let mask = smoothstep((self.patch_cover.0 * (1.0 + EDGE) - self.noise(point, 2)) / EDGE);
        if mask > 0.0 { mask * self.noise(point * 24.0, 3) } else { 0.0 }
    }

    /// The grooves follow the contour lines of a noise.
    fn grooves(&self, point: Vec3A) -> f32 {
        const CONTOURS: f32 = 12.0;
        let from_groove = ((CONTOURS * self.noise(point, 4)).fract() - 0.5).abs();
        smoothstep(4.0 * from_groove)
    }
}

struct Placed {
    ice: RoughIce,
    to_local: Affine3A,
}

impl Texture for Placed {
    fn eval(&self, at: &TexturePoint) -> Rgb {
        let (ice, point) = (&self.ice, self.to_local.transform_point3a(at.position));
        let layer = |shape: fn(&RoughIce, Vec3A) -> f32, height: NonNegative, size: Positive| {
            if height.0 > 0.0 { height.0 * shape(ice, point / size.0) } else { 0.0 }
        };
        Rgb::splat(
            layer(RoughIce::waves, ice.wave_height, ice.wave_size)
                + layer(RoughIce::pits, ice.pit_height, ice.pit_size)
                + layer(RoughIce::patches, ice.patch_height, ice.patch_size)
                + layer(RoughIce::grooves, ice.groove_height, ice.groove_size),
        )
    }
}

impl Plugin for RoughIce {
    type Kind = dyn Texture;
    const NAME: &'static str = "rough-ice";

    fn build(self) -> Result<Arc<dyn Texture>> {
        Ok(Arc::new(Placed { to_local: self.transform.world_to_local(), ice: self }))
    }

    fn cases() -> Vec<Case> {
        vec![
            Case::new("", &[Claim::Continuous]),
            Case::new("wave_height = 0, patch_cover = 1, seed = 7", &[Claim::Continuous]),
        ]
    }
}
