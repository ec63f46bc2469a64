//! Rendering a small scene several times over, until its mean is resolved or a budget of counted work is spent.

use std::sync::Arc;

use super::replicates::{Replicate, Replicates};
use crate::error::{Error, Result, require};
use crate::image::Image;
use crate::math::Rgb;
use crate::render::{Budget, Convergence, Render, Setup};
use crate::scene::Scene;
use crate::validate::CONCLUSIVE_RESOLUTION;
use crate::validate::task::{Stop, Trial};

/// The unit of work: the [cost](crate::walk::Work::cost) of some 50,000 rays.
const WORK: f64 = 250_000.0;
/// Below this effort, the minimum work falls with the effort's square. A first run may miss rare paths, since repeats confirm it.
const FULL_EFFORT: f64 = 4.0;
/// An estimator whose bias vanishes is also read with this many times fewer passes, or so much smaller a count.
pub const EARLIER: u32 = 8;
/// If more replicates than this are needed, fewer and longer ones are rendered instead.
const MAX_REPLICATE_COUNT: f64 = 96.0;
/// The number that is then expected to suffice.
const LONG_REPLICATE_COUNT: f64 = 40.0;
/// A few short replicates overestimate the work that is needed, by up to this factor.
const MAX_OVERESTIMATE: f64 = 2.0;

/// How finely a mean is to be resolved at effort 1, and the work that this may take.
#[derive(Clone, Copy)]
pub struct Goal {
    /// The relative error that must be found, and the part of it that is left to a tolerance.
    pub resolution: f64,
    pub tolerance: f64,
    /// What the error is relative to. Without it, that is the mean itself.
    pub expected: Option<Rgb>,
    pub min_work: f64,
    pub max_work: f64,
    /// Whether single pixels are read too. They need more replicates, and are always allowed their drift.
    pub reads_pixels: bool,
    /// The relative bias that the estimator claims not to exceed in this scene, however it drifts.
    pub max_bias: Option<f64>,
    /// Whether a drift that is not significant excuses only half the resolution. Light must then be even.
    pub limits_unmeasured_drift: bool,
}

impl Default for Goal {
    fn default() -> Self {
        Self {
            resolution: CONCLUSIVE_RESOLUTION,
            tolerance: 1e-3,
            expected: None,
            min_work: 1.0,
            max_work: 12.0,
            reads_pixels: false,
            max_bias: None,
            limits_unmeasured_drift: false,
        }
    }
}

/// A scene and an estimator.
pub struct Probe {
    pub scene: Arc<Scene>,
    pub setup: Setup,
    /// The estimator with a smaller count.
    pub(super) coarse: Option<Setup>,
    pub(super) is_reusable: bool,
    pub(super) refusals: Vec<&'static str>,
}

impl Probe {
    /// A refusal that the estimator has declared waives the check. Any other error fails it.
    pub fn start(&self, seed: u64) -> Result<Render<'_>, Stop> {
        Render::new(&self.scene, &self.setup, seed).map_err(|Error { message, .. }| {
            match self.refusals.iter().find(|text| message.contains(*text)) {
                Some(text) => Stop::Waived(format!("it declares the refusal `{text}`")),
                None => Error::new(format!(
                    "it refuses the scene: {message}. If that is intended, declare it with `Claim::Refuses`"
                ))
                .into(),
            }
        })
    }

    /// Makes `render` a new one with `seed`.
    pub fn restart(&self, render: &mut Render, seed: u64) -> Result<()> {
        render.restart(seed, self.is_reusable)
    }

    pub fn pilot(&self, trial: Trial) -> Result<Pilot<'_>, Stop> {
        let mut render = self.start(trial.part(u32::MAX).seed)?;
        let mut passes = 1;
        finish(&mut render, passes)?;
        while (render.work().cost() as f64) < WORK / 64.0 && passes < 1024 {
            passes *= 2;
            finish(&mut render, passes)?;
        }
        let pass_cost = render.work().cost().max(1) as f64 / f64::from(passes);
        Ok(Pilot { probe: self, render, coarse: None, pass_cost })
    }
}

/// A short render with numbers that nothing else uses, so that what is chosen by it biases nothing.
pub struct Pilot<'a> {
    probe: &'a Probe,
    pub render: Render<'a>,
    coarse: Option<Render<'a>>,
    pass_cost: f64,
}

impl Pilot<'_> {
    /// Independent renders that pursue `goal`. Their resolution decides when to stop, and never a p-value.
    pub fn replicate(&mut self, trial: Trial, goal: Goal) -> Result<Replicates, Stop> {
        let (probe, convergence) = (self.probe, self.render.promise().convergence);
        if convergence == Convergence::Biased && probe.coarse.is_none() {
            return Err(Stop::Waived("it declares a biased shortcut".into()));
        }
        let allocator = self.render.allocator();
        let may_be_biased = (convergence != Convergence::Unbiased && goal.max_bias != Some(0.0))
            || !allocator.is_unbiased();
        let reads_drift = may_be_biased && (trial.is_repeat() || goal.reads_pixels);
        // An allocator adapts only after some passes, and shows its faults after many. `path` gives it that test.
        let min_passes = match (allocator.is_adaptive(), &probe.setup.allocator) {
            (true, Some(_)) if probe.setup.name == "path" => 128,
            (true, Some(_)) => 64,
            (true, None) if 128.0 * self.pass_cost < WORK * goal.max_work => 16,
            _ if reads_drift && probe.coarse.is_none() => EARLIER,
            _ => 1,
        };
        let mut count = trial.replicates().max(if goal.reads_pixels { 16 } else { 0 });
        let min_cost = WORK * goal.min_work * (trial.effort / FULL_EFFORT).min(1.0);
        let total_passes = (min_cost / self.pass_cost).max(8.0) * trial.effort;
        // Where a count sets the work of a render, further passes would only reuse its photons.
        let is_count_limited = probe.coarse.is_some();
        let passes =
            if is_count_limited { trial.effort.sqrt() } else { total_passes / f64::from(count) };
        let passes = round_passes(passes).max(min_passes);
        let mut replicates = Replicates::new(passes, may_be_biased, trial, goal);
        let max_work = goal.max_work * trial.effort;
        let mut may_lengthen = !is_count_limited;
        loop {
            self.extend(&mut replicates, count, reads_drift, trial)?;
            let get_shortfall = |resolution: f64| {
                let allowed_noise = (resolution - goal.tolerance) / trial.effort.sqrt();
                (replicates.get_noise_resolution() / allowed_noise).powi(2)
            };
            let affordable = max_work / replicates.work;
            let growth = get_shortfall(goal.resolution).min(affordable);
            let exceeds_budget =
                get_shortfall(CONCLUSIVE_RESOLUTION) > MAX_OVERESTIMATE * affordable;
            if growth <= 1.0 || exceeds_budget {
                return Ok(replicates);
            }
            let needed_count = growth * f64::from(count);
            if may_lengthen && needed_count > MAX_REPLICATE_COUNT {
                let passes = f64::from(replicates.passes) * needed_count / LONG_REPLICATE_COUNT;
                replicates = Replicates::new(round_passes(passes), may_be_biased, trial, goal);
                count = count.max(16);
            } else {
                count = (needed_count.min(1.5 * f64::from(count)) as u32).max(count + 2);
            }
            may_lengthen = false;
        }
    }

    /// Adds renders to `replicates` until there are `count`.
    pub fn extend(
        &mut self,
        replicates: &mut Replicates,
        count: u32,
        reads_drift: bool,
        trial: Trial,
    ) -> Result<(), Stop> {
        let (probe, passes) = (self.probe, replicates.passes);
        for index in replicates.len() as u32..count {
            let seed = trial.part(passes).part(index).seed;
            probe.restart(&mut self.render, seed)?;
            let earlier = match &probe.coarse {
                _ if !reads_drift => None,
                None => Some(finish(&mut self.render, passes / EARLIER)?),
                Some(setup) => {
                    let coarse = match &mut self.coarse {
                        Some(coarse) => coarse,
                        empty => empty.insert(Render::new(&probe.scene, setup, seed)?),
                    };
                    probe.restart(coarse, seed)?;
                    Some(finish(coarse, passes)?)
                }
            };
            let image = finish(&mut self.render, passes)?;
            replicates.push(Replicate { image, earlier }, self.render.work().cost() as f64 / WORK);
        }
        Ok(())
    }
}

/// The nearest power of two, at which sample sequences are at their best.
fn round_passes(passes: f64) -> u32 {
    passes.log2().round().exp2() as u32
}

/// The image after so many passes, unless any sample was infinite or NaN.
pub fn finish(render: &mut Render, passes: u32) -> Result<Image> {
    let (image, invalid) = (render.finish(Budget::Samples(passes)), render.work().invalid_samples);
    require(invalid == 0, format_args!("{invalid} samples were infinite or NaN")).map(|()| image)
}
