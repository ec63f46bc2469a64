//! A toothed leaf, 1 long along +y and facing +z, with its veins and its dew.

use std::f32::consts::PI;

use frazil::geometry::Mesh;
use frazil::math::noise::{Octaves, perlin};
use frazil::math::{Rgb, smoothstep, square};
use glam::{Affine3A, Vec2, Vec3};

use crate::shapes::{joined, sheet, tube};
use crate::{Result, instances, random, write_layout, write_mesh, write_texture};

/// The width that the texture spans.
const WIDTH: f32 = 0.7;
const TEETH: u32 = 24;
const RIBS: f32 = 8.0;

/// Whole at each side rib.
fn rib_phase(flat: Vec2) -> f32 {
    let out = flat.x.abs();
    RIBS * (flat.y - 0.62 * out - 0.9 * out * out) + if flat.x < 0.0 { 0.4 } else { 0.0 }
}

/// The point in space of a point of the flattened leaf: folded at the midrib, arched, and quilted between ribs.
fn blade(flat: Vec2) -> Vec3 {
    let out = flat.x.abs();
    let quilt = 0.03 * out * square((PI * rib_phase(flat)).sin());
    let ripple = 0.12 * out * perlin((flat * 3.0).extend(0.5).into(), 1);
    flat.extend(0.3 * out - 0.75 * out * out - 0.3 * square(flat.y - 0.4) + quilt + ripple)
}

/// The leaf, with this many columns and rows for each tooth.
pub fn mesh(columns: u32, rows: u32) -> Mesh {
    let flatten = |uv: Vec2| {
        let across = 2.0 * uv.x - 1.0;
        let outline =
            0.3 * (PI * uv.y.powf(0.8)).sin().max(0.0).powf(0.85) * (1.0 - 0.25 * uv.y.powi(4));
        let tooth = (uv.y * TEETH as f32 + 1e-3).fract() * across.powi(8);
        Vec2::new(across * outline * (1.0 + 0.07 * tooth), uv.y + 0.03 * tooth * outline)
    };
    let mut mesh = sheet([columns, rows * TEETH], |uv| blade(flatten(uv)));
    for uv in mesh.uvs.iter_mut().flatten() {
        *uv = flatten(*uv) / Vec2::new(WIDTH, 1.0) + Vec2::new(0.5, 0.0);
    }
    mesh
}

/// About the distance to the nearest wall of random cells that are 1 wide.
fn cell_wall(point: Vec2) -> f32 {
    let mut distances: [f32; 9] = std::array::from_fn(|neighbour| {
        let cell = point.floor() + Vec2::new((neighbour % 3) as f32, (neighbour / 3) as f32) - 1.0;
        let key = cell.x as i32 * 1000 + cell.y as i32;
        point.distance(cell + Vec2::new(random(1, key), random(2, key)))
    });
    distances.sort_by(f32::total_cmp);
    0.5 * (distances[1] - distances[0])
}

/// The colour of the light that comes through.
fn color(uv: Vec2) -> Rgb {
    let flat = Vec2::new((uv.x - 0.5) * WIDTH, uv.y);
    let noise =
        |frequency: f32, seed| Octaves::new(3, seed).vector((flat * frequency).extend(0.5).into());
    let wobbly = flat + 0.012 * noise(14.0, 2).truncate();
    let line = |distance: f32, width: f32| 1.0 - smoothstep(distance / width);
    let from_rib = (0.5 - (rib_phase(flat.lerp(wobbly, 0.4)).rem_euclid(1.0) - 0.5).abs()) / RIBS;
    let veins = line(flat.x.abs(), 0.014 - 0.01 * flat.y)
        .max(0.9 * line(from_rib, 0.009 - 0.016 * flat.x.abs()))
        .max(0.5 * line(cell_wall(wobbly * 19.0), 0.055))
        .max(0.24 * line(cell_wall(wobbly * 58.0), 0.12));
    let tissue = Rgb::new(0.045, 0.2, 0.006).lerp(
        Rgb::new(0.17, 0.4, 0.012),
        smoothstep(0.55 + noise(3.0, 3).x + 4.0 * (from_rib - 0.04)),
    );
    tissue.lerp(Rgb::new(0.6, 0.68, 0.12), veins)
}

/// A drop that rests on the leaf at a flat point, as a map of the unit sphere.
fn drop_at([x, y, radius]: [f32; 3]) -> Affine3A {
    const SQUASH: f32 = 0.8;
    let flat = Vec2::new(x, y);
    let across = |axis: Vec2| blade(flat + axis * 0.5 * radius) - blade(flat - axis * 0.5 * radius);
    let normal = across(Vec2::X).cross(across(Vec2::Y)).normalize();
    let turn = glam::Quat::from_rotation_arc(Vec3::Z, normal);
    Affine3A::from_scale_rotation_translation(
        Vec3::new(1.0, 1.0, SQUASH) * radius,
        turn,
        blade(flat) + normal * radius * (SQUASH + 0.03),
    )
}

pub fn write() -> Result {
    let mut stalk = tube(
        [8, 12],
        &[[0.08, -0.6, -0.2, 0.011], [0.02, -0.25, -0.11, 0.009], [0.0, 0.02, -0.045, 0.007]],
    );
    stalk.uvs.iter_mut().flatten().for_each(|uv| *uv = Vec2::new(0.5, 0.1));
    write_mesh("leaf.ply", &joined([mesh(32, 5), stalk]))?;
    write_texture("leaf.jpg", [704, 1024], color)?;

    let large =
        [[0.105, 0.5, 0.078], [-0.13, 0.33, 0.036], [-0.075, 0.68, 0.026], [0.16, 0.27, 0.02]];
    let small = (0..26).map(|index| {
        let along = 0.12 + 0.72 * random(3, index);
        [
            0.4 * (random(4, index) - 0.5) * (PI * along).sin(),
            along,
            0.005 + 0.009 * square(random(5, index)),
        ]
    });
    let is_clear = |&[x, y, radius]: &[f32; 3]| {
        large.iter().all(|drop| (drop[0] - x).hypot(drop[1] - y) > drop[2] + 2.0 * radius)
    };
    // The scene's leaf is 6 cm long.
    let drops = large
        .into_iter()
        .chain(small.filter(is_clear))
        .map(|drop| Affine3A::from_scale(Vec3::splat(0.06)) * drop_at(drop));
    write_layout("dew.toml", &[instances("type = \"sphere\"\ninterior = \"water\"", drops)])
}
