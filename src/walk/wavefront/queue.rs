//! The paths that wait for their next block.

use crate::math::Spectrum;
use crate::math::simd::{
    Append, BLOCK_SIZE, Column, Float, Layout, Mask, Packet, Record, record, vectorize,
};
use crate::sampler::SampleAddress;
use crate::walk::PathState;

/// All that a lane carries from block to block.
#[derive(Clone, Copy, Debug)]
pub struct Path<F: Layout = f32> {
    pub state: PathState<F>,
    pub address: SampleAddress<F>,
    /// What it has gathered and cost since its branch began.
    pub radiance: Spectrum<F>,
    pub cost: F::Uint,
    /// The index of that branch.
    pub branch: F::Uint,
    /// Its index in the [`InteriorTable`](super::InteriorTable).
    pub interiors: F::Uint,
    /// The estimator's own. It starts at 0, and branches inherit it.
    pub tag: F::Uint,
    /// 1 if it reached no vertex in its last block.
    pub is_resumed: F::Uint,
}
record!(Path: state, address, radiance, cost, branch, interiors, tag, is_resumed);

impl<F: Float> Path<F> {
    #[inline(always)]
    pub fn new(
        state: PathState<F>,
        address: SampleAddress<F>,
        branch: F::Uint,
        interiors: F::Uint,
    ) -> Self {
        let zero = F::Uint::from(0);
        Self {
            state,
            address,
            radiance: Spectrum::splat(0.0.into()),
            cost: zero,
            branch,
            interiors,
            tag: zero,
            is_resumed: zero,
        }
    }
}

/// Up to [`BLOCK_SIZE`] paths.
#[derive(Default)]
pub struct Block {
    pub paths: Path<Column>,
    pub len: usize,
}

/// Full blocks are taken last in, first out, which bounds memory however paths branch.
#[derive(Default)]
#[allow(clippy::vec_box)] // Blocks are large, and move in and out.
pub struct Queue {
    /// The block that is being filled.
    open: Box<Block>,
    full: Vec<Box<Block>>,
    free: Vec<Box<Block>>,
}

impl Queue {
    pub fn clear(&mut self) {
        self.open.len = 0;
        self.free.append(&mut self.full);
    }

    /// Adds the lanes of `mask`.
    #[inline(always)]
    pub fn append<W: Float>(&mut self, path: Path<W>, mask: W::Mask) {
        self.open.paths.store(Append::<W>::new(self.open.len, mask), path);
        self.grow(mask.to_bits().count_ones() as usize);
    }

    /// Adds one path.
    pub fn push(&mut self, path: Path) {
        self.open.paths.store(self.open.len % BLOCK_SIZE, path);
        self.grow(1);
    }

    #[inline(always)]
    fn grow(&mut self, count: usize) {
        self.open.len += count;
        if self.open.len >= BLOCK_SIZE {
            self.close_block();
        }
    }

    /// Opens another block with the lanes that were written past the end of this one.
    #[inline(never)]
    fn close_block(&mut self) {
        let mut full = std::mem::replace(&mut self.open, self.free.pop().unwrap_or_default());
        vectorize!(W => {
            let get_packet = |first| Packet::<W> { first, mask: true.into() };
            self.open.paths.store(get_packet(0).unmasked(), full.paths.load(get_packet(BLOCK_SIZE)));
        });
        (self.open.len, full.len) = (full.len - BLOCK_SIZE, BLOCK_SIZE);
        self.full.push(full);
    }

    /// Replaces `block`, which is empty, by a full one. Says whether there was one.
    pub fn take_full_block(&mut self, block: &mut Box<Block>) -> bool {
        self.full.pop().map(|full| self.free.push(std::mem::replace(block, full))).is_some()
    }

    /// The same for the block that is being filled.
    pub fn take_open_block(&mut self, block: &mut Box<Block>) -> bool {
        std::mem::swap(&mut self.open, block);
        block.len > 0
    }
}
