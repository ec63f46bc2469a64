//! The tables of a validation report.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use crate::report::{Cell, Table};
use crate::stats::significant;
use crate::validate::{Check, Finding, Hunt, Mutant, Sensitivity, Validation, Verdict};

/// The order in which verdicts are counted.
pub const VERDICTS: [Verdict; 4] =
    [Verdict::Passed, Verdict::Failed, Verdict::Inconclusive, Verdict::Waived];

fn table<'a>(
    headings: impl IntoIterator<Item = &'a str>,
    rows: impl Iterator<Item = Vec<Cell>>,
) -> Table {
    Table { headings: headings.into_iter().map(str::to_owned).collect(), rows: rows.collect() }
}

fn count(count: usize) -> Cell {
    Cell { text: count.to_string(), ..Cell::number(count as f64, 1) }
}

fn percent(share: f64) -> Cell {
    let cell = Cell::number(share, 2);
    if share.is_nan() {
        cell
    } else {
        Cell { text: format!("{}%", significant(100.0 * share, 2)), ..cell }
    }
}

fn badge(badge: &'static str, text: impl AsRef<str>) -> Cell {
    Cell { badge: Some(badge), ..Cell::text(text) }
}

/// The findings under each key, in the order of their first appearance.
pub fn group<'a, K: std::hash::Hash + Eq>(
    findings: impl IntoIterator<Item = &'a Finding>,
    key: impl Fn(&'a Finding) -> K,
) -> IndexMap<K, Vec<&'a Finding>> {
    let mut groups = IndexMap::<K, Vec<_>>::new();
    findings.into_iter().for_each(|finding| groups.entry(key(finding)).or_default().push(finding));
    groups
}

/// Models by checks. Each kind of model has its own table, since one with every check is wider than the page.
pub fn build_matrices(validation: &Validation) -> Vec<Table> {
    let kinds = group(&validation.findings, |finding| finding.kind);
    kinds.into_iter().map(|(kind, findings)| build_matrix(kind, findings)).collect()
}

fn build_matrix(kind: &str, findings: Vec<&Finding>) -> Table {
    let checks: BTreeSet<Check> = findings.iter().map(|finding| finding.check).collect();
    let row = |(model, findings): (&str, Vec<&Finding>)| {
        let cell = |&check: &Check| {
            let with = |verdict| {
                findings
                    .iter()
                    .filter(|finding| (finding.check, finding.verdict) == (check, verdict))
                    .count()
            };
            match VERDICTS.map(with) {
                [0, 0, 0, 0] => Cell::default(),
                [0, 0, 0, _] => badge("caution", "waived"),
                [passed, 0, 0, _] => badge("good", format!("✓ {passed}")),
                [0, 0, inconclusive, _] => badge("caution", format!("? {inconclusive}")),
                [passed, 0, inconclusive, _] => {
                    badge("caution", format!("✓ {passed} ? {inconclusive}"))
                }
                [_, failed, ..] => badge("bad", format!("✗ {failed}")),
            }
        };
        [Cell::text(model)].into_iter().chain(checks.iter().map(cell)).collect()
    };
    let models = group(findings, |finding| finding.model);
    table(
        [kind].into_iter().chain(checks.iter().map(|check| check.name())),
        models.into_iter().map(row),
    )
}

/// Each kind of check, with the errors that its passed and inconclusive checks would have found.
pub fn checks(validation: &Validation, explained: bool) -> Table {
    let mut kinds = group(&validation.findings, |finding| finding.check);
    kinds.sort_keys();
    let row = |(check, findings): (Check, Vec<&Finding>)| {
        let with = |verdict| findings.iter().filter(move |finding| finding.verdict == verdict);
        let resolutions = with(Verdict::Passed)
            .chain(with(Verdict::Inconclusive))
            .map(|finding| finding.evidence.resolution);
        let mut resolutions: Vec<f64> =
            resolutions.filter(|resolution| *resolution > 0.0).collect();
        resolutions.sort_by(f64::total_cmp);
        let tenth = |tenth: usize| {
            percent(resolutions.get(resolutions.len() * tenth / 10).copied().unwrap_or(f64::NAN))
        };
        let counts = VERDICTS.map(|verdict| count(with(verdict).count()));
        let cells =
            [Cell::text(check.name())].into_iter().chain(counts).chain([0, 5, 9].map(tenth));
        cells.chain(explained.then(|| Cell::text(check.question()))).collect()
    };
    let headings = [
        "check",
        "passed",
        "failed",
        "inconclusive",
        "waived",
        "finest error found",
        "median",
        "9 in 10",
    ];
    table(headings.into_iter().chain(explained.then_some("question")), kinds.into_iter().map(row))
}

/// Each inconclusive check, with the error that it could have found.
pub fn make_inconclusive_table(validation: &Validation) -> Table {
    let row = |Finding { model, parameters, check, case, evidence, .. }: &Finding| {
        let names = [model, parameters.as_str(), check.name(), case.as_str()].map(Cell::text);
        names.into_iter().chain([percent(evidence.resolution)]).collect()
    };
    table(
        ["model", "parameters", "check", "case", "error found"],
        validation.with(Verdict::Inconclusive).map(row),
    )
}

/// Why checks were waived.
pub fn waivers(validation: &Validation) -> Table {
    let reasons = group(validation.with(Verdict::Waived), |finding| {
        (finding.model, finding.check.name(), finding.evidence.detail.as_str())
    });
    let row = |((model, check, reason), findings): ((&str, &str, &str), Vec<&Finding>)| {
        vec![Cell::text(model), Cell::text(check), count(findings.len()), Cell::text(reason)]
    };
    table(["model", "check", "cases", "reason"], reasons.into_iter().map(row))
}

pub fn mutants(hunt: &Hunt) -> Table {
    let row = |Mutant { name, fault, caught_by, .. }: &Mutant| {
        let fate = caught_by
            .as_ref()
            .map_or(badge("bad", "SURVIVED"), |finding| badge("good", finding.check.name()));
        vec![Cell::text(name), fate, Cell::text(fault)]
    };
    table(["mutant", "caught by", "fault"], hunt.mutants.iter().map(row))
}

pub fn sensitivities(hunt: &Hunt) -> Table {
    let row = |Sensitivity { check, mutant, smallest }: &Sensitivity| {
        vec![Cell::text(check.name()), percent(smallest.unwrap_or(f64::NAN)), Cell::text(mutant)]
    };
    table(["check", "smallest error caught", "of the mutant"], hunt.sensitivities.iter().map(row))
}
