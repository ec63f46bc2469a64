//! The part of `path` that chooses which shadow ray to trace from a vertex.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::Result;
use crate::math::simd::LaneSet;
use crate::plugin::{Case, Kind, Plugin};
use crate::walk::Wavefront;

/// A technique of next event estimation. It sees each candidate's contribution, BSDF included, before any shadow ray is traced.
pub trait DirectLighting: Send + Sync {
    /// Leaves one [connection](crate::walk::StageResults::connections) in each of `lanes` that gets any light, and returns those
    /// lanes. Its expectation must be that of [`Wavefront::sample_lights`].
    fn select_connections(&self, wavefront: &mut Wavefront, lanes: LaneSet) -> LaneSet;
}

impl Kind for dyn DirectLighting {
    const NAME: &'static str = "direct lighting";
}

/// Takes one light sample at each vertex: the default.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SingleSample {}

impl DirectLighting for SingleSample {
    fn select_connections(&self, wavefront: &mut Wavefront, lanes: LaneSet) -> LaneSet {
        wavefront.sample_lights(lanes)
    }
}

impl Plugin for SingleSample {
    type Kind = dyn DirectLighting;
    const NAME: &'static str = "single-sample";

    fn build(self) -> Result<Arc<dyn DirectLighting>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[])]
    }
}
