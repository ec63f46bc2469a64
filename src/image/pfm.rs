//! Portable float maps, in which many pbrt scenes keep their skies.

use super::Image;
use super::file::check_size;
use crate::error::{Error, Result};

/// The header is `PF` for colour or `Pf` for grey, the size, and a scale whose sign gives the byte order.
pub(super) fn decode(bytes: &[u8]) -> Result<Image> {
    let channels = if bytes.starts_with(b"PF") { 3 } else { 1 };
    let mut body = &bytes[2..];
    let mut word = || {
        let rest = body.trim_ascii_start();
        let end = rest.iter().position(u8::is_ascii_whitespace)?;
        body = &rest[end + if rest[end..].starts_with(b"\r\n") { 2 } else { 1 }..];
        str::from_utf8(&rest[..end]).ok()
    };
    let mut header = || Some((word()?.parse().ok()?, word()?.parse().ok()?, word()?.parse().ok()?));
    let (width, height, scale): (usize, usize, f32) =
        header().ok_or_else(|| Error::new("a PFM header needs a width, a height and a scale"))?;
    let values = body.as_chunks().0;
    check_size(width, height, values.len() / channels)?;
    let number = if scale < 0.0 { f32::from_le_bytes } else { f32::from_be_bytes };
    let rows = values.chunks(width * channels).take(height).rev();
    let pixels = rows.flat_map(|row| row.chunks(channels)).map(|pixel| {
        std::array::from_fn(|channel| scale.abs() * number(pixel[channel % channels]))
    });
    Ok(Image { width, height, pixels: pixels.collect() })
}
