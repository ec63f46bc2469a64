//! Materials, media and phase functions in a furnace, rendered and held to a prediction made without the walk.

use std::sync::Arc;

use super::known::Known;
use super::method::Method;
use super::physics::{FURNACE, view};
use super::probe::Goal;
use crate::bsdf::{Bsdf, Passage};
use crate::math::{Frame, Rgb, Spectrum, square};
use crate::medium::Medium;
use crate::plugin::Claim;
use crate::sampler::{Stream, warp};
use crate::stats::Moments;
use crate::validate::evidence::{Bound, Reading};
use crate::validate::models::{ALBEDO_TOLERANCE, Incidence};
use crate::validate::task::{Stop, Subject, Task, Trial};
use crate::validate::{Check, Evidence};

/// The resolution of a render whose prediction has noise of its own.
const PREDICTED_GOAL: f64 = 0.025;

/// A lossless ball with these keys, inside milky ice.
fn nested(subject: &Subject, keys: &str, trial: Trial) -> Result<Evidence, Stop> {
    let scene = format!(
        "camera = {{ from = [0, 0, 3], to = [0, 0, 0], fov = 25 }}\n{FURNACE}
        shape = [{{ type = 'sphere', interior = {{ ior = 1.31, medium.sigma_s = 0.5 }} }},
            {{ type = 'sphere', radius = 0.7, {keys} }}]"
    );
    let known = Known::new(String::new(), scene, 1.0);
    // A material may make up its lost energy from a table.
    let known = if subject.is::<dyn Bsdf>() { known.within(ALBEDO_TOLERANCE) } else { known };
    known.check(&Method::plain(subject, ""), trial)
}

const NESTED: &str = "nested: a ball in milky ice";

pub fn material(subject: &Arc<Subject>) -> Vec<Task> {
    let mut tasks = subject.tasks::<dyn Bsdf>();
    for (front, side, degrees) in [(true, "front", 65.0), (false, "back", 30.0)] {
        let subject = subject.clone();
        tasks.add(
            Check::Furnace,
            format!("plane: the {side} at {degrees} degrees"),
            move |bsdf, trial| plane(&subject, Incidence::new(&**bsdf, front, degrees), trial),
        );
    }
    // Without reciprocity, uniform light does not stay uniform.
    if subject.albedo() == Some(1.0) && subject.case.claims.contains(&Claim::Reciprocal) {
        let subject = subject.clone();
        tasks.add(Check::Furnace, NESTED, move |bsdf, trial| {
            let index =
                if bsdf.lobes().passage == Passage::Refractive { "interior.ior = 1.8" } else { "" };
            nested(&subject, &format!("material = {}, {index}", subject.table()), trial)
        });
    }
    tasks.list
}

/// One surface between two skies of radiance 1 reads its albedo, with what it transmits divided by eta squared.
fn plane(subject: &Subject, at: Incidence, trial: Trial) -> Result<Evidence, Stop> {
    if at.bsdf.needs_photons() {
        return Err(Stop::Waived("it is a shortcut whose glow its BSDF does not describe".into()));
    }
    let at = Incidence { prev: warp::direction(at.prev.z, 0.0), ..at };
    let index = if at.eta == 1.0 {
        String::new()
    } else {
        format!("inside.ior = {}", at.eta.max(1.0 / at.eta))
    };
    let shape = format!(
        "{{ type = 'quad', flip = {}, material = {}, {index} }}",
        !at.front,
        subject.table()
    );
    let scene = format!("{}\n{FURNACE}\nshape = [{shape}]", view(1e-4, at.prev.z.into()));
    let rendered = Method::plain(subject, "")
        .render(&scene, trial, Goal { resolution: PREDICTED_GOAL, ..Goal::default() })?
        .mean();
    let predicted =
        at.integrate(
            trial.part(u64::MAX),
            |next| if next.z < 0.0 { 1.0 / square(at.eta) } else { 1.0 },
        );
    Ok(Evidence::compare("the mean against quadrature", rendered, Bound::Both, predicted, 1e-4))
}

pub fn phase(subject: &Arc<Subject>) -> Vec<Task> {
    let (method, table) = (Method::plain(subject, ""), subject.table());
    // With no glass around it, lights are sampled through the phase function's value.
    let scene = format!(
        "camera = {{ from = [0, 0, 2], to = [0, 0, 0], fov = 40 }}\n{FURNACE}
        shape = [{{ type = 'sphere', interior.medium = {{ sigma_s = 1.5, phase = {table} }} }}]"
    );
    let known = Known::new(String::new(), scene, 1.0);
    vec![subject.task(Check::Furnace, "cloud: a ball", move |trial| known.check(&method, trial))]
}

pub fn medium(subject: &Arc<Subject>) -> Vec<Task> {
    let (mut tasks, own) = (subject.tasks::<dyn Medium>(), subject.clone());
    tasks.add(Check::Furnace, "cloud: a ball", move |medium, trial| {
        let scene = format!(
            "camera = {{ type = 'meter', at = [0, 0, 0], form.ball.radius = 1.5 }}\n{FURNACE}
            shape = [{{ type = 'sphere', interior.medium = {} }}]",
            own.table()
        );
        let rendered = Method::plain(&own, "").render(
            &scene,
            trial,
            Goal { resolution: PREDICTED_GOAL, ..Goal::default() },
        )?;
        let [whole, channels @ ..] = match own.albedo() {
            Some(1.0) => [Reading::from(1.0); 1 + Rgb::CHANNELS],
            _ => simulate(&**medium, trial.part(u64::MAX)),
        };
        let compare = |observed, expected| {
            Evidence::compare("the mean", observed, Bound::Both, expected, 1e-4)
        };
        let each =
            (0..Rgb::CHANNELS).map(|channel| compare(rendered.channel(channel), channels[channel]));
        Ok(Evidence::whole_and_parts(compare(rendered.mean(), whole), each))
    });
    if subject.albedo() == Some(1.0) {
        let (own, keys) = (subject.clone(), format!("interior.medium = {}", subject.table()));
        tasks.add(Check::Furnace, NESTED, move |_, trial| nested(&own, &keys, trial));
    }
    tasks.list
}

/// The share of the light shot at the centre of a unit ball that comes out again, over all channels and in each. It is found by
/// Woodcock tracking with a bound of its own, and shares no code with the walk.
fn simulate(medium: &dyn Medium, trial: Trial) -> [Reading; 1 + Rgb::CHANNELS] {
    let mut stream = trial.stream();
    let anywhere = |stream: &mut Stream| warp::sphere(stream.next_2d()) * stream.next_1d().cbrt();
    let densest = (0..4096).map(|_| medium.extinction(anywhere(&mut stream)));
    let bounds = densest.fold(Spectrum::splat(0.1), Spectrum::max) * 1.2;
    let mut particle = |channel: usize| {
        let (bound, mut weight) = (bounds[channel], 1.0);
        let mut position = warp::sphere(stream.next_2d());
        let mut direction = -position;
        loop {
            position += direction * (stream.next_depth() / bound);
            if position.length_squared() > 1.00001 {
                return f64::from(weight);
            }
            if stream.next_1d() * bound < medium.extinction(position)[channel] {
                weight *= medium.albedo(position)[channel];
                let Some(phase) = medium.phase().filter(|_| weight > 1e-7) else { return 0.0 };
                let turned = warp::direction(phase.sample(stream.next_1d()), stream.next_1d());
                direction = Frame::around(direction).to_world(turned).normalize();
            }
        }
    };
    let mut outcomes: [Moments; 1 + Rgb::CHANNELS] = Default::default();
    for _ in 0..trial.count(20_000) {
        let shares: [f64; Rgb::CHANNELS] = std::array::from_fn(&mut particle);
        outcomes[0].add(shares.iter().sum::<f64>() / 3.0);
        outcomes[1..].iter_mut().zip(shares).for_each(|(outcomes, share)| outcomes.add(share));
    }
    outcomes.map(|outcomes| Reading::new(outcomes.estimate(), outcomes.count() as f64))
}
