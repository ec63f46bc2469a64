//! The phase function of Henyey and Greenstein (1941).

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Phase;
use crate::error::{Error, Result, require};
use crate::math::simd::{Column, Float, LaneSet, Record, vectorize};
use crate::math::square;
use crate::plugin::{Case, Claim, Plugin};
use crate::sampler::warp;

/// One lobe, forward or backward.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HenyeyGreenstein {
    /// The mean cosine: above 0 scatters forward, below 0 backward.
    pub g: MeanCosine,
}

/// A number strictly between -1 and 1.
#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f32")]
pub struct MeanCosine(pub f32);

impl TryFrom<f32> for MeanCosine {
    type Error = Error;

    fn try_from(g: f32) -> Result<Self> {
        require(
            g.abs() < 1.0,
            format_args!("expected a number strictly between -1 and 1, found {g}"),
        )
        .map(|()| Self(g))
    }
}

impl HenyeyGreenstein {
    #[inline(always)]
    fn eval_lanes<F: Float>(self, cosine: F) -> F {
        // 1 + g^2 - 2 g cos, as a sum of terms that are not negative, so that a sharp peak keeps its digits.
        let (strength, towards_peak) = (self.g.0.abs(), cosine * self.g.0.signum());
        let base = towards_peak.one_minus().max(0.0) * (2.0 * strength) + square(1.0 - strength);
        F::from(warp::SPHERE_DENSITY * (1.0 - strength) * (1.0 + strength)) / (base * base.sqrt())
    }

    #[inline(always)]
    fn sample_lanes<F: Float>(self, uniform: F) -> F {
        // The inverse of the distribution, arranged with no division by g and no cancellation at the peak.
        let strength = self.g.0.abs();
        let ratio = F::from(1.0 - strength) / (uniform * (2.0 * strength) + (1.0 - strength));
        let drop = uniform.one_minus() * 2.0 * (uniform * strength + 1.0) * square(ratio);
        drop.one_minus().max(-1.0) * self.g.0.signum()
    }
}

impl Phase for HenyeyGreenstein {
    fn eval(&self, cosine: f32) -> f32 {
        self.eval_lanes(cosine)
    }

    fn sample(&self, uniform: f32) -> f32 {
        self.sample_lanes(uniform)
    }

    fn eval_block(&self, lanes: LaneSet, cosines: &Column, values: &mut Column) {
        vectorize!(W => for packet in lanes.packets::<W>() {
            values.store(packet.unmasked(), self.eval_lanes(cosines.load(packet)));
        });
    }

    fn sample_block(&self, lanes: LaneSet, uniforms: &Column, cosines: &mut Column) {
        vectorize!(W => for packet in lanes.packets::<W>() {
            cosines.store(packet.unmasked(), self.sample_lanes(uniforms.load(packet)));
        });
    }
}

impl Plugin for HenyeyGreenstein {
    type Kind = dyn Phase;
    const NAME: &'static str = "henyey-greenstein";

    fn build(self) -> Result<Arc<dyn Phase>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        [0.0, 1e-6, -1e-3, 0.5, -0.5, 0.9, -0.95]
            .map(|g| Case::new(format!("g = {g:e}"), &[Claim::MeanCosine(g)]))
            .into()
    }
}
