//! Pixel filters. A pixel draws its samples from its filter, and the film shares them with the pixels around.

mod gaussian;
mod square;
mod tent;

pub use gaussian::Gaussian;
pub use square::Square;
pub use tent::Tent;

use crate::plugin::Kind;

/// A separable filter that is never negative and is symmetric about the pixel's centre.
pub trait Filter: Send + Sync {
    /// An offset in pixels along one axis, with the filter as its density.
    fn offset(&self, uniform: f32) -> f32;

    /// The same for each of `uniforms`.
    fn sample_offsets(&self, uniforms: &[f32], offsets: &mut [f32]) {
        offsets
            .iter_mut()
            .zip(uniforms)
            .for_each(|(offset, &uniform)| *offset = self.offset(uniform));
    }

    /// The largest offset.
    fn radius(&self) -> f32;

    /// The density of an offset that is within the radius.
    fn density(&self, offset: f32) -> f32;

    /// The density of the same point for each pixel from two before to two after.
    fn densities_around(&self, offset: f32) -> [f32; 5] {
        [-2.0, -1.0, 0.0, 1.0, 2.0].map(|step| {
            if (offset - step).abs() <= self.radius() { self.density(offset - step) } else { 0.0 }
        })
    }
}

impl dyn Filter {
    /// Draws one of a row of `pixels` in proportion to how much it counts the point at `place`. With it comes the
    /// weight of the draw: how much they all count the point.
    pub fn spread(&self, place: f32, pixels: usize, uniform: f32) -> Option<(u32, f32)> {
        let past = |reach: f32| (place + reach + 0.5).floor().min(pixels as f32) as u32;
        let weights = (past(-self.radius())..past(self.radius()))
            .map(|pixel| (pixel, self.density(place - (pixel as f32 + 0.5))));
        let (total, mut below) = (weights.clone().map(|weight| weight.1).sum::<f32>(), 0.0);
        let chosen = weights.into_iter().find(|(_, weight)| {
            below += weight;
            below > uniform * total
        });
        chosen.map(|(pixel, _)| (pixel, total))
    }
}

impl Kind for dyn Filter {
    const NAME: &'static str = "filter";
}
