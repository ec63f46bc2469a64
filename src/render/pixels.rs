//! Drawing a batch of camera samples on all threads.

use std::ops::Range;

use rayon::prelude::*;

use super::{Explanation, Watch};
use crate::allocator::Plan;
use crate::image::{Film, Shares, Tally, sharing_weights};
use crate::integrator::Estimator;
use crate::math::{Rgb, derive_key};
use crate::sampler::{SampleAddress, Sampler, Stream};
use crate::walk::{BranchTotal, CameraSample, Context, SampleBatch, Splat, Stage, Work};

/// Pixels whose splats are held at once.
const WAVE: usize = 1 << 18;

/// The most samples that an estimator is given at once, and the fewest that are worth a task. The last paths of a batch leave
/// lanes of the wavefront empty.
const BATCH_SIZES: [usize; 2] = [4096, 256];

/// The samples to draw.
pub(super) struct Batch<'a> {
    pub stage: &'a Stage<'a>,
    pub estimator: &'a dyn Estimator,
    pub sampler: &'a dyn Sampler,
    /// Seeds the pixels' sequences.
    pub key: u64,
    /// A pixel's next sample is this far beyond the number that it has: above 0 in a shard.
    pub skipped: u32,
    pub plan: &'a Plan,
    /// The plan's passes to draw.
    pub passes: Range<u32>,
    pub watch: Option<Watch<'a>>,
    /// The one pixel to draw, if the others are not wanted.
    pub only: Option<usize>,
}

impl<'a> Batch<'a> {
    /// Each pixel adds its samples in order, and splats are added in the order of the pixels that made
    /// them. So no bit depends on the threads or on how passes are grouped.
    pub fn draw(&self, film: &mut Film) -> Work {
        let (pixels, mut work) = (film.pixels.len(), Work::default());
        // Small runs balance the threads, also when a few pixels have most of the samples, but each should fill a batch.
        let [max_size, min_size] = BATCH_SIZES;
        let pixels_per_thread = pixels / rayon::current_num_threads();
        let batch_size = (pixels_per_thread * self.passes.len() / 8).clamp(min_size, max_size);
        let run =
            (pixels_per_thread / 256).clamp(1, 128).max(batch_size.div_ceil(self.passes.len()));
        for first in (0..pixels).step_by(WAVE) {
            let (tallies, shares) = film.tallies(self.plan.pilot);
            let mut shares = shares.get_mut(first..).unwrap_or_default().chunks_mut(run);
            let runs = tallies[first..pixels.min(first + WAVE)].chunks_mut(run);
            let runs: Vec<_> =
                runs.map(|tallies| (tallies, shares.next().unwrap_or_default())).collect();
            let results: Vec<_> = runs
                .into_par_iter()
                .enumerate()
                .with_max_len(1)
                .map_init(Vec::new, |samples, (index, (tallies, shares))| {
                    self.draw_run(first + index * run, tallies, shares, samples)
                })
                .collect();
            for (done, splats) in results {
                work += done;
                work.invalid_samples +=
                    add_splats(film, self.stage, splats, self.estimator.get_splat_scale());
            }
        }
        film.count_light_paths(work.light_paths);
        work
    }

    fn draw_run(
        &self,
        first: usize,
        tallies: &mut [Tally],
        shares: &mut [Shares],
        samples: &mut Vec<CameraSample>,
    ) -> (Work, Vec<Splat>) {
        let mut context = Context::new(self.stage, Stream::new(self.sampler, 0, 0));
        // Pilot samples are never muted, so the decisions that they inform are the same in every report layer.
        context.muted = context.muted.filter(|_| !self.plan.pilot);
        let mut run = Run { batch: self, first, tallies, shares, samples, context };
        for pixel in (first..first + run.tallies.len())
            .filter(|&pixel| self.only.is_none_or(|only| only == pixel))
        {
            let watch = self.watch.filter(|watch| watch.pixel == pixel);
            let key = derive_key(self.key, pixel as u64);
            let first_index = self.skipped.wrapping_add(run.tallies[pixel - first].count);
            for index in 0..self.plan.samples(pixel, self.passes.clone()) {
                if watch.is_some() || run.samples.len() == BATCH_SIZES[0] {
                    run.flush();
                }
                run.samples.push(CameraSample::new(
                    pixel as u32,
                    SampleAddress::new(key, first_index.wrapping_add(index)),
                ));
                if let Some(watch) = watch {
                    run.explain(watch);
                }
            }
        }
        run.flush();
        (run.context.work, run.context.splats)
    }
}

/// Adds `splats` times `scale` to `film`, and returns the number that were infinite or NaN instead.
pub(super) fn add_splats(film: &mut Film, stage: &Stage, splats: Vec<Splat>, scale: f64) -> u64 {
    let mut invalid_count = 0;
    for Splat { pixel, offset, value } in splats {
        let value = value.map(|channel| (f64::from(channel) * scale) as f32);
        if value.iter().all(|channel| channel.is_finite()) {
            film.splat(&*stage.scene.film.filter, pixel as usize, offset, value);
        } else {
            invalid_count += 1;
        }
    }
    invalid_count
}

/// The consecutive pixels that one task draws.
struct Run<'r, 'a> {
    batch: &'r Batch<'a>,
    /// The index of the first.
    first: usize,
    tallies: &'r mut [Tally],
    shares: &'r mut [Shares],
    /// Those that are still to be estimated.
    samples: &'r mut Vec<CameraSample>,
    context: Context<'a>,
}

impl Run<'_, '_> {
    fn flush(&mut self) {
        self.estimate();
        self.accumulate();
    }

    /// The same for one sample, whose path is logged.
    fn explain(&mut self, watch: Watch) {
        self.context.path_log = Some(Box::default());
        self.estimate();
        (watch.listener)(Explanation {
            sample: self.tallies[watch.pixel - self.first].count,
            radiance: self.samples[0].total.radiance,
            entries: self.context.path_log.take().map_or_default(|log| log.into_inner()),
        });
        self.accumulate();
    }

    fn estimate(&mut self) {
        if !self.samples.is_empty() {
            let mut batch =
                SampleBatch { samples: self.samples, is_pilot: self.batch.plan.pilot, start: None };
            self.batch.estimator.estimate_batch(&mut batch, &mut self.context);
        }
    }

    fn accumulate(&mut self) {
        let film = &self.context.scene.film;
        for CameraSample {
            pixel,
            offset,
            total: BranchTotal { radiance, cost, predicted_variance },
            ..
        } in self.samples.drain(..)
        {
            let (pixel, color) = (pixel as usize, radiance.to_rgb());
            let (tally, sample) = (
                &mut self.tallies[pixel - self.first],
                if color.is_finite() { color } else { Rgb::ZERO },
            );
            self.context.work.invalid_samples += u64::from(!color.is_finite());
            tally.add(sample, cost);
            if let Some(shares) = self.shares.get_mut(pixel - self.first) {
                let position = [pixel % film.width, pixel / film.width];
                shares.add(
                    tally,
                    sample,
                    sharing_weights(&*film.filter, [film.width, film.height], position, offset),
                );
            }
            tally.squares += f64::from(predicted_variance.min(f32::MAX));
        }
    }
}
