//! The point that a ray has hit, and how to leave it.

use glam::{DAffine3, DVec2, DVec3, Vec3A};

use super::placement::{Kind, Placed, sphere_roots};
use super::triangle::{Triangle, clamp_weights, is_inside};
use super::{Form, Geometry, Hit, HitBlock, PrecisePoint, Ray};
use crate::math::simd::{
    Column, Double, DoubleVector, Float, LaneSet, Layout, Mask, Packet, Record, Vector, map_lanes,
    record, vectorize,
};

/// What every bounce needs to know of a surface. [`Geometry::uv`] and [`Geometry::derivatives`] tell the rest.
#[derive(Clone, Copy, Debug)]
pub struct SurfacePoint<F: Layout = f32> {
    /// The nearest floats to a point on the surface.
    pub position: F::Vector,
    /// The unit geometric normal, pointing outwards.
    pub normal: F::Vector,
    /// The unit interpolated normal, on the side of `normal`; equal to it without vertex normals.
    pub shading_normal: F::Vector,
    /// How far along the normal a single-precision point must move to be clear of the surface.
    pub offset: F,
    /// The signed distances along the normal at which rays start behind and in front of the surface. They are
    /// `-offset` and `offset`, unless that would skip a measurable optical depth of a dense medium.
    pub spawn_offsets: [F; 2],
}
record!(SurfacePoint: position, normal, shading_normal, offset, spawn_offsets);

impl Default for SurfacePoint {
    fn default() -> Self {
        Self::new(DVec3::ZERO, Vec3A::ZERO, 0.0, 0.0)
    }
}

impl SurfacePoint {
    /// A single-precision point that is clear of the surface, on the side of `direction`.
    #[inline]
    pub fn leave(&self, direction: Vec3A) -> Vec3A {
        self.position + self.normal * self.offset.copysign(direction.dot(self.normal))
    }
}

impl<F: Float> SurfacePoint<F> {
    /// The origin for a ray that leaves in `direction`, to either side, and must not hit the surface here again.
    #[inline(always)]
    pub fn spawn_point(&self, direction: F::Vector) -> PrecisePoint<F> {
        let ([back, front], is_outward) =
            (self.spawn_offsets, direction.dot(self.normal).sign().simd_gt(0.0));
        PrecisePoint::from_sum(self.position, self.normal * F::select(is_outward, front, back))
    }

    /// The rest of `ray`, which goes straight through the surface here.
    #[inline(always)]
    pub fn continue_ray(&self, ray: &Ray<F>) -> Ray<F> {
        let origin = self.spawn_point(ray.direction);
        Ray::from_point(
            origin,
            ray.direction,
            ray.far - (origin.position - ray.origin).dot(ray.direction),
        )
    }

    /// `magnitude` is the size of the numbers that the double-precision test of this surface works with.
    #[inline(always)]
    fn new(exact: F::DoubleVector, normal: F::Vector, magnitude: F, max_offset: F) -> Self {
        let position = exact.narrow();
        // Twice as far along `normal` as rounding `position` to floats, moving it and rounding again can shift it.
        let offset = position.abs().dot(normal.abs()) * (2.0 * f32::EPSILON) + magnitude * 1e-12;
        let (mut spawn_offsets, is_limited) = ([-offset, offset], offset.simd_gt(max_offset));
        if is_limited.any() {
            let height = PrecisePoint::<F>::from_exact(exact).residual.dot(normal);
            let clearance = max_offset.max(magnitude * 1e-13);
            spawn_offsets = [
                F::select(is_limited, height - clearance, -offset),
                F::select(is_limited, height + clearance, offset),
            ];
        }
        Self { position, normal, shading_normal: normal, offset, spawn_offsets }
    }

    /// The point at `exact` of a `triangle` in world coordinates.
    #[inline(always)]
    fn on_triangle(
        triangle: &Triangle<F>,
        exact: F::DoubleVector,
        normal: F::Vector,
        max_offset: F,
    ) -> Self {
        let extent = triangle.corner.narrow().abs()
            + triangle.edges[0].narrow().abs()
            + triangle.edges[1].narrow().abs();
        Self::new(exact, normal, extent.x() + extent.y() + extent.z(), max_offset)
    }

    /// The same with the direction of `smooth` as its shading normal, where that is usable.
    #[inline(always)]
    fn with_shading_normal(self, smooth: F::Vector) -> Self {
        let smooth = smooth.normalize();
        let cosine = smooth.dot(self.normal);
        let is_usable = cosine.abs().simd_gt(0.0) & cosine.simd_is_finite();
        Self {
            shading_normal: Vector::select(is_usable, smooth * cosine.sign(), self.normal),
            ..self
        }
    }
}

/// The point where `ray` meets `triangle`, and its weights. `to_world` maps the coordinates of both to the world's.
#[inline(always)]
fn locate_hit(triangle: &Triangle, ray: &Ray, hit: &Hit, to_world: &DAffine3) -> (DVec3, [f64; 2]) {
    let weights = triangle.get_plane_weights(ray.exact_origin(), ray.direction.as_dvec3());
    if is_inside::<f32>(weights) {
        return (triangle.at(weights), weights);
    }
    // Traversal chose this triangle in single precision, with an error proportional to its size. Clamping keeps the point
    // on the right side of an adjacent face, but on a huge floor it would move the point by a visible distance.
    let clamped = clamp_weights(weights);
    let [on_plane, on_edge] = [weights, clamped].map(|weights| triangle.at(weights));
    let shift = to_world.transform_vector3(on_plane - on_edge).length();
    let scale = to_world.transform_point3(on_edge).length() + f64::from(hit.distance);
    let is_visible = shift > 64.0 * f64::from(f32::EPSILON) * scale;
    (
        if is_visible && DVec2::from(weights).distance(clamped.into()) < 1e-4 {
            on_plane
        } else {
            on_edge
        },
        clamped,
    )
}

/// NaN for zero. The root and the division run side by side, where `normalize` has one wait for the other.
#[inline(always)]
fn unit(vector: DVec3) -> Vec3A {
    let square = vector.length_squared();
    (vector * square.recip() * square.sqrt()).as_vec3a()
}

impl Geometry {
    /// The point where `ray` made `hit`.
    #[inline(always)]
    pub fn surface(&self, ray: &Ray, hit: &Hit) -> SurfacePoint {
        let placed = &self.shapes[hit.shape as usize];
        match &placed.kind {
            Kind::Baked => {
                let triangle = self.bvh.triangle(hit.slot);
                let (position, weights) = locate_hit(&triangle, ray, hit, &DAffine3::IDENTITY);
                let normal = Vec3A::from(self.bvh.facet(hit.slot).normal) * placed.sign;
                let point =
                    SurfacePoint::on_triangle(&triangle, position, normal, placed.max_offset);
                placed.smoothed(point, hit, weights)
            }
            Kind::Instance(bvh) => {
                let (triangle, local_ray) = (bvh.triangle(hit.slot), placed.local_ray(ray));
                let (local, weights) =
                    locate_hit(&triangle, &local_ray, hit, &placed.placement.to_world);
                placed.smoothed(placed.point(local, triangle.normal, hit), hit, weights)
            }
            Kind::Sphere => {
                let (origin, direction) = placed.local_line(ray);
                let root = sphere_roots((origin, direction))
                    .map_or(hit.distance.into(), |roots| roots[hit.slot as usize]);
                let local = origin + direction * root;
                placed.point(local, local, hit)
            }
            Kind::Disk => {
                let (origin, direction) = placed.local_line(ray);
                placed.point(
                    (origin - direction * (origin.z / direction.z)).with_z(0.0),
                    DVec3::Z,
                    hit,
                )
            }
        }
    }

    /// The same for `lanes` of a block. Other lanes of `points` may change too.
    pub fn locate_block(
        &self,
        rays: &Ray<Column>,
        hits: &HitBlock,
        lanes: LaneSet,
        points: &mut SurfacePoint<Column>,
    ) {
        let (baked, mut located) = (self.find_baked(hits, lanes), LaneSet::EMPTY);
        vectorize!(W => for packet in baked.packets::<W>() {
            let (point, is_inside) = self.locate_on_triangles(&rays.load(packet), hits, packet);
            points.store(packet.unmasked(), point);
            located |= packet.filter(is_inside);
        });
        for lane in lanes - located {
            points.store(lane, self.surface(&rays.load(lane), &hits.load(lane)));
        }
    }

    /// Those of `lanes` that have hit a triangle of the scene's own hierarchy.
    #[inline]
    pub(super) fn find_baked(&self, hits: &HitBlock, lanes: LaneSet) -> LaneSet {
        match self.is_all_baked {
            true => lanes,
            false => lanes.filter(|lane| {
                matches!(self.shapes[hits.shapes.load(lane) as usize].kind, Kind::Baked)
            }),
        }
    }

    /// The points, and the lanes in which they are inside their triangles.
    #[inline(always)]
    fn locate_on_triangles<W: Float>(
        &self,
        ray: &Ray<W>,
        hits: &HitBlock,
        packet: Packet<W>,
    ) -> (SurfacePoint<W>, W::Mask) {
        let slots = hits.load_slots(packet);
        let triangle = self.bvh.gather_triangles::<W>(slots);
        let weights =
            triangle.get_plane_weights(ray.exact_origin(), DoubleVector::widen(ray.direction));
        let facets = map_lanes(slots, |slot| self.bvh.facet(slot));
        let shapes = map_lanes(facets, |facet| &self.shapes[facet.label.shape as usize]);
        let normal = W::Vector::from_rows(|lane| facets[lane].normal.into())
            * W::from_fn(|lane| shapes[lane].sign);
        let mut point = SurfacePoint::on_triangle(
            &triangle,
            triangle.at(weights),
            normal,
            W::from_fn(|lane| shapes[lane].max_offset),
        );
        if self.has_vertex_normals {
            let [first, second] = [weights[0].narrow().to_array(), weights[1].narrow().to_array()];
            point = point.with_shading_normal(Vector::from_rows(
                #[inline(always)]
                |lane| {
                    shapes[lane].interpolate_normal(
                        facets[lane].label.triangle,
                        [first[lane], second[lane]],
                    )
                },
            ));
        }
        (point, is_inside::<W>(weights))
    }

    /// Whether `ray` made `hit` from the outside. Cheaper than [`Geometry::surface`].
    #[inline]
    pub fn faces_front(&self, ray: &Ray, hit: &Hit) -> bool {
        let placed = &self.shapes[hit.shape as usize];
        let against_normal = match &placed.kind {
            Kind::Baked => Vec3A::from(self.bvh.facet(hit.slot).normal).dot(ray.direction) < 0.0,
            Kind::Instance(bvh) => {
                bvh.facet(hit.slot).normal.as_dvec3().dot(placed.local_line(ray).1) < 0.0
            }
            Kind::Sphere => hit.slot == 0,
            Kind::Disk => placed.local_line(ray).1.z < 0.0,
        };
        against_normal == (placed.sign > 0.0)
    }
}

impl Placed {
    /// Takes a point and its normal from the form's coordinates to the world.
    #[inline(always)]
    fn point(&self, local: DVec3, normal: DVec3, hit: &Hit) -> SurfacePoint {
        let to_world = &self.placement.to_world;
        let reach = self.bounds.min.abs().max(self.bounds.max.abs()).element_sum() + hit.distance;
        let magnitude = f64::from(reach) + to_world.translation.abs().element_sum();
        SurfacePoint::new(
            to_world.transform_point3(local),
            unit(self.normal_to_world(normal)) * self.sign,
            magnitude as f32,
            self.max_offset,
        )
    }

    /// Gives `point` the mesh's interpolated normal, if it has a usable one.
    #[inline(always)]
    fn smoothed(&self, point: SurfacePoint, hit: &Hit, weights: [f64; 2]) -> SurfacePoint {
        let normal = self.interpolate_normal(hit.primitive, weights.map(|weight| weight as f32));
        if normal == Vec3A::ZERO { point } else { point.with_shading_normal(normal) }
    }

    /// A multiple of the world's normal at these `weights` of a triangle's edges, or zero without vertex normals.
    #[inline(always)]
    fn interpolate_normal(&self, triangle: u32, [first, second]: [f32; 2]) -> Vec3A {
        let Some([a, b, c]) = self.get_vertex_normals(triangle) else { return Vec3A::ZERO };
        self.normal_matrix * (a + (b - a) * first + (c - a) * second)
    }

    /// The normals at the corners of a triangle, in the mesh's coordinates.
    #[inline(always)]
    pub(super) fn get_vertex_normals(&self, triangle: u32) -> Option<[Vec3A; 3]> {
        let Form::Mesh(mesh) = &self.placement.form else { return None };
        let (normals, [a, b, c]) = (mesh.normals.as_ref()?, mesh.triangles[triangle as usize]);
        Some([normals[a as usize].into(), normals[b as usize].into(), normals[c as usize].into()])
    }
}
