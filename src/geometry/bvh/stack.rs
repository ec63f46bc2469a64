//! The children that rays have still to visit. A ray has one frame for each node on its path at which any are left.

use std::mem::MaybeUninit;

use fearless_simd::prelude::*;

use super::node::WIDTH;
use super::slabs::{BoxHits, Floats, Keys};

/// For each child that is left, the bits of the distance at which the ray enters it, with the child's slot in the lowest. Distances
/// are not negative, so keys sort as they do. Any other child has all bits set, which is a NaN.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct ChildKeys([u32; WIDTH]);

/// The largest key of a child at the positive `distance`.
#[inline(always)]
pub fn round_up_distance(distance: f32) -> f32 {
    f32::from_bits(distance.to_bits().min(f32::MAX.to_bits()) | (WIDTH as u32 - 1))
}

#[derive(Clone, Copy)]
struct Frame {
    node: u32,
    /// A bit for each child that is left, if they are not visited in order.
    slots: u32,
}

/// The frames of one or more rays. With `is_ordered`, children are visited from front to back. It starts uninitialised, since
/// clearing it would take longer than most rays do.
pub struct Stack<const SIZE: usize> {
    keys: [MaybeUninit<ChildKeys>; SIZE],
    frames: [MaybeUninit<Frame>; SIZE],
}

impl<const SIZE: usize> Stack<SIZE> {
    #[inline(always)]
    pub fn new() -> Self {
        // SAFETY: both fields may be uninitialised.
        unsafe { MaybeUninit::uninit().assume_init() }
    }

    /// Puts the children of `node` that the ray crosses into the frame at `index`.
    #[inline(always)]
    pub fn push<S: Simd>(
        &mut self,
        simd: S,
        index: usize,
        node: u32,
        hits: &BoxHits<S>,
        is_ordered: bool,
    ) {
        self.frames[index].write(Frame { node, slots: hits.slots });
        if is_ordered {
            let slots = Keys::from_fn(simd, |slot| slot as u32);
            let keys = (hits.distances.bitcast::<Keys<S>>() & !(WIDTH as u32 - 1)) | slots;
            self.keys[index]
                .write(ChildKeys(hits.mask.select(keys, Keys::splat(simd, u32::MAX)).to_array()));
        }
    }

    /// The number of children in the frame at `index` that the ray enters before `far`, which must be [rounded](round_up_distance).
    ///
    /// # Safety
    /// That frame must have been pushed, with the same `is_ordered`.
    #[inline(always)]
    pub unsafe fn count_children<S: Simd>(
        &self,
        simd: S,
        index: usize,
        far: f32,
        is_ordered: bool,
    ) -> u32 {
        if !is_ordered {
            // SAFETY: the caller's condition.
            return unsafe { self.frames[index].assume_init() }.slots.count_ones();
        }
        // SAFETY: the caller's condition.
        let keys = Keys::load_array_ref(simd, unsafe { &self.keys[index].assume_init_ref().0 });
        keys.bitcast::<Floats<S>>().simd_le(far).to_bitmask().count_ones()
    }

    /// Removes the next child from the frame at `index`, and returns its node and its slot.
    ///
    /// # Safety
    /// As for [`Stack::count_children`].
    #[inline(always)]
    pub unsafe fn pop<S: Simd>(&mut self, simd: S, index: usize, is_ordered: bool) -> (u32, usize) {
        // SAFETY: the caller's condition.
        let Frame { node, slots } = unsafe { self.frames[index].assume_init_mut() };
        if !is_ordered {
            let slot = slots.trailing_zeros() as usize % WIDTH;
            *slots &= slots.wrapping_sub(1);
            return (*node, slot);
        }
        // SAFETY: the caller's condition.
        let keys = unsafe { &mut self.keys[index].assume_init_mut().0 };
        let slot = Keys::load_array_ref(simd, keys).reduce_min() as usize % WIDTH;
        keys[slot] = u32::MAX;
        (*node, slot)
    }

    /// For a single ray, whose frames are those below `top`: removes the next child before `far`, as [`Stack::pop`] does.
    ///
    /// # Safety
    /// As for [`Stack::count_children`], for all those frames.
    #[inline(always)]
    pub unsafe fn unwind<S: Simd>(
        &mut self,
        simd: S,
        top: &mut usize,
        far: f32,
        is_ordered: bool,
    ) -> Option<(u32, usize)> {
        loop {
            let index = top.checked_sub(1)?;
            // SAFETY: the caller's condition.
            unsafe {
                let count = self.count_children(simd, index, far, is_ordered);
                *top = index + usize::from(count > 1);
                if count > 0 {
                    return Some(self.pop(simd, index, is_ordered));
                }
            }
        }
    }
}
