//! Other renderers as estimators.

mod curve;
mod mitsuba;
mod pbrt;

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::json;

use super::key;
use super::process::read_duration;
use super::record::{Claim, Job, JobRecord, Machine};
use super::scenes::Source;
use crate::error::{Error, Origin, Result};
use crate::format::{PbrtScan, list_mitsuba_files};
use crate::plugin::{Node, extension};
use crate::render::Budget;
use curve::TimeoutPolicy;

/// The keys of another renderer that say where it is installed.
pub const PROGRAM_KEYS: [&str; 2] = ["python", "program"];
/// The key of another renderer that limits each render's time. It has no effect on results.
pub const TIMEOUT_KEY: &str = "timeout";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MitsubaKeys {
    #[serde(rename = "type")]
    _type: String,
    python: Option<String>,
    variant: Option<String>,
    #[serde(default)]
    parameters: IndexMap<String, Node>,
    timeout: Option<Node>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PbrtKeys {
    #[serde(rename = "type")]
    _type: String,
    program: Option<String>,
    timeout: Option<Node>,
}

enum Renderer {
    Mitsuba(mitsuba::Settings),
    Pbrt,
}

/// Another renderer and the scene file that it is given.
pub struct External {
    renderer: Renderer,
    program: PathBuf,
    scene: PathBuf,
    timeouts: TimeoutPolicy,
    origin: Origin,
}

impl External {
    /// The renderer that `node` names, if it is not frazil.
    pub fn from_node(node: &Node, scene: &Source) -> Result<Option<Self>> {
        let (renderer, program, timeout, format) = match node.get("type").and_then(Node::as_text) {
            Some("mitsuba") => {
                let MitsubaKeys { python, variant, parameters, timeout, .. } = node.read()?;
                // A change with no dot may be a `$` parameter, which Mitsuba sets too, or else refuses.
                let changes = scene.changes().map(|(key, value)| (key, value)).chain(&parameters);
                let settings = mitsuba::Settings {
                    variant: variant.unwrap_or("scalar_rgb".into()),
                    parameters: changes
                        .map(|(key, value)| (key.clone(), value.unquoted()))
                        .collect(),
                };
                (Renderer::Mitsuba(settings), python.unwrap_or("python3".into()), timeout, "xml")
            }
            Some("pbrt") => {
                let PbrtKeys { program, timeout, .. } = node.read()?;
                (Renderer::Pbrt, program.unwrap_or("pbrt".into()), timeout, "pbrt")
            }
            _ => return Ok(None),
        };
        if extension(&scene.file) != format {
            return Err(
                node.error(format!("this renderer needs a .{format} scene: name one with `scene`"))
            );
        }
        if let Some((key, value)) =
            scene.changes().find(|(key, _)| format != "xml" || key.contains('.'))
        {
            return Err(
                value.error(format!("another renderer cannot follow the change to `{key}`"))
            );
        }
        let directory = node.origin.file.parent().filter(|_| program.contains('/'));
        Ok(Some(Self {
            renderer,
            program: directory.unwrap_or(Path::new("")).join(program),
            scene: scene.file.clone(),
            timeouts: TimeoutPolicy(timeout.as_ref().map(read_duration).transpose()?),
            origin: node.origin.clone(),
        }))
    }

    /// Stands for the renderer's version, its parameters, every file of its scene, and the truth with `truth_key`.
    /// Fails if the renderer is not installed.
    pub fn compute_scene_key(&self, truth_key: &str) -> Result<String> {
        let (files, parameters) = match &self.renderer {
            Renderer::Mitsuba(mitsuba::Settings { parameters, .. }) => {
                (list_mitsuba_files(&self.scene, parameters)?, Some(parameters))
            }
            Renderer::Pbrt => (Vec::from_iter(PbrtScan::new(&self.scene)?.files), None),
        };
        let file_keys: Vec<_> =
            files.iter().map(|file| key::of_file(file)).collect::<Result<_>>()?;
        Ok(key::of(json!([self.query_version()?, file_keys, parameters, truth_key])))
    }

    fn query_version(&self) -> Result<String> {
        match self.renderer {
            Renderer::Mitsuba(_) => mitsuba::query_version(&self.program, self.timeouts),
            Renderer::Pbrt => pbrt::query_version(&self.program),
        }
        .map_err(|error| self.add_context(error))
    }

    /// Renders an image for each of `stops`.
    pub fn render(&self, seed: u64, stops: &[Budget], machine: &Machine) -> Result<Job> {
        let (points, images): (Vec<_>, _) = (self.render_curve(seed, stops, machine.threads))
            .map_err(|error| self.add_context(error))?
            .into_iter()
            .unzip();
        let version = self.query_version()?;
        let record = JobRecord {
            seed,
            points,
            load_seconds: 0.0,
            work: IndexMap::new(),
            claim: Claim::External,
            is_batched: None,
            notes: Vec::new(),
            machine: Machine { version, build: String::new(), ..machine.clone() },
        };
        Ok(Job { record, images, extra: Vec::new() })
    }

    fn render_curve(&self, seed: u64, stops: &[Budget], threads: usize) -> Result<curve::Curve> {
        let directory = tempfile::tempdir().map_err(Error::new)?;
        let output = directory.path().join("frazil-output.exr");
        let invocation = curve::Invocation {
            program: &self.program,
            scene: &self.scene,
            output: &output,
            // pbrt's seed is a signed 32-bit integer.
            seed: (seed % (1 << 31)) as u32,
            threads,
            stops,
            timeouts: self.timeouts,
        };
        match &self.renderer {
            Renderer::Mitsuba(settings) => mitsuba::render(&invocation, settings),
            Renderer::Pbrt => pbrt::render(&invocation),
        }
    }

    fn add_context(&self, cause: Error) -> Error {
        self.origin.error(format!("cannot render with `{}`: {cause}", self.program.display()))
    }
}
