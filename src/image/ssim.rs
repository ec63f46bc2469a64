//! Structural similarity (Wang, Bovik, Sheikh and Simoncelli 2004) of each channel as displayed.

use super::map::gaussian;
use super::{Image, Map, srgb_code};

/// The window's reach. Nearer the edge than this it leaves the image.
pub const RADIUS: usize = 5;

/// One channel with its local mean and mean square.
struct Channel {
    values: Map,
    mean: Map,
    mean_square: Map,
}

/// What the comparison needs of one image.
pub struct Structure([Channel; 3]);

fn window(map: &Map) -> Map {
    let kernel = gaussian(1.5, RADIUS as i32);
    map.filter(&kernel, &kernel)
}

impl Channel {
    fn of(image: &Image, channel: usize) -> Self {
        let values =
            Map::over(image, |index| srgb_code(image.pixels[index][channel].clamp(0.0, 1.0)));
        let mean_square = window(&values.zip(&values, |a, b| a * b));
        Self { mean: window(&values), mean_square, values }
    }
}

impl Structure {
    pub fn of(image: &Image) -> Self {
        Self(std::array::from_fn(|channel| Channel::of(image, channel)))
    }

    /// The similarity around each pixel: 1 where the images agree.
    pub fn similarity(&self, image: &Image) -> Map {
        const DARK: f32 = 0.01 * 0.01;
        const FLAT: f32 = 0.03 * 0.03;
        self.0.iter().enumerate().fold(Map::over(image, |_| 0.0), |sum, (channel, x)| {
            let y = Channel::of(image, channel);
            let mean_product = window(&x.values.zip(&y.values, |a, b| a * b));
            Map::over(image, |index| {
                let (mean_x, mean_y) = (x.mean.values[index], y.mean.values[index]);
                let squares = mean_x * mean_x + mean_y * mean_y;
                let variances = x.mean_square.values[index] + y.mean_square.values[index] - squares;
                let covariance = mean_product.values[index] - mean_x * mean_y;
                let luminance = (2.0 * mean_x * mean_y + DARK) / (squares + DARK);
                sum.values[index] + luminance * (2.0 * covariance + FLAT) / (variances + FLAT) / 3.0
            })
        })
    }
}
