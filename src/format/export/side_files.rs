//! The meshes, grids and images that a converted scene keeps in files.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use crate::error::{Error, Result};
use crate::format::sources::relative_name;
use crate::geometry::Mesh;
use crate::plugin::{Node, Numbers, folder_of};

/// Files are named by their content, so that no conversion can replace what another scene uses.
pub struct SideFiles {
    folder: PathBuf,
    subfolder: String,
    files: IndexMap<String, Vec<u8>>,
}

impl SideFiles {
    pub fn beside(output: &Path) -> Self {
        let subfolder = format!("{}-files", output.file_stem().unwrap_or_default().display());
        Self { folder: folder_of(output).to_owned(), subfolder, files: IndexMap::new() }
    }

    /// The name by which the output refers to an existing file.
    pub fn name_of(&self, file: &Path) -> String {
        relative_name(file, &self.folder)
    }

    /// Adds a binary PLY file, and returns its name.
    pub fn mesh(&mut self, mesh: &Mesh) -> String {
        let columns =
            [("x y z", true), ("nx ny nz", mesh.normals.is_some()), ("u v", mesh.uvs.is_some())];
        let names =
            columns.into_iter().filter(|column| column.1).flat_map(|column| column.0.split(' '));
        let mut bytes = format!(
            "ply\nformat binary_little_endian 1.0\nelement vertex {}\n{}element face {}\n\
            property list uchar uint vertex_indices\nend_header\n",
            mesh.positions.len(),
            names.map(|name| format!("property float {name}\n")).collect::<String>(),
            mesh.triangles.len(),
        )
        .into_bytes();
        for (vertex, position) in mesh.positions.iter().enumerate() {
            let normal = mesh.normals.iter().flat_map(|normals| normals[vertex].to_array());
            let uv = mesh.uvs.iter().flat_map(|uvs| uvs[vertex].to_array());
            bytes.extend(
                position.to_array().into_iter().chain(normal).chain(uv).flat_map(f32::to_le_bytes),
            );
        }
        for triangle in &mesh.triangles {
            bytes.push(3);
            bytes.extend(triangle.map(u32::to_le_bytes).as_flattened());
        }
        self.add("ply", bytes)
    }

    /// Adds a `.vol` file with a grid's `size` and `values`, and returns its name.
    pub fn grid(&mut self, size: &Node, values: &Node) -> Result<String> {
        let ([x, y, z], Numbers(values)): ([u32; 3], _) = (size.read()?, values.read()?);
        let channels = (values.len() / (x * y * z) as usize) as u32;
        let header = [1, x, y, z, channels]
            .into_iter()
            .chain([0.0, 0.0, 0.0, 1.0, 1.0, 1.0].map(f32::to_bits));
        let words = header.chain(values.iter().map(|&value| (value as f32).to_bits()));
        Ok(self.add(
            "vol",
            b"VOL\x03".iter().copied().chain(words.flat_map(u32::to_le_bytes)).collect(),
        ))
    }

    /// Adds the file of an image, and returns its name.
    pub fn image(&mut self, bytes: Vec<u8>) -> Result<String> {
        let format = ::image::guess_format(&bytes).map_err(Error::new)?;
        Ok(self.add(format.extensions_str()[0], bytes))
    }

    fn add(&mut self, extension: &str, bytes: Vec<u8>) -> String {
        let name = format!(
            "{}/{:.16}.{extension}",
            self.subfolder,
            blake3::hash(&bytes).to_hex().as_str()
        );
        self.files.insert(name.clone(), bytes);
        name
    }

    pub fn into_files(self) -> impl Iterator<Item = (PathBuf, Vec<u8>)> {
        self.files.into_iter().map(move |(name, bytes)| (self.folder.join(name), bytes))
    }
}
