//! What a ray meets at a hit: one surface, or several that touch and act as one.

use std::cmp::Reverse;
use std::ops::ControlFlow;

use arrayvec::ArrayVec;
use glam::Vec3A;

use super::interaction::{Interaction, SurfaceHit, flags};
use super::interiors::{Face, Interiors};
use super::{Context, Stage};
use crate::bsdf::Passage;
use crate::geometry::{Hit, Ray, SurfacePoint};
use crate::math::{Frame, Spectrum};
use crate::scene::{Boundary, Scene};
use crate::texture::TexturePoint;

/// The most faces that a contact lists. Where more touch, the interiors beyond are found by containment.
const MAX_FACE_COUNT: usize = 4;
/// The most touching surfaces among which the one that acts is chosen.
const MAX_GROUP_SIZE: usize = 64;

/// What a path crosses at once. It is plain data, so that a contact can be built in registers.
#[derive(Clone, Copy, Debug, Default)]
struct Faces([Face; MAX_FACE_COUNT], usize);

impl std::ops::Deref for Faces {
    type Target = [Face];

    #[inline]
    fn deref(&self) -> &[Face] {
        &self.0[..self.1]
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Contact {
    /// The surface that acts on the path.
    pub hit: Hit,
    /// Its point, with an offset that clears all the touching surfaces.
    pub point: SurfacePoint,
    /// What a path crosses if it goes through.
    faces: Faces,
    /// The index beyond over the index before.
    pub eta: f32,
    /// Whether the surface leaves light untouched here.
    pub vanishes: bool,
    /// Whether there are too many faces or interiors to list, so that those beyond are found by containment.
    overflows: bool,
}

/// Whether a shape's surface is invisible, or refracts between equal indices.
#[inline]
fn is_absent(scene: &Scene, shape: u32, eta: f32) -> bool {
    let passage = scene.material(shape).lobes.passage;
    passage == Passage::Invisible || (passage == Passage::Refractive && eta == 1.0)
}

/// Whether it lies in an interior of higher precedence.
#[inline]
fn is_overridden(scene: &Scene, shape: u32, sides: [&Interiors; 2]) -> bool {
    matches!(scene.shapes[shape as usize].boundary, Boundary::Owner(rank) if sides.iter().any(|side| side.overrides(scene, rank)))
}

impl Contact {
    /// Resolves a hit, and puts `interiors` right if they disagree with the side that it was made from.
    #[inline]
    pub fn new(scene: &Scene, interiors: &mut Interiors, ray: &Ray, hit: Hit) -> Self {
        let point = scene.geometry.surface(ray, &hit);
        if hit.contested {
            return Self::resolve(scene, interiors, ray, hit, point);
        }
        if matches!(scene.shapes[hit.shape as usize].boundary, Boundary::Sheet) {
            return Self::on_sheet(
                hit,
                point,
                scene.material(hit.shape).lobes.passage == Passage::Invisible,
            );
        }
        let face = Face { shape: hit.shape, entering: ray.direction.dot(point.normal) < 0.0 };
        let (eta, overridden) = match &scene.shapes[hit.shape as usize].boundary {
            // What lies beyond is stated, so the interiors need not be copied to find out.
            Boundary::Stated { ior, .. } => {
                interiors.cross(scene, &[face], false);
                let side = usize::from(face.entering);
                (ior.as_ref().map_or(1.0, |ior| ior[side] / ior[1 - side]), false)
            }
            _ if interiors.may_overflow(1) => {
                return Self::resolve(scene, interiors, ray, hit, point);
            }
            _ => {
                let beyond = interiors.look_beyond(scene, &[face]);
                (
                    beyond.region().ior / interiors.region().ior,
                    is_overridden(scene, hit.shape, [interiors, &beyond]),
                )
            }
        };
        Self::on_boundary(
            hit,
            point,
            face.entering,
            eta,
            overridden || is_absent(scene, hit.shape, eta),
        )
    }

    /// One surface that bounds nothing.
    #[inline(always)]
    pub fn on_sheet(hit: Hit, point: SurfacePoint, vanishes: bool) -> Self {
        Self { hit, point, faces: Faces::default(), eta: 1.0, vanishes, overflows: false }
    }

    /// One surface that bounds a region.
    #[inline(always)]
    pub fn on_boundary(
        hit: Hit,
        point: SurfacePoint,
        entering: bool,
        eta: f32,
        vanishes: bool,
    ) -> Self {
        let faces = Faces([Face { shape: hit.shape, entering }; MAX_FACE_COUNT], 1);
        Self { hit, point, faces, eta, vanishes, overflows: false }
    }

    /// The general case: finds the surfaces that touch the one that was hit, and picks the one that acts.
    #[cold]
    #[inline(never)]
    fn resolve(
        scene: &Scene,
        interiors: &mut Interiors,
        ray: &Ray,
        hit: Hit,
        first: SurfacePoint,
    ) -> Self {
        let inward = first.normal * first.normal.dot(ray.direction).signum();
        let mut group = Group::from_iter([(hit, first)]);
        if hit.contested {
            add_touching_surfaces(scene, ray, inward, &mut group);
        }
        // Where a closed shape touches itself, the path leaves and enters it at once, which changes nothing.
        let is_cancelled = |shape: u32| {
            matches!(scene.shapes[shape as usize].boundary, Boundary::Owner(_))
                && group.iter().filter(|(hit, _)| hit.shape == shape).count() > 1
        };
        let mut faces = Faces::default();
        let crossed = group.iter().filter(|(hit, _)| !is_cancelled(hit.shape));
        for (face, (hit, point)) in faces.0.iter_mut().zip(crossed) {
            *face = Face { shape: hit.shape, entering: point.normal.dot(inward) < 0.0 };
            faces.1 += 1;
        }
        let overflows = group.len() > MAX_FACE_COUNT || interiors.may_overflow(faces.len());
        let mut contact = Self { hit, point: first, faces, eta: 1.0, vanishes: false, overflows };
        let beyond = if overflows {
            let mut beyond = *interiors;
            contact.point = clear_group(first, &group);
            contact.cross(scene, &mut beyond, ray.direction);
            beyond
        } else {
            interiors.look_beyond(scene, &faces)
        };
        let eta = beyond.region().ior / interiors.region().ior;
        let vanishes = |shape| {
            is_absent(scene, shape, eta) || is_overridden(scene, shape, [interiors, &beyond])
        };

        // An emitter outranks the ceiling that it is set in, a floor the glass that stands on it, and that an invisible boundary.
        let precedence = |(hit, point): &&(Hit, SurfacePoint)| {
            let shape = &scene.shapes[hit.shape as usize];
            let shines_here = shape.first_light.is_some() && point.normal.dot(inward) < 0.0;
            let passage = scene.material(hit.shape).lobes.passage;
            (vanishes(hit.shape), passage, !shines_here, Reverse(hit.shape))
        };
        let (hit, point) = *group.iter().min_by_key(precedence).unwrap_or(&group[0]);
        Self {
            hit,
            point: clear_group(point, &group),
            eta,
            vanishes: vanishes(hit.shape),
            ..contact
        }
    }

    /// Takes `interiors` to the far side, for a ray that leaves in `direction`.
    #[inline]
    pub fn cross(&self, scene: &Scene, interiors: &mut Interiors, direction: Vec3A) {
        interiors.cross(scene, &self.faces, true);
        if self.overflows {
            interiors.relocate(scene, self.point.leave(direction));
        }
    }

    /// If the surface has null transmission: the probability that a path along `direction` goes straight through, and its tint.
    #[inline]
    pub fn null_transmission(&self, scene: &Scene, direction: Vec3A) -> Option<(f32, Spectrum)> {
        let null_transmission =
            scene.material(self.hit.shape).null_transmission.as_ref().filter(|_| !self.vanishes)?;
        Some(null_transmission(
            &self.get_texture_point(scene),
            direction.dot(self.point.shading_normal).abs().max(1e-7),
        ))
    }

    /// Decides whether a path along `direction` goes straight through, and if so returns its tint.
    #[inline]
    pub fn sample_passage(&self, direction: Vec3A, context: &mut Context) -> Option<Spectrum> {
        if self.vanishes {
            return Some(Spectrum::ONE);
        }
        let (probability, tint) = self.null_transmission(context.scene, direction)?;
        (context.stream.next_group().first < probability).then_some(tint)
    }

    /// Takes a ray and its interiors to the far side, unturned.
    #[inline]
    pub fn pass(&self, scene: &Scene, interiors: &mut Interiors, ray: &mut Ray) {
        self.cross(scene, interiors, ray.direction);
        *ray = self.point.continue_ray(ray);
    }

    /// Where its textures are looked up.
    #[inline]
    pub fn get_texture_point(&self, scene: &Scene) -> TexturePoint {
        TexturePoint {
            position: self.point.position,
            uv: scene.geometry.uv(&self.hit, &self.point),
        }
    }

    /// The vertex here of a path that comes from `prev`.
    #[inline(always)]
    pub fn get_interaction(&self, prev: Vec3A, stage: &Stage) -> Interaction {
        let outward = match stage.scene.material(self.hit.shape).follows_coordinates() {
            true => self.get_textured_frame(stage.scene),
            false => Frame::around(self.point.shading_normal),
        };
        let flags = stage.shape_entries[self.hit.shape as usize][0]
            & !(u32::from(self.vanishes) * flags::SMOOTH);
        Interaction::on_surface(
            &SurfaceHit { point: self.point, eta: self.eta, flags },
            outward,
            prev,
        )
    }

    #[inline(never)]
    fn get_textured_frame(&self, scene: &Scene) -> Frame {
        let derivatives = scene.geometry.derivatives(&self.hit, &self.point);
        scene.material(self.hit.shape).frame(
            &self.get_texture_point(scene),
            self.point.shading_normal,
            &derivatives,
        )
    }
}

/// Surfaces that touch at one point. The first is the one that was hit.
type Group = ArrayVec<(Hit, SurfacePoint), MAX_GROUP_SIZE>;

/// Probes along `inward` for the surfaces within rounding of the first of `group`.
fn add_touching_surfaces(scene: &Scene, ray: &Ray, inward: Vec3A, group: &mut Group) {
    let (geometry, (hit, first)) = (&scene.geometry, group[0]);
    let rounding = |shape: u32| {
        4.0 * f32::EPSILON * geometry.shape_bounds(shape).magnitude().dot(inward.abs())
    };
    let reach = ray.slack(hit.distance).max(4.0 * first.offset);
    let probe = Ray::segment(first.position - inward * reach, inward, 2.0 * reach);
    let _ = geometry.crossings(&probe, |other| {
        let is_closed = matches!(scene.shapes[other.shape as usize].boundary, Boundary::Owner(_));
        let is_known = |(known, point): &(Hit, SurfacePoint)| {
            known.shape == other.shape
                && (!is_closed
                    || (point.normal.dot(inward) < 0.0) == geometry.faces_front(&probe, &other))
        };
        if !group.is_full() && !group.iter().any(is_known) {
            let point = geometry.surface(&probe, &other);
            let gap = (point.position - first.position).dot(inward).abs();
            let tolerance =
                rounding(hit.shape) + rounding(other.shape) + 2.0 * f32::EPSILON * hit.distance;
            if gap <= tolerance + first.offset + point.offset
                && point.normal.dot(inward).abs() > 0.99
            {
                group.push((other, point));
            }
        }
        ControlFlow::Continue(())
    });
}

/// `point`, with offsets that clear every surface of `group`.
fn clear_group(mut point: SurfacePoint, group: &Group) -> SurfacePoint {
    for (_, other) in group {
        let height = (other.position - point.position).dot(point.normal);
        point.offset = point.offset.max(height.abs() + other.offset);
        for offset in other.spawn_offsets {
            let [back, front] = point.spawn_offsets;
            let offset = height + offset * other.normal.dot(point.normal).signum();
            point.spawn_offsets = [back.min(offset), front.max(offset)];
        }
    }
    point
}
