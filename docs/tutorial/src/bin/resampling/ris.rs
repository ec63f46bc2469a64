use std::num::NonZeroU32;
use std::sync::Arc;

use frazil::integrator::DirectLighting;
use frazil::math::simd::{BLOCK_SIZE, LaneSet, Record};
use frazil::plugin::{Case, Plugin};
use frazil::walk::Wavefront;

/// Resampled importance sampling of direct light (Talbot, Cline and Egbert 2005).
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ris {
    /// The light samples that one shadow ray is chosen from.
    candidates: NonZeroU32,
}

impl DirectLighting for Ris {
    fn select_connections(&self, wavefront: &mut Wavefront, lanes: LaneSet) -> LaneSet {
        wavefront.generate_numbers(lanes);
        let mut uniforms = wavefront.results().numbers.first;
        let (mut selected, mut weight_sums) = ([None; BLOCK_SIZE], [0.0; BLOCK_SIZE]);
        for _ in 0..self.candidates.get() {
            for lane in wavefront.sample_lights(lanes) {
                let candidate = wavefront.results().connections.load(lane);
                weight_sums[lane] += candidate.value.max_channel();
                let probability = candidate.value.max_channel() / weight_sums[lane];
                // One number serves all decisions: each rescales what is left of it.
                if uniforms[lane] < probability || selected[lane].is_none() {
                    selected[lane] = Some(candidate);
                    uniforms[lane] /= probability;
                } else {
                    uniforms[lane] = (uniforms[lane] - probability) / (1.0 - probability);
                }
            }
        }
        lanes.filter(|lane| {
            let Some(mut connection) = selected[lane] else { return false };
            let mean_weight = weight_sums[lane] / self.candidates.get() as f32;
            connection.value *= mean_weight / connection.value.max_channel();
            wavefront.results().connections.store(lane, connection);
            true
        })
    }
}

impl Plugin for Ris {
    type Kind = dyn DirectLighting;
    const NAME: &'static str = "ris";

    fn build(self) -> frazil::Result<Arc<dyn DirectLighting>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("candidates = 4", &[])]
    }
}
