//! The traversal of eight nearly parallel rays as one, such as a camera's (Wald et al. 2001; Reshetov et al. 2005).
//!
//! One interval test bounds the rays against all boxes of a node. Only at a leaf is each ray tested on its own.

use fearless_simd::prelude::*;

use super::Bvh;
use super::batch::PreparedRays;
use super::binary::MAX_DEPTH;
use super::node::{self, Child};
use super::packet::LANES;
use super::slabs::RayBounds;
use super::stack::{Stack, round_up_distance};
use super::traverse::{Leaves, report};
use crate::geometry::Ray;
use crate::geometry::query::{Closest, Query};
use crate::math::Counter;
use crate::math::simd::{BLOCK_SIZE, Column, Float, LaneSet, Packet, Record, Vector, WIDTH, Wide};

/// Rays share too few nodes if their directions differ by more than this, or their origins by more than this fraction of the scene.
const MAX_SPREAD: f32 = 0.0125;

/// Finds the nearest hits of each full SIMD vector of `lanes` whose rays are coherent, and returns the other lanes.
#[inline(always)]
pub fn traverse_bundles<S: Simd>(
    simd: S,
    bvh: &Bvh,
    leaves: &impl Leaves,
    (rays, mut lanes): (&Ray<Column>, LaneSet),
    prepared: &PreparedRays,
    queries: &mut [Closest; BLOCK_SIZE],
) -> LaneSet {
    for packet in lanes.packets::<Wide<S>>() {
        let (ray, first) = (rays.load(packet), rays.load(packet.first));
        let is_close = (ray.direction - first.direction.into())
            .abs()
            .max_element()
            .simd_le(MAX_SPREAD)
            & (ray.origin - first.origin.into()).abs().max_element().simd_le(MAX_SPREAD * bvh.size);
        if packet.filter(is_close).len() == WIDTH
            && let Some(bounds) = prepared.slabs.load(packet).bound_lanes()
        {
            traverse_bundle(simd, bvh, leaves, (rays, packet), (prepared, &bounds), queries);
            lanes -= packet.filter(is_close);
        }
    }
    lanes
}

#[inline(always)]
fn traverse_bundle<S: Simd, L: Leaves>(
    simd: S,
    bvh: &Bvh,
    leaves: &L,
    (rays, packet): (&Ray<Column>, Packet<Wide<S>>),
    (prepared, bounds): (&PreparedRays, &RayBounds),
    queries: &mut [Closest; BLOCK_SIZE],
) {
    let mut fars: [f32; WIDTH] =
        std::array::from_fn(|index| queries[(packet.first + index) % BLOCK_SIZE].far());
    let (mut stack, mut top, mut link) = (Stack::<MAX_DEPTH>::new(), 0, Child::Node(0).link());
    let (mut lanes, mut far) =
        (LaneSet::EMPTY, round_up_distance(Wide::<S>::load(&fars).reduce_max()));
    loop {
        if let Child::Node(_) = Child::from_link(link) {
            Counter::BoxTests.add(node::WIDTH as u64);
            stack.push(simd, top, link, &bounds.test::<S, L>(simd, bvh.get_node(link), far), true);
            top += 1;
        } else {
            for lane in lanes {
                let query = &mut queries[lane];
                if let Child::Packet(index) = Child::from_link(link) {
                    let triangles = bvh.get_packet(link);
                    for slot in LaneSet::from_bits(
                        prepared.shears.load(lane).find_pierced(simd, triangles, LANES),
                    ) {
                        let distance = triangles.triangle(slot % LANES).distance(&rays.load(lane));
                        let _ = report(leaves, index * LANES as u32 + slot as u32, distance, query);
                    }
                } else {
                    let _ = leaves.whole(Child::index(link), &rays.load(lane), query);
                }
                fars[lane % WIDTH] = query.far();
            }
            far = round_up_distance(fars.into_iter().fold(0.0, Float::max));
        }
        (link, lanes) = loop {
            // SAFETY: every frame below `top` has been pushed.
            let Some((node, slot)) = (unsafe { stack.unwind(simd, &mut top, far, true) }) else {
                return;
            };
            let node = bvh.get_node(node);
            let crossing =
                packet.filter(prepared.slabs.load(packet).test_box(node, slot, Float::load(&fars)));
            if !crossing.is_empty() {
                break (node.links[slot], crossing);
            }
        };
    }
}
