//! Environment maps: a room with a large window, and the sky before sunrise.

use std::f32::consts::{PI, TAU};

use frazil::math::noise::Octaves;
use frazil::math::{Rgb, smoothstep, square};
use glam::{Vec2, Vec3A};

use crate::{Result, path};

fn write_map(name: &str, height: u32, radiance: fn(Vec3A) -> Rgb) -> Result {
    let map = image::Rgb32FImage::from_fn(2 * height, height, |x, y| {
        let around = Vec2::from_angle(TAU * (x as f32 + 0.5) / (2 * height) as f32);
        let down = Vec2::from_angle(PI * (y as f32 + 0.5) / height as f32);
        image::Rgb(radiance(Vec3A::new(around.y * down.y, down.x, -around.x * down.y)).to_array())
    });
    Ok(map.save(path(name))?)
}

/// 1 within `half` of `centre`, with an edge that is `soft` wide.
fn band(value: f32, centre: f32, half: f32, soft: f32) -> f32 {
    smoothstep((half - (value - centre).abs()) / soft + 0.5)
}

fn room(direction: Vec3A) -> Rgb {
    // Where the direction meets a wall at distance 1 along `normal`, if it does.
    let on_wall = |normal: Vec3A| {
        let (normal, depth) = (normal.normalize(), direction.dot(normal.normalize()).max(1e-3));
        Vec2::new(direction.dot(normal.cross(Vec3A::Y)), direction.y) / depth
    };
    let walls =
        Rgb::new(0.05, 0.04, 0.035).lerp(Rgb::new(0.2, 0.2, 0.22), smoothstep(direction.y * 1.2));

    let at = on_wall(Vec3A::new(-1.0, 0.0, -0.12));
    let panes = |value: f32, centres: &[f32], half| {
        centres.iter().map(|&centre| band(value, centre, half, 0.03)).sum::<f32>()
    };
    let window = panes(at.x, &[-0.36, 0.0, 0.36], 0.155) * panes(at.y, &[0.45, 0.93], 0.21);
    let daylight =
        Rgb::new(13.0, 12.0, 10.5).lerp(Rgb::new(8.5, 10.5, 14.0), smoothstep(at.y - 0.2));

    let at = on_wall(Vec3A::new(0.8, 0.0, 0.7));
    let lamp = band((at - Vec2::new(0.0, 0.55)).length(), 0.0, 0.24, 0.08);
    let at = on_wall(Vec3A::new(0.25, 0.0, -1.0));
    let glow = (-square(at.x / 0.6) - square(at.y / 0.5)).exp();
    walls + daylight * window + Rgb::new(7.0, 4.2, 1.9) * lamp + Rgb::new(0.1, 0.22, 0.3) * glow
}

fn dawn(direction: Vec3A) -> Rgb {
    let (height, east) = (direction.y.max(0.0), (0.5 - 0.5 * direction.z).powi(3));
    let night = Rgb::new(0.008, 0.018, 0.075);
    let blue = Rgb::new(0.04, 0.17, 0.5) * (0.45 + 0.75 * east) * (-height / 0.2).exp();
    let first_light = Rgb::new(0.85, 0.5, 0.2) * square(east) * (-height / 0.06).exp();
    let wisps = smoothstep(3.0 * Octaves::new(4, 2).fbm(direction * Vec3A::new(3.0, 24.0, 3.0)));
    night + (blue + first_light) * (1.0 - 0.3 * wisps)
}

pub fn write() -> Result {
    write_map("room.hdr", 256, room)?;
    write_map("dawn.hdr", 256, dawn)
}
