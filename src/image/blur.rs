//! Smoothing one value a pixel.

use rayon::prelude::*;

/// The mean over the square of pixels within `radius`, cut off at the image's edge.
pub fn box_blur(values: &[f64], width: usize, radius: usize) -> Vec<f64> {
    let along = |values: &[f64], stride: usize, length: usize| -> Vec<f64> {
        let mean = |pixel: usize| {
            let place = pixel / stride % length;
            let (before, after) = (place.min(radius), (length - 1 - place).min(radius));
            values[pixel - before * stride..=pixel + after * stride]
                .iter()
                .step_by(stride)
                .sum::<f64>()
                / (before + after + 1) as f64
        };
        (0..values.len()).into_par_iter().map(mean).collect()
    };
    along(&along(values, 1, width), width, values.len() / width)
}
