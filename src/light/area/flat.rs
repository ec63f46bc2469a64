//! Flat emitters, sampled evenly by area.

use std::f32::consts::PI;

use glam::{DVec3, Vec2, Vec3A, Vec4};

use super::{Patch, PatchKernel, PatchPoint};
use crate::geometry::{Bounds, Placement};
use crate::light::LightBounds;
use crate::math::simd::{Float, Layout, Mask, Uint, Vector};
use crate::sampler::warp;

#[derive(Clone, Copy)]
pub enum Outline {
    Triangle,
    Parallelogram,
    Disk,
}

/// The points `origin + x edges[0] + y edges[1]` for (x, y) in the outline.
pub struct Flat<F: Layout = f32> {
    outline: F::Uint,
    origin: F::Vector,
    edges: [F::Vector; 2],
    normal: F::Vector,
    area: F,
    /// See [`PatchKernel::get_magnitude`].
    magnitude: F,
}

impl<F: Float> Flat<F> {
    #[inline(always)]
    fn at(&self, [x, y]: [F; 2]) -> F::Vector {
        self.origin + self.edges[0] * x + self.edges[1] * y
    }
}

impl<F: Float> PatchKernel<F> for Flat<F> {
    type Scalar = Flat;

    #[inline(always)]
    fn gather<'a>(get_patch: impl Fn(usize) -> &'a Flat) -> Self {
        let [outline, area, magnitude, _] = F::from_rows(|lane| {
            let patch = get_patch(lane);
            Vec4::new(f32::from_bits(patch.outline), patch.area, patch.magnitude, 0.0)
        });
        Self {
            outline: outline.to_bits(),
            origin: Vector::from_rows(|lane| get_patch(lane).origin),
            edges: [
                Vector::from_rows(|lane| get_patch(lane).edges[0]),
                Vector::from_rows(|lane| get_patch(lane).edges[1]),
            ],
            normal: Vector::from_rows(|lane| get_patch(lane).normal),
            area,
            magnitude,
        }
    }

    #[inline(always)]
    fn get_magnitude(&self, _normal: F::Vector) -> F {
        self.magnitude
    }

    #[inline(always)]
    fn sample_visible(&self, _viewer: F::Vector, square: [F; 2]) -> PatchPoint<F> {
        let (is_triangle, is_disk) = (
            self.outline.simd_eq(Outline::Triangle as u32),
            self.outline.simd_eq(Outline::Disk as u32),
        );
        let [x, y] = warp::triangle(square);
        let mut point =
            [F::select(is_triangle, x, square[0]), F::select(is_triangle, y, square[1])];
        if is_disk.any() {
            let [x, y] = warp::disk_coordinates(square);
            point = [F::select(is_disk, x, point[0]), F::select(is_disk, y, point[1])];
        }
        PatchPoint { position: self.at(point), normal: self.normal }
    }

    #[inline(always)]
    fn get_density(&self, viewer: F::Vector, patch_point: PatchPoint<F>) -> F {
        let offset = patch_point.position - viewer;
        offset.dot(offset) / self.area * (offset.length() / offset.dot(self.normal).abs())
    }
}

impl Flat {
    pub fn new(placement: &Placement, outline: Outline, origin: DVec3, edges: [DVec3; 2]) -> Self {
        let to_world = &placement.to_world;
        let edges = edges.map(|edge| to_world.transform_vector3(edge));
        let cross = edges[0].cross(edges[1]);
        let reversed = placement.flip != (to_world.matrix3.determinant() < 0.0);
        let fraction = match outline {
            Outline::Triangle => 0.5,
            Outline::Parallelogram => 1.0,
            Outline::Disk => PI,
        };
        let (origin, edges) =
            (to_world.transform_point3(origin).as_vec3a(), edges.map(|edge| edge.as_vec3a()));
        let normal = (if reversed { -cross } else { cross }).normalize_or(DVec3::Z).as_vec3a();
        let magnitude = (origin.abs() + edges[0].abs() + edges[1].abs()).dot(normal.abs());
        Self {
            outline: outline as u32,
            origin,
            edges,
            normal,
            area: fraction * cross.length() as f32,
            magnitude,
        }
    }
}

impl Patch for Flat {
    fn get_light_bounds(&self) -> LightBounds {
        let corners: &[[f32; 2]] = [
            &[[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]][..],
            &[[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]],
            &[[-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]],
        ][self.outline as usize];
        let bounds = Bounds::around(corners.iter().map(|&corner| self.at(corner)));
        LightBounds {
            bounds,
            intensity: self.area,
            power: PI * self.area,
            axis: self.normal,
            spread: 0.0,
            fades: true,
        }
    }

    #[inline]
    fn sample_any(&self, square: Vec2) -> (PatchPoint, f32) {
        (self.sample_visible(Vec3A::ZERO, square.into()), 1.0 / self.area)
    }
}
