//! The tree of each sample's branches.
//!
//! Branches end in an order that depends on the other paths of the wavefront. So each keeps its own sum, and the sums are added
//! up at the end in the order of the tree. Splats and the entries of a path log are sorted for the same reason.

use std::ops::AddAssign;

use super::queue::Path;
use crate::math::Spectrum;
use crate::math::simd::{Column, Record};
use crate::walk::{Context, Splat};

/// What a sample, or one branch of it, has gathered and cost.
#[derive(Clone, Copy, Debug, Default)]
pub struct BranchTotal {
    /// Its estimate of the radiance.
    pub radiance: Spectrum,
    /// Its [counted work](crate::walk::Work::cost).
    pub cost: u64,
    /// In a pilot: the variance that rare bright paths near its own would add, which an allocator should know of.
    pub predicted_variance: f32,
}

impl AddAssign for BranchTotal {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        self.radiance += other.radiance;
        self.cost += other.cost;
        self.predicted_variance += other.predicted_variance;
    }
}

struct Branch {
    total: BranchTotal,
    parent: u32,
    sample: u32,
}

#[derive(Default)]
pub struct Branches {
    /// The samples, and then each branch after its parent.
    list: Vec<Branch>,
    sample_count: usize,
    /// The context's splats that are older than the wavefront, and the newer ones with their samples.
    old_splat_count: usize,
    splats: Vec<(u32, Splat)>,
    /// The same for the path log: where each run of entries starts, and its branch.
    log_runs: Vec<(usize, u32)>,
}

impl Branches {
    pub fn reset(&mut self, sample_count: usize, context: &Context) {
        self.list.clear();
        self.list.extend((0..sample_count as u32).map(|sample| Branch {
            total: BranchTotal::default(),
            parent: sample,
            sample,
        }));
        (self.sample_count, self.old_splat_count) = (sample_count, context.splats.len());
        self.splats.clear();
        self.log_runs.clear();
    }

    /// The index of the next branch.
    #[inline(always)]
    pub fn len(&self) -> u32 {
        self.list.len() as u32
    }

    /// Starts a branch of `parent`, and returns its index.
    #[inline]
    pub fn push(&mut self, parent: u32) -> u32 {
        self.list.push(Branch {
            total: BranchTotal::default(),
            parent,
            sample: self.get_sample(parent),
        });
        self.list.len() as u32 - 1
    }

    #[inline(always)]
    pub fn get_sample(&self, branch: u32) -> u32 {
        self.list[branch as usize].sample
    }

    #[inline(always)]
    pub fn get_total(&mut self, branch: u32) -> &mut BranchTotal {
        &mut self.list[branch as usize].total
    }

    /// Adds what the path in `lane` has gathered and cost to its branch.
    #[inline(always)]
    pub fn deposit(&mut self, paths: &Path<Column>, lane: usize) {
        let total = self.get_total(paths.branch.load(lane));
        total.radiance += paths.radiance.load(lane);
        total.cost += u64::from(paths.cost.load(lane));
    }

    #[inline]
    pub fn push_splat(&mut self, branch: u32, splat: Splat) {
        self.splats.push((self.get_sample(branch), splat));
    }

    /// Takes the splats that `branch` has just made.
    #[inline(always)]
    pub fn take_splats(&mut self, branch: u32, context: &mut Context) {
        if context.splats.len() > self.old_splat_count {
            let sample = self.get_sample(branch);
            self.splats
                .extend(context.splats.drain(self.old_splat_count..).map(|splat| (sample, splat)));
        }
    }

    /// Says that the next entries of the path log, if there is one, are of `branch`.
    #[inline(always)]
    pub fn begin_log_run(&mut self, branch: u32, context: &Context) {
        if let Some(log) = &context.path_log {
            self.log_runs.push((log.borrow().len(), branch));
        }
    }

    /// Adds each branch to its parent, gives the splats back to `context`, and returns the totals.
    pub fn sum_up(
        &mut self,
        context: &mut Context,
    ) -> impl Iterator<Item = &BranchTotal> + use<'_> {
        for index in (self.sample_count..self.list.len()).rev() {
            let Branch { total, parent, .. } = self.list[index];
            *self.get_total(parent) += total;
        }
        self.splats.sort_unstable_by_key(|&(sample, Splat { pixel, offset, value })| {
            (sample, pixel, value.map(f32::to_bits), offset.to_array().map(f32::to_bits))
        });
        context.splats.extend(self.splats.iter().map(|&(_, splat)| splat));
        if let (Some(log), Some(&(first, _))) = (&mut context.path_log, self.log_runs.first()) {
            let get_branch = |index: usize| {
                self.log_runs[self.log_runs.partition_point(|run| run.0 <= index) - 1].1
            };
            let mut entries: Vec<_> = (first..).zip(log.get_mut().split_off(first)).collect();
            entries.sort_by_key(|&(index, _)| get_branch(index));
            log.get_mut().extend(entries.into_iter().map(|(_, entry)| entry));
        }
        self.list.iter().map(|branch| &branch.total)
    }
}
