//! The noise of a sum of independent terms, of which a few may be much larger than the rest.

use statrs::distribution::{ContinuousCDF, Normal};

/// With this coefficient, k + z√k + 0.6z² is within 10% of the exact upper confidence bound on the
/// mean of a Poisson count k ≥ 1, at 95% and at 99.9%.
const JUMP_COEFFICIENT: f64 = 0.6;

/// The sums of the first three powers of some terms t.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PowerSums {
    /// Σt.
    pub linear: f64,
    /// Σt².
    pub square: f64,
    /// Σ|t|³.
    pub cube: f64,
}

impl PowerSums {
    /// Kish's effective sample size, (Σt)² / Σt².
    pub fn effective_count(&self) -> f64 {
        self.linear.powi(2) / self.square
    }

    /// The noise of `scale` × Σt.
    pub fn to_shot_noise(self, scale: f64) -> ShotNoise {
        let jump_size = if self.square > 0.0 { scale * self.cube / self.square } else { 0.0 };
        ShotNoise { variance: scale * scale * self.square, jump_size }
    }
}

impl Extend<f64> for PowerSums {
    fn extend<I: IntoIterator<Item = f64>>(&mut self, terms: I) {
        for term in terms {
            self.linear += term;
            self.square += term * term;
            self.cube += term.abs().powi(3);
        }
    }
}

/// A compound Poisson model of the error of a sum. Its margins have the form of Bernstein's
/// inequality: a normal margin, plus a multiple of the size of the terms that carry the variance.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ShotNoise {
    /// The variance of the sum.
    pub variance: f64,
    /// The variance-weighted mean size of a term, Σ|t|³ / Σt².
    pub jump_size: f64,
}

/// The z of a two-sided normal interval.
fn get_normal_quantile(confidence: f64) -> f64 {
    Normal::standard().inverse_cdf(0.5 + confidence / 2.0)
}

impl ShotNoise {
    /// What the skewness adds to a normal margin at this two-sided `confidence`.
    pub fn get_jump_margin(&self, confidence: f64) -> f64 {
        JUMP_COEFFICIENT * get_normal_quantile(confidence).powi(2) * self.jump_size
    }

    /// The square of the 95% margin over the normal one. It is 1 for many equal terms, and 4.7 for one term.
    pub fn get_variance_inflation(&self) -> f64 {
        let normal_margin = get_normal_quantile(0.95) * self.variance.sqrt();
        if normal_margin > 0.0 {
            (1.0 + self.get_jump_margin(0.95) / normal_margin).powi(2)
        } else {
            1.0
        }
    }

    /// The variance of the normal distribution that has the same 95% margin.
    pub fn get_equivalent_variance(&self) -> f64 {
        self.variance * self.get_variance_inflation()
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;
    use statrs::distribution::Gamma;

    use super::*;

    #[test]
    fn margins_match_the_exact_poisson_bounds() {
        for count in [1, 3, 10, 100] {
            let mut sums = PowerSums::default();
            sums.extend(std::iter::repeat_n(1.0, count));
            assert_eq!(sums.effective_count(), count as f64);
            let noise = sums.to_shot_noise(2.0);
            for confidence in [0.95, 0.999] {
                let gamma = Gamma::new(count as f64 + 1.0, 1.0).unwrap();
                let expected = 2.0 * gamma.inverse_cdf(0.5 + confidence / 2.0);
                let margin = get_normal_quantile(confidence) * noise.variance.sqrt()
                    + noise.get_jump_margin(confidence);
                assert_relative_eq!(2.0 * count as f64 + margin, expected, max_relative = 0.1);
            }
        }
    }
}
