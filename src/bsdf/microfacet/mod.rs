//! Rough surfaces as a distribution of tiny smooth facets (Walter et al. 2007), sampled by the
//! facets that are visible (Heitz and d'Eon 2014).

mod beckmann;
mod compensation;
mod ggx;

pub use compensation::{Compensation, Compensations};
use glam::Vec3A;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::{fresnel, reflect};
use crate::error::require;
use crate::math::simd::{Float, Mask, Vector};
use crate::math::square;
use crate::plugin::{NonNegative, with_node};

/// The distribution of the facets' slopes.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Distribution {
    /// Trowbridge-Reitz, with long tails.
    #[default]
    Ggx,
    /// Gaussian slopes.
    Beckmann,
}

/// How hiding facets from one direction relates to hiding them from the other.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Masking {
    /// Not at all, as in Mitsuba.
    #[default]
    Separable,
    /// Through the facet's height, as in pbrt.
    Correlated,
}

/// The roughness alpha, not squared: one number, or two for the directions of u and v.
#[derive(Clone, Copy, Debug, JsonSchema)]
pub struct Alpha(#[schemars(with = "OneOrTwo")] pub [f32; 2]);

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum OneOrTwo {
    One(f32),
    Two([f32; 2]),
}

impl Serialize for Alpha {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let [u, v] = self.0;
        if u == v { OneOrTwo::One(u) } else { OneOrTwo::Two(self.0) }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Alpha {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        with_node(deserializer, |node| {
            let alpha: [NonNegative; 2] =
                if node.as_list().is_some() { node.read()? } else { [node.read()?; 2] };
            require(
                alpha.iter().all(|alpha| alpha.0 <= 10.0),
                "a roughness above 10 is not supported",
            )?;
            // A narrower lobe is lost in single precision.
            Ok(Self(alpha.map(|alpha| alpha.0.max(1e-4))))
        })
    }
}

/// The statistics of a rough surface.
#[derive(Clone, Copy, Debug)]
pub struct Roughness {
    alpha: [f32; 2],
    distribution: Distribution,
    masking: Masking,
}

impl Roughness {
    /// A surface with this roughness.
    pub fn new(alpha: Alpha, distribution: Distribution, masking: Masking) -> Self {
        Self { alpha: alpha.0, distribution, masking }
    }

    /// Whether the roughness depends on the direction.
    pub fn is_anisotropic(&self) -> bool {
        self.alpha[0] != self.alpha[1]
    }
}

/// The [`Roughness`] of each lane.
#[derive(Clone, Copy)]
pub struct Microfacets<F: Float> {
    stretch: F::Vector,
    is_beckmann: F::Mask,
    is_correlated: F::Mask,
}

/// The one facet that links two directions, before its Fresnel factor. Without such a facet, its value and densities are 0.
#[derive(Clone, Copy, Debug)]
pub struct Link<F> {
    /// The cosine between `prev` and the facet.
    pub cosine: F,
    /// The BSDF times the cosine of `next`.
    pub value: F,
    /// The density of reaching `next` by way of a visible facet.
    pub density: F,
    /// The same from `next` to `prev`.
    pub reverse_density: F,
}

impl<F: Float> Microfacets<F> {
    /// Calls `get_roughness` with the index of each lane.
    #[inline(always)]
    pub fn gather<'a>(get_roughness: impl Fn(usize) -> &'a Roughness) -> Self {
        Self {
            stretch: Vector::new(
                F::from_fn(|lane| get_roughness(lane).alpha[0]),
                F::from_fn(|lane| get_roughness(lane).alpha[1]),
                1.0.into(),
            ),
            is_beckmann: Mask::from_fn(|lane| {
                matches!(get_roughness(lane).distribution, Distribution::Beckmann)
            }),
            is_correlated: Mask::from_fn(|lane| {
                matches!(get_roughness(lane).masking, Masking::Correlated)
            }),
        }
    }

    /// The normal of a facet, in proportion to the area that it shows to `prev`.
    #[inline(always)]
    pub fn visible_normal(&self, prev: F::Vector, square: [F; 2]) -> F::Vector {
        // Stretching the surface to roughness 1 leaves one shape to sample for each distribution.
        let view = (prev * self.stretch).normalize();
        let mut normal = ggx::visible_normal(view, square);
        if self.is_beckmann.any() {
            let [x, y, z] = F::gather(self.is_beckmann, |lane| {
                beckmann::visible_normal(
                    view.lane(lane),
                    [square[0].lane(lane), square[1].lane(lane)].into(),
                )
                .to_array()
            });
            normal = Vector::select(self.is_beckmann, Vector::new(x, y, z), normal);
        }
        let normal = (normal * self.stretch).normalize();
        Vector::select(normal.z().simd_is_finite(), normal, Vec3A::Z.into())
    }

    /// The facet that reflects `prev` into `next`, if both are above the surface.
    #[inline(always)]
    pub fn reflection(&self, prev: F::Vector, next: F::Vector) -> Link<F> {
        self.link(
            prev,
            next,
            (prev + next).normalize(),
            F::select(next.z().simd_gt(0.0), 0.25, 0.0),
        )
    }

    /// The facet that reflects or refracts `prev` into `next`, by the side that `next` is on.
    #[inline(always)]
    pub fn reflection_or_refraction(&self, prev: F::Vector, next: F::Vector, eta: F) -> Link<F> {
        let is_reflection = next.z().simd_gt(0.0);
        let eta = F::select(is_reflection, 1.0, eta);
        let bisector = prev + next * eta;
        let normal = bisector.normalize() * bisector.z().sign();
        let (before, after) = (prev.dot(normal), -next.dot(normal));
        let is_refraction = next.z().simd_lt(0.0) & before.simd_gt(0.0) & after.simd_gt(0.0);
        let jacobian =
            F::select(is_refraction, square(eta) * before * after / bisector.dot(bisector), 0.0);
        let link = self.link(prev, next, normal, F::select(is_reflection, 0.25, jacobian));
        Link { reverse_density: link.reverse_density / square(eta), ..link }
    }

    /// Draws where a visible facet of a dielectric sends `prev`, and says whether that is the right side of the surface.
    #[inline(always)]
    pub fn scatter(
        &self,
        prev: F::Vector,
        eta: F,
        square: [F; 2],
        choice: F,
    ) -> (F::Vector, F::Mask) {
        let normal = self.visible_normal(prev, square);
        let interface = fresnel::dielectric(prev.dot(normal).max(0.0), eta);
        let is_reflection = choice.simd_lt(interface.reflectance);
        let refracted = fresnel::refract(prev, normal, eta, interface.refracted_cosine);
        let next = Vector::select(is_reflection, reflect(prev, normal), refracted);
        (next, F::select(is_reflection, next.z(), -next.z()).simd_gt(0.0))
    }

    /// `jacobian` is the facet's cosine to `prev` times the Jacobian from `next` to the facet's normal.
    #[inline(always)]
    fn link(&self, prev: F::Vector, next: F::Vector, normal: F::Vector, jacobian: F) -> Link<F> {
        let (alpha_u, alpha_v) = (self.stretch.x(), self.stretch.y());
        let unstretched: F::Vector =
            Vector::new(normal.x() / alpha_u, normal.y() / alpha_v, normal.z());
        let mut distribution = ggx::normals(unstretched);
        if self.is_beckmann.any() {
            distribution =
                F::select(self.is_beckmann, beckmann::normals(unstretched), distribution);
        }
        let facets = distribution * jacobian / (alpha_u * alpha_v);
        let (lambda_before, lambda_after) = (self.lambda(prev), self.lambda(next));
        let density = facets / ((lambda_before + 1.0) * prev.z());
        let exists = density.simd_gt(0.0) & lambda_after.simd_is_finite();
        Link {
            cosine: F::select(exists, prev.dot(normal), 1.0),
            value: F::select(exists, density * self.shadowing(lambda_before, lambda_after), 0.0),
            density: F::select(exists, density, 0.0),
            reverse_density: F::select(
                exists,
                facets / ((lambda_after + 1.0) * next.z().abs()),
                0.0,
            ),
        }
    }

    #[inline(always)]
    fn shadowing(&self, lambda_before: F, lambda_after: F) -> F {
        let visible = F::select(self.is_correlated, lambda_before + 1.0, 1.0);
        visible / (visible + lambda_after)
    }

    /// Smith's Lambda: the area of the facets that face away from `direction`, over the visible area.
    #[inline(always)]
    fn lambda(&self, direction: F::Vector) -> F {
        let view = direction * self.stretch;
        let tangent_squared = (square(view.x()) + square(view.y())) / square(view.z());
        if !self.is_beckmann.any() {
            return ggx::lambda(tangent_squared);
        }
        let [tabulated] =
            F::gather(self.is_beckmann, |lane| [beckmann::lambda(tangent_squared.lane(lane))]);
        F::select(self.is_beckmann, tabulated, ggx::lambda(tangent_squared))
    }
}

impl Microfacets<f32> {
    /// The fraction of the facets visible from `prev` that `next` sees too.
    #[inline]
    fn unshadowed(&self, prev: Vec3A, next: Vec3A) -> f32 {
        self.shadowing(self.lambda(prev), self.lambda(next))
    }

    /// The fraction of what the facet with this `normal` reflects from `prev` that meets no other facet.
    pub(super) fn get_unshadowed_reflection(&self, prev: Vec3A, normal: Vec3A) -> f32 {
        let next = reflect(prev, normal);
        if next.z > 0.0 { self.unshadowed(prev, next) } else { 0.0 }
    }

    /// The fraction of all light from `prev` that it refracts and that meets no other, and its reflectance.
    pub(super) fn get_unshadowed_refraction(
        &self,
        prev: Vec3A,
        normal: Vec3A,
        eta: f32,
    ) -> (f32, f32) {
        let fresnel::Interface { reflectance, refracted_cosine } =
            fresnel::dielectric(prev.dot(normal).max(0.0), eta);
        let next = fresnel::refract(prev, normal, eta, refracted_cosine);
        let escaping = if next.z < 0.0 { self.unshadowed(prev, next) } else { 0.0 };
        ((1.0 - reflectance) * escaping, reflectance)
    }
}
