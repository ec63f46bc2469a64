//! Image files: EXR, Radiance HDR, PFM, PNG, JPEG, BMP and TGA in; EXR and PNG out.

use std::io::Cursor;
use std::path::Path;

use ::image::codecs::hdr::HdrDecoder;
use ::image::codecs::png::PngEncoder;
use ::image::{
    DynamicImage, ExtendedColorType, ImageDecoder, ImageEncoder, ImageFormat, ImageReader, RgbImage,
};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::{Image, openexr, pfm};
use crate::error::{Error, Origin, Result, require};
use crate::limits;
use crate::output::write_atomically;
use crate::plugin::{cannot_read, extension, read_bytes};

/// What the codes of a PNG or JPEG stand for. Floating-point files are always linear.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    serde::Serialize,
    serde::Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Encoding {
    /// sRGB colour.
    #[default]
    Color,
    /// Plain numbers from 0 to 1, such as roughness or normals.
    Data,
    /// The alpha channel as grey, or 1 if there is none. An EXR must have one.
    Alpha,
}

impl Encoding {
    /// The linear value of a code from 0 to 1.
    fn decode(self, code: f32) -> f32 {
        if self == Self::Color { srgb_to_linear(code) } else { code }
    }

    /// The linear value of each 8-bit code.
    pub(super) fn list_code_values(self) -> [f32; 256] {
        std::array::from_fn(|code| self.decode(code as f32 / 255.0))
    }
}

/// The pixels that a file stores, and what it says about them.
#[derive(Clone, Debug)]
pub struct Stored {
    /// The pixels: an EXR's data window, in its own primaries.
    pub image: Image,
    /// An EXR's text attributes, sorted by name.
    pub header: Vec<(String, String)>,
    pub(super) view: Option<openexr::View>,
}

impl Stored {
    /// Reads a file. Its content, not its extension, says which format it has.
    pub fn read(path: &Path, encoding: Encoding) -> Result<Self> {
        Self::decode(&read_bytes(path)?, encoding).map_err(|error| error.at(&Origin::file(path)))
    }

    /// Decodes the bytes of a file.
    pub fn decode(bytes: &[u8], encoding: Encoding) -> Result<Self> {
        if bytes.starts_with(&exr::meta::magic_number::BYTES) {
            return openexr::decode(bytes, encoding);
        }
        let image = if bytes.starts_with(b"#?") {
            // The strict reader knows only one of the two signatures in use.
            raster(HdrDecoder::new_nonstrict(bytes).map_err(cannot_read)?, bytes, encoding)?
        } else if bytes.starts_with(&[0xff, 0xd8]) {
            linear(jpeg(bytes)?, encoding)
        } else if bytes.starts_with(b"PF") || bytes.starts_with(b"Pf") {
            let mut image = pfm::decode(bytes)?;
            if encoding == Encoding::Alpha {
                image.pixels.fill([1.0; 3]);
            }
            image
        } else {
            // A TGA has no signature.
            let format = ::image::guess_format(bytes).ok().filter(ImageFormat::reading_enabled);
            let reader =
                ImageReader::with_format(Cursor::new(bytes), format.unwrap_or(ImageFormat::Tga));
            let decoder = reader.into_decoder().map_err(|error| match format {
                Some(_) => cannot_read(error),
                None => Error::new("this is not an EXR, HDR, PFM, PNG, JPEG, BMP or TGA image"),
            })?;
            raster(decoder, bytes, encoding)?
        };
        Ok(Self { image, header: Vec::new(), view: None })
    }

    /// The image as it is meant to be seen: an EXR's display window, with sRGB primaries.
    pub fn displayed(self) -> Image {
        match self.view {
            Some(view) => view.apply(self.image),
            None => self.image,
        }
    }
}

/// More than any of the compressions can pack.
pub(super) const MOST_PIXELS_A_BYTE: usize = 10_000;

/// Refuses a size past the limit, or past the `most` pixels that the file can hold.
pub(super) fn check_size(width: usize, height: usize, most: usize) -> Result<()> {
    let pixels = (width as u64).saturating_mul(height as u64);
    require(pixels > 0, "the image has no pixels")?;
    limits::IMAGE_PIXELS.check(pixels)?;
    require(
        pixels <= most as u64,
        format_args!("the file is truncated: it is too short for {width} x {height} pixels"),
    )
}

/// The `image` crate would fill the missing part of a truncated JPEG with grey.
fn jpeg(bytes: &[u8]) -> Result<DynamicImage> {
    // Each block of 8 x 8 takes at least a bit.
    const MOST_PIXELS_A_BYTE: usize = 512;
    let options = DecoderOptions::default()
        .set_strict_mode(true)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(
        ZCursor::new(bytes),
        options.jpeg_set_out_colorspace(ColorSpace::RGB),
    );
    let damaged = |error| Error::new(format!("the JPEG is truncated or damaged: {error}"));
    decoder.decode_headers().map_err(damaged)?;
    let (width, height) = decoder.dimensions().unwrap_or_default();
    check_size(width, height, bytes.len() * MOST_PIXELS_A_BYTE)?;
    let image = RgbImage::from_raw(width as u32, height as u32, decoder.decode().map_err(damaged)?);
    image.map(Into::into).ok_or_else(|| Error::new("the JPEG's colours cannot be read as RGB"))
}

fn raster(decoder: impl ImageDecoder, bytes: &[u8], encoding: Encoding) -> Result<Image> {
    let (width, height) = decoder.dimensions();
    check_size(width as usize, height as usize, bytes.len() * MOST_PIXELS_A_BYTE)?;
    Ok(linear(DynamicImage::from_decoder(decoder).map_err(cannot_read)?, encoding))
}

fn linear(image: DynamicImage, encoding: Encoding) -> Image {
    let (width, height) = (image.width() as usize, image.height() as usize);
    let values: Vec<f32> = match image {
        image if encoding == Encoding::Alpha => image
            .into_rgba16()
            .pixels()
            .flat_map(|pixel| [f32::from(pixel[3]) / 65535.0; 3])
            .collect(),
        DynamicImage::ImageRgb32F(image) => image.into_raw(),
        image if image.color().bytes_per_pixel() == image.color().channel_count() => {
            let table = encoding.list_code_values();
            image.into_rgb8().iter().map(|&code| table[usize::from(code)]).collect()
        }
        image => image
            .into_rgb16()
            .iter()
            .map(|&code| encoding.decode(f32::from(code) / 65535.0))
            .collect(),
    };
    let pixels = bytemuck::allocation::try_cast_vec(values)
        .unwrap_or_else(|(_, values)| values.as_chunks().0.to_vec());
    Image { width, height, pixels }
}

/// The linear value of an sRGB code from 0 to 1.
fn srgb_to_linear(code: f32) -> f32 {
    if code <= 0.04045 { code / 12.92 } else { ((code + 0.055) / 1.055).powf(2.4) }
}

/// The sRGB code, from 0 to 1, of a linear value in that range.
pub fn srgb_code(value: f32) -> f32 {
    if value <= 0.003_130_8 { 12.92 * value } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 }
}

/// The 8-bit sRGB code of a linear value, clipped.
pub fn linear_to_srgb(value: f32) -> u8 {
    (255.0 * srgb_code(value)).round() as u8
}

/// A PNG file of 8-bit pixels, row by row: grey if they have one channel, else RGB.
pub fn png<const CHANNELS: usize>(width: usize, pixels: &[[u8; CHANNELS]]) -> Result<Vec<u8>> {
    let color = if CHANNELS == 1 { ExtendedColorType::L8 } else { ExtendedColorType::Rgb8 };
    let mut bytes = Vec::new();
    PngEncoder::new(&mut bytes)
        .write_image(pixels.as_flattened(), width as u32, (pixels.len() / width) as u32, color)
        .map_err(Error::new)?;
    Ok(bytes)
}

impl Image {
    /// The extensions of the formats that are read.
    pub const READ_EXTENSIONS: [&str; 9] =
        ["exr", "hdr", "rgbe", "pfm", "png", "jpg", "jpeg", "bmp", "tga"];
    /// The extensions of the formats that are written.
    pub const WRITE_EXTENSIONS: [&str; 2] = ["exr", "png"];

    /// Reads a file as it is meant to be seen. Alpha is ignored, and NaNs are kept.
    pub fn read(path: &Path, encoding: Encoding) -> Result<Self> {
        Stored::read(path, encoding).map(Stored::displayed)
    }

    /// Writes an EXR or a PNG, by the extension, atomically. Only an EXR keeps `header`.
    pub fn write(&self, path: &Path, header: &[(&str, String)]) -> Result<()> {
        let bytes = match extension(path).as_str() {
            "exr" => self.to_exr(header),
            "png" => self.to_png(),
            other => Err(Error::unknown("image extension", other, Self::WRITE_EXTENSIONS)),
        };
        write_atomically(path, &bytes.map_err(|error| error.at(&Origin::file(path)))?)
    }

    /// An EXR file of linear 32-bit R, G and B, with `header` as text attributes.
    pub fn to_exr(&self, header: &[(&str, String)]) -> Result<Vec<u8>> {
        openexr::encode(self, header)
    }

    /// An 8-bit sRGB PNG file. Values above 1 are clipped.
    pub fn to_png(&self) -> Result<Vec<u8>> {
        let codes: Vec<_> = self.pixels.iter().map(|pixel| pixel.map(linear_to_srgb)).collect();
        png(self.width, &codes)
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;
    use crate::math::Rgb;

    #[test]
    fn png_codes_are_colour_or_data() {
        let png = Image::from_fn(1, 1, |_, _| Rgb::splat(0.216)).to_png().unwrap();
        let value = |encoding| Stored::decode(&png, encoding).unwrap().image.pixels[0][1];
        assert_relative_eq!(value(Encoding::Color), 0.21586, epsilon = 1e-5);
        assert_relative_eq!(value(Encoding::Data), 0.50196, epsilon = 1e-5);
    }

    #[test]
    fn hdr_has_two_signatures_and_two_kinds_of_row() {
        let flat = [128, 128, 128, 129].repeat(8);
        let runs = vec![2, 2, 0, 8, 136, 128, 136, 128, 136, 128, 136, 129];
        for (signature, row) in [("RADIANCE", &flat), ("RGBE", &flat), ("RGBE", &runs)] {
            let header =
                format!("#?{signature}\nFORMAT=32-bit_rle_rgbe\nEXPOSURE=0\n\n-Y 1 +X 8\n");
            let file = [header.as_bytes(), row].concat();
            assert_eq!(Stored::decode(&file, Encoding::Color).unwrap().image.pixels, [[1.0; 3]; 8]);
            assert!(Stored::decode(&file[..file.len() - 1], Encoding::Color).is_err());
        }
    }

    #[test]
    fn pfm_and_tga_rows_run_upwards() {
        let colour = [0.0, 0.0, 0.0, 0.5, 0.0, 0.5].map(f32::to_le_bytes).concat();
        let grey = [0.0, 1.0].map(f32::to_be_bytes).concat();
        let tga = [0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 2, 0, 24, 0, 0, 0, 0, 0, 0, 255];
        for (file, top) in [
            ([b"PF\n1 2\n-2.0\n", &colour[..]].concat(), [1.0, 0.0, 1.0]),
            ([b"Pf\n1 2\n1\n", &grey[..]].concat(), [1.0; 3]),
            (tga.to_vec(), [1.0, 0.0, 0.0]),
        ] {
            assert_eq!(
                Stored::decode(&file, Encoding::Data).unwrap().image.pixels,
                [top, [0.0; 3]]
            );
            assert!(
                (0..file.len()).all(|end| Stored::decode(&file[..end], Encoding::Data).is_err())
            );
        }
    }

    #[test]
    fn a_header_that_promises_too_much_is_refused() {
        for (size, cause) in [(10_000, "truncated"), (100_000, "limit")] {
            let file = format!("#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y {size} +X {size}\n");
            let error = Stored::decode(file.as_bytes(), Encoding::Color).unwrap_err();
            assert!(error.message.contains(cause), "{error}");
        }
    }
}
