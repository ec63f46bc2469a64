use glam::Vec3;
use proptest::prelude::*;

use super::*;

fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<Mesh> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    read_mesh(&folder.path().join(name))
}

/// The area of the triangles that face +z, or NaN if any faces away.
fn area(mesh: &Mesh) -> f32 {
    let areas = mesh.triangles.iter().map(|&triangle| {
        let [a, b, c] = mesh.corners(triangle);
        (b - a).cross(c - a).z / 2.0
    });
    areas.map(|area| if area < 0.0 { f32::NAN } else { area }).sum()
}

const SQUARE: [[f32; 3]; 4] = [[0., 0., 0.], [1., 0., 0.], [1., 1., 0.], [0., 1., 0.]];
const TEXT_PLY: &str = "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\n\
    property float z\nelement face 1\nproperty list uchar int vertex_indices\nend_header\n\
    0 0 0\n1 0 0\n1 1 0\n0 1 0\n4 0 1 2 3\n";
const TEXT_OBJ: &str =
    "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvn 0 0 1\nf 1/1/1 2/1/1 3/1/1 4/1/1\n";

/// Doubles, wide list counts, extra properties and elements, and a body that starts with a line feed.
fn binary_ply(big_endian: bool, line_end: &str) -> Vec<u8> {
    let order = if big_endian { "big" } else { "little" };
    let header = format!(
        "ply\nformat binary_{order}_endian 1.0\nelement remark 1\nproperty uchar code\n\
        element face 1\nproperty short flags\nproperty list uint ushort vertex_index\n\
        element vertex 4\nproperty double x\nproperty double y\nproperty double z\nend_header\n"
    );
    let mut bytes = header.replace('\n', line_end).into_bytes();
    let mut put = |little: &[u8]| match big_endian {
        true => bytes.extend(little.iter().rev()),
        false => bytes.extend(little),
    };
    put(b"\n");
    put(&7i16.to_le_bytes());
    put(&4u32.to_le_bytes());
    (0..4u16).for_each(|index| put(&index.to_le_bytes()));
    SQUARE.as_flattened().iter().for_each(|&value| put(&f64::from(value).to_le_bytes()));
    bytes
}

#[test]
fn a_square_is_the_same_in_every_spelling() {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes();
    for (name, bytes) in [
        ("a.ply", TEXT_PLY.into()),
        ("a b.PLY", windows(TEXT_PLY)),
        ("a.ply", TEXT_PLY.replace("element face", "made by hand\nelement face").into()),
        ("a.ply", binary_ply(false, "\n")),
        ("a.ply", binary_ply(true, "\n")),
        ("a.ply", binary_ply(false, "\r\n")),
        ("a.obj", TEXT_OBJ.trim_end().into()),
        ("a.Obj", windows(TEXT_OBJ)),
        ("a.obj", [b"# caf\xe9 C:\\\n", TEXT_OBJ.replace(" 3/", " \\\n3/").as_bytes()].concat()),
    ] {
        let mesh = read(name, bytes).unwrap();
        assert_eq!(mesh.positions, SQUARE.map(Vec3::from), "{name}");
        assert_eq!(area(&mesh), 1.0);
    }
}

/// The square as two triangles, or with `quad` as a triangle without area and then a polygon.
fn typed_ply(big_endian: bool, [coordinate, index]: [&str; 2], quad: bool) -> Vec<u8> {
    let order = if big_endian { "big" } else { "little" };
    let mut bytes = format!(
        "ply\nformat binary_{order}_endian 1.0\nelement vertex 4\nproperty {coordinate} x\n\
        property {coordinate} y\nproperty {coordinate} z\nproperty uint64 scalar_Field_(#1)\n\
        element face 2\nproperty list uchar {index} vertex_indices\nend_header\n"
    )
    .into_bytes();
    let mut put = |kind: &str, value: f32| {
        let little = match kind {
            "uchar" => vec![value as u8],
            "half" => exr::prelude::f16::from_f32(value).to_le_bytes().into(),
            "int" => (value as i32).to_le_bytes().into(),
            _ => (value as i64).to_le_bytes().to_vec(),
        };
        if big_endian { bytes.extend(little.iter().rev()) } else { bytes.extend(little) }
    };
    for corner in SQUARE {
        corner.into_iter().for_each(|value| put(coordinate, value));
        put("uint64", 1e18);
    }
    let faces: [&[f32]; 2] =
        if quad { [&[0., 1., 1.], &[0., 1., 2., 3.]] } else { [&[0., 1., 2.], &[0., 2., 3.]] };
    for face in faces {
        put("uchar", face.len() as f32);
        face.iter().for_each(|&corner| put(index, corner));
    }
    bytes
}

#[test]
fn ply_properties_may_have_any_type() {
    for types in [["int64", "uint64"], ["ulong", "long"], ["half", "int"]] {
        for (big_endian, quad) in [(false, false), (false, true), (true, false), (true, true)] {
            let mesh = read("a.ply", typed_ply(big_endian, types, quad)).unwrap();
            assert_eq!(mesh.positions, SQUARE.map(Vec3::from), "{types:?}");
            assert_eq!((mesh.triangles.len(), area(&mesh)), (2 + usize::from(quad), 1.0));
        }
    }
    let mut beyond = typed_ply(true, ["half", "int"], false);
    *beyond.last_mut().unwrap() = 4;
    assert!(read("a.ply", beyond).unwrap_err().message.contains("the vertex index 4"));
}

#[test]
fn negative_indices_count_back_from_their_line() {
    let text = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvn 0 0 2\nf -3//-1 -2//-1 -1//-1\n\
        v 0 0 5\nv 1 0 5\nv 0 1 5\nvt 0.5 0.25\nf -3/-1 -2/-1 -1/-1\n";
    let mesh = read("a.obj", text).unwrap();
    assert_eq!(
        mesh.triangles.iter().map(|&face| mesh.corners(face)[0].z).collect::<Vec<_>>(),
        [0., 5.]
    );
    assert_eq!(mesh.normals.unwrap()[0], Vec3::Z);
    assert_eq!(mesh.uvs.unwrap()[3], glam::vec2(0.5, 0.25));
}

#[test]
fn a_concave_polygon_keeps_its_area() {
    let text = "v 2 0 0\nv 2 1 0\nv 1 1 0\nv 1 2 0\nv 0 2 0\nv 0 0 0\nf 1 2 3 4 5 6\n";
    let mesh = read("a.obj", text).unwrap();
    assert_eq!((mesh.triangles.len(), area(&mesh)), (4, 3.0));
}

#[test]
fn faces_may_carry_texture_coordinates() {
    let text = TEXT_PLY
        .replace("end_header", "property list uchar float texcoord\nend_header")
        .replace("4 0 1 2 3", "4 1 2 3 0 8 2 0 2 2 0 2 0 0");
    let mesh = read("a.ply", text).unwrap();
    let doubled: Vec<_> = mesh.positions.iter().map(|position| 2.0 * position.truncate()).collect();
    assert_eq!(mesh.uvs.unwrap(), doubled);
}

#[test]
fn faults_are_named_with_their_line() {
    for (name, text, expected) in [
        ("a.ply", TEXT_PLY.replace("2 3\n", "2 4\n"), "a.ply:14: the vertex index 4"),
        ("a.ply", TEXT_PLY.replace("2 3\n", "2 -1\n"), "a.ply:14: the vertex index -1"),
        ("a.ply", TEXT_PLY.replace("2 3\n", ""), "a.ply:14: the file is truncated"),
        ("a.ply", TEXT_PLY.replace("1 1 0", "1 nan 0"), "a.ply:12: vertex 2 is at [1, NaN, 0]"),
        ("a.ply", TEXT_PLY.replace("1 1 0", "1 1,5 0"), "a.ply:12: expected a number, found `1,5`"),
        ("a.ply", TEXT_PLY.replace("float y", "flaot y"), "a.ply:5: expected a line of a PLY"),
        ("a.ply", TEXT_PLY.replace("vertex 4", "vertex 200000000"), "truncated"),
        ("a.ply", TEXT_PLY.replace("vertex 4", "vertex 99999999999"), "more than the limit"),
        ("a.obj", TEXT_OBJ.replace("4/1", "5/1"), "a.obj:7: a face uses vertex 5, but 4"),
        ("a.obj", TEXT_OBJ.replace("4/1", "0/1"), "a.obj:7: a face uses vertex 0"),
        ("a.obj", TEXT_OBJ.replace("v 1 1 0", "v 1 1"), "a.obj:3: the line is truncated"),
        ("a.obj", "v 0 0 0".into(), "a.obj: the mesh has no faces"),
        ("a.pyl", String::new(), "did you mean `ply`"),
    ] {
        let message = read(name, text).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    let whole = binary_ply(false, "\n");
    assert!((0..whole.len()).all(|length| read("a.ply", &whole[..length]).is_err()));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_file_is_refused_or_usable(
        file in 0..3usize,
        damage in prop::collection::vec((any::<prop::sample::Index>(), prop_oneof![any::<u8>(), b'-'..=b'9']), 1..4),
    ) {
        let (name, mut bytes) = match file {
            0 => ("a.ply", binary_ply(true, "\n")),
            1 => ("a.ply", TEXT_PLY.into()),
            _ => ("a.obj", TEXT_OBJ.into()),
        };
        for (place, byte) in damage {
            *place.get_mut(&mut bytes) = byte;
        }
        if let Ok(mesh) = read(name, bytes) {
            prop_assert!(mesh.triangles.iter().flat_map(|&face| mesh.corners(face)).all(|at| at.is_finite()));
        }
    }
}
