//! What a run stores. `docs/results.md` describes it, and every later version must read it: a new
//! field needs a default, and any other change needs a new [`FORMAT`].

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::image::{Image, Metric, Region};
use crate::render::{Convergence, Render};

/// The version of the stored format. Format 2 adds the checksum of the header to format 1.
pub const FORMAT: u32 = 2;

/// What a report needs to know of the experiment, and the names of its results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// The program that made this plan.
    pub build: String,
    /// The experiment's title.
    pub title: String,
    /// Its description.
    pub description: String,
    /// The squared error behind curves and efficiency.
    pub metric: Metric,
    /// The error to which times are measured, if the experiment names one.
    pub target: Option<f64>,
    /// The share of the worst pixels left out of an extra, trimmed error.
    pub trim: Option<f64>,
    /// One seed a repeat.
    pub seeds: Vec<u64>,
    /// The races.
    pub races: Vec<RaceListing>,
}

/// Estimators that share a budget and a truth.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RaceListing {
    /// The scene's name, with its swept values.
    pub name: String,
    /// Each job's budget, as it is typed.
    pub budget: String,
    /// Whether that is a number of samples.
    pub equal_samples: bool,
    /// The named regions.
    pub regions: IndexMap<String, Region>,
    /// The truth.
    pub reference: ReferenceListing,
    /// The estimators.
    pub entries: Vec<EntryListing>,
}

/// A reference: two independent halves, and perhaps the same two with half the photon radius.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReferenceListing {
    /// Names its files. It stands for the scene, the estimator and the bits of a probe render.
    pub key: String,
    /// Stands for the scene.
    pub scene_key: String,
    /// The scene, for people.
    pub scene: String,
    /// The estimator, as TOML.
    pub estimator: String,
    /// What it converges to.
    pub claim: Claim,
    /// Whether the halves are rendered again with half the radius.
    pub halve_radius: bool,
    /// Whether a half can be split by sample range.
    pub can_shard: bool,
    /// The fewest samples a pixel in each half.
    pub samples: u32,
    /// The least time spent on each half.
    pub seconds: f64,
}

/// One estimator in a race.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EntryListing {
    /// Its name.
    pub label: String,
    /// Its settings, as TOML.
    pub estimator: String,
    /// The scene that it renders, for people.
    pub scene: String,
    /// Stands for that scene.
    pub scene_key: String,
    /// Whether it is the truth's file, with the same changes but for those that cannot alter the image.
    #[serde(default)]
    pub looks_true: bool,
    /// The biased shortcuts that it takes and the truth does not.
    #[serde(default)]
    pub shortcuts: Vec<String>,
    /// The key of each repeat's job.
    pub jobs: Vec<String>,
    /// The key of its layers, if the experiment asks for them.
    #[serde(default)]
    pub layers: Option<String>,
}

/// What an estimator says that it converges to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Claim {
    /// The true image, with no bias at any budget.
    Unbiased,
    /// The true image, with a bias that fades.
    Consistent,
    /// The true image only if the scene has none of some light that it may have.
    Incomplete,
    /// Another image.
    Biased,
    /// It is another renderer, which makes no claim.
    External,
}

impl Claim {
    /// That of a render, on its scene.
    pub(super) fn of(render: &Render) -> Self {
        match render.promise().convergence {
            _ if !render.allocator().is_unbiased() => Self::Biased,
            Convergence::Biased => Self::Biased,
            _ if !render.missed().is_empty() => Self::Incomplete,
            Convergence::Unbiased => Self::Unbiased,
            Convergence::Consistent => Self::Consistent,
        }
    }
}

/// What rendered a result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    /// The processor's name.
    pub processor: String,
    /// The threads used.
    pub threads: usize,
    /// The program's name and version.
    pub version: String,
    /// Stands for the program's bytes. Empty for another renderer.
    pub build: String,
}

/// A point of a convergence curve.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// Samples a pixel so far.
    pub samples: u32,
    /// Seconds so far, preparation included.
    pub seconds: f64,
}

/// One estimator's render of one scene with one seed. Its images are those at each of `points`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobRecord {
    /// The seed.
    pub seed: u64,
    /// The points of its curve. The last is at the whole budget.
    pub points: Vec<Point>,
    /// The time taken to read the scene and build its BVH, which is off the clock.
    pub load_seconds: f64,
    /// The work counters at the end.
    pub work: IndexMap<String, u64>,
    /// What the estimator converges to on this scene.
    pub claim: Claim,
    /// Whether it traced its paths in a wavefront, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub is_batched: Option<bool>,
    /// What it had to say.
    pub notes: Vec<String>,
    /// What rendered it.
    pub machine: Machine,
}

/// A half of a reference, or a shard of one. Its one image is followed by a checkpoint.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReferenceRecord {
    /// The seed.
    pub seed: u64,
    /// Samples a pixel so far.
    pub samples: u32,
    /// Seconds so far.
    pub seconds: f64,
    /// The largest time budget that it has finished. That may end just short of the time.
    pub finished_seconds: f64,
    /// What the estimator had to say.
    pub notes: Vec<String>,
}

/// The content of a result's file.
pub struct Saved<R> {
    /// What it says about itself.
    pub record: R,
    /// Images of one size.
    pub images: Vec<Image>,
    /// A job's samples in each pixel as 32-bit floats, if they differ; a reference's checkpoint.
    pub extra: Vec<u8>,
}

/// A job's file.
pub type Job = Saved<JobRecord>;
