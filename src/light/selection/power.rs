//! Choosing lights by their power.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{LightChoice, LightPicker, LightSelection};
use crate::Result;
use crate::light::{Reach, Receiver};
use crate::math::simd::{Column, Float, LaneSet, Record, vectorize};
use crate::plugin::{Case, Plugin};
use crate::sampler::{Piecewise, SampleGroup};

/// Chooses each light in proportion to all that it emits, wherever it is.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ByPower {}

impl LightSelection for ByPower {
    fn prepare(&self, lights: &[Reach], radius: f32) -> Box<dyn LightPicker> {
        Box::new(Fixed::new(lights.iter().map(|light| light.power(radius)).collect()))
    }
}

/// Probabilities that are the same at every receiver.
pub struct Fixed(Option<Piecewise>);

impl Fixed {
    /// Probabilities in proportion to `weights`, except that none which is above 0 is too small to be drawn.
    pub fn new(weights: Vec<f32>) -> Self {
        let total: f32 = weights.iter().sum();
        let floor = total * (0.01 / weights.len() as f32).min(1e-5);
        Self((total > 0.0).then(|| {
            Piecewise::new(
                weights
                    .into_iter()
                    .map(|weight| if weight > 0.0 { weight.max(floor) } else { 0.0 }),
            )
        }))
    }

    /// Draws an index for each lane of `mask`.
    #[inline(always)]
    pub(super) fn pick_lanes<F: Float>(&self, uniform: F, mask: F::Mask) -> LightChoice<F> {
        let Some(table) = self.0.as_ref().filter(|table| table.cells() > 1) else {
            return LightChoice {
                light: 0.into(),
                probability: f32::from(self.0.is_some()).into(),
            };
        };
        let [light, probability] = F::gather(mask, |lane| {
            let light = table.pick(uniform.lane(lane)).0;
            [f32::from_bits(light as u32), table.probability(light)]
        });
        LightChoice { light: light.to_bits(), probability }
    }
}

impl LightPicker for Fixed {
    #[inline]
    fn pick(&self, _receiver: &Receiver, [uniform, _]: [f32; 2]) -> Option<(u32, f32)> {
        let LightChoice { light, probability } = self.pick_lanes(uniform, true);
        (probability > 0.0).then_some((light, probability))
    }

    fn pick_block(
        &self,
        lanes: LaneSet,
        _receivers: &Receiver<Column>,
        numbers: &SampleGroup<Column>,
        choices: &mut LightChoice<Column>,
    ) {
        vectorize!(W => for packet in lanes.packets::<W>() {
            choices.store(packet.unmasked(), self.pick_lanes(numbers.first.load(packet), packet.mask));
        });
    }

    fn probability(&self, _receiver: &Receiver, light: u32) -> f32 {
        self.0.as_ref().map_or(0.0, |table| table.probability(light as usize))
    }
}

impl Plugin for ByPower {
    type Kind = dyn LightSelection;
    const NAME: &'static str = "power";

    fn build(self) -> Result<Arc<dyn LightSelection>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[])]
    }
}
