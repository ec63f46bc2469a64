//! Sources of light, and the choice among them.

mod area;
mod bounds;
mod constant;
mod directional;
mod environment;
mod layout;
mod point;
pub mod selection;
mod spot;
mod table;

pub use bounds::LightBounds;
pub use constant::Constant;
pub use directional::Directional;
pub use environment::Environment;
use glam::{Vec2, Vec3A};
pub use point::PointLight;
pub use spot::Spot;
pub use table::LightTable;

use crate::math::Spectrum;
use crate::math::simd::{Column, Float, LaneSet, Layout, Record, Vector, record};
use crate::plugin::Kind;
use crate::sampler::{Density, SampleGroup};

/// A source of light, seen from both ends of a path.
pub trait Light: Send + Sync + 'static {
    /// Where it is and roughly how bright, for choosing among lights.
    fn reach(&self) -> Reach;

    /// Whether it is a single point or a single direction, which no ray can find by chance.
    fn is_delta(&self) -> bool {
        false
    }

    /// Draws a direction from which it lights `receiver`.
    fn sample(&self, receiver: &Receiver, square: Vec2) -> Option<Incident>;

    /// The same for `lanes` of a block. Other lanes of `points` keep their values.
    fn sample_block(
        &self,
        lanes: LaneSet,
        receivers: &Receiver<Column>,
        numbers: &SampleGroup<Column>,
        points: &mut LightPoint<Column>,
    ) {
        for lane in lanes {
            points.store(
                lane,
                self.sample(&receivers.load(lane), numbers.load(lane).square().into()).into(),
            );
        }
    }

    /// The radiance that a ray from `receiver` finds, and the density with which [`sample`](Self::sample) draws that ray.
    fn find(&self, _receiver: &Receiver, _ray: &Found) -> (Spectrum, f32) {
        (Spectrum::ZERO, 0.0)
    }

    /// Draws where a path of its light starts.
    fn source(&self, square: Vec2) -> Option<Source>;

    /// For a [`Source::Near`] with this normal: the intensity (of a surface, radiance times cosine) sent
    /// in `direction`, and the density of [`sample_departure`](Self::sample_departure).
    fn departure(&self, _normal: Vec3A, _direction: Vec3A) -> (Spectrum, f32) {
        (Spectrum::ZERO, 0.0)
    }

    /// For a [`Source::Near`] with this normal: draws the direction of departure.
    fn sample_departure(&self, normal: Vec3A, _square: Vec2) -> Vec3A {
        normal
    }

    /// For a [`Source::Near`] with this normal: the axis and cap height of a cone that bounds its emission. It only
    /// guides sampling, so a wrong bound adds variance but no bias.
    fn get_emission_cone(&self, normal: Vec3A) -> (Vec3A, f32) {
        if normal == Vec3A::ZERO { (Vec3A::Z, 2.0) } else { (normal, 1.0) }
    }
}

/// A light that is sampled by one function, for a single receiver and for a SIMD vector of them.
trait LightKernel {
    fn sample_lanes<F: Float>(
        &self,
        receiver: &Receiver<F>,
        square: [F; 2],
        mask: F::Mask,
    ) -> LightPoint<F>;
}

/// Implements [`Light::sample`] and [`Light::sample_block`] for a [`LightKernel`].
macro_rules! sample_by_kernel {
    () => {
        fn sample(&self, receiver: &Receiver, square: glam::Vec2) -> Option<$crate::light::Incident> {
            self.sample_lanes(receiver, square.to_array(), true).to_option()
        }

        fn sample_block(
            &self,
            lanes: $crate::math::simd::LaneSet,
            receivers: &Receiver<$crate::math::simd::Column>,
            numbers: &$crate::sampler::SampleGroup<$crate::math::simd::Column>,
            points: &mut LightPoint<$crate::math::simd::Column>,
        ) {
            use $crate::math::simd::Record;
            $crate::math::simd::vectorize!(W => for packet in lanes.packets::<W>() {
                points.store(packet, self.sample_lanes(&receivers.load(packet), numbers.load(packet).square(), packet.mask));
            });
        }
    };
}
use sample_by_kernel;

impl dyn Light {
    /// Roughly the density with which [`source`](Light::source) draws what `ray` has found: per unit of area facing
    /// the ray, or for a distant light per steradian. It is 1 for a delta light. That is enough for MIS weights.
    pub fn source_density(&self, ray: &Found) -> f32 {
        if self.is_delta() {
            return 1.0;
        }
        match (self.reach(), self.source(Vec2::splat(0.5))) {
            (Reach::Distant { .. }, _) => self.find(&Receiver::ORIGIN, ray).1,
            (_, Some(Source::Near { density, .. })) => {
                density.value() / ray.normal.dot(ray.direction).abs().max(1e-9)
            }
            _ => 0.0,
        }
    }
}

impl Kind for dyn Light {
    const NAME: &'static str = "light";
}

/// Where a light is and roughly how bright.
#[derive(Clone, Copy, Debug)]
pub enum Reach {
    /// In the scene.
    Near(LightBounds),
    /// Infinitely far away.
    Distant {
        /// What it gives a surface that faces it, as a mean over the channels.
        irradiance: f32,
    },
}

impl Reach {
    /// Roughly what the light sends into a scene of this radius.
    pub fn power(&self, radius: f32) -> f32 {
        match self {
            Self::Near(light_bounds) => light_bounds.power,
            Self::Distant { irradiance } => irradiance * std::f32::consts::PI * radius * radius,
        }
    }
}

/// A point that asks for light.
#[derive(Clone, Copy, Debug)]
pub struct Receiver<F: Layout = f32> {
    /// Where it is.
    pub position: F::Vector,
    /// The side from which light counts, or zero if it counts from everywhere.
    pub normal: F::Vector,
}
record!(Receiver: position, normal);

impl Receiver {
    /// The origin, lit from everywhere.
    pub const ORIGIN: Self = Self { position: Vec3A::ZERO, normal: Vec3A::ZERO };
}

/// An [`Incident`], or none, in each lane.
#[derive(Clone, Copy, Debug)]
pub struct LightPoint<F: Layout = f32> {
    /// Towards the light.
    pub direction: F::Vector,
    /// A point just clear of the light. It is infinite for a distant light.
    pub position: F::Vector,
    /// The light's outward normal there, if it is a surface, or else zero.
    pub normal: F::Vector,
    /// Radiance over density.
    pub weight: Spectrum<F>,
    /// The [signed density](Density::to_signed), or 0 if there is no sample.
    pub density: F,
}
record!(LightPoint: direction, position, normal, weight, density);

impl<F: Float> LightPoint<F> {
    /// A sample of a distant light with this `radiance`.
    #[inline(always)]
    fn distant(direction: F::Vector, radiance: Spectrum<F>, density: F) -> Self {
        let weight = radiance * density.recip();
        Self {
            direction,
            position: Vec3A::INFINITY.into(),
            normal: Vec3A::ZERO.into(),
            weight,
            density,
        }
    }

    /// A sample of a point source at `position`, whose weight still lacks the source's intensity.
    #[inline(always)]
    fn from_point_source(position: Vec3A, receiver: &Receiver<F>) -> Self {
        let offset = F::Vector::from(position) - receiver.position;
        let falloff = offset.dot(offset).recip();
        Self {
            direction: offset.normalize(),
            position: position.into(),
            normal: Vec3A::ZERO.into(),
            weight: Spectrum::splat(falloff),
            density: F::select(falloff.simd_is_finite() & falloff.simd_gt(0.0), -1.0, 0.0),
        }
    }

    /// The lanes that have a sample.
    #[inline(always)]
    pub fn is_valid(&self) -> F::Mask {
        self.density.abs().simd_gt(0.0)
    }

    /// The lanes whose light is infinitely far away.
    #[inline(always)]
    pub fn is_distant(&self) -> F::Mask {
        self.position.x().simd_eq(f32::INFINITY)
    }

    /// The mean of its radiance's channels: infinite for a delta light.
    #[inline(always)]
    pub fn radiance(&self) -> F {
        F::select(self.density.simd_lt(0.0), f32::INFINITY, self.weight.mean() * self.density)
    }
}

impl LightPoint {
    /// The sample, if there is one.
    #[inline(always)]
    pub fn to_option(self) -> Option<Incident> {
        let (Self { direction, position, normal, weight, density }, is_distant) =
            (self, self.is_distant());
        let position = if is_distant { Vec3A::ZERO } else { position };
        self.is_valid().then(|| Incident {
            direction,
            position,
            is_distant,
            normal,
            weight,
            density: Density::from_signed(density),
        })
    }
}

impl From<Option<Incident>> for LightPoint {
    #[inline(always)]
    fn from(incident: Option<Incident>) -> Self {
        match incident {
            Some(incident @ Incident { direction, normal, weight, density, .. }) => {
                let position = incident.end().unwrap_or(Vec3A::INFINITY);
                Self { direction, position, normal, weight, density: density.to_signed() }
            }
            None => Self { density: 0.0, ..Self::distant(Vec3A::Z, Spectrum::ZERO, 1.0) },
        }
    }
}

/// Light that arrives at a receiver, if nothing is in its way.
#[derive(Clone, Copy, Debug)]
pub struct Incident {
    /// Towards the light.
    pub direction: Vec3A,
    /// A point just clear of the light. Meaningless for a distant light.
    pub position: Vec3A,
    /// Whether the light is infinitely far away.
    pub is_distant: bool,
    /// The light's outward normal there, if it is a surface, or else zero.
    pub normal: Vec3A,
    /// Radiance over density.
    pub weight: Spectrum,
    /// How likely the direction was.
    pub density: Density,
}

impl Incident {
    /// The mean of its radiance's channels: infinite for a delta light.
    #[inline]
    pub fn radiance(&self) -> f32 {
        LightPoint::from(Some(*self)).radiance()
    }

    /// Where a shadow ray ends. Nothing for a distant light.
    #[inline]
    pub fn end(&self) -> Option<Vec3A> {
        (!self.is_distant).then_some(self.position)
    }

    /// The ray to it, as if a path had found it.
    #[inline]
    pub fn as_found(&self) -> Found {
        Found { direction: self.direction, position: self.position, normal: self.normal }
    }
}

/// A ray that has reached a light.
#[derive(Clone, Copy, Debug)]
pub struct Found {
    /// Its direction of travel, towards the light.
    pub direction: Vec3A,
    /// Where it hit. Meaningless for a distant light.
    pub position: Vec3A,
    /// The outward normal there. Meaningless for a distant light.
    pub normal: Vec3A,
}

/// The start of a path of light.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    /// A point in the scene.
    Near {
        /// The point, just clear of any surface that it is on.
        position: Vec3A,
        /// The emitting side, or zero.
        normal: Vec3A,
        /// How likely the point was, per unit of area.
        density: Density,
    },
    /// A beam that covers the scene, described as a receiver would see it.
    Distant(Incident),
}
