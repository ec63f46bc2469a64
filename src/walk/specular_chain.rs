//! Telling a path that a light guide carries along from one that is trapped by total internal reflection.
//!
//! Both lose nothing in thousands of specular bounces. A guided path moves away from where its chain began, by far more than
//! the length of one segment. A trapped path stays within a few segment lengths.

use glam::Vec3A;

use crate::geometry::{Form, Hit};
use crate::math::simd::{Float, Layout, Mask, Uint, Vector, record};
use crate::scene::Scene;

/// The age that a surface interaction adds to a path that makes no progress. A collision in a medium adds 1.
pub(super) const SURFACE_AGE: u32 = 1 << 12;
/// A chain of up to this many vertices gets no special treatment.
const SHORT_LENGTH: u32 = 16;
/// A path whose consecutive reflections reach this age is trapped for good, and ends. Rounding would eventually carry it past
/// the critical angle, and release it with all the weight that Russian roulette had given it.
const TRAPPED_AGE: u32 = 4096 * SURFACE_AGE;

/// A path's consecutive specular vertices.
#[derive(Clone, Copy, Debug)]
pub(super) struct SpecularChain<F: Layout> {
    vertex_count: F::Uint,
    /// The age that its consecutive reflections have added.
    reflection_age: F::Uint,
    /// Where it stopped being short.
    anchor: F::Vector,
}
record!(SpecularChain: vertex_count, reflection_age, anchor);

impl<F: Float> SpecularChain<F> {
    #[inline(always)]
    pub fn new() -> Self {
        Self { vertex_count: 0.into(), reflection_age: 0.into(), anchor: Vec3A::ZERO.into() }
    }

    /// Records a vertex of the path at `position`, reached from `origin`, and returns the age that it adds. In a long chain
    /// that is proportional to the segment's length over the distance from the anchor, so a straight guide of n
    /// reflections ages a path by O(log n). If any chain is long, it also returns [how far](get_retreat_distance) each ray's
    /// origin must be moved back.
    #[inline(always)]
    pub fn record_vertex(
        &mut self,
        [is_specular, is_reflection]: [F::Mask; 2],
        [origin, position]: [F::Vector; 2],
        scene: &Scene,
        get_hit: impl Fn(usize) -> Hit,
    ) -> (F::Uint, Option<F>) {
        self.vertex_count = Uint::select(is_specular, self.vertex_count.wrapping_add(1), 0);
        let is_long = self.vertex_count.simd_gt(SHORT_LENGTH);
        self.anchor = Vector::select(is_long, self.anchor, position);
        let (mut age, mut retreat) = (F::Uint::from(SURFACE_AGE), None);
        if is_long.any() {
            let [is_on_sphere, distance] = F::gather(is_long & is_reflection, |lane| {
                let hit = get_hit(lane);
                [
                    matches!(scene.geometry.placement(hit.shape).form, Form::Sphere).into(),
                    get_retreat_distance(scene, &hit),
                ]
            });
            // A sphere guides nothing, although a grazing ray creeps around it. Nor is a segment within rounding any progress.
            let length = (position - origin).length();
            let is_progress = is_on_sphere.simd_eq(0.0)
                & length.simd_gt(position.abs().max_element() * (16.0 * f32::EPSILON));
            let ratio = length * 2.0 / (position - self.anchor).length();
            age = Uint::select(
                is_long & is_progress,
                (ratio.min(1.0) * SURFACE_AGE as f32).max(1.0).to_uint(),
                age,
            );
            retreat = Some(distance);
        }
        self.reflection_age =
            Uint::select(is_specular & is_reflection, self.reflection_age.wrapping_add(age), 0);
        (age, retreat)
    }

    #[inline(always)]
    pub fn is_trapped(&self) -> F::Mask {
        self.reflection_age.simd_gt(TRAPPED_AGE)
    }
}

/// How far the origin of a ray that is reflected at `hit` is moved back along the incident one: by more than traversal can err. In a
/// thin guide, a ray that starts or ends within that error of an edge would escape, and thousands of reflections make that certain.
#[cold]
fn get_retreat_distance(scene: &Scene, hit: &Hit) -> f32 {
    // A sphere has no edges, and there the shift would turn a trapped ray further towards grazing at every reflection.
    if scene.geometry.placement(hit.shape).form.mesh().is_none() {
        return 0.0;
    }
    let bounds = scene.geometry.shape_bounds(hit.shape);
    let error = f32::EPSILON * (bounds.size() + bounds.magnitude()).max_element();
    (4.0 * error).min(0.02 * hit.distance)
}
