//! The cheapest split at any position along any axis, on primitives that were sorted once (Wald et al. 2007).
//!
//! The sweep first steps over blocks of primitives. The boxes to either side of a block bound the cost of every
//! split inside it from below, so only the few blocks that might hold the best one are swept in full.

use super::binary::{Extent, Orders, Split};

const BLOCK: usize = 8;

/// The primitives' indices in the order of their centres along `axis`.
pub fn sorted(extents: &[Extent], axis: usize) -> Vec<u32> {
    const DIGIT: usize = 11;
    let key = |extent: &Extent| {
        // Maps floats to integers in the same order.
        let bits = extent.bounds().centre()[axis].to_bits();
        bits ^ ((bits.cast_signed() >> 31).cast_unsigned() | 1 << 31)
    };
    let [mut from, mut to] = [(); 2].map(|()| super::memory::vector(extents.len()));
    from.extend(extents.iter().zip(0..).map(|(extent, item)| [key(extent), item]));
    to.resize(from.len(), [0; 2]);
    // A radix sort: a comparison sort would take a third of the whole build.
    for shift in (0..32).step_by(DIGIT) {
        let digit = |[key, _]: [u32; 2]| (key >> shift) as usize % (1 << DIGIT);
        let mut starts = [0_u32; 1 << DIGIT];
        from.iter().for_each(|&entry| starts[digit(entry)] += 1);
        starts.iter_mut().fold(0, |total, start| total + std::mem::replace(start, total));
        for &entry in &from {
            to[starts[digit(entry)] as usize] = entry;
            starts[digit(entry)] += 1;
        }
        std::mem::swap(&mut from, &mut to);
    }
    drop(to);
    from.iter().map(|&[_, item]| item).collect()
}

/// Room for a sweep, kept from one to the next.
#[derive(Default)]
pub struct Sweep {
    blocks: Vec<Extent>,
    /// What follows each block.
    after: Vec<Extent>,
}

impl Sweep {
    /// The best split, unless every cost overflows, and the extent of all the primitives.
    pub fn best(&mut self, orders: &Orders, extents: &[Extent]) -> (Option<Split>, Extent) {
        let mut best = Split { order: 0, count: 0, cost: f32::INFINITY };
        let mut all = Extent::EMPTY;
        for (order, items) in orders.iter().enumerate() {
            all = self.along(order, items, extents, &mut best);
        }
        ((best.count > 0).then_some(best), all)
    }

    fn along(
        &mut self,
        order: usize,
        items: &[u32],
        extents: &[Extent],
        best: &mut Split,
    ) -> Extent {
        let total = items.len();
        let cost = |left: Extent, count: usize, right: Extent| {
            left.cost(count) + right.cost(total - count)
        };
        let offer = |best: &mut Split, count: usize, cost: f32| {
            if cost < best.cost && count < total {
                *best = Split { order, count, cost };
            }
        };

        self.blocks.clear();
        self.blocks.extend(items.chunks(BLOCK).map(|block| Extent::of(block, extents)));
        self.after.resize(self.blocks.len(), Extent::EMPTY);
        let all = fill_after(self.blocks.iter().copied(), &mut self.after, Extent::EMPTY);

        let mut before = Extent::EMPTY;
        for (index, (&block, &after)) in self.blocks.iter().zip(&self.after).enumerate() {
            before = before.union(block);
            let end = total.min((index + 1) * BLOCK);
            offer(best, end, cost(before, end, after));
        }

        let mut before = Extent::EMPTY;
        for (index, (&block, &after)) in self.blocks.iter().zip(&self.after).enumerate() {
            let (start, end) = (index * BLOCK, total.min((index + 1) * BLOCK));
            if before.cost(start + 1) + after.cost(total - end + 1) < best.cost {
                let inside = items[start..end].iter().map(|&item| extents[item as usize]);
                let (mut left, mut rights) = (before, [Extent::EMPTY; BLOCK]);
                fill_after(inside.clone(), &mut rights[..end - start], after);
                for ((extent, right), count) in inside.zip(rights).zip(start + 1..end) {
                    left = left.union(extent);
                    offer(best, count, cost(left, count, right));
                }
            }
            before = before.union(block);
        }
        all
    }
}

/// Stores for each extent the union of `beyond` and all that follow it. Returns the union of everything.
#[inline]
fn fill_after(
    extents: impl DoubleEndedIterator<Item = Extent> + ExactSizeIterator,
    after: &mut [Extent],
    beyond: Extent,
) -> Extent {
    extents.zip(after).rfold(beyond, |following, (extent, after)| {
        *after = following;
        following.union(extent)
    })
}
