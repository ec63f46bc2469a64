//! A medium that is the same everywhere.

use std::ops::ControlFlow;
use std::sync::Arc;

use glam::Vec3A;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Medium, Span, Uniform};
use crate::error::{Error, Result, require};
use crate::geometry::Ray;
use crate::math::Spectrum;
use crate::phase::Phase;
use crate::plugin::{Case, Claim, Color, Fraction, Model, NonNegative, Plugin};

/// Fog, milk or tinted glass. Give `sigma_t` and `albedo`, or `sigma_s` and `sigma_a`.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Homogeneous {
    /// Extinction per unit of length. By default 1.
    sigma_t: Option<Color>,
    /// The fraction of the extinction that is scattering. By default 0.75.
    albedo: Option<Color>,
    /// Scattering per unit of length. By default 0.
    sigma_s: Option<Color>,
    /// Absorption per unit of length. By default 0.
    sigma_a: Option<Color>,
    /// Multiplies the coefficients.
    scale: NonNegative,
    /// How it scatters.
    phase: Model<dyn Phase>,
}

impl Default for Homogeneous {
    fn default() -> Self {
        Self {
            sigma_t: None,
            albedo: None,
            sigma_s: None,
            sigma_a: None,
            scale: NonNegative(1.0),
            phase: Model::named("isotropic"),
        }
    }
}

/// The medium behind every model with constant coefficients.
pub(super) struct Constant {
    coefficients: Uniform,
    phase: Option<Arc<dyn Phase>>,
}

impl Constant {
    pub(super) fn new(
        scattering: Spectrum,
        absorption: Spectrum,
        phase: Option<Arc<dyn Phase>>,
    ) -> Result<Self> {
        let extinction = scattering + absorption;
        require(extinction.is_finite(), "the extinction is too large for single precision")?;
        let albedo =
            scattering.zip(extinction, |part, whole| if whole > 0.0 { part / whole } else { 0.0 });
        Ok(Self {
            coefficients: Uniform { extinction, albedo },
            phase: phase.filter(|_| !scattering.is_black()),
        })
    }
}

impl Medium for Constant {
    fn extinction(&self, _position: Vec3A) -> Spectrum {
        self.coefficients.extinction
    }

    fn albedo(&self, _position: Vec3A) -> Spectrum {
        self.coefficients.albedo
    }

    fn phase(&self) -> Option<&dyn Phase> {
        self.phase.as_deref()
    }

    fn spans(&self, ray: &Ray, visit: &mut dyn FnMut(Span) -> ControlFlow<()>) {
        let _ = visit(Span::whole(ray, self.coefficients.extinction));
    }

    fn uniform(&self) -> Option<Uniform> {
        Some(self.coefficients)
    }
}

impl Plugin for Homogeneous {
    type Kind = dyn Medium;
    const NAME: &'static str = "homogeneous";

    fn build(self) -> Result<Arc<dyn Medium>> {
        let or = |color: Option<Color>, default: f32| {
            color.map_or(Spectrum::splat(default), |color| color.0.into())
        };
        let (scattering, absorption) = match (
            self.sigma_t.or(self.albedo),
            self.sigma_s.or(self.sigma_a),
        ) {
            (Some(_), Some(_)) => {
                return Err(Error::new(
                    "give `sigma_t` and `albedo`, or `sigma_s` and `sigma_a`, but not some of each",
                ));
            }
            (None, Some(_)) => (or(self.sigma_s, 0.0), or(self.sigma_a, 0.0)),
            _ => {
                let (extinction, albedo) = (or(self.sigma_t, 1.0), or(self.albedo, 0.75));
                Fraction::try_from(albedo.max_channel())
                    .map_err(|error| Error::new(format!("`albedo`: {error}")))?;
                (extinction * albedo, extinction * (Spectrum::ONE - albedo))
            }
        };
        Ok(Arc::new(Constant::new(
            scattering * self.scale.0,
            absorption * self.scale.0,
            Some(self.phase.shared()),
        )?))
    }

    fn cases() -> Vec<Case> {
        vec![
            Case::new("sigma_t = 2, albedo = 1", &[Claim::Lossless]),
            Case::new(
                "sigma_s = [0, 1, 4], phase = { type = 'henyey-greenstein', g = 0.6 }",
                &[Claim::Lossless],
            ),
            Case::new("sigma_s = [2, 1, 0.3], sigma_a = [0.1, 0.5, 1]", &[]),
            Case::new("sigma_a = [0, 1, 3]", &[]),
        ]
    }
}
