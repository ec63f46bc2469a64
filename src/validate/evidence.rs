//! From measurements to p-values.

use super::task::{SUSPICIOUS, Stop};
use super::{Curve, Evidence};
use crate::math::Spectrum;
use crate::stats::{Bin, ChiSquare, Estimate};

/// The chance with which a check finds an error as large as its resolution.
const POWER: f64 = 0.9;
/// Values below this are judged by their absolute error.
const DARK: f64 = 0.1;

/// A measured mean.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reading {
    pub mean: Estimate,
    /// For a mean that is still converging: the farthest that it may yet go.
    pub limit: Estimate,
    /// The bias that it may have in either direction, if its drift is too noisy to extrapolate.
    pub allowance: f64,
    /// What one ordinary sample adds to the mean. A few such may be missing from every replicate, and so from the variance.
    pub grain: f64,
    /// Whether a correct estimator may be biased at this number of samples, so that its p-value is not uniform.
    pub may_be_biased: bool,
    /// Whether it allows for less than that bias, so that a small p-value only calls for a repeat.
    pub is_provisional: bool,
}

impl Reading {
    /// A mean of this many samples, each about as large as the mean.
    pub fn new(mean: Estimate, samples: f64) -> Self {
        Self {
            mean,
            limit: mean,
            allowance: 0.0,
            grain: mean.value.abs().max(DARK) / samples,
            may_be_biased: false,
            is_provisional: false,
        }
    }

    /// What its errors are relative to.
    pub fn get_scale(&self) -> f64 {
        self.mean.value.abs().max(DARK)
    }
}

impl From<Estimate> for Reading {
    fn from(mean: Estimate) -> Self {
        Self::new(mean, f64::INFINITY)
    }
}

impl From<f64> for Reading {
    fn from(value: f64) -> Self {
        Estimate::exact(value).into()
    }
}

/// Which errors count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Bound {
    Both,
    /// Only too much.
    Upper,
}

impl Evidence {
    /// A check with nothing to measure, for this reason.
    pub(super) fn remark(p_value: f64, detail: impl ToString) -> Self {
        let (nan, detail) = (f64::NAN, detail.to_string());
        let calibrated = false;
        Self {
            p_value,
            calibrated,
            is_provisional: false,
            partial: false,
            expected: nan,
            observed: nan,
            resolution: nan,
            tolerance: 0.0,
            work: 0.0,
            detail,
            curve: None,
        }
    }

    /// Tests that two means differ by no more than `tolerance`, a share of the expected one that covers rounding and quadrature.
    pub(super) fn compare(
        detail: impl ToString,
        observed: impl Into<Reading>,
        bound: Bound,
        expected: impl Into<Reading>,
        tolerance: f64,
    ) -> Self {
        let (observed, expected): (Reading, Reading) = (observed.into(), expected.into());
        let size = expected.mean.value.abs();
        let rounding = tolerance * size + 1e-6;
        let slack = rounding + observed.allowance + expected.allowance;
        let unseen = 2.0 * (observed.grain + expected.grain);
        // The differences at the two ends of the range in which the limits may lie.
        let range = |reading: Reading| {
            let ends = [reading.mean, reading.limit];
            if ends[0].value <= ends[1].value { ends } else { [ends[1], ends[0]] }
        };
        let ([low, high], [least, most]) = (range(observed), range(expected));
        let [below, above] =
            [high.minus(least), low.minus(most)].map(|end| end.widened(unseen * unseen));
        let too_much = above.p_value((above.value - slack).max(0.0));
        let too_little = below.p_value((below.value + slack).min(0.0));
        let p_value = if bound == Bound::Upper { too_much } else { too_much.min(too_little) };
        let error = above.variance.max(below.variance).sqrt();
        let blind = slack + below.value - above.value;
        let margin = |end: Estimate| end.margin(1.0 - SUSPICIOUS) + end.margin(2.0 * POWER - 1.0);
        Self {
            p_value: if error.is_finite() && blind.is_finite() { p_value } else { 0.0 },
            calibrated: bound == Bound::Both
                && !observed.may_be_biased
                && !expected.may_be_biased
                && blind + unseen < 0.02 * error,
            is_provisional: observed.is_provisional || expected.is_provisional,
            partial: false,
            expected: expected.mean.value,
            observed: observed.mean.value,
            resolution: (blind + margin(above).max(margin(below))) / size.max(DARK),
            tolerance: rounding / size.max(DARK),
            work: 0.0,
            detail: detail.to_string(),
            curve: None,
        }
    }

    /// Tests counts against their expectations.
    pub(super) fn histogram(bins: &[Bin]) -> Self {
        let (test, total) =
            (ChiSquare::new(bins), bins.iter().map(|bin| bin.observed).sum::<f64>());
        Self {
            calibrated: test.freedom > 0.0,
            expected: test.freedom,
            observed: test.statistic,
            resolution: (test.detectable_excess(SUSPICIOUS, POWER) / total).sqrt(),
            ..Self::remark(test.p_value(), format_args!("chi-square of {total} samples"))
        }
    }

    /// The worst of several, corrected for their number (Bonferroni).
    pub(super) fn worst(all: impl IntoIterator<Item = Self>) -> Self {
        let mut all: Vec<Self> = all.into_iter().collect();
        // The channels of a grey are one test.
        all.dedup_by(|a, b| (a.expected, a.observed) == (b.expected, b.observed));
        let (count, resolution) =
            (all.len(), all.iter().map(|one| one.resolution).fold(f64::NAN, f64::max));
        let worst = all.into_iter().min_by(|a, b| a.p_value.total_cmp(&b.p_value));
        let worst = worst.unwrap_or_else(|| Self::remark(1.0, "there is nothing to compare"));
        Self {
            p_value: (worst.p_value * count.max(1) as f64).min(1.0),
            calibrated: worst.calibrated && count == 1,
            resolution,
            ..worst
        }
    }

    /// The worst of a mean and of its parts, with the resolution of the mean. That is often far less noisy.
    pub(super) fn whole_and_parts(whole: Self, parts: impl IntoIterator<Item = Self>) -> Self {
        let (resolution, parts) = (whole.resolution, Self::worst(parts));
        // The channels of a grey say no more than their mean.
        if (parts.observed - whole.observed).abs() <= 1e-12 * whole.observed.abs() {
            return parts;
        }
        Self { resolution, ..Self::worst([parts, whole]) }
    }

    pub(super) fn with_curve(self, curve: Curve) -> Self {
        Self { curve: Some(curve), ..self }
    }
}

/// Many pairs of numbers that must be equal but for rounding.
///
/// It judges their mean relative difference. A single pair may be ill-conditioned, as at the critical angle.
#[derive(Default)]
pub(super) struct Identity {
    total: f64,
    pairs: u32,
    worst: Option<(f64, Evidence)>,
}

impl Identity {
    const TOLERANCE: f64 = 1e-4;
    /// Differences between numbers below this count less.
    const TINY: f64 = 1e-4;

    pub fn add(&mut self, expected: f32, observed: f32, detail: impl FnOnce() -> String) {
        let (expected, observed) = (f64::from(expected), f64::from(observed));
        // `min` also makes the largest difference of a NaN.
        let size = expected.abs().max(observed.abs()).max(Self::TINY);
        let difference = ((expected - observed).abs() / size).min(1.0);
        (self.total, self.pairs) = (self.total + difference, self.pairs + 1);
        if self.worst.as_ref().is_none_or(|worst| difference > worst.0) {
            let evidence = Evidence { expected, observed, ..Evidence::remark(1.0, detail()) };
            self.worst = Some((difference, evidence));
        }
    }

    /// Adds the channel that differs most.
    pub fn add_color(
        &mut self,
        expected: Spectrum,
        observed: Spectrum,
        detail: impl FnOnce() -> String,
    ) {
        let gap = |channel: &usize| (expected[*channel] - observed[*channel]).abs();
        let channel = (0..Spectrum::CHANNELS).max_by(|a, b| gap(a).total_cmp(&gap(b))).unwrap_or(0);
        self.add(expected[channel], observed[channel], detail);
    }

    pub fn evidence(self) -> Result<Evidence, Stop> {
        let holds = self.total <= Self::TOLERANCE * f64::from(self.pairs);
        let (_, worst) =
            self.worst.ok_or(Stop::Waived("it has nothing of this kind to compare".into()))?;
        Ok(Evidence { p_value: f64::from(holds), resolution: Self::TOLERANCE, ..worst })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noisy(value: f64) -> Estimate {
        Estimate { value, variance: 1e-6, freedom: 30.0 }
    }

    #[test]
    fn a_bound_counts_only_its_own_side() {
        let p_value = |value, bound| Evidence::compare("", noisy(value), bound, 1.0, 0.0).p_value;
        assert!(p_value(0.9, Bound::Both) < 1e-12 && p_value(1.1, Bound::Upper) < 1e-12);
        assert_eq!([p_value(0.9, Bound::Upper), p_value(f64::NAN, Bound::Upper)], [1.0, 0.0]);
    }

    #[test]
    fn a_converging_mean_passes_only_if_it_heads_for_the_truth() {
        let heading = |limit| Reading { limit: noisy(limit), ..noisy(0.9).into() };
        let p_value = |limit| Evidence::compare("", heading(limit), Bound::Both, 1.0, 0.0).p_value;
        assert!(p_value(1.1) == 1.0 && p_value(0.95) < 1e-12 && p_value(0.7) < 1e-12);
    }

    #[test]
    fn an_identity_fails_on_nan() {
        let mut identity = Identity::default();
        identity.add(1.0, f32::NAN, String::new);
        assert_eq!(identity.evidence().ok().map(|evidence| evidence.p_value), Some(0.0));
        assert!(matches!(Identity::default().evidence(), Err(Stop::Waived(_))));
    }
}
