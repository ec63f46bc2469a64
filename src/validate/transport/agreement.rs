//! Estimators that converge to the true image must agree in every pixel. Each is compared with a panel of others and fails
//! only if it disagrees with most of them, so a broken estimator does not make the correct ones fail.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use serde::Deserialize;

use super::known::translate_classes;
use super::method::{Method, SIDE};
use super::probe::Goal;
use super::replicates::Replicates;
use crate::error::{Error, require};
use crate::math::derive_key;
use crate::render::Convergence;
use crate::scene::PathClass;
use crate::validate::Evidence;
use crate::validate::evidence::Bound;
use crate::validate::task::{Stop, Trial};

/// The resolution that each render's mean aims at. The comparison of two then resolves less than 3%.
const RENDER_GOAL: f64 = 0.02;
/// The work of a render: at least, and at most.
const WORK_RANGE: [f64; 2] = [6.0, 16.0];

/// A scene with no known answer.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hard {
    pub name: String,
    pub scene: String,
    /// The classes of light that it has.
    has: Vec<PathClass>,
}

impl Hard {
    /// How `method` converges to this scene's true image, which is `Biased` if it misses some of the light. Nothing, if it does
    /// not start.
    pub fn get_convergence(&self, method: &Method) -> Option<Convergence> {
        let get_convergence = || {
            let probe = method.with_efficient_film().probe_with_count(&self.scene, 64).ok()?;
            let render = probe.start(0).ok()?;
            let misses_light =
                translate_classes(&render.missed(), false).any(|class| self.has.contains(&class));
            Some(if misses_light { Convergence::Biased } else { render.promise().convergence })
        };
        catch_unwind(AssertUnwindSafe(get_convergence)).ok().flatten()
    }
}

/// An estimator on a scene. It renders once for all the checks that it is in.
pub struct CachedRender {
    /// The estimator's name.
    pub name: &'static str,
    scene: String,
    method: Method,
    /// Makes its random numbers independent of other estimators'.
    key: u64,
    /// By the seed and the effort.
    renders: Mutex<HashMap<(u64, u64), Arc<Replicates>>>,
}

impl CachedRender {
    pub fn new(scene: &str, method: &Method, name: &'static str) -> Arc<Self> {
        let method = method.with_efficient_film();
        let bytes = scene.bytes().chain(method.keys().bytes());
        let key = bytes.fold(0, |key, byte| derive_key(key, byte.into()));
        Arc::new(Self { name, scene: scene.into(), method, key, renders: Mutex::default() })
    }

    fn render(&self, trial: Trial) -> Result<Arc<Replicates>, Stop> {
        let trial = Trial { seed: derive_key(trial.common_seed, self.key), ..trial };
        let mut renders = self.renders.lock().map_err(|_| Error::new("the model panicked"))?;
        let key = (trial.seed, trial.effort.to_bits());
        if let Entry::Vacant(entry) = renders.entry(key) {
            let [min_work, max_work] = WORK_RANGE;
            let goal = Goal {
                resolution: RENDER_GOAL,
                min_work,
                max_work,
                reads_pixels: true,
                ..Goal::default()
            };
            entry.insert(Arc::new(self.method.render(&self.scene, trial, goal)?));
        }
        Ok(renders[&key].clone())
    }
}

/// Compares each pixel, and the mean of them all.
fn compare_images(own: &Replicates, other: &Replicates, name: &str) -> Evidence {
    let compare = |detail: &str, own, other| {
        Evidence::compare(format_args!("{detail}, against `{name}`"), own, Bound::Both, other, 1e-4)
    };
    let pixels = (0..SIDE * SIDE).map(|pixel| {
        let (x, y) = (pixel % SIDE, pixel / SIDE);
        compare(
            &format!("pixel ({x}, {y})"),
            own.read_cell(x, y, SIDE),
            other.read_cell(x, y, SIDE),
        )
    });
    Evidence::whole_and_parts(compare("the mean", own.mean(), other.mean()), pixels)
}

/// The evidence that `own` disagrees with a majority of `panel`. Of n p-values, the kth smallest times n / k is again a
/// p-value, however they depend on each other (Rüger 1978).
pub fn compare_with_panel(
    own: &CachedRender,
    panel: &[Arc<CachedRender>],
    trial: Trial,
) -> Result<Evidence, Stop> {
    let own = own.render(trial)?;
    // A repeat would otherwise cost far more for the panel than for the estimator in question.
    let trial = trial.limit_repeat(trial.repeat_factor.sqrt());
    // A member that does not run fails its own checks.
    let compare = |other: &Arc<CachedRender>| {
        let replicates = catch_unwind(AssertUnwindSafe(|| other.render(trial).ok())).ok()??;
        Some(compare_images(&own, &replicates, other.name))
    };
    let mut comparisons: Vec<Evidence> = panel.iter().filter_map(compare).collect();
    require(!comparisons.is_empty(), "none of the estimators to compare it with runs")?;
    let (count, majority) = (comparisons.len(), comparisons.len() / 2 + 1);
    comparisons.sort_by(|a, b| a.resolution.total_cmp(&b.resolution));
    let resolution = comparisons[majority - 1].resolution;
    comparisons.sort_by(|a, b| a.p_value.total_cmp(&b.p_value));
    let deciding = comparisons.swap_remove(majority - 1);
    Ok(Evidence {
        p_value: (deciding.p_value * count as f64 / majority as f64).min(1.0),
        resolution,
        ..deciding
    })
}
