//! The perspective camera.

use std::sync::Arc;

use glam::{Vec2, Vec3A};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::pose::Pose;
use super::{Camera, CameraConnection, Projection};
use crate::error::{Result, require};
use crate::geometry::{Bounds, Ray};
use crate::plugin::{Case, NonNegative, Plugin, Positive, Transform};
use crate::sampler::Stream;

/// A perspective camera with a thin lens, or a pinhole at aperture 0.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ThinLens {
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
    /// The field of view, in degrees.
    fov: Positive,
    /// The extent of the image that `fov` spans.
    fov_axis: FovAxis,
    /// The radius of the lens.
    aperture: NonNegative,
    /// The depth that is sharp. By default that of `to`.
    focus: Option<Positive>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum FovAxis {
    X,
    Y,
    Smaller,
    Larger,
    Diagonal,
}

impl Default for ThinLens {
    fn default() -> Self {
        Self {
            from: None,
            to: None,
            up: None,
            transform: None,
            near: NonNegative(0.0),
            far: None,
            fov: Positive(40.0),
            fov_axis: FovAxis::X,
            aperture: NonNegative(0.0),
            focus: None,
        }
    }
}

struct Lens {
    pose: Pose,
    tangent: f32,
    axis: FovAxis,
    aperture: f32,
    focus: f32,
}

impl Lens {
    #[inline]
    fn create_projection(&self, aspect: f32) -> Projection<'_> {
        let spanned = match self.axis {
            FovAxis::X => aspect,
            FovAxis::Y => 1.0,
            FovAxis::Smaller => aspect.min(1.0),
            FovAxis::Larger => aspect.max(1.0),
            FovAxis::Diagonal => (aspect * aspect + 1.0).sqrt(),
        };
        let film_scale = Vec2::new(-aspect, 1.0) * (self.tangent / spanned);
        Projection { pose: &self.pose, film_scale, lens: Some([self.aperture, self.focus]) }
    }
}

impl Camera for Lens {
    fn ray(&self, film: Vec2, aspect: f32, stream: &mut Stream) -> Ray {
        let projection = self.create_projection(aspect);
        projection.generate_ray(film.to_array(), projection.draw_lens_sample(stream))
    }

    fn sight(&self, point: Vec3A, aspect: f32, stream: &mut Stream) -> Option<CameraConnection> {
        let projection = self.create_projection(aspect);
        projection.project(point, projection.draw_lens_sample(stream)).to_option()
    }

    fn get_projection(&self, aspect: f32) -> Option<Projection<'_>> {
        Some(self.create_projection(aspect))
    }

    fn origins(&self, aspect: f32) -> Bounds {
        let projection = self.create_projection(aspect);
        let spread = (projection.film_scale.length() + self.aperture / self.focus) * self.pose.near
            + self.aperture;
        Bounds::around([projection.get_origin([0.0; 2])]).padded(spread)
    }
}

impl Plugin for ThinLens {
    type Kind = dyn Camera;
    const NAME: &'static str = "thin-lens";

    fn build(self) -> Result<Arc<dyn Camera>> {
        require(self.fov.0 < 180.0, "`fov` must be below 180 degrees")?;
        let target = self
            .from
            .zip(self.to)
            .map(|(from, to)| glam::DVec3::from(from).distance(to.into()) as f32);
        let focus = self.focus.map(|focus| focus.0).or(target);
        require(
            focus.is_some() || self.aperture.0 == 0.0,
            "a camera with an `aperture` needs `focus` or `to`",
        )?;
        Ok(Arc::new(Lens {
            pose: Pose::new(self.transform, [self.from, self.to, self.up], self.near, self.far)?,
            tangent: (0.5 * self.fov.0).to_radians().tan(),
            axis: self.fov_axis,
            aperture: self.aperture.0,
            focus: focus.unwrap_or(1.0),
        }))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[]), Case::new("fov = 70, aperture = 0.2, focus = 2", &[])]
    }
}
