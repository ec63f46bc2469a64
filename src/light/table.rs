//! A scene's lights by type. Flat emitters, of which a mesh has one for each triangle, lie in one array, and spheres in another.

use std::ops::Index;
use std::sync::Arc;

use super::area::{self, Area, Ellipsoid, Flat, PatchKernel};
use super::{Light, LightPoint, Reach, Receiver};
use crate::geometry::Placement;
use crate::math::Spectrum;
use crate::math::simd::{
    Column, Float, LaneSet, Mask, Record, Uint, UintColumn, map_lanes, vectorize,
};
use crate::sampler::SampleGroup;

/// The bits of an entry that say which array it indexes, unless that is `flat`.
const IS_SPHERE: u32 = 1 << 30;
const IS_OTHER: u32 = 1 << 31;
const INDEX_BITS: u32 = IS_SPHERE - 1;

/// Every light of a scene, by its index.
#[derive(Default)]
pub struct LightTable {
    entries: Vec<u32>,
    flat: Vec<Area<Flat>>,
    spheres: Vec<Area<Ellipsoid>>,
    others: Vec<Arc<dyn Light>>,
}

/// The receivers of a block, their random numbers, and the entry of each one's light.
struct Requests<'r> {
    entries: &'r UintColumn,
    receivers: &'r Receiver<Column>,
    numbers: &'r SampleGroup<Column>,
}

impl LightTable {
    /// Adds one light.
    pub fn push(&mut self, light: Arc<dyn Light>) {
        self.entries.push(IS_OTHER | self.others.len() as u32);
        self.others.push(light);
    }

    /// Adds the lights of an emitting shape: one for each of its primitives, in their order.
    pub fn push_area_lights(&mut self, placement: &Placement, radiance: Spectrum) {
        let first = self.flat.len();
        self.flat.extend(area::list_flat_lights(placement, radiance));
        self.entries.extend(first as u32..self.flat.len() as u32);
        if let Some(light) = area::create_spherical_light(placement, radiance) {
            self.entries.push(IS_SPHERE | self.spheres.len() as u32);
            self.spheres.push(light);
        }
    }

    /// The number of lights.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The lights, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &dyn Light> + Clone {
        (0..self.len()).map(|index| &self[index] as _)
    }

    /// Each light's [`reach`](Light::reach).
    pub fn list_reaches(&self) -> Vec<Reach> {
        self.iter().map(Light::reach).collect()
    }

    /// [Samples](Light::sample) the light of each of `lanes`.
    pub fn sample_block(
        &self,
        lights: &UintColumn,
        lanes: LaneSet,
        receivers: &Receiver<Column>,
        numbers: &SampleGroup<Column>,
        points: &mut LightPoint<Column>,
    ) {
        let (mut entries, mut spheres, mut others) = (*lights, LaneSet::EMPTY, LaneSet::EMPTY);
        if self.flat.len() < self.len() {
            lanes
                .into_iter()
                .for_each(|lane| entries.store(lane, self.entries[lights.load(lane) as usize]));
            (spheres, others) =
                (entries.find_set_bits(lanes, IS_SPHERE), entries.find_set_bits(lanes, IS_OTHER));
        }
        let requests = Requests { entries: &entries, receivers, numbers };
        vectorize!(W => requests.sample::<W, Flat<W>>(&self.flat, lanes - spheres - others, points));
        if !spheres.is_empty() {
            vectorize!(W => requests.sample::<W, Ellipsoid<W>>(&self.spheres, spheres, points));
        }
        while let Some((entry, group)) = entries.take_group(&mut others) {
            self.others[(entry & INDEX_BITS) as usize]
                .sample_block(group, receivers, numbers, points);
        }
    }
}

impl Requests<'_> {
    /// Samples `lanes`, whose entries index `lights`.
    #[inline(always)]
    fn sample<W: Float, P: PatchKernel<W>>(
        &self,
        lights: &[Area<P::Scalar>],
        lanes: LaneSet,
        points: &mut LightPoint<Column>,
    ) {
        let Some(first) = lanes.into_iter().next().map(|lane| self.entries.load(lane) & INDEX_BITS)
        else {
            return;
        };
        let common = Area::<P, W>::gather(|_| &lights[first as usize]);
        for chunk in lanes.chunks::<W>() {
            let indices =
                W::Uint::select(chunk.mask(), chunk.load(self.entries) & INDEX_BITS.into(), first);
            let gathered;
            let mut emitters = &common;
            if (!indices.simd_eq(first)).any() {
                let sources = map_lanes(indices.to_array(), |index| &lights[index as usize]);
                gathered = Area::gather(|lane| sources[lane]);
                emitters = &gathered;
            }
            chunk.store(
                points,
                emitters.sample_lanes(
                    chunk.load(&self.receivers.position),
                    chunk.load(self.numbers).square(),
                ),
            );
        }
    }
}

impl Index<usize> for LightTable {
    type Output = dyn Light;

    #[inline]
    fn index(&self, index: usize) -> &Self::Output {
        let entry = self.entries[index];
        let position = (entry & INDEX_BITS) as usize;
        match entry {
            ..IS_SPHERE => &self.flat[position],
            IS_SPHERE..IS_OTHER => &self.spheres[position],
            IS_OTHER.. => &*self.others[position],
        }
    }
}
