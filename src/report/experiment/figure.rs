//! The comparison figure of a paper: the reference, and two insets of each estimator.

use serde_json::{Value, json};

use crate::error::Result;
use crate::experiment::analysis::RaceResult;
use crate::image::{Image, Metric, Region};
use crate::math::Rgb;
use crate::report::{FONT, data_url, render, shorten};
use crate::stats::significant;

/// An inset's side, and the gap between two, in the figure's units.
const INSET: usize = 150;
const GAP: usize = 6;
/// The pixels to a unit that print can show.
const FINEST: usize = 2;
/// More estimators than this are spread evenly over several rows, each of which ends with the reference.
const MAX_ROW_LENGTH: usize = 8;
/// The characters that fit under an inset.
const LINE: usize = 19;

/// The figure as an SVG document.
pub fn comparison(race: &RaceResult, metric: Metric) -> Result<String> {
    let (truth, whole) = (&race.reference.image, &race.regions[0]);
    let insets = insets(race);
    let height = 2 * INSET + GAP;
    let scale = height as f64 / truth.height as f64;
    let width = (truth.width as f64 * scale).ceil() as usize;
    let column = |image: &Image, label: &str, facts: [String; 3]| -> Result<Value> {
        let crops = insets.iter().map(|&inset| crop(image, inset));
        Ok(
            json!({ "crops": crops.collect::<Result<Vec<_>>>()?, "label": wrap(label), "facts": facts }),
        )
    };
    let mut columns = Vec::new();
    for &index in &whole.order {
        let (entry, score) = (&race.entries[index], &whole.scores[index]);
        let error = match score.curve.last() {
            Some(point) if !point.resolved => "error unresolved".to_owned(),
            _ => format!("{} {}", metric.name(), significant(score.metrics[&metric].value, 2)),
        };
        let effort =
            format!("{:.0} spp, {} s", entry.samples.value, significant(entry.seconds.value, 2));
        let rays = entry
            .rays_per_sample
            .map_or_default(|rays| format!("{} rays a sample", significant(rays.value, 3)));
        let mark = score.standing.get_label().filter(|_| score.standing.may_be_biased());
        let mark = mark.map_or_default(|word| format!(" ({word})"));
        columns.push(column(
            &entry.pictures.image,
            &format!("{}{mark}", entry.label),
            [error, effort, rays],
        )?);
    }
    let samples = format!("{} spp", race.reference.samples);
    let reference = column(truth, "reference", [String::new(), samples, String::new()])?;
    let lines = columns.iter().filter_map(|column| column["label"].as_array()).map(Vec::len).max();
    let row_length = columns.len().div_ceil(columns.len().div_ceil(MAX_ROW_LENGTH));
    let rows: Vec<_> = (columns.chunks(row_length))
        .map(|row| [row, std::slice::from_ref(&reference)].concat())
        .collect();
    let frames =
        insets.map(|inset| [inset.x, inset.y, inset.width].map(|length| length as f64 * scale));
    let context = json!({
        "font": FONT, "inset": INSET, "gap": GAP, "width": width, "height": height, "lines": lines,
        "name": shorten(&race.name, width / 8 + 3), "frames": frames, "rows": rows,
        "overview": overview(truth, height)?,
    });
    render(include_str!("figure.svg"), context)
}

/// `region` of `image` as a PNG in a URL. Its pixels are repeated to fill an inset, because some PDF
/// viewers blur every image that they enlarge.
fn crop(image: &Image, region: Region) -> Result<String> {
    let zoom = INSET.div_ceil(region.width);
    let crop = Image::from_fn(region.width * zoom, region.height * zoom, |x, y| {
        image.get(region.x + x / zoom, region.y + y / zoom)
    });
    Ok(data_url("image/png", &crop.to_png()?))
}

/// All of `image` as a PNG in a URL, with no more detail than shows at this `height`.
fn overview(image: &Image, height: usize) -> Result<String> {
    let side = (image.height / (FINEST * height)).max(1);
    let whole = Region::whole(image.width, image.height);
    let small = Image::from_fn(image.width.div_ceil(side), image.height.div_ceil(side), |x, y| {
        let block = Region { x: x * side, y: y * side, width: side, height: side }.within(whole);
        let pixels = block.indices(image.width).map(|index| Rgb::from(image.pixels[index]));
        pixels.fold(Rgb::ZERO, |sum, pixel| sum + pixel) / block.area() as f32
    });
    Ok(data_url("image/png", &small.to_png()?))
}

/// Two squares: in the first named regions, and then where the estimators' errors show most.
fn insets(race: &RaceResult) -> [Region; 2] {
    let whole = race.regions[0].region;
    let mut chosen: Vec<_> = (race.regions[1..].iter().map(|named| named.region))
        .map(|Region { x, y, width, height }| {
            let side = width.min(height);
            Region {
                x: x + (width - side) / 2,
                y: y + (height - side) / 2,
                width: side,
                height: side,
            }
        })
        .collect();
    let side = whole.width.min(whole.height).div_ceil(5).min(INSET);
    let starts = |length: usize| (0..=length - side).step_by(side.div_ceil(3));
    let squares = starts(whole.height)
        .flat_map(|y| starts(whole.width).map(move |x| Region { x, y, width: side, height: side }));
    let shown = race.regions[0].order.iter().map(|&index| &race.entries[index].pictures.flip);
    let shown: Vec<_> = shown.map(|flip| (flip, flip.mean(whole) + 1e-9)).collect();
    let visibility =
        |square: Region| shown.iter().map(|(flip, mean)| flip.mean(square) / mean).sum::<f64>();
    let mut squares: Vec<_> = squares.map(|square| (visibility(square), square)).collect();
    squares.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (_, square) in squares {
        if chosen.len() < 2 && chosen.iter().all(|other| other.within(square).area() == 0) {
            chosen.push(square);
        }
    }
    [chosen[0], *chosen.get(1).unwrap_or(&chosen[0])]
}

/// `label` in at most four short lines.
fn wrap(label: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in label.split_whitespace() {
        let full = lines.len() == 4;
        match lines.last_mut() {
            Some(line) if full || line.chars().count() + word.chars().count() < LINE => {
                *line += &format!(" {word}")
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines.iter().map(|line| shorten(line, LINE + 2)).collect()
}
