//! The progress bar of every long command.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const STEPS: u64 = 100_000;

/// A bar on stderr with the time left. It draws nothing unless stderr is a terminal, and clears
/// itself when dropped.
pub struct Progress(ProgressBar);

impl Progress {
    /// An empty bar with a `message` beside it.
    pub fn new(message: &str) -> Self {
        let style = ProgressStyle::with_template(
            "{bar:28.cyan/blue} {percent:>3}%  {eta:>3} left  {wide_msg}",
        )
        .expect("the template is well formed")
        .progress_chars("━╸─");
        let bar = ProgressBar::new(STEPS).with_style(style).with_finish(ProgressFinish::AndClear);
        bar.set_message(message.to_owned());
        bar.enable_steady_tick(Duration::from_millis(500));
        Self(bar)
    }

    /// Sets the share of the work that is done, from 0 to 1.
    pub fn set(&self, share: f64) {
        self.0.set_position((share.clamp(0.0, 1.0) * STEPS as f64) as u64);
    }

    /// Names what is being done now.
    pub fn describe(&self, message: &str) {
        self.0.set_message(message.to_owned());
    }

    /// Removes the bar from the terminal for good.
    pub fn clear(&self) {
        self.0.finish_and_clear();
    }

    /// Prints a line to stderr above the bar, also when there is no terminal.
    pub fn say(&self, line: &str) {
        self.0.suspend(|| super::note(line));
    }
}
