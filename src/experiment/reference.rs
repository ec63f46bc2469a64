//! References: two independent halves that are checkpointed as they grow, and can be topped up.

use std::ops::ControlFlow;
use std::time::Duration;

use serde_json::json;

use super::race::Race;
use super::record::{Claim, ReferenceListing, ReferenceRecord, Saved};
use super::scenes::Loaded;
use super::{Store, Task, key};
use crate::error::{Error, Result};
use crate::plugin::{Node, Registry};
use crate::render::{Budget, Checkpoint, CheckpointTimer, Render, Setup};
use crate::scene::Scene;

/// The first half's seed. It is out of the reach of jobs, whose errors must be independent of it.
const SEED: u64 = 1 << 40;
/// The length of the render whose bits stand for the renderer.
const PROBE: Budget = Budget::Samples(4);

/// The stored file of a half.
pub fn name(listing: &ReferenceListing, half: usize) -> String {
    format!("references/{}/{}", listing.key, ["a", "b"][half])
}

/// The stored file of a half rendered with half the radius.
pub fn narrow_name(listing: &ReferenceListing, half: usize) -> String {
    format!("{}-narrow", name(listing, half))
}

fn shard_name(listing: &ReferenceListing, half: usize, first: u32) -> String {
    format!("{}-from-{first}", name(listing, half))
}

/// The race's reference estimator with half its radius, if it has one.
fn narrow_setup(race: &Race, registry: &Registry) -> Result<Setup> {
    let mut node = race.reference.clone();
    let scale = node.get("radius_scale").map_or(Ok(1.0), Node::read::<f64>)?;
    node.set("radius_scale", Node::new(scale / 2.0, &race.reference.origin))?;
    Setup::from_node(&node, registry)
}

/// Names the reference of `race`. The probe is skipped if this build has named it before, among `known`.
pub fn list(
    race: &Race,
    truth: &Loaded,
    registry: &Registry,
    known: &[ReferenceListing],
) -> Result<ReferenceListing> {
    let setup = Setup::from_node(&race.reference, registry)?;
    let mut probe = Render::new(&truth.scene, &setup, SEED + 2)
        .map_err(|error| error.at(&race.reference.origin))?;
    // Besides the film, a stored half is in memory twice while it is read: as a file's bytes, and as its checkpoint's.
    let footprint = probe.footprint();
    footprint
        .check_available(footprint.film_bytes)
        .map_err(|error| error.at(&race.reference.origin))?;
    let estimator = race.reference.to_string();
    let key = match known
        .iter()
        .find(|known| known.scene_key == truth.key && known.estimator == estimator)
    {
        Some(known) => known.key.clone(),
        None => {
            let bits = key::of_bytes(bytemuck::cast_slice(&probe.finish(PROBE).pixels));
            key::of(json!([truth.key, key::of_node(&race.reference)?, bits]))
        }
    };
    let claim = Claim::of(&probe);
    let (samples, seconds) = match race.reference_budget {
        Budget::Samples(samples) => (samples.div_ceil(2), 0.0),
        Budget::Time(time) => (0, time.as_secs_f64() / 2.0),
    };
    Ok(ReferenceListing {
        key,
        scene_key: truth.key.clone(),
        scene: race.truth.describe(),
        estimator,
        claim,
        halve_radius: race.halve_radius
            && claim != Claim::Unbiased
            && narrow_setup(race, registry).is_ok(),
        can_shard: probe.can_shard(),
        samples,
        seconds,
    })
}

/// The samples in the stored file `name`, and the time budget that it has met.
pub fn reached(store: &Store, name: &str) -> (u32, f64) {
    let record = store.record::<ReferenceRecord>(name);
    record.map_or((0, 0.0), |record| (record.samples, record.seconds.max(record.finished_seconds)))
}

/// Whether `store` holds all that `listing` asks of this half.
pub fn is_done(store: &Store, listing: &ReferenceListing, half: usize) -> bool {
    let (samples, seconds) = reached(store, &name(listing, half));
    let narrow = !listing.halve_radius || reached(store, &narrow_name(listing, half)).0 >= samples;
    samples >= listing.samples && seconds >= listing.seconds && narrow
}

/// The unfinished ones of up to `count` shards that hold the samples that a half lacks.
pub fn shards(
    store: &Store,
    listing: &ReferenceListing,
    race: usize,
    half: usize,
    count: u32,
) -> Vec<Task> {
    let end = if listing.can_shard { listing.samples } else { 0 };
    let start = reached(store, &name(listing, half)).0;
    let size = end.saturating_sub(start).div_ceil(count).max(1);
    let ranges = (start..end).step_by(size as usize).map(|first| (first, size.min(end - first)));
    let open = ranges
        .filter(|&(first, samples)| reached(store, &shard_name(listing, half, first)).0 < samples);
    open.map(|(first, samples)| Task::Shard { race, half, first, samples }).collect()
}

/// The work on one half of a reference.
pub struct Half<'a> {
    pub store: &'a Store,
    pub registry: &'a Registry,
    pub race: &'a Race,
    pub listing: &'a ReferenceListing,
    pub scene: &'a Scene,
    pub half: usize,
}

/// A stored render that can go on.
struct Earlier {
    record: ReferenceRecord,
    checkpoint: Checkpoint,
}

impl Half<'_> {
    /// Renders `samples` samples from the `first`.
    pub fn shard(&self, first: u32, samples: u32) -> Result<()> {
        let name = shard_name(self.listing, self.half, first);
        let setup = Setup::from_node(&self.race.reference, self.registry)?;
        self.grow(&name, &setup, self.earlier(&name), first, (samples, 0.0), &|_| {}).map(drop)
    }

    /// Merges the shards that follow on from the stored half, and renders the rest.
    pub fn finish(&self, progress: &dyn Fn(f64)) -> Result<()> {
        let Self { listing, half, .. } = *self;
        let name = name(listing, half);
        let mut earlier = self.earlier(&name);
        let mut merged = Vec::new();
        loop {
            let next =
                shard_name(listing, half, earlier.as_ref().map_or(0, |it| it.checkpoint.samples()));
            let Some(shard) = self.earlier(&next) else { break };
            merged.push(next);
            match &mut earlier {
                Some(whole) => whole.checkpoint.merge(&shard.checkpoint)?,
                None => earlier = Some(shard),
            }
        }
        let parts = if listing.halve_radius { 2.0 } else { 1.0 };
        let setup = Setup::from_node(&self.race.reference, self.registry)?;
        let goal = (listing.samples, listing.seconds);
        let samples =
            self.grow(&name, &setup, earlier, 0, goal, &|share| progress(share / parts))?;
        merged.iter().try_for_each(|name| self.store.remove(name))?;
        if listing.halve_radius {
            // The radius shrinks with the passes, so only equal counts can be compared.
            let (name, setup) =
                (narrow_name(listing, half), narrow_setup(self.race, self.registry)?);
            self.grow(&name, &setup, self.earlier(&name), 0, (samples, 0.0), &|share| {
                progress(0.5 + share / 2.0)
            })?;
        }
        Ok(())
    }

    /// A checkpoint that this version cannot read is as good as none.
    fn earlier(&self, name: &str) -> Option<Earlier> {
        let saved = self.store.read(name).ok()?;
        Some(Earlier {
            checkpoint: Checkpoint::from_bytes(&saved.extra).ok()?,
            record: saved.record,
        })
    }

    /// Renders until the file `name` has both the samples and the seconds of `goal`. Returns its samples.
    fn grow(
        &self,
        name: &str,
        setup: &Setup,
        earlier: Option<Earlier>,
        first: u32,
        (samples, seconds): (u32, f64),
        progress: &dyn Fn(f64),
    ) -> Result<u32> {
        let seed = SEED + self.half as u64;
        let (mut render, finished) = match earlier {
            Some(Earlier { record, checkpoint }) => {
                (Render::resume(self.scene, setup, checkpoint)?, record.finished_seconds)
            }
            None => (Render::shard(self.scene, setup, seed, first)?, 0.0),
        };
        let save = |render: &Render, finished_seconds: f64| {
            let (samples, seconds) = (render.samples(), render.seconds());
            let record =
                ReferenceRecord { seed, samples, seconds, finished_seconds, notes: render.notes() };
            let mut extra = Vec::with_capacity(render.footprint().film_bytes as usize);
            render.write_checkpoint(&mut extra).map_err(Error::new)?;
            self.store.write(name, &Saved { record, images: vec![render.image()], extra })
        };
        let by_samples = (render.samples() < samples).then_some(Budget::Samples(samples));
        let by_time = (seconds > finished).then(|| Budget::Time(Duration::from_secs_f64(seconds)));
        let (mut timer, mut saved) = (CheckpointTimer::start(&render), Ok(()));
        for budget in by_samples.into_iter().chain(by_time) {
            let start = render.share(budget);
            render.run(budget, |render| {
                progress((render.share(budget) - start) / (1.0 - start));
                saved = timer.save_if_due(|| save(render, finished)).unwrap_or(Ok(()));
                if saved.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            });
            saved.clone()?;
        }
        save(&render, finished.max(seconds)).map(|()| render.samples())
    }
}
