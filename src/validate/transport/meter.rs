//! Cameras that read what the reference answers state, over as wide an area as symmetry allows.
//!
//! A single ray would do for a path tracer, but paths from the lights would never find it.

use std::f32::consts::{PI, TAU};
use std::sync::Arc;

use glam::{Vec2, Vec3A, Vec3Swizzles};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Result;
use crate::camera::{Camera, CameraConnection};
use crate::geometry::{Bounds, Ray};
use crate::math::{BELOW_ONE, square};
use crate::plugin::{Case, Plugin, Point};
use crate::sampler::{Stream, warp};

/// A light meter around a point.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Meter {
    at: Point,
    form: Form,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Form {
    /// Rays along -z, as far as `far`, from between two radii of the z axis.
    Ring { inner: f32, outer: f32, far: Option<f32> },
    /// Rays to a square that faces +z, in proportion to their cosine. It reads the flux that leaves the square over pi.
    Plate { half_width: f32 },
    /// Rays from a sphere to its centre.
    Ball { radius: f32 },
}

/// How far from a plate its rays start, over its half width.
const STANDOFF: f32 = 0.01;

/// The place on the film of a direction around the z axis, and a share from 0 to 1.
fn on_film(around: Vec2, share: f32) -> Vec2 {
    Vec2::new(share, (around.to_angle() / TAU).rem_euclid(1.0)) * 2.0 - 1.0
}

impl Camera for Meter {
    fn ray(&self, film: Vec2, _aspect: f32, stream: &mut Stream) -> Ray {
        let place = (0.5 * film + 0.5).clamp(Vec2::ZERO, Vec2::splat(BELOW_ONE));
        match self.form {
            Form::Ring { inner, outer, far } => {
                let area = square(inner) + place.x * (square(outer) - square(inner));
                let origin = self.at.0 + Vec3A::from(warp::disk(place.with_x(area)).extend(0.0));
                Ray::segment(origin, Vec3A::NEG_Z, far.unwrap_or(f32::INFINITY))
            }
            Form::Plate { half_width } => {
                let away = warp::cosine_hemisphere(stream.next_2d());
                Ray::new(
                    self.at.0 + (Vec3A::from(film.extend(0.0)) + away * STANDOFF) * half_width,
                    -away,
                )
            }
            Form::Ball { radius } => {
                Ray::new(self.at.0 + warp::sphere(place) * radius, -warp::sphere(place))
            }
        }
    }

    fn sight(&self, point: Vec3A, _aspect: f32, stream: &mut Stream) -> Option<CameraConnection> {
        let local = point - self.at.0;
        match self.form {
            Form::Ring { inner, outer, far } => {
                let spread = square(outer) - square(inner);
                (local.z < 0.0 && far.is_none_or(|far| -local.z < far)).then(|| CameraConnection {
                    film: on_film(
                        local.xy(),
                        (local.xy().length_squared() - square(inner)) / spread,
                    ),
                    origin: point.with_z(self.at.0.z),
                    importance: 1.0 / (PI * spread),
                })
            }
            Form::Plate { half_width } => {
                let away = warp::cosine_hemisphere(stream.next_2d());
                let crossing = local - away * (local.z / away.z);
                (local.z < 0.0).then(|| CameraConnection {
                    film: crossing.xy() / half_width,
                    origin: self.at.0 + crossing + away * (STANDOFF * half_width),
                    importance: 1.0 / (square(2.0 * half_width) * away.z),
                })
            }
            Form::Ball { radius } => {
                let direction = local.try_normalize().filter(|_| local.length() < radius)?;
                Some(CameraConnection {
                    film: on_film(local.xy(), 0.5 * (1.0 - direction.z)),
                    origin: self.at.0 + direction * radius,
                    importance: warp::SPHERE_DENSITY / local.length_squared(),
                })
            }
        }
    }

    fn origins(&self, _aspect: f32) -> Bounds {
        let (below, above) = match self.form {
            Form::Ring { outer, .. } => {
                (Vec3A::new(outer, outer, 0.0), Vec3A::new(outer, outer, 0.0))
            }
            Form::Plate { half_width } => {
                let reach = Vec3A::new(1.0 + STANDOFF, 1.0 + STANDOFF, STANDOFF) * half_width;
                (reach.with_z(0.0), reach)
            }
            Form::Ball { radius } => (Vec3A::splat(radius), Vec3A::splat(radius)),
        };
        Bounds::around([self.at.0 - below, self.at.0 + above])
    }
}

impl Plugin for Meter {
    type Kind = dyn Camera;
    const NAME: &'static str = "meter";

    fn build(self) -> Result<Arc<dyn Camera>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        Vec::new()
    }
}
