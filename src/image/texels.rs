//! An image as a texture holds it. One that was read from 8-bit codes keeps them, which takes a third of the memory and the cache.

use glam::Vec3A;
use rayon::prelude::*;

use super::picture::interpolate;
use super::{Encoding, Image, Interpolation, Wrap};
use crate::math::Spectrum;
use crate::math::simd::Float;

/// The steps from 0 to 1 in which a value's code is looked up. No two sRGB codes are within one step.
const STEP_COUNT: usize = 4095;

/// The pixels of an image, without loss.
pub enum Texels {
    /// Any values.
    Floats(Image),
    /// Indices into `values`, row by row. The fourth of a texel only aligns it.
    Codes {
        /// The width and the height.
        size: [usize; 2],
        /// The codes.
        codes: Vec<[u8; 4]>,
        /// The linear value of each code.
        values: Box<[f32; 256]>,
    },
}

impl Texels {
    /// The texels of an `image` that was read with `encoding`.
    pub fn new(image: Image, encoding: Encoding) -> Self {
        let values = Box::new(encoding.list_code_values());
        let get_step = |value: f32| ((value * STEP_COUNT as f32 + 0.5) as usize).min(STEP_COUNT);
        let mut codes_by_step = [0; STEP_COUNT + 1];
        (0..=u8::MAX).for_each(|code| codes_by_step[get_step(values[usize::from(code)])] = code);
        let encode = |value: f32| codes_by_step[get_step(value)];
        let is_code = |&value: &f32| values[usize::from(encode(value))] == value;
        if !image.pixels.par_chunks(image.width).all(|row| row.as_flattened().iter().all(is_code)) {
            return Self::Floats(image);
        }
        let codes = image.each_pixel(|index| {
            let [red, green, blue] = image.pixels[index].map(encode);
            [red, green, blue, 0]
        });
        Self::Codes { size: [image.width, image.height], codes, values }
    }

    /// The same as [`Image::lookup_lanes`].
    #[inline(always)]
    pub fn lookup<F: Float>(
        &self,
        position: [F; 2],
        interpolation: Interpolation,
        wrap: [Wrap; 2],
    ) -> Spectrum<F> {
        match self {
            Self::Floats(image) => image.lookup_lanes(position, interpolation, wrap),
            Self::Codes { size, codes, values } => interpolate(
                *size,
                position,
                interpolation,
                wrap,
                #[inline(always)]
                |index| {
                    let [red, green, blue, _] = codes[index];
                    Vec3A::new(
                        values[usize::from(red)],
                        values[usize::from(green)],
                        values[usize::from(blue)],
                    )
                },
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use glam::Vec2;

    use super::*;
    use crate::math::Rgb;

    #[test]
    fn only_an_image_of_codes_is_packed_and_it_keeps_its_values() {
        for encoding in [Encoding::Color, Encoding::Data] {
            let values = encoding.list_code_values();
            let mut image = Image::from_fn(16, 16, |x, y| {
                Rgb::new(values[16 * y + x], values[x], values[255 - y])
            });
            let texels = Texels::new(image.clone(), encoding);
            assert!(matches!(texels, Texels::Codes { .. }));
            for step in 0..1000 {
                let (position, wrap) =
                    (Vec2::new(0.0137, -0.0291) * step as f32, [Wrap::Repeat, Wrap::Mirror]);
                assert_eq!(
                    texels.lookup(position.to_array(), Interpolation::Linear, wrap).to_rgb(),
                    image.lookup(position, Interpolation::Linear, wrap)
                );
            }
            image.pixels[200][1] = values[7].next_up();
            assert!(matches!(Texels::new(image, encoding), Texels::Floats(_)));
        }
    }
}
