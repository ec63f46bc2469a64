//! An estimator with its settings, from which probes of scenes are made.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::meter::Meter;
use super::probe::{EARLIER, Goal, Probe, finish};
use super::replicates::Replicates;
use super::{invariance, slope};
use crate::error::{Error, Result};
use crate::plugin::{Claim, Registry};
use crate::render::Setup;
use crate::scene::Scene;
use crate::validate::task::{Stop, Subject, Trial};
use crate::walk::Defect;

/// Pixels along each side of the film.
pub const SIDE: usize = 8;
/// The same for an estimator that traces photons for each pass. A smaller film would waste most of them.
const WIDE_SIDE: usize = 2 * SIDE;
/// The count that a bias vanishes with, at effort 1.
const COUNT: f64 = 2048.0;
const SHORTCUT_SCENE: &str = "shape = [{ type = 'box', material = { type = 'dielectric', shadows = false }, interior = 'glass' }]";

/// Scenes by their text. Each is loaded once, however many estimators render it.
#[derive(Clone, Default)]
pub struct SceneCache(Arc<Mutex<HashMap<String, LazyScene>>>);

type LazyScene = Arc<OnceLock<Result<Arc<Scene>>>>;

impl SceneCache {
    fn load(&self, text: String, registry: &Registry) -> Result<Arc<Scene>> {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = entries.entry(text.clone()).or_default().clone();
        drop(entries);
        entry.get_or_init(|| Scene::from_toml(&text, registry).map(Arc::new)).clone()
    }
}

/// What short renders show of an estimator.
#[derive(Clone, Copy, Default)]
pub struct Behaviour {
    /// Whether it starts paths at the lights in a scene with caustics.
    pub traces_light_paths: bool,
    /// Whether it does so even under an open sky.
    pub always_traces_light_paths: bool,
    /// Whether a pass has more light paths than camera paths.
    pub traces_photons: bool,
    /// Whether it accepts a material without shadows, which no estimator needs to.
    pub accepts_shortcuts: bool,
    /// Whether a used estimator gives the bits of a new one, so that replicates can share the cost of starting it.
    pub is_reusable: bool,
}

/// An estimator with its settings.
#[derive(Clone)]
pub struct Method {
    registry: Registry,
    scenes: SceneCache,
    /// The inside of its inline table.
    keys: String,
    /// The parameter that its bias vanishes with.
    count: Option<&'static str>,
    /// The relative bias that it claims not to exceed where blur cannot change the light.
    pub max_bias_in_even_light: Option<f64>,
    /// The texts of the errors with which it may refuse a scene.
    refusals: Vec<&'static str>,
    film_size: [usize; 2],
    defect: Option<Defect>,
    pub behaviour: Behaviour,
}

impl Method {
    /// The estimator that `subject` is.
    pub fn of(subject: &Subject, scenes: &SceneCache) -> Self {
        let count = subject.claim(|claim| match claim {
            Claim::BiasVanishesWith(key) => Some(key),
            _ => None,
        });
        let refusals = subject.case.claims.iter().filter_map(|claim| match claim {
            Claim::Refuses(text) => Some(*text),
            _ => None,
        });
        let method = Self {
            count,
            max_bias_in_even_light: subject.claim(|claim| match claim {
                Claim::OnlyBlurs => Some(0.0),
                Claim::MaxBiasInEvenLight(bias) => Some(bias.into()),
                _ => None,
            }),
            refusals: refusals.collect(),
            defect: subject.defect,
            ..Self::named(subject, subject.name, &subject.case.parameters).with_scenes(scenes)
        };
        // An estimator that panics fails its checks, which must still be listed.
        let behaviour = catch_unwind(AssertUnwindSafe(|| method.observe_behaviour().ok()));
        Self { behaviour: behaviour.ok().flatten().unwrap_or_default(), ..method }
    }

    /// The path tracer with these keys, which other kinds of model are rendered with.
    pub fn plain(subject: &Subject, keys: &str) -> Self {
        Self::named(subject, "path", keys)
    }

    /// The built-in estimator `name` with these keys.
    pub fn named(subject: &Subject, name: &str, keys: &str) -> Self {
        let mut registry = subject.registry.clone();
        registry.add::<Meter>();
        Self {
            registry,
            scenes: SceneCache::default(),
            keys: format!("type = {name:?}, {keys}"),
            count: None,
            max_bias_in_even_light: None,
            refusals: Vec::new(),
            film_size: [SIDE; 2],
            defect: None,
            behaviour: Behaviour { is_reusable: true, ..Behaviour::default() },
        }
    }

    fn observe_behaviour(&self) -> Result<Behaviour, Stop> {
        let probe = self.probe_with_count(invariance::SCENE, COUNT as u32)?;
        let mut render = probe.start(0)?;
        finish(&mut render, 1)?;
        let work = render.work();
        render.restart(1, true)?;
        let open_probe = self.probe_with_count(&slope::scene(""), COUNT as u32)?;
        let mut open_render = open_probe.start(0)?;
        finish(&mut open_render, 1)?;
        Ok(Behaviour {
            traces_light_paths: work.light_paths > 0,
            always_traces_light_paths: open_render.work().light_paths > 0,
            traces_photons: work.light_paths > work.camera_paths,
            accepts_shortcuts: self.probe_with_count(SHORTCUT_SCENE, EARLIER)?.start(0).is_ok(),
            is_reusable: finish(&mut render, 2)? == finish(&mut probe.start(1)?, 2)?,
        })
    }

    /// The inside of its inline table.
    pub fn keys(&self) -> &str {
        &self.keys
    }

    /// The same estimator, which takes its scenes from `scenes`.
    pub fn with_scenes(self, scenes: &SceneCache) -> Self {
        Self { scenes: scenes.clone(), ..self }
    }

    /// The same estimator with further `keys`, each followed by a comma.
    pub fn with_keys(&self, keys: &str) -> Self {
        Self { keys: format!("{keys} {}", self.keys), ..self.clone() }
    }

    /// The same estimator on a film of this width and height.
    pub fn with_film_size(&self, film_size: [usize; 2]) -> Self {
        Self { film_size, ..self.clone() }
    }

    /// The same estimator on the square film on which it measures a mean most cheaply.
    pub fn with_efficient_film(&self) -> Self {
        self.with_film_size([if self.behaviour.traces_photons { WIDE_SIDE } else { SIDE }; 2])
    }

    /// `scene` is TOML. Its film may have a filter but no size.
    pub fn probe(&self, scene: &str, trial: Trial) -> Result<Probe> {
        self.probe_with_count(scene, (COUNT * trial.effort * 8.0) as u32 / trial.replicates())
    }

    pub fn probe_with_count(&self, scene: &str, count: u32) -> Result<Probe> {
        let setup = |count: u32| {
            let count = self.count.map_or_default(|key| format!("{key} = {count}, "));
            let mut setup =
                Setup::from_toml(&format!("{{ {count}{} }}", self.keys), &self.registry)?;
            setup.parts.defect = self.defect;
            Ok::<_, Error>(setup)
        };
        let [width, height] = self.film_size;
        let text = format!("film.width = {width}\nfilm.height = {height}\n{scene}");
        Ok(Probe {
            scene: self.scenes.load(text, &self.registry)?,
            setup: setup(count)?,
            coarse: self.count.map(|_| setup(count / EARLIER)).transpose()?,
            is_reusable: self.behaviour.is_reusable,
            refusals: self.refusals.clone(),
        })
    }

    /// Independent renders of `scene` that pursue `goal`.
    pub fn render(&self, scene: &str, trial: Trial, goal: Goal) -> Result<Replicates, Stop> {
        self.probe(scene, trial)?.pilot(trial)?.replicate(trial, goal)
    }
}
