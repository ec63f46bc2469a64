//! Mesh files.
//!
//! PLY and OBJ files are decoded here, straight into a [`Mesh`]: the general-purpose
//! crates hold a heap object for each face, and cannot say on which line a bad value stands.

mod faces;
mod gltf;
mod obj;
mod ply;
mod serialized;

pub(super) use self::faces::Faces;
use std::path::Path;

pub use self::gltf::Gltf;
use super::Mesh;
use crate::error::{Error, Origin, Result, require};
use crate::plugin::{read_bytes, unpacked_extension};

/// The extensions of mesh files. A PLY file may also end in `.gz`.
pub const EXTENSIONS: [&str; 5] = ["ply", "obj", "gltf", "glb", "serialized"];

/// The faces of a file that share a material, or one of the meshes of a `.serialized` file.
#[derive(Clone, Debug)]
pub struct Part {
    /// Its triangles.
    pub mesh: Mesh,
    /// An OBJ material's name, or a glTF material's index.
    pub material: Option<String>,
}

/// What a mesh file holds.
#[derive(Clone, Debug)]
pub struct Contents {
    /// In the order in which the file first uses them.
    pub parts: Vec<Part>,
    /// The MTL files that it names.
    pub libraries: Vec<String>,
}

/// Reads a whole mesh as it is stored, by its extension. A polygon of n corners gives n - 2 triangles.
pub fn read_mesh(path: &Path) -> Result<Mesh> {
    let mut whole = Mesh::default();
    read(path, false)?.parts.into_iter().for_each(|part| whole.append(part.mesh));
    Ok(whole)
}

/// Reads a mesh file, with its parts kept apart.
pub fn read_parts(path: &Path) -> Result<Contents> {
    read(path, true)
}

fn read(path: &Path, split: bool) -> Result<Contents> {
    let origin = Origin::file(path);
    let plain = |mesh| Ok(Part { mesh: checked(mesh)?, material: None });
    let contents = || {
        let parts = match unpacked_extension(path).as_str() {
            "obj" => return obj::read(&origin, split),
            "ply" => vec![plain(ply::read(&origin)?)?],
            "gltf" | "glb" => Gltf::open(path)?.parts()?,
            "serialized" => serialized::read(&read_bytes(path)?)?
                .into_iter()
                .map(plain)
                .collect::<Result<_>>()?,
            other => return Err(Error::unknown("mesh extension", other, EXTENSIONS)),
        };
        require(!parts.is_empty(), "the mesh has no faces")?;
        Ok(Contents { parts, libraries: Vec::new() })
    };
    contents().map_err(|error| error.at(&origin))
}

/// Refuses what no renderer could use, and gives the normals unit length.
pub fn checked(mut mesh: Mesh) -> Result<Mesh> {
    require(!mesh.triangles.is_empty(), "the mesh has no faces")?;
    let count = mesh.positions.len();
    let highest = mesh.triangles.as_flattened().iter().max().map_or(0, |&index| index as usize);
    require(highest < count, format_args!("a face uses vertex {highest} of only {count}"))?;
    if let Some(vertex) = mesh.positions.iter().position(|position| !position.is_finite()) {
        return Err(Error::new(format!("the position of vertex {vertex} is not a finite number")));
    }
    if let Some(vertex) = mesh.uvs.iter().flatten().position(|uv| !uv.is_finite()) {
        return Err(Error::new(format!("a texture coordinate of vertex {vertex} is not finite")));
    }
    let lengths = [mesh.normals.as_ref().map(Vec::len), mesh.uvs.as_ref().map(Vec::len)];
    require(
        lengths.into_iter().flatten().all(|length| length == count),
        format_args!("normals and texture coordinates must be given for all {count} vertices"),
    )?;
    // Exporters write NaN as the normal of a face without area. Zero shades as faceted.
    mesh.normals.iter_mut().flatten().for_each(|normal| *normal = normal.normalize_or_zero());
    Ok(mesh)
}

/// A word of a text mesh as a number.
#[inline]
fn number<T: fast_float2::FastFloat>(word: &[u8]) -> Result<T> {
    fast_float2::parse(word).map_err(|_| unexpected("a number", word))
}

#[cold]
fn truncated() -> Error {
    Error::new("the file is truncated: it holds less than its header promises")
}

#[cold]
fn unexpected(expected: &str, word: &[u8]) -> Error {
    Error::new(format!(
        "expected {expected}, found `{}`",
        word[..word.len().min(40)].escape_ascii()
    ))
}

#[cfg(test)]
mod tests;
