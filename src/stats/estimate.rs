//! A measured value, its variance, and the 95% interval that they give.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

/// A value and the bounds of its 95% interval. Bounds that are not known are NaN.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval {
    /// The best estimate.
    pub value: f64,
    /// The lower bound.
    pub low: f64,
    /// The upper bound.
    pub high: f64,
}

impl Interval {
    /// A value with no known bounds.
    pub const fn bare(value: f64) -> Self {
        Self { value, low: f64::NAN, high: f64::NAN }
    }

    /// The same value, with its bounds only if `is_reliable`.
    pub fn keep_bounds_if(self, is_reliable: bool) -> Self {
        if is_reliable { self } else { Self::bare(self.value) }
    }

    /// Whether `value` lies within the bounds.
    pub fn contains(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    /// Whether `value` is known to lie outside the bounds.
    pub fn excludes(&self, value: f64) -> bool {
        value < self.low || value > self.high
    }

    /// The interval of a rising or falling function of the value.
    pub fn map(self, function: impl Fn(f64) -> f64) -> Self {
        let (low, high) = (function(self.low), function(self.high));
        let (low, high) = if low > high { (high, low) } else { (low, high) };
        Self { value: function(self.value), low, high }
    }
}

/// A value with an estimate of its variance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The value.
    pub value: f64,
    /// Its variance: the square of its standard error.
    pub variance: f64,
    /// The degrees of freedom behind the variance. Infinite if that is known exactly.
    pub freedom: f64,
}

impl Estimate {
    /// Adds an independent source of error whose variance is well known (Satterthwaite 1946).
    pub fn widened(self, extra: f64) -> Self {
        let variance = self.variance + extra;
        let growth = if extra > 0.0 { variance / self.variance } else { 1.0 };
        Self { value: self.value, variance, freedom: self.freedom * growth * growth }
    }

    /// Multiplies the variance by `factor`, and keeps the degrees of freedom.
    pub fn inflated(self, factor: f64) -> Self {
        Self { variance: self.variance * factor, ..self }
    }

    /// The distance from the value to the ends of a two-sided Student's t interval.
    pub fn margin(&self, confidence: f64) -> f64 {
        let probability = 0.5 + confidence / 2.0;
        let quantile = if self.freedom > 1e4 {
            Normal::standard().inverse_cdf(probability)
        } else {
            StudentsT::new(0.0, 1.0, self.freedom)
                .map_or(f64::NAN, |student| student.inverse_cdf(probability))
        };
        quantile * self.variance.sqrt()
    }

    /// The symmetric 95% interval.
    pub fn interval(&self) -> Interval {
        let margin = self.margin(0.95);
        Interval { value: self.value, low: self.value - margin, high: self.value + margin }
    }

    /// The 95% interval of a positive quantity. It is symmetric in the logarithm, which suits skewed
    /// errors and ratios. A value that came out 0 or less gets the plain interval.
    pub fn positive_interval(&self) -> Interval {
        if self.value <= 0.0 {
            return self.interval();
        }
        let factor = (self.margin(0.95) / self.value).exp();
        Interval { value: self.value, low: self.value / factor, high: self.value * factor }
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    #[test]
    fn margins_match_the_t_table() {
        for (freedom, quantile) in [(1.0, 12.706), (4.0, 2.776), (30.0, 2.042), (1e9, 1.960)] {
            let margin = Estimate { value: 0.0, variance: 4.0, freedom }.margin(0.95);
            assert_relative_eq!(margin, 2.0 * quantile, max_relative = 3e-4);
        }
    }

    #[test]
    fn one_value_has_no_interval() {
        let interval =
            Estimate { value: 1.0, variance: f64::NAN, freedom: 0.0 }.widened(1.0).interval();
        assert!(!interval.contains(1.0) && !interval.excludes(5.0));
    }

    #[test]
    fn a_known_variance_alone_gives_the_normal_interval() {
        let estimate = Estimate { value: 1.0, variance: 0.0, freedom: 2.0 }.widened(1.0);
        assert_relative_eq!(estimate.interval().high, 2.96, max_relative = 1e-4);
    }
}
