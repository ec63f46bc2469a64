//! A race's reference, with what is known of its noise, its bias and the paths that it samples.

use super::measure::average_color;
use super::{ReferenceDefect, ReferenceResult};
use crate::error::{Error, Result};
use crate::experiment::record::{Claim, ReferenceListing, ReferenceRecord, Saved};
use crate::experiment::{Store, reference};
use crate::image::{Image, Map, Metric, Region, Truth};
use crate::math::{LUMINANCE, luminance};
use crate::render::Checkpoint;
use crate::stats::{Estimate, Interval, PowerSums, ShotNoise};

/// A reference has fireflies if fewer effective pixels than this carry its relative variance,
const MAX_FIREFLY_COUNT: f64 = 10.0;
/// and that variance is typically over this in each of them.
const MIN_FIREFLY_VARIANCE: f64 = 0.02;

/// How an estimator samples paths. That decides which light can be too rare for it to find.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sampling {
    /// `path`, or `auto` where it chose that.
    PathTracing,
    /// Camera paths alone, with another technique or an unknown one.
    OtherCameraPaths,
    /// Some paths start at the lights.
    LightPaths,
}

/// The `type` of the `estimator` that is written as an inline TOML table.
fn parse_estimator_type(estimator: &str) -> Option<String> {
    let value: toml::Value = estimator.parse().ok()?;
    value.get("type").map_or(Some("auto"), toml::Value::as_str).map(str::to_owned)
}

impl Sampling {
    /// That of the `estimator`, written as an inline TOML table.
    pub fn classify(estimator: &str, traces_light_paths: bool) -> Self {
        match parse_estimator_type(estimator).as_deref() {
            _ if traces_light_paths => Self::LightPaths,
            Some("path" | "auto") => Self::PathTracing,
            _ => Self::OtherCameraPaths,
        }
    }
}

/// The reference of a race.
pub struct ReferenceModel {
    pub truth: Truth,
    /// Its estimator, as TOML.
    pub estimator: String,
    pub claim: Claim,
    pub sampling: Sampling,
    /// Samples a pixel in both halves together.
    pub samples: u64,
    /// The variance of each pixel, weighted as the ranked error is.
    noise: Map,
    kernel_bias: Option<KernelBias>,
}

/// What rendering a reference again with half its photon radius shows.
struct KernelBias {
    /// The squared bias of each pixel, weighted as the ranked error is.
    squared_bias: Map,
    narrow_image: Image,
}

/// The reference within one region.
pub struct ReferenceQuality {
    /// Its own error from noise.
    pub noise: f64,
    /// Its squared bias, if that was measured.
    pub squared_bias: Option<f64>,
    /// Its mean luminance.
    pub luminance: f64,
    pub luminance_noise: ShotNoise,
    /// The size of the bias of its mean luminance, or 0 if that was not measured.
    pub luminance_bias: f64,
    /// See [`Truth::measure_disagreement`].
    pub disagreement: f64,
    /// Whether a few pixels, in which the halves differ widely, carry its noise.
    pub has_fireflies: bool,
    /// The defect that the reference shows by itself, if any.
    pub defect: Option<ReferenceDefect>,
}

/// The two stored halves, with any NaNs blackened, and the number of those.
fn read_halves(
    store: &Store,
    get_name: impl Fn(usize) -> String,
) -> Result<([Saved<ReferenceRecord>; 2], [Image; 2], usize)> {
    let read_half = |half| -> Result<_> {
        let name = get_name(half);
        let mut saved = store.read::<ReferenceRecord>(&name)?;
        let image = saved.images.pop();
        Ok((saved, image.ok_or_else(|| Error::in_file(store.path(&name), "it holds no image"))?))
    };
    let ((first, mut a), (second, mut b)) = (read_half(0)?, read_half(1)?);
    let non_finite = a.blacken_non_finite() + b.blacken_non_finite();
    Ok(([first, second], [a, b], non_finite))
}

impl ReferenceModel {
    /// A reference with no measured bias, for a race that ranks by `metric`.
    pub fn new(
        truth: Truth,
        metric: Metric,
        estimator: &str,
        claim: Claim,
        traces_light_paths: bool,
        samples: u64,
    ) -> Self {
        let [a, b] = truth.halves();
        Self {
            noise: truth.product(metric, [a, truth.image()], [truth.image(), b]),
            truth,
            estimator: estimator.to_owned(),
            claim,
            sampling: Sampling::classify(estimator, traces_light_paths),
            samples,
            kernel_bias: None,
        }
    }

    /// Reads the reference of `listing`. Also returns what a report says about it.
    pub fn load(
        store: &Store,
        listing: &ReferenceListing,
        metric: Metric,
    ) -> Result<(Self, ReferenceResult)> {
        let (halves, [a, b], non_finite) =
            read_halves(store, |half| reference::name(listing, half))?;
        let truth = Truth::new(a, b)?;
        let records = halves.each_ref().map(|half| &half.record);
        let result = ReferenceResult {
            scene: listing.scene.clone(),
            estimator: listing.estimator.clone(),
            claim: listing.claim,
            seeds: records.map(|record| record.seed),
            samples: records.iter().map(|record| u64::from(record.samples)).sum(),
            seconds: records.iter().map(|record| record.seconds).sum(),
            notes: records[0].notes.clone(),
            non_finite,
            image: truth.image().clone(),
        };
        // Only a checkpoint holds the work counters, and another version's may not be readable.
        let traces_light_paths = Checkpoint::from_bytes(&halves[0].extra)
            .map_or(listing.claim == Claim::Consistent, |checkpoint| {
                checkpoint.work().light_paths > 0
            });
        let ReferenceListing { estimator, claim, .. } = listing;
        let mut model =
            Self::new(truth, metric, estimator, *claim, traces_light_paths, result.samples);
        if listing.halve_radius && (0..2).all(|half| reference::is_done(store, listing, half)) {
            let (_, narrow, _) = read_halves(store, |half| reference::narrow_name(listing, half))?;
            model.measure_kernel_bias(metric, &narrow)?;
        }
        Ok((model, result))
    }

    /// Measures the bias from the `narrow` halves, which have half the photon radius. That removes three
    /// quarters of a bias that grows with its square. Each half is compared with the narrow one of the
    /// same seed, so the noise of the two differences is independent.
    pub fn measure_kernel_bias(&mut self, metric: Metric, narrow: &[Image; 2]) -> Result<()> {
        narrow.iter().try_for_each(|image| self.truth.check_size(image))?;
        let [a, b] = self.truth.halves();
        let mut squared_bias = self.truth.product(metric, [a, &narrow[0]], [b, &narrow[1]]);
        squared_bias.values.iter_mut().for_each(|value| *value *= 16.0 / 9.0);
        self.kernel_bias = Some(KernelBias { squared_bias, narrow_image: Image::mean_of(narrow) });
        Ok(())
    }

    /// Whether `auto` chose the estimator, after it examined the scene's light.
    pub fn is_automatic(&self) -> bool {
        parse_estimator_type(&self.estimator).is_some_and(|name| name == "auto")
    }

    /// The noise, bias and defect within `region`.
    pub fn assess_region(&self, region: Region) -> ReferenceQuality {
        let Self { truth, kernel_bias, .. } = self;
        let average_luminance = |image| luminance(average_color(image, region));
        let mean_luminance = average_luminance(truth.image());
        let [a, b] = truth.halves();
        let relative_noise = truth.product(Metric::RelMse, [a, truth.image()], [truth.image(), b]);
        let mut sums = PowerSums::default();
        sums.extend(region.indices(a.width).map(|index| f64::from(relative_noise.values[index])));
        ReferenceQuality {
            has_fireflies: sums.effective_count() < MAX_FIREFLY_COUNT
                && sums.to_shot_noise(1.0).jump_size > MIN_FIREFLY_VARIANCE,
            noise: self.noise.mean(region),
            squared_bias: kernel_bias.as_ref().map(|bias| bias.squared_bias.mean(region).max(0.0)),
            luminance: mean_luminance,
            luminance_noise: truth.estimate_color_noise(LUMINANCE.as_vec3().into(), region),
            luminance_bias: kernel_bias.as_ref().map_or(0.0, |bias| {
                (mean_luminance - average_luminance(&bias.narrow_image)).abs() * 4.0 / 3.0
            }),
            disagreement: truth.measure_disagreement(region),
            defect: if truth.is_black() {
                Some(ReferenceDefect::Black)
            } else {
                truth.is_too_noisy(region).then_some(ReferenceDefect::Noisy)
            },
        }
    }

    /// The mean colour in `region`.
    pub fn estimate_color(&self, region: Region) -> [Interval; 3] {
        let color = average_color(self.truth.image(), region);
        let primaries = glam::Mat3::IDENTITY.to_cols_array_2d();
        [0, 1, 2].map(|channel| {
            let noise = self.truth.estimate_color_noise(primaries[channel], region);
            let variance = noise.get_equivalent_variance();
            Estimate { value: color[channel], variance, freedom: f64::INFINITY }.interval()
        })
    }
}
