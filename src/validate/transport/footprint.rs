//! An estimator under a wide pixel filter, on a film that is not square, with each allocator that it accepts.
//!
//! The scene is the corner of a white sheet under a directional light, so each pixel's exact value is the product of two
//! values of the filter's cumulative distribution.

use std::sync::Arc;

use super::method::Method;
use super::probe::Goal;
use crate::allocator::{Allocator, Uniform};
use crate::image::filter::Filter;
use crate::integrator::Schedule;
use crate::plugin::{Kind, Plugin};
use crate::validate::evidence::Bound;
use crate::validate::task::{SUSPICIOUS, Stop, Subject, Task, Trial};
use crate::validate::{Check, Evidence};

const CASE: &str = "corner: a Gaussian filter";
const FILM_SIZE: [usize; 2] = [12, 5];
/// The sheet's corner, in pixels from the film's top left corner. The sheet lies to the left of it and below it.
const CORNER: [f64; 2] = [7.3, 1.8];
/// One unit is one pixel, and the sheet extends past the reach of the filter.
const SCENE: &str = "film.filter = { type = 'gaussian', sigma = 0.8 }
    camera = { type = 'orthographic', from = [0, 0, 1], to = [0, 0, 0], width = 12 }
    light = [{ type = 'directional', direction = [0, 0, -1], irradiance = 3.14159265 }]
    [[shape]]
    type = 'quad'
    transform = [{ scale = [5.3, 3.3, 1] }, { translate = [-4, -2.6, 0] }]
    material.reflectance = 1";
/// What the quadrature of the filter may cost.
const TOLERANCE: f64 = 1e-3;

/// The check of `method` with the allocator that it has.
pub fn make_task(subject: &Arc<Subject>, method: &Method) -> Task {
    let method = method.with_film_size(FILM_SIZE);
    subject.task(Check::Footprint, CASE, move |trial| check_pixels(&method, "", trial))
}

/// The checks of the estimator `subject`, which is `method`, with each allocator.
pub fn list_tasks(subject: &Arc<Subject>, method: &Method) -> Vec<Task> {
    // A case that names its allocator is checked with that one.
    if subject.case.node(subject.name).is_ok_and(|node| node.get("allocator").is_some()) {
        return vec![make_task(subject, method)];
    }
    let make_task = |allocator: &Arc<Subject>| {
        let [method, plain] =
            [method, &Method::plain(subject, "")].map(|method| method.with_film_size(FILM_SIZE));
        let keys = format!("allocator = {},", allocator.table());
        let is_uniform = allocator.name == Uniform::NAME;
        subject.task(
            Check::Footprint,
            format!("{CASE}, with the allocator {}", allocator.table()),
            move |trial| {
                let evidence = check_pixels(&method, &keys, trial)?;
                // The allocator's own check reports a fault that it also has with `path`.
                let is_decisive = |evidence: &Evidence| evidence.p_value < SUSPICIOUS;
                if trial.is_repeat()
                    && !is_uniform
                    && is_decisive(&evidence)
                    && is_decisive(&check_pixels(&plain, &keys, trial.part(1_u32))?)
                {
                    return Err(Stop::Waived("the allocator fails with `path` too".into()));
                }
                Ok(evidence)
            },
        )
    };
    let mut allocators = Subject::all_of_kind(&subject.registry, <dyn Allocator>::NAME);
    // Each allocator once: with its defaults, or else with its first case. One that cannot be built fails its own checks.
    allocators.retain(|allocator| allocator.build::<dyn Allocator>().is_ok());
    allocators.sort_by_key(|allocator| (allocator.name, !allocator.case.parameters.is_empty()));
    allocators.dedup_by_key(|allocator| allocator.name);
    allocators.iter().map(make_task).collect()
}

/// The probability that the filter's offset is below `limit`.
fn integrate_filter(filter: &dyn Filter, limit: f64) -> f64 {
    const STEP_COUNT: u32 = 4096;
    let radius = f64::from(filter.radius());
    let step = (limit.clamp(-radius, radius) + radius) / f64::from(STEP_COUNT);
    let density =
        |index: u32| f64::from(filter.density(((f64::from(index) + 0.5) * step - radius) as f32));
    (0..STEP_COUNT).map(density).sum::<f64>() * step
}

fn check_pixels(method: &Method, allocator_keys: &str, trial: Trial) -> Result<Evidence, Stop> {
    let probe = method.with_keys(allocator_keys).probe(SCENE, trial)?;
    let allocator = probe.setup.allocator.as_ref();
    if allocator.is_some_and(|allocator| allocator.is_adaptive())
        && method.probe(SCENE, trial)?.start(0)?.schedule() == Schedule::Splats
    {
        return Err(Stop::Waived(
            "it declares that it splats, so it takes no adaptive allocator".into(),
        ));
    }
    let replicates = probe
        .pilot(trial)?
        .replicate(trial, Goal { min_work: 3.0, reads_pixels: true, ..Goal::default() })?;
    let ([width, height], filter) = (FILM_SIZE, &*probe.scene.film.filter);
    let columns: Vec<f64> =
        (0..width).map(|x| integrate_filter(filter, CORNER[0] - (x as f64 + 0.5))).collect();
    let rows: Vec<f64> =
        (0..height).map(|y| integrate_filter(filter, y as f64 + 0.5 - CORNER[1])).collect();
    let mean = columns.iter().sum::<f64>() * rows.iter().sum::<f64>() / (width * height) as f64;
    let whole = Evidence::compare("the mean", replicates.mean(), Bound::Both, mean, TOLERANCE);
    let compare_pixel = |index: usize| {
        let (x, y) = (index % width, index / width);
        // A pixel in the filter's tail has rare samples of full weight, which all replicates may have missed.
        let reading = replicates.read_pixel(x, y, 1.0);
        Evidence::compare(
            format_args!("pixel ({x}, {y})"),
            reading,
            Bound::Both,
            columns[x] * rows[y],
            TOLERANCE,
        )
    };
    // A biased allocator declares that it starves the pixels whose light is rare.
    let evidence = match allocator.is_none_or(|allocator| allocator.is_unbiased()) {
        true => Evidence::whole_and_parts(whole, (0..width * height).map(compare_pixel)),
        false => whole,
    };
    Ok(Evidence { work: replicates.work, ..evidence })
}
