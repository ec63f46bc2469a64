//! What an estimator is given to prepare a pass.

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use crate::image::Film;
use crate::math::derive_key;
use crate::sampler::{Sampler, Stream};
use crate::walk::{Context, Splat, Stage, Walk, Work};

/// One pass: a sample a pixel, on average.
pub struct Pass<'a> {
    /// The scene and the estimator's parts.
    pub stage: &'a Stage<'a>,
    /// The render's sampler.
    pub sampler: &'a dyn Sampler,
    /// The samples of the passes before.
    pub film: &'a Film,
    /// The pass's number, from 0.
    pub index: u32,
    /// Seeds the preparation. It is the same in every pass, and unrelated to any pixel's key.
    pub key: u64,
    /// What has been splatted, and by how many paths.
    splats: Mutex<(Vec<Splat>, u64)>,
}

impl<'a> Pass<'a> {
    /// A pass with these fields.
    pub fn new(
        stage: &'a Stage<'a>,
        sampler: &'a dyn Sampler,
        film: &'a Film,
        index: u32,
        key: u64,
    ) -> Self {
        Self { stage, sampler, film, index, key, splats: Mutex::default() }
    }

    /// Adds the `splats` of `path_count` paths to the image. The film divides them by the number of all such paths. Call it in an
    /// order that does not depend on the threads.
    pub fn add_splats(&self, splats: &[Splat], path_count: u64) {
        let mut all = self.splats.lock().unwrap_or_else(PoisonError::into_inner);
        all.0.extend(splats);
        all.1 += path_count;
    }

    /// All that [`add_splats`](Self::add_splats) was given.
    pub(crate) fn into_splats(self) -> (Vec<Splat>, u64) {
        self.splats.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// What `visit` makes of one camera path through each pixel, row by row, and the work that took. It runs on all threads. The
    /// paths are independent of the pass's own samples, as those of a G-buffer must be.
    pub fn map_pixels<T: Send>(
        &self,
        visit: impl Fn(Walk, &mut Context<'a>) -> T + Sync,
    ) -> (Vec<T>, Work) {
        let film = &self.stage.scene.film;
        let map_row = |y: usize| {
            let mut context = Context::new(self.stage, Stream::new(self.sampler, 0, 0));
            let map_pixel = |x: usize| {
                context
                    .stream
                    .restart(derive_key(!self.key, (y * film.width + x) as u64), self.index);
                visit(Walk::from_camera(x as u32, y as u32, &mut context), &mut context)
            };
            ((0..film.width).map(map_pixel).collect::<Vec<_>>(), context.work)
        };
        let (mut values, mut work) =
            (Vec::with_capacity(film.width * film.height), Work::default());
        for (row, row_work) in (0..film.height).into_par_iter().map(map_row).collect::<Vec<_>>() {
            values.extend(row);
            work += row_work;
        }
        (values, work)
    }
}
