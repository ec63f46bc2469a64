//! Nothing is lost, and nothing is done twice.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use frazil::experiment::record::{Job, ReferenceRecord};
use frazil::experiment::{Experiment, Runner, Store, Watcher};
use frazil::plugin::Case;
use frazil::sampler::{Independent, Sampler};
use frazil::{Plugin, Registry};

use super::*;

#[test]
fn an_edit_reruns_only_what_it_must() {
    let lab = Lab::new(EXPERIMENT);
    assert_eq!([lab.run(), lab.run()], [(9, 2), (0, 0)]);
    let edits = [
        ("race.toml", "\"whitted\"", "\"whitted\", label = 'classic'", (0, 0)),
        (
            "race.toml",
            "repeats = 3",
            "repeats = 4\nregions.a = { x = 1, y = 1, width = 9, height = 9 }",
            (3, 0),
        ),
        ("race.toml", "\"sobol\"", "\"stratified\"", (4, 0)),
        (
            "ball.toml",
            "width = 24, height = 16 }",
            "height = 16.0, width = 24 } # the same\nsamples = 3",
            (0, 0),
        ),
        ("race.toml", "512spp", "600spp", (0, 2)),
        ("race.toml", "600spp", "64spp", (0, 0)),
        ("floor.obj", "v 9 0 9", "v 9 0 8", (12, 2)),
        ("floor.obj", "v 9 0 8", "v 9 0 9", (0, 0)),
    ];
    for (file, from, to, work) in edits {
        lab.edit(file, from, to);
        assert_eq!(lab.run(), work, "after {to}");
    }
    mentions(&lab.read("out/report.html"), &["classic", "600 samples"]);

    let before = lab.stored("jobs");
    succeeds(
        lab.frazil(&["run", "--output", "out"])
            .arg(lab.path("race.toml"))
            .args(["--rerun", "classic"]),
    );
    assert_eq!(
        lab.stored("jobs").iter().filter(|&(path, time)| before.get(path) != Some(time)).count(),
        4
    );
}

#[test]
fn a_topped_up_reference_equals_a_fresh_one() {
    let (fresh, topped) = (Lab::new(EXPERIMENT), Lab::new(&EXPERIMENT.replace("512spp", "100spp")));
    topped.run();
    topped.edit("race.toml", "100spp", "512spp");
    assert_eq!([fresh.run(), topped.run()], [(9, 2), (0, 2)]);
    assert_eq!(fresh.errors(), topped.errors());
}

#[test]
fn kills_at_many_moments_change_nothing() {
    let experiment = EXPERIMENT.replace("repeats = 3", "repeats = 12");
    let (calm, killed) = (Lab::new(&experiment), Lab::new(&experiment));
    calm.run();
    // Each life is a little longer than the last, so kills land in every stage, the report included.
    for life in (0..).map(|step| Duration::from_secs_f64(0.004 * 1.2f64.powi(step))) {
        let before = killed.stored("jobs");
        let mut child = killed.runner().stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(life);
        child.kill().unwrap();
        let status = child.wait().unwrap();
        let after = killed.stored("jobs");
        assert!(before.iter().all(|(path, time)| after.get(path) == Some(time)));
        if status.success() {
            break;
        }
        assert!(cfg!(windows) || status.code().is_none());
    }
    assert_eq!(calm.errors(), killed.errors());
    assert!(!files(&killed.path("out")).iter().any(|path| path.to_string_lossy().contains(".2.")));
}

#[test]
fn a_long_reference_checkpoints_and_keeps_other_runs_out() {
    let lab = Lab::new(&EXPERIMENT.replace("512spp", "1h"));
    let mut child = lab.runner().arg("--threads=1").spawn().unwrap();
    while lab.stored("references").is_empty() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(20));
    }
    let second = lab.runner().output().unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    mentions(&String::from_utf8_lossy(&second.stderr), &["another frazil is using this folder"]);

    lab.edit("race.toml", "1h", "64spp");
    assert_eq!(lab.run(), (9, 1));
    let half = lab.stored("references").into_keys().next().unwrap();
    let record: ReferenceRecord =
        Store::new(&lab.path("out")).record(half.to_str().unwrap()).unwrap();
    assert!(record.samples > 32);
}

#[test]
fn the_users_files_are_never_replaced() {
    let lab = Lab::new(EXPERIMENT);
    lab.write("out/report.html", "mine");
    lab.write("out/figures/notes.txt", "mine");
    mentions(&succeeds(&mut lab.runner()), &["report.2.html"]);
    lab.write("out/figures/1-ball-time.svg", "mine");
    lab.edit("race.toml", "\"ball.toml\"", "{ file = 'ball.toml', name = 'other' }");
    lab.run();
    for name in ["report.html", "figures/notes.txt", "figures/1-ball-time.svg"] {
        assert_eq!(lab.read(&format!("out/{name}")), "mine");
    }
    assert!(!lab.path("out/figures/1-ball-time.pdf").exists());

    lab.write("theirs/frazil-store/jobs", "mine");
    mentions(
        &fails(&mut lab.frazil(&["run", "race.toml", "-o", "theirs"])),
        &["did not make this folder"],
    );
}

#[test]
fn a_damaged_result_is_never_believed() {
    let lab = Lab::new(EXPERIMENT);
    lab.run();
    let job = lab.stored("jobs").into_keys().next().unwrap();
    let mut bytes = std::fs::read(&job).unwrap();
    std::fs::write(&job, &bytes[..bytes.len() / 2]).unwrap();
    mentions(&succeeds(&mut lab.frazil(&["report", "out"])), &["unfinished: this is 2 repeats"]);
    assert_eq!(lab.run(), (1, 0));

    *bytes.last_mut().unwrap() ^= 1;
    std::fs::write(&job, bytes).unwrap();
    mentions(&fails(&mut lab.frazil(&["report", "out"])), &["damaged"]);
}

#[test]
fn a_changed_digit_in_the_header_of_any_stored_file_is_detected() {
    let lab = Lab::new(&format!("layers = true{EXPERIMENT}"));
    lab.run();
    let (store, expected_errors) = (Store::new(&lab.path("out")), lab.errors());
    let change_digit = |path: &Path, field: &str| {
        let mut bytes = std::fs::read(path).unwrap();
        let start = bytes.windows(field.len()).position(|window| window == field.as_bytes());
        let digit = bytes[start.unwrap()..].iter_mut().find(|byte| byte.is_ascii_digit());
        digit.into_iter().for_each(|digit| *digit ^= 1);
        std::fs::write(path, bytes).unwrap();
    };
    for (kind, field, expected_work) in [
        ("jobs", "\"seconds\"", (1, 0)),
        ("references", "\"seconds\"", (0, 1)),
        ("layers", "depth", (0, 0)),
    ] {
        let path = lab.stored(kind).into_keys().next().unwrap();
        change_digit(&path, field);
        let error = store.read::<Value>(path.to_str().unwrap()).err().unwrap();
        mentions(&error.message, &["header's checksum"]);
        let report = lab.frazil(&["report", "out"]).output().unwrap();
        mentions(&String::from_utf8_lossy(&report.stderr), &["is damaged"]);
        assert_eq!((lab.run(), lab.errors()), (expected_work, expected_errors.clone()));
    }
    change_digit(&store.path("manifest"), "\"seeds\"");
    mentions(&fails(&mut lab.frazil(&["report", "out"])), &["manifest", "damaged"]);
}

#[test]
fn a_store_needs_no_file_that_holds_no_results() {
    let lab = Lab::new(EXPERIMENT);
    lab.run();
    let remove = |names: &[&str]| {
        for name in names {
            std::fs::remove_file(lab.path("out/frazil-store").join(name)).unwrap();
        }
    };
    remove(&["lock", "written", "finished", "experiment"]);
    succeeds(&mut lab.frazil(&["report", "out"]));
    remove(&["lock", "written", "manifest"]);
    assert_eq!(lab.run(), (0, 0));
    assert!(!lab.path("out/report.2.html").exists());
}

#[test]
fn experiments_with_one_file_name_get_their_own_default_directories() {
    let lab = Lab::new(EXPERIMENT);
    lab.write("other/race.toml", EXPERIMENT.replace("ball.toml", "../ball.toml"));
    let run = |file| succeeds(&mut lab.frazil(&["run", file]));
    for _ in 0..2 {
        mentions(&run("race.toml"), &["results/race/report.html"]);
        mentions(&run("other/race.toml"), &["results/race.2/report.html"]);
    }
}

#[cfg(unix)]
#[test]
fn a_summary_replaces_no_result_and_a_link_in_a_store_is_not_followed() {
    use std::os::unix::fs::symlink;

    let lab = Lab::new(EXPERIMENT);
    lab.run();
    lab.write("out/summary.md", "mine");
    lab.write("notes.txt", "mine");
    std::fs::remove_file(lab.path("out/frazil-store/written")).unwrap();
    symlink("../../notes.txt", lab.path("out/frazil-store/written")).unwrap();
    succeeds(&mut lab.frazil(&["report", "out", "--summary", "out/new/.."]));
    assert_eq!([lab.read("out/summary.md"), lab.read("notes.txt")], ["mine", "mine"]);

    symlink("out/frazil-store/manifest", lab.path("results.csv")).unwrap();
    mentions(&fails(&mut lab.frazil(&["report", "out", "--summary", "."])), &["results.csv"]);
    succeeds(&mut lab.frazil(&["report", "out"]));
}

/// What `sobol`, the default sampler, would be after someone changed its code.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct ChangedSobol {}

impl Plugin for ChangedSobol {
    type Kind = dyn Sampler;
    const NAME: &'static str = "sobol";

    fn build(self) -> frazil::Result<Arc<dyn Sampler>> {
        Independent {}.build()
    }

    fn cases() -> Vec<Case> {
        Vec::new()
    }
}

struct Unwatched;

impl Watcher for Unwatched {
    fn advance(&self, _: f64) {}
    fn begin(&self, _: &str) {}
    fn remark(&self, _: &str) {}
}

/// This test program is another build than the `frazil` that made the results.
#[test]
fn a_new_build_keeps_only_what_it_reproduces() {
    let rebuilt = |registry: &Registry| {
        let lab =
            Lab::new(&EXPERIMENT.replace("\"whitted\"", "\"whitted\", sampler = 'stratified'"));
        lab.run();
        let store = Store::new(&lab.path("out"));
        let old_build = store.manifest().unwrap().unwrap().build;
        let experiment = Experiment::read(&lab.path("race.toml")).unwrap();
        let mut runner =
            Runner::new(experiment, &store, registry, rayon::current_num_threads()).unwrap();
        runner.run(&Unwatched).unwrap();
        assert_eq!(runner.plan.pending(&store), []);
        let jobs = lab
            .stored("jobs")
            .into_keys()
            .map(|path| -> Job { store.read(path.to_str().unwrap()).unwrap() });
        (
            jobs.filter(|job| job.record.machine.build != old_build).count(),
            lab.stored("references").len(),
        )
    };
    // A pool of its own keeps other tests' work out of the counters.
    let pool = rayon::ThreadPoolBuilder::new().build().unwrap();
    let rebuilt = |registry: &Registry| pool.install(|| rebuilt(registry));
    assert_eq!(rebuilt(&Registry::builtin()), (0, 2));
    assert_eq!(rebuilt(Registry::builtin().add::<ChangedSobol>()), (3, 4));
}
