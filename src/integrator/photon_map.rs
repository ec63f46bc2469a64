//! Photon mapping (Jensen 1996), with media (Jensen and Christensen 1998).
//!
//! Each path is counted once. Shadow rays bring direct light, the caustic maps what only delta lobes have
//! turned, and the global and volume maps the rest, either on the spot or at the end of a gathering ray.

use std::num::NonZeroU32;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::march::{Marcher, Marching};
use super::photons::{
    History, Layer, Layered, Located, MAX_NEIGHBOUR_COUNT, Maps, Query, SHARP, Scope, Source,
};
use super::single_scatter::STRAIGHT_SHADOWS;
use super::whitted::{direct, specular_tree};
use super::{Convergence, Estimator, Integrator, Pass, Promise, Schedule};
use crate::error::{Result, require};
use crate::math::Spectrum;
use crate::plugin::{Case, Claim, Plugin, Positive};
use crate::sampler::{Density, Independent};
use crate::scene::MediumEntry;
use crate::walk::{Context, Event, Interiors, Stage, Vertex, Walk, Work};

/// Some 3 GB of them.
const MAX_PHOTON_COUNT: u32 = 100_000_000;
/// No search goes farther than this many times its layer's median radius, or the dark would borrow far light.
const MAX_RADIUS_FACTOR: f32 = 4.0;

/// Jensen's photon map: caustic, global and volume maps with nearest-neighbour estimates, and ray marching in
/// media. It sees all the light, blurred over the distance to the nearest photons.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PhotonMap {
    /// The paths traced for a map, or fewer if that would store more than this many photons. A new map is
    /// traced whenever the camera has drawn this many samples.
    photons: NonZeroU32,
    /// The photons in an estimate.
    nearest: NonZeroU32,
    /// Multiplies the radius of an estimate, by changing the number of photons in it.
    radius_scale: Positive,
    /// The gathering rays from the first diffuse or rough hit. With 0, the global map is shown directly.
    final_gather: u32,
    /// Where the march puts its points: `fixed` (jittered) or `adaptive`.
    marching: Marching,
    /// The step where the medium is densest. By default half a mean free path, and at most a quarter of the way.
    step: Option<Positive>,
    /// Lets shadow rays go straight through whatever refracts, in place of the photons that would. That is a
    /// biased shortcut.
    straight_shadows: bool,
}

impl Default for PhotonMap {
    fn default() -> Self {
        let count = |count| NonZeroU32::new(count).expect("the defaults are not 0");
        Self {
            photons: count(200_000),
            nearest: count(32),
            radius_scale: Positive(1.0),
            final_gather: 0,
            marching: Marching::Fixed,
            step: None,
            straight_shadows: false,
        }
    }
}

impl PhotonMap {
    /// Which neighbour lies on the rim of an estimate. It is left out, or even light would come out too bright.
    fn rim(&self, layer: Layer) -> usize {
        let inside = self.nearest.get() as f32 * self.radius_scale.0.powf(layer.dimensions());
        (inside.round() as usize).max(2).saturating_add(1)
    }
}

struct PhotonMapEstimator {
    settings: PhotonMap,
    source: Source,
    paths: u64,
    passes_per_map: u32,
    /// The key and the number of the current map.
    batch: Option<(u64, u32)>,
    maps: Maps,
    /// Each layer's rim neighbour and largest radius.
    searches: Layered<(usize, f32)>,
    blurs_media: bool,
}

impl PhotonMapEstimator {
    fn lookup(&self, query: &Query, context: &mut Context) -> Spectrum {
        let (photons, (rim, widest)) = (&self.maps.layers[query.layer], self.searches[query.layer]);
        if photons.items().is_empty() || query.sharpest == 0.0 {
            return Spectrum::ZERO;
        }
        self.maps.gather(query, photons.reach(query.vertex.position, rim, widest), context)
    }

    /// The light at a smooth vertex, less the diffused light that arrives within lobes sharper than `sharpest`.
    fn light<'a>(
        &self,
        mut walk: Walk,
        vertex: &Vertex<'a>,
        sharpest: f32,
        context: &mut Context<'a>,
    ) -> Spectrum {
        let focused = Query::new(&walk, vertex, Layer::at(vertex, History::Focused));
        let diffused = Query { layer: Layer::at(vertex, History::Diffused), sharpest, ..focused };
        let emerged = Layer::beneath(vertex).map(|layer| Query { layer, ..focused });
        let queries = [focused, diffused].into_iter().chain(emerged);
        let photons: Spectrum = queries.map(|query| self.lookup(&query, context)).sum();
        photons
            + match vertex.surface() {
                Some(_) => direct(walk, vertex, context),
                None => walk.direct_light_alone(vertex, context),
            }
    }

    /// Glossy lobes always get a gathering ray. With a final gather, all do.
    fn shade_surface<'a>(
        &self,
        walk: Walk,
        vertex: &Vertex<'a>,
        context: &mut Context<'a>,
    ) -> Spectrum {
        let (rays, sharpest) = match self.settings.final_gather {
            0 => (1, SHARP),
            rays => (rays, 0.0),
        };
        self.light(walk, vertex, sharpest, context)
            + context.fork(rays, |context| {
                let mut ray = walk.split(rays);
                match ray.scatter(vertex, context) {
                    Some(Density::Smooth(density)) if density > sharpest => {
                        self.gather(ray, context)
                    }
                    _ => Spectrum::ZERO,
                }
            })
    }

    /// What a gathering ray finds. It takes no emission, which is direct light or a caustic.
    fn gather(&self, mut walk: Walk, context: &mut Context) -> Spectrum {
        let mut radiance = Spectrum::ZERO;
        while let Event::Vertex(vertex) = &walk.advance(context) {
            if vertex.is_smooth() {
                radiance += self.light(walk, vertex, SHARP, context);
            }
            if matches!(walk.scatter(vertex, context), None | Some(Density::Smooth(..=SHARP))) {
                break;
            }
        }
        radiance
    }
}

impl Estimator for PhotonMapEstimator {
    fn promise(&self) -> Promise {
        Promise { convergence: Convergence::Biased, misses: &[] }
    }

    fn schedule(&self) -> Schedule {
        Schedule::Passes
    }

    fn gathers_emerging_photons(&self) -> bool {
        true
    }

    fn blurs_media(&self) -> bool {
        self.blurs_media
    }

    fn get_diagnostic(&self) -> Option<String> {
        self.settings.straight_shadows.then(|| STRAIGHT_SHADOWS.to_owned())
    }

    fn prepare(&mut self, pass: &Pass) -> Work {
        let batch = pass.index / self.passes_per_map;
        if self.batch.replace((pass.key, batch)) == Some((pass.key, batch)) {
            return Work::default();
        }
        // The old photons go first, so that there is only ever one set.
        self.maps = Maps::default();
        let work;
        // Nearest neighbours measure density without bias only among independent points. Well-spread ones read 1% low.
        let independent = Pass::new(pass.stage, &Independent {}, pass.film, pass.index, pass.key);
        (self.maps, work) = self.source.trace(&independent, batch, self.paths);
        self.searches = Layered::from_fn(|layer| {
            let (photons, rim) = (&self.maps.layers[layer], self.settings.rim(layer));
            let sample = photons.items().iter().step_by(photons.items().len() / 64 + 1);
            let most = pass.stage.scene.radius();
            let mut radii: Vec<f32> =
                sample.map(|photon| photons.reach(photon.position(), rim, most)).collect();
            radii.sort_by(f32::total_cmp);
            (rim, radii.get(radii.len() / 2).map_or(0.0, |median| MAX_RADIUS_FACTOR * median))
        });
        let layer = Layer::Volume(History::Diffused);
        self.blurs_media = self.maps.layers[layer].items().first().is_some_and(|photon| {
            let (scene, position) = (pass.stage.scene, photon.position());
            let extinction =
                |medium_entry: &MediumEntry| medium_entry.medium.extinction(position).mean();
            Interiors::around(scene, position).medium_entry(scene).map_or(0.0, extinction)
                * self.searches[layer].1
                > MAX_RADIUS_FACTOR
        });
        work
    }

    fn estimate(&self, walk: Walk, context: &mut Context) -> Spectrum {
        let PhotonMap { marching, step, straight_shadows, .. } = self.settings;
        context.straight_shadows = straight_shadows;
        specular_tree(
            walk,
            context,
            &|walk, context| {
                Marcher { marching, step }.advance(walk, context, &|walk, vertex, context| {
                    self.light(walk, vertex, f32::INFINITY, context)
                })
            },
            &|walk, vertex, context| self.shade_surface(walk, vertex, context),
        )
    }
}

impl Integrator for PhotonMap {
    fn start(&self, stage: &Stage) -> Result<Box<dyn Estimator>> {
        let mut source = Source::new(stage, Scope::All);
        source.straight_shadows = self.straight_shadows;
        let survey = source.survey(stage);
        let stored: usize = survey.photons.iter().map(Vec::len).sum();
        let stored_by_each = (stored as f32 / survey.work.light_paths as f32).max(1.0);
        let (photons, film) = (self.photons.get(), &stage.scene.film);
        Ok(Box::new(PhotonMapEstimator {
            settings: self.clone(),
            paths: (photons as f32 / stored_by_each).ceil() as u64,
            passes_per_map: photons.div_ceil((film.width * film.height) as u32),
            batch: None,
            maps: Maps::default(),
            blurs_media: false,
            searches: Layered::default(),
            source,
        }))
    }
}

impl Plugin for PhotonMap {
    type Kind = dyn Integrator;
    const NAME: &'static str = "photon";

    fn build(self) -> Result<Arc<dyn Integrator>> {
        require(
            self.photons.get() <= MAX_PHOTON_COUNT,
            format_args!("`photons` is limited to {MAX_PHOTON_COUNT}"),
        )?;
        require(
            Layer::ALL.into_iter().all(|layer| self.rim(layer) <= MAX_NEIGHBOUR_COUNT),
            format_args!(
                "an estimate must hold under {MAX_NEIGHBOUR_COUNT} photons: lower `nearest` or `radius_scale`"
            ),
        )?;
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        let vanishing = Claim::BiasVanishesWith("photons");
        vec![
            Case::new("", &[vanishing, Claim::FindsNarrowBeams]),
            Case::new("final_gather = 2, marching = 'adaptive'", &[vanishing]),
        ]
    }
}
