//! A model's own test cases.

use super::Node;
use crate::error::Result;

/// A property that validation holds a model to, beyond those that every model of its kind must have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Claim {
    /// It scatters all the power that it receives, from every direction.
    Lossless,
    /// It scatters this share of the power that it receives, from every direction.
    Albedo(f32),
    /// Swapping the two directions changes its value only by the squared ratio of the indices.
    Reciprocal,
    /// The mean cosine between the directions of travel before and after scattering.
    MeanCosine(f32),
    /// An estimator's mean squared error falls at least as this power of its passes. Unless claimed, the power
    /// is -1, or -0.4 for one that is only consistent.
    Slope(f32),
    /// A biased estimator's bias vanishes as this count among its parameters grows. Validation sets the count.
    BiasVanishesWith(&'static str),
    /// A consistent estimator's only bias is blur, so it has none where light is even. That is checked ten times as finely.
    OnlyBlurs,
    /// Where light is even, a consistent estimator is off by at most this fraction, however its image drifts.
    MaxBiasInEvenLight(f32),
    /// An estimator finds the indirect light of a beam so narrow that no camera path reaches the patch that it lights.
    FindsNarrowBeams,
    /// An estimator may refuse a scene with an error that contains this text. Any other error fails validation.
    Refuses(&'static str),
    /// Every channel of a texture lies between these two values.
    Range(f32, f32),
    /// A texture's mean over space and over its uv coordinates, averaged over the channels.
    Mean(f32),
    /// A texture has no jumps.
    Continuous,
    /// A texture is continuous and has a gradient almost everywhere, so that it can be a bump map.
    Differentiable,
}

/// One set of parameters to validate.
#[derive(Clone, Debug)]
pub struct Case {
    /// The parameters, as the inside of a TOML inline table: `roughness = 0.3, tint = 1`.
    pub parameters: String,
    /// What holds for them.
    pub claims: Vec<Claim>,
}

impl Case {
    /// A case with these parameters and claims.
    pub fn new(parameters: impl Into<String>, claims: &[Claim]) -> Self {
        Self { parameters: parameters.into(), claims: claims.to_vec() }
    }

    /// The table that describes this case of the model `name`.
    pub fn node(&self, name: &str) -> Result<Node> {
        Node::from_inline_toml(&format!("{{ type = {name:?}, {} }}", self.parameters), name)
    }
}
