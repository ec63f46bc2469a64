//! `render`, `info` and `list`, as a user runs them.

use std::process::Stdio;

use serde_json::json;

use crate::workspace::Workspace;

/// A convex diffuse body in uniform light shows exactly its albedo.
const WALL: &str = "samples = 3
film = { width = 6, height = 4 }
camera = { from = [0, 0, 2], to = [0, 0, 0] }
shape = [{ type = 'box', material = { reflectance = [0.25, 0.5, 1] } }]
light = [{ type = 'constant', radiance = 2 }]";

fn wall() -> Workspace {
    Workspace::with(&[("scenes/wall.toml", WALL)])
}

#[test]
fn a_render_is_linear_and_records_how_it_was_made() {
    let workspace = wall();
    let [stdout, stderr] = workspace
        .run("render scenes/wall.toml --spp 512 --seed 7 --set integrator.sampler=stratified");
    assert!(
        stdout.starts_with("wall.exr: 6 x 4, 512 spp") && !stderr.contains('\u{1b}'),
        "{stdout}{stderr}"
    );
    let info = workspace.info("wall.exr");
    for (mean, expected) in info["mean"].as_array().unwrap().iter().zip([0.5, 1.0, 2.0]) {
        approx::assert_relative_eq!(mean.as_f64().unwrap(), expected, max_relative = 0.01);
    }
    let header = &info["header"];
    assert_eq!(
        [&header["seed"], &header["samples"], &header["frazil_version"]],
        ["7", "512", env!("CARGO_PKG_VERSION")]
    );
    assert!(header["settings"].as_str().unwrap().contains("stratified"));
    assert!(header["seconds"].as_str().unwrap().parse::<f64>().unwrap() > 0.0);
}

#[test]
fn the_image_depends_on_the_seed_but_not_on_threads() {
    let workspace = wall();
    let render =
        |options| workspace.render(&format!("scenes/wall.toml --set camera.fov=140 {options}"));
    assert_eq!(render("--threads 1"), render("--threads 3"));
    assert_ne!(render("--seed 1"), render("--seed 2"));
}

#[test]
fn a_timed_render_is_the_render_of_its_sample_count() {
    let workspace = wall();
    let timed = workspace.render("scenes/wall.toml --time 20ms");
    let samples = workspace.info("render.exr")["header"]["samples"].as_str().unwrap().to_owned();
    assert_eq!(timed, workspace.render(&format!("scenes/wall.toml --spp {samples}")));
}

#[test]
fn a_render_replaces_no_input_and_no_file_that_it_was_not_told_to() {
    let workspace = wall();
    workspace.run("render scenes/wall.toml -o new/sky.exr -o new/sky.PNG");
    workspace.write("sky.toml", "light = [{ type = 'environment', image = 'new/sky.exr' }]");
    workspace.fails("render sky.toml -o new/../new/sky.exr", &["the scene reads this file"]);
    workspace.write("wall.exr", "a photograph");
    workspace.fails("render scenes/wall.toml", &["wall.exr exists", "--output"]);
    workspace.fails("render scenes/wall.toml --time 1h -o wall.exr/a.exr", &["cannot write"]);
    workspace.fails("render scenes/wall.toml --time 1h -o a.pgn", &["did you mean `png`"]);
    assert_eq!(std::fs::read(workspace.path("wall.exr")).unwrap(), b"a photograph");
    assert_eq!(std::fs::read_dir(workspace.path("new")).unwrap().count(), 2);
}

#[test]
fn info_counts_triangles_before_repair_in_the_users_space() {
    let workspace = Workspace::with(&[
        ("cup.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3"),
        (
            "a.toml",
            "shape = [{ type = 'mesh', file = 'cup.obj', interior = 'ice', transform = { translate = [100, 0, 0] } }]",
        ),
    ]);
    for (file, x) in [("cup.obj", 0.0), ("a.toml", 100.0)] {
        let info = workspace.info(file);
        assert_eq!(
            (&info["triangles"], &info["bounds"]),
            (&json!(3), &json!([[x, 0.0, 0.0], [x + 1.0, 1.0, 1.0]]))
        );
    }
}

#[test]
fn list_shows_parameters_and_defaults() {
    let workspace = wall();
    let [everything, _] = workspace.run("list");
    assert!(
        frazil::Registry::builtin()
            .entries()
            .iter()
            .all(|entry| everything.contains(&format!("  {}: ", entry.name)))
    );
    let [one, _] = workspace.run("list rough-plastic");
    assert!(
        one.contains("alpha = 0.1 ")
            && one.contains(r#""ggx" or "beckmann""#)
            && !one.contains("sphere"),
        "{one}"
    );
    workspace.fails("list materail", &["did you mean `material`"]);
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = wall().command("list").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

/// `script` gives the command a terminal, without which nothing is coloured anyway.
#[cfg(target_os = "linux")]
#[test]
fn a_terminal_gets_colour_unless_no_color_is_set() {
    let workspace = wall();
    let is_coloured = |arguments: &str, no_color: bool| {
        let mut terminal = std::process::Command::new("script");
        terminal.args(["--quiet", "--command", &format!("\"$FRAZIL\" {arguments}"), "/dev/null"]);
        terminal
            .current_dir(workspace.path(""))
            .env_clear()
            .envs(no_color.then_some(("NO_COLOR", "1")));
        let variables = [("TERM", "xterm"), ("FRAZIL", env!("CARGO_BIN_EXE_frazil"))];
        let output = String::from_utf8(terminal.envs(variables).output().unwrap().stdout).unwrap();
        assert!(!output.is_empty());
        // Other escapes move the cursor.
        let sets_style = |code: &str| {
            code.trim_start_matches(|at: char| at.is_ascii_digit() || at == ';').starts_with('m')
        };
        output.split("\u{1b}[").skip(1).any(sets_style)
    };
    for arguments in ["--help", "render --spp 0", "render scenes/wall.toml -o a.exr"] {
        assert!(is_coloured(arguments, false) && !is_coloured(arguments, true), "{arguments}");
    }
}

#[test]
fn a_trace_explains_the_very_samples_of_a_render() {
    let scene = "film = { width = 6, height = 4 }
        camera = { from = [0, 0, 3], to = [0, 0, 0], fov = 20 }
        materials.chalk.reflectance = 0.8
        shape = [{ type = 'sphere', interior = 'ice' }, { type = 'sphere', radius = 0.6, material = 'chalk' },
            { type = 'sphere', center = [1, 2, 3], radius = 0.9, emission = 30 }]";
    let workspace = Workspace::with(&[("ice.toml", scene)]);
    let numbers = |line: &str| -> Vec<f32> {
        let list = line.split(['[', ']']).nth(1).unwrap();
        list.split(", ").map(|number| number.parse().unwrap()).collect()
    };
    for estimator in ["path", "auto", "guided"] {
        let job = format!("ice.toml --integrator {estimator} --spp 200 --seed 4");
        let [output, _] = workspace.run(&format!("trace {job} --pixel 3,1 --paths 4"));
        let rendered = workspace.render(&job).get(3, 1)[0];
        approx::assert_relative_eq!(numbers(&output)[0], rendered, max_relative = 1e-3);
        assert!(output.contains("shape 1 (chalk) at"), "{output}");

        let samples: Vec<&str> = output.split("\nsample ").skip(1).collect();
        assert!(samples.len() == 4 && samples.is_sorted_by(|a, b| numbers(a)[1] >= numbers(b)[1]));
        for sample in samples {
            let finds = sample.lines().filter(|line| line.contains(" + "));
            let found: f32 = finds.map(|line| numbers(line)[0]).sum();
            approx::assert_relative_eq!(found, numbers(sample)[0], max_relative = 2e-3);
        }
    }
    workspace.fails("trace ice.toml --pixel 6,0", &["6,0", "6 x 4"]);
}
