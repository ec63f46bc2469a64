//! The errors of an image against a reference.
//!
//! A reference is two independent halves, a and b. The product (x - a)(x - b) has the expectation of
//! (x - truth)², so squared errors come without the reference's own noise. The weight of relMSE is kept
//! independent of that noise as far as the image allows, and its remaining bias is estimated.

use glam::Vec3A;
use serde::{Deserialize, Serialize};

use super::flip::Appearance;
use super::ssim::{self, Structure};
use super::weight_level::WeightLevel;
use super::{Image, Map, Region};
use crate::error::{Result, require};
use crate::stats::{PowerSums, ShotNoise};

/// Keeps relative errors finite where the reference is black.
const BLACK_GUARD: f32 = 0.01;
/// Noise is summed over tiles this wide before it is squared, since filters correlate neighbours.
const TILE: usize = 4;
/// The limit on [`Truth::measure_disagreement`]. Normal noise of 60% in each half reaches it, and so do
/// fireflies that hold a third of the light.
const MAX_DISAGREEMENT: f64 = 1.0 / 3.0;
/// An error is resolved if it is this many standard deviations of the reference's part above 0.
const RESOLUTION_DEVIATIONS: f64 = 3.0;

/// A way to score an image. Each is a mean over pixels and channels, with none left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Metric {
    /// (x - r)² / (r² + 0.01).
    RelMse,
    /// (x - r)².
    Mse,
    /// The root of the MSE.
    Rmse,
    /// |x - r|.
    Mae,
    /// |x - r| / (|x| + |r| + 0.01).
    Smape,
    /// Structural similarity, clamped and sRGB-encoded. 1 is best.
    Ssim,
    /// Perceived difference, clamped.
    Flip,
}

impl Metric {
    /// Every metric.
    pub const ALL: [Self; 7] =
        [Self::RelMse, Self::Mse, Self::Rmse, Self::Mae, Self::Smape, Self::Ssim, Self::Flip];

    /// Its name in print.
    pub fn name(self) -> &'static str {
        match self {
            Self::RelMse => "relMSE",
            Self::Mse => "MSE",
            Self::Rmse => "RMSE",
            Self::Mae => "MAE",
            Self::Smape => "SMAPE",
            Self::Ssim => "SSIM",
            Self::Flip => "FLIP",
        }
    }

    /// The mean of this metric's `map` over `region`. SSIM leaves out pixels whose window crosses the
    /// image's edge, if there are others.
    pub fn mean(self, map: &Map, region: Region) -> f64 {
        let [width, height] =
            [map.width, map.height].map(|size| size.saturating_sub(2 * ssim::RADIUS));
        let inner = region.within(Region { x: ssim::RADIUS, y: ssim::RADIUS, width, height });
        map.mean(if self == Self::Ssim && inner.area() > 0 { inner } else { region })
    }

    /// The score, given that mean.
    pub fn finish(self, mean: f64) -> f64 {
        if self == Self::Rmse && !mean.is_nan() { mean.max(0.0).sqrt() } else { mean }
    }

    /// What multiplies a squared error where the reference is `level`.
    #[inline]
    pub fn weight(self, level: Vec3A) -> Vec3A {
        if self == Self::RelMse { (level * level + BLACK_GUARD).recip() } else { Vec3A::ONE }
    }
}

impl Image {
    /// Blackens each pixel that holds a NaN or an infinity, and counts them.
    pub fn blacken_non_finite(&mut self) -> usize {
        let broken =
            self.pixels.iter_mut().filter(|pixel| !pixel.iter().all(|value| value.is_finite()));
        broken.map(|pixel| *pixel = [0.0; 3]).count()
    }

    /// The mean of at least one image, all of one size.
    pub fn mean_of(images: &[Self]) -> Self {
        let share = (images.len() as f32).recip();
        let mean = |index| images.iter().map(|image| image.at(index) * share).sum::<Vec3A>().into();
        Self { pixels: images[0].each_pixel(mean), ..images[0] }
    }

    /// The channels of the pixel at `index`.
    #[inline]
    pub(super) fn at(&self, index: usize) -> Vec3A {
        self.pixels[index].into()
    }

    fn check_size(&self, image: &Self) -> Result<()> {
        let Self { width, height, .. } = *self;
        require(
            (image.width, image.height) == (width, height),
            format_args!(
                "it is {} x {}, but the reference is {width} x {height}",
                image.width, image.height
            ),
        )
    }
}

/// What the reference leaves unknown about a squared error.
#[derive(Clone, Copy, Debug, Default)]
pub struct ErrorUncertainty {
    /// The noise of (x - a)(x - b) that comes from a and b.
    pub noise: ShotNoise,
    /// The estimated size of the bias from noise in the weight of relMSE.
    pub weight_bias: f64,
}

impl ErrorUncertainty {
    /// Both parts as one variance, with the allowance for skewness. The bias counts as uniform within ± its size.
    pub fn get_variance(&self) -> f64 {
        self.noise.get_equivalent_variance() + self.weight_bias.powi(2) / 3.0
    }

    /// The smallest error that the reference can distinguish from 0.
    pub fn get_resolution(&self) -> f64 {
        RESOLUTION_DEVIATIONS * (self.noise.variance + self.weight_bias.powi(2) / 3.0).sqrt()
    }
}

/// A reference, ready to score images of its size.
pub struct Truth {
    halves: [Image; 2],
    mean: Image,
    weight_level: WeightLevel,
    structure: Structure,
    appearance: Appearance,
}

impl Truth {
    /// A reference from two independent renders. An image taken as exact is both its halves.
    pub fn new(a: Image, b: Image) -> Result<Self> {
        a.check_size(&b)?;
        let halves = [a, b];
        let mean = Image::mean_of(&halves);
        Ok(Self {
            weight_level: WeightLevel::new(&halves, &mean),
            structure: Structure::of(&mean),
            appearance: Appearance::of(&mean),
            halves,
            mean,
        })
    }

    /// The mean of the halves.
    pub fn image(&self) -> &Image {
        &self.mean
    }

    /// The two halves.
    pub fn halves(&self) -> &[Image; 2] {
        &self.halves
    }

    /// Fails unless `image` can be scored.
    pub fn check_size(&self, image: &Image) -> Result<()> {
        self.mean.check_size(image)
    }

    /// Each pixel's part in `metric`.
    pub fn map(&self, metric: Metric, image: &Image) -> Map {
        let [a, b] = &self.halves;
        let error = |index: usize| (image.at(index) - self.mean.at(index)).abs();
        match metric {
            Metric::RelMse | Metric::Mse | Metric::Rmse => {
                self.product(metric, [image, a], [image, b])
            }
            Metric::Mae => self.channel_mean(error),
            Metric::Smape => self.channel_mean(|index| {
                error(index) / (image.at(index).abs() + self.mean.at(index).abs() + BLACK_GUARD)
            }),
            Metric::Ssim => self.structure.similarity(image),
            Metric::Flip => self.appearance.difference(image),
        }
    }

    /// The product of two differences of images, weighted as a squared `metric` weights it.
    pub fn product(&self, metric: Metric, first: [&Image; 2], second: [&Image; 2]) -> Map {
        self.channel_mean(|index| {
            step(first, index) * step(second, index) * self.get_weight(metric, index)
        })
    }

    /// Σ|a - b| / Σ(|a| + |b|) over `region`: 0 for equal halves, 1 if no pixel is lit in both, and NaN if
    /// both are black.
    pub fn measure_disagreement(&self, region: Region) -> f64 {
        let [a, b] = &self.halves;
        let average = |channels: &(dyn Fn(usize) -> Vec3A + Sync)| {
            region.mean(a.width, |index| channels(index).as_dvec3().element_sum())
        };
        average(&|index| step([a, b], index).abs())
            / average(&|index| a.at(index).abs() + b.at(index).abs())
    }

    /// Whether the halves disagree so much in `region` that their difference does not measure their noise.
    pub fn is_too_noisy(&self, region: Region) -> bool {
        self.measure_disagreement(region) > MAX_DISAGREEMENT
    }

    /// Whether both halves are black in every pixel. Their variance is then 0, whatever light they missed.
    pub fn is_black(&self) -> bool {
        self.measure_disagreement(Region::whole(self.mean.width, self.mean.height)).is_nan()
    }

    /// The uncertainty that the reference leaves in the mean of a squared `metric` over each of `regions`.
    /// `image` is the mean of the images scored, and `error` the mean of their maps. Repeats cannot
    /// show this uncertainty, since they all have the same reference.
    ///
    /// With noise n in each half and a bias β, the variance is 2β²n² + n⁴ a pixel: the expectation of
    /// (image - reference)² (a - b)². The two factors are read at neighbouring pixels, or a firefly
    /// in one half would count with its fourth power.
    pub fn estimate_uncertainties(
        &self,
        metric: Metric,
        image: &Image,
        error: &Map,
        regions: &[Region],
    ) -> Vec<ErrorUncertainty> {
        let [a, b] = &self.halves;
        let get_scaled_difference = |images, index: usize| {
            (step(images, index) * self.get_weight(metric, index).sqrt()).as_dvec3()
        };
        let get_term = |index: usize| {
            let neighbor = (index ^ 1).min(image.pixels.len() - 1);
            get_scaled_difference([image, &self.mean], neighbor)
                .dot(get_scaled_difference([a, b], index))
                / 3.0
        };
        let biases = (metric == Metric::RelMse)
            .then(|| self.weight_level.estimate_biases(error, image, &self.mean));
        let estimate = |&region: &Region| ErrorUncertainty {
            noise: self.estimate_noise_of_mean(region, get_term),
            weight_bias: biases.iter().flatten().map(|bias| bias.mean(region).abs()).sum(),
        };
        regions.iter().map(estimate).collect()
    }

    /// Why the reference cannot resolve the relMSE of `image`, whose map is `error`, if it cannot.
    pub fn diagnose_relmse(&self, image: &Image, error: &Map) -> Option<String> {
        let whole = Region::whole(image.width, image.height);
        if self.is_black() {
            return Some("both references are black".to_owned());
        }
        if self.is_too_noisy(whole) {
            let percentage = 100.0 * self.measure_disagreement(whole);
            return Some(format!("the references disagree on {percentage:.0}% of the light"));
        }
        let resolution =
            self.estimate_uncertainties(Metric::RelMse, image, error, &[whole])[0].get_resolution();
        (error.mean(whole) < resolution)
            .then(|| format!("the references' noise hides any value under {resolution:.1e}"))
    }

    /// The noise of the reference's mean over `region`, with the channels mixed by `weights`.
    pub fn estimate_color_noise(&self, weights: [f32; 3], region: Region) -> ShotNoise {
        let halves = self.halves.each_ref();
        self.estimate_noise_of_mean(region, |index| {
            (Vec3A::from(weights) * step(halves, index)).as_dvec3().element_sum() / 2.0
        })
    }

    /// The noise of the mean over `region` of `term`, whose expectation is 0. The variance is the larger
    /// of those from single pixels and from tiles, since a few tiles can sum to nearly 0 by chance.
    fn estimate_noise_of_mean(
        &self,
        region: Region,
        term: impl Fn(usize) -> f64 + Sync,
    ) -> ShotNoise {
        let scale = (region.area() as f64).recip();
        let get_terms = |region: Region| region.indices(self.mean.width).map(&term);
        let get_square = |tile| (get_terms(tile).sum::<f64>() * scale).powi(2);
        let tile_variance =
            region.sum_over_bands(TILE, |band| band.tiles(TILE).map(get_square).sum());
        let mut sums = PowerSums::default();
        sums.extend(get_terms(region));
        let noise = sums.to_shot_noise(scale);
        ShotNoise { variance: noise.variance.max(tile_variance), ..noise }
    }

    #[inline]
    fn get_weight(&self, metric: Metric, index: usize) -> Vec3A {
        metric.weight(self.weight_level.level.at(index))
    }

    fn channel_mean(&self, channels: impl Fn(usize) -> Vec3A + Sync) -> Map {
        Map::over(&self.mean, |index| channels(index).element_sum() / 3.0)
    }
}

#[inline]
fn step([to, from]: [&Image; 2], index: usize) -> Vec3A {
    to.at(index) - from.at(index)
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;
    use rand::rngs::SmallRng;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::math::Rgb;

    fn score(metric: Metric, image: &Image, truth: &Truth) -> f64 {
        let whole = Region::whole(image.width, image.height);
        metric.finish(metric.mean(&truth.map(metric, image), whole))
    }

    fn row(values: &[f32]) -> Image {
        Image::from_fn(values.len(), 1, |x, _| Rgb::splat(values[x]))
    }

    /// The expected values are those of NumPy, scikit-image 0.26 and NVIDIA's flip-evaluator 1.7.
    #[test]
    fn every_metric_matches_an_independent_implementation() {
        let level = |x: usize, y: usize, c: usize| {
            ((x / 8 + y / 5 + c) % 4) as f32 * 0.35 + x as f32 / 96.0
        };
        let noisy = |x: usize, y: usize, c: usize| {
            let speck = if x * y % 17 == 3 { 0.3 } else { 0.0 };
            level(x, y, c) * (0.6 + ((x * 7 + y * 13 + c * 5) % 11) as f32 / 12.5) + speck
        };
        let reference = Image::from_fn(48, 40, |x, y| [0, 1, 2].map(|c| level(x, y, c)).into());
        let image = Image::from_fn(48, 40, |x, y| [0, 1, 2].map(|c| noisy(x, y, c)).into());
        let truth = Truth::new(reference.clone(), reference).unwrap();
        let expected =
            [0.102_607, 0.053_968, 0.232_310, 0.176_120, 0.115_768, 0.765_589, 0.179_417];
        for (metric, expected) in Metric::ALL.into_iter().zip(expected) {
            assert_relative_eq!(score(metric, &image, &truth), expected, max_relative = 1e-4);
        }
    }

    #[test]
    fn opposite_errors_do_not_cancel_and_black_is_finite() {
        let truth = Truth::new(row(&[0.0, 0.0]), row(&[0.0, 0.0])).unwrap();
        let scores = Metric::ALL.map(|metric| score(metric, &row(&[1.0, -1.0]), &truth));
        assert_eq!(scores[..4], [100.0, 1.0, 1.0, 1.0]);
        assert!(scores.iter().all(|score| score.is_finite()));
    }

    #[test]
    fn the_noise_of_the_halves_cancels() {
        // Over these pixels the halves' errors of 3 take every pair of signs.
        let truth = Truth::new(row(&[3.0, 3.0, -3.0, -3.0]), row(&[3.0, -3.0, 3.0, -3.0])).unwrap();
        assert_eq!(score(Metric::Mse, &row(&[0.5; 4]), &truth), 0.25);
    }

    /// A gradient from 0.2 to 0.6, times `sample_factor` in each pixel.
    fn build_gradient(mut sample_factor: impl FnMut() -> f32) -> Image {
        Image::from_fn(128, 128, |x, _| Rgb::splat((0.2 + x as f32 / 320.0) * sample_factor()))
    }

    /// Each half has 50%, 25% or 12.5% noise, and the image 25%.
    #[test]
    fn relmse_does_not_depend_on_dense_noise_in_the_reference() {
        let mut random = SmallRng::seed_from_u64(0);
        // A gamma distribution of mean 1 and variance 1 / shape.
        let mut render = |shape: usize| {
            build_gradient(|| {
                (0..shape).map(|_| -random.random::<f32>().ln()).sum::<f32>() / shape as f32
            })
        };
        let (image, exact) = (render(16), build_gradient(|| 1.0));
        let expected = score(Metric::RelMse, &image, &Truth::new(exact.clone(), exact).unwrap());
        for shape in [4, 16, 64] {
            let truth = Truth::new(render(shape), render(shape)).unwrap();
            assert_relative_eq!(
                score(Metric::RelMse, &image, &truth),
                expected,
                max_relative = 0.1
            );
        }
    }

    /// A fifth of the light reaches the reference only as fireflies, whose own weights hide them.
    #[test]
    fn an_error_that_fireflies_in_the_reference_cause_is_unresolved() {
        let mut random = SmallRng::seed_from_u64(0);
        let mut render = || build_gradient(|| 0.8 + 100.0 * f32::from(random.random_bool(0.002)));
        let (truth, image) = (Truth::new(render(), render()).unwrap(), build_gradient(|| 1.0));
        let (error, whole) = (truth.map(Metric::RelMse, &image), Region::whole(128, 128));
        let uncertainty = truth.estimate_uncertainties(Metric::RelMse, &image, &error, &[whole])[0];
        assert!(!truth.is_too_noisy(whole) && error.mean(whole) > 0.03);
        assert!(error.mean(whole) < uncertainty.get_resolution(), "{uncertainty:?}");
    }

    #[test]
    fn non_finite_pixels_are_counted() {
        let mut image = row(&[1.0, f32::NAN, f32::INFINITY]);
        assert_eq!((image.blacken_non_finite(), image), (2, row(&[1.0, 0.0, 0.0])));
    }
}
