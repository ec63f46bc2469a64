//! From an estimator's images to a few numbers for each repeat and region.

use glam::Vec3A;

use super::Pictures;
use crate::error::{Result, require};
use crate::experiment::record::{Job, JobRecord, Point};
use crate::image::{ErrorUncertainty, Image, Map, Metric, Region, Truth};
use crate::math::Rgb;
use crate::stats::{PowerSums, ShotNoise};

/// What every estimator of a race is measured with.
pub struct ErrorMetricContext<'a> {
    pub truth: &'a Truth,
    pub regions: &'a [Region],
    /// The squared error behind curves, bias and variance.
    pub metric: Metric,
    pub trim: Option<f64>,
}

/// The measurements of one estimator.
pub struct Measured {
    pub jobs: Vec<JobRecord>,
    /// The squared error behind curves, bias and variance.
    pub metric: Metric,
    pub non_finite: usize,
    pub regions: Vec<RegionMeasures>,
}

/// Those within one region.
#[derive(Default)]
pub struct RegionMeasures {
    pub repeats: Vec<Repeat>,
    /// The noise of relMSE and of MSE.
    squared_errors: [SquaredErrorNoise; 2],
    /// The errors of every pixel of every repeat, at each point of the curve.
    pub curve_errors: Vec<PowerSums>,
    /// The noise of the mean luminance of all repeats, from the deviations of single pixels.
    pub luminance_noise: ShotNoise,
    /// The squared bias in pixels that are brighter than the reference, less that in darker pixels.
    pub signed_squared_bias: f64,
}

/// What makes a squared error uncertain.
#[derive(Clone, Copy, Default)]
pub struct SquaredErrorNoise {
    /// The reference's part.
    pub reference: ErrorUncertainty,
    /// The squared deviation of every pixel of every repeat from the mean of the repeats, with Bessel's
    /// correction.
    pub deviations: PowerSums,
    /// The sum of the errors of every pixel of every repeat.
    pub error_sum: f64,
}

/// Those of one repeat.
pub struct Repeat {
    /// The error at each point of the curve.
    pub curve: Vec<f64>,
    /// The mean of each of [`Metric::ALL`].
    pub means: Vec<f64>,
    pub trimmed_error: Option<f64>,
    /// The squared distance from the mean of all repeats, weighted as the error is.
    pub deviation: f64,
    pub color: [f64; 3],
}

impl Measured {
    /// The last point of a repeat's curve.
    pub fn end(&self, repeat: usize) -> Point {
        *self.jobs[repeat].points.last().expect("a job without points is refused")
    }

    /// Whether the estimator started paths at the lights. Another renderer is taken not to.
    pub fn traces_light_paths(&self) -> bool {
        self.jobs[0].work.get("light_paths").is_some_and(|&count| count > 0)
    }
}

impl JobRecord {
    /// Rays of every kind. Another renderer reports none.
    pub fn count_rays(&self) -> u64 {
        self.work.iter().filter(|(name, _)| name.ends_with("rays")).map(|(_, count)| count).sum()
    }
}

impl RegionMeasures {
    /// The noise of `metric`, if that is a squared error.
    pub fn get_noise(&self, metric: Metric) -> Option<&SquaredErrorNoise> {
        match metric {
            Metric::RelMse => Some(&self.squared_errors[0]),
            Metric::Mse | Metric::Rmse => Some(&self.squared_errors[1]),
            _ => None,
        }
    }
}

/// The mean colour of `region`.
pub fn average_color(image: &Image, region: Region) -> [f64; 3] {
    [0, 1, 2].map(|channel| region.mean(image.width, |index| image.pixels[index][channel].into()))
}

impl ErrorMetricContext<'_> {
    /// Measures at least one job. Only their last images are held at once.
    pub fn measure(&self, jobs: impl Iterator<Item = Result<Job>>) -> Result<(Measured, Pictures)> {
        let truth = self.truth;
        let regions = self.regions.iter().map(|_| RegionMeasures::default()).collect();
        let mut measured =
            Measured { jobs: Vec::new(), metric: self.metric, non_finite: 0, regions };
        let (mut finals, mut samples, mut first_flip) = (Vec::new(), None, None);
        let mut error = Map::over(truth.image(), |_| 0.0);
        for job in jobs {
            let Job { record, mut images, extra } = job?;
            let points = measured.jobs.first().unwrap_or(&record).points.len();
            require(
                points > 0 && [images.len(), record.points.len()] == [points; 2],
                "its curves differ in length",
            )?;
            images.iter().try_for_each(|image| truth.check_size(image))?;
            measured.non_finite +=
                images.iter_mut().map(Image::blacken_non_finite).max().unwrap_or(0);
            let [own_error, flip] = self.add_repeat(&mut measured.regions, &images);
            error = error.zip(&own_error, |sum, value| sum + value);
            first_flip.get_or_insert(flip);
            let counts = extra.as_chunks().0;
            if finals.is_empty() && counts.len() == images[0].pixels.len() {
                samples = Some(Map::over(&images[0], |index| f32::from_le_bytes(counts[index])));
            }
            finals.extend(images.pop());
            measured.jobs.push(record);
        }

        let count = finals.len() as f32;
        error.values.iter_mut().for_each(|sum| *sum /= count);
        let mean = Image::mean_of(&finals);
        let variance = self.add_deviations(&mut measured.regions, &finals, &mean, &error);
        let bias = Map::over(&mean, |index| {
            let [seen, level] =
                [&mean, truth.image()].map(|image| Rgb::from(image.pixels[index]).luminance());
            (seen - level) * Metric::RelMse.weight(Vec3A::splat(level)).x.sqrt()
        });
        Ok((
            measured,
            Pictures {
                flip: first_flip.expect("there is a job"),
                image: finals.swap_remove(0),
                error,
                variance,
                bias,
                layers: Default::default(),
                samples,
            },
        ))
    }

    /// Adds to each region what depends on the `mean` of the repeats' final `images`, whose mean map of
    /// error is `error`. Returns the map of the variance of one render.
    fn add_deviations(
        &self,
        regions: &mut [RegionMeasures],
        images: &[Image],
        mean: &Image,
        error: &Map,
    ) -> Map {
        let (truth, width, count) = (self.truth, mean.width, images.len() as f64);
        let bessel_factor = count / (count - 1.0).max(1.0);
        let mut variance = Map::over(mean, |_| 0.0);
        for (slot, metric) in [Metric::RelMse, Metric::Mse].into_iter().enumerate() {
            let metric_index = Metric::ALL.iter().position(|&other| other == metric);
            let metric_index = metric_index.expect("`Metric::ALL` holds every metric");
            for (repeat, image) in images.iter().enumerate() {
                let deviation = truth.product(metric, [image, mean], [image, mean]);
                for (measures, &region) in regions.iter_mut().zip(self.regions) {
                    let noise = &mut measures.squared_errors[slot];
                    noise.deviations.extend(
                        (region.indices(width))
                            .map(|index| bessel_factor * f64::from(deviation.values[index])),
                    );
                    noise.error_sum +=
                        measures.repeats[repeat].means[metric_index] * region.area() as f64;
                    if metric == self.metric {
                        measures.repeats[repeat].deviation = deviation.mean(region);
                    }
                }
                if metric == self.metric {
                    variance =
                        variance.zip(&deviation, |sum, value| sum + value / (count - 1.0) as f32);
                }
            }
            let other_error = (metric != self.metric).then(|| {
                let maps = images.iter().map(|image| truth.map(metric, image));
                maps.fold(Map::over(mean, |_| 0.0), |sum, map| {
                    sum.zip(&map, |sum, value| sum + value / count as f32)
                })
            });
            let error = other_error.as_ref().unwrap_or(error);
            let uncertainties = truth.estimate_uncertainties(metric, mean, error, self.regions);
            for (measures, uncertainty) in regions.iter_mut().zip(uncertainties) {
                measures.squared_errors[slot].reference = uncertainty;
            }
        }
        let get_luminance =
            |image: &Image, index: usize| f64::from(Rgb::from(image.pixels[index]).luminance());
        for (measures, &region) in regions.iter_mut().zip(self.regions) {
            let mut deviations = PowerSums::default();
            for image in images {
                deviations.extend(
                    (region.indices(width))
                        .map(|index| get_luminance(image, index) - get_luminance(mean, index)),
                );
            }
            measures.luminance_noise =
                deviations.to_shot_noise(bessel_factor.sqrt() / count / region.area() as f64);
            measures.signed_squared_bias = region.mean(width, |index| {
                let difference = get_luminance(mean, index) - get_luminance(truth.image(), index);
                f64::from(error.values[index] - variance.values[index]) * difference.signum()
            });
        }
        variance
    }

    /// Adds the repeat with this curve of images to each region. Returns its maps of error and FLIP.
    fn add_repeat(&self, regions: &mut [RegionMeasures], images: &[Image]) -> [Map; 2] {
        let (last, earlier) = images.split_last().expect("a job without points is refused");
        let average = |metric: Metric, map: &Map| -> Vec<f64> {
            self.regions.iter().map(|&region| metric.mean(map, region)).collect()
        };
        let mut curve = Vec::new();
        let mut add_point = |image| {
            let error = self.truth.map(self.metric, image);
            for (measures, &region) in regions.iter_mut().zip(self.regions) {
                measures.curve_errors.resize(images.len(), PowerSums::default());
                measures.curve_errors[curve.len()]
                    .extend(region.indices(last.width).map(|index| f64::from(error.values[index])));
            }
            curve.push(average(self.metric, &error));
            error
        };
        earlier.iter().for_each(|image| drop(add_point(image)));
        let (error, flip) = (add_point(last), self.truth.map(Metric::Flip, last));
        let scores = Metric::ALL.map(|metric| match metric {
            Metric::Flip => average(metric, &flip),
            _ if metric == self.metric => average(metric, &error),
            _ => average(metric, &self.truth.map(metric, last)),
        });
        for (index, (measures, &region)) in regions.iter_mut().zip(self.regions).enumerate() {
            let get_errors =
                || region.indices(last.width).map(|pixel| f64::from(error.values[pixel])).collect();
            measures.repeats.push(Repeat {
                curve: curve.iter().map(|point| point[index]).collect(),
                means: scores.iter().map(|score| score[index]).collect(),
                trimmed_error: self.trim.map(|fraction| trimmed_mean(get_errors(), fraction)),
                deviation: 0.0,
                color: average_color(last, region),
            });
        }
        [error, flip]
    }
}

/// The mean without the `share` of `values` that are largest.
fn trimmed_mean(mut values: Vec<f64>, share: f64) -> f64 {
    let kept = (values.len() - (values.len() as f64 * share).round() as usize).max(1);
    values.select_nth_unstable_by(kept - 1, f64::total_cmp);
    values[..kept].iter().sum::<f64>() / kept as f64
}
