//! Multi-jittered sampling (Chiu, Shirley and Wang 1994), shuffled anew for each pair of dimensions.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Independent, SampleAddress, SampleGroup, SampleSource, Sampler};
use crate::error::{Result, require};
use crate::math::{BELOW_ONE, derive_key};
use crate::plugin::{Case, Plugin};

/// Jittered grids. Each run of `strata` x `strata` samples covers every pair of dimensions with one
/// sample a cell, and every single dimension with one a stripe.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Stratified {
    /// Cells along each side of the grid: a power of two up to 1024.
    strata: u32,
}

impl Default for Stratified {
    fn default() -> Self {
        Self { strata: 8 }
    }
}

impl SampleSource for Stratified {
    fn allows_independent_numbers(&self) -> bool {
        true
    }

    fn generate(&self, address: &SampleAddress) -> SampleGroup {
        let SampleGroup { x, y, first, second } = Independent {}.generate(address);
        let (mut pairs, index, bits) =
            ([[x, y], [first, second]], address.index, self.strata.ilog2());
        let run = derive_key(
            !address.key(),
            u64::from(index >> (2 * bits)) << 32 | u64::from(address.group),
        );
        for (pair, jitter) in pairs.iter_mut().enumerate() {
            let key = derive_key(run, pair as u64);
            let cell = shuffle(index, 2 * bits, key);
            let (column, row) = (cell % self.strata, cell / self.strata);
            let place = |coarse: u32, other: u32, axis: u32, jitter: f32| {
                let fine = shuffle(other, bits, derive_key(key, u64::from(2 * coarse + axis)));
                (((coarse << bits | fine) as f32 + jitter) / (1 << (2 * bits)) as f32)
                    .min(BELOW_ONE)
            };
            let [x, y] = *jitter;
            *jitter = [place(column, row, 0, x), place(row, column, 1, y)];
        }
        let [[x, y], [first, second]] = pairs;
        SampleGroup { x, y, first, second }
    }
}

/// A permutation of the low `bits` bits. Each step is invertible, and the last makes every value equally likely.
fn shuffle(value: u32, bits: u32, key: u64) -> u32 {
    let mask = (1 << bits) - 1;
    let round = |value: u32, key: u64| {
        let value = (value ^ (key >> 10) as u32).wrapping_mul(key as u32 | 1) & mask;
        value ^ value >> bits.div_ceil(2)
    };
    round(round(value, key), key >> 22).wrapping_add((key >> 44) as u32) & mask
}

impl Plugin for Stratified {
    type Kind = dyn Sampler;
    const NAME: &'static str = "stratified";

    fn build(self) -> Result<Arc<dyn Sampler>> {
        require(
            self.strata.is_power_of_two() && self.strata <= 1024,
            "`strata` must be a power of two up to 1024",
        )?;
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        ["", "strata = 1", "strata = 32"].map(|parameters| Case::new(parameters, &[])).into()
    }
}
