//! One path's vertex with its BSDF or phase function, in world space.

use std::cell::Cell;
use std::ops::Deref;

use glam::Vec3A;

use super::contact::Contact;
use super::interaction::{Interaction, flags};
use super::{Context, Stage, Transport, Walk};
use crate::bsdf::{BsdfSample, Evaluation, Passage, Sample, Site};
use crate::geometry::{Hit, Ray, SurfacePoint};
use crate::math::simd::Float;
use crate::math::{Counter, Rgb, Spectrum, derive_key};
use crate::phase::Phase;
use crate::sampler::{Density, Stream, warp};
use crate::scene::{Material, Scene};
use crate::texture::{Lookup, Texture, TexturePoint};

/// A point of a path. Its position and directions are those of its [`Interaction`].
#[derive(Clone)]
pub struct Vertex<'a> {
    interaction: Interaction,
    scatterer: Scatterer<'a>,
    transport: Transport,
}

#[derive(Clone)]
#[allow(clippy::large_enum_variant)] // A vertex lives on the stack: the hot loop never allocates.
enum Scatterer<'a> {
    Surface(&'a Material, TextureCache<'a>),
    /// The walk's throughput already has the medium's albedo.
    Medium(&'a dyn Phase),
}

impl Deref for Vertex<'_> {
    type Target = Interaction;

    #[inline(always)]
    fn deref(&self) -> &Interaction {
        &self.interaction
    }
}

/// A vertex with the path that reached it. It borrows nothing and is `Send` and `Sync`, so another pixel or pass can use it.
#[derive(Clone, Copy, Debug)]
pub struct StoredVertex {
    /// The path, before it scatters.
    pub walk: Walk,
    interaction: Interaction,
    contact: Option<Contact>,
}

impl StoredVertex {
    /// Stores `vertex`, at which `walk` is.
    #[inline]
    pub fn new(walk: &Walk, vertex: &Vertex) -> Self {
        Self {
            walk: *walk,
            interaction: vertex.interaction,
            contact: vertex.surface().map(|surface| *surface.contact),
        }
    }

    /// The vertex again, in the `scene` that it is from.
    #[inline]
    pub fn restore<'a>(&self, scene: &'a Scene) -> Vertex<'a> {
        Vertex::new(scene, self.interaction, self.contact.as_ref(), &self.walk)
    }
}

impl Deref for StoredVertex {
    type Target = Interaction;

    #[inline(always)]
    fn deref(&self) -> &Interaction {
        &self.interaction
    }
}

/// The textures at one contact. The last few are kept by address, so that each is evaluated once a hit.
#[derive(Clone)]
struct TextureCache<'a> {
    scene: &'a Scene,
    contact: Contact,
    entries: [Cell<(usize, [f32; 3])>; 3],
}

impl Lookup for TextureCache<'_> {
    fn lookup(&self, texture: &dyn Texture) -> Rgb {
        let address = std::ptr::from_ref(texture).addr();
        let entry = self
            .entries
            .iter()
            .find(|entry| [address, 0].contains(&entry.get().0))
            .unwrap_or(&self.entries[0]);
        if entry.get().0 != address {
            entry.set((
                address,
                texture.eval(&self.contact.get_texture_point(self.scene)).to_array(),
            ));
        }
        entry.get().1.into()
    }
}

/// A surface, as one path sees it.
#[derive(Clone, Copy)]
pub struct Surface<'v> {
    /// What it is made of.
    pub material: &'v Material,
    pub(super) contact: &'v Contact,
    interaction: &'v Interaction,
    textures: &'v TextureCache<'v>,
}

impl<'v> Surface<'v> {
    /// The hit.
    #[inline]
    pub fn hit(&self) -> &'v Hit {
        &self.contact.hit
    }

    /// Its geometry.
    #[inline]
    pub fn point(&self) -> &'v SurfacePoint {
        &self.contact.point
    }

    /// The geometric normal, on the side that the path came from.
    #[inline]
    pub fn facing(&self) -> Vec3A {
        self.interaction.facing
    }

    /// The shading normal, on the side that the path came from.
    #[inline]
    pub fn shading_normal(&self) -> Vec3A {
        self.interaction.frame.normal
    }

    /// How the [`shading_normal`](Self::shading_normal) changes with each of two moves along the surface, to first order.
    pub fn normal_changes(&self, moves: [Vec3A; 2]) -> [Vec3A; 2] {
        let (Contact { hit, point, .. }, geometry) = (self.contact, &self.textures.scene.geometry);
        let derivatives = geometry.derivatives(hit, point);
        let at = || TexturePoint { position: point.position, uv: geometry.uv(hit, point) };
        let [by_u, by_v] = self.material.normal_derivatives(at, point.shading_normal, &derivatives);
        let (side, area) = (
            if self.site().front { 1.0 } else { -1.0 },
            derivatives.dpdu.cross(derivatives.dpdv).dot(point.normal),
        );
        moves.map(|shift| {
            let (u, v) = (shift.cross(derivatives.dpdv), derivatives.dpdu.cross(shift));
            (by_u * u.dot(point.normal) + by_v * v.dot(point.normal)) * (side / area)
        })
    }

    /// Whether it only refracts and reflects exactly, here as its true normal says.
    #[inline]
    pub fn is_clear(&self) -> bool {
        let Material { lobes, followed_only, shadows, null_transmission, .. } = self.material;
        let polished = lobes.passage == Passage::Refractive && !lobes.smooth && !followed_only;
        polished
            && *shadows
            && null_transmission.is_none()
            && self.interaction.shading_eta == self.contact.eta
    }

    /// The index beyond the surface over the index before it.
    #[inline]
    pub fn eta(&self) -> f32 {
        self.contact.eta
    }

    /// Whether a path that leaves towards `next` goes through the surface.
    #[inline]
    pub fn is_crossed_by(&self, next: Vec3A) -> bool {
        self.interaction.is_crossed_by(next)
    }

    /// What its BSDF is asked with.
    #[inline]
    pub fn site(&self) -> Site<'v> {
        Site {
            eta: self.interaction.shading_eta,
            front: self.interaction.flags & flags::FRONT != 0,
            place: self.textures,
        }
    }
}

impl<'a> Vertex<'a> {
    /// The vertex of `walk` at `contact`, or without one in its medium.
    #[inline(always)]
    pub(super) fn new(
        scene: &'a Scene,
        interaction: Interaction,
        contact: Option<&Contact>,
        walk: &Walk,
    ) -> Self {
        if let Some(contact) = contact {
            return Self::on_surface(scene, interaction, contact, walk.transport);
        }
        let phase =
            walk.interiors.medium_entry(scene).and_then(|medium_entry| medium_entry.medium.phase());
        let scatterer =
            Scatterer::Medium(phase.expect("a path collides only in a medium that scatters"));
        Self { interaction, scatterer, transport: walk.transport }
    }

    #[inline(always)]
    pub(super) fn on_surface(
        scene: &'a Scene,
        interaction: Interaction,
        &contact: &Contact,
        transport: Transport,
    ) -> Self {
        let textures = TextureCache { scene, contact, entries: Default::default() };
        Self {
            interaction,
            scatterer: Scatterer::Surface(scene.material(contact.hit.shape), textures),
            transport,
        }
    }

    /// The surface, unless this is in a medium.
    #[inline(always)]
    pub fn surface(&self) -> Option<Surface<'_>> {
        match &self.scatterer {
            Scatterer::Surface(material, textures) => Some(Surface {
                material,
                contact: &textures.contact,
                interaction: &self.interaction,
                textures,
            }),
            Scatterer::Medium(_) => None,
        }
    }

    /// The phase function, unless this is on a surface.
    #[inline]
    pub fn phase(&self) -> Option<&'a dyn Phase> {
        match self.scatterer {
            Scatterer::Medium(phase) => Some(phase),
            Scatterer::Surface(..) => None,
        }
    }

    /// A single-precision point from which a ray towards `next` does not hit the surface here.
    #[inline]
    pub fn origin(&self, next: Vec3A) -> Vec3A {
        self.surface().map_or(self.position, |surface| surface.contact.point.leave(next))
    }

    /// The ray to `end`, which lies in `direction`, or without one for ever along `direction`.
    #[inline]
    pub fn ray_to(&self, direction: Vec3A, end: Option<Vec3A>) -> Option<Ray> {
        Ray::towards(self.spawn_point(direction), direction, end)
    }

    /// What a path's throughput is multiplied by, per steradian, if it goes on towards `next`; and the densities.
    #[inline(always)]
    pub fn eval(&self, next: Vec3A) -> Evaluation {
        let local_next = self.frame.to_local(next);
        let flow = self.eval_local(local_next);
        Evaluation {
            value: flow.value * self.get_adjoint_factor(self.transport, next, local_next),
            ..flow
        }
    }

    #[inline(always)]
    pub(super) fn eval_local(&self, next: Vec3A) -> Evaluation {
        match &self.scatterer {
            Scatterer::Medium(phase) => evaluate_phase(phase.eval(next.z)),
            Scatterer::Surface(material, textures) => {
                Counter::BsdfCalls.add(1);
                material.bsdf.eval(&self.get_site(textures), self.local_prev, next)
            }
        }
    }

    /// Draws the direction in which a path goes on, with what its throughput is multiplied by.
    #[inline]
    pub fn sample(&self, stream: &mut Stream) -> Option<Sample> {
        self.to_world(self.sample_local(stream), self.transport).to_option()
    }

    #[inline(always)]
    pub(super) fn sample_local(&self, stream: &mut Stream) -> BsdfSample {
        match &self.scatterer {
            Scatterer::Medium(phase) => {
                let square = stream.next_2d();
                let cosine = phase.sample(square.x);
                build_phase_sample(cosine, phase.eval(cosine), square.y)
            }
            Scatterer::Surface(material, textures) => {
                Counter::BsdfCalls.add(1);
                material.bsdf.sample(&self.get_site(textures), self.local_prev, stream).into()
            }
        }
    }

    /// Visits every delta lobe, each as if chosen with certainty.
    #[inline]
    pub fn delta_lobes(&self, mut visit: impl FnMut(Sample)) {
        match self.surface() {
            Some(surface) if surface.contact.vanishes => visit(Sample {
                next: -self.prev,
                weight: Spectrum::ONE,
                density: Density::Delta(1.0),
            }),
            // Such lobes cannot be listed, so one draw stands for them all. The vertex is its seed.
            Some(surface) if surface.material.followed_only => {
                let numbers =
                    [self.position, self.prev].into_iter().flat_map(|vector| vector.to_array());
                let key = numbers.fold(0, |key, number| derive_key(key, number.to_bits().into()));
                if let Some(sample) = self.sample(&mut Stream::independent(key)) {
                    visit(sample);
                }
            }
            Some(surface) if surface.material.lobes.delta => surface.material.bsdf.delta_lobes(
                &surface.site(),
                self.local_prev,
                &mut |next, weight| {
                    self.to_world(BsdfSample::delta(next, weight, 1.0), self.transport)
                        .to_option()
                        .map(&mut visit);
                },
            ),
            _ => {}
        }
    }

    #[inline(always)]
    fn get_site<'v>(&self, textures: &'v TextureCache) -> Site<'v> {
        Site { eta: self.shading_eta, front: self.flags & flags::FRONT != 0, place: textures }
    }
}

/// The evaluation of a phase function whose value is `density`.
#[inline(always)]
pub(super) fn evaluate_phase<F: Float>(density: F) -> Evaluation<F> {
    Evaluation { value: Spectrum::splat(density), density, reverse_density: density }
}

/// The sample of a phase function that has drawn `cosine`, where its value is `density`.
#[inline(always)]
pub(super) fn build_phase_sample<F: Float>(cosine: F, density: F, turns: F) -> BsdfSample<F> {
    BsdfSample {
        next: warp::direction(cosine, turns),
        weight: Spectrum::splat(1.0.into()),
        density: density.max(f32::MIN_POSITIVE),
    }
}

impl Walk {
    /// Its vertex at `contact`.
    #[inline(always)]
    pub(super) fn create_surface_vertex<'a>(
        &self,
        contact: &Contact,
        context: &Context<'a>,
    ) -> Vertex<'a> {
        Vertex::new(
            context.scene,
            contact.get_interaction(-self.ray.direction, context.stage),
            Some(contact),
            self,
        )
    }

    /// Its vertex at a collision `distance` along its ray.
    #[inline]
    pub(super) fn create_medium_vertex<'a>(&self, distance: f32, stage: &Stage<'a>) -> Vertex<'a> {
        let interaction = Interaction::in_medium(
            &self.ray,
            distance,
            stage.get_medium_flags(self.interiors.region()),
        );
        Vertex::new(stage.scene, interaction, None, self)
    }
}
