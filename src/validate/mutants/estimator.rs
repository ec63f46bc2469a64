//! Broken estimators. Some change what a real one gives, and some undo a step of the real walk.

use std::sync::atomic::{AtomicU32, Ordering};

use glam::UVec2;

use super::{faults, mutant};
use crate::error::Result;
use crate::integrator::{Estimator, Integrator, Pass, Promise, Schedule};
use crate::math::{Spectrum, square};
use crate::sampler::Density;
use crate::scene::Region;
use crate::walk::{Context, Emitter, Event, Interiors, SampleBatch, Stage, Vertex, Walk, Work};

faults!(Fault: DimImage, Clamping, RareNan, StraightShadows, PerStoredPhoton, ShiftedSplats, ThreadOrder, ForgottenState,
    MissingEtaSquared, StaleMedium, DepthCap, UnweightedRoulette, CountedTwice, MissingAdjoint, DimCaustics, DimIndirect, DimMedia, IgnoredFilter);
mutant!(Broken(Integrator), Fault);

struct Running {
    real: Box<dyn Estimator>,
    fault: Fault,
    size: f32,
    emitter: Emitter,
    /// State that no checkpoint holds.
    calls: AtomicU32,
}

impl Integrator for Broken {
    fn start(&self, stage: &Stage) -> Result<Box<dyn Estimator>> {
        let (real, emitter) = (self.real.start(stage)?, Emitter::new(stage, 0.0, Vec::new()));
        Ok(Box::new(Running {
            real,
            fault: self.fault,
            size: self.size,
            emitter,
            calls: AtomicU32::new(0),
        }))
    }
}

impl Running {
    /// Path tracing, with one step spoilt.
    fn trace(&self, mut walk: Walk, context: &mut Context) -> Spectrum {
        let mut radiance = Spectrum::ZERO;
        loop {
            let event = walk.advance(context);
            radiance += walk.emitted(&event, context);
            let Event::Vertex(vertex) = &event else { return radiance };
            // Sampling the lights on a copy hides it from the path, which then counts them in full.
            let (before, mut copy) = (walk.interiors.region(), walk);
            radiance += if self.fault == Fault::CountedTwice { &mut copy } else { &mut walk }
                .direct_light(vertex, context);
            if walk.scatter(vertex, context).is_none() {
                return radiance;
            }
            let after = walk.interiors.region();
            match self.fault {
                Fault::MissingEtaSquared => walk.throughput *= square(after.ior / before.ior),
                Fault::StaleMedium if after.medium.is_none() && before.medium.is_some() => {
                    walk.interiors = Interiors::open(Region { medium: before.medium, ..after });
                }
                Fault::DepthCap if walk.depth as f32 * self.size > 1.0 => return radiance,
                Fault::UnweightedRoulette if walk.weight() < self.size => return radiance,
                _ => {}
            }
        }
    }

    /// A path tracer's estimate of the one class of light that the fault dims.
    fn estimate_class(&self, mut walk: Walk, context: &mut Context) -> Spectrum {
        let select = |smooth_count: u32, has_collided: bool, is_caustic: bool| match self.fault {
            Fault::DimCaustics => f32::from(is_caustic),
            Fault::DimIndirect => f32::from(smooth_count > 1 && !has_collided && !is_caustic),
            _ => f32::from(has_collided),
        };
        let (mut radiance, mut smooth_count, mut has_collided, mut is_caustic) =
            (Spectrum::ZERO, 0, false, false);
        loop {
            let event = walk.advance(context);
            radiance +=
                walk.emitted(&event, context) * select(smooth_count, has_collided, is_caustic);
            let Event::Vertex(vertex) = &event else { return radiance };
            has_collided |= vertex.surface().is_none();
            radiance +=
                walk.direct_light(vertex, context) * select(smooth_count + 1, has_collided, false);
            let Some(density) = walk.scatter(vertex, context) else { return radiance };
            let is_smooth = matches!(density, Density::Smooth(_));
            smooth_count += u32::from(is_smooth);
            is_caustic = !is_smooth && smooth_count > 0;
        }
    }

    /// Light tracing that takes shading normals for true ones when it joins a path to the camera.
    fn splat_without_adjoint(&self, context: &mut Context) -> Option<Density> {
        let mut walk = self.emitter.emit(context)?;
        loop {
            let Event::Vertex(vertex) = &walk.advance(context) else { return None };
            let mut copy = walk;
            copy.throughput /= tilt(vertex);
            copy.splat_to_camera(vertex, context);
            walk.scatter(vertex, context)?;
        }
    }
}

/// The cosine of the way back to the shading normal, over that to the true normal.
fn tilt(vertex: &Vertex) -> f32 {
    let points = vertex.surface().map(|surface| surface.point());
    points.map_or(1.0, |point| {
        (vertex.prev.dot(point.shading_normal) / vertex.prev.dot(point.normal)).abs().max(1e-3)
    })
}

impl Estimator for Running {
    fn promise(&self) -> Promise {
        self.real.promise()
    }

    fn schedule(&self) -> Schedule {
        if self.fault == Fault::ForgottenState { Schedule::Learning } else { self.real.schedule() }
    }

    fn prepare(&mut self, pass: &Pass) -> Work {
        *self.calls.get_mut() += 1;
        self.real.prepare(pass)
    }

    fn save(&self) -> Vec<u8> {
        self.real.save()
    }

    fn restore(&mut self, state: &[u8]) -> Result<()> {
        self.real.restore(state)
    }

    fn estimate_batch(&self, batch: &mut SampleBatch, context: &mut Context) {
        let splat_count = context.splats.len();
        match self.fault {
            Fault::DimImage => {
                self.real.estimate_batch(batch, context);
                batch
                    .samples
                    .iter_mut()
                    .for_each(|sample| sample.total.radiance *= 1.0 - self.size);
                for splat in &mut context.splats[splat_count..] {
                    splat.value = splat.value.map(|value| value * (1.0 - self.size));
                }
            }
            Fault::DimCaustics | Fault::DimIndirect | Fault::DimMedia => {
                batch.estimate_each(context, |walk, context| {
                    context.fork(1, |context| self.estimate_class(walk, context)) * -self.size
                });
                batch.fork_addresses().for_each(drop);
                self.real.estimate_batch(batch, context);
            }
            _ => batch.estimate_each(context, |walk, context| self.estimate(walk, context)),
        }
    }

    fn estimate(&self, mut walk: Walk, context: &mut Context) -> Spectrum {
        let (splats, work) = (context.splats.len(), context.work);
        match self.fault {
            Fault::MissingEtaSquared
            | Fault::StaleMedium
            | Fault::DepthCap
            | Fault::UnweightedRoulette
            | Fault::CountedTwice => {
                return self.trace(walk, context);
            }
            Fault::IgnoredFilter => {
                let width = context.scene.film.width as u32;
                let corner = UVec2::new(context.pixel % width, context.pixel / width).as_vec2();
                let position = corner + context.stream.next_2d();
                walk.ray = context.stage.camera_ray(position, &mut context.stream);
            }
            Fault::StraightShadows => context.straight_shadows = true,
            // Which numbers a sample gets then depends on the samples before it.
            Fault::ThreadOrder | Fault::ForgottenState => {
                let calls = self
                    .calls
                    .fetch_add(u32::from(self.fault == Fault::ThreadOrder), Ordering::Relaxed);
                (0..calls % 5).for_each(|_| _ = context.stream.fork(1));
            }
            _ => {}
        }
        let radiance = self.real.estimate(walk, context);
        match self.fault {
            Fault::Clamping => return radiance.min(Spectrum::splat(self.size.recip())),
            Fault::RareNan if context.stream.next_1d() < self.size => {
                return Spectrum::splat(f32::NAN);
            }
            // A path that ends after one ray has landed nowhere.
            Fault::PerStoredPhoton
                if context.work.rays <= work.rays + 2 && context.splats.len() == splats =>
            {
                context.work.light_paths = work.light_paths;
            }
            Fault::ShiftedSplats => {
                context.splats[splats..].iter_mut().for_each(|splat| splat.pixel ^= 1)
            }
            Fault::MissingAdjoint => {
                context.splats.truncate(splats);
                context.work.light_paths = work.light_paths;
                self.splat_without_adjoint(context);
            }
            _ => {}
        }
        radiance
    }
}
