//! Calling each lane's BSDF or phase function, in its shading frame. Lanes are binned by the model's type.

use super::{Storage, Wavefront};
use crate::bsdf::BsdfSample;
use crate::math::Counter;
use crate::math::simd::{Column, LaneSet, Record, vectorize};
use crate::phase::Phase;
use crate::sampler::Stream;
use crate::walk::vertex::{build_phase_sample, evaluate_phase};

impl<'a> Wavefront<'_, 'a> {
    /// Evaluates `lanes` towards their local directions, into [`StageResults::evaluations`](super::StageResults::evaluations).
    pub(super) fn evaluate_locally(&mut self, lanes: LaneSet) {
        let scene = self.context.scene;
        let Storage { vertices, results, lighting, .. } = &mut *self.storage;
        for (group, &own) in scene.bsdf_table.groups.iter().zip(&vertices.shading.group_lanes) {
            if !(own & lanes).is_empty() {
                Counter::BsdfCalls.add((own & lanes).len() as u64);
                group.eval(
                    &vertices.shading,
                    own & lanes,
                    &lighting.local_directions,
                    &mut results.evaluations,
                );
            }
        }
        for lane in lanes & self.storage.vertices.shading.scalar_lanes {
            let vertex = self.get_vertex(lane, &self.get_walk(lane));
            let evaluation = vertex.eval_local(self.storage.lighting.local_directions.load(lane));
            self.storage.results.evaluations.store(lane, evaluation);
        }
        self.for_each_phase(
            lanes,
            |phase, lanes, Storage { results, lighting, scattering, .. }| {
                let densities = &mut scattering.phase_densities;
                phase.eval_block(lanes, &lighting.local_directions.0[2], densities);
                vectorize!(W => for packet in lanes.packets::<W>() {
                    results.evaluations.store(packet, evaluate_phase(densities.load(packet)));
                });
            },
        );
    }

    /// Samples `lanes` with their current numbers, into [`StageResults::samples`](super::StageResults::samples).
    pub(super) fn sample_locally(&mut self, lanes: LaneSet) {
        let scene = self.context.scene;
        let Storage { vertices, results, .. } = &mut *self.storage;
        for (group, &own) in scene.bsdf_table.groups.iter().zip(&vertices.shading.group_lanes) {
            if !(own & lanes).is_empty() {
                Counter::BsdfCalls.add((own & lanes).len() as u64);
                group.sample(
                    &vertices.shading,
                    own & lanes,
                    &results.numbers,
                    &mut results.samples,
                );
            }
        }
        for lane in lanes & self.storage.vertices.shading.scalar_lanes {
            let stream = Stream::at(
                self.context.stream.source(),
                self.storage.block.paths.address.load(lane),
            );
            let vertex = self.get_vertex(lane, &self.get_walk(lane));
            let sample = vertex
                .sample_local(&mut stream.lend_group(&self.storage.results.numbers.load(lane)));
            self.storage.results.samples.store(lane, sample);
        }
        self.for_each_phase(lanes, |phase, lanes, Storage { results, scattering, .. }| {
            let (cosines, densities) = (&mut scattering.phase_cosines, &mut scattering.phase_densities);
            phase.sample_block(lanes, &results.numbers.x, cosines);
            phase.eval_block(lanes, cosines, densities);
            vectorize!(W => for packet in lanes.packets::<W>() {
                results.samples.store(packet, build_phase_sample(cosines.load(packet), densities.load(packet), results.numbers.y.load(packet)));
            });
        });
    }

    /// Lists the delta lobes of `lanes`, and returns those whose lobes fit in `lobes`.
    pub(super) fn list_delta_lobes(&mut self, lanes: LaneSet) -> LaneSet {
        let (scene, mut listed) = (self.context.scene, LaneSet::EMPTY);
        let Storage { vertices, scattering, .. } = &mut *self.storage;
        for (group, &own) in scene.bsdf_table.groups.iter().zip(&vertices.shading.group_lanes) {
            if !(own & lanes).is_empty() {
                group.list_delta_lobes(&vertices.shading, own & lanes, &mut scattering.lobes);
                listed |= own & lanes;
            }
        }
        let scalar_lanes = lanes & self.storage.vertices.shading.scalar_lanes;
        listed
            | scalar_lanes.filter(|lane| {
                let vertex = self.get_vertex(lane, &self.get_walk(lane));
                let Some(surface) =
                    vertex.surface().filter(|surface| !surface.material.followed_only)
                else {
                    return false;
                };
                let (lobes, mut count): (&mut [BsdfSample<Column>; 2], _) =
                    (&mut self.storage.scattering.lobes, 0);
                lobes.iter_mut().for_each(|lobe| lobe.density[lane] = 0.0);
                surface.material.bsdf.delta_lobes(
                    &surface.site(),
                    vertex.local_prev,
                    &mut |next, weight| {
                        lobes[count % 2].store(lane, BsdfSample::delta(next, weight, 1.0));
                        count += 1;
                    },
                );
                count <= 2
            })
    }

    fn for_each_phase(
        &mut self,
        lanes: LaneSet,
        mut visit: impl FnMut(&dyn Phase, LaneSet, &mut Storage),
    ) {
        let (scene, mut lanes) = (self.context.scene, lanes & self.storage.vertices.medium_lanes);
        while let Some((index, group)) = self.storage.block.paths.interiors.take_group(&mut lanes) {
            if let Some(phase) = self.storage.interiors[index]
                .interiors
                .medium_entry(scene)
                .and_then(|medium_entry| medium_entry.medium.phase())
            {
                visit(phase, group, &mut self.storage);
            }
        }
    }
}
