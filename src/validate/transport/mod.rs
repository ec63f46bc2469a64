//! Checks that render.

mod agreement;
mod emitters;
mod footprint;
mod furnace;
mod invariance;
mod known;
mod meter;
mod method;
mod physics;
mod probe;
mod replicates;
mod slope;
mod stopping;
mod tail;
mod traps;

use std::collections::HashMap;
use std::sync::Arc;

use agreement::{CachedRender, Hard, compare_with_panel};
use known::Known;
use method::{Method, SceneCache};
use traps::Traps;

use super::task::{Subject, Task};
use super::{Check, Evidence, in_parallel};
use crate::allocator::Allocator;
use crate::bsdf::{Bsdf, Passage};
use crate::camera::Camera;
use crate::error::{Error, Result};
use crate::geometry::Placement;
use crate::image::filter::Filter;
use crate::integrator::{Auto, Convergence, DirectLighting, Integrator};
use crate::light::Light;
use crate::light::selection::LightSelection;
use crate::medium::Medium;
use crate::phase::Phase;
use crate::plugin::{Kind, Plugin, Registry};
use crate::sampler::Sampler;
use crate::walk::parts::{DistanceSampler, Heuristic, Roulette, Transmittance};

/// The kinds of model that are parts of an estimator, and their keys in its table.
const PARTS: [(&str, &str); 8] = [
    (<dyn DirectLighting>::NAME, "direct_lighting"),
    (<dyn Sampler>::NAME, "sampler"),
    (<dyn Allocator>::NAME, "allocator"),
    (<dyn LightSelection>::NAME, "light_selection"),
    (<dyn DistanceSampler>::NAME, "distance"),
    (<dyn Transmittance>::NAME, "transmittance"),
    (<dyn Roulette>::NAME, "roulette"),
    (<dyn Heuristic>::NAME, "heuristic"),
];

/// The most estimators that one is compared with.
const PANEL_SIZE: usize = 3;

/// An estimator's inline table, and its renders of a hard scene.
type Solver = (String, Arc<CachedRender>);

/// The scenes that estimators are checked on.
pub(super) struct Scenes {
    cache: SceneCache,
    known: Vec<(Check, Arc<Known>)>,
    /// The registered estimators, by their inline tables.
    methods: HashMap<String, Method>,
    /// Each with the registered estimators that promise its true image, the unbiased ones first.
    hard: Vec<(Hard, Vec<Solver>)>,
}

impl Scenes {
    pub fn new(registry: &Registry) -> Result<Self> {
        let Traps { furnace, trap, hard } = Traps::new()?;
        let furnace = furnace.into_iter().map(Known::even).collect();
        let lists = [
            (Check::Furnace, furnace),
            (Check::Trap, trap),
            (Check::Exact, physics::cases()),
            (Check::Exact, emitters::list_cases()),
        ];
        let each = |(check, list): (Check, Vec<Known>)| {
            list.into_iter().map(move |known| (check, Arc::new(known)))
        };
        let cache = SceneCache::default();
        let observe = |subject: &Arc<Subject>| {
            let method = Method::of(subject, &cache);
            let convergences: Vec<_> =
                hard.iter().map(|hard| hard.get_convergence(&method)).collect();
            (subject.clone(), method, convergences)
        };
        let subjects = Subject::all_of_kind(registry, <dyn Integrator>::NAME);
        let estimators = in_parallel(&subjects, observe, |_| {})?;
        let with_solvers = |(index, hard): (usize, Hard)| {
            let mut solvers = Vec::new();
            for (subject, method, convergences) in &estimators {
                if let Some(convergence) = convergences[index]
                    && convergence != Convergence::Biased
                {
                    let render = CachedRender::new(&hard.scene, method, subject.name);
                    solvers.push((convergence, (subject.table(), render)));
                }
            }
            solvers.sort_by_key(|(convergence, _)| *convergence);
            (hard, solvers.into_iter().map(|(_, solver)| solver).collect())
        };
        Ok(Self {
            known: lists.into_iter().flat_map(each).collect(),
            hard: hard.into_iter().enumerate().map(with_solvers).collect(),
            methods: estimators
                .into_iter()
                .map(|(subject, method, _)| (subject.table(), method))
                .collect(),
            cache,
        })
    }

    /// The checks for a model of this kind.
    pub fn tasks(&self, subject: &Arc<Subject>) -> Vec<Task> {
        let table = subject.table();
        let lists = match subject.kind {
            <dyn Integrator>::NAME => self.estimator(subject),
            <dyn Bsdf>::NAME => vec![furnace::material(subject), material_slope(subject)],
            <dyn Phase>::NAME => {
                let keys = format!("interior.medium = {{ sigma_t = 2, phase = {table} }}");
                vec![furnace::phase(subject), slope(subject, Method::plain(subject, ""), &keys)]
            }
            <dyn Medium>::NAME => vec![furnace::medium(subject)],
            <dyn Light>::NAME => {
                vec![both_ways(subject, &format!("{ABOVE}\nlight = [{table}]"), "")]
            }
            <dyn Filter>::NAME => {
                vec![both_ways(subject, &format!("{ABOVE}\n{SUN}\nfilm.filter = {table}"), "")]
            }
            <dyn Camera>::NAME => {
                let camera = table.replacen('{', "{ from = [0, 2, 1], to = [0, 0, 0],", 1);
                vec![both_ways(subject, &format!("camera = {camera}\n{SUN}"), "")]
            }
            Placement::NAME => {
                let place = "[{ scale = [0.3, 0.5, 0.4] }, { look_at = { from = [0, 1.2, -1], to = [0, 0, 0] } }]";
                vec![both_ways(
                    subject,
                    ABOVE,
                    &table.replacen('{', &format!("{{ emission = 9, transform = {place},"), 1),
                )]
            }
            kind => PARTS
                .iter()
                .filter(|part| part.0 == kind)
                .flat_map(|part| self.part(subject, part.1))
                .collect(),
        };
        lists.into_iter().flatten().collect()
    }

    fn estimator(&self, subject: &Arc<Subject>) -> Vec<Vec<Task>> {
        let registered = self.methods.get(&subject.table()).filter(|_| subject.defect.is_none());
        let method = registered.cloned().unwrap_or_else(|| Method::of(subject, &self.cache));
        vec![
            self.known(subject, &method, |known| known.applies_to(subject, &method)),
            footprint::list_tasks(subject, &method),
            vec![tail::make_task(subject, &method)],
            vec![self.acceptance(subject, &method)],
            invariance::tasks(subject, &method),
            self.list_agreement_tasks(subject, &method),
            Vec::from_iter(make_photon_slope_task(subject, &method)),
            slope(subject, method, "interior.medium.sigma_t = 2"),
        ]
    }

    /// A declared refusal is waived, so an estimator that refused them all would otherwise pass.
    fn acceptance(&self, subject: &Arc<Subject>, method: &Method) -> Task {
        let (known, method) = (self.known.clone(), method.clone());
        subject.task(Check::Trap, "refusal: it accepts a scene with a known answer", move |trial| {
            for (_, known) in &known {
                if method.probe(&known.scene, trial)?.start(trial.seed).is_ok() {
                    return Ok(Evidence::remark(1.0, format_args!("it accepts `{}`", known.name)));
                }
            }
            Err(Error::new("it refuses every one").into())
        })
    }

    /// A part of the path tracer, under `key`.
    fn part(&self, subject: &Arc<Subject>, key: &str) -> Vec<Vec<Task>> {
        let method = Method::plain(subject, &format!("{key} = {}", subject.table()))
            .with_scenes(&self.cache);
        // Direct lighting takes the place of these two parts, and meets their scenes.
        let tested_kinds: &[&str] = match subject.kind {
            <dyn DirectLighting>::NAME => &[<dyn LightSelection>::NAME, <dyn Heuristic>::NAME],
            _ => &[subject.kind],
        };
        let mut lists = vec![self.known(subject, &method, |known| {
            known.tests.iter().any(|kind| tested_kinds.contains(&kind.as_str()))
        })];
        if subject.is::<dyn Allocator>() {
            let method = method.clone();
            lists.push(vec![footprint::make_task(subject, &method)]);
            lists.push(vec![subject.task(Check::Trap, "stopping: a rare light", move |trial| {
                stopping::check(&method, trial)
            })]);
        }
        if subject.is::<dyn Allocator>() || subject.is::<dyn Sampler>() {
            lists.extend([invariance::tasks(subject, &method), slope(subject, method, "")]);
        }
        lists
    }

    fn known(
        &self,
        subject: &Arc<Subject>,
        method: &Method,
        include: impl Fn(&Known) -> bool,
    ) -> Vec<Task> {
        let task = |(check, known): &(Check, Arc<Known>)| {
            let (known, method) = (known.clone(), method.clone());
            let is_suited = !subject.is::<dyn Integrator>() || subject.name == known.suits;
            let mut task =
                subject.task(*check, known.name.clone(), move |trial| known.check(&method, trial));
            task.is_suited = is_suited;
            task
        };
        self.known.iter().filter(|(_, known)| include(known)).map(task).collect()
    }

    /// An estimator against a panel of other models, on each hard scene that it promises to solve.
    fn list_agreement_tasks(&self, subject: &Arc<Subject>, method: &Method) -> Vec<Task> {
        let make_task = |(hard, solvers): &(Hard, Vec<Solver>)| {
            let own = match solvers
                .iter()
                .find(|(table, _)| *table == subject.table() && subject.defect.is_none())
            {
                Some((_, registered)) => registered.clone(),
                None if hard.get_convergence(method) == Some(Convergence::Biased) => return None,
                None => CachedRender::new(&hard.scene, method, subject.name),
            };
            let mut panel: Vec<_> = solvers.iter().map(|(_, other)| other.clone()).collect();
            // `auto` would give a second vote to the estimator that it picks.
            panel.retain(|other| ![subject.name, Auto::NAME].contains(&other.name));
            panel.dedup_by_key(|other| other.name);
            panel.truncate(PANEL_SIZE);
            (!panel.is_empty()).then(|| {
                subject.task(Check::Agreement, format!("panel: {}", hard.name), move |trial| {
                    compare_with_panel(&own, &panel, trial)
                })
            })
        };
        self.hard.iter().filter_map(make_task).collect()
    }
}

const ABOVE: &str = "camera = { from = [0, 1.5, 1.5], to = [0, 0, 0], fov = 60 }";
const SUN: &str = "light = [{ type = 'directional', direction = [1, -1, 0], irradiance = 4 }]";

/// Paths from the camera and from the lights must see a ball on a floor alike, with these keys and this further shape.
fn both_ways(subject: &Arc<Subject>, keys: &str, shape: &str) -> Vec<Task> {
    let floor = "{ type = 'quad', transform.rotate = { axis = [1, 0, 0], degrees = -90 } }";
    let scene = format!(
        "{keys}\nshape = [{floor}, {{ type = 'sphere', radius = 0.3, center = [0, 0.3, 0] }}, {shape}]"
    );
    let [light, path] = ["light", "path"]
        .map(|name| CachedRender::new(&scene, &Method::named(subject, name, ""), name));
    vec![subject.task(Check::Agreement, "both-ways: `light` against `path`", move |trial| {
        compare_with_panel(&light, std::slice::from_ref(&path), trial)
    })]
}

fn slope(subject: &Arc<Subject>, method: Method, keys: &str) -> Vec<Task> {
    let (own, scene) = (subject.clone(), slope::scene(keys));
    let is_short = subject.is::<dyn Phase>() || method.behaviour.traces_photons;
    let schedule = if is_short { slope::SHORT_SCHEDULE } else { slope::LONG_SCHEDULE };
    let task = subject.task(slope::CHECK.0, slope::CHECK.1, move |trial| {
        slope::check(&own, &method, &scene, schedule, trial)
    });
    vec![task]
}

fn make_photon_slope_task(subject: &Arc<Subject>, method: &Method) -> Option<Task> {
    let (own, method) = (subject.clone(), method.with_efficient_film());
    method.behaviour.traces_photons.then(|| {
        subject.task(Check::Slope, slope::PHOTON_CASE, move |trial| {
            slope::check(&own, &method, slope::PHOTON_SCENE, slope::SHORT_SCHEDULE, trial)
        })
    })
}

fn material_slope(subject: &Arc<Subject>) -> Vec<Task> {
    let (mut tasks, own) = (subject.tasks::<dyn Bsdf>(), subject.clone());
    tasks.add(slope::CHECK.0, slope::CHECK.1, move |bsdf, trial| {
        let has_index = bsdf.lobes().passage == Passage::Refractive || bsdf.needs_photons();
        let keys = format!(
            "material = {}, {}",
            own.table(),
            if has_index { "interior = 'glass'" } else { "" }
        );
        let estimator = if bsdf.needs_photons() { "sppm" } else { "path" };
        let method = Method::named(&own, estimator, "");
        slope::check(&own, &method, &slope::scene(&keys), slope::SHORT_SCHEDULE, trial)
    });
    tasks.list
}
