//! Sets of a block's lanes, and the ways in which they are loaded into SIMD vectors.

use std::marker::PhantomData;
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub, SubAssign};

use super::{Column, Float, Load, Mask, Record, Store, Uint, WIDTH};

/// The lanes of a [`Column`].
pub const BLOCK_SIZE: usize = 64;

/// Some of a block's lanes. It iterates over their indices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LaneSet(u64);

impl LaneSet {
    /// No lanes.
    pub const EMPTY: Self = Self(0);

    /// The lanes whose bits are set.
    #[inline(always)]
    pub fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    /// One bit for each lane, from the lowest.
    #[inline(always)]
    pub fn to_bits(self) -> u64 {
        self.0
    }

    /// The first `count` lanes.
    #[inline(always)]
    pub fn first(count: usize) -> Self {
        Self(!u64::MAX.unbounded_shl(count as u32))
    }

    /// Whether it has no lanes.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The number of lanes.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// Whether it has `lane`.
    #[inline(always)]
    pub fn contains(self, lane: usize) -> bool {
        self.0 >> lane & 1 == 1
    }

    /// Adds `lane`.
    #[inline(always)]
    pub fn insert(&mut self, lane: usize) {
        self.insert_if(lane, true);
    }

    /// Adds `lane` if `condition` holds, without a branch.
    #[inline(always)]
    pub fn insert_if(&mut self, lane: usize, condition: bool) {
        self.0 |= u64::from(condition) << lane;
    }

    /// Those of its lanes for which `predicate` holds.
    #[inline(always)]
    pub fn filter(self, mut predicate: impl FnMut(usize) -> bool) -> Self {
        let mut selected = Self::EMPTY;
        for lane in self {
            selected.insert_if(lane, predicate(lane));
        }
        selected
    }

    /// Its lanes by the value of `get_key`.
    #[inline(always)]
    pub fn group_by<K: PartialEq>(
        mut self,
        get_key: impl Fn(usize) -> K,
    ) -> impl Iterator<Item = (K, Self)> {
        std::iter::from_fn(move || {
            let key = get_key(self.into_iter().next()?);
            let group = self.filter(|lane| get_key(lane) == key);
            self -= group;
            Some((key, group))
        })
    }

    /// Each aligned run of eight lanes that has any of its lanes.
    #[inline(always)]
    pub(crate) fn packets<W: Float>(self) -> Packets<W> {
        Packets(self.0, PhantomData)
    }

    /// Removes its first eight lanes, and returns them. If it has fewer, the last is repeated in the vector.
    #[inline(always)]
    pub(crate) fn take_gathered<W>(&mut self) -> (Self, Gathered<W>) {
        let (all, mut last, mut indices) = (*self, 0, [0; WIDTH]);
        for index in &mut indices {
            last =
                std::hint::select_unpredictable(self.0 == 0, last, self.0.trailing_zeros() as u8);
            (*index, self.0) = (last, self.0 & self.0.wrapping_sub(1));
        }
        (all - *self, Gathered(indices, PhantomData))
    }

    /// Its [`packets`](Self::packets) if its lanes are dense. Otherwise they are gathered eight at a time, which suits a long kernel.
    #[inline(always)]
    pub(crate) fn chunks<W: Float>(self) -> Chunks<W> {
        let packet_count = self.0.to_le_bytes().iter().filter(|&&byte| byte != 0).count();
        Chunks {
            lanes: self.0,
            is_dense: packet_count <= 2 * self.len().div_ceil(WIDTH),
            marker: PhantomData,
        }
    }
}

macro_rules! implement {
    ($($operator:ident $method:ident: |$a:ident, $b:ident| $bits:expr),*) => {$(
        impl $operator for LaneSet {
            type Output = Self;

            #[inline(always)]
            fn $method(self, Self($b): Self) -> Self {
                let $a = self.0;
                Self($bits)
            }
        }
    )*};
}
implement!(BitAnd bitand: |a, b| a & b, BitOr bitor: |a, b| a | b, Sub sub: |a, b| a & !b);

impl BitOrAssign for LaneSet {
    #[inline(always)]
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl SubAssign for LaneSet {
    #[inline(always)]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl IntoIterator for LaneSet {
    type Item = usize;
    type IntoIter = Indices;

    #[inline(always)]
    fn into_iter(self) -> Indices {
        Indices(self.0)
    }
}

/// The indices of a set's lanes, in rising order.
pub struct Indices(u64);

impl Iterator for Indices {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let rest = self.0 & self.0.checked_sub(1)?;
        Some(std::mem::replace(&mut self.0, rest).trailing_zeros() as usize % BLOCK_SIZE)
    }
}

/// Eight consecutive lanes. All are loaded, and those of the mask are stored.
#[derive(Clone, Copy)]
pub struct Packet<W: Float> {
    /// The index of the first.
    pub first: usize,
    /// The active lanes.
    pub mask: W::Mask,
}

impl<W: Float> Packet<W> {
    /// Its active lanes for which `condition` holds.
    #[inline(always)]
    pub fn filter(self, condition: W::Mask) -> LaneSet {
        LaneSet(u64::from((self.mask & condition).to_bits()) << self.first)
    }

    /// Which of its lanes are in `lanes`.
    #[inline(always)]
    pub fn is_in(self, lanes: LaneSet) -> W::Mask {
        W::Mask::from_bits((lanes.0 >> self.first) as u8)
    }

    /// Those of its active lanes for which `condition` holds, as a packet.
    #[inline(always)]
    pub fn masked(self, condition: W::Mask) -> Self {
        Self { mask: self.mask & condition, ..self }
    }

    /// All eight lanes, to which it is cheaper to store.
    #[inline(always)]
    pub fn unmasked(self) -> Unmasked<W> {
        Unmasked(self.first, PhantomData)
    }
}

/// Eight consecutive lanes, all of which are stored.
#[derive(Clone, Copy)]
pub struct Unmasked<W>(usize, PhantomData<W>);

impl<W: Float> Store for Unmasked<W> {
    type Float = W;

    #[inline(always)]
    fn store(self, column: &mut Column, value: W) {
        *get_vector(column, self.0) = value.to_array();
    }
}

#[inline(always)]
fn get_vector(column: &mut Column, first: usize) -> &mut [f32; WIDTH] {
    column.0[first..].first_chunk_mut().expect("a column has one vector of padding")
}

impl<W: Float> Load for Packet<W> {
    type Float = W;

    #[inline(always)]
    fn load(self, column: &Column) -> W {
        W::load(column.0[self.first..].first_chunk().expect("a column has one vector of padding"))
    }
}

impl<W: Float> Store for Packet<W> {
    type Float = W;

    #[inline(always)]
    fn store(self, column: &mut Column, value: W) {
        const {
            assert!(
                size_of::<W>() <= size_of::<[f32; WIDTH]>()
                    && align_of::<W>() <= align_of::<Column>()
            )
        };
        let vector = get_vector(column, self.first / WIDTH * WIDTH);
        // Without the volatile read this would become a masked store, which is microcoded on AMD's processors before Zen 4.
        // SAFETY: a `Float` is nothing but its lanes, and the vector is aligned as its column is.
        let old = unsafe { vector.as_ptr().cast::<W>().read_volatile() };
        *vector = W::select(self.mask, value, old).to_array();
    }
}

pub(crate) struct Packets<W>(u64, PhantomData<W>);

impl<W: Float> Iterator for Packets<W> {
    type Item = Packet<W>;

    #[inline(always)]
    fn next(&mut self) -> Option<Packet<W>> {
        let first = Indices(self.0).next()? / WIDTH * WIDTH;
        let mask = W::Mask::from_bits((self.0 >> first) as u8);
        self.0 &= !(0xff << first);
        Some(Packet { first, mask })
    }
}

/// Consecutive lanes, which take some lanes of a value in order. The lanes after them are overwritten.
#[derive(Clone, Copy)]
pub struct Append<W: Float> {
    first: usize,
    order: W::Uint,
}

impl<W: Float> Append<W> {
    /// The lanes from `first` on, which is below [`BLOCK_SIZE`], take those of `mask`.
    #[inline(always)]
    pub fn new(first: usize, mask: W::Mask) -> Self {
        Self {
            first,
            order: W::from_bits(Uint::from_fn(|lane| lane as u32)).compress(mask).to_bits(),
        }
    }
}

impl<W: Float> Store for Append<W> {
    type Float = W;

    #[inline(always)]
    fn store(self, column: &mut Column, value: W) {
        *get_vector(column, self.first % BLOCK_SIZE) = value.permute(self.order).to_array();
    }
}

/// Eight lanes by their indices, which may repeat.
#[derive(Clone, Copy)]
pub(crate) struct Gathered<W>([u8; WIDTH], PhantomData<W>);

impl<W> Gathered<W> {
    /// The index in the block of the vector's lane `index`.
    #[inline(always)]
    pub fn get_lane(&self, index: usize) -> usize {
        usize::from(self.0[index]) % BLOCK_SIZE
    }
}

impl<W: Float> Load for Gathered<W> {
    type Float = W;

    #[inline(always)]
    fn load(self, column: &Column) -> W {
        W::from_fn(|lane| column[self.get_lane(lane)])
    }
}

impl<W: Float> Store for Gathered<W> {
    type Float = W;

    #[inline(always)]
    fn store(self, column: &mut Column, value: W) {
        for (index, value) in self.0.into_iter().zip(value.to_array()) {
            column[usize::from(index) % BLOCK_SIZE] = value;
        }
    }
}

/// Up to eight lanes of a set, either in place or gathered.
#[derive(Clone, Copy)]
pub struct Chunk<W: Float> {
    packet: Packet<W>,
    indexed: Option<Gathered<W>>,
}

impl<W: Float> Chunk<W> {
    /// The lanes that hold valid data.
    #[inline(always)]
    pub fn mask(&self) -> W::Mask {
        self.packet.mask
    }

    /// Their values in `record`.
    #[inline(always)]
    pub fn load<R: Record>(&self, record: &R) -> R::Value<W> {
        match self.indexed {
            Some(indexed) => record.load(indexed),
            None => record.load(self.packet),
        }
    }

    /// Sets their values in `record`.
    #[inline(always)]
    pub fn store<R: Record>(&self, record: &mut R, value: R::Value<W>) {
        match self.indexed {
            Some(indexed) => record.store(indexed, value),
            None => record.store(self.packet, value),
        }
    }
}

pub(crate) struct Chunks<W> {
    lanes: u64,
    is_dense: bool,
    marker: PhantomData<W>,
}

impl<W: Float> Iterator for Chunks<W> {
    type Item = Chunk<W>;

    #[inline(always)]
    fn next(&mut self) -> Option<Chunk<W>> {
        if self.is_dense {
            let mut packets = Packets(self.lanes, PhantomData);
            let packet = packets.next()?;
            self.lanes = packets.0;
            return Some(Chunk { packet, indexed: None });
        }
        let mut rest = LaneSet(self.lanes);
        if rest.is_empty() {
            return None;
        }
        let (_, gathered) = rest.take_gathered();
        self.lanes = rest.0;
        Some(Chunk { packet: Packet { first: 0, mask: true.into() }, indexed: Some(gathered) })
    }
}
