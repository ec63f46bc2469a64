//! The plots of a validation report.

use serde::Serialize;

use super::tables::group;
use crate::error::Result;
use crate::report::{Axis, Plot, Series};
use crate::stats::{Interval, significant};
use crate::validate::{Check, Curve, Finding, Validation};

#[derive(Serialize)]
pub struct Section {
    title: &'static str,
    about: &'static str,
    groups: Vec<Group>,
}

/// Plots that open together, each with its caption.
#[derive(Serialize)]
struct Group {
    title: String,
    plots: Vec<(String, String)>,
}

fn line(
    label: &str,
    style: usize,
    dashed: bool,
    points: impl IntoIterator<Item = (f64, Interval)>,
) -> Series {
    Series { label: label.to_owned(), style, dashed, points: points.into_iter().collect() }
}

fn plot([x, y]: [&str; 2], logarithmic: bool, series: Vec<Series>) -> Result<String> {
    let axis = |label: &str| Axis { label: label.to_owned(), logarithmic };
    Plot { x: axis(x), y: axis(y), series }.to_svg()
}

/// The observed and the expected values.
fn comparison(finding: &Finding, curve: &Curve, expected: &str) -> Result<(String, String)> {
    let series = vec![
        line("observed", 0, false, curve.points.iter().map(|point| (point.0, point.2))),
        line(
            expected,
            1,
            true,
            curve.points.iter().map(|point| (point.0, Interval::bare(point.1))),
        ),
    ];
    let (Finding { model, parameters, case, .. }, p_value) =
        (finding, significant(finding.evidence.p_value, 2));
    let caption = format!("{model} {{ {parameters} }}, {case}: p = {p_value}");
    Ok((plot([curve.variable, curve.quantity], finding.check == Check::Slope, series)?, caption))
}

fn residuals(curve: &Curve) -> Result<(String, String)> {
    let residual = |&(x, expected, observed): &(f64, f64, Interval)| {
        let value = 1.96 * (observed.value - expected) / (observed.high - observed.value);
        (x, Interval { value, low: -1.96, high: 1.96 })
    };
    let series = vec![line("observed less expected", 2, false, curve.points.iter().map(residual))];
    Ok((
        plot([curve.variable, "standard deviations"], false, series)?,
        "95% of the residuals should lie in the band.".into(),
    ))
}

fn uniformity(validation: &Validation) -> Result<Vec<Group>> {
    let p_values = validation.calibrated_p_values();
    let count = p_values.len() as f64;
    let share = |step: u32| {
        let level = f64::from(step) / 20.0;
        let (value, margin) = (
            p_values.iter().filter(|&&p_value| p_value <= level).count() as f64 / count,
            1.36 / count.sqrt(),
        );
        (level, Interval { value, low: level - margin, high: level + margin })
    };
    let series =
        vec![line("observed, in the 95% band of a uniform sample", 0, false, (0..=20).map(share))];
    let plots = vec![(
        plot(["p-value", "share of the checks below it"], false, series)?,
        format!("{count} checks"),
    )];
    Ok((count > 0.0).then(|| Group { title: "p-values".into(), plots }).into_iter().collect())
}

/// The curves of one kind of check, in a group for each `title`.
fn groups(
    validation: &Validation,
    check: Check,
    title: fn(&Finding) -> String,
    plots: impl Fn(Vec<(&Finding, &Curve)>) -> Result<Vec<(String, String)>>,
) -> Result<Vec<Group>> {
    let plotted = validation
        .findings
        .iter()
        .filter(|finding| finding.check == check && finding.evidence.curve.is_some());
    let one = |(title, findings): (String, Vec<&Finding>)| {
        let curves = findings
            .into_iter()
            .filter_map(|finding| Some((finding, finding.evidence.curve.as_ref()?)));
        Ok(Group { title, plots: plots(curves.collect())? })
    };
    group(plotted, title).into_iter().map(one).collect()
}

pub fn sections(validation: &Validation) -> Result<Vec<Section>> {
    let model = |finding: &Finding| format!("{} ({})", finding.model, finding.kind);
    let histograms = groups(validation, Check::ChiSquare, model, |curves| {
        let worst =
            curves.into_iter().min_by(|a, b| a.0.evidence.p_value.total_cmp(&b.0.evidence.p_value));
        worst
            .into_iter()
            .flat_map(|(finding, curve)| [comparison(finding, curve, "expected"), residuals(curve)])
            .collect()
    })?;
    let albedos = groups(validation, Check::Albedo, model, |curves| {
        let series = |(index, (finding, curve)): (usize, &(&Finding, &Curve))| {
            let label = format!(
                "{}: {}",
                finding.case,
                if finding.parameters.is_empty() { "defaults" } else { &finding.parameters }
            );
            line(
                &label,
                index / 2,
                index % 2 == 1,
                curve.points.iter().map(|point| (point.0, point.2)),
            )
        };
        let (axes, series) = (
            [curves[0].1.variable, curves[0].1.quantity],
            curves.iter().enumerate().map(series).collect(),
        );
        Ok(vec![(plot(axes, false, series)?, String::new())])
    })?;
    let slopes = groups(
        validation,
        Check::Slope,
        |finding| finding.kind.to_owned(),
        |curves| {
            curves
                .into_iter()
                .map(|(finding, curve)| comparison(finding, curve, "claimed slope"))
                .collect()
        },
    )?;
    let sections = [
        ("Histograms", "Each model's worst chi-square check. Bands are 95% intervals.", histograms),
        ("Albedo against angle", "The mean sampled weight, for each case and side.", albedos),
        (
            "Convergence",
            "Error against a reference of many more samples. It must fall at least as fast as claimed.",
            slopes,
        ),
        (
            "Calibration",
            "For correct models, p-values are uniform unless a tolerance or a minimum over several values raises them.",
            uniformity(validation)?,
        ),
    ];
    let sections = sections.map(|(title, about, groups)| Section { title, about, groups });
    Ok(sections.into_iter().filter(|section| !section.groups.is_empty()).collect())
}
