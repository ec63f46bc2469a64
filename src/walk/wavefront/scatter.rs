//! The stages of BSDF sampling, splitting and Russian roulette.

use super::queue::Path;
use super::{Storage, Wavefront};
use crate::bsdf::BsdfSample;
use crate::math::Spectrum;
use crate::math::simd::{
    BLOCK_SIZE, Column, Float, LaneSet, Mask, Record, Uint, UintColumn, vectorize,
};
use crate::sampler::SampleAddress;

#[derive(Default)]
pub(super) struct Buffers {
    pub lobes: [BsdfSample<Column>; 2],
    pub phase_cosines: Column,
    pub phase_densities: Column,
    survival_probabilities: Column,
    addresses: SampleAddress<Column>,
}

/// How a path goes on.
#[derive(Clone, Copy, PartialEq)]
enum Continuation {
    /// As itself, along its sample.
    Main,
    /// As a new branch with the lane's own numbers, along its sample.
    Branch,
    /// As a new branch with other numbers, along the weaker of its delta lobes.
    WeakerLobe,
}

impl Wavefront<'_, '_> {
    /// Does what [`Walk::scatter`](crate::walk::Walk::scatter) does, for the vertices of `lanes`.
    pub fn scatter(&mut self, lanes: LaneSet) {
        self.scatter_and_split(lanes, LaneSet::EMPTY);
    }

    /// The same, but those of `split_lanes`, which must have no smooth lobe, follow both their delta lobes.
    pub fn scatter_and_split(&mut self, lanes: LaneSet, split_lanes: LaneSet) {
        self.generate_numbers(lanes);
        let split = self.split_delta_lobes(lanes & split_lanes);
        let sampled = self.sample_bsdfs(lanes - split);
        self.continue_paths(sampled | split);
    }

    /// Samples the BSDF or phase function of each of `lanes` with its [current numbers](Self::generate_numbers), and returns
    /// those that have a sample.
    pub fn sample_bsdfs(&mut self, lanes: LaneSet) -> LaneSet {
        let mut sampled = LaneSet::EMPTY;
        if !lanes.is_empty() {
            self.sample_locally(lanes);
            let (Storage { vertices, results, .. }, transport) =
                (&mut *self.storage, self.transport);
            vectorize!(W => for packet in lanes.packets::<W>() {
                let sample = vertices.interactions.load(packet).to_world(results.samples.load(packet), transport);
                sampled |= packet.filter(sample.is_valid());
                results.samples.store(packet, sample);
            });
        }
        sampled
    }

    /// Sends the paths of `lanes` on along their samples, and plays Russian roulette with the last of their current numbers.
    /// Returns the survivors. Their lanes still hold their old state.
    pub fn continue_paths(&mut self, lanes: LaneSet) -> LaneSet {
        let survivors = self.spawn(lanes, Continuation::Main);
        self.outcomes.continued |= survivors;
        survivors
    }

    /// Ends the path of each of `lanes`, and samples `get_count` branches in its place, from 1 to 255. `get_count` is given the
    /// lane and the weight of a trial sample.
    pub fn scatter_branches(
        &mut self,
        lanes: LaneSet,
        get_count: impl Fn(usize, Option<Spectrum>) -> u32,
    ) {
        if lanes.is_empty() {
            return;
        }
        self.generate_numbers(lanes);
        let sampled = self.sample_bsdfs(lanes);
        let (mut counts, mut max_count) = (UintColumn::default(), 0);
        for lane in lanes {
            let count = get_count(
                lane,
                sampled.contains(lane).then(|| self.storage.results.samples.weight.load(lane)),
            );
            counts.store(lane, count);
            max_count = max_count.max(count);
        }
        self.spawn_branches(lanes, &counts, max_count);
    }

    fn spawn_branches(&mut self, mut lanes: LaneSet, counts: &UintColumn, max_count: u32) {
        let paths = &mut self.storage.block.paths;
        vectorize!(W => for packet in lanes.packets::<W>() {
            let (mut state, count) = (paths.state.load(packet), counts.load(packet));
            state.divide(count.to_float());
            paths.state.store(packet, state);
            paths.address.store(packet, paths.address.load(packet).fork(count));
        });
        for index in 1..=max_count {
            self.generate_numbers(lanes);
            let sampled = self.sample_bsdfs(lanes);
            self.spawn(sampled, Continuation::Branch);
            let (address, mut remaining) = (&mut self.storage.block.paths.address, LaneSet::EMPTY);
            vectorize!(W => for packet in lanes.packets::<W>() {
                remaining |= packet.filter(counts.load(packet).simd_gt(index));
                address.index.store(packet, address.index.load(packet).wrapping_add(1_u32));
                address.group.store(packet, 0.into());
            });
            lanes = remaining;
        }
    }

    /// Starts a branch along the weaker delta lobe of each of `lanes`, and makes the stronger one its sample. Returns the lanes
    /// whose lobes it could list.
    fn split_delta_lobes(&mut self, lanes: LaneSet) -> LaneSet {
        if lanes.is_empty() {
            return lanes;
        }
        let (lanes, mut branching) = (self.list_delta_lobes(lanes), LaneSet::EMPTY);
        let (Storage { vertices, results, scattering, .. }, transport) =
            (&mut *self.storage, self.transport);
        vectorize!(W => for packet in lanes.packets::<W>() {
            let vertex = vertices.interactions.load(packet);
            let first = vertex.to_world(scattering.lobes[0].load(packet), transport);
            let second = vertex.to_world(scattering.lobes[1].load(packet), transport);
            let is_first_stronger = !second.is_valid() | (first.is_valid() & first.weight.max_channel().simd_gt(second.weight.max_channel()));
            let weaker = BsdfSample::select(is_first_stronger, second, first);
            branching |= packet.filter(weaker.is_valid());
            results.samples.store(packet, BsdfSample::select(is_first_stronger, first, second));
            scattering.lobes[0].store(packet.unmasked(), weaker);
        });
        self.spawn(branching, Continuation::WeakerLobe);
        self.storage.block.paths.address.fork_count.add_to_lanes(branching, 1);
        lanes
    }

    /// Plays Russian roulette with the paths of `lanes` where they are, as is due after their
    /// [weight](crate::walk::PathState::weight) has been lowered. Returns the survivors.
    pub fn apply_russian_roulette(&mut self, lanes: LaneSet) -> LaneSet {
        let (Storage { block, results, scattering, .. }, context) =
            (&mut *self.storage, &mut *self.context);
        let (paths, probabilities) = (&mut block.paths, &mut scattering.survival_probabilities);
        let (mut at_risk, mut survivors) = (LaneSet::EMPTY, LaneSet::EMPTY);
        vectorize!(W => for packet in lanes.packets::<W>() {
            let probability = paths.state.load(packet).get_survival_probability(0.into(), context);
            probabilities.store(packet.unmasked(), probability);
            at_risk |= packet.filter(!probability.simd_ge(1.0));
        });
        if at_risk.is_empty() {
            return lanes;
        }
        // Numbers of a fork leave the later stages in their dimensions.
        vectorize!(W => for packet in at_risk.packets::<W>() {
            let mut address = paths.address.load(packet);
            scattering.addresses.store(packet.unmasked(), address.fork(1.into()));
            paths.address.fork_count.store(packet, address.fork_count);
        });
        context.stream.source().generate_block(
            &scattering.addresses,
            at_risk,
            &mut results.numbers,
        );
        vectorize!(W => for packet in at_risk.packets::<W>() {
            let (mut state, uniform) = (paths.state.load(packet), results.numbers.x.load(packet));
            survivors |= packet.filter(state.apply_russian_roulette(probabilities.load(packet), uniform, packet.mask, context));
            paths.state.throughput.store(packet, state.throughput);
        });
        (lanes - at_risk) | survivors
    }

    /// Queues the paths of `lanes` as they are.
    pub(super) fn resume_paths(&mut self, lanes: LaneSet) {
        let Storage { block, queue, .. } = &mut *self.storage;
        if !lanes.is_empty() {
            vectorize!(W => for packet in lanes.packets::<W>() {
                queue.append::<W>(Path { is_resumed: 1.into(), ..block.paths.load(packet) }, packet.mask);
            });
        }
    }

    #[inline(never)]
    fn spawn(&mut self, lanes: LaneSet, continuation: Continuation) -> LaneSet {
        if lanes.is_empty() {
            lanes
        } else {
            vectorize!(W => self.spawn_packets::<W>(lanes, continuation))
        }
    }

    #[inline(always)]
    fn spawn_packets<W: Float>(&mut self, lanes: LaneSet, continuation: Continuation) -> LaneSet {
        let Storage { block, queue, branches, vertices, results, scattering, .. } =
            &mut *self.storage;
        let (paths, mut survivors) = (&block.paths, LaneSet::EMPTY);
        let (samples, uniforms) = match continuation {
            Continuation::WeakerLobe => (&scattering.lobes[0], &results.numbers.x),
            _ => (&results.samples, &results.numbers.second),
        };
        for packet in lanes.packets::<W>() {
            let (mut state, vertex, sample) = (
                paths.state.load(packet),
                vertices.interactions.load(packet),
                samples.load(packet),
            );
            let (mask, crosses) =
                (packet.mask & sample.is_valid(), vertex.is_crossed_by(sample.next));
            let get_hit =
                |lane: usize| vertices.contacts.hits.load((packet.first + lane) % BLOCK_SIZE);
            let (probability, may_continue) =
                state.apply_sample((&vertex, &sample), mask, self.transport, self.context, get_hit);
            let survives = state.apply_russian_roulette(
                probability,
                uniforms.load(packet),
                mask & may_continue,
                self.context,
            );
            if !survives.any() {
                continue;
            }
            survivors |= packet.filter(survives);
            let mut path = Path { state, is_resumed: 0.into(), ..paths.load(packet) };
            path.interiors =
                Uint::select(crosses, vertices.contacts.far_interiors.load(packet), path.interiors);
            if continuation == Continuation::WeakerLobe {
                path.address = path.address.fork(1.into());
            }
            if continuation != Continuation::Main {
                let (first, bits) = (branches.len(), u32::from(survives.to_bits()));
                path.branch = Uint::from_fn(|lane| first + (bits & ((1 << lane) - 1)).count_ones());
                (path.radiance, path.cost) = (Spectrum::splat(0.0.into()), 0.into());
            }
            queue.append(path, survives);
            if continuation != Continuation::Main {
                for lane in packet.filter(survives) {
                    branches.push(paths.branch.load(lane));
                }
            }
        }
        survivors
    }
}
