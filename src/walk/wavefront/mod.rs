//! The wavefront: many paths that take each stage together, as a structure of arrays (Laine, Karras and Aila 2013).
//!
//! ```text
//! load_block -> advance -> add_emission -> add_direct_light -> scatter
//! ```
//!
//! Stages work on one block of 64 paths, which fits in the L1 and L2 caches. The paths that go on, and their branches, are
//! compressed into a queue of further blocks, so lanes stay full. Each stage is the same generic function that [`Walk`] runs on
//! one path. No path's result depends on the others in its block, so an image does not depend on how samples are batched.

mod branches;
mod camera;
mod contacts;
mod interior_table;
mod intersect;
mod light;
mod medium;
mod queue;
mod scatter;
mod shade;
mod shadow;
mod tracking;
mod transmittance;
mod view;

use std::cell::RefCell;

pub use branches::BranchTotal;
use branches::Branches;
use contacts::ContactBlock;
use glam::Vec2;
use interior_table::InteriorTable;
use queue::{Block, Path, Queue};
pub use view::PathView;

use super::interaction::Interaction;
use super::{Connection, Context, Transport, Walk};
use crate::bsdf::{BsdfSample, Evaluation, ShadingBlock};
use crate::light::LightPoint;
use crate::light::selection::LightChoice;
use crate::math::Spectrum;
use crate::math::simd::{BLOCK_SIZE, Column, LaneSet, Record};
use crate::sampler::{SampleAddress, SampleGroup};

/// One camera sample of a [`SampleBatch`].
#[derive(Clone, Copy, Debug)]
pub struct CameraSample {
    /// Its pixel's index, row by row.
    pub pixel: u32,
    /// Where its random numbers start.
    pub address: SampleAddress,
    /// Where it lies from that pixel's centre, once its camera ray has been generated.
    pub offset: Vec2,
    /// What it has gathered and cost.
    pub total: BranchTotal,
}

impl CameraSample {
    /// A sample that is still to be estimated.
    #[inline]
    pub fn new(pixel: u32, address: SampleAddress) -> Self {
        Self { pixel, address, offset: Vec2::ZERO, total: BranchTotal::default() }
    }
}

/// Camera samples that an estimator is given at once.
pub struct SampleBatch<'b> {
    /// The samples.
    pub samples: &'b mut [CameraSample],
    /// Whether they only inform a decision, such as an allocator's, and stay out of the image.
    pub is_pilot: bool,
    /// The path of every sample, if it does not start at the camera.
    pub start: Option<Walk>,
}

impl SampleBatch<'_> {
    /// For each sample, where the numbers of a second path start, such as one from a light.
    pub fn fork_addresses(&mut self) -> impl Iterator<Item = SampleAddress> {
        self.samples.iter_mut().map(|sample| sample.address.fork(1))
    }

    /// Estimates the samples one at a time.
    pub fn estimate_each<'a>(
        &mut self,
        context: &mut Context<'a>,
        mut estimate: impl FnMut(Walk, &mut Context<'a>) -> Spectrum,
    ) {
        let width = context.scene.film.width as u32;
        for sample in self.samples.iter_mut() {
            let cost = context.work.cost();
            context.stream.seek(sample.address);
            let walk = self.start.unwrap_or_else(|| {
                Walk::from_camera(sample.pixel % width, sample.pixel / width, context)
            });
            sample.offset = context.offset;
            sample.total.radiance += estimate(walk, context);
            sample.total.cost += context.work.cost() - cost;
        }
    }

    /// The result of `estimate` for a batch that has only `walk`.
    pub fn estimate_one<'a>(
        walk: Walk,
        context: &mut Context<'a>,
        estimate: impl FnOnce(&mut SampleBatch, &mut Context<'a>),
    ) -> Spectrum {
        let mut samples = [CameraSample::new(context.pixel, context.stream.fork(1).address())];
        estimate(
            &mut SampleBatch { samples: &mut samples, is_pilot: false, start: Some(walk) },
            context,
        );
        samples[0].total.radiance
    }
}

/// What the stages have computed for each lane of the current block. An estimator may read and change it between them.
#[derive(Default)]
pub struct StageResults {
    /// Of [`Wavefront::generate_numbers`].
    pub numbers: SampleGroup<Column>,
    /// Of [`Wavefront::sample_lights`]: the light.
    pub light_choices: LightChoice<Column>,
    /// The point on it.
    pub light_points: LightPoint<Column>,
    /// The BSDF or phase function towards that point. Its value lacks the adjoint factor.
    pub evaluations: Evaluation<Column>,
    /// What the path gets from it.
    pub connections: Connection<Column>,
    /// Of [`Wavefront::sample_bsdfs`], in world space.
    pub samples: BsdfSample<Column>,
}

/// The vertices of the current block.
#[derive(Default)]
struct Vertices {
    interactions: Interaction<Column>,
    contacts: ContactBlock,
    shading: ShadingBlock,
    /// The lanes that are in a medium.
    medium_lanes: LaneSet,
}

/// A thread's buffers. They are kept from one wavefront to the next, so that the hot loop never allocates.
#[derive(Default)]
struct Storage {
    block: Box<Block>,
    queue: Queue,
    branches: Branches,
    interiors: InteriorTable,
    vertices: Vertices,
    results: StageResults,
    intersection: intersect::Buffers,
    free_flight: medium::Buffers,
    media: transmittance::MediumBuffers,
    lighting: light::Buffers,
    shadows: shadow::Buffers,
    camera: camera::Buffers,
    scattering: scatter::Buffers,
    /// Each sample's pixel, if it has one.
    pixels: Vec<u32>,
}

impl Storage {
    #[inline(never)]
    fn allocate() -> Box<Self> {
        Box::default()
    }
}

thread_local! {
    #[allow(clippy::vec_box)] // A storage is large, and moves in and out.
    static FREE_STORAGE: RefCell<Vec<Box<Storage>>> = const { RefCell::new(Vec::new()) };
}

/// What has become of the current block's lanes.
#[derive(Clone, Copy, Default)]
struct Outcomes {
    /// They have gone on in the same branch.
    continued: LaneSet,
    /// They have reached no vertex, and go on as they are.
    resumed: LaneSet,
    /// They are at a surface that emits, or have left the scene.
    emitting: LaneSet,
    escaped: LaneSet,
    /// They count no light whose radiance is above `max_radiance`.
    limited: LaneSet,
    max_radiance: f32,
}

/// The paths of a number of samples, under way on one thread.
pub struct Wavefront<'w, 'a> {
    context: &'w mut Context<'a>,
    storage: Box<Storage>,
    transport: Transport,
    /// The samples that have not started yet.
    pending: std::ops::Range<usize>,
    outcomes: Outcomes,
    /// The context's own numbers, which go on afterwards.
    outer_address: SampleAddress,
}

impl<'w, 'a> Wavefront<'w, 'a> {
    /// A wavefront for `sample_count` samples. They draw from the source of the context's stream.
    pub fn new(context: &'w mut Context<'a>, transport: Transport, sample_count: usize) -> Self {
        let mut storage = FREE_STORAGE.with_borrow_mut(Vec::pop).unwrap_or_else(Storage::allocate);
        storage.block.len = 0;
        storage.queue.clear();
        storage.branches.reset(sample_count, context);
        storage.interiors.clear();
        storage.pixels.clear();
        let outer_address = context.stream.address();
        Self {
            context,
            storage,
            transport,
            pending: 0..sample_count,
            outcomes: Outcomes::default(),
            outer_address,
        }
    }

    /// Its context.
    #[inline]
    pub fn context(&self) -> &Context<'a> {
        self.context
    }

    /// All lanes of the current block.
    #[inline]
    pub fn lanes(&self) -> LaneSet {
        LaneSet::first(self.storage.block.len)
    }

    /// What the stages have computed.
    #[inline]
    pub fn results(&mut self) -> &mut StageResults {
        &mut self.storage.results
    }

    /// Ends the paths of the current block that have not gone on, and loads the next block. Says whether there is one.
    ///
    /// `start` is called with the index of each new sample. It must move the context's stream to that sample's numbers.
    pub fn load_block(
        &mut self,
        mut start: impl FnMut(usize, &mut Context<'a>) -> Option<Walk>,
    ) -> bool {
        if self.take_queued_block() {
            return self.storage.block.len > 0;
        }
        let Storage { block, queue, branches, interiors, .. } = &mut *self.storage;
        while block.len < BLOCK_SIZE
            && let Some(sample) = self.pending.next()
        {
            let cost = self.context.work.cost();
            let walk = start(sample, self.context);
            branches.get_total(sample as u32).cost += self.context.work.cost() - cost;
            if let Some(walk) = walk {
                let interiors = interiors.intern(&walk.interiors, self.context.stage);
                block.paths.store(
                    block.len,
                    Path::new(*walk, self.context.stream.address(), sample as u32, interiors),
                );
                block.len += 1;
            }
        }
        block.len > 0 || queue.take_open_block(block)
    }

    /// The same for the samples of `batch`, whose camera rays it generates.
    pub fn load_camera_block(&mut self, batch: &mut SampleBatch) -> bool {
        if self.storage.pixels.is_empty() {
            self.storage.pixels.extend(batch.samples.iter().map(|sample| sample.pixel));
        }
        if let Some(walk) = batch.start {
            return self.load_block(|sample, context| {
                context.stream.seek(batch.samples[sample].address);
                Some(walk)
            });
        }
        if !self.take_queued_block() {
            let first = self.pending.start;
            self.pending.start = self.pending.end.min(first + BLOCK_SIZE);
            self.generate_camera_rays(&mut batch.samples[first..self.pending.start], first as u32);
        }
        self.storage.block.len > 0
    }

    /// Ends the current block. Says whether it has loaded a queued one, or there is nothing left: otherwise new samples are due.
    fn take_queued_block(&mut self) -> bool {
        let outcomes = std::mem::take(&mut self.outcomes);
        self.resume_paths(outcomes.resumed);
        let ended = self.lanes() - outcomes.continued - outcomes.resumed;
        let Storage { block, queue, branches, .. } = &mut *self.storage;
        for lane in ended {
            branches.deposit(&block.paths, lane);
        }
        block.len = 0;
        let is_loaded = queue.take_full_block(block);
        if !is_loaded && self.pending.is_empty() {
            queue.take_open_block(block);
        }
        is_loaded || self.pending.is_empty()
    }

    /// Gives each of `lanes` its next group of random numbers, in [`StageResults::numbers`].
    pub fn generate_numbers(&mut self, lanes: LaneSet) {
        if !lanes.is_empty() {
            let Storage { block, results, .. } = &mut *self.storage;
            self.context.stream.source().generate_block(
                &block.paths.address,
                lanes,
                &mut results.numbers,
            );
            block.paths.address.group.add_to_lanes(lanes, 1);
        }
    }

    /// Ends it, and calls `visit` with the index and the total of each branch. The first branches are the samples themselves.
    /// A total includes those of the branch's descendants.
    pub fn finish_with(mut self, mut visit: impl FnMut(usize, &BranchTotal)) {
        self.storage
            .branches
            .sum_up(self.context)
            .enumerate()
            .for_each(|(index, total)| visit(index, total));
        self.context.stream.seek(self.outer_address);
        FREE_STORAGE.with_borrow_mut(|free| free.push(self.storage));
    }

    /// Ends it, and adds each sample's total to `batch`.
    pub fn finish(self, batch: &mut SampleBatch) {
        self.finish_with(|index, total| {
            if let Some(sample) = batch.samples.get_mut(index) {
                sample.total += *total;
            }
        });
    }
}
