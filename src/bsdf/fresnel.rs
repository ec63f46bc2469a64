//! The Fresnel equations for unpolarised light, and Snell's law.

use crate::error::{Result, require};
use crate::math::simd::{Float, Mask, Vector};
use crate::math::{Spectrum, map_channels, safe_sqrt, square};
use crate::plugin::Color;

/// What a smooth interface does to a ray.
#[derive(Clone, Copy, Debug)]
pub struct Interface<F = f32> {
    /// The reflected share of the power: 1 in total internal reflection.
    pub reflectance: F,
    /// The cosine of the refracted ray, positive.
    pub refracted_cosine: F,
}

/// A ray meets, at a positive `cosine`, a side whose index is `eta` times its own.
#[inline(always)]
pub fn dielectric<F: Float>(cosine: F, eta: F) -> Interface<F> {
    // This is eta times the refracted cosine, in a form that stays exact as eta nears 1.
    let bent = safe_sqrt((eta - 1.0) * (eta + 1.0) + square(cosine));
    let perpendicular = (cosine - bent) / (cosine + bent);
    let parallel = (square(eta) * cosine - bent) / (square(eta) * cosine + bent);
    let reflectance = (square(perpendicular) + square(parallel)) * 0.5;
    Interface {
        reflectance: F::select(bent.simd_gt(0.0), reflectance, 1.0),
        refracted_cosine: bent / eta,
    }
}

/// The direction in which a path from `prev` goes on beyond a facet.
#[inline(always)]
pub fn refract<V: Vector>(prev: V, normal: V, eta: V::Float, refracted_cosine: V::Float) -> V {
    (normal * prev.dot(normal) - prev) * eta.recip() - normal * refracted_cosine
}

/// The reflectance of a conductor whose index is `eta + i k` times that of the ray's side.
#[inline(always)]
pub fn conductor<F: Float>(cosine: F, eta: F, k: F) -> F {
    #[inline(always)]
    fn get_ratio<F: Float>(common: F, cross: F) -> F {
        (common - cross) / (common + cross).max(f32::MIN_POSITIVE)
    }
    // With u + i v the complex square root of (eta + i k)^2 - sine^2.
    let sine_squared = square(cosine).one_minus();
    let real = square(eta) - square(k) - sine_squared;
    let modulus = (square(real) + square(eta * k * 2.0)).sqrt();
    let cross = safe_sqrt((modulus + real) * 0.5) * cosine * 2.0;
    let perpendicular = get_ratio(modulus + square(cosine), cross);
    let parallel = perpendicular
        * get_ratio(modulus * square(cosine) + square(sine_squared), cross * sine_squared);
    (perpendicular + parallel) * 0.5
}

/// The mean of `reflectance(cosine)` over uniform radiance.
pub fn hemispherical(reflectance: impl Fn(f32) -> f32) -> f32 {
    // Equal steps of the squared cosine carry equal power.
    const STEPS: usize = 1024;
    (0..STEPS).map(|step| reflectance(((step as f32 + 0.5) / STEPS as f32).sqrt())).sum::<f32>()
        / STEPS as f32
}

/// A conductor's complex index in each channel, or a perfect mirror.
#[derive(Clone, Copy, Debug, Default)]
pub struct Metal {
    has_index: bool,
    eta: Spectrum,
    k: Spectrum,
}

impl Metal {
    /// From a model's `eta` and `k`, of which both or neither must be given.
    pub fn new(eta: Option<Color>, k: Option<Color>) -> Result<Self> {
        require(
            eta.is_some() == k.is_some(),
            "give both `eta` and `k`, or neither for a perfect mirror",
        )?;
        Ok(eta.zip(k).map_or_default(|(eta, k)| Self {
            has_index: true,
            eta: eta.0.into(),
            k: k.0.into(),
        }))
    }

    /// The reflected share of a ray that arrives at `cosine`, for the metal of each lane.
    #[inline(always)]
    pub fn get_reflectance<'a, F: Float>(
        get_metal: impl Fn(usize) -> &'a Self,
        cosine: F,
    ) -> Spectrum<F> {
        let (has_index, perfect) =
            (F::Mask::from_fn(|lane| get_metal(lane).has_index), Spectrum::splat(F::from(1.0)));
        if !has_index.any() {
            return perfect;
        }
        let eta = Spectrum::from_fn(|lane| get_metal(lane).eta);
        let k = Spectrum::from_fn(|lane| get_metal(lane).k);
        Spectrum::select(
            has_index,
            map_channels!(channel => conductor(cosine, eta[channel], k[channel])),
            perfect,
        )
    }

    /// The reflected share of uniform radiance.
    pub fn hemispherical(&self) -> Spectrum {
        map_channels!(channel => hemispherical(|cosine| Self::get_reflectance(|_| self, cosine)[channel]))
    }
}
