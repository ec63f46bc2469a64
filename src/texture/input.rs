//! A model's parameter that may be a constant or a texture.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::{Lookup, Texture, TextureBlock};
use crate::error::{Error, Result};
use crate::math::simd::{Column, LaneSet, Record, vectorize};
use crate::math::{Rgb, Spectrum};
use crate::plugin::{Color, Fraction, Model, Value, with_node};

/// A colour, or a texture of colours.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Input {
    /// The same everywhere.
    Constant(Color),
    /// Looked up at each point.
    Texture(Model<dyn Texture>),
}

impl Input {
    /// A constant grey.
    pub const fn grey(value: f32) -> Self {
        Self::Constant(Color::grey(value))
    }

    /// The colour at a place.
    #[inline]
    pub fn at(&self, place: &(impl Lookup + ?Sized)) -> Rgb {
        match self {
            Self::Constant(color) => color.0,
            Self::Texture(texture) => place.lookup(&**texture),
        }
    }

    /// The same as [`Texture::eval_block`].
    pub fn eval_block(&self, points: &TextureBlock, lanes: LaneSet, colors: &mut Spectrum<Column>) {
        match self {
            Self::Constant(color) => vectorize!(W => for packet in lanes.packets::<W>() {
                colors.store(packet, Spectrum::from_fn(|_| color.0.into()));
            }),
            Self::Texture(texture) => texture.eval_block(points, lanes, colors),
        }
    }
}

impl<'de> Deserialize<'de> for Input {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        with_node(deserializer, |node| match node.value {
            Value::Text(_) | Value::Table(_) => Model::from_node(node).map(Self::Texture),
            _ => node.read().map(Self::Constant),
        })
    }
}

/// An [`Input`] that is a share of light. A constant above 1 would create energy, and is refused.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Input")]
pub struct Reflectance(Input);

impl Reflectance {
    /// A constant grey.
    pub const fn grey(value: f32) -> Self {
        Self(Input::grey(value))
    }
}

impl TryFrom<Input> for Reflectance {
    type Error = Error;

    fn try_from(input: Input) -> Result<Self> {
        if let Input::Constant(color) = &input {
            Fraction::try_from(color.0.max_channel())?;
        }
        Ok(Self(input))
    }
}

impl std::ops::Deref for Reflectance {
    type Target = Input;

    #[inline]
    fn deref(&self) -> &Input {
        &self.0
    }
}
