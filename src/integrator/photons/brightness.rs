//! Which light is bright enough, for its size, that photons find its caustics better than camera paths do.

use std::f32::consts::PI;

use glam::Vec3A;

use super::aim::specular_bounds;
use crate::light::Receiver;
use crate::sampler::{Stream, warp};
use crate::scene::PathClass;
use crate::walk::{BoundingSphere, Stage};

/// Light is bright if its radiance is this many times that of an even sky with the same irradiance: if it
/// would fill less than this inverse share of a hemisphere.
const CONTRAST: f32 = 10.0;
/// Once photons are traced for that, they also take over light of this contrast.
const SECONDARY_CONTRAST: f32 = 2.5;
const RECEIVER_COUNT: usize = 16;
const SAMPLES: usize = 256;

/// The most points that stand for the bright emitters.
const MAX_EMITTER_COUNT: usize = 256;

/// The light that is left to photons once a lens has turned it.
pub struct BrightEmitters {
    /// The radiance above which light is bright.
    pub threshold: f32,
    /// Random points of the bright lights that a ray can hit.
    pub emitters: Vec<EmitterSample>,
}

/// A sample of a light, as seen from near the lenses.
#[derive(Clone, Copy)]
pub struct EmitterSample {
    /// Where it is, unless it is distant.
    pub position: Option<Vec3A>,
    /// The direction towards it.
    pub direction: Vec3A,
    /// Its radiance.
    pub radiance: f32,
    /// Its share of what all the lights give a surface that faces each.
    pub irradiance: f32,
}

impl BrightEmitters {
    /// Nothing, if the scene has no such light.
    pub fn find(stage: &Stage) -> Option<Self> {
        let scene = stage.scene;
        let has_hidden_deltas = scene.may_hold(PathClass::DeltaLightBehindDeltaSurface);
        let deltas_alone =
            has_hidden_deltas.then(|| Self { threshold: f32::MAX, emitters: Vec::new() });
        let specular_bounds: Vec<BoundingSphere> = specular_bounds(scene).collect();
        let gathers = scene.max_depth >= 2
            && (scene.may_hold(PathClass::Indirect) || scene.may_hold(PathClass::MediumScattering));
        // A shortcut need not be reciprocal, so photons and camera paths may disagree on its image.
        if specular_bounds.is_empty() || !gathers || !scene.shortcuts().is_empty() {
            return deltas_alone;
        }
        let mut stream = Stream::independent(2);
        let views: Vec<Vec<EmitterSample>> = specular_bounds
            .iter()
            .cycle()
            .take(RECEIVER_COUNT)
            .map(|lens| sample_emitters_near(lens, stage, &mut stream))
            .collect();
        let mut irradiances: Vec<f32> = views
            .iter()
            .map(|emitters| emitters.iter().map(|emitter| emitter.irradiance).sum())
            .collect();
        irradiances.sort_by(f32::total_cmp);
        let even_sky = irradiances[RECEIVER_COUNT / 2] / PI;
        let threshold = SECONDARY_CONTRAST * even_sky;

        // A delta light behind rough glass alone is no trouble to shadow rays, so only the others decide.
        let bright: Vec<&EmitterSample> = views
            .iter()
            .flatten()
            .filter(|emitter| emitter.radiance > threshold && emitter.radiance.is_finite())
            .collect();
        if bright.iter().all(|emitter| emitter.radiance <= CONTRAST * even_sky) {
            return deltas_alone;
        }
        let stride = bright.len().div_ceil(MAX_EMITTER_COUNT);
        let kept = |emitter: &&EmitterSample| EmitterSample {
            irradiance: emitter.irradiance * stride as f32 / RECEIVER_COUNT as f32,
            ..**emitter
        };
        Some(Self { threshold, emitters: bright.iter().step_by(stride).map(kept).collect() })
    }
}

fn sample_emitters_near(
    lens: &BoundingSphere,
    stage: &Stage,
    stream: &mut Stream,
) -> Vec<EmitterSample> {
    let position = lens.centre + warp::sphere(stream.next_2d()) * (0.5 * lens.radius);
    let receiver = Receiver { position, ..Receiver::ORIGIN };
    let emitter = |_| {
        let (light, probability) = stage.picker.pick(&receiver, stream.next_2d().into())?;
        let incident = stage.scene.lights[light as usize].sample(&receiver, stream.next_2d())?;
        let irradiance = incident.weight.mean() / (probability * SAMPLES as f32);
        Some(EmitterSample {
            position: incident.end(),
            direction: incident.direction,
            radiance: incident.radiance(),
            irradiance,
        })
    };
    (0..SAMPLES).filter_map(emitter).collect()
}
