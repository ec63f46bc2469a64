//! What photons do at an `opaque-translucent` surface: they refract in and walk through the interior. Where
//! one gets out again it is left on the surface, and forgets its direction.

use std::f32::consts::FRAC_1_PI;

use super::Photon;
use crate::bsdf::{Sample, fresnel};
use crate::math::{Frame, Spectrum, square};
use crate::sampler::{Density, warp};
use crate::walk::{Context, Surface, Vertex, Walk};

/// How a photon left such a surface.
pub(super) struct Crossing {
    pub density: Density,
    /// Whether it is inside now.
    pub beneath: bool,
}

/// Scatters a photon from either side. `emerge` receives it if it comes out.
pub(super) fn scatter(
    walk: &mut Walk,
    vertex: &Vertex,
    surface: &Surface,
    context: &mut Context,
    emerge: impl FnOnce(Photon),
) -> Option<Crossing> {
    let (normal, eta, prev) = (surface.facing(), surface.eta(), vertex.prev);
    let interface = fresnel::dielectric(normal.dot(prev), eta);
    let choice = context.stream.next_1d();
    let (next, weight, beneath) = if normal.dot(surface.point().normal) > 0.0 {
        let admitted =
            surface.material.bsdf.admitted(&surface.site()) * (1.0 - interface.reflectance);
        let probability = admitted.mean();
        if choice >= probability {
            walk.throughput /= 1.0 - probability;
            return Some(Crossing { density: walk.scatter(vertex, context)?, beneath: false });
        }
        (
            fresnel::refract(prev, normal, eta, interface.refracted_cosine),
            admitted / probability,
            true,
        )
    } else if choice < interface.reflectance {
        ((-prev).reflect(normal), Spectrum::ONE, true)
    } else {
        emerge(Photon::new(vertex.origin(-normal), walk.throughput, -normal, -normal, walk.depth));
        let local = warp::cosine_hemisphere(context.stream.next_2d());
        let weight = Spectrum::splat(get_exit_radiance(1.0 / eta, local.z) / FRAC_1_PI);
        (Frame::around(-normal).to_world(local), weight, false)
    };
    // No camera path can follow it this way, so it counts as scattered whatever the lobe.
    let density = Density::Smooth(FRAC_1_PI);
    let sample = Sample { next: next.normalize(), weight, density };
    walk.follow(vertex, &sample, context).then_some(Crossing { density, beneath })
}

/// The radiance, at this `cosine`, of a unit of power that emerges from a unit of area. It fades towards the
/// horizon just as the mirror reflection grows, so that a white object vanishes in a furnace.
#[inline]
pub(super) fn get_exit_radiance(eta: f32, cosine: f32) -> f32 {
    // Equal steps of the squared cosine carry equal power, and equal steps of its root resolve the horizon.
    const STEPS: usize = 8;
    let transmitted = |cosine: f32| 1.0 - fresnel::dielectric(cosine, eta).reflectance;
    let roots = (0..STEPS).map(|step| (step as f32 + 0.5) / STEPS as f32);
    let (sum, total) = roots.fold((0.0, 0.0), |(sum, total), root| {
        (sum + transmitted(square(root)) * root.powi(3), total + root.powi(3))
    });
    if sum > 0.0 { FRAC_1_PI * transmitted(cosine) * total / sum } else { 0.0 }
}
