//! The stage of free-flight distances: where each path collides in its medium, and what it loses on the way.

use super::intersect::CustomDistanceSampler;
use super::tracking::TrackingInput;
use super::transmittance::get_grid;
use super::{Storage, Wavefront};
use crate::geometry::Ray;
use crate::math::Spectrum;
use crate::math::simd::{Column, Float, LaneSet, Record, UintColumn, vectorize};
use crate::medium::{GridMedium, Majorants, Uniform};
use crate::sampler::warp;
use crate::scene::MediumEntry;
use crate::walk::LazyIntersection;
use crate::walk::advance::{MAX_EQUIANGULAR_DEPTH, get_search_distance, has_leaked};
use crate::walk::interaction::Interaction;
use crate::walk::parts::{DeltaTracking, Tracker};

#[derive(Default)]
pub(super) struct Buffers {
    coefficients: Uniform<Column>,
    max_offsets: Column,
    flags: UintColumn,
    /// The free-flight distance, and how far a surface is searched for.
    distances: Column,
    pub search_distances: Column,
    weights: Spectrum<Column>,
}

/// The lanes that are in a medium.
#[derive(Clone, Copy, Default)]
pub(super) struct MediumLanes {
    pub all: LaneSet,
    /// Delta tracking in a homogeneous medium. Their distances are drawn before their rays are traced.
    pub analog: LaneSet,
}

impl<'a> Wavefront<'_, 'a> {
    /// Sorts the lanes by their medium, and draws the distances of those that it can.
    pub(super) fn sample_distances(&mut self, custom_lanes: LaneSet) -> MediumLanes {
        let (stage, mut sorted) = (self.context.stage, MediumLanes::default());
        let mut rest = if stage.scene.media.is_empty() { return sorted } else { self.lanes() };
        while let Some((index, group)) = self.storage.block.paths.interiors.take_group(&mut rest) {
            let entry = &self.storage.interiors[index];
            let Some(medium) = entry.interiors.region().medium else { continue };
            let (medium_entry, flags) = (&stage.scene.media[medium as usize], entry.medium_flags);
            let uniform = medium_entry.uniform.filter(|_| medium_entry.scatters);
            sorted.all |= group;
            if uniform.is_some() {
                let has_emitters = !stage.get_medium_emitters(medium, self.transport, 0).is_empty();
                let near_emitters = if has_emitters {
                    self.find_shallow(group, MAX_EQUIANGULAR_DEPTH)
                } else {
                    LaneSet::EMPTY
                };
                for (has_emitters, lanes) in [(false, group - near_emitters), (true, near_emitters)]
                {
                    if stage.parts.distance.is_delta_tracking(has_emitters) {
                        sorted.analog |= lanes - custom_lanes;
                    }
                }
            }
            let free_flight = &mut self.storage.free_flight;
            vectorize!(W => for packet in group.packets::<W>() {
                free_flight.flags.store(packet, flags.into());
                if let Some(uniform) = uniform {
                    free_flight.coefficients.store(packet, uniform.splat());
                    free_flight.max_offsets.store(packet, medium_entry.max_offset.into());
                }
            });
        }
        self.generate_numbers(sorted.analog);
        let Storage { block, free_flight, results, .. } = &mut *self.storage;
        vectorize!(W => for packet in sorted.analog.packets::<W>() {
            let (state, numbers) = (&block.paths.state, results.numbers.load(packet));
            let distance = DeltaTracking::sample_distance(&free_flight.coefficients.load(packet), state.throughput.load(packet), warp::exponential(numbers.first), numbers.second);
            let search_distance = get_search_distance(state.ray.origin.load(packet), distance, free_flight.max_offsets.load(packet));
            free_flight.distances.store(packet.unmasked(), distance);
            free_flight.search_distances.store(packet.unmasked(), search_distance);
        });
        sorted
    }

    /// Weights each distance, once its ray has been traced. Returns the lanes that have collided, and those that reach nothing in
    /// this block.
    pub(super) fn resolve_distances(
        &mut self,
        sorted: MediumLanes,
        custom_lanes: LaneSet,
        sample_free_flight: Option<&mut CustomDistanceSampler<'_, 'a>>,
    ) -> (LaneSet, LaneSet) {
        let mut collided = self.weight_homogeneous_distances(sorted.analog)
            | self.sample_other_distances(
                sorted.all - sorted.analog,
                custom_lanes,
                sample_free_flight,
            );
        let leaked = self.find_leaks(collided);
        self.outcomes.resumed |= leaked;
        let in_media = sorted.all - leaked;
        if in_media.is_empty() {
            return (LaneSet::EMPTY, leaked);
        }
        let (Storage { block, free_flight, vertices, .. }, mut absorbed) =
            (&mut *self.storage, LaneSet::EMPTY);
        vectorize!(W => {
            let state = &mut block.paths.state;
            for packet in in_media.packets::<W>() {
                let throughput = state.throughput.load(packet) * free_flight.weights.load(packet);
                absorbed |= packet.filter(throughput.is_black());
                state.throughput.store(packet, throughput);
            }
            collided -= absorbed | leaked;
            for packet in collided.packets::<W>() {
                let interaction = Interaction::in_medium(&state.ray.load(packet), free_flight.distances.load(packet), free_flight.flags.load(packet));
                vertices.interactions.store(packet.unmasked(), interaction);
            }
        });
        self.context.work.collisions += collided.len() as u64;
        (collided, absorbed | leaked)
    }

    fn weight_homogeneous_distances(&mut self, lanes: LaneSet) -> LaneSet {
        let (Storage { block, free_flight, intersection, vertices, .. }, mut collided) =
            (&mut *self.storage, LaneSet::EMPTY);
        vectorize!(W => for packet in lanes.packets::<W>() {
            let (distance, end) = (free_flight.distances.load(packet), intersection.ends.load(packet));
            let collides = !packet.is_in(vertices.contacts.hits.found) & distance.simd_lt(end);
            let (medium, throughput) = (free_flight.coefficients.load(packet), block.paths.state.throughput.load(packet));
            free_flight.weights.store(packet.unmasked(), DeltaTracking::get_distance_weight(&medium, throughput, W::select(collides, distance, end), collides));
            collided |= packet.filter(collides);
        });
        collided
    }

    /// Deals with `lanes` medium by medium, and returns those that collide.
    fn sample_other_distances(
        &mut self,
        mut lanes: LaneSet,
        custom_lanes: LaneSet,
        mut sample_free_flight: Option<&mut CustomDistanceSampler<'_, 'a>>,
    ) -> LaneSet {
        if lanes.is_empty() {
            return lanes;
        }
        let (stage, mut collided) = (self.context.stage, LaneSet::EMPTY);
        // Meanwhile each ray ends at its surface.
        self.swap_ray_ends();
        while let Some((index, group)) = self.storage.block.paths.interiors.take_group(&mut lanes) {
            let medium =
                self.storage.interiors[index].interiors.region().medium.unwrap_or_default();
            let medium_entry = &stage.scene.media[medium as usize];
            let mut scalar_lanes = group;
            if !medium_entry.scatters {
                self.absorb(medium_entry, group);
                continue;
            }
            if let Some(grid) = get_grid(medium_entry, self.context)
                .filter(|_| stage.parts.distance.is_delta_tracking(false))
            {
                scalar_lanes = group & custom_lanes;
                collided |= self.track_grid(grid, group - custom_lanes);
            }
            collided |= scalar_lanes.filter(|lane| {
                self.sample_lane_distance(
                    lane,
                    medium,
                    sample_free_flight.as_deref_mut().filter(|_| custom_lanes.contains(lane)),
                )
            });
        }
        self.swap_ray_ends();
        collided
    }

    fn swap_ray_ends(&mut self) {
        let Storage { block, intersection, .. } = &mut *self.storage;
        std::mem::swap(&mut block.paths.state.ray.far, &mut intersection.ends);
    }

    fn absorb(&mut self, medium_entry: &MediumEntry, lanes: LaneSet) {
        let Storage { block, free_flight, media, .. } = &mut *self.storage;
        vectorize!(W => for packet in lanes.packets::<W>() {
            free_flight.weights.store(packet, Spectrum::splat(W::from(1.0)));
        });
        let paths = &mut block.paths;
        let input = TrackingInput {
            rays: &paths.state.ray,
            addresses: &mut paths.address,
            costs: &mut paths.cost,
        };
        media.attenuate(medium_entry, lanes, input, &mut free_flight.weights, self.context);
    }

    fn track_grid(&mut self, grid: (&GridMedium, &Majorants), lanes: LaneSet) -> LaneSet {
        self.generate_numbers(lanes);
        let Storage { block, free_flight, results, media, .. } = &mut *self.storage;
        let (paths, tracker) = (&mut block.paths, &mut media.tracker);
        vectorize!(W => for packet in lanes.packets::<W>() {
            tracker.states.store(packet.unmasked(), DeltaTracking::start(paths.state.throughput.load(packet), &results.numbers.load(packet)));
        });
        let input = TrackingInput {
            rays: &paths.state.ray,
            addresses: &mut paths.address,
            costs: &mut paths.cost,
        };
        let (collided, lookup_count) = tracker.track(Tracker::Delta, grid, lanes, input);
        self.context.work.density_lookups += lookup_count;
        vectorize!(W => for packet in lanes.packets::<W>() {
            let (ray, distance, weight) = (paths.state.ray.load(packet), tracker.distances.load(packet), tracker.states.weight.load(packet));
            let albedo = grid.0.get_albedo::<W>(ray.origin + ray.direction * distance);
            free_flight.weights.store(packet, Spectrum::select(packet.is_in(collided), weight * albedo, weight));
            free_flight.distances.store(packet, distance);
        });
        collided
    }

    /// Calls `sample_free_flight`, or else the estimator's distance sampler. Says whether the path collides.
    fn sample_lane_distance(
        &mut self,
        lane: usize,
        medium: u32,
        sample_free_flight: Option<&mut CustomDistanceSampler<'_, 'a>>,
    ) -> bool {
        let (stage, state) = (self.context.stage, self.get_state(lane));
        let (medium_entry, emitters) = (
            &stage.scene.media[medium as usize],
            stage.get_medium_emitters(medium, self.transport, state.depth),
        );
        let hit = self.storage.vertices.contacts.hits.get(lane);
        let lazy_intersection = &mut LazyIntersection::with_hit(
            stage,
            self.get_segment(lane),
            hit,
            emitters,
            medium_entry.max_offset,
        );
        let distance_sample = self.with_lane(lane, |context| match sample_free_flight {
            Some(sample_free_flight) => {
                sample_free_flight(lane, medium_entry, lazy_intersection, state.throughput, context)
            }
            None => stage.parts.distance.sample_free_flight(
                medium_entry,
                lazy_intersection,
                state.throughput,
                context,
            ),
        });
        self.storage.free_flight.weights.store(lane, distance_sample.weight);
        self.storage.free_flight.distances[lane] = distance_sample.collision.unwrap_or_default();
        distance_sample.collision.is_some()
    }

    /// The part of the ray in `lane` that has been traced.
    #[inline(always)]
    fn get_segment(&self, lane: usize) -> Ray {
        Ray { far: self.storage.intersection.segment_lengths[lane], ..self.get_state(lane).ray }
    }

    /// The lanes that have left an interior by rounding. They are taken out of it, and try again.
    fn find_leaks(&mut self, collided: LaneSet) -> LaneSet {
        let (stage, mut leaked) = (self.context.stage, LaneSet::EMPTY);
        let mut rest = if stage.scene.interiors.is_empty() { return leaked } else { self.lanes() };
        let Storage { block, interiors, intersection, free_flight, .. } = &mut *self.storage;
        while let Some((index, group)) = block.paths.interiors.take_group(&mut rest) {
            let Some(bounds) = interiors[index].interiors.get_innermost_bounds(stage.scene) else {
                continue;
            };
            vectorize!(W => for packet in group.packets::<W>() {
                let distance = W::select(packet.is_in(collided), free_flight.distances.load(packet), intersection.ends.load(packet));
                leaked |= packet.filter(has_leaked(bounds, &block.paths.state.ray.load(packet), distance));
            });
            for lane in leaked & group {
                let mut outer = interiors[index].interiors;
                outer.leave_innermost(stage.scene);
                block.paths.interiors.store(lane, interiors.intern(&outer, stage));
            }
        }
        leaked
    }
}
