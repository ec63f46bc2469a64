//! A scratch folder in which to run the `frazil` command.

use std::path::PathBuf;

use frazil::image::{Encoding, Image};
use frazil::math::Rgb;

pub struct Workspace(tempfile::TempDir);

impl Workspace {
    pub fn with(files: &[(&str, &str)]) -> Self {
        // Its name would trip a shell, or a pattern of Slurm's.
        let workspace = Self(tempfile::Builder::new().prefix("frazil 100%a '").tempdir().unwrap());
        files.iter().for_each(|(name, text)| workspace.write(name, text));
        workspace
    }

    /// A workspace with a copy of `tests/scenes`.
    pub fn with_samples() -> Self {
        let workspace = Self::with(&[]);
        workspace.copy_files("scenes");
        let pixels =
            Image::from_fn(4, 4, |x, y| Rgb::new(0.1 + x as f32 / 4.0, 0.1 + y as f32 / 4.0, 0.3));
        pixels.write(&workspace.path("ramp.png"), &[]).unwrap();
        workspace
    }

    /// A workspace with a copy of the files in `tests/regressions/{case}`.
    pub fn with_regression(case: &str) -> Self {
        let workspace = Self::with(&[]);
        workspace.copy_files(&format!("regressions/{case}"));
        workspace
    }

    /// Copies the files of `tests/{directory}`, without its subdirectories.
    fn copy_files(&self, directory: &str) {
        let source = format!("{}/tests/{directory}", env!("CARGO_MANIFEST_DIR"));
        for file in std::fs::read_dir(source).unwrap().flatten() {
            if file.path().is_file() {
                self.write(file.file_name().to_str().unwrap(), std::fs::read(file.path()).unwrap());
            }
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    /// `arguments` are separated by spaces.
    pub fn command(&self, arguments: &str) -> std::process::Command {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_frazil"));
        command.current_dir(self.0.path()).args(arguments.split(' '));
        command
    }

    /// The stdout and stderr of a command that must succeed.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> [String; 2] {
        let assert = assert_cmd::Command::from(self.command(arguments)).assert().success();
        let output = assert.get_output();
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8(bytes.clone()).unwrap())
    }

    /// Asserts that a command fails with one message that holds every part of `expected`.
    #[track_caller]
    pub fn fails(&self, arguments: &str, expected: &[&str]) {
        let output = self.command(arguments).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(matches!(output.status.code(), Some(1 | 2)), "{arguments}: {message}");
        assert!(output.stdout.is_empty() && message.matches("error:").count() == 1, "{message}");
        assert!(expected.iter().all(|part| message.contains(part)), "{expected:?}: {message}");
    }

    #[track_caller]
    pub fn render(&self, arguments: &str) -> Image {
        self.run(&format!("render {arguments} --output render.exr"));
        Image::read(&self.path("render.exr"), Encoding::Color).unwrap()
    }

    #[track_caller]
    pub fn info(&self, arguments: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(&format!("info {arguments} --json"))[0]).unwrap()
    }
}

/// The greatest relative difference between the means of two images over a grid of `blocks` by `blocks`.
pub fn block_difference(one: &Image, other: &Image, blocks: usize) -> f32 {
    assert_eq!((one.width, one.height), (other.width, other.height));
    let mut sums = vec![[Rgb::ZERO; 2]; blocks * blocks];
    for (x, y) in (0..one.height).flat_map(|y| (0..one.width).map(move |x| (x, y))) {
        let [first, second] = &mut sums[y * blocks / one.height * blocks + x * blocks / one.width];
        (*first, *second) = (*first + one.get(x, y), *second + other.get(x, y));
    }
    let difference = |[first, second]: &[Rgb; 2]| {
        (*first - *second).map(f32::abs).max_channel() / second.max_channel().max(1e-9)
    };
    sums.iter().map(difference).fold(0.0, f32::max)
}
