//! An estimator's figures, each a function of its repeats with the jackknife's variance. The noise of
//! the reference, which repeats cannot show, is added to every figure that rests on a squared error.

use super::measure::{Measured, RegionMeasures, Repeat, SquaredErrorNoise};
use super::reference_model::{ReferenceModel, ReferenceQuality, Sampling};
use super::{CurvePoint, EntryResult, Pictures, RankStatus, Score};
use crate::experiment::record::Claim;
use crate::image::Metric;
use crate::math::luminance;
use crate::stats::{Estimate, Interval, PowerSums, Subset, jackknife, slope};

/// With a smaller effective number of pixels than this, over all repeats, intervals are withheld.
const MIN_EFFECTIVE_COUNT: f64 = 30.0;
/// The same where the reference or another estimator shows that the scene has fireflies.
const MIN_EFFECTIVE_COUNT_WITH_FIREFLIES: f64 = 200.0;
/// The repeats have missed fireflies if the reference predicts this many times their error.
const MAX_PREDICTION_RATIO: f64 = 1.5;
const UNKNOWN: Interval = Interval::bare(f64::NAN);

/// What holds for an estimator in every region.
pub fn summarise(
    label: &str,
    estimator: &str,
    other_scene: Option<String>,
    measured: &Measured,
    pictures: Pictures,
) -> EntryResult {
    let jobs = &measured.jobs;
    let ratio = |top: &dyn Fn(usize) -> f64, bottom: &dyn Fn(usize) -> f64| {
        jackknife(jobs.len(), |set| set.mean(top) / set.mean(bottom)).positive_interval()
    };
    let seconds = |repeat| measured.end(repeat).seconds;
    let samples = |repeat| f64::from(measured.end(repeat).samples);
    let pixels = pictures.image.pixels.len() as f64;
    let rays = |repeat: usize| jobs[repeat].count_rays() as f64;
    let per_sample = |name: &str| {
        ratio(
            &|repeat| jobs[repeat].work.get(name).map_or(0.0, |&count| count as f64) / pixels,
            &samples,
        )
    };
    EntryResult {
        label: label.to_owned(),
        estimator: estimator.to_owned(),
        other_scene,
        shortcuts: Vec::new(),
        claim: jobs[0].claim,
        seconds: ratio(&seconds, &|_| 1.0),
        samples: ratio(&samples, &|_| 1.0),
        rays_per_sample: (rays(0) > 0.0).then(|| ratio(&|repeat| rays(repeat) / pixels, &samples)),
        rays_per_second: (rays(0) > 0.0).then(|| ratio(&rays, &seconds)),
        work_per_sample: jobs[0].work.keys().map(|name| (name.clone(), per_sample(name))).collect(),
        non_finite: measured.non_finite,
        jobs: jobs.clone(),
        pictures,
    }
}

/// One estimator in one region.
#[derive(Clone, Copy)]
pub struct Figures<'a> {
    pub entry: &'a EntryResult,
    pub measured: &'a Measured,
    pub region: &'a RegionMeasures,
    pub reference: &'a ReferenceModel,
    /// The reference within this region.
    pub quality: &'a ReferenceQuality,
    /// Whether the reference or any estimator has fireflies in this region.
    pub scene_has_fireflies: bool,
}

impl Figures<'_> {
    /// Every repeat.
    pub fn all(&self) -> Subset {
        Subset { total: self.region.repeats.len(), without: None }
    }

    /// The jackknife over the repeats.
    pub fn estimate(&self, statistic: impl Fn(Subset) -> f64) -> Estimate {
        jackknife(self.all().total, statistic)
    }

    fn last(&self) -> usize {
        self.region.repeats[0].curve.len() - 1
    }

    fn error_at(&self, set: Subset, point: usize) -> f64 {
        set.mean(|repeat| self.region.repeats[repeat].curve[point])
    }

    fn seconds_at(&self, set: Subset, point: usize) -> f64 {
        set.mean(|repeat| self.measured.jobs[repeat].points[point].seconds)
    }

    fn samples_at(&self, set: Subset, point: usize) -> f64 {
        set.mean(|repeat| self.measured.jobs[repeat].points[point].samples.into())
    }

    /// The error at the whole budget.
    pub fn error(&self, set: Subset) -> f64 {
        self.error_at(set, self.last())
    }

    /// The time of the whole budget.
    pub fn seconds(&self, set: Subset) -> f64 {
        self.seconds_at(set, self.last())
    }

    /// The inverse of the efficiency.
    pub fn cost(&self, set: Subset) -> f64 {
        self.error(set) * self.seconds(set)
    }

    /// The noise of the ranked error.
    pub fn noise(&self) -> &SquaredErrorNoise {
        self.region.get_noise(self.measured.metric).expect("only a squared error is ranked")
    }

    /// The variance that the reference's noise and bias leave in the error. A reference with bias b adds
    /// b² - 2bβ to the error of an estimator with bias β, which counts as uniform within ± its bound.
    pub fn get_reference_variance(&self) -> f64 {
        let squared_bias = self.quality.squared_bias.unwrap_or(0.0);
        let own_squared_bias = (self.error(self.all()) - self.variance(self.all())).max(0.0);
        let bound = squared_bias + 2.0 * (squared_bias * own_squared_bias).sqrt();
        self.noise().reference.get_variance() + bound * bound / 3.0
    }

    /// The same for the logarithm of the error.
    pub fn get_relative_reference_variance(&self) -> f64 {
        self.get_reference_variance() / self.error(self.all()).powi(2)
    }

    /// The factor on the jackknife's variance that allows for the skewness of the error.
    pub fn get_variance_inflation(&self) -> f64 {
        self.noise().deviations.to_shot_noise(1.0).get_variance_inflation()
    }

    fn is_resolved_at(&self, point: usize) -> bool {
        self.error_at(self.all(), point)
            > self.noise().reference.get_resolution() + self.quality.squared_bias.unwrap_or(0.0)
    }

    /// Whether the reference can tell the final error from 0.
    pub fn is_resolved(&self) -> bool {
        self.is_resolved_at(self.last())
    }

    /// The reference's samples over those of one repeat.
    pub fn get_sample_ratio(&self) -> f64 {
        self.reference.samples as f64 / self.samples_at(self.all(), self.last())
    }

    /// The variance of one render if it had the reference's variance a sample.
    pub fn predict_variance(&self) -> f64 {
        self.quality.noise * self.get_sample_ratio()
    }

    /// The error that the reference predicts, if that has the same estimator and shows far more variance
    /// than the repeats do: it has then sampled fireflies that they missed.
    pub fn predict_missed_error(&self) -> Option<f64> {
        let sampling =
            Sampling::classify(&self.entry.estimator, self.measured.traces_light_paths());
        let is_same_estimator = self.entry.other_scene.is_none()
            && (self.entry.estimator == self.reference.estimator
                || self.reference.sampling == Sampling::PathTracing
                    && sampling == Sampling::PathTracing
                    && self.entry.pictures.samples.is_none());
        let (predicted, measured) = (self.predict_variance(), self.error(self.all()));
        (is_same_estimator && self.is_resolved() && predicted > MAX_PREDICTION_RATIO * measured)
            .then_some(predicted)
    }

    /// The effective number of independent terms in a squared error. A squared bias adds to their sum and
    /// not to its noise, but that of an estimator which should have none may be the reference's noise.
    fn get_effective_count(&self, noise: &SquaredErrorNoise) -> f64 {
        let expects_bias = self.entry.claim != Claim::Unbiased || self.entry.other_scene.is_some();
        let linear = noise.deviations.linear.max(if expects_bias { noise.error_sum } else { 0.0 });
        PowerSums { linear, ..noise.deviations }.effective_count()
    }

    /// Whether rare samples carry the error, whether or not the repeats met them.
    pub fn has_fireflies(&self) -> bool {
        let min_count = if self.scene_has_fireflies {
            MIN_EFFECTIVE_COUNT_WITH_FIREFLIES
        } else {
            MIN_EFFECTIVE_COUNT
        };
        self.get_effective_count(self.noise()) < min_count || self.predict_missed_error().is_some()
    }

    /// Whether there are several repeats, and all gave the same image.
    pub fn has_identical_repeats(&self) -> bool {
        let repeats = &self.region.repeats;
        let is_first =
            |other: &Repeat| (other.color, &other.means) == (repeats[0].color, &repeats[0].means);
        repeats.len() > 1 && repeats.iter().all(is_first)
    }

    /// Whether the repeats support intervals for an estimator with this `status`.
    pub fn has_intervals(&self, status: RankStatus) -> bool {
        !self.has_fireflies()
            && !self.has_identical_repeats()
            && !matches!(status, RankStatus::TooDark | RankStatus::Unresolved)
    }

    /// The variance of one render.
    fn variance(&self, set: Subset) -> f64 {
        let deviation = |repeat: usize| self.region.repeats[repeat].deviation;
        let total = set.total as f64;
        // Leaving a repeat out also moves the mean that the others deviate from.
        let left_out = set.without.map_or(0.0, |repeat| deviation(repeat) * total / (total - 1.0));
        let sum = self.all().mean(deviation) * total - left_out;
        if set.count() > 1 { sum / (set.count() - 1) as f64 } else { f64::NAN }
    }

    /// The squared bias, with the variance from the repeats alone. Noise can make it negative.
    pub fn estimate_squared_bias(&self) -> Estimate {
        self.estimate(|set| self.error(set) - self.variance(set))
    }

    /// The mean luminance over the reference's, with the variance from the repeats alone.
    pub fn estimate_brightness(&self) -> Estimate {
        let get_luminance = |repeat: usize| luminance(self.region.repeats[repeat].color);
        self.estimate(|set| set.mean(get_luminance) / self.quality.luminance)
    }

    /// The slope of log error against the log of `axis`, over the points that are resolved.
    fn slope(&self, set: Subset, axis: fn(&Self, Subset, usize) -> f64) -> f64 {
        let resolved = (0..=self.last()).filter(|&point| self.is_resolved_at(point));
        let points: Vec<_> = resolved
            .map(|point| (axis(self, set, point).ln(), self.error_at(set, point).ln()))
            .collect();
        if points.windows(2).all(|pair| pair[0].0 == pair[1].0) { f64::NAN } else { slope(&points) }
    }

    /// When the error falls to `target`: read off the curve if it gets there, else extrapolated.
    /// The error of a `biased` estimator never falls below its squared bias.
    pub fn seconds_to(&self, set: Subset, target: f64, biased: bool) -> f64 {
        let at = |point| (self.seconds_at(set, point), self.error_at(set, point));
        let from =
            |(seconds, error): (f64, f64), slope: f64| seconds * (target / error).powf(1.0 / slope);
        let fitted =
            Some(self.slope(set, Self::seconds_at)).filter(|slope| *slope < 0.0).unwrap_or(-1.0);
        match (0..=self.last()).find(|&point| at(point).1 <= target) {
            Some(point) if point > 0 && self.is_resolved_at(point) => {
                let (before, after) = (at(point - 1), at(point));
                from(before, (after.1 / before.1).ln() / (after.0 / before.0).ln())
            }
            // A biased curve is flat, and says nothing of earlier times.
            Some(0) if biased => at(0).0,
            Some(point) => from(at(point.saturating_sub(1)), fitted),
            None if biased => {
                let variance = self.variance(set);
                let room = target - (self.error(set) - variance);
                if room <= 0.0 { f64::INFINITY } else { self.seconds(set) * variance / room }
            }
            None => from(at(self.last()), fitted),
        }
    }

    /// All figures that need no other estimator. The rank and the relative ones are left empty.
    pub fn score(&self, status: RankStatus, target: f64) -> Score {
        let (repeats, quality) = (&self.region.repeats, self.quality);
        let (has_intervals, inflation) =
            (self.has_intervals(status), self.get_variance_inflation());
        let has_intervals_at = |point: usize| {
            has_intervals
                && (point == self.last()
                    || self.region.curve_errors[point].effective_count() >= MIN_EFFECTIVE_COUNT)
        };
        let has_curve_intervals = (0..=self.last()).all(has_intervals_at);
        // For figures that are in proportion to the error, or to its inverse.
        let to_scaled_interval = |estimate: Estimate| {
            (estimate.inflated(inflation))
                .widened(estimate.value.powi(2) * self.get_relative_reference_variance())
                .positive_interval()
        };
        let metrics = Metric::ALL.into_iter().enumerate().map(|(index, metric)| {
            let mut mean = self.estimate(|set| set.mean(|repeat| repeats[repeat].means[index]));
            let mut is_reliable = has_intervals;
            if let Some(noise) = self.region.get_noise(metric) {
                let reference_variance = if metric == self.measured.metric {
                    self.get_reference_variance()
                } else {
                    noise.reference.get_variance()
                };
                mean = mean
                    .inflated(noise.deviations.to_shot_noise(1.0).get_variance_inflation())
                    .widened(reference_variance);
                is_reliable &= self.get_effective_count(noise) >= MIN_EFFECTIVE_COUNT;
            }
            let is_skewed = self.is_resolved() && metric != Metric::Ssim;
            let interval = if is_skewed { mean.positive_interval() } else { mean.interval() };
            (metric, interval.map(|mean| metric.finish(mean)).keep_bounds_if(is_reliable))
        });
        let curve = (0..=self.last()).map(|point| {
            let error = self.estimate(|set| self.error_at(set, point)).inflated(inflation);
            let error = error.widened(self.get_reference_variance());
            let resolved = self.is_resolved_at(point);
            let error = if resolved { error.positive_interval() } else { error.interval() };
            let samples = self.samples_at(self.all(), point);
            CurvePoint {
                samples,
                rays: self.entry.rays_per_sample.map(|rays| rays.value * samples),
                seconds: self.seconds_at(self.all(), point),
                error: error.keep_bounds_if(has_intervals_at(point)),
                resolved,
            }
        });
        let get_trimmed_error =
            |set: Subset| set.mean(|repeat| repeats[repeat].trimmed_error.unwrap_or(f64::NAN));
        let luminance_inflation = self.region.luminance_noise.get_variance_inflation();
        let brightness = self.estimate_brightness().inflated(luminance_inflation);
        let luminance_variance = quality.luminance_noise.get_equivalent_variance()
            + quality.luminance_bias.powi(2) / 3.0;
        let brightness =
            brightness.widened(luminance_variance * (brightness.value / quality.luminance).powi(2));
        let squared_bias = self.estimate_squared_bias().widened(self.get_reference_variance());
        let variance = self.estimate(|set| self.variance(set)).inflated(inflation);
        let has_variance_interval =
            has_intervals && self.noise().deviations.effective_count() >= MIN_EFFECTIVE_COUNT;
        // An incomplete reference lacks an unknown fraction of the true brightness.
        let has_brightness_interval = has_intervals && self.reference.claim != Claim::Incomplete;
        let efficiency = to_scaled_interval(self.estimate(|set| self.cost(set).recip()));
        let slope = self.estimate(|set| self.slope(set, Self::samples_at)).inflated(inflation);
        let seconds_to_target =
            self.estimate(|set| self.seconds_to(set, target, status.may_be_biased()));
        Score {
            rank: None,
            standing: status,
            fireflies: self.has_fireflies(),
            predicted_error: self.predict_missed_error(),
            metrics: metrics.collect(),
            trimmed_error: (repeats[0].trimmed_error)
                .map(|_| self.estimate(get_trimmed_error).positive_interval()),
            bias_squared: squared_bias.interval().keep_bounds_if(has_intervals),
            variance: variance.positive_interval().keep_bounds_if(has_variance_interval),
            efficiency: if self.is_resolved() {
                efficiency.keep_bounds_if(has_intervals)
            } else {
                UNKNOWN
            },
            relative_efficiency: UNKNOWN,
            relative_error: UNKNOWN,
            slope: slope.interval().keep_bounds_if(has_curve_intervals),
            seconds_to_target: to_scaled_interval(seconds_to_target)
                .keep_bounds_if(has_curve_intervals),
            color: [0, 1, 2].map(|channel| {
                let mean = self.estimate(|set| set.mean(|repeat| repeats[repeat].color[channel]));
                mean.inflated(luminance_inflation).interval().keep_bounds_if(has_intervals)
            }),
            brightness: brightness.interval().keep_bounds_if(has_brightness_interval),
            layers: Default::default(),
            curve: curve.collect(),
        }
    }
}

impl Score {
    /// Removes every error, and the bounds of the brightness, for a reference that cannot support them.
    pub(super) fn withhold_errors(&mut self) {
        self.metrics.values_mut().chain(&mut self.trimmed_error).for_each(|error| *error = UNKNOWN);
        [self.bias_squared, self.variance, self.efficiency] = [UNKNOWN; 3];
        [self.slope, self.seconds_to_target] = [UNKNOWN; 2];
        for interval in self.color.iter_mut().chain([&mut self.brightness]) {
            *interval = Interval::bare(interval.value);
        }
        for point in &mut self.curve {
            (point.error, point.resolved) = (UNKNOWN, false);
        }
        (self.fireflies, self.predicted_error) = (false, None);
    }
}
