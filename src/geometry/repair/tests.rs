use std::f32::consts::{PI, TAU};

use approx::assert_relative_eq;
use glam::Vec3;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};

use super::RepairReport;
use crate::geometry::Mesh;

/// The signed volume and the area.
fn measure(mesh: &Mesh) -> [f64; 2] {
    mesh.triangles.iter().fold([0.0; 2], |[volume, area], &triangle| {
        let [a, b, c] = mesh.corners(triangle).map(|corner| corner.as_dvec3());
        [volume + a.dot(b.cross(c)) / 6.0, area + 0.5 * (b - a).cross(c - a).length()]
    })
}

fn make_box(half_size: Vec3, centre: Vec3) -> Mesh {
    let mut mesh = Mesh::cube();
    mesh.positions.iter_mut().for_each(|position| *position = *position * half_size + centre);
    mesh
}

/// A sphere whose seam and poles have vertices of their own.
fn make_uv_sphere(columns: u32, rows: u32) -> Mesh {
    let mut mesh = Mesh::default();
    for (row, column) in (0..=rows).flat_map(|row| (0..=columns).map(move |column| (row, column))) {
        let (polar, azimuth) =
            (PI * row as f32 / rows as f32, TAU * column as f32 / columns as f32);
        mesh.positions.push(Vec3::new(
            polar.sin() * azimuth.cos(),
            polar.sin() * azimuth.sin(),
            polar.cos(),
        ));
        if row < rows && column < columns {
            let (first, below) = (row * (columns + 1) + column, (row + 1) * (columns + 1) + column);
            mesh.triangles.extend([[first, below, below + 1], [first, below + 1, first + 1]]);
        }
    }
    mesh
}

fn reverse(mut mesh: Mesh) -> Mesh {
    mesh.triangles.iter_mut().for_each(|triangle| triangle.reverse());
    mesh
}

fn join(meshes: impl IntoIterator<Item = Mesh>) -> Mesh {
    let mut whole = Mesh::default();
    meshes.into_iter().for_each(|mesh| whole.append(mesh));
    whole
}

/// Gives every triangle its own vertices, each moved by up to `gap`, and a random winding.
fn make_soup(mesh: &Mesh, gap: f32, random: &mut Random) -> Mesh {
    let mut soup = Mesh::default();
    for &triangle in &mesh.triangles {
        let first = soup.positions.len() as u32;
        for corner in mesh.corners(triangle) {
            soup.positions
                .push(Vec3::from(corner) + (Vec3::from_array(random.random()) - 0.5) * gap);
        }
        soup.triangles.push(if random.random() {
            [first, first + 1, first + 2]
        } else {
            [first, first + 2, first + 1]
        });
    }
    soup
}

#[track_caller]
fn assert_repairs_to(mesh: &Mesh, expected: &Mesh, tolerance: f64) {
    let repaired = mesh.closed().unwrap_or_else(|| mesh.clone());
    for (actual, expected) in measure(&repaired).into_iter().zip(measure(expected)) {
        assert_relative_eq!(actual, expected, max_relative = tolerance);
    }
}

#[test]
fn a_closed_mesh_is_not_changed() {
    assert_eq!(Mesh::cube().repair(), None);
    assert_eq!(Mesh::default().repair(), None);
    assert_eq!(
        join([Mesh::cube(), reverse(make_box(Vec3::splat(0.5), Vec3::ZERO))]).repair(),
        None
    );
}

#[test]
fn holes_are_capped_whichever_way_the_mesh_faces() {
    // Two whole faces; and two triangles whose holes touch at a corner.
    for missing in [&[0, 1, 2, 3][..], &[0, 4], &[]] {
        let mut mesh = Mesh::cube().with_smooth_normals();
        for &triangle in missing.iter().rev() {
            mesh.triangles.remove(triangle);
        }
        for mesh in [mesh.clone(), reverse(mesh)] {
            let closed = mesh.closed().unwrap_or(mesh);
            assert_eq!(closed.repair(), None);
            assert!(measure(&closed)[0] > 6.0, "{missing:?} holds {}", measure(&closed)[0]);
            assert_eq!(closed.normals.unwrap().len(), closed.positions.len());
            assert_eq!(closed.uvs.unwrap().len(), closed.positions.len());
        }
    }
}

#[test]
fn a_triangle_soup_is_welded_and_oriented_at_any_scale() {
    let random = &mut Random::seed_from_u64(1);
    for (scale, gap) in
        [(1.0, 0.0), (1.0, 1e-7), (1.0, 1e-6), (1.0, 1e-4), (0.01, 1e-6), (1e4, 0.01)]
    {
        let mut sphere = make_uv_sphere(24, 12);
        sphere.positions.iter_mut().for_each(|position| *position *= scale);
        assert_repairs_to(&make_soup(&sphere, gap, random), &sphere, 1e-3);
    }
}

#[test]
fn welding_does_not_collapse_a_thin_plate() {
    let plate = make_box(Vec3::new(1.0, 1.0, 1e-4), Vec3::ZERO);
    assert_repairs_to(&make_soup(&plate, 1e-6, &mut Random::seed_from_u64(1)), &plate, 1e-2);
}

#[test]
fn a_slit_too_wide_to_weld_gets_no_cap_across_the_solid() {
    let mut sphere = make_uv_sphere(24, 12);
    let expected = sphere.clone();
    sphere
        .positions
        .iter_mut()
        .skip(24)
        .step_by(25)
        .for_each(|position| position.y -= 0.02 * position.x);
    assert_eq!(sphere.repair().unwrap().1.hole_count, 1);
    assert_repairs_to(&sphere, &expected, 2e-3);
}

#[test]
fn a_concave_hole_is_capped_without_overlap() {
    let outline =
        [[0., 0.], [3., 0.], [3., 3.], [1.6, 3.], [1.6, 1.], [1.4, 1.], [1.4, 3.], [0., 3.]];
    let mut walls = Mesh::default();
    for (corner, [x, y]) in (0..).zip(outline) {
        walls.positions.extend([Vec3::new(x, y, 0.0), Vec3::new(x, y, 1.0)]);
        let (first, next) = (2 * corner, 2 * (corner + 1) % 16);
        walls.triangles.extend([[first, next, next + 1], [first, next + 1, first + 1]]);
    }
    let [volume, area] = measure(&walls.closed().unwrap());
    assert_relative_eq!(volume, 8.6, max_relative = 1e-6);
    assert_relative_eq!(area, 16.0 + 2.0 * 8.6, max_relative = 1e-6);
}

#[test]
fn nested_components_alternate_between_solid_and_cavity() {
    let boxes = [(1.0, 0.0), (0.5, 0.5), (0.25, 0.4), (0.5, 3.0)]
        .map(|(half_size, x)| make_box(Vec3::splat(half_size), Vec3::X * x));
    // The cavity is moved off the wall that it touches in one of the two runs.
    for shift in [0.0, 0.1] {
        let mut boxes = boxes.clone();
        boxes[1].positions.iter_mut().for_each(|position| position.x -= shift);
        for windings in 0..16 {
            let wind = |(index, mesh): (usize, Mesh)| {
                if windings >> index & 1 == 1 { reverse(mesh) } else { mesh }
            };
            let mesh = join(boxes.clone().into_iter().enumerate().map(wind));
            assert_relative_eq!(
                measure(&mesh.closed().unwrap())[0],
                8.0 - 1.0 + 0.125 + 1.0,
                max_relative = 1e-6
            );
        }
    }
}

#[test]
fn overlapping_solids_are_separated() {
    let mesh = join([0.0, 1.5, 9.0].map(|x| make_box(Vec3::ONE, Vec3::new(x, 0.1 * x, 0.0))));
    let (solids, report) = mesh.repair().unwrap();
    assert_eq!(report, RepairReport { split_count: 1, ..RepairReport::default() });
    assert_eq!(
        solids.iter().map(|solid| measure(solid)[0].round()).collect::<Vec<_>>(),
        [16.0, 8.0]
    );
}

#[test]
fn a_double_sided_mesh_keeps_one_side() {
    let sphere = make_uv_sphere(8, 4);
    let mut mesh = sphere.clone();
    mesh.triangles.extend(reverse(sphere.clone()).triangles);
    assert_repairs_to(&mesh, &sphere, 1e-6);
    let repaired = mesh.with_smooth_normals().closed().unwrap();
    assert!(repaired.positions[20].dot(repaired.normals.unwrap()[20]) > 0.99);
}

#[test]
fn normals_computed_from_mixed_winding_are_computed_again() {
    let mut mesh = make_uv_sphere(16, 8);
    mesh.triangles.iter_mut().step_by(3).for_each(|triangle| triangle.reverse());
    let repaired = mesh.with_smooth_normals().closed().unwrap();
    for (position, normal) in repaired.positions.iter().zip(repaired.normals.unwrap()) {
        assert!(position.z.abs() > 0.99 || position.dot(normal) > 0.97, "{normal} at {position}");
    }
}

#[test]
fn double_sided_quads_with_different_diagonals_keep_one_side() {
    let mut mesh = Mesh::cube();
    for first in (0..24).step_by(4) {
        mesh.triangles
            .extend([[3, 2, 1], [3, 1, 0]].map(|corners| corners.map(|corner| first + corner)));
    }
    let representatives: Vec<u32> = (0..24)
        .map(|vertex| {
            mesh.positions.iter().position(|other| *other == mesh.positions[vertex]).unwrap() as u32
        })
        .collect();
    mesh.triangles
        .as_flattened_mut()
        .iter_mut()
        .for_each(|vertex| *vertex = representatives[*vertex as usize]);
    assert_repairs_to(&mesh, &Mesh::cube(), 1e-6);
}

#[test]
fn the_walls_between_an_array_of_cubes_are_dropped() {
    for [columns, rows, layers] in [[3, 3, 1], [2, 2, 2], [3, 3, 3]] {
        let cells = (0..columns * rows * layers)
            .map(|index| [index % columns, index / columns % rows, index / (columns * rows)]);
        let mesh =
            join(cells.map(|cell| {
                make_box(Vec3::splat(0.5), Vec3::from(cell.map(|index| index as f32)))
            }));
        let whole = make_box(
            Vec3::from([columns, rows, layers].map(|count| count as f32 / 2.0)),
            Vec3::ZERO,
        );
        assert_repairs_to(&mesh, &whole, 1e-6);
    }
}

#[test]
fn a_curved_wall_inside_a_solid_makes_no_cavity() {
    // A pyramid stands on the lower of two equal boxes, in place of the face that they would share.
    let mut mesh = join([0.0, 2.0].map(|z| make_box(Vec3::ONE, Vec3::Z * z)));
    let positions = mesh.positions.clone();
    mesh.triangles
        .retain(|triangle| triangle.iter().any(|&vertex| positions[vertex as usize].z != 1.0));
    mesh.append(Mesh {
        positions: [[-1., -1., 1.], [1., -1., 1.], [1., 1., 1.], [-1., 1., 1.], [0., 0., 2.]]
            .map(Vec3::from)
            .into(),
        triangles: (0..4).map(|corner| [corner, (corner + 1) % 4, 4]).collect(),
        ..Mesh::default()
    });
    let (solids, _) = mesh.repair().unwrap();
    assert_relative_eq!(
        solids.iter().map(|solid| measure(solid)[0]).sum::<f64>(),
        16.0 + 4.0 / 3.0,
        max_relative = 1e-6
    );
}

#[test]
fn a_part_whose_corners_protrude_is_no_cavity() {
    let mesh = join([make_uv_sphere(24, 12), make_box(Vec3::splat(0.7), Vec3::ZERO)]);
    let (_, report) = mesh.repair().unwrap();
    assert_eq!((report.split_count, report.flipped_count), (1, 0));
}
