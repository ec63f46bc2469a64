//! Tests of hypotheses, and their correction for being many.

use statrs::distribution::{ChiSquared, ContinuousCDF, StudentsT, Uniform};
use statrs::stats_tests::NaNPolicy;
use statrs::stats_tests::ks_test::{KSOneSampleAlternativeMethod, ks_onesample};

use super::Estimate;

impl Estimate {
    /// A value that is known exactly.
    pub const fn exact(value: f64) -> Self {
        Self { value, variance: 0.0, freedom: f64::INFINITY }
    }

    /// The difference from an independent estimate (Welch 1947).
    pub fn minus(self, other: Self) -> Self {
        let variance = self.variance + other.variance;
        let share = |part: Self| (part.variance / variance).powi(2) / part.freedom;
        let freedom =
            if variance > 0.0 { 1.0 / (share(self) + share(other)) } else { f64::INFINITY };
        Self { value: self.value - other.value, variance, freedom }
    }

    /// The two-sided p-value of Student's t test, for an error of `distance`.
    pub fn p_value(&self, distance: f64) -> f64 {
        if distance == 0.0 {
            return 1.0;
        }
        let errors = distance.abs() / self.variance.sqrt();
        StudentsT::new(0.0, 1.0, self.freedom.min(1e6))
            .ok()
            .filter(|_| errors.is_finite())
            .map_or(0.0, |student| 2.0 * student.sf(errors))
    }
}

/// One cell of a histogram.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bin {
    /// The count.
    pub observed: f64,
    /// The count that the hypothesis predicts.
    pub expected: f64,
    /// The variance of that prediction, if it is itself an estimate.
    pub uncertainty: f64,
}

impl Bin {
    /// Takes in another cell.
    pub fn absorb(&mut self, other: Self) {
        self.observed += other.observed;
        self.expected += other.expected;
        self.uncertainty += other.uncertainty;
    }

    /// The excess of the count, in standard deviations.
    pub fn residual(&self) -> f64 {
        (self.observed - self.expected) / (self.expected.max(1.0) + self.uncertainty).sqrt()
    }
}

/// Pearson's test of a histogram whose total is fixed.
#[derive(Clone, Copy, Debug)]
pub struct ChiSquare {
    /// The sum of the squared residuals.
    pub statistic: f64,
    /// Its expectation under the hypothesis.
    pub freedom: f64,
}

impl ChiSquare {
    /// Tests `bins`, with those that expect too few for the normal approximation pooled.
    pub fn new(bins: &[Bin]) -> Self {
        const FEWEST: f64 = 10.0;
        let is_full = |bin: &Bin| bin.expected >= FEWEST + 3.0 * bin.uncertainty.sqrt();
        let (mut full, sparse): (Vec<Bin>, Vec<Bin>) = bins.iter().partition(|bin| is_full(bin));
        let mut pool = Bin::default();
        sparse.into_iter().for_each(|bin| pool.absorb(bin));
        match full.iter_mut().min_by(|a, b| a.expected.total_cmp(&b.expected)) {
            // Many counts where few belong are evidence, which merging could cancel.
            Some(smallest) if !is_full(&pool) && pool.residual().abs() < 20.0 => {
                smallest.absorb(pool);
            }
            _ => full.push(pool),
        }
        let statistic = full.iter().map(|bin| bin.residual().powi(2)).sum();
        Self { statistic, freedom: full.len() as f64 - 1.0 }
    }

    /// The chance of a fit as bad.
    pub fn p_value(&self) -> f64 {
        let distribution = ChiSquared::new(self.freedom.max(1.0)).expect("the freedom is positive");
        if self.statistic.is_finite() { distribution.sf(self.statistic) } else { 0.0 }
    }

    /// The excess of the statistic that a test at `level` finds with the chance `power`, by Patnaik's
    /// (1949) approximation. It is the count times the mean squared relative error of the density.
    pub fn detectable_excess(&self, level: f64, power: f64) -> f64 {
        let freedom = self.freedom.max(1.0);
        let central = |freedom| ChiSquared::new(freedom).expect("the freedom is positive");
        let critical = central(freedom).inverse_cdf(1.0 - level);
        let found = |&excess: &f64| {
            let scale = (freedom + 2.0 * excess) / (freedom + excess);
            central((freedom + excess) / scale).sf(critical / scale) >= power
        };
        (0..200).map(|step| 1.05_f64.powi(step)).find(found).unwrap_or(f64::INFINITY)
    }
}

/// Which hypotheses Holm's (1979) method rejects. It rejects any true one with a chance of at most `rate`.
pub fn holm(p_values: &[f64], rate: f64) -> Vec<bool> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut rejected = vec![false; order.len()];
    (order.iter().enumerate())
        .take_while(|&(rank, &index)| p_values[index] * (order.len() - rank) as f64 <= rate)
        .for_each(|(_, &index)| rejected[index] = true);
    rejected
}

/// The p-value of Kolmogorov and Smirnov's test that `values` are uniform from 0 to 1. NaN if there are none.
pub fn uniformity(values: &[f64]) -> f64 {
    let method = KSOneSampleAlternativeMethod::TwoSidedAsymptotic;
    ks_onesample(values.to_vec(), &Uniform::standard(), method, NaNPolicy::Error)
        .map_or(f64::NAN, |(_, p_value)| p_value)
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    fn bins(cells: &[(f64, f64)]) -> Vec<Bin> {
        let bin = |&(observed, expected)| Bin { observed, expected, uncertainty: 0.0 };
        cells.iter().map(bin).collect()
    }

    #[test]
    fn chi_square_pools_sparse_cells_and_matches_the_table() {
        let test = ChiSquare::new(&bins(&[(60.0, 50.0), (37.0, 48.0), (3.0, 2.0)]));
        assert_relative_eq!(test.statistic, 4.0, max_relative = 1e-12);
        assert_eq!(test.freedom, 1.0);
        assert_relative_eq!(test.p_value(), 0.0455, max_relative = 1e-3);
        assert_relative_eq!(test.detectable_excess(0.05, 0.9), 10.5, max_relative = 0.1);
    }

    #[test]
    fn counts_where_none_are_expected_fail() {
        assert!(
            ChiSquare::new(&bins(&[(500.0, 1000.0), (500.0, 0.0), (1e3, 1e3)])).p_value() < 1e-12
        );
        assert!(ChiSquare::new(&bins(&[(1000.0, 0.0)])).p_value() < 1e-12);
    }

    #[test]
    fn holm_steps_down_and_stops_at_the_first_that_stands() {
        assert_eq!(holm(&[0.04, 0.01, 0.03, 0.015], 0.05), [false, true, false, true]);
    }

    #[test]
    fn welch_s_test_matches_the_t_table() {
        let estimate = |value| Estimate { value, variance: 0.5, freedom: 2.0 };
        let difference = estimate(2.776).minus(estimate(0.0));
        assert_relative_eq!(difference.p_value(difference.value), 0.05, max_relative = 1e-3);
        assert_eq!([0.0, 1e-9].map(|error| Estimate::exact(1.0).p_value(error)), [1.0, 0.0]);
    }

    #[test]
    fn uniformity_tells_even_from_skewed() {
        let values =
            |power| (0..500).map(move |step| ((f64::from(step) + 0.5) / 500.0).powi(power));
        assert!(uniformity(&values(1).collect::<Vec<_>>()) > 0.5);
        assert!(uniformity(&values(2).collect::<Vec<_>>()) < 1e-9);
    }
}
