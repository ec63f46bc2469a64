//! The orthographic camera.

use std::sync::Arc;

use glam::{Vec2, Vec3A, Vec3Swizzles};
use schemars::JsonSchema;
use serde::Deserialize;

use super::pose::Pose;
use super::{Camera, CameraConnection, Projection};
use crate::Result;
use crate::geometry::{Bounds, Ray};
use crate::plugin::{Case, NonNegative, Plugin, Positive, Transform};
use crate::sampler::Stream;

/// A camera whose rays are parallel.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Orthographic {
    /// Where it stands.
    from: Option<[f64; 3]>,
    /// A point that it looks at.
    to: Option<[f64; 3]>,
    /// Which way is up. By default +y.
    up: Option<[f64; 3]>,
    /// Places it, instead of `from`, `to` and `up`.
    transform: Option<Transform>,
    /// The depth at which rays start.
    near: NonNegative,
    /// The depth at which they end.
    far: Option<Positive>,
    /// The width of the view, before any scale in `transform`.
    width: Positive,
}

impl Default for Orthographic {
    fn default() -> Self {
        Self {
            from: None,
            to: None,
            up: None,
            transform: None,
            near: NonNegative(0.0),
            far: None,
            width: Positive(2.0),
        }
    }
}

struct Parallel {
    pose: Pose,
    half_width: f32,
}

impl Parallel {
    #[inline]
    fn create_projection(&self, aspect: f32) -> Projection<'_> {
        let film_scale = Vec2::new(-1.0, 1.0 / aspect) * self.half_width * self.pose.scale.xy();
        Projection { pose: &self.pose, film_scale, lens: None }
    }
}

impl Camera for Parallel {
    fn ray(&self, film: Vec2, aspect: f32, _stream: &mut Stream) -> Ray {
        self.create_projection(aspect).generate_ray(film.to_array(), [0.0; 2])
    }

    fn sight(&self, point: Vec3A, aspect: f32, _stream: &mut Stream) -> Option<CameraConnection> {
        self.create_projection(aspect).project(point, [0.0; 2]).to_option()
    }

    fn get_projection(&self, aspect: f32) -> Option<Projection<'_>> {
        Some(self.create_projection(aspect))
    }

    fn origins(&self, aspect: f32) -> Bounds {
        let corners = [[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]];
        Bounds::around(corners.map(|corner| self.create_projection(aspect).get_origin(corner)))
    }
}

impl Plugin for Orthographic {
    type Kind = dyn Camera;
    const NAME: &'static str = "orthographic";

    fn build(self) -> Result<Arc<dyn Camera>> {
        let pose = Pose::new(self.transform, [self.from, self.to, self.up], self.near, self.far)?;
        Ok(Arc::new(Parallel { pose, half_width: 0.5 * self.width.0 }))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[])]
    }
}
