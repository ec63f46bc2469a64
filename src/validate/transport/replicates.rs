//! Means and their errors, from independent renders of one scene.

use super::probe::{EARLIER, Goal};
use crate::image::Image;
use crate::math::Rgb;
use crate::stats::{Estimate, Moments};
use crate::validate::Evidence;
use crate::validate::evidence::{Bound, Reading};
use crate::validate::task::Trial;

/// The slowest fall of a bias that is allowed for, as a power of the pass's number: that of a photon radius in a medium.
const SLOWEST_RATE: f64 = -1.0 / 7.0;
/// The confidence at which a drift counts as measured, and at which one that does not is bounded.
const DRIFT_CONFIDENCES: [f64; 2] = [0.98, 0.999];

/// The bias after `passes` over the drift since an eighth of them, at the slowest rate. It falls from 5.1 at 8 passes to 2.9.
fn compute_bias_over_drift(passes: u32) -> f64 {
    let compute_bias = |passes: u32| {
        (1..=passes).map(|pass| f64::from(pass).powf(SLOWEST_RATE)).sum::<f64>() / f64::from(passes)
    };
    // With fewer passes, the drift is that of a count.
    let ratio = if passes >= EARLIER {
        compute_bias(passes / EARLIER) / compute_bias(passes)
    } else {
        f64::from(EARLIER).powf(-SLOWEST_RATE)
    };
    1.0 / (ratio - 1.0)
}

/// One render.
pub struct Replicate {
    pub image: Image,
    /// Its state with fewer passes or a smaller count, if its drift is read.
    pub earlier: Option<Image>,
}

/// Independent renders of one scene.
///
/// Extrapolating a drift multiplies the noise by eight or more. So an image's mean is first taken at face value, and is allowed
/// its drift only in the repeat of a suspicious run.
pub struct Replicates {
    renders: Vec<Replicate>,
    pub passes: u32,
    may_be_biased: bool,
    bias_over_drift: f64,
    trial: Trial,
    goal: Goal,
    /// Their counted work, over that of a usual quick check.
    pub work: f64,
}

impl Replicates {
    pub fn new(passes: u32, may_be_biased: bool, trial: Trial, goal: Goal) -> Self {
        let bias_over_drift = compute_bias_over_drift(passes);
        Self { renders: Vec::new(), passes, may_be_biased, bias_over_drift, trial, goal, work: 0.0 }
    }

    pub fn len(&self) -> usize {
        self.renders.len()
    }

    pub fn push(&mut self, replicate: Replicate, work: f64) {
        self.renders.push(replicate);
        self.work += work;
    }

    /// The mean of `value` times `weight`, plus its drift times `drift_weight`.
    fn combine(&self, [weight, drift_weight]: [f64; 2], value: impl Fn(&Image) -> f64) -> Estimate {
        let combine = |Replicate { image, earlier }: &Replicate| {
            let last = value(image);
            weight * last + drift_weight * earlier.as_ref().map_or(0.0, |image| last - value(image))
        };
        self.renders.iter().map(combine).collect::<Moments>().estimate()
    }

    /// The mean of `value`, which averages `pixel_count` pixels, at face value.
    fn read(&self, pixel_count: usize, value: impl Fn(&Image) -> f64) -> Reading {
        let sample_count = (pixel_count * self.len()) as f64 * f64::from(self.passes);
        let reading = Reading::new(self.combine([1.0, 0.0], value), sample_count);
        Reading { may_be_biased: self.may_be_biased, ..reading }
    }

    /// The same for the whole image, with the bias that a repeat allows.
    fn read_whole(&self, value: impl Fn(&Image) -> f64 + Copy) -> Reading {
        let reading = self.read(self.renders[0].image.pixels.len(), value);
        if !self.trial.is_repeat() {
            return Reading { is_provisional: self.may_be_biased, ..reading };
        }
        let drift = self.combine([0.0, 1.0], value);
        let [significant, bound] = DRIFT_CONFIDENCES.map(|confidence| drift.margin(confidence));
        let extrapolated = self.bias_over_drift * (drift.value.abs() + bound);
        let allow = |max_bias: f64| Reading {
            allowance: extrapolated.min(max_bias * reading.get_scale()),
            ..reading
        };
        let half_goal = 0.5 * self.goal.resolution;
        match (drift.value.abs() > significant, self.goal.max_bias) {
            (true, None) => {
                Reading { limit: self.combine([1.0, self.bias_over_drift], value), ..reading }
            }
            (false, _) if self.goal.limits_unmeasured_drift => allow(half_goal),
            (_, Some(claimed)) => allow(claimed),
            // A drift that is lost in the noise may excuse a large error, so only the last run, which has the least noise, allows it.
            (false, None) if self.trial.is_last() => allow(f64::INFINITY),
            (false, None) => Reading { is_provisional: self.may_be_biased, ..allow(half_goal) },
        }
    }

    /// The relative error that the noise alone leaves unresolved: of the mean, or of the worst channel of a colour.
    pub fn get_noise_resolution(&self) -> f64 {
        let resolve = |value: &dyn Fn(&Image) -> f64, expected: Option<f32>| {
            let reading = self.read(self.renders[0].image.pixels.len(), value);
            let expected = expected.map_or(reading.mean.value, f64::from);
            Evidence::compare("", reading, Bound::Both, expected, 0.0).resolution
        };
        match self.goal.expected {
            Some(colour) if !colour.is_grey() => (0..Rgb::CHANNELS)
                .map(|channel| resolve(&|image| image.mean()[channel], Some(colour[channel])))
                .fold(0.0, f64::max),
            expected => resolve(&get_mean, expected.map(|grey| grey[0])),
        }
    }

    /// The mean of one cell of a grid with `column_count` columns of square cells. Its few samples may be far from normal:
    /// the further that its brightest replicate stands out, the more light the others may all have missed.
    pub fn read_cell(&self, x: usize, y: usize, column_count: usize) -> Reading {
        let side = self.renders[0].image.width / column_count;
        let value = |image: &Image| {
            let get_pixel = |index| image.get(x * side + index % side, y * side + index / side);
            f64::from((0..side * side).map(get_pixel).sum::<Rgb>().mean()) / (side * side) as f64
        };
        let mut values: Vec<f64> = self.renders.iter().map(|render| value(&render.image)).collect();
        values.sort_by(f64::total_cmp);
        let (count, reading) = (values.len(), self.read(side * side, value));
        let lopsidedness = values[count - 1] + values[0] - 2.0 * values[count / 2];
        Reading {
            grain: reading.grain.max(2.0 * lopsidedness / count as f64),
            limit: self.combine([1.0, self.bias_over_drift], value),
            ..reading
        }
    }

    /// The mean of one pixel, whose rare samples have about the value `sample_size`, however small that mean is.
    pub fn read_pixel(&self, x: usize, y: usize, sample_size: f64) -> Reading {
        let reading = self.read_cell(x, y, self.renders[0].image.width);
        let sample_count = self.len() as f64 * f64::from(self.passes);
        Reading { grain: reading.grain.max(sample_size / sample_count), ..reading }
    }

    /// The mean of one channel over the whole image.
    pub fn channel(&self, channel: usize) -> Reading {
        self.read_whole(|image| image.mean()[channel])
    }

    /// The mean of all channels.
    pub fn mean(&self) -> Reading {
        self.read_whole(get_mean)
    }
}

fn get_mean(image: &Image) -> f64 {
    image.mean().iter().sum::<f64>() / Rgb::CHANNELS as f64
}
