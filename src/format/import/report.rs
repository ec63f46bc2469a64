//! Everything that stands between a foreign scene and its image, gathered so as to be listed at once.

use std::cell::RefCell;
use std::fmt::Display;
use std::rc::Rc;

use indexmap::IndexMap;

use crate::error::{Error, Origin, Result};
use crate::format::Lacking;

/// A shared list of findings. A reader that adds one carries on with a stand-in value.
#[derive(Clone, Default)]
pub struct Report(Rc<RefCell<IndexMap<Finding, Vec<Origin>>>>);

#[derive(PartialEq, Eq, Hash)]
enum Finding {
    Fault(String),
    Lack { problem: String, instead: String },
    Remark(String),
}

impl Report {
    /// A mistake in the file.
    pub fn fault(&self, origin: &Origin, cause: impl Display) {
        self.add(Finding::Fault(cause.to_string()), origin);
    }

    /// The value of `result`, or nothing and a fault.
    pub fn keep<T>(&self, origin: &Origin, result: Result<T>) -> Option<T> {
        result
            .map_err(|error| self.fault(error.origin.as_ref().unwrap_or(origin), error.message))
            .ok()
    }

    /// A feature that frazil lacks, and what stands in for it on request.
    pub fn lacks(&self, origin: &Origin, feature: impl Display, instead: impl Display) {
        self.unusable(origin, format_args!("{feature} is not supported"), instead);
    }

    /// As [`Self::lacks`], with the whole sentence given.
    pub fn unusable(&self, origin: &Origin, problem: impl Display, instead: impl Display) {
        self.add(
            Finding::Lack { problem: problem.to_string(), instead: instead.to_string() },
            origin,
        );
    }

    /// Something that the user should know, which does not stop the render.
    pub fn remark(&self, origin: &Origin, remark: impl Display) {
        self.add(Finding::Remark(remark.to_string()), origin);
    }

    fn add(&self, finding: Finding, origin: &Origin) {
        self.0.borrow_mut().entry(finding).or_default().push(origin.clone());
    }

    /// The notes for the user, or one error that lists every problem.
    pub fn conclude(&self, lacking: Lacking) -> Result<Vec<String>> {
        let mut findings: Vec<_> = self.0.take().into_iter().collect();
        findings.sort_by_key(|(_, origins)| (origins[0].file.clone(), origins[0].line));
        let (mut notes, mut errors, mut hint) = (Vec::new(), Vec::new(), "");
        for (finding, mut origins) in findings {
            origins.dedup();
            let at = |text: &str| origins[0].error(format!("{text}{}", elsewhere(&origins)));
            match (finding, lacking) {
                (Finding::Fault(cause), _) => errors.push(at(&cause)),
                (Finding::Remark(remark), _) => notes.push(at(&remark).to_string()),
                (Finding::Lack { problem, instead }, Lacking::Approximate) => {
                    notes.push(at(&format!("{problem}; {instead}")).to_string());
                }
                (Finding::Lack { problem, .. }, Lacking::Refuse) => {
                    errors.push(at(&problem));
                    hint =
                        "\n`--approximate` substitutes the nearest model for what is not supported";
                }
            }
        }
        let Some((first, others)) = errors.split_first() else { return Ok(notes) };
        let others: String = others.iter().map(|error| format!("\n       {error}")).collect();
        Err(Error {
            origin: first.origin.clone(),
            message: format!("{}{others}{hint}", first.message),
        })
    }
}

/// The other places of a finding that repeats.
fn elsewhere(origins: &[Origin]) -> String {
    const SHOWN: usize = 8;
    let place = |origin: &Origin| match origin.line {
        Some(line) if origin.file == origins[0].file => format!("line {line}"),
        _ => origin.to_string(),
    };
    let mut places: Vec<String> = origins[1..].iter().take(SHOWN).map(place).collect();
    if origins.len() > 1 + SHOWN {
        places.push(format!("and {} more", origins.len() - 1 - SHOWN));
    }
    if places.is_empty() { String::new() } else { format!(" (also at {})", places.join(", ")) }
}
