//! A thin pencil of rays through smooth refracting surfaces (Igehy 1999), for finding the one that meets a light.

use glam::Vec3A;

use super::contact::Contact;
use super::{Context, Interiors, Surface, Transport, Vertex, Walk};
use crate::bsdf::fresnel;
use crate::geometry::Ray;
use crate::math::Frame;

/// A ray, and how it moves as its first direction turns.
#[derive(Clone, Copy, Debug)]
pub struct RayDifferential {
    /// The ray after the last refraction.
    pub ray: Ray,
    /// Its change for a turn of one radian, along each tangent of the first direction.
    pub spread: [RayDerivatives; 2],
    /// How many refractions it has had.
    pub refractions: u32,
}

/// The derivatives of a ray.
#[derive(Clone, Copy, Debug)]
pub struct RayDerivatives {
    /// Of its origin.
    pub origin: Vec3A,
    /// Of its direction.
    pub direction: Vec3A,
}

impl Walk {
    /// Refracts the pencil that leaves `vertex` along the normal of `frame`, up to `max_refractions` times. It stops before any other
    /// surface, and where it passes `end`. Media and surfaces with null transmission do not count. Total reflection is an error, which holds
    /// that surface's normal on the far side.
    pub fn differential(
        &self,
        vertex: &Vertex,
        frame: &Frame,
        end: Option<Vec3A>,
        max_refractions: u32,
        context: &mut Context,
    ) -> Result<RayDifferential, Vec3A> {
        let mut interiors = self.interiors;
        if let Some(surface) =
            vertex.surface().filter(|surface| surface.is_crossed_by(frame.normal))
        {
            surface.contact.cross(context.scene, &mut interiors, frame.normal);
        }
        let mut differential = RayDifferential {
            ray: Ray::new(vertex.origin(frame.normal), frame.normal),
            spread: [frame.tangent, frame.bitangent]
                .map(|direction| RayDerivatives { origin: Vec3A::ZERO, direction }),
            refractions: 0,
        };
        while differential.refractions < max_refractions {
            let far = end.map_or(f32::INFINITY, |end| {
                (end - differential.ray.origin).dot(differential.ray.direction)
            });
            let next = next_surface(Ray { far, ..differential.ray }, &mut interiors, context);
            let Some(surface) = next.as_ref().and_then(Vertex::surface).filter(Surface::is_clear)
            else {
                break;
            };
            differential.refract(&surface)?;
            surface.contact.cross(context.scene, &mut interiors, differential.ray.direction);
        }
        Ok(differential)
    }
}

fn next_surface<'a>(
    mut ray: Ray,
    interiors: &mut Interiors,
    context: &mut Context<'a>,
) -> Option<Vertex<'a>> {
    let scene = context.scene;
    while ray.far > 0.0 {
        context.work.rays += 1;
        let contact = Contact::new(scene, interiors, &ray, scene.geometry.closest(&ray)?);
        if !contact.vanishes && scene.material(contact.hit.shape).null_transmission.is_none() {
            let interaction = contact.get_interaction(-ray.direction, context.stage);
            return Some(Vertex::on_surface(scene, interaction, &contact, Transport::Camera));
        }
        contact.pass(scene, interiors, &mut ray);
    }
    None
}

impl RayDifferential {
    fn refract(&mut self, surface: &Surface) -> Result<(), Vec3A> {
        let (direction, normal, ratio) =
            (self.ray.direction, surface.shading_normal(), 1.0 / surface.eta());
        let cosine = -direction.dot(normal);
        let fresnel::Interface { reflectance, refracted_cosine } =
            fresnel::dielectric(cosine, surface.eta());
        let next =
            fresnel::refract(-direction, normal, surface.eta(), refracted_cosine).normalize();
        if reflectance >= 1.0 || !surface.is_crossed_by(next) {
            return Err(-normal);
        }
        let distance = (surface.point().position - self.ray.origin).dot(direction);
        let moves = self.spread.map(|spread| {
            let aside = spread.origin + spread.direction * distance;
            aside - direction * (aside.dot(surface.facing()) / direction.dot(surface.facing()))
        });
        // The refracted direction is `ratio * direction + bend * normal`.
        let bend = ratio * cosine - refracted_cosine;
        for ((spread, origin), tilt) in
            self.spread.iter_mut().zip(moves).zip(surface.normal_changes(moves))
        {
            let cosine_change = -(spread.direction.dot(normal) + direction.dot(tilt));
            let bend_change = (ratio - ratio * ratio * cosine / refracted_cosine) * cosine_change;
            *spread = RayDerivatives {
                origin,
                direction: spread.direction * ratio + normal * bend_change + tilt * bend,
            };
        }
        self.ray = Ray::new(surface.point().leave(next), next);
        self.refractions += 1;
        Ok(())
    }
}
