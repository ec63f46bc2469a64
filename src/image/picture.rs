//! An image as a model's parameter, and lookups between its pixels.

use std::rc::Rc;

use glam::{Vec2, Vec3A};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::{Encoding, Image, Stored};
use crate::error::{Result, require};
use crate::geometry::file::Gltf;
use crate::math::simd::{Float, Uint, Vector};
use crate::math::{Rgb, Spectrum};
use crate::plugin::{Color, FilePath, Loader, with_node};

/// An image file, or its rows written out from the top: `[[1, 0], [0, [1, 0.5, 0]]]`.
#[derive(JsonSchema)]
#[serde(untagged)]
pub enum Picture {
    /// EXR, Radiance HDR, PNG or JPEG.
    File(FilePath),
    /// Linear values.
    Rows(Vec<Vec<Color>>),
    /// One of the images of a glTF model.
    Inside(Inside),
}

/// One of the images of a glTF model.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Inside {
    /// The glTF or GLB file.
    model: FilePath,
    /// The image, counted from 0.
    index: u32,
}

impl Inside {
    /// The image's file.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        let open = || Gltf::open(&self.model).map(Rc::new);
        Loader::current().shared(&self.model.to_string_lossy(), open)?.image(self.index)
    }
}

impl<'de> Deserialize<'de> for Picture {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        with_node(deserializer, |node| {
            if node.as_list().is_some() {
                node.read().map(Self::Rows)
            } else if node.as_table().is_some() {
                node.read().map(Self::Inside)
            } else {
                node.read().map(Self::File)
            }
        })
    }
}

impl Picture {
    /// The pixels, all finite. Negative values, which wide-gamut and denoised files hold, become 0.
    pub fn load(&self, encoding: Encoding) -> Result<Image> {
        let mut image = match self {
            Self::File(file) => Image::read(file, encoding)?,
            Self::Inside(inside) => Stored::decode(&inside.bytes()?, encoding)?.displayed(),
            Self::Rows(rows) => {
                let width = rows.first().map_or(0, Vec::len);
                require(
                    width > 0 && rows.iter().all(|row| row.len() == width),
                    "an image's rows must have the same length, of at least 1",
                )?;
                Image::from_fn(width, rows.len(), |x, y| rows[y][x].0)
            }
        };
        let values = image.pixels.as_flattened_mut();
        require(
            values.iter().all(|value| value.is_finite()),
            "the image has infinite or NaN pixels",
        )?;
        values.iter_mut().for_each(|value| *value = value.max(0.0));
        Ok(image)
    }
}

/// How values are blended between the centres of pixels or cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Interpolation {
    /// Linearly along each axis.
    #[default]
    Linear,
    /// Not at all.
    Nearest,
}

/// What lies beyond an image's edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Wrap {
    /// The image again.
    #[default]
    Repeat,
    /// Its mirror image.
    Mirror,
    /// Its outermost pixels.
    Clamp,
}

impl Wrap {
    /// The pixel that stands for the integer `index`, in a row of `size`.
    #[inline(always)]
    fn apply<F: Float>(self, index: F, size: f32) -> F::Uint {
        let period = if self == Self::Mirror { 2.0 * size } else { size };
        let remainder = index - (index / period).floor() * period;
        let index = match self {
            Self::Repeat => remainder,
            Self::Mirror => remainder.min(-remainder + (period - 1.0)),
            Self::Clamp => index,
        };
        index.max(0.0).min(size - 1.0).to_uint()
    }
}

impl Image {
    /// The value at `position`, which runs from (0, 0) at the top left corner to (1, 1) at the bottom right.
    #[inline]
    pub fn lookup(&self, position: Vec2, interpolation: Interpolation, wrap: [Wrap; 2]) -> Rgb {
        self.lookup_lanes::<f32>(position.into(), interpolation, wrap).to_rgb()
    }

    /// The same for each lane.
    #[inline(always)]
    pub fn lookup_lanes<F: Float>(
        &self,
        position: [F; 2],
        interpolation: Interpolation,
        wrap: [Wrap; 2],
    ) -> Spectrum<F> {
        interpolate(
            [self.width, self.height],
            position,
            interpolation,
            wrap,
            #[inline(always)]
            |index| self.pixels[index].into(),
        )
    }
}

/// [`Image::lookup`] in an image of this width and height, whose pixels `get_pixel` gives row by row.
#[inline(always)]
pub(super) fn interpolate<F: Float>(
    size: [usize; 2],
    position: [F; 2],
    interpolation: Interpolation,
    wrap: [Wrap; 2],
    get_pixel: impl Fn(usize) -> Vec3A,
) -> Spectrum<F> {
    let is_linear = interpolation == Interpolation::Linear;
    let (mut indices, mut fractions) = ([[F::Uint::from(0); 2]; 2], position);
    for axis in 0..2 {
        let length = size[axis] as f32;
        let coordinate = position[axis] * length - if is_linear { 0.5 } else { 0.0 };
        let low = coordinate.floor();
        fractions[axis] = (coordinate - low).max(0.0).min(1.0);
        indices[axis] = [wrap[axis].apply(low, length), wrap[axis].apply(low + 1.0, length)];
    }
    let mut corners = [F::Vector::from(Vec3A::ZERO); 4];
    for (corner, color) in corners.iter_mut().enumerate().take(if is_linear { 4 } else { 1 }) {
        let pixels = indices[1][corner / 2]
            .wrapping_mul(size[0] as u32)
            .wrapping_add(indices[0][corner % 2])
            .to_array();
        *color = Vector::from_rows(
            #[inline(always)]
            |lane| get_pixel(pixels[lane] as usize),
        );
    }
    let [mut color, top_right, bottom_left, bottom_right] = corners;
    if is_linear {
        let (top, bottom) = (
            color + (top_right - color) * fractions[0],
            bottom_left + (bottom_right - bottom_left) * fractions[0],
        );
        color = top + (bottom - top) * fractions[1];
    }
    Spectrum::from_color(color.to_coordinates())
}
