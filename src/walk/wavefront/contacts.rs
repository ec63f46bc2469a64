//! What a block's rays meet at their hits: the [`Contact`] of each, as a structure of arrays.

use super::interior_table::InteriorTable;
use crate::geometry::{HitBlock, Ray, SurfacePoint};
use crate::math::simd::{
    BLOCK_SIZE, Column, Float, LaneSet, Packet, Record, Uint, UintColumn, Vector, join_pairs,
    vectorize,
};
use crate::walk::Stage;
use crate::walk::contact::Contact;
use crate::walk::interaction::{SurfaceHit, flags};

pub(super) struct ContactBlock {
    pub hits: HitBlock,
    pub points: SurfacePoint<Column>,
    /// The [flags](flags) of each shape, and the index of its material.
    pub flags: UintColumn,
    pub materials: UintColumn,
    /// The interiors on the far side.
    pub far_interiors: UintColumn,
    /// The lanes whose surfaces leave light untouched.
    pub vanishing: LaneSet,
    etas: Column,
    /// The lanes at a surface that bounds nothing, and those that hit the front of theirs.
    sheets: LaneSet,
    entering: LaneSet,
    /// The lanes that the general case has resolved, with their contacts.
    general: LaneSet,
    general_contacts: [Contact; BLOCK_SIZE],
}

impl Default for ContactBlock {
    fn default() -> Self {
        Self {
            hits: Default::default(),
            points: Default::default(),
            flags: Default::default(),
            materials: Default::default(),
            far_interiors: Default::default(),
            vanishing: LaneSet::EMPTY,
            etas: Default::default(),
            sheets: LaneSet::EMPTY,
            entering: LaneSet::EMPTY,
            general: LaneSet::EMPTY,
            general_contacts: [Contact::default(); BLOCK_SIZE],
        }
    }
}

impl ContactBlock {
    /// Looks up the flags and the material of the shape that each of `lanes` has hit.
    pub fn look_up_shapes(&mut self, lanes: LaneSet, stage: &Stage) {
        (self.sheets, self.vanishing) = (LaneSet::EMPTY, LaneSet::EMPTY);
        vectorize!(W => for packet in lanes.packets::<W>() {
            self.look_up_packet(packet, stage);
        });
    }

    #[inline(always)]
    fn look_up_packet<W: Float>(&mut self, packet: Packet<W>, stage: &Stage) {
        let shapes = W::Uint::select(packet.mask, self.hits.shapes.load(packet), 0).to_array();
        let [bits, material, ..] = W::from_rows(
            #[inline(always)]
            |lane| join_pairs(bytemuck::cast(stage.shape_entries[shapes[lane] as usize]), 0),
        );
        self.flags.store(packet.unmasked(), bits.to_bits());
        self.materials.store(packet.unmasked(), material.to_bits());
        self.sheets |= packet.filter(bits.to_bits().has_any(flags::SHEET));
        self.vanishing |= packet.filter(bits.to_bits().has_any(flags::INVISIBLE));
    }

    /// Does what [`Contact::new`] does for `lanes`, whose shapes have been [looked up](Self::look_up_shapes).
    pub fn resolve(
        &mut self,
        rays: &Ray<Column>,
        lanes: LaneSet,
        (interiors, table): (&mut UintColumn, &mut InteriorTable),
        stage: &Stage,
    ) {
        stage.scene.geometry.locate_block(rays, &self.hits, lanes, &mut self.points);
        (self.entering, self.general) = (LaneSet::EMPTY, self.hits.contested & lanes);
        vectorize!(W => for packet in lanes.packets::<W>() {
            self.entering |= packet.filter(rays.direction.load(packet).dot(self.points.normal.load(packet)).simd_lt(0.0));
            self.etas.store(packet.unmasked(), 1.0.into());
        });
        (self.far_interiors, self.vanishing) =
            (*interiors, self.vanishing & self.sheets & (lanes - self.general));
        for lane in lanes - self.sheets - self.general {
            let Some(crossing) = table.get_crossing(
                interiors.load(lane),
                self.hits.shapes.load(lane),
                self.entering.contains(lane),
            ) else {
                self.general.insert(lane);
                continue;
            };
            interiors.store(lane, crossing.sides[0]);
            self.far_interiors.store(lane, crossing.sides[1]);
            self.etas[lane] = crossing.eta;
            self.vanishing.insert_if(lane, crossing.vanishes);
        }
        for lane in self.general {
            let (contact, [near, far]) =
                table.resolve(interiors.load(lane), &rays.load(lane), self.hits.load(lane), stage);
            interiors.store(lane, near);
            self.far_interiors.store(lane, far);
            self.store_general(lane, contact, stage);
        }
    }

    fn store_general(&mut self, lane: usize, contact: Contact, stage: &Stage) {
        let [bits, material] = stage.shape_entries[contact.hit.shape as usize];
        self.flags.store(lane, bits);
        self.materials.store(lane, material);
        // The surface that acts may have been found by a probe, whose distance is not that along the ray.
        let distance = self.hits.distances[lane];
        self.hits.store(lane, contact.hit);
        self.hits.distances[lane] = distance;
        self.points.store(lane, contact.point);
        self.vanishing.insert_if(lane, contact.vanishes);
        (self.etas[lane], self.general_contacts[lane]) = (contact.eta, contact);
    }

    /// The contact of one lane.
    #[inline(always)]
    pub fn load(&self, lane: usize) -> Contact {
        if self.general.contains(lane) {
            return self.general_contacts[lane];
        }
        let (hit, point, vanishes) =
            (self.hits.load(lane), self.points.load(lane), self.vanishing.contains(lane));
        match self.sheets.contains(lane) {
            true => Contact::on_sheet(hit, point, vanishes),
            false => Contact::on_boundary(
                hit,
                point,
                self.entering.contains(lane),
                self.etas[lane],
                vanishes,
            ),
        }
    }

    /// The surfaces of `packet`, which must not vanish.
    #[inline(always)]
    pub fn load_surfaces<W: Float>(&self, packet: Packet<W>) -> SurfaceHit<W> {
        SurfaceHit {
            point: self.points.load(packet),
            eta: self.etas.load(packet),
            flags: self.flags.load(packet),
        }
    }
}
