//! Bounds on where lights are and which way they shine (Conty Estevez and Kulla 2018).

use std::f32::consts::PI;

use glam::Vec3A;

use crate::geometry::Bounds;

/// Bounds on one light or on a group of them.
#[derive(Clone, Copy, Debug)]
pub struct LightBounds {
    /// Where it is.
    pub bounds: Bounds,
    /// Its peak intensity, as a mean over the channels.
    pub intensity: f32,
    /// All that it emits, as a mean over the channels.
    pub power: f32,
    /// The axis of the cone in which it shines fully.
    pub axis: Vec3A,
    /// That cone's half angle, in radians.
    pub spread: f32,
    /// Whether it shines a right angle beyond the cone, fading as a surface does.
    pub fades: bool,
}

impl LightBounds {
    /// Something that shines equally in all directions.
    pub fn isotropic(bounds: Bounds, intensity: f32) -> Self {
        Self {
            bounds,
            intensity,
            power: 4.0 * PI * intensity,
            axis: Vec3A::Z,
            spread: PI,
            fades: false,
        }
    }

    /// Bounds on both.
    pub fn union(self, other: Self) -> Self {
        let (wide, narrow) =
            if self.spread >= other.spread { (self, other) } else { (other, self) };
        let apart = wide.axis.cross(narrow.axis).length().atan2(wide.axis.dot(narrow.axis));
        let spread = (0.5 * (wide.spread + apart + narrow.spread)).max(wide.spread);
        let across = narrow
            .axis
            .reject_from_normalized(wide.axis)
            .normalize_or(wide.axis.any_orthonormal_vector());
        let (sine, cosine) = (spread - wide.spread).sin_cos();
        Self {
            bounds: self.bounds.union(other.bounds),
            intensity: self.intensity + other.intensity,
            power: self.power + other.power,
            axis: (wide.axis * cosine + across * sine).normalize(),
            // The margin covers rounding, which could otherwise leave a member just outside.
            spread: (spread + 1e-4).min(PI),
            fades: self.fades || other.fades,
        }
    }
}
