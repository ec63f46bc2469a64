//! `frazil report`.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::experiment::{Store, analyse};
use crate::output::{resolve_destination, would_replace, write_each};
use crate::report::experiment::{self as report, File};

/// Rebuild a report from the stored results of a run
#[derive(clap::Args)]
#[command(after_help = "Examples:
  frazil report results/quickstart
  frazil report results/quickstart --summary reports/quickstart")]
pub struct Arguments {
    /// The run's folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    summary: Summary,
}

#[derive(clap::Args)]
pub struct Summary {
    /// Also copy summary.md, its figures and results.csv to this folder, replacing those there
    #[arg(long, value_name = "DIR")]
    summary: Option<PathBuf>,
}

impl Summary {
    pub fn is_wanted(&self) -> bool {
        self.summary.is_some()
    }
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let store = Store::new(&self.folder);
        let manifest = store.manifest()?.ok_or_else(|| {
            Error::in_file(&self.folder, "this is not the folder of a `frazil run`")
        })?;
        let _lock = store.lock()?;
        for path in store.list_damaged_files(&manifest) {
            super::note(format_args!(
                "note: {} is damaged, and is left out: `frazil run` makes it again",
                path.display()
            ));
        }
        store.check_report_memory(&manifest)?;
        let (text, page) = publish(&store, &self.summary, &[])?;
        print(&text, &page)
    }
}

/// Writes the report of a locked store, and replaces none of `inputs`. Returns the rankings as text, and the page's path.
pub fn publish(store: &Store, summary: &Summary, inputs: &[PathBuf]) -> Result<(String, PathBuf)> {
    let analysis = analyse(store)?;
    let files = report::files(&analysis)?;
    let mut paths = store.publish(&files)?;
    for ((name, _), path) in
        files.iter().zip(&paths).filter(|((name, _), path)| !path.ends_with(name))
    {
        super::note(format_args!(
            "{name} is not as frazil wrote it, and is kept: the new one is {}",
            path.display()
        ));
    }
    if let Some(directory) = &summary.summary {
        write_summary(store, directory, &files, inputs)?;
    }
    Ok((report::text(&analysis), paths.swap_remove(0)))
}

fn write_summary(
    store: &Store,
    directory: &Path,
    files: &[File],
    inputs: &[PathBuf],
) -> Result<()> {
    let store_directory = store.path("").canonicalize().map_err(Error::new)?;
    let mut copies = Vec::new();
    for (name, bytes) in report::summary(files) {
        let path = directory.join(name);
        // The run's own directory has the file already, and the user may have edited it.
        if would_replace(&path, &store.folder().join(name)) {
            continue;
        }
        let destination =
            resolve_destination(&path).and_then(|destination| destination.canonicalize());
        if destination.is_ok_and(|destination| destination.starts_with(&store_directory))
            || inputs.iter().any(|input| would_replace(&path, input))
        {
            return Err(Error::in_file(path, "cannot write: the report is made from this file"));
        }
        copies.push((path, bytes));
    }
    write_each(copies)
}

pub fn print(text: &str, page: &Path) -> Result<()> {
    super::print(format_args!("{text}\n\nreport: {}", page.display()))
}
