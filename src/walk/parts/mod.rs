//! The swappable parts of an estimator. Every estimator takes them as parameters, an experiment can
//! sweep them, and a researcher can register more.

mod balance;
mod delta_tracking;
mod equiangular;
mod power;
mod ratio_tracking;
mod track_length;
mod tracking;
mod weight_roulette;

pub use balance::Balance;
pub use delta_tracking::DeltaTracking;
pub use equiangular::Equiangular;
pub use power::Power;
pub use ratio_tracking::RatioTracking;
use schemars::JsonSchema;
use serde::Deserialize;
pub use track_length::TrackLength;
pub(super) use tracking::{Tracker, TrackingState};
pub use weight_roulette::WeightRoulette;

use super::{Context, LazyIntersection, Stage, Technique};
use crate::geometry::Ray;
use crate::light::selection::LightSelection;
use crate::math::Spectrum;
use crate::math::simd::{Float, Uint};
use crate::medium::Medium;
use crate::plugin::{Kind, Model};
use crate::scene::MediumEntry;

/// One choice of each part.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Parts {
    /// Which light to sample.
    pub light_selection: Model<dyn LightSelection>,
    /// Where a path collides in a medium.
    pub distance: Model<dyn DistanceSampler>,
    /// How much light crosses a varying medium.
    pub transmittance: Model<dyn Transmittance>,
    /// When a path ends.
    pub roulette: Model<dyn Roulette>,
    /// How two ways of finding a light share it.
    pub heuristic: Model<dyn Heuristic>,
    /// A technique whose light is dropped, with every random choice kept, to see what it adds.
    #[serde(skip)]
    pub muted: Option<Technique>,
    /// Only validation can name its type. It is public so that struct update syntax works outside the crate.
    #[doc(hidden)]
    #[serde(skip)]
    pub defect: Option<super::Defect>,
}

impl Default for Parts {
    fn default() -> Self {
        Self {
            light_selection: Model::named("bvh"),
            distance: Model::named("equiangular"),
            transmittance: Model::named("ratio-tracking"),
            roulette: Model::named("weight"),
            heuristic: Model::named("power"),
            muted: None,
            defect: None,
        }
    }
}

/// The roulette and the heuristic, where they are the defaults, whose arithmetic is inlined into the stages.
pub(super) struct InlineParts {
    roulette: Option<WeightRoulette>,
    is_power_heuristic: bool,
}

impl InlineParts {
    pub fn new(parts: &Parts) -> Self {
        Self {
            roulette: parts.roulette.as_weight_roulette().copied(),
            is_power_heuristic: parts.heuristic.is_power_heuristic(),
        }
    }
}

impl Stage<'_> {
    /// [`Roulette::survival`] for each lane. Inactive lanes hold arbitrary values.
    #[inline(always)]
    pub(super) fn get_survival_probability<F: Float>(&self, weight: F, depth: F::Uint) -> F {
        if let Some(roulette) = &self.inline_parts.roulette {
            return roulette.get_survival_probability(weight, depth);
        }
        std::hint::cold_path();
        F::gather(weight.simd_ge(0.0), |lane| {
            [self.parts.roulette.survival(weight.lane(lane), depth.lane(lane))]
        })[0]
    }

    /// [`Heuristic::weight`] for each lane.
    #[inline(always)]
    pub(super) fn get_mis_weight<F: Float>(&self, own: F, other: F) -> F {
        if self.inline_parts.is_power_heuristic {
            return Power::get_weight(own, other);
        }
        std::hint::cold_path();
        F::gather(own.simd_ge(0.0) & other.simd_ge(0.0), |lane| {
            [self.parts.heuristic.weight(own.lane(lane), other.lane(lane))]
        })[0]
    }
}

/// Draws where a path next scatters in a medium.
pub trait DistanceSampler: Send + Sync {
    /// Flies along the horizon's ray. Unless it collides, it must have asked the horizon where the ray ends.
    fn sample_free_flight(
        &self,
        medium_entry: &MediumEntry,
        lazy_intersection: &mut LazyIntersection,
        throughput: Spectrum,
        context: &mut Context,
    ) -> DistanceSample;

    /// Whether it is exactly [`DeltaTracking`] in a homogeneous medium, with or without [emitters](LazyIntersection::emitters). Without, it must
    /// be so in a grid too. The wavefront then draws those flights on SIMD vectors.
    fn is_delta_tracking(&self, _has_emitters: bool) -> bool {
        false
    }
}

/// The outcome of a free flight.
#[derive(Clone, Copy, Debug)]
pub struct DistanceSample {
    /// How far it went before it scattered, unless it reached the ray's end.
    pub collision: Option<f32>,
    /// Transmittance, times the scattering coefficient at a collision, over the probability of this outcome.
    pub weight: Spectrum,
}

/// Estimates the fraction of light that crosses a varying medium.
pub trait Transmittance: Send + Sync {
    /// An unbiased estimate over the whole of `ray`.
    fn estimate(&self, medium: &dyn Medium, ray: &Ray, context: &mut Context) -> Spectrum;

    /// Itself, if it is exactly [`RatioTracking`]. The wavefront then tracks rays through a grid on SIMD vectors.
    fn as_ratio_tracking(&self) -> Option<&RatioTracking> {
        None
    }
}

/// Decides how likely a path is to go on.
pub trait Roulette: Send + Sync {
    /// The probability of survival for a path that has kept `weight` of its throughput over `depth` scatterings.
    /// It must be above 0 if the weight is.
    fn survival(&self, weight: f32, depth: u32) -> f32;

    /// Itself, if it is exactly [`WeightRoulette`]. The wavefront then evaluates it on SIMD vectors.
    fn as_weight_roulette(&self) -> Option<&WeightRoulette> {
        None
    }
}

/// Shares a path between two ways of drawing it (Veach and Guibas 1995).
///
/// `bdpt` and `vcm` accept only a power heuristic, which they recognise by its weights, and refuse any other.
pub trait Heuristic: Send + Sync {
    /// The fraction of the way with density `own`. With the arguments swapped it must give the rest.
    fn weight(&self, own: f32, other: f32) -> f32;

    /// Whether it is exactly [`Power`]. The wavefront then evaluates it on SIMD vectors.
    fn is_power_heuristic(&self) -> bool {
        false
    }
}

impl Kind for dyn DistanceSampler {
    const NAME: &'static str = "distance sampler";
}

impl Kind for dyn Transmittance {
    const NAME: &'static str = "transmittance estimator";
}

impl Kind for dyn Roulette {
    const NAME: &'static str = "roulette";
    const DEFAULT: Option<&'static str> = Some("weight");
}

impl Kind for dyn Heuristic {
    const NAME: &'static str = "heuristic";
}
