//! The report of an experiment: a page, figures and tables for papers, and the data.

mod data;
mod figure;
mod summary;
mod tables;
mod viewer;

use indexmap::IndexSet;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::{Axis, Plot, Series, Table, data_url, printable, render, series_color, slug, to_pdf};
use crate::error::{Error, Result};
use crate::experiment::analysis::{Analysis, CurvePoint, EntryResult, RaceResult, RegionResult};
use crate::stats::significant;

/// A file's name within the report's folder, and its content.
pub type File = (String, Vec<u8>);

/// The rankings and verdicts, for a terminal.
pub fn text(analysis: &Analysis) -> String {
    let warning = |text: &String| format!("warning: {}", printable(text));
    let mut lines = vec![printable(&analysis.title)];
    lines.extend(analysis.warnings.iter().map(warning));
    for race in &analysis.races {
        for (index, region) in race.regions.iter().enumerate() {
            let name = if index == 0 {
                race.name.clone()
            } else {
                format!("{}, {}", race.name, region.name)
            };
            lines.push(format!("\n{} ({} x {})", printable(&name), race.seeds.len(), race.budget));
            lines.push(tables::ranking(analysis, race, region).to_text());
            lines.extend(region.verdicts.iter().map(|verdict| format!("- {}", printable(verdict))));
        }
        lines.extend(race.warnings.iter().map(warning));
    }
    lines.join("\n")
}

/// Every file of the report. The first is the page.
pub fn files(analysis: &Analysis) -> Result<Vec<File>> {
    let sections = sections(analysis)?;
    let races: Vec<_> =
        sections.par_iter().map(|section| section.context(analysis)).collect::<Result<_>>()?;
    let context = json!({
        "title": analysis.title, "description": analysis.description, "warnings": analysis.warnings,
        "metric": analysis.metric.name(), "races": races, "script": include_str!("viewer.js"),
    });
    let mut files = vec![(
        "report.html".to_owned(),
        render(include_str!("report.html"), context)?.into_bytes(),
    )];
    files.push(("summary.md".to_owned(), summary::text(analysis, &sections).into_bytes()));
    files.push((
        "results.json".to_owned(),
        serde_json::to_vec_pretty(analysis).map_err(Error::new)?,
    ));
    files.extend(data::files(analysis)?);
    for section in &sections {
        files.extend(section.files()?);
    }
    Ok(files)
}

/// The few small files of a report that are worth keeping in a repository: `summary.md`, the figures
/// that it shows, and `results.csv`.
pub fn summary(files: &[File]) -> impl Iterator<Item = &File> {
    let text = files
        .iter()
        .find(|(name, _)| name == "summary.md")
        .map(|(_, text)| String::from_utf8_lossy(text));
    files.iter().filter(move |(name, _)| {
        ["summary.md", "results.csv"].contains(&name.as_str())
            || text.as_ref().is_some_and(|text| text.contains(&format!("]({name})")))
    })
}

/// What every format shows of one race.
struct Section<'a> {
    race: &'a RaceResult,
    /// Starts its files' names. The number keeps names apart that differ only in punctuation.
    stem: String,
    comparison: String,
    work: Table,
    parts: Vec<Part<'a>>,
}

/// The same of one of its regions.
struct Part<'a> {
    region: &'a RegionResult,
    stem: String,
    /// Each plot's name and SVG.
    plots: [(&'static str, String); 3],
    /// Each table's name and content, the ranking first.
    tables: Vec<(&'static str, Table)>,
}

fn sections(analysis: &Analysis) -> Result<Vec<Section<'_>>> {
    let section = |(index, race)| Section::new(analysis, index, race);
    analysis.races.par_iter().enumerate().map(section).collect()
}

impl<'a> Section<'a> {
    fn new(analysis: &Analysis, index: usize, race: &'a RaceResult) -> Result<Self> {
        let stem = format!("{}-{}", index + 1, slug(&race.name));
        let part = |(index, region): (usize, &'a RegionResult)| {
            let plot = |effort| build_convergence_plot(analysis, race, region, effort).to_svg();
            Ok(Part {
                region,
                stem: if index == 0 {
                    stem.clone()
                } else {
                    format!("{stem}-{index}-{}", slug(&region.name))
                },
                plots: [
                    ("time", plot(Effort::Seconds)?),
                    ("samples", plot(Effort::Samples)?),
                    ("rays", plot(Effort::Rays)?),
                ],
                tables: [
                    ("ranking", tables::ranking(analysis, race, region)),
                    ("convergence", tables::convergence(race, region)),
                    ("metrics", tables::metrics(analysis, race, region)),
                    ("colour", tables::color(race, region)),
                    ("layers", tables::layers(race, region)),
                ]
                .into_iter()
                .filter(|(_, table)| table.headings.len() > 1)
                .collect(),
            })
        };
        let parts = race.regions.iter().enumerate().map(part).collect::<Result<_>>()?;
        Ok(Self {
            race,
            stem,
            comparison: figure::comparison(race, analysis.metric)?,
            work: tables::work(race),
            parts,
        })
    }

    fn files(&self) -> Result<Vec<File>> {
        let mut figures = vec![(format!("{}-comparison", self.stem), &self.comparison)];
        let mut tables = vec![(format!("{}-work", self.stem), &self.work)];
        for part in &self.parts {
            figures.extend(
                part.plots.iter().map(|(name, svg)| (format!("{}-{name}", part.stem), svg)),
            );
            tables.extend(
                part.tables.iter().map(|(name, table)| (format!("{}-{name}", part.stem), table)),
            );
        }
        let pdfs =
            figures.par_iter().map(|(name, svg)| Ok((format!("figures/{name}.pdf"), to_pdf(svg)?)));
        let entries = self.race.entries.iter().enumerate();
        let images = entries.flat_map(|(index, entry)| {
            let name = format!("{}-{}", index + 1, slug(&entry.label));
            let layers = entry
                .pictures
                .layers
                .iter()
                .map(|(layer, image)| (format!("{name}-{}", slug(layer)), image));
            layers.chain([(name.clone(), &entry.pictures.image)]).collect::<Vec<_>>()
        });
        let images: Vec<_> =
            images.chain([("reference".to_owned(), &self.race.reference.image)]).collect();
        let images = images.par_iter().map(|(name, image)| {
            Ok((format!("images/{}-{name}.exr", self.stem), image.to_exr(&[])?))
        });
        let mut files: Vec<File> = pdfs.chain(images).collect::<Result<_>>()?;
        files.extend(
            figures
                .iter()
                .map(|(name, svg)| (format!("figures/{name}.svg"), svg.as_bytes().to_vec())),
        );
        files.extend(
            tables
                .iter()
                .map(|(name, table)| (format!("tables/{name}.tex"), table.to_latex().into_bytes())),
        );
        Ok(files)
    }

    /// What the page's template needs.
    fn context(&self, analysis: &Analysis) -> Result<Value> {
        let race = self.race;
        let part = |part: &Part| {
            json!({
                "name": part.region.name, "stem": part.stem, "verdicts": part.region.verdicts,
                "plots": part.plots, "tables": part.tables,
            })
        };
        let entry = |(index, entry): (usize, &EntryResult)| {
            let notes: IndexSet<_> = entry.jobs.iter().flat_map(|job| &job.notes).collect();
            json!({
                "label": entry.label, "color": series_color(index), "estimator": entry.estimator,
                "scene": entry.other_scene, "notes": notes,
            })
        };
        Ok(json!({
            "name": race.name, "stem": self.stem, "setting": setting(race), "reference": reference(analysis, race),
            "warnings": race.warnings, "seeds": race.seeds, "machines": machines(race), "work": self.work,
            "truth": race.reference,
            "entries": Vec::from_iter(race.entries.iter().enumerate().map(entry)),
            "parts": self.parts.iter().map(part).collect::<Vec<_>>(),
            "comparison": data_url("image/svg+xml", self.comparison.as_bytes()),
            "viewer": viewer::data(race, analysis.metric)?,
        }))
    }
}

/// The horizontal axis of a convergence plot.
#[derive(Clone, Copy)]
enum Effort {
    Seconds,
    Samples,
    Rays,
}

fn build_convergence_plot(
    analysis: &Analysis,
    race: &RaceResult,
    region: &RegionResult,
    effort: Effort,
) -> Plot {
    let (label, x): (_, fn(&CurvePoint) -> f64) = match effort {
        Effort::Seconds => ("seconds", |point| point.seconds),
        Effort::Samples => ("samples a pixel (legend: rays a sample)", |point| point.samples),
        Effort::Rays => ("rays a pixel", |point| point.rays.unwrap_or(f64::NAN)),
    };
    let series = |&entry: &usize| {
        let score = &region.scores[entry];
        let EntryResult { label, rays_per_sample, .. } = &race.entries[entry];
        let suffix = match (effort, rays_per_sample) {
            (Effort::Samples, Some(rays)) => format!(" ({} rays)", significant(rays.value, 2)),
            (Effort::Rays, None) => " (not counted)".to_owned(),
            _ => String::new(),
        };
        Series {
            label: format!("{label}{suffix}"),
            style: entry,
            dashed: score.standing.may_be_biased(),
            points: score
                .curve
                .iter()
                .filter(|point| point.resolved)
                .map(|point| (x(point), point.error))
                .collect(),
        }
    };
    let axis = |label: &str| Axis { label: label.to_owned(), logarithmic: true };
    Plot {
        x: axis(label),
        y: axis(analysis.metric.name()),
        series: region.order.iter().map(series).collect(),
    }
}

fn setting(race: &RaceResult) -> String {
    let (kind, image) =
        (if race.equal_samples { "samples" } else { "time" }, &race.reference.image);
    format!(
        "Equal {kind}: {} repeats of {} each, at {} x {} pixels.",
        race.seeds.len(),
        race.budget,
        image.width,
        image.height
    )
}

fn reference(analysis: &Analysis, race: &RaceResult) -> String {
    let (reference, noise) = (&race.reference, significant(race.regions[0].reference_noise, 2));
    format!(
        "The reference is {}: {} samples a pixel in {} s, with a {} of its own of {noise}.",
        tables::claim(reference.claim),
        reference.samples,
        significant(reference.seconds, 3),
        analysis.metric.name()
    )
}

fn machines(race: &RaceResult) -> IndexSet<String> {
    let machines = race.entries.iter().flat_map(|entry| &entry.jobs).map(|job| &job.machine);
    machines
        .map(|it| format!("{} on {} threads of {}", it.version, it.threads, it.processor))
        .collect()
}
