//! One number a pixel, and the rectangles over which such numbers are averaged.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Image;

/// Fewer pixels than this are not worth another thread.
const SHARE: usize = 1 << 14;

/// `value` of each pixel index below `count`, on all threads.
pub(super) fn each_pixel<T: Send>(
    count: usize,
    value: impl Fn(usize) -> T + Send + Sync,
) -> Vec<T> {
    (0..count).into_par_iter().with_min_len(SHARE).map(value).collect()
}

impl Image {
    /// `value` of each pixel's index, on all threads.
    pub fn each_pixel<T: Send>(&self, value: impl Fn(usize) -> T + Send + Sync) -> Vec<T> {
        each_pixel(self.pixels.len(), value)
    }
}

/// A rectangle of pixels, measured from the image's top left corner.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Region {
    /// Its first column.
    pub x: usize,
    /// Its first row.
    pub y: usize,
    /// Its columns.
    pub width: usize,
    /// Its rows.
    pub height: usize,
}

impl Region {
    /// All of an image of this size.
    pub fn whole(width: usize, height: usize) -> Self {
        Self { x: 0, y: 0, width, height }
    }

    /// The number of pixels.
    pub fn area(&self) -> usize {
        self.width * self.height
    }

    /// The part that is also in `other`.
    pub fn within(&self, other: Self) -> Self {
        let (x, y) = (self.x.max(other.x), self.y.max(other.y));
        let right = self.x.saturating_add(self.width).min(other.x + other.width);
        let bottom = self.y.saturating_add(self.height).min(other.y + other.height);
        Self { x, y, width: right.saturating_sub(x), height: bottom.saturating_sub(y) }
    }

    /// The indices of its pixels in an image `stride` pixels wide.
    pub fn indices(self, stride: usize) -> impl Iterator<Item = usize> {
        (self.y..self.y + self.height)
            .flat_map(move |y| y * stride + self.x..y * stride + self.x + self.width)
    }

    /// The mean of `value` over those indices.
    pub fn mean(self, stride: usize, value: impl Fn(usize) -> f64 + Sync) -> f64 {
        self.sum_over_bands(1, |row| row.indices(stride).map(&value).sum()) / self.area() as f64
    }

    /// The sum of `value` over bands of `rows` rows. They are added in order, so threads change no bit.
    pub(super) fn sum_over_bands(self, rows: usize, value: impl Fn(Self) -> f64 + Sync) -> f64 {
        let band =
            |index| value(Self { y: self.y + index * rows, height: rows, ..self }.within(self));
        let bands = (0..self.height.div_ceil(rows)).into_par_iter();
        let least = SHARE.div_ceil(rows * self.width.max(1));
        bands.with_min_len(least).map(band).collect::<Vec<_>>().iter().sum()
    }

    /// Squares of side `size` that cover it, cut to fit.
    pub fn tiles(self, size: usize) -> impl Iterator<Item = Self> {
        (self.y..self.y + self.height).step_by(size).flat_map(move |y| {
            (self.x..self.x + self.width)
                .step_by(size)
                .map(move |x| Self { x, y, width: size, height: size }.within(self))
        })
    }
}

/// One number a pixel, row by row from the top left.
#[derive(Clone, Debug, PartialEq)]
pub struct Map {
    /// Pixels in a row.
    pub width: usize,
    /// Rows.
    pub height: usize,
    /// `width * height` values.
    pub values: Vec<f32>,
}

impl Map {
    /// A map the size of `image` whose value at each pixel index is `value(index)`.
    pub fn over(image: &Image, value: impl Fn(usize) -> f32 + Send + Sync) -> Self {
        let values = image.each_pixel(value);
        Self { width: image.width, height: image.height, values }
    }

    /// The mean over `region`.
    pub fn mean(&self, region: Region) -> f64 {
        region.mean(self.width, |index| self.values[index].into())
    }

    /// `function` of this map's value and `other`'s at each pixel.
    pub fn zip(&self, other: &Self, function: impl Fn(f32, f32) -> f32 + Sync) -> Self {
        let pairs = self.values.par_iter().zip(&other.values).with_min_len(SHARE);
        Self { values: pairs.map(|(&a, &b)| function(a, b)).collect(), ..*self }
    }

    /// Convolves with a separable kernel of odd size, repeating the edge pixels outwards.
    pub fn filter(&self, across: &[f32], down: &[f32]) -> Self {
        let Self { width, height, .. } = *self;
        // Whole rows are scaled and added, which vectorises.
        let accumulate = |row: &mut [f32], source: &[f32], weight: f32| {
            row.iter_mut().zip(source).for_each(|(sum, value)| *sum += weight * value);
        };
        let margin = across.len() / 2;
        let filter_row = |padded: &mut Vec<f32>, (y, row): (usize, &mut [f32])| {
            padded.fill(0.0);
            for (tap, &weight) in down.iter().enumerate() {
                let source = (y + tap).saturating_sub(down.len() / 2).min(height - 1);
                accumulate(
                    &mut padded[margin..margin + width],
                    &self.values[source * width..],
                    weight,
                );
            }
            let (first, last) = (padded[margin], padded[margin + width - 1]);
            padded[..margin].fill(first);
            padded[margin + width..].fill(last);
            for (tap, &weight) in across.iter().enumerate() {
                accumulate(row, &padded[tap..], weight);
            }
        };
        let mut values = vec![0.0; self.values.len()];
        let rows = values.par_chunks_mut(width).enumerate().with_min_len(SHARE.div_ceil(width));
        rows.for_each_init(|| vec![0.0; width + 2 * margin], filter_row);
        Self { width, height, values }
    }
}

/// A Gaussian kernel of `2 * radius + 1` taps that sum to 1.
pub(super) fn gaussian(deviation: f32, radius: i32) -> Vec<f32> {
    let taps = (-radius..=radius).map(|tap| (-0.5 * (tap as f32 / deviation).powi(2)).exp());
    let sum: f32 = taps.clone().sum();
    taps.map(|tap| tap / sum).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The image is large enough to be shared out among threads.
    #[test]
    fn filters_and_means_match_their_definitions() {
        let (width, height) = (203, 190);
        let value = |x: usize, y: usize| (x.min(width - 1) * 7 + y.min(height - 1).pow(2)) % 23;
        let values = each_pixel(width * height, |index| value(index % width, index / width) as f32);
        let map = Map { width, height, values };
        let filtered = map.filter(&[1.0, 0.0, 2.0], &[0.0, 0.0, 0.0, 1.0, 3.0]);
        for (index, &found) in filtered.values.iter().enumerate() {
            let (x, y) = (index % width, index / width);
            let column = |x| value(x, y + 1) + 3 * value(x, y + 2);
            assert_eq!(found, (column(x.saturating_sub(1)) + 2 * column(x + 1)) as f32);
        }
        let region = Region { x: 3, y: 5, width: 199, height: 183 };
        let sum: usize = (5..188).flat_map(|y| (3..202).map(move |x| value(x, y))).sum();
        assert_eq!(map.mean(region), sum as f64 / (199.0 * 183.0));
        assert_eq!(region.sum_over_bands(4, |band| band.area() as f64), 199.0 * 183.0);
    }
}
