//! The few kinds of surface that every model is built from.

use std::f32::consts::TAU;

use frazil::geometry::Mesh;
use glam::{Affine3A, Vec2, Vec3, Vec4, Vec4Swizzles};

/// A grid over the unit square of uv. Its front is the side from which u turns counter-clockwise into v.
pub fn sheet([columns, rows]: [u32; 2], point: impl Fn(Vec2) -> Vec3) -> Mesh {
    let steps = Vec2::new(columns as f32, rows as f32);
    let uvs: Vec<Vec2> = (0..=rows)
        .flat_map(|row| {
            (0..=columns).map(move |column| Vec2::new(column as f32, row as f32) / steps)
        })
        .collect();
    // Differences just inside the edge give a normal also where a whole row is one point.
    let normal = |uv: &Vec2| {
        let step = 0.25 / steps;
        let uv = uv.clamp(step, 1.0 - step);
        let along =
            |axis: Vec2| (point(uv + axis * step) - point(uv - axis * step)).normalize_or_zero();
        along(Vec2::X).cross(along(Vec2::Y)).normalize_or_zero()
    };
    let corners =
        (0..rows).flat_map(|row| (0..columns).map(move |column| row * (columns + 1) + column));
    let halves =
        |low: u32| [[low, low + 1, low + columns + 2], [low, low + columns + 2, low + columns + 1]];
    Mesh {
        positions: uvs.iter().map(|&uv| point(uv)).collect(),
        normals: Some(uvs.iter().map(normal).collect()),
        triangles: corners.flat_map(halves).collect(),
        uvs: Some(uvs),
    }
}

/// The Catmull-Rom curve through `keys`, from the first at 0 to the last at 1.
pub fn spline(keys: &[[f32; 4]], along: f32) -> Vec4 {
    let place = along.clamp(0.0, 1.0) * (keys.len() - 1) as f32;
    let [a, b, c, d] = [-1.0, 0.0, 1.0, 2.0]
        .map(|offset| Vec4::from(keys[((place.floor() + offset) as usize).min(keys.len() - 1)]));
    let share = place.fract();
    b + 0.5
        * share
        * (c - a + share * (2.0 * a - 5.0 * b + 4.0 * c - d + share * (3.0 * (b - c) + d - a)))
}

/// A tube along the curve through `keys`, each a centre and a radius. The curve must never run along z.
/// u starts on its right, seen from +z.
pub fn tube(steps: [u32; 2], keys: &[[f32; 4]]) -> Mesh {
    sheet(steps, |uv| {
        let key = spline(keys, uv.y);
        let ahead = (spline(keys, uv.y + 1e-2) - spline(keys, uv.y - 1e-2)).xyz().normalize();
        let right = ahead.cross(Vec3::Z).normalize();
        let around = Vec2::from_angle(TAU * uv.x.fract()) * key.w.max(0.0);
        key.xyz() + right * around.x + ahead.cross(right) * around.y
    })
}

/// A surface of revolution about y, from the radius and height at each v.
pub fn lathe(steps: [u32; 2], outline: impl Fn(f32) -> Vec2) -> Mesh {
    sheet(steps, |uv| {
        let (outline, around) = (outline(uv.y), Vec2::from_angle(TAU * uv.x.fract()));
        // Adding 0 turns -0 into 0, so that a pole is one position.
        Vec3::new(around.x * outline.x, outline.y, -around.y * outline.x) + 0.0
    })
}

/// `mesh`, under a map that does not mirror.
pub fn moved(mut mesh: Mesh, map: Affine3A) -> Mesh {
    let for_normals = map.matrix3.inverse().transpose();
    mesh.positions.iter_mut().for_each(|position| *position = map.transform_point3(*position));
    mesh.normals
        .iter_mut()
        .flatten()
        .for_each(|normal| *normal = (for_normals * *normal).normalize_or_zero());
    mesh
}

/// A box between two corners.
pub fn brick(low: [f32; 3], high: [f32; 3]) -> Mesh {
    let (low, high) = (Vec3::from(low), Vec3::from(high));
    moved(
        Mesh::cube(),
        Affine3A::from_translation(0.5 * (low + high)) * Affine3A::from_scale(0.5 * (high - low)),
    )
}

/// All the parts as one mesh.
pub fn joined(parts: impl IntoIterator<Item = Mesh>) -> Mesh {
    let append = |mut whole: Mesh, part| {
        whole.append(part);
        whole
    };
    parts.into_iter().reduce(append).unwrap_or_default()
}

/// Moves the origin to `from`, turns +y along `ahead` and +z as near to `facing` as it can, and scales.
pub fn aimed(from: Vec3, ahead: Vec3, facing: Vec3, scale: f32) -> Affine3A {
    let (ahead, right) = (ahead.normalize(), ahead.cross(facing).normalize());
    let [x, y, z] = [right, ahead, right.cross(ahead)].map(|axis| (axis * scale).into());
    Affine3A::from_cols(x, y, z, from.into())
}
