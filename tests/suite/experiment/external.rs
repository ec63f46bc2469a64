//! Races with other renderers, played by mocks. `services.rs` has those with the real Mitsuba.

use frazil::experiment::{Experiment, Runner, Store};
use frazil::{Budget, Registry, Render, Scene, Setup};

use super::*;

/// The pbrt regression case. The mock's images are frazil's own renders of the scene, for each seed and sample count.
fn create_pbrt_race() -> Lab {
    use exr::prelude::*;

    let (lab, registry) = (Lab::with_regression("pbrt-race"), Registry::builtin());
    lab.write_script("bin/pbrt", include_str!("pbrt.py"));
    std::fs::create_dir(lab.path("bin/images")).unwrap();
    let description = frazil::format::load(&lab.path("plain.pbrt"), &[]).unwrap();
    let scene = Scene::build(&description.root, &registry).unwrap();
    let setup = Setup::from_toml("{ type = 'path', sampler = 'independent' }", &registry).unwrap();
    for seed in [1, 2, 3, 7] {
        let mut render = Render::new(&scene, &setup, seed).unwrap();
        for samples in [1, 2, 4, 8] {
            let pixels = render.finish(Budget::Samples(samples));
            let channels = SpecificChannels::rgb(|Vec2(x, y)| {
                <(f32, f32, f32)>::from(pixels.get(x, y).to_array())
            });
            let mut image = Image::from_channels((32, 32), channels);
            image.layer_data.attributes.other.extend([
                ("renderTimeSeconds".into(), AttributeValue::F32(2.5)),
                ("samplesPerPixel".into(), AttributeValue::I32(samples as i32)),
            ]);
            image.write().to_file(lab.path(&format!("bin/images/{samples}-{seed}.exr"))).unwrap();
        }
    }
    // One point keeps the number of processes small.
    for experiment in ["plain.toml", "seed.toml"] {
        lab.edit(experiment, "repeats = 3", "repeats = 3\npoints = 1");
    }
    lab
}

#[test]
fn a_seed_in_a_pbrt_file_or_its_includes_leaves_the_repeats_independent() {
    let lab = create_pbrt_race();
    let run = |experiment| {
        let printed = succeeds(&mut lab.run_with_mocks(experiment));
        assert!(!printed.contains("is biased") && !printed.contains("the same image"), "{printed}");
        lab.errors()
    };
    let expected_errors = run("plain.toml");
    assert_eq!(run("seed.toml"), expected_errors);

    let sampler = r#"Sampler "independent" "integer seed" 7"#;
    let scene = lab.read("seed.pbrt").replace(sampler, "Include \"parts/outer.pbrt\"");
    lab.write("scenes/seed.pbrt", scene + "Shape \"plymesh\" \"string filename\" \"mesh.ply\"");
    lab.write("scenes/mesh.ply", "");
    lab.write("scenes/parts/outer.pbrt", "Option \"integer seed\" 7 Include \"parts/inner.pbrt\"");
    lab.write(
        "scenes/parts/inner.pbrt",
        "Sampler \"independent\"\n\"integer  seed\" [ # fixed\n7 ]",
    );
    lab.edit("seed.toml", "type = \"pbrt\"", "type = \"pbrt\"\nscene = \"scenes/seed.pbrt\"");
    assert_eq!(run("seed.toml"), expected_errors);
}

#[test]
fn identical_repeats_are_reported_and_give_no_bias_verdict() {
    let lab = create_pbrt_race();
    lab.edit("bin/pbrt", "{seeds[-1]}", "7");
    // Against a brighter truth its error is far beyond any noise.
    for radiance in [1, 2] {
        let truth = format!("file = \"plain.pbrt\"\ntruth.set.light.0.radiance = {radiance}");
        lab.write("race.toml", lab.read("plain.toml").replace("file = \"plain.pbrt\"", &truth));
        let printed = succeeds(&mut lab.run_with_mocks("race.toml"));
        mentions(&printed, &["All repeats of pbrt gave the same image"]);
        assert_eq!(lab.first_standings(), ["converging"], "{printed}");
    }
}

#[test]
fn pbrt_reports_its_own_time_and_sample_count() {
    let lab = create_pbrt_race();
    lab.edit("plain.pbrt", "independent", "zsobol");
    lab.edit("plain.toml", "8 spp", "12 spp");
    succeeds(&mut lab.run_with_mocks("plain.toml"));
    let entry = &lab.results()["races"][0]["entries"][0];
    assert_eq!([&entry["seconds"]["value"], &entry["samples"]["value"]], [2.5, 8.0]);
    mentions(&lab.read("out/report.html"), &["took 8 spp for a budget of 12"]);

    std::fs::remove_file(lab.path("bin/pbrt")).unwrap();
    lab.edit("plain.toml", "type = \"pbrt\"", "type = \"pbrt\"\nprogram = \"bin/pbrt\"");
    mentions(&fails(&mut lab.run_with_mocks("plain.toml")), &["not installed"]);
}

#[test]
fn a_file_that_only_pbrt_reads_is_part_of_its_jobs_and_the_timeout_is_not() {
    let lab = create_pbrt_race();
    lab.write("own.pbrt", lab.read("plain.pbrt") + "Include \"more.pbrt\"");
    lab.write("more.pbrt", "Shape \"plymesh\" \"string filename\" \"mesh.ply\"");
    lab.edit(
        "plain.toml",
        "type = \"pbrt\"",
        "type = \"pbrt\"\nscene = \"own.pbrt\"\ntimeout = \"1h\"",
    );
    let mut expected_count = 3;
    for (file, content, new_jobs) in
        [("mesh.ply", "1", 3), ("mesh.ply", "2", 3), ("a.png", "output", 0)]
    {
        lab.write(file, content);
        lab.edit("plain.toml", "timeout = \"1", "timeout = \"11");
        succeeds(&mut lab.run_with_mocks("plain.toml"));
        expected_count += new_jobs;
        assert_eq!(lab.stored("jobs").len(), expected_count, "{file}");
    }

    lab.edit("bin/pbrt", "shutil.copy", "Path('mesh.ply').write_text('3')\nshutil.copy");
    mentions(&fails(&mut lab.run_with_mocks("plain.toml")), &["changed during the run"]);
}

/// The Mitsuba regression case, with a `python3` that tells its version and otherwise runs `script`.
fn create_mitsuba_race(script: &str) -> Lab {
    let lab = Lab::with_regression("mitsuba-race");
    let version = "case $2 in import*) echo Mitsuba 3; exit;; esac";
    lab.write_script("bin/python3", &format!("#!/bin/sh\n{version}\n{script}\n"));
    lab
}

#[test]
fn a_file_that_only_mitsuba_reads_is_part_of_its_jobs() {
    let lab = create_mitsuba_race("");
    lab.write(
        "own.xml",
        r#"<scene><path value="data"/><include filename="$sampler.xml"/></scene>"#,
    );
    lab.write("data/ldsampler.xml", r#"<shape><string name="filename" value="mesh.ply"/></shape>"#);
    lab.edit("race8.toml", "type = \"mitsuba\"", "type = \"mitsuba\"\nscene = \"own.xml\"");
    let [first, same, changed] = ["1", "1", "2"].map(|content| {
        lab.write("data/mesh.ply", content);
        mentions(&fails(&mut lab.run_with_mocks("race8.toml")), &["printed no error"]);
        let manifest = Store::new(&lab.path("out")).manifest().unwrap();
        manifest.unwrap().races[0].entries[0].jobs.clone()
    });
    assert!(first == same && first != changed);
}

#[cfg(target_os = "linux")]
#[test]
fn a_renderer_that_hangs_is_killed_with_its_children_after_the_timeout() {
    let script = "sleep 1000 & echo $! > child; wait";
    let (mitsuba, pbrt) = (create_mitsuba_race(script), Lab::with_regression("pbrt-race"));
    pbrt.write_script("bin/pbrt", &format!("#!/bin/sh\n{script}"));
    for (lab, experiment) in [(mitsuba, "race8.toml"), (pbrt, "plain.toml")] {
        let text =
            lab.read(experiment).replacen("[[estimator]]", "[[estimator]]\ntimeout = '2s'", 1);
        lab.write(experiment, text);
        mentions(&fails(&mut lab.run_with_mocks(experiment)), &["timed out", "2s", "`timeout`"]);
        // A process that has ended has no command line. One that was not killed ends the test by the loop's limit.
        let command_line = format!("/proc/{}/cmdline", lab.read("child").trim());
        let has_ended = |_| {
            std::thread::sleep(std::time::Duration::from_millis(20));
            std::fs::read(&command_line).unwrap_or_default().is_empty()
        };
        assert!((0..3000).any(has_ended));

        lab.edit(experiment, "'2s'", "2");
        mentions(&fails(&mut lab.run_with_mocks(experiment)), &[experiment, "expected a time"]);
    }
}

#[test]
fn default_labels_hold_no_file_paths_and_stay_distinct() {
    let lab = create_mitsuba_race("");
    for copy in ["a/scene.xml", "b/box.xml", "c/box.xml"] {
        lab.write(copy, lab.read("scene.xml"));
    }
    lab.write(
        "race.toml",
        r#"scenes = [{ name = "race", file.sweep = ["b/box.xml", "c/box.xml"] }]
        budget = "1spp"
        repeats = 1
        estimator = [
            { type = "mitsuba", python.sweep = ["bin/python3", "./bin/python3"], timeout = "1h" },
            { type = "path", scene.sweep = ["a/scene.xml", "b/box.xml", "c/box.xml"] },
        ]"#,
    );
    let (experiment, store) =
        (Experiment::read(&lab.path("race.toml")), Store::new(&lab.path("out")));
    let runner = Runner::new(experiment.unwrap(), &store, &Registry::builtin(), 1).unwrap();
    let races = &runner.plan.manifest.races;
    assert_eq!([&races[0].name, &races[1].name], ["race file=box", "race file=box (2)"]);
    let labels = ["mitsuba", "mitsuba (2)", "path scene=a", "path scene=box", "path scene=box (2)"];
    assert_eq!(Vec::from_iter(races[0].entries.iter().map(|entry| &entry.label)), labels);
}
