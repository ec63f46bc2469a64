//! The memory that analysing and reporting an experiment needs.

use serde::de::IgnoredAny;

use super::record::Manifest;
use super::{Store, job, layers};
use crate::error::Result;
use crate::memory;
use crate::render::IMAGE_BYTES;

/// Bytes a pixel while one race is scored: its reference's halves and the buffers of the metrics.
const SCORING_BYTES: u64 = 320;
/// Bytes a pixel that each estimator and each reference keep until the report is written: images, maps and their files.
const RETAINED_BYTES: u64 = 64;

/// The peak memory of a report, summed race by race.
#[derive(Default)]
pub struct ReportFootprint {
    retained_bytes: u64,
    scoring_bytes: u64,
}

impl ReportFootprint {
    /// Adds a race, and fails if the report of the races so far would not fit in memory.
    pub fn add_race(
        &mut self,
        [width, height]: [usize; 2],
        entry_count: usize,
        point_count: usize,
        has_layers: bool,
    ) -> Result<()> {
        let pixel_count = (width as u64).saturating_mul(height as u64);
        // A stored image is in memory twice: as a file's bytes, and decoded.
        let get_image_bytes = |count: usize| (2 * IMAGE_BYTES).saturating_mul(count as u64);
        let entry_bytes = RETAINED_BYTES + u64::from(has_layers) * get_image_bytes(layers::RENDERS);
        let retained_bytes = RETAINED_BYTES + entry_count as u64 * entry_bytes;
        let scoring_bytes = SCORING_BYTES.saturating_add(get_image_bytes(point_count));
        self.retained_bytes =
            self.retained_bytes.saturating_add(pixel_count.saturating_mul(retained_bytes));
        self.scoring_bytes = self.scoring_bytes.max(pixel_count.saturating_mul(scoring_bytes));
        memory::check_available(
            self.retained_bytes.saturating_add(self.scoring_bytes),
            format_args!("a report on a film of {width} x {height} pixels"),
        )
    }
}

impl Store {
    /// Fails if the report of the stored results that `manifest` lists would not fit in memory.
    pub fn check_report_memory(&self, manifest: &Manifest) -> Result<()> {
        let mut footprint = ReportFootprint::default();
        manifest.races.iter().try_for_each(|race| {
            let mut jobs = race.entries.iter().flat_map(|entry| &entry.jobs);
            let header = jobs.find_map(|key| self.read_header::<IgnoredAny>(&job::name(key)).ok());
            let Some(header) = header else { return Ok(()) };
            let has_layers = race.entries.iter().any(|entry| entry.layers.is_some());
            let size = [header.width, header.height];
            footprint.add_race(size, race.entries.len(), header.images, has_layers)
        })
    }
}
