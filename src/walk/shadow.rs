//! Shadow rays: the fraction of light that gets from a vertex to a point in a straight line.

use std::ops::ControlFlow;

use glam::Vec3A;

use super::contact::Contact;
use super::{Context, Interiors, Vertex, Walk};
use crate::bsdf::Passage;
use crate::geometry::{Hit, Ray, SurfacePoint};
use crate::math::Spectrum;
use crate::math::simd::{Float, Vector};
use crate::scene::{Material, MediumEntry};

/// What a shadow ray found.
#[derive(Clone, Copy, Debug)]
pub struct Shadow {
    /// The fraction of the light that arrives.
    pub transmittance: Spectrum,
    /// Whether it ignored a surface that would have turned a path.
    pub is_shortcut: bool,
}

impl Walk {
    /// Traces a shadow ray from `vertex`, the walk's current one, to `end`, or without one for ever along `direction`.
    #[inline]
    pub fn shadow(
        &self,
        vertex: &Vertex,
        direction: Vec3A,
        end: Option<Vec3A>,
        context: &mut Context,
    ) -> Option<Shadow> {
        let ray = vertex.ray_to(direction, end)?;
        context.work.shadow_rays += 1;
        self.shadow_along(vertex, &ray, context)
    }

    /// The fraction of light that a [`shadow`](Self::shadow) ray lets through, if it took no shortcut.
    #[inline]
    pub fn transmittance_to(
        &self,
        vertex: &Vertex,
        direction: Vec3A,
        end: Option<Vec3A>,
        context: &mut Context,
    ) -> Option<Spectrum> {
        let shadow = self.shadow(vertex, direction, end, context)?;
        (!shadow.is_shortcut).then_some(shadow.transmittance)
    }

    /// A shadow ray that starts where the walk's own ray does.
    pub(super) fn shadow_beside(&self, ray: &Ray, context: &mut Context) -> Option<Shadow> {
        context.work.shadow_rays += 1;
        context.trace_shadow_ray(ray, || self.interiors)
    }

    #[inline]
    pub(super) fn shadow_along(
        &self,
        vertex: &Vertex,
        ray: &Ray,
        context: &mut Context,
    ) -> Option<Shadow> {
        let scene = context.scene;
        context.trace_shadow_ray(ray, || {
            let mut interiors = self.interiors;
            if let Some(surface) =
                vertex.surface().filter(|surface| surface.is_crossed_by(ray.direction))
            {
                surface.contact.cross(scene, &mut interiors, ray.direction);
            }
            interiors
        })
    }
}

/// The rest of a shadow ray beyond a surface at `point`. Passing moves its origin aside, so it is aimed at its `end` again.
#[inline(always)]
pub(super) fn continue_shadow_ray<F: Float>(
    ray: &Ray<F>,
    point: &SurfacePoint<F>,
    end: F::Vector,
) -> Ray<F> {
    let rest = point.continue_ray(ray);
    let offset = end - rest.origin;
    let has_end =
        rest.far.simd_gt(0.0) & offset.length().simd_gt(0.0) & offset.length().simd_is_finite();
    Ray {
        direction: Vector::select(has_end, offset / offset.length(), rest.direction),
        far: F::select(has_end, offset.length(), rest.far.max(0.0)),
        ..rest
    }
}

/// The nearest surface on a shadow ray, and whether it is the only one.
pub(super) type First = Option<(Hit, bool)>;

impl Context<'_> {
    /// An estimate of the fraction of light that crosses the whole of `ray` in one medium.
    #[inline]
    pub fn transmittance_in(&mut self, medium_entry: &MediumEntry, ray: &Ray) -> Spectrum {
        match &medium_entry.uniform {
            Some(uniform) => uniform.transmittance(ray.far),
            // A fork's numbers leave the later stages of the path in their dimensions.
            None => self.fork(1, |context| {
                context.stage.parts.transmittance.estimate(&*medium_entry.medium, ray, context)
            }),
        }
    }

    /// Traces a shadow ray that starts in the interiors that `get_interiors` gives.
    #[inline]
    pub(super) fn trace_shadow_ray(
        &mut self,
        ray: &Ray,
        get_interiors: impl FnOnce() -> Interiors,
    ) -> Option<Shadow> {
        // A ray takes one fork, however many media it crosses before it is blocked.
        let fork = self.stage.has_varying_media.then(|| self.stream.fork(1));
        let first = self.find_first_passable(ray).continue_value()?;
        if first.is_none() && self.scene.media.is_empty() {
            return Some(Shadow { transmittance: Spectrum::ONE, is_shortcut: false });
        }
        let parent_stream = fork.map(|fork| std::mem::replace(&mut self.stream, fork));
        let shadow = self.trace_through_surfaces(*ray, get_interiors(), first);
        parent_stream.into_iter().for_each(|parent_stream| self.stream = parent_stream);
        shadow
    }

    /// What a surface that does not vanish leaves of a shadow ray along `direction`.
    #[inline]
    pub(super) fn cross_surface(&self, contact: &Contact, direction: Vec3A) -> Option<Shadow> {
        if self.shadows_ignore(self.scene.material(contact.hit.shape)) {
            return Some(Shadow { transmittance: Spectrum::ONE, is_shortcut: true });
        }
        let (probability, tint) = contact.null_transmission(self.scene, direction)?;
        (probability > 0.0)
            .then(|| Shadow { transmittance: tint * probability, is_shortcut: false })
    }

    /// Whether shadow rays go straight through `material`, although it turns paths.
    #[inline]
    pub fn shadows_ignore(&self, material: &Material) -> bool {
        !material.shadows
            || (self.straight_shadows && material.lobes.passage == Passage::Refractive)
    }

    /// Whether every surface on a shadow ray blocks it.
    #[inline]
    pub(super) fn surfaces_only_block(&self) -> bool {
        !self.scene.has_passable_shapes && !self.straight_shadows
    }

    /// Breaks at any surface that is sure to block the ray.
    #[inline]
    pub(super) fn find_first_passable(&self, ray: &Ray) -> ControlFlow<(), First> {
        let scene = self.scene;
        if self.surfaces_only_block() {
            return if scene.geometry.occluded(ray) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(None)
            };
        }
        let mut first: First = None;
        scene.geometry.crossings(ray, |hit| {
            first = Some(first.map_or((hit, true), |(known, _)| {
                (if hit.distance < known.distance { hit } else { known }, false)
            }));
            let passable = scene.shapes[hit.shape as usize].passable
                || self.shadows_ignore(scene.material(hit.shape));
            if passable { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        ControlFlow::Continue(first)
    }

    /// Follows a ray through the surfaces that let it pass, with the medium between each two.
    fn trace_through_surfaces(
        &mut self,
        mut ray: Ray,
        mut interiors: Interiors,
        first: First,
    ) -> Option<Shadow> {
        let scene = self.scene;
        let mut shadow = Shadow { transmittance: Spectrum::ONE, is_shortcut: false };
        let end = ray.at(ray.far);
        let several = first.is_some_and(|(_, alone)| !alone);
        // Only a search for the nearest hit notices touching surfaces.
        let mut hit =
            if several { scene.geometry.closest(&ray) } else { first.map(|(hit, _)| hit) };
        loop {
            let contact = hit.map(|hit| Contact::new(scene, &mut interiors, &ray, hit));
            if let Some(contact) = contact.as_ref().filter(|contact| !contact.vanishes) {
                let Shadow { transmittance, is_shortcut } =
                    self.cross_surface(contact, ray.direction)?;
                shadow = Shadow {
                    transmittance: shadow.transmittance * transmittance,
                    is_shortcut: shadow.is_shortcut || is_shortcut,
                };
            }
            if let Some(medium_entry) = interiors.medium_entry(scene) {
                shadow.transmittance *= self.transmittance_in(
                    medium_entry,
                    &Ray { far: hit.map_or(ray.far, |hit| hit.distance), ..ray },
                );
                if shadow.transmittance.is_black() {
                    return None;
                }
            }
            let Some(contact) = contact else { return Some(shadow) };
            contact.cross(scene, &mut interiors, ray.direction);
            ray = continue_shadow_ray(&ray, &contact.point, end);
            hit = if several { scene.geometry.closest(&ray) } else { None };
        }
    }
}
