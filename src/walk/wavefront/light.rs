//! The stages of emission and next event estimation.

use super::{Storage, Wavefront};
use crate::light::{Found, Receiver};
use crate::math::Spectrum;
use crate::math::simd::{Column, Float, LaneSet, Record, Vector3, vectorize};
use crate::walk::lighting::visit_emitters;
use crate::walk::{Context, LightSampling, Technique};

#[derive(Default)]
pub(super) struct Buffers {
    receivers: Receiver<Column>,
    /// Towards each light point, in the shading frame.
    pub local_directions: Vector3<Column>,
}

impl<'a> Wavefront<'_, 'a> {
    /// Makes `lanes` count no light whose radiance is above `max_radiance`, for the rest of this block. A delta light's is infinite.
    pub fn limit_radiance(&mut self, lanes: LaneSet, max_radiance: f32) {
        (self.outcomes.limited, self.outcomes.max_radiance) = (lanes, max_radiance);
    }

    /// Adds the light that each path has run into, less what sampling the lights has already counted.
    pub fn add_emission(&mut self) {
        self.add_weighted_emission(|_, _, _, _| 1.0);
    }

    /// The same, times a weight that `get_weight` gives for the sample's index, the light's index and the ray.
    #[inline]
    pub fn add_weighted_emission(
        &mut self,
        mut get_weight: impl FnMut(usize, u32, &Found, &Context<'a>) -> f32,
    ) {
        let (Storage { block, branches, vertices, .. }, context, outcomes) =
            (&mut *self.storage, &*self.context, self.outcomes);
        let escaped =
            if context.scene.skies.is_empty() { LaneSet::EMPTY } else { outcomes.escaped };
        for lane in outcomes.emitting | escaped {
            let (state, branch) = (block.paths.state.load(lane), block.paths.branch.load(lane));
            let max_radiance =
                if outcomes.limited.contains(lane) { outcomes.max_radiance } else { f32::INFINITY };
            let (contact, mut sum) = (
                outcomes.emitting.contains(lane).then(|| vertices.contacts.load(lane)),
                Spectrum::ZERO,
            );
            branches.begin_log_run(branch, context);
            visit_emitters(
                context.scene,
                contact.as_ref(),
                state.ray.direction,
                #[inline(always)]
                |light, found| {
                    let weight =
                        get_weight(branches.get_sample(branch) as usize, light, found, context);
                    sum += context.add_contribution(
                        Technique::Hit,
                        state.get_emission(light, found, max_radiance, context) * weight,
                    );
                },
            );
            block.paths.radiance.store(lane, block.paths.radiance.load(lane) + sum);
        }
    }

    /// Does what [`Walk::direct_light`](crate::walk::Walk::direct_light) does, for the vertices of `lanes`.
    pub fn add_direct_light(&mut self, lanes: LaneSet) {
        let lanes = self.begin_light_sampling(lanes, LightSampling::WithMis);
        let lanes = self.sample_lights(lanes);
        self.add_connections(lanes, Technique::LightSample, true);
    }

    /// Tells the paths of `lanes` that lights are sampled at their vertices, and returns those for which that is possible.
    pub fn begin_light_sampling(&mut self, lanes: LaneSet, sampling: LightSampling) -> LaneSet {
        let (Storage { block, vertices, .. }, context, mut sampled) =
            (&mut *self.storage, &*self.context, LaneSet::EMPTY);
        vectorize!(W => for packet in lanes.packets::<W>() {
            let mut state = block.paths.state.load(packet);
            sampled |= packet.filter(state.begin_light_sampling(&vertices.interactions.load(packet), sampling, context));
            block.paths.state.receiver.store(packet, state.receiver);
            block.paths.state.next_emission_weight.store(packet, state.next_emission_weight);
        });
        block.paths.address.group.add_to_lanes(lanes - sampled, 1);
        sampled
    }

    /// Samples one light from each vertex of `lanes`, and returns those that get light unless a shadow ray is blocked. It may be
    /// called several times. Their connections are in [`StageResults::connections`](super::StageResults::connections).
    pub fn sample_lights(&mut self, lanes: LaneSet) -> LaneSet {
        if lanes.is_empty() {
            return lanes;
        }
        self.generate_numbers(lanes);
        let (stage, outcomes) = (self.context.stage, self.outcomes);
        let Storage { vertices, results, lighting, .. } = &mut *self.storage;
        let (mut chosen, mut sampled, mut connected) =
            (LaneSet::EMPTY, LaneSet::EMPTY, LaneSet::EMPTY);
        vectorize!(W => for packet in lanes.packets::<W>() {
            lighting.receivers.store(packet.unmasked(), vertices.interactions.load(packet).receiver());
        });
        stage.picker.pick_block(
            lanes,
            &lighting.receivers,
            &results.numbers,
            &mut results.light_choices,
        );
        vectorize!(W => for packet in lanes.packets::<W>() {
            chosen |= packet.filter(results.light_choices.probability.load(packet).simd_gt(0.0));
        });
        stage.scene.lights.sample_block(
            &results.light_choices.light,
            chosen,
            &lighting.receivers,
            &results.numbers,
            &mut results.light_points,
        );
        vectorize!(W => for packet in chosen.packets::<W>() {
            let point = results.light_points.load(packet);
            let is_excluded = packet.is_in(outcomes.limited) & point.radiance().simd_gt(outcomes.max_radiance);
            sampled |= packet.filter(point.is_valid() & !is_excluded);
            lighting.local_directions.store(packet.unmasked(), vertices.interactions.frame.load(packet).to_local(point.direction));
        });

        self.evaluate_locally(sampled);
        let (Storage { block, vertices, results, lighting, .. }, transport) =
            (&mut *self.storage, self.transport);
        vectorize!(W => for packet in sampled.packets::<W>() {
            let (vertex, point) = (vertices.interactions.load(packet), results.light_points.load(packet));
            let mut scattering = results.evaluations.load(packet);
            scattering.value *= vertex.get_adjoint_factor(transport, point.direction, lighting.local_directions.load(packet));
            let light = (&point, results.light_choices.probability.load(packet));
            let (connection, is_lit) = block.paths.state.load(packet).connect_to_light(&vertex, light, &scattering, stage);
            connected |= packet.filter(is_lit);
            results.connections.store(packet.unmasked(), connection);
        });
        connected
    }

    /// [Traces](Self::trace_shadow_rays) the shadow rays of the connections of `lanes`, and adds the light that arrives.
    pub fn add_connections(
        &mut self,
        lanes: LaneSet,
        technique: Technique,
        allows_shortcuts: bool,
    ) {
        let visible = self.trace_shadow_rays(lanes, allows_shortcuts);
        if visible.is_empty() {
            return;
        }
        let (Storage { block, branches, results, .. }, context) =
            (&mut *self.storage, &*self.context);
        if context.path_log.is_some() {
            for lane in visible {
                branches.begin_log_run(block.paths.branch.load(lane), context);
                context.add_contribution(
                    technique,
                    results.connections.load(lane).get_weighted_value(),
                );
            }
        }
        if context.muted != Some(technique) {
            vectorize!(W => for packet in visible.packets::<W>() {
                let radiance = block.paths.radiance.load(packet) + results.connections.load(packet).get_weighted_value();
                block.paths.radiance.store(packet, radiance);
            });
        }
    }
}
