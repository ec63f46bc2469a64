//! Counters for work that is done far from any `Context`. Each thread has its own.

use std::cell::Cell;

thread_local! {
    static COUNTS: [Cell<u64>; Counter::ALL.len()] = const { [const { Cell::new(0) }; Counter::ALL.len()] };
}

/// A kind of work.
#[derive(Clone, Copy, Debug)]
pub enum Counter {
    /// A ray was tested against the box of one child of a BVH node.
    BoxTests,
    /// A BSDF was evaluated or sampled.
    BsdfCalls,
}

impl Counter {
    const ALL: [(Self, &str); 2] = [(Self::BoxTests, "box_tests"), (Self::BsdfCalls, "bsdf_calls")];

    /// Counts some work.
    #[inline(always)]
    pub fn add(self, count: u64) {
        COUNTS.with(|counts| counts[self as usize].update(|sum| sum + count));
    }

    /// Each counter's name, and what this thread and its rayon pool have counted since the last call.
    /// That is one render's work only if nothing else runs on the pool.
    pub fn take_all() -> [(&'static str, u64); Self::ALL.len()] {
        Self::ALL.map(|(counter, name)| {
            let take = || COUNTS.with(|counts| counts[counter as usize].take());
            (name, take() + rayon::broadcast(|_| take()).iter().sum::<u64>())
        })
    }
}
