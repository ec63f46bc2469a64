//! One check of one model, and the repeats that confirm a failure.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use super::thorough::{Aim, LEAST_THOROUGH};
use super::{CONCLUSIVE_RESOLUTION, Check, Evidence, Finding, Options, Verdict};
use crate::error::{Error, Result};
use crate::geometry::Placement;
use crate::integrator::Integrator;
use crate::math::derive_key;
use crate::plugin::{Case, Claim, Entry, Kind, Loader, Registry};
use crate::sampler::Stream;
use crate::walk::Defect;

/// A check with a p-value below this is repeated, on fresh and more samples.
pub(super) const SUSPICIOUS: f64 = 0.01;
/// The effort of the first run and of each repeat.
const EFFORTS: [f64; 3] = [1.0, 4.0, 16.0];

/// A model with one set of parameters.
pub(super) struct Subject {
    pub registry: Registry,
    pub kind: &'static str,
    pub name: &'static str,
    pub case: Case,
    /// The fault that is planted in it, if it is a mutant of a real estimator.
    pub defect: Option<Defect>,
}

impl Subject {
    /// Those of every kind.
    pub fn all(registry: &Registry) -> Vec<Arc<Self>> {
        Self::list(registry, registry.entries().iter())
    }

    /// Those of one kind.
    pub fn all_of_kind(registry: &Registry, kind: &str) -> Vec<Arc<Self>> {
        Self::list(registry, registry.entries().iter().filter(|entry| entry.kind == kind))
    }

    /// Every case of each model, and its defaults if no case lists them. A model with a required parameter has no
    /// defaults, and a shape may need a file.
    fn list<'a>(registry: &Registry, entries: impl Iterator<Item = &'a Entry>) -> Vec<Arc<Self>> {
        let list_cases = |entry: &Entry| {
            let mut cases = (entry.cases)();
            if entry.kind != Placement::NAME
                && cases.iter().all(|case| !case.parameters.is_empty())
                && (cases.is_empty() || registry.has_defaults(entry))
            {
                // A claim about the algorithm holds for any parameters, unlike one about a value.
                let claims = cases.first().into_iter().flat_map(|case| &case.claims).copied();
                let claims: Vec<_> =
                    claims.filter(|_| entry.kind == <dyn Integrator>::NAME).collect();
                cases.push(Case::new("", &claims));
            }
            let (kind, name) = (entry.kind, entry.name);
            cases.into_iter().map(move |case| Self::new(registry, kind, name, case))
        };
        entries.flat_map(list_cases).collect()
    }

    /// Something to check that is not a case of the registry.
    pub fn new(
        registry: &Registry,
        kind: &'static str,
        name: &'static str,
        case: Case,
    ) -> Arc<Self> {
        Arc::new(Self { registry: registry.clone(), kind, name, case, defect: None })
    }

    pub fn is<K: Kind + ?Sized>(&self) -> bool {
        self.kind == K::NAME
    }

    /// The model as an inline table.
    pub fn table(&self) -> String {
        format!("{{ type = {:?}, {} }}", self.name, self.case.parameters)
    }

    /// The first claim that `pick` makes something of.
    pub fn claim<T>(&self, pick: impl Fn(Claim) -> Option<T>) -> Option<T> {
        self.case.claims.iter().copied().find_map(pick)
    }

    /// The share of the light that it claims to scatter.
    pub fn albedo(&self) -> Option<f64> {
        self.claim(|claim| match claim {
            Claim::Lossless => Some(1.0),
            Claim::Albedo(albedo) => Some(albedo.into()),
            _ => None,
        })
    }

    pub fn build<K: Kind + ?Sized>(&self) -> Result<Arc<K>> {
        Loader::new(&self.registry).model(&self.case.node(self.name)?)
    }

    /// A check of it.
    pub fn task(
        self: &Arc<Self>,
        check: Check,
        case: impl ToString,
        run: impl Fn(Trial) -> Result<Evidence, Stop> + Send + Sync + 'static,
    ) -> Task {
        Task {
            subject: self.clone(),
            check,
            case: case.to_string(),
            is_suited: true,
            run: Box::new(run),
        }
    }

    /// Checks of it that share one copy of the model, built when the first of them runs.
    pub fn tasks<K: Kind + ?Sized>(self: &Arc<Self>) -> Tasks<K> {
        Tasks { subject: self.clone(), model: Arc::default(), list: Vec::new() }
    }
}

pub(super) struct Tasks<K: ?Sized> {
    subject: Arc<Subject>,
    model: Arc<OnceLock<Result<Arc<K>>>>,
    pub list: Vec<Task>,
}

impl<K: Kind + ?Sized> Tasks<K> {
    pub fn add(
        &mut self,
        check: Check,
        case: impl ToString,
        run: impl Fn(&Arc<K>, Trial) -> Result<Evidence, Stop> + Send + Sync + 'static,
    ) {
        let (subject, model) = (self.subject.clone(), self.model.clone());
        self.list.push(self.subject.task(check, case, move |trial| {
            run(&model.get_or_init(|| subject.build()).clone()?, trial)
        }));
    }
}

/// Why a check has no measurement.
pub(super) enum Stop {
    /// It does not apply.
    Waived(String),
    /// Something is wrong beyond doubt.
    Fault(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Fault(error)
    }
}

/// The seed and size of one run of a check.
#[derive(Clone, Copy)]
pub(super) struct Trial {
    pub seed: u64,
    pub effort: f64,
    /// A seed that the same stage of every check has, so that checks can share renders.
    pub common_seed: u64,
    /// Its effort over that of the first run: above 1 if it repeats a suspicious run.
    pub repeat_factor: f64,
}

impl Trial {
    pub fn is_repeat(&self) -> bool {
        self.repeat_factor > 1.0
    }

    /// Whether no repeat can follow it.
    pub fn is_last(&self) -> bool {
        self.repeat_factor == EFFORTS[EFFORTS.len() - 1]
    }

    /// The same trial, with at most `max_factor` times the first run's effort.
    pub fn limit_repeat(&self, max_factor: f64) -> Self {
        Self { effort: self.effort * (max_factor / self.repeat_factor).min(1.0), ..*self }
    }

    /// A number of samples that is `base` at effort 1.
    pub fn count(&self, base: u32) -> u32 {
        (f64::from(base) * self.effort) as u32
    }

    /// How many independent replicates share the samples.
    pub fn replicates(&self) -> u32 {
        (8.0 * self.effort.sqrt()).min(32.0) as u32
    }

    /// A trial with unrelated numbers.
    pub fn part(&self, index: impl Into<u64>) -> Self {
        Self { seed: derive_key(self.seed, index.into()), ..*self }
    }

    pub fn stream(&self) -> Stream<'static> {
        Stream::independent(self.seed)
    }
}

pub(super) struct Task {
    pub subject: Arc<Subject>,
    pub check: Check,
    pub case: String,
    /// Whether a thorough run may spend much on it. Estimators would need hours on the scenes that do not suit them.
    pub is_suited: bool,
    run: Box<dyn Fn(Trial) -> Result<Evidence, Stop> + Send + Sync>,
}

impl Task {
    pub fn title(&self) -> String {
        format!(
            "{} {} {} {}",
            self.check.name(),
            self.subject.kind,
            self.subject.table(),
            self.case
        )
    }

    /// It depends on nothing else in the suite, so a filter changes no p-value.
    fn key(&self) -> u64 {
        let hash = blake3::hash(self.title().as_bytes());
        u64::from_le_bytes(std::array::from_fn(|byte| hash.as_bytes()[byte]))
    }

    pub fn id(&self) -> String {
        format!("{:010x}", self.key() >> 24)
    }

    /// Runs the check. It passes unless it has a fault beyond doubt: its p-value is judged with all the others.
    pub fn perform(&self, options: &Options) -> Finding {
        let clock = Instant::now();
        let outcome = catch_unwind(AssertUnwindSafe(|| self.measure(options)));
        // Only an error in reading a model has a place.
        let crashed =
            matches!(outcome, Err(_) | Ok(Err(Stop::Fault(Error { origin: Some(_), .. }))));
        let outcome = outcome.unwrap_or_else(|_| Err(Error::new("the model panicked").into()));
        let (verdict, evidence) = match outcome {
            Ok(evidence) if evidence.resolution > CONCLUSIVE_RESOLUTION => {
                (Verdict::Inconclusive, evidence)
            }
            Ok(evidence) => (Verdict::Passed, evidence),
            Err(Stop::Waived(reason)) => (Verdict::Waived, Evidence::remark(1.0, reason)),
            Err(Stop::Fault(error)) => (Verdict::Failed, Evidence::remark(0.0, error)),
        };
        let thorough = if options.thorough { " --thorough" } else { "" };
        Finding {
            id: self.id(),
            kind: self.subject.kind,
            model: self.subject.name,
            parameters: self.subject.case.parameters.clone(),
            check: self.check,
            case: self.case.clone(),
            verdict,
            evidence,
            crashed,
            goal: Aim::new(self.check, self.is_suited).map(|aim| aim.goal),
            seconds: clock.elapsed().as_secs_f64(),
            repeat: format!("validate {} --seed {}{thorough}", self.id(), options.seed),
        }
    }

    /// After a suspicious run, the p-value is `SUSPICIOUS` times that of an independent repeat, which is again
    /// uniform. So small p-values never rest on the far tail of an approximate distribution. The resolution is that of
    /// the run that decides.
    fn measure(&self, options: &Options) -> Result<Evidence, Stop> {
        let base = Trial {
            seed: derive_key(options.seed, self.key()),
            effort: 1.0,
            common_seed: 0,
            repeat_factor: 1.0,
        };
        let aim = Aim::new(self.check, self.is_suited);
        let most_effort = aim.as_ref().map_or(f64::INFINITY, Aim::ceiling);
        let run = |effort: f64, stage: usize| {
            let effort = (effort * EFFORTS[stage]).min(most_effort);
            let common_seed = derive_key(options.seed, stage as u64);
            (self.run)(Trial {
                effort,
                common_seed,
                repeat_factor: EFFORTS[stage],
                ..base.part(stage as u64)
            })
        };
        let (effort, mut evidence) = match aim {
            _ if !options.thorough => (1.0, run(1.0, 0)?),
            Some(aim) => aim.pursue(|effort| run(effort, 0))?,
            None => (LEAST_THOROUGH, run(LEAST_THOROUGH, 0)?),
        };
        let (calibrated, mut stage, mut factor) = (evidence.calibrated, 0, 1.0);
        while evidence.p_value < SUSPICIOUS && stage + 1 < EFFORTS.len() {
            stage += 1;
            factor *= if evidence.is_provisional { 1.0 } else { SUSPICIOUS };
            evidence = run(effort, stage)?;
        }
        let p_value = evidence.p_value * factor;
        Ok(Evidence { p_value, calibrated, ..evidence })
    }
}
