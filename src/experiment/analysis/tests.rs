//! The analysis on simulated renders, whose true errors are known.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::verdict::Comparison;
use super::*;
use crate::experiment::record::{Claim, Machine, Point};
use crate::image::{Image, Metric, Truth};
use crate::math::Rgb;

const SIDE: usize = 16;
const LEVEL: f64 = 0.5;

/// An estimator whose pixels have this bias and, at the end of its curve, this variance.
#[derive(Clone, Copy)]
struct Simulated {
    bias: f64,
    variance: f64,
    /// The chance of a firefly in a pixel. If there are any, they carry nine tenths of the variance.
    fireflies: f64,
    claim: Claim,
}

const PLAIN: Simulated =
    Simulated { bias: 0.0, variance: 0.01, fireflies: 0.0, claim: Claim::Unbiased };

impl Simulated {
    fn error(&self) -> f64 {
        self.bias * self.bias + self.variance
    }

    /// Noise is skewed, as a renderer's is: a sum of two exponentials.
    fn image(&self, random: &mut SmallRng) -> Image {
        Image::from_fn(SIDE, SIDE, |_, _| {
            let mut noise =
                (-(random.random::<f64>() * random.random::<f64>()).ln() - 2.0) / 2f64.sqrt();
            if self.fireflies > 0.0 {
                let hit = f64::from(random.random_bool(self.fireflies)) - self.fireflies;
                noise = noise * 0.1f64.sqrt()
                    + hit * (0.9 / self.fireflies / (1.0 - self.fireflies)).sqrt();
            }
            Rgb::splat((LEVEL + self.bias + noise * self.variance.sqrt()) as f32)
        })
    }

    /// A job of one second, give or take, whose second image adds as many samples again to its first.
    fn job(&self, random: &mut SmallRng) -> Job {
        let [first, more] =
            [(); 2].map(|()| Self { variance: 2.0 * self.variance, ..*self }.image(random));
        let last = Image::from_fn(SIDE, SIDE, |x, y| (first.get(x, y) + more.get(x, y)) / 2.0);
        let seconds = random.random_range(0.95..1.05);
        let text = String::new;
        let record = JobRecord {
            seed: 0,
            points: vec![
                Point { samples: 8, seconds: seconds / 2.0 },
                Point { samples: 16, seconds },
            ],
            load_seconds: 0.0,
            work: Default::default(),
            claim: self.claim,
            is_batched: None,
            notes: Vec::new(),
            machine: Machine { processor: text(), threads: 1, version: text(), build: text() },
        };
        Job { record, images: vec![first, last], extra: Vec::new() }
    }
}

/// The repeats of one estimator.
pub struct Entrant {
    /// Its settings, as TOML.
    pub estimator: &'static str,
    pub other_scene: Option<&'static str>,
    pub jobs: Vec<Job>,
}

/// Judges `entrants`, named a, b and so on, over the whole image.
pub fn judge_entrants(
    reference: &ReferenceModel,
    metric: Metric,
    entrants: Vec<Entrant>,
) -> Judgement {
    let truth = &reference.truth;
    let regions = &[Region::whole(truth.image().width, truth.image().height)];
    let context = ErrorMetricContext { truth, regions, metric, trim: None };
    let (measured, entries): (Vec<_>, Vec<_>) = (entrants.into_iter().zip('a'..))
        .map(|(Entrant { estimator, other_scene, jobs }, label)| {
            let (measured, pictures) = context.measure(jobs.into_iter().map(Ok)).unwrap();
            let (label, other_scene) = (label.to_string(), other_scene.map(str::to_owned));
            let entry = score::summarise(&label, estimator, other_scene, &measured, pictures);
            (measured, entry)
        })
        .unzip();
    let (measured, entries, target) = (&measured[..], &entries[..], Some(0.015));
    let comparison = Comparison { reference, measured, entries, equal_samples: false, target };
    comparison.judge_regions(regions).remove(0)
}

/// Five repeats of each estimator, against a reference by `auto` whose halves have this variance.
fn trial(estimators: &[Simulated], half_variance: f64, random: &mut SmallRng) -> Judgement {
    let [a, b] = [(); 2].map(|()| Simulated { variance: half_variance, ..PLAIN }.image(random));
    // The reference has the variance a sample of `PLAIN`.
    let samples = (32.0 * PLAIN.variance / half_variance) as u64;
    let (truth, estimator) = (Truth::new(a, b).unwrap(), "{ type = 'auto' }");
    let reference =
        ReferenceModel::new(truth, Metric::Mse, estimator, Claim::Unbiased, false, samples);
    let entrants = estimators.iter().map(|estimator| Entrant {
        estimator: "{ type = 'simulated' }",
        other_scene: None,
        jobs: (0..5).map(|_| estimator.job(random)).collect(),
    });
    judge_entrants(&reference, Metric::Mse, entrants.collect())
}

fn trials(count: u64, estimators: &[Simulated], half_variance: f64) -> Vec<Judgement> {
    (0..count)
        .into_par_iter()
        .map(|seed| trial(estimators, half_variance, &mut SmallRng::seed_from_u64(seed)))
        .collect()
}

#[test]
fn intervals_cover_the_true_values() {
    let biased = Simulated { bias: 0.1, variance: 0.02, claim: Claim::Biased, ..PLAIN };
    let trials = trials(2000, &[PLAIN, biased], PLAIN.variance / 8.0);
    type Figure = fn(&Score) -> crate::stats::Interval;
    let figures: [(&str, usize, Figure, f64); 13] = [
        ("error", 0, |score| score.metrics[&Metric::Mse], PLAIN.error()),
        ("RMSE", 0, |score| score.metrics[&Metric::Rmse], PLAIN.error().sqrt()),
        ("variance", 0, |score| score.variance, PLAIN.variance),
        ("efficiency", 0, |score| score.efficiency, PLAIN.error().recip()),
        ("slope", 0, |score| score.slope, -1.0),
        ("time to target", 0, |score| score.seconds_to_target, PLAIN.error() / 0.015),
        ("brightness", 0, |score| score.brightness, 1.0),
        ("colour", 1, |score| score.color[1], LEVEL + biased.bias),
        ("biased error", 1, |score| score.metrics[&Metric::Mse], biased.error()),
        ("biased variance", 1, |score| score.variance, biased.variance),
        ("squared bias", 1, |score| score.bias_squared, biased.bias.powi(2)),
        ("error ratio", 1, |score| score.relative_error, biased.error() / PLAIN.error()),
        ("efficiency ratio", 1, |score| score.relative_efficiency, PLAIN.error() / biased.error()),
    ];
    let coverage = figures.map(|(name, entry, figure, truth)| {
        (
            name,
            trials.iter().filter(|trial| figure(&trial.scores[entry]).contains(truth)).count()
                as f64
                / 20.0,
        )
    });
    println!("{coverage:?}");
    assert!(coverage.iter().all(|(_, percent)| (92.0..=98.0).contains(percent)), "{coverage:?}");
    let count =
        |holds: fn(&Score) -> bool| trials.iter().filter(|trial| holds(&trial.scores[0])).count();
    assert!(count(|score| score.standing != RankStatus::Converging) <= 4);
    assert!(count(|score| score.fireflies) <= 40);
}

#[test]
fn intervals_are_withheld_where_fireflies_carry_the_error() {
    let trials = trials(200, &[Simulated { fireflies: 0.004, ..PLAIN }], PLAIN.variance / 100.0);
    let misleading = |score: &Score| score.metrics[&Metric::Mse].excludes(PLAIN.error());
    assert!(trials.iter().filter(|trial| misleading(&trial.scores[0])).count() <= 5);
    assert!(
        trials.iter().filter(|trial| trial.verdicts.concat().contains("fireflies")).count() > 190
    );
}

#[test]
fn a_biased_estimator_with_less_error_does_not_win() {
    for claim in [Claim::Biased, Claim::Unbiased] {
        let smooth = Simulated { bias: 0.05, variance: 1e-4, claim, ..PLAIN };
        let Judgement { order, scores, verdicts, .. } = &trials(1, &[smooth, PLAIN], 1e-4)[0];
        assert_eq!((&order[..], scores[0].standing), (&[1, 0][..], RankStatus::Biased));
        assert!(
            verdicts[0].contains("as bright") && verdicts[1].contains("b falls below its bias"),
            "{verdicts:?}"
        );
    }
}

#[test]
fn an_error_below_the_references_noise_is_not_ranked() {
    let trials = trials(50, &[PLAIN, Simulated { variance: 1e-6, ..PLAIN }], 1e-3);
    assert!(
        trials
            .iter()
            .all(|trial| trial.scores[1].rank.is_none() && trial.scores[0].rank == Some(2))
    );
}

#[test]
fn equals_are_too_close_to_call_and_unequals_are_not() {
    let close = |other| {
        let trials = trials(100, &[PLAIN, other], 1e-4);
        trials.iter().filter(|trial| trial.verdicts[0].contains("too close to call")).count()
    };
    assert!(close(PLAIN) >= 88);
    assert_eq!(close(Simulated { variance: 0.03, ..PLAIN }), 0);
}

#[test]
fn no_winner_is_declared_among_many_equals() {
    let trials = trials(100, &[PLAIN; 12], 1e-4);
    let is_decided = |verdict: &String| !verdict.contains("too close to call");
    let decided_count = trials.iter().filter(|trial| trial.verdicts.iter().any(is_decided)).count();
    assert!(decided_count <= 10, "{decided_count}");
}

#[test]
fn an_estimator_that_sampled_no_light_is_too_dark_and_not_biased() {
    let black = Simulated { bias: -LEVEL, variance: 0.0, ..PLAIN };
    let noisy = Simulated { variance: 1.0, ..PLAIN };
    let Judgement { order, scores, .. } = &trials(1, &[black, noisy], 1e-4)[0];
    assert_eq!((&order[..], scores[0].standing), (&[1, 0][..], RankStatus::TooDark));
    assert!(scores[0].metrics[&Metric::Mse].low.is_nan());
}
