//! The stage of shadow rays, which go on through the surfaces that let them pass and the media between those.

use super::contacts::ContactBlock;
use super::tracking::TrackingInput;
use super::{Storage, Wavefront};
use crate::geometry::Ray;
use crate::math::Spectrum;
use crate::math::simd::{Column, Float, LaneSet, Record, Uint, UintColumn, Vector3, vectorize};
use crate::sampler::SampleAddress;
use crate::walk::Work;
use crate::walk::interaction::flags;
use crate::walk::shadow::continue_shadow_ray;

#[derive(Default)]
pub(super) struct Buffers {
    /// What is left of each ray, and where it ends.
    rays: Ray<Column>,
    ends: Vector3<Column>,
    interiors: UintColumn,
    addresses: SampleAddress<Column>,
    transmittances: Spectrum<Column>,
    contacts: ContactBlock,
}

impl Wavefront<'_, '_> {
    /// Traces the shadow rays of the connections of `lanes`, multiplies their values by the transmittance, and returns those that
    /// are not blocked. A surface without shadows blocks a ray unless it `allows_shortcuts`.
    pub fn trace_shadow_rays(&mut self, lanes: LaneSet, allows_shortcuts: bool) -> LaneSet {
        if lanes.is_empty() {
            return lanes;
        }
        let (scene, surfaces_only_block) = (self.context.scene, self.context.surfaces_only_block());
        self.context.work.shadow_rays += lanes.len() as u64;
        self.storage.block.paths.cost.add_to_lanes(lanes, Work::SHADOW_RAY_COST);
        let mut visible = lanes;
        if surfaces_only_block {
            let Storage { results, shadows, .. } = &mut *self.storage;
            visible -= scene.geometry.find_occluded(
                &results.connections.ray,
                lanes,
                &mut shadows.contacts.hits,
            );
            if scene.media.is_empty() {
                return visible;
            }
        }
        self.start_shadow_rays(lanes);
        let (mut active, mut shortcuts) = (visible, LaneSet::EMPTY);
        while !active.is_empty() {
            let mut passing = LaneSet::EMPTY;
            if !surfaces_only_block {
                let blocked;
                (passing, blocked) = self.find_passable_surfaces(active, &mut shortcuts);
                visible -= if allows_shortcuts { blocked } else { blocked | shortcuts };
            }
            visible -= self.attenuate_shadow_rays(active & visible, passing);
            active = passing & visible;
            let Buffers { rays, ends, interiors, contacts, .. } = &mut self.storage.shadows;
            *interiors = contacts.far_interiors;
            vectorize!(W => for packet in active.packets::<W>() {
                rays.store(packet.unmasked(), continue_shadow_ray(&rays.load(packet), &contacts.points.load(packet), ends.load(packet)));
            });
        }
        let Storage { results, shadows, .. } = &mut *self.storage;
        vectorize!(W => for packet in visible.packets::<W>() {
            let connection = results.connections.load(packet).attenuate(shadows.transmittances.load(packet), packet.is_in(shortcuts));
            results.connections.value.store(packet, connection.value);
            results.connections.mis_weight.store(packet, connection.mis_weight);
        });
        visible
    }

    fn start_shadow_rays(&mut self, lanes: LaneSet) {
        let (Storage { block, vertices, results, shadows, .. }, stage) =
            (&mut *self.storage, self.context.stage);
        vectorize!(W => for packet in lanes.packets::<W>() {
            let (ray, all) = (results.connections.ray.load(packet), packet.unmasked());
            let crosses = vertices.interactions.load(packet).is_crossed_by(ray.direction);
            shadows.rays.store(all, ray);
            shadows.ends.store(all, ray.origin + ray.direction * ray.far);
            shadows.interiors.store(all, Uint::select(crosses, vertices.contacts.far_interiors.load(packet), block.paths.interiors.load(packet)));
            shadows.transmittances.store(all, Spectrum::splat(W::from(1.0)));
            if stage.has_varying_media {
                let mut address = block.paths.address.load(packet);
                shadows.addresses.store(all, address.fork(1.into()));
                block.paths.address.fork_count.store(packet, address.fork_count);
            }
        });
    }

    /// Returns the lanes that pass their next surface, and those that it blocks. Adds those that ignore it to `shortcuts`.
    fn find_passable_surfaces(
        &mut self,
        lanes: LaneSet,
        shortcuts: &mut LaneSet,
    ) -> (LaneSet, LaneSet) {
        let (Storage { shadows, interiors: table, .. }, context) =
            (&mut *self.storage, &*self.context);
        let Buffers { rays, interiors, transmittances, contacts, .. } = shadows;
        context.scene.geometry.intersect_block(rays, lanes, &mut contacts.hits);
        let found = contacts.hits.found;
        contacts.look_up_shapes(found, context.stage);
        let mut passing = contacts.flags.find_set_bits(
            found,
            flags::PASSABLE | (u32::from(context.straight_shadows) * flags::REFRACTIVE),
        );
        // Of several surfaces that touch, any may block the ray.
        passing -= (passing & contacts.hits.contested)
            .filter(|lane| context.find_first_passable(&rays.load(lane)).is_break());
        contacts.resolve(rays, passing, (interiors, table), context.stage);
        let visible_surfaces = passing - contacts.vanishing;
        passing -= visible_surfaces.filter(|lane| {
            let Some(shadow) =
                context.cross_surface(&contacts.load(lane), rays.direction.load(lane))
            else {
                return true;
            };
            transmittances.store(lane, transmittances.load(lane) * shadow.transmittance);
            shortcuts.insert_if(lane, shadow.is_shortcut);
            false
        });
        (passing, found - passing)
    }

    /// Takes `lanes` through their media, up to the surface for those that are `passing` one. Returns those with no light left.
    fn attenuate_shadow_rays(&mut self, mut lanes: LaneSet, passing: LaneSet) -> LaneSet {
        let (Storage { block, shadows, interiors: table, media, .. }, scene) =
            (&mut *self.storage, self.context.scene);
        if scene.media.is_empty() {
            return LaneSet::EMPTY;
        }
        let Buffers { rays, interiors, addresses, transmittances, contacts, .. } = shadows;
        let (lengths, mut absorbed) = (rays.far, LaneSet::EMPTY);
        vectorize!(W => for packet in passing.packets::<W>() {
            rays.far.store(packet, contacts.hits.distances.load(packet));
        });
        while let Some((entry, group)) = interiors.take_group(&mut lanes) {
            if let Some(medium_entry) = table[entry].interiors.medium_entry(scene) {
                let input = TrackingInput { rays, addresses, costs: &mut block.paths.cost };
                media.attenuate(medium_entry, group, input, transmittances, self.context);
                vectorize!(W => for packet in group.packets::<W>() {
                    absorbed |= packet.filter(transmittances.load(packet).max_channel().simd_eq(0.0));
                });
            }
        }
        rays.far = lengths;
        absorbed
    }
}
