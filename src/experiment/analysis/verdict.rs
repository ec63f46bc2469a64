//! The ranking of the estimators in each region.

use super::bias::{Classification, classify_estimator, is_reference_complete};
use super::measure::Measured;
use super::reference_model::{ReferenceModel, ReferenceQuality};
use super::score::Figures;
use super::{EntryResult, RankStatus, ReferenceDefect, Score, messages};
use crate::image::Region;
use crate::stats::{Estimate, Interval, Subset, significant};

/// The estimators of one race.
pub struct Comparison<'a> {
    pub reference: &'a ReferenceModel,
    pub measured: &'a [Measured],
    pub entries: &'a [EntryResult],
    pub equal_samples: bool,
    pub target: Option<f64>,
}

/// The outcome in one region.
pub struct Judgement {
    pub quality: ReferenceQuality,
    pub defect: Option<ReferenceDefect>,
    pub scores: Vec<Score>,
    pub order: Vec<usize>,
    pub target: f64,
    pub verdicts: Vec<String>,
}

/// The first in rank and another estimator. Their repeats are paired: they shared a seed, and ran one
/// after the other.
pub struct Pair<'a> {
    pub best: Figures<'a>,
    pub other: Figures<'a>,
    /// Whether the repeats of both support intervals.
    pub has_intervals: bool,
}

impl Pair<'_> {
    /// The logarithm of the other's `figure` over the best's, with the variance from the repeats alone.
    pub fn estimate_log_ratio(&self, figure: fn(&Figures, Subset) -> f64) -> Estimate {
        self.best.estimate(|set| (figure(&self.other, set) / figure(&self.best, set)).ln())
    }

    /// The same for a `figure` that is proportional to the error, with the allowance for its skewness.
    pub fn estimate_log_error_ratio(&self, figure: fn(&Figures, Subset) -> f64) -> Estimate {
        let inflation = self.best.get_variance_inflation().max(self.other.get_variance_inflation());
        self.estimate_log_ratio(figure).inflated(inflation)
    }

    /// Whether there are several repeats, and the best is more efficient in each.
    pub fn is_unanimous(&self) -> bool {
        let get_cost = |figures: &Figures, repeat: usize| {
            let curve = &figures.region.repeats[repeat].curve;
            curve[curve.len() - 1] * figures.measured.end(repeat).seconds
        };
        let repeat_count = self.best.all().total;
        repeat_count > 1
            && (0..repeat_count).all(|it| get_cost(&self.best, it) < get_cost(&self.other, it))
    }

    /// The variance that the reference adds to such a logarithm.
    pub fn get_reference_variance(&self) -> f64 {
        self.best.get_relative_reference_variance() + self.other.get_relative_reference_variance()
    }

    /// The other's `figure` over the best's, where that is proportional to the error.
    pub fn get_ratio(&self, figure: fn(&Figures, Subset) -> f64) -> Interval {
        let log_ratio = self.estimate_log_error_ratio(figure);
        let interval = log_ratio.widened(self.get_reference_variance()).interval();
        interval.map(f64::exp).keep_bounds_if(self.has_intervals)
    }
}

/// The groups of the ranking, in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    Unresolved,
    Converging,
    Biased,
    /// Its error is unresolved, but it is known not to converge.
    UnresolvedBiased,
    Broken,
}

impl Group {
    fn new(status: RankStatus, is_resolved: bool) -> Self {
        match status {
            _ if status.may_be_biased() && !is_resolved => Self::UnresolvedBiased,
            RankStatus::Unresolved => Self::Unresolved,
            RankStatus::Converging => Self::Converging,
            RankStatus::Doubtful | RankStatus::TooDark | RankStatus::Biased => Self::Biased,
            RankStatus::Broken => Self::Broken,
        }
    }
}

impl Comparison<'_> {
    /// Ranks the estimators in each of `regions`. The first is the whole image.
    pub fn judge_regions(&self, regions: &[Region]) -> Vec<Judgement> {
        let mut judgements: Vec<Judgement> = Vec::new();
        for (index, &region) in regions.iter().enumerate() {
            // The light that the reference lacks can be in any region.
            let is_contradicted = (judgements.first())
                .is_some_and(|whole| whole.defect == Some(ReferenceDefect::Contradicted));
            judgements.push(self.judge_region(index, region, is_contradicted));
        }
        judgements
    }

    fn judge_region(&self, index: usize, region: Region, is_contradicted: bool) -> Judgement {
        let (reference, quality) = (self.reference, self.reference.assess_region(region));
        let mut figures: Vec<_> = (self.measured.iter().zip(self.entries))
            .map(|(measured, entry)| {
                let region = &measured.regions[index];
                Figures {
                    entry,
                    measured,
                    region,
                    reference,
                    quality: &quality,
                    scene_has_fireflies: false,
                }
            })
            .collect();
        let scene_has_fireflies =
            quality.has_fireflies || figures.iter().any(Figures::has_fireflies);
        figures.iter_mut().for_each(|it| it.scene_has_fireflies = scene_has_fireflies);
        let (mut statuses, mut contradicting) = (Vec::new(), Vec::new());
        let is_complete = is_reference_complete(reference, &figures);
        for &estimator in &figures {
            match classify_estimator(estimator, index == 0, is_complete) {
                Classification::Status(status) => statuses.push(status),
                Classification::ContradictsReference => contradicting.push(estimator),
            }
        }
        let is_contradicted = is_contradicted || !contradicting.is_empty();
        let defect = quality.defect.or(is_contradicted.then_some(ReferenceDefect::Contradicted));
        let Ranking { scores, order, target, verdicts } = match defect {
            Some(defect) => {
                let message =
                    messages::describe_defect(defect, reference, &quality, &contradicting);
                self.withhold_ranking(&figures, message)
            }
            None => self.rank_estimators(&figures, &statuses),
        };
        Judgement { quality, defect, scores, order, target, verdicts }
    }

    fn withhold_ranking(&self, figures: &[Figures], message: String) -> Ranking {
        let mut verdicts = vec![message];
        let get_score = |estimator: &Figures| {
            let mut score = estimator.score(RankStatus::Unresolved, f64::NAN);
            if estimator.entry.non_finite > 0 {
                score.standing = RankStatus::Broken;
                verdicts.extend(messages::describe_status(estimator, &score));
            }
            score.withhold_errors();
            score
        };
        let scores = figures.iter().map(get_score).collect();
        let target = self.target.unwrap_or(f64::NAN);
        Ranking { scores, order: (0..figures.len()).collect(), target, verdicts }
    }

    fn rank_estimators(&self, figures: &[Figures], statuses: &[RankStatus]) -> Ranking {
        let get_group = |index: usize| Group::new(statuses[index], figures[index].is_resolved());
        let get_error = |estimator: &Figures| {
            estimator.predict_missed_error().unwrap_or_else(|| estimator.error(estimator.all()))
        };
        let costs: Vec<_> = figures.iter().map(|it| get_error(it) * it.seconds(it.all())).collect();
        let mut order: Vec<usize> = (0..figures.len()).collect();
        order.sort_by(|&a, &b| get_group(a).cmp(&get_group(b)).then(costs[a].total_cmp(&costs[b])));
        let is_ranked =
            |index: usize| matches!(get_group(index), Group::Converging | Group::Biased);
        let best = order.iter().copied().find(|&index| is_ranked(index));

        let best_error = best.map_or(f64::NAN, |best| get_error(&figures[best]));
        let target =
            self.target.unwrap_or_else(|| significant(best_error, 1).parse().unwrap_or(f64::NAN));
        let mut scores: Vec<_> =
            figures.iter().zip(statuses).map(|(it, &status)| it.score(status, target)).collect();
        let mut verdicts = Vec::new();
        for (position, &index) in order.iter().enumerate() {
            verdicts.extend(messages::describe_status(&figures[index], &scores[index]));
            let Some(best) = best.filter(|_| is_ranked(index)) else { continue };
            // An unresolved estimator may be better than all that are ranked, so it keeps a rank free.
            scores[index].rank = Some(position + 1);
            let pair = Pair {
                best: figures[best],
                other: figures[index],
                has_intervals: index != best
                    && [best, index].iter().all(|&it| figures[it].has_intervals(statuses[it])),
            };
            let is_measured = [best, index].iter().all(|&it| scores[it].predicted_error.is_none());
            if index == best {
                let one = Interval { value: 1.0, low: 1.0, high: 1.0 };
                (scores[index].relative_efficiency, scores[index].relative_error) = (one, one);
            } else if is_measured {
                scores[index].relative_efficiency =
                    pair.get_ratio(|it, set| it.cost(set)).map(f64::recip);
                scores[index].relative_error = pair.get_ratio(|it, set| it.error(set));
                verdicts.push(if get_group(index) == get_group(best) {
                    let is_rival = |&&other: &&usize| get_group(other) == get_group(best);
                    let rival_count = order.iter().filter(is_rival).count();
                    messages::compare_efficiency(&pair, rival_count, self.equal_samples)
                } else {
                    messages::compare_with_biased(&pair, &scores[index], self.equal_samples)
                });
            }
        }
        let get_ordered = || order.iter().map(|&index| (&figures[index], &scores[index]));
        verdicts.extend(messages::describe_withheld_intervals(get_ordered()));
        Ranking { scores, order, target, verdicts }
    }
}

/// The part of a [`Judgement`] that is about the estimators.
struct Ranking {
    scores: Vec<Score>,
    order: Vec<usize>,
    target: f64,
    verdicts: Vec<String>,
}
