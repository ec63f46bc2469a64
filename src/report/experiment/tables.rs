//! The tables of a race.

use indexmap::IndexSet;

use crate::experiment::analysis::{
    Analysis, EntryResult, RaceResult, RankStatus, RegionResult, Score,
};
use crate::experiment::record::Claim;
use crate::image::{Metric, linear_to_srgb};
use crate::report::{Cell, Table, series_color};
use crate::stats::{Interval, Moments};

const UNKNOWN: Interval = Interval::bare(f64::NAN);

/// A claim in a word.
pub fn claim(claim: Claim) -> &'static str {
    match claim {
        Claim::Unbiased => "unbiased",
        Claim::Consistent => "consistent",
        Claim::Incomplete => "incomplete",
        Claim::Biased => "biased",
        Claim::External => "external",
    }
}

/// A row for each estimator in order of rank: its name, and then `cells`.
fn table(
    race: &RaceResult,
    region: &RegionResult,
    headings: &[&str],
    cells: impl Fn(&EntryResult, &Score) -> Vec<Cell>,
) -> Table {
    let row = |&index: &usize| {
        let entry = &race.entries[index];
        let name = Cell { swatch: Some(series_color(index)), ..Cell::text(&entry.label) };
        [vec![name], cells(entry, &region.scores[index])].concat()
    };
    let headings =
        ["estimator"].iter().chain(headings).map(|&heading| heading.to_owned()).collect();
    Table { headings, rows: region.order.iter().map(row).collect() }
}

fn figure(interval: Interval) -> Cell {
    Cell::interval(interval, 3)
}

fn rays(entry: &EntryResult) -> Cell {
    figure(entry.rays_per_second.unwrap_or(UNKNOWN).map(|rays| rays / 1e6))
}

/// Who is best, and by how much.
pub fn ranking(analysis: &Analysis, race: &RaceResult, region: &RegionResult) -> Table {
    let metric = analysis.metric;
    let headings = [
        "kind",
        metric.name(),
        "of which bias",
        "seconds",
        "samples",
        "rays a sample",
        "Mrays/s",
        "efficiency",
        "relative",
    ];
    let converging = region.scores.iter().any(|score| score.standing == RankStatus::Converging);
    let mut table = table(race, region, &headings, |entry, score| {
        let word = score.standing.get_label().unwrap_or(claim(entry.claim));
        let badge = match score.standing {
            RankStatus::Converging if !score.fireflies => "good",
            RankStatus::Biased | RankStatus::Broken => "bad",
            _ => "caution",
        };
        let kind = if score.fireflies { format!("{word}, fireflies") } else { word.to_owned() };
        let is_unresolved = score.curve.last().is_some_and(|point| !point.resolved);
        let error = if is_unresolved { UNKNOWN } else { score.metrics[&metric] };
        let share = if score.rank.is_some() {
            (score.bias_squared.value / error.value).clamp(0.0, 1.0)
        } else {
            f64::NAN
        };
        let mut bias = Cell::number(share, 2);
        if share.is_finite() {
            bias = Cell { text: format!("{:.0}%", 100.0 * share), bar: Some(share), ..bias };
        }
        // More time does not shrink a bias, so such an efficiency says nothing beside a true one.
        let comparable = score.rank.is_some()
            && score.predicted_error.is_none()
            && !(converging && score.standing.may_be_biased());
        let relative = if comparable { score.relative_efficiency } else { UNKNOWN };
        vec![
            Cell { badge: Some(badge), ..Cell::text(kind) },
            figure(error),
            bias,
            figure(entry.seconds),
            Cell::interval(entry.samples, (entry.samples.value.log10() as usize + 1).max(1)),
            figure(entry.rays_per_sample.unwrap_or(UNKNOWN)),
            rays(entry),
            figure(if comparable { score.efficiency } else { UNKNOWN }),
            Cell { bar: relative.value.is_finite().then_some(relative.value), ..figure(relative) },
        ]
    });
    table.headings.insert(0, "rank".to_owned());
    for (row, &entry) in table.rows.iter_mut().zip(&region.order) {
        let rank = region.scores[entry].rank;
        let text = rank.map_or("-".to_owned(), |rank| rank.to_string());
        row.insert(0, Cell { value: rank.map(|rank| rank as f64), ..Cell::text(text) });
    }
    table
}

/// Bias and variance apart, and how fast the error falls.
pub fn convergence(race: &RaceResult, region: &RegionResult) -> Table {
    let target = format!("seconds to reach {}", Cell::number(region.target, 2).text);
    let headings = ["squared bias", "variance", "error over the first's", "slope", &target];
    table(race, region, &headings, |_, score| {
        let mut time = figure(score.seconds_to_target);
        if score.seconds_to_target.value == f64::INFINITY {
            time.text = "never".to_owned();
        }
        let slope = score.slope.map(|slope| (slope * 1e3).round() / 1e3);
        vec![
            Cell::interval(score.bias_squared, 2),
            figure(score.variance),
            figure(score.relative_error),
            figure(slope),
            time,
        ]
    })
}

/// Every metric.
pub fn metrics(analysis: &Analysis, race: &RaceResult, region: &RegionResult) -> Table {
    let trimmed = analysis.trim.map(|share| {
        format!("{} less the worst {}%", analysis.metric.name(), (100.0 * share) as f32)
    });
    let headings: Vec<_> =
        Metric::ALL.map(Metric::name).into_iter().chain(trimmed.as_deref()).collect();
    table(race, region, &headings, |_, score| {
        score.metrics.values().copied().chain(score.trimmed_error).map(figure).collect()
    })
}

/// The mean colour beside the truth's.
pub fn color(race: &RaceResult, region: &RegionResult) -> Table {
    let cells = |color: [Interval; 3], brightness| {
        let [red, green, blue] = color.map(|channel| linear_to_srgb(channel.value as f32));
        let mut cells: Vec<_> =
            color.into_iter().chain([brightness]).map(|value| Cell::interval(value, 4)).collect();
        cells[3].swatch = Some(format!("rgb({red} {green} {blue})"));
        cells
    };
    let headings = ["red", "green", "blue", "brightness over the truth's"];
    let mut table = table(race, region, &headings, |_, score| cells(score.color, score.brightness));
    table.rows.insert(
        0,
        [vec![Cell::text("reference")], cells(region.true_color, Interval::bare(1.0))].concat(),
    );
    table
}

/// The names of the layers that any estimator has, with the depths first.
pub fn layer_names(race: &RaceResult) -> IndexSet<&str> {
    let mut names: IndexSet<_> = race
        .entries
        .iter()
        .flat_map(|entry| entry.pictures.layers.keys())
        .map(String::as_str)
        .collect();
    names.sort();
    names
}

/// Where the light comes from.
pub fn layers(race: &RaceResult, region: &RegionResult) -> Table {
    let names = Vec::from_iter(layer_names(race));
    table(race, region, &names, |_, score| {
        let absent = if score.layers.is_empty() { f64::NAN } else { 0.0 };
        names
            .iter()
            .map(|&name| Cell::number(score.layers.get(name).copied().unwrap_or(absent), 3))
            .collect()
    })
}

/// Where the time goes.
pub fn work(race: &RaceResult) -> Table {
    let counters = race.entries.iter().flat_map(|entry| &entry.work_per_sample);
    let counters: IndexSet<_> =
        counters.filter(|(_, count)| count.value > 0.0).map(|(name, _)| name).collect();
    let names: Vec<_> =
        counters.iter().map(|name| format!("{} a sample", name.replace('_', " "))).collect();
    let headings: Vec<_> = ["Mrays/s", "seconds to load"]
        .into_iter()
        .chain(names.iter().map(String::as_str))
        .collect();
    table(race, &race.regions[0], &headings, |entry, _| {
        let loading = entry.jobs.iter().map(|job| job.load_seconds).collect::<Moments>().mean();
        let counts = counters
            .iter()
            .map(|&name| figure(entry.work_per_sample.get(name).copied().unwrap_or(UNKNOWN)));
        [rays(entry), Cell::number(if loading > 0.0 { loading } else { f64::NAN }, 2)]
            .into_iter()
            .chain(counts)
            .collect()
    })
}
