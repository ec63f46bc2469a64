//! `frazil run`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::progress::Progress;
use super::report::{self, Summary};
use crate::error::Result;
use crate::experiment::record::Manifest;
use crate::experiment::{Experiment, Runner, Store, Watcher, slurm};
use crate::output::{get_relative_path, is_same_file};
use crate::plugin::Registry;
use crate::report::printable;

/// Holds the plan of a finished run and what it printed, which spares the next one the analysis.
const FINISHED: &str = "finished";
/// Holds the path from the run's directory to the experiment file that last ran there.
const EXPERIMENT_PATH: &str = "experiment";

/// Run an experiment: render references, race the estimators, and write a report
#[derive(clap::Args)]
#[command(after_help = "Examples:
  frazil run experiments/quickstart.toml
  frazil run race.toml --dry-run
  frazil run race.toml --slurm --output /shared/race")]
pub struct Arguments {
    /// The experiment's TOML file
    experiment: PathBuf,
    /// The folder for results and the report [default: results/NAME]
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// List the work that is left and its time, and write nothing
    #[arg(long, conflicts_with = "rerun")]
    dry_run: bool,
    /// Do the work as Slurm job arrays
    #[arg(long)]
    slurm: bool,
    /// Run the estimators with these labels again, or all of them. References are kept
    #[arg(long, value_name = "LABEL", num_args = 0..)]
    rerun: Option<Vec<String>>,
    #[command(flatten)]
    summary: Summary,
}

impl Watcher for Progress {
    fn advance(&self, share: f64) {
        self.set(share);
    }

    fn begin(&self, what: &str) {
        self.describe(&printable(what));
    }

    fn remark(&self, line: &str) {
        self.say(&printable(line));
    }
}

impl Arguments {
    pub fn run(self, registry: &Registry) -> Result<()> {
        let experiment = Experiment::read(&self.experiment)?;
        let directory =
            self.output.clone().unwrap_or_else(|| choose_default_directory(&self.experiment));
        let threads =
            if self.slurm { experiment.slurm.cores() } else { rayon::current_num_threads() };
        let progress = Progress::new("loading the scenes");
        let store = Store::new(&directory);
        let mut runner = Runner::new(experiment, &store, registry, threads)?;
        runner
            .plan
            .notes
            .iter()
            .for_each(|note| progress.say(&format!("note: {}", printable(note))));
        if self.dry_run {
            let forecast = forecast(&mut runner)?;
            drop(progress);
            return super::print(forecast);
        }

        let _lock = store.lock()?;
        let relative_path = get_relative_path(&self.experiment, &directory);
        if store.record(EXPERIMENT_PATH).as_ref() != Some(&relative_path) {
            store.write_record(EXPERIMENT_PATH, relative_path.to_string_lossy())?;
        }
        for path in store.list_damaged_files(&runner.plan.manifest) {
            progress.say(&format!("note: {} is damaged, and is made again", path.display()));
        }
        if let Some(labels) = &self.rerun {
            runner.plan.forget(&store, labels)?;
        }
        let earlier = store.record::<(Manifest, String, PathBuf)>(FINISHED);
        if let Some((_, text, page)) =
            earlier.filter(|(manifest, ..)| *manifest == runner.plan.manifest)
            && runner.plan.pending(&store).is_empty()
            && store.is_published()
            && !self.summary.is_wanted()
        {
            drop(progress);
            return report::print(&text, &directory.join(page));
        }
        store.remove(FINISHED)?;
        store.set_manifest(&runner.plan.manifest)?;
        if self.slurm {
            slurm::run(&runner.plan, &store, &progress)
        } else {
            runner.run(&progress)
        }?;

        progress.describe("writing the report");
        let (text, page) = report::publish(&store, &self.summary, &[self.experiment])?;
        store.write_record(
            FINISHED,
            (&runner.plan.manifest, &text, page.file_name().map(Path::new)),
        )?;
        drop(progress);
        report::print(&text, &page)
    }
}

/// `results/NAME`, or `results/NAME.2` and so on while that belongs to another experiment file which still exists.
fn choose_default_directory(experiment: &Path) -> PathBuf {
    let first = Path::new("results").join(experiment.file_stem().unwrap_or_default());
    let is_available = |directory: &PathBuf| {
        let owner = Store::new(directory).record::<PathBuf>(EXPERIMENT_PATH);
        let owner = owner.map(|owner| directory.join(owner));
        owner.is_none_or(|owner| !owner.is_file() || is_same_file(&owner, experiment))
    };
    let numbered = (2u32..).map(|number| first.with_added_extension(number.to_string()));
    std::iter::once(first.clone()).chain(numbered).find(is_available).expect("the range has no end")
}

fn forecast(runner: &mut Runner) -> Result<String> {
    let tasks = runner.forecast()?;
    let line = |&(task, seconds): &(_, f64)| {
        let time = if seconds.is_nan() { "?".to_owned() } else { format!("{seconds:.1}") };
        format!("{time:>8} s  {}\n", printable(&runner.plan.describe(task)))
    };
    let total: f64 =
        tasks.iter().map(|(_, seconds)| seconds).filter(|seconds| seconds.is_finite()).sum();
    let total = humantime::format_duration(Duration::from_secs(total.ceil() as u64));
    Ok(format!(
        "{}{} tasks, about {total} on this machine",
        tasks.iter().map(line).collect::<String>(),
        tasks.len()
    ))
}
