//! The convergence curve of another renderer.
//!
//! It cannot stop on a clock or hand over a growing image, so each point is a render of its own, and a time budget
//! doubles the sample count until it comes nearest.

use std::path::Path;
use std::time::{Duration, Instant};

use super::TIMEOUT_KEY;
use crate::error::Result;
use crate::experiment::process::Timeout;
use crate::experiment::record::Point;
use crate::image::{Encoding, Image};
use crate::output::remove_file;
use crate::render::Budget;

const MAX_SAMPLES: u32 = 1 << 30;
/// By default a render may be idle for this many seconds, plus this factor times its predicted time.
const IDLE_TIMEOUT: (f64, f64) = (60.0, 10.0);
/// The same for its whole time.
const TOTAL_TIMEOUT: (f64, f64) = (600.0, 100.0);
/// The default for a job's first render, whose time cannot be predicted.
const UNPREDICTED_TIMEOUT: Duration = Duration::from_hours(24);

pub type Curve = Vec<(Point, Image)>;

/// The estimator's `timeout`, if it has one.
#[derive(Clone, Copy)]
pub struct TimeoutPolicy(pub Option<Duration>);

impl TimeoutPolicy {
    /// The timeout of a call that should take `predicted_seconds`.
    pub fn get_timeout(self, predicted_seconds: Option<f64>) -> Timeout {
        let scale = |(base, factor): (f64, f64), seconds: f64| {
            Duration::from_secs((base + factor * seconds).ceil() as u64)
        };
        let total = predicted_seconds.map_or(UNPREDICTED_TIMEOUT, |it| scale(TOTAL_TIMEOUT, it));
        let idle = scale(IDLE_TIMEOUT, predicted_seconds.unwrap_or(0.0));
        Timeout {
            total: self.0.unwrap_or(total),
            idle: self.0.is_none().then_some(idle),
            key: TIMEOUT_KEY,
        }
    }
}

/// One job of another renderer.
pub struct Invocation<'a> {
    pub program: &'a Path,
    pub scene: &'a Path,
    /// The EXR that each render writes, in a temporary directory.
    pub output: &'a Path,
    pub seed: u32,
    pub threads: usize,
    pub stops: &'a [Budget],
    pub timeouts: TimeoutPolicy,
}

impl Invocation<'_> {
    /// Calls `render` with each sample count that the stops need. It writes the output, and returns the samples that it
    /// really took and their time.
    pub fn render_curve(
        &self,
        mut render: impl FnMut(u32, Timeout) -> Result<Point>,
    ) -> Result<Curve> {
        let mut seconds_per_sample = None;
        let mut render_point = |samples: u32| -> Result<(Point, Image)> {
            let predicted_seconds = seconds_per_sample.map(|each: f64| each * f64::from(samples));
            // A render that writes nothing must not be scored by the image before it.
            remove_file(self.output)?;
            let start = Instant::now();
            let point = render(samples, self.timeouts.get_timeout(predicted_seconds))?;
            let sample_count = point.samples.clamp(1, samples);
            seconds_per_sample = Some(start.elapsed().as_secs_f64() / f64::from(sample_count));
            Ok((point, Image::read(self.output, Encoding::Color)?))
        };
        let mut curve = Curve::new();
        for &stop in self.stops {
            let point = match stop {
                Budget::Samples(samples) => render_point(samples)?,
                Budget::Time(time) => {
                    let mut last = curve.last().cloned().map_or_else(|| render_point(1), Ok)?;
                    while last.0.seconds * std::f64::consts::SQRT_2 < time.as_secs_f64()
                        && last.0.samples < MAX_SAMPLES
                    {
                        let previous_samples = last.0.samples;
                        last = render_point(2 * previous_samples)?;
                        if last.0.samples <= previous_samples {
                            break;
                        }
                    }
                    last
                }
            };
            curve.push(point);
        }
        Ok(curve)
    }
}
