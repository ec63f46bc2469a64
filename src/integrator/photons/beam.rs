//! The beam estimate (Jarosz, Zwicker and Jensen 2008): all the photons along a ray through a medium at once.

use std::f32::consts::PI;

use glam::Vec3A;

use super::kernel::{Reservoir, count_trials, is_segment_clear};
use super::{Layer, Located, Maps, Photon};
use crate::bsdf::Passage;
use crate::geometry::Ray;
use crate::math::{Frame, Spectrum};
use crate::medium::Uniform;
use crate::phase::Phase;
use crate::sampler::warp;
use crate::scene::Scene;
use crate::walk::{Context, Defect, Technique, Walk};

/// A beam that leaves its surface more steeply than this cosine hugs the boundary for too long.
const MIN_COSINE: f32 = 0.3;
/// Beyond this optical depth, roulette ends a beam.
const ROULETTE_OPTICAL_DEPTH: f32 = 2.5;

/// A camera path that has just left a refracting surface into a uniform scattering medium.
pub struct Beam<'a> {
    walk: &'a Walk,
    /// The medium's coefficients.
    pub medium: Uniform,
    phase: &'a dyn Phase,
    /// Gives the distance along the ray's direction from the plane of that surface.
    depth_gradient: Vec3A,
}

impl<'a> Beam<'a> {
    /// The beam along the walk's ray, if it is such a path.
    #[inline]
    pub fn of(walk: &'a Walk, scene: &'a Scene) -> Option<Self> {
        let medium_entry = walk.interiors.medium_entry(scene)?;
        let event = walk.get_last_event().filter(|event| {
            event.passage == Some(Passage::Refractive) && event.origin == walk.ray.origin
        })?;
        let cosine = Some(event.normal.dot(walk.ray.direction))
            .filter(|cosine| cosine.abs() >= MIN_COSINE)?;
        Some(Self {
            walk,
            medium: medium_entry.uniform?,
            phase: medium_entry.medium.phase()?,
            depth_gradient: event.normal / cosine,
        })
    }

    /// The ray up to the next surface, or to where roulette ends it.
    pub fn reach(&self, context: &mut Context) -> Ray {
        let cut = (ROULETTE_OPTICAL_DEPTH + context.stream.next_depth())
            / self.medium.extinction.min_channel();
        let ray = Ray { far: cut.min(self.walk.ray.far), ..self.walk.ray };
        context.work.rays += 1;
        Ray { far: context.scene.geometry.closest(&ray).map_or(ray.far, |hit| hit.distance), ..ray }
    }
}

impl<P: Located + AsRef<Photon>> Maps<P> {
    /// The radiance that the photons within `radius` of `ray` scatter back along it, times the path's throughput.
    /// Each counts by its `get_mis_weight`, which is also given the phase function's value.
    ///
    /// The cylinder is sheared to start flush with the surface, so none of it lies outside the medium there. As in a
    /// ball, a photon counts only if it is visible from the axis, and the estimate is divided by the visible fraction of
    /// the cross-section at that photon.
    pub fn gather_beam(
        &self,
        beam: &Beam,
        ray: &Ray,
        layer: Layer,
        radius: f32,
        context: &mut Context,
        get_mis_weight: impl Fn(&P, f32) -> f32,
    ) -> Spectrum {
        let (walk, extinction) = (beam.walk, beam.medium.extinction);
        let scatterings_left = context.scene.max_depth.saturating_sub(walk.depth);
        let overhang = radius * (beam.depth_gradient.length_squared() - 1.0).max(0.0).sqrt();
        let axis = Ray::segment(ray.at(-overhang), ray.direction, ray.far + 2.0 * overhang);
        let (clearest, defect) = (extinction.min_channel(), context.stage.parts.defect);
        let attenuation = extinction * Defect::BeamTransmittance.select(defect, 0.7, 1.0);
        let mut stream = context.stream.aside();
        let mut reservoir = Reservoir::new(stream.next_1d());
        self.layers[layer].search_along(&axis, radius, |stored| {
            let photon = stored.as_ref();
            let distance = (photon.position() - ray.origin).dot(beam.depth_gradient);
            if (0.0..ray.far).contains(&distance) && photon.depth() < scatterings_left {
                let surviving = (attenuation * -distance
                    + (clearest * distance - ROULETTE_OPTICAL_DEPTH).max(0.0))
                .exp();
                let phase = beam.phase.eval(photon.prev().dot(ray.direction));
                let weight = photon.weight() * surviving * (phase * get_mis_weight(stored, phase));
                reservoir.add((photon.position(), distance), weight);
            }
        });
        let Some((position, distance)) = reservoir.selected else { return Spectrum::ZERO };
        // The axis point stays short of the surface that ends the ray, or rounding could put it behind that surface.
        let centre = ray.at(distance.min(ray.far - ray.slack(ray.far)).max(0.0));
        if !is_segment_clear(centre, position, context) {
            return Spectrum::ZERO;
        }
        let frame = Frame::around(ray.direction);
        let trial_count = count_trials(|| {
            let offset = frame.to_world((warp::disk(stream.next_2d()) * radius).extend(0.0).into());
            let sheared = offset - ray.direction * offset.dot(beam.depth_gradient);
            is_segment_clear(centre, centre + sheared, context)
        });
        let sum = reservoir.sum * trial_count * Defect::BeamSize.select(defect, 0.75, 1.0);
        let scattered = self.density(sum * extinction * beam.medium.albedo, PI * radius * radius);
        context.add_contribution(Technique::Photons, walk.throughput * scattered)
    }
}
