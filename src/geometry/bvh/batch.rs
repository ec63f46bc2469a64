//! The traversal of a block of rays.
//!
//! Each ray takes the very steps that it would take alone. But all rays that are at a node take theirs together, then all that
//! are at a leaf, and so on. No step branches on what it finds, so the steps of different rays overlap, and what a ray needs next
//! is loaded while the others take theirs.

use std::hint::select_unpredictable;

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::Bvh;
use super::memory::prefetch;
use super::node::{Child, Node, WIDTH};
use super::packet::{LANES, Packet, Shear};
use super::slabs::{RayBounds, Slabs};
use super::stack::{Stack, round_up_distance};
use super::traverse::{Leaves, is_traceable, report};
use crate::geometry::Ray;
use crate::geometry::query::Query;
use crate::math::Counter;
use crate::math::simd::{self, BLOCK_SIZE, Column, Float, LaneSet, Record, Wide};

/// The frames that the rays share: enough for a full block in a hierarchy 8 nodes deep.
const FRAME_COUNT: usize = 8 * BLOCK_SIZE;

/// What a ray waits for, besides the [kinds of child](Child::kind).
const UNWIND: u8 = 4;
const MEASURE: u8 = 5;

/// Does what [`super::traverse`] does, for each of `lanes` and its query. Their rays must have been prepared.
#[inline(always)]
pub fn traverse_block<S: Simd, L: Leaves, Q: Query>(
    simd: S,
    bvh: &Bvh,
    leaves: &L,
    (rays, lanes): (&Ray<Column>, LaneSet),
    prepared: &PreparedRays,
    queries: &mut [Q; BLOCK_SIZE],
) {
    // In a deeper hierarchy, fewer rays fit on the stack.
    let stride = BLOCK_SIZE.min(FRAME_COUNT / bvh.depth);
    let mut stack = Stack::new();
    let mut traversal = Traversal {
        simd,
        bvh,
        prepared,
        stack: &mut stack,
        stride: stride as u32,
        states: [0; BLOCK_SIZE],
        links: [0; BLOCK_SIZE],
        tops: [0; BLOCK_SIZE],
        fars: [0.0; BLOCK_SIZE],
        pierced: [0; BLOCK_SIZE],
    };
    let mut waiting = lanes.into_iter().peekable();
    while waiting.peek().is_some() {
        for (top, lane) in (0..stride as u32).zip(&mut waiting) {
            traversal.go_to(lane, Child::Node(0).link());
            (traversal.tops[lane], traversal.fars[lane]) =
                (top, round_up_distance(queries[lane].far()));
        }
        traversal.run(leaves, rays, queries);
    }
}

/// Rays, prepared for box and triangle tests.
#[derive(Default)]
pub struct PreparedRays {
    pub(super) slabs: Slabs<Column>,
    pub(super) shears: Shear<Column>,
}

impl PreparedRays {
    /// Prepares the rays of `lanes`, and returns those that can be traced.
    #[inline(always)]
    pub fn prepare<W: Float>(&mut self, rays: &Ray<Column>, lanes: LaneSet) -> LaneSet {
        let mut traceable = LaneSet::EMPTY;
        for packet in lanes.packets::<W>() {
            let ray = rays.load(packet);
            traceable |= packet.filter(is_traceable(&ray));
            self.slabs.store(packet.unmasked(), Slabs::new(&ray));
            self.shears.store(packet.unmasked(), Shear::new(&ray));
        }
        traceable
    }
}

struct Traversal<'t, S> {
    simd: S,
    bvh: &'t Bvh,
    prepared: &'t PreparedRays,
    stack: &'t mut Stack<FRAME_COUNT>,
    /// From one of a ray's frames to the next.
    stride: u32,
    /// For each ray: what it waits for, the child that it is at, and its next free frame.
    states: [u8; BLOCK_SIZE],
    links: [u32; BLOCK_SIZE],
    tops: [u32; BLOCK_SIZE],
    /// The distance beyond which nothing matters any more.
    fars: [f32; BLOCK_SIZE],
    /// A bit for each triangle of its leaf that it passes through, and that is still to be measured.
    pierced: [u32; BLOCK_SIZE],
}

impl<S: Simd> Traversal<'_, S> {
    #[inline(always)]
    fn run<L: Leaves, Q: Query>(
        &mut self,
        leaves: &L,
        rays: &Ray<Column>,
        queries: &mut [Q; BLOCK_SIZE],
    ) {
        let mut node_count = 0;
        while self.find(Child::End.kind()) != LaneSet::first(BLOCK_SIZE) {
            let (at_nodes, at_leaves) =
                (self.find(Child::Node(0).kind()), self.find(Child::Packet(0).kind()));
            node_count += at_nodes.len();
            for lane in at_nodes {
                self.test_boxes::<L>(lane, Q::SHORTENS);
            }
            for lane in at_leaves {
                self.test_triangles(lane);
            }
            self.measure_triangles(leaves, rays, queries);
            for lane in self.find(Child::Whole(0).kind()) {
                let flow = leaves.whole(
                    Child::index(self.links[lane]),
                    &rays.load(lane),
                    &mut queries[lane],
                );
                self.fars[lane] = round_up_distance(queries[lane].far());
                self.states[lane] =
                    if flow.is_break() { Child::End.kind() } else { self.get_exit_state(lane) };
            }
            self.go_back(Q::SHORTENS);
            if !self.bvh.is_cached {
                for lane in self.find(Child::Node(0).kind()) {
                    prefetch(
                        std::ptr::from_ref(self.bvh.get_node(self.links[lane])).cast(),
                        size_of::<Node>(),
                    );
                }
                for lane in self.find(Child::Packet(0).kind()) {
                    prefetch(
                        std::ptr::from_ref(self.bvh.get_packet(self.links[lane])).cast(),
                        Packet::TESTED_BYTES,
                    );
                }
            }
        }
        Counter::BoxTests.add((node_count * WIDTH) as u64);
    }

    /// The rays that are in `state`.
    #[inline(always)]
    fn find(&self, state: u8) -> LaneSet {
        LaneSet::from_bits(
            u8x64::load_array_ref(self.simd, &self.states).simd_eq(state).to_bitmask(),
        )
    }

    /// The state of a ray that has nothing more to visit below its child.
    #[inline(always)]
    fn get_exit_state(&self, lane: usize) -> u8 {
        u8::from(self.tops[lane] >= self.stride) * UNWIND
    }

    #[inline(always)]
    fn go_to(&mut self, lane: usize, link: u32) {
        (self.links[lane], self.states[lane]) = (link, Child::from_link(link).kind());
    }

    #[inline(always)]
    fn test_boxes<L: Leaves>(&mut self, lane: usize, is_ordered: bool) {
        let (link, top) = (self.links[lane], self.tops[lane]);
        let node = self.bvh.get_node(link);
        let hits = RayBounds::from(self.prepared.slabs.load(lane)).test::<S, L>(
            self.simd,
            node,
            self.fars[lane],
        );
        self.stack.push(self.simd, top as usize % FRAME_COUNT, link, &hits, is_ordered);
        self.tops[lane] = select_unpredictable(hits.slots != 0, top + self.stride, top);
        self.states[lane] = self.get_exit_state(lane);
    }

    #[inline(always)]
    fn test_triangles(&mut self, lane: usize) {
        let packet = self.bvh.get_packet(self.links[lane]);
        let pierced = self.prepared.shears.load(lane).find_pierced(self.simd, packet, LANES);
        self.pierced[lane] = pierced as u32;
        self.states[lane] = select_unpredictable(pierced != 0, MEASURE, self.get_exit_state(lane));
    }

    /// Reports one pierced triangle of each ray that has any. The distances are computed on SIMD vectors.
    #[inline(always)]
    fn measure_triangles<Q: Query>(
        &mut self,
        leaves: &impl Leaves,
        rays: &Ray<Column>,
        queries: &mut [Q; BLOCK_SIZE],
    ) {
        let mut waiting = self.find(MEASURE);
        while !waiting.is_empty() {
            let (lanes, gathered) = waiting.take_gathered::<Wide<S>>();
            let mut slots = [0; simd::WIDTH];
            for (index, slot) in slots.iter_mut().enumerate() {
                let lane = gathered.get_lane(index);
                *slot = Child::index(self.links[lane]) * LANES as u32
                    + self.pierced[lane].trailing_zeros() % LANES as u32;
            }
            let distances =
                self.bvh.gather_triangles(slots).distance(&rays.load(gathered)).to_array();
            for (index, lane) in (0..simd::WIDTH).zip(lanes) {
                let flow = report(leaves, slots[index], distances[index], &mut queries[lane]);
                if Q::SHORTENS {
                    self.bvh.prefetch_facet(slots[index]);
                    self.fars[lane] = round_up_distance(queries[lane].far());
                }
                self.pierced[lane] &= self.pierced[lane] - 1;
                let state = select_unpredictable(
                    self.pierced[lane] != 0,
                    MEASURE,
                    self.get_exit_state(lane),
                );
                self.states[lane] = select_unpredictable(flow.is_break(), Child::End.kind(), state);
            }
        }
    }

    /// Takes each ray that has nothing more to visit below its child to the next one that is left.
    #[inline(always)]
    fn go_back(&mut self, is_ordered: bool) {
        let stride = self.stride;
        for lane in self.find(UNWIND) {
            let index = self.tops[lane] - stride;
            // SAFETY: a ray unwinds only if it has a frame.
            let (count, (node, slot)) = unsafe {
                let index = index as usize % FRAME_COUNT;
                (
                    self.stack.count_children(self.simd, index, self.fars[lane], is_ordered),
                    self.stack.pop(self.simd, index, is_ordered),
                )
            };
            let child = self.bvh.get_node(node).links[slot];
            self.links[lane] = child;
            self.tops[lane] = select_unpredictable(count > 1, index + stride, index);
            self.states[lane] = select_unpredictable(
                count == 0,
                self.get_exit_state(lane),
                Child::from_link(child).kind(),
            );
        }
    }
}
