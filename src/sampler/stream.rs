//! The numbers of one sample, in order.

use glam::Vec2;

use super::{Independent, SampleAddress, SampleGroup, SampleSource, warp};

/// A cursor over the dimensions of one point of a [`SampleSource`]: pbrt's `Sampler`.
#[derive(Clone)]
#[doc(alias = "Sampler")]
pub struct Stream<'a> {
    source: &'a dyn SampleSource,
    /// Of the next group.
    address: SampleAddress,
    /// The current group, with its square last. Those of `unused` are still to be handed out.
    numbers: [f32; 4],
    unused: std::ops::Range<u8>,
}

impl<'a> Stream<'a> {
    /// Point `index` of the sequence `key`.
    #[inline]
    pub fn new(source: &'a dyn SampleSource, key: u64, index: u32) -> Self {
        Self::at(source, SampleAddress::new(key, index))
    }

    /// The numbers from `address` on.
    #[inline]
    pub fn at(source: &'a dyn SampleSource, address: SampleAddress) -> Self {
        Self { source, address, numbers: [0.0; 4], unused: 0..0 }
    }

    /// Plain random numbers.
    pub fn independent(key: u64) -> Self {
        Self::new(&Independent {}, key, 0)
    }

    /// Where its numbers come from.
    #[inline]
    pub fn source(&self) -> &'a dyn SampleSource {
        self.source
    }

    /// The address of its next group.
    #[inline]
    pub fn address(&self) -> SampleAddress {
        self.address
    }

    /// Moves to `address`.
    #[inline]
    pub fn seek(&mut self, address: SampleAddress) {
        (self.address, self.unused) = (address, 0..0);
    }

    /// Moves to the start of another point.
    #[inline]
    pub fn restart(&mut self, key: u64, index: u32) {
        self.seek(SampleAddress::new(key, index));
    }

    /// Moves to the start of the following point.
    pub fn next_point(&mut self) {
        self.restart(self.address.key(), self.address.index.wrapping_add(1));
    }

    /// A stream for the first of `count` paths that split off here; [`next_point`](Self::next_point) moves it to
    /// the others. They are spread evenly among themselves and over a pixel's samples.
    #[inline]
    pub fn fork(&mut self, count: u32) -> Self {
        Self::at(self.source, self.address.fork(count))
    }

    /// Plain random numbers for a step that needs an unknown count of them. Taking them aside keeps
    /// the later steps of all a pixel's samples in the same, well-spread dimensions.
    #[inline]
    pub fn aside(&mut self) -> Self {
        let is_independent = self.source.allows_independent_numbers();
        Self::at(if is_independent { &Independent {} } else { self.source }, self.address.fork(1))
    }

    /// The next whole group.
    #[inline]
    pub fn next_group(&mut self) -> SampleGroup {
        let group = self.source.generate(&self.address);
        self.skip_group();
        group
    }

    /// Leaves out the group of a stage that has nothing to do, so that later stages keep their dimensions.
    #[inline]
    pub fn skip_group(&mut self) {
        (self.address.group, self.unused) = (self.address.group.wrapping_add(1), 0..0);
    }

    /// The stream that a BSDF is sampled with: the square and the first number of `group`, which this stream has just given, and
    /// then a sequence of its own. So this stream's dimensions do not depend on how many numbers the BSDF takes.
    #[inline]
    pub(crate) fn lend_group(&self, group: &SampleGroup) -> Self {
        let mut address = SampleAddress { fork_count: !self.address.group, ..self.address };
        let numbers = [0.0, group.first, group.x, group.y];
        Self { source: self.source, address: address.fork(1), numbers, unused: 1..4 }
    }

    /// The next number in [0, 1).
    #[inline]
    pub fn next_1d(&mut self) -> f32 {
        if self.unused.is_empty() {
            self.refill();
        }
        self.unused.start += 1;
        self.numbers[usize::from(self.unused.start - 1) % 4]
    }

    /// The next point of the unit square.
    #[inline]
    pub fn next_2d(&mut self) -> Vec2 {
        if self.unused.start > 2 || self.unused.end < 4 {
            self.refill();
        }
        self.unused.end = 2;
        Vec2::new(self.numbers[2], self.numbers[3])
    }

    /// An optical depth with the density `exp(-depth)`.
    #[inline]
    pub fn next_depth(&mut self) -> f32 {
        warp::exponential(self.next_1d())
    }

    #[inline]
    fn refill(&mut self) {
        let SampleGroup { x, y, first, second } = self.next_group();
        (self.numbers, self.unused) = ([first, second, x, y], 0..4);
    }
}
