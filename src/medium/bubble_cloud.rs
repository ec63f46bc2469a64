//! The white core that ice grows as it freezes inwards.
//!
//! The density is worked out once, on a grid. A lookup then costs less than one octave of noise, and each cell's
//! bounds are exact, which those of a sum of noises never are.

use std::sync::Arc;

use glam::{DAffine3, DVec3, UVec3, Vec2, Vec3A};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;

use super::voxels::Voxels;
use super::{Grid, Medium};
use crate::error::{Result, require};
use crate::math::noise::Octaves;
use crate::math::smoothstep;
use crate::phase::Phase;
use crate::plugin::{Case, Claim, Color, Fraction, Model, NonNegative, Plugin, Transform};
use crate::sampler::warp;

/// An oval cloud with a turbulent body and edge. It lies within the sphere of radius 1, which `transform` places.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BubbleCloud {
    /// Stretches and places the sphere.
    transform: Transform,
    /// The optical depth across it through its middle, averaged over directions.
    optical_depth: NonNegative,
    /// The fraction of the extinction that is scattering.
    albedo: Color,
    /// From 0 for a smooth oval to 1 for ragged billows.
    turbulence: Fraction,
    /// Billows along a radius, up to 8.
    frequency: NonNegative,
    /// Picks the pattern.
    seed: u32,
    /// How it scatters.
    phase: Model<dyn Phase>,
}

impl Default for BubbleCloud {
    fn default() -> Self {
        Self {
            transform: Transform::default(),
            optical_depth: NonNegative(1.5),
            albedo: Color::grey(0.999),
            turbulence: Fraction(0.7),
            frequency: NonNegative(2.5),
            seed: 0,
            phase: Model::named("isotropic"),
        }
    }
}

/// Cells along each side of the grid.
const SIDE: u32 = 64;

impl BubbleCloud {
    /// The density, from 0 to 1, at a point of the unit sphere's space.
    fn density(&self, point: Vec3A) -> f32 {
        // It ends short of the sphere by the distance over which a cell's value is blended.
        let depth = 1.0 - 4.0 / SIDE as f32 - point.length();
        if depth <= 0.0 {
            return 0.0;
        }
        let noise = Octaves::new(3, self.seed).turbulence(point * self.frequency.0 + 0.4);
        let thinning = self.turbulence.0 * (1.0 - smoothstep(2.4 * noise));
        smoothstep((depth - 0.35 * thinning) / 0.3) * (1.0 - 0.9 * thinning)
    }

    /// The mean integral of the density along a diameter, in the scene's units.
    fn mean_column(&self) -> f32 {
        const RADII: u32 = 256;
        const STEPS: u32 = 32;
        let column = |radius: u32| {
            let golden = Vec2::new(
                (radius as f32 + 0.5) / RADII as f32,
                (radius as f32 * 0.618_034).fract(),
            );
            let direction = warp::sphere(golden);
            let length = self.transform.0.transform_vector3(direction.as_dvec3()).length() as f32;
            let places = (0..STEPS).map(|step| direction * (step as f32 + 0.5) / STEPS as f32);
            2.0 * length * places.map(|place| self.density(place)).sum::<f32>() / STEPS as f32
        };
        (0..RADII).map(column).sum::<f32>() / RADII as f32
    }
}

impl Plugin for BubbleCloud {
    type Kind = dyn Medium;
    const NAME: &'static str = "bubble-cloud";

    fn build(self) -> Result<Arc<dyn Medium>> {
        require(self.frequency.0 <= 8.0, "`frequency` must be at most 8")?;
        let cell = |index: u32| {
            let cell = UVec3::new(index % SIDE, index / SIDE % SIDE, index / (SIDE * SIDE));
            self.density((cell.as_vec3a() + 0.5) * (2.0 / SIDE as f32) - 1.0)
        };
        let values = (0..SIDE.pow(3)).into_par_iter().map(cell).collect();
        let from_cube =
            DAffine3::from_translation(DVec3::NEG_ONE) * DAffine3::from_scale(DVec3::splat(2.0));
        let voxels = Voxels::computed([SIDE; 3], values, Transform(self.transform.0 * from_cube))?;
        let scale = Color::grey(self.optical_depth.0 / self.mean_column());
        Grid::of(voxels, scale, self.albedo, self.phase).build()
    }

    fn cases() -> Vec<Case> {
        vec![
            Case::new("albedo = 1, optical_depth = 6", &[Claim::Lossless]),
            Case::new(
                "transform = { scale = [0.5, 1, 0.7] }, albedo = [0.9, 0.7, 0.5], turbulence = 1, phase = 'bubble'",
                &[],
            ),
        ]
    }
}
