//! `frazil validate`.

use std::path::PathBuf;

use super::progress::Progress;
use crate::error::{Result, require};
use crate::output::write_each;
use crate::plugin::Registry;
use crate::report::validation as report;
use crate::validate::{Options, Verdict, hunt, validate};

/// Check every registered model against exact answers and its own claims
#[derive(clap::Args)]
#[command(after_help = "Examples:
  frazil validate
  frazil validate rough-dielectric furnace --thorough
  frazil validate --mutants")]
pub struct Arguments {
    /// Run only the checks that match all these words: a model, a kind of model or check, a case or an id
    filter: Vec<String>,
    /// The folder for the report
    #[arg(long, short, value_name = "DIR", default_value = "results/validation")]
    output: PathBuf,
    /// Seeds every check
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    /// Take more samples, to resolve 0.1% in furnaces and 1% in exact cases
    #[arg(long)]
    thorough: bool,
    /// Check deliberately broken models instead, and fail if one passes
    #[arg(long)]
    mutants: bool,
}

impl Arguments {
    pub fn run(self, registry: &Registry) -> Result<()> {
        let options = Options { filter: self.filter, seed: self.seed, thorough: self.thorough };
        let progress = Progress::new("validating");
        let advance = |share| progress.set(share);
        let (text, files, outcome) = if self.mutants {
            let hunt = hunt(registry, &options, true, advance)?;
            let survivors = hunt.mutants.iter().filter(|mutant| mutant.caught_by.is_none()).count();
            let files = vec![("mutants.html", report::hunt_page(&hunt)?.into_bytes())];
            (
                report::hunt_text(&hunt),
                files,
                require(survivors == 0, format_args!("{survivors} of the mutants survived")),
            )
        } else {
            let validation = validate(registry, &options, advance)?;
            let failures = validation.with(Verdict::Failed).count();
            let page = report::page(&validation, self.thorough)?.into_bytes();
            let files = vec![("validation.html", page), ("checks.csv", report::csv(&validation)?)];
            (
                report::text(&validation, self.thorough),
                files,
                require(failures == 0, format_args!("{failures} of the checks failed")),
            )
        };
        drop(progress);
        // Neither failure may lose the other copy of the results.
        let printed = super::print(text);
        write_each(files.iter().map(|(name, bytes)| (self.output.join(name), bytes)))
            .and(printed)?;
        super::print(format_args!("report: {}", self.output.join(files[0].0).display()))?;
        outcome
    }
}
