//! The variance of any smooth statistic of independent repeats (Quenouille 1956, Tukey 1958).

use super::{Estimate, Moments};

/// The repeats that a statistic is computed from: all, or all but one.
#[derive(Clone, Copy, Debug)]
pub struct Subset {
    /// How many there are in the whole set.
    pub total: usize,
    /// The one left out.
    pub without: Option<usize>,
}

impl Subset {
    /// How many are in the subset.
    pub fn count(&self) -> usize {
        self.total - usize::from(self.without.is_some())
    }

    /// The mean of `value` over the subset's indices.
    pub fn mean(&self, value: impl Fn(usize) -> f64) -> f64 {
        let kept = (0..self.total).filter(|&index| Some(index) != self.without);
        kept.map(value).sum::<f64>() / self.count() as f64
    }
}

/// `statistic` of `total` repeats, with the variance shown by leaving each out in turn.
pub fn jackknife(total: usize, statistic: impl Fn(Subset) -> f64) -> Estimate {
    let partial: Moments =
        (0..total).map(|index| statistic(Subset { total, without: Some(index) })).collect();
    let freedom = total as f64 - 1.0;
    Estimate {
        value: statistic(Subset { total, without: None }),
        variance: partial.sample_variance() * freedom * freedom / total as f64,
        freedom,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mean_gets_its_usual_variance() {
        let values = [1.0, 4.0, 2.0, 8.0, 5.0];
        let estimate = jackknife(5, |subset| subset.mean(|index| values[index]));
        assert_eq!((estimate.value, estimate.freedom), (4.0, 4.0));
        approx::assert_relative_eq!(estimate.variance, 1.5, max_relative = 1e-12);
    }
}
