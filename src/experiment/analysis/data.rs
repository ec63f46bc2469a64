//! What an analysis finds. Serialised, it is a report's `results.json`.

use indexmap::IndexMap;
use serde::Serialize;

use crate::experiment::record::{Claim, JobRecord};
use crate::image::{Image, Map, Metric, Region};
use crate::stats::Interval;

/// All that is known of an experiment.
#[derive(Serialize)]
pub struct Analysis {
    /// The experiment's title.
    pub title: String,
    /// Its description.
    pub description: String,
    /// The squared error that "error" means below.
    pub metric: Metric,
    /// The share of the worst pixels that [`Score::trimmed_error`] leaves out.
    pub trim: Option<f64>,
    /// What is missing.
    pub warnings: Vec<String>,
    /// The races.
    pub races: Vec<RaceResult>,
}

/// Estimators that shared a budget and a truth.
#[derive(Serialize)]
pub struct RaceResult {
    /// The scene's name, with its swept values.
    pub name: String,
    /// Each job's budget.
    pub budget: String,
    /// Whether that is a number of samples.
    pub equal_samples: bool,
    /// The seed of each repeat.
    pub seeds: Vec<u64>,
    /// What a reader must know before trusting the figures.
    pub warnings: Vec<String>,
    /// The truth.
    pub reference: ReferenceResult,
    /// The estimators, in the experiment's order.
    pub entries: Vec<EntryResult>,
    /// The whole image, then each named region.
    pub regions: Vec<RegionResult>,
}

/// A race's reference.
#[derive(Serialize)]
pub struct ReferenceResult {
    /// The scene that it shows.
    pub scene: String,
    /// Its estimator, as TOML.
    pub estimator: String,
    /// What that converges to.
    pub claim: Claim,
    /// The seeds of its halves.
    pub seeds: [u64; 2],
    /// Samples a pixel in both together.
    pub samples: u64,
    /// The time spent on both.
    pub seconds: f64,
    /// What the estimator had to say.
    pub notes: Vec<String>,
    /// Pixels that were NaN or infinite.
    pub non_finite: usize,
    /// The mean of the halves.
    #[serde(skip)]
    pub image: Image,
}

/// What holds for an estimator in every region.
#[derive(Serialize)]
pub struct EntryResult {
    /// Its name.
    pub label: String,
    /// Its settings, as TOML.
    pub estimator: String,
    /// The scene that it rendered, if that is not the truth's.
    pub other_scene: Option<String>,
    /// The biased shortcuts that its scene takes and the truth does not.
    pub shortcuts: Vec<String>,
    /// What it says that it converges to.
    pub claim: Claim,
    /// A job's time.
    pub seconds: Interval,
    /// A job's samples a pixel.
    pub samples: Interval,
    /// Rays of every kind for one sample of one pixel. Another renderer reports none.
    pub rays_per_sample: Option<Interval>,
    /// Rays of every kind a second.
    pub rays_per_second: Option<Interval>,
    /// Each work counter for one sample of one pixel.
    pub work_per_sample: IndexMap<String, Interval>,
    /// Pixels that were NaN or infinite, over all repeats.
    pub non_finite: usize,
    /// The record of each repeat.
    pub jobs: Vec<JobRecord>,
    /// Its image and maps.
    #[serde(skip)]
    pub pictures: Pictures,
}

/// Where in the image an estimator errs.
pub struct Pictures {
    /// The first repeat.
    pub image: Image,
    /// The error, averaged over the repeats.
    pub error: Map,
    /// The variance of one render, weighted as the error is.
    pub variance: Map,
    /// How much brighter the mean of the repeats is than the reference, as a share of it.
    pub bias: Map,
    /// The first repeat's FLIP.
    pub flip: Map,
    /// The first repeat's samples in each pixel, if they differ.
    pub samples: Option<Map>,
    /// Its image by depth and by technique, if the experiment asks for that.
    pub layers: IndexMap<String, Image>,
}

/// The race within one region.
#[derive(Serialize)]
pub struct RegionResult {
    /// Its name.
    pub name: String,
    /// Its pixels.
    pub region: Region,
    /// The reference's mean colour.
    pub true_color: [Interval; 3],
    /// The reference's own error from noise.
    pub reference_noise: f64,
    /// Its squared bias, if it was rendered again with half the radius.
    pub reference_bias: Option<f64>,
    /// Why nothing is ranked here, if so.
    pub reference_defect: Option<ReferenceDefect>,
    /// The error that [`Score::seconds_to_target`] is about.
    pub target: f64,
    /// The outcome in words.
    pub verdicts: Vec<String>,
    /// The entries' indices, best first.
    pub order: Vec<usize>,
    /// Each entry's figures.
    pub scores: Vec<Score>,
}

/// Why a reference supports neither a ranking nor a finding of bias.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ReferenceDefect {
    /// Both halves are black.
    Black,
    /// The halves disagree on over a third of the light.
    Noisy,
    /// An estimator that claims to converge finds significantly more light.
    Contradicted,
}

/// Whether an estimator's error can be ranked, and among which.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RankStatus {
    /// The reference cannot resolve its error.
    Unresolved,
    /// More time would take it to the truth, as far as these repeats show.
    Converging,
    /// There is a reason to expect a bias, but the data can neither establish nor bound it.
    Doubtful,
    /// It lacks light, through bias or because the paths that carry it are too rare for its repeats.
    TooDark,
    /// It or its scene says that it is biased, or it was measured to be.
    Biased,
    /// It made NaNs or infinities.
    Broken,
}

impl RankStatus {
    /// Whether more time may not take it to the truth. These rank together, after all that converge.
    pub fn may_be_biased(self) -> bool {
        matches!(self, Self::Doubtful | Self::TooDark | Self::Biased)
    }

    /// Its name in print, unless it converges.
    pub fn get_label(self) -> Option<&'static str> {
        match self {
            Self::Unresolved => Some("unresolved"),
            Self::Converging => None,
            Self::Doubtful => Some("may be biased"),
            Self::TooDark => Some("too dark"),
            Self::Biased => Some("biased"),
            Self::Broken => Some("NaNs"),
        }
    }
}

/// An estimator's figures in one region. Every interval is at 95%, and has no bounds if it is withheld.
#[derive(Serialize)]
pub struct Score {
    /// Its place, from 1.
    pub rank: Option<usize>,
    /// Its class.
    pub standing: RankStatus,
    /// Whether rare samples carry the error, so that its intervals are withheld.
    pub fireflies: bool,
    /// The error that the reference's noise predicts, if the repeats missed fireflies that the reference
    /// shows. It then replaces the measured error in the ranking.
    pub predicted_error: Option<f64>,
    /// Every metric.
    pub metrics: IndexMap<Metric, Interval>,
    /// The error without the worst pixels, if the experiment asks for it.
    pub trimmed_error: Option<Interval>,
    /// The part of the error that all repeats share.
    pub bias_squared: Interval,
    /// The rest.
    pub variance: Interval,
    /// 1 / (error x seconds).
    pub efficiency: Interval,
    /// Its efficiency over that of the first in rank.
    pub relative_efficiency: Interval,
    /// Its error over that of the first in rank.
    pub relative_error: Interval,
    /// The slope of log error against log samples: -1 for plain Monte Carlo, 0 for pure bias.
    pub slope: Interval,
    /// The time to reach the region's target error. Infinite if its bias is larger.
    pub seconds_to_target: Interval,
    /// Its mean colour.
    pub color: [Interval; 3],
    /// Its mean luminance over the reference's.
    pub brightness: Interval,
    /// Each layer's mean luminance over the reference's, from one render.
    pub layers: IndexMap<String, f64>,
    /// The error as the render went on.
    pub curve: Vec<CurvePoint>,
}

/// A point of a convergence curve, averaged over the repeats.
#[derive(Serialize)]
pub struct CurvePoint {
    /// Samples a pixel.
    pub samples: f64,
    /// Seconds.
    pub seconds: f64,
    /// The error.
    pub error: Interval,
    /// Whether the reference can tell that from 0.
    pub resolved: bool,
    /// Rays a pixel: the samples times the whole job's rays a sample.
    pub rays: Option<f64>,
}
