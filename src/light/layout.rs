//! How the sphere of directions is laid out on an image.

use std::f32::consts::{FRAC_PI_2, PI, TAU};

use glam::{Vec2, Vec3A, Vec3Swizzles};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::math::simd::{Float, Vector, unit_circle};
use crate::math::{safe_sqrt, square};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Layout {
    /// Latitude and longitude.
    #[default]
    LatLong,
    /// The same, with the centres of the first and last rows on the poles, as in Mitsuba.
    PoleToPole,
    /// A folded octahedron with +z in the middle (Clarberg 2008), as in pbrt.
    EqualArea,
}

/// Both maps also give the solid angle of a unit of the square's area there.
impl Layout {
    /// The direction at a point of the unit square.
    #[inline(always)]
    pub fn to_direction<F: Float>(self, [u, v]: [F; 2]) -> (F::Vector, F) {
        if self != Self::EqualArea {
            let ([cos_azimuth, sin_azimuth], [cosine, sine]) =
                (unit_circle(u), unit_circle(v * 0.5));
            return (
                Vector::new(sin_azimuth * sine, cosine, -cos_azimuth * sine),
                sine * (TAU * PI),
            );
        }
        let [x, y] = [u * 2.0 - 1.0, v * 2.0 - 1.0];
        let inside = (x.abs() + y.abs()).one_minus();
        let radius = inside.abs().one_minus();
        let [cosine, sine] = unit_circle(
            (((y.abs() - x.abs()) / radius.max(1e-12) + 1.0) * 0.125).max(0.0).min(0.25),
        );
        let (scale, height) =
            (radius * safe_sqrt(-square(radius) + 2.0), square(radius).one_minus());
        (
            Vector::new(
                cosine.copysign(x) * scale,
                sine.copysign(y) * scale,
                height.copysign(inside),
            ),
            (2.0 * TAU).into(),
        )
    }

    /// The place of a direction.
    #[inline]
    pub fn map_point(self, direction: Vec3A) -> (Vec2, f32) {
        if self != Self::EqualArea {
            let sine = direction.xz().length();
            return (
                Vec2::new(0.5 - direction.x.atan2(direction.z) / TAU, sine.atan2(direction.y) / PI),
                TAU * PI * sine,
            );
        }
        let radius = direction.xy().length() / (1.0 + direction.z.abs()).sqrt();
        let fraction = direction.y.abs().atan2(direction.x.abs()) / FRAC_PI_2;
        let upper = radius * Vec2::new(1.0 - fraction, fraction);
        let folded = if direction.z < 0.0 { 1.0 - Vec2::new(upper.y, upper.x) } else { upper };
        (0.5 * (folded.copysign(direction.xy()) + 1.0), 2.0 * TAU)
    }

    /// How many rows of an image the square spans.
    #[inline]
    pub fn rows(self, height: usize) -> usize {
        if self == Self::PoleToPole { height.max(2) - 1 } else { height }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_maps_are_inverses_that_cover_the_sphere() {
        for layout in [Layout::LatLong, Layout::EqualArea] {
            let places =
                (0..64 * 64).map(|at| (Vec2::new((at % 64) as f32, (at / 64) as f32) + 0.5) / 64.0);
            let mut upper_cap = 0.0;
            for map_point in places {
                let (direction, stretch) = layout.to_direction(map_point.to_array());
                assert!(
                    direction.is_normalized()
                        && layout.map_point(direction).0.abs_diff_eq(map_point, 1e-5)
                );
                upper_cap += stretch * square(direction.z.max(0.0)) / 4096.0;
            }
            approx::assert_relative_eq!(upper_cap, TAU / 3.0, max_relative = 2e-3);
        }
        assert_eq!(Layout::EqualArea.map_point(Vec3A::X).0, Vec2::new(1.0, 0.5));
        assert_eq!(Layout::EqualArea.map_point(Vec3A::Y).0, Vec2::new(0.5, 1.0));
    }
}
