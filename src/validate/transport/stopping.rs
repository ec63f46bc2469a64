//! The trap of adaptive stopping: samples that are 1 once in a hundred, and otherwise 0.

use std::sync::Arc;

use super::method::Method;
use super::probe::{Goal, finish};
use super::replicates::Replicates;
use crate::error::Result;
use crate::integrator::{Convergence, Estimator, Integrator, Promise};
use crate::math::Spectrum;
use crate::validate::Evidence;
use crate::validate::evidence::Bound;
use crate::validate::task::{Stop, Trial};
use crate::walk::{Context, Stage, Walk};

const LIGHT_PROBABILITY: f64 = 0.01;

struct RareLight;

impl Estimator for RareLight {
    fn promise(&self) -> Promise {
        Promise { convergence: Convergence::Unbiased, misses: &[] }
    }

    fn estimate(&self, _walk: Walk, context: &mut Context) -> Spectrum {
        Spectrum::splat(f32::from(f64::from(context.stream.aside().next_1d()) < LIGHT_PROBABILITY))
    }
}

impl Integrator for RareLight {
    fn start(&self, _stage: &Stage) -> Result<Box<dyn Estimator>> {
        Ok(Box::new(Self))
    }
}

/// An unbiased allocator must give the true mean. A biased one that abandons black pixels after `n` samples
/// converges only in the others, and must give the true mean times the probability of a light among `n`.
pub fn check(method: &Method, trial: Trial) -> Result<Evidence, Stop> {
    const PASSES: u32 = 512;
    let mut probe = method.probe("", trial)?;
    probe.setup.integrator = Arc::new(RareLight);
    let mut pilot = probe.pilot(trial)?;
    let biased = !pilot.render.allocator().is_unbiased();
    finish(&mut pilot.render, PASSES)?;
    let abandoned = pilot.render.sample_counts().into_iter().min().filter(|_| biased);
    let kept =
        abandoned.map_or(1.0, |samples| 1.0 - (1.0 - LIGHT_PROBABILITY).powf(samples.into()));
    let passes = trial.count(8 * PASSES) / trial.replicates();
    let mut replicates = Replicates::new(passes, biased, trial, Goal::default());
    pilot.extend(&mut replicates, trial.replicates(), biased, trial)?;
    Ok(Evidence::compare(
        "the mean",
        replicates.channel(0),
        Bound::Both,
        LIGHT_PROBABILITY * kept,
        0.0,
    ))
}
