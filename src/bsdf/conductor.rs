//! A smooth metal.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::fresnel::Metal;
use super::{Bsdf, BsdfKernel, BsdfSample, Lobes, ShadingPoint, mirror};
use crate::Result;
use crate::math::simd::{Float, Vector};
use crate::plugin::{Case, Claim, Color, Plugin};
use crate::texture::{Input, Reflectance};

/// Polished metal, with the exact Fresnel equations. Without `eta` and `k` it is a perfect mirror.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Conductor {
    /// The real part of the index, relative to the surroundings.
    eta: Option<Color>,
    /// The imaginary part of the index.
    k: Option<Color>,
    /// Tints the reflection.
    reflectance: Reflectance,
}

impl Default for Conductor {
    fn default() -> Self {
        Self { eta: None, k: None, reflectance: Reflectance::grey(1.0) }
    }
}

impl Conductor {
    /// A perfect mirror with this tint.
    pub(super) fn mirror(tint: Reflectance) -> Arc<dyn Bsdf> {
        Arc::new(Mirror { metal: Metal::default(), tint })
    }
}

struct Mirror {
    metal: Metal,
    tint: Reflectance,
}

impl BsdfKernel for Mirror {
    fn get_lobes(&self) -> Lobes {
        Lobes::DELTA
    }

    fn get_inputs(&self) -> (&Input, Option<&Input>) {
        (&self.tint, None)
    }

    #[inline(always)]
    fn sample_lanes<F: Float>(
        models: &[&Self],
        point: &ShadingPoint<F>,
        _square: [F; 2],
        _choice: F,
    ) -> BsdfSample<F> {
        Self::list_delta_lobes(models, point)[0]
    }

    #[inline(always)]
    fn list_delta_lobes<F: Float>(models: &[&Self], point: &ShadingPoint<F>) -> [BsdfSample<F>; 2] {
        let reflectance = Metal::get_reflectance(|lane| &models[lane].metal, point.prev.z());
        [
            BsdfSample::delta(mirror(point.prev), reflectance * point.color, 1.0.into()),
            BsdfSample::none(),
        ]
    }
}

impl Plugin for Conductor {
    type Kind = dyn Bsdf;
    const NAME: &'static str = "conductor";

    fn build(self) -> Result<Arc<dyn Bsdf>> {
        Ok(Arc::new(Mirror { metal: Metal::new(self.eta, self.k)?, tint: self.reflectance }))
    }

    fn cases() -> Vec<Case> {
        vec![
            Case::new("", &[Claim::Lossless, Claim::Reciprocal]),
            Case::new(
                "eta = [0.156, 0.424, 1.383], k = [3.602, 2.472, 1.916]",
                &[Claim::Reciprocal],
            ),
        ]
    }
}
