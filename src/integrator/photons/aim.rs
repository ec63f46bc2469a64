//! Where to aim photons: at what focuses light, and at what the camera sees. Aiming changes only noise.

use glam::Vec3A;

use super::Scope;
use crate::bsdf::Passage;
use crate::geometry::Bounds;
use crate::math::square;
use crate::sampler::Stream;
use crate::scene::Scene;
use crate::walk::{BoundingSphere, Context, Event, Stage, Walk};

/// Every photon's weight looks at every target, so objects are grouped into this many.
const MAX_OBJECT_COUNT: usize = 8;
const PILOT_PATH_COUNT: u32 = 1024;
/// How far a probe lies before its vertex, as a fraction of the ray that reached the vertex.
const PROBE_SETBACK: f32 = 0.05;

/// The part of the scene that the camera sees.
pub(super) struct View {
    /// It holds half of the first points at which camera paths can gather.
    core: BoundingSphere,
    /// It holds most of them.
    pub bulk: BoundingSphere,
    /// A point just in front of each of them, from which the light that reaches it is visible.
    pub probes: Vec<Vec3A>,
}

impl View {
    pub fn from_pilot_paths(stage: &Stage) -> Self {
        let scene = stage.scene;
        let mut context = Context::new(stage, Stream::independent(0));
        let first_smooth = |_| {
            let mut walk = Walk::from_any_pixel(&mut context);
            loop {
                let Event::Vertex(vertex) = walk.advance(&mut context) else { return None };
                if vertex.is_smooth() {
                    return Some((
                        vertex.position,
                        vertex.position.lerp(walk.ray.origin, PROBE_SETBACK),
                    ));
                }
                walk.scatter(&vertex, &mut context)?;
            }
        };
        let (points, probes): (Vec<Vec3A>, Vec<Vec3A>) =
            (0..PILOT_PATH_COUNT).filter_map(first_smooth).unzip();
        let quantile = |share: f32, measure: &dyn Fn(&Vec3A) -> f32| {
            let mut values: Vec<f32> = points.iter().map(measure).collect();
            values.sort_by(f32::total_cmp);
            values.get((share * values.len() as f32) as usize).copied()
        };
        let centre =
            Vec3A::from([0, 1, 2].map(|axis| quantile(0.5, &|point| point[axis]).unwrap_or(0.0)));
        let ball = |share| {
            let radius = quantile(share, &|point| point.distance(centre));
            // A view of a single point still needs a target that single precision can hit.
            let least = (1e-5 * centre.length()).max(1e-10 * scene.radius());
            BoundingSphere {
                centre,
                radius: radius.map_or(scene.radius(), |radius| 1.2 * radius.max(least)),
            }
        };
        Self { core: ball(0.5), bulk: ball(0.9), probes }
    }

    /// Balls around the view, up to the radius `max_radius`, with ever fewer photons. The density of photons then
    /// falls smoothly with the distance, as their worth to the image does.
    fn list_nested_spheres(&self, max_radius: f32) -> Vec<(BoundingSphere, f32)> {
        let ratio = (max_radius / self.bulk.radius).powf(1.0 / 6.0).max(2.5);
        let wider = std::iter::successors(Some((self.bulk, 2.0_f32)), |&(ball, share)| {
            Some((BoundingSphere { radius: ball.radius * ratio, ..ball }, (0.5 * share).max(0.2)))
        });
        let spheres = std::iter::once((self.core, 1.0)).chain(wider);
        spheres.take_while(|(ball, _)| ball.radius < 0.7 * max_radius).collect()
    }

    /// The targets, each with its share of the photons.
    pub fn targets(&self, stage: &Stage, scope: Scope) -> Vec<(BoundingSphere, f32)> {
        let scene = stage.scene;
        let worth = |ball: BoundingSphere| {
            let distance = (ball.centre.distance(self.bulk.centre) - ball.radius).max(0.0);
            let size = (ball.radius / self.bulk.radius).min(1.0);
            (ball, (size / square(1.0 + distance / self.bulk.radius)).max(1e-3))
        };
        let mut objects: Vec<_> = specular_bounds(scene).map(worth).collect();
        let (list_nested_spheres, shares) = match scope {
            // Light that misses every object is of no use, so their balls cover all that is needed.
            Scope::Focused { .. } => {
                let largest = objects.iter().map(|object| object.0.radius).fold(0.0, f32::max);
                let list_nested_spheres = self.list_nested_spheres(largest);
                let share = (0.25 * list_nested_spheres.len() as f32).min(0.75);
                (list_nested_spheres, [1.0 - share, share])
            }
            Scope::All => {
                // The ladder serves an object that dwarfs the view better than its own ball does.
                objects.retain(|object| object.0.radius < 4.0 * self.bulk.radius);
                let list_nested_spheres = self.list_nested_spheres(scene.radius());
                let share = if objects.is_empty() { 0.0 } else { 0.3 };
                let rest = (0.3 * list_nested_spheres.len() as f32).min(0.85) * (1.0 - share);
                (list_nested_spheres, [share, rest])
            }
        };
        let scaled = |(targets, share): (Vec<(BoundingSphere, f32)>, f32)| {
            let total: f32 = targets.iter().map(|target| target.1).sum();
            targets.into_iter().map(move |(ball, own)| (ball, own * share / total))
        };
        [objects, list_nested_spheres].into_iter().zip(shares).flat_map(scaled).collect()
    }
}

/// A few balls that cover everything that refracts or has a delta lobe.
pub fn specular_bounds(scene: &Scene) -> impl Iterator<Item = BoundingSphere> {
    let focuses = |&shape: &u32| {
        let lobes = scene.material(shape).lobes;
        lobes.passage == Passage::Refractive || (lobes.delta && lobes.passage != Passage::Invisible)
    };
    let shapes = (0..scene.shapes.len() as u32).filter(focuses);
    group(shapes.map(|shape| scene.geometry.shape_bounds(shape)))
        .into_iter()
        .map(BoundingSphere::around)
}

/// A few boxes that cover all of `boxes`. From the largest down, each joins the group that it widens least,
/// if that wastes little or there is no room for another.
fn group(boxes: impl Iterator<Item = Bounds>) -> Vec<Bounds> {
    let area = |bounds: &Bounds| bounds.size().length_squared();
    let mut boxes: Vec<Bounds> = boxes.filter(|bounds| area(bounds) > 0.0).collect();
    boxes.sort_by(|a, b| area(b).total_cmp(&area(a)));
    let mut groups = Vec::<Bounds>::new();
    for own in boxes {
        let growth = |group: &Bounds| area(&group.union(own)) - area(group);
        let full = groups.len() == MAX_OBJECT_COUNT;
        match groups.iter_mut().min_by(|a, b| growth(a).total_cmp(&growth(b))) {
            Some(group) if full || growth(group) <= area(&own) => *group = group.union(own),
            _ => groups.push(own),
        }
    }
    groups
}
