//! What every camera has: a place, a direction and clip planes.

use glam::{DAffine3, DVec3, Vec3A};

use crate::error::{Error, Result, require};
use crate::geometry::Ray;
use crate::math::simd::{Double, DoubleVector, Float, Vector};
use crate::plugin::{NonNegative, Positive, Transform};

pub(super) struct Pose {
    /// Free of scale, so that lengths in camera space are lengths of the scene.
    to_world: DAffine3,
    to_camera: DAffine3,
    /// The scale that the user's transform had along each axis.
    pub scale: Vec3A,
    pub near: f32,
    pub far: f32,
}

impl Pose {
    pub fn new(
        transform: Option<Transform>,
        [from, to, up]: [Option<[f64; 3]>; 3],
        near: NonNegative,
        far: Option<Positive>,
    ) -> Result<Self> {
        let transform = match (transform, from, to) {
            (None, Some(from), Some(to)) => {
                Transform::look_at(from.into(), to.into(), up.map_or(DVec3::Y, Into::into))?
            }
            (transform, None, None) if up.is_none() => transform.unwrap_or_default(),
            _ => {
                return Err(Error::new(
                    "place the camera with both `from` and `to`, or with `transform` alone",
                ));
            }
        };
        let mut to_world = transform.to_world_f64();
        let axes = &mut to_world.matrix3;
        let scale = DVec3::new(axes.x_axis.length(), axes.y_axis.length(), axes.z_axis.length());
        *axes = axes.mul_diagonal_scale(scale.recip());
        require(axes.determinant().abs() > 0.999, "a camera's transform cannot shear")?;
        let far = far.map_or(f32::INFINITY, |far| far.0);
        require(near.0 < far, "`near` must be less than `far`")?;
        Ok(Self {
            to_world,
            to_camera: to_world.inverse(),
            scale: scale.as_vec3a(),
            near: near.0,
            far,
        })
    }

    /// The clipped ray from a point of the plane z = 0, which moves by `slope` for each unit of depth.
    #[inline(always)]
    pub fn create_ray<F: Float>(&self, origin: [F; 2], slope: [F; 2]) -> Ray<F> {
        let along = F::DoubleVector::widen(F::Vector::new(slope[0], slope[1], 1.0.into()))
            .transform_vector(&self.to_world.matrix3);
        let origin = F::DoubleVector::widen(F::Vector::new(origin[0], origin[1], 0.0.into()))
            .transform_point(&self.to_world);
        // A surface through the camera's position is rounded to either side of it. Starting past that error never hits it.
        let near = (origin.narrow().abs().max_element() * (64.0 * f32::EPSILON)).max(self.near);
        let length = along.dot(along).sqrt();
        let far = (-near + self.far) * length.narrow();
        Ray::from_line(
            origin + along * Double::widen(near),
            along * (F::Double::from(1.0) / length),
            far,
        )
    }

    /// `point` in camera space, and whether it lies between the clip planes.
    #[inline(always)]
    pub fn to_camera_space<F: Float>(&self, point: F::Vector) -> (F::Vector, F::Mask) {
        let local = F::DoubleVector::widen(point).transform_point(&self.to_camera).narrow();
        (local, local.z().simd_gt(self.near) & local.z().simd_lt(self.far))
    }
}
