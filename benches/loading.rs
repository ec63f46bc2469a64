//! How fast each format is read: a wavy sheet of `FRAZIL_TRIANGLES` triangles (by default 500,000), and an image.
//!
//! With `FRAZIL_KEEP` set to a folder, the files stay there, so that other programs can be timed on them.

use std::io::Write;
use std::path::PathBuf;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use frazil::geometry::file::read_mesh;
use frazil::image::{Encoding, Image};
use frazil::math::Rgb;

fn mesh_files(side: u32) -> Vec<(&'static str, Vec<u8>)> {
    let point = |at: u32| [at % (side + 1), at / (side + 1)].map(|step| step as f32 / side as f32);
    let points: Vec<[f32; 3]> = (0..(side + 1).pow(2))
        .map(point)
        .map(|[x, y]| [x, y, 0.1 * (9.0 * x + 7.0 * y * y).sin()])
        .collect();
    let corners = (0..side * side).map(|cell| cell + cell / side);
    let faces: Vec<[u32; 3]> = corners
        .flat_map(|at| [[at, at + 1, at + side + 2], [at, at + side + 2, at + side + 1]])
        .collect();
    let (point_bytes, face_bytes): (&[u8], &[u8]) =
        (bytemuck::cast_slice(&points), bytemuck::cast_slice(&faces));

    let point_lines = |start: &str| {
        points.iter().map(|[x, y, z]| format!("{start}{x} {y} {z}\n")).collect::<String>()
    };
    let face_lines = |start: &str, first: u32| {
        faces
            .iter()
            .map(|face| face.map(|at| at + first))
            .map(|[a, b, c]| format!("{start}{a} {b} {c}\n"))
            .collect::<String>()
    };
    let ply = |format: &str| {
        format!(
            "ply\nformat {format} 1.0\nelement vertex {}\nproperty float x\nproperty float y\nproperty float z\n\
            element face {}\nproperty list uchar int vertex_indices\nend_header\n",
            points.len(),
            faces.len()
        )
    };
    let counted: Vec<u8> =
        face_bytes.chunks(12).flat_map(|face| [3].iter().chain(face)).copied().collect();
    let mut serialized =
        flate2::write::ZlibEncoder::new(vec![0x1c, 0x04, 3, 0], Default::default());
    let counts = [points.len(), faces.len()].map(|count| (count as u64).to_le_bytes()).concat();
    serialized
        .write_all(&[&0x1000u32.to_le_bytes(), &counts[..], point_bytes, face_bytes].concat())
        .unwrap();
    let gltf = serde_json::json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": [0] }],
        "nodes": [{ "mesh": 0 }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 }, "indices": 1 }] }],
        "accessors": [
            { "bufferView": 0, "componentType": 5126, "type": "VEC3", "count": points.len() },
            { "bufferView": 0, "componentType": 5125, "type": "SCALAR", "count": 3 * faces.len(), "byteOffset": point_bytes.len() },
        ],
        "bufferViews": [{ "buffer": 0, "byteLength": point_bytes.len() + face_bytes.len() }],
        "buffers": [{ "uri": "sheet.bin", "byteLength": point_bytes.len() + face_bytes.len() }],
    });
    let pbrt = format!(
        "WorldBegin Shape \"trianglemesh\" \"point3 P\" [{}] \"integer indices\" [{}]",
        point_lines(""),
        face_lines("", 0)
    );
    vec![
        ("sheet.bin", [point_bytes, face_bytes].concat()),
        ("binary.ply", [ply("binary_little_endian").as_bytes(), point_bytes, &counted].concat()),
        ("ascii.ply", (ply("ascii") + &point_lines("") + &face_lines("3 ", 0)).into()),
        ("sheet.obj", (point_lines("v ") + &face_lines("f ", 1)).into()),
        ("sheet.serialized", serialized.finish().unwrap()),
        ("sheet.gltf", gltf.to_string().into()),
        ("sheet.pbrt", pbrt.into()),
    ]
}

fn loading(criterion: &mut Criterion) {
    let scratch = tempfile::tempdir().unwrap();
    let folder = std::env::var_os("FRAZIL_KEEP").map_or(scratch.path().to_owned(), PathBuf::from);
    let triangles =
        std::env::var("FRAZIL_TRIANGLES").map_or(500_000, |count| count.parse().unwrap());
    let side = u32::isqrt(triangles / 2);

    let mut group = criterion.benchmark_group("loading");
    group.sample_size(10).throughput(Throughput::Elements(u64::from(2 * side * side)));
    for (name, bytes) in mesh_files(side) {
        let path = folder.join(name);
        frazil::output::write_atomically(&path, &bytes).unwrap();
        match frazil::plugin::extension(&path).as_str() {
            "bin" => continue,
            "pbrt" => group.bench_function(name, |bencher| {
                bencher.iter(|| frazil::format::load(&path, &[]).unwrap())
            }),
            _ => group.bench_function(name, |bencher| bencher.iter(|| read_mesh(&path).unwrap())),
        };
    }
    let image = Image::from_fn(2048, 1024, |x, y| {
        Rgb::new(x as f32, y as f32, (x * y) as f32).map(|at| (0.01 * at).sin().abs())
    });
    group.throughput(Throughput::Elements(image.pixels.len() as u64));
    for name in ["sky.exr", "sky.png"] {
        let path = folder.join(name);
        image.write(&path, &[]).unwrap();
        group.bench_function(name, |bencher| {
            bencher.iter(|| Image::read(&path, Encoding::Color).unwrap())
        });
    }
}

criterion_group!(benches, loading);
criterion_main!(benches);
