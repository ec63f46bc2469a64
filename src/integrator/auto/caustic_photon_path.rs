//! Path tracing, with photons for the light of bright emitters that glass or a mirror has turned.
//!
//! No shadow ray finds such light, and a scattered ray finds it only by luck. So a path is left to photons
//! if its light is brighter than a threshold, its first vertex from the light is a *lens* (anything that
//! refracts, or a delta lobe), and it has a *broad* vertex (in a medium, or in a wide lobe of a surface that
//! does not refract). Photons follow such light through any number of scatterings, and a camera path
//! gathers them once, at its first broad vertex. From there on it counts all other light as usual.
//!
//! A point, spot or directional light cannot be found even by luck. Its caustics are gathered in
//! every smooth lobe up to that vertex, wide or not.
//!
//! An emitter that is seen after many reflections inside glass makes a glint that few rays find. Such rays also
//! sample the emitters within a cone, which shrinks from pass to pass as the photons' radius does.

use crate::bsdf::Passage;
use crate::integrator::path::{BOOSTED, DELEGATED, Extension, Path};
use crate::integrator::photons::{
    BrightEmitters, History, Layer, Progressive, Query, SHARP, Scope,
};
use crate::integrator::variance_predictor::GlintVariancePredictor;
use crate::integrator::{Convergence, Estimator, Pass, Promise, Schedule};
use crate::math::Spectrum;
use crate::math::simd::LaneSet;
use crate::sampler::Density;
use crate::walk::{
    Context, Defect, SampleBatch, ScatteringEvent, Stage, Vertex, Walk, Wavefront, Work,
};

/// The photons in media.
const VOLUME: Layer = Layer::Volume(History::Diffused);

/// A branch weaker than this gathers a beam only some of the time.
const FULL_BEAM_WEIGHT: f32 = 0.25;

/// After so many reflections, a weak branch is no more likely to show an emitter than a strong one, and its boost is reduced.
const BOOSTED_REFLECTIONS: u32 = 2;

/// Up to so many reflections, the rays of one pixel may stay together. With each further one they fan out more.
const COHERENT_REFLECTIONS: u32 = 6;
const MAX_CONE_SCALE: f32 = 8.0;
/// One less the cosine of the cone within which they find an emitter, in the first pass and for each of those.
const FIRST_CONE: f32 = 0.01;

/// What a path is worth to roulette once it has gathered: the light left to find is dim and smooth, and in a
/// medium also far away.
const SURFACE_ROULETTE_FACTOR: f32 = 0.5;
const MEDIUM_ROULETTE_FACTOR: f32 = 0.2;

/// The estimator that `auto` picks for small emitters behind glass.
pub(super) struct CausticPhotonPath {
    path: Path,
    photons: Progressive,
    variance_predictor: GlintVariancePredictor,
    /// The radiance above which light is left to photons.
    threshold: f32,
    /// The cone of the first pass and of this one.
    first_cone: f32,
    cone: f32,
}

impl CausticPhotonPath {
    /// Leaves the caustics of the `bright` light to photons.
    pub fn new(
        stage: &Stage,
        BrightEmitters { threshold, emitters }: BrightEmitters,
        radius_scale: f32,
    ) -> Self {
        let photons = Progressive::new(stage, Scope::Focused { threshold }, radius_scale);
        let first_cone = (FIRST_CONE * radius_scale * radius_scale).min(0.1);
        Self {
            first_cone,
            cone: first_cone,
            path: if emitters.is_empty() { Path::default() } else { Path::for_glints() },
            photons,
            variance_predictor: GlintVariancePredictor::new(&emitters, stage.scene.radius()),
            threshold: Defect::PhotonThreshold.select(stage.parts.defect, f32::INFINITY, threshold),
        }
    }

    /// Whether its survey found any caustics.
    pub fn has_photons(&self) -> bool {
        self.photons.has_photons()
    }

    /// The light of the photons at the first smooth vertices of a path.
    fn gather(&self, walk: &Walk, vertex: &Vertex, context: &mut Context) -> Spectrum {
        let query = Query::new(walk, vertex, Layer::at(vertex, History::Diffused));
        if !vertex.is_on_surface() {
            return self.photons.gather_at_first_collision(&query, context);
        }
        let focused = self
            .photons
            .gather(&Query { layer: Layer::Surface(History::Focused), ..query }, context);
        if vertex.is_refractive() {
            focused
        } else {
            focused + self.photons.gather(&Query { sharpest: SHARP, ..query }, context)
        }
    }

    /// The light of the photons along the ray of a path that has just entered a medium.
    fn gather_beam(&self, walk: &Walk, tag: u32, context: &mut Context) -> Option<Spectrum> {
        let probability = (walk.weight() / (self.path.get_boost(tag) * FULL_BEAM_WEIGHT)).min(1.0);
        (context.stream.next_1d() < probability).then_some(())?;
        let beam = self.photons.find_beam(walk, VOLUME, context.scene)?;
        Some(self.photons.gather_beam(&beam, VOLUME, context) / probability)
    }
}

fn is_broad(event: ScatteringEvent) -> bool {
    match (event.passage, event.density) {
        (None, _) => true,
        (Some(passage), Density::Smooth(density)) => {
            passage != Passage::Refractive && density <= SHARP
        }
        _ => false,
    }
}

impl Extension for CausticPhotonPath {
    fn before_advancing(&self, wavefront: &mut Wavefront) {
        let fresh = wavefront.find_fresh_rays();
        let (mut cones, mut beams) = (LaneSet::EMPTY, LaneSet::EMPTY);
        for lane in fresh - wavefront.find_tagged(fresh, DELEGATED) {
            let state = wavefront.get_state(lane);
            let Some(event) = state.get_last_event() else { continue };
            if wavefront.get_tag(lane) & BOOSTED != 0 && state.reflections >= BOOSTED_REFLECTIONS {
                self.path.reduce_boost(wavefront, lane);
                cones.insert_if(
                    lane,
                    state.reflections > COHERENT_REFLECTIONS
                        && event.normal.dot(state.ray.direction) < 0.0,
                );
            }
            if is_broad(event) {
                wavefront.set_tag(lane, wavefront.get_tag(lane) | DELEGATED);
                // If photons carry only delta lights, the path may still have most of the light to find.
                if self.variance_predictor.has_emitters() {
                    let factor = if event.passage.is_none() {
                        MEDIUM_ROULETTE_FACTOR
                    } else {
                        SURFACE_ROULETTE_FACTOR
                    };
                    wavefront.update_state(lane, |state| state.scale_roulette_weight(factor));
                }
            } else {
                beams.insert_if(
                    lane,
                    event.passage == Some(Passage::Refractive)
                        && wavefront.get_medium(lane).is_some(),
                );
            }
        }
        for lane in cones {
            let mut walk = wavefront.get_walk(lane);
            let height =
                self.cone * ((walk.reflections - COHERENT_REFLECTIONS) as f32).min(MAX_CONE_SCALE);
            let radiance = wavefront.with_lane(lane, |context| walk.light_in_cone(height, context));
            wavefront.add_radiance(lane, radiance.unwrap_or_default());
            wavefront.update_state(lane, |state| *state = *walk);
        }
        wavefront.visit(beams, |path, context| {
            self.gather_beam(path.walk, path.tag, context).unwrap_or_default()
        });
    }

    fn after_advancing(&self, wavefront: &mut Wavefront, vertices: LaneSet, is_pilot: bool) {
        self.variance_predictor.after_advancing(wavefront, vertices, is_pilot);
        let delegated = wavefront.find_tagged(wavefront.find_emitters(), DELEGATED);
        let limited = delegated.filter(|lane| {
            wavefront.get_state(lane).get_last_event().is_some_and(|event| event.can_focus())
        });
        wavefront.limit_radiance(limited, self.threshold);
    }

    fn at_smooth_vertices(&self, wavefront: &mut Wavefront, lanes: LaneSet) {
        let delegated = wavefront.find_tagged(lanes, DELEGATED);
        wavefront.limit_radiance(
            delegated.filter(|lane| wavefront.get_interaction(lane).is_refractive()),
            self.threshold,
        );
        wavefront.visit_vertices(lanes - delegated, |path, vertex, context| {
            self.gather(path.walk, vertex, context)
        });
    }
}

impl Estimator for CausticPhotonPath {
    fn promise(&self) -> Promise {
        Promise { convergence: Convergence::Consistent, misses: &[] }
    }

    fn schedule(&self) -> Schedule {
        Schedule::Passes
    }

    fn is_uneven(&self) -> bool {
        self.variance_predictor.has_emitters()
    }

    fn prepare(&mut self, pass: &Pass) -> Work {
        // It shrinks as the disk that photons are gathered from does.
        let shrinkage = (pass.index as f32 + 1.0).cbrt();
        self.cone =
            self.first_cone / Defect::FixedCone.select(pass.stage.parts.defect, 1.0, shrinkage);
        self.photons.prepare(pass)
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
        self.path.trace(batch, context, self);
    }
}
