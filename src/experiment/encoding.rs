//! The bytes of a stored file: a line of JSON, and then images and any other data.

use std::io::{self, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::key;
use super::record::{FORMAT, Saved};
use crate::error::{Error, Result, require};
use crate::image::Image;
use crate::plugin::cannot_read;

/// Every stored file starts with this.
pub const SIGNATURE: &[u8] = b"{\"format\":";
/// The header's last field, which holds the key of all of the line before it.
const HEADER_CHECKSUM_FIELD: &str = ",\"header_checksum\":\"";
/// The first format in which that field is required.
const HEADER_CHECKSUM_FORMAT: u32 = 2;

/// The first line of every stored file.
#[derive(Serialize, Deserialize)]
pub struct Header<R> {
    format: u32,
    pub record: R,
    pub width: usize,
    pub height: usize,
    pub images: usize,
    /// The length and key of all that follows the line.
    pub bytes: u64,
    checksum: String,
}

/// Writes the file that holds `saved`, without a copy of its images.
pub fn encode<R: Serialize>(saved: &Saved<R>, file: &mut dyn Write) -> io::Result<()> {
    let mut hasher = blake3::Hasher::new();
    write_body(saved, &mut hasher)?;
    let (width, height) = saved.images.first().map_or((0, 0), |image| (image.width, image.height));
    let header = serde_json::to_string(&Header {
        format: FORMAT,
        record: &saved.record,
        width,
        height,
        images: saved.images.len(),
        bytes: hasher.count(),
        checksum: key::of_hash(hasher.finalize()),
    })?;
    let fields = header.strip_suffix('}').expect("a struct is a JSON object");
    writeln!(file, "{fields}{HEADER_CHECKSUM_FIELD}{}\"}}", key::of_bytes(fields.as_bytes()))?;
    write_body(saved, file)
}

fn write_body<R>(saved: &Saved<R>, writer: &mut dyn Write) -> io::Result<()> {
    for values in saved.images.iter().flat_map(|image| image.pixels.as_flattened().chunks(1 << 14))
    {
        let bytes: Vec<_> = values.iter().map(|value| value.to_le_bytes()).collect();
        writer.write_all(bytes.as_flattened())?;
    }
    writer.write_all(&saved.extra)
}

/// Reads and verifies a file's first line.
pub fn parse_header<R: DeserializeOwned>(line: &[u8]) -> Result<Header<R>> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let line = str::from_utf8(line).map_err(damaged)?;
    let Version { format } = serde_json::from_str(line).map_err(damaged)?;
    require(format <= FORMAT, format_args!("this is format {format}, which needs a newer frazil"))?;
    let is_intact = match line.rsplit_once(HEADER_CHECKSUM_FIELD) {
        Some((fields, rest)) => {
            rest.trim_end().strip_suffix("\"}") == Some(&key::of_bytes(fields.as_bytes()))
        }
        None => format < HEADER_CHECKSUM_FORMAT,
    };
    is_intact.ok_or_else(|| damaged("its header's checksum is wrong"))?;
    serde_json::from_str(line).map_err(damaged)
}

/// Reads and verifies a whole file.
pub fn decode<R: DeserializeOwned>(bytes: &[u8]) -> Result<Saved<R>> {
    let (line, body) =
        bytes.split_at(bytes.iter().position(|&byte| byte == b'\n').map_or(0, |end| end + 1));
    let Header { record, width, height, images, checksum, .. } = parse_header(line)?;
    let image_bytes = width.saturating_mul(height).saturating_mul(12).max(1);
    let (pixels, extra) = (body.split_at_checked(image_bytes.saturating_mul(images)))
        .filter(|_| key::of_bytes(body) == checksum)
        .ok_or_else(|| damaged("its checksum is wrong"))?;
    let image = |bytes: &[u8]| {
        let pixels = bytes.as_chunks::<4>().0.as_chunks::<3>().0.iter();
        Image { width, height, pixels: pixels.map(|pixel| pixel.map(f32::from_le_bytes)).collect() }
    };
    Ok(Saved {
        record,
        images: pixels.chunks(image_bytes).map(image).collect(),
        extra: extra.to_vec(),
    })
}

/// The error for a file whose bytes are not those that were written.
pub fn damaged(cause: impl std::fmt::Display) -> Error {
    cannot_read(format!("the file is damaged ({cause}): delete it and run the experiment again"))
}
