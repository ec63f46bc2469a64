//! The pictures behind the page's viewer, in the forms that `viewer.js` reads.

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::error::Result;
use crate::experiment::analysis::{Pictures, RaceResult};
use crate::image::{Image, Map, Metric, Scale, linear_to_srgb, png};
use crate::report::data_url;

/// Picks one kind of map.
type Pick = fn(&Pictures) -> Option<&Map>;

/// Every image and map of `race`. A kind of map has one scale for all estimators.
pub fn data(race: &RaceResult, metric: Metric) -> Result<Value> {
    let all = |pick: Pick| race.entries.iter().filter_map(move |entry| pick(&entry.pictures));
    let (error, samples): (Pick, Pick) = (|it| Some(&it.error), |it| it.samples.as_ref());
    let counts = || all(samples).flat_map(|map| map.values.iter().map(|count| count.max(1.0)));
    let counts = counts().reduce(f32::min).zip(counts().reduce(f32::max));
    let errors = Scale::decades(all(error));
    let kinds: [(&str, Pick, Option<Scale>); 5] = [
        (metric.name(), error, Some(errors)),
        ("variance", |it| Some(&it.variance), (race.seeds.len() > 1).then_some(errors)),
        ("bias, as a share", |it| Some(&it.bias), Some(Scale::linear(-0.5, 0.5))),
        ("FLIP", |it| Some(&it.flip), Some(Scale::linear(0.0, 1.0))),
        (
            "samples a pixel",
            samples,
            counts.map(|(low, high)| Scale { low, high: high.max(2.0 * low), logarithmic: true }),
        ),
    ];
    let kind = |(name, pick, scale): (&str, Pick, Scale)| -> Result<Value> {
        let maps = race.entries.par_iter().map(|entry| {
            // Only a map of samples can be missing, and then every pixel has as many.
            let even = entry.jobs[0].points.last().map_or(0.0, |end| end.samples as f32);
            let (map, image) = (pick(&entry.pictures), &entry.pictures.image);
            let level = |index: usize| [scale.level(map.map_or(even, |map| map.values[index]))];
            Ok(data_url("image/png", &png(image.width, &image.each_pixel(level))?))
        });
        let palette: Vec<_> = (0..=255).map(|level| scale.color(level)).collect();
        Ok(
            json!({ "name": name, "scale": scale, "palette": palette, "images": maps.collect::<Result<Vec<_>>>()? }),
        )
    };
    let kinds =
        kinds.into_iter().filter_map(|(name, pick, scale)| Some((name, pick, scale?))).map(kind);
    let images = race
        .entries
        .par_iter()
        .map(|entry| radiance(&entry.pictures.image))
        .chain([radiance(&race.reference.image)]);
    let layer = |name: &str| -> Result<Value> {
        let images = race
            .entries
            .par_iter()
            .map(|entry| entry.pictures.layers.get(name).map(radiance).transpose());
        Ok(json!({ "name": name, "images": images.collect::<Result<Vec<_>>>()? }))
    };
    Ok(json!({
        "layers": super::tables::layer_names(race).into_iter().map(layer).collect::<Result<Vec<_>>>()?,
        "width": race.reference.image.width,
        "height": race.reference.image.height,
        "first": race.regions[0].order[0],
        "regions": race.regions.iter().map(|region| region.region).collect::<Vec<_>>(),
        "images": images.collect::<Result<Vec<_>>>()?,
        "maps": kinds.collect::<Result<Vec<_>>>()?,
    }))
}

/// An image of high range as a PNG of twice its height: sRGB codes above, and below 128 plus the power
/// of two that multiplies them. Powers come in steps of four, so that they compress.
fn radiance(image: &Image) -> Result<String> {
    let powers = Map::over(image, |index| {
        let brightest = image.pixels[index].into_iter().fold(1e-3, f32::max);
        ((brightest.log2() / 4.0).ceil() * 4.0).min(124.0)
    });
    let mut codes = image.each_pixel(|index| {
        let factor = powers.values[index].exp2();
        image.pixels[index].map(|value| linear_to_srgb(value / factor))
    });
    codes.extend(powers.values.iter().map(|power| [(128.0 + power) as u8; 3]));
    Ok(data_url("image/png", &png(image.width, &codes)?))
}
