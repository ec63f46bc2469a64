//! FLIP, the difference seen when flipping between two displayed images (Andersson, Nilsson,
//! Akenine-Möller, Oskarsson, Åström and Fairchild 2020). This is its low dynamic range form.

use std::f32::consts::{FRAC_1_SQRT_2, PI};

use glam::{Mat3A, Vec2, Vec3A};

use super::map::gaussian;
use super::{Image, Map};

/// The paper's viewer: 0.7 m from a 0.7 m wide monitor of 3,840 pixels.
const PIXELS_PER_DEGREE: f32 = 3840.0 * PI / 180.0;

/// Linear sRGB to XYZ, with each row scaled so that white is (1, 1, 1).
const TO_XYZ: Mat3A = Mat3A::from_cols_array(&[
    0.433_895_6,
    0.212_636_8,
    0.017_752_4, // red
    0.376_240_7,
    0.715_183,
    0.109_465_6, // green
    0.189_863_7,
    0.072_180_2,
    0.872_782, // blue
]);

/// What the eye makes of one image.
pub struct Appearance {
    colors: Vec<Vec3A>,
    edges: Map,
    points: Map,
}

impl Appearance {
    pub fn of(image: &Image) -> Self {
        let xyz =
            |index: usize| TO_XYZ * Vec3A::from(image.pixels[index]).clamp(Vec3A::ZERO, Vec3A::ONE);
        let luminance = Map::over(image, |index| xyz(index).y);

        // The eye blurs each opponent channel by its own contrast sensitivity.
        let achromatic = blur(&luminance, 0.0047);
        let red_green = blur(&Map::over(image, |index| xyz(index).x - xyz(index).y), 0.0053);
        let blue_yellow = blur_blue_yellow(&Map::over(image, |index| xyz(index).y - xyz(index).z));

        let to_rgb = TO_XYZ.inverse();
        let colors = image.each_pixel(|index| {
            let y = achromatic.values[index];
            let xyz = Vec3A::new(y + red_green.values[index], y, y - blue_yellow.values[index]);
            hunt_lab((to_rgb * xyz).clamp(Vec3A::ZERO, Vec3A::ONE))
        });
        drop((achromatic, red_green, blue_yellow));
        Self {
            colors,
            edges: features(&luminance, |offset| -offset),
            points: features(&luminance, |offset| offset * offset - 1.0),
        }
    }

    /// The difference at each pixel, from 0 to 1.
    pub fn difference(&self, image: &Image) -> Map {
        // The lowest 40% of colour distances take up 95% of the scale.
        const KNEE: Vec2 = Vec2::new(0.4, 0.95);
        let other = Self::of(image);
        let largest = color_distance(hunt_lab(Vec3A::Y), hunt_lab(Vec3A::Z));
        Map::over(image, |index| {
            let distance = color_distance(self.colors[index], other.colors[index]) / largest;
            let color = if distance < KNEE.x {
                distance * KNEE.y / KNEE.x
            } else {
                KNEE.y + (distance - KNEE.x) * (1.0 - KNEE.y) / (1.0 - KNEE.x)
            };
            let edge = (self.edges.values[index] - other.edges.values[index]).abs();
            let point = (self.points.values[index] - other.points.values[index]).abs();
            color.powf(1.0 - (edge.max(point) * FRAC_1_SQRT_2).sqrt())
        })
    }
}

/// Three deviations of the widest sensitivity filter, in pixels.
const REACH: i32 = 10;

/// The kernel exp(-π² x² / scale), with x in degrees.
fn sensitivity(scale: f32) -> Vec<f32> {
    gaussian((scale / 2.0).sqrt() / PI * PIXELS_PER_DEGREE, REACH)
}

fn blur(map: &Map, scale: f32) -> Map {
    let kernel = sensitivity(scale);
    map.filter(&kernel, &kernel)
}

/// This channel's sensitivity is the sum of two Gaussians.
fn blur_blue_yellow(map: &Map) -> Map {
    let [wide, narrow] = [(34.1, 0.04), (13.5, 0.025)].map(|(height, scale)| {
        let volume = height * (PI / scale).sqrt() / sensitivity(scale)[REACH as usize].powi(2);
        (blur(map, scale), volume)
    });
    wide.0.zip(&narrow.0, |a, b| (a * wide.1 + b * narrow.1) / (wide.1 + narrow.1))
}

/// CIELAB, with colourfulness fading in the dark (the Hunt effect).
fn hunt_lab(rgb: Vec3A) -> Vec3A {
    const BEND: f32 = 6.0 / 29.0;
    let root = (TO_XYZ * rgb).map(|value| {
        if value > BEND.powi(3) { value.cbrt() } else { value / (3.0 * BEND * BEND) + 4.0 / 29.0 }
    });
    let lightness = 116.0 * root.y - 16.0;
    lightness * Vec3A::new(1.0, 5.0 * (root.x - root.y), 2.0 * (root.y - root.z))
}

/// The HyAB distance, compressed.
fn color_distance(a: Vec3A, b: Vec3A) -> f32 {
    let step = a - b;
    (step.x.abs() + Vec2::new(step.y, step.z).length()).powf(0.7)
}

/// The strength of the response to a derivative of a Gaussian, which is the Gaussian times `shape`.
fn features(luminance: &Map, shape: fn(f32) -> f32) -> Map {
    let deviation = 0.041 * PIXELS_PER_DEGREE;
    let radius = (3.0 * deviation).ceil() as i32;
    let smooth = gaussian(deviation, radius);
    let taps = (-radius..).zip(&smooth).map(|(tap, weight)| weight * shape(tap as f32 / deviation));
    // The positive taps sum to 1 and the negative ones to -1.
    let total = |sign: f32| taps.clone().map(|tap| (sign * tap).max(0.0)).sum::<f32>();
    let detector: Vec<f32> = taps.clone().map(|tap| tap / total(tap.signum())).collect();
    let (across, down) =
        (luminance.filter(&detector, &smooth), luminance.filter(&smooth, &detector));
    across.zip(&down, |x, y| Vec2::new(x, y).length())
}
