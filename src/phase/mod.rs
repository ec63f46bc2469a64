//! How a medium redirects the light that it scatters.

mod bubble;
mod henyey_greenstein;
mod isotropic;
mod rayleigh;
mod tabulated;
mod two_lobe;

pub use bubble::Bubble;
pub use henyey_greenstein::{HenyeyGreenstein, MeanCosine};
pub use isotropic::Isotropic;
pub use rayleigh::Rayleigh;
pub use tabulated::Tabulated;
pub use two_lobe::TwoLobe;

use crate::math::simd::{Column, LaneSet};
use crate::plugin::Kind;

/// A phase function that depends only on the angle of scattering, and is sampled exactly. So it is its
/// own density in both directions, and a sample's weight is 1.
///
/// The cosine is between the directions of travel before and after: 1 is straight on.
pub trait Phase: Send + Sync {
    /// The value per steradian. It integrates to 1 over the sphere.
    fn eval(&self, cosine: f32) -> f32;

    /// Draws a cosine from a uniform number in [0, 1).
    fn sample(&self, uniform: f32) -> f32;

    /// [`eval`](Self::eval) for `lanes` of a block. Other lanes of `values` may change too.
    fn eval_block(&self, lanes: LaneSet, cosines: &Column, values: &mut Column) {
        lanes.into_iter().for_each(|lane| values[lane] = self.eval(cosines[lane]));
    }

    /// The same for [`sample`](Self::sample).
    fn sample_block(&self, lanes: LaneSet, uniforms: &Column, cosines: &mut Column) {
        lanes.into_iter().for_each(|lane| cosines[lane] = self.sample(uniforms[lane]));
    }
}

impl Kind for dyn Phase {
    const NAME: &'static str = "phase function";
}
