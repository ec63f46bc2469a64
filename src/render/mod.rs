//! The render loop, which owns time, seeds and pixels.
//!
//! A pass is one sample a pixel, on average. The bits of an image depend on the seed, the number of
//! passes and the instruction set, never on threads or clocks: a time budget only chooses that number.

mod budget;
mod checkpoint;
mod footprint;
mod interval;
mod pixels;
mod resume;
mod setup;
mod watch;

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Instant;

pub use budget::Budget;
pub use checkpoint::Checkpoint;
pub use footprint::{Footprint, IMAGE_BYTES};
pub use interval::CheckpointTimer;
use pixels::{Batch, add_splats};
pub use resume::{CheckpointFile, CheckpointHeader, RenderIdentity};
pub use setup::{LoopKeys, Setup};
pub use watch::{Explanation, Watch};

use crate::allocator::{Adaptive, Allocator, Plan, Uniform};
use crate::error::{Result, require};
use crate::image::{Film, Image};
pub use crate::integrator::Convergence;
use crate::integrator::{Estimator, Pass, Promise, Schedule};
use crate::math::derive_key;
use crate::scene::{PathClass, Scene};
use crate::walk::{Stage, Work};

/// Passes are grouped up to this many seconds, so that a pixel's rays find their geometry still in the cache.
const BATCH_SECONDS: f64 = 1.0;

/// The unrelated streams that a seed is divided into.
#[derive(Clone, Copy)]
enum Purpose {
    Pixels,
    Pilot,
    Preparation,
    Allocation,
}

/// One estimator rendering one scene with one seed. It runs on the current rayon pool.
pub struct Render<'a> {
    setup: &'a Setup,
    stage: Stage<'a>,
    estimator: Box<dyn Estimator>,
    allocator: Arc<dyn Allocator>,
    film: Film,
    /// The allocator's current plan, and how many of its passes are drawn.
    plan: (Plan, u32),
    seed: u64,
    first_pass: u32,
    passes: u32,
    seconds: f64,
    /// What the last passes took, each.
    pass_seconds: Option<f64>,
    work: Work,
    watch: Option<Watch<'a>>,
}

impl<'a> Render<'a> {
    /// Starts a render, unless the estimator refuses the scene or the film does not fit in memory.
    pub fn new(scene: &'a Scene, setup: &'a Setup, seed: u64) -> Result<Self> {
        Self::shard(scene, setup, seed, 0)
    }

    /// Starts the part of a render that begins at pass `first_pass`. Its budgets count its own passes only.
    pub fn shard(scene: &'a Scene, setup: &'a Setup, seed: u64, first_pass: u32) -> Result<Self> {
        let mut render = Self::without_film(scene, setup, seed, first_pass)?;
        render.footprint().check_available(0)?;
        let clock = Instant::now();
        render.film = Film::with_filter(scene.film.width, scene.film.height, &*scene.film.filter);
        render.seconds += clock.elapsed().as_secs_f64();
        Ok(render)
    }

    /// Starts the estimator. The caller supplies the film, so that resuming never holds two.
    fn without_film(
        scene: &'a Scene,
        setup: &'a Setup,
        seed: u64,
        first_pass: u32,
    ) -> Result<Self> {
        let clock = Instant::now();
        let stage = Stage::new(scene, &setup.parts);
        let estimator = setup.integrator.start(&stage).map_err(|error| error.at(&setup.origin))?;
        let allocator = setup.allocator.clone().unwrap_or_else(|| match estimator.is_uneven() {
            true => Arc::new(Adaptive::by_work()),
            false => Arc::new(Uniform {}),
        });
        let splats_unevenly = estimator.schedule() == Schedule::Splats && allocator.is_adaptive();
        require(
            !splats_unevenly,
            format_args!(
                "`{}` traces paths from the lights, so it needs the `uniform` allocator",
                setup.name
            ),
        )
        .map_err(|error| error.at(&setup.origin))?;
        require(
            !scene.needs_photons() || estimator.gathers_emerging_photons(),
            format_args!(
                "`{}` cannot render the material `opaque-translucent`: use `photon`, `sppm` or `auto`",
                setup.name
            ),
        )
        .map_err(|error| error.at(&setup.origin))?;
        let render = Self {
            film: Film::new(0, 0),
            plan: (Plan::uniform(0), 0),
            first_pass,
            passes: 0,
            seconds: clock.elapsed().as_secs_f64(),
            pass_seconds: None,
            work: Work::default(),
            watch: None,
            setup,
            stage,
            estimator,
            allocator,
            seed,
        };
        require(
            first_pass == 0 || render.can_shard(),
            "this estimator or allocator learns as it goes, so it cannot be sharded",
        )?;
        Ok(render)
    }

    /// Goes on from a checkpoint of the same scene and settings.
    pub fn resume(scene: &'a Scene, setup: &'a Setup, checkpoint: Checkpoint) -> Result<Self> {
        let mut render =
            Self::without_film(scene, setup, checkpoint.seed, checkpoint.passes[0].start)?;
        require(
            render.identity() == checkpoint.identity,
            "the checkpoint is of a different scene or different settings",
        )?;
        require(checkpoint.passes.len() == 1, "the checkpoint has gaps between its shards")?;
        Footprint { film_bytes: 0, ..render.footprint() }.check_available(0)?;
        render.estimator.restore(&checkpoint.estimator)?;
        Ok(Self {
            passes: checkpoint.samples(),
            film: checkpoint.film,
            plan: checkpoint.plan,
            seconds: checkpoint.seconds,
            work: checkpoint.work,
            ..render
        })
    }

    /// Discards all passes and takes another `seed`. The estimator is started again if it learns, or unless it `is_reusable`.
    pub(crate) fn restart(&mut self, seed: u64, is_reusable: bool) -> Result<()> {
        if !is_reusable || self.estimator.schedule() == Schedule::Learning {
            self.estimator = self.setup.integrator.start(&self.stage)?;
        }
        let film = &self.stage.scene.film;
        self.film = Film::with_filter(film.width, film.height, &*film.filter);
        (self.plan, self.passes, self.seed) = ((Plan::uniform(0), 0), 0, seed);
        (self.seconds, self.work) = (0.0, Work::default());
        Ok(())
    }

    /// Explains one pixel's samples from now on. Other pixels are then drawn only if that one depends on them.
    pub fn watch(&mut self, watch: Watch<'a>) {
        self.watch = Some(watch);
    }

    /// Renders whole passes, at least one, until the total reaches `budget`. It may be called again with a larger one.
    ///
    /// `observe` is called a few times a second, off the clock, and can stop the render early.
    pub fn run(&mut self, budget: Budget, mut observe: impl FnMut(&Self) -> ControlFlow<()>) {
        while let max_pass_count @ 1.. = self.passes_to_group(budget) {
            let clock = Instant::now();
            let passes = self.draw(max_pass_count);
            let seconds = clock.elapsed().as_secs_f64();
            self.seconds += seconds;
            self.pass_seconds = Some(seconds / f64::from(passes));
            if observe(self).is_break() {
                return;
            }
        }
    }

    /// Renders the whole budget with nobody watching, and returns the image.
    pub fn finish(&mut self, budget: Budget) -> Image {
        self.run(budget, |_| ControlFlow::Continue(()));
        self.image()
    }

    fn passes_to_group(&self, budget: Budget) -> u32 {
        let remaining = match (budget, self.pass_seconds) {
            (Budget::Samples(samples), _) => samples.saturating_sub(self.passes),
            (Budget::Time(time), None) => {
                u32::from(self.passes == 0 || self.seconds < time.as_secs_f64())
            }
            // Half of what seems to fit, so that a slow spell does not overshoot.
            (Budget::Time(time), Some(each)) => {
                (((time.as_secs_f64() - self.seconds) / each).round() as u32).div_ceil(2)
            }
        };
        let group = match (self.estimator.schedule(), self.pass_seconds) {
            (Schedule::Samples, Some(each)) => {
                ((BATCH_SECONDS / each) as u32).clamp(1, self.passes.max(1).saturating_mul(8))
            }
            _ => 1,
        };
        remaining.min(group).min(u32::MAX - self.first_pass - self.passes)
    }

    fn draw(&mut self, max_pass_count: u32) -> u32 {
        let key = |purpose: Purpose| derive_key(self.seed, purpose as u64);
        let (stage, sampler, index) =
            (&self.stage, &*self.setup.sampler, self.first_pass + self.passes);
        if self.plan.1 >= self.plan.0.passes {
            self.plan = (
                self.allocator.plan(
                    &self.film,
                    self.passes,
                    derive_key(key(Purpose::Allocation), index.into()),
                ),
                0,
            );
        }
        let only = self.watch.filter(|_| self.can_shard()).map(|watch| watch.pixel);
        let (plan, drawn) = &mut self.plan;
        let passes = max_pass_count.min(plan.passes - *drawn).max(1);
        let (pass, old_scale) = (
            Pass::new(stage, sampler, &self.film, index, key(Purpose::Preparation)),
            self.estimator.get_splat_scale(),
        );
        self.work += self.estimator.prepare(&pass);
        let ((splats, path_count), scale) = (pass.into_splats(), self.estimator.get_splat_scale());
        self.film.scale_splats(scale / old_scale);
        self.film.count_light_paths(path_count);
        self.work.invalid_samples += add_splats(&mut self.film, stage, splats, scale);
        let (estimator, key) =
            (&*self.estimator, key(if plan.pilot { Purpose::Pilot } else { Purpose::Pixels }));
        // A scrambled sequence's later points depend on its earlier ones, and so on what was learnt from those.
        let key = match estimator.schedule() {
            Schedule::Learning => derive_key(key, index.leading_zeros().into()),
            _ => key,
        };
        self.work += Batch {
            stage,
            estimator,
            sampler,
            key,
            skipped: self.first_pass,
            plan,
            passes: *drawn..*drawn + passes,
            watch: self.watch.filter(|_| !plan.pilot),
            only,
        }
        .draw(&mut self.film);
        *drawn += passes;
        self.passes += passes;
        passes
    }

    /// The image so far.
    pub fn image(&self) -> Image {
        self.film.image()
    }

    /// The samples so far.
    pub fn film(&self) -> &Film {
        &self.film
    }

    /// Samples a pixel so far, on average.
    pub fn samples(&self) -> u32 {
        self.passes
    }

    /// Camera samples in each pixel, row by row.
    pub fn sample_counts(&self) -> Vec<u32> {
        self.film.sample_counts()
    }

    /// The time that the estimator has taken, its preparation included.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// How much of `budget` it has used.
    pub fn share(&self, budget: Budget) -> f64 {
        match budget {
            Budget::Samples(samples) => f64::from(self.passes) / f64::from(samples),
            Budget::Time(time) => self.seconds / time.as_secs_f64(),
        }
    }

    /// The work that it has done.
    pub fn work(&self) -> Work {
        self.work
    }

    /// How its samples are spread over the pixels.
    pub fn allocator(&self) -> &dyn Allocator {
        &*self.allocator
    }

    /// The memory that it needs.
    pub fn footprint(&self) -> Footprint {
        Footprint::new(&self.stage.scene.film, self.estimator.schedule(), &*self.allocator)
    }

    /// Whether the estimator [traces its paths in a wavefront](Estimator::is_batched).
    pub fn is_batched(&self) -> bool {
        self.estimator.is_batched()
    }

    /// How the estimator's passes depend on each other.
    pub fn schedule(&self) -> Schedule {
        self.estimator.schedule()
    }

    /// Whether its passes can be rendered apart and pooled.
    pub fn can_shard(&self) -> bool {
        self.estimator.schedule() != Schedule::Learning && !self.allocator.is_adaptive()
    }

    /// Whether the estimator is [blurring a medium](Estimator::blurs_media).
    pub fn blurs_media(&self) -> bool {
        self.estimator.blurs_media()
    }

    /// What the estimator converges to, on the light that it sees.
    pub fn promise(&self) -> Promise {
        self.estimator.promise()
    }

    /// The classes of light that this scene may have and this estimator cannot see.
    pub fn missed(&self) -> Vec<PathClass> {
        self.estimator
            .promise()
            .misses
            .iter()
            .copied()
            .filter(|&class| self.stage.scene.may_hold(class))
            .collect()
    }

    /// How the image relates to the true image of this scene.
    pub fn convergence(&self) -> Convergence {
        if self.missed().is_empty() && self.allocator.is_unbiased() {
            self.estimator.promise().convergence
        } else {
            Convergence::Biased
        }
    }

    /// What a user should know: what the estimator chose, which light it cannot see, the scene's
    /// shortcuts, and any fault.
    pub fn notes(&self) -> Vec<String> {
        let name = &self.setup.name;
        let missed = self.missed().into_iter().map(|class| format!("`{name}` cannot see {class}"));
        let invalid = Some(self.work.invalid_samples).filter(|&count| count > 0).map(|count| {
            format!("{count} samples were infinite or NaN, and were counted as black")
        });
        let shortcuts =
            self.stage.scene.shortcuts().into_iter().map(|how| format!("biased shortcut: {how}"));
        let blur = self.blurs_media().then(|| format!("`{name}` blurs a medium's light over more than a mean free path: give it more photons"));
        self.estimator
            .get_diagnostic()
            .into_iter()
            .chain(blur)
            .chain(missed)
            .chain(shortcuts)
            .chain(invalid)
            .collect()
    }

    /// Its state, to resume or to pool.
    pub fn checkpoint(&self) -> Result<Checkpoint> {
        Ok(self.checkpoint_with(self.film.clone()))
    }

    /// Writes the stored form of its [`checkpoint`](Self::checkpoint), without a copy of the film.
    pub fn write_checkpoint(&self, writer: &mut impl std::io::Write) -> std::io::Result<()> {
        self.checkpoint_with(&self.film).write(writer)
    }

    fn checkpoint_with<F>(&self, film: F) -> Checkpoint<F> {
        Checkpoint {
            identity: self.identity(),
            seed: self.seed,
            passes: std::iter::once(self.first_pass..self.first_pass + self.passes).collect(),
            can_shard: self.can_shard(),
            film,
            seconds: self.seconds,
            work: self.work,
            estimator: self.estimator.save(),
            plan: self.plan.clone(),
        }
    }

    fn identity(&self) -> [u8; 32] {
        let mut hasher = blake3::Hasher::new();
        hasher
            .update(self.stage.scene.fingerprint.as_bytes())
            .update(&self.seed.to_le_bytes())
            .update(self.setup.fingerprint.as_bytes());
        hasher.finalize().into()
    }
}
