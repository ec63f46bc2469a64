//! The default estimator.

mod caustic_photon_path;
mod pilot;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use self::caustic_photon_path::CausticPhotonPath;
use super::photons::{BrightEmitters, is_every_light_found};
use super::{Bdpt, Estimator, Integrator, Pass, Path, Promise, Schedule, Sppm, Vcm};
use crate::Result;
use crate::math::Spectrum;
use crate::plugin::{Case, Claim, Plugin, Positive};
use crate::walk::{Context, Defect, Mis, SampleBatch, Stage, Walk, Work};

/// The predicted efficiency gain above which `bdpt` replaces `path`. The prediction ignores stratification, branching
/// and batched traversal, which all favour `path`.
const MIN_BDPT_GAIN: f32 = 4.0;
/// The same for `vcm` and `sppm`, which also pay for photons and give up adaptive sampling of glints.
const MIN_PHOTON_GAIN: f32 = 12.0;

/// Picks the fastest way to all of the scene's light, and says which: `path` where that is enough. For small
/// emitters behind glass it adds progressive photons, and samples adaptively unless given an `allocator`. For hidden
/// emitters it takes `bdpt` or `vcm`, if a bidirectional pilot predicts that they are far more efficient.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Auto {
    /// Multiplies the gathering radius, if it picks photons. Less gives less blur and more noise.
    radius_scale: Positive,
}

impl Default for Auto {
    fn default() -> Self {
        Self { radius_scale: Positive(1.0) }
    }
}

struct Choice {
    estimator: Box<dyn Estimator>,
    description: String,
}

impl Estimator for Choice {
    fn promise(&self) -> Promise {
        Promise { misses: &[], ..self.estimator.promise() }
    }

    fn schedule(&self) -> Schedule {
        self.estimator.schedule()
    }

    fn is_uneven(&self) -> bool {
        self.estimator.is_uneven()
    }

    fn gathers_emerging_photons(&self) -> bool {
        self.estimator.gathers_emerging_photons()
    }

    fn prepare(&mut self, pass: &Pass) -> Work {
        self.estimator.prepare(pass)
    }

    fn estimate(&self, walk: Walk, context: &mut Context) -> Spectrum {
        self.estimator.estimate(walk, context)
    }

    fn estimate_batch(&self, batch: &mut SampleBatch, context: &mut Context) {
        self.estimator.estimate_batch(batch, context);
    }

    fn is_batched(&self) -> bool {
        self.estimator.is_batched()
    }

    fn get_diagnostic(&self) -> Option<String> {
        Some(format!("`auto` picked {}", self.description))
    }
}

impl Auto {
    /// The estimator for this scene, and its description.
    fn select_estimator(&self, stage: &Stage) -> Result<(Box<dyn Estimator>, String)> {
        const REASON: &str = "since camera paths rarely find much of the light";
        let (scene, radius_scale) = (stage.scene, self.radius_scale);
        if scene.needs_photons() {
            let description = "`sppm`, since a material needs photons";
            return Ok((Sppm { radius_scale }.start(stage)?, description.into()));
        }
        let bright = BrightEmitters::find(stage);
        let gain = pilot::predict_gain(stage, bright.as_ref().map(|bright| bright.threshold));
        let focus = bright.map(|bright| CausticPhotonPath::new(stage, bright, radius_scale.0));
        // Where the pilot finds no light, all of it may lie between specular surfaces, where photons find it and `vcm` adds
        // nothing. Or it may come by straight shadow rays, which the pilot does not trace.
        let is_light_found = || {
            focus.as_ref().is_some_and(CausticPhotonPath::has_photons)
                || (!scene.shortcuts().is_empty() && is_every_light_found(stage))
        };
        let gain = if gain.is_infinite() && is_light_found() { 0.0 } else { gain };
        let gain = Defect::IgnoredPilot.select(stage.parts.defect, 0.0, gain);
        let unsupported_feature = if !scene.shortcuts().is_empty() {
            Some("a shortcut material")
        } else {
            Mis::find_exponent(&*stage.parts.heuristic).is_none().then_some("this MIS heuristic")
        };
        Ok(match (unsupported_feature, focus) {
            (Some(feature), _) if gain > MIN_PHOTON_GAIN => (
                Sppm { radius_scale }.start(stage)?,
                format!("`sppm`, {REASON} and `bdpt` does not support {feature}"),
            ),
            (None, Some(_)) if gain > MIN_PHOTON_GAIN => {
                (Vcm { radius_scale }.start(stage)?, format!("`vcm`, {REASON}"))
            }
            (None, None) if gain > MIN_BDPT_GAIN => {
                (Bdpt {}.start(stage)?, format!("`bdpt`, {REASON}"))
            }
            (_, Some(focus)) => (
                Box::new(focus),
                "`path`, with progressive photons for small lamps by way of glass or a mirror"
                    .into(),
            ),
            (_, None) => (Path::default().start(stage)?, "`path`".into()),
        })
    }
}

impl Integrator for Auto {
    fn start(&self, stage: &Stage) -> Result<Box<dyn Estimator>> {
        let (estimator, description) = self.select_estimator(stage)?;
        Ok(Box::new(Choice { estimator, description }))
    }
}

impl Plugin for Auto {
    type Kind = dyn Integrator;
    const NAME: &'static str = "auto";

    fn build(self) -> Result<Arc<dyn Integrator>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[Claim::OnlyBlurs, Claim::FindsNarrowBeams])]
    }
}
