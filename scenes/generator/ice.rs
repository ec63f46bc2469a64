//! The closed shapes: a block of ice that has begun to melt, and an egg.

use std::f32::consts::PI;

use frazil::math::noise::perlin;
use glam::{Vec2, Vec3};

use crate::shapes::{joined, lathe, sheet};
use crate::{Result, write_mesh};

const HALF_SIZE: Vec3 = Vec3::new(0.095, 0.14, 0.062);
const EDGE_RADIUS: f32 = 0.011;

/// The point of the block that stands for a point of the cube from -1 to 1.
fn block(cube: Vec3) -> Vec3 {
    // The grid crowds towards the edges, where the surface bends.
    let crowded = cube.map(|value| value * (1.45 - 0.45 * value * value)) * HALF_SIZE;
    let core = crowded.clamp(EDGE_RADIUS - HALF_SIZE, HALF_SIZE - EDGE_RADIUS);
    let outward = (crowded - core).normalize();
    let swell = 0.003 * perlin((core / 0.085 + 0.3).into(), 4) * (1.0 + outward.y).min(1.0);
    core + outward * (EDGE_RADIUS + swell) + Vec3::Y * HALF_SIZE.y
}

pub fn write() -> Result {
    // A power of two keeps the grid exact, so that neighbouring faces share their edges' positions.
    let face = |(axis, side): (usize, f32)| {
        let [normal, across, up] = [0, 1, 2].map(|turn| Vec3::AXES[(axis + turn) % 3]);
        sheet([32, 32], |uv| {
            block(normal * side + across * side * (2.0 * uv.x - 1.0) + up * (2.0 * uv.y - 1.0))
        })
    };
    write_mesh(
        "block.ply",
        &joined((0..3).flat_map(|axis| [(axis, 1.0), (axis, -1.0)]).map(face)),
    )?;
    let egg = lathe([64, 48], |along| {
        let (sine, cosine) = (PI * along).sin_cos();
        Vec2::new(0.375 * sine.max(0.0) * (1.0 + 0.16 * cosine), 0.5 - 0.5 * cosine)
    });
    write_mesh("egg.ply", &egg)
}
