//! Whether an estimator's variance settles in a closed furnace, where paths are long and weights can compound.
//!
//! If the samples' tail falls as x^(-1/γ), the variance is finite only for γ < 1/2. Hill's (1975) estimator of γ is the mean
//! logarithm of the largest samples over the next largest. An exponential tail, as plain path tracing has here, gives
//! about 0.1.

use std::sync::Arc;

use super::method::Method;
use super::probe::finish;
use crate::integrator::Schedule;
use crate::stats::Moments;
use crate::validate::evidence::Bound;
use crate::validate::task::{Stop, Subject, Task, Trial};
use crate::validate::{Check, Evidence};

const SCENE: &str = "camera = { from = [0, 0, 0.3], to = [0, 0, 0], fov = 90 }
    shape = [{ type = 'sphere', flip = true, emission = 1, material.reflectance = 0.9 }]";
/// The side of the film, the passes before those that are read, and those that are: for an estimator that learns, and for any other.
const LEARNING_SIZES: [u32; 3] = [32, 32, 24];
const SIZES: [u32; 3] = [16, 1, 16];
/// The variance is infinite from an index of 1/2. At this one, the error of its estimate falls only as the fifth root of the
/// sample count.
const MAX_INDEX: f64 = 0.4;
/// The fraction of the samples that is taken for the tail.
const TAIL_FRACTION: f64 = 0.01;

pub fn make_task(subject: &Arc<Subject>, method: &Method) -> Task {
    let method = method.clone();
    subject.task(Check::Tail, "cavity: a closed furnace of albedo 0.9", move |trial| {
        check_tail(&method, trial)
    })
}

fn check_tail(method: &Method, trial: Trial) -> Result<Evidence, Stop> {
    let is_learning =
        method.probe_with_count(SCENE, 1024)?.start(0)?.schedule() == Schedule::Learning;
    let [side, first_pass, pass_count] = if is_learning { LEARNING_SIZES } else { SIZES };
    let probe = method.with_film_size([side as usize; 2]).probe_with_count(SCENE, 1024)?;
    let mut render = probe.start(trial.seed)?;
    let mut read_sums = |passes: u32| -> Result<Vec<f64>, Stop> {
        let image = finish(&mut render, passes)?;
        Ok(image.pixels.iter().map(|pixel| f64::from(pixel[0]) * f64::from(passes)).collect())
    };
    let (mut sums, mut samples) = (read_sums(first_pass)?, Vec::new());
    for passes in first_pass + 1..=first_pass + trial.count(pass_count) {
        let previous = std::mem::replace(&mut sums, read_sums(passes)?);
        samples.extend(sums.iter().zip(previous).map(|(sum, previous)| (sum - previous).abs()));
    }
    samples.sort_by(|a, b| b.total_cmp(a));
    let tail_count = (TAIL_FRACTION * samples.len() as f64) as usize;
    let threshold = samples[tail_count].max(f64::MIN_POSITIVE);
    let logarithms =
        samples[..tail_count].iter().map(|sample| (sample.max(threshold) / threshold).ln());
    let index = logarithms.collect::<Moments>().estimate();
    let evidence = Evidence::compare("the tail index", index, Bound::Upper, MAX_INDEX, 0.0);
    // The index is no quantity of the image. The check is conclusive if it rules out an infinite variance.
    let is_conclusive = index.value + index.margin(0.98) < 0.5;
    Ok(Evidence { resolution: if is_conclusive { f64::NAN } else { 1.0 }, ..evidence })
}
