//! Adaptive sampling without bias (after Kirk and Arvo 1991).
//!
//! A share of the passes goes to a pilot, whose samples stay out of the image. All counts follow from the
//! pilot alone, so each pixel is the mean of a number of samples that those samples had no say in. It also
//! lets a pixel keep one unbroken, well-stratified sequence, and make up for having been undersampled.

use std::sync::Arc;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Allocator, Plan};
use crate::error::{Result, require};
use crate::image::{Film, Tally, box_blur};
use crate::plugin::{Case, Fraction, Plugin, Positive};

/// Gives each pixel samples in proportion to its relative standard deviation, which minimises the relative
/// MSE. It is unbiased, since it learns from pilot samples that the image does not use.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Adaptive {
    /// The pilot's share of the samples.
    pilot: Fraction,
    /// The luminance below which error counts as absolute, not relative.
    dark: Positive,
    /// Favours pixels whose samples take little counted work. That is best for a time budget, but not for a number of samples.
    by_work: bool,
}

impl Default for Adaptive {
    fn default() -> Self {
        Self { pilot: Fraction(0.06), dark: Positive(0.1), by_work: false }
    }
}

/// Passes that every pixel gets before anything is known.
const UNIFORM_PASSES: u32 = 8;
/// The least that a pixel gets, over the mean, in case the pilot has missed its noise.
const LEAST_RATE: f64 = 0.35;

impl Allocator for Adaptive {
    fn plan(&self, film: &Film, done: u32, _key: u64) -> Plan {
        if done < UNIFORM_PASSES {
            return Plan::uniform(UNIFORM_PASSES);
        }
        if film.pilot.is_empty() {
            return Plan { pilot: true, ..Plan::uniform(4) };
        }
        let piloted = film.pilot.iter().map(|tally| f64::from(tally.count)).sum::<f64>()
            / film.pilot.len() as f64;
        let pilot = piloted < f64::from(self.pilot.0) * f64::from(done);
        let passes = if pilot { (piloted / 4.0) as u32 + 1 } else { done / 4 };
        let rates = self.rates(film);
        // The pilot is spread more evenly, since it must also find the noise that it has not yet seen.
        let rates: Vec<f64> =
            if pilot { rates.into_iter().map(f64::sqrt).collect() } else { rates };
        Plan {
            passes,
            counts: top_up(if pilot { &film.pilot } else { &film.pixels }, &rates, passes),
            pilot,
        }
    }

    fn is_unbiased(&self) -> bool {
        true
    }

    fn bytes_per_pixel(&self) -> u64 {
        // The pilot, the buffers of `rates`, and two plans.
        (size_of::<Tally>() + 12 * size_of::<f64>() + 2 * size_of::<u32>()) as u64
    }
}

impl Adaptive {
    /// The defaults for a time budget.
    pub fn by_work() -> Self {
        Self { by_work: true, ..Self::default() }
    }

    /// Numbers in proportion to the samples that each pixel should have.
    fn rates(&self, film: &Film) -> Vec<f64> {
        let each = |value: fn(&Tally) -> f64| film.pilot.par_iter().map(value).collect::<Vec<_>>();
        let blur = |values: &[f64], radius| box_blur(values, film.width, radius);
        // Less its standard error, so that one lucky sample does not pass for a bright pixel, whose error matters less.
        let means = each(|tally| {
            (tally.luminance() - (tally.variance() / f64::from(tally.count.max(1))).sqrt()).max(0.0)
        });
        let variances = each(Tally::variance);
        // A few samples say little of rare bright paths, so a pixel also borrows from its neighbours.
        let pooled = [1, 3, 8].map(|radius| blur(&variances, radius));
        // Where all light comes by such paths, only a wide mean tells how bright it is.
        let (sure, plain) = (blur(&means, 2), each(Tally::luminance));
        let (near, wide) = (blur(&plain, 2), blur(&plain, 8));
        let costs = self
            .by_work
            .then(|| blur(&each(|tally| tally.cost as f64 / f64::from(tally.count.max(1))), 1));
        let rate = |pixel: usize| {
            let [close, around, far] = pooled.each_ref().map(|pooled| pooled[pixel]);
            let variance = 0.3 * variances[pixel] + 0.4 * close + 0.2 * around + 0.1 * far;
            let level = sure[pixel].max(0.5 * means[pixel]).max(0.7 * near[pixel].min(wide[pixel]));
            let scale = level.powi(2) + f64::from(self.dark.0).powi(2);
            (variance / (scale * costs.as_ref().map_or(1.0, |costs| costs[pixel].max(1.0)))).sqrt()
        };
        let rates: Vec<f64> = (0..means.len()).into_par_iter().map(rate).collect();
        let least = (LEAST_RATE * rates.iter().sum::<f64>() / rates.len() as f64)
            .max(f64::MIN_POSITIVE.sqrt());
        rates.into_iter().map(|rate| rate.max(least)).collect()
    }
}

/// The samples to add, `passes` a pixel on average, that bring the counts nearest to proportion with `rates`.
fn top_up(tallies: &[Tally], rates: &[f64], passes: u32) -> Vec<u32> {
    let budget = f64::from(passes) * rates.len() as f64;
    let pixels = || tallies.iter().map(|tally| f64::from(tally.count)).zip(rates);
    // Pixels that are already past the level take no part, which lowers it for the rest.
    let mut level = f64::INFINITY;
    for _ in 0..6 {
        let (have, want) = pixels()
            .filter(|&(count, rate)| count < level * rate)
            .fold((0.0, 0.0), |sums, (count, rate)| (sums.0 + count, sums.1 + rate));
        level = (have + budget) / want;
    }
    let shortfalls = || pixels().map(|(count, rate)| (level * rate - count).max(0.0));
    let (scale, mut owed) = (budget / shortfalls().sum::<f64>(), 0.5);
    let rounded = shortfalls().map(|shortfall| {
        owed += shortfall * scale;
        let count = owed as u32;
        owed -= f64::from(count);
        count
    });
    rounded.collect()
}

impl Plugin for Adaptive {
    type Kind = dyn Allocator;
    const NAME: &'static str = "adaptive";

    fn build(self) -> Result<Arc<dyn Allocator>> {
        require(self.pilot.0 <= 0.5, "`pilot` cannot exceed 0.5")?;
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[]), Case::new("by_work = true", &[])]
    }
}
