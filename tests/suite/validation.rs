//! The validation suite itself, its power, and its command.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use frazil::integrator::{Convergence, Estimator, Integrator, Pass, Promise, Schedule};
use frazil::math::Spectrum;
use frazil::phase::Phase;
use frazil::plugin::Case;
use frazil::report::validation::{page, text};
use frazil::scene::PathClass::{self, *};
use frazil::stats::uniformity;
use frazil::validate::{Check, Finding, Options, Validation, Verdict, hunt, validate};
use frazil::walk::{Context, Stage, Walk, Work};
use frazil::{Budget, Plugin, Registry, Render, Scene, Setup};

use crate::workspace::Workspace;

/// Each model and kind of check with a waiver, and the number of its waived checks.
const WAIVERS: [(&str, &str, usize); 21] = [
    ("adaptive", "invariance", 2),
    ("bdpt", "footprint", 2),
    ("classic", "invariance", 1),
    ("coated", "reciprocity", 1),
    ("conductor", "density", 2),
    ("dielectric", "density", 2),
    ("guided", "invariance", 2),
    ("invisible", "density", 1),
    ("light", "footprint", 2),
    ("milky-glass", "density", 1),
    ("milky-glass", "reciprocity", 3),
    ("opaque-translucent", "furnace", 4),
    ("opaque-translucent", "reciprocity", 1),
    ("photon", "exact", 32),
    ("photon", "trap", 4),
    ("plastic", "reciprocity", 1),
    ("rough-conductor", "reciprocity", 1),
    ("rough-dielectric", "reciprocity", 1),
    ("rough-plastic", "reciprocity", 1),
    ("thin-dielectric", "density", 2),
    ("vcm", "footprint", 2),
];

/// The resolution that this fraction of the checks of one kind reach.
fn get_resolution_quantile(validation: &Validation, check: Check, fraction: f64) -> f64 {
    let findings = validation.list_error_free_findings().filter(|finding| finding.check == check);
    let mut resolutions: Vec<f64> = findings.map(|finding| finding.evidence.resolution).collect();
    resolutions.sort_by(f64::total_cmp);
    resolutions[(fraction * resolutions.len() as f64) as usize]
}

#[test]
fn every_model_passes_conclusively_with_uniform_p_values() {
    let registry = Registry::builtin();
    let validation = validate(&registry, &Options::default(), |_| {}).unwrap();
    assert_eq!(validation.with(Verdict::Failed).count(), 0, "{}", text(&validation, false));
    assert!(uniformity(&validation.calibrated_p_values()) > 1e-4);
    for entry in registry.entries().iter().filter(|entry| entry.kind != "shape") {
        let checked = validation
            .with(Verdict::Passed)
            .any(|finding| (finding.kind, finding.model) == (entry.kind, entry.name));
        assert!(checked, "nothing checks the {} `{}`", entry.kind, entry.name);
    }

    assert!(get_resolution_quantile(&validation, Check::Agreement, 0.5) <= 0.03);
    assert!(get_resolution_quantile(&validation, Check::Exact, 0.9) <= 0.05);
    assert!(20 * validation.with(Verdict::Inconclusive).count() < validation.findings.len());

    let mut waivers = BTreeMap::new();
    for finding in validation.with(Verdict::Waived) {
        *waivers.entry((finding.model, finding.check.name())).or_insert(0) += 1;
    }
    let waivers: Vec<_> =
        waivers.into_iter().map(|((model, check), count)| (model, check, count)).collect();
    assert_eq!(waivers, WAIVERS);

    for case in [
        ("guided", ""),
        ("guided", "splitting = true"),
        ("path", "split_fresnel = false, branches = 1"),
    ] {
        for check in [Check::Exact, Check::Agreement, Check::Slope, Check::Footprint, Check::Tail] {
            let is_match = |finding: &Finding| {
                (finding.model, finding.parameters.as_str()) == case && finding.check == check
            };
            assert!(
                validation.list_error_free_findings().any(is_match),
                "{case:?} has no {check:?} check"
            );
        }
    }
}

#[test]
fn no_mutant_survives() {
    let mutants = hunt(&Registry::builtin(), &Options::default(), false, |_| {}).unwrap().mutants;
    let survivors = mutants.iter().filter(|mutant| mutant.caught_by.is_none());
    assert_eq!(survivors.map(|mutant| &*mutant.name).collect::<Vec<_>>(), [""; 0]);
    assert_eq!(mutants.len(), 105);
}

/// Validation excuses what an estimator declares that it misses, so the declarations are pinned here.
#[test]
fn estimators_excuse_no_more_than_is_documented() {
    let scene = "light = [{ type = 'point', position = [0, 3, 0] }]
        shape = [{ type = 'sphere', interior = { ior = 1.5, medium.sigma_s = 1 } }, { type = 'quad' }]";
    let registry = Registry::builtin();
    let scene = Scene::from_toml(scene, &registry).unwrap();
    let table: [(&str, Convergence, &[PathClass]); 12] = [
        ("whitted", Convergence::Unbiased, &[Indirect, MediumScattering]),
        (
            "gather",
            Convergence::Unbiased,
            &[IndirectOutsideGlass, DeltaLightBehindDeltaSurface, MediumScattering],
        ),
        ("single-scatter", Convergence::Unbiased, &[Indirect, MultipleScattering]),
        ("path", Convergence::Unbiased, &[DeltaLightBehindDeltaSurface]),
        ("light", Convergence::Unbiased, &[SeenThroughDeltaSurface]),
        ("photon", Convergence::Biased, &[]),
        ("sppm", Convergence::Consistent, &[]),
        ("bdpt", Convergence::Unbiased, &[DeltaLightBetweenDeltaSurfaces]),
        ("vcm", Convergence::Consistent, &[]),
        ("guided", Convergence::Unbiased, &[DeltaLightBehindDeltaSurface]),
        ("manifold", Convergence::Unbiased, &[DeltaLightBeyondTwoRefractions]),
        ("auto", Convergence::Consistent, &[]),
    ];
    for (name, convergence, misses) in table {
        let setup = Setup::from_toml(&format!("'{name}'"), &registry).unwrap();
        let render = Render::new(&scene, &setup, 0).unwrap();
        assert!(render.promise().convergence <= convergence, "{name}");
        assert!(render.missed().iter().all(|class| misses.contains(class)), "{name}");
    }
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Bright {}

impl Phase for Bright {
    fn eval(&self, _cosine: f32) -> f32 {
        0.1
    }

    fn sample(&self, _uniform: f32) -> f32 {
        unimplemented!("validation must report this, and go on")
    }
}

impl Plugin for Bright {
    type Kind = dyn Phase;
    const NAME: &'static str = "<bright>";

    fn build(self) -> frazil::Result<Arc<dyn Phase>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[])]
    }
}

#[test]
fn a_failure_explains_itself_and_can_be_repeated() {
    let mut registry = Registry::builtin();
    registry.add::<Bright>();
    let run = |word: &str| {
        validate(
            &registry,
            &Options { filter: vec![word.into()], seed: 7, thorough: false },
            |_| {},
        )
        .unwrap()
    };
    let validation = run("<bright>");
    let failure = validation
        .with(Verdict::Failed)
        .find(|finding| finding.check.name() == "normalisation")
        .unwrap();
    let explanation = failure.to_string();
    for part in [
        "`<bright>`",
        "expected 1.000000, observed 1.256637",
        &format!("frazil validate {} --seed 7", failure.id),
    ] {
        assert!(explanation.contains(part), "{explanation}");
    }
    assert_eq!(
        run(&failure.id).findings.iter().map(ToString::to_string).collect::<Vec<_>>(),
        [explanation]
    );
    assert!(text(&validation, false).contains("the model panicked"));
    assert!(!page(&validation, false).unwrap().contains("<bright>"));
}

#[test]
fn the_command_filters_and_writes_its_report() {
    let workspace = Workspace::with(&[]);
    let [output, _] = workspace.run("validate diffuse --output checked");
    assert!(
        output.contains("0 failed")
            && output.contains("reciprocity")
            && !output.contains("invariance"),
        "{output}"
    );
    let page = std::fs::read_to_string(workspace.path("checked/validation.html")).unwrap();
    for part in ["Models by checks", "standard deviations", "Albedo against angle", "claimed slope"]
    {
        assert!(page.contains(part), "{part}");
    }
    let [output, _] = workspace.run("validate --mutants flipped-g");
    assert!(
        output.contains("mean-cosine")
            && workspace.path("results/validation/mutants.html").exists(),
        "{output}"
    );
    workspace.fails("validate difuse", &["`difuse`", "did you mean `diffuse`"]);
}

struct SlowToPrepare;

impl Integrator for SlowToPrepare {
    fn start(&self, _stage: &Stage) -> frazil::Result<Box<dyn Estimator>> {
        std::thread::sleep(Duration::from_millis(30));
        Ok(Box::new(Self))
    }
}

impl Estimator for SlowToPrepare {
    fn promise(&self) -> Promise {
        Promise { convergence: Convergence::Unbiased, misses: &[] }
    }

    fn schedule(&self) -> Schedule {
        Schedule::Passes
    }

    fn prepare(&mut self, _pass: &Pass) -> Work {
        std::thread::sleep(Duration::from_millis(10));
        Work::default()
    }

    fn estimate(&self, _walk: Walk, _context: &mut Context) -> Spectrum {
        Spectrum::ONE
    }
}

/// Sleeping only bounds times from below, so a busy machine cannot fail this.
#[test]
fn a_time_budget_covers_preparation_and_ends_on_a_whole_pass() {
    let registry = Registry::builtin();
    let scene = Scene::from_toml("film = { width = 4, height = 4 }", &registry).unwrap();
    let mut setup = Setup::from_toml("'path'", &registry).unwrap();
    setup.integrator = Arc::new(SlowToPrepare);
    let mut render = Render::new(&scene, &setup, 0).unwrap();
    render.finish(Budget::Time(Duration::from_millis(80)));
    assert!(render.samples() <= 6 && render.seconds() >= 0.03 + 0.01 * f64::from(render.samples()));
    assert_eq!(render.sample_counts(), [render.samples(); 16]);
}

#[test]
fn the_tutorial_quotes_its_code_and_keeps_it_short() {
    let code = [
        (include_str!("../../docs/tutorial/src/minnaert.rs"), 60),
        (include_str!("../../docs/tutorial/src/branching.rs"), 80),
        (include_str!("../../docs/tutorial/src/main.rs"), 20),
        (include_str!("../../docs/tutorial/src/bin/resampling/ris.rs"), 80),
        (include_str!("../../docs/tutorial/src/bin/resampling/restir.rs"), 150),
    ];
    assert!(code.iter().all(|(file, limit)| file.lines().count() < *limit));
    for block in include_str!("../../docs/tutorial.md").split("```rust").skip(1) {
        let quoted = block.split("```").next().unwrap().trim();
        assert!(code.iter().any(|(file, _)| file.contains(quoted)), "{quoted}");
    }
}
