//! A street of gabled houses along -z, with the water at y = 0.

use std::f32::consts::FRAC_PI_2;

use frazil::geometry::Mesh;
use frazil::math::Rgb;
use frazil::math::noise::Octaves;
use glam::{Affine3A, Vec2, Vec3};

use crate::shapes::{brick, joined, lathe, moved, spline, tube};
use crate::{Result, instances, random, write_layout, write_mesh, write_texture};

const HALF_WIDTH: f32 = 2.1;
const EAVES: f32 = 6.6;
const HOUSES_A_SIDE: i32 = 13;
const PANE: Vec2 = Vec2::new(0.34, 0.58);
/// With the street's lanterns and the one in the globe, these make 76 lights.
const LIT_WINDOWS: usize = 65;
const LANTERNS: i32 = 10;

/// The middles of a facade's windows. It faces +z.
fn windows() -> impl Iterator<Item = Vec2> {
    let floors =
        [1.35, 3.4, 5.4].into_iter().flat_map(|y| [-1.25, 0.0, 1.25].map(|x| Vec2::new(x, y)));
    floors.chain([Vec2::new(0.0, 7.4)])
}

/// A box on the facade that stands out by `depth`.
fn relief(centre: Vec2, half: Vec2, depth: f32) -> Mesh {
    brick((centre - half).extend(-0.1).into(), (centre + half).extend(depth).into())
}

/// The middle and half size of each step of the gable.
fn gable() -> impl Iterator<Item = (Vec2, Vec2)> {
    (0..5).map(|step| step as f32).map(|step| {
        (
            Vec2::new(0.0, EAVES + 0.28 + 0.56 * step),
            Vec2::new(HALF_WIDTH - 0.15 - 0.4 * step, 0.28),
        )
    })
}

fn walls() -> Mesh {
    let body = brick([-HALF_WIDTH, -0.5, -6.0], [HALF_WIDTH, EAVES, 0.0]);
    let steps = gable().map(|(centre, half)| {
        brick((centre - half).extend(-0.35).into(), (centre + half).extend(0.0).into())
    });
    let ridge = Affine3A::from_translation(Vec3::Y * EAVES)
        * Affine3A::from_scale(Vec3::new(1.0, 1.2, 1.0))
        * Affine3A::from_rotation_z(0.5 * FRAC_PI_2);
    let roof = moved(brick([-1.35, -1.35, -5.9], [1.35, 1.35, -0.3]), ridge);
    let chimney = brick([0.7, EAVES, -2.4], [1.25, EAVES + 2.7, -1.7]);
    let mut mesh = joined(steps.chain([body, roof, chimney]));
    // One tile of the texture is 2 m wide, on the front and on the sides.
    mesh.uvs = Some(mesh.positions.iter().map(|at| Vec2::new(at.x + at.z, at.y) / 2.0).collect());
    mesh
}

fn trim() -> Mesh {
    let frame = |centre: Vec2| {
        let bars = [(-PANE.x, 0.04), (0.0, 0.022), (PANE.x, 0.04)]
            .map(|(x, half)| relief(centre + Vec2::X * x, Vec2::new(half, PANE.y), 0.045));
        let rails = [(-PANE.y, 0.05, 0.12), (0.2, 0.022, 0.04), (PANE.y, 0.07, 0.07)].map(
            |(y, half, depth)| relief(centre + Vec2::Y * y, Vec2::new(PANE.x + half, half), depth),
        );
        bars.into_iter().chain(rails)
    };
    let copings = gable().flat_map(|(centre, half)| {
        [-1.0, 1.0].map(|side| {
            relief(centre + Vec2::new(side * (half.x - 0.17), half.y), Vec2::new(0.23, 0.04), 0.08)
        })
    });
    let courses =
        [2.4, EAVES - 0.15].map(|y| relief(Vec2::new(0.0, y), Vec2::new(HALF_WIDTH, 0.05), 0.06));
    joined(windows().flat_map(frame).chain(copings).chain(courses))
}

fn brickwork(uv: Vec2) -> Rgb {
    let row = uv.y * 16.0;
    let column = uv.x * 6.0 + 0.5 * (row.floor() % 2.0);
    let key = row as i32 * 6 + column as i32 % 6;
    let clay = Rgb::new(0.5, 0.42, 0.38).lerp(Rgb::new(0.95, 0.9, 0.8), random(20, key));
    let grain = 1.0 + 0.4 * Octaves::new(3, 5).fbm((uv * 40.0).extend(0.5).into());
    if row.fract() < 0.14 || column.fract() < 0.05 { Rgb::splat(0.3) } else { clay * grain }
}

/// A post for a lamp of radius 0.17 at a height of 2.6.
fn post() -> Mesh {
    let outline = [
        (-0.3, 0.13),
        (0.45, 0.12),
        (0.6, 0.06),
        (1.4, 0.04),
        (2.2, 0.03),
        (2.34, 0.05),
        (2.42, 0.11),
    ];
    let shaft = tube([10, 30], &outline.map(|(y, radius)| [0.0, y, 0.0, radius]));
    let hat = [
        [0.25, 2.76, 0.0, 0.0],
        [0.11, 2.84, 0.0, 0.0],
        [0.03, 2.93, 0.0, 0.0],
        [0.0, 3.08, 0.0, 0.0],
    ];
    joined([shaft, lathe([12, 9], |along| spline(&hat, along).truncate().truncate())])
}

/// What the globe stands on.
fn plinth() -> Mesh {
    let outline = [
        (0.95, -0.1),
        (0.95, 0.08),
        (0.93, 0.13),
        (0.84, 0.15),
        (0.76, 0.24),
        (0.72, 0.38),
        (0.75, 0.47),
        (0.79, 0.52),
        (0.77, 0.58),
        (0.7, 0.59),
    ];
    let keys = outline.map(|(radius, y)| [radius, y, 0.0, 0.0]);
    lathe([64, 36], |along| spline(&keys, along).truncate().truncate())
}

/// A point beside the street, which bends to the right, turned to face its middle.
fn kerb(side: f32, distance: f32, from_middle: f32) -> Affine3A {
    const BEND: f32 = 0.0022;
    let ahead = distance.max(0.0);
    Affine3A::from_translation(Vec3::new(BEND * ahead * ahead, 0.0, -distance))
        * Affine3A::from_rotation_y(-(2.0 * BEND * ahead).atan() - side * FRAC_PI_2)
        * Affine3A::from_translation(Vec3::NEG_Z * from_middle)
}

pub fn write() -> Result {
    write_mesh("house-walls.ply", &walls())?;
    write_mesh("house-trim.ply", &trim())?;
    write_mesh("house-panes.ply", &joined(windows().map(|centre| relief(centre, PANE, 0.01))))?;
    write_mesh("lamp-post.ply", &post())?;
    write_mesh("plinth.ply", &plinth())?;
    write_texture("bricks.jpg", [256, 256], brickwork)?;

    let side = |index: i32| if index % 2 == 0 { -1.0 } else { 1.0 };
    let houses: Vec<Affine3A> = (0..2 * HOUSES_A_SIDE)
        .map(|index| {
            let distance = 2.0 * HALF_WIDTH * (index / 2) as f32 - 1.0;
            kerb(side(index), distance, 5.6 + 0.5 * random(21, index))
                * Affine3A::from_scale(Vec3::new(1.0, 0.72 + 0.3 * random(22, index), 1.0))
        })
        .collect();
    let mesh = |file: &str, material: &str| {
        format!("type = \"mesh\"\nfile = \"{file}.ply\"\nmaterial = \"{material}\"")
    };
    let mut tables = vec![
        instances(&mesh("house-trim", "trim"), houses.clone()),
        instances(&mesh("house-panes", "pane"), houses.clone()),
    ];
    for (first, material) in ["red-brick", "ochre-brick", "grey-brick"].into_iter().enumerate() {
        tables.push(instances(
            &mesh("house-walls", material),
            houses.iter().copied().skip(first).step_by(3),
        ));
    }

    let pane = |centre: Vec2| {
        Affine3A::from_translation(centre.extend(0.02)) * Affine3A::from_scale(PANE.extend(1.0))
    };
    let all =
        houses[2..20].iter().flat_map(|&house| windows().map(move |centre| house * pane(centre)));
    let mut shuffled: Vec<_> = all.zip(0..).collect();
    shuffled.sort_by(|a, b| random(23, a.1).total_cmp(&random(23, b.1)));
    for (first, color) in
        ["[3.4, 1.7, 0.45]", "[2.2, 0.8, 0.16]", "[3.6, 2.4, 1.0]"].into_iter().enumerate()
    {
        let lit = shuffled[..LIT_WINDOWS].iter().skip(first).step_by(3).map(|window| window.0);
        tables.push(instances(&format!("type = \"quad\"\nemission = {color}"), lit));
    }

    let posts = (0..LANTERNS).map(|index| kerb(side(index), 3.5 + 3.6 * (index ^ 1) as f32, 4.3));
    tables.push(instances(&mesh("lamp-post", "iron"), posts.clone()));
    let lamp = "type = \"sphere\"\ncenter = [0, 2.6, 0]\nradius = 0.17\nemission = [44, 26, 10]";
    tables.push(instances(lamp, posts));
    write_layout("street.toml", &tables)
}
