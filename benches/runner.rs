//! What `frazil render`, `run`, `report` and `compare` cost besides rendering, and what `validate` takes.
//! Each figure needs a whole run, so most are measured once.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use frazil::image::Image;
use frazil::math::Rgb;
use serde_json::Value;

const SCENE: &str = r#"
film = { width = 128, height = 128 }
camera = { from = [0, 0, 8], to = [0, 0, 0], fov = 40 }
light = [{ type = "constant", radiance = 1 }]
shape = [{ type = "sphere" }]
"#;

const SHORT_JOBS: &str = r#"
scenes = ["ball.toml"]
budget = "1s"
reference.budget = "4s"
estimator = [{ type = "path", sampler.sweep = ["independent", "sobol"] }]
"#;

/// 4 scenes x 50 estimators x 5 repeats, whose results take 1.2 GB.
const MANY_JOBS: &str = r#"
scenes = [{ file = "ball.toml", set.light.0.radiance.sweep = [0.5, 1, 1.5, 2] }]
budget = "32spp"

[[estimator]]
type = "path"
sampler.sweep = ["independent", "sobol"]
glints.sweep = [25, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24]
"#;

const LARGE_IMAGE: &str = r#"
scenes = ["ball.toml"]
set.film = { width = 2048, height = 2048 }
budget = "1spp"
repeats = 2
reference = { budget = "2spp", estimator = "whitted" }
estimator = ["whitted"]
"#;

fn seconds(folder: &Path, arguments: &[&str]) -> f64 {
    let start = Instant::now();
    let mut command = Command::new(env!("CARGO_BIN_EXE_frazil"));
    assert!(
        command
            .current_dir(folder)
            .args(arguments)
            .stdout(Stdio::null())
            .status()
            .unwrap()
            .success()
    );
    start.elapsed().as_secs_f64()
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for (name, text) in [
        ("ball.toml", SCENE),
        ("short.toml", SHORT_JOBS),
        ("many.toml", MANY_JOBS),
        ("large.toml", LARGE_IMAGE),
    ] {
        std::fs::write(folder.join(name), text).unwrap();
    }

    let small =
        ["render", "ball.toml", "--spp", "1", "--set", "film = { width = 64, height = 64 }"];
    let quickest = (0..10).map(|_| seconds(folder, &small)).fold(f64::INFINITY, f64::min);
    println!("start to exit at one sample: {:.0} ms", 1e3 * quickest);
    println!("validation: {:.0} s", seconds(folder, &["validate"]));

    let total = seconds(folder, &["run", "short.toml"]);
    let results = std::fs::read(folder.join("results/short/results.json")).unwrap();
    let race = &serde_json::from_slice::<Value>(&results).unwrap()["races"][0];
    let jobs = race["entries"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| 5.0 * entry["seconds"]["value"].as_f64().unwrap());
    let rendering = jobs.sum::<f64>() + race["reference"]["seconds"].as_f64().unwrap();
    println!("added to jobs of 1 s, with the report: {:.1}%", 100.0 * (total / rendering - 1.0));

    seconds(folder, &["run", "many.toml"]);
    println!("recognising 1,000 finished jobs: {:.2} s", seconds(folder, &["run", "many.toml"]));
    println!("building their report: {:.1} s", seconds(folder, &["report", "results/many"]));

    seconds(folder, &["run", "large.toml"]);
    println!(
        "the report of two jobs at 2048 x 2048: {:.1} s",
        seconds(folder, &["report", "results/large"])
    );

    for side in [64, 512, 4096] {
        let [first, second] = [3, 5].map(|step| {
            Image::from_fn(side, side, |x, y| Rgb::splat(((x * y + step * x) % 251) as f32 / 251.0))
        });
        for (image, name) in [(first, "image.exr"), (second, "image.png")] {
            let start = Instant::now();
            image.write(&folder.join(name), &[]).unwrap();
            println!("writing {name} at {side} x {side}: {:.3} s", start.elapsed().as_secs_f64());
        }
        let time = seconds(folder, &["compare", "image.png", "image.exr", "--output", "maps"]);
        println!("comparing them, with error maps: {time:.3} s");
    }
}
