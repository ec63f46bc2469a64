//! Accumulation of samples, in double precision.

use glam::Vec2;
use serde::{Deserialize, Serialize};

use super::Image;
use super::filter::Filter;
use super::map::each_pixel;
use super::sharing::{self, Shares, Sharing};
use crate::math::{Rgb, luminance};

/// One pixel's samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// Their sum.
    pub sum: [f64; 3],
    /// The sum of their squared luminances.
    pub squares: f64,
    /// Their number.
    pub count: u32,
    /// The counted work that they took: see [`Work::cost`](crate::walk::Work::cost).
    pub cost: u64,
}

impl Tally {
    /// Counts one more sample.
    #[inline]
    pub fn add(&mut self, sample: Rgb, cost: u64) {
        self.merge(&Self {
            sum: sample.to_array().map(f64::from),
            squares: f64::from(sample.luminance()).powi(2),
            count: 1,
            cost,
        });
    }

    /// Counts another tally's samples too.
    #[inline]
    pub fn merge(&mut self, other: &Self) {
        self.sum = std::array::from_fn(|channel| self.sum[channel] + other.sum[channel]);
        self.squares += other.squares;
        self.count += other.count;
        self.cost += other.cost;
    }

    /// The mean of the samples, or black if there are none.
    pub fn mean(&self) -> [f64; 3] {
        self.sum.map(|sum| sum / f64::from(self.count.max(1)))
    }

    /// The mean luminance.
    pub fn luminance(&self) -> f64 {
        luminance(self.mean())
    }

    /// The sample variance of the luminance: that of one sample, not of their mean.
    pub fn variance(&self) -> f64 {
        let count = f64::from(self.count);
        ((self.squares - count * self.luminance().powi(2)) / (count - 1.0).max(1.0)).max(0.0)
    }
}

/// The samples of a render so far.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Film {
    /// Pixels in a row.
    pub width: usize,
    /// Rows.
    pub height: usize,
    /// The camera samples that make the image, row by row.
    pub pixels: Vec<Tally>,
    /// Samples that only tell an allocator where the noise is. Empty until it asks for some.
    pub pilot: Vec<Tally>,
    /// What light paths have sent to each pixel. Empty until one does.
    splats: Vec<[f64; 3]>,
    light_paths: u64,
    /// What the pixels give each other, if their filters overlap.
    sharing: Option<Sharing>,
}

impl Film {
    /// An empty film whose pixels keep their samples to themselves.
    pub fn new(width: usize, height: usize) -> Self {
        let (pixels, pilot) = (vec![Tally::default(); width * height], Vec::new());
        Self { width, height, pixels, pilot, splats: Vec::new(), light_paths: 0, sharing: None }
    }

    /// An empty film whose pixels share samples that are drawn from `filter`.
    pub fn with_filter(width: usize, height: usize, filter: &dyn Filter) -> Self {
        Self { sharing: Sharing::new(filter, [width, height]), ..Self::new(width, height) }
    }

    /// The pilot's tallies or the image's, and their shares if they have any.
    pub fn tallies(&mut self, pilot: bool) -> (&mut [Tally], &mut [Shares]) {
        if pilot {
            self.pilot.resize(self.pixels.len(), Tally::default());
            return (&mut self.pilot, &mut []);
        }
        (&mut self.pixels, self.sharing.as_mut().map_or(&mut [], |sharing| &mut sharing.shares))
    }

    /// Adds a light path's contribution to the mean of the image. `filter` has drawn `pixel` for it, `offset` away.
    #[inline]
    pub fn splat(&mut self, filter: &dyn Filter, pixel: usize, offset: Vec2, value: [f32; 3]) {
        if self.sharing.is_none() {
            return self.add_splat(pixel, value.map(f64::from));
        }
        let (size, place) = ([self.width, self.height], [pixel % self.width, pixel / self.width]);
        let weights = sharing::weights(filter, size, place, offset);
        for (slot, pixel) in sharing::around(size, pixel) {
            self.add_splat(pixel, value.map(|value| f64::from(value * weights[slot])));
        }
    }

    #[inline]
    fn add_splat(&mut self, pixel: usize, value: [f64; 3]) {
        self.splats.resize(self.pixels.len(), [0.0; 3]);
        self.splats[pixel].iter_mut().zip(value).for_each(|(sum, value)| *sum += value);
    }

    /// Multiplies all splats so far by `factor`.
    pub fn scale_splats(&mut self, factor: f64) {
        if factor != 1.0 {
            self.splats.as_flattened_mut().iter_mut().for_each(|sum| *sum *= factor);
        }
    }

    /// Counts the light paths that could have splatted.
    pub fn count_light_paths(&mut self, count: u64) {
        self.light_paths += count;
    }

    /// Pools the image's samples of another film of the same size.
    pub fn merge(&mut self, other: &Self) {
        self.pixels.iter_mut().zip(&other.pixels).for_each(|(own, other)| own.merge(other));
        other.splats.iter().enumerate().for_each(|(pixel, &value)| self.add_splat(pixel, value));
        if let Some((own, added)) = self.sharing.as_mut().zip(other.sharing.as_ref()) {
            let added = added.shares.iter().zip(&other.pixels);
            let own = own.shares.iter_mut().zip(&self.pixels);
            own.zip(added).for_each(|((shares, tally), added)| shares.merge(tally, added));
        }
        self.light_paths += other.light_paths;
    }

    /// Whether its buffers fit its size, as they may not if it was read from a damaged file.
    pub fn is_consistent(&self) -> bool {
        let pixels = self.pixels.len();
        self.width.checked_mul(self.height) == Some(pixels)
            && [self.pilot.len(), self.splats.len()]
                .iter()
                .all(|length| [0, pixels].contains(length))
            && self.sharing.as_ref().is_none_or(|sharing| sharing.fits([self.width, self.height]))
    }

    /// Camera samples in each pixel, the pilot's included.
    pub fn sample_counts(&self) -> Vec<u32> {
        self.pixels
            .iter()
            .enumerate()
            .map(|(pixel, tally)| {
                tally.count + self.pilot.get(pixel).map_or(0, |pilot| pilot.count)
            })
            .collect()
    }

    /// The estimate of the image.
    pub fn image(&self) -> Image {
        let splat_weight = self.pixels.len() as f64 / self.light_paths.max(1) as f64;
        let count = self.pixels.len();
        let shared = self.sharing.as_ref().map(|sharing| {
            (sharing, each_pixel(count, |pixel| sharing.level(&self.pixels, pixel)))
        });
        let pixel = |index: usize| {
            let mean = match &shared {
                Some((sharing, levels)) => sharing.estimate(&self.pixels, levels, index),
                None => self.pixels[index].mean(),
            };
            let splat = self.splats.get(index).unwrap_or(&[0.0; 3]);
            std::array::from_fn(|channel| (mean[channel] + splat_weight * splat[channel]) as f32)
        };
        Image { width: self.width, height: self.height, pixels: each_pixel(count, pixel) }
    }
}
