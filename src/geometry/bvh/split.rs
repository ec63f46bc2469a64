//! The splits that need no sweep.

use super::binary::{Extent, Orders, Split};
use crate::geometry::Bounds;

const BINS: usize = 16;

/// Moves the items that go left to the front, keeping the order within both sides, and counts them.
#[inline]
pub fn partition(
    items: &mut [u32],
    spill: &mut Vec<u32>,
    goes_left: impl Fn(u32) -> bool,
) -> usize {
    if spill.len() < items.len() {
        spill.resize(items.len(), 0);
    }
    let spill = &mut spill[..items.len()];
    let mut left = 0;
    for position in 0..items.len() {
        // Writing to both sides avoids a branch that cannot be predicted.
        let item = items[position];
        (items[left], spill[position - left]) = (item, item);
        left += usize::from(goes_left(item));
    }
    let right = items.len() - left;
    items[left..].copy_from_slice(&spill[..right]);
    left
}

fn centres(items: &[u32], extents: &[Extent]) -> Bounds {
    Bounds::around(items.iter().map(|&item| extents[item as usize].bounds().centre()))
}

/// Equal halves along the axis over which the centres spread most.
pub fn median(orders: &mut Orders, extents: &[Extent]) -> Split {
    let (axis, count) = (centres(orders[0], extents).size().max_position(), orders[0].len() / 2);
    let sorted = !orders[1].is_empty();
    if !sorted {
        let centre = |item: &u32| extents[*item as usize].bounds().centre()[axis];
        orders[0].select_nth_unstable_by(count, |a, b| centre(a).total_cmp(&centre(b)));
    }
    Split { order: if sorted { axis } else { 0 }, count, cost: f32::INFINITY }
}

/// The cheapest split between equal bins of the centres (Wald 2007), unless the centres all coincide.
pub fn binned(items: &mut [u32], extents: &[Extent], spill: &mut Vec<u32>) -> Option<Split> {
    let centres = centres(items, extents);
    let scale = BINS as f32 / centres.size();
    let bin = |item: u32, axis: usize| {
        (((extents[item as usize].bounds().centre() - centres.min) * scale)[axis] as usize)
            .min(BINS - 1)
    };
    let nothing = (Extent::EMPTY, 0);
    let merge = |a: (Extent, usize), b: (Extent, usize)| (a.0.union(b.0), a.1 + b.1);
    let mut bins = [[nothing; BINS]; 3];
    for &item in &*items {
        for (axis, bins) in bins.iter_mut().enumerate() {
            let bin = &mut bins[bin(item, axis)];
            *bin = merge(*bin, (extents[item as usize], 1));
        }
    }
    let (mut best, mut least) = (None, f32::INFINITY);
    for (axis, bins) in bins.iter().enumerate() {
        let (mut left, mut rights) = (nothing, *bins);
        (0..BINS - 1).rev().for_each(|bin| rights[bin] = merge(rights[bin], rights[bin + 1]));
        for (boundary, right) in rights.into_iter().enumerate().skip(1) {
            left = merge(left, bins[boundary - 1]);
            let cost = left.0.cost(left.1) + right.0.cost(right.1);
            if left.1 > 0 && right.1 > 0 && cost < least {
                (best, least) = (Some((axis, boundary)), cost);
            }
        }
    }
    let (axis, boundary) = best?;
    Some(Split {
        order: 0,
        count: partition(items, spill, |item| bin(item, axis) < boundary),
        cost: least,
    })
}

/// Parts the largest primitives from the rest, if that costs less than `rival`. No plane can part a globe from
/// the figure at its centre, and the globe would swell every box on the way down to its leaf.
pub fn by_size(
    items: &mut [u32],
    extents: &[Extent],
    all: Extent,
    rival: f32,
    spill: &mut Vec<u32>,
) -> Option<Split> {
    if all.largest() * (items.len() as f32) < 8.0 * all.bounds().half_area() {
        return None;
    }
    let is_large = |item: u32| extents[item as usize].largest() > 0.25 * all.largest();
    let mut sides = [(Extent::EMPTY, 0); 2];
    for &item in &*items {
        let (extent, count) = &mut sides[usize::from(is_large(item))];
        (*extent, *count) = (extent.union(extents[item as usize]), *count + 1);
    }
    let cost = sides.iter().map(|(extent, count)| extent.cost(*count)).sum();
    let wins = cost < rival && sides.iter().all(|side| side.1 > 0);
    wins.then(|| Split { order: 0, count: partition(items, spill, is_large), cost })
}
