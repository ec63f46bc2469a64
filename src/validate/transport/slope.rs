//! How fast the error falls, against a reference with many more samples.

use super::method::Method;
use super::probe::finish;
use crate::image::Image;
use crate::integrator::Integrator;
use crate::plugin::Claim;
use crate::render::Convergence;
use crate::stats::{Moments, jackknife, slope};
use crate::validate::evidence::Bound;
use crate::validate::task::{Stop, Subject, Trial};
use crate::validate::{Check, Curve, Evidence};

/// The passes at which the error is read: for an estimator and its parts, and for a model of the scene or passes with photons.
pub const LONG_SCHEDULE: [u32; 4] = [2, 8, 32, 128];
pub const SHORT_SCHEDULE: [u32; 4] = [1, 4, 16, 32];
/// The path tracer's reference has this many times the passes of the last image.
const REFERENCE: u32 = 8;
/// The share of the slope that the reference's noise and an estimator's start may cost.
const TOLERANCE: f64 = 0.12;

pub const CHECK: (Check, &str) = (Check::Slope, "ball: on a floor, under a sky");

/// A scene in which photons carry all the light, so that its error shows how their radius shrinks.
pub const PHOTON_CASE: &str = "caustic: under a pane of glass";
pub const PHOTON_SCENE: &str = "max_depth = 3
    camera = { type = 'orthographic', from = [0, 0, 0.1], to = [0, 0, 0], width = 1.6 }
    light = [{ type = 'directional', direction = [0, 0, -1] }]
    shape = [{ type = 'quad' }, { type = 'box', transform = [{ scale = [1, 1, 0.1] }, { translate = [0, 0, 0.5] }], interior = 'glass' }]";

/// A ball with these keys on a floor.
pub fn scene(keys: &str) -> String {
    format!(
        "camera = {{ from = [0, 2, 3], to = [0, 0.7, 0], fov = 40 }}
        light = [{{ type = 'environment', image = [[2, 1], [0.5, 0]] }}]
        shape = [{{ type = 'box', transform = [{{ scale = [2, 0.1, 2] }}, {{ translate = [0, -0.2, 0] }}] }},
            {{ type = 'sphere', radius = 0.8, center = [0, 0.8, 0], {keys} }}]"
    )
}

/// The mean squared difference between `image` and the mean of `references`.
fn compute_squared_error(image: &Image, references: &[&Image]) -> f64 {
    let compute_error = |(index, value): (usize, &f32)| {
        let sum: f32 = references.iter().map(|image| image.pixels.as_flattened()[index]).sum();
        f64::from(value - sum / references.len() as f32).powi(2)
    };
    image.pixels.as_flattened().iter().enumerate().map(compute_error).collect::<Moments>().mean()
}

/// The reference of an estimator that converges to the true image is the path tracer's, if that sees all the light. Otherwise it
/// is the mean of the other replicates' last images.
pub fn check(
    subject: &Subject,
    method: &Method,
    scene: &str,
    schedule: [u32; 4],
    trial: Trial,
) -> Result<Evidence, Stop> {
    let probe = method.probe_with_count(scene, 128)?;
    let mut render = probe.start(trial.seed)?;
    let usual = if render.promise().convergence == Convergence::Consistent { -0.4 } else { -1.0 };
    let claim = subject
        .claim(|claim| if let Claim::Slope(power) = claim { Some(power.into()) } else { None })
        .unwrap_or(usual);
    let mut reference = None;
    if subject.is::<dyn Integrator>() && render.convergence() != Convergence::Biased {
        let plain = Method::plain(subject, "").probe(scene, trial)?;
        let passes = schedule[3] * REFERENCE * trial.effort.sqrt() as u32;
        let mut render = plain.start(trial.seed)?;
        reference = render.missed().is_empty().then(|| finish(&mut render, passes)).transpose()?;
    }
    let render_steps = |replicate: u32| {
        probe.restart(&mut render, trial.part(replicate).seed)?;
        schedule.iter().map(|&passes| finish(&mut render, passes)).collect()
    };
    let images: Vec<Vec<Image>> =
        (0..trial.replicates()).map(render_steps).collect::<crate::Result<_>>()?;
    let compute_errors = |replicate: usize| {
        let others = (0..images.len()).filter(|&other| other != replicate);
        let references = match &reference {
            Some(reference) => vec![reference],
            None => others.map(|other| &images[other][3]).collect(),
        };
        [0, 1, 2, 3].map(|step| compute_squared_error(&images[replicate][step], &references))
    };
    let errors: Vec<[f64; 4]> = (0..images.len()).map(compute_errors).collect();
    if !render.missed().is_empty() && errors.as_flattened().iter().all(|&error| error == 0.0) {
        return Err(Stop::Waived("it declares that it misses all of this light".into()));
    }
    let fitted = jackknife(errors.len(), |subset| {
        let point = |step: usize| {
            (f64::from(schedule[step]).ln(), subset.mean(|index| errors[index][step]).ln())
        };
        slope(&[0, 1, 2, 3].map(point))
    });
    let error =
        |step: usize| errors.iter().map(|errors| errors[step]).collect::<Moments>().estimate();
    let point = |step: usize| {
        let claimed = error(0).value * f64::from(schedule[step] / schedule[0]).powf(claim);
        (schedule[step].into(), claimed, error(step).positive_interval())
    };
    let curve = Curve {
        variable: "passes",
        quantity: "mean squared error",
        points: (0..schedule.len()).map(point).collect(),
    };
    Ok(Evidence::compare("the slope of the squared error", fitted, Bound::Upper, claim, TOLERANCE)
        .with_curve(curve))
}
