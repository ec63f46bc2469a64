//! A scene whose mean is known, and the check that an estimator finds it.

use std::collections::HashMap;

use serde::Deserialize;

use super::method::{Method, SIDE};
use super::physics::FURNACE;
use super::probe::Goal;
use super::replicates::Replicates;
use crate::math::Rgb;
use crate::plugin::{Claim, Color};
use crate::render::Convergence;
use crate::scene::PathClass;
use crate::validate::Evidence;
use crate::validate::evidence::Bound;
use crate::validate::task::{Stop, Subject, Trial};

/// The work that a scene with a goal of its own may take, and the factor by which a repeat may exceed that.
const MAX_WORK_FOR_GOAL: f64 = 80.0;
const MAX_REPEAT_FACTOR_FOR_GOAL: f64 = 6.0;
/// The work limit of the first run. An error that this run misses is never repeated, so it must reach the goal for every estimator.
const MAX_FIRST_WORK_FOR_GOAL: f64 = 160.0;

/// A scene and the mean of its image.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Known {
    pub name: String,
    pub scene: String,
    pub value: Color,
    /// The share of the value that a finite scene and single precision may cost.
    #[serde(default = "rounding")]
    pub tolerance: f64,
    /// For each class of light that the scene really has, the value without it.
    #[serde(default)]
    pub without: HashMap<PathClass, f64>,
    /// Classes of light that it has, whose share is not known.
    #[serde(default)]
    pub has: Vec<PathClass>,
    /// Whether every surface that gets indirect light is inside glass.
    #[serde(default)]
    pub immersed: bool,
    /// Whether light that has scattered is the same all over each surface and medium, so that blur changes nothing.
    #[serde(default)]
    pub even: bool,
    /// If the value is that of a shortcut, the same scene's physical answer. An estimator may give either.
    #[serde(skip)]
    pub physical: Option<Box<Self>>,
    /// The estimators that it is put to.
    #[serde(default)]
    pub applicability: Applicability,
    /// The resolution that a converging estimator is held to, if that is finer than usual.
    #[serde(default)]
    pub goal: Option<f64>,
    /// The kinds of model, besides estimators, that it puts to the test.
    #[serde(default)]
    pub tests: Vec<String>,
    /// The estimator that a thorough run relies on to resolve it.
    #[serde(default = "path")]
    pub suits: String,
}

/// The estimators that a scene can tell something about in a reasonable time.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Applicability {
    #[default]
    All,
    /// Those that can do without light paths. Most of these would miss the view, or be lost in a dense medium.
    CameraPaths,
    /// Those that trace light paths. The scene tests how these are used, or camera paths miss its light.
    LightPaths,
    /// Those that claim [`FindsNarrowBeams`](Claim::FindsNarrowBeams).
    NarrowBeams,
}

fn path() -> String {
    "path".into()
}

fn rounding() -> f64 {
    1e-4
}

impl Known {
    pub fn new(name: String, scene: String, value: f64) -> Self {
        let (value, tolerance) = (Color::grey(value as f32), rounding());
        Self {
            name,
            scene,
            value,
            tolerance,
            without: HashMap::new(),
            has: Vec::new(),
            immersed: false,
            even: false,
            physical: None,
            applicability: Applicability::All,
            goal: None,
            tests: Vec::new(),
            suits: path(),
        }
    }

    pub fn within(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    pub fn only_for(self, applicability: Applicability) -> Self {
        Self { applicability, ..self }
    }

    pub fn immersed(self) -> Self {
        Self { immersed: true, ..self }
    }

    pub fn even(self) -> Self {
        Self { even: true, ..self }
    }

    /// Says that it has light of this class, and its value without that: NaN if unknown.
    pub fn without(mut self, class: PathClass, value: f64) -> Self {
        if value.is_nan() {
            self.has.push(class);
        } else {
            self.without.insert(class, value);
        }
        self
    }

    /// Whether it is put to the estimator `subject`, which is `method`.
    pub fn applies_to(&self, subject: &Subject, method: &Method) -> bool {
        let is_applicable = match self.applicability {
            Applicability::All => true,
            Applicability::CameraPaths => !method.behaviour.always_traces_light_paths,
            Applicability::LightPaths => method.behaviour.traces_light_paths,
            Applicability::NarrowBeams => subject.case.claims.contains(&Claim::FindsNarrowBeams),
        };
        is_applicable && (self.physical.is_none() || method.behaviour.accepts_shortcuts)
    }

    /// What an estimator must give, by what it declares that it misses. If that is not known, the truth bounds it.
    fn prediction(&self, classes: &[PathClass]) -> (Rgb, Bound, String) {
        let missed: Vec<PathClass> = translate_classes(classes, self.immersed).collect();
        // The smallest value is that without the widest class.
        let known = missed.iter().filter_map(|class| Some((class, *self.without.get(class)?)));
        if let Some((class, value)) = known.min_by(|a, b| a.1.total_cmp(&b.1)) {
            return (Rgb::splat(value as f32), Bound::Both, format!("the mean without {class}"));
        }
        match missed.iter().find(|class| self.has.contains(class)) {
            Some(class) => {
                (self.value.0, Bound::Upper, format!("at most the mean, as it misses {class}"))
            }
            None => (self.value.0, Bound::Both, "the mean".into()),
        }
    }

    /// Holds `method` to its prediction.
    pub fn check(&self, method: &Method, mut trial: Trial) -> Result<Evidence, Stop> {
        let probe = method.with_efficient_film().probe(&self.scene, trial)?;
        let mut pilot = probe.pilot(trial)?;
        // Even light is right however it is blurred.
        if pilot.render.blurs_media() && !self.scene.contains(FURNACE) {
            return Err(Stop::Waived(
                "it declares that its kernel is wider than a mean free path".into(),
            ));
        }
        let (expected, bound, _) = self.prediction(&pilot.render.missed());
        let lit = pilot.render.image().pixels.iter().filter(|pixel| **pixel != [0.0; 3]).count();
        // Darkness is quickly confirmed. Light that few paths find needs more of them to show its variance.
        let min_work = match (bound == Bound::Upper || expected.is_black(), lit < SIDE / 2) {
            (true, _) => 0.125,
            (_, true) => 8.0,
            _ => 1.0,
        };
        let mut goal = Goal {
            expected: Some(expected),
            tolerance: self.tolerance,
            min_work,
            max_bias: method.max_bias_in_even_light.filter(|_| self.even),
            ..Goal::default()
        };
        if let Some(resolution) = self.goal
            && (bound, expected) == (Bound::Both, self.value.0)
            && pilot.render.promise().convergence != Convergence::Biased
        {
            goal.resolution = resolution;
            goal.max_work =
                if trial.is_repeat() { MAX_WORK_FOR_GOAL } else { MAX_FIRST_WORK_FOR_GOAL };
            goal.limits_unmeasured_drift = self.even;
            trial = trial.limit_repeat(MAX_REPEAT_FACTOR_FOR_GOAL);
        }
        let replicates = pilot.replicate(trial, goal)?;
        let evidence = self.compare(&replicates, &pilot.render.missed());
        // A scene with a shortcut does not count the light that the shortcut replaces among its classes.
        let physical = self
            .physical
            .as_ref()
            .map(|known| known.compare(&replicates, pilot.render.promise().misses));
        Ok(physical.filter(|physical| physical.p_value > evidence.p_value).unwrap_or(evidence))
    }

    fn compare(&self, replicates: &Replicates, missed: &[PathClass]) -> Evidence {
        let (expected, bound, detail) = self.prediction(missed);
        let compare = |observed, expected: f32| {
            Evidence::compare(&detail, observed, bound, f64::from(expected), self.tolerance)
        };
        let channels = (0..Rgb::CHANNELS)
            .map(|channel| compare(replicates.channel(channel), expected[channel]));
        let evidence = match expected.is_grey() {
            true => Evidence::whole_and_parts(compare(replicates.mean(), expected[0]), channels),
            false => Evidence::worst(channels),
        };
        let partial = bound == Bound::Upper || expected != self.value.0;
        Evidence { partial, work: replicates.work, ..evidence }
    }
}

/// The `classes` of light that an estimator misses, in the terms that scenes are described in.
pub fn translate_classes(classes: &[PathClass], immersed: bool) -> impl Iterator<Item = PathClass> {
    classes.iter().filter_map(move |&class| match class {
        PathClass::IndirectOutsideGlass => (!immersed).then_some(PathClass::Indirect),
        class => Some(class),
    })
}
