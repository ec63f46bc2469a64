//! Efficiency-aware roulette and splitting (Rath et al. 2022).
//!
//! The best number of paths to go on with is the square root of the variance that one adds to the image for its cost,
//! over the same ratio for the whole image. Below 1 it is a probability, and the second moment takes the variance's place.

use serde::{Deserialize, Serialize};

use super::sum::Sum;
use crate::image::{Film, Tally, box_blur};

/// The least probability of survival, and the most branches.
const FACTORS: [f32; 2] = [0.3, 16.0];
/// A cell needs so many samples to have a say. With fewer it may have missed the rare light that matters most.
const MIN_SAMPLE_COUNT: f32 = 2048.0;
/// Over the image's mean: the luminance below which error counts as absolute, and the least that a cell is taken to send.
const DARK: f64 = 0.3;
const MIN_RADIANCE: f32 = 0.05;
/// Squares are summed in this unit, so that the rare path which finds a sun still fits.
const SQUARE_UNIT: f32 = 4096.0;
/// The fraction of the pixels whose variance is cut down, so that one firefly does not end all splitting.
const OUTLIERS: f64 = 1e-3;

/// What is known of the image.
#[derive(Default, Serialize, Deserialize)]
pub struct ImageStatistics {
    /// The mean luminance. Radiance is measured in it, so that it suits fixed point.
    pub unit: f32,
    /// For each pixel, the luminance that its error is relative to.
    pub levels: Vec<f32>,
    /// The root of a sample's cost over its relative variance, once that is known.
    pub efficiency_scale: Option<f32>,
}

impl ImageStatistics {
    pub fn new(film: &Film) -> Self {
        let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let luminances: Vec<f64> = film.pixels.iter().map(Tally::luminance).collect();
        let unit = Some(mean(&luminances)).filter(|&unit| unit > 1e-30).unwrap_or(1.0);
        let levels: Vec<f64> = box_blur(&luminances, film.width, 2)
            .into_iter()
            .map(|level| level.hypot(DARK * unit))
            .collect();
        let mut variances: Vec<f64> = film
            .pixels
            .iter()
            .zip(&levels)
            .map(|(tally, level)| tally.variance() / (level * level))
            .collect();
        let kept = ((1.0 - OUTLIERS) * variances.len() as f64) as usize;
        let (_, &mut most, outliers) = variances.select_nth_unstable_by(kept, f64::total_cmp);
        outliers.fill(most);
        let costs: Vec<f64> = film
            .pixels
            .iter()
            .map(|tally| tally.cost as f64 / f64::from(tally.count.max(1)))
            .collect();
        let settled = film.pixels.iter().all(|tally| tally.count >= 4);
        Self {
            unit: unit as f32,
            levels: levels.into_iter().map(|level| level as f32).collect(),
            efficiency_scale: Some((mean(&costs) / mean(&variances)).sqrt() as f32)
                .filter(|efficiency_scale| settled && efficiency_scale.is_normal()),
        }
    }
}

/// What going on from a cell brings and costs.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RadianceCostEstimate {
    samples: Sum,
    radiance: Sum,
    squares: Sum,
    cost: Sum,
    /// The roots of the variance and of the second moment, each over the cost.
    yields: Option<[f32; 2]>,
}

impl RadianceCostEstimate {
    /// Notes one path from here, with its radiance in the picture's unit.
    #[inline]
    pub fn learn(&self, radiance: f32, cost: f32) {
        self.samples.add(1.0);
        self.radiance.add(radiance);
        self.squares.add(radiance * radiance / SQUARE_UNIT);
        self.cost.add(cost);
    }

    /// Takes on what it has learnt, if that is enough.
    pub fn update(&mut self) {
        let samples = self.samples.get();
        if samples >= MIN_SAMPLE_COUNT {
            let [mean, square, cost] =
                [&self.radiance, &self.squares, &self.cost].map(|sum| sum.get() / samples);
            let square = square * SQUARE_UNIT;
            let moments = [(square - mean * mean).max(0.0), square + MIN_RADIANCE * MIN_RADIANCE];
            *self = Self {
                yields: Some(moments.map(|moment| (moment / cost.max(1.0)).sqrt())),
                ..Self::default()
            };
        }
    }

    /// The number of paths to go on with. `worth` is the path's throughput over its pixel's level, times the picture's unit and thrift.
    #[inline]
    pub fn factor(&self, worth: f32) -> Option<f32> {
        let [splitting, roulette] = self.yields?.map(|own| own * worth);
        Some(
            if splitting > 1.0 { splitting } else { roulette.min(1.0) }
                .clamp(FACTORS[0], FACTORS[1]),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rare_sun_counts_in_full() {
        let mut cost_estimate = RadianceCostEstimate::default();
        (0..10_000)
            .for_each(|path| cost_estimate.learn(if path == 0 { 20_000.0 } else { 0.0 }, 4.0));
        cost_estimate.update();
        // The deviation is 200, and the root of the cost 2.
        approx::assert_relative_eq!(cost_estimate.factor(0.05).unwrap(), 5.0, max_relative = 1e-3);
    }
}
