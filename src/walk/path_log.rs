//! A record of one sample, to explain it.

use glam::Vec3A;

use super::{Context, Technique, Transport, Walk};
use crate::math::Spectrum;

/// Something that happened to a sample.
#[derive(Clone, Copy, Debug)]
pub enum Entry {
    /// A path got somewhere.
    Step {
        /// Which end it had started from.
        transport: Transport,
        /// How often it had scattered before.
        depth: u32,
        /// What it carried there.
        throughput: Spectrum,
        /// Where that was.
        stop: Stop,
    },
    /// It found light.
    Light {
        /// How.
        technique: Technique,
        /// What that adds to the sample.
        light: Spectrum,
    },
}

/// Where a path has got to.
#[derive(Clone, Copy, Debug)]
pub enum Stop {
    /// A point of the shape with this index.
    Surface(Vec3A, u32),
    /// A collision in the medium with this index.
    Medium(Vec3A, u32),
    /// Out of the scene, in this direction.
    Sky(Vec3A),
}

impl Context<'_> {
    #[inline(always)]
    pub(super) fn note(&self, entry: impl FnOnce() -> Entry) {
        #[cold]
        #[inline(never)]
        fn write(path_log: &std::cell::RefCell<Vec<Entry>>, entry: Entry) {
            if !matches!(entry, Entry::Light { light, .. } if light.is_black()) {
                path_log.borrow_mut().push(entry);
            }
        }
        if let Some(path_log) = &self.path_log {
            write(path_log, entry());
        }
    }
}

impl Walk {
    #[inline(always)]
    pub(super) fn note(&self, context: &Context, stop: impl FnOnce() -> Stop) {
        context.note(|| Entry::Step {
            transport: self.transport,
            depth: self.depth,
            throughput: self.throughput,
            stop: stop(),
        });
    }
}
