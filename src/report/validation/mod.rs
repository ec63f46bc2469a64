//! What validation found, as text, a page and CSV.

mod figures;
mod tables;

use serde_json::{Map, Value, json};

use super::{Table, printable, render};
use crate::error::Result;
use crate::integrator::Integrator;
use crate::plugin::Kind;
use crate::stats::{significant, uniformity};
use crate::validate::{FALSE_ALARM_RATE, Finding, Hunt, Validation, Verdict};

/// The counts, how uniform the p-values are, and for a thorough run how many checks reached their resolution.
fn headlines(validation: &Validation, thorough: bool) -> Vec<String> {
    let [passed, failed, inconclusive, waived] =
        tables::VERDICTS.map(|verdict| validation.with(verdict).count());
    let mut lines = vec![format!(
        "{passed} checks passed, {failed} failed, {inconclusive} were inconclusive and {waived} were waived."
    )];
    let p_values = validation.calibrated_p_values();
    if p_values.len() >= 20 {
        let (count, fit) = (p_values.len(), significant(uniformity(&p_values), 2));
        lines.push(format!("The {count} p-values that should be uniform give p = {fit} in the Kolmogorov-Smirnov test."));
    }
    if thorough {
        let aiming =
            || validation.list_error_free_findings().filter(|finding| finding.goal.is_some());
        let is_short =
            |finding: &Finding| finding.goal.is_some_and(|goal| finding.evidence.resolution > goal);
        // Estimators share their cases, while any other model's are its own.
        let cases = tables::group(aiming(), |finding| {
            let model = (finding.kind != <dyn Integrator>::NAME)
                .then_some((finding.model, &finding.parameters));
            (finding.check.name(), &finding.case, model)
        });
        let is_open = |findings: &&Vec<&Finding>| {
            findings.iter().all(|finding| is_short(finding) || finding.evidence.partial)
        };
        let (open, short) = (
            cases.values().filter(is_open).count(),
            aiming().filter(|finding| is_short(finding)).count(),
        );
        lines.push(format!(
            "{} of {} cases are resolved to their aim. {short} of their {} checks fall short of it.",
            cases.len() - open,
            cases.len(),
            aiming().count()
        ));
    }
    lines
}

/// For a terminal: each kind of check with its resolution, every failure, and the counts.
pub fn text(validation: &Validation, thorough: bool) -> String {
    let failures = validation.with(Verdict::Failed).map(|finding| {
        format!("FAILED: {finding}").lines().map(printable).collect::<Vec<_>>().join("\n")
    });
    let parts = [tables::checks(validation, false).to_text()].into_iter().chain(failures);
    parts.chain([headlines(validation, thorough).join("\n")]).collect::<Vec<_>>().join("\n\n")
}

/// A page that works offline.
pub fn page(validation: &Validation, thorough: bool) -> Result<String> {
    let failures: Vec<String> = validation.with(Verdict::Failed).map(Finding::to_string).collect();
    let context = json!({
        "title": "Validation",
        "rate": format!("{FALSE_ALARM_RATE:e}"),
        "headlines": headlines(validation, thorough),
        "failures": failures,
        "matrices": tables::build_matrices(validation),
        "checks": tables::checks(validation, true),
        "inconclusive": tables::make_inconclusive_table(validation),
        "waivers": tables::waivers(validation),
        "sections": figures::sections(validation)?,
    });
    render(include_str!("report.html"), context)
}

/// One row for each check.
pub fn csv(validation: &Validation) -> Result<Vec<u8>> {
    let row = |finding: &Finding| {
        let evidence = &finding.evidence;
        let row = json!({
            "id": finding.id, "kind": finding.kind, "model": finding.model, "parameters": finding.parameters,
            "check": finding.check.name(), "case": finding.case, "verdict": format!("{:?}", finding.verdict).to_lowercase(),
            "p_value": evidence.p_value, "calibrated": evidence.calibrated, "expected": evidence.expected,
            "observed": evidence.observed, "resolution": evidence.resolution, "detail": evidence.detail,
            "seconds": finding.seconds,
        });
        if let Value::Object(row) = row { row } else { Map::new() }
    };
    super::csv(&validation.findings.iter().map(row).collect::<Vec<_>>())
}

fn hunt_tables(hunt: &Hunt) -> Vec<Table> {
    let tables = [tables::mutants(hunt), tables::sensitivities(hunt)];
    tables.into_iter().filter(|table| !table.rows.is_empty()).collect()
}

/// For a terminal: what caught each mutant, and how small an error each kind of check catches.
pub fn hunt_text(hunt: &Hunt) -> String {
    hunt_tables(hunt).iter().map(Table::to_text).collect::<Vec<_>>().join("\n\n")
}

/// The same as a page, with the evidence against each mutant.
pub fn hunt_page(hunt: &Hunt) -> Result<String> {
    let caught = hunt
        .mutants
        .iter()
        .filter_map(|mutant| Some((&mutant.name, mutant.caught_by.as_ref()?.to_string())));
    let context = json!({ "title": "Mutants", "tables": hunt_tables(hunt), "caught": caught.collect::<Vec<_>>() });
    render(include_str!("mutants.html"), context)
}
