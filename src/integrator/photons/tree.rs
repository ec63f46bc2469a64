//! A balanced k-d tree of points. Three of its levels at a time form a node of eight tight boxes, which a search tests together.
//! It sorts the points in place and keeps no pointers, so it costs at most 2 bytes a point, and a search allocates nothing.

use std::array::from_fn;
use std::hint::select_unpredictable;

use arrayvec::ArrayVec;
use glam::Vec3A;
use rayon::prelude::*;

use crate::geometry::{Bounds, Ray};
use crate::math::simd::{Float, LaneSet, Mask, Vector, WIDTH, vectorize};
use crate::math::square;

/// A leaf holds up to this many points, and at least half as many.
const LEAF: usize = 32;
/// Below this many points, a second thread costs more than it saves.
const PARALLEL: usize = 1 << 12;

/// The most neighbours that [`Tree::reach`] can count.
pub const MAX_NEIGHBOUR_COUNT: usize = 1024;

/// Something at a point.
pub trait Located: Copy + Send + Sync {
    /// The point.
    fn position(&self) -> Vec3A;
}

/// Points, ready to be searched.
pub struct Tree<T> {
    items: Vec<T>,
    /// The nodes of each level, from that above the leaves up to the root. The children of node `n` are those from `8n` on.
    levels: Vec<Vec<Node>>,
    leaf_count: usize,
}

/// The lower and the upper corners of eight boxes, by axis. An unused box is empty.
#[repr(align(32))]
struct Node([[[f32; WIDTH]; 3]; 2]);

impl Node {
    fn new(boxes: &[Bounds]) -> Self {
        let get_box = |slot: usize| boxes.get(slot).unwrap_or(&Bounds::EMPTY);
        Self(from_fn(|side| {
            from_fn(|axis| from_fn(|slot| [get_box(slot).min, get_box(slot).max][side][axis]))
        }))
    }

    #[inline(always)]
    fn load_corner<W: Float>(&self, side: usize) -> W::Vector {
        let [x, y, z] = &self.0[side];
        Vector::new(W::load(x), W::load(y), W::load(z))
    }
}

/// Where a search looks. It measures squared distances, and skips what is not below its limit.
trait Region {
    /// No more than the distance of any point in each box.
    fn measure_boxes<W: Float>(&self, min: W::Vector, max: W::Vector) -> W;
    fn measure_points<W: Float>(&self, points: W::Vector) -> W;
}

impl Region for Vec3A {
    #[inline(always)]
    fn measure_boxes<W: Float>(&self, min: W::Vector, max: W::Vector) -> W {
        let (below, above, mut sum) =
            (min - (*self).into(), W::Vector::from(*self) - max, W::from(0.0));
        for (below, above) in below.to_coordinates().into_iter().zip(above.to_coordinates()) {
            sum = sum + square(below.max(above).max(0.0));
        }
        sum
    }

    #[inline(always)]
    fn measure_points<W: Float>(&self, points: W::Vector) -> W {
        let offsets = points - (*self).into();
        offsets.dot(offsets)
    }
}

/// The points within `radius` of a ray.
struct Cylinder<'r> {
    ray: &'r Ray,
    radius: f32,
    inverse_direction: Vec3A,
}

impl Region for Cylinder<'_> {
    #[inline(always)]
    fn measure_boxes<W: Float>(&self, min: W::Vector, max: W::Vector) -> W {
        let low = (min - (self.ray.origin + self.radius).into())
            * W::Vector::from(self.inverse_direction);
        let high = (max - (self.ray.origin - self.radius).into())
            * W::Vector::from(self.inverse_direction);
        let (mut entry, mut exit) = (W::from(0.0), W::from(self.ray.far));
        for (low, high) in low.to_coordinates().into_iter().zip(high.to_coordinates()) {
            (entry, exit) = (entry.max(low.min(high)), exit.min(low.max(high)));
        }
        W::select(entry.simd_le(exit) & min.x().simd_le(max.x()), 0.0, f32::INFINITY)
    }

    #[inline(always)]
    fn measure_points<W: Float>(&self, points: W::Vector) -> W {
        let moments = (points - self.ray.origin.into()).cross(self.ray.direction.into());
        moments.dot(moments)
    }
}

impl<T: Located> Default for Tree<T> {
    fn default() -> Self {
        Self::new(Vec::new())
    }
}

impl<T: Located> Tree<T> {
    /// Builds on all threads. The order of the result does not depend on them.
    pub fn new(mut items: Vec<T>) -> Self {
        let (count, leaf_count) = (items.len(), items.len().div_ceil(LEAF).next_power_of_two());
        partition(&mut items, 0..leaf_count, &|leaf| (leaf * count) >> leaf_count.ilog2());
        let mut tree = Self { items, levels: Vec::new(), leaf_count };
        let bound_leaf = |leaf| Bounds::around(tree.get_leaf(leaf).iter().map(T::position));
        let mut boxes: Vec<_> =
            (0..leaf_count).into_par_iter().with_min_len(PARALLEL / LEAF).map(bound_leaf).collect();
        while boxes.len() > 1 || tree.levels.is_empty() {
            tree.levels.push(boxes.chunks(WIDTH).map(Node::new).collect());
            boxes = boxes
                .chunks(WIDTH)
                .map(|group| group.iter().copied().fold(Bounds::EMPTY, Bounds::union))
                .collect();
        }
        tree
    }

    /// The points, with neighbours close together.
    pub fn items(&self) -> &[T] {
        &self.items
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        self.items.capacity() * size_of::<T>()
            + self.levels.iter().map(|nodes| size_of_val(&nodes[..])).sum::<usize>()
    }

    #[inline(always)]
    fn get_leaf(&self, leaf: usize) -> &[T] {
        let (count, shift) = (self.items.len(), self.leaf_count.trailing_zeros());
        &self.items[(leaf * count) >> shift..((leaf + 1) * count) >> shift]
    }

    /// Visits the points whose squared distance from `centre` is below `limit`, the nearest box first. `visit` is
    /// given that squared distance, and returns the limit from then on.
    #[inline]
    pub fn search(&self, centre: Vec3A, limit: f32, mut visit: impl FnMut(&T, f32) -> f32) {
        self.search_region(&centre, limit, &mut visit);
    }

    /// Visits the points within `radius` of the line of `ray`, among them all those beside the ray itself.
    #[inline]
    pub fn search_along(&self, ray: &Ray, radius: f32, mut visit: impl FnMut(&T)) {
        let inverse_direction =
            ray.direction.recip().clamp(Vec3A::splat(-1e30), Vec3A::splat(1e30));
        self.search_region(
            &Cylinder { ray, radius, inverse_direction },
            radius * radius,
            &mut |item, _| {
                visit(item);
                radius * radius
            },
        );
    }

    fn search_region(
        &self,
        region: &impl Region,
        limit: f32,
        visit: &mut dyn FnMut(&T, f32) -> f32,
    ) {
        vectorize!(W => self.traverse::<W>(region, limit, visit));
    }

    #[inline(always)]
    fn traverse<W: Float>(
        &self,
        region: &impl Region,
        mut limit: f32,
        visit: &mut dyn FnMut(&T, f32) -> f32,
    ) {
        // For each subtree that is left: its distance, its height and its index. This many suffice for 2³² leaves.
        let mut pending = ArrayVec::<(f32, u32, u32), { 11 * WIDTH }>::new();
        pending.push((0.0, self.levels.len() as u32, 0));
        while let Some((distance, height, index)) = pending.pop() {
            if distance >= limit {
                continue;
            }
            let Some(height) = height.checked_sub(1) else {
                let leaf = self.get_leaf(index as usize);
                for first in (0..leaf.len()).step_by(WIDTH) {
                    // The last vector overlaps the one before, unless it is the only one.
                    let start = first.min(leaf.len().saturating_sub(WIDTH));
                    let points = match leaf[start..].first_chunk::<WIDTH>() {
                        Some(items) => W::Vector::from_rows(|lane| items[lane].position()),
                        None => W::Vector::from_rows(|lane| leaf[lane % leaf.len()].position()),
                    };
                    let distances = region.measure_points::<W>(points);
                    let lanes = LaneSet::first(leaf.len() - start) - LaneSet::first(first - start);
                    for lane in find_below(distances, limit) & lanes {
                        if distances.lane(lane % WIDTH) < limit {
                            limit = visit(&leaf[start + lane], distances.lane(lane % WIDTH));
                        }
                    }
                }
                continue;
            };
            let node = &self.levels[height as usize][index as usize];
            let distances =
                region.measure_boxes::<W>(node.load_corner::<W>(0), node.load_corner::<W>(1));
            let mut nearest = None;
            for slot in find_below(distances, limit) {
                let child =
                    (distances.lane(slot % WIDTH), height, index * WIDTH as u32 + slot as u32);
                let Some(other) = nearest.replace(child) else { continue };
                let (near, far) =
                    select_unpredictable(child.0 < other.0, (child, other), (other, child));
                pending.push(far);
                nearest = Some(near);
            }
            pending.extend(nearest);
        }
    }

    /// The distance from `centre` to its `count`th nearest point, or `max_radius` if that is less.
    pub fn reach(&self, centre: Vec3A, count: usize, max_radius: f32) -> f32 {
        // Squared distances are not negative, so their bits sort as they do.
        let mut found = ArrayVec::<u32, { 2 * MAX_NEIGHBOUR_COUNT }>::new();
        let mut limit = max_radius * max_radius;
        let keep_nearest = |found: &mut ArrayVec<u32, _>| {
            let last = *found.select_nth_unstable(count - 1).1;
            found.truncate(count);
            f32::from_bits(last)
        };
        self.search(centre, limit, |_, distance| {
            found.push(distance.to_bits());
            if found.len() == 2 * count {
                limit = keep_nearest(&mut found);
            }
            limit
        });
        // Rounded down, so that a search within this radius leaves that point out.
        if found.len() < count {
            max_radius
        } else {
            keep_nearest(&mut found).sqrt() * (1.0 - 1e-6)
        }
    }
}

#[inline(always)]
fn find_below<W: Float>(distances: W, limit: f32) -> LaneSet {
    LaneSet::from_bits(distances.simd_lt(limit).to_bits().into())
}

/// Sorts the points of `leaves` into them. `start` gives the index of a leaf's first point.
fn partition<T: Located>(
    items: &mut [T],
    leaves: std::ops::Range<usize>,
    start: &(impl Fn(usize) -> usize + Sync),
) {
    if leaves.len() == 1 {
        return;
    }
    // A few points show the longest axis of the bulk better than all, whose box is set by strays.
    let sample = items.iter().step_by(items.len() / 16).map(T::position);
    let middle = leaves.start.midpoint(leaves.end);
    let (count, split) = (items.len(), start(middle) - start(leaves.start));
    match Bounds::around(sample).size().max_position() {
        0 => split_along::<T, 0>(items, split),
        1 => split_along::<T, 1>(items, split),
        _ => split_along::<T, 2>(items, split),
    }
    let (low, high) = items.split_at_mut(split);
    let mut low = || partition(low, leaves.start..middle, start);
    let mut high = || partition(high, middle..leaves.end, start);
    if count >= PARALLEL {
        rayon::join(low, high);
    } else {
        low();
        high();
    }
}

fn split_along<T: Located, const AXIS: usize>(items: &mut [T], split: usize) {
    items.select_nth_unstable_by(split, |a, b| a.position()[AXIS].total_cmp(&b.position()[AXIS]));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sampler::Stream;

    impl Located for Vec3A {
        fn position(&self) -> Vec3A {
            *self
        }
    }

    #[test]
    fn searches_agree_with_brute_force() {
        let mut stream = Stream::independent(3);
        // Half of the points lie in one plane, as on a floor.
        let mut point = || {
            let height = (stream.next_1d() - 0.5).max(0.0);
            Vec3A::new(stream.next_1d(), height, stream.next_1d())
        };
        for count in [0, 1, 7, 12, 32, 33, 1000, 9000] {
            let points: Vec<_> = (0..count).map(|_| point()).collect();
            let tree = Tree::new(points.clone());
            for centre in (0..20).map(|_| point()) {
                let mut distances: Vec<_> =
                    points.iter().map(|point| point.distance_squared(centre)).collect();
                distances.sort_by(f32::total_cmp);
                let radius = tree.reach(centre, 20, 0.3);
                let mut found = 0;
                tree.search(centre, radius * radius, |_, _| {
                    found += 1;
                    radius * radius
                });
                assert_eq!(found, distances.partition_point(|&other| other < 0.09).min(19));

                let (ray, mut found) = (Ray::new(centre - 2.0, Vec3A::ONE.normalize()), 0);
                let is_beside = |point: &&Vec3A| {
                    (**point - ray.origin).cross(ray.direction).length_squared() < 0.1 * 0.1
                };
                tree.search_along(&ray, 0.1, |_| found += 1);
                assert_eq!(found, points.iter().filter(is_beside).count());
            }
        }
    }
}
