//! Rankings and findings of bias where references are weak, fireflies are present or light is missed.

use frazil::image::Image;
use frazil::math::Rgb;

use super::*;

fn load_regression(case: &str) -> Lab {
    Lab(Workspace::with_regression(&format!("statistics/{case}")))
}

/// Runs the experiment `file`. Returns what it printed, and the results of its first race's whole image.
fn run_race(lab: &Lab, file: &str) -> (String, Value) {
    let printed = succeeds(&mut lab.frazil(&["run", file, "--output", "out"]));
    (printed, lab.results()["races"][0]["regions"][0].clone())
}

fn get_column(region: &Value, name: &str) -> Vec<Value> {
    region["scores"].as_array().unwrap().iter().map(|score| score[name].clone()).collect()
}

/// The entrants of `noisy-reference` are `path`, `bdpt` and `light`.
#[track_caller]
fn assert_light_tracing_wins(printed: &str, region: &Value) {
    assert_eq!(region["order"][2], 0, "{printed}");
    assert_eq!(get_column(region, "standing")[1..], ["converging"; 2], "{printed}");
    assert_ne!(region["scores"][0]["standing"], "biased", "{printed}");
}

#[test]
fn a_narrow_spot_is_ranked_against_the_default_reference() {
    let (printed, region) = run_race(&load_regression("noisy-reference"), "race-default.toml");
    assert_light_tracing_wins(&printed, &region);
    // The error of an unbiased estimator is its variance, which the repeats give without the halves.
    let bdpt = &region["scores"][1];
    let [relmse, variance] =
        [&bdpt["metrics"]["relmse"], &bdpt["variance"]].map(|it| it["value"].as_f64().unwrap());
    approx::assert_relative_eq!(relmse, variance, max_relative = 0.1);
    assert!(relmse < 0.04, "{printed}");
    assert!(region["scores"][0]["metrics"]["relmse"]["low"].is_null(), "{printed}");
}

/// With this spot `path` samples no light, so its black image has no variance and takes the least time.
#[test]
fn an_estimator_that_sampled_no_light_is_neither_first_nor_biased() {
    let lab = load_regression("noisy-reference");
    lab.edit("a0.2-48.toml", "width = 48, height = 48", "width = 16, height = 16");
    lab.edit("a0.2-48.toml", "0.2\nintensity = 1000000", "0.02\nintensity = 100000000");
    lab.edit("race-default.toml", "budget", "reference.estimator = 'bdpt'\nbudget");
    let (printed, region) = run_race(&lab, "race-default.toml");
    assert_light_tracing_wins(&printed, &region);
    mentions(&printed, &["path lacks light", "too dark"]);
}

#[test]
fn a_reference_that_undersamples_the_light_gives_no_ranking() {
    let narrower = "0.02\nintensity = 100000000";
    let with_lamp =
        format!("{narrower}\n[[light]]\ntype = 'point'\nposition = [1, 2, 2]\nintensity = 2");
    let cases = [
        ("0.2\nintensity = 1000000", "noisy", "too noisy"),
        (narrower, "black", "is black"),
        (&with_lamp, "contradicted", "lacks light that is in the image of bdpt"),
    ];
    for (spot, defect, reason) in cases {
        let lab = load_regression("noisy-reference");
        lab.edit("a0.2-48.toml", "width = 48, height = 48", "width = 16, height = 16");
        lab.edit("a0.2-48.toml", "0.2\nintensity = 1000000", spot);
        lab.edit("race-default.toml", "budget", "reference.estimator = 'path'\nbudget");
        let (printed, region) = run_race(&lab, "race-default.toml");
        assert_eq!(region["reference_defect"], defect, "{printed}");
        assert_eq!(get_column(&region, "standing"), ["unresolved"; 3]);
        assert!(get_column(&region, "rank").iter().all(Value::is_null));
        assert!(region["scores"][1]["metrics"]["relmse"]["value"].is_null());
        mentions(&printed, &["Nothing is ranked", reason, "`reference.estimator`"]);
    }
}

/// The 40 races have no seed in common, and share the reference.
#[test]
fn fireflies_do_not_make_path_biased_against_its_own_reference() {
    use frazil::experiment::analysis::RankStatus;
    use frazil::experiment::{Store, analyse};
    use frazil::image::Metric;

    let lab = load_regression("firefly-bias");
    lab.edit("firefly-bad.toml", "points = 1", "points = 1\nrepeats = 200");
    run_race(&lab, "firefly-bad.toml");
    let store = Store::new(&lab.path("out"));
    let manifest = store.manifest().unwrap().unwrap();
    // The reference is the same estimator, so its own error scales to that of 16 samples.
    let reference_noise = lab.results()["races"][0]["regions"][0]["reference_noise"].as_f64();
    let expected_error = reference_noise.unwrap() * 32768.0 / 16.0;
    let mut miss_count = 0;
    for first in (0..200).step_by(5) {
        let mut subset = manifest.clone();
        subset.seeds = manifest.seeds[first..first + 5].to_vec();
        subset.races[0].entries[0].jobs = manifest.races[0].entries[0].jobs[first..][..5].to_vec();
        store.set_manifest(&subset).unwrap();
        let analysis = analyse(&store).unwrap();
        let region = &analysis.races[0].regions[0];
        assert_eq!(region.scores[0].standing, RankStatus::Converging, "{:?}", region.verdicts);
        miss_count +=
            usize::from(region.scores[0].metrics[&Metric::RelMse].excludes(expected_error));
    }
    assert!(miss_count <= 4, "{miss_count} of 40 intervals miss {expected_error}");
}

#[test]
fn an_estimator_that_misses_negligible_light_is_ranked_by_its_error() {
    let lab = load_regression("may-be-biased");
    // At 16 spp, the light that `path` misses is 8.5% of its error, which is no longer negligible.
    lab.edit("race.toml", "16spp", "4spp");
    let (printed, region) = run_race(&lab, "race.toml");
    assert_eq!(get_column(&region, "standing"), ["converging"; 3], "{printed}");
    let get_efficiency = |index: &Value| {
        region["scores"][index.as_u64().unwrap() as usize]["efficiency"]["value"].as_f64().unwrap()
    };
    let order = region["order"].as_array().unwrap();
    assert!(order.iter().map(get_efficiency).is_sorted_by(|a, b| a >= b), "{printed}");
    mentions(&printed, &["% of the reference's light", "ranked by its error"]);

    // `bdpt` is incomplete too, but `auto` and `sppm` find no more light than it does.
    lab.edit("race.toml", "budget", "reference.estimator = 'bdpt'\nbudget");
    let (printed, region) = run_race(&lab, "race.toml");
    assert_eq!(get_column(&region, "standing"), ["converging"; 3], "{printed}");
}

#[test]
fn an_estimator_that_misses_a_visible_caustic_ranks_with_the_biased() {
    let lab = load_regression("may-be-biased");
    lab.edit("s.toml", "material = \"plastic\"", "interior = \"glass\"");
    let (printed, region) = run_race(&lab, "race.toml");
    assert_eq!(region["scores"][0]["standing"], "biased", "{printed}");
    assert_eq!(region["order"][2], 0);
}

#[test]
fn a_wrong_scene_and_whitted_are_biased_in_spite_of_fireflies() {
    let lab = load_regression("firefly-bias");
    // The budget resolves the emitter's reflection in the glass. A rare sample of it leaves the verdict on `whitted` at "too dark".
    lab.write(
        "race.toml",
        r#"scenes = ["firefly-s.toml"]
        budget = "1024spp"
        reference = { budget = "8192spp", estimator = "path" }
        estimator = [{ type = "whitted" }, { type = "path", set.shape.0.material.reflectance = 0.25 }]"#,
    );
    let (printed, region) = run_race(&lab, "race.toml");
    assert_eq!(get_column(&region, "standing"), ["biased"; 2], "{printed}");
}

#[test]
fn equal_samples_are_shown_with_their_rays() {
    let lab = Lab::new(
        &EXPERIMENT
            .replace(r#"sampler.sweep = ["independent", "sobol"]"#, "branches.sweep = [1, 6]"),
    );
    let (printed, _) = run_race(&lab, "race.toml");
    let entries = &lab.results()["races"][0]["entries"];
    let [single, branching] =
        [1, 2].map(|index| entries[index]["rays_per_sample"]["value"].as_f64().unwrap());
    assert!(branching > 2.0 * single, "{single} {branching}");
    mentions(&printed, &["rays a sample", "x the rays"]);
    for (file, expected) in [
        ("summary.md", "rays a sample"),
        ("report.html", "rays a sample"),
        ("tables/1-ball-ranking.tex", "rays a sample"),
        ("results.csv", ",rays_per_sample"),
        ("curves.csv", ",rays"),
        ("jobs.csv", ",rays"),
        ("figures/1-ball-samples.svg", " rays)"),
        ("figures/1-ball-rays.svg", "rays a pixel"),
        ("figures/1-ball-comparison.svg", "rays a sample"),
    ] {
        mentions(&lab.read(&format!("out/{file}")), &[expected]);
    }
}

#[test]
fn figures_show_every_entrant() {
    let labels: Vec<_> = ('a'..='t').map(|letter| format!("entrant-{letter}")).collect();
    let tables: Vec<_> =
        labels.iter().map(|label| format!("{{ type = 'path', label = '{label}' }}")).collect();
    let lab = Lab::new(&format!(
        "scenes = ['ball.toml']\nbudget = '2spp'\nrepeats = 2\nestimator = [{}]",
        tables.join(", ")
    ));
    lab.run();
    for figure in ["comparison", "time", "samples", "rays"] {
        let svg = lab.read(&format!("out/figures/1-ball-{figure}.svg"));
        mentions(&svg, &Vec::from_iter(labels.iter().map(String::as_str)));
    }
    let colors: std::collections::BTreeSet<_> = (0..20).map(frazil::report::series_color).collect();
    assert_eq!(colors.len(), 20);
}

#[test]
fn compare_withholds_a_relmse_that_the_references_cannot_resolve() {
    let lab = Lab::new("");
    let write_image = |name: &str, get_value: &dyn Fn(usize) -> f32| {
        let image = Image::from_fn(32, 32, |x, y| Rgb::splat(get_value(y * 32 + x)));
        image.write(&lab.path(name), &[]).unwrap();
    };
    write_image("image.exr", &|_| 0.3);
    // Each half has the mean 0.2, with `sparse_fraction` of it in one pixel of 100.
    let compare = |sparse_fraction: f32| {
        for (name, phase) in [("a.exr", 0), ("b.exr", 51)] {
            write_image(name, &|index| {
                let firefly = if index % 100 == phase { 100.0 } else { 0.0 };
                0.2 * (1.0 + sparse_fraction * (firefly - 1.0))
            });
        }
        let arguments = ["compare", "image.exr", "a.exr", "--second", "b.exr", "--json"];
        serde_json::from_str::<Value>(&succeeds(&mut lab.frazil(&arguments))).unwrap()
    };
    approx::assert_relative_eq!(compare(0.0)["relmse"].as_f64().unwrap(), 0.2, max_relative = 1e-5);
    let sparse = compare(1.0);
    assert!(sparse["relmse"].is_null() && sparse["mse"].is_f64());
    mentions(sparse["relmse_unresolved"].as_str().unwrap(), &["disagree on 100%"]);
}
