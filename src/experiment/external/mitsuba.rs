//! Mitsuba 3, driven through `mitsuba.py`.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use indexmap::IndexMap;
use serde_json::json;

use super::curve::{Curve, Invocation, TimeoutPolicy};
use crate::error::Result;
use crate::experiment::process::{self, Server, describe_failure};
use crate::experiment::record::Point;

/// How long Python gets to exit after its last render.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Settings {
    pub variant: String,
    /// The values of the scene's `$` parameters.
    pub parameters: IndexMap<String, String>,
}

pub fn query_version(python: &Path, timeouts: TimeoutPolicy) -> Result<String> {
    let script = "import importlib.metadata as m; print('Mitsuba', m.version('mitsuba'))";
    let timeout = timeouts.get_timeout(Some(0.0));
    let output = process::run(Command::new(python).args(["-c", script]), timeout)?;
    output.status.success().ok_or_else(|| describe_failure(output.status, &output.stderr))?;
    Ok(output.stdout.trim().to_owned())
}

pub fn render(invocation: &Invocation, settings: &Settings) -> Result<Curve> {
    let arguments = json!({
        "scene": invocation.scene.to_string_lossy(), "output": invocation.output.to_string_lossy(),
        "variant": settings.variant, "parameters": settings.parameters, "threads": invocation.threads,
    });
    let mut command = Command::new(invocation.program);
    command.args(["-c", include_str!("mitsuba.py"), &arguments.to_string()]);
    let mut server = Server::spawn(&mut command)?;
    let curve = invocation.render_curve(|samples, timeout| {
        server.request(&format!("{samples} {}", invocation.seed), timeout, parse_response)
    })?;
    server.shut_down(SHUTDOWN_TIMEOUT);
    Ok(curve)
}

fn parse_response(line: &str) -> Option<Point> {
    let (seconds, samples) = line.trim().strip_prefix("seconds ")?.split_once(" samples ")?;
    Some(Point { samples: samples.parse().ok()?, seconds: seconds.parse().ok()? })
}
