//! Tracing a set of light paths on all threads, and indexing what they store.

use rayon::prelude::*;

use super::{Layer, Layered, Located, Photon, Tree};
use crate::integrator::Pass;
use crate::math::{Spectrum, derive_key};
use crate::sampler::{SampleAddress, Stream};
use crate::walk::{Context, Work};

/// Paths that one thread traces at a time, and how many such runs are held before they are merged.
const RUN: u64 = 512;
const WAVE: u64 = 128;

/// The photons of a number of paths, each perhaps with more that an estimator needs.
pub struct Maps<P = Photon> {
    /// Each layer's photons.
    pub layers: Layered<Tree<P>>,
    /// The paths that were started, also those that stored nothing.
    pub paths: u64,
}

impl<P: Located> Default for Maps<P> {
    fn default() -> Self {
        Self { layers: Layered::default(), paths: 0 }
    }
}

impl<P: Located> Maps<P> {
    /// Traces the `batch`th set of `paths` paths, a run at a time with `follow`, which is given where their numbers start. All sets are parts of one sequence of the
    /// sampler, so each fills the gaps of those before. The order of the photons does not depend on the threads.
    pub fn trace(
        pass: &Pass,
        batch: u32,
        paths: u64,
        follow: impl Fn(&[SampleAddress], &mut Context, &mut Layered<Vec<P>>) + Sync,
    ) -> (Self, Work) {
        let run = |run: u64| {
            let mut context = Context::new(pass.stage, Stream::new(pass.sampler, 0, 0));
            let mut photons = Layered::default();
            let get_address = |path: u64| {
                let index = u64::from(batch) * paths + path;
                SampleAddress::new(derive_key(pass.key, index >> 32), index as u32)
            };
            let addresses: Vec<_> =
                (run * RUN..paths.min((run + 1) * RUN)).map(get_address).collect();
            follow(&addresses, &mut context, &mut photons);
            (photons, context.work)
        };
        let (mut all, mut work) = (Layered::<Vec<P>>::default(), Work::default());
        let runs = paths.div_ceil(RUN);
        for first in (0..runs).step_by(WAVE as usize) {
            let wave: Vec<_> = (first..runs.min(first + WAVE)).into_par_iter().map(run).collect();
            for layer in Layer::ALL {
                all[layer].reserve(wave.iter().map(|(photons, _)| photons[layer].len()).sum());
                wave.iter().for_each(|(photons, _)| all[layer].extend(&photons[layer]));
            }
            wave.iter().for_each(|(_, done)| work += *done);
        }
        let layers = Layered::from_fn(|layer| {
            all[layer].shrink_to_fit();
            Tree::new(std::mem::take(&mut all[layer]))
        });
        (Self { layers, paths }, work)
    }

    /// A sum over the photons in a kernel of this `size`, for each unit of that and each path. With none it is black.
    #[inline]
    pub(super) fn density(&self, sum: Spectrum, size: f32) -> Spectrum {
        if sum.is_black() { sum } else { sum / (size * self.paths as f32) }
    }

    /// The number stored.
    pub fn photons(&self) -> usize {
        self.layers.iter().map(|layer| layer.items().len()).sum()
    }
}
