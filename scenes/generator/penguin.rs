//! A king penguin, about 1 tall, that stands on the origin and faces +x; and a snowflake.

use std::f32::consts::{FRAC_PI_3, TAU};

use frazil::geometry::Mesh;
use frazil::math::{Rgb, smoothstep};
use glam::{Affine3A, Vec2, Vec3};

use crate::shapes::{aimed, brick, joined, moved, tube};
use crate::{Result, write_mesh, write_texture};

/// Centres and radii, from between the feet to the tip of the bill.
const BODY: [[f32; 4]; 15] = [
    [-0.01, 0.03, 0.0, 0.0],
    [-0.01, 0.05, 0.0, 0.085],
    [0.0, 0.13, 0.0, 0.137],
    [0.01, 0.27, 0.0, 0.17],
    [0.016, 0.42, 0.0, 0.17],
    [0.014, 0.56, 0.0, 0.146],
    [0.006, 0.68, 0.0, 0.108],
    [0.0, 0.77, 0.0, 0.077],
    [0.002, 0.84, 0.0, 0.064],
    [0.02, 0.9, 0.0, 0.062],
    [0.063, 0.94, 0.0, 0.054],
    [0.11, 0.958, 0.0, 0.034],
    [0.148, 0.968, 0.0, 0.019],
    [0.205, 0.974, 0.0, 0.013],
    [0.27, 0.966, 0.0, 0.0],
];

fn plumage(uv: Vec2) -> Rgb {
    const BLACK: Rgb = Rgb::new(0.008, 0.008, 0.012);
    const ORANGE: Rgb = Rgb::new(0.95, 0.3, 0.01);
    // The angle from the middle of the belly, and the place among the body's keys.
    let (angle, key) = (TAU * uv.x.min(1.0 - uv.x), uv.y * (BODY.len() - 1) as f32);
    let past = |value: f32, edge: f32| smoothstep((value - edge) / 0.08 + 0.5);
    let bib = 1.65 - 0.6 * smoothstep((key - 4.8) / 2.2);
    let chest = Rgb::new(0.88, 0.87, 0.83)
        .lerp(Rgb::new(0.95, 0.72, 0.12), smoothstep((key - 5.3) / 1.3))
        .lerp(ORANGE, smoothstep((key - 6.3) / 0.9));
    let back = BLACK.lerp(Rgb::new(0.1, 0.125, 0.17), past(angle, bib + 0.2));
    let body = chest.lerp(back, past(angle, bib)).lerp(BLACK, past(key, 7.25 + 0.25 * angle));
    // The ear patch is a comma, whose tail runs down to the chest.
    let rise = smoothstep((key - 6.9) / 2.1);
    let ear = past(
        0.1 + 0.42 * rise * rise,
        (angle - 0.95 - 0.95 * rise).hypot(0.8 * (key - 8.8).max(0.0)),
    ) * past(key, 7.0);
    let bill = past(key, 11.3) * past(13.3, key) * past(angle, 0.5) * past(1.5, angle);
    body.lerp(ORANGE, ear.max(bill))
}

/// A flat, tapering limb in the plumage's colour at `uv`.
fn limb(place: Affine3A, width: f32, uv: Vec2) -> Mesh {
    let keys = [(0.0, 0.0), (0.06, 0.6), (0.35, 1.0), (0.7, 0.75), (0.94, 0.3), (1.0, 0.0)];
    let round = tube([12, 20], &keys.map(|(along, radius)| [0.0, along, 0.0, radius * width]));
    let mut mesh = moved(round, place * Affine3A::from_scale(Vec3::new(1.0, 1.0, 0.3)));
    mesh.uvs.iter_mut().flatten().for_each(|own| *own = uv);
    mesh
}

pub fn write() -> Result {
    let (slate, black) = (Vec2::new(0.5, 0.3), Vec2::new(0.5, 0.75));
    let pair = |side: f32| {
        let flipper = aimed(
            Vec3::new(-0.005, 0.66, 0.105 * side),
            Vec3::new(-0.1, -1.0, 0.3 * side),
            Vec3::Z,
            0.44,
        );
        let foot = aimed(
            Vec3::new(0.19, 0.015, 0.085 * side),
            Vec3::new(-1.0, 0.05, -0.2 * side),
            Vec3::Y,
            0.2,
        );
        [limb(flipper, 0.125, slate), limb(foot, 0.24, black)]
    };
    let tail = limb(
        aimed(Vec3::new(-0.08, 0.17, 0.0), Vec3::new(-0.9, -1.0, 0.0), Vec3::Y, 0.23),
        0.3,
        slate,
    );
    let parts =
        [tube([40, 84], &BODY), tail].into_iter().chain([1.0, -1.0].into_iter().flat_map(pair));
    write_mesh("penguin.ply", &joined(parts))?;
    write_texture("penguin.jpg", [256, 512], plumage)?;

    let arm = |turn: u8| {
        moved(
            brick([-1.0, -0.2, -0.08], [1.0, 0.2, 0.08]),
            Affine3A::from_rotation_z(FRAC_PI_3 * f32::from(turn)),
        )
    };
    write_mesh("flake.ply", &joined((0..3).map(arm)))
}
