//! Bidirectional estimators: a path from the camera and one from a light meet in every way that they can.

mod bdpt;
mod vcm;

use arrayvec::ArrayVec;
pub use bdpt::Bdpt;
pub use vcm::Vcm;

use crate::bsdf::BsdfSample;
use crate::math::Spectrum;
use crate::math::simd::{BLOCK_SIZE, LaneSet, Record};
use crate::sampler::{Density, SampleAddress};
use crate::walk::{
    Arrived, Connection, Context, Defect, Departed, Mis, PathView, SampleBatch, Start, Technique,
    Transport, Vertex, Walk, Wavefront,
};

/// The samples whose light subpaths are stored at once. They fit in the L2 cache.
const RUN_SIZE: usize = 192;
/// A camera path is joined to at most this many vertices of its light path, drawn at random. In a dense medium
/// both paths are long, and joining every pair would take the square of that.
pub(super) const MAX_STORED_VERTICES: usize = 4;
/// A connection with a smaller MIS weight than this is traced only some of the time.
const ROULETTE_MIS_WEIGHT: f32 = 0.05;

/// Photons that paths are merged with.
pub(super) trait Merging {
    /// What merging at `vertex` counts for in MIS.
    fn density(&self, _mis: &Mis, _walk: &Walk, _vertex: &Vertex, _context: &Context) -> f64 {
        0.0
    }

    /// Whether [`along`](Self::along) can give any light.
    fn has_beams(&self) -> bool {
        false
    }

    /// The light of the photons along a camera path's next ray.
    fn along(
        &self,
        _mis: &Mis,
        _walk: &Walk,
        _from: &Departed,
        _context: &mut Context,
    ) -> Spectrum {
        Spectrum::ZERO
    }

    /// The light of those at its vertex.
    fn at(&self, _mis: &Mis, _end: &End, _context: &mut Context) -> Spectrum {
        Spectrum::ZERO
    }
}

impl Merging for () {}

/// A subpath at a vertex where it can meet another.
pub(super) struct End<'e, 'a> {
    pub walk: &'e Walk,
    pub vertex: &'e Vertex<'a>,
    pub here: Arrived,
}

/// A uniform sample of a light subpath's smooth vertices, by reservoir sampling.
#[derive(Default)]
struct VertexReservoir<'a> {
    vertices: ArrayVec<(Walk, Vertex<'a>, Arrived), MAX_STORED_VERTICES>,
    candidate_count: usize,
}

impl<'a> VertexReservoir<'a> {
    fn offer(&mut self, &End { walk, vertex, here }: &End<'_, 'a>, context: &mut Context) {
        self.candidate_count += 1;
        if !self.vertices.is_full() {
            self.vertices.push((*walk, vertex.clone(), here));
        } else if let Some(slot) = self
            .vertices
            .get_mut((context.stream.aside().next_1d() * self.candidate_count as f32) as usize)
        {
            *slot = (*walk, vertex.clone(), here);
        }
    }

    /// Weights each vertex to stand for those that were dropped.
    fn reweight(&mut self) {
        let factor = (self.candidate_count as f32 / MAX_STORED_VERTICES as f32).max(1.0);
        self.vertices.iter_mut().for_each(|(walk, ..)| walk.throughput *= factor);
    }
}

/// The MIS sums of the subpath in `path` once it has left `vertex` along its sample.
#[inline]
fn depart(mis: &Mis, here: &Arrived, vertex: &Vertex, path: &PathView) -> Option<Departed> {
    let BsdfSample { next, density, .. } = path.results.samples.load(path.lane);
    (density != 0.0).then(|| mis.depart(here, vertex, next, Density::from_signed(density)))
}

/// Traces a light subpath from each of up to [`RUN_SIZE`] `addresses`. `visit` sees each smooth vertex, which is connected to the camera
/// if the subpath `splats`. The caller finishes the wavefront.
fn trace_light_paths<'w, 'a>(
    mis: &Mis,
    merging: &impl Merging,
    (addresses, splats): (&[SampleAddress], bool),
    context: &'w mut Context<'a>,
    mut visit: impl FnMut(&PathView, &Vertex<'a>, Arrived, &mut Context<'a>),
) -> Wavefront<'w, 'a> {
    let (mut starts, mut departures) = ([None; RUN_SIZE], [None; RUN_SIZE]);
    let mut wavefront = Wavefront::new(context, Transport::Light, addresses.len());
    while wavefront.load_block(|sample, context| {
        context.stream.seek(addresses[sample]);
        let (start, walk) = mis.emitter.emit_from(context)?;
        starts[sample] = Some(start);
        Some(walk)
    }) {
        let vertices = wavefront.advance();
        let vertices = wavefront.find_within_depth_limit(vertices);
        let connected = if splats { wavefront.connect_to_camera(vertices) } else { LaneSet::EMPTY };
        wavefront.generate_numbers(vertices);
        let sampled = wavefront.sample_bsdfs(vertices);
        wavefront.visit_vertices(vertices, |path, vertex, context| {
            let here = match (&departures[path.sample], &starts[path.sample]) {
                (Some(from), _) => Arrived {
                    merged: merging.density(mis, path.walk, vertex, context),
                    ..mis.arrive(from, path.walk, vertex, context)
                },
                (None, start) => {
                    mis.lit(&start.expect("every path has started"), path.walk, vertex, context)
                }
            };
            if vertex.is_smooth() {
                visit(path, vertex, here, context);
            }
            if connected.contains(path.lane) {
                let (direction, lobe) = (
                    path.results.connections.ray.direction.load(path.lane),
                    path.results.evaluations.load(path.lane),
                );
                path.results.connections.mis_weight[path.lane] =
                    mis.camera_sample(&here, vertex, direction, &lobe, context.scene);
            }
            departures[path.sample] = depart(mis, &here, vertex, path);
            Spectrum::ZERO
        });
        wavefront.add_splats(connected);
        wavefront.continue_paths(sampled);
    }
    wavefront
}

/// All the light of one camera subpath and one light subpath for each sample, but for what the latter splats.
fn estimate_batch(
    mis: &Mis,
    merging: &impl Merging,
    batch: &mut SampleBatch,
    context: &mut Context,
) {
    let mut kept = Vec::with_capacity(RUN_SIZE.min(batch.samples.len()));
    for samples in batch.samples.chunks_mut(RUN_SIZE) {
        let batch = &mut SampleBatch { samples, is_pilot: batch.is_pilot, start: batch.start };
        kept.clear();
        kept.resize_with(batch.samples.len(), VertexReservoir::default);
        trace_light_paths(
            mis,
            merging,
            (&batch.fork_addresses().collect::<ArrayVec<_, RUN_SIZE>>(), true),
            context,
            |path, vertex, here, context| {
                kept[path.sample].offer(&End { walk: path.walk, vertex, here }, context);
            },
        )
        .finish(batch);
        kept.iter_mut().for_each(VertexReservoir::reweight);
        trace_camera_paths(mis, merging, batch, context, |sample, camera, context, pending| {
            let mut radiance = Spectrum::ZERO;
            for (walk, vertex, here) in &kept[sample].vertices {
                let light = End { walk, vertex, here: *here };
                match build_connection(mis, camera, &light, context) {
                    Some(connection) if light.vertex.is_on_surface() => pending.push(connection),
                    Some(connection) => {
                        radiance += trace_connection(camera, &light, &connection, context)
                            .unwrap_or_default()
                    }
                    None => {}
                }
            }
            radiance
        });
    }
}

/// Connections from one camera vertex whose shadow rays are still to be traced.
type PendingConnections = ArrayVec<Connection, MAX_STORED_VERTICES>;

/// Adds the MIS-weighted radiance of each sample's camera subpath to `batch`, which has at most [`RUN_SIZE`].
/// `connect` is given each smooth vertex with its
/// sample's index, and joins it to a light subpath: it returns the light of some connections, and leaves others pending.
pub(super) fn trace_camera_paths<'a>(
    mis: &Mis,
    merging: &impl Merging,
    batch: &mut SampleBatch,
    context: &mut Context<'a>,
    mut connect: impl FnMut(usize, &End<'_, 'a>, &mut Context<'a>, &mut PendingConnections) -> Spectrum,
) {
    let mut departures: [Option<Departed>; RUN_SIZE] = [None; RUN_SIZE];
    let mut pending = [const { PendingConnections::new_const() }; BLOCK_SIZE];
    let mut wavefront = Wavefront::new(context, Transport::Camera, batch.samples.len());
    while wavefront.load_camera_block(batch) {
        if merging.has_beams() {
            let in_media =
                wavefront.find_fresh_rays().filter(|lane| wavefront.get_medium(lane).is_some());
            wavefront.visit(in_media, |path, context| {
                departures[path.sample]
                    .as_ref()
                    .map_or_default(|from| merging.along(mis, path.walk, from, context))
            });
        }
        let vertices = wavefront.advance();
        wavefront.add_weighted_emission(|sample, light, &ray, context| {
            departures[sample]
                .as_ref()
                .map_or(1.0, |from| mis.hit(from, &Start { light, ray }, context))
        });
        let vertices = wavefront.find_within_depth_limit(vertices);
        let smooth = wavefront.find_smooth(vertices);
        let lit = wavefront.sample_lights(smooth);
        wavefront.generate_numbers(vertices);
        let sampled = wavefront.sample_bsdfs(vertices);
        wavefront.visit_vertices(vertices, |path, vertex, context| {
            let arrived = match &departures[path.sample] {
                None => mis.seen(path.walk, vertex, context),
                Some(from) => mis.arrive(from, path.walk, vertex, context),
            };
            let merged = merging.density(mis, path.walk, vertex, context);
            let here = Arrived {
                merged: Defect::MergeDensity.select(context.stage.parts.defect, 0.0, merged),
                ..arrived
            };
            departures[path.sample] = depart(mis, &here, vertex, path);
            if lit.contains(path.lane) {
                weight_light_sample(mis, &here, vertex, path, context);
            }
            pending[path.lane].clear();
            let end = End { walk: path.walk, vertex, here };
            if vertex.is_smooth() {
                merging.at(mis, &end, context)
                    + connect(path.sample, &end, context, &mut pending[path.lane])
            } else {
                Spectrum::ZERO
            }
        });
        wavefront.add_connections(lit, Technique::LightSample, false);
        for index in 0..MAX_STORED_VERTICES {
            let connections = &mut wavefront.results().connections;
            let lanes = smooth.filter(|lane| {
                pending[lane]
                    .get(index)
                    .map(|&connection| connections.store(lane, connection))
                    .is_some()
            });
            wavefront.add_connections(lanes, Technique::Joining, false);
        }
        wavefront.continue_paths(sampled);
    }
    wavefront.finish(batch);
}

/// Gives the lane's light sample its MIS weight among all techniques.
fn weight_light_sample(
    mis: &Mis,
    here: &Arrived,
    vertex: &Vertex,
    PathView { lane, results, .. }: &mut PathView,
    context: &Context,
) {
    if let Some(incident) = results.light_points.load(*lane).to_option() {
        let start =
            Start { light: results.light_choices.light.load(*lane), ray: incident.as_found() };
        results.connections.mis_weight[*lane] =
            mis.light_sample(here, vertex, &results.evaluations.load(*lane), &start, context);
    }
}

/// The connection between two subpaths, unless it is black or Russian roulette drops it. Its `mis_weight` is the MIS weight over
/// the probability of surviving that.
pub(super) fn build_connection(
    mis: &Mis,
    camera: &End,
    light: &End,
    context: &mut Context,
) -> Option<Connection> {
    if camera.walk.depth + light.walk.depth + 2 > context.scene.max_depth {
        return None;
    }
    let offset = light.vertex.position - camera.vertex.position;
    let direction = offset.try_normalize()?;
    let (towards, back) = (camera.vertex.eval(direction), light.vertex.eval(-direction));
    let scattered = Some(towards.value * back.value).filter(|value| !value.is_black())?;
    let full_weight =
        mis.join([(&camera.here, camera.vertex, &towards), (&light.here, light.vertex, &back)]);
    if full_weight < ROULETTE_MIS_WEIGHT
        && context.stream.aside().next_1d() * ROULETTE_MIS_WEIGHT >= full_weight
    {
        return None;
    }
    Some(Connection {
        ray: camera.vertex.ray_to(direction, Some(light.vertex.origin(-direction)))?,
        value: camera.walk.throughput * scattered * light.walk.throughput / offset.length_squared(),
        mis_weight: full_weight.max(ROULETTE_MIS_WEIGHT),
    })
}

/// The light of `connection`, unless it is blocked.
pub(super) fn trace_connection(
    camera: &End,
    light: &End,
    connection: &Connection,
    context: &mut Context,
) -> Option<Spectrum> {
    // A ray's origin is more precise than its end, which matters only in a dense medium.
    let direction = connection.ray.direction;
    let (from, to, direction) = if light.vertex.is_on_surface() {
        (camera, light.vertex, direction)
    } else {
        (light, camera.vertex, -direction)
    };
    let transmittance =
        from.walk.transmittance_to(from.vertex, direction, Some(to.origin(-direction)), context)?;
    Some(
        context
            .add_contribution(Technique::Joining, connection.get_weighted_value() * transmittance),
    )
}
