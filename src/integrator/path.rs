//! Volumetric path tracing (Kajiya 1986), with multiple importance sampling of lights and scattering.

use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::Deserialize;

use super::photons::BrightEmitters;
use super::variance_predictor::GlintVariancePredictor;
use super::{Convergence, DirectLighting, Estimator, Integrator, Promise};
use crate::error::{Result, require};
use crate::math::Spectrum;
use crate::math::simd::{BLOCK_SIZE, LaneSet};
use crate::plugin::{Case, Model, Plugin, Positive};
use crate::sampler::Density;
use crate::scene::PathClass;
use crate::walk::{
    Context, LightSampling, SampleBatch, ScatteringEvent, Stage, Technique, Transport, Walk,
    Wavefront,
};

/// The bits of a path's tag. It has met only delta lobes, and its roulette weight is multiplied by `glints`.
pub(super) const BOOSTED: u32 = 1;
/// That factor has been lowered to [`REDUCED_BOOST`].
const REDUCED: u32 = 1 << 1;
/// An [`Extension`] leaves some of its light to another technique.
pub(super) const DELEGATED: u32 = 1 << 2;
const REDUCED_BOOST: f32 = 2.0;
/// A path with a lower roulette weight is not split. That bounds the number of branches if roulette is off.
const MIN_SPLIT_WEIGHT: f32 = 1.0 / 64.0;

/// Volumetric path tracing with multiple scattering and MIS. It is unbiased, but cannot find a point, spot or
/// directional light by way of smooth glass or a mirror.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Path {
    /// Follows both the reflection and the refraction at smooth glass, up to the first diffuse or rough surface.
    split_fresnel: bool,
    /// How much roulette favours those branches, which may show an emitter.
    glints: Positive,
    /// Paths that go on from a first surface that reflects everything: from 1 to 8. A darker one sends
    /// fewer. By default 6. In a scene with glass, mirrors or scattering media, whose noise is elsewhere, it is 1,
    /// but 3 at rough glass and at the first collision inside glass.
    branches: Option<u32>,
    /// Which shadow ray is traced from a vertex. By default `single-sample`.
    direct_lighting: Option<Model<dyn DirectLighting>>,
    #[serde(skip)]
    branches_in_glass: u32,
}

impl Default for Path {
    fn default() -> Self {
        Self {
            split_fresnel: true,
            glints: Positive(2.0),
            branches: None,
            direct_lighting: None,
            branches_in_glass: 1,
        }
    }
}

struct Tracer {
    path: Path,
    /// Only a pilot needs it.
    variance_predictor: OnceLock<GlintVariancePredictor>,
}

impl Estimator for Tracer {
    fn promise(&self) -> Promise {
        Promise {
            convergence: Convergence::Unbiased,
            misses: &[PathClass::DeltaLightBehindDeltaSurface],
        }
    }

    fn estimate(&self, walk: Walk, context: &mut Context) -> Spectrum {
        SampleBatch::estimate_one(walk, context, |batch, context| {
            self.estimate_batch(batch, context)
        })
    }

    fn is_batched(&self) -> bool {
        true
    }

    fn estimate_batch(&self, batch: &mut SampleBatch, context: &mut Context) {
        if !batch.is_pilot {
            return self.path.trace(batch, context, &());
        }
        let variance_predictor = self.variance_predictor.get_or_init(|| {
            let emitters =
                BrightEmitters::find(context.stage).map_or_default(|bright| bright.emitters);
            GlintVariancePredictor::new(&emitters, context.scene.radius())
        });
        self.path.trace(batch, context, variance_predictor);
    }
}

/// Something that an estimator adds to path tracing.
pub(super) trait Extension {
    /// Called before the paths of a block go to their next events.
    fn before_advancing(&self, _wavefront: &mut Wavefront) {}

    /// Called when they have got there.
    fn after_advancing(&self, _wavefront: &mut Wavefront, _vertices: LaneSet, _is_pilot: bool) {}

    /// Called with the vertices at which lights are about to be sampled.
    fn at_smooth_vertices(&self, _wavefront: &mut Wavefront, _lanes: LaneSet) {}
}

impl Extension for () {}

impl Path {
    /// The settings for a scene whose emitters are far brighter than anything that they light.
    pub(super) fn for_glints() -> Self {
        Self { glints: Positive(16.0), ..Self::default() }
    }

    /// What the roulette weight of a path with this `tag` has been multiplied by.
    #[inline]
    pub(super) fn get_boost(&self, tag: u32) -> f32 {
        match tag & (BOOSTED | REDUCED) {
            BOOSTED => self.glints.0,
            0 => 1.0,
            _ => REDUCED_BOOST,
        }
    }

    /// Lowers the boost of the path in `lane`, which must have one.
    pub(super) fn reduce_boost(&self, wavefront: &mut Wavefront, lane: usize) {
        self.retag(wavefront, lane, wavefront.get_tag(lane) | REDUCED);
    }

    #[inline(always)]
    fn retag(&self, wavefront: &mut Wavefront, lane: usize, tag: u32) {
        let factor = self.get_boost(tag) / self.get_boost(wavefront.get_tag(lane));
        wavefront.update_state(lane, |state| state.scale_roulette_weight(factor));
        wavefront.set_tag(lane, tag);
    }

    /// The most paths that go on from the smooth vertex in `lane`.
    #[inline(always)]
    fn get_max_branch_count(&self, wavefront: &Wavefront, lane: usize) -> u32 {
        let (state, vertex) = (wavefront.get_state(lane), wavefront.get_interaction(lane));
        let is_delta = |event: ScatteringEvent| matches!(event.density, Density::Delta(_));
        match state.depth {
            0 if vertex.is_refractive() => self.branches_in_glass,
            0 => self.branches.unwrap_or(1),
            1 if !vertex.is_on_surface() && state.get_last_event().is_some_and(is_delta) => {
                self.branches_in_glass
            }
            _ => 1,
        }
    }

    /// Follows each sample of `batch` to its end.
    pub(super) fn trace(
        &self,
        batch: &mut SampleBatch,
        context: &mut Context,
        extension: &dyn Extension,
    ) {
        let mut wavefront = Wavefront::new(context, Transport::Camera, batch.samples.len());
        while wavefront.load_camera_block(batch) {
            extension.before_advancing(&mut wavefront);
            let vertices = wavefront.advance();
            extension.after_advancing(&mut wavefront, vertices, batch.is_pilot);
            wavefront.add_emission();

            let specular = vertices - wavefront.find_smooth(vertices);
            let smooth = self.end_boosts(&mut wavefront, vertices - specular);
            extension.at_smooth_vertices(&mut wavefront, smooth);
            let lit = wavefront.begin_light_sampling(smooth | specular, LightSampling::WithMis);
            let connected = match &self.direct_lighting {
                Some(technique) => technique.select_connections(&mut wavefront, lit),
                None => wavefront.sample_lights(lit),
            };
            wavefront.add_connections(connected, Technique::LightSample, true);

            let branching = self.branch(&mut wavefront, smooth);
            let split = self.select_split_paths(&mut wavefront, specular);
            wavefront.scatter_and_split((smooth | specular) - branching, split);
        }
        wavefront.finish(batch);
    }

    /// Plays the Russian roulette that the boosted paths among `smooth` were spared, and returns the lanes that are left.
    fn end_boosts(&self, wavefront: &mut Wavefront, smooth: LaneSet) -> LaneSet {
        let boosted = wavefront.find_tagged(smooth, BOOSTED);
        if boosted.is_empty() {
            return smooth;
        }
        for lane in boosted {
            self.retag(wavefront, lane, wavefront.get_tag(lane) & !(BOOSTED | REDUCED));
        }
        (smooth - boosted) | wavefront.apply_russian_roulette(boosted)
    }

    /// Samples several directions at first vertices, which then share the cost of the camera ray and of its direct light. Returns
    /// their lanes.
    fn branch(&self, wavefront: &mut Wavefront, smooth: LaneSet) -> LaneSet {
        let mut max_counts = [1; BLOCK_SIZE];
        let lanes = wavefront.find_shallow(smooth, 1).filter(|lane| {
            max_counts[lane] = self.get_max_branch_count(wavefront, lane);
            max_counts[lane] > 1
        });
        wavefront.scatter_branches(lanes, |lane, weight| {
            let albedo = weight.map_or(1.0, Spectrum::max_channel);
            ((albedo * max_counts[lane] as f32 + 0.5) as u32).clamp(1, max_counts[lane])
        });
        lanes
    }

    /// Those of `specular` that follow both their delta lobes.
    fn select_split_paths(&self, wavefront: &mut Wavefront, specular: LaneSet) -> LaneSet {
        if !self.split_fresnel || specular.is_empty() {
            return LaneSet::EMPTY;
        }
        for lane in wavefront.find_shallow(specular, 0) {
            self.retag(wavefront, lane, BOOSTED);
        }
        wavefront
            .find_tagged(specular, BOOSTED)
            .filter(|lane| wavefront.get_state(lane).weight() >= MIN_SPLIT_WEIGHT)
    }
}

impl Integrator for Path {
    fn start(&self, stage: &Stage) -> Result<Box<dyn Estimator>> {
        let elsewhere = [PathClass::SeenThroughDeltaSurface, PathClass::MediumScattering];
        let default =
            if elsewhere.iter().any(|&class| stage.scene.may_hold(class)) { 1 } else { 6 };
        let path = Self {
            branches: self.branches.or(Some(default)),
            branches_in_glass: self.branches.unwrap_or(3),
            ..self.clone()
        };
        Ok(Box::new(Tracer { path, variance_predictor: OnceLock::new() }))
    }
}

impl Plugin for Path {
    type Kind = dyn Integrator;
    const NAME: &'static str = "path";

    fn build(self) -> Result<Arc<dyn Integrator>> {
        require(
            self.branches.is_none_or(|branches| (1..=8).contains(&branches)),
            "`branches` must be from 1 to 8",
        )?;
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[]), Case::new("split_fresnel = false, branches = 1", &[])]
    }
}
