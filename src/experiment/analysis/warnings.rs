//! What a reader must know before trusting any figure of a race.

use indexmap::IndexSet;

use super::{EntryResult, RaceResult};
use crate::experiment::record::Claim;
use crate::render::Budget;

/// Jobs longer than this should all run at much the same speed.
const STEADY_SECONDS: f64 = 0.1;

/// Every warning about `race`.
pub fn of(race: &RaceResult, finished: bool) -> Vec<String> {
    let mut warnings = Vec::new();
    let repeats = race.seeds.len();
    if !finished {
        warnings.push(format!(
            "The run is unfinished: this is {repeats} repeats, and the reference so far."
        ));
    }
    if repeats == 1 {
        warnings.push("One repeat gives no intervals, and cannot tell bias from noise.".to_owned());
    }
    warnings.extend(inexact_reference(race));
    if let count @ 1.. = race.reference.non_finite {
        warnings.push(format!(
            "{count} pixels of the reference are NaN or infinite, and count as black."
        ));
    }
    for EntryResult { label, jobs, .. } in &race.entries {
        if let Ok(Budget::Samples(budget)) = race.budget.parse()
            && let Some(end) = jobs[0].points.last().filter(|end| end.samples != budget)
        {
            warnings.push(format!(
                "The sampler of {label} took {} spp for a budget of {budget}, so samples are not equal.",
                end.samples
            ));
        }
        if let count @ 1.. =
            jobs.iter().filter_map(|job| job.work.get("invalid_samples")).sum::<u64>()
        {
            warnings.push(format!(
                "{count} samples of {label} were NaN or infinite, and count as black."
            ));
        }
    }
    warnings.extend(unfair_timings(race));
    warnings
}

fn inexact_reference(race: &RaceResult) -> Option<String> {
    let kind = match race.reference.claim {
        Claim::Consistent => "consistent, not unbiased",
        Claim::Incomplete => "blind to a kind of light that this scene may have",
        Claim::Biased => "biased, so errors are distances from it and not from the truth",
        Claim::Unbiased | Claim::External => return None,
    };
    let bias = match race.regions[0].reference_bias {
        Some(0.0) => "Halving its radius shows no bias".to_owned(),
        Some(bias) => format!("Halving its radius puts its squared bias at {bias:.1e}"),
        None => "Its bias was not measured".to_owned(),
    };
    Some(format!("The reference is {kind}. {bias}."))
}

fn unfair_timings(race: &RaceResult) -> Vec<String> {
    let mut warnings = Vec::new();
    let machines = || race.entries.iter().flat_map(|entry| &entry.jobs).map(|job| &job.machine);
    let processors: IndexSet<_> = machines().map(|machine| machine.processor.as_str()).collect();
    if processors.len() > 1 {
        let names = Vec::from_iter(processors).join("; ");
        warnings.push(format!("The timings come from different processors: {names}."));
    }
    let builds = machines().map(|machine| &machine.build).filter(|build| !build.is_empty());
    if builds.collect::<IndexSet<_>>().len() > 1 {
        warnings.push("The timings come from different builds: `--rerun` renews them.".to_owned());
    }
    let list_labels = |is_batched: bool| {
        let entries =
            race.entries.iter().filter(|entry| entry.jobs[0].is_batched == Some(is_batched));
        entries.map(|entry| entry.label.as_str()).collect::<Vec<_>>().join(", ")
    };
    let [scalar, batched] = [false, true].map(list_labels);
    if !scalar.is_empty() && !batched.is_empty() {
        warnings.push(format!(
            "Scalar estimators ({scalar}) are timed against batched ones ({batched}), which trace paths on SIMD vectors. \
             `textbook-path` is the scalar baseline."
        ));
    }
    let factor = race.entries.iter().map(unsteadiness).fold(0.0, f64::max);
    if factor > 1.5 {
        let advice = "If the machine was busy, `--rerun` on a quiet one";
        warnings.push(format!(
            "An estimator's speed varied {factor:.1}-fold between repeats. {advice}."
        ));
    }
    warnings
}

/// The slowest repeat's time for a sample over the fastest's.
fn unsteadiness(entry: &EntryResult) -> f64 {
    let ends = entry.jobs.iter().filter_map(|job| job.points.last());
    let paces = ends
        .filter(|end| end.seconds > STEADY_SECONDS)
        .map(|end| end.seconds / f64::from(end.samples));
    paces.clone().fold(0.0, f64::max) / paces.fold(f64::INFINITY, f64::min)
}
