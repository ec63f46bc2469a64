//! Starting paths at the lights, aimed at the parts of the scene that matter.

use std::f32::consts::PI;

use glam::{Vec2, Vec3A};

use super::{Context, Interiors, Stage, Transport, Walk};
use crate::geometry::{Bounds, Ray};
use crate::light::selection::{Fixed, LightPicker};
use crate::light::{Found, Incident, Light, Reach, Receiver, Source};
use crate::math::{Frame, Spectrum, square};
use crate::sampler::{Stream, warp};
use crate::scene::Scene;

/// A sphere to aim at.
#[derive(Clone, Copy, Debug)]
pub struct BoundingSphere {
    /// Its centre.
    pub centre: Vec3A,
    /// Its radius.
    pub radius: f32,
}

/// The small openings through which light must pass to reach the visible part of the scene.
#[derive(Default)]
pub(crate) struct Apertures {
    /// A sphere around each, with its fraction of the light paths.
    pub targets: Vec<(BoundingSphere, f32)>,
    /// The light of each path that was found to pass through one.
    pub lights: Vec<u32>,
}

impl BoundingSphere {
    /// A sphere around a box, with a margin for rounding.
    pub fn around(bounds: Bounds) -> Self {
        Self { centre: bounds.centre(), radius: 0.5005 * bounds.size().length() }
    }

    /// Draws a direction from `position` that meets it.
    #[inline]
    pub fn aim_from(&self, position: Vec3A, square: Vec2) -> Vec3A {
        let (axis, height) = self.cone(position);
        Frame::around(axis).to_world(warp::cone(square, height))
    }

    /// The axis and cap height of the cone that it fills, seen from `position`.
    #[inline]
    fn cone(&self, position: Vec3A) -> (Vec3A, f32) {
        let offset = self.centre - position;
        let sine_squared = square(self.radius) / offset.length_squared();
        if sine_squared < 1.0 {
            (offset.normalize(), warp::cone_height(sine_squared))
        } else {
            (Vec3A::Z, 2.0)
        }
    }
}

/// Where a path of light is from.
#[derive(Clone, Copy, Debug)]
pub struct Start {
    /// The light's index.
    pub light: u32,
    /// Its first ray, reversed.
    pub ray: Found,
}

/// Starts paths of light. A share of them is aimed at targets, with weights that keep every estimate unbiased.
pub struct Emitter {
    choice: Fixed,
    /// What each light is inside, unless that differs over it.
    interiors: Vec<Option<Interiors>>,
    /// Each with its share of the paths.
    targets: Vec<(BoundingSphere, f32)>,
    /// The fraction of the paths that is not aimed.
    unaimed: f32,
    /// The scene's bounding box and bounding sphere.
    bounds: Bounds,
    world: BoundingSphere,
    threshold: f32,
}

impl Emitter {
    /// Emits the light whose radiance is above `threshold`. Each target gets its share of the paths, and the rest go
    /// everywhere. If the shares sum to 1, light that misses every target is not traced at all.
    pub fn new(stage: &Stage, threshold: f32, targets: Vec<(BoundingSphere, f32)>) -> Self {
        let scene = stage.scene;
        let world = if scene.bounds.is_empty() {
            BoundingSphere { centre: Vec3A::ZERO, radius: 1.0 }
        } else {
            BoundingSphere::around(scene.bounds)
        };
        let start = |light: &dyn Light| match light.reach() {
            Reach::Near(light_bounds) if scene.lights.len() * scene.shapes.len() < 1 << 24 => {
                Interiors::throughout(scene, light_bounds.bounds)
            }
            Reach::Near(_) => None,
            Reach::Distant { .. } => Some(Interiors::open(scene.surroundings)),
        };
        let unaimed = Some(1.0 - targets.iter().map(|target| target.1).sum::<f32>())
            .filter(|&share| share > 1e-5)
            .unwrap_or(0.0);
        let interiors = scene.lights.iter().map(start).collect();
        let mut emitter = Self {
            choice: Fixed::new(Vec::new()),
            interiors,
            targets,
            unaimed,
            bounds: scene.bounds,
            world,
            threshold,
        };
        let powers = scene.lights.iter().map(|light| emitter.aimed_power(scene, light)).collect();
        emitter.choice = Fixed::new(powers);
        emitter
    }

    /// Roughly what a light sends where the paths go. Choosing lights by it gives their paths like weights.
    fn aimed_power(&self, scene: &Scene, light: &dyn Light) -> f32 {
        if self.threshold == f32::MAX && !light.is_delta() {
            return 0.0;
        }
        let trials = (4096 / scene.lights.len()).clamp(4, 256);
        let mut stream = Stream::independent(0);
        let mut weights: Vec<f32> = (0..trials)
            .filter_map(|_| self.leave(light, &mut stream))
            .map(|(_, _, power)| power.mean())
            .collect();
        // The lighter half of the paths is aimed at the smallest targets. The weights of the others grow with the
        // size of the scene for a distant light, but not for a near one.
        weights.sort_by(f32::total_cmp);
        let aimed = &weights[..weights.len().div_ceil(2)];
        let mean_logarithm =
            aimed.iter().map(|weight| weight.ln()).sum::<f32>() / aimed.len().max(1) as f32;
        let typical = mean_logarithm.exp() * weights.len() as f32 / trials as f32;
        let smallest = self
            .targets
            .iter()
            .map(|target| square(target.0.radius / self.world.radius))
            .fold(1.0, f32::min);
        typical.max(1e-2 * smallest * light.reach().power(self.world.radius))
    }

    /// Moves half of the selection probability to the entries of `lights`, in equal parts. An index may repeat.
    pub fn boost_lights(&mut self, lights: &[u32]) {
        let mut weights: Vec<f32> = (0..self.interiors.len() as u32)
            .map(|light| self.choice.probability(&Receiver::ORIGIN, light))
            .collect();
        for &light in lights {
            // A light that the threshold excludes stays excluded.
            if weights[light as usize] > 0.0 {
                weights[light as usize] += 1.0 / lights.len() as f32;
            }
        }
        self.choice = Fixed::new(weights);
    }

    /// Starts a path, whose throughput is an estimate of the power of all the included lights.
    pub fn emit(&self, context: &mut Context) -> Option<Walk> {
        self.emit_from(context).map(|(_, walk)| walk)
    }

    /// The same, with the light that the path is from.
    pub fn emit_from(&self, context: &mut Context) -> Option<(Start, Walk)> {
        context.work.light_paths += 1;
        let scene = context.scene;
        let (light, probability) =
            self.choice.pick(&Receiver::ORIGIN, [context.stream.next_1d(); 2])?;
        let (ray, normal, mut power) =
            self.leave(&scene.lights[light as usize], &mut context.stream)?;
        let interiors =
            self.interiors[light as usize].unwrap_or_else(|| Interiors::around(scene, ray.origin));
        if let (Some(medium_entry), Reach::Distant { .. }) =
            (interiors.medium_entry(scene), scene.lights[light as usize].reach())
        {
            power *= context.transmittance_in(medium_entry, &Ray::new(ray.origin, -ray.direction));
        }
        (power.max_channel() > 0.0).then(|| {
            (
                Start {
                    light,
                    ray: Found { direction: -ray.direction, position: ray.origin, normal },
                },
                Walk::new(ray, power / probability, Transport::Light, interiors),
            )
        })
    }

    /// The density of its paths at `point` that come straight from `start`, per steradian and unit of area facing
    /// them. For a delta light, per unit of area alone.
    pub fn density(&self, scene: &Scene, Start { light, ray }: &Start, point: Vec3A) -> f32 {
        let (probability, light) =
            (self.choice.probability(&Receiver::ORIGIN, *light), &scene.lights[*light as usize]);
        let spread = match light.reach() {
            Reach::Distant { .. } => self.beam_density(point, ray.direction, None),
            Reach::Near(_) => {
                let natural = light.departure(ray.normal, -ray.direction).1;
                let cone = light.get_emission_cone(ray.normal);
                let thinning =
                    if light.is_delta() { point.distance_squared(ray.position) } else { 1.0 };
                self.direction_density(ray.position, -ray.direction, natural, cone, None) / thinning
            }
        };
        probability * light.source_density(ray) * spread
    }

    /// A ray, the light's normal at its start, and its power.
    fn leave(&self, light: &dyn Light, stream: &mut Stream) -> Option<(Ray, Vec3A, Spectrum)> {
        let (square, mut choice) = (stream.next_2d(), stream.next_1d());
        let aimed = self.targets.iter().find(|(_, share)| {
            choice -= share;
            choice < 0.0
        });
        let target =
            aimed.or(self.targets.last().filter(|_| self.unaimed == 0.0)).map(|target| &target.0);
        let (ray, normal, power) = match light.source(stream.next_2d())? {
            Source::Near { position, normal, density } => {
                let (ray, intensity) = self.leave_point(light, position, normal, target, square);
                (ray, normal, intensity / density.value())
            }
            Source::Distant(beam) if beam.radiance() > self.threshold => {
                let (ray, power) = self.leave_beam(&beam, target, square);
                (ray, Vec3A::ZERO, power)
            }
            Source::Distant(_) => return None,
        };
        (power.is_finite() && power.max_channel() > 0.0).then_some((ray, normal, power))
    }

    /// Whether the light's own distribution replaces that of a target's cone. Each cone is an axis and a cap height.
    ///
    /// Most directions towards a target that is wider than the emission cone would carry no light, and all of those
    /// towards a disjoint one. The latter is replaced only if light that misses every target is traced.
    #[inline]
    fn replaces_target(&self, emission_cone: (Vec3A, f32), target_cone: (Vec3A, f32)) -> bool {
        let chord = |height: f32| (2.0 * height).sqrt();
        let is_disjoint =
            emission_cone.0.distance(target_cone.0) > chord(emission_cone.1) + chord(target_cone.1);
        if is_disjoint { self.unaimed > 0.0 } else { target_cone.1 >= emission_cone.1 }
    }

    fn leave_point(
        &self,
        light: &dyn Light,
        position: Vec3A,
        normal: Vec3A,
        target: Option<&BoundingSphere>,
        square: Vec2,
    ) -> (Ray, Spectrum) {
        let cone = light.get_emission_cone(normal);
        let target = target.filter(|ball| !self.replaces_target(cone, ball.cone(position)));
        let direction = match target {
            Some(ball) => ball.aim_from(position, square),
            None => light.sample_departure(normal, square),
        };
        let (intensity, natural) = light.departure(normal, direction);
        // A point has no normal, and so an infinite radiance.
        let intensity = if intensity.mean() > self.threshold * normal.dot(direction).abs() {
            intensity
        } else {
            Spectrum::ZERO
        };
        (
            Ray::new(position, direction),
            intensity / self.direction_density(position, direction, natural, cone, target),
        )
    }

    /// The ball that was aimed at, if known, counts as hit whatever rounding says.
    fn direction_density(
        &self,
        position: Vec3A,
        direction: Vec3A,
        natural: f32,
        emission_cone: (Vec3A, f32),
        target: Option<&BoundingSphere>,
    ) -> f32 {
        let aimed = |(ball, share): &(BoundingSphere, f32)| {
            let (axis, height) = ball.cone(position);
            if self.replaces_target(emission_cone, (axis, height)) {
                return share * natural;
            }
            let inside = target.is_some_and(|target| std::ptr::eq(target, ball))
                || 0.5 * axis.distance_squared(direction) <= height;
            if inside { share * warp::cone_density(height) } else { 0.0 }
        };
        self.unaimed * natural + self.targets.iter().map(aimed).sum::<f32>()
    }

    fn leave_beam(
        &self,
        beam: &Incident,
        target: Option<&BoundingSphere>,
        square: Vec2,
    ) -> (Ray, Spectrum) {
        let (ball, towards_light) = (target.unwrap_or(&self.world), beam.direction);
        let point = ball.centre
            + Frame::around(towards_light)
                .to_world((warp::disk(square) * ball.radius).extend(0.0).into());
        // The ray starts just outside the scene's box, which on a large floor is far nearer than its bounding sphere.
        let exit_planes =
            Vec3A::select(towards_light.cmpgt(Vec3A::ZERO), self.bounds.max, self.bounds.min);
        let exit_distances = (exit_planes - point) / towards_light;
        let exit_distance =
            Vec3A::select(exit_distances.is_finite_mask(), exit_distances, Vec3A::MAX)
                .min_element();
        let distance = exit_distance.clamp(0.0, 2.0 * self.world.radius + ball.radius);
        // Skipping keeps the exact line. Rounding a distant origin would move it by more than a small target's size.
        let ray = Ray::new(point, -towards_light).skip(-(1.001 * distance + ball.radius));
        (ray, beam.weight / self.beam_density(point, towards_light, Some(ball)))
    }

    fn beam_density(
        &self,
        point: Vec3A,
        towards_light: Vec3A,
        target: Option<&BoundingSphere>,
    ) -> f32 {
        let density = |ball: &BoundingSphere, share: f32| {
            let inside = target.is_some_and(|target| std::ptr::eq(target, ball))
                || (point - ball.centre).reject_from_normalized(towards_light).length()
                    <= ball.radius;
            if inside { share / (PI * ball.radius * ball.radius) } else { 0.0 }
        };
        density(&self.world, self.unaimed)
            + self.targets.iter().map(|(ball, share)| density(ball, *share)).sum::<f32>()
    }
}
