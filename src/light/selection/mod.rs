//! The choice of which light to sample from a point.

mod power;
mod tree;
mod uniform;

pub use power::{ByPower, Fixed};
pub use tree::LightBvh;
pub use uniform::Uniformly;

use super::{Reach, Receiver};
use crate::math::simd::{Column, LaneSet, Layout, Record, record};
use crate::plugin::Kind;
use crate::sampler::SampleGroup;

/// A way of choosing among lights.
pub trait LightSelection: Send + Sync {
    /// Prepares for one scene's lights. Everything in the scene lies within `radius` of some point.
    fn prepare(&self, lights: &[Reach], radius: f32) -> Box<dyn LightPicker>;
}

impl Kind for dyn LightSelection {
    const NAME: &'static str = "light selection";
}

/// A chosen light, or none, in each lane.
#[derive(Clone, Copy, Debug)]
pub struct LightChoice<F: Layout = f32> {
    /// Its index.
    pub light: F::Uint,
    /// The probability of choosing it, or 0 if there is none.
    pub probability: F,
}
record!(LightChoice: light, probability);

/// Chooses among one scene's lights. Every light that can reach a receiver must have a probability.
pub trait LightPicker: Send + Sync {
    /// Draws a light's index, with its probability, from two independent uniform numbers.
    fn pick(&self, receiver: &Receiver, numbers: [f32; 2]) -> Option<(u32, f32)>;

    /// The same for `lanes` of a block, from the last two numbers of each group. Other lanes of `choices` may change too.
    fn pick_block(
        &self,
        lanes: LaneSet,
        receivers: &Receiver<Column>,
        numbers: &SampleGroup<Column>,
        choices: &mut LightChoice<Column>,
    ) {
        for lane in lanes {
            let SampleGroup { first, second, .. } = numbers.load(lane);
            let (light, probability) =
                self.pick(&receivers.load(lane), [first, second]).unwrap_or_default();
            choices.store(lane, LightChoice { light, probability });
        }
    }

    /// The probability that [`pick`](Self::pick) draws `light`.
    fn probability(&self, receiver: &Receiver, light: u32) -> f32;
}
