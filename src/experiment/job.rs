//! One estimator, one scene, one seed.

use std::ops::ControlFlow;

use indexmap::IndexMap;
use serde_json::json;

use super::key;
use super::record::{Claim, EntryListing, Job, JobRecord, Machine, Point};
use super::scenes::Loaded;
use crate::error::Result;
use crate::math::Counter;
use crate::render::{Budget, Render, Setup};

/// Shorter jobs are too noisy to show a change of speed.
const MIN_TIMED_SECONDS: f64 = 0.5;
/// The largest ratio of two times for the same work that still counts as the same speed.
const MAX_SPEED_RATIO: f64 = 1.5;

/// The stored file of the job with this key.
pub fn name(key: &str) -> String {
    format!("jobs/{key}")
}

/// The stored file that says that `entry`'s jobs by the `old` build hold for the `new`, if one is needed.
pub fn proof(entry: &EntryListing, old: &str, new: &str) -> Option<String> {
    (!old.is_empty() && old != new)
        .then(|| format!("checked/{}", key::of(json!([entry.jobs[0], old, new]))))
}

/// The budgets at which a curve has its points: each is twice the last.
pub fn stops(budget: Budget, points: u32) -> Vec<Budget> {
    let stop = |halvings: u32| match budget {
        Budget::Samples(samples) => {
            (samples >> halvings > 0).then_some(Budget::Samples(samples >> halvings))
        }
        Budget::Time(time) => Some(Budget::Time(time / (1 << halvings))),
    };
    (0..points).rev().filter_map(stop).collect()
}

/// Renders up to each of `stops` in turn, and tells `progress` the share done.
pub fn render(
    loaded: &Loaded,
    setup: &Setup,
    seed: u64,
    stops: &[Budget],
    machine: &Machine,
    progress: &dyn Fn(f64),
) -> Result<Job> {
    Counter::take_all();
    let mut render = Render::new(&loaded.scene, setup, seed)?;
    let (mut points, mut images) = (Vec::new(), Vec::new());
    for &stop in stops {
        render.run(stop, |render| {
            progress(render.share(stops[stops.len() - 1]));
            ControlFlow::Continue(())
        });
        points.push(Point { samples: render.samples(), seconds: render.seconds() });
        images.push(render.image());
    }
    let counts = render.sample_counts();
    let uneven = counts.iter().any(|count| *count != counts[0]);
    let extra =
        counts.iter().filter(|_| uneven).flat_map(|&count| (count as f32).to_le_bytes()).collect();
    let mut work: IndexMap<String, u64> =
        serde_json::from_value(json!(render.work())).expect("work is a table of counters");
    work.extend(Counter::take_all().map(|(name, count)| (name.to_owned(), count)));
    let record = JobRecord {
        seed,
        points,
        load_seconds: loaded.seconds,
        work,
        claim: Claim::of(&render),
        is_batched: Some(render.is_batched()),
        notes: render.notes(),
        machine: machine.clone(),
    };
    Ok(Job { record, images, extra })
}

/// Whether two jobs that did the same work took about the same time, as far as one timing of each can tell.
pub fn has_same_speed(old: &JobRecord, new: &JobRecord) -> bool {
    let [old, new] = [old, new].map(|job| job.points.last().map_or(0.0, |point| point.seconds));
    old < MIN_TIMED_SECONDS || old.max(new) <= MAX_SPEED_RATIO * old.min(new)
}

/// Whether two jobs did the same work, apart from box tests. Their number depends on which rays share a block, and so on timing.
fn has_same_work(old: &JobRecord, new: &JobRecord) -> bool {
    let [old, new] = [old, new].map(|job| job.work.iter().filter(|(name, _)| *name != "box_tests"));
    old.eq(new)
}

/// Whether two jobs did the same work and got the same bits.
pub fn agree(old: &Job, new: &Job) -> bool {
    let bits = |job: &Job| -> Vec<u32> {
        job.images
            .iter()
            .flat_map(|image| image.pixels.as_flattened())
            .map(|value| value.to_bits())
            .collect()
    };
    has_same_work(&old.record, &new.record)
        && old.record.claim == new.record.claim
        && bits(old) == bits(new)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_record(seconds: f64, rays: u64, box_tests: u64) -> JobRecord {
        let machine = json!({ "processor": "", "threads": 1, "version": "", "build": "" });
        let record = json!({
            "seed": 1, "points": [{ "samples": 1, "seconds": seconds }], "load_seconds": 0,
            "work": { "rays": rays, "box_tests": box_tests }, "claim": "unbiased", "notes": [], "machine": machine,
        });
        serde_json::from_value(record).unwrap()
    }

    #[test]
    fn a_replay_may_differ_in_box_tests_but_not_in_rays() {
        let old = create_record(1.0, 100, 2000);
        assert!(has_same_work(&old, &create_record(1.0, 100, 2008)));
        assert!(!has_same_work(&old, &create_record(1.0, 101, 2000)));
    }

    #[test]
    fn only_a_long_job_can_show_a_change_of_speed() {
        let create_record = |seconds| create_record(seconds, 0, 0);
        let times = [(2.0, 1.0), (2.0, 4.0), (2.0, 2.1), (0.02, 0.01)];
        let is_same =
            times.map(|(old, new)| has_same_speed(&create_record(old), &create_record(new)));
        assert_eq!(is_same, [false, false, true, true]);
    }
}
