//! Scalar access to single lanes, for what an estimator does between the stages.

use glam::Vec3A;

use super::queue::Path;
use super::{StageResults, Storage, Wavefront};
use crate::math::Spectrum;
use crate::math::simd::{LaneSet, Record, Uint, vectorize};
use crate::sampler::SampleAddress;
use crate::walk::interaction::flags;
use crate::walk::{Context, Interaction, PathState, Vertex, Walk};

/// One lane as a scalar path.
pub struct PathView<'v> {
    /// Its index in the block.
    pub lane: usize,
    /// The index of its sample.
    pub sample: usize,
    /// The path.
    pub walk: &'v Walk,
    /// See [`Wavefront::get_tag`].
    pub tag: u32,
    /// What the stages have computed, for all lanes.
    pub results: &'v mut StageResults,
}

impl<'a> Wavefront<'_, 'a> {
    /// The state of the path in `lane`. Fields that are not used cost nothing.
    #[inline(always)]
    pub fn get_state(&self, lane: usize) -> PathState {
        self.storage.block.paths.state.load(lane)
    }

    /// The geometry of its vertex, if it is at one.
    #[inline(always)]
    pub fn get_interaction(&self, lane: usize) -> Interaction {
        self.storage.vertices.interactions.load(lane)
    }

    /// [`Vertex::origin`] of that vertex.
    #[inline(always)]
    pub fn get_origin(&self, lane: usize, next: Vec3A) -> Vec3A {
        if self.collided().contains(lane) {
            self.get_interaction(lane).position
        } else {
            self.storage.vertices.contacts.points.load(lane).leave(next)
        }
    }

    /// The index of its sample.
    #[inline(always)]
    pub fn get_sample(&self, lane: usize) -> usize {
        self.storage.branches.get_sample(self.storage.block.paths.branch.load(lane)) as usize
    }

    /// The address of its next random numbers.
    #[inline(always)]
    pub fn get_address(&self, lane: usize) -> SampleAddress {
        self.storage.block.paths.address.load(lane)
    }

    /// The index of the medium that it is in.
    #[inline(always)]
    pub fn get_medium(&self, lane: usize) -> Option<u32> {
        self.storage.interiors[self.storage.block.paths.interiors.load(lane)]
            .interiors
            .region()
            .medium
    }

    /// What it has gathered since its branch began.
    #[inline(always)]
    pub fn get_radiance(&self, lane: usize) -> Spectrum {
        self.storage.block.paths.radiance.load(lane)
    }

    /// Its tag, which is the estimator's own. It starts at 0, and branches inherit it.
    #[inline(always)]
    pub fn get_tag(&self, lane: usize) -> u32 {
        self.storage.block.paths.tag.load(lane)
    }

    /// Sets its tag.
    #[inline(always)]
    pub fn set_tag(&mut self, lane: usize, tag: u32) {
        self.storage.block.paths.tag.store(lane, tag);
    }

    /// Changes its state. Fields that do not change cost nothing.
    #[inline(always)]
    pub fn update_state(&mut self, lane: usize, update: impl FnOnce(&mut PathState)) {
        let mut state = self.get_state(lane);
        update(&mut state);
        self.storage.block.paths.state.store(lane, state);
    }

    /// Those of `lanes` whose tags have any of these `bits`.
    pub fn find_tagged(&self, lanes: LaneSet, bits: u32) -> LaneSet {
        self.storage.block.paths.tag.find_set_bits(lanes, bits)
    }

    /// Those of `lanes` whose vertices are [smooth](Interaction::is_smooth).
    pub fn find_smooth(&self, lanes: LaneSet) -> LaneSet {
        self.storage.vertices.interactions.flags.find_set_bits(lanes, flags::SMOOTH)
    }

    /// Those of `lanes` that have scattered at most `max_depth` times.
    pub fn find_shallow(&self, lanes: LaneSet, max_depth: u32) -> LaneSet {
        let mut found = LaneSet::EMPTY;
        vectorize!(W => for packet in lanes.packets::<W>() {
            found |= packet.filter(!self.storage.block.paths.state.depth.load(packet).simd_gt(max_depth));
        });
        found
    }

    /// Those of `lanes` that the depth limit lets scatter once more.
    pub fn find_within_depth_limit(&self, lanes: LaneSet) -> LaneSet {
        self.context
            .scene
            .max_depth
            .checked_sub(1)
            .map_or_default(|depth| self.find_shallow(lanes, depth))
    }

    /// The lanes whose rays start at their last vertex, or at the start of their path. The others have passed a surface since.
    pub fn find_fresh_rays(&self) -> LaneSet {
        self.lanes() - self.storage.block.paths.is_resumed.find_set_bits(self.lanes(), 1)
    }

    /// After [`advance`](Self::advance), the lanes that have left the scene.
    pub fn escaped(&self) -> LaneSet {
        self.outcomes.escaped
    }

    /// Those, and the lanes that have hit a surface that emits.
    pub fn find_emitters(&self) -> LaneSet {
        self.outcomes.escaped | self.outcomes.emitting
    }

    /// The lanes that are at a collision in a medium.
    pub fn collided(&self) -> LaneSet {
        self.storage.vertices.medium_lanes
    }

    /// Adds to what the path in `lane` has gathered.
    #[inline(always)]
    pub fn add_radiance(&mut self, lane: usize, radiance: Spectrum) {
        self.storage.block.paths.radiance.store(lane, self.get_radiance(lane) + radiance);
    }

    /// Adds to the [predicted variance](super::BranchTotal::predicted_variance) of the path in `lane`.
    pub fn add_predicted_variance(&mut self, lane: usize, variance: f32) {
        self.storage
            .branches
            .get_total(self.storage.block.paths.branch.load(lane))
            .predicted_variance += variance;
    }

    /// Makes the rest of the path in `lane` a branch of its own, and returns its index for [`finish_with`](Self::finish_with).
    pub fn begin_branch(&mut self, lane: usize) -> usize {
        let Storage { block, branches, .. } = &mut *self.storage;
        branches.deposit(&block.paths, lane);
        let branch = branches.push(block.paths.branch.load(lane));
        block.paths.branch.store(lane, branch);
        block.paths.radiance.store(lane, Spectrum::ZERO);
        block.paths.cost.store(lane, 0);
        branch as usize
    }

    /// Queues `walk`, which has scattered already, as a branch of the path in `lane`. Returns the branch's index.
    pub fn push_branch(
        &mut self,
        lane: usize,
        walk: &Walk,
        address: SampleAddress,
        tag: u32,
    ) -> usize {
        let Storage { block, queue, branches, interiors, .. } = &mut *self.storage;
        let branch = branches.push(block.paths.branch.load(lane));
        queue.push(Path {
            tag,
            ..Path::new(
                **walk,
                address,
                branch,
                interiors.intern(&walk.interiors, self.context.stage),
            )
        });
        branch as usize
    }

    /// Calls `visit` for each of `lanes`, with the context at that path's numbers, and adds the radiance that it returns.
    #[inline]
    pub fn visit(
        &mut self,
        lanes: LaneSet,
        mut visit: impl FnMut(&mut PathView, &mut Context<'a>) -> Spectrum,
    ) {
        for lane in lanes {
            self.visit_lane(lane, &self.get_walk(lane), &mut visit);
        }
    }

    /// The same for lanes that are at a vertex.
    #[inline]
    pub fn visit_vertices(
        &mut self,
        lanes: LaneSet,
        mut visit: impl FnMut(&mut PathView, &Vertex<'a>, &mut Context<'a>) -> Spectrum,
    ) {
        for lane in lanes {
            let walk = self.get_walk(lane);
            let vertex = self.get_vertex(lane, &walk);
            self.visit_lane(lane, &walk, |view, context| visit(view, &vertex, context));
        }
    }

    #[inline(always)]
    fn visit_lane(
        &mut self,
        lane: usize,
        walk: &Walk,
        visit: impl FnOnce(&mut PathView, &mut Context<'a>) -> Spectrum,
    ) {
        let (sample, tag, cost) =
            (self.get_sample(lane), self.get_tag(lane), self.enter_lane(lane));
        if let Some(&pixel) = self.storage.pixels.get(sample) {
            self.context.pixel = pixel;
        }
        let mut view = PathView { lane, sample, walk, tag, results: &mut self.storage.results };
        let radiance = visit(&mut view, self.context);
        self.add_radiance(lane, radiance);
        self.storage.branches.take_splats(self.storage.block.paths.branch.load(lane), self.context);
        self.leave_lane(lane, cost);
    }

    /// Runs `step` with the context at the numbers of `lane`, and charges the lane with its work.
    #[inline(always)]
    pub fn with_lane<T>(&mut self, lane: usize, step: impl FnOnce(&mut Context<'a>) -> T) -> T {
        let cost = self.enter_lane(lane);
        let result = step(self.context);
        self.leave_lane(lane, cost);
        result
    }

    /// Returns the cost of the context's work so far.
    #[inline(always)]
    fn enter_lane(&mut self, lane: usize) -> u64 {
        let Storage { block, branches, .. } = &mut *self.storage;
        branches.begin_log_run(block.paths.branch.load(lane), self.context);
        self.context.stream.seek(block.paths.address.load(lane));
        self.context.work.cost()
    }

    #[inline(always)]
    fn leave_lane(&mut self, lane: usize, cost: u64) {
        let paths = &mut self.storage.block.paths;
        paths.address.store(lane, self.context.stream.address());
        paths.cost.store(
            lane,
            paths.cost.load(lane).wrapping_add((self.context.work.cost() - cost) as u32),
        );
    }

    /// The path in `lane`.
    #[inline(never)]
    pub fn get_walk(&self, lane: usize) -> Walk {
        let interiors =
            self.storage.interiors[self.storage.block.paths.interiors.load(lane)].interiors;
        Walk { state: self.get_state(lane), transport: self.transport, interiors }
    }

    /// Its vertex, if it is at one.
    #[inline(never)]
    pub fn get_vertex(&self, lane: usize, walk: &Walk) -> Vertex<'a> {
        let contact =
            (!self.collided().contains(lane)).then(|| self.storage.vertices.contacts.load(lane));
        Vertex::new(self.context.scene, self.get_interaction(lane), contact.as_ref(), walk)
    }
}
