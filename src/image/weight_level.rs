//! The radiance r in the weight 1 / (r² + 0.01) of relMSE, estimated from two noisy half references.
//!
//! (x - a)(x - b) w is unbiased only if w is independent of that pixel of a and b. Where noise explains
//! the variation between pixels, r is therefore the mean of the neighbours without the pixel itself.
//! Where the image has structure above its noise, r is the pixel's own value.

use glam::Vec3A;

use super::{Image, Map, Metric, Region};

/// The radius of the window whose mean replaces a pixel.
const MEAN_RADIUS: usize = 2;
/// The radius of the window over which noise and structure are compared.
const STATISTICS_RADIUS: usize = 3;
/// Mean |a - b| / 2 over mean |r - neighbours' mean| is about 1 for pure noise, and 0.5 around an
/// isolated outlier. The neighbours' fraction of the level rises from 0 to 1 over this range.
const NOISE_RATIO_RANGE: [f32; 2] = [0.55, 0.8];
/// The level stays within this many mean absolute deviations of the pixel's own value, so an isolated
/// highlight keeps its own weight.
const MAX_SHIFT: f32 = 5.0;

/// The level of each pixel, and the part of the reference's noise that remains in it.
pub struct WeightLevel {
    pub level: Image,
    /// |a - b| / 2, times the fraction of the level that comes from the pixel itself.
    noise: Image,
}

/// The mean of `value` over the pixels within `radius` of `index`, without `index` itself.
fn average_neighbors(
    image: &Image,
    index: usize,
    radius: usize,
    value: impl Fn(usize) -> Vec3A,
) -> Vec3A {
    let (column, row) = (index % image.width, index / image.width);
    let (x, y) = (column.saturating_sub(radius), row.saturating_sub(radius));
    let window = Region { x, y, width: column + radius + 1 - x, height: row + radius + 1 - y }
        .within(Region::whole(image.width, image.height));
    let neighbors = window.indices(image.width).filter(|&other| other != index);
    neighbors.fold(Vec3A::ZERO, |sum, other| sum + value(other)) / (window.area() - 1).max(1) as f32
}

impl WeightLevel {
    /// The level of the reference whose halves `a` and `b` have this `mean`.
    pub fn new([a, b]: &[Image; 2], mean: &Image) -> Self {
        let build_image = |pixels| Image { pixels, ..*mean };
        let deviations = mean.each_pixel(|index| (a.at(index) - b.at(index)).abs() / 2.0);
        if deviations.iter().all(|deviation| *deviation == Vec3A::ZERO) {
            return Self { level: mean.clone(), noise: build_image(mean.each_pixel(|_| [0.0; 3])) };
        }
        let residuals = mean.each_pixel(|index| {
            average_neighbors(mean, index, MEAN_RADIUS, |other| mean.at(other)) - mean.at(index)
        });
        let estimate = |index: usize| {
            let noise =
                average_neighbors(mean, index, STATISTICS_RADIUS, |other| deviations[other]);
            let variation =
                average_neighbors(mean, index, STATISTICS_RADIUS, |other| residuals[other].abs());
            let [low, high] = NOISE_RATIO_RANGE;
            let ratio = noise / (variation + f32::MIN_POSITIVE);
            let limit = MAX_SHIFT * noise / (residuals[index].abs() + f32::MIN_POSITIVE);
            let fraction = ((ratio - low) / (high - low)).min(limit).min(Vec3A::ONE);
            let fraction = fraction.max(Vec3A::ZERO);
            let level = mean.at(index) + fraction * residuals[index];
            (level.to_array(), ((1.0 - fraction) * deviations[index]).to_array())
        };
        let (level, noise) = mean.each_pixel(estimate).into_iter().unzip();
        Self { level: build_image(level), noise: build_image(noise) }
    }

    /// Estimates of the two biases that the level's remaining noise causes in the relMSE map `error`,
    /// where `image` is the mean of the images scored and `reference` the mean of the halves.
    ///
    /// The first is from the convexity of the weight. The second is from fireflies in the reference: they
    /// offset the light that the pixels around them lack, but lower their own weight and so drop out.
    pub fn estimate_biases(&self, error: &Map, image: &Image, reference: &Image) -> [Map; 2] {
        let get_weight = |index: usize| Metric::RelMse.weight(self.level.at(index));
        let get_relative_variance = |index: usize| {
            (self.noise.at(index) * self.noise.at(index) * get_weight(index)).min(Vec3A::ONE)
        };
        let convexity = Map::over(image, |index| {
            2.0 * error.values[index] * get_relative_variance(index).element_sum() / 3.0
        });
        let excesses = image.each_pixel(|index| {
            let inlier_weight = (1.0 - 4.0 * get_relative_variance(index)).max(Vec3A::ZERO);
            (image.at(index) - reference.at(index)) * get_weight(index).sqrt() * inlier_weight
        });
        let fireflies = Map::over(image, |index| {
            let noise = self.noise.at(index);
            let lower_level = (self.level.at(index) - noise).max(Vec3A::ZERO);
            let full_weight = Metric::RelMse.weight(lower_level).max(get_weight(index));
            let lost_light = 2.0 * noise * (full_weight - get_weight(index))
                / (full_weight.sqrt() + f32::MIN_POSITIVE);
            let excess = average_neighbors(image, index, MEAN_RADIUS, |other| excesses[other]);
            (lost_light * excess).element_sum() / 3.0
        });
        [convexity, fireflies]
    }
}
