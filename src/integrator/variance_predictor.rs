//! Foreseeing glints and caustics, so that an adaptive allocator can serve them before it has met any.
//!
//! An emitter's image in curved glass may cover a thousandth of a pixel and still outshine the rest of it, and
//! a pilot of a few samples never hits it. But its rays often pass *near* the emitter. Spreading each emitter's
//! squared radiance over a wide cone turns those near misses into an estimate of the pixel's second moment.

use std::array::from_fn;

use glam::Vec4;

use super::path::{BOOSTED, DELEGATED, Extension};
use crate::integrator::photons::EmitterSample;
use crate::math::simd::LaneSet;
use crate::math::square;
use crate::sampler::Density;
use crate::sampler::warp;
use crate::walk::{PathState, Wavefront};

/// By the number of reflections: one less the cosine of the widest miss that counts, and how far a near miss is trusted to
/// foretell a glint. After a few reflections the rays of a pixel fan out.
const CONES: [(f32, f32); 4] = [(0.02, 0.06), (0.02, 0.06), (0.06, 0.03), (0.1, 0.03)];
/// The same after a smooth lobe, which spreads the rays of a pixel evenly. Near misses then tell far more than the odd
/// hit does, and so count for more.
const SPREAD_CONE: (f32, f32) = (0.05, 3.0);
/// A distant emitter stands this many of the scene's radii away.
const FAR: f32 = 1e4;

/// Points of the bright emitters, four at a time: their coordinates, and their radiance times their irradiance.
pub(super) struct GlintVariancePredictor {
    emitters: Vec<[Vec4; 4]>,
}

impl GlintVariancePredictor {
    pub fn new(emitters: &[EmitterSample], scene_radius: f32) -> Self {
        let numbers = |emitter: &EmitterSample| {
            let position = emitter.position.unwrap_or(emitter.direction * (FAR * scene_radius));
            position.extend(emitter.radiance * emitter.irradiance)
        };
        let pack = |four: &[EmitterSample]| {
            from_fn(|row| {
                Vec4::from(from_fn(|lane| {
                    four.get(lane).map_or(0.0, |emitter| numbers(emitter)[row])
                }))
            })
        };
        Self { emitters: emitters.chunks(4).map(pack).collect() }
    }

    /// Whether there is any bright emitter that a ray can hit.
    pub fn has_emitters(&self) -> bool {
        !self.emitters.is_empty()
    }

    /// The mean square of what rays like the path's, which has gone the distance `free`, bring from the emitters.
    fn predict_second_moment(&self, walk: &PathState, free: f32, is_specular_path: bool) -> f32 {
        let (origin, direction) = (walk.ray.origin, walk.ray.direction);
        let (height, trust) = match is_specular_path {
            true => CONES[(walk.reflections as usize).min(CONES.len() - 1)],
            false => SPREAD_CONE,
        };
        let near_miss_moments = |&[x, y, z, moment]: &[Vec4; 4]| {
            let [x, y, z] = [x - origin.x, y - origin.y, z - origin.z];
            let along = x * direction.x + y * direction.y + z * direction.z;
            let in_cone =
                (along * along.abs()).cmpgt(square(1.0 - height) * (x * x + y * y + z * z));
            Vec4::select(in_cone & (0.7 * along).cmplt(Vec4::splat(free)), moment, Vec4::ZERO)
        };
        let moment = self.emitters.iter().map(near_miss_moments).sum::<Vec4>().element_sum();
        square(walk.throughput.luminance()) * moment * warp::cone_density(height) * trust
    }
}

impl Extension for GlintVariancePredictor {
    fn after_advancing(&self, wavefront: &mut Wavefront, vertices: LaneSet, is_pilot: bool) {
        if !is_pilot {
            return;
        }
        for lane in vertices | wavefront.escaped() {
            let (state, tag) = (wavefront.get_state(lane), wavefront.get_tag(lane));
            if tag & DELEGATED == 0
                && state
                    .get_last_event()
                    .is_some_and(|event| matches!(event.density, Density::Delta(_)))
            {
                let distance = wavefront.get_interaction(lane).position.distance(state.ray.origin);
                let distance = if vertices.contains(lane) { distance } else { f32::INFINITY };
                wavefront.add_predicted_variance(
                    lane,
                    self.predict_second_moment(&state, distance, tag & BOOSTED != 0),
                );
            }
        }
    }
}
