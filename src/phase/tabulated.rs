//! A phase function from a table.

use std::f32::consts::TAU;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Phase;
use crate::error::{Error, Origin, Result, require};
use crate::plugin::{Case, Claim, FilePath, NonNegative, Plugin, read_bytes};
use crate::sampler::Piecewise;

/// Measured or computed values per steradian, each constant over a bin of angles. 0 degrees is straight on. The
/// table is normalised, so its scale does not matter. Give `file` or `values`.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Tabulated {
    /// A CSV file with the columns `theta_lo_deg`, `theta_hi_deg` and the values. Its bins cover 0 to 180 in order.
    file: Option<FilePath>,
    /// The column of the file that holds the values.
    column: String,
    /// The values of equal bins from 0 to 180 degrees.
    values: Option<Vec<NonNegative>>,
}

impl Default for Tabulated {
    fn default() -> Self {
        Self { file: None, column: "phase".into(), values: None }
    }
}

/// Bins of the cosine, from 1 down to -1.
pub(super) struct Bins {
    edges: Vec<f32>,
    chances: Piecewise,
}

impl Bins {
    /// From each bin's last angle, in degrees, and its value.
    fn new(bins: &[(f64, f32)]) -> Result<Self> {
        let ends = bins.iter().map(|(end, _)| end.to_radians().cos() as f32);
        let edges: Vec<f32> = std::iter::once(1.0).chain(ends).collect();
        let powers = bins
            .iter()
            .zip(edges.windows(2))
            .map(|((_, value), edge)| value * (0.5 * (edge[0] - edge[1])));
        let chances = Piecewise::new(powers);
        require(chances.total() > 0.0, "the table needs a value above 0")?;
        Ok(Self { edges, chances })
    }

    /// Reads the bins' angles and `column` from CSV text.
    pub(super) fn from_csv(text: &[u8], column: &str, file: &Origin) -> Result<Self> {
        let mut reader =
            csv::ReaderBuilder::new().trim(csv::Trim::All).comment(Some(b'#')).from_reader(text);
        let names = reader.headers().map_err(|error| file.error(error))?.clone();
        let [start, end, value] = ["theta_lo_deg", "theta_hi_deg", column].map(|wanted| {
            let found = names.iter().position(|name| name == wanted);
            found.ok_or_else(|| file.error(format!("the first row names no column `{wanted}`")))
        });
        let columns = [start?, end?, value?];
        let (mut bins, mut reached) = (Vec::new(), 0.0);
        for row in reader.records() {
            let row = row.map_err(|error| file.error(error))?;
            // Spreadsheets leave rows of bare commas.
            if row.iter().all(str::is_empty) {
                continue;
            }
            let line = file.line(row.position().map_or(1, |position| position.line() as u32));
            let [start, end, value] = columns.map(|column| {
                let number = row[column]
                    .parse()
                    .ok()
                    .filter(|number| (0.0..=f64::from(f32::MAX)).contains(number));
                number.ok_or_else(|| {
                    line.error(format!(
                        "expected a number that is not negative, found `{}`",
                        &row[column]
                    ))
                })
            });
            let (start, end) = (start?, end?);
            require(
                (start - reached).abs() < 1e-4 && end > reached,
                format_args!("expected a bin from {reached} degrees up, found {start} to {end}"),
            )
            .map_err(|error| error.at(&line))?;
            bins.push((end, value? as f32));
            reached = end;
        }
        require(
            (reached - 180.0).abs() < 1e-4,
            format_args!("the bins end at {reached} degrees, and must end at 180"),
        )
        .and_then(|()| Self::new(&bins))
        .map_err(|error| error.at(file))
    }
}

impl Phase for Bins {
    fn eval(&self, cosine: f32) -> f32 {
        let bin = self.edges[1..self.chances.cells()].partition_point(|&edge| edge >= cosine);
        let width = self.edges[bin] - self.edges[bin + 1];
        self.chances.probability(bin) / (TAU * width).max(f32::MIN_POSITIVE)
    }

    fn sample(&self, uniform: f32) -> f32 {
        let (bin, within) = self.chances.pick(uniform);
        let (high, low) = (self.edges[bin], self.edges[bin + 1]);
        // The lower edge belongs to the next bin, which may be empty.
        (high + (low - high) * within).max(low.next_up())
    }
}

impl Plugin for Tabulated {
    type Kind = dyn Phase;
    const NAME: &'static str = "tabulated";

    fn build(self) -> Result<Arc<dyn Phase>> {
        let bins = match (self.file, self.values) {
            (Some(file), None) => {
                Bins::from_csv(&read_bytes(&file)?, &self.column, &Origin::file(&*file))
            }
            (None, Some(values)) => {
                let step = 180.0 / values.len() as f64;
                let bins =
                    values.iter().zip(1..).map(|(value, count)| (f64::from(count) * step, value.0));
                Bins::new(&bins.collect::<Vec<_>>())
            }
            _ => Err(Error::new("give either `file` or `values`")),
        };
        Ok(Arc::new(bins?))
    }

    fn cases() -> Vec<Case> {
        vec![
            Case::new("values = [7]", &[Claim::MeanCosine(0.0)]),
            Case::new("values = [3, 1]", &[Claim::MeanCosine(0.25)]),
            Case::new("values = [1, 0, 3]", &[Claim::MeanCosine(-0.375)]),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(rows: &str) -> Result<Bins> {
        Bins::from_csv(rows.as_bytes(), "phase", &Origin::file("table.csv"))
    }

    #[test]
    fn a_spreadsheet_export_is_read_and_normalised() {
        let bins =
            read("\u{feff}phase, theta_lo_deg,theta_hi_deg\r\n6, 0, 60\r\n2,60,180\r\n,,\r\n")
                .unwrap();
        approx::assert_relative_eq!(bins.eval(0.9), 1.0 / TAU, max_relative = 1e-6);
        approx::assert_relative_eq!(bins.eval(-1.0), 1.0 / (3.0 * TAU), max_relative = 1e-6);
    }

    #[test]
    fn a_bad_table_is_refused_with_its_cause() {
        for (rows, cause) in [
            ("0,90,1\n100,180,1", "table.csv:3: expected a bin from 90"),
            ("0,90,1", "end at 90"),
            ("0,180,-1", "`-1`"),
            ("0,180,nan", "`nan`"),
            ("0,180,0", "above 0"),
            ("", "end at 0"),
        ] {
            let error = read(&format!("theta_lo_deg,theta_hi_deg,phase\n{rows}"))
                .err()
                .unwrap()
                .to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
