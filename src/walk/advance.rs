//! Taking a path to its next surface, collision or escape.

use super::contact::Contact;
use super::parts::DistanceSample;
use super::{Context, Stage, Stop, Vertex, Walk};
use crate::geometry::{Bounds, Geometry, Hit, Ray};
use crate::light::LightBounds;
use crate::math::Spectrum;
use crate::math::simd::{Float, Mask, Uint, Vector};
use crate::scene::MediumEntry;

/// Where a path has got to.
#[allow(clippy::large_enum_variant)] // An event lives on the stack: the hot loop never allocates.
pub enum Event<'a> {
    /// A surface or a collision.
    Vertex(Vertex<'a>),
    /// It has left the scene.
    Escape,
    /// It has nothing left to carry.
    Absorbed,
}

/// The surfaces ahead of a ray, searched only as far as a flight needs: in a dense medium, a very short way.
pub struct LazyIntersection<'a> {
    geometry: &'a Geometry,
    ray: Ray,
    hit: Option<Hit>,
    emitters: &'a [LightBounds],
    /// The medium's [`MediumEntry::max_offset`].
    max_offset: f32,
    /// Whether the whole ray has been traced already.
    is_traced: bool,
}

/// How far a ray is traced for a flight of this `distance`. A collision within rounding of a surface could land on its far side,
/// so the surface wins.
#[inline(always)]
pub(super) fn get_search_distance<F: Float>(origin: F::Vector, distance: F, max_offset: F) -> F {
    let rounding = origin.abs().max_element() * (4.0 * f32::EPSILON);
    distance + (rounding.min(max_offset) + distance * (4.0 * f32::EPSILON))
}

/// The deepest ray of a camera path that is told of the lights in its medium.
pub(super) const MAX_EQUIANGULAR_DEPTH: u32 = 2;

/// How much of a path's `ray` is traced next. A ray from a distant camera or emitter takes [several segments](Ray::precise_length).
#[inline(always)]
pub(super) fn get_segment_length<F: Float>(ray: &Ray<F>, depth: F::Uint) -> F {
    let is_first = depth.simd_eq(0);
    if is_first.any() {
        F::select(is_first, ray.precise_length().min(ray.far), ray.far)
    } else {
        ray.far
    }
}

/// The rest of `ray` after a segment of this `length`. The two overlap by more than the rounding of a hit's distance, so no surface
/// falls between them.
pub(super) fn skip_segment(ray: &Ray, length: f32) -> Ray {
    ray.skip(length * (1.0 - 4.0 * f32::EPSILON))
}

/// Whether the point at `distance` along `ray` cannot be in an interior with these `bounds`.
#[inline(always)]
pub(super) fn has_leaked<F: Float>(bounds: &Bounds, ray: &Ray<F>, distance: F) -> F::Mask {
    // Pulled back by the rounding of the distance, so that a hit on the interior's own surface counts as inside.
    let position = ray.origin + ray.direction * (distance - ray.slack(distance)).max(0.0);
    distance.simd_eq(f32::INFINITY) | !bounds.contains_lanes(position)
}

impl<'a> LazyIntersection<'a> {
    /// The horizon of a `ray` whose nearest `hit` is known.
    #[inline]
    pub(super) fn with_hit(
        stage: &Stage<'a>,
        ray: Ray,
        hit: Option<Hit>,
        emitters: &'a [LightBounds],
        max_offset: f32,
    ) -> Self {
        Self { geometry: &stage.scene.geometry, ray, hit, emitters, max_offset, is_traced: true }
    }

    #[inline]
    fn search(&mut self, far: f32) {
        self.hit = match self.is_traced {
            true => self.hit.filter(|hit| hit.distance < far),
            false => self.geometry.closest(&Ray { far, ..self.ray }),
        };
    }

    /// The ray.
    #[inline]
    pub fn ray(&self) -> &Ray {
        &self.ray
    }

    /// The brightest lights that stand in the medium, if the flight is one of the first few from the camera.
    #[inline]
    pub fn emitters(&self) -> &'a [LightBounds] {
        self.emitters
    }

    /// The distance to the surface that it has found, or else to the ray's end.
    #[inline]
    pub fn found(&self) -> f32 {
        self.hit.map_or(self.ray.far, |hit| hit.distance)
    }

    /// Where the ray ends, at a surface or by itself, if that is within `distance`. Ask once.
    #[inline]
    pub fn end_within(&mut self, distance: f32) -> Option<f32> {
        self.search(self.ray.far.min(get_search_distance(
            self.ray.origin,
            distance,
            self.max_offset,
        )));
        self.hit.map(|hit| hit.distance).or((self.ray.far <= distance).then_some(self.ray.far))
    }

    /// Where the ray ends, at a surface or by itself. Ask once.
    #[inline]
    pub fn end(&mut self) -> f32 {
        self.search(self.ray.far);
        self.found()
    }
}

/// A stretch of a path through one medium, between two surfaces.
pub struct Segment<'a> {
    /// The path at the start of the stretch. Its ray ends where the stretch does.
    pub walk: Walk,
    /// The medium.
    pub medium_entry: &'a MediumEntry,
    stage: &'a Stage<'a>,
}

impl<'a> Segment<'a> {
    /// The vertex at `distance` along the stretch, if the medium scatters.
    #[inline]
    pub fn vertex_at(&self, distance: f32) -> Option<Vertex<'a>> {
        self.medium_entry.scatters.then(|| self.walk.create_medium_vertex(distance, self.stage))
    }
}

impl Walk {
    /// Goes to the next surface, collision or escape. Surfaces that leave light untouched are passed, unless they emit.
    #[inline]
    pub fn advance<'a>(&mut self, context: &mut Context<'a>) -> Event<'a> {
        self.advance_by(context, |medium_entry, lazy_intersection, throughput, context| {
            context.stage.parts.distance.sample_free_flight(
                medium_entry,
                lazy_intersection,
                throughput,
                context,
            )
        })
    }

    /// The same, with `sample_free_flight` in the place of the [distance sampler](super::parts::DistanceSampler).
    #[inline]
    pub fn advance_by<'a>(
        &mut self,
        context: &mut Context<'a>,
        mut sample_free_flight: impl FnMut(
            &MediumEntry,
            &mut LazyIntersection,
            Spectrum,
            &mut Context<'a>,
        ) -> DistanceSample,
    ) -> Event<'a> {
        loop {
            let Some(medium_entry) = self
                .interiors
                .medium_entry(context.scene)
                .filter(|medium_entry| medium_entry.scatters)
            else {
                match self.cross_segment(context, |_, _| {}) {
                    Some(event) => return event,
                    None => continue,
                }
            };
            context.work.rays += 1;
            let medium = self.interiors.region().medium.unwrap_or_default();
            let emitters = context.stage.get_medium_emitters(medium, self.transport, self.depth);
            let mut lazy_intersection = LazyIntersection {
                is_traced: false,
                ..LazyIntersection::with_hit(
                    context.stage,
                    self.get_segment(),
                    None,
                    emitters,
                    medium_entry.max_offset,
                )
            };
            let distance_sample =
                sample_free_flight(medium_entry, &mut lazy_intersection, self.throughput, context);
            let end = distance_sample.collision.or(lazy_intersection.hit.map(|hit| hit.distance));
            if self.repair_leak(context, end) {
                continue;
            }
            self.throughput *= distance_sample.weight;
            if self.throughput.is_black() {
                return Event::Absorbed;
            }
            if let Some(distance) = distance_sample.collision {
                context.work.collisions += 1;
                self.note(context, || Stop::Medium(self.ray.at(distance), medium));
                return Event::Vertex(self.create_medium_vertex(distance, context.stage));
            }
            if let Some(event) = self.arrive(context, lazy_intersection.hit) {
                return event;
            }
        }
    }

    /// Goes to the next surface or escape with no collision, dimmed by the media on the way. `march` sees each stretch of medium.
    #[inline]
    pub fn advance_to_surface<'a>(
        &mut self,
        context: &mut Context<'a>,
        mut march: impl FnMut(&Segment<'a>, &mut Context<'a>),
    ) -> Event<'a> {
        loop {
            if let Some(event) = self.cross_segment(context, &mut march) {
                return event;
            }
        }
    }

    /// Goes to the next hit with no collision. Nothing has happened yet if the surface there leaves light untouched.
    #[inline(always)]
    fn cross_segment<'a>(
        &mut self,
        context: &mut Context<'a>,
        march: impl FnOnce(&Segment<'a>, &mut Context<'a>),
    ) -> Option<Event<'a>> {
        let segment = self.get_segment();
        let hit = context.scene.geometry.closest(&segment);
        context.work.rays += 1;
        let end = hit.map(|hit| hit.distance);
        while self.repair_leak(context, end) {}
        if let Some(medium_entry) = self.interiors.medium_entry(context.scene) {
            let mut walk = *self;
            walk.ray.far = end.unwrap_or(segment.far);
            march(&Segment { walk, medium_entry, stage: context.stage }, context);
            self.throughput *= context.transmittance_in(medium_entry, &walk.ray);
            if self.throughput.is_black() {
                return Some(Event::Absorbed);
            }
        }
        self.arrive(context, hit)
    }

    #[inline(always)]
    fn get_segment(&self) -> Ray {
        Ray { far: get_segment_length(&self.ray, self.depth), ..self.ray }
    }

    /// Leaves the innermost interior if the path has [leaked](has_leaked) out of it. Says whether it had.
    #[inline(always)]
    fn repair_leak(&mut self, context: &Context, end: Option<f32>) -> bool {
        let has_leaked = self.interiors.get_innermost_bounds(context.scene).is_some_and(|bounds| {
            has_leaked(bounds, &self.ray, end.unwrap_or_else(|| self.get_segment().far))
        });
        if has_leaked {
            self.interiors.leave_innermost(context.scene);
        }
        has_leaked
    }

    #[inline(always)]
    fn arrive<'a>(&mut self, context: &mut Context<'a>, hit: Option<Hit>) -> Option<Event<'a>> {
        let (scene, Some(hit)) = (context.scene, hit) else {
            let length = self.get_segment().far;
            if length < self.ray.far {
                self.ray = skip_segment(&self.ray, length);
                return None;
            }
            self.note(context, || Stop::Sky(self.ray.direction));
            return Some(Event::Escape);
        };
        let contact = Contact::new(scene, &mut self.interiors, &self.state.ray, hit);
        if scene.shapes[contact.hit.shape as usize].first_light.is_none()
            && let Some(tint) = contact.sample_passage(self.ray.direction, context)
        {
            self.throughput *= tint;
            contact.pass(scene, &mut self.interiors, &mut self.state.ray);
            return self.throughput.is_black().then_some(Event::Absorbed);
        }
        self.note(context, || Stop::Surface(contact.point.position, contact.hit.shape));
        Some(Event::Vertex(self.create_surface_vertex(&contact, context)))
    }
}
