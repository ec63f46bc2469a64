//! The slab test of a node's boxes (Kay and Kajiya 1986), made conservative (Ize 2013).

use fearless_simd::mask32x16;
use fearless_simd::prelude::*;
pub use fearless_simd::{f32x16 as Floats, u32x16 as Keys};

use super::Leaves;
use super::node::{Node, WIDTH};
use crate::geometry::Ray;
use crate::math::simd::{Float, Layout, Mask, Uint, Vector, record};

/// How a ray meets a node's boxes.
pub struct BoxHits<S: Simd> {
    /// The boxes that it crosses, as a mask and as bits.
    pub mask: mask32x16<S>,
    pub slots: u32,
    /// Where it enters them.
    pub distances: Floats<S>,
}

/// A ray, prepared for box tests.
#[derive(Clone, Copy, Debug)]
pub struct Slabs<F: Layout = f32> {
    origin: [F; 3],
    /// Minus one over the direction, and the same widened. With that sign a plane is the subtrahend, which x86 reads straight from memory.
    scales: [[F; 3]; 2],
    /// For each axis, where among a node's numbers the planes start through which the ray enters, and those through which it leaves.
    plane_offsets: [[F::Uint; 3]; 2],
}
record!(Slabs: origin, scales, plane_offsets);

impl<F: Float> Slabs<F> {
    /// Lengthens the distance at which a ray leaves a box by more than this test and the triangle test can round.
    const WIDEN: f32 = 1.0 + 8.0 * f32::EPSILON;

    #[inline(always)]
    pub fn new(ray: &Ray<F>) -> Self {
        let origin = ray.origin.to_coordinates();
        let mut slabs = Self { origin, scales: [origin; 2], plane_offsets: [[0.into(); 3]; 2] };
        for (axis, direction) in ray.direction.to_coordinates().into_iter().enumerate() {
            // A finite inverse keeps 0 × ∞ out of the test.
            let scale = -direction.recip().max(-1e30).min(1e30);
            (slabs.scales[0][axis], slabs.scales[1][axis]) = (scale, scale * Self::WIDEN);
            let entry = ((direction.to_bits() >> 31) << WIDTH.ilog2())
                .wrapping_add((2 * axis * WIDTH) as u32);
            (slabs.plane_offsets[0][axis], slabs.plane_offsets[1][axis]) =
                (entry, entry ^ (WIDTH as u32).into());
        }
        slabs
    }

    /// Bounds on the rays of all lanes, if they run the same way along each axis.
    #[inline(always)]
    pub fn bound_lanes(&self) -> Option<RayBounds> {
        let mut bounds = RayBounds::default();
        for axis in 0..3 {
            let entry = self.plane_offsets[0][axis].lane(0);
            if (!self.plane_offsets[0][axis].simd_eq(entry)).any() {
                return None;
            }
            (bounds.plane_offsets[0][axis], bounds.plane_offsets[1][axis]) =
                (entry, entry ^ WIDTH as u32);
            // The ray that is furthest ahead and fastest enters first. The slowest of those behind leaves last.
            let sign = if entry & WIDTH as u32 == 0 { 1.0 } else { -1.0 };
            let (progress, scales) = (
                self.origin[axis] * sign,
                [self.scales[0][axis].abs(), self.scales[1][axis].abs()],
            );
            (bounds.origins[0][axis], bounds.origins[1][axis]) =
                (sign * progress.reduce_max(), -sign * (-progress).reduce_max());
            (bounds.scales[0][axis], bounds.scales[1][axis]) =
                (sign * (-scales[0]).reduce_max(), -sign * scales[1].reduce_max());
        }
        Some(bounds)
    }

    /// The lanes whose rays cross the box in `slot` of `node` before `far`.
    #[inline(always)]
    pub fn test_box(&self, node: &Node, slot: usize, far: F) -> F::Mask {
        let (mut enter, mut leave) = (F::from(0.0), far);
        for axis in 0..3 {
            let low = (self.origin[axis] - node.planes[2 * axis][slot]) * self.scales[0][axis];
            let high = (self.origin[axis] - node.planes[2 * axis + 1][slot]) * self.scales[0][axis];
            (enter, leave) = (enter.max(low.min(high)), leave.min(low.max(high) * Self::WIDEN));
        }
        enter.simd_le(leave)
    }
}

/// One ray, or bounds on several. The first index of each field is 0 for entering a box, and 1 for leaving it.
#[derive(Default)]
pub struct RayBounds {
    origins: [[f32; 3]; 2],
    scales: [[f32; 3]; 2],
    plane_offsets: [[u32; 3]; 2],
}

impl From<Slabs> for RayBounds {
    #[inline(always)]
    fn from(Slabs { origin, scales, plane_offsets }: Slabs) -> Self {
        Self { origins: [origin; 2], scales, plane_offsets }
    }
}

impl RayBounds {
    /// The planes of `node` along `axis` through which the ray enters (`side` 0) or leaves (1).
    #[inline(always)]
    fn get_planes<'a>(&self, node: &'a Node, side: usize, axis: usize) -> &'a [f32; WIDTH] {
        // SAFETY: each offset is 0 or comes from `Slabs::new`, which makes it that of one of the node's six arrays of planes.
        unsafe {
            &*node.planes.as_ptr().cast::<f32>().add(self.plane_offsets[side][axis] as usize).cast()
        }
    }

    /// Which of a node's boxes the ray crosses before `far`, and where it enters them.
    #[inline(always)]
    pub fn test<S: Simd, L: Leaves>(&self, simd: S, node: &Node, far: f32) -> BoxHits<S> {
        let (mask, distances) = if L::SCALAR {
            self.test_each(simd, node, far)
        } else {
            self.test_all(simd, node, far)
        };
        BoxHits { mask, slots: mask.to_bitmask() as u32, distances }
    }

    #[inline(always)]
    fn test_all<S: Simd>(&self, simd: S, node: &Node, far: f32) -> (mask32x16<S>, Floats<S>) {
        let [(enter_x, leave_x), (enter_y, leave_y), (enter_z, leave_z)] =
            [self.slab(simd, node, 0), self.slab(simd, node, 1), self.slab(simd, node, 2)];
        let enter = enter_x.max(enter_y).max(enter_z.max(0.0));
        let leave = leave_x.min(leave_y).min(leave_z.min(far));
        (enter.simd_le(leave), enter)
    }

    #[inline(always)]
    fn slab<S: Simd>(&self, simd: S, node: &Node, axis: usize) -> (Floats<S>, Floats<S>) {
        let enter = Floats::splat(simd, self.origins[0][axis])
            - Floats::load_array_ref(simd, self.get_planes(node, 0, axis));
        let leave = Floats::splat(simd, self.origins[1][axis])
            - Floats::load_array_ref(simd, self.get_planes(node, 1, axis));
        (enter * self.scales[0][axis], leave * self.scales[1][axis])
    }

    /// The same test, a box at a time and giving up at the first axis that misses.
    #[inline(always)]
    fn test_each<S: Simd>(&self, simd: S, node: &Node, far: f32) -> (mask32x16<S>, Floats<S>) {
        let (mut crossed, mut entered) = (0, [0.0; WIDTH]);
        for (slot, enter) in entered.iter_mut().enumerate() {
            let mut leave = far;
            let overlaps = |axis: usize| {
                let get_distance = |side: usize| {
                    (self.origins[side][axis] - self.get_planes(node, side, axis)[slot])
                        * self.scales[side][axis]
                };
                (*enter, leave) = (Float::max(get_distance(0), *enter), leave.min(get_distance(1)));
                *enter <= leave
            };
            crossed |= u64::from((0..3).all(overlaps)) << slot;
        }
        (mask32x16::from_bitmask(simd, crossed), Floats::load_array(simd, entered))
    }
}
