//! Shapes as they are placed in a scene.

use std::sync::{Arc, LazyLock};

use glam::{DAffine3, DMat3, DVec3, Mat3A, Vec2, Vec3};

use super::bvh::Bvh;
use super::{Bounds, Mesh, Ray};

/// A surface in its own coordinates.
#[derive(Clone, Debug)]
pub enum Form {
    /// The unit sphere. `u` runs around the z axis and `v` from +z to -z.
    Sphere,
    /// The unit disk in the plane z = 0, facing +z. `u` is the radius and `v` runs around the z axis.
    Disk,
    /// The square `[-1, 1]²` in the plane z = 0, facing +z. `u` and `v` run from 0 to 1 along x and y.
    Quad,
    /// Triangles. Placements that share one `Arc` are instances, and share its memory.
    Mesh(Arc<Mesh>),
}

impl Form {
    /// The triangles that the form is traced as, if any.
    pub fn mesh(&self) -> Option<&Mesh> {
        static QUAD: LazyLock<Mesh> = LazyLock::new(|| {
            let uvs = [Vec2::ZERO, Vec2::X, Vec2::ONE, Vec2::Y];
            let positions: [Vec3; 4] = uvs.map(|uv| (2.0 * uv - 1.0).extend(0.0));
            Mesh {
                positions: positions.into(),
                normals: None,
                uvs: Some(uvs.into()),
                triangles: vec![[0, 1, 2], [0, 2, 3]],
            }
        });
        match self {
            Self::Sphere | Self::Disk => None,
            Self::Quad => Some(&QUAD),
            Self::Mesh(mesh) => Some(mesh),
        }
    }
}

/// A form, placed in the world.
#[derive(Clone, Debug)]
pub struct Placement {
    /// The surface.
    pub form: Form,
    /// Any invertible map. Outsides stay outside, even if it mirrors.
    pub to_world: DAffine3,
    /// Swaps the outside and the inside.
    pub flip: bool,
}

/// How a shape is intersected.
#[derive(Debug)]
pub(super) enum Kind {
    /// Its triangles are in the scene's own hierarchy, in world coordinates.
    Baked,
    Instance(Arc<Bvh>),
    Sphere,
    Disk,
}

/// A placement, with what tracing derives from it.
#[derive(Debug)]
pub(super) struct Placed {
    pub placement: Placement,
    pub kind: Kind,
    pub to_local: DAffine3,
    /// A multiple of the inverse transpose, whose largest entry is 1.
    pub normal_matrix: Mat3A,
    pub bounds: Bounds,
    /// -1 if the normal that the form, or a baked triangle's winding, gives must be reversed; otherwise 1.
    pub sign: f32,
    /// The largest offset of a spawned ray that the media around the shape tolerate.
    pub max_offset: f32,
}

impl Placed {
    pub fn new(placement: Placement, kind: Kind, bounds: Bounds) -> Self {
        let mirrored =
            matches!(kind, Kind::Baked) && placement.to_world.matrix3.determinant() < 0.0;
        let sign = if mirrored == placement.flip { 1.0 } else { -1.0 };
        let to_local = placement.to_world.inverse();
        let largest = to_local
            .matrix3
            .to_cols_array()
            .into_iter()
            .fold(0.0, |max, entry| entry.abs().max(max));
        let normal_matrix = (to_local.matrix3.transpose() / largest).as_mat3().into();
        Self { to_local, normal_matrix, placement, kind, bounds, sign, max_offset: f32::INFINITY }
    }

    /// The ray's origin and direction in the form's coordinates. Distances along it stay the same.
    #[inline(always)]
    pub fn local_line(&self, ray: &Ray) -> (DVec3, DVec3) {
        (
            self.to_local.transform_point3(ray.exact_origin()),
            self.to_local.matrix3 * ray.direction.as_dvec3(),
        )
    }

    /// The ray that an instance's hierarchy is traversed with.
    #[inline(always)]
    pub fn local_ray(&self, ray: &Ray) -> Ray {
        let (origin, direction) = self.local_line(ray);
        Ray::segment(origin, direction.as_vec3a(), ray.far)
    }

    /// Takes a normal to the world by the inverse transpose, without normalising it.
    #[inline(always)]
    pub fn normal_to_world(&self, normal: DVec3) -> DVec3 {
        self.to_local.matrix3.transpose() * normal
    }
}

/// The box around the unit sphere, or the unit disk if `flat`, placed by `to_world`.
pub(super) fn round_bounds(to_world: &DAffine3, flat: bool) -> Bounds {
    let DMat3 { x_axis, y_axis, z_axis } = to_world.matrix3;
    let reach =
        (x_axis * x_axis + y_axis * y_axis + if flat { DVec3::ZERO } else { z_axis * z_axis })
            .map(f64::sqrt);
    Bounds {
        min: (to_world.translation - reach).as_vec3a(),
        max: (to_world.translation + reach).as_vec3a(),
    }
}

/// Where a line enters and leaves the unit sphere, if it does. The discriminant comes from the line's distance to
/// the centre, which does not cancel for small, far spheres as `b² - ac` does (Haines et al. 2019).
#[inline(always)]
pub(super) fn sphere_roots((origin, direction): (DVec3, DVec3)) -> Option<[f64; 2]> {
    let speed_squared = direction.length_squared();
    let discriminant = speed_squared - origin.cross(direction).length_squared();
    if discriminant > 0.0 {
        let (middle, half, scale) =
            (-origin.dot(direction), discriminant.sqrt(), speed_squared.recip());
        Some([(middle - half) * scale, (middle + half) * scale])
    } else {
        None
    }
}

/// Where a line passes through the unit disk, if it does.
#[inline(always)]
pub(super) fn disk_root((origin, direction): (DVec3, DVec3)) -> Option<f64> {
    let distance = -origin.z / direction.z;
    ((origin + direction * distance).truncate().length_squared() <= 1.0).then_some(distance)
}
