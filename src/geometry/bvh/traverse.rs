//! The traversal of a single ray, which serves every kind of query.

use std::hint::select_unpredictable;
use std::ops::ControlFlow::{self, Continue};

use fearless_simd::prelude::*;

use super::Bvh;
use super::binary::MAX_DEPTH;
use super::memory::prefetch;
use super::node::{Child, WIDTH};
use super::packet::{LANES, Packet, Shear};
use super::slabs::{RayBounds, Slabs};
use super::stack::{Stack, round_up_distance};
use crate::geometry::Ray;
use crate::geometry::query::{Found, Query};
use crate::math::Counter;
use crate::math::simd::{Float, LaneSet, Vector};

/// What a hierarchy's leaves stand for.
pub trait Leaves {
    /// Whether boxes are tested one at a time.
    const SCALAR: bool;

    /// The shape that triangles are reported as.
    fn owner(&self) -> u32;
    /// The ray crosses the box of a shape that is intersected as a whole.
    fn whole(&self, shape: u32, ray: &Ray, query: &mut impl Query) -> ControlFlow<()>;
}

/// Shows `query` everything along the ray, whose direction need not be of unit length, until it breaks.
#[inline(always)]
pub fn traverse<S: Simd, L: Leaves, Q: Query>(
    simd: S,
    bvh: &Bvh,
    leaves: &L,
    ray: &Ray,
    query: &mut Q,
) -> ControlFlow<()> {
    // Counted in a register, and stored once.
    let mut node_count = 0;
    let flow = visit_children(simd, bvh, leaves, ray, query, &mut node_count);
    Counter::BoxTests.add(node_count * WIDTH as u64);
    flow
}

#[inline(always)]
fn visit_children<S: Simd, L: Leaves, Q: Query>(
    simd: S,
    bvh: &Bvh,
    leaves: &L,
    ray: &Ray,
    query: &mut Q,
    node_count: &mut u64,
) -> ControlFlow<()> {
    if !is_traceable(ray) {
        return Continue(());
    }
    let shear = Shear::new(ray);
    if bvh.is_tiny() {
        let mut pierced = 0;
        for (index, packet) in bvh.packets.iter().enumerate() {
            pierced |=
                shear.find_pierced(simd, packet, bvh.tiny.len() - index * LANES) << (index * LANES);
        }
        for slot in LaneSet::from_bits(pierced) {
            report(leaves, slot as u32, bvh.tiny[slot].distance(ray), query)?;
        }
        return Continue(());
    }

    let (slabs, mut far) = (RayBounds::from(Slabs::new(ray)), round_up_distance(query.far()));
    let (mut stack, mut top, mut link) = (Stack::<MAX_DEPTH>::new(), 0, Child::Node(0).link());
    loop {
        match Child::from_link(link) {
            Child::Node(_) => {
                *node_count += 1;
                let node = bvh.get_node(link);
                prefetch(node.links.as_ptr().cast(), size_of_val(&node.links));
                let hits = slabs.test::<S, L>(simd, node, far);
                if hits.slots != 0 {
                    bvh.prefetch_children(&node.links, hits.slots);
                    stack.push(simd, top, link, &hits, Q::SHORTENS);
                    // SAFETY: that frame has just been pushed.
                    link = node.links[unsafe { stack.pop(simd, top, Q::SHORTENS) }.1];
                    top += usize::from(!hits.slots.is_power_of_two());
                    continue;
                }
            }
            Child::Packet(index) => {
                let packet = bvh.get_packet(link);
                for lane in LaneSet::from_bits(shear.find_pierced(simd, packet, LANES)) {
                    let slot = index * LANES as u32 + lane as u32;
                    if Q::SHORTENS {
                        bvh.prefetch_facet(slot);
                    }
                    report(leaves, slot, packet.triangle(lane % LANES).distance(ray), query)?;
                    far = round_up_distance(query.far());
                }
            }
            Child::Whole(shape) => {
                leaves.whole(shape, ray, query)?;
                far = round_up_distance(query.far());
            }
            Child::End => return Continue(()),
        }
        // SAFETY: every frame below `top` has been pushed.
        let Some((node, slot)) = (unsafe { stack.unwind(simd, &mut top, far, Q::SHORTENS) }) else {
            return Continue(());
        };
        link = bvh.get_node(node).links[slot];
    }
}

/// A ray that is not finite would cross every box, those of unused slots too.
#[inline(always)]
pub fn is_traceable<F: Float>(ray: &Ray<F>) -> F::Mask {
    let sum = ray.origin + ray.direction;
    sum.x().simd_is_finite()
        & sum.y().simd_is_finite()
        & sum.z().simd_is_finite()
        & ray.far.simd_gt(0.0)
}

/// Reports a triangle.
#[inline(always)]
pub fn report(
    leaves: &impl Leaves,
    slot: u32,
    distance: f32,
    query: &mut impl Query,
) -> ControlFlow<()> {
    query.report(Found { distance, shape: leaves.owner(), slot })
}

impl Bvh {
    /// Starts loading what a ray's test of `link` reads.
    #[inline(always)]
    fn prefetch(&self, link: u32) {
        if !self.is_cached {
            let index = Child::index(link) as usize;
            let start = select_unpredictable(
                matches!(Child::from_link(link), Child::Packet(_)),
                self.packets.as_ptr().wrapping_add(index).cast(),
                self.nodes.as_ptr().wrapping_add(index).cast(),
            );
            prefetch(start, Packet::TESTED_BYTES);
        }
    }

    /// Starts loading the facet of a triangle that may be the nearest hit.
    #[inline(always)]
    pub(super) fn prefetch_facet(&self, slot: u32) {
        prefetch(std::ptr::from_ref(self.facet(slot)).cast(), 1);
    }

    /// Starts loading the children in up to three of `slots`, so that their cache misses overlap.
    #[inline(always)]
    fn prefetch_children(&self, links: &[u32; WIDTH], mut slots: u32) {
        for _ in 0..3 {
            self.prefetch(links[slots.trailing_zeros() as usize % WIDTH]);
            let rest = slots & slots.wrapping_sub(1);
            slots = select_unpredictable(rest == 0, slots, rest);
        }
    }
}
