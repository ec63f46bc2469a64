//! Tracking a block's rays through a grid. Rays end after very different numbers of steps, so the others are compacted.

use crate::geometry::Ray;
use crate::math::simd::{
    Append, Column, Float, LaneSet, Layout, Mask, Packet, Record, Uint, UintColumn, WIDTH, record,
    vectorize,
};
use crate::medium::{CellCursor, GridMedium, Majorants};
use crate::sampler::{Independent, SampleAddress};
use crate::walk::parts::{Tracker, TrackingState};

/// The most cells that a SIMD vector of rays steps through before those at a tentative collision look up the extinction.
const MAX_STEP_COUNT: usize = 4;

#[derive(Clone, Copy, Debug)]
struct TrackedRay<F: Layout> {
    origin: F::Vector,
    direction: F::Vector,
    cursor: CellCursor<F>,
    state: TrackingState<F>,
    /// Of its auxiliary sequence. The group counts its lookups.
    address: SampleAddress<F>,
    /// Its lane in the wavefront's block.
    lane: F::Uint,
}
record!(TrackedRay: origin, direction, cursor, state, address, lane);

#[derive(Default)]
pub(super) struct GridTracker {
    /// Each ray's state at its start, and then at its end.
    pub states: TrackingState<Column>,
    /// The distance of each real collision.
    pub distances: Column,
    rays: TrackedRay<Column>,
    collided: LaneSet,
    lookup_count: u64,
}

/// The rays to track, where their random numbers are, and their counted work so far.
pub(super) struct TrackingInput<'i> {
    pub rays: &'i Ray<Column>,
    pub addresses: &'i mut SampleAddress<Column>,
    pub costs: &'i mut UintColumn,
}

impl GridTracker {
    /// Does what [`Tracker::track`] does for each of `lanes`. Returns those that have a real collision, and the number of lookups.
    pub fn track(
        &mut self,
        tracker: Tracker,
        grid: (&GridMedium, &Majorants),
        lanes: LaneSet,
        input: TrackingInput,
    ) -> (LaneSet, u64) {
        (self.collided, self.lookup_count) = (LaneSet::EMPTY, 0);
        vectorize!(W => {
            let mut active = self.start::<W>(grid.1, lanes, input.rays, input.addresses);
            while !active.is_empty() {
                let mut packet_count = 0;
                for packet in active.packets::<W>() {
                    active -= self.advance(tracker, grid, packet, input.costs);
                    packet_count += 1;
                }
                if 4 * active.len().div_ceil(WIDTH) <= 3 * packet_count {
                    active = self.compact::<W>(active);
                }
            }
        });
        (self.collided, self.lookup_count)
    }

    #[inline(always)]
    fn start<W: Float>(
        &mut self,
        majorants: &Majorants,
        lanes: LaneSet,
        rays: &Ray<Column>,
        addresses: &mut SampleAddress<Column>,
    ) -> LaneSet {
        let mut count = 0;
        for packet in lanes.packets::<W>() {
            let (ray, mut own_address) = (rays.load(packet), addresses.load(packet));
            let ((cursor, has_cell), address) = (majorants.enter(&ray), own_address.fork(1.into()));
            addresses.fork_count.store(packet, own_address.fork_count);
            let lane = Uint::from_fn(|lane| (packet.first + lane) as u32);
            let tracked = TrackedRay {
                origin: ray.origin,
                direction: ray.direction,
                cursor,
                state: self.states.load(packet),
                address,
                lane,
            };
            self.rays.store(Append::<W>::new(count, packet.mask & has_cell), tracked);
            count += packet.filter(has_cell).len();
        }
        LaneSet::first(count)
    }

    #[inline(always)]
    fn compact<W: Float>(&mut self, active: LaneSet) -> LaneSet {
        let mut count = 0;
        for packet in active.packets::<W>() {
            self.rays.store(Append::<W>::new(count, packet.mask), self.rays.load(packet));
            count += packet.filter(true.into()).len();
        }
        LaneSet::first(count)
    }

    /// Takes the rays of `packet` a few cells further, or through one tentative collision. Returns those that have ended.
    #[inline(always)]
    fn advance<W: Float>(
        &mut self,
        tracker: Tracker,
        (grid, majorants): (&GridMedium, &Majorants),
        packet: Packet<W>,
        costs: &mut UintColumn,
    ) -> LaneSet {
        let mut ray = self.rays.load(packet);
        let (mut searches, mut collides, mut span) =
            (packet.mask, W::Mask::from(false), majorants.get_span(&ray.cursor));
        for _ in 0..MAX_STEP_COUNT {
            collides = collides | tracker.advance(&mut ray.state, &span, searches);
            searches = majorants.step(&mut ray.cursor, searches & !collides);
            if !searches.any() {
                break;
            }
            span = majorants.get_span(&ray.cursor);
        }
        let (distance, mut is_real) = (ray.state.get_distance(&span), W::Mask::from(false));
        if collides.any() {
            let (extinction, numbers) = (
                grid.get_extinction::<W>(ray.origin + ray.direction * distance),
                Independent::generate_lanes(&ray.address),
            );
            is_real = tracker.collide(
                &mut ray.state,
                (extinction, &span),
                [numbers.first, numbers.second],
                collides,
            );
            self.rays
                .address
                .group
                .store(packet.masked(collides), ray.address.group.wrapping_add(1));
        }
        self.rays.cursor.store(packet.unmasked(), ray.cursor);
        self.rays.state.store(packet.unmasked(), ray.state);

        let ended = packet.filter(!(searches | collides) | is_real | ray.state.is_negligible());
        let (real, distances) = (packet.filter(is_real), distance.to_array());
        for index in ended {
            let (lane, lookup_count) =
                (self.rays.lane.load(index) as usize, self.rays.address.group.load(index));
            self.states.weight.store(lane, self.rays.state.weight.load(index));
            self.states.control_depth[lane] = self.rays.state.control_depth[index];
            self.distances[lane] = distances[index % WIDTH];
            self.collided.insert_if(lane, real.contains(index));
            self.lookup_count += u64::from(lookup_count);
            costs.store(lane, costs.load(lane).wrapping_add(lookup_count));
        }
        ended
    }
}
