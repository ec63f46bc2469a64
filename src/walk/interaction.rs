//! The geometry of a path's vertex, and the factors that turn a BSDF's local flow of power into radiance or importance.

use glam::Vec3A;

use super::Transport;
use crate::bsdf::{BsdfSample, Passage};
use crate::geometry::{PrecisePoint, Ray, SurfacePoint};
use crate::light::Receiver;
use crate::math::simd::{Float, Layout, Uint, Vector, record};
use crate::math::{Frame, renormalize, square};
use crate::scene::{Boundary, Material, Shape};

/// The bits of [`Interaction::flags`].
pub(super) mod flags {
    pub const SURFACE: u32 = 1;
    /// It has a lobe that is not a delta.
    pub const SMOOTH: u32 = 1 << 1;
    pub const OPAQUE: u32 = 1 << 2;
    pub const REFRACTIVE: u32 = 1 << 3;
    pub const INVISIBLE: u32 = 1 << 4;
    /// Its material has `shadows = false`.
    pub const NO_SHADOWS: u32 = 1 << 5;
    /// Its smooth lobes count as delta ones.
    pub const FOLLOWED_ONLY: u32 = 1 << 6;
    /// The path came from the side that the shading normal points to.
    pub const FRONT: u32 = 1 << 7;
    /// It is in a medium that no shadow ray can leave.
    pub const SEALED: u32 = 1 << 8;
    /// Its shape bounds no region.
    pub const SHEET: u32 = 1 << 9;
    pub const EMITS: u32 = 1 << 10;
    /// Shadow rays get past its shape somewhere.
    pub const PASSABLE: u32 = 1 << 11;
    /// Its material may let a path go straight through, or turns its shading frame by textures.
    pub const MASKED: u32 = 1 << 12;
    pub const TEXTURED_FRAME: u32 = 1 << 13;
}

/// The flags of a vertex on `shape`, which has this `material`.
pub(super) fn get_shape_flags(shape: &Shape, material: &Material) -> u32 {
    let passage = match material.lobes.passage {
        Passage::Opaque => flags::OPAQUE,
        Passage::Translucent => 0,
        Passage::Refractive => flags::REFRACTIVE,
        Passage::Invisible => flags::INVISIBLE,
    };
    let conditions = [
        (material.lobes.smooth, flags::SMOOTH),
        (!material.shadows, flags::NO_SHADOWS),
        (material.followed_only, flags::FOLLOWED_ONLY),
        (matches!(shape.boundary, Boundary::Sheet), flags::SHEET),
        (shape.first_light.is_some(), flags::EMITS),
        (shape.passable, flags::PASSABLE),
        (material.null_transmission.is_some(), flags::MASKED),
        (material.follows_coordinates(), flags::TEXTURED_FRAME),
    ];
    conditions
        .into_iter()
        .fold(flags::SURFACE | passage, |all, (holds, flag)| all | (u32::from(holds) * flag))
}

/// How light crosses a vertex with these flags, or nothing in a medium.
#[inline(always)]
pub(super) fn get_passage(bits: u32) -> Option<Passage> {
    (bits & flags::SURFACE != 0).then_some(
        match bits & (flags::OPAQUE | flags::REFRACTIVE | flags::INVISIBLE) {
            flags::OPAQUE => Passage::Opaque,
            flags::REFRACTIVE => Passage::Refractive,
            flags::INVISIBLE => Passage::Invisible,
            _ => Passage::Translucent,
        },
    )
}

/// What an [`Interaction`] needs of a [`Contact`](super::contact::Contact).
#[derive(Clone, Copy, Debug)]
pub(super) struct SurfaceHit<F: Layout = f32> {
    pub point: SurfacePoint<F>,
    pub eta: F,
    pub flags: F::Uint,
}

/// A point of a path, on a surface or in a medium.
#[derive(Clone, Copy, Debug)]
pub struct Interaction<F: Layout = f32> {
    /// Where it is.
    pub position: F::Vector,
    /// The direction back along the path.
    pub prev: F::Vector,
    /// In a medium, the exact position minus `position`.
    residual: F::Vector,
    /// The geometric normal on the side that the path came from, or zero in a medium.
    pub facing: F::Vector,
    /// The distances along `facing` at which reflected and transmitted rays start.
    reflection_offset: F,
    transmission_offset: F,
    /// The shading frame, turned so that the path comes from above. In a medium its z axis is the direction of travel.
    pub(super) frame: Frame<F>,
    pub(super) local_prev: F::Vector,
    /// The index beyond the surface over the index before it.
    pub(super) eta: F,
    /// The same as the shading frame has it. At a grazing angle the two may differ.
    pub(super) shading_eta: F,
    pub(super) flags: F::Uint,
}
record!(Interaction: position, prev, residual, facing, reflection_offset, transmission_offset, frame, local_prev, eta, shading_eta, flags);

impl<F: Float> Interaction<F> {
    /// `outward` is the shading frame on the front of the surface.
    #[inline(always)]
    pub(super) fn on_surface(hit: &SurfaceHit<F>, outward: Frame<F>, prev: F::Vector) -> Self {
        let SurfacePoint { position, normal, spawn_offsets: [back_offset, front_offset], .. } =
            hit.point;
        let local = outward.to_local(prev);
        let (side, true_side) = (local.z().sign(), prev.dot(normal).sign());
        let is_outside = true_side.simd_gt(0.0);
        Self {
            position,
            prev,
            residual: Vec3A::ZERO.into(),
            facing: normal * true_side,
            reflection_offset: F::select(is_outside, front_offset, -back_offset),
            transmission_offset: F::select(is_outside, back_offset, -front_offset),
            frame: Frame {
                tangent: outward.tangent,
                bitangent: outward.bitangent * side,
                normal: outward.normal * side,
            },
            local_prev: Vector::new(local.x(), local.y() * side, local.z().abs().max(1e-7)),
            eta: hit.eta,
            shading_eta: F::select(side.simd_eq(true_side), hit.eta, hit.eta.recip()),
            flags: hit.flags | Uint::select(side.simd_gt(0.0), flags::FRONT, 0),
        }
    }

    /// The collision at `distance` along `ray`. `flags` may have [`flags::SEALED`].
    #[inline(always)]
    pub(super) fn in_medium(ray: &Ray<F>, distance: F, flags: F::Uint) -> Self {
        let PrecisePoint { position, residual } = ray.precise_at(distance);
        Self {
            position,
            prev: -ray.direction,
            residual,
            facing: Vec3A::ZERO.into(),
            reflection_offset: 0.0.into(),
            transmission_offset: 0.0.into(),
            frame: Frame::around(ray.direction),
            local_prev: Vec3A::NEG_Z.into(),
            eta: 1.0.into(),
            shading_eta: 1.0.into(),
            flags: flags | flags::SMOOTH.into(),
        }
    }

    /// Whether it spreads light over a range of directions, so that paths can be joined at it.
    #[inline(always)]
    pub fn is_smooth(&self) -> F::Mask {
        self.flags.has_any(flags::SMOOTH)
    }

    /// Whether it is on a surface.
    #[inline(always)]
    pub fn is_on_surface(&self) -> F::Mask {
        self.flags.has_any(flags::SURFACE)
    }

    /// Whether it is on a surface that refracts.
    #[inline(always)]
    pub fn is_refractive(&self) -> F::Mask {
        self.flags.has_any(flags::REFRACTIVE)
    }

    /// Whether shadow rays go straight through it, although it turns paths.
    #[inline(always)]
    pub fn is_ignored_by_shadows(&self, straight_shadows: bool) -> F::Mask {
        self.flags.has_any(flags::NO_SHADOWS | (u32::from(straight_shadows) * flags::REFRACTIVE))
    }

    /// Whether a path that leaves towards `next` goes through a surface.
    #[inline(always)]
    pub fn is_crossed_by(&self, next: F::Vector) -> F::Mask {
        next.dot(self.facing).simd_lt(0.0)
    }

    /// How lights see it.
    #[inline(always)]
    pub fn receiver(&self) -> Receiver<F> {
        let normal =
            Vector::select(self.flags.has_any(flags::OPAQUE), self.facing, Vec3A::ZERO.into());
        Receiver { position: self.position, normal }
    }

    /// Where a ray towards `next` starts.
    #[inline(always)]
    pub fn spawn_point(&self, next: F::Vector) -> PrecisePoint<F> {
        let offset =
            F::select(self.is_crossed_by(next), self.transmission_offset, self.reflection_offset);
        PrecisePoint::from_sum(self.position, self.residual + self.facing * offset)
    }

    /// What a BSDF's flow of power must be multiplied by for this direction of transport (Veach 1997, chapter 5).
    #[inline(always)]
    pub(super) fn get_adjoint_factor(
        &self,
        transport: Transport,
        next: F::Vector,
        local_next: F::Vector,
    ) -> F {
        // Only the true surface decides which side a path is on, whatever the shading normal says.
        let cosine = next.dot(self.facing);
        let is_transmission = cosine.simd_lt(0.0);
        let is_possible =
            cosine.simd_gt(0.0) | (is_transmission & !self.flags.has_any(flags::OPAQUE));
        let index_squared = F::select(is_transmission, square(self.eta), 1.0);
        let factor = match transport {
            Transport::Camera => index_squared.recip(),
            Transport::Light => {
                let shading_index_squared =
                    F::select(local_next.z().simd_lt(0.0), square(self.shading_eta), 1.0);
                let tilt =
                    self.local_prev.z() * cosine / (local_next.z() * self.prev.dot(self.facing));
                F::select(
                    tilt.simd_is_finite(),
                    tilt.abs() * index_squared / shading_index_squared,
                    0.0,
                )
            }
        };
        F::select(self.is_on_surface(), F::select(is_possible, factor, 0.0), 1.0)
    }

    /// Takes a sample from the shading frame to the world, with what a path's throughput is multiplied by.
    #[inline(always)]
    pub(super) fn to_world(self, local: BsdfSample<F>, transport: Transport) -> BsdfSample<F> {
        let next = renormalize(self.frame.to_world(local.next));
        let weight = local.weight * self.get_adjoint_factor(transport, next, local.next);
        let density = F::select(self.flags.has_any(flags::FOLLOWED_ONLY), -1.0, local.density);
        BsdfSample {
            next,
            weight,
            density: F::select(local.is_valid() & weight.max_channel().simd_gt(0.0), density, 0.0),
        }
    }
}
