//! Running a render so that a signal, a kill or a failed output loses as little as possible.

use std::ops::ControlFlow;
use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use super::checkpoints::Checkpoints;
use super::outputs::{Outputs, Snapshot};
use super::signals::StopSignals;
use crate::cli::note;
use crate::cli::progress::Progress;
use crate::error::Result;
use crate::render::{Budget, CheckpointFile, CheckpointTimer, Render};

const SIGNAL_POLL_INTERVAL: Duration = Duration::from_millis(100);
/// How long the current pass gets to end after a signal. Signals within this time count as one, since `timeout` sends two.
const GRACE_PERIOD: Duration = Duration::from_secs(2);

/// What can be written while a slow pass is still running.
struct Fallback {
    snapshot: Snapshot,
    checkpoint: Option<(CheckpointFile, u32)>,
}

/// Renders `budget`, or until a signal arrives, and writes the outputs.
pub fn render_and_write(
    mut render: Render,
    budget: Budget,
    outputs: &Outputs,
    mut checkpoints: Checkpoints,
) -> Result<ExitCode> {
    let early_notes = render.notes();
    early_notes.iter().for_each(|text| note(format_args!("note: {text}")));
    let signals = StopSignals::install()?;
    let progress = Progress::new(&outputs.scene_path.to_string_lossy());
    let create_fallback = |render: &Render, checkpoints: &Checkpoints| Fallback {
        snapshot: Snapshot::of(render),
        checkpoint: checkpoints.saved.clone(),
    };
    let fallback =
        Mutex::new((render.samples() > 0).then(|| create_fallback(&render, &checkpoints)));

    std::thread::scope(|scope| {
        let (_running, finished) = mpsc::channel();
        scope.spawn(|| watch_signals(&signals, finished, &fallback, outputs, &progress));
        let mut timer = CheckpointTimer::start(&render);
        let (mut batch_start, mut has_warned) = (render.seconds(), false);
        render.run(budget, |render| {
            progress.set(render.share(budget));
            let mut fallback = fallback.lock().expect("the watcher does not panic");
            *fallback = None;
            if signals.get_exit_code().is_some() {
                return ControlFlow::Break(());
            }
            if render.share(budget) < 1.0 {
                if let Some(Err(error)) = timer.save_if_due(|| checkpoints.save(render, budget))
                    && !std::mem::replace(&mut has_warned, true)
                {
                    progress.say(&format!("note: rendering on without a checkpoint: {error}"));
                }
                if render.seconds() - batch_start > GRACE_PERIOD.as_secs_f64() {
                    *fallback = Some(create_fallback(render, &checkpoints));
                }
            }
            batch_start = render.seconds();
            ControlFlow::Continue(())
        });
    });
    drop((progress, fallback));
    let late_notes = render.notes().into_iter().filter(|text| !early_notes.contains(text));
    late_notes.for_each(|text| note(format_args!("note: {text}")));

    // The image comes first: it is small, and a scheduler follows SIGTERM with SIGKILL.
    let exit_code = signals.get_exit_code().filter(|_| render.share(budget) < 1.0);
    let written = outputs.write(&Snapshot::of(&render));
    if exit_code.is_none() && written.is_ok() {
        return checkpoints.remove().map(|()| ExitCode::SUCCESS);
    }
    if let Err(error) = checkpoints.save(&render, budget) {
        note(format_args!("note: the last checkpoint is lost: {error}"));
    }
    if exit_code.is_some() && written.is_ok() {
        note(describe_interruption(render.samples()));
    }
    checkpoints.saved.iter().for_each(|saved| note(describe_checkpoint(saved)));
    written.map(|()| exit_code.map_or(ExitCode::SUCCESS, ExitCode::from))
}

/// Runs until the sender of `finished` is dropped. If a pass outlasts the grace period after a signal, it writes the
/// image of the pass before, and ends the process if that pass has a checkpoint.
fn watch_signals(
    signals: &StopSignals,
    finished: Receiver<()>,
    fallback: &Mutex<Option<Fallback>>,
    outputs: &Outputs,
    progress: &Progress,
) {
    let is_running_after = |time| finished.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
    let exit_code = loop {
        if !is_running_after(SIGNAL_POLL_INTERVAL) {
            return;
        }
        if let Some(exit_code) = signals.get_exit_code() {
            break exit_code;
        }
    };
    if !is_running_after(GRACE_PERIOD) {
        return;
    }
    progress.clear();
    // The lock is held while writing, so that the render cannot end and write the same files.
    let fallback = fallback.lock().expect("the render does not panic while it holds the lock");
    if let Some(Fallback { snapshot, checkpoint }) = &*fallback
        && outputs.write(snapshot).is_ok()
    {
        note(describe_interruption(snapshot.samples));
        if let Some(saved) = checkpoint.as_ref().filter(|saved| saved.1 == snapshot.samples) {
            note(describe_checkpoint(saved));
            std::process::exit(exit_code.into());
        }
    }
    signals.make_fatal();
    note("interrupted: finishing the current pass to save it. Interrupt again to discard it");
}

fn describe_interruption(samples: u32) -> String {
    format!("interrupted: wrote the image so far, with {samples} spp")
}

fn describe_checkpoint((file, samples): &(CheckpointFile, u32)) -> String {
    format!("note: {} holds {samples} spp: add --resume to continue from there", file.0.display())
}
