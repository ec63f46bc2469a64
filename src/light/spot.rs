//! The spotlight.

use std::sync::Arc;

use glam::{Vec2, Vec3A};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Light, LightBounds, LightKernel, LightPoint, Reach, Receiver, Source, sample_by_kernel,
};
use crate::error::{Result, require};
use crate::geometry::Bounds;
use crate::math::simd::{Float, Vector};
use crate::math::{Frame, Spectrum, square};
use crate::plugin::{Case, Color, Direction, NonNegative, Plugin, Point, Positive};
use crate::sampler::{Density, warp};

/// A point that shines in a cone, fading from `inner_angle` to `angle`.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Spot {
    /// Where it is.
    position: Point,
    /// The way that it shines.
    direction: Direction,
    /// Its power per steradian along that direction.
    intensity: Color,
    /// The angle from the axis at which it is dark, in degrees.
    angle: Positive,
    /// The angle at which it starts to fade. By default three quarters of `angle`.
    inner_angle: Option<NonNegative>,
    /// How it fades.
    falloff: Falloff,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Falloff {
    /// Linearly with the angle, as in Mitsuba.
    Linear,
    /// By a smooth step in the cosine, as in pbrt.
    Smooth,
}

impl Default for Spot {
    fn default() -> Self {
        Self {
            position: [0.0; 3].into(),
            direction: Direction(Vec3A::NEG_Y),
            intensity: Color::grey(1.0),
            angle: Positive(20.0),
            inner_angle: None,
            falloff: Falloff::Linear,
        }
    }
}

struct Cone {
    position: Vec3A,
    frame: Frame,
    intensity: Spectrum,
    /// In radians.
    inner: f32,
    outer: f32,
    height: f32,
    falloff: Falloff,
}

impl LightKernel for Cone {
    #[inline(always)]
    fn sample_lanes<F: Float>(
        &self,
        receiver: &Receiver<F>,
        _square: [F; 2],
        mask: F::Mask,
    ) -> LightPoint<F> {
        let point = LightPoint::from_point_source(self.position, receiver);
        let intensity = F::gather(mask & point.is_valid(), |lane| {
            self.departure(Vec3A::ZERO, -point.direction.lane(lane)).0.0
        });
        LightPoint { weight: point.weight * Spectrum(intensity), ..point }
    }
}

impl Light for Cone {
    fn reach(&self) -> Reach {
        let isotropic =
            LightBounds::isotropic(Bounds::around([self.position]), self.intensity.mean());
        Reach::Near(LightBounds {
            axis: self.frame.normal,
            spread: self.outer,
            power: isotropic.power * 0.5 * self.height,
            ..isotropic
        })
    }

    fn is_delta(&self) -> bool {
        true
    }

    sample_by_kernel!();

    fn source(&self, _square: Vec2) -> Option<Source> {
        Some(Source::Near {
            position: self.position,
            normal: Vec3A::ZERO,
            density: Density::Delta(1.0),
        })
    }

    fn departure(&self, _normal: Vec3A, direction: Vec3A) -> (Spectrum, f32) {
        let angle = 2.0 * (0.5 * direction.distance(self.frame.normal)).min(1.0).asin();
        if angle >= self.outer {
            return (Spectrum::ZERO, 0.0);
        }
        let fraction = match self.falloff {
            _ if angle <= self.inner => 1.0,
            Falloff::Linear => (self.outer - angle) / (self.outer - self.inner),
            Falloff::Smooth => {
                // Half a difference of cosines, in a form that does not cancel.
                let drop = |from: f32| {
                    (0.5 * (self.outer + from)).sin() * (0.5 * (self.outer - from)).sin()
                };
                let step = drop(angle) / drop(self.inner);
                square(step) * (3.0 - 2.0 * step)
            }
        };
        (self.intensity * fraction, warp::cone_density(self.height))
    }

    fn sample_departure(&self, _normal: Vec3A, square: Vec2) -> Vec3A {
        self.frame.to_world(warp::cone(square, self.height))
    }

    fn get_emission_cone(&self, _normal: Vec3A) -> (Vec3A, f32) {
        (self.frame.normal, self.height)
    }
}

impl Plugin for Spot {
    type Kind = dyn Light;
    const NAME: &'static str = "spot";

    fn build(self) -> Result<Arc<dyn Light>> {
        let (outer, inner) =
            (self.angle.0, self.inner_angle.map_or(0.75 * self.angle.0, |angle| angle.0));
        require(
            inner <= outer && outer <= 180.0,
            "`inner_angle` cannot exceed `angle`, nor `angle` 180 degrees",
        )?;
        let (inner, outer) = (inner.to_radians(), outer.to_radians());
        let height = 2.0 * square((0.5 * outer).sin());
        Ok(Arc::new(Cone {
            position: self.position.0,
            frame: Frame::around(self.direction.0),
            intensity: self.intensity.0.into(),
            inner,
            outer,
            height,
            falloff: self.falloff,
        }))
    }

    fn cases() -> Vec<Case> {
        vec![
            Case::new("position = [0.3, 2, 0.1], angle = 40, inner_angle = 15", &[]),
            Case::new(
                "position = [0, 2, 0], angle = 50, inner_angle = 10, falloff = 'smooth'",
                &[],
            ),
        ]
    }
}
