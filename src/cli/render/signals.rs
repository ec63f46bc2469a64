//! SIGINT and SIGTERM as a request to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::error::{Error, Result};

/// Records the signals that would otherwise end the process.
#[derive(Default)]
pub struct StopSignals {
    received: Arc<AtomicUsize>,
    is_fatal: Arc<AtomicBool>,
}

impl StopSignals {
    /// Installs the handlers for the rest of the process.
    pub fn install() -> Result<Self> {
        let signals = Self::default();
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_default(signal, signals.is_fatal.clone())
                .and_then(|_| {
                    flag::register_usize(signal, signals.received.clone(), signal as usize)
                })
                .map_err(|error| Error::new(format!("cannot handle signal {signal}: {error}")))?;
        }
        Ok(signals)
    }

    /// If a signal has arrived, the exit code that shells give to it: 128 plus its number.
    pub fn get_exit_code(&self) -> Option<u8> {
        let signal = self.received.load(Ordering::SeqCst);
        (signal != 0).then_some(128 + signal as u8)
    }

    /// Lets the next signal end the process at once.
    pub fn make_fatal(&self) {
        self.is_fatal.store(true, Ordering::SeqCst);
    }
}
