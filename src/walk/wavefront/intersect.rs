//! The stage that takes each path to its next surface, collision or escape.

use super::{Storage, Wavefront};
use crate::math::simd::{Column, Float, LaneSet, Record, Uint, UintColumn, vectorize};
use crate::math::{Frame, Spectrum};
use crate::scene::MediumEntry;
use crate::texture::TextureBlock;
use crate::walk::advance::{get_segment_length, skip_segment};
use crate::walk::interaction::{Interaction, flags};
use crate::walk::parts::DistanceSample;
use crate::walk::{Context, Entry, LazyIntersection, Stop, Work};

/// Draws the free-flight distance of the path in a lane, in the place of the [distance sampler](crate::walk::parts::DistanceSampler).
pub(super) type CustomDistanceSampler<'f, 'a> = dyn FnMut(usize, &MediumEntry, &mut LazyIntersection, Spectrum, &mut Context<'a>) -> DistanceSample
    + 'f;

#[derive(Default)]
pub(super) struct Buffers {
    /// How much of each ray is traced, and the distance to its hit or else that length.
    pub segment_lengths: Column,
    pub ends: Column,
    /// The lanes whose rays go on beyond their segments.
    segmented: LaneSet,
    material_keys: UintColumn,
    uvs: [Column; 2],
}

impl<'a> Wavefront<'_, 'a> {
    /// Takes every path of the block to its next surface, collision or escape, and returns those that are at a vertex.
    ///
    /// A path that has only passed a surface which leaves light untouched goes on by itself in a later block.
    pub fn advance(&mut self) -> LaneSet {
        self.advance_with(LaneSet::EMPTY, None)
    }

    /// The same, with `sample_free_flight` in the place of the distance sampler for `lanes`. Its first argument is the lane.
    pub fn advance_by(
        &mut self,
        lanes: LaneSet,
        mut sample_free_flight: impl FnMut(
            usize,
            &MediumEntry,
            &mut LazyIntersection,
            Spectrum,
            &mut Context<'a>,
        ) -> DistanceSample,
    ) -> LaneSet {
        self.advance_with(lanes, Some(&mut sample_free_flight))
    }

    fn advance_with(
        &mut self,
        custom_lanes: LaneSet,
        sample_free_flight: Option<&mut CustomDistanceSampler<'_, 'a>>,
    ) -> LaneSet {
        let lanes = self.lanes();
        let in_media = self.sample_distances(custom_lanes);
        self.intersect_closest(in_media.analog);
        let (collided, stopped) =
            self.resolve_distances(in_media, custom_lanes, sample_free_flight);
        let surfaces = self.set_up_hits(lanes - collided - stopped);
        self.storage.vertices.medium_lanes = collided;
        self.bind_materials(surfaces);
        if self.context.path_log.is_some() {
            self.log_steps(surfaces | collided | self.outcomes.escaped | self.outcomes.emitting);
        }
        surfaces | collided
    }

    /// Traces each ray. Those of `limited` end at their search distance.
    fn intersect_closest(&mut self, limited: LaneSet) {
        let lanes = self.lanes();
        let Storage { block, intersection, free_flight, vertices, .. } = &mut *self.storage;
        let (state, hits) = (&mut block.paths.state, &mut vertices.contacts.hits);
        let lengths = state.ray.far;
        intersection.segmented = LaneSet::EMPTY;
        vectorize!(W => for packet in lanes.packets::<W>() {
            let length = get_segment_length(&state.ray.load(packet), state.depth.load(packet));
            intersection.segment_lengths.store(packet.unmasked(), length);
            intersection.segmented |= packet.filter(length.simd_lt(lengths.load(packet)));
            state.ray.far.store(packet.unmasked(), W::select(packet.is_in(limited), free_flight.search_distances.load(packet).min(length), length));
        });
        self.context.scene.geometry.intersect_block(&state.ray, lanes, hits);
        state.ray.far = lengths;
        vectorize!(W => for packet in lanes.packets::<W>() {
            let end = W::select(packet.is_in(hits.found), hits.distances.load(packet), intersection.segment_lengths.load(packet));
            intersection.ends.store(packet.unmasked(), end);
        });
        self.context.work.rays += lanes.len() as u64;
        block.paths.cost.add_to_lanes(lanes, Work::RAY_COST);
    }

    /// Resolves what each of `lanes` has reached, and returns those that are at a surface vertex.
    fn set_up_hits(&mut self, lanes: LaneSet) -> LaneSet {
        let (Storage { block, interiors, vertices, intersection, .. }, stage) =
            (&mut *self.storage, self.context.stage);
        let (paths, contacts) = (&mut block.paths, &mut vertices.contacts);
        let (hit, missed) = (lanes & contacts.hits.found, lanes - contacts.hits.found);
        self.outcomes.escaped = missed - intersection.segmented;
        for lane in missed & intersection.segmented {
            paths.state.ray.store(
                lane,
                skip_segment(&paths.state.ray.load(lane), intersection.segment_lengths[lane]),
            );
            self.outcomes.resumed.insert(lane);
        }
        contacts.look_up_shapes(hit, stage);
        contacts.resolve(&paths.state.ray, hit, (&mut paths.interiors, interiors), stage);
        self.outcomes.emitting = contacts.flags.find_set_bits(hit, flags::EMITS);
        let surfaces = hit - self.pass_surfaces(hit);

        let Storage { block, vertices, .. } = &mut *self.storage;
        let (directions, mut textured) = (&block.paths.state.ray.direction, LaneSet::EMPTY);
        vectorize!(W => for packet in surfaces.packets::<W>() {
            let hit = vertices.contacts.load_surfaces(packet);
            vertices.interactions.store(packet, Interaction::on_surface(&hit, Frame::around(hit.point.shading_normal), -directions.load(packet)));
            textured |= packet.filter(hit.flags.has_any(flags::TEXTURED_FRAME));
        });
        for lane in textured {
            vertices.interactions.store(
                lane,
                vertices.contacts.load(lane).get_interaction(-directions.load(lane), stage),
            );
        }
        surfaces
    }

    /// Sends those of `lanes` that go straight through their surfaces on to a later block. Returns all that are not at a vertex.
    fn pass_surfaces(&mut self, lanes: LaneSet) -> LaneSet {
        let contacts = &self.storage.vertices.contacts;
        let (mut passing, mut absorbed) = (contacts.vanishing, LaneSet::EMPTY);
        for lane in contacts.flags.find_set_bits(lanes - passing, flags::MASKED) {
            let (contact, state) =
                (self.storage.vertices.contacts.load(lane), self.get_state(lane));
            if let Some(tint) =
                self.with_lane(lane, |context| contact.sample_passage(state.ray.direction, context))
            {
                if (state.throughput * tint).is_black() {
                    absorbed.insert(lane);
                } else {
                    self.update_state(lane, |state| state.throughput *= tint);
                    passing.insert(lane);
                }
            }
        }
        let Storage { block, vertices, .. } = &mut *self.storage;
        let (paths, contacts) = (&mut block.paths, &vertices.contacts);
        vectorize!(W => for packet in passing.packets::<W>() {
            paths.state.ray.store(packet, contacts.points.load(packet).continue_ray(&paths.state.ray.load(packet)));
            paths.interiors.store(packet, contacts.far_interiors.load(packet));
        });
        self.outcomes.resumed |= passing;
        passing | absorbed
    }

    /// Sorts `surfaces` by the type of their BSDF, and looks up its textures.
    fn bind_materials(&mut self, surfaces: LaneSet) {
        let (Storage { vertices, intersection, .. }, scene) =
            (&mut *self.storage, self.context.scene);
        let (contacts, interactions) = (&vertices.contacts, &vertices.interactions);
        vectorize!(W => for packet in surfaces.packets::<W>() {
            let side = (interactions.flags.load(packet) & flags::FRONT.into()) >> flags::FRONT.ilog2();
            intersection.material_keys.store(packet.unmasked(), (contacts.materials.load(packet) << 1) | side);
            vertices.shading.points.prev.store(packet.unmasked(), interactions.local_prev.load(packet));
            vertices.shading.points.eta.store(packet.unmasked(), interactions.shading_eta.load(packet));
        });
        let textured =
            scene.bsdf_table.bind(&intersection.material_keys, surfaces, &mut vertices.shading);
        if !textured.is_empty() {
            scene.geometry.get_block_uvs(
                &contacts.hits,
                textured,
                &contacts.points,
                &mut intersection.uvs,
            );
            let points =
                TextureBlock { positions: &contacts.points.position, uvs: &intersection.uvs };
            scene.bsdf_table.look_up_textures(&points, textured, &mut vertices.shading);
        }
    }

    #[cold]
    fn log_steps(&mut self, lanes: LaneSet) {
        let Storage { block, branches, interiors, vertices, .. } = &mut *self.storage;
        for lane in lanes {
            let state = block.paths.state.load(lane);
            let stop = if self.outcomes.escaped.contains(lane) {
                Stop::Sky(state.ray.direction)
            } else if vertices.medium_lanes.contains(lane) {
                let medium = interiors[block.paths.interiors.load(lane)].interiors.region().medium;
                Stop::Medium(vertices.interactions.position.load(lane), medium.unwrap_or_default())
            } else {
                Stop::Surface(
                    vertices.contacts.points.position.load(lane),
                    vertices.contacts.hits.shapes.load(lane),
                )
            };
            branches.begin_log_run(block.paths.branch.load(lane), self.context);
            self.context.note(|| Entry::Step {
                transport: self.transport,
                depth: state.depth,
                throughput: state.throughput,
                stop,
            });
        }
    }
}
