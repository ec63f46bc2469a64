//! Joining a path to its other end: to the lights, or to the camera.

use glam::{Vec2, Vec3A};

use super::contact::Contact;
use super::interaction::flags;
use super::state::emission_weight;
use super::{
    Context, Event, Interaction, PathState, Shadow, Splat, Stage, Technique, Vertex, Walk,
};
use crate::bsdf::Evaluation;
use crate::camera::ProjectedPoint;
use crate::geometry::Ray;
use crate::light::{Found, Incident, LightPoint, Receiver};
use crate::math::Spectrum;
use crate::math::simd::{Float, Layout, Uint, Vector, record};
use crate::sampler::{Density, warp};
use crate::scene::Scene;

/// How next event estimation shares the direct light at a vertex with the scattered ray.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LightSampling {
    /// By multiple importance sampling.
    WithMis,
    /// Not at all: a ray that a smooth lobe scatters counts no emitter that it finds.
    Alone,
}

/// Light that a path gets unless a shadow ray is blocked.
#[derive(Clone, Copy, Debug)]
pub struct Connection<F: Layout = f32> {
    /// The shadow ray.
    pub ray: Ray<F>,
    /// The throughput times the BSDF, the cosine and the light's radiance, over the density of the light sample.
    pub value: Spectrum<F>,
    /// The MIS weight against the scattered ray.
    pub mis_weight: F,
}
record!(Connection: ray, value, mis_weight);

impl<F: Float> Connection<F> {
    /// Its value times its MIS weight.
    #[inline(always)]
    pub fn get_weighted_value(&self) -> Spectrum<F> {
        self.value * self.mis_weight
    }

    /// What is left after a shadow ray with this `transmittance`. No scattered ray could have gone the way of one that took a
    /// shortcut, so that counts in full.
    #[inline(always)]
    pub(super) fn attenuate(self, transmittance: Spectrum<F>, is_shortcut: F::Mask) -> Self {
        Self {
            value: self.value * transmittance,
            mis_weight: F::select(is_shortcut, 1.0, self.mis_weight),
            ..self
        }
    }
}

impl Connection {
    /// What a connection to the camera adds to `pixel`.
    #[inline]
    pub(super) fn to_splat(self, pixel: u32, offset: Vec2, context: &Context) -> Splat {
        Splat {
            pixel,
            offset,
            value: context
                .add_contribution(Technique::CameraSample, self.get_weighted_value())
                .to_rgb()
                .to_array(),
        }
    }

    #[inline]
    fn get_radiance(self, shadow: Option<Shadow>, context: &Context) -> Spectrum {
        shadow.map_or(Spectrum::ZERO, |shadow| {
            context.add_contribution(
                Technique::LightSample,
                self.attenuate(shadow.transmittance, shadow.is_shortcut).get_weighted_value(),
            )
        })
    }
}

/// A light, and a direction from which it shines on a point.
#[derive(Clone, Copy, Debug)]
pub struct LightSample {
    /// The light's index.
    pub light: u32,
    /// The probability of choosing it.
    pub probability: f32,
    /// What it gives.
    pub incident: Incident,
}

impl LightSample {
    /// Draws one for `receiver`.
    #[inline(always)]
    pub fn draw(receiver: &Receiver, context: &mut Context) -> Option<Self> {
        let numbers = context.stream.next_group();
        let (light, probability) =
            context.stage.picker.pick(receiver, [numbers.first, numbers.second])?;
        let incident =
            context.scene.lights[light as usize].sample(receiver, numbers.square().into())?;
        Some(Self { light, probability, incident })
    }

    /// The same point of the same light, or the same direction of a distant one, as [`draw`](Self::draw) would have given it to
    /// another `receiver`. Nothing, if it never would.
    pub fn transfer(&self, receiver: &Receiver, context: &Context) -> Option<Self> {
        let light = &context.scene.lights[self.light as usize];
        let probability = Some(context.stage.picker.probability(receiver, self.light))
            .filter(|&probability| probability > 0.0)?;
        let incident = if light.is_delta() {
            light.sample(receiver, Vec2::splat(0.5))?
        } else {
            let direction = self.incident.end().map_or(Some(self.incident.direction), |end| {
                (end - receiver.position).try_normalize()
            })?;
            let (radiance, density) =
                light.find(receiver, &Found { direction, ..self.incident.as_found() });
            (density > 0.0).then(|| Incident {
                direction,
                weight: radiance / density,
                density: Density::Smooth(density),
                ..self.incident
            })?
        };
        Some(Self { light: self.light, probability, incident })
    }

    /// Its density for a receiver at `position`, in a measure that all receivers share: per unit of an emitter's area, per
    /// steradian of a distant light, or as the probability of a delta light.
    pub fn get_area_density(&self, position: Vec3A) -> f32 {
        let jacobian = match (self.incident.density, self.incident.end()) {
            (Density::Smooth(_), Some(end)) => {
                self.incident.normal.dot(self.incident.direction).abs()
                    / end.distance_squared(position)
            }
            _ => 1.0,
        };
        self.probability * self.incident.density.value() * jacobian
    }
}

/// Visits the emitter at `contact`, or without one every sky, as a ray along `direction` finds it.
#[inline(always)]
pub(super) fn visit_emitters(
    scene: &Scene,
    contact: Option<&Contact>,
    direction: Vec3A,
    mut visit: impl FnMut(u32, &Found),
) {
    let (emitter, skies) = match contact {
        Some(Contact { hit, .. }) => (
            scene.shapes[hit.shape as usize].first_light.map(|first| first + hit.primitive),
            &[][..],
        ),
        None => (None, &scene.skies[..]),
    };
    let (position, normal) =
        contact.map_or_default(|contact| (contact.point.position, contact.point.normal));
    for light in emitter.into_iter().chain(skies.iter().copied()) {
        visit(light, &Found { direction, position, normal });
    }
}

impl<F: Float> PathState<F> {
    /// Tells the path that its estimator samples lights at `vertex`, so that it counts no light twice. Says whether that is
    /// possible there. If not, the estimator must add no light sample.
    #[inline(always)]
    pub fn begin_light_sampling(
        &mut self,
        vertex: &Interaction<F>,
        sampling: LightSampling,
        context: &Context,
    ) -> F::Mask {
        // The last shadow ray went straight through this surface, and has counted its light.
        let is_counted = !self.emission_weight.simd_eq(emission_weight::FULL)
            & vertex.is_ignored_by_shadows(context.straight_shadows);
        let is_sealed = vertex.flags.has_any(u32::from(!context.straight_shadows) * flags::SEALED);
        let is_possible = vertex.is_smooth() & self.may_scatter(context) & !is_counted & !is_sealed;
        let weight = if sampling == LightSampling::WithMis {
            emission_weight::MIS
        } else {
            emission_weight::ZERO
        };
        self.next_emission_weight = Uint::select(is_possible, weight, self.next_emission_weight);
        self.receiver.position =
            Vector::select(is_possible, vertex.position, self.receiver.position);
        self.receiver.normal =
            Vector::select(is_possible, vertex.receiver().normal, self.receiver.normal);
        is_possible
    }

    /// The connection from `vertex` to a light that was chosen with `probability`, and the lanes in which it carries any light.
    #[inline(always)]
    pub(super) fn connect_to_light(
        &self,
        vertex: &Interaction<F>,
        (point, probability): (&LightPoint<F>, F),
        scattering: &Evaluation<F>,
        stage: &Stage,
    ) -> (Connection<F>, F::Mask) {
        let mis_weight =
            stage.get_mis_weight(probability * point.density.abs(), scattering.density);
        let has_mis =
            self.next_emission_weight.simd_eq(emission_weight::MIS) & point.density.simd_gt(0.0);
        let value = self.throughput * scattering.value * point.weight * probability.recip();
        let ray = Ray::to_point(
            vertex.spawn_point(point.direction),
            point.direction,
            point.position,
            point.is_distant(),
        );
        let is_lit = value.max_channel().simd_gt(0.0) & ray.far.simd_gt(0.0);
        (Connection { ray, value, mis_weight: F::select(has_mis, mis_weight, 1.0) }, is_lit)
    }

    /// The same from `vertex` to the camera, which lies in `direction`. The value of the BSDF or phase function is `scattering`.
    #[inline(always)]
    pub(super) fn connect_to_lens(
        &self,
        vertex: &Interaction<F>,
        (point, direction): (&ProjectedPoint<F>, F::Vector),
        scattering: Spectrum<F>,
    ) -> (Connection<F>, F::Mask) {
        let ray =
            Ray::to_point(vertex.spawn_point(direction), direction, point.origin, false.into());
        let value = self.throughput * scattering * point.importance;
        (
            Connection { ray, value, mis_weight: 1.0.into() },
            scattering.max_channel().simd_gt(0.0) & ray.far.simd_gt(0.0),
        )
    }
}

impl PathState {
    /// What the path gets from a light that it has run into, less what sampling the lights has already counted. It is black if the
    /// light's radiance is above `max_radiance`.
    #[inline(always)]
    pub fn get_emission(
        &self,
        light: u32,
        ray: &Found,
        max_radiance: f32,
        context: &Context,
    ) -> Spectrum {
        let receiver = self.receiver;
        let (radiance, density) = context.scene.lights[light as usize].find(&receiver, ray);
        let weight = match self.emission_weight {
            _ if radiance.mean() > max_radiance => 0.0,
            emission_weight::ZERO => 0.0,
            emission_weight::MIS if density > 0.0 => context.stage.parts.heuristic.weight(
                self.mis_density,
                density * context.stage.picker.probability(&receiver, light),
            ),
            _ => 1.0,
        };
        self.throughput * radiance * weight
    }
}

impl Walk {
    /// The light that the path has found at `event`, less what sampling the lights has already counted.
    #[inline]
    pub fn emitted(&self, event: &Event, context: &Context) -> Spectrum {
        let mut sum = Spectrum::ZERO;
        self.lights_at(event, context.scene, |light, ray| {
            sum += context.add_contribution(
                Technique::Hit,
                self.get_emission(light, ray, f32::INFINITY, context),
            );
        });
        sum
    }

    /// Visits the index of each light that the path has run into at `event`.
    #[inline]
    pub fn lights_at(&self, event: &Event, scene: &Scene, visit: impl FnMut(u32, &Found)) {
        let contact = match event {
            Event::Vertex(vertex) if let Some(surface) = vertex.surface() => Some(surface.contact),
            Event::Escape => None,
            _ => return,
        };
        visit_emitters(scene, contact, self.ray.direction, visit);
    }

    /// Next event estimation: samples one light from `vertex`, weighted against the probability that the scattered ray finds the same light.
    #[inline]
    pub fn direct_light(&mut self, vertex: &Vertex, context: &mut Context) -> Spectrum {
        self.sample_direct_light(vertex, LightSampling::WithMis, context)
    }

    /// Samples one light from `vertex` at full weight. A smoothly scattered ray then counts no light that it finds.
    #[inline]
    pub fn direct_light_alone(&mut self, vertex: &Vertex, context: &mut Context) -> Spectrum {
        self.sample_direct_light(vertex, LightSampling::Alone, context)
    }

    #[inline]
    fn sample_direct_light(
        &mut self,
        vertex: &Vertex,
        sampling: LightSampling,
        context: &mut Context,
    ) -> Spectrum {
        if !self.begin_light_sampling(vertex, sampling, context) {
            if vertex.surface().is_none_or(|surface| !surface.contact.vanishes) {
                context.stream.skip_group();
            }
            return Spectrum::ZERO;
        }
        let connection = LightSample::draw(&self.receiver, context)
            .and_then(|sample| self.connect(vertex, &sample, context));
        connection.map_or(Spectrum::ZERO, |connection| {
            self.trace_connection(vertex, &connection, context)
        })
    }

    /// What the path gets at `vertex` from `sample` if nothing is in the way, unless that is black. Its MIS weight is 1 unless
    /// [`begin_light_sampling`](PathState::begin_light_sampling) has asked for one.
    #[inline]
    pub fn connect(
        &self,
        vertex: &Vertex,
        sample: &LightSample,
        context: &Context,
    ) -> Option<Connection> {
        let (point, scattering) =
            (Some(sample.incident).into(), vertex.eval(sample.incident.direction));
        let (connection, is_lit) =
            self.connect_to_light(vertex, (&point, sample.probability), &scattering, context.stage);
        is_lit.then_some(connection)
    }

    /// Traces the shadow ray of a `connection` from `vertex`, and returns the weighted light that arrives.
    #[inline]
    pub fn trace_connection(
        &self,
        vertex: &Vertex,
        connection: &Connection,
        context: &mut Context,
    ) -> Spectrum {
        context.work.shadow_rays += 1;
        connection.get_radiance(self.shadow_along(vertex, &connection.ray, context), context)
    }

    /// Samples one light as if the delta lobe that the path has just left were a cone with this cap `height`, weighted against
    /// the probability that its ray finds the same light (Kaplanyan and Dachsbacher 2013). The bias vanishes with the cone.
    pub fn light_in_cone(&mut self, height: f32, context: &mut Context) -> Option<Spectrum> {
        let (Ray { origin, direction, .. }, own) = (self.ray, warp::cone_density(height));
        (self.emission_weight == emission_weight::FULL).then_some(())?;
        self.receiver = Receiver { position: origin, normal: direction };
        (self.emission_weight, self.mis_density) = (emission_weight::MIS, own);
        let LightSample { probability, incident, .. } = LightSample::draw(&self.receiver, context)?;
        let Density::Smooth(density) = incident.density else { return None };
        (0.5 * incident.direction.distance_squared(direction) < height).then_some(())?;
        let connection = Connection {
            ray: Ray::towards(origin, incident.direction, incident.end())?,
            value: self.throughput * incident.weight * (own / probability),
            mis_weight: context.stage.parts.heuristic.weight(probability * density, own),
        };
        let shadow =
            self.shadow_beside(&connection.ray, context).filter(|shadow| !shadow.is_shortcut);
        Some(connection.get_radiance(shadow, context))
    }

    /// Joins a light path at `vertex` to the camera, and splats what the camera sees of it.
    pub fn splat_to_camera(&self, vertex: &Vertex, context: &mut Context) {
        self.splat_weighted_to_camera(vertex, context, |_, _| 1.0);
    }

    /// The same, for the `get_mis_weight` of the light that goes with the direction to the camera and the scattering there.
    pub fn splat_weighted_to_camera(
        &self,
        vertex: &Vertex,
        context: &mut Context,
        get_mis_weight: impl FnOnce(Vec3A, &Evaluation) -> f32,
    ) -> Option<()> {
        let (connection, pixel, offset) =
            self.connect_to_camera(vertex, context, get_mis_weight)?;
        context.work.shadow_rays += 1;
        let shadow = self
            .shadow_along(vertex, &connection.ray, context)
            .filter(|shadow| !shadow.is_shortcut)?;
        let splat = connection
            .attenuate(shadow.transmittance, shadow.is_shortcut)
            .to_splat(pixel, offset, context);
        context.splats.push(splat);
        Some(())
    }

    /// The connection of a light path's `vertex` to the camera, with the pixel that it is for and the offset from its centre.
    fn connect_to_camera(
        &self,
        vertex: &Vertex,
        context: &mut Context,
        get_mis_weight: impl FnOnce(Vec3A, &Evaluation) -> f32,
    ) -> Option<(Connection, u32, Vec2)> {
        if !vertex.is_smooth() || !self.may_scatter(context) {
            return None;
        }
        let (pixel, offset, camera_connection) =
            context.stage.sight(vertex.position, &mut context.stream)?;
        let direction = (camera_connection.origin - vertex.position).try_normalize()?;
        let scattering = vertex.eval(direction);
        let (connection, is_lit) = self.connect_to_lens(
            vertex,
            (&Some(camera_connection).into(), direction),
            scattering.value,
        );
        is_lit.then(|| {
            (
                Connection { mis_weight: get_mis_weight(direction, &scattering), ..connection },
                pixel,
                offset,
            )
        })
    }
}
