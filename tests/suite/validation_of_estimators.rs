//! The verdicts on estimators from an outside crate.

use std::sync::Arc;

use frazil::integrator::{Convergence, Estimator, Integrator, Promise};
use frazil::math::Spectrum;
use frazil::plugin::{Case, Claim};
use frazil::report::validation::text;
use frazil::scene::PathClass;
use frazil::validate::{Options, Validation, Verdict, validate};
use frazil::walk::{Context, Event, LightSample, Stage, Vertex, Walk};
use frazil::{Plugin, Registry};

/// A path tracer that hits lights of finite size, and samples delta lights with its own shadow rays.
#[derive(Clone, Copy, serde::Deserialize, schemars::JsonSchema)]
struct Plain<const CASE: usize> {
    #[serde(default)]
    loss: f32,
    #[serde(default)]
    refuses_media: bool,
    #[serde(default)]
    refuses_all: bool,
    #[serde(default)]
    panics: bool,
}

const CORRECT: usize = 0;
const TOO_DARK: usize = 1;
const DECLARED_REFUSAL: usize = 2;
const UNDECLARED_REFUSAL: usize = 3;
const TOTAL_REFUSAL: usize = 4;
const PANIC: usize = 5;

fn sample_delta_light(walk: &Walk, vertex: &Vertex, context: &mut Context) -> Option<Spectrum> {
    let LightSample { light, probability, incident } =
        LightSample::draw(&vertex.receiver(), context)?;
    (context.scene.lights[light as usize].is_delta() && walk.may_scatter(context)).then_some(())?;
    let transmittance =
        walk.transmittance_to(vertex, incident.direction, incident.end(), context)?;
    Some(
        walk.throughput * vertex.eval(incident.direction).value * incident.weight * transmittance
            / probability,
    )
}

impl<const CASE: usize> Estimator for Plain<CASE> {
    fn promise(&self) -> Promise {
        Promise {
            convergence: Convergence::Unbiased,
            misses: &[PathClass::DeltaLightBehindDeltaSurface],
        }
    }

    fn estimate(&self, mut walk: Walk, context: &mut Context) -> Spectrum {
        let mut radiance = Spectrum::ZERO;
        loop {
            let event = walk.advance(context);
            radiance += walk.emitted(&event, context);
            let Event::Vertex(vertex) = &event else { break };
            if vertex.is_smooth() {
                radiance += sample_delta_light(&walk, vertex, context).unwrap_or(Spectrum::ZERO);
            }
            if walk.scatter(vertex, context).is_none() {
                break;
            }
        }
        radiance * (1.0 - self.loss)
    }
}

impl<const CASE: usize> Integrator for Plain<CASE> {
    fn start(&self, stage: &Stage) -> frazil::Result<Box<dyn Estimator>> {
        assert!(!self.panics, "validation must report this, and go on");
        if self.refuses_all || (self.refuses_media && !stage.scene.media.is_empty()) {
            return Err(frazil::Error::new("media are not supported"));
        }
        Ok(Box::new(*self))
    }
}

impl<const CASE: usize> Plugin for Plain<CASE> {
    type Kind = dyn Integrator;
    const NAME: &'static str = "plain";

    fn build(self) -> frazil::Result<Arc<dyn Integrator>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        const REFUSAL: &[Claim] = &[Claim::Refuses("not supported")];
        match CASE {
            CORRECT => Vec::new(),
            TOO_DARK => vec![Case::new("loss = 0.1", &[])],
            DECLARED_REFUSAL => vec![Case::new("refuses_media = true", REFUSAL)],
            UNDECLARED_REFUSAL => vec![Case::new("refuses_media = true", &[])],
            TOTAL_REFUSAL => vec![Case::new("refuses_all = true", REFUSAL)],
            _ => vec![Case::new("panics = true", &[])],
        }
    }
}

fn validate_case<const CASE: usize>(filter: &[&str]) -> Validation {
    let mut registry = Registry::builtin();
    registry.add::<Plain<CASE>>();
    let filter = filter.iter().map(|&word| word.into()).collect();
    validate(&registry, &Options { filter, ..Options::default() }, |_| {}).unwrap()
}

/// The parameters and verdict of each finding.
fn list_verdicts(validation: &Validation) -> Vec<(&str, Verdict)> {
    validation.findings.iter().map(|finding| (&*finding.parameters, finding.verdict)).collect()
}

#[test]
fn an_estimator_passes_without_knowing_about_no_shadow_materials() {
    let validation = validate_case::<CORRECT>(&["plain", "no_shadow"]);
    assert_eq!(
        list_verdicts(&validation),
        [("", Verdict::Passed); 12],
        "{}",
        text(&validation, false)
    );
}

#[test]
fn a_failed_agreement_names_only_the_estimator_that_disagrees() {
    let validation = validate_case::<TOO_DARK>(&["agreement", "brushed metal"]);
    let failures: Vec<_> = validation.with(Verdict::Failed).collect();
    let models: Vec<_> =
        failures.iter().map(|finding| (finding.model, &*finding.parameters)).collect();
    assert_eq!(models, [("plain", "loss = 0.1")]);
    assert!(failures[0].to_string().contains("to fix it, render the scene with"));
    assert!(validation.with(Verdict::Passed).any(|finding| finding.model == "bdpt"));
}

#[test]
fn only_a_declared_refusal_is_waived_and_the_defaults_are_checked_too() {
    let filter = ["plain", "a camera inside an absorber"];
    let declared = validate_case::<DECLARED_REFUSAL>(&filter);
    assert_eq!(
        list_verdicts(&declared),
        [("refuses_media = true", Verdict::Waived), ("", Verdict::Passed)]
    );
    let undeclared = validate_case::<UNDECLARED_REFUSAL>(&filter);
    assert_eq!(
        list_verdicts(&undeclared),
        [("refuses_media = true", Verdict::Failed), ("", Verdict::Passed)]
    );
    assert!(text(&undeclared, false).contains("declare it with `Claim::Refuses`"));
}

#[test]
fn refusing_every_scene_fails() {
    let validation = validate_case::<TOTAL_REFUSAL>(&["plain", "refusal"]);
    assert!(text(&validation, false).contains("it refuses every one"));
}

#[test]
fn a_panic_at_the_start_fails_only_that_estimator() {
    let validation = validate_case::<PANIC>(&["a camera inside an absorber"]);
    let failures: Vec<_> =
        validation.with(Verdict::Failed).map(|finding| &*finding.parameters).collect();
    assert_eq!(failures, ["panics = true"]);
}
