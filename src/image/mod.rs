//! Images: the film that accumulates them, their files, and the metrics that compare them.

mod blur;
mod file;
mod film;
pub mod filter;
mod flip;
mod map;
mod metric;
mod openexr;
mod pfm;
mod picture;
mod scale;
mod sharing;
mod ssim;
mod texels;
mod weight_level;

pub use blur::box_blur;
pub use file::{Encoding, Stored, linear_to_srgb, png, srgb_code};
pub use film::{Film, Tally};
pub use map::{Map, Region};
pub use metric::{ErrorUncertainty, Metric, Truth};
pub use picture::{Interpolation, Picture, Wrap};
pub use scale::Scale;
pub use sharing::{Shares, weights as sharing_weights};
pub use texels::Texels;

use crate::math::Rgb;

/// Linear RGB pixels, row by row from the top left.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    /// Pixels in a row.
    pub width: usize,
    /// Rows.
    pub height: usize,
    /// `width * height` pixels.
    pub pixels: Vec<[f32; 3]>,
}

impl Image {
    /// An image whose pixel at column `x` and row `y` is `pixel(x, y)`.
    pub fn from_fn(
        width: usize,
        height: usize,
        mut pixel: impl FnMut(usize, usize) -> Rgb,
    ) -> Self {
        let pixels = (0..width * height)
            .map(|index| pixel(index % width, index / width).to_array())
            .collect();
        Self { width, height, pixels }
    }

    /// The pixel at column `x` and row `y`.
    #[inline]
    pub fn get(&self, x: usize, y: usize) -> Rgb {
        self.pixels[y * self.width + x].into()
    }

    /// The mean of each channel.
    pub fn mean(&self) -> [f64; 3] {
        std::array::from_fn(|channel| {
            self.pixels.iter().map(|pixel| f64::from(pixel[channel])).sum::<f64>()
                / self.pixels.len() as f64
        })
    }
}
