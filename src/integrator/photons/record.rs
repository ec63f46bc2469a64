//! A stored photon, in 28 bytes.

use glam::{Vec2, Vec3A};

use super::Located;
use crate::geometry::PrecisePoint;
use crate::math::Spectrum;
use crate::scene::MediumEntry;
use crate::walk::{Interaction, PathState};

/// A colour channel keeps its exponent and 13 bits of its fraction. It has no sign.
const CHANNEL_BITS: u32 = 21;
const DROPPED_BITS: u32 = 31 - CHANNEL_BITS;

/// Light that has arrived at a point.
#[derive(Clone, Copy, Debug)]
pub struct Photon {
    position: [f32; 3],
    weight: [u8; 8],
    prev: [i16; 2],
    /// On a surface its normal, and in a medium the residual of its position.
    normal_or_residual: u16,
    /// Twice its depth, plus 1 if it is from a delta light.
    history: u16,
}

impl Photon {
    /// A photon that came from the direction `prev` after `depth` scatterings, to the side `normal` of a surface.
    #[inline]
    pub fn new(position: Vec3A, weight: Spectrum, prev: Vec3A, normal: Vec3A, depth: u32) -> Self {
        let rounded =
            |channel: f32| (channel.abs().to_bits() + (1 << (DROPPED_BITS - 1))) >> DROPPED_BITS;
        let channels = weight.to_rgb().to_array().into_iter().rev();
        let bits = channels.fold(0, |bits, value| bits << CHANNEL_BITS | u64::from(rounded(value)));
        Self {
            position: position.to_array(),
            weight: bits.to_le_bytes(),
            prev: (fold(prev) * 32767.0).round().as_i16vec2().to_array(),
            normal_or_residual: bytemuck::cast(
                (fold(normal) * 127.0).round().as_i8vec2().to_array(),
            ),
            history: 2 * depth.min(u32::from(u16::MAX / 2)) as u16,
        }
    }

    /// The photon that `walk` leaves at `vertex`. Photons land in proportion to a surface's cosine or a medium's
    /// scattering coefficient. Dividing that out leaves radiance, which varies less from point to point.
    ///
    /// `position` is clear of the surface, and `medium_entry` is the path's medium.
    #[inline(always)]
    pub fn arriving(
        walk: &PathState,
        vertex: &Interaction,
        position: Vec3A,
        medium_entry: Option<&MediumEntry>,
    ) -> Option<Self> {
        let (normal, rate) = match vertex.is_on_surface() {
            true => (vertex.facing, Spectrum::splat(vertex.facing.dot(vertex.prev))),
            false => (vertex.prev, medium_entry?.scattering(vertex.position)),
        };
        let weight =
            walk.throughput.zip(rate, |power, rate| if rate > 0.0 { power / rate } else { 0.0 });
        let mut photon = Self::new(position, weight, vertex.prev, normal, walk.depth);
        if !vertex.is_on_surface() {
            let steps =
                vertex.spawn_point(vertex.prev).residual / get_residual_step(vertex.position);
            let codes = (steps + 16.0).clamp(Vec3A::ZERO, Vec3A::splat(31.0)).as_u16vec3();
            photon.normal_or_residual = codes.x | codes.y << 5 | codes.z << 10;
        }
        weight.is_finite().then_some(photon)
    }

    /// The position of a photon in a medium, to five more bits than single precision. A dense medium needs them.
    #[inline]
    pub fn precise_position(&self) -> PrecisePoint {
        let codes = [0, 5, 10].map(|shift| f32::from(self.normal_or_residual >> shift & 31));
        let position = self.position();
        PrecisePoint {
            position,
            residual: (Vec3A::from(codes) - 15.5) * get_residual_step(position),
        }
    }

    /// Radiance, times the solid angle and the area or volume that the photon stands for.
    #[inline]
    pub fn weight(&self) -> Spectrum {
        let bits = u64::from_le_bytes(self.weight);
        let channel = |index| (bits >> (index * CHANNEL_BITS)) as u32 & ((1 << CHANNEL_BITS) - 1);
        let [red, green, blue] =
            [0, 1, 2].map(|index| f32::from_bits(channel(index) << DROPPED_BITS));
        Spectrum::new(red, green, blue)
    }

    /// The direction back along its path.
    #[inline]
    pub fn prev(&self) -> Vec3A {
        unfold(Vec2::from(self.prev.map(f32::from)) / 32767.0)
    }

    /// The geometric normal on its side of the surface, to about a degree.
    #[inline]
    pub fn normal(&self) -> Vec3A {
        unfold(
            Vec2::from(bytemuck::cast::<_, [i8; 2]>(self.normal_or_residual).map(f32::from))
                / 127.0,
        )
    }

    /// How often it had scattered before.
    #[inline]
    pub fn depth(&self) -> u32 {
        (self.history / 2).into()
    }

    /// The same photon, marked as being from a point, spot or directional light if `is_delta`.
    #[inline]
    pub fn with_delta_light(self, is_delta: bool) -> Self {
        Self { history: self.history | u16::from(is_delta), ..self }
    }

    /// Whether it has that mark.
    #[inline]
    pub fn has_delta_light(&self) -> bool {
        self.history & 1 == 1
    }
}

impl AsRef<Self> for Photon {
    #[inline]
    fn as_ref(&self) -> &Self {
        self
    }
}

impl Located for Photon {
    #[inline]
    fn position(&self) -> Vec3A {
        self.position.into()
    }
}

/// For each coordinate, a 32nd of the spacing of floats there.
#[inline]
fn get_residual_step(position: Vec3A) -> Vec3A {
    position.abs().map(|coordinate| (coordinate.next_up() - coordinate).max(1e-30) / 32.0)
}

/// Projects a direction onto the octahedron, and folds that flat into the square from -1 to 1.
#[inline]
fn fold(direction: Vec3A) -> Vec2 {
    let point = direction.truncate() / direction.abs().element_sum();
    if direction.z >= 0.0 {
        point
    } else {
        (1.0 - Vec2::new(point.y, point.x).abs()).copysign(point)
    }
}

#[inline]
fn unfold(point: Vec2) -> Vec3A {
    let height = 1.0 - point.abs().element_sum();
    let across = point - Vec2::splat((-height).max(0.0)).copysign(point);
    Vec3A::new(across.x, across.y, height).normalize()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sampler::{Stream, warp};

    #[test]
    fn packing_keeps_directions_and_faint_channels() {
        assert_eq!(size_of::<Photon>(), 28);
        let mut stream = Stream::independent(1);
        let random = std::iter::repeat_with(|| warp::sphere(stream.next_2d())).take(1000);
        for direction in random.chain(Vec3A::AXES).chain(Vec3A::AXES.map(|axis| -axis)) {
            let weight = Spectrum::new(3e12, 0.0, 1e-20) * (2.0 + direction.x);
            let photon = Photon::new(Vec3A::ONE, weight, direction, -direction, 7);
            assert!(photon.prev().distance(direction) < 1e-4);
            assert!(photon.normal().distance(-direction) < 0.02);
            for channel in 0..Spectrum::CHANNELS {
                assert!(
                    (photon.weight()[channel] - weight[channel]).abs() <= 1e-4 * weight[channel]
                );
            }
        }
    }
}
