//! Atomic file output.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::{Error, Result, require};
use crate::plugin::folder_of;

/// The prefix of the name of a file that is still being written.
pub const TEMPORARY_PREFIX: &str = ".frazil-";
/// The longest chain of symbolic links that is followed, as in Linux.
const MAX_SYMLINK_DEPTH: usize = 40;

/// Writes `bytes` to `path`, or to the file that it links to, and creates its directory if needed. A replaced file
/// keeps its permissions, and a failure leaves it whole.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    resolve_destination(path)
        .and_then(|destination| write_and_rename(&destination, |file| file.write_all(bytes)))
        .map_err(|error| cannot_write(path, error))
}

/// Atomically replaces `path` with what `write_content` writes. A symbolic link is replaced and not followed, so a
/// directory from someone else cannot redirect frazil's own files.
pub fn replace_atomically(
    path: &Path,
    write_content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    write_and_rename(path, write_content).map_err(|error| cannot_write(path, error))
}

/// Writes every file that can be written, and then reports all failures as one error.
pub fn write_each<P: AsRef<Path>, B: AsRef<[u8]>>(
    files: impl IntoIterator<Item = (P, B)>,
) -> Result<()> {
    let results =
        files.into_iter().map(|(path, bytes)| write_atomically(path.as_ref(), bytes.as_ref()));
    join_errors(results.filter_map(Result::err))
}

/// Fails with the messages of all `errors`, if there are any.
pub fn join_errors(errors: impl IntoIterator<Item = Error>) -> Result<()> {
    let messages: Vec<_> = errors.into_iter().map(|error| error.to_string()).collect();
    require(messages.is_empty(), messages.join("; "))
}

/// Fails before any long work if `path` could not be written, or is one of that work's `inputs`.
pub fn check_writable(path: &Path, inputs: &[PathBuf]) -> Result<()> {
    let destination = resolve_destination(path).map_err(|error| cannot_write(path, error))?;
    if let Some(input) = inputs.iter().find(|input| is_same_file(input, &destination)) {
        let cause = format!("the scene reads this file, as {}", input.display());
        return Err(cannot_write(path, cause));
    }
    create_temporary_file(&destination).map(drop).map_err(|error| cannot_write(path, error))
}

/// Whether writing `output` would replace the file `input`. It creates the directories on the way to `output`, since a
/// path such as `new/../file` leads nowhere until they exist.
pub fn would_replace(output: &Path, input: &Path) -> bool {
    resolve_destination(output).is_ok_and(|destination| is_same_file(input, &destination))
}

/// Whether two paths lead to one regular file.
pub fn is_same_file(first: &Path, second: &Path) -> bool {
    first.is_file() && second.is_file() && same_file::is_same_file(first, second).unwrap_or(false)
}

/// Creates `directory` and its parents.
pub fn create_directory(directory: &Path) -> Result<()> {
    std::fs::create_dir_all(directory).map_err(|error| cannot_write(directory, error))
}

/// `path` with a `number` before its extension, as in `report.2.html`. Number 1 is `path` itself.
pub fn insert_number(path: &Path, number: u32) -> PathBuf {
    if number == 1 {
        return path.to_owned();
    }
    let mut numbered = path.with_extension(number.to_string());
    numbered.add_extension(path.extension().unwrap_or_default());
    numbered
}

/// The path from `directory` to `file` with all links resolved. It stays the same when both are moved together.
pub fn get_relative_path(file: &Path, directory: &Path) -> PathBuf {
    let [file, directory] =
        [file, directory].map(|path| path.canonicalize().unwrap_or(path.into()));
    pathdiff::diff_paths(&file, directory).unwrap_or(file)
}

/// Follows symbolic links, dangling ones too, and creates the directory of the file that they lead to.
pub fn resolve_destination(path: &Path) -> io::Result<PathBuf> {
    let mut destination = path.to_owned();
    for _ in 0..=MAX_SYMLINK_DEPTH {
        std::fs::create_dir_all(folder_of(&destination))?;
        match destination.symlink_metadata() {
            Ok(metadata) if metadata.is_symlink() => {
                destination = folder_of(&destination).join(destination.read_link()?);
            }
            Ok(metadata) if !metadata.is_file() => {
                return Err(io::Error::other("it is not a regular file"));
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => return Ok(destination),
        }
    }
    Err(io::Error::other("its symbolic links form a cycle"))
}

fn write_and_rename(
    path: &Path,
    write_content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let temporary = create_temporary_file(path)?;
    if let Some(replaced) = path.symlink_metadata().ok().filter(|metadata| metadata.is_file()) {
        // A file system without permissions may refuse this, which is no reason to lose the content.
        let _ = temporary.as_file().set_permissions(replaced.permissions());
    }
    let mut writer = BufWriter::with_capacity(1 << 16, temporary.as_file());
    write_content(&mut writer)?;
    writer.into_inner()?.sync_data()?;
    temporary.persist(path)?;
    Ok(())
}

/// An empty file beside `path`, which is removed unless it is persisted.
fn create_temporary_file(path: &Path) -> io::Result<NamedTempFile> {
    std::fs::create_dir_all(folder_of(path))?;
    // Created like any other file, so that the user's umask decides who may read it.
    tempfile::Builder::new()
        .prefix(TEMPORARY_PREFIX)
        .make_in(folder_of(path), |path| File::create_new(path))
}

/// Deletes a file, if it exists.
pub fn remove_file(path: &Path) -> Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(Error::in_file(path, format!("cannot delete: {error}")))
        }
        _ => Ok(()),
    }
}

fn cannot_write(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::in_file(path, format!("cannot write: {cause}"))
}
