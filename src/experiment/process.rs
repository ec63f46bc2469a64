//! Child processes with a timeout.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use humantime::format_duration;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};
use wait_timeout::ChildExt;

use crate::error::{Error, Result};
use crate::plugin::Node;

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// Reading the process table takes CPU time from the program that is being timed, so it is done seldom.
const IDLE_CHECKS_PER_TIMEOUT: u32 = 6;
/// A process tree that uses fewer milliseconds of CPU time than this is idle.
const MIN_ACTIVE_MILLISECONDS: u64 = 100;

/// When a child process is killed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timeout {
    /// The longest that one wait may take.
    pub total: Duration,
    /// The longest that the process and its descendants may use no CPU time.
    pub idle: Option<Duration>,
    /// The experiment's key that changes these.
    pub key: &'static str,
}

/// Reads a duration above zero, such as `"30min"`.
pub fn read_duration(node: &Node) -> Result<Duration> {
    let duration = node.as_text().and_then(|text| humantime::parse_duration(text).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or_else(|| {
        node.error(format!("expected a time above 0, such as \"90s\" or \"2h\", found {node}"))
    })
}

/// What a process that has ended wrote.
pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

/// Runs `command` to its end, with no input.
pub fn run(command: &mut Command, timeout: Timeout) -> Result<Output> {
    // Files, unlike pipes, never fill up, and a descendant that keeps one open blocks nobody.
    let mut stdout = tempfile::tempfile().map_err(Error::new)?;
    command.stdin(Stdio::null()).stdout(stdout.try_clone().map_err(Error::new)?);
    let mut process = Process::spawn(command)?;
    let status = process.wait_for_exit(timeout)?;
    Ok(Output { status, stdout: read_all(&mut stdout), stderr: read_all(&mut process.stderr) })
}

/// A process that answers lines on its standard input with lines on its standard output.
pub struct Server {
    process: Process,
    lines: Receiver<String>,
}

impl Server {
    pub fn spawn(command: &mut Command) -> Result<Self> {
        let mut process = Process::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()))?;
        let stdout = BufReader::new(process.child.stdout.take().expect("stdout is piped"));
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            let mut lines = stdout.split(b'\n').map_while(io::Result::ok);
            lines.try_for_each(|line| sender.send(String::from_utf8_lossy_owned(line)))
        });
        Ok(Self { process, lines })
    }

    /// Sends `request`, and returns the first response that `parse` accepts. Other lines are the program's own log.
    pub fn request<T>(
        &mut self,
        request: &str,
        timeout: Timeout,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<T> {
        let Self { process, lines } = self;
        // If the process has ended, its log says more than the broken pipe.
        let _ = writeln!(process.child.stdin.as_ref().expect("stdin is piped"), "{request}");
        let response = process.wait_until(timeout, |_, interval| {
            let deadline = std::time::Instant::now() + interval;
            loop {
                let remaining = deadline.checked_duration_since(std::time::Instant::now())?;
                match lines.recv_timeout(remaining).map(|line| parse(&line)) {
                    Ok(None) => {}
                    Ok(response) => return Some(response),
                    Err(RecvTimeoutError::Disconnected) => return Some(None),
                    Err(RecvTimeoutError::Timeout) => return None,
                }
            }
        })?;
        match response {
            Some(response) => Ok(response),
            None => {
                let status = process.wait_for_exit(timeout)?;
                Err(describe_failure(status, &read_all(&mut process.stderr)))
            }
        }
    }

    /// Closes its input, and gives it `timeout` to end by itself.
    pub fn shut_down(mut self, timeout: Duration) {
        drop(self.process.child.stdin.take());
        let _ = self.process.child.wait_timeout(timeout);
    }
}

/// The last line of `stderr`, which is where programs say why they stopped, or else the exit status.
pub fn describe_failure(status: ExitStatus, stderr: &str) -> Error {
    Error::new(get_last_line(stderr).unwrap_or(&format!("it printed no error ({status})")))
}

/// The last line of `log` that is not blank.
pub fn get_last_line(log: &str) -> Option<&str> {
    log.trim().lines().last()
}

/// A child process, which is killed with its descendants when this is dropped.
struct Process {
    child: Child,
    stderr: File,
}

impl Process {
    fn spawn(command: &mut Command) -> Result<Self> {
        let stderr = tempfile::tempfile().map_err(Error::new)?;
        let child = stderr.try_clone().and_then(|stderr| command.stderr(stderr).spawn());
        Ok(Self { child: child.map_err(Error::new)?, stderr })
    }

    fn wait_for_exit(&mut self, timeout: Timeout) -> Result<ExitStatus> {
        self.wait_until(timeout, |child, interval| child.wait_timeout(interval).transpose())?
            .map_err(Error::new)
    }

    /// Calls `poll`, which blocks for at most the interval that it is given, until it returns a value.
    fn wait_until<T>(
        &mut self,
        timeout: Timeout,
        mut poll: impl FnMut(&mut Child, Duration) -> Option<T>,
    ) -> Result<T> {
        // Intervals are summed, so that time during which frazil itself was suspended does not count.
        let [mut waited, mut last_check, mut last_active] = [Duration::ZERO; 3];
        let mut active_milliseconds = 0;
        let cause = loop {
            let interval = POLL_INTERVAL.min(timeout.total - waited);
            if let Some(value) = poll(&mut self.child, interval) {
                return Ok(value);
            }
            waited += interval;
            if waited >= timeout.total {
                break format!("it did not finish within {}", format_duration(timeout.total));
            }
            let Some(idle) = timeout.idle else { continue };
            if waited - last_check >= idle / IDLE_CHECKS_PER_TIMEOUT {
                last_check = waited;
                let mut milliseconds = 0;
                self.visit_tree(|process| milliseconds += process.accumulated_cpu_time());
                if milliseconds.abs_diff(active_milliseconds) >= MIN_ACTIVE_MILLISECONDS {
                    (active_milliseconds, last_active) = (milliseconds, waited);
                } else if waited - last_active >= idle {
                    break format!("it used no CPU time for {}", format_duration(idle));
                }
            }
        };
        let key = timeout.key;
        Err(Error::new(format!(
            "timed out and was killed: {cause}. If it needs longer, set `{key}`"
        )))
    }

    /// Visits the child and its descendants, since the program may be a wrapper script.
    fn visit_tree(&self, mut visit: impl FnMut(&sysinfo::Process)) {
        let Ok(mut system) = System::new() else { return };
        let refresh = ProcessRefreshKind::nothing().with_cpu().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, refresh);
        let mut pending = Vec::from_iter(system.process(Pid::from_u32(self.child.id())));
        while let Some(parent) = pending.pop() {
            let processes = system.processes().values();
            pending.extend(processes.filter(|process| process.parent() == Some(parent.pid())));
            visit(parent);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            self.visit_tree(|process| _ = process.kill());
            let _ = self.child.kill().and_then(|()| self.child.wait());
        }
    }
}

fn read_all(file: &mut File) -> String {
    let mut bytes = Vec::new();
    let _ = file.rewind().and_then(|()| file.read_to_end(&mut bytes));
    String::from_utf8_lossy_owned(bytes)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn run_script(script: &str, total_seconds: u64) -> String {
        let (total, idle) = (Duration::from_secs(total_seconds), Some(Duration::from_secs(2)));
        let timeout = Timeout { total, idle, key: "timeout" };
        let error = run(Command::new("sh").args(["-c", script]), timeout).err();
        error.expect("the script never ends").message
    }

    #[test]
    fn an_idle_process_is_killed_but_a_wrapper_of_a_busy_one_gets_the_total_time() {
        assert!(run_script("sleep 1000", 1000).contains("used no CPU time for 2s"));
        let message = run_script("sh -c 'while :; do :; done'; true", 4);
        assert!(message.contains("did not finish within 4s"), "{message}");
    }
}
