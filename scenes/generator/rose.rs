//! A rose, 24 cm tall, that stands on the origin and nods towards +z.

use frazil::geometry::Mesh;
use frazil::math::noise::perlin;
use frazil::math::square;
use glam::{Affine3A, Vec2, Vec3, Vec3A, Vec4Swizzles};

use crate::shapes::{aimed, joined, moved, sheet, spline, tube};
use crate::{Result, leaf, random, write_mesh};

const PETALS: i32 = 26;
const GOLDEN_ANGLE: f32 = 2.399_963;

/// Centres and radii, up to the hip under the bloom.
const STEM: [[f32; 4]; 7] = [
    [-0.014, 0.022, 0.0, 0.0022],
    [-0.003, 0.06, -0.004, 0.0022],
    [0.004, 0.1, -0.012, 0.002],
    [0.005, 0.135, -0.021, 0.0019],
    [0.003, 0.16, -0.024, 0.0019],
    [0.001, 0.174, -0.02, 0.0024],
    [0.0, 0.183, -0.013, 0.007],
];

/// A cup around +y whose rim rolls outwards. Later petals are wider, lower and more open.
fn petal(index: i32) -> Mesh {
    let age = index as f32 / (PETALS - 1) as f32;
    let (girth, lean) = (0.0028 + 0.0215 * age.powf(1.1), -0.0012 + 0.016 * age.powi(3));
    let height = 0.045 - 0.021 * age.powf(2.2) + 0.002 * random(10, index);
    let (spread, roll) = (2.3 - 1.42 * age.sqrt(), 0.5 + 1.9 * age + 0.4 * random(11, index));
    sheet([20, 20], |uv| {
        let across = 2.0 * uv.x - 1.0;
        let length = 1.0 - 0.34 * across.abs().powf(2.6);
        let along = uv.y * length;
        let cup = (1.0 - square(1.0 - (along / 0.6).min(1.0))).sqrt();
        // The last quarter bends round an arc instead of going straight on.
        let (bend, arc) = (roll * ((uv.y - 0.75) / 0.25).max(0.0), 0.33 * height * length / roll);
        let ruffle = perlin(Vec3A::new(1.7 * across, 1.5 * along, 0.5), index as u32)
            * (0.0006 + 0.004 * age)
            * square(along);
        let radius = (girth * cup + lean * square(along)) * (1.0 + 0.09 * across)
            + arc * (1.0 - bend.cos()) * (0.3 + 0.7 * age)
            + 0.5 * ruffle;
        let around = Vec2::from_angle(GOLDEN_ANGLE * index as f32 + spread * across) * radius;
        Vec3::new(
            around.x,
            height * along.powf(1.4) + arc * (bend.sin() - bend) + ruffle,
            -around.y,
        )
    })
}

/// A stalk from the stem, with a leaflet at its end and a pair at its sides.
fn spray(along: f32, ahead: Vec3, size: f32) -> (Mesh, [Mesh; 3]) {
    let (start, ahead) = (spline(&STEM, along).xyz(), ahead.normalize());
    let (fork, end) = (start + ahead * 0.45 * size + Vec3::Y * 0.002, start + ahead * 0.75 * size);
    let stalk = tube([6, 6], &[start, fork, end].map(|point| point.extend(0.0008).to_array()));
    let (facing, side) = (Vec3::new(0.0, 0.45, 1.0), ahead.cross(Vec3::Z));
    let leaflet = |(from, turn, scale): (Vec3, f32, f32)| {
        moved(
            leaf::mesh(8, 2),
            aimed(from, ahead + side * turn, facing + side * 0.2 * turn, size * scale),
        )
    };
    (stalk, [(end, 0.0, 1.0), (fork, 1.7, 0.72), (fork, -1.7, 0.72)].map(leaflet))
}

pub fn write() -> Result {
    let bloom = aimed(spline(&STEM, 1.0).xyz(), Vec3::new(-0.08, 0.72, 0.7), Vec3::Z, 1.0);
    write_mesh("rose-petals.ply", &moved(joined((0..PETALS).map(petal)), bloom))?;

    let sprays =
        [(0.36, Vec3::new(1.0, 0.42, 0.35), 0.044), (0.25, Vec3::new(-1.0, 0.62, 0.3), 0.046)];
    let (stalks, leaflets): (Vec<_>, Vec<_>) =
        sprays.map(|(along, ahead, size)| spray(along, ahead, size)).into_iter().unzip();
    let sepals = (0..5).map(|index| {
        let out = Vec2::from_angle(1.257 * index as f32 + 0.4);
        let place = aimed(Vec3::ZERO, Vec3::new(out.x, -0.25, out.y), Vec3::Y, 0.03);
        moved(leaf::mesh(4, 1), bloom * place * Affine3A::from_scale(Vec3::new(0.55, 1.0, 1.5)))
    });
    write_mesh("rose-leaves.ply", &joined(leaflets.into_iter().flatten().chain(sepals)))?;

    let thorns = (0..6).map(|index| {
        let out = Vec2::from_angle(GOLDEN_ANGLE * index as f32);
        let place = aimed(
            spline(&STEM, 0.06 + 0.1 * index as f32).xyz(),
            Vec3::new(out.x, 0.0, out.y),
            Vec3::Y,
            1e-3,
        );
        moved(
            tube([6, 4], &[[0.0, 0.0, 0.0, 2.0], [0.0, 3.5, -0.4, 0.9], [0.0, 7.0, -2.2, 0.0]]),
            place,
        )
    });
    write_mesh(
        "rose-stem.ply",
        &joined(stalks.into_iter().chain(thorns).chain([tube([10, 48], &STEM)])),
    )
}
