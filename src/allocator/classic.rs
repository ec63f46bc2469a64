//! The classic adaptive sampler.

use std::num::NonZeroU16;
use std::sync::Arc;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Allocator, Plan, SegmentTree};
use crate::Result;
use crate::image::Film;
use crate::plugin::{Case, Plugin};

/// Draws pixels in proportion to their relative standard error, sigma / (mu sqrt(n)). It is biased: a pixel
/// whose first samples all miss a rare bright path looks converged, and stays dark.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Classic {
    /// The samples that every pixel starts with, and that each draw adds.
    batch: NonZeroU16,
}

impl Default for Classic {
    fn default() -> Self {
        Self { batch: NonZeroU16::new(16).expect("16 is not 0") }
    }
}

impl Allocator for Classic {
    fn plan(&self, film: &Film, _done: u32, key: u64) -> Plan {
        let batch = u32::from(self.batch.get());
        let spreads: Vec<f64> = film
            .pixels
            .iter()
            .map(|tally| tally.variance().sqrt() / tally.luminance().max(f64::MIN_POSITIVE))
            .collect();
        let weight = |pixel: usize, planned: u32| {
            spreads[pixel] / f64::from((film.pixels[pixel].count + planned).max(1)).sqrt()
        };
        let mut tree = SegmentTree::new((0..spreads.len()).map(|pixel| weight(pixel, 0)));
        if !tree.total().is_normal() {
            return Plan::uniform(batch);
        }
        let (mut counts, mut generator) =
            (vec![0; spreads.len()], Xoshiro256PlusPlus::seed_from_u64(key));
        for _ in 0..counts.len() {
            let pixel = tree.draw(generator.random());
            counts[pixel] += batch;
            tree.set(pixel, weight(pixel, counts[pixel]));
        }
        Plan { passes: batch, counts, pilot: false }
    }

    fn is_unbiased(&self) -> bool {
        false
    }

    fn bytes_per_pixel(&self) -> u64 {
        // The spreads, a tree of up to four nodes a pixel, and two plans.
        (5 * size_of::<f64>() + 2 * size_of::<u32>()) as u64
    }
}

impl Plugin for Classic {
    type Kind = dyn Allocator;
    const NAME: &'static str = "classic";

    fn build(self) -> Result<Arc<dyn Allocator>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[])]
    }
}
