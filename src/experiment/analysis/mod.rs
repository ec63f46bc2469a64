//! From stored results to figures with intervals, and verdicts in words.

mod bias;
#[cfg(test)]
mod calibration;
mod data;
mod measure;
mod messages;
mod reference_model;
mod score;
#[cfg(test)]
mod tests;
mod verdict;
mod warnings;

use rayon::prelude::*;

pub use data::*;

use super::record::{EntryListing, Job, JobRecord, Manifest, RaceListing, Saved};
use super::{Store, job, layers, reference};
use crate::error::{Error, Result};
use crate::image::Region;
use measure::{ErrorMetricContext, Measured};
use reference_model::ReferenceModel;
use verdict::Judgement;

/// The name of the region that is all of the image.
pub const WHOLE_IMAGE: &str = "whole image";
/// Measuring takes some 200 bytes a pixel, so the threads share one large image and do not take one each.
const PIXELS_AT_ONCE: usize = 1 << 20;

/// Analyses the results in `store`. Of an unfinished run it takes the repeats that are complete.
pub fn analyse(store: &Store) -> Result<Analysis> {
    let nothing =
        |what: &str| Error::in_file(store.folder(), format!("{what}: `frazil run` makes them"));
    let manifest = store.manifest()?.ok_or_else(|| nothing("there are no results here"))?;
    let (mut races, mut warnings) = (Vec::new(), Vec::new());
    for listing in &manifest.races {
        let is_stored = |key: &String| store.record::<JobRecord>(&job::name(key)).is_some();
        let repeats: Vec<usize> = (0..manifest.seeds.len())
            .filter(|&repeat| listing.entries.iter().all(|entry| is_stored(&entry.jobs[repeat])))
            .collect();
        let has_half =
            |half| reference::reached(store, &reference::name(&listing.reference, half)).0 > 0;
        if repeats.is_empty() || !(0..2).all(has_half) {
            warnings
                .push(format!("The run is unfinished, and has nothing yet for {}.", listing.name));
        } else {
            races.push(race(store, &manifest, listing, &repeats)?);
        }
    }
    if races.is_empty() {
        return Err(nothing("there are no finished results here yet"));
    }
    let Manifest { title, description, metric, trim, .. } = manifest;
    Ok(Analysis { title, description, metric, trim, warnings, races })
}

fn race(
    store: &Store,
    manifest: &Manifest,
    listing: &RaceListing,
    repeats: &[usize],
) -> Result<RaceResult> {
    let (reference, reference_result) =
        ReferenceModel::load(store, &listing.reference, manifest.metric)?;
    let truth = &reference.truth;
    let whole = Region::whole(truth.image().width, truth.image().height);
    let named = listing.regions.iter().map(|(name, region)| (name.as_str(), region.within(whole)));
    let (names, regions): (Vec<_>, Vec<_>) =
        std::iter::once((WHOLE_IMAGE, whole)).chain(named).unzip();
    let context = ErrorMetricContext {
        truth,
        regions: &regions,
        metric: manifest.metric,
        trim: manifest.trim,
    };

    let measure = |entry: &EntryListing| -> Result<(Measured, EntryResult)> {
        let jobs = repeats
            .iter()
            .map(|&repeat| -> Result<Job> { store.read(&job::name(&entry.jobs[repeat])) });
        let (measured, mut pictures) =
            context.measure(jobs).map_err(|error| match error.origin {
                None => Error::in_file(
                    store.folder(),
                    format!("cannot score `{}`: {error}", entry.label),
                ),
                Some(_) => error,
            })?;
        if let Some(name) =
            entry.layers.as_deref().map(layers::name).filter(|name| store.path(name).exists())
        {
            let Saved { record, images, .. } = store.read::<Vec<String>>(&name)?;
            images.iter().try_for_each(|image| truth.check_size(image))?;
            pictures.layers = record.into_iter().zip(images).collect();
        }
        let is_other = entry.scene_key != listing.reference.scene_key && !entry.looks_true;
        let other_scene = is_other.then(|| entry.scene.clone());
        let result =
            score::summarise(&entry.label, &entry.estimator, other_scene, &measured, pictures);
        Ok((measured, EntryResult { shortcuts: entry.shortcuts.clone(), ..result }))
    };
    let (mut measured, mut entries) = (Vec::new(), Vec::new());
    for group in listing.entries.chunks(PIXELS_AT_ONCE.div_ceil(whole.area().max(1))) {
        let results = group.par_iter().map(measure).collect::<Result<Vec<_>>>()?;
        for (one, entry) in results {
            measured.push(one);
            entries.push(entry);
        }
    }

    let comparison = verdict::Comparison {
        reference: &reference,
        measured: &measured,
        entries: &entries,
        equal_samples: listing.equal_samples,
        target: manifest.target,
    };
    let region = |((name, &region), judgement): ((&&str, &Region), Judgement)| {
        let Judgement { quality, defect, mut scores, order, target, verdicts } = judgement;
        let luminance = |image| crate::math::luminance(measure::average_color(image, region));
        for (score, entry) in scores.iter_mut().zip(&entries) {
            let layers = entry.pictures.layers.iter();
            score.layers = layers
                .map(|(name, layer)| (name.clone(), luminance(layer) / luminance(truth.image())))
                .collect();
        }
        RegionResult {
            name: (*name).to_owned(),
            region,
            true_color: reference
                .estimate_color(region)
                .map(|it| it.keep_bounds_if(defect.is_none())),
            reference_noise: quality.noise,
            reference_bias: quality.squared_bias,
            reference_defect: defect,
            target,
            verdicts,
            order,
            scores,
        }
    };
    let mut result = RaceResult {
        name: listing.name.clone(),
        budget: listing.budget.clone(),
        equal_samples: listing.equal_samples,
        seeds: repeats.iter().map(|&repeat| manifest.seeds[repeat]).collect(),
        regions: names
            .iter()
            .zip(&regions)
            .zip(comparison.judge_regions(&regions))
            .map(region)
            .collect(),
        reference: reference_result,
        warnings: Vec::new(),
        entries,
    };
    let finished = (0..2).all(|half| reference::is_done(store, &listing.reference, half));
    result.warnings = warnings::of(&result, finished && repeats.len() == manifest.seeds.len());
    Ok(result)
}
