//! What an experiment file can ask for.

use super::*;

#[test]
fn a_race_ranks_the_converging_and_shows_the_bias() {
    let lab = Lab::new(EXPERIMENT);
    let printed = succeeds(&mut lab.runner());
    mentions(&printed, &["whitted is biased", "as efficient as", "report.html"]);
    let results = lab.results();
    let (entries, whole) = (&results["races"][0]["entries"], &results["races"][0]["regions"][0]);
    let figure = |entry: usize, name: &str| whole["scores"][entry][name]["value"].as_f64().unwrap();
    assert_eq!(whole["order"][2], 0);
    assert!(figure(0, "brightness") < 0.95 && (figure(1, "brightness") - 1.0).abs() < 0.02);
    assert!(figure(0, "bias_squared") > 10.0 * figure(1, "bias_squared").abs());
    assert!((figure(1, "slope") + 1.0).abs() < 0.15, "{}", figure(1, "slope"));
    assert!(figure(2, "variance") < figure(1, "variance"));
    assert_eq!(entries[1]["samples"]["value"], 16.0);
    assert!(entries[1]["rays_per_second"]["value"].as_f64().unwrap() > 0.0);
}

#[test]
fn sweeps_regions_and_truths_shape_the_races() {
    let lab = Lab::new(
        r#"
        budget.sweep = ["16spp", "10ms"]
        repeats = 3
        trim = 0.1
        reference.budget = "256spp"
        regions.sky = { x = 0, y = 0, width = 4, height = 1 }
        scenes = [
            { file = "ball.toml", set.light.0.radiance.sweep = [1, 2] },
            { file = "ball.toml", name = "dim", budget = "8spp", truth.set.light.0.radiance = 4 },
        ]
        estimator = [{ type = "path" }, { label = "twin", set.light.0.radiance = 4, only = ["dim"] }]"#,
    );
    assert_eq!(lab.run(), (18, 6));
    let results = lab.results();
    let races = results["races"].as_array().unwrap();
    assert_eq!(races[1]["name"], "ball budget=16spp radiance=2");
    let green = |race: usize| races[race]["regions"][1]["true_color"][1]["value"].as_f64().unwrap();
    approx::assert_relative_eq!(green(1), 2.0 * green(0), max_relative = 0.05);
    let scores = &races[4]["regions"][0]["scores"];
    assert_eq!([&scores[0]["standing"], &scores[1]["standing"]], ["biased", "converging"]);
    approx::assert_relative_eq!(
        scores[0]["brightness"]["value"].as_f64().unwrap(),
        0.25,
        max_relative = 0.03
    );
    assert!(
        scores[1]["trimmed_error"]["value"].as_f64()
            < scores[1]["metrics"]["relmse"]["value"].as_f64()
    );
}

/// The lamp's light cannot reach the floor by way of glass that lies under the floor.
#[test]
fn light_that_an_estimator_misses_is_called_bias_only_where_it_shows() {
    let lab = Lab::new(
        r#"scenes = [{ file = "lamp.toml", set.shape.1.transform.translate.sweep = [[0, 0, -2], [0, 0, 1]] }]
        budget = "16spp"
        reference.budget = "512spp"
        reference.estimator = "bdpt"
        estimator = [{ type = "path" }]"#,
    );
    lab.write(
        "lamp.toml",
        r#"film = { width = 16, height = 16 }
        camera = { from = [0, -4, 1], to = [0, 0, 0], up = [0, 0, 1], fov = 10 }
        light = [{ type = "point", position = [0, 0, 2], intensity = 10 }]
        shape = [{ type = "quad" }, { type = "sphere", radius = 0.3, interior = "glass" }]"#,
    );
    mentions(&succeeds(&mut lab.runner()), &["path may be biased", "path is biased", "blind to"]);
    assert_eq!(lab.first_standings(), ["doubtful", "biased"]);
}

/// One repeat allows no test, so only the scene's word can show the bias.
#[test]
fn a_shortcut_is_biased_against_a_truth_that_does_not_take_it() {
    let lab = Lab::new(
        r#"budget = "4spp"
        repeats = 1
        reference.budget = "256spp"
        scenes = [
            { file = "ball.toml", name = "shared", set.materials.paint.shadows = false },
            { file = "ball.toml", name = "own" },
        ]
        estimator = [{ type = "path", set.materials.paint.shadows = false }]"#,
    );
    mentions(&succeeds(&mut lab.runner()), &["biased by a shortcut"]);
    assert_eq!(lab.first_standings(), ["converging", "biased"]);
}

/// A convex grey ball under an even sky of 1 shows its reflectance, all of it after one scattering.
#[test]
fn layers_and_counters_say_where_light_and_time_go() {
    let lab = Lab::new(
        r#"scenes = ["convex.toml"]
        budget = "64spp"
        repeats = 1
        layers = true
        regions.ball = { x = 6, y = 6, width = 4, height = 4 }
        regions.sky = { x = 0, y = 0, width = 1, height = 1 }
        estimator = [{ type = "path", branches = 1 }]"#,
    );
    lab.write(
        "convex.toml",
        r#"film = { width = 16, height = 16 }
        camera = { from = [0, 0, 4], to = [0, 0, 0], fov = 40 }
        light = [{ type = "constant", radiance = 1 }]
        shape = [{ type = "sphere" }, { type = "sphere", transform.scale = 0.5 }]"#,
    );
    lab.run();
    let race = &lab.results()["races"][0];
    let layers = |region: usize| race["regions"][region]["scores"][0]["layers"].clone();
    let share = |region, name: &str| layers(region)[name].as_f64().unwrap();
    assert_eq!(layers(0).as_object().unwrap().len(), 4, "{}", layers(0));
    assert_eq!(
        [share(2, "depth 0"), share(2, "hitting lights"), share(1, "depth 0")],
        [1.0, 1.0, 0.0]
    );
    approx::assert_relative_eq!(share(1, "depth 1"), 1.0, epsilon = 0.03);
    let techniques = [share(1, "hitting lights"), share(1, "sampling lights")];
    assert!(techniques.iter().all(|share| *share > 0.01));
    approx::assert_relative_eq!(techniques[0] + techniques[1], share(1, "depth 1"), epsilon = 1e-5);

    let work = |name: &str| race["entries"][0]["work_per_sample"][name]["value"].as_f64().unwrap();
    assert!(work("box_tests") > work("rays") && (0.3..1.0).contains(&work("bsdf_calls")));
}

#[test]
fn a_reference_made_with_photons_is_labelled_and_its_bias_measured() {
    let bias = |radius_scale: u32| {
        let lab = Lab::new(&format!(
            r#"scenes = ["ball.toml"]
            budget = "4spp"
            repeats = 2
            reference = {{ budget = "32spp", estimator = {{ type = "auto", radius_scale = {radius_scale} }} }}
            set.light = [{{ type = "directional" }}]
            set.materials.glass.type = "dielectric"
            set.shape.0 = {{ material = "glass", interior.ior = 1.5 }}
            estimator = [{{ type = "path" }}]"#
        ));
        assert_eq!(lab.run(), (2, 4));
        mentions(&lab.read("out/report.html"), &["consistent, not unbiased", "Halving its radius"]);
        lab.results()["races"][0]["regions"][0]["reference_bias"].as_f64().unwrap()
    };
    let [narrow, wide] = [1, 8].map(bias);
    assert!(wide > 2.0 * narrow, "{narrow} {wide}");
}

#[cfg(target_os = "linux")]
#[test]
fn adaptive_sampling_shows_its_map_and_replays_in_another_build() {
    let lab = Lab::new(
        r#"scenes = ["ball.toml"]
        budget.sweep = ["128spp", "30ms"]
        repeats = 2
        estimator = [{ type = "path", allocator.sweep = ["adaptive", "classic"] }]"#,
    );
    lab.run();
    mentions(&lab.read("out/report.html"), &["<option>samples a pixel</option>"]);

    // Bytes after its end make it another program that does the same.
    let script = r#"cp "$0" other && echo >> other"#;
    succeeds(&mut lab.command("sh", &["-c", script, env!("CARGO_BIN_EXE_frazil")]));
    let before = lab.stored("jobs");
    let printed = succeeds(&mut lab.command(lab.path("other"), &["run", "race.toml", "-o", "out"]));
    // On a loaded machine, a replay with the same result may differ in speed. Its two jobs then run again.
    let [kept_count, retimed_count] =
        ["is unchanged", "has the same result"].map(|text| printed.matches(text).count());
    assert_eq!(kept_count + retimed_count, 4, "{printed}");
    assert!(kept_count >= 2, "jobs of 30 ms are too short to differ in speed: {printed}");
    let after = lab.stored("jobs");
    let kept_jobs = before.iter().filter(|(job, time)| after.get(*job) == Some(time));
    assert_eq!((kept_jobs.count(), after.len()), (2 * kept_count, 8));
}

#[test]
fn a_dry_run_lists_the_jobs_in_turns_and_writes_nothing() {
    let lab = Lab::new(&EXPERIMENT.replace("16spp", "10s").replace("512spp", "4s"));
    let printed = succeeds(lab.runner().arg("--dry-run"));
    let lines: Vec<_> = printed.lines().collect();
    mentions(lines[2], &["10.0 s", "whitted, seed 1"]);
    mentions(lines[5], &["independent, seed 2"]);
    mentions(lines[11], &["11 tasks, about 1m 34s"]);
    assert!(!lab.path("out").exists());
}

#[test]
fn a_mistake_is_named_before_any_work() {
    let mistakes = [
        ("repeats", "repeat", "race.toml:4: unknown key `repeat`: did you mean `repeats`"),
        ("repeats = 3", "repeats = 0", "race.toml:4"),
        ("repeats = 3", "repeats = 4000000000", "limit"),
        ("repeats = 3", "regions.a = { x = 20, y = 0, width = 9, height = 1 }", "24 x 16"),
        ("repeats = 3", "metric = 'flip'", "squared error"),
        ("repeats = 3", "set.film.widht = 8", "`width`"),
        ("budget = \"16spp\"", "", "`budget` is missing"),
        ("\"16spp\"", "\"16\"", "race.toml:3"),
        ("ball.toml", "bal.toml", "did you mean `ball.toml`"),
        ("\"sobol\"", "\"sobel\"", "did you mean `sobol`"),
        ("\"sobol\"", "\"independent\"", "set `label`"),
        ("\"whitted\"", "\"whitted\", only = ['bell']", "did you mean `ball`"),
        ("\"whitted\"", "\"whitted\", set.film.width = 8", "its truth has"),
        ("\"whitted\"", "\"mitsuba\"", ".xml"),
    ];
    for (from, to, message) in mistakes {
        let lab = Lab::new(&EXPERIMENT.replace(from, to));
        mentions(&fails(&mut lab.runner()), &[message]);
        assert!(!lab.path("out").exists());
    }
}

/// The reference here is not exact, so only another scene gives a reason to test for bias.
#[test]
fn another_scene_can_be_biased_but_another_bvh_cannot() {
    let standing = |estimator: &str| {
        let lab = Lab::new(&format!(
            r#"scenes = ["ball.toml"]
            budget = "8spp"
            reference = {{ budget = "64spp", estimator = "whitted" }}
            estimator = [{{ {estimator} }}]"#
        ));
        lab.run();
        lab.first_standings().remove(0)
    };
    assert_eq!(standing("type = 'vcm', set.light.0.radiance = 1.5"), "biased");
    // `path` finds the light that the reference lacks, so nothing is ranked.
    assert_eq!(standing("type = 'path', set.bvh.builder = 'median'"), "unresolved");
}

#[test]
fn a_change_to_a_models_buffer_is_a_change_to_the_scene() {
    let lab = Lab::new(&EXPERIMENT.replace("512spp", "16spp"));
    let corners = |x: f32| [-9.0, 0.0, 9.0, 9.0, 0.0, 9.0, x, 0.0, -9.0].map(f32::to_le_bytes);
    let model = serde_json::json!({
        "asset": { "version": "2.0" }, "scenes": [{ "nodes": [0] }], "nodes": [{ "mesh": 0 }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 } }] }],
        "accessors": [{ "bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3" }],
        "bufferViews": [{ "buffer": 0, "byteLength": 36 }],
        "buffers": [{ "byteLength": 36, "uri": "floor.bin" }],
    });
    lab.write("floor.gltf", model.to_string());
    lab.edit("ball.toml", "floor.obj", "floor.gltf");
    for x in [0.0, 1.0] {
        lab.write("floor.bin", corners(x).as_flattened());
        assert_eq!(lab.run(), (9, 2));
    }
}

/// A stand-in tells Mitsuba's version, which is all that planning asks of it.
#[cfg(unix)]
#[test]
fn each_value_of_a_parameter_is_a_job_of_its_own_for_mitsuba() {
    use std::os::unix::fs::PermissionsExt;

    let lab = Lab::new(
        r#"scenes = ["sky.xml"]
        budget = "1spp"
        repeats = 1
        estimator = [{ type = "mitsuba", python = "./python", set.light.sweep = [2, 3] }]"#,
    );
    lab.write(
        "sky.xml",
        r#"<scene version="3.0.0"><default name="light" value="1"/><sensor type="perspective"/>
        <emitter type="constant"><rgb name="radiance" value="$light"/></emitter></scene>"#,
    );
    lab.write("python", "#!/bin/sh\necho Mitsuba 3\n");
    std::fs::set_permissions(lab.path("python"), PermissionsExt::from_mode(0o755)).unwrap();
    mentions(&succeeds(lab.runner().arg("--dry-run")), &["light=2", "light=3"]);
}
