//! Makes the meshes, images and layouts in `scenes/models`: `cargo run --example models`.

mod ice;
mod leaf;
mod penguin;
mod rose;
mod shapes;
mod sky;
mod street;

use std::fmt::Write;
use std::path::{Path, PathBuf};

use frazil::geometry::Mesh;
use frazil::image::linear_to_srgb;
use frazil::math::{Rgb, derive_key};
use glam::{Affine3A, Mat4, Vec2};

type Result = std::result::Result<(), Box<dyn std::error::Error>>;

fn main() -> Result {
    std::fs::create_dir_all(path(""))?;
    ice::write()?;
    leaf::write()?;
    penguin::write()?;
    rose::write()?;
    sky::write()?;
    street::write()
}

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("scenes/models").join(name)
}

/// A fixed number from 0 to 1 for each pair of keys.
fn random(purpose: u64, index: i32) -> f32 {
    derive_key(purpose, index as u64) as f32 / u64::MAX as f32
}

fn write_mesh(name: &str, mesh: &Mesh) -> Result {
    let mut columns = vec![("x y z", arrays(&mesh.positions).concat())];
    columns.extend(mesh.normals.as_ref().map(|normals| ("nx ny nz", arrays(normals).concat())));
    columns.extend(
        mesh.uvs.as_ref().map(|uvs| ("u v", uvs.iter().flat_map(Vec2::to_array).collect())),
    );
    let vertices = mesh.positions.len();
    let mut header = format!("ply\nformat binary_little_endian 1.0\nelement vertex {vertices}\n");
    for property in columns.iter().flat_map(|(names, _)| names.split(' ')) {
        writeln!(header, "property float {property}")?;
    }
    writeln!(header, "element face {}", mesh.triangles.len())?;
    let mut bytes =
        (header + "property list uchar ushort vertex_indices\nend_header\n").into_bytes();
    for vertex in 0..vertices {
        for (_, values) in &columns {
            let width = values.len() / vertices;
            bytes.extend(
                values[vertex * width..][..width].iter().flat_map(|value| value.to_le_bytes()),
            );
        }
    }
    for triangle in &mesh.triangles {
        bytes.push(3);
        for &corner in triangle {
            bytes.extend(u16::try_from(corner)?.to_le_bytes());
        }
    }
    Ok(std::fs::write(path(name), bytes)?)
}

fn arrays(vectors: &[glam::Vec3]) -> Vec<[f32; 3]> {
    vectors.iter().map(glam::Vec3::to_array).collect()
}

/// Writes a JPEG of the linear colour at each uv.
fn write_texture(name: &str, [width, height]: [u32; 2], color: impl Fn(Vec2) -> Rgb) -> Result {
    let picture = image::RgbImage::from_fn(width, height, |x, y| {
        let uv = Vec2::new((x as f32 + 0.5) / width as f32, 1.0 - (y as f32 + 0.5) / height as f32);
        image::Rgb(color(uv).to_array().map(linear_to_srgb))
    });
    let file = std::io::BufWriter::new(std::fs::File::create(path(name))?);
    Ok(picture.write_with_encoder(image::codecs::jpeg::JpegEncoder::new_with_quality(file, 92))?)
}

/// A `[[shape]]` table with these keys, and one instance for each map.
fn instances(keys: &str, maps: impl IntoIterator<Item = Affine3A>) -> String {
    let line = |map: Affine3A| {
        let rows = Mat4::from(map).transpose().to_cols_array();
        format!("  {{ matrix = {:?} }},\n", rows.map(|value| (value * 1e6).round() / 1e6 + 0.0))
    };
    format!(
        "\n[[shape]]\n{keys}\ninstances = [\n{}]\n",
        maps.into_iter().map(line).collect::<String>()
    )
}

fn write_layout(name: &str, tables: &[String]) -> Result {
    Ok(std::fs::write(path(name), format!("# Written by scenes/generator.\n{}", tables.concat()))?)
}
