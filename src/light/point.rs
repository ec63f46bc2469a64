//! The point light.

use std::sync::Arc;

use glam::{Vec2, Vec3A};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Light, LightBounds, LightKernel, LightPoint, Reach, Receiver, Source, sample_by_kernel,
};
use crate::Result;
use crate::geometry::Bounds;
use crate::math::Spectrum;
use crate::math::simd::Float;
use crate::plugin::{Case, Color, Plugin, Point};
use crate::sampler::{Density, warp};

/// A point that shines equally in all directions.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PointLight {
    /// Where it is.
    position: Point,
    /// Its power per steradian.
    intensity: Color,
}

impl Default for PointLight {
    fn default() -> Self {
        Self { position: [0.0; 3].into(), intensity: Color::grey(1.0) }
    }
}

impl LightKernel for PointLight {
    #[inline(always)]
    fn sample_lanes<F: Float>(
        &self,
        receiver: &Receiver<F>,
        _square: [F; 2],
        _mask: F::Mask,
    ) -> LightPoint<F> {
        let point = LightPoint::from_point_source(self.position.0, receiver);
        LightPoint {
            weight: point.weight * Spectrum::from_fn(|_| self.intensity.0.into()),
            ..point
        }
    }
}

impl Light for PointLight {
    fn reach(&self) -> Reach {
        Reach::Near(LightBounds::isotropic(
            Bounds::around([self.position.0]),
            Spectrum::from(self.intensity.0).mean(),
        ))
    }

    fn is_delta(&self) -> bool {
        true
    }

    sample_by_kernel!();

    fn source(&self, _square: Vec2) -> Option<Source> {
        Some(Source::Near {
            position: self.position.0,
            normal: Vec3A::ZERO,
            density: Density::Delta(1.0),
        })
    }

    fn departure(&self, _normal: Vec3A, _direction: Vec3A) -> (Spectrum, f32) {
        (self.intensity.0.into(), warp::SPHERE_DENSITY)
    }

    fn sample_departure(&self, _normal: Vec3A, square: Vec2) -> Vec3A {
        warp::sphere(square)
    }
}

impl Plugin for PointLight {
    type Kind = dyn Light;
    const NAME: &'static str = "point";

    fn build(self) -> Result<Arc<dyn Light>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("position = [0.3, 2, 0.1], intensity = [1, 2, 3]", &[])]
    }
}
