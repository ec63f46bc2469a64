//! The same questions for a block of rays, as a structure of arrays. The answers are exactly those for single rays.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::bvh::{PreparedRays, Verdicts, traverse_block, traverse_bundles};
use super::query::{Any, Closest};
use super::trace::{SCENE, Shapes};
use super::{BoxTest, Geometry, Hit, Ray};
use crate::math::simd::{
    BLOCK_SIZE, Column, Float, LaneSet, Packet, Record, Uint, UintColumn, WIDTH, Wide, join_pairs,
};

/// The [`Hit`] of each ray of a block, if it has one.
#[derive(Default)]
pub struct HitBlock {
    /// The rays that have one.
    pub found: LaneSet,
    /// Those whose hits are [contested](Hit::contested).
    pub contested: LaneSet,
    /// How far along each ray.
    pub distances: Column,
    /// The index of each shape's placement.
    pub shapes: UintColumn,
    pub(super) primitives: UintColumn,
    pub(super) slots: UintColumn,
    prepared: PreparedRays,
}

impl HitBlock {
    /// The hit of `lane`, which must be in [`found`](Self::found).
    #[inline(always)]
    pub fn load(&self, lane: usize) -> Hit {
        Hit {
            distance: self.distances[lane],
            shape: self.shapes.load(lane),
            primitive: self.primitives.load(lane),
            contested: self.contested.contains(lane),
            slot: self.slots.load(lane),
        }
    }

    /// The hit of `lane`.
    #[inline(always)]
    pub fn get(&self, lane: usize) -> Option<Hit> {
        self.found.contains(lane).then(|| self.load(lane))
    }

    /// The slots of the hits of `packet`. Its inactive lanes get a valid one.
    #[inline(always)]
    pub(super) fn load_slots<W: Float>(&self, packet: Packet<W>) -> [u32; WIDTH] {
        W::Uint::select(packet.mask, self.slots.load(packet), 0).to_array()
    }

    /// Gives `lane` a hit. It stays contested if it was.
    #[inline(always)]
    pub fn store(&mut self, lane: usize, hit: Hit) {
        self.found.insert(lane);
        self.contested.insert_if(lane, hit.contested);
        self.distances[lane] = hit.distance;
        self.shapes.store(lane, hit.shape);
        self.primitives.store(lane, hit.primitive);
        self.slots.store(lane, hit.slot);
    }
}

impl Geometry {
    /// Finds the nearest hit of each of `lanes`, as [`Geometry::closest`] does.
    pub fn intersect_block(&self, rays: &Ray<Column>, lanes: LaneSet, hits: &mut HitBlock) {
        (hits.found, hits.contested) = (LaneSet::EMPTY, LaneSet::EMPTY);
        if self.bvh.is_tiny() || lanes.len() < MIN_RAY_COUNT {
            let undecided = match self.bvh.is_tiny() {
                true => {
                    dispatch!(self.level, simd => intersect_faces(simd, self, rays, lanes, hits))
                }
                false => lanes,
            };
            for lane in undecided {
                self.closest(&rays.load(lane)).into_iter().for_each(|hit| hits.store(lane, hit));
            }
            return;
        }
        let mut queries = [Closest::default(); BLOCK_SIZE];
        lanes.into_iter().for_each(|lane| queries[lane] = Closest::new(&rays.load(lane)));
        let prepared = &mut hits.prepared;
        match self.box_test {
            BoxTest::Simd => {
                dispatch!(self.level, simd => search_closest::<_, false>(simd, self, (rays, lanes), prepared, &mut queries))
            }
            BoxTest::Scalar => {
                dispatch!(self.level, simd => search_closest::<_, true>(simd, self, (rays, lanes), prepared, &mut queries))
            }
        }
        for lane in lanes.filter(|lane| queries[lane].has_hit()) {
            let (found, is_contested) = queries[lane].get_nearest();
            hits.store(lane, self.complete(found, is_contested));
        }
    }

    /// Those of `lanes` that hit anything, as [`Geometry::occluded`] finds them. `scratch` keeps its hits.
    pub fn find_occluded(
        &self,
        rays: &Ray<Column>,
        lanes: LaneSet,
        scratch: &mut HitBlock,
    ) -> LaneSet {
        if self.bvh.is_tiny() || lanes.len() < MIN_RAY_COUNT {
            let Verdicts { hits, undecided } = match self.bvh.is_tiny() {
                true => {
                    dispatch!(self.level, simd => self.bvh.faces.find_occluded(simd, rays, lanes))
                }
                false => Verdicts { hits: LaneSet::EMPTY, undecided: lanes },
            };
            return hits | undecided.filter(|lane| self.occluded(&rays.load(lane)));
        }
        let mut queries = std::array::from_fn(|lane| Any::new(&rays.load(lane)));
        let prepared = &mut scratch.prepared;
        match self.box_test {
            BoxTest::Simd => {
                dispatch!(self.level, simd => search_any::<_, false>(simd, self, (rays, lanes), prepared, &mut queries))
            }
            BoxTest::Scalar => {
                dispatch!(self.level, simd => search_any::<_, true>(simd, self, (rays, lanes), prepared, &mut queries))
            }
        }
        lanes.filter(|lane| queries[lane].blocked)
    }
}

/// Stages cost more than fewer rays gain from them.
const MIN_RAY_COUNT: usize = 4;

#[simd]
fn search_closest<S: Simd, const SCALAR: bool>(
    simd: S,
    geometry: &Geometry,
    (rays, lanes): (&Ray<Column>, LaneSet),
    prepared: &mut PreparedRays,
    queries: &mut [Closest; BLOCK_SIZE],
) {
    let (shapes, lanes) = (
        Shapes::<S, SCALAR> { simd, geometry, owner: SCENE },
        prepared.prepare::<Wide<S>>(rays, lanes),
    );
    let lanes = traverse_bundles(simd, &geometry.bvh, &shapes, (rays, lanes), prepared, queries);
    traverse_block(simd, &geometry.bvh, &shapes, (rays, lanes), prepared, queries)
}

#[simd]
fn search_any<S: Simd, const SCALAR: bool>(
    simd: S,
    geometry: &Geometry,
    (rays, lanes): (&Ray<Column>, LaneSet),
    prepared: &mut PreparedRays,
    queries: &mut [Any; BLOCK_SIZE],
) {
    let (shapes, lanes) = (
        Shapes::<S, SCALAR> { simd, geometry, owner: SCENE },
        prepared.prepare::<Wide<S>>(rays, lanes),
    );
    traverse_block(simd, &geometry.bvh, &shapes, (rays, lanes), prepared, queries)
}

/// Stores the hits that the scene's list of faces is sure of, and returns the lanes that it leaves undecided.
#[simd]
fn intersect_faces<S: Simd>(
    simd: S,
    geometry: &Geometry,
    rays: &Ray<Column>,
    lanes: LaneSet,
    hits: &mut HitBlock,
) -> LaneSet {
    let verdicts = geometry.bvh.faces.find_closest(simd, rays, lanes, &mut hits.slots);
    hits.found = verdicts.hits;
    for packet in verdicts.hits.packets::<Wide<S>>() {
        let slots = hits.load_slots(packet);
        let (ray, triangles) = (rays.load(packet), geometry.bvh.gather_triangles(slots));
        let distance = triangles.distance(&ray);
        hits.distances.store(packet.unmasked(), distance);
        hits.found -= packet.filter(distance.simd_ge(ray.far));
        let [shape, primitive, ..] = Wide::<S>::from_rows(|lane| {
            join_pairs(bytemuck::cast(geometry.tiny_labels[slots[lane] as usize]), 0)
        });
        hits.shapes.store(packet.unmasked(), shape.to_bits());
        hits.primitives.store(packet.unmasked(), primitive.to_bits());
    }
    verdicts.undecided
}
