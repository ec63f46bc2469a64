//! The command line: one file a command, each with its `Arguments` and their `run`.

mod compare;
mod completions;
mod convert;
mod info;
mod init;
mod job;
mod list;
pub mod progress;
mod render;
mod report;
mod run;
mod scene;
mod schema;
mod task;
mod trace;
mod validate;

use std::io::Write;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::error::{Error, Result};
use crate::plugin::Registry;

/// A physically validated testbed for light inside and through things.
#[derive(Parser)]
#[command(
    name = "frazil",
    version,
    after_help = "Examples:
  frazil init demo && frazil run demo/experiments/quickstart.toml
  frazil render demo/scenes/ice-cubes.toml --time 5s --output ice.png
  frazil render mitsuba/scene.xml --spp 64
  frazil list material"
)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
    /// How many threads to use [default: one a core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    threads: Option<u16>,
}

#[derive(Subcommand)]
enum Command {
    Render(render::Arguments),
    Run(run::Arguments),
    Report(report::Arguments),
    #[command(hide = true)]
    Task(task::Arguments),
    Trace(trace::Arguments),
    Compare(compare::Arguments),
    Info(info::Arguments),
    List(list::Arguments),
    Convert(convert::Arguments),
    Init(init::Arguments),
    Schema(schema::Arguments),
    Completions(completions::Arguments),
    Validate(validate::Arguments),
}

/// Runs the command that the process was started with, using the models of `registry`.
pub fn main(registry: Registry) -> ExitCode {
    match CommandLine::parse().run(&registry) {
        Ok(exit_code) => exit_code,
        Err(error) => {
            note(format_args!("error: {error}"));
            ExitCode::FAILURE
        }
    }
}

impl CommandLine {
    fn run(self, registry: &Registry) -> Result<ExitCode> {
        if let Some(threads) = self.threads {
            rayon::ThreadPoolBuilder::new()
                .num_threads(threads.into())
                .build_global()
                .map_err(Error::new)?;
        }
        match self.command {
            Command::Run(arguments) => arguments.run(registry),
            Command::Report(arguments) => arguments.run(),
            Command::Task(arguments) => arguments.run(registry),
            Command::Compare(arguments) => arguments.run(),
            Command::Completions(arguments) => arguments.run(),
            Command::Convert(arguments) => arguments.run(registry),
            Command::Init(arguments) => arguments.run(registry),
            Command::Schema(arguments) => arguments.run(registry),
            Command::Info(arguments) => arguments.run(registry),
            Command::List(arguments) => arguments.run(registry),
            Command::Render(arguments) => return arguments.run(registry),
            Command::Trace(arguments) => arguments.run(registry),
            Command::Validate(arguments) => arguments.run(registry),
        }
        .map(|()| ExitCode::SUCCESS)
    }
}

/// Prints a result and a line end on stdout. A reader that has left, as `head` does, is no failure.
fn print(text: impl std::fmt::Display) -> Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Error::new(format!("cannot write the result: {error}")))
        }
        _ => Ok(()),
    }
}

/// Prints a remark on stderr, if anyone is listening.
fn note(text: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "{text}");
}
