//! A uniform sky.

use std::sync::Arc;

use glam::Vec2;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Found, Light, LightKernel, LightPoint, Reach, Receiver, Source, sample_by_kernel};
use crate::Result;
use crate::math::simd::{Float, Vector};
use crate::math::{Frame, Spectrum};
use crate::plugin::{Case, Color, Plugin};
use crate::sampler::warp;

/// The same radiance from every direction, from infinitely far away.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Constant {
    /// That radiance.
    radiance: Color,
}

impl Default for Constant {
    fn default() -> Self {
        Self { radiance: Color::grey(1.0) }
    }
}

/// The density of `direction`: by the cosine for a receiver with a normal, and otherwise uniform.
#[inline(always)]
fn get_density<F: Float>(normal: F::Vector, direction: F::Vector) -> F {
    F::select(
        normal.dot(normal).simd_gt(0.0),
        warp::cosine_hemisphere_density(normal.dot(direction)),
        warp::SPHERE_DENSITY,
    )
}

impl LightKernel for Constant {
    #[inline(always)]
    fn sample_lanes<F: Float>(
        &self,
        &Receiver { normal, .. }: &Receiver<F>,
        [x, y]: [F; 2],
        _mask: F::Mask,
    ) -> LightPoint<F> {
        let has_normal = normal.dot(normal).simd_gt(0.0);
        let cosine = F::select(has_normal, x.one_minus().sqrt(), (x * 2.0).one_minus());
        let direction = Frame::<F>::around(normal).to_world(warp::direction(cosine, y));
        let direction = Vector::select(has_normal, direction, warp::direction(cosine, y));
        LightPoint::distant(
            direction,
            Spectrum::from_fn(|_| self.radiance.0.into()),
            get_density::<F>(normal, direction),
        )
    }
}

impl Light for Constant {
    fn reach(&self) -> Reach {
        Reach::Distant { irradiance: std::f32::consts::PI * Spectrum::from(self.radiance.0).mean() }
    }

    sample_by_kernel!();

    fn find(&self, receiver: &Receiver, ray: &Found) -> (Spectrum, f32) {
        (self.radiance.0.into(), get_density::<f32>(receiver.normal, ray.direction))
    }

    fn source(&self, square: Vec2) -> Option<Source> {
        self.sample(&Receiver::ORIGIN, square).map(Source::Distant)
    }
}

impl Plugin for Constant {
    type Kind = dyn Light;
    const NAME: &'static str = "constant";

    fn build(self) -> Result<Arc<dyn Light>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("radiance = [1, 2, 3]", &[])]
    }
}
