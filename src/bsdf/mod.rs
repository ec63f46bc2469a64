//! How surfaces scatter light.
//!
//! A BSDF works in a local frame whose +z is the shading normal on the side that the path came from.
//! `prev` points back along the path, so `prev.z > 0` always; `next` points onwards. Values describe the
//! flow of power from `prev` to `next`, so a lossless BSDF integrates to 1, also when it refracts. The
//! walk adds the squared index ratio and the shading-normal factor that its direction of transport needs.

mod coated;
mod conductor;
mod dielectric;
mod diffuse;
pub mod fresnel;
mod invisible;
mod kernel;
pub mod microfacet;
mod milky_glass;
mod mix;
mod opaque_translucent;
mod plastic;
mod rough_conductor;
mod rough_dielectric;
mod rough_plastic;
mod sided;
mod table;
mod thin_dielectric;
mod translucent;

use std::any::Any;
use std::sync::Arc;

pub use coated::Coated;
pub use conductor::Conductor;
pub use dielectric::Dielectric;
pub use diffuse::Diffuse;
use glam::Vec3A;
pub use invisible::Invisible;
pub use kernel::{BsdfKernel, BsdfSample, ShadingPoint};
pub use milky_glass::MilkyGlass;
pub use mix::Mix;
pub use opaque_translucent::OpaqueTranslucent;
pub use plastic::Plastic;
pub use rough_conductor::RoughConductor;
pub use rough_dielectric::RoughDielectric;
pub use rough_plastic::RoughPlastic;
pub use sided::Sided;
pub use table::{BsdfGroup, BsdfTable, ShadingBlock};
pub use thin_dielectric::ThinDielectric;
pub use translucent::Translucent;

use crate::math::Spectrum;
use crate::math::simd::{Float, Layout, Vector, record};
use crate::plugin::Kind;
use crate::sampler::{Density, Stream};
use crate::texture::{Input, Lookup};

/// A model of scattering at a surface. One that implements [`BsdfKernel`] instead is shaded on SIMD vectors.
pub trait Bsdf: Any + Send + Sync {
    /// What kinds of scattering it has. Asked once, when the scene is built.
    fn lobes(&self) -> Lobes;

    /// How it departs from physics, if it is a biased shortcut. Renders and reports repeat this.
    fn shortcut(&self) -> Option<&'static str> {
        None
    }

    /// Whether a path from the camera and one from a light may meet on it. If not, estimators only follow its
    /// samples, as they do at glass.
    fn joins_paths(&self) -> bool {
        true
    }

    /// The smooth lobes' value times the cosine of `next`, with the densities of [`sample`](Self::sample).
    fn eval(&self, _at: &Site, _prev: Vec3A, _next: Vec3A) -> Evaluation {
        Evaluation::ZERO
    }

    /// Draws `next`, or nothing if the path is absorbed.
    fn sample(&self, at: &Site, prev: Vec3A, stream: &mut Stream) -> Option<Sample>;

    /// Visits every delta lobe, for estimators that follow them all. Each comes with its whole
    /// weight, as if chosen with certainty.
    fn delta_lobes(&self, _at: &Site, _prev: Vec3A, _visit: &mut dyn FnMut(Vec3A, Spectrum)) {}

    /// Whether photons go beneath it although camera paths do not, so that only photon maps can render it.
    fn needs_photons(&self) -> bool {
        false
    }

    /// If so, the fraction of the photons that go in, of those that Fresnel reflection leaves.
    fn admitted(&self, _at: &Site) -> Spectrum {
        Spectrum::ZERO
    }

    /// For a BSDF that lets some light straight through: that part, and the BSDF of the paths that do not pass.
    /// The walk then samples lights through the surface.
    fn null_transmission(&self) -> Option<(NullTransmission, Arc<dyn Bsdf>)> {
        None
    }

    /// The BSDFs of its back and of its front, if all that it does is to choose between them.
    fn get_sides(&self) -> Option<[Arc<dyn Bsdf>; 2]> {
        None
    }

    /// An empty group for its type, if that is a [`BsdfKernel`].
    fn create_group(&self) -> Option<Box<dyn BsdfGroup>> {
        None
    }
}

/// From a place and the cosine of a path there, the probability that the path goes straight through, and its tint if so.
pub type NullTransmission = Arc<dyn Fn(&dyn Lookup, f32) -> (f32, Spectrum) + Send + Sync>;

impl Kind for dyn Bsdf {
    const NAME: &'static str = "material";
    const SECTION: Option<&'static str> = Some("materials");
    const DEFAULT: Option<&'static str> = Some("diffuse");
}

/// The point at which a BSDF is asked.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    /// The index beyond the surface over the index on `prev`'s side.
    pub eta: f32,
    /// Whether `prev` is on the shape's front, or outside.
    pub front: bool,
    /// Where textures are looked up.
    pub place: &'a dyn Lookup,
}

impl Site<'_> {
    /// A parameter's colour here.
    #[inline]
    pub fn color(&self, input: &Input) -> Spectrum {
        input.at(self.place).into()
    }

    /// A parameter's value here as one number: the mean of its red, green and blue.
    #[inline]
    pub fn value(&self, input: &Input) -> f32 {
        input.at(self.place).mean()
    }
}

/// What kinds of scattering a BSDF has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lobes {
    /// It spreads light over a range of directions, so lights can be sampled from it.
    pub smooth: bool,
    /// It sends light in exact directions.
    pub delta: bool,
    /// Whether and how light crosses it.
    pub passage: Passage,
    /// It depends on the direction of the surface's u coordinate, which is then the local x axis.
    pub anisotropic: bool,
}

/// Whether and how light crosses a surface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Passage {
    /// Never.
    Opaque,
    /// By scattering, whatever the indices on its sides.
    Translucent,
    /// By refraction alone. It needs an index, and between equal indices it is not there at all.
    Refractive,
    /// Untouched. Such a surface only bounds a medium, and is no vertex of a path.
    Invisible,
}

impl Lobes {
    /// Smooth reflection, like a diffuse surface.
    pub const SMOOTH: Self =
        Self { smooth: true, delta: false, passage: Passage::Opaque, anisotropic: false };
    /// Exact reflection, like a mirror.
    pub const DELTA: Self = Self { smooth: false, delta: true, ..Self::SMOOTH };

    /// The lobes of a BSDF that is made of two others.
    pub fn union(self, other: Self) -> Self {
        // Unless both vanish, the whole does not, and a path crosses an invisible part as by a delta lobe.
        let alike = self.passage == other.passage;
        Self {
            smooth: self.smooth || other.smooth,
            delta: self.delta || other.delta,
            passage: if alike { self.passage } else { Passage::Translucent },
            anisotropic: self.anisotropic || other.anisotropic,
        }
    }
}

/// Scattering between two given directions.
#[derive(Clone, Copy, Debug)]
pub struct Evaluation<F: Layout = f32> {
    /// The BSDF times the cosine of `next`.
    pub value: Spectrum<F>,
    /// The density, per steradian, of drawing `next` from `prev`.
    pub density: F,
    /// The density of drawing `prev` from `next`.
    pub reverse_density: F,
}
record!(Evaluation: value, density, reverse_density);

impl<F: Float> Evaluation<F> {
    /// No scattering.
    #[inline(always)]
    pub fn zero() -> Self {
        Self {
            value: Spectrum::splat(0.0.into()),
            density: 0.0.into(),
            reverse_density: 0.0.into(),
        }
    }

    /// Its values in the lanes of `mask`, and no scattering in the others.
    #[inline(always)]
    pub fn masked(self, mask: F::Mask) -> Self {
        Self {
            value: self.value.masked(mask),
            density: F::select(mask, self.density, 0.0),
            reverse_density: F::select(mask, self.reverse_density, 0.0),
        }
    }
}

impl Evaluation {
    /// No scattering.
    pub const ZERO: Self = Self { value: Spectrum::ZERO, density: 0.0, reverse_density: 0.0 };

    /// The sample that drawing `next` with this density amounts to.
    #[inline]
    pub fn into_sample(self, next: Vec3A) -> Option<Sample> {
        BsdfSample::smooth(next, self).to_option()
    }
}

/// A drawn direction.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// Where the path goes on.
    pub next: Vec3A,
    /// Value times cosine over density.
    pub weight: Spectrum,
    /// How likely it was.
    pub density: Density,
}

/// The mirror image of `prev` in the surface.
#[inline(always)]
pub fn mirror<V: Vector>(prev: V) -> V {
    prev * V::from(Vec3A::new(-1.0, -1.0, 1.0))
}

/// The mirror image of `prev` in a facet with this `normal`.
#[inline(always)]
pub fn reflect<V: Vector>(prev: V, normal: V) -> V {
    normal * (prev.dot(normal) * 2.0) - prev
}
