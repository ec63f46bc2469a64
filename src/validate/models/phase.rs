//! What every phase function must satisfy, and what it claims.
//!
//! A [`Phase`] is a function of the cosine and its own density, so its weight, reverse density and reciprocity
//! hold by construction.

use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use crate::phase::Phase;
use crate::plugin::Claim;
use crate::sampler::Stream;
use crate::stats::Moments;
use crate::validate::evidence::{Bound, Reading};
use crate::validate::histogram::chi_square_of_choices;
use crate::validate::task::{Subject, Task, Trial};
use crate::validate::{Check, Evidence};

/// What single precision in the cosine may cost a sharp peak.
const TOLERANCE: f64 = 2e-4;

pub fn tasks(subject: &Arc<Subject>) -> Vec<Task> {
    let mut tasks = subject.tasks::<dyn Phase>();
    tasks.add(Check::ChiSquare, "all angles", |phase, trial| Ok(chi_square(&**phase, trial)));
    tasks.add(Check::Normalisation, "all angles", |phase, _| {
        let integral = integrate(&**phase, [0.0, PI], 1 << 15, |_| 1.0);
        Ok(Evidence::compare("the integral", integral, Bound::Both, 1.0, TOLERANCE))
    });
    let claim =
        subject.claim(|claim| if let Claim::MeanCosine(g) = claim { Some(g) } else { None });
    tasks.add(Check::MeanCosine, "all angles", move |phase, trial| {
        let integral = integrate(&**phase, [0.0, PI], 1 << 15, |cosine| cosine);
        // One is added so that the tolerance is about absolute.
        let expected = 1.0 + claim.map_or(integral, f64::from);
        let compare = |detail, mean: Reading| {
            Evidence::compare(detail, mean, Bound::Both, expected, TOLERANCE)
        };
        Ok(Evidence::worst([
            compare("1 + the mean cosine of the value", (1.0 + integral).into()),
            compare("1 + the mean cosine of the samples", sampled_mean(&**phase, trial)),
        ]))
    });
    tasks.list
}

/// The integral of the value times `function` of the cosine, between two angles.
///
/// The steps are even in angle but end on cosines of single precision, which are sparse at a sharp peak.
fn integrate(phase: &dyn Phase, [from, to]: [f64; 2], steps: u32, function: fn(f64) -> f64) -> f64 {
    let cosine = |step: u32| (from + (to - from) * f64::from(step) / f64::from(steps)).cos() as f32;
    let at = |cosine: f32| f64::from(phase.eval(cosine)) * function(cosine.into());

    TAU * (0..steps).map(|step| trapezia(&at, cosine(step), cosine(step + 1))).sum::<f64>()
}

/// Halves a step while its ends differ much, so that a jump in a table is found.
fn trapezia(at: &impl Fn(f32) -> f64, upper: f32, lower: f32) -> f64 {
    let (first, last, middle) = (at(upper), at(lower), upper.midpoint(lower));
    let width = f64::from(upper) - f64::from(lower);
    if (first - last).abs() * width > 1e-8 && lower < middle && middle < upper {
        return trapezia(at, upper, middle) + trapezia(at, middle, lower);
    }
    0.5 * (first + last) * width
}

fn chi_square(phase: &dyn Phase, trial: Trial) -> Evidence {
    const BINS: usize = 60;
    // The bins crowd towards both poles, where the peaks are.
    let edge = |bin: usize| 0.5 * PI * (1.0 - (PI * bin as f64 / BINS as f64).cos());
    let edges: Vec<f64> = (1..BINS).map(|bin| edge(bin).cos()).collect();
    let chances: Vec<f64> =
        (0..BINS).map(|bin| integrate(phase, [edge(bin), edge(bin + 1)], 256, |_| 1.0)).collect();
    let choose = |stream: &mut Stream| {
        let cosine = Some(phase.sample(stream.next_1d())).filter(|cosine| cosine.abs() <= 1.0)?;
        Some(edges.partition_point(|&edge| edge > cosine.into()))
    };
    let mut evidence =
        chi_square_of_choices(Trial { effort: 4.0 * trial.effort, ..trial }, choose, &chances);
    if let Some(curve) = &mut evidence.curve {
        curve.variable = "bin, from forward to backward";
    }
    evidence
}

fn sampled_mean(phase: &dyn Phase, trial: Trial) -> Reading {
    let (strata, mut stream) = (trial.count(1 << 12), trial.stream());
    let mut jittered = |stratum: u32| {
        let uniform = (f64::from(stratum) + f64::from(stream.next_1d())) / f64::from(strata);
        1.0 + f64::from(phase.sample((uniform as f32).min(crate::math::BELOW_ONE)))
    };
    let mean = |_| (0..strata).map(&mut jittered).sum::<f64>() / f64::from(strata);
    Reading::new((0..16).map(mean).collect::<Moments>().estimate(), 16.0 * f64::from(strata))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quadrature_finds_a_jump() {
        let step = |cosine: f32| f64::from(u8::from(cosine > 0.3));
        approx::assert_abs_diff_eq!(trapezia(&step, 1.0, -1.0), 0.7, epsilon = 1e-7);
    }
}
