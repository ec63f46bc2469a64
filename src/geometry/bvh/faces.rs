//! A hierarchy of few triangles as a list of flat faces, each of which is tested against a SIMD vector of rays.
//!
//! The test only filters. It bounds its own rounding errors and those of the [watertight test](super::packet), and a ray that passes
//! within that bound of an edge, or that meets two faces at nearly one distance, is left to the latter. So the hits are the same.

use arrayvec::ArrayVec;
use fearless_simd::prelude::*;
use glam::{DVec3, Vec4};

use crate::geometry::Ray;
use crate::geometry::ray::slack;
use crate::geometry::triangle::Triangle;
use crate::math::simd::{
    BLOCK_SIZE, Column, Float, LaneSet, Packet, Record, Uint, UintColumn, Vector, Wide, join_pairs,
    map_lanes,
};

/// With more triangles, choosing among them is faster than testing them all.
pub const MAX_TRIANGLE_COUNT: usize = 64;
/// The largest distance by which either test can misplace a ray, over the largest coordinates of its origin and of the faces.
const TOLERANCE: f32 = 24.0 * f32::EPSILON;
/// The same for the height of an origin above a plane, which is computed in double precision.
const HEIGHT_TOLERANCE: f32 = 1e-14;
/// Below this cosine to a face's normal, even the sign of a distance is uncertain.
const MIN_COSINE: f32 = 1e-5;
/// A key is a distance whose lowest bits make way for the index of its face, and last for whether the point is well inside that.
const KEY_BITS: u32 = 2 * MAX_TRIANGLE_COUNT as u32 - 1;

/// The points of a plane that are within `half_width` of a line.
#[derive(Clone, Copy, Debug)]
struct Strip {
    /// Its dot product with (x, y, z, 1) is the signed distance from that line.
    line: Vec4,
    half_width: f32,
}

/// A triangle, as the intersection of three strips; or a parallelogram of two triangles, as that of two.
#[derive(Clone, Debug)]
struct Face {
    /// The plane of the points whose dot product with the unit `normal` is minus `offset`.
    normal: DVec3,
    offset: f64,
    /// Minus that normal.
    inward: [f32; 3],
    strips: [Strip; 3],
    is_triangle: bool,
    /// The triangles on the negative and on the positive side of `diagonal`.
    slots: [u32; 2],
    diagonal: Vec4,
}

#[derive(Debug, Default)]
pub struct Faces {
    /// First come those across each axis in turn.
    list: Vec<Face>,
    /// For each axis, the coordinates of those.
    aligned_planes: [Vec<f32>; 3],
    /// The largest coordinate of any corner.
    magnitude: f32,
}

/// What the filter has found out about a block's rays.
#[derive(Default)]
pub struct Verdicts {
    /// They hit a triangle, and no other surface touches it there.
    pub hits: LaneSet,
    /// They need the watertight test.
    pub undecided: LaneSet,
}

/// The distance, within the plane of `normal`, from the line through `start` and `end`. It is positive on the side of `inside`.
fn create_line(normal: DVec3, [start, end, inside]: [DVec3; 3]) -> (DVec3, f64) {
    let across = normal.cross(end - start).normalize();
    let across = across * across.dot(inside - start).signum();
    (across, -across.dot(start))
}

impl Strip {
    /// The strip between an edge and the opposite corner, which is the last of `corners`.
    fn new(normal: DVec3, corners: [DVec3; 3]) -> Self {
        let (across, offset) = create_line(normal, corners);
        let half_width = 0.5 * (across.dot(corners[2]) + offset);
        Self { line: across.extend(offset - half_width).as_vec4(), half_width: half_width as f32 }
    }
}

impl Face {
    fn from_triangle(slot: u32, triangle: &Triangle) -> Self {
        let ([a, b, c], normal) =
            (triangle.list_corners(), triangle.normal / triangle.normal.length());
        Self {
            normal,
            offset: -normal.dot(a),
            inward: (-normal).as_vec3().into(),
            strips: [[a, b, c], [b, c, a], [c, a, b]].map(|corners| Strip::new(normal, corners)),
            is_triangle: true,
            slots: [slot; 2],
            diagonal: Vec4::W * f32::MAX,
        }
    }

    /// The parallelogram that two triangles form, if they lie in one plane and are within rounding of one.
    fn from_pair(slots: [u32; 2], [first, second]: [&Triangle; 2], magnitude: f64) -> Option<Self> {
        let (own, others) = (first.list_corners(), second.list_corners());
        let apex = (0..3).find(|&corner| !others.contains(&own[corner]))?;
        let [apex, start, end] = [0, 1, 2].map(|step| own[(apex + step) % 3]);
        let opposite = others.into_iter().find(|corner| !own.contains(corner))?;
        let triangle = Self::from_triangle(slots[0], first);
        let is_parallelogram = others.contains(&start)
            && others.contains(&end)
            && (opposite - apex).dot(triangle.normal).abs()
                <= 0.1 * f64::from(HEIGHT_TOLERANCE) * magnitude
            && opposite.distance(start + end - apex) <= 0.125 * f64::from(TOLERANCE) * magnitude;
        is_parallelogram.then(|| {
            let (across, offset) = create_line(triangle.normal, [start, end, opposite]);
            let strips = [[apex, start, end], [apex, end, start], [apex, end, start]];
            Self {
                strips: strips.map(|corners| Strip::new(triangle.normal, corners)),
                is_triangle: false,
                slots,
                diagonal: across.extend(offset).as_vec4(),
                ..triangle
            }
        })
    }
}

impl Faces {
    /// The faces of up to [`MAX_TRIANGLE_COUNT`] `triangles`.
    pub fn new(triangles: &[Triangle]) -> Self {
        let corners = triangles.iter().flat_map(Triangle::list_corners);
        let magnitude = corners.fold(0.0, |max, corner| corner.abs().max_element().max(max));
        let (mut unused, mut list) = (LaneSet::first(triangles.len()), Vec::new());
        while let Some(first) = unused.into_iter().next() {
            let pair_with = |second: usize| {
                Face::from_pair(
                    [first as u32, second as u32],
                    [&triangles[first], &triangles[second]],
                    magnitude,
                )
            };
            let face = unused
                .into_iter()
                .skip(1)
                .find_map(pair_with)
                .unwrap_or_else(|| Face::from_triangle(first as u32, &triangles[first]));
            unused -= LaneSet::from_bits(1 << face.slots[0] | 1 << face.slots[1]);
            list.push(face);
        }
        let get_axis =
            |face: &Face| DVec3::AXES.iter().take_while(|&&axis| face.normal.abs() != axis).count();
        list.sort_by_key(get_axis);
        let list_planes = |axis: usize| {
            list.iter()
                .filter(|face| get_axis(face) == axis)
                .map(|face| (-face.offset * face.normal[axis]) as f32)
                .collect()
        };
        Self { aligned_planes: [0, 1, 2].map(list_planes), list, magnitude: magnitude as f32 }
    }

    /// Finds the nearest triangle on the line of each of `lanes`, and gives its slot. That may lie just beyond the ray's end.
    #[inline(always)]
    pub fn find_closest<S: Simd>(
        &self,
        simd: S,
        rays: &Ray<Column>,
        lanes: LaneSet,
        slots: &mut UintColumn,
    ) -> Verdicts {
        let (mut verdicts, mut planes) = (Verdicts::default(), PlaneHits::<S>::new());
        let [mut keys, mut errors] = [Column::default(); 2];
        for first in (0..BLOCK_SIZE).step_by(S::f32s::LEN) {
            let active = lanes.to_bits() >> first & LaneSet::first(S::f32s::LEN).to_bits();
            if active == 0 {
                continue;
            }
            let mut test = FaceTest::new(simd, rays, first, self.magnitude);
            let [mut nearest, mut second] = [S::u32s::splat(simd, u32::MAX); 2];
            test.intersect_planes(self, &mut planes);
            for (index, face) in self.list.iter().enumerate() {
                let ([distance, cosine], code) = (planes[index], 2 * index as u32);
                let excess = test.get_excess(face, distance);
                let is_well_inside =
                    excess.mul_add(cosine, test.tolerance).bitcast::<S::u32s>() >> 31;
                // The sign bit puts a miss after all hits, as it does a negative distance.
                let miss =
                    (-excess.mul_sub(cosine, test.tolerance)).bitcast::<S::u32s>() & (1 << 31);
                let key =
                    (distance.bitcast::<S::u32s>() & !KEY_BITS) | code | is_well_inside | miss;
                (nearest, second) = (nearest.min(key), second.min(nearest.max(key)));
            }
            let [distance, rival] = [
                nearest.min(f32::INFINITY.to_bits()).bitcast::<S::f32s>(),
                second.min(f32::INFINITY.to_bits()).bitcast(),
            ];
            let rounding = test.tolerance / test.min_cosine;
            let margin = rounding * 2.0
                + distance * (4.0 * KEY_BITS as f32 * f32::EPSILON)
                + (test.reach + distance) * slack(0.0_f32, 1.0);
            let is_miss = distance.simd_eq(f32::INFINITY) | (distance - margin).simd_gt(test.far);
            let is_hit = (distance + margin).simd_lt(rival) & (nearest & 1).simd_eq(1);
            let is_decided = test.is_reliable() & (is_miss | is_hit);
            verdicts.undecided |=
                LaneSet::from_bits((active & (!is_decided).to_bitmask()) << first);
            verdicts.hits |=
                LaneSet::from_bits((active & (is_decided & !is_miss).to_bitmask()) << first);
            nearest
                .bitcast::<S::f32s>()
                .store_slice(&mut keys.as_mut_slice()[first..first + S::f32s::LEN]);
            let error = rounding + distance * (2.0 * KEY_BITS as f32 * f32::EPSILON);
            error.store_slice(&mut errors.as_mut_slice()[first..first + S::f32s::LEN]);
        }
        for packet in verdicts.hits.packets::<Wide<S>>() {
            let (slot, distance_to_diagonal) =
                self.select_triangles(&rays.load(packet), keys.load(packet), packet);
            slots.store(packet.unmasked(), slot);
            verdicts.undecided |= packet.filter(distance_to_diagonal.simd_le(errors.load(packet)));
        }
        Verdicts { hits: verdicts.hits - verdicts.undecided, ..verdicts }
    }

    /// The slot of the triangle that each ray hits of the face of its `key`, and how far it is from the other one.
    #[inline(always)]
    fn select_triangles<W: Float>(&self, ray: &Ray<W>, key: W, packet: Packet<W>) -> (W::Uint, W) {
        let indices = W::Uint::select(packet.mask, (key.to_bits() & KEY_BITS.into()) >> 1, 0);
        let faces = map_lanes(indices.to_array(), |index| &self.list[index as usize]);
        let [x, y, z, offset] = W::from_rows(|lane| faces[lane].diagonal);
        let [first, second, ..] =
            W::from_rows(|lane| join_pairs(bytemuck::cast(faces[lane].slots), 0));
        let side = (ray.origin + ray.direction * key).dot(Vector::new(x, y, z)) + offset;
        (W::select(side.simd_gt(0.0), second, first).to_bits(), side.abs())
    }

    /// Finds those of `lanes` that hit anything.
    #[inline(always)]
    pub fn find_occluded<S: Simd>(&self, simd: S, rays: &Ray<Column>, lanes: LaneSet) -> Verdicts {
        let (mut verdicts, mut planes) = (Verdicts::default(), PlaneHits::<S>::new());
        for first in (0..BLOCK_SIZE).step_by(S::f32s::LEN) {
            let active = lanes.to_bits() >> first & LaneSet::first(S::f32s::LEN).to_bits();
            if active == 0 {
                continue;
            }
            let mut test = FaceTest::new(simd, rays, first, self.magnitude);
            let (mut is_hit, mut may_hit) =
                (S::mask32s::splat(simd, false), S::mask32s::splat(simd, false));
            test.intersect_planes(self, &mut planes);
            for (index, face) in self.list.iter().enumerate() {
                let [distance, cosine] = planes[index];
                // The height is exact, so a distance has only the relative error of the cosine.
                let (overshoot, tolerance) =
                    ((distance - test.far) * cosine, distance * (4.0 * f32::EPSILON));
                let is_within = distance.simd_gt(0.0) & overshoot.simd_le(tolerance);
                if is_within.any_true() {
                    let excess = test.get_excess(face, distance) * cosine;
                    may_hit |= is_within & excess.simd_le(test.tolerance);
                    is_hit |=
                        is_within & excess.simd_lt(-test.tolerance) & overshoot.simd_lt(-tolerance);
                }
            }
            let is_decided = test.is_reliable() & (is_hit | !may_hit);
            verdicts.hits |=
                LaneSet::from_bits((active & (is_decided & is_hit).to_bitmask()) << first);
            verdicts.undecided |=
                LaneSet::from_bits((active & (!is_decided).to_bitmask()) << first);
        }
        verdicts
    }
}

/// For each face: the distance to its plane, and the magnitude of the cosine to its normal.
type PlaneHits<S> = ArrayVec<[<S as Simd>::f32s; 2], MAX_TRIANGLE_COUNT>;

/// A vector of rays, as wide as the processor's.
struct FaceTest<S: Simd> {
    simd: S,
    origin: [S::f32s; 3],
    residual: [S::f32s; 3],
    exact_origin: [[S::f64s; 3]; 2],
    direction: [S::f32s; 3],
    far: S::f32s,
    /// The origin's largest coordinate.
    reach: S::f32s,
    tolerance: S::f32s,
    /// The smallest magnitudes so far.
    min_height: S::f32s,
    min_cosine: S::f32s,
}

impl<S: Simd> FaceTest<S> {
    #[inline(always)]
    fn new(simd: S, rays: &Ray<Column>, first: usize, magnitude: f32) -> Self {
        let zero = S::f32s::splat(simd, 0.0);
        let lanes = first..first + S::f32s::LEN;
        let ([mut origin, mut residual, mut direction], mut exact_origin) =
            ([[zero; 3]; 3], [[zero.widen().0; 3]; 2]);
        for axis in 0..3 {
            origin[axis] =
                S::f32s::from_slice(simd, &rays.origin.0[axis].as_slice()[lanes.clone()]);
            residual[axis] =
                S::f32s::from_slice(simd, &rays.residual.0[axis].as_slice()[lanes.clone()]);
            direction[axis] =
                S::f32s::from_slice(simd, &rays.direction.0[axis].as_slice()[lanes.clone()]);
            let (base, rest) = (origin[axis].widen(), residual[axis].widen());
            (exact_origin[0][axis], exact_origin[1][axis]) = (base.0 + rest.0, base.1 + rest.1);
        }
        let reach = origin[0].abs().max(origin[1].abs()).max(origin[2].abs());
        Self {
            simd,
            origin,
            residual,
            exact_origin,
            direction,
            far: S::f32s::from_slice(simd, &rays.far.as_slice()[lanes]),
            reach,
            tolerance: (reach + magnitude) * TOLERANCE,
            min_height: zero + f32::MAX,
            min_cosine: zero + 1.0,
        }
    }

    /// A loop of its own, since the latency of a face's whole test would leave the processor idle.
    #[inline(always)]
    fn intersect_planes(&mut self, faces: &Faces, planes: &mut PlaneHits<S>) {
        planes.clear();
        for (axis, coordinates) in
            faces.aligned_planes.iter().enumerate().filter(|(_, planes)| !planes.is_empty())
        {
            let (cosine, scale) = (
                self.direction[axis].abs(),
                S::f32s::splat(self.simd, -1.0) / self.direction[axis],
            );
            self.min_cosine = self.min_cosine.min(cosine);
            for &coordinate in coordinates {
                // Near the plane this is exact in single precision.
                let height = self.origin[axis] - coordinate + self.residual[axis];
                self.min_height = self.min_height.min(height.abs());
                planes.push([height * scale, cosine]);
            }
        }
        for face in &faces.list[planes.len()..] {
            let mut heights = [self.exact_origin[0][0]; 2];
            for (height, [x, y, z]) in heights.iter_mut().zip(self.exact_origin) {
                *height = z.mul_add(
                    face.normal.z,
                    y.mul_add(face.normal.y, x.mul_add(face.normal.x, face.offset)),
                );
            }
            let (height, [x, y, z], inward) =
                (heights[0].narrow(heights[1]), self.direction, face.inward);
            let cosine = z.mul_add(inward[2], y.mul_add(inward[1], x * inward[0]));
            self.min_height = self.min_height.min(height.abs());
            self.min_cosine = self.min_cosine.min(cosine.abs());
            planes.push([height / cosine, cosine.abs()]);
        }
    }

    #[inline(always)]
    fn get_point(&self, distance: S::f32s) -> [S::f32s; 3] {
        let ([x, y, z], origin) = (self.direction, self.origin);
        [
            x.mul_add(distance, origin[0]),
            y.mul_add(distance, origin[1]),
            z.mul_add(distance, origin[2]),
        ]
    }

    /// How far outside `face` the point at `distance` is.
    #[inline(always)]
    fn get_excess(&self, face: &Face, distance: S::f32s) -> S::f32s {
        let point = self.get_point(distance);
        let excess =
            face.strips[0].get_excess::<S>(point).max(face.strips[1].get_excess::<S>(point));
        if face.is_triangle { excess.max(face.strips[2].get_excess::<S>(point)) } else { excess }
    }

    /// The rays that are finite, and that neither graze a plane nor start in one.
    #[inline(always)]
    fn is_reliable(&self) -> S::mask32s {
        let ([x, y, z], tolerance) = (self.get_point(self.min_cosine), self.tolerance);
        self.min_cosine.simd_gt(MIN_COSINE)
            & self.min_height.simd_gt(tolerance * (HEIGHT_TOLERANCE / TOLERANCE))
            & (x + y + z).is_finite()
    }
}

impl Strip {
    #[inline(always)]
    fn get_excess<S: Simd>(&self, [x, y, z]: [S::f32s; 3]) -> S::f32s {
        let line = self.line.as_ref();
        z.mul_add(line[2], y.mul_add(line[1], x.mul_add(line[0], line[3]))).abs() - self.half_width
    }
}
