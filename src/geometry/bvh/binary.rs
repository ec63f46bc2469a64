//! Builds a binary tree from the top down, in parallel. Only the choice of split differs between builders.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use glam::{Vec3A, Vec4};
use rayon::prelude::*;

use super::collapse::Tree;
use super::packet::LANES;
use super::sweep::Sweep;
use super::{Builder, split};
use crate::geometry::Bounds;

/// No path from the root has more nodes. Traversal's stack is sized by it.
pub const MAX_DEPTH: usize = 64;

/// Fewer primitives than this are not worth handing to another thread.
const PARALLEL: usize = 2048;

/// A box around primitives. The spare lanes carry two more facts through each union for free.
#[derive(Clone, Copy)]
pub struct Extent {
    /// `w` is negative if any of them is a whole shape, which cannot share a leaf.
    min: Vec4,
    /// `w` is the largest half area of any one's box.
    max: Vec4,
}

impl Extent {
    pub const EMPTY: Self = Self { min: Vec4::INFINITY, max: Vec4::NEG_INFINITY };

    pub fn new(bounds: Bounds, whole: bool) -> Self {
        Self {
            min: bounds.min.extend(if whole { -1.0 } else { 1.0 }),
            max: bounds.max.extend(bounds.half_area()),
        }
    }

    /// The union of the extents that `items` index.
    #[inline]
    pub fn of(items: &[u32], extents: &[Self]) -> Self {
        items.iter().fold(Self::EMPTY, |all, &item| all.union(extents[item as usize]))
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    #[inline]
    pub fn bounds(self) -> Bounds {
        Bounds { min: Vec3A::from_vec4(self.min), max: Vec3A::from_vec4(self.max) }
    }

    #[inline]
    pub fn largest(self) -> f32 {
        self.max.w
    }

    #[inline]
    fn has_whole(self) -> bool {
        self.min.w < 0.0
    }

    /// The surface area heuristic (MacDonald and Booth 1990) for `count` primitives. Triangles are tested by the
    /// packet; a set with whole shapes is charged by the piece, which draws those apart from meshes early.
    #[inline]
    pub fn cost(self, count: usize) -> f32 {
        let leaves = if self.has_whole() { count } else { count.div_ceil(LANES) };
        self.bounds().half_area() * leaves as u32 as f32
    }
}

/// Divides primitives into the first `count` of order number `order`, and the rest.
#[derive(Clone, Copy)]
pub struct Split {
    pub order: usize,
    pub count: usize,
    pub cost: f32,
}

/// The same primitives, sorted along each axis. Builders that do not sort use only the first, and leave the others empty.
pub type Orders<'a> = [&'a mut [u32]; 3];

/// Returns the tree, and the order of primitives that its leaves refer to.
pub fn build(extents: &[Extent], builder: Builder) -> (Option<Tree>, Vec<u32>) {
    let mut orders: [Vec<u32>; 3] = Default::default();
    match builder {
        Builder::Sweep => {
            orders
                .par_iter_mut()
                .enumerate()
                .for_each(|(axis, order)| *order = super::sweep::sorted(extents, axis));
        }
        Builder::Binned | Builder::Median => orders[0].extend(0..extents.len() as u32),
    }
    let goes_left = extents.iter().map(|_| AtomicBool::new(false)).collect();
    let scene = extents.iter().copied().fold(Extent::EMPTY, Extent::union).bounds();
    let job = Job { extents, goes_left, builder, wall: scene.half_area() / 16.0 };
    let all = orders.each_mut().map(Vec::as_mut_slice);
    let tree = (!extents.is_empty()).then(|| job.subtree(all, 0, 0, &mut Scratch::default()));
    let [order, ..] = orders;
    (tree, order)
}

/// Fills packets with triangles as they come.
pub fn unsorted(extents: &[Extent]) -> (Option<Tree>, Vec<u32>) {
    let order: Vec<u32> = (0..extents.len() as u32).collect();
    let leaf = |items: &[u32]| {
        Tree::leaf(Extent::of(items, extents).bounds(), items[0]..items[0] + items.len() as u32)
    };
    (order.chunks(LANES).map(leaf).reduce(Tree::join), order)
}

struct Job<'a> {
    extents: &'a [Extent],
    /// Atomic only so that threads may share it: each touches its own primitives.
    goes_left: Vec<AtomicBool>,
    builder: Builder,
    /// A triangle whose box has more than this half area is a wall or a floor to everything else.
    wall: f32,
}

#[derive(Default)]
struct Scratch {
    sweep: Sweep,
    spill: Vec<u32>,
}

impl Job<'_> {
    fn subtree(
        &self,
        mut orders: Orders,
        start: usize,
        depth: usize,
        scratch: &mut Scratch,
    ) -> Tree {
        let count = orders[0].len();
        if let Some(bounds) = self.leaf(orders[0]) {
            return Tree::leaf(bounds, start as u32..(start + count) as u32);
        }
        let split = self.choose(&mut orders, depth, scratch);
        self.follow(&mut orders, split, &mut scratch.spill);
        let [x, y, z] = orders.map(|order| order.split_at_mut(split.count.min(order.len())));
        let mut left =
            |scratch: &mut Scratch| self.subtree([x.0, y.0, z.0], start, depth + 1, scratch);
        let mut right = |scratch: &mut Scratch| {
            self.subtree([x.1, y.1, z.1], start + split.count, depth + 1, scratch)
        };
        let (left, right) = if count < PARALLEL {
            (left(scratch), right(scratch))
        } else {
            *scratch = Scratch::default();
            rayon::join(|| left(scratch), || right(&mut Scratch::default()))
        };
        Tree::join(left, right)
    }

    /// Triangles that fit one packet are a leaf, unless they are scattered through a mostly empty box, or are walls:
    /// a box around several of those would hold the whole scene, and every ray would have to open it.
    fn leaf(&self, items: &[u32]) -> Option<Bounds> {
        if items.len() > LANES {
            return None;
        }
        let all = Extent::of(items, self.extents);
        let filled: f32 = items.iter().map(|&item| self.extents[item as usize].largest()).sum();
        let most = if all.largest() > self.wall { 1.1 * all.largest() } else { 2.0 * filled };
        (items.len() == 1 || (!all.has_whole() && all.bounds().half_area() <= most))
            .then(|| all.bounds())
    }

    fn choose(&self, orders: &mut Orders, depth: usize, scratch: &mut Scratch) -> Split {
        let count = orders[0].len();
        // Halving always ends within log₂(count) levels, so it takes over when only that many are left.
        let may_be_uneven = depth + (count.ilog2() as usize) + 2 < MAX_DEPTH;
        let split = match self.builder {
            Builder::Sweep if may_be_uneven => {
                let (along_axis, all) = scratch.sweep.best(orders, self.extents);
                let by_size = |split: Split| {
                    split::by_size(orders[0], self.extents, all, split.cost, &mut scratch.spill)
                };
                along_axis.and_then(by_size).or(along_axis)
            }
            Builder::Binned if may_be_uneven => {
                split::binned(orders[0], self.extents, &mut scratch.spill)
            }
            _ => None,
        };
        split.unwrap_or_else(|| split::median(orders, self.extents))
    }

    /// Divides the other orders as `split` divides its own, keeping them sorted.
    fn follow(&self, orders: &mut Orders, split: Split, spill: &mut Vec<u32>) {
        if self.builder != Builder::Sweep {
            return;
        }
        let (left, right) = orders[split.order].split_at(split.count);
        for (items, goes_left) in [(left, true), (right, false)] {
            items.iter().for_each(|&item| self.goes_left[item as usize].store(goes_left, Relaxed));
        }
        for other in [(split.order + 1) % 3, (split.order + 2) % 3] {
            split::partition(orders[other], spill, |item| {
                self.goes_left[item as usize].load(Relaxed)
            });
        }
    }
}
