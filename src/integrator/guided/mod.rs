//! Path tracing that learns where light comes from, and which paths are worth their cost.
//!
//! What a pass learns is used only by later ones, so every pass is unbiased. Lessons are summed in fixed point, so the
//! image does not depend on the threads.

mod cells;
mod dwivedi;
mod ears;
mod quadtree;
mod sum;
mod trace;

use std::sync::Arc;

use cells::Cells;
use ears::{ImageStatistics, RadianceCostEstimate};
use quadtree::Quadtree;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Convergence, Estimator, Integrator, Pass, Promise, Schedule};
use crate::error::{Error, Result};
use crate::math::Spectrum;
use crate::plugin::{Case, Plugin};
use crate::scene::PathClass;
use crate::walk::{Context, SampleBatch, Stage, Walk, Work};

/// `path` with learnt directions and, on request, learnt roulette and splitting. It is unbiased, and suits light from a
/// few directions that shadow rays do not find, such as a sun behind water.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Guided {
    /// Learns the directions that light comes from, on surfaces and in media.
    directions: bool,
    /// Ends and splits paths by what they bring for their cost (EARS).
    splitting: bool,
    /// Steers walks in dense media towards the lit boundary (Dwivedi sampling).
    steering: bool,
}

impl Default for Guided {
    fn default() -> Self {
        Self { directions: true, splitting: false, steering: true }
    }
}

/// After so many passes, only one in four teaches.
const EAGER_PASSES: u32 = 64;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Cell {
    directions: Quadtree,
    cost_estimate: RadianceCostEstimate,
}

struct GuidedEstimator {
    settings: Guided,
    partition: Cells,
    cells: Vec<Cell>,
    image_statistics: ImageStatistics,
    is_training: bool,
}

impl Estimator for GuidedEstimator {
    fn promise(&self) -> Promise {
        Promise {
            convergence: Convergence::Unbiased,
            misses: &[PathClass::DeltaLightBehindDeltaSurface],
        }
    }

    fn schedule(&self) -> Schedule {
        Schedule::Learning
    }

    fn prepare(&mut self, pass: &Pass) -> Work {
        if pass.index.is_power_of_two() {
            self.cells.par_iter_mut().with_min_len(16).for_each(|cell| {
                cell.directions.update();
                cell.cost_estimate.update();
            });
            while self.cells.len() < cells::get_target_count(pass.film.pixels.len(), pass.index) {
                self.cells = self.cells.drain(..).flat_map(|cell| [cell.clone(), cell]).collect();
            }
            // The unit stays, since what the cells know is measured in it.
            let fresh = ImageStatistics::new(pass.film);
            self.image_statistics = ImageStatistics {
                unit: if pass.index == 1 { fresh.unit } else { self.image_statistics.unit },
                ..fresh
            };
        }
        self.is_training =
            pass.index > 0 && (pass.index < EAGER_PASSES || pass.index.is_multiple_of(4));
        Work::default()
    }

    fn estimate(&self, walk: Walk, context: &mut Context) -> Spectrum {
        SampleBatch::estimate_one(walk, context, |batch, context| {
            self.estimate_batch(batch, context)
        })
    }

    fn is_batched(&self) -> bool {
        true
    }

    fn estimate_batch(&self, batch: &mut SampleBatch, context: &mut Context) {
        self.trace(batch, context);
    }

    fn save(&self) -> Vec<u8> {
        postcard::to_vec(&(&self.cells, &self.image_statistics))
            .expect("numbers can always be written")
    }

    fn restore(&mut self, state: &[u8]) -> Result<()> {
        (self.cells, self.image_statistics) = postcard::from_bytes(state).map_err(Error::new)?;
        Ok(())
    }
}

impl Integrator for Guided {
    fn start(&self, stage: &Stage) -> Result<Box<dyn Estimator>> {
        let (partition, cells) = (Cells::from_pilot_paths(stage), vec![Cell::default()]);
        Ok(Box::new(GuidedEstimator {
            settings: *self,
            partition,
            cells,
            image_statistics: ImageStatistics::default(),
            is_training: false,
        }))
    }
}

impl Plugin for Guided {
    type Kind = dyn Integrator;
    const NAME: &'static str = "guided";

    fn build(self) -> Result<Arc<dyn Integrator>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("splitting = true", &[]), Case::new("", &[])]
    }
}
