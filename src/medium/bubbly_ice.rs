//! Ice that holds small air bubbles.

use std::f32::consts::PI;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Medium;
use super::homogeneous::Constant;
use crate::error::{Result, require};
use crate::math::{Rgb, Spectrum, square};
use crate::phase::Bubble;
use crate::plugin::{Case, Claim, Color, NonNegative, Plugin, Positive};

/// Ice with equal air bubbles, for scenes in metres. Each bubble scatters the light that meets its outline, with the
/// `bubble` phase function. They are taken to act independently, which errs by about their share of the volume.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BubblyIce {
    /// The radius of a bubble, in millimetres.
    radius_mm: Positive,
    /// Bubbles in a cubic centimetre.
    per_cm3: NonNegative,
    /// Absorption per metre. By default that of pure ice (Warren and Brandt 2008).
    sigma_a: Color,
}

impl Default for BubblyIce {
    fn default() -> Self {
        Self {
            radius_mm: Positive(0.1),
            per_cm3: NonNegative(100.0),
            sigma_a: Color(Rgb::new(0.1419, 0.0523, 0.00362)),
        }
    }
}

/// The fraction of space that equal spheres fill when they are jammed at random.
const RANDOM_CLOSE_PACKING: f32 = 0.64;

impl Plugin for BubblyIce {
    type Kind = dyn Medium;
    const NAME: &'static str = "bubbly-ice";

    fn build(self) -> Result<Arc<dyn Medium>> {
        // A square millimetre in each cubic centimetre is one per metre.
        let scattering = self.per_cm3.0 * PI * square(self.radius_mm.0);
        let air = scattering * 4.0 / 3.0 * self.radius_mm.0 * 1e-3;
        require(
            air < RANDOM_CLOSE_PACKING,
            format_args!(
                "these bubbles do not fit: they need {air:.2} of the volume, and {RANDOM_CLOSE_PACKING} is the most"
            ),
        )?;
        Ok(Arc::new(Constant::new(
            Spectrum::splat(scattering),
            self.sigma_a.0.into(),
            Some(Bubble {}.build()?),
        )?))
    }

    fn cases() -> Vec<Case> {
        vec![
            Case::new("", &[]),
            Case::new("radius_mm = 0.5, per_cm3 = 3, sigma_a = 0", &[Claim::Lossless]),
        ]
    }
}
