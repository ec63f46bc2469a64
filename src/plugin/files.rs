//! Opening the files that users name.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::{Error, Origin, Result};
use crate::limits;

/// A file's extension in lower case, or nothing.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The folder that holds `file`.
pub fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The error for a failed read.
pub fn cannot_read(error: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot read: {error}"))
}

/// Opens a regular file. A device or a pipe is refused, since it may never end.
pub fn open(path: &Path) -> Result<File> {
    if !path.is_file() {
        return Err(missing(path));
    }
    File::open(path).map_err(|error| cannot_read(error).at(&Origin::file(path)))
}

/// Reads a whole file.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(path)?
        .read_to_end(&mut bytes)
        .map_err(|error| cannot_read(error).at(&Origin::file(path)))?;
    Ok(bytes)
}

/// A file's extension, or the one before `.gz` for the formats that may be packed.
pub fn unpacked_extension(path: &Path) -> String {
    match (extension(path), extension(&path.with_extension(""))) {
        (outer, inner) if outer == "gz" && ["ply", "pbrt"].contains(&inner.as_str()) => inner,
        (outer, _) => outer,
    }
}

/// Reads a whole file, and unpacks it if its name ends in `.gz`.
pub fn read_unpacked(path: &Path) -> Result<Vec<u8>> {
    let bytes = read_bytes(path)?;
    if extension(path) != "gz" {
        return Ok(bytes);
    }
    let (limit, mut unpacked) = (limits::unpacked_bytes(bytes.len() as u64), Vec::new());
    let mut decoder = flate2::bufread::MultiGzDecoder::new(&bytes[..]).take(limit.most + 1);
    (decoder.read_to_end(&mut unpacked).map_err(cannot_read))
        .and_then(|length| limit.check(length as u64))
        .map_err(|error| error.at(&Origin::file(path)))?;
    Ok(unpacked)
}

/// UTF-8 text without the mark that Windows editors put before it.
pub fn without_byte_order_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// Says that `path` is not a file, and which of its neighbours has the nearest name.
pub(super) fn missing(path: &Path) -> Error {
    let folder = folder_of(path);
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let files = std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.path().is_file());
    let likeness =
        |other: &String| strsim::normalized_damerau_levenshtein(&name, &other.to_lowercase());
    let nearest = files
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let hint =
        nearest.filter(|name| likeness(name) > 0.5).map(|name| format!(": did you mean `{name}`?"));
    Error::new(format!("there is no file `{}`{}", path.display(), hint.unwrap_or_default()))
}
