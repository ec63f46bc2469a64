//! From spectra to linear sRGB.

use std::sync::LazyLock;

use glam::{DMat3, DVec3};

use crate::error::{Result, require};

/// A function of wavelength in nanometres.
#[derive(Clone, Debug)]
pub enum Spectrum {
    Constant(f64),
    /// Straight lines between pairs of wavelength and value, and 0 beyond them.
    Samples(Vec<[f64; 2]>),
    /// Planck's law at this many kelvin, in W / (m² sr nm).
    Blackbody(f64),
}

/// Wavelength, the three colour-matching functions and D65, at every nanometre.
static CIE: LazyLock<Vec<[f64; 5]>> = LazyLock::new(|| {
    let numbers = numbers_in(include_str!("cie.tsv")).unwrap_or_default();
    let between = |rows: &[[f64; 5]]| {
        let (low, high) = (rows[0], rows[1]);
        (0..5).map(move |step| {
            std::array::from_fn(|at| low[at] + (high[at] - low[at]) * f64::from(step) / 5.0)
        })
    };
    numbers.as_chunks().0.windows(2).flat_map(between).collect()
});

const XYZ_TO_SRGB: DMat3 = DMat3::from_cols_array(&[
    3.240479, -0.969256, 0.055648, -1.537150, 1.875991, -0.204043, -0.498535, 0.041556, 1.057311,
]);

/// The numbers of a text with `#` comments.
fn numbers_in(text: &str) -> Result<Vec<f64>> {
    let lines = text.lines().filter_map(|line| line.split('#').next());
    lines.flat_map(str::split_whitespace).map(super::number).collect()
}

impl Spectrum {
    /// From wavelengths and values in turn.
    pub fn from_pairs(numbers: &[f64]) -> Result<Self> {
        let (pairs, odd) = numbers.as_chunks();
        require(
            odd.is_empty() && pairs.len() >= 2 && pairs.is_sorted_by(|a: &[f64; 2], b| a[0] < b[0]),
            "a spectrum needs two or more pairs of wavelength and value, by rising wavelength",
        )?;
        Ok(Self::Samples(pairs.to_vec()))
    }

    /// From the text of a `.spd` file.
    pub fn from_text(text: &str) -> Result<Self> {
        Self::from_pairs(&numbers_in(text)?)
    }

    /// The value at one wavelength.
    pub fn at(&self, wavelength: f64) -> f64 {
        match self {
            Self::Constant(value) => *value,
            Self::Samples(pairs) => {
                let above =
                    pairs.partition_point(|pair| pair[0] < wavelength).clamp(1, pairs.len() - 1);
                let ([low, first], [high, second]) = (pairs[above - 1], pairs[above]);
                let share = (wavelength - low) / (high - low);
                if (0.0..=1.0).contains(&share) { first + (second - first) * share } else { 0.0 }
            }
            Self::Blackbody(kelvin) => {
                1.191_042_972e20
                    / (wavelength.powi(5) * (1.438_776_877e7 / (wavelength * kelvin)).exp_m1())
            }
        }
    }

    /// The colour of a light, and its luminance. A constant 1 has luminance 1, and is reddish beside D65.
    pub fn emitted(&self) -> (DVec3, f64) {
        self.integrate(|_| 1.0)
    }

    /// The colour of a surface or a medium under D65. A constant is grey.
    pub fn reflected(&self) -> DVec3 {
        match self {
            Self::Constant(value) => DVec3::splat(*value),
            _ => self.integrate(|d65| d65).0,
        }
    }

    fn integrate(&self, illuminant: fn(f64) -> f64) -> (DVec3, f64) {
        let (mut xyz, mut white) = (DVec3::ZERO, 0.0);
        for &[wavelength, x, y, z, d65] in CIE.iter() {
            xyz += DVec3::new(x, y, z) * illuminant(d65) * self.at(wavelength);
            white += y * illuminant(d65);
        }
        ((XYZ_TO_SRGB * xyz / white).max(DVec3::ZERO), xyz.y / white)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected values are those that Mitsuba 3.9 prints.
    #[test]
    fn spectra_get_the_colours_that_mitsuba_gives_them() {
        let ramp = Spectrum::from_text("400 0 # violet\n500 0.3\n600 0.8\n700 1.1").unwrap();
        assert!(ramp.emitted().0.abs_diff_eq(DVec3::new(1.12687, 0.488194, 0.088034), 2e-3));
        assert!(ramp.reflected().abs_diff_eq(DVec3::new(0.970898, 0.510187, 0.108601), 2e-3));
        let (flat, luminance) = Spectrum::Constant(0.7).emitted();
        assert!(flat.abs_diff_eq(DVec3::new(0.843356, 0.663804, 0.636241), 1e-3));
        approx::assert_relative_eq!(luminance, 0.7, epsilon = 1e-12);
    }

    #[test]
    fn a_blackbody_obeys_stefan_and_boltzmann() {
        let radiance: f64 = (50..100_000).map(|at| Spectrum::Blackbody(6000.0).at(at.into())).sum();
        let expected = 5.670_374e-8 * 6000f64.powi(4) / std::f64::consts::PI;
        approx::assert_relative_eq!(radiance, expected, max_relative = 1e-4);
    }
}
