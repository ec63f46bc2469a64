//! Newton's method for the direction from a vertex that refraction bends onto a light.

use glam::{Mat2, Vec2, Vec3A};

use crate::math::Frame;
use crate::walk::{Context, RayDifferential, Vertex, Walk};

/// The most refractions on the way.
pub const MAX_REFRACTION_COUNT: u32 = 2;
/// A ray that misses the light by this many radians has found it.
const TOLERANCE: f32 = 3e-4;
const MAX_ITERATION_COUNT: u32 = 20;
/// A step is at most so many radians long, and is given up once it has been halved to this share.
const MAX_STEP_ANGLE: f32 = 0.5;
const MIN_DAMPING: f32 = 0.1;

/// What a path is aimed at.
#[derive(Clone, Copy)]
pub enum Target {
    Point(Vec3A),
    Direction(Vec3A),
}

impl Target {
    pub fn point(self) -> Option<Vec3A> {
        if let Self::Point(point) = self { Some(point) } else { None }
    }

    pub fn direction_from(self, position: Vec3A) -> Vec3A {
        match self {
            Self::Point(point) => (point - position).normalize_or(Vec3A::Z),
            Self::Direction(direction) => direction,
        }
    }
}

/// One ray from the vertex, and how it misses.
#[derive(Clone, Copy)]
pub struct ManifoldRay {
    /// Its normal is the ray's first direction.
    pub frame: Frame,
    pub refractions: u32,
    /// The area at the target, or for a distant one the solid angle, that a steradian at the vertex spreads over.
    pub spread: f32,
    /// The angle by which it misses, and the derivatives of that by the first direction.
    miss: Vec2,
    jacobian: Mat2,
}

impl ManifoldRay {
    fn new(frame: Frame, differential: &RayDifferential, target: Target) -> Option<Self> {
        let (ray, across) = (differential.ray, Frame::around(differential.ray.direction));
        // A distant target is a point at distance 1 that moves with the ray's origin.
        let (offset, parallax) = match target {
            Target::Point(point) => (across.to_local(point - ray.origin), 1.0),
            Target::Direction(direction) => (across.to_local(direction), 0.0),
        };
        let distance = offset.length();
        let [first, second] = differential.spread.map(|spread| {
            across.to_local(spread.direction + spread.origin * (parallax / distance)).truncate()
        });
        let (miss, jacobian) = (offset.truncate() / distance, Mat2::from_cols(first, second));
        let spread = jacobian.determinant().abs() * distance * distance;
        (differential.refractions > 0 && offset.z > 0.0 && spread.is_normal()).then_some(Self {
            frame,
            refractions: differential.refractions,
            spread,
            miss,
            jacobian,
        })
    }

    /// Whether a ray along `direction` that also meets the target, after so many refractions, is the same one.
    pub fn is(&self, direction: Vec3A, refractions: u32) -> bool {
        let turn = self.frame.to_local(direction);
        let apart = (self.jacobian * turn.truncate()).length();
        refractions == self.refractions && turn.z > 0.9999 && apart < 4.0 * TOLERANCE
    }
}

/// The ray to `target` that Newton's method finds from the direction `seed`. The same arguments give the same answer.
pub fn solve(
    walk: &Walk,
    vertex: &Vertex,
    target: Target,
    seed: Vec3A,
    context: &mut Context,
) -> Option<ManifoldRay> {
    let (mut direction, mut best, mut damping) = (seed, None::<ManifoldRay>, 1.0);
    for _ in 0..MAX_ITERATION_COUNT {
        let frame = Frame::around(direction);
        let shot = match (
            walk.differential(vertex, &frame, target.point(), MAX_REFRACTION_COUNT, context),
            best,
        ) {
            (Ok(differential), _) => ManifoldRay::new(frame, &differential, target),
            // A steeper ray gets out where this one is trapped.
            (Err(normal), None) => {
                direction = (direction + 0.5 * normal).normalize();
                continue;
            }
            (Err(_), Some(_)) => None,
        };
        match shot.filter(|shot| best.is_none_or(|best| shot.miss.length() < best.miss.length())) {
            Some(shot) if shot.miss.length() < TOLERANCE => return Some(shot),
            Some(shot) => (best, damping) = (Some(shot), 1.0),
            None => damping *= 0.5,
        }
        let best = best.filter(|_| damping > MIN_DAMPING)?;
        let step = (best.jacobian.inverse() * best.miss).clamp_length_max(MAX_STEP_ANGLE) * damping;
        direction = best.frame.to_world(step.extend(1.0).into()).try_normalize()?;
    }
    None
}
