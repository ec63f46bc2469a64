//! The analysis on real renders, whose expected errors are known from many more repeats.
//!
//! `cargo test --lib calibration -- --ignored --nocapture` prints the figures of `docs/statistics.md`.

use std::sync::LazyLock;

use indexmap::IndexMap;
use rayon::prelude::*;

use super::measure::average_color;
use super::reference_model::ReferenceModel;
use super::tests::{Entrant, judge_entrants};
use super::{RankStatus, Score};
use crate::experiment::record::{Claim, Job, JobRecord, Machine, Point, Saved};
use crate::image::{Image, Metric, Region, Truth};
use crate::math::luminance;
use crate::stats::{Interval, slope};
use crate::{Budget, Registry, Render, Scene, Setup};

static REGISTRY: LazyLock<Registry> = LazyLock::new(Registry::builtin);

const FIRST_SEED: u64 = 1 << 32;
const REPEAT_COUNT: usize = 5;
/// The samples a pixel at the points of an entrant's curve.
const CURVE_SAMPLES: [u32; 3] = [4, 8, 16];
/// The renders of each entrant whose mean error is taken as its expected error.
const POOL_SIZE: usize = 300;
/// The races of each scene with each reference.
const RACE_COUNT: usize = 6;
/// Each reference's estimator and samples a pixel. The first is the default.
const REFERENCES: [(&str, u32); 4] = [("auto", 256), ("path", 64), ("path", 1024), ("bdpt", 512)];

const FLOOR: &str = "
    camera = { from = [0, 2, 2.5], to = [0, 0.2, 0], fov = 35 }
    [[shape]]
    type = 'quad'
    transform = [{ scale = 10 }, { rotate = { axis = [1, 0, 0], degrees = -90 } }]";
const ROOM: &str = "
    max_depth = 3
    camera = { from = [0, 1, 3], to = [0, 0.6, 0], fov = 50 }
    [[shape]]
    type = 'box'
    transform = [{ scale = [2.0, 1.25, 3.0] }, { translate = [0.0, 1.25, 1.0] }]
    material = { reflectance = 0.5 }";
const BALL: &str = "[[shape]]\n type = 'sphere'\n center = [0, 0.5, 0]\n radius = 0.49";
const SKY: &str = "[[light]]\n type = 'constant'\n radiance = 1";
const CEILING_EMITTER: &str =
    "[[shape]]\n type = 'sphere'\n center = [1, 2, 2]\n radius = 0.3\n emission = 20";
const SPOT: &str = "[[light]]\n type = 'spot'\n position = [0, 1, 0]\n direction = [0, 1, 0]";
const EMITTER: &str = "[[shape]]\n type = 'sphere'\n center = [2, 3, 0]";
const POINT: &str = "[[light]]\n type = 'point'\n position = [2, 3, 0]\n intensity = 10";

/// A scene and the correct estimators that race on it. The mean of the first one's pool is the truth.
struct Case {
    name: &'static str,
    /// The lines of the scene file.
    lines: &'static [&'static str],
    estimators: &'static [&'static str],
}

const PATH: &str = "{ type = 'path' }";
const INDEPENDENT: &str = "{ type = 'path', sampler = 'independent' }";
const BDPT: &str = "{ type = 'bdpt' }";
const LIGHT: &str = "{ type = 'light' }";

const CASES: [Case; 9] = [
    Case { name: "diffuse, sky", lines: &[FLOOR, BALL, SKY], estimators: &[PATH, INDEPENDENT] },
    Case {
        name: "milky glass, sky, Gaussian filter",
        lines: &[
            "film.filter = 'gaussian'",
            FLOOR,
            BALL,
            "interior = { ior = 1.5, medium = { sigma_t = 4, albedo = 0.9 } }",
            SKY,
        ],
        estimators: &[PATH, INDEPENDENT],
    },
    Case { name: "room", lines: &[ROOM, BALL, CEILING_EMITTER], estimators: &[PATH, BDPT, LIGHT] },
    Case {
        name: "fog",
        lines: &["medium = { sigma_t = 0.3, albedo = 0.8 }", ROOM, CEILING_EMITTER],
        estimators: &[BDPT, PATH],
    },
    Case {
        name: "plastic, point light",
        lines: &[FLOOR, BALL, "material = 'plastic'", POINT],
        estimators: &[BDPT, PATH],
    },
    Case {
        name: "glass, large emitter",
        lines: &[FLOOR, BALL, "interior = 'glass'", EMITTER, "radius = 0.6\n emission = 28"],
        estimators: &[BDPT, PATH],
    },
    Case {
        name: "glass, small emitter",
        lines: &[FLOOR, BALL, "interior = 'glass'", EMITTER, "radius = 0.1\n emission = 1000"],
        estimators: &[BDPT, PATH],
    },
    Case {
        name: "narrow spot",
        lines: &[ROOM, SPOT, "angle = 0.2\n intensity = 2000000"],
        estimators: &[LIGHT, PATH, BDPT],
    },
    Case {
        name: "narrow spot and emitter",
        lines: &[ROOM, CEILING_EMITTER, SPOT, "angle = 0.5\n intensity = 100000"],
        estimators: &[BDPT, PATH],
    },
];

/// Renders a job. Its seconds are its samples, so that no result depends on a clock. The experiment's
/// own function would wait for every thread, which rules out rendering jobs in parallel.
fn render_job(scene: &Scene, estimator: &str, seed: u64, samples: &[u32]) -> Job {
    let setup = Setup::from_toml(estimator, &REGISTRY).unwrap();
    let mut render = Render::new(scene, &setup, seed).unwrap();
    let images = samples.iter().map(|&count| render.finish(Budget::Samples(count))).collect();
    let text = String::new;
    let record = JobRecord {
        seed,
        points: samples.iter().map(|&samples| Point { samples, seconds: samples.into() }).collect(),
        load_seconds: 0.0,
        work: serde_json::from_value(serde_json::json!(render.work())).unwrap(),
        claim: Claim::of(&render),
        is_batched: None,
        notes: Vec::new(),
        machine: Machine { processor: text(), threads: 1, version: text(), build: text() },
    };
    Job { record, images, extra: Vec::new() }
}

fn render_reference(scene: &Scene, (name, samples): (&str, u32), seed: u64) -> ReferenceModel {
    let render_halves = |estimator: &str| {
        [0, 1].map(|half| render_job(scene, estimator, seed + half, &[samples / 2]))
    };
    let get_images = |halves: &[Job; 2]| halves.each_ref().map(|half| half.images[0].clone());
    let estimator = format!("{{ type = '{name}' }}");
    let halves = render_halves(&estimator);
    let ([a, b], record) = (get_images(&halves), &halves[0].record);
    let (truth, traces_light_paths) = (Truth::new(a, b).unwrap(), record.work["light_paths"] > 0);
    let mut reference = ReferenceModel::new(
        truth,
        Metric::RelMse,
        &estimator,
        record.claim,
        traces_light_paths,
        samples.into(),
    );
    if record.claim == Claim::Consistent {
        let narrow = render_halves(&format!("{{ type = '{name}', radius_scale = 0.5 }}"));
        reference.measure_kernel_bias(Metric::RelMse, &get_images(&narrow)).unwrap();
    }
    reference
}

/// The many renders of one estimator, and its expected figures.
struct Pool {
    estimator: &'static str,
    jobs: Vec<Job>,
    /// The relMSE at each point of the curve.
    curve: Vec<f64>,
    mse: f64,
    variance: f64,
    color: [f64; 3],
    brightness: f64,
}

fn get_final_images(jobs: &[Job]) -> Vec<Image> {
    jobs.iter().map(|job| job.images[CURVE_SAMPLES.len() - 1].clone()).collect()
}

impl Pool {
    fn new(estimator: &'static str, jobs: Vec<Job>, truth: &Truth) -> Self {
        let whole = Region::whole(truth.image().width, truth.image().height);
        let average_error = |metric, point: usize| {
            let errors = jobs.iter().map(|job| truth.map(metric, &job.images[point]).mean(whole));
            errors.sum::<f64>() / jobs.len() as f64
        };
        let curve: Vec<_> =
            (0..CURVE_SAMPLES.len()).map(|point| average_error(Metric::RelMse, point)).collect();
        let images = get_final_images(&jobs);
        let mean = Image::mean_of(&images);
        let get_deviation =
            |image| truth.product(Metric::RelMse, [image, &mean], [image, &mean]).mean(whole);
        let is_unbiased = jobs[0].record.claim == Claim::Unbiased;
        let color = average_color(if is_unbiased { truth.image() } else { &mean }, whole);
        Self {
            estimator,
            mse: average_error(Metric::Mse, CURVE_SAMPLES.len() - 1),
            variance: images.iter().map(get_deviation).sum::<f64>() / (images.len() - 1) as f64,
            brightness: luminance(color) / luminance(average_color(truth.image(), whole)),
            color,
            curve,
            jobs,
        }
    }

    fn get_error(&self) -> f64 {
        self.curve[self.curve.len() - 1]
    }

    /// The repeats of the race with this index, with every pixel multiplied by `gain`.
    fn build_entrant(&self, race_index: usize, gain: f32) -> Entrant {
        let copy_job = |job: &Job| {
            let mut images = job.images.clone();
            let values = images.iter_mut().flat_map(|image| image.pixels.as_flattened_mut());
            values.for_each(|value| *value *= gain);
            Saved { record: job.record.clone(), images, extra: job.extra.clone() }
        };
        let jobs = self.jobs[race_index * REPEAT_COUNT..][..REPEAT_COUNT].iter().map(copy_job);
        Entrant { estimator: self.estimator, other_scene: None, jobs: jobs.collect() }
    }

    /// Each figure of `score` with its expected value. `best` is the pool of the first in rank.
    fn pair_figures(&self, score: &Score, best: &Self) -> Vec<(&'static str, Interval, f64)> {
        let resolved = score.curve.iter().zip(&self.curve).filter(|(point, _)| point.resolved);
        let points: Vec<_> =
            resolved.map(|(point, error)| (point.samples.ln(), error.ln())).collect();
        vec![
            ("relMSE", score.metrics[&Metric::RelMse], self.get_error()),
            ("MSE", score.metrics[&Metric::Mse], self.mse),
            ("relMSE at 4 spp", score.curve[0].error, self.curve[0]),
            ("variance", score.variance, self.variance),
            ("squared bias", score.bias_squared, self.get_error() - self.variance),
            ("error ratio", score.relative_error, self.get_error() / best.get_error()),
            ("slope", score.slope, slope(&points)),
            ("brightness", score.brightness, self.brightness),
            ("mean colour", score.color[1], self.color[1]),
        ]
    }
}

/// How many of the events with each name were positive, and how many there were.
#[derive(Default)]
struct Rates(IndexMap<String, [usize; 2]>);

impl Rates {
    fn record(&mut self, name: impl Into<String>, is_positive: bool) {
        let [positive, total] = self.0.entry(name.into()).or_default();
        (*positive, *total) = (*positive + usize::from(is_positive), *total + 1);
    }

    fn print(&self, title: &str) {
        println!("\n{title}");
        for (name, [positive, total]) in &self.0 {
            let percentage = 100.0 * *positive as f64 / *total as f64;
            println!("  {name:<60} {positive:>5} of {total:>5} {percentage:>6.1}%");
        }
    }
}

#[derive(Default)]
struct Results {
    coverage: Rates,
    coverage_by_case: Rates,
    rankings_withheld: Rates,
    intervals_withheld: Rates,
    statuses: Rates,
    power: Rates,
}

/// Turns an entrant into another renderer's, which makes no claim and counts no work.
fn make_external(mut entrant: Entrant) -> Entrant {
    for job in &mut entrant.jobs {
        (job.record.claim, job.record.work) = (Claim::External, Default::default());
    }
    Entrant { estimator: "{ type = 'pbrt' }", ..entrant }
}

impl Results {
    /// Races the correct estimators, and `path` posing as another renderer.
    fn add_race(&mut self, case: &Case, pools: &[Pool], reference: &ReferenceModel, index: usize) {
        let entrants = pools.iter().map(|pool| pool.build_entrant(index, 1.0)).collect();
        let judgement = judge_entrants(reference, Metric::RelMse, entrants);
        self.rankings_withheld.record("all", judgement.defect.is_some());
        self.rankings_withheld.record(case.name, judgement.defect.is_some());
        let best = judgement.order.iter().find(|&&index| judgement.scores[index].rank.is_some());
        for (pool, score) in pools.iter().zip(&judgement.scores) {
            for (name, interval, expected) in pool.pair_figures(score, &pools[*best.unwrap_or(&0)])
            {
                if interval.low < interval.high {
                    self.coverage.record(name, interval.contains(expected));
                    self.coverage_by_case.record(case.name, interval.contains(expected));
                }
            }
            if judgement.defect.is_none() {
                let is_withheld = score.metrics[&Metric::RelMse].low.is_nan();
                self.intervals_withheld.record("all", is_withheld);
                self.intervals_withheld.record(case.name, is_withheld);
            }
            self.add_status(score.standing, pool.jobs[0].record.claim);
        }
        let path = pools.iter().find(|pool| pool.estimator == PATH).unwrap();
        if path.jobs[0].record.claim == Claim::Unbiased {
            let external = vec![make_external(path.build_entrant(index, 1.0))];
            let judgement = judge_entrants(reference, Metric::RelMse, external);
            self.add_status(judgement.scores[0].standing, Claim::External);
        }
    }

    fn add_status(&mut self, status: RankStatus, claim: Claim) {
        use RankStatus::{Biased, Doubtful, TooDark, Unresolved};
        let group = if claim == Claim::Incomplete { "incomplete" } else { "correct" };
        for candidate in [Biased, Doubtful, TooDark, Unresolved] {
            self.statuses.record(format!("{group}: {candidate:?}"), status == candidate);
        }
    }

    /// Races `path` with a wrong gain, in each of the roles that are tested for bias.
    fn add_power_races(&mut self, path: &Pool, reference: &ReferenceModel, index: usize) {
        for gain in [0.9, 1.1] {
            let build_entrant = || path.build_entrant(index, gain);
            let roles = [
                ("another renderer", make_external(build_entrant())),
                ("another scene", Entrant { other_scene: Some("other"), ..build_entrant() }),
                ("claims no bias", build_entrant()),
            ];
            for (role, entrant) in roles {
                let judgement = judge_entrants(reference, Metric::RelMse, vec![entrant]);
                let status = judgement.scores[0].standing;
                let is_flagged = status.may_be_biased() || judgement.defect.is_some();
                self.power.record(format!("{role} x{gain}: flagged"), is_flagged);
                if reference.is_automatic() {
                    let name = format!("{role} x{gain}: biased, with the default reference");
                    self.power.record(name, status == RankStatus::Biased);
                }
            }
        }
    }
}

/// The first cases have no fireflies, so a wrong gain must be detected in them.
const CLEAN_CASE_COUNT: usize = 4;

#[test]
#[ignore = "renders for several minutes"]
fn verdicts_and_intervals_are_calibrated_on_real_renders() {
    let mut results = Results::default();
    for (case_index, case) in CASES.iter().enumerate() {
        let text = format!("film.width = 16\nfilm.height = 16\n{}", case.lines.join("\n"));
        let scene = Scene::from_toml(&text, &REGISTRY).unwrap();
        let first_seed = FIRST_SEED + ((case_index as u64) << 20);
        let render_pool = |&estimator: &&'static str| -> Vec<Job> {
            let seeds = (0..POOL_SIZE).into_par_iter().map(|index| first_seed + index as u64);
            seeds.map(|seed| render_job(&scene, estimator, seed, &CURVE_SAMPLES)).collect()
        };
        let jobs: Vec<_> = case.estimators.iter().map(render_pool).collect();
        let images = get_final_images(&jobs[0]);
        let (first, second) = images.split_at(POOL_SIZE / 2);
        let truth = Truth::new(Image::mean_of(first), Image::mean_of(second)).unwrap();
        let pools: Vec<_> = (case.estimators.iter().zip(jobs))
            .map(|(estimator, jobs)| Pool::new(estimator, jobs, &truth))
            .collect();
        let render_race_reference = |index: usize| {
            let seed = first_seed + (POOL_SIZE + 2 * index) as u64;
            render_reference(&scene, REFERENCES[index / RACE_COUNT], seed)
        };
        let race_indices = (0..REFERENCES.len() * RACE_COUNT).into_par_iter();
        let references: Vec<_> = race_indices.map(render_race_reference).collect();
        for (index, reference) in references.iter().enumerate() {
            results.add_race(case, &pools, reference, index);
            if case_index < CLEAN_CASE_COUNT {
                let path = pools.iter().find(|pool| pool.estimator == PATH).unwrap();
                results.add_power_races(path, reference, index);
            }
        }
    }

    results.coverage.print("Printed intervals that cover the expected value, by figure");
    results.coverage_by_case.print("The same, by scene");
    results.rankings_withheld.print("Races whose ranking is withheld");
    results.intervals_withheld.print("Entrants of the other races whose relMSE has no interval");
    results.statuses.print("Labels of the entrants");
    results.power.print("Detection of a wrong gain");
    assert!(results.rankings_withheld.0["all"][1] >= 200);
    assert!(results.statuses.0["correct: Biased"][0] <= 1);
    for (name, [covered, total]) in &results.coverage.0 {
        assert!(10 * covered >= 9 * total, "{name}: {covered} of {total}");
    }
    for case in &CASES[..CLEAN_CASE_COUNT] {
        assert!(results.rankings_withheld.0[case.name][0] <= 1, "{}", case.name);
    }
    for (name, [detected, total]) in &results.power.0 {
        assert!(10 * detected >= 8 * total, "{name}: {detected} of {total}");
    }
}
