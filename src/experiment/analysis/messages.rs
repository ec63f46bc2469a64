//! The verdicts of a region, in words.

use super::reference_model::{ReferenceModel, ReferenceQuality, Sampling};
use super::score::Figures;
use super::verdict::Pair;
use super::{EntryResult, RankStatus, ReferenceDefect, Score};
use crate::experiment::record::Claim;
use crate::stats::{Estimate, Interval, significant};

/// The probability of declaring any winner among estimators that are all equally efficient.
const FAMILY_ERROR_RATE: f64 = 0.05;

/// An interval as "3.1x (2.6 to 3.7)", with `suffix` after the value.
fn format_interval(interval: Interval, suffix: &str) -> String {
    // Enough digits to tell the bounds from the value.
    let format = |digits| {
        [interval.value, interval.low, interval.high].map(|value| significant(value, digits))
    };
    let is_distinct = |[value, low, high]: &[String; 3]| value != low && value != high;
    let [value, low, high] = (2..4).map(format).find(is_distinct).unwrap_or_else(|| format(3));
    let bounds =
        if interval.low.is_finite() { format!(" ({low} to {high})") } else { String::new() };
    format!("{value}{suffix}{bounds}")
}

/// Why nothing is ranked, and what to change. `contradicting` are the estimators that find more light.
pub fn describe_defect(
    defect: ReferenceDefect,
    reference: &ReferenceModel,
    quality: &ReferenceQuality,
    contradicting: &[Figures],
) -> String {
    let reason = match defect {
        ReferenceDefect::Black => {
            "the reference is black, so it has sampled no light, or the scene has none".to_owned()
        }
        ReferenceDefect::Noisy => format!(
            "the reference is too noisy: its two halves disagree on {:.0}% of the light",
            100.0 * quality.disagreement
        ),
        ReferenceDefect::Contradicted if contradicting.is_empty() => {
            "the reference is contradicted in the whole image".to_owned()
        }
        ReferenceDefect::Contradicted => {
            let describe = |estimator: &Figures| {
                let brightness = significant(estimator.estimate_brightness().value, 3);
                format!("{} ({brightness}x as bright)", estimator.entry.label)
            };
            format!(
                "the reference lacks light that is in the image of {}. The cause is paths that the \
                 reference has not sampled, or a bias in that image",
                contradicting.iter().map(describe).collect::<Vec<_>>().join(" and of ")
            )
        }
    };
    let example = if reference.sampling == Sampling::LightPaths { "vcm" } else { "bdpt" };
    format!(
        "Nothing is ranked and no bias is reported, because {reason}. Raise `reference.budget`, or set \
         `reference.estimator` to one that samples this light well, such as \"{example}\"."
    )
}

/// What must be said about one estimator, apart from its comparison with others.
pub fn describe_status(figures: &Figures, score: &Score) -> Option<String> {
    let EntryResult { label, claim, non_finite, .. } = figures.entry;
    let brightness = || format_interval(score.brightness, "x as bright as the reference");
    let text = match score.standing {
        RankStatus::Broken => {
            format!("{label} made {non_finite} pixels that are NaN or infinite, and is not ranked.")
        }
        RankStatus::Unresolved => format!(
            "The error of {label} is too small for the reference to resolve. It may be the best, but is not \
             ranked: raise `reference.budget`, or set a `reference.estimator` with less noise."
        ),
        RankStatus::Biased => describe_bias(figures, score),
        RankStatus::TooDark => format!(
            "{label} lacks light that the reference has, and is {}. The cause is paths too rare for its \
             repeats to have sampled, or a bias. It is listed after those that converge: a larger `budget` can \
             tell the two apart.",
            brightness()
        ),
        RankStatus::Doubtful if *claim == Claim::Incomplete => format!(
            "{label} may be biased: it cannot see a kind of light that this scene may have. Measuring that \
             light takes two repeats and a reference that sees it, so it ranks after those that converge."
        ),
        RankStatus::Doubtful => format!(
            "{label} may be biased: it is {}, but fireflies in the reference could explain the difference. \
             Raise `reference.budget`.",
            brightness()
        ),
        RankStatus::Converging if *claim == Claim::Incomplete => {
            let missing = score.brightness.map(|brightness| 100.0 * (1.0 - brightness));
            format!(
                "{label} cannot see a kind of light that this scene may have. It misses {}, which is not \
                 significant at this budget, so it is ranked by its error.",
                format_interval(missing, "% of the reference's light")
            )
        }
        RankStatus::Converging => return None,
    };
    let is_unranked = score.standing.may_be_biased() && !figures.is_resolved();
    let suffix = " The reference cannot resolve its error, so it has no rank.";
    Some(if is_unranked { text + suffix } else { text })
}

fn describe_bias(figures: &Figures, score: &Score) -> String {
    let EntryResult { label, claim, other_scene, shortcuts, .. } = figures.entry;
    let opening = match claim {
        _ if !shortcuts.is_empty() => {
            format!("{label} is biased by a shortcut that the truth does not take")
        }
        Claim::Unbiased if other_scene.is_none() => {
            format!("{label} claims to be unbiased, but is not")
        }
        _ => format!("{label} is biased"),
    };
    let percentage =
        (100.0 * score.bias_squared.value / figures.error(figures.all())).clamp(0.0, 100.0);
    let brightness = format_interval(score.brightness, "x as bright as the truth");
    // One repeat gives no squared bias, and a black region no brightness.
    let facts = [
        (percentage.is_finite() && figures.is_resolved())
            .then(|| format!("bias is {percentage:.0}% of its error")),
        score.brightness.value.is_finite().then(|| format!("it is {brightness}")),
    ];
    let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(", and ");
    format!("{opening}{}{facts}.", if facts.is_empty() { "" } else { ": " })
}

/// How many repeats would tell `log_ratio` from 0 at `confidence` with a power of 80%, if any would.
fn count_required_repeats(
    log_ratio: Estimate,
    reference_variance: f64,
    confidence: f64,
) -> Option<usize> {
    const POWER_QUANTILE: f64 = 0.84;
    let repeat_count = log_ratio.freedom + 1.0;
    (repeat_count as usize + 1..=500).find(|&count| {
        let variance = log_ratio.variance * repeat_count / count as f64;
        let projected = Estimate { variance, freedom: count as f64 - 1.0, ..log_ratio }
            .widened(reference_variance);
        projected.margin(confidence) + POWER_QUANTILE * projected.variance.sqrt()
            < log_ratio.value.abs()
    })
}

/// The other's rays over the best's, as " with 2.5x the rays", if both count them.
fn format_ray_ratio(pair: &Pair) -> String {
    let rays = pair.other.entry.rays_per_sample.zip(pair.best.entry.rays_per_sample);
    rays.map_or_default(|(other, best)| {
        format!(" with {}x the rays", significant(other.value / best.value, 2))
    })
}

/// The first in rank against another of its group, which has `rival_count` estimators.
pub fn compare_efficiency(pair: &Pair, rival_count: usize, equal_samples: bool) -> String {
    let (winner, loser) = (&pair.best.entry.label, &pair.other.entry.label);
    let ratio = pair.get_ratio(|it, set| it.cost(set));
    let mut text =
        format!("{winner} is {}", format_interval(ratio, &format!("x as efficient as {loser}")));
    if equal_samples {
        let time = pair.estimate_log_ratio(|it, set| it.seconds(set)).interval().map(f64::exp);
        text += &format!(
            ". At equal samples {loser} has {}{}, and takes {}",
            format_interval(pair.get_ratio(|it, set| it.error(set)), "x the error"),
            format_ray_ratio(pair),
            format_interval(time, "x the time")
        );
    }
    if ratio.low.is_nan() {
        let conclusion = if pair.is_unanimous() && !pair.best.has_fireflies() {
            "but the order holds in every repeat"
        } else {
            "so the order is not established"
        };
        return format!("{text}. That has no interval, {conclusion}.");
    }
    // The winner is selected from the data, so Bonferroni's correction counts every pair.
    let pair_count = rival_count * (rival_count - 1) / 2;
    let confidence = 1.0 - FAMILY_ERROR_RATE / pair_count as f64;
    let log_ratio = pair.estimate_log_error_ratio(|it, set| it.cost(set));
    let reference_variance = pair.get_reference_variance();
    if log_ratio.value > log_ratio.widened(reference_variance).margin(confidence) {
        return text + ".";
    }
    let remedy = match count_required_repeats(log_ratio, reference_variance, confidence) {
        Some(count) => format!("about {count} repeats would decide"),
        None if count_required_repeats(log_ratio, 0.0, confidence).is_some() => {
            "a longer reference is needed to decide".to_owned()
        }
        None => "no practical number of repeats would decide".to_owned(),
    };
    let scope = if ratio.excludes(1.0) {
        format!(" among {rival_count} estimators")
    } else {
        String::new()
    };
    format!("{text}. That is too close to call{scope}: {remedy}.")
}

/// The best converging estimator against a biased one with this `score`.
pub fn compare_with_biased(pair: &Pair, score: &Score, equal_samples: bool) -> String {
    let (winner, loser) = (&pair.best.entry.label, &pair.other.entry.label);
    let error = format_interval(score.relative_error, &format!("x the error of {winner}"));
    let rays = if equal_samples { format_ray_ratio(pair) } else { String::new() };
    let floor = score.bias_squared;
    let crossing = pair.best.seconds_to(pair.best.all(), floor.value, false);
    let ending = if score.relative_error.value < 1.0 && floor.low > 0.0 && crossing.is_finite() {
        format!(", but {winner} falls below its bias after about {} s", significant(crossing, 2))
    } else {
        String::new()
    };
    format!("At this budget {loser} has {error}{rays}{ending}.")
}

/// Which of the `estimators` have no intervals, and why.
pub fn describe_withheld_intervals<'a>(
    estimators: impl Iterator<Item = (&'a Figures<'a>, &'a Score)>,
) -> Vec<String> {
    let (mut verdicts, mut heavy_tailed) = (Vec::new(), Vec::new());
    for (figures, score) in estimators.filter(|(_, score)| score.rank.is_some()) {
        let label = figures.entry.label.as_str();
        if let Some(predicted) = score.predicted_error {
            verdicts.push(format!(
                "The repeats of {label} missed fireflies that the reference shows. Its measured error is \
                 too low, so it is ranked by the {} that the reference's noise predicts, and its intervals \
                 are withheld. Raise `budget` or `repeats`.",
                significant(predicted, 2)
            ));
        } else if figures.has_identical_repeats() {
            verdicts.push(format!(
                "All repeats of {label} gave the same image, so its noise is unknown and its intervals are \
                 withheld."
            ));
        } else if score.fireflies {
            heavy_tailed.push(label);
        }
    }
    if !heavy_tailed.is_empty() {
        verdicts.push(format!(
            "A few pixels (fireflies) carry the error of {}, so the true error may be much larger and the \
             intervals are withheld. Raise `budget`, `repeats` or the number of pixels.",
            heavy_tailed.join(", ")
        ));
    }
    verdicts
}
