//! The directional light.

use std::sync::Arc;

use glam::{Vec2, Vec3A};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Light, LightKernel, LightPoint, Reach, Receiver, Source, sample_by_kernel};
use crate::Result;
use crate::math::Spectrum;
use crate::math::simd::Float;
use crate::plugin::{Case, Color, Direction, Plugin};

/// Parallel light from infinitely far away, like an ideal sun.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Directional {
    /// The way that the light travels.
    direction: Direction,
    /// What it gives a surface that faces it.
    irradiance: Color,
}

impl Default for Directional {
    fn default() -> Self {
        Self { direction: Direction(Vec3A::NEG_Y), irradiance: Color::grey(1.0) }
    }
}

impl LightKernel for Directional {
    #[inline(always)]
    fn sample_lanes<F: Float>(
        &self,
        _receiver: &Receiver<F>,
        _square: [F; 2],
        _mask: F::Mask,
    ) -> LightPoint<F> {
        let irradiance = Spectrum::from_fn(|_| self.irradiance.0.into());
        LightPoint {
            density: (-1.0).into(),
            ..LightPoint::distant((-self.direction.0).into(), irradiance, F::from(1.0))
        }
    }
}

impl Light for Directional {
    fn reach(&self) -> Reach {
        Reach::Distant { irradiance: self.irradiance.0.mean() }
    }

    fn is_delta(&self) -> bool {
        true
    }

    sample_by_kernel!();

    fn source(&self, square: Vec2) -> Option<Source> {
        self.sample(&Receiver::ORIGIN, square).map(Source::Distant)
    }
}

impl Plugin for Directional {
    type Kind = dyn Light;
    const NAME: &'static str = "directional";

    fn build(self) -> Result<Arc<dyn Light>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("direction = [1, -2, 0.5], irradiance = [1, 2, 3]", &[])]
    }
}
