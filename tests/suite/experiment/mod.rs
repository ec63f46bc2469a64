//! `frazil run`, `report` and `compare`, as a user runs them.

mod examples;
#[cfg(unix)]
mod external;
mod reports;
mod resuming;
mod running;
mod services;
#[cfg(unix)]
mod slurm;
mod verdicts;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use serde_json::Value;

use crate::workspace::Workspace;

/// A ball on a floor under an even sky, with enough interreflection for `whitted` to miss.
const SCENE: &str = r#"
film = { width = 24, height = 16 }
camera = { from = [0, 2, 5], to = [0, 0.8, 0], fov = 40 }
materials.paint = { type = "diffuse", reflectance = [0.9, 0.8, 0.6] }
light = [{ type = "constant", radiance = 1 }]

[[shape]]
type = "sphere"
material = "paint"
transform = { translate = [0, 1, 0] }

[[shape]]
type = "mesh"
file = "floor.obj"
material = "paint"
"#;
const FLOOR: &str = "v -9 0 -9\nv -9 0 9\nv 9 0 9\nv 9 0 -9\nf 1 2 3 4\n";

const EXPERIMENT: &str = r#"
scenes = ["ball.toml"]
budget = "16spp"
repeats = 3
reference.budget = "512spp"
estimator = [{ type = "whitted" }, { type = "path", sampler.sweep = ["independent", "sobol"] }]
"#;

/// Labels that mean something to HTML, LaTeX, Markdown, spreadsheets, shells or file systems.
const HOSTILE: &str = r#"
title = '</title></script><script>document.title = "run"</script>'
budget = "8spp"
layers = true
repeats = 3
scenes = [{ file = "ball.toml", name = '../$(touch run) "&', regions.'[a]|\x^~{#' = { x = 4, y = 2, width = 12, height = 10 } }]
estimator = [{ type = "path", label = "<b>&_%" }, { type = "whitted", label = "=1+1" }, { label = "[`a`]\u0007\n*" }]
"#;

/// A folder with the scene and an experiment, whose results go to `out`.
struct Lab(Workspace);

impl std::ops::Deref for Lab {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.0
    }
}

impl Lab {
    fn new(experiment: &str) -> Self {
        Self(Workspace::with(&[
            ("ball.toml", SCENE),
            ("floor.obj", FLOOR),
            ("race.toml", experiment),
        ]))
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The files of `tests/regressions/external/{case}`.
    fn with_regression(case: &str) -> Self {
        Self(Workspace::with_regression(&format!("external/{case}")))
    }

    #[cfg(unix)]
    fn write_script(&self, name: &str, script: &str) {
        self.write(name, script);
        let executable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
        std::fs::set_permissions(self.path(name), executable).unwrap();
    }

    /// `frazil run EXPERIMENT --output out`, with the directory `bin` first on the `PATH`.
    fn run_with_mocks(&self, experiment: &str) -> Command {
        let path = format!("{}:{}", self.path("bin").display(), std::env::var("PATH").unwrap());
        let mut command = self.frazil(&["run", experiment, "--output", "out"]);
        command.env("PATH", path);
        command
    }

    fn edit(&self, name: &str, from: &str, to: &str) {
        assert!(self.read(name).contains(from));
        self.write(name, self.read(name).replace(from, to));
    }

    fn command(&self, program: impl AsRef<std::ffi::OsStr>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).args(arguments);
        command
    }

    fn frazil(&self, arguments: &[&str]) -> Command {
        self.command(env!("CARGO_BIN_EXE_frazil"), arguments)
    }

    fn runner(&self) -> Command {
        self.frazil(&["run", "race.toml", "--output", "out"])
    }

    /// Runs the experiment, and returns how many jobs and reference files that wrote.
    fn run(&self) -> (usize, usize) {
        let before = ["jobs", "references"].map(|kind| self.stored(kind));
        succeeds(&mut self.runner());
        let new = |kind, before: &BTreeMap<_, _>| {
            self.stored(kind).iter().filter(|&(path, time)| before.get(path) != Some(time)).count()
        };
        (new("jobs", &before[0]), new("references", &before[1]))
    }

    /// When each stored file of this kind was written.
    fn stored(&self, kind: &str) -> BTreeMap<PathBuf, SystemTime> {
        let files = files(&self.path("out/frazil-store").join(kind)).into_iter();
        let whole =
            files.filter(|path| !path.file_name().unwrap().to_string_lossy().starts_with('.'));
        whole
            .filter_map(|path| Some((path.clone(), path.metadata().ok()?.modified().ok()?)))
            .collect()
    }

    fn results(&self) -> Value {
        serde_json::from_str(&self.read("out/results.json")).unwrap()
    }

    /// The standing of the first estimator in each race.
    fn first_standings(&self) -> Vec<Value> {
        let standing = |race: &Value| race["regions"][0]["scores"][0]["standing"].clone();
        self.results()["races"].as_array().unwrap().iter().map(standing).collect()
    }

    /// Every metric of every estimator in the first race. At equal samples no clock affects them.
    fn errors(&self) -> Vec<f64> {
        let results = self.results();
        let scores = results["races"][0]["regions"][0]["scores"].as_array().unwrap().iter();
        let metrics = scores.flat_map(|score| score["metrics"].as_object().unwrap().values());
        metrics.map(|interval| interval["value"].as_f64().unwrap()).collect()
    }
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

/// What the command printed on stdout and then on stderr.
#[track_caller]
fn succeeds(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy_owned([output.stdout, output.stderr].concat());
    assert!(output.status.success(), "{command:?}: {text}");
    text
}

/// Its message.
#[track_caller]
fn fails(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(1), "{command:?}: {text}");
    text
}

#[track_caller]
fn mentions(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "`{part}` is not in: {text}"));
}
