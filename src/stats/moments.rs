//! A running mean and variance (Welford 1962).

use super::Estimate;

/// The count, mean and spread of the values seen so far.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moments {
    count: u64,
    mean: f64,
    squared_deviations: f64,
}

impl Moments {
    /// Takes in one value.
    #[inline]
    pub fn add(&mut self, value: f64) {
        self.count += 1;
        let step = value - self.mean;
        self.mean += step / self.count as f64;
        self.squared_deviations += step * (value - self.mean);
    }

    /// How many values there were.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Their mean.
    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// The unbiased variance of one value. NaN for fewer than two.
    pub fn sample_variance(&self) -> f64 {
        self.squared_deviations / self.count.saturating_sub(1) as f64
    }

    /// The mean, with the variance of the mean.
    pub fn estimate(&self) -> Estimate {
        let count = self.count as f64;
        Estimate {
            value: self.mean,
            variance: self.sample_variance() / count,
            freedom: count - 1.0,
        }
    }
}

impl FromIterator<f64> for Moments {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut moments = Self::default();
        values.into_iter().for_each(|value| moments.add(value));
        moments
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    #[test]
    fn tells_the_variance_of_a_value_from_that_of_the_mean() {
        let moments = Moments::from_iter([0.0, 2.0]);
        assert_eq!((moments.sample_variance(), moments.estimate().variance), (2.0, 1.0));
        assert!(Moments::from_iter([1.0]).sample_variance().is_nan());
    }

    #[test]
    fn it_is_exact_far_from_zero() {
        let moments = Moments::from_iter([1.0, 4.0, 2.0, 8.0, 5.0].map(|value| value + 1e9));
        assert_relative_eq!(moments.mean(), 4.0 + 1e9);
        assert_relative_eq!(moments.sample_variance(), 7.5, max_relative = 1e-6);
    }
}
