//! What every BSDF must satisfy, and what it claims.

use std::sync::Arc;

use glam::Vec3A;

use super::Incidence;
use crate::bsdf::{Bsdf, Passage, Sample};
use crate::error::Error;
use crate::math::{Spectrum, square};
use crate::plugin::{Claim, Plugin};
use crate::sampler::{Density, Sobol, Stream, warp};
use crate::validate::evidence::{Bound, Identity};
use crate::validate::histogram::chi_square_of_directions;
use crate::validate::task::{Stop, Subject, Task, Trial};
use crate::validate::{Check, Curve, Evidence};

/// What a claimed albedo may be off by, as that of a tabulated model is.
pub const TOLERANCE: f64 = 4e-4;

pub fn tasks(subject: &Arc<Subject>) -> Vec<Task> {
    let (mut tasks, albedo) = (subject.tasks::<dyn Bsdf>(), subject.albedo());
    for (front, side, angles) in
        [(true, "front", [0.0, 55.0, 87.0]), (false, "back", [20.0, 44.0, 80.0])]
    {
        for degrees in angles {
            tasks.add(
                Check::ChiSquare,
                format!("{side}: {degrees} degrees"),
                move |bsdf, trial| {
                    let at = Incidence::new(&**bsdf, front, degrees);
                    chi_square_of_directions(
                        trial,
                        |stream| at.draw(stream),
                        |next| at.eval(next).density,
                    )
                },
            );
        }
        let degrees = angles[1];
        tasks.add(
            Check::Normalisation,
            format!("{side}: {degrees} degrees"),
            move |bsdf, trial| {
                let at = Incidence::new(&**bsdf, front, degrees);
                let sampled = at.average(trial, &*Sobol {}.build()?, 1024, |sample| {
                    sample.weight.to_rgb().mean()
                });
                let integral = at.integrate(trial.part(u32::MAX), |_| 1.0);
                Ok(Evidence::compare(
                    "mean weight against the integral",
                    sampled,
                    Bound::Both,
                    integral,
                    1e-5,
                ))
            },
        );
        tasks.add(Check::Albedo, side, move |bsdf, trial| {
            albedo_by_angle(&**bsdf, front, albedo, trial)
        });
    }
    tasks.add(Check::Weight, "all directions", |bsdf, trial| weight(&**bsdf, trial));
    tasks.add(Check::Density, "all directions", |bsdf, trial| density(&**bsdf, trial));
    let reciprocal = subject.case.claims.contains(&Claim::Reciprocal);
    tasks.add(Check::Reciprocity, "all directions", move |bsdf, trial| match reciprocal {
        true => reciprocity(&**bsdf, trial),
        false => Err(Stop::Waived("it does not claim to be reciprocal".into())),
    });
    tasks.list
}

/// Samples at random incidence.
fn samples(bsdf: &dyn Bsdf, trial: Trial) -> impl Iterator<Item = (Incidence<'_>, Sample)> {
    let mut stream = trial.stream();
    (0..trial.count(4000)).filter_map(move |_| {
        let at = Incidence::random(bsdf, &mut stream);
        Some((at, at.sample(&mut stream)?))
    })
}

/// Pairs of directions: half where the BSDF samples, and half anywhere.
fn pairs(bsdf: &dyn Bsdf, trial: Trial) -> impl Iterator<Item = (Incidence<'_>, Vec3A)> {
    let mut stream: Stream = trial.part(0_u32).stream();
    samples(bsdf, trial).flat_map(move |(at, sample)| {
        let drawn = matches!(sample.density, Density::Smooth(_)).then_some(sample.next);
        let both = drawn.into_iter().chain([warp::sphere(stream.next_2d())]);
        both.filter(|next| next.z.abs() > 0.01).map(move |next| (at, next))
    })
}

fn is_along(direction: Vec3A) -> impl Fn(Vec3A) -> bool {
    move |other| other.distance(direction) < 1e-3
}

fn weight(bsdf: &dyn Bsdf, trial: Trial) -> Result<Evidence, Stop> {
    let (mut identity, lobes) = (Identity::default(), bsdf.lobes());
    for (at, Sample { next, weight, density }) in samples(bsdf, trial) {
        let (expected, declared) = match density {
            Density::Smooth(density) => (at.eval(next).value / density, lobes.smooth),
            Density::Delta(chance) => (at.delta_weight(is_along(next)) / chance, lobes.delta),
        };
        let demand = |holds: bool, fault| match holds {
            true => Ok(()),
            false => Err(Error::new(format!("{fault}, {}", at.describe(next)))),
        };
        demand(next.is_normalized(), "a sampled direction is not of unit length")?;
        demand(
            weight.is_finite() && weight.min_channel() >= 0.0,
            "a weight is negative or not finite",
        )?;
        let crosses = next.z < 0.0 && lobes.passage == Passage::Opaque && !weight.is_black();
        demand(declared && !crosses, "a sample is of a lobe that `lobes` denies")?;
        identity.add_color(expected, weight, || format!("weight {}", at.describe(next)));
    }
    identity.evidence()
}

fn density(bsdf: &dyn Bsdf, trial: Trial) -> Result<Evidence, Stop> {
    let mut identity = Identity::default();
    for (at, Sample { next, density, .. }) in samples(bsdf, trial) {
        if let Density::Smooth(density) = density {
            identity
                .add(at.eval(next).density, density, || format!("density {}", at.describe(next)));
        }
    }
    for (at, next) in pairs(bsdf, trial) {
        let ((back, prev), forward) = (at.reversed(next), at.eval(next));
        let detail = |what| format!("{what} {}", at.describe(next));
        if forward.density > 0.0 {
            identity.add(back.eval(prev).density, forward.reverse_density, || {
                detail("reverse density")
            });
        } else if !forward.value.is_black() {
            identity
                .add_color(Spectrum::ZERO, forward.value, || detail("value that is never sampled"));
        }
    }
    identity.evidence()
}

fn reciprocity(bsdf: &dyn Bsdf, trial: Trial) -> Result<Evidence, Stop> {
    let mut identity = Identity::default();
    for (at, next) in pairs(bsdf, trial) {
        let ((back, prev), ratio) =
            (at.reversed(next), if next.z < 0.0 { square(at.eta) } else { 1.0 });
        let [forward, reverse] =
            [at.eval(next).value / next.z.abs(), back.eval(prev).value / at.prev.z];
        if !(forward + reverse).is_black() {
            identity.add_color(reverse * ratio, forward, || format!("value {}", at.describe(next)));
        }
    }
    for (at, sample) in
        samples(bsdf, trial).filter(|(_, sample)| matches!(sample.density, Density::Delta(_)))
    {
        let (back, prev) = at.reversed(sample.next);
        let [forward, reverse] =
            [at.delta_weight(is_along(sample.next)), back.delta_weight(is_along(prev))];
        identity.add_color(reverse, forward, || format!("delta lobe {}", at.describe(sample.next)));
    }
    identity.evidence()
}

fn albedo_by_angle(
    bsdf: &dyn Bsdf,
    front: bool,
    claim: Option<f64>,
    trial: Trial,
) -> Result<Evidence, Stop> {
    let (sobol, expected) = (Sobol {}.build()?, claim.unwrap_or(1.0));
    let bound = if claim.is_some() { Bound::Both } else { Bound::Upper };
    let readings = [0_u32, 20, 38, 52, 66, 78, 86].map(|degrees| {
        let at = Incidence::new(bsdf, front, degrees.into());
        (
            degrees,
            at.average(trial.part(degrees), &*sobol, 512, |sample| sample.weight.to_rgb().mean()),
        )
    });
    let points =
        readings.map(|(degrees, reading)| (degrees.into(), expected, reading.mean.interval()));
    let each = readings.map(|(degrees, reading)| {
        Evidence::compare(
            format_args!("albedo at {degrees} degrees"),
            reading,
            bound,
            expected,
            TOLERANCE,
        )
    });
    let curve = Curve {
        variable: "angle of incidence, degrees",
        quantity: "albedo",
        points: points.into(),
    };
    Ok(Evidence::worst(each).with_curve(curve))
}
