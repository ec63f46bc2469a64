//! An analysis as CSV.

use serde_json::{Map, Value, json};

use super::File;
use crate::error::Result;
use crate::experiment::analysis::Analysis;
use crate::report::csv;

/// `results.csv` has a row for each estimator in each region, `curves.csv` for each point of their
/// curves, and `jobs.csv` for each job.
pub fn files(analysis: &Analysis) -> Result<[File; 3]> {
    let (mut results, mut curves, mut jobs) = (Vec::new(), Vec::new(), Vec::new());
    for race in &analysis.races {
        for region in &race.regions {
            for &index in &region.order {
                let (entry, score) = (&race.entries[index], &region.scores[index]);
                let name =
                    json!({ "scene": race.name, "region": region.name, "estimator": entry.label });
                let [red, green, blue] = score.color;
                let [true_red, true_green, true_blue] = region.true_color;
                results.push(row(&[
                    &name,
                    &json!({
                        "rank": score.rank, "standing": score.standing, "claim": entry.claim,
                        "fireflies": score.fireflies, "non_finite": entry.non_finite,
                        "seconds": entry.seconds, "samples": entry.samples,
                        "rays_per_second": entry.rays_per_second.map(|rays| rays.value),
                    }),
                    &json!(score.metrics),
                    &json!({
                        "trimmed_error": score.trimmed_error.map(|error| error.value),
                        "bias_squared": score.bias_squared, "variance": score.variance,
                        "efficiency": score.efficiency, "relative_efficiency": score.relative_efficiency,
                        "relative_error": score.relative_error, "slope": score.slope,
                        "target": region.target, "seconds_to_target": score.seconds_to_target,
                        "brightness": score.brightness, "red": red, "green": green, "blue": blue,
                        "true_red": true_red, "true_green": true_green, "true_blue": true_blue,
                        "rays_per_sample": entry.rays_per_sample.map(|rays| rays.value),
                        "predicted_error": score.predicted_error, "reference_defect": region.reference_defect,
                    }),
                ]));
                curves.extend(score.curve.iter().map(|point| row(&[&name, &json!(point)])));
            }
        }
        for entry in &race.entries {
            let name = json!({ "scene": race.name, "estimator": entry.label });
            jobs.extend(entry.jobs.iter().map(|job| {
                row(&[
                    &name,
                    &json!({ "seed": job.seed }),
                    &json!(job.points.last()),
                    &json!(job.machine),
                    &json!({ "rays": Some(job.count_rays()).filter(|&count| count > 0) }),
                ])
            }));
        }
    }
    let file = |name: &str, rows: &[_]| csv(rows).map(|bytes| (name.to_owned(), bytes));
    Ok([file("results.csv", &results)?, file("curves.csv", &curves)?, file("jobs.csv", &jobs)?])
}

/// The fields of some objects. An interval `x` becomes `x`, `x_low` and `x_high`.
fn row(objects: &[&Value]) -> Map<String, Value> {
    let mut row = Map::new();
    for (name, value) in objects.iter().filter_map(|object| object.as_object()).flatten() {
        row.insert(name.clone(), value.get("value").unwrap_or(value).clone());
        for end in ["low", "high"] {
            row.extend(value.get(end).map(|bound| (format!("{name}_{end}"), bound.clone())));
        }
    }
    row
}
