//! Least squares.

use super::Moments;

/// The slope of the least-squares line through `points`. NaN unless they differ in x.
pub fn slope(points: &[(f64, f64)]) -> f64 {
    let centre = points.iter().map(|&(x, _)| x).collect::<Moments>().mean();
    let rise: f64 = points.iter().map(|(x, y)| (x - centre) * y).sum();
    let run: f64 = points.iter().map(|(x, _)| (x - centre) * (x - centre)).sum();
    rise / run
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fits_scattered_points_and_refuses_one() {
        assert_eq!(slope(&[(0.0, 1.0), (1.0, 5.0), (2.0, 0.0)]), -0.5);
        assert!(slope(&[(1.0, 1.0)]).is_nan());
    }
}
