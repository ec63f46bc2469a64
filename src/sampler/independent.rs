//! Plain Monte Carlo.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::address::GOLDEN_RATIO;
use super::{SampleAddress, SampleGroup, SampleSource, Sampler};
use crate::Result;
use crate::math::simd::{Column, Float, LaneSet, Record, Uint, vectorize};
use crate::plugin::{Case, Plugin};

/// Independent pseudo-random numbers: the baseline that other samplers are measured against.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Independent {}

impl Independent {
    /// A counter-based generator: the rounds of `pcg4d` (Jarzynski and Olano 2020), of which it runs one more.
    #[inline(always)]
    pub(crate) fn generate_lanes<F: Float>(address: &SampleAddress<F>) -> SampleGroup<F> {
        let mut words = [address.group, address.index, address.key_low, address.key_high];
        for word in &mut words {
            *word = word.wrapping_mul(GOLDEN_RATIO).wrapping_add(0x3c6e_f35f);
        }
        for _ in 0..3 {
            for index in 0..4 {
                let [left, right] = [[1, 3], [2, 0], [0, 1], [1, 2]][index];
                words[index] = words[index].wrapping_add(words[left].wrapping_mul(words[right]));
            }
            for word in &mut words {
                *word = *word ^ (*word >> 16);
            }
        }
        SampleGroup::from_bits(words)
    }
}

impl SampleSource for Independent {
    fn allows_independent_numbers(&self) -> bool {
        true
    }

    #[inline]
    fn generate(&self, address: &SampleAddress) -> SampleGroup {
        Self::generate_lanes(address)
    }

    fn generate_block(
        &self,
        addresses: &SampleAddress<Column>,
        lanes: LaneSet,
        groups: &mut SampleGroup<Column>,
    ) {
        vectorize!(W => for packet in lanes.packets::<W>() {
            groups.store(packet, Self::generate_lanes(&addresses.load(packet)));
        });
    }
}

impl Plugin for Independent {
    type Kind = dyn Sampler;
    const NAME: &'static str = "independent";

    fn build(self) -> Result<Arc<dyn Sampler>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[])]
    }
}
