//! An interrupted render keeps its work, and resumes to the same bits.

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use frazil::image::{Encoding, Image};
use frazil::render::{CheckpointFile, CheckpointHeader, RenderIdentity};
use frazil::{Budget, Registry, Render, Scene, Setup};

use crate::workspace::Workspace;

/// It has a caustic, a medium and a filter that shares samples, so that every part of the state is used.
const SCENE: &str = "film = { width = 12, height = 8, filter = 'gaussian' }
camera = { from = [0, 1, 4], to = [0, 0, 0] }
light = [{ type = 'constant', radiance = 0.2 }, { type = 'point', position = [1, 3, 1], intensity = 9 }]
shape = [
  { type = 'sphere', radius = 0.7, interior = { ior = 1.31, medium.sigma_t = 1 } },
  { type = 'sphere', radius = 9, center = [0, -10, 0] },
]";
const JOB: &str = "a.toml --integrator path --seed 3";

fn list_checkpoints(workspace: &Workspace) -> Vec<PathBuf> {
    let paths = workspace.path("").read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension() == Some("checkpoint".as_ref())).collect()
}

/// Starts a long render, and returns once it has written a checkpoint.
fn start_render(workspace: &Workspace, arguments: &str) -> Child {
    let mut command = workspace.command(&format!("render {arguments} --threads 1"));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    while list_checkpoints(workspace).is_empty() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(20));
    }
    child
}

/// Signals `child`, and returns its exit code and its stderr.
fn send_signal(child: Child, signal: &str) -> (Option<i32>, String) {
    let script = format!("kill -s {signal} {}", child.id());
    assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
    let output = child.wait_with_output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

fn read_image(workspace: &Workspace, name: &str) -> (Image, u32) {
    let samples = workspace.info(name)["header"]["samples"].as_str().unwrap().parse().unwrap();
    (Image::read(&workspace.path(name), Encoding::Color).unwrap(), samples)
}

#[test]
fn a_signal_writes_the_image_so_far_and_the_render_resumes_to_the_same_bits() {
    for (signal, budget, expected_code) in
        [("INT", "--spp 4000000000", 130), ("TERM", "--time 1h", 143)]
    {
        let workspace = Workspace::with(&[("a.toml", SCENE)]);
        let (code, stderr) =
            send_signal(start_render(&workspace, &format!("{JOB} {budget}")), signal);
        let (partial, samples) = read_image(&workspace, "a.exr");
        assert_eq!(code, Some(expected_code));
        assert!(
            stderr.contains(&format!("interrupted: wrote the image so far, with {samples} spp"))
        );
        assert_eq!(partial, workspace.render(&format!("{JOB} --spp {samples}")));

        let longer = format!("{JOB} --spp {}", samples + 99);
        let [_, stderr] = workspace.run(&format!("render {longer} --resume"));
        assert!(stderr.contains(&format!("resuming at {samples} spp")), "{stderr}");
        assert_eq!(read_image(&workspace, "a.exr"), (workspace.render(&longer), samples + 99));
        assert_eq!(list_checkpoints(&workspace), [] as [PathBuf; 0]);
    }
}

#[test]
fn the_checkpoint_of_a_killed_render_serves_that_render_alone_and_outlives_others() {
    let workspace = Workspace::with(&[("a.toml", SCENE)]);
    send_signal(start_render(&workspace, &format!("{JOB} --time 1h -o render.exr")), "KILL");
    let file = CheckpointFile(workspace.path("render.exr.checkpoint"));
    let (bytes, samples) = (std::fs::read(&file.0).unwrap(), file.read_header().unwrap().samples);

    let resume = "render --resume --time 1ms -o render.exr";
    for (job, expected) in [
        (format!("{JOB} --set camera.fov=20"), "different scene"),
        (format!("{JOB} --set integrator.sampler=independent"), "different estimator settings"),
        ("a.toml --integrator path".to_owned(), "different seed, 3"),
    ] {
        workspace.fails(&format!("{resume} {job}"), &["render.exr.checkpoint", expected]);
    }
    workspace.fails(&format!("render {JOB} --resume --spp 1 -o render.exr"), &["more than 1spp"]);
    // Bytes after its end make it another build.
    let script = format!(r#"cp "$0" other && echo >> other && ./other {resume} {JOB}"#);
    let mut shell = Command::new("sh");
    shell.current_dir(workspace.path("")).args(["-c", &script, env!("CARGO_BIN_EXE_frazil")]);
    assert!(String::from_utf8_lossy(&shell.output().unwrap().stderr).contains("different build"));

    let [_, stderr] = workspace.run(&format!("render {JOB} --spp 1 -o render.exr"));
    assert!(stderr.contains("render.exr.checkpoint is kept"), "{stderr}");
    assert!(std::fs::read(&file.0).unwrap() == bytes);

    let mut damaged = bytes.clone();
    damaged[bytes.len() / 2] ^= 1;
    workspace.write("render.exr.checkpoint", damaged);
    workspace.fails(&format!("{resume} {JOB}"), &["damaged"]);

    // The time that it has had counts towards a time budget.
    workspace.write("render.exr.checkpoint", bytes);
    workspace.run(&format!("{resume} {JOB}"));
    let resumed = read_image(&workspace, "render.exr");
    assert_eq!(resumed, (workspace.render(&format!("{JOB} --spp {samples}")), samples));
}

#[test]
fn a_finished_render_survives_the_failure_of_every_output() {
    let workspace = Workspace::with(&[("a.toml", SCENE)]);
    let child = start_render(&workspace, &format!("{JOB} --time 4s -o lost.exr"));
    std::fs::create_dir(workspace.path("lost.exr")).unwrap();
    let output = child.wait_with_output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(
        output.status.code() == Some(1) && stderr.contains("lost.exr: cannot write"),
        "{stderr}"
    );
    let rescued = stderr.split(' ').find(|word| word.contains("frazil-rescued-")).unwrap();
    let (image, samples) = read_image(&workspace, rescued.rsplit('/').next().unwrap());

    std::fs::remove_dir(workspace.path("lost.exr")).unwrap();
    workspace.run(&format!("render {JOB} --resume --spp {samples} -o lost.exr"));
    assert_eq!(read_image(&workspace, "lost.exr").0, image);
}

#[test]
fn one_failed_output_leaves_the_others() {
    let workspace = Workspace::with(&[("a.toml", SCENE)]);
    let outputs = "-o first.png -o second.png -o third.exr";
    let child = start_render(&workspace, &format!("{JOB} --time 1h {outputs}"));
    std::fs::create_dir(workspace.path("first.png")).unwrap();
    let (code, stderr) = send_signal(child, "INT");
    assert!(code == Some(1) && stderr.contains("first.png: cannot write"), "{stderr}");
    assert!(workspace.path("second.png").is_file() && read_image(&workspace, "third.exr").1 > 0);
}

#[test]
fn every_estimator_and_allocator_resumes_from_a_file_to_the_same_bits() {
    let (registry, workspace) = (Registry::builtin(), Workspace::with(&[]));
    let scene = Scene::from_toml(SCENE, &registry).unwrap();
    let file = CheckpointFile(workspace.path("a.checkpoint"));
    let list_names = |kind| {
        registry.entries().iter().filter(move |entry| entry.kind == kind).map(|entry| entry.name)
    };
    let mut estimators: Vec<_> =
        list_names("estimator").map(|name| format!("type = '{name}'")).collect();
    estimators.push("type = 'guided', splitting = true".into());
    for estimator in &estimators {
        let allocators = list_names("allocator").map(|name| format!(", allocator = '{name}'"));
        for allocator in allocators.chain([String::new()]) {
            let settings = format!("{{ {estimator}{allocator} }}");
            let setup = Setup::from_toml(&settings, &registry).unwrap();
            let mut render = match Render::new(&scene, &setup, 1) {
                Err(error) if error.message.contains("`uniform` allocator") => continue,
                render => render.unwrap(),
            };
            let budget = Budget::Samples(36);
            let expected = Render::new(&scene, &setup, 1).unwrap().finish(budget);
            // Before and after learning starts, within the pilot, at a power of two, and within a plan.
            for samples in [1, 10, 16, 21] {
                render.finish(Budget::Samples(samples));
                let identity = RenderIdentity::new(&scene, &setup, 1, blake3::hash(b""));
                file.write(&CheckpointHeader { identity, budget, samples }, &render).unwrap();
                render = Render::resume(&scene, &setup, file.read_state().unwrap()).unwrap();
            }
            assert!(render.finish(budget) == expected, "{settings}");
        }
    }
}
