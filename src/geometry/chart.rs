//! Texture coordinates, and how position and normal change with them.

use std::f64::consts::{PI, TAU};

use glam::{DMat2, DVec3, Vec2, Vec3A};

use super::placement::{Kind, Placed};
use super::triangle::{Triangle, clamp_weights, is_inside};
use super::{Geometry, Hit, HitBlock, Mesh, SurfacePoint};
use crate::math::simd::{Column, Double, DoubleVector, Float, LaneSet, Packet, Record, vectorize};

/// The derivatives of position and shading normal by the texture coordinates. `dpdu` and `dpdv` always span the
/// tangent plane: where the coordinates are missing or degenerate, others stand in for them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Derivatives {
    /// Of the position, by `u`.
    pub dpdu: Vec3A,
    /// Of the position, by `v`.
    pub dpdv: Vec3A,
    /// Of the unit shading normal, by `u`.
    pub dndu: Vec3A,
    /// Of the unit shading normal, by `v`.
    pub dndv: Vec3A,
}

impl Geometry {
    /// The texture coordinates of `point`, which [`Geometry::surface`] gave for `hit`.
    pub fn uv(&self, hit: &Hit, point: &SurfacePoint) -> Vec2 {
        let placed = &self.shapes[hit.shape as usize];
        if let Some(Patch { uvs, weights, .. }) = self.patch(hit, point) {
            return interpolate_uv::<f32>(uvs.map(Into::into), weights).into();
        }
        let local = placed.to_local.transform_point3(point.position.as_dvec3()).as_vec3();
        let (radius, turn) = (local.truncate().length(), local.y.atan2(local.x) / TAU as f32);
        let turn = if turn < 0.0 { turn + 1.0 } else { turn };
        match placed.kind {
            Kind::Disk => Vec2::new(radius, turn),
            _ => Vec2::new(turn, radius.atan2(local.z) / PI as f32),
        }
    }

    /// The same for `lanes` of a block. Other lanes of `uvs` may change too.
    pub fn get_block_uvs(
        &self,
        hits: &HitBlock,
        lanes: LaneSet,
        points: &SurfacePoint<Column>,
        uvs: &mut [Column; 2],
    ) {
        let (baked, mut done) = (self.find_baked(hits, lanes), LaneSet::EMPTY);
        vectorize!(W => for packet in baked.packets::<W>() {
            let (uv, is_inside) = self.get_triangle_uvs(hits, packet, points.position.load(packet));
            uvs.store(packet.unmasked(), uv);
            done |= packet.filter(is_inside);
        });
        for lane in lanes - done {
            uvs.store(lane, self.uv(&hits.load(lane), &points.load(lane)).into());
        }
    }

    /// The texture coordinates, and the lanes in which `position` is inside its triangle.
    #[inline(always)]
    fn get_triangle_uvs<W: Float>(
        &self,
        hits: &HitBlock,
        packet: Packet<W>,
        position: W::Vector,
    ) -> ([W; 2], W::Mask) {
        let slots = hits.load_slots(packet);
        let triangle = self.bvh.gather_triangles::<W>(slots);
        let weights = triangle.get_plane_weights(DoubleVector::widen(position), triangle.normal);
        let [a, b, c, d, e, f] = W::gather(
            packet.mask,
            #[inline(always)]
            |lane| {
                let label = self.bvh.facet(slots[lane]).label;
                let mesh = self.placement(label.shape).form.mesh();
                let [a, b, c] = mesh.map_or_default(|mesh| get_corner_uvs(mesh, label.triangle));
                [a.x, a.y, b.x, b.y, c.x, c.y]
            },
        );
        (interpolate_uv::<W>([[a, b], [c, d], [e, f]], weights), is_inside::<W>(weights))
    }

    /// The derivatives at `point`, which [`Geometry::surface`] gave for `hit`.
    pub fn derivatives(&self, hit: &Hit, point: &SurfacePoint) -> Derivatives {
        let placed = &self.shapes[hit.shape as usize];
        let Tangents { position, normal, normal_change } = match self.patch(hit, point) {
            Some(patch) => patch.tangents(
                placed
                    .get_vertex_normals(hit.primitive)
                    .map(|normals| normals.map(|normal| normal.as_dvec3())),
            ),
            None => round_tangents(placed, point),
        };
        // The shading normal is ±m / |m|, for the normal m that the inverse transpose gives.
        let unit = point.shading_normal.as_dvec3();
        let signed_length = placed.normal_to_world(normal).dot(unit);
        let [dndu, dndv] = normal_change.map(|change| {
            let turn = (placed.normal_to_world(change).reject_from_normalized(unit)
                / signed_length)
                .as_vec3a();
            if turn.is_finite() { turn } else { Vec3A::ZERO }
        });
        let [dpdu, dpdv] = position.map(|tangent| tangent.as_vec3a());
        Derivatives { dpdu, dpdv, dndu, dndv }
    }

    fn patch(&self, hit: &Hit, point: &SurfacePoint) -> Option<Patch> {
        let placed = &self.shapes[hit.shape as usize];
        let mesh = placed.placement.form.mesh()?;
        let (triangle, index) = match &placed.kind {
            Kind::Instance(bvh) => {
                let index = bvh.facet(hit.slot).label.triangle;
                let to_world =
                    |corner: Vec3A| placed.placement.to_world.transform_point3(corner.as_dvec3());
                (Triangle::new(mesh.corners(mesh.triangles[index as usize]).map(to_world)), index)
            }
            _ => (self.bvh.triangle(hit.slot), self.bvh.facet(hit.slot).label.triangle),
        };
        let weights = triangle.get_plane_weights(point.position.as_dvec3(), triangle.normal);
        let weights = if is_inside::<f32>(weights) { weights } else { clamp_weights(weights) };
        Some(Patch { triangle, uvs: get_corner_uvs(mesh, index), weights })
    }
}

#[inline(always)]
fn get_corner_uvs(mesh: &Mesh, triangle: u32) -> [Vec2; 3] {
    let Some(uvs) = &mesh.uvs else { return [Vec2::ZERO, Vec2::X, Vec2::Y] };
    let [a, b, c] = mesh.triangles[triangle as usize];
    [uvs[a as usize], uvs[b as usize], uvs[c as usize]]
}

/// The texture coordinates at these `weights` of a triangle's edges.
#[inline(always)]
fn interpolate_uv<F: Float>(corners: [[F; 2]; 3], weights: [F::Double; 2]) -> [F; 2] {
    let mut uv = corners[0];
    for (axis, value) in uv.iter_mut().enumerate() {
        let [a, b, c] = [
            F::Double::widen(corners[0][axis]),
            Double::widen(corners[1][axis]),
            Double::widen(corners[2][axis]),
        ];
        *value = (a + (b - a) * weights[0] + (c - a) * weights[1]).narrow();
    }
    uv
}

/// A point on a triangle in the world.
struct Patch {
    triangle: Triangle,
    uvs: [Vec2; 3],
    weights: [f64; 2],
}

struct Tangents {
    /// By `u` and `v`, in the world.
    position: [DVec3; 2],
    /// In the form's coordinates, and not normalised.
    normal: DVec3,
    /// Of `normal`, by `u` and `v`.
    normal_change: [DVec3; 2],
}

impl Patch {
    fn tangents(&self, normals: Option<[DVec3; 3]>) -> Tangents {
        let uvs = self.uvs.map(|uv| uv.as_dvec2());
        let to_uv = DMat2::from_cols(uvs[1] - uvs[0], uvs[2] - uvs[0]);
        let is_sound =
            to_uv.determinant().abs() > 1e-6 * to_uv.x_axis.length() * to_uv.y_axis.length();
        let to_weights = if is_sound { to_uv.inverse() } else { DMat2::IDENTITY };
        let by_uv = |[first, second]: [DVec3; 2]| {
            [to_weights.x_axis, to_weights.y_axis]
                .map(|change| first * change.x + second * change.y)
        };
        let [a, b, c] = normals.unwrap_or_default();
        let normal = a + (b - a) * self.weights[0] + (c - a) * self.weights[1];
        Tangents {
            position: by_uv(self.triangle.edges),
            normal,
            normal_change: by_uv([b - a, c - a]),
        }
    }
}

fn round_tangents(placed: &Placed, point: &SurfacePoint) -> Tangents {
    let local = placed.to_local.transform_point3(point.position.as_dvec3());
    // On the axis the angle means nothing, so look from just beside it.
    let radius = local.truncate().length().max(1e-6);
    let outward = local.with_z(0.0).normalize_or(DVec3::X);
    let around = DVec3::Z.cross(outward) * (TAU * radius);
    let (tangents, normal, normal_change) = match placed.kind {
        Kind::Disk => ([outward, around], DVec3::Z, [DVec3::ZERO; 2]),
        _ => {
            let tangents = [around, (outward * local.z - DVec3::Z * radius) * PI];
            (tangents, local, tangents)
        }
    };
    Tangents {
        position: tangents.map(|tangent| placed.placement.to_world.matrix3 * tangent),
        normal,
        normal_change,
    }
}
