//! When a long render saves its next checkpoint.

use std::time::{Duration, Instant};

use super::Render;

const MIN_INTERVAL: Duration = Duration::from_secs(2);
/// The interval over the time that a checkpoint takes, which keeps the overhead below 2%.
const INTERVAL_FACTOR: u32 = 50;
/// The speed that is assumed until the first checkpoint has been timed.
const ASSUMED_BYTES_PER_SECOND: f64 = 1e9;

/// Spaces checkpoints by what they cost.
pub struct CheckpointTimer {
    due: Instant,
}

impl CheckpointTimer {
    /// Starts the first interval of `render`.
    pub fn start(render: &Render) -> Self {
        let seconds = render.footprint().film_bytes as f64 / ASSUMED_BYTES_PER_SECOND;
        Self::after(Duration::from_secs_f64(seconds))
    }

    /// Calls `save` if a checkpoint is due.
    pub fn save_if_due<T>(&mut self, save: impl FnOnce() -> T) -> Option<T> {
        let start = Instant::now();
        let result = (start >= self.due).then(save)?;
        *self = Self::after(start.elapsed());
        Some(result)
    }

    fn after(save_time: Duration) -> Self {
        Self { due: Instant::now() + MIN_INTERVAL.max(save_time * INTERVAL_FACTOR) }
    }
}
