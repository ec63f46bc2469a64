//! Letting a sample count for every pixel whose filter it falls under, without bias.
//!
//! A sample is drawn from its own pixel's filter. Each pixel's integral is then split among the samples of the nine
//! pixels around it by the balance heuristic (Veach 1997). A ray that grazes a lamp in the far tail of a filter so
//! counts little and often, and not fully and seldom.
//!
//! The weights that a pixel gets sum to 1 only on average. Dividing by their sum would bias it, so their excess is
//! taken off as a control variate, at a level that the samples in question have no say in. Even light stays exact.

use std::array::from_fn;

use glam::{Vec2, Vec4};
use serde::{Deserialize, Serialize};

use super::Tally;
use super::filter::Filter;
use crate::math::Rgb;

/// A pixel with fewer samples takes no shares: their weights are so uneven that it could come out negative.
const LEAST_SAMPLES: u32 = 4;
const QUADRATURE_POINTS: usize = 1024;

/// What a sample counts for the pixel before its own, its own and the one after. It lies `offset` from the centre of
/// the pixel at `place`, in a row or column of `length`.
#[inline]
fn weights_along(filter: &dyn Filter, place: usize, length: usize, offset: f32) -> [f32; 3] {
    let densities = filter.densities_around(offset);
    let densities: [f32; 5] =
        from_fn(
            |step| if (2..length + 2).contains(&(place + step)) { densities[step] } else { 0.0 },
        );
    from_fn(|step| {
        let all = densities[step] + densities[step + 1] + densities[step + 2];
        densities[step + 1] / all.max(f32::MIN_POSITIVE)
    })
}

/// What a sample counts for each of the nine pixels around its own, row by row. Those beyond the edge get 0.
#[inline]
pub fn weights(filter: &dyn Filter, size: [usize; 2], pixel: [usize; 2], offset: Vec2) -> [f32; 9] {
    let [across, down] =
        from_fn(|axis| weights_along(filter, pixel[axis], size[axis], offset[axis]));
    from_fn(|slot| across[slot % 3] * down[slot / 3])
}

/// The nine pixels around one, less those beyond the edge: each one's place among the nine, and its index.
#[inline]
pub fn around([width, height]: [usize; 2], pixel: usize) -> impl Iterator<Item = (usize, usize)> {
    let (x, y) = (pixel % width, pixel / width);
    (0..9).filter_map(move |slot| {
        let (x, y) = ((x + slot % 3).wrapping_sub(1), (y + slot / 3).wrapping_sub(1));
        (x < width && y < height).then(|| (slot, y * width + x))
    })
}

/// The parts of a pixel's red, green and blue sums, and of its count, that go to each pixel around it. They are kept
/// as fractions of the [`Tally`], for which single precision is enough however many samples there are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shares([Vec4; 9]);

impl Shares {
    /// Counts the sample that `tally` has just taken.
    #[inline]
    pub fn add(&mut self, tally: &Tally, sample: Rgb, weights: [f32; 9]) {
        let [red, green, blue] = sample.to_array();
        self.take_in(&Self(weights.map(Vec4::splat)), Vec4::new(red, green, blue, 1.0), tally);
    }

    /// Counts the samples of `other`, which have just been merged into `tally`.
    pub fn merge(&mut self, tally: &Tally, other: (&Self, &Tally)) {
        self.take_in(other.0, totals(other.1), tally);
    }

    #[inline]
    fn take_in(&mut self, other: &Self, added: Vec4, tally: &Tally) {
        let part = added / totals(tally).max(Vec4::splat(f32::MIN_POSITIVE));
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own += (other - *own) * part);
    }
}

#[inline]
fn totals(Tally { sum, count, .. }: &Tally) -> Vec4 {
    Vec4::new(sum[0] as f32, sum[1] as f32, sum[2] as f32, *count as f32)
}

/// The shares of a whole film.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sharing {
    /// Those of each pixel, row by row.
    pub shares: Vec<Shares>,
    /// For each column, and each row: the mean weight of a sample from the one before, from itself and from the next.
    expected: [Vec<[f32; 3]>; 2],
}

impl Sharing {
    /// Nothing, if `filter` does not reach the next pixel.
    pub fn new(filter: &dyn Filter, size: [usize; 2]) -> Option<Self> {
        (filter.radius() > 0.5).then(|| Self {
            shares: vec![Shares::default(); size[0] * size[1]],
            expected: size.map(|length| expected_weights(filter, length)),
        })
    }

    /// Whether it is for a film of this size.
    pub fn fits(&self, size: [usize; 2]) -> bool {
        self.shares.len() == size[0] * size[1] && self.expected.each_ref().map(Vec::len) == size
    }

    /// The level that each pixel's weights are corrected at: the darkest of its neighbours, so as not to overshoot by a lamp.
    pub fn level(&self, tallies: &[Tally], pixel: usize) -> [f64; 3] {
        let others = around(self.size(), pixel).filter(|&(_, other)| other != pixel);
        let darker = |a: [f64; 3], b: [f64; 3]| from_fn(|channel| a[channel].min(b[channel]));
        others.map(|(_, other)| tallies[other].mean()).reduce(darker).unwrap_or_default()
    }

    /// The estimate of `pixel`, given every pixel's [`level`](Self::level).
    pub fn estimate(&self, tallies: &[Tally], levels: &[[f64; 3]], pixel: usize) -> [f64; 3] {
        if tallies[pixel].count < LEAST_SAMPLES {
            return tallies[pixel].mean();
        }
        let [across, down] = &self.expected;
        let (across, down) = (across[pixel % across.len()], down[pixel / across.len()]);
        around(self.size(), pixel).fold([0.0; 3], |sum, (slot, source)| {
            let (share, mean) =
                (self.shares[source].0[8 - slot].as_dvec4(), tallies[source].mean());
            let excess = share.w - f64::from(across[slot % 3] * down[slot / 3]);
            from_fn(|channel| {
                sum[channel] + share[channel] * mean[channel] - excess * levels[source][channel]
            })
        })
    }

    fn size(&self) -> [usize; 2] {
        self.expected.each_ref().map(Vec::len)
    }
}

fn expected_weights(filter: &dyn Filter, length: usize) -> Vec<[f32; 3]> {
    let offsets: Vec<f32> = (0..QUADRATURE_POINTS)
        .map(|point| filter.offset((point as f32 + 0.5) / QUADRATURE_POINTS as f32))
        .collect();
    // The filter is symmetric, so a pixel gets the same from either side, given what is on the other.
    let from_neighbour = |has_other: bool| {
        let length = 2 + usize::from(has_other);
        let weight = |&offset: &f32| weights_along(filter, 0, length, offset)[2];
        offsets.iter().map(weight).sum::<f32>() / QUADRATURE_POINTS as f32
    };
    let [at_edge, inside] = [false, true].map(from_neighbour);
    let each = |place: usize| {
        let sides = [place > 0, place + 1 < length];
        let weight = if sides == [true; 2] { inside } else { at_edge };
        let [before, after] = sides.map(|exists| f32::from(exists) * weight);
        [before, 1.0 - before - after, after]
    };
    (0..length).map(each).collect()
}
