//! Tracing photons from the lights into their layers.

use glam::Vec3A;

use super::aim::View;
use super::aperture;
use super::subsurface::{self, Crossing};
use super::{History, Layer, Layered, Maps, Photon};
use crate::integrator::Pass;
use crate::math::simd::Record;
use crate::sampler::{Density, SampleAddress, Stream};
use crate::walk::{Context, Emitter, Interaction, Stage, Transport, Wavefront, Work};

/// The [cost](Work::cost) after which a survey ends, once it has traced a run of paths: so much for each pixel,
/// within limits.
const SURVEY_COST: (u64, [u64; 2]) = (1 << 8, [1 << 14, 1 << 17]);

/// The paths of a survey's run.
const SURVEY_RUN: u32 = 128;

/// Which light is traced.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    /// All that has scattered at least once.
    All,
    /// All that is brighter than `threshold` and is first turned by a [lens](crate::walk::ScatteringEvent::can_focus). Only
    /// the caustics of delta lights on surfaces are stored as [`History::Focused`].
    Focused {
        /// A radiance.
        threshold: f32,
    },
}

/// A scene's lights, aimed.
pub struct Source {
    /// Starts their paths.
    pub emitter: Emitter,
    scope: Scope,
    /// The radius of a ball around most of what the camera sees.
    pub view_radius: f32,
    /// Whether shadow rays go straight through what refracts, and so stand in for the photons that do.
    pub straight_shadows: bool,
}

/// A trial run, the same for every seed, from which the number of paths and the radii are chosen.
pub struct Survey {
    /// Its photons.
    pub photons: Layered<Vec<Photon>>,
    /// What they took.
    pub work: Work,
    /// The source's [`view_radius`](Source::view_radius).
    pub view_radius: f32,
}

impl Source {
    /// Aims the lights that `scope` needs.
    pub fn new(stage: &Stage, scope: Scope) -> Self {
        let view = View::from_pilot_paths(stage);
        Self {
            emitter: aperture::build_emitter(stage, &view, scope),
            scope,
            view_radius: view.bulk.radius,
            straight_shadows: false,
        }
    }

    /// Traces a few thousand paths, or fewer if they are long.
    pub fn survey(&self, stage: &Stage) -> Survey {
        let mut context = Context::new(stage, Stream::independent(1));
        let mut photons = Layered::default();
        let (film, (each, [least, most])) = (&stage.scene.film, SURVEY_COST);
        let cost = (each * (film.width * film.height) as u64).clamp(least, most);
        while context.work.cost() < cost {
            let first = context.work.light_paths as u32;
            let addresses: Vec<_> =
                (first..first + SURVEY_RUN).map(|index| SampleAddress::new(1, index)).collect();
            self.follow(&addresses, &mut context, &mut photons);
        }
        Survey { photons, work: context.work, view_radius: self.view_radius }
    }

    /// Traces and indexes the `batch`th set of `paths` paths.
    pub fn trace(&self, pass: &Pass, batch: u32, paths: u64) -> (Maps, Work) {
        Maps::trace(pass, batch, paths, |addresses, context, photons| {
            self.follow(addresses, context, photons)
        })
    }

    /// Traces one path from each of `addresses`.
    fn follow(
        &self,
        addresses: &[SampleAddress],
        context: &mut Context,
        photons: &mut Layered<Vec<Photon>>,
    ) {
        context.straight_shadows = self.straight_shadows;
        let (scene, mut paths) = (context.scene, vec![PhotonPath::default(); addresses.len()]);
        let has_subsurface = scene.needs_photons();
        let mut wavefront = Wavefront::new(context, Transport::Light, addresses.len());
        while wavefront.load_block(|sample, context| {
            context.stream.seek(addresses[sample]);
            let (start, walk) = self.emitter.emit_from(context)?;
            paths[sample].is_from_delta_light = scene.lights[start.light as usize].is_delta();
            paths[sample].is_diffused =
                self.scope != Scope::All && !paths[sample].is_from_delta_light;
            Some(walk)
        }) {
            let mut vertices = wavefront.advance();
            vertices = wavefront.find_within_depth_limit(vertices);
            let smooth = wavefront.find_smooth(vertices);
            for lane in smooth - wavefront.find_shallow(smooth, 0) {
                self.deposit(&wavefront, lane, &paths[wavefront.get_sample(lane)], photons);
            }
            if has_subsurface {
                vertices -= smooth
                    .filter(|lane| self.scatter_beneath(&mut wavefront, lane, &mut paths, photons));
            }
            wavefront.generate_numbers(vertices);
            let sampled = wavefront.sample_bsdfs(vertices).filter(|lane| {
                let (sample, depth) =
                    (wavefront.results().samples.load(lane), wavefront.get_state(lane).depth);
                let direction = (sample.next, sample.is_delta());
                self.record_event(
                    &mut paths[wavefront.get_sample(lane)],
                    &wavefront.get_interaction(lane),
                    depth,
                    direction,
                )
            });
            wavefront.continue_paths(sampled);
        }
        wavefront.finish_with(|_, _| {});
    }

    /// Stores the photon at the smooth vertex in `lane`, if it belongs in a layer.
    fn deposit(
        &self,
        wavefront: &Wavefront,
        lane: usize,
        path: &PhotonPath,
        photons: &mut Layered<Vec<Photon>>,
    ) {
        if path.is_direct() || path.is_submerged {
            return;
        }
        let (history, vertex) = (
            if path.is_diffused { History::Diffused } else { History::Focused },
            wavefront.get_interaction(lane),
        );
        let layer = match (self.scope, vertex.is_on_surface()) {
            (Scope::All, false) => Layer::Volume(history),
            (Scope::Focused { .. }, false) => Layer::Volume(History::Diffused),
            (Scope::Focused { .. }, true) if path.is_diffused && vertex.is_refractive() => return,
            (_, true) => Layer::Surface(history),
        };
        let medium_entry = wavefront
            .get_medium(lane)
            .map(|medium| &wavefront.context().scene.media[medium as usize]);
        let photon = Photon::arriving(
            &wavefront.get_state(lane),
            &vertex,
            wavefront.get_origin(lane, vertex.prev),
            medium_entry,
        );
        photons[layer]
            .extend(photon.map(|photon| photon.with_delta_light(path.is_from_delta_light)));
    }

    /// Scatters the path in `lane` if it is at an `opaque-translucent` surface, and says whether it is.
    fn scatter_beneath(
        &self,
        wavefront: &mut Wavefront,
        lane: usize,
        paths: &mut [PhotonPath],
        photons: &mut Layered<Vec<Photon>>,
    ) -> bool {
        let (mut walk, path) = (wavefront.get_walk(lane), &mut paths[wavefront.get_sample(lane)]);
        let (vertex, depth) = (wavefront.get_vertex(lane, &walk), walk.depth);
        let Some(surface) =
            vertex.surface().filter(|surface| surface.material.bsdf.needs_photons())
        else {
            return false;
        };
        let (crossing, address) = wavefront.with_lane(lane, |context| {
            let emerge = |photon| photons[Layer::Emerged].push(photon);
            (
                subsurface::scatter(&mut walk, &vertex, &surface, context, emerge),
                context.stream.address(),
            )
        });
        if let Some(Crossing { density, beneath }) = crossing {
            path.is_submerged = beneath;
            if self.record_event(
                path,
                &vertex,
                depth,
                (walk.ray.direction, matches!(density, Density::Delta(_))),
            ) {
                wavefront.push_branch(lane, &walk, address, 0);
            }
        }
        true
    }

    /// Records that `path` leaves `vertex`, which it has reached after `depth` scatterings, towards `next`. Says whether it is
    /// still in scope.
    #[inline(always)]
    fn record_event(
        &self,
        path: &mut PhotonPath,
        vertex: &Interaction,
        depth: u32,
        (next, is_delta): (Vec3A, bool),
    ) -> bool {
        path.is_diffused |= !is_delta;
        path.has_cast_shadow |= !vertex.is_ignored_by_shadows(self.straight_shadows);
        path.has_crossed |= vertex.is_crossed_by(next);
        self.scope == Scope::All
            || !(path.is_direct() || (depth == 0 && !is_delta && !vertex.is_refractive()))
    }
}

/// What has happened to a photon so far.
#[derive(Clone, Copy, Default)]
struct PhotonPath {
    is_from_delta_light: bool,
    is_diffused: bool,
    /// Whether it has met anything but surfaces that shadow rays ignore, and whether it has crossed a surface.
    has_cast_shadow: bool,
    has_crossed: bool,
    /// Whether it is beneath an opaque-translucent surface, where the camera never looks.
    is_submerged: bool,
}

impl PhotonPath {
    /// Whether a shadow ray stands in for it.
    #[inline(always)]
    fn is_direct(&self) -> bool {
        !self.has_cast_shadow && self.has_crossed
    }
}
