//! Vertex connection and merging (Georgiev et al. 2012; Hachisuka, Pantaleoni and Jensen 2012), on surfaces and in media.
//!
//! Where a camera ray enters a uniform medium through glass, a beam gathers the photons of all the collisions that it
//! could have had, each with the weight that merging there would get.

use std::sync::Arc;

use glam::Vec3A;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{End, Merging, RUN_SIZE, trace_light_paths};
use crate::Result;
use crate::integrator::photons::{
    Beam, History, Layer, Located, Maps, Photon, Query, Radii, Scope, Source,
};
use crate::integrator::{Convergence, Estimator, Integrator, Pass, Promise, Schedule};
use crate::math::Spectrum;
use crate::plugin::{Case, Claim, Plugin, Positive};
use crate::walk::{
    Arrived, Context, Defect, Departed, Mis, SampleBatch, Stage, Vertex, Walk, Work,
};

/// `bdpt` and progressive photon mapping in one, with each path shared among them by MIS. It sees all the light, and its
/// blur vanishes as passes are added.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Vcm {
    /// Multiplies every gathering radius. Less gives less blur and more noise.
    pub(in crate::integrator) radius_scale: Positive,
}

impl Default for Vcm {
    fn default() -> Self {
        Self { radius_scale: Positive(1.0) }
    }
}

/// MIS sorts out the paths, so photons of every history share a layer.
const ANY: History = History::Diffused;

/// A photon with the sums of its path, each over the density of merging there.
#[derive(Clone, Copy)]
struct MisPhoton {
    photon: Photon,
    joined: f32,
    earlier: f64,
    inverse: f64,
}

impl MisPhoton {
    /// The weight of merging it with a camera path. `densities` are those of scattering towards the light and back.
    #[inline]
    fn get_mis_weight(&self, mis: &Mis, camera: &Arrived, densities: [f32; 2]) -> f32 {
        let light_side = f64::from(self.joined) + self.earlier * mis.power(densities[0]);
        (1.0 / (1.0 + light_side + self.inverse * mis.behind(camera, densities[1]))) as f32
    }
}

impl Located for MisPhoton {
    #[inline]
    fn position(&self) -> Vec3A {
        self.photon.position()
    }
}

impl AsRef<Photon> for MisPhoton {
    #[inline]
    fn as_ref(&self) -> &Photon {
        &self.photon
    }
}

struct VcmEstimator {
    mis: Mis,
    radii: Radii,
    maps: Maps<MisPhoton>,
}

impl Merging for VcmEstimator {
    fn density(&self, mis: &Mis, walk: &Walk, vertex: &Vertex, context: &Context) -> f64 {
        if !vertex.is_smooth() {
            return 0.0;
        }
        let query = Query::new(walk, vertex, Layer::at(vertex, ANY));
        mis.power(
            self.radii.paths as f32
                * query.layer.get_kernel_size(self.radii.ball(&query, context.scene)),
        )
    }

    fn has_beams(&self) -> bool {
        true
    }

    fn along(&self, mis: &Mis, walk: &Walk, from: &Departed, context: &mut Context) -> Spectrum {
        let Some(beam) = Beam::of(walk, context.scene) else { return Spectrum::ZERO };
        let (ray, layer, extinction) =
            (beam.reach(context), Layer::Volume(ANY), beam.medium.extinction.mean());
        self.maps.gather_beam(
            &beam,
            &ray,
            layer,
            self.radii.beam(&beam, &ray, layer),
            context,
            |photon, phase| {
                photon.get_mis_weight(
                    mis,
                    &mis.arrive_at(from, photon.position(), extinction),
                    [phase; 2],
                )
            },
        )
    }

    fn at(&self, mis: &Mis, End { walk, vertex, here }: &End, context: &mut Context) -> Spectrum {
        if vertex.surface().is_none() && Beam::of(walk, context.scene).is_some() {
            return Spectrum::ZERO;
        }
        let query = Query::new(walk, vertex, Layer::at(vertex, ANY));
        let here = &Defect::MergeWeight.select(
            context.stage.parts.defect,
            Arrived { joined: 0.0, ..*here },
            *here,
        );
        self.maps.gather_weighted(
            &query,
            self.radii.ball(&query, context.scene),
            context,
            |photon, lobe| photon.get_mis_weight(mis, here, [lobe.density, lobe.reverse_density]),
        )
    }
}

impl Estimator for VcmEstimator {
    fn promise(&self) -> Promise {
        Promise { convergence: Convergence::Consistent, misses: &[] }
    }

    fn schedule(&self) -> Schedule {
        Schedule::Splats
    }

    fn prepare(&mut self, pass: &Pass) -> Work {
        self.radii.shrink(pass);
        self.maps = Maps::default();
        let (maps, work) =
            Maps::trace(pass, pass.index, self.radii.paths, |addresses, context, photons| {
                for addresses in addresses.chunks(RUN_SIZE) {
                    trace_light_paths(
                        &self.mis,
                        self,
                        (addresses, false),
                        context,
                        |path, vertex, here, context| {
                            let inverse = 1.0 / here.merged;
                            let weighed = |photon| MisPhoton {
                                photon,
                                joined: (here.joined * inverse) as f32,
                                earlier: here.earlier * inverse,
                                inverse,
                            };
                            let medium_entry = path.walk.interiors.medium_entry(context.scene);
                            let photon = Photon::arriving(
                                path.walk,
                                vertex,
                                vertex.origin(vertex.prev),
                                medium_entry,
                            )
                            .filter(|_| inverse.is_finite());
                            photons[Layer::at(vertex, ANY)].extend(photon.map(weighed));
                        },
                    )
                    .finish_with(|_, _| {});
                }
            });
        self.maps = maps;
        work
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
        super::estimate_batch(&self.mis, self, batch, context);
    }
}

impl Integrator for Vcm {
    fn start(&self, stage: &Stage) -> Result<Box<dyn Estimator>> {
        let source = Source::new(stage, Scope::All);
        let mut survey = source.survey(stage);
        for layer in [Layer::Surface, Layer::Volume] {
            let focused = std::mem::take(&mut survey.photons[layer(History::Focused)]);
            survey.photons[layer(ANY)].extend(focused);
        }
        let radii = Radii::new(stage.scene, &survey, self.radius_scale.0);
        Ok(Box::new(VcmEstimator {
            mis: Mis::new(stage, source.emitter)?,
            radii,
            maps: Maps::default(),
        }))
    }
}

impl Plugin for Vcm {
    type Kind = dyn Integrator;
    const NAME: &'static str = "vcm";

    fn build(self) -> Result<Arc<dyn Integrator>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        // The MIS weights of a merge treat its two vertices as one, which leaves a small bias even without blur.
        vec![Case::new("", &[Claim::MaxBiasInEvenLight(0.02), Claim::FindsNarrowBeams])]
    }
}
