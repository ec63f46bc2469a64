//! The memory that a render needs for its film.

use crate::allocator::Allocator;
use crate::error::Result;
use crate::image::{Shares, Tally};
use crate::integrator::Schedule;
use crate::memory;
use crate::scene::FilmFormat;

/// Bytes a pixel of an `Image`.
pub const IMAGE_BYTES: u64 = size_of::<[f32; 3]>() as u64;
/// Bytes a pixel of a buffer of double-precision colours, such as the splats.
const COLOR_BUFFER_BYTES: u64 = size_of::<[f64; 3]>() as u64;
/// Bytes a pixel of the statistics that a learning estimator derives from the film.
const LEARNING_BYTES: u64 = 56;
/// Bytes a pixel for writing the image: itself, that of the last checkpoint, and its encoding in a buffer that doubles.
const OUTPUT_BYTES: u64 = 4 * IMAGE_BYTES;
/// Bytes a pixel for photons and pending splats, and the pixel count beyond which those stop growing.
const LIGHT_PATH_BYTES: u64 = 128;
const LIGHT_PATH_MAX_PIXELS: u64 = 1 << 20;

/// The peak memory of a render, without its scene.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    pub(super) size: [usize; 2],
    /// The film's buffers, which last as long as the render.
    pub film_bytes: u64,
    /// Everything else: the allocator's and the estimator's buffers, and the output.
    pub working_bytes: u64,
}

impl Footprint {
    pub(super) fn new(film: &FilmFormat, schedule: Schedule, allocator: &dyn Allocator) -> Self {
        let pixel_count = (film.width * film.height) as u64;
        let shares_samples = u64::from(film.filter.radius() > 0.5);
        let film_bytes = size_of::<Tally>() as u64
            + shares_samples * size_of::<Shares>() as u64
            + u64::from(schedule == Schedule::Splats) * COLOR_BUFFER_BYTES;
        // Planning, learning and developing the image take turns, so only the largest counts.
        let transient_bytes = (allocator.bytes_per_pixel())
            .max(u64::from(schedule == Schedule::Learning) * LEARNING_BYTES)
            .max(shares_samples * COLOR_BUFFER_BYTES);
        let light_path_bytes = match schedule {
            Schedule::Passes | Schedule::Splats => LIGHT_PATH_BYTES,
            Schedule::Samples | Schedule::Learning => 0,
        };
        Self {
            size: [film.width, film.height],
            film_bytes: pixel_count * film_bytes,
            working_bytes: pixel_count * (transient_bytes + OUTPUT_BYTES)
                + pixel_count.min(LIGHT_PATH_MAX_PIXELS) * light_path_bytes,
        }
    }

    /// Fails unless the render fits in memory together with `extra_bytes`.
    pub fn check_available(&self, extra_bytes: u64) -> Result<()> {
        let [width, height] = self.size;
        memory::check_available(
            self.film_bytes + self.working_bytes + extra_bytes,
            format_args!("a film of {width} x {height} pixels"),
        )
    }
}
