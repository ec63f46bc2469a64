//! A BSDF whose maths is written once, for one path and for a SIMD vector of them.

use std::sync::Arc;

use glam::Vec3A;

use super::table::{BsdfGroup, KernelGroup};
use super::{Bsdf, Evaluation, Lobes, Sample, Site};
use crate::math::Spectrum;
use crate::math::simd::{Float, Layout, Vector, record};
use crate::sampler::{Density, Stream};
use crate::texture::Input;

/// All that a [`BsdfKernel`] knows of a path's vertex.
#[derive(Clone, Copy, Debug)]
pub struct ShadingPoint<F: Layout = f32> {
    /// The direction back along the path, in the local frame.
    pub prev: F::Vector,
    /// The index beyond the surface over the index on `prev`'s side.
    pub eta: F,
    /// The value here of the kernel's first [input](BsdfKernel::get_inputs).
    pub color: Spectrum<F>,
    /// That of its second, if it has one.
    pub second_color: Spectrum<F>,
}
record!(ShadingPoint: prev, eta, color, second_color);

/// A [`Sample`], or none, in each lane.
#[derive(Clone, Copy, Debug)]
pub struct BsdfSample<F: Layout = f32> {
    /// Where the path goes on.
    pub next: F::Vector,
    /// Value times cosine over density.
    pub weight: Spectrum<F>,
    /// The [signed density](Density::to_signed), or 0 if there is no sample.
    pub density: F,
}
record!(BsdfSample: next, weight, density);

impl<F: Float> BsdfSample<F> {
    /// No sample.
    #[inline(always)]
    pub fn none() -> Self {
        Self { next: Vec3A::Z.into(), weight: Spectrum::splat(0.0.into()), density: 0.0.into() }
    }

    /// A delta lobe that is chosen with `probability`.
    #[inline(always)]
    pub fn delta(next: F::Vector, weight: Spectrum<F>, probability: F) -> Self {
        Self { next, weight, density: -probability }
    }

    /// The sample that drawing `next` from the smooth lobes amounts to.
    #[inline(always)]
    pub fn smooth(next: F::Vector, evaluation: Evaluation<F>) -> Self {
        let Evaluation { value, density, .. } = evaluation;
        Self {
            next,
            weight: value * density.max(f32::MIN_POSITIVE).recip(),
            density: density.max(0.0),
        }
    }

    /// `if_true` in the lanes of `mask`, and `if_false` in the others.
    #[inline(always)]
    pub fn select(mask: F::Mask, if_true: Self, if_false: Self) -> Self {
        Self {
            next: Vector::select(mask, if_true.next, if_false.next),
            weight: Spectrum::select(mask, if_true.weight, if_false.weight),
            density: F::select(mask, if_true.density, if_false.density),
        }
    }

    /// The lanes that have a sample.
    #[inline(always)]
    pub fn is_valid(&self) -> F::Mask {
        self.density.abs().simd_gt(0.0)
    }

    /// The lanes whose sample is from a delta lobe.
    #[inline(always)]
    pub fn is_delta(&self) -> F::Mask {
        self.density.simd_lt(0.0)
    }
}

impl BsdfSample {
    /// The sample, if there is one.
    #[inline(always)]
    pub fn to_option(self) -> Option<Sample> {
        let Self { next, weight, density } = self;
        self.is_valid().then(|| Sample { next, weight, density: Density::from_signed(density) })
    }
}

impl From<Option<Sample>> for BsdfSample {
    #[inline(always)]
    fn from(sample: Option<Sample>) -> Self {
        sample.map_or_else(Self::none, |Sample { next, weight, density }| Self {
            next,
            weight,
            density: density.to_signed(),
        })
    }
}

/// A [`Bsdf`] that the wavefront runs on SIMD vectors. Each lane has a model of its own in `models`, so that all materials of one
/// type share a vector. The methods must be `#[inline(always)]`.
pub trait BsdfKernel: Send + Sync + Sized + 'static {
    /// See [`Bsdf::lobes`].
    fn get_lobes(&self) -> Lobes;

    /// Its one or two textured parameters.
    fn get_inputs(&self) -> (&Input, Option<&Input>);

    /// See [`Bsdf::eval`].
    #[inline(always)]
    fn eval_lanes<F: Float>(
        _models: &[&Self],
        _point: &ShadingPoint<F>,
        _next: F::Vector,
    ) -> Evaluation<F> {
        Evaluation::zero()
    }

    /// See [`Bsdf::sample`]. `square` decides the direction, and `choice` the lobe.
    fn sample_lanes<F: Float>(
        models: &[&Self],
        point: &ShadingPoint<F>,
        square: [F; 2],
        choice: F,
    ) -> BsdfSample<F>;

    /// See [`Bsdf::delta_lobes`].
    #[inline(always)]
    fn list_delta_lobes<F: Float>(
        _models: &[&Self],
        _point: &ShadingPoint<F>,
    ) -> [BsdfSample<F>; 2] {
        [BsdfSample::none(); 2]
    }
}

#[inline(always)]
fn get_shading_point(kernel: &impl BsdfKernel, at: &Site, prev: Vec3A) -> ShadingPoint {
    let (first, second) = kernel.get_inputs();
    let second_color = second.map_or(Spectrum::ZERO, |input| at.color(input));
    ShadingPoint { prev, eta: at.eta, color: at.color(first), second_color }
}

impl<K: BsdfKernel> Bsdf for K {
    fn lobes(&self) -> Lobes {
        self.get_lobes()
    }

    fn eval(&self, at: &Site, prev: Vec3A, next: Vec3A) -> Evaluation {
        K::eval_lanes(&[self], &get_shading_point(self, at, prev), next)
    }

    fn sample(&self, at: &Site, prev: Vec3A, stream: &mut Stream) -> Option<Sample> {
        let (square, choice) = (stream.next_2d(), stream.next_1d());
        K::sample_lanes(&[self], &get_shading_point(self, at, prev), square.into(), choice)
            .to_option()
    }

    fn delta_lobes(&self, at: &Site, prev: Vec3A, visit: &mut dyn FnMut(Vec3A, Spectrum)) {
        for lobe in K::list_delta_lobes(&[self], &get_shading_point(self, at, prev)) {
            if lobe.is_valid() {
                visit(lobe.next, lobe.weight);
            }
        }
    }

    fn create_group(&self) -> Option<Box<dyn BsdfGroup>> {
        Some(Box::new(KernelGroup::<K>(Vec::<Arc<K>>::new())))
    }
}
