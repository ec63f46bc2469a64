//! OpenEXR's channels, windows and primaries.

use std::io::Cursor;

use exr::meta::MetaData;
use exr::meta::attribute::Chromaticities;
use exr::meta::header::Header;
use exr::prelude::*;
use glam::{Mat3, Vec3};

use super::file::{MOST_PIXELS_A_BYTE, check_size};
use super::{Encoding, Image, Stored};
use crate::error::{Error, Result, require};
use crate::limits;
use crate::plugin::cannot_read;

/// Below this many pixels, starting threads costs more than they save.
const PARALLEL_PIXELS: usize = 1 << 18;

/// How stored pixels become the picture.
#[derive(Clone, Debug)]
pub(super) struct View {
    display: IntegerBounds,
    data_position: Vec2<i32>,
    to_srgb: Option<Mat3>,
}

impl View {
    pub(super) fn apply(&self, mut stored: Image) -> Image {
        if let Some(matrix) = self.to_srgb {
            stored
                .pixels
                .iter_mut()
                .for_each(|pixel| *pixel = (matrix * Vec3::from(*pixel)).into());
        }
        if self.display == IntegerBounds::new(self.data_position, (stored.width, stored.height)) {
            return stored;
        }
        let inside = |at: usize, display: i32, data: i32, end: usize| {
            usize::try_from(at as i64 + i64::from(display) - i64::from(data))
                .ok()
                .filter(|&at| at < end)
        };
        Image::from_fn(self.display.size.0, self.display.size.1, |x, y| {
            let x = inside(x, self.display.position.0, self.data_position.0, stored.width);
            let y = inside(y, self.display.position.1, self.data_position.1, stored.height);
            x.zip(y).map(|(x, y)| stored.get(x, y)).unwrap_or_default()
        })
    }
}

pub(super) fn decode(bytes: &[u8], encoding: Encoding) -> Result<Stored> {
    let meta = MetaData::read_from_buffered(bytes, false).map_err(cannot_read)?;
    let mut choices = meta.headers.iter().map(|header| Ok((header, channels(header, encoding)?)));
    let first = choices.next().unwrap_or_else(|| Err(Error::new("the file holds no image")));
    let (header, names) =
        first.or_else(|error| choices.find(Result::is_ok).unwrap_or(Err(error)))?;
    let display = header.shared_attributes.display_window;
    limits::IMAGE_PIXELS.check((display.size.0 as u64).saturating_mul(display.size.1 as u64))?;
    for header in &meta.headers {
        check_size(header.layer_size.0, header.layer_size.1, bytes.len() * MOST_PIXELS_A_BYTE)?;
    }

    let name =
        |index: usize| names.get(index).cloned().unwrap_or(Text::from(["", "?", "??"][index]));
    let grey = names.len() == 1;
    let mut reader = read()
        .no_deep_data()
        .largest_resolution_level()
        .specific_channels()
        .required(name(0))
        .optional(name(1), 0.0)
        .optional(name(2), 0.0)
        .collect_pixels(
            |Vec2(width, height), _| Image {
                width,
                height,
                pixels: vec![[0.0; 3]; width * height],
            },
            move |image, Vec2(x, y), (red, green, blue): (f32, f32, f32)| {
                image.pixels[y * image.width + x] = if grey { [red; 3] } else { [red, green, blue] }
            },
        )
        .first_valid_layer()
        .all_attributes();
    if header.layer_size.area() < PARALLEL_PIXELS {
        reader = reader.non_parallel();
    }
    let layer = reader.from_buffered(Cursor::new(bytes)).map_err(cannot_read)?.layer_data;

    let mut text: Vec<_> = (layer.attributes.other.iter())
        .filter_map(|(name, value)| match value {
            AttributeValue::Text(text) => {
                Some((name.to_string(), String::from_utf8_lossy(text.bytes()).into_owned()))
            }
            _ => None,
        })
        .collect();
    text.sort();
    let primaries =
        header.shared_attributes.chromaticities.filter(|_| !grey && encoding == Encoding::Color);
    let view = View {
        display,
        data_position: layer.attributes.layer_position,
        to_srgb: primaries.and_then(to_srgb),
    };
    Ok(Stored { image: layer.channel_data.pixels, header: text, view: Some(view) })
}

/// The names of red, green and blue, or of the one grey channel.
fn channels(header: &Header, encoding: Encoding) -> Result<Vec<Text>> {
    let list = &header.channels.list;
    let names: Vec<String> = list.iter().map(|channel| channel.name.to_string()).collect();
    require(!header.deep, "deep EXR images are not supported")?;
    require(
        list.iter().all(|channel| channel.sampling == Vec2(1, 1))
            && !names.iter().any(|name| name == "RY"),
        "luminance-chroma EXR (subsampled channels Y, RY, BY) is not supported: save it as RGB",
    )?;
    require(
        !matches!(header.compression, Compression::HTJ2K32 | Compression::HTJ2K256),
        "HTJ2K compression is not supported: save the EXR with ZIP or PIZ",
    )?;
    let find = |wanted: &str| names.iter().position(|name| name.eq_ignore_ascii_case(wanted));
    if encoding == Encoding::Alpha {
        return find("A")
            .map(|alpha| vec![list[alpha].name.clone()])
            .ok_or_else(|| Error::new("the EXR has no channel A"));
    }
    let colour = |layer: &str| {
        ["R", "G", "B"].iter().map(|end| find(&format!("{layer}{end}"))).collect::<Option<Vec<_>>>()
    };
    let layers = names.iter().filter_map(|name| name.strip_suffix('R'));
    let chosen: Option<Vec<usize>> = colour("")
        .or_else(|| find("Y").filter(|_| find("X").is_none()).map(|grey| vec![grey]))
        .or_else(|| {
            layers
                .clone()
                .filter(|layer| layer.ends_with("Combined."))
                .chain(layers)
                .find_map(colour)
        })
        .or_else(|| (names.len() == 1).then(|| vec![0]));
    let chosen = chosen.ok_or_else(|| {
        Error::new(format!("expected the channels R, G and B, or Y, found {}", names.join(", ")))
    })?;
    Ok(chosen.into_iter().map(|index| list[index].name.clone()).collect())
}

/// The change of primaries, unless they are sRGB's already. As in OpenEXR, white is not adapted.
fn to_srgb(primaries: Chromaticities) -> Option<Mat3> {
    let to_xyz = |points: [Vec2<f32>; 4]| {
        let [red, green, blue, white] = points.map(|Vec2(x, y)| Vec3::new(x, y, 1.0 - x - y));
        let axes = Mat3::from_cols(red, green, blue);
        axes * Mat3::from_diagonal(axes.inverse() * white / white.y)
    };
    let srgb = [Vec2(0.64, 0.33), Vec2(0.3, 0.6), Vec2(0.15, 0.06), Vec2(0.3127, 0.329)];
    let Chromaticities { red, green, blue, white } = primaries;
    Some(to_xyz(srgb).inverse() * to_xyz([red, green, blue, white]))
        .filter(|matrix| matrix.is_finite() && !matrix.abs_diff_eq(Mat3::IDENTITY, 1e-3))
}

pub(super) fn encode(image: &Image, header: &[(&str, String)]) -> Result<Vec<u8>> {
    let text = |text: &str| Text::from_slice_unchecked(text.as_bytes());
    let attributes = LayerAttributes {
        other: header
            .iter()
            .map(|(name, value)| (text(name), AttributeValue::Text(text(value))))
            .collect(),
        ..LayerAttributes::default()
    };
    let channels = SpecificChannels::rgb(|Vec2(x, y)| {
        <(f32, f32, f32)>::from(image.pixels[y * image.width + x])
    });
    let encoding = exr::image::Encoding::SMALL_LOSSLESS;
    let file = exr::image::Image::from_layer(Layer::new(
        (image.width, image.height),
        attributes,
        encoding,
        channels,
    ));
    let writer = if image.pixels.len() < PARALLEL_PIXELS {
        file.write().non_parallel()
    } else {
        file.write()
    };
    let mut bytes = Cursor::new(Vec::new());
    writer.to_buffered(&mut bytes).map_err(Error::new)?;
    Ok(bytes.into_inner())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Rgb;

    #[test]
    fn large_values_and_the_header_survive() {
        let image = Image::from_fn(3, 2, |x, y| Rgb::new(1e5, x as f32 / 3.0, -(y as f32)));
        let bytes = encode(&image, &[("scene", "glaçon 氷".into()), ("seed", "7".into())]).unwrap();
        let stored = decode(&bytes, Encoding::Color).unwrap();
        assert_eq!(
            stored.header,
            [("scene".into(), "glaçon 氷".into()), ("seed".into(), "7".into())]
        );
        assert_eq!(stored.displayed(), image);
        assert!(decode(&bytes[..bytes.len() - 1], Encoding::Color).is_err());
    }

    #[test]
    fn grey_half_floats_land_in_their_window() {
        for shift in [0, -20] {
            let grey = |Vec2(x, y): Vec2<usize>| (f16::from_f32((1 + x + 2 * y) as f32),);
            let channels = SpecificChannels::build().with_channel("Y").with_pixel_fn(grey);
            let mut file = exr::image::Image::from_channels((2, 2), channels);
            file.attributes.display_window = IntegerBounds::new((shift, shift), (8, 8));
            file.layer_data.attributes.layer_position = Vec2(2 + shift, 3 + shift);
            let mut bytes = Cursor::new(Vec::new());
            file.write().to_buffered(&mut bytes).unwrap();
            let image = decode(bytes.get_ref(), Encoding::Color).unwrap().displayed();
            assert_eq!(
                (image.width, image.get(2, 3), image.get(3, 4)),
                (8, Rgb::ONE, Rgb::splat(4.0))
            );
            assert_eq!(image.mean(), [10.0 / 64.0; 3]);
        }
    }

    #[test]
    fn rec_2020_red_lies_outside_srgb() {
        let [red, green, blue, white] =
            [Vec2(0.708, 0.292), Vec2(0.17, 0.797), Vec2(0.131, 0.046), Vec2(0.3127, 0.329)];
        let matrix = to_srgb(Chromaticities { red, green, blue, white }).unwrap();
        assert!(matrix.x_axis.abs_diff_eq(Vec3::new(1.6605, -0.1246, -0.0182), 1e-3));
    }
}
