//! Predicts the efficiency of bidirectional path tracing relative to path tracing, from the second moments that one
//! bidirectional pilot yields for both (Grittmann et al. 2022).
//!
//! A path that path tracing rarely samples is absent from a path-traced pilot, although it dominates the variance. Light
//! subpaths find it. A connection with the MIS-weighted contribution `c` adds `c²` to the second moment of `bdpt`, and
//! `c · f / p` to that of path tracing, where `f` is the path's contribution and `p` its density under path tracing.
//! Emitter hits and light samples add `c²` to both, which underestimates the latter by at most a quarter.
//!
//! The pilot's size and random numbers are fixed, so its result depends on neither the seed nor the film's resolution.

use arrayvec::ArrayVec;
use glam::{Vec2, Vec3A};
use rayon::prelude::*;

use crate::bsdf::Evaluation;
use crate::integrator::bidirectional::{
    End, MAX_STORED_VERTICES, build_connection, trace_camera_paths, trace_connection,
};
use crate::integrator::photons::{History, Layer, Located, Scope, Source, Tree};
use crate::light::{Reach, Receiver};
use crate::math::{Rgb, Spectrum};
use crate::sampler::{SampleAddress, Stream};
use crate::scene::Scene;
use crate::walk::{
    Arrived, CameraSample, Context, Departed, Event, Mis, SampleBatch, Stage, Start, Vertex, Walk,
};

/// The pilot's parallel tasks. Each ends at this many samples, or in dense media at this [cost](crate::walk::Work::cost).
const CHUNK_COUNT: u32 = 8;
const CHUNK_SIZE: u32 = 256;
/// The samples of a chunk that are traced together.
const RUN_SIZE: u32 = 32;
const MAX_CHUNK_COST: u64 = 1 << 16;
/// Moments are relative to the mean luminance of a tile, with this many tiles along each axis of the film.
const TILES_PER_AXIS: usize = 16;
/// Contrast within a tile is detail and not noise, as far as pixels resolve it. For light that is found at the first
/// surface, the second moment is divided by this nominal number of pixels in a tile.
const PIXELS_PER_TILE: f32 = 16.0;
/// Error is absolute below this fraction of the image's mean luminance, which is clamped to 1 in each tile.
const DARK_FRACTION: f32 = 0.1;
/// The density of equiangular sampling at distance `r` from a light is about this over `r`, in the camera path's
/// first `EQUIANGULAR_DEPTH` flights.
const EQUIANGULAR_DENSITY: f32 = 0.15;
const EQUIANGULAR_DEPTH: u32 = 3;
/// The neighbours from which the density of photons is estimated.
const NEIGHBOUR_COUNT: usize = 8;

/// One term of the pilot's image.
#[derive(Clone, Copy)]
struct Contribution {
    tile: usize,
    /// The MIS-weighted luminance.
    luminance: f32,
    /// The camera-side estimator's density of this path, over the sum of the densities of all techniques.
    camera_weight: f32,
}

/// A contribution that the camera-side estimator would gather from photons at its first vertex.
#[derive(Clone, Copy)]
struct PhotonContribution {
    /// Its `camera_weight` has yet to be divided by the density of photons.
    contribution: Contribution,
    position: Vec3A,
    layer: Layer,
}

impl Located for PhotonContribution {
    fn position(&self) -> Vec3A {
        self.position
    }
}

#[derive(Default)]
struct Samples {
    count: u32,
    contributions: Vec<Contribution>,
    photon_contributions: Vec<PhotonContribution>,
    /// The cost of everything, and of the camera subpaths with their light samples alone.
    total_cost: u64,
    camera_cost: u64,
}

/// How the camera-side estimator finds the light of a light subpath.
#[derive(Clone, Copy)]
enum CameraTechnique {
    /// By hitting or sampling the light. Equiangular sampling multiplies the density of a short path by the factor.
    PathTracing { equiangular_factor: f32 },
    /// By gathering photons.
    Photons,
    /// By a shadow ray that ignores a surface. The pilot cannot weigh that against other techniques.
    StraightShadowRay,
}

struct LightVertex<'a> {
    walk: Walk,
    vertex: Vertex<'a>,
    /// The MIS sums over all techniques, and over those of path tracing alone.
    all_sums: Arrived,
    path_tracing_sums: Arrived,
    technique: CameraTechnique,
}

struct Pilot {
    mis: Mis,
    photon_threshold: Option<f32>,
}

/// The predicted efficiency of a bidirectional estimator over that of the camera-side one: path tracing, with photons
/// for caustics whose radiance is above `photon_threshold`. It is infinite if the pilot finds no light, since that is no
/// evidence that camera paths suffice.
pub(super) fn predict_gain(stage: &Stage, photon_threshold: Option<f32>) -> f32 {
    if stage.scene.lights.is_empty() || stage.scene.max_depth == 0 {
        return 0.0;
    }
    let mis = Mis::with_balance_heuristic(Source::new(stage, Scope::All).emitter);
    let pilot = Pilot { mis, photon_threshold };
    let chunks: Vec<Samples> =
        (0..CHUNK_COUNT).into_par_iter().map(|chunk| pilot.trace_chunk(stage, chunk)).collect();
    let mut samples = Samples::default();
    for chunk in chunks {
        samples.count += chunk.count;
        samples.contributions.extend(chunk.contributions);
        samples.photon_contributions.extend(chunk.photon_contributions);
        samples.total_cost += chunk.total_cost;
        samples.camera_cost += chunk.camera_cost;
    }
    samples.resolve_photon_contributions();
    samples.compute_moment_ratio() * samples.camera_cost as f32 / samples.total_cost as f32
}

impl Samples {
    /// A gathering kernel's size is inversely proportional to the density of photons, and so is the probability that a
    /// camera path lands in it. A laser beam in fog is as hard to find by its photons as by shadow rays.
    fn resolve_photon_contributions(&mut self) {
        let photons = Tree::new(std::mem::take(&mut self.photon_contributions));
        for &PhotonContribution { mut contribution, position, layer } in photons.items() {
            let radius = photons.reach(position, NEIGHBOUR_COUNT + 1, f32::INFINITY);
            contribution.camera_weight *=
                self.count as f32 * layer.get_kernel_size(radius) / NEIGHBOUR_COUNT as f32;
            self.contributions.push(contribution);
        }
    }

    /// The relative second moment of the camera-side estimator over that of `bdpt`, each summed over the tiles.
    fn compute_moment_ratio(&self) -> f32 {
        const TILE_COUNT: usize = TILES_PER_AXIS * TILES_PER_AXIS;
        let is_valid = |term: &&Contribution| term.luminance > 0.0 && term.luminance.is_finite();
        let contributions = || self.contributions.iter().filter(is_valid);
        let scale = TILE_COUNT as f64 / f64::from(self.count);
        let (mut means, mut moments) = ([0.0; TILE_COUNT], [0.0; TILE_COUNT]);
        for term in contributions() {
            means[term.tile] += scale * f64::from(term.luminance);
            moments[term.tile] += scale * f64::from(term.luminance).powi(2);
        }
        let image_mean = means.iter().map(|mean| mean.min(1.0)).sum::<f64>() / TILE_COUNT as f64;
        if image_mean == 0.0 {
            return f32::INFINITY;
        }
        let normalise = |moment: f64, tile: usize| {
            moment / (means[tile].powi(2) + (f64::from(DARK_FRACTION) * image_mean).powi(2))
        };
        // The sum of squared terms omits their products, but no second moment is below the squared mean.
        let bidirectional: f64 = (0..TILE_COUNT)
            .map(|tile| normalise(moments[tile].max(means[tile].powi(2)), tile))
            .sum();
        // Each term is capped, so that the choice never rests on a few paths.
        let excess = |term: &Contribution| {
            let factor = 1.0 / f64::from(term.camera_weight.min(1.0)) - 1.0;
            normalise(scale * f64::from(term.luminance).powi(2) * factor, term.tile)
                .min(bidirectional)
        };
        (1.0 + contributions().map(excess).sum::<f64>() / bidirectional) as f32
    }
}

/// The tile of the point at `offset` from the centre of `pixel`.
fn get_tile(pixel: u32, offset: Vec2, scene: &Scene) -> usize {
    let (film, pixel) = (&scene.film, pixel as usize);
    let position =
        Vec2::new((pixel % film.width) as f32, (pixel / film.width) as f32) + 0.5 + offset;
    let tile = position / Vec2::new(film.width as f32, film.height as f32) * TILES_PER_AXIS as f32;
    let [column, row] = tile.to_array().map(|index| (index as usize).min(TILES_PER_AXIS - 1));
    row * TILES_PER_AXIS + column
}

impl Pilot {
    fn trace_chunk(&self, stage: &Stage, chunk: u32) -> Samples {
        let context = &mut Context { muted: None, ..Context::new(stage, Stream::independent(0)) };
        let mut samples = Samples::default();
        while samples.count < CHUNK_SIZE && context.work.cost() < MAX_CHUNK_COST {
            let first = chunk * CHUNK_SIZE + samples.count;
            let trace_light_path = |index| {
                let mut light_vertices = ArrayVec::new();
                context.stream.restart(4, index);
                self.trace_light_path(context, &mut light_vertices, &mut samples);
                light_vertices
            };
            let light_paths: Vec<_> = (first..first + RUN_SIZE).map(trace_light_path).collect();
            self.trace_camera_paths(first, context, &light_paths, &mut samples);
            samples.count += RUN_SIZE;
        }
        Samples { total_cost: context.work.cost(), ..samples }
    }

    /// Connects every vertex of a light subpath to the camera, and keeps the first few in `kept`.
    fn trace_light_path<'a>(
        &self,
        context: &mut Context<'a>,
        kept: &mut ArrayVec<LightVertex<'a>, MAX_STORED_VERTICES>,
        samples: &mut Samples,
    ) -> Option<()> {
        let mis = &self.mis;
        let (start, mut walk) = mis.emitter.emit_from(context)?;
        let light_medium = walk.interiors.region().medium;
        let mut technique = CameraTechnique::PathTracing { equiangular_factor: 1.0 };
        let mut previous: Option<[Departed; 2]> = None;
        while walk.may_scatter(context) {
            let Event::Vertex(vertex) = &walk.advance(context) else { break };
            if walk.pass(vertex, context) {
                continue;
            }
            let [all_sums, path_tracing_sums] = match &previous {
                None => [mis.lit(&start, &walk, vertex, context); 2],
                // Path tracing connects nowhere but at the first vertex.
                Some([all, path_tracing]) => [
                    mis.arrive(all, &walk, vertex, context),
                    Arrived { joined: 0.0, ..mis.arrive(path_tracing, &walk, vertex, context) },
                ],
            };
            let scene = context.scene;
            if previous.is_none()
                && let Some(extinction) = all_sums.extinction
                && walk.interiors.region().medium == light_medium
                && walk
                    .interiors
                    .medium_entry(scene)
                    .is_some_and(|medium_entry| medium_entry.uniform.is_some())
                && let Reach::Near(_) = scene.lights[start.light as usize].reach()
            {
                let optical_distance = extinction * vertex.position.distance(start.ray.position);
                let equiangular_factor = 1.0 + EQUIANGULAR_DENSITY / optical_distance;
                technique = CameraTechnique::PathTracing { equiangular_factor };
            }
            if vertex.is_smooth() {
                let light = LightVertex {
                    walk,
                    vertex: vertex.clone(),
                    all_sums,
                    path_tracing_sums,
                    technique,
                };
                self.connect_to_camera(&light, context, samples);
                let _ = kept.try_push(light);
            }
            let density = walk.scatter(vertex, context)?;
            if previous.is_none() && walk.get_last_event()?.can_focus() {
                if vertex.surface().is_some_and(|surface| context.shadows_ignore(surface.material))
                {
                    technique = CameraTechnique::StraightShadowRay;
                } else if self.is_left_to_photons(&start, scene) {
                    technique = CameraTechnique::Photons;
                }
            }
            let depart = |sums| mis.depart(&sums, vertex, walk.ray.direction, density);
            previous = Some([all_sums, path_tracing_sums].map(depart));
        }
        None
    }

    fn is_left_to_photons(&self, start: &Start, scene: &Scene) -> bool {
        let light = &scene.lights[start.light as usize];
        self.photon_threshold.is_some_and(|threshold| {
            light.is_delta() || light.find(&Receiver::ORIGIN, &start.ray).0.mean() > threshold
        })
    }

    /// The [`Contribution::camera_weight`] of a connection with this MIS `weight`. The camera subpath lies in
    /// `direction`, has scattered `camera_depth` times, and would sample the light vertex with `density`.
    fn compute_camera_weight(
        &self,
        light: &LightVertex,
        weight: f32,
        direction: Vec3A,
        density: f32,
        camera_depth: u32,
    ) -> f32 {
        let CameraTechnique::PathTracing { equiangular_factor } = light.technique else {
            return 1.0;
        };
        let (sums, lobe) = (&light.path_tracing_sums, light.vertex.eval(direction));
        let ratio = self.mis.sum_density_ratios(sums, &light.vertex, direction, &lobe, density);
        let is_equiangular = camera_depth + light.walk.depth < EQUIANGULAR_DEPTH;
        (f64::from(weight) * ratio) as f32 * if is_equiangular { equiangular_factor } else { 1.0 }
    }

    fn connect_to_camera(&self, light: &LightVertex, context: &mut Context, samples: &mut Samples) {
        let (mis, scene, vertex) = (&self.mis, context.scene, &light.vertex);
        let is_photon = matches!(light.technique, CameraTechnique::Photons);
        let mut camera_weight = 1.0;
        light.walk.splat_weighted_to_camera(vertex, context, |direction, lobe: &Evaluation| {
            let weight = mis.camera_sample(&light.all_sums, vertex, direction, lobe, scene);
            let density = Mis::get_camera_density(vertex.position, scene);
            camera_weight = if is_photon {
                let merging = Arrived { joined: 0.0, earlier: 0.0, merged: 1.0, ..light.all_sums };
                weight * mis.sum_density_ratios(&merging, vertex, direction, lobe, density) as f32
            } else {
                self.compute_camera_weight(light, weight, direction, density, 0)
            };
            weight
        });
        if vertex.surface().is_some() && (is_photon || light.walk.depth == 0) {
            camera_weight *= PIXELS_PER_TILE;
        }
        let Some(splat) = context.splats.pop() else { return };
        let contribution = Contribution {
            tile: get_tile(splat.pixel, splat.offset, scene),
            luminance: Rgb::from(splat.value).luminance(),
            camera_weight,
        };
        if is_photon {
            let (position, layer) = (vertex.position, Layer::at(vertex, History::Focused));
            samples.photon_contributions.push(PhotonContribution { contribution, position, layer });
        } else {
            samples.contributions.push(contribution);
        }
    }

    /// Traces the camera subpaths of the samples from `first` on, and connects each to the vertices of its light subpath.
    fn trace_camera_paths<'a>(
        &self,
        first: u32,
        context: &mut Context<'a>,
        light_paths: &[ArrayVec<LightVertex<'a>, MAX_STORED_VERTICES>],
        samples: &mut Samples,
    ) {
        let (scene, initial_cost, mut connection_cost) = (context.scene, context.work.cost(), 0);
        let create_sample = |index| {
            let point = Stream::new(context.stream.source(), 6, index).next_2d();
            let (x, y) = (point.x * scene.film.width as f32, point.y * scene.film.height as f32);
            CameraSample::new(
                y as u32 * scene.film.width as u32 + x as u32,
                SampleAddress::new(5, index),
            )
        };
        let mut camera_samples: Vec<_> = (first..first + RUN_SIZE).map(create_sample).collect();
        let (batch, mut connections) = (
            &mut SampleBatch { samples: &mut camera_samples, is_pilot: true, start: None },
            Vec::new(),
        );
        trace_camera_paths(&self.mis, &(), batch, context, |sample, camera, context, _| {
            let previous_cost = context.work.cost();
            for light in &light_paths[sample] {
                let end = End { walk: &light.walk, vertex: &light.vertex, here: light.all_sums };
                if let Some(connection) = build_connection(&self.mis, camera, &end, context)
                    && let Some(radiance) = trace_connection(camera, &end, &connection, context)
                {
                    let offset = camera.vertex.position - light.vertex.position;
                    let (direction, depth) = (offset.normalize(), camera.walk.depth + 1);
                    let density = camera.vertex.eval(-direction).density / offset.length_squared();
                    connections.push((
                        sample,
                        radiance,
                        self.compute_camera_weight(
                            light,
                            connection.mis_weight,
                            direction,
                            density,
                            depth,
                        ),
                    ));
                }
            }
            connection_cost += context.work.cost() - previous_cost;
            Spectrum::ZERO
        });
        let own = camera_samples
            .iter()
            .enumerate()
            .map(|(index, sample)| (index, sample.total.radiance, 1.0));
        samples.contributions.extend(connections.into_iter().chain(own).map(
            |(index, radiance, camera_weight)| {
                let CameraSample { pixel, offset, .. } = camera_samples[index];
                Contribution {
                    tile: get_tile(pixel, offset, scene),
                    luminance: radiance.luminance(),
                    camera_weight,
                }
            },
        ));
        samples.camera_cost += context.work.cost() - initial_cost - connection_cost;
    }
}
