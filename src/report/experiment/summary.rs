//! A report as Markdown.

use super::{Part, Section, machines, reference, setting};
use crate::experiment::Analysis;
use crate::report::markdown;

/// The verdicts, tables and main figures of every race.
pub(super) fn text(analysis: &Analysis, sections: &[Section]) -> String {
    let warning = |text: &String| format!("**Warning:** {}", markdown(text));
    let mut blocks =
        vec![format!("# {}", markdown(&analysis.title)), markdown(analysis.description.trim())];
    blocks.extend(analysis.warnings.iter().map(warning));
    for Section { race, stem, work, parts, .. } in sections {
        blocks.push(format!("## {}", markdown(&race.name)));
        let machines = Vec::from_iter(machines(race)).join("; ");
        blocks.push(markdown(&format!(
            "{} {} Timed with {machines}.",
            setting(race),
            reference(analysis, race)
        )));
        blocks.extend(race.warnings.iter().map(warning));
        blocks
            .push(format!("![The estimators beside the reference](figures/{stem}-comparison.svg)"));
        blocks.push(format!("![Error against time](figures/{stem}-time.svg)"));
        for Part { region, tables, .. } in parts {
            blocks.push(format!("### {}", markdown(&region.name)));
            blocks.push(
                region
                    .verdicts
                    .iter()
                    .map(|verdict| format!("- {}\n", markdown(verdict)))
                    .collect(),
            );
            blocks.extend(tables.iter().map(|(_, table)| table.to_markdown()));
        }
        blocks.extend(["### Work".to_owned(), work.to_markdown()]);
    }
    blocks.push("Brackets hold 95% intervals.".to_owned());
    blocks
        .iter()
        .filter(|block| !block.is_empty())
        .map(|block| block.trim_end())
        .collect::<Vec<_>>()
        .join("\n\n")
        + "\n"
}
