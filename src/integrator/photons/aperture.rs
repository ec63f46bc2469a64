//! Emission guiding for light that reaches the visible part of the scene only through small apertures.
//!
//! A sunbeam through a keyhole is a tiny fraction of the sun's light paths, and camera paths find the patch that it
//! lights just as rarely. A search traces light paths until enough of them are visible from the view's probes. If
//! that takes many paths, the first rays of the visible ones are bounded by spheres, which become emission targets.
//! The emitter's mixture density keeps every estimate unbiased, whatever the search finds.

use glam::Vec3A;
use rayon::prelude::*;

use super::Scope;
use super::aim::View;
use crate::geometry::Ray;
use crate::light::Reach;
use crate::sampler::Stream;
use crate::walk::{Apertures, BoundingSphere, Context, Emitter, Event, LightSample, Stage, Walk};

/// A search ends at this many visible paths, or at this [cost](crate::walk::Work::cost).
const VISIBLE_PATH_COUNT: usize = 64;
const MAX_SEARCH_COST: u64 = 1 << 23;
/// The light paths of one parallel task.
const CHUNK_SIZE: u32 = 64;
/// The vertices of a light path that are tested for visibility.
const MAX_VERTEX_COUNT: usize = 6;
/// For each round of the search: the fraction of visible light paths that needs no further targets, and the minimum
/// radius of a target relative to the view's. The first round may find a single ray through an aperture, which says
/// nothing of its size. The second refines the targets of the first.
const ROUNDS: [(f32, f32); 2] = [(1.0 / 32.0, 1.0 / 64.0), (1.0 / 4.0, 1.0 / 512.0)];
/// The targets that one round adds, and the fraction of the light paths that they get.
const MAX_TARGET_COUNT: usize = 8;
const GUIDED_FRACTION: f32 = 0.6;
/// A target is this much wider than its rays, to cover the part of the aperture that none of them passed through.
const RADIUS_MARGIN: f32 = 1.5;
/// A cluster of `k` rays within radius `r` scores `k^CLUSTER_EXPONENT / r`. An exponent above 1 prefers a whole slit
/// or hole to a part of it, and one near 1 keeps separate holes apart.
const CLUSTER_EXPONENT: f32 = 1.2;

/// The first segment of a light path that reaches the view.
#[derive(Clone, Copy)]
struct VisibleRay {
    light: u32,
    /// From the first vertex back to the light. It is infinite for a distant light.
    ray: Ray,
}

impl VisibleRay {
    /// The distance from its line to `point`.
    fn get_distance(&self, point: Vec3A) -> f32 {
        (point - self.ray.origin).cross(self.ray.direction).length()
    }

    /// The point where it passes closest to `other`: the aperture, if both came through it from a wide light. The
    /// rays of a small light meet at the light instead, which is no aperture.
    fn find_closest_approach(&self, other: &Self) -> Option<Vec3A> {
        let normal = self.ray.direction.cross(other.ray.direction);
        let offset = other.ray.origin - self.ray.origin;
        let distance = offset.cross(other.ray.direction).dot(normal) / normal.length_squared();
        (distance > 0.0 && distance < 0.9 * self.ray.far).then(|| self.ray.at(distance))
    }
}

/// An emitter for `scope`, aimed at the view's targets and at any apertures that its light must pass through.
pub(super) fn build_emitter(stage: &Stage, view: &View, scope: Scope) -> Emitter {
    aim_emitter(stage, view, scope, stage.apertures.get_or_init(|| find_apertures(stage, view)))
}

fn aim_emitter(stage: &Stage, view: &View, scope: Scope, apertures: &Apertures) -> Emitter {
    let threshold = if let Scope::Focused { threshold } = scope { threshold } else { 0.0 };
    let unguided = 1.0 - apertures.targets.iter().map(|target| target.1).sum::<f32>();
    let targets = view.targets(stage, scope).into_iter();
    let targets = targets.map(|(ball, fraction)| (ball, fraction * unguided));
    let mut emitter =
        Emitter::new(stage, threshold, targets.chain(apertures.targets.clone()).collect());
    if !apertures.lights.is_empty() {
        emitter.boost_lights(&apertures.lights);
    }
    emitter
}

fn find_apertures(stage: &Stage, view: &View) -> Apertures {
    let mut apertures = Apertures::default();
    if is_every_light_found(stage) {
        return apertures;
    }
    for (sufficient_fraction, min_relative_radius) in ROUNDS {
        let emitter = aim_emitter(stage, view, Scope::All, &apertures);
        let (rays, path_count) = search_visible_rays(stage, &emitter, &view.probes);
        if rays.is_empty() || rays.len() as f32 >= sufficient_fraction * path_count as f32 {
            break;
        }
        apertures.lights.extend(rays.iter().map(|ray| ray.light));
        apertures.targets.iter_mut().for_each(|target| target.1 *= 1.0 - GUIDED_FRACTION);
        apertures.targets.extend(cluster_rays(rays, min_relative_radius * view.bulk.radius));
    }
    apertures
}

/// Whether camera paths readily find each light, by hitting it or by a shadow ray. No light is then behind a small aperture.
pub(crate) fn is_every_light_found(stage: &Stage) -> bool {
    const PATH_COUNT: u32 = 256;
    const MIN_SUCCESS_COUNT: u32 = 8;
    const MAX_PATH_LENGTH: u32 = 16;
    let (scene, context) = (stage.scene, &mut Context::new(stage, Stream::independent(8)));
    let mut success_counts = vec![0; scene.lights.len()];
    for _ in 0..PATH_COUNT {
        let mut walk = Walk::from_any_pixel(context);
        let mut found_lights = Vec::new();
        for _ in 0..MAX_PATH_LENGTH {
            let event = walk.advance(context);
            // A light that the camera sees directly need not light anything in view.
            if walk.depth > 0 {
                walk.lights_at(&event, scene, |light, _| found_lights.push(light));
            }
            let Event::Vertex(vertex) = &event else { break };
            if vertex.is_smooth()
                && let Some(LightSample { light, incident, .. }) =
                    LightSample::draw(&vertex.receiver(), context)
                && !(vertex.eval(incident.direction).value * incident.weight).is_black()
                && walk.shadow(vertex, incident.direction, incident.end(), context).is_some()
            {
                found_lights.push(light);
            }
            if walk.scatter(vertex, context).is_none() {
                break;
            }
        }
        found_lights.sort_unstable();
        found_lights.dedup();
        found_lights.into_iter().for_each(|light| success_counts[light as usize] += 1);
        if success_counts.iter().all(|&count| count >= MIN_SUCCESS_COUNT) {
            return true;
        }
    }
    false
}

/// The visible rays, and the number of light paths that were traced. Neither depends on the seed or on threads.
fn search_visible_rays(
    stage: &Stage,
    emitter: &Emitter,
    probes: &[Vec3A],
) -> (Vec<VisibleRay>, u32) {
    let trace_chunk = |chunk: u32| {
        let context = &mut Context::new(stage, Stream::independent(0));
        let trace = |path| {
            context.stream.restart(7, chunk * CHUNK_SIZE + path);
            trace_light_path(emitter, probes, context)
        };
        let rays: Vec<_> = (0..CHUNK_SIZE).filter_map(trace).collect();
        (rays, context.work.cost())
    };
    let (mut rays, mut chunk_count, mut cost) = (Vec::new(), 0, 0);
    let has_paths = !probes.is_empty() && !stage.scene.lights.is_empty();
    while has_paths && rays.len() < VISIBLE_PATH_COUNT && cost < MAX_SEARCH_COST {
        let chunks = chunk_count..chunk_count + 2 + chunk_count / 4;
        chunk_count = chunks.end;
        for (found, chunk_cost) in chunks.into_par_iter().map(trace_chunk).collect::<Vec<_>>() {
            rays.extend(found);
            cost += chunk_cost;
        }
    }
    (rays, chunk_count * CHUNK_SIZE)
}

/// The first ray of one light path, if any of its vertices scatters light to a random probe or to the camera.
fn trace_light_path(
    emitter: &Emitter,
    probes: &[Vec3A],
    context: &mut Context,
) -> Option<VisibleRay> {
    let (start, mut walk) = emitter.emit_from(context)?;
    let mut first_ray = None;
    for _ in 0..MAX_VERTEX_COUNT {
        let Event::Vertex(vertex) = &walk.advance(context) else { return None };
        let ray = *first_ray.get_or_insert_with(|| {
            let far = match context.scene.lights[start.light as usize].reach() {
                Reach::Near(_) => vertex.position.distance(start.ray.position),
                Reach::Distant { .. } => f32::INFINITY,
            };
            Ray::segment(vertex.position, start.ray.direction, far)
        });
        let probe = probes[(context.stream.next_1d() * probes.len() as f32) as usize];
        let scatters_to = |target: Vec3A, context: &mut Context| {
            (target - vertex.position).try_normalize().is_some_and(|direction| {
                !vertex.eval(direction).value.is_black()
                    && walk.shadow(vertex, direction, Some(target), context).is_some()
            })
        };
        // No point of a convex object lights the probes in front of it, so the camera is a target too.
        let is_seen = |context: &mut Context| {
            let camera_connection =
                context.stage.sight(vertex.position, &mut context.stream.aside());
            camera_connection.is_some_and(|(_, _, camera_connection)| {
                scatters_to(camera_connection.origin, context)
            })
        };
        if vertex.is_smooth() && (scatters_to(probe, context) || is_seen(context)) {
            return Some(VisibleRay { light: start.light, ray });
        }
        walk.scatter(vertex, context)?;
    }
    None
}

/// Spheres that together meet every ray, found greedily, each with its fraction of the light paths.
fn cluster_rays(mut rays: Vec<VisibleRay>, min_radius: f32) -> Vec<(BoundingSphere, f32)> {
    let (mut targets, ray_count) = (Vec::new(), rays.len());
    while !rays.is_empty() {
        let is_last = targets.len() + 1 == MAX_TARGET_COUNT;
        let approaches = rays.windows(2).filter_map(|pair| pair[0].find_closest_approach(&pair[1]));
        let centres = rays.iter().map(|ray| ray.ray.origin).chain(approaches);
        let score_spheres = |centre: Vec3A| {
            let mut radii: Vec<f32> =
                rays.iter().map(|ray| ray.get_distance(centre).max(min_radius)).collect();
            radii.sort_by(f32::total_cmp);
            let counted = radii.into_iter().zip(1..).skip(if is_last { rays.len() - 1 } else { 0 });
            counted.map(move |(radius, count)| {
                let score = (count as f32).powf(CLUSTER_EXPONENT) / radius;
                (BoundingSphere { centre, radius: RADIUS_MARGIN * radius }, score)
            })
        };
        let best = centres.flat_map(score_spheres).max_by(|a, b| a.1.total_cmp(&b.1));
        let Some((ball, _)) = best.filter(|(_, score)| score.is_normal()) else { break };
        let previous_count = rays.len();
        rays.retain(|ray| ray.get_distance(ball.centre) > ball.radius);
        let fraction = (previous_count - rays.len()) as f32 / ray_count as f32;
        targets.push((ball, GUIDED_FRACTION * fraction));
    }
    targets
}
