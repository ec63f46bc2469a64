//! Perlin noise and its two classic sums (Perlin 1985). They fill space, and need no uv coordinates.

use std::sync::Arc;

use glam::{Affine3A, Vec3};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Texture, TexturePoint};
use crate::error::{Error, Result, require};
use crate::math::Rgb;
use crate::math::noise::Octaves;
use crate::plugin::{Case, Claim, Fraction, Plugin, Positive, Transform};

/// A number from 1 to 16. Finer layers are lost in single precision.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "u32")]
pub struct OctaveCount(pub u32);

impl TryFrom<u32> for OctaveCount {
    type Error = Error;

    fn try_from(count: u32) -> Result<Self> {
        require((1..=16).contains(&count), format_args!("expected 1 to 16 octaves, found {count}"))
            .map(|()| Self(count))
    }
}

/// The map from the world to the space of a noise whose features are `size` wide before `transform`.
pub(super) fn to_noise(transform: Transform, size: Positive) -> Affine3A {
    Affine3A::from_scale(Vec3::splat(size.0.recip())) * transform.world_to_local()
}

struct Noise {
    to_noise: Affine3A,
    octaves: Octaves,
    folded: bool,
}

impl Texture for Noise {
    fn eval(&self, at: &TexturePoint) -> Rgb {
        let point = self.to_noise.transform_point3a(at.position);
        Rgb::splat(if self.folded {
            self.octaves.turbulence(point)
        } else {
            0.5 + 0.5 * self.octaves.fbm(point)
        })
    }
}

/// Smooth grey noise between 0 and 1, with mean 0.5.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Perlin {
    /// The width of its features.
    size: Positive,
    /// Picks the pattern.
    seed: u32,
    /// Moves, turns or stretches the pattern.
    transform: Transform,
}

impl Default for Perlin {
    fn default() -> Self {
        Self { size: Positive(1.0), seed: 0, transform: Transform::default() }
    }
}

impl Plugin for Perlin {
    type Kind = dyn Texture;
    const NAME: &'static str = "perlin";

    fn build(self) -> Result<Arc<dyn Texture>> {
        let to_noise = to_noise(self.transform, self.size);
        Ok(Arc::new(Noise { to_noise, octaves: Octaves::new(1, self.seed), folded: false }))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new(
            "size = 0.3",
            &[Claim::Range(0.0, 1.0), Claim::Mean(0.5), Claim::Differentiable],
        )]
    }
}

macro_rules! sum_of_octaves {
    ($(#[$doc:meta])* $model:ident, $name:literal, folded: $folded:literal) => {
        $(#[$doc])*
        #[derive(Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        pub struct $model {
            /// The width of its largest features.
            size: Positive,
            /// The number of layers.
            octaves: OctaveCount,
            /// Each layer's frequency over that of the one before, from 1 to 16.
            lacunarity: f32,
            /// Each layer's weight over that of the one before.
            gain: Fraction,
            /// Picks the pattern.
            seed: u32,
            /// Moves, turns or stretches the pattern.
            transform: Transform,
        }

        impl Default for $model {
            fn default() -> Self {
                let Perlin { size, seed, transform } = Perlin::default();
                let Octaves { count, lacunarity, gain, .. } = Octaves::new(4, seed);
                let (octaves, gain) = (OctaveCount(count), Fraction(gain));
                Self { size, octaves, lacunarity, gain, seed, transform }
            }
        }

        impl Plugin for $model {
            type Kind = dyn Texture;
            const NAME: &'static str = $name;

            fn build(self) -> Result<Arc<dyn Texture>> {
                let Self { size, octaves, lacunarity, gain, seed, transform } = self;
                require((1.0..=16.0).contains(&lacunarity), "`lacunarity` must be from 1 to 16")?;
                Ok(Arc::new(Noise {
                    to_noise: to_noise(transform, size),
                    octaves: Octaves { count: octaves.0, lacunarity, gain: gain.0, seed },
                    folded: $folded,
                }))
            }

            fn cases() -> Vec<Case> {
                let mut claims = vec![Claim::Range(0.0, 1.0), Claim::Continuous];
                claims.extend((!$folded).then_some(Claim::Mean(0.5)));
                // The finest of eight octaves is shorter than a bump map's step.
                let fine = Case::new("octaves = 8, lacunarity = 3, gain = 1", &claims);
                claims.push(Claim::Differentiable);
                vec![Case::new("", &claims), fine]
            }
        }
    };
}

sum_of_octaves!(
    /// Fractional Brownian motion: layers of ever finer noise, between 0 and 1, with mean 0.5.
    Fbm, "fbm", folded: false
);
sum_of_octaves!(
    /// Layers of the magnitude of ever finer noise: billows with sharp creases at 0, and a mean near 0.2.
    Turbulence, "turbulence", folded: true
);
