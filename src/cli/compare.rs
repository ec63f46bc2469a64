//! `frazil compare`.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::error::{Error, Origin, Result};
use crate::image::{Encoding, Image, Metric, Region, Scale, Truth, png};
use crate::output::{would_replace, write_each};

/// Measure an image's error against a reference
#[derive(clap::Args)]
#[command(after_help = "Examples:
  frazil compare mine.exr reference.exr
  frazil compare mine.exr reference.exr --json --output maps")]
pub struct Arguments {
    /// The image to score
    image: PathBuf,
    /// The reference
    reference: PathBuf,
    /// A second, independent reference, which takes the references' noise out of squared errors
    #[arg(long, value_name = "FILE")]
    second: Option<PathBuf>,
    /// Write each metric's error map to this folder, as METRIC.png
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let (image, first) = rayon::join(|| read(&self.image), || read(&self.reference));
        let ((image, non_finite), (first, first_non_finite)) = (image?, first?);
        let second_file = self.second.as_ref().unwrap_or(&self.reference);
        let (second, second_non_finite) =
            self.second.as_deref().map_or_else(|| Ok((first.clone(), 0)), read)?;
        let truth =
            Truth::new(first, second).map_err(|error| error.at(&Origin::file(second_file)))?;
        truth.check_size(&image).map_err(|error| error.at(&Origin::file(&self.image)))?;

        self.check_map_paths()?;

        let (mut facts, mut lines, mut map_files) = (Map::new(), Vec::new(), Vec::new());
        for metric in Metric::ALL {
            let map = truth.map(metric, &image);
            let mut score =
                metric.finish(metric.mean(&map, Region::whole(image.width, image.height)));
            let key = metric.name().to_lowercase();
            let mut line = format!("{:<8}{score:.6e}", metric.name());
            if metric == Metric::RelMse
                && self.second.is_some()
                && let Some(reason) = truth.diagnose_relmse(&image, &map)
            {
                score = f64::NAN;
                line = format!("{:<8}unresolved: {reason}. Use better references", metric.name());
                facts.insert("relmse_unresolved".to_owned(), reason.into());
            }
            if let Some(file) = self.get_map_path(metric) {
                let scale = match metric {
                    Metric::Ssim => Scale::linear(1.0, 0.0),
                    Metric::Flip | Metric::Smape => Scale::linear(0.0, 1.0),
                    _ => Scale::decades([&map]),
                };
                let spacing = if scale.logarithmic { ", logarithmic" } else { "" };
                line += &format!(
                    "  {} (black {} to yellow {}{spacing})",
                    file.display(),
                    scale.low,
                    scale.high
                );
                map_files.push((file, png(map.width, &scale.paint(&map))?));
            }
            facts.insert(key, score.into());
            lines.push(line);
        }
        let counts = [("image", non_finite), ("reference", first_non_finite + second_non_finite)];
        for (name, count) in counts {
            facts.insert(format!("non_finite_{name}"), count.into());
            if count > 0 {
                lines.push(format!(
                    "{count} pixels of the {name} are NaN or infinite, and count as black"
                ));
            }
        }
        let written = write_each(map_files);
        let text = if self.json { Value::Object(facts).to_string() } else { lines.join("\n") };
        written.and(super::print(text))
    }

    /// Where the error map of `metric` goes, if it is written.
    fn get_map_path(&self, metric: Metric) -> Option<PathBuf> {
        let directory = self.output.as_ref().filter(|_| metric != Metric::Rmse)?;
        Some(directory.join(format!("{}.png", metric.name().to_lowercase())))
    }

    /// Fails if a map would replace one of the compared images.
    fn check_map_paths(&self) -> Result<()> {
        for path in Metric::ALL.into_iter().filter_map(|metric| self.get_map_path(metric)) {
            let mut inputs = [&self.image, &self.reference].into_iter().chain(&self.second);
            if let Some(input) = inputs.find(|input| would_replace(&path, input)) {
                let cause = format!(
                    "cannot write: this is the input {}: choose another --output",
                    input.display()
                );
                return Err(Error::in_file(path, cause));
            }
        }
        Ok(())
    }
}

fn read(path: &Path) -> Result<(Image, usize)> {
    let mut image = Image::read(path, Encoding::Color)?;
    let non_finite = image.blacken_non_finite();
    Ok((image, non_finite))
}
