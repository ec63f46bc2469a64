//! A structure of arrays. A struct that is generic over [`Layout`] is its own storage when it is given [`Column`].

use std::ops::{Index, IndexMut};

use super::{BLOCK_SIZE, Float, LaneSet, Layout, Uint, Vector, Vector3, WIDTH, vectorize};

/// One number for each lane of a block. One further vector takes what an [`Append`](super::Append) writes past the end.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(32))]
pub struct Column(pub(super) [f32; BLOCK_SIZE + WIDTH]);

/// The same for integers.
#[derive(Clone, Copy, Debug, Default)]
pub struct UintColumn(Column);

impl Default for Column {
    fn default() -> Self {
        Self([0.0; BLOCK_SIZE + WIDTH])
    }
}

impl Column {
    /// The numbers of all lanes.
    #[inline(always)]
    pub fn as_slice(&self) -> &[f32] {
        &self.0[..BLOCK_SIZE]
    }

    /// The same, to be changed.
    #[inline(always)]
    pub fn as_mut_slice(&mut self) -> &mut [f32] {
        &mut self.0[..BLOCK_SIZE]
    }
}

impl UintColumn {
    /// Those of `lanes` that hold `value`.
    pub fn find_equal(&self, lanes: LaneSet, value: u32) -> LaneSet {
        let mut found = LaneSet::EMPTY;
        vectorize!(W => for packet in lanes.packets::<W>() {
            found |= packet.filter(self.load(packet).simd_eq(value));
        });
        found
    }

    /// Those of `lanes` that have any of these `bits`.
    pub fn find_set_bits(&self, lanes: LaneSet, bits: u32) -> LaneSet {
        let mut found = LaneSet::EMPTY;
        vectorize!(W => for packet in lanes.packets::<W>() {
            found |= packet.filter(self.load(packet).has_any(bits));
        });
        found
    }

    /// Removes from `lanes` those that hold the same value as the first, and returns that value with them.
    #[inline]
    pub fn take_group(&self, lanes: &mut LaneSet) -> Option<(u32, LaneSet)> {
        let value = self.load(lanes.into_iter().next()?);
        let group = self.find_equal(*lanes, value);
        *lanes -= group;
        Some((value, group))
    }

    /// Adds `amount` to `lanes`.
    pub fn add_to_lanes(&mut self, lanes: LaneSet, amount: u32) {
        vectorize!(W => for packet in lanes.packets::<W>() {
            self.store(packet, self.load(packet).wrapping_add(amount));
        });
    }
}

impl Layout for Column {
    type Uint = UintColumn;
    type Vector = Vector3<Self>;
}

impl Index<usize> for Column {
    type Output = f32;

    #[inline(always)]
    fn index(&self, lane: usize) -> &f32 {
        &self.0[lane]
    }
}

impl IndexMut<usize> for Column {
    #[inline(always)]
    fn index_mut(&mut self, lane: usize) -> &mut f32 {
        &mut self.0[lane]
    }
}

/// Lanes that can be read: one lane by its index, or a [`Packet`](super::Packet) of them.
pub trait Load: Copy {
    /// What holds their values.
    type Float: Float;

    /// Their values in one column.
    fn load(self, column: &Column) -> Self::Float;
}

/// Lanes that can be written.
pub trait Store: Copy {
    /// What holds their values.
    type Float: Float;

    /// Sets their values in one column.
    fn store(self, column: &mut Column, value: Self::Float);
}

impl Load for usize {
    type Float = f32;

    #[inline(always)]
    fn load(self, column: &Column) -> f32 {
        column[self]
    }
}

impl Store for usize {
    type Float = f32;

    #[inline(always)]
    fn store(self, column: &mut Column, value: f32) {
        column[self] = value;
    }
}

/// Columns that are read and written together.
pub trait Record {
    /// What the lanes of `F` hold.
    type Value<F: Float>;

    /// The values of `lanes`.
    fn load<A: Load>(&self, lanes: A) -> Self::Value<A::Float>;

    /// Sets the values of `lanes`.
    fn store<A: Store>(&mut self, lanes: A, value: Self::Value<A::Float>);
}

impl Record for Column {
    type Value<F: Float> = F;

    #[inline(always)]
    fn load<A: Load>(&self, lanes: A) -> A::Float {
        lanes.load(self)
    }

    #[inline(always)]
    fn store<A: Store>(&mut self, lanes: A, value: A::Float) {
        lanes.store(self, value);
    }
}

impl Record for UintColumn {
    type Value<F: Float> = F::Uint;

    #[inline(always)]
    fn load<A: Load>(&self, lanes: A) -> Self::Value<A::Float> {
        lanes.load(&self.0).to_bits()
    }

    #[inline(always)]
    fn store<A: Store>(&mut self, lanes: A, value: Self::Value<A::Float>) {
        lanes.store(&mut self.0, Float::from_bits(value));
    }
}

impl Record for Vector3<Column> {
    type Value<F: Float> = F::Vector;

    #[inline(always)]
    fn load<A: Load>(&self, lanes: A) -> Self::Value<A::Float> {
        Vector::new(lanes.load(&self.0[0]), lanes.load(&self.0[1]), lanes.load(&self.0[2]))
    }

    #[inline(always)]
    fn store<A: Store>(&mut self, lanes: A, value: Self::Value<A::Float>) {
        lanes.store(&mut self.0[0], value.x());
        lanes.store(&mut self.0[1], value.y());
        lanes.store(&mut self.0[2], value.z());
    }
}

impl<R: Record> Record for [R; 2] {
    type Value<F: Float> = [R::Value<F>; 2];

    #[inline(always)]
    fn load<A: Load>(&self, lanes: A) -> Self::Value<A::Float> {
        [self[0].load(lanes), self[1].load(lanes)]
    }

    #[inline(always)]
    fn store<A: Store>(&mut self, lanes: A, [first, second]: Self::Value<A::Float>) {
        self[0].store(lanes, first);
        self[1].store(lanes, second);
    }
}

impl<R: Record> Record for [R; 3] {
    type Value<F: Float> = [R::Value<F>; 3];

    #[inline(always)]
    fn load<A: Load>(&self, lanes: A) -> Self::Value<A::Float> {
        [self[0].load(lanes), self[1].load(lanes), self[2].load(lanes)]
    }

    #[inline(always)]
    fn store<A: Store>(&mut self, lanes: A, [first, second, third]: Self::Value<A::Float>) {
        self[0].store(lanes, first);
        self[1].store(lanes, second);
        self[2].store(lanes, third);
    }
}

/// Makes a struct that is generic over [`Layout`] a [`Record`] of these fields, which must be all that it has.
macro_rules! record {
    ($name:ident: $($field:ident),*) => {
        impl Default for $name<$crate::math::simd::Column> {
            fn default() -> Self {
                Self { $($field: Default::default()),* }
            }
        }

        impl $crate::math::simd::Record for $name<$crate::math::simd::Column> {
            type Value<F: $crate::math::simd::Float> = $name<F>;

            #[inline(always)]
            fn load<A: $crate::math::simd::Load>(&self, lanes: A) -> $name<A::Float> {
                $name { $($field: $crate::math::simd::Record::load(&self.$field, lanes)),* }
            }

            #[inline(always)]
            fn store<A: $crate::math::simd::Store>(&mut self, lanes: A, value: $name<A::Float>) {
                $($crate::math::simd::Record::store(&mut self.$field, lanes, value.$field);)*
            }
        }
    };
}
pub(crate) use record;
