//! Deliberately broken models, which show that the checks can fail. Each wraps a real model, or is a real estimator with a
//! [defect](crate::walk::Defect) switched on.

mod estimator;
mod list;
mod material;
mod parts;
mod texture;

use std::sync::Arc;

use list::{Cause, LADDERS, Recipe, list_recipes};

use super::task::Subject;
use super::{Check, FALSE_ALARM_RATE, Finding, Options, Suite, in_parallel};
use crate::error::{Error, Result};
use crate::integrator::Integrator;
use crate::plugin::{Case, Kind, Registry};

/// The sizes of error that are tried, from the largest.
const SIZES: [f64; 8] = [0.3, 0.1, 0.03, 0.01, 3e-3, 1e-3, 3e-4, 1e-4];

/// A broken model, and its fate.
#[derive(Clone, Debug)]
pub struct Mutant {
    /// Its name.
    pub name: String,
    /// The family of the model.
    pub kind: &'static str,
    /// What is wrong with it.
    pub fault: String,
    /// The first check that it fails, unless it survives.
    pub caught_by: Option<Finding>,
}

/// How small an error one kind of check has caught.
#[derive(Clone, Debug)]
pub struct Sensitivity {
    /// The kind of check.
    pub check: Check,
    /// The name of the mutant whose error was shrunk.
    pub mutant: String,
    /// The last size caught, as a share.
    pub smallest: Option<f64>,
}

/// The outcome of checking the mutants.
#[derive(Clone, Debug)]
pub struct Hunt {
    /// Each broken model.
    pub mutants: Vec<Mutant>,
    /// Each kind of check that has a size of error.
    pub sensitivities: Vec<Sensitivity>,
}

/// Runs the suite's checks on the mutants whose names hold every word of the filter. With `measure`, it also
/// shrinks errors until they go unnoticed. `progress` hears the share that is done.
pub fn hunt(
    registry: &Registry,
    options: &Options,
    measure: bool,
    progress: impl Fn(f64) + Sync,
) -> Result<Hunt> {
    let suite = Suite::new(registry)?;
    // The bar that the first failure must pass in a whole run.
    let level = FALSE_ALARM_RATE / suite.all().len() as f64;
    let mut registry = registry.clone();
    material::register(&mut registry);
    parts::register(&mut registry);
    registry.add::<estimator::Broken>().add::<texture::BrokenTexture>();
    let catch = |recipe: &Recipe, size: f64, only: Option<Check>| {
        let mut tasks = suite.tasks(&recipe.subject(&registry, size));
        tasks.retain(|task| only.is_none_or(|check| task.check == check));
        tasks.sort_by_key(|task| (!task.case.contains(recipe.likely_case), task.check));
        let mut findings = tasks.iter().map(|task| task.perform(options));
        match findings.find(|finding| finding.evidence.p_value <= level) {
            Some(finding) if finding.crashed => {
                Err(Error::new(format!("a mutant does not run: {finding}")))
            }
            caught => Ok(caught),
        }
    };

    let is_selected = |recipe: &&Recipe| {
        options.filter.iter().all(|word| recipe.name.contains(word) || recipe.kind == word)
    };
    let all_recipes = list_recipes();
    let recipes: Vec<&Recipe> = all_recipes.iter().filter(is_selected).collect();
    if recipes.is_empty() {
        return Err(Error::unknown(
            "mutant",
            &options.filter.join(" "),
            all_recipes.iter().map(|recipe| &recipe.name),
        ));
    }
    // Several mutants spoil a path tracer of their own, which must pass when nothing in it is spoilt.
    if let Some(control) = recipes.iter().find(|recipe| recipe.name == "depth-cap")
        && let Some(finding) = catch(control, 0.0, None)?
    {
        return Err(Error::new(format!("a mutant fails without its fault: {finding}")));
    }
    let ladder = |&(check, name): &(Check, &str)| {
        Some((check, *recipes.iter().find(|recipe| measure && recipe.name == name)?))
    };
    let ladders: Vec<(Check, &Recipe)> = LADDERS.iter().filter_map(ladder).collect();
    let part = if ladders.is_empty() { 1.0 } else { 0.5 };

    let try_one = |recipe: &&Recipe| {
        let repeat = format!("validate --mutants {} --seed {}", recipe.name, options.seed);
        let caught_by =
            catch(recipe, recipe.size, None)?.map(|finding| Finding { repeat, ..finding });
        Ok(Mutant {
            name: recipe.name.clone(),
            kind: recipe.kind,
            fault: recipe.fault.clone(),
            caught_by,
        })
    };
    let shrink = |&(check, recipe): &(Check, &Recipe)| {
        let mut smallest = None;
        for size in SIZES {
            if catch(recipe, size, Some(check))?.is_none() {
                break;
            }
            smallest = Some(size);
        }
        Ok(Sensitivity { check, mutant: recipe.name.clone(), smallest })
    };
    let mutants = in_parallel(&recipes, try_one, |share| progress(part * share))?;
    let sensitivities =
        in_parallel(&ladders, shrink, |share| progress(part + (1.0 - part) * share))?;
    Ok(Hunt {
        mutants: mutants.into_iter().collect::<Result<_>>()?,
        sensitivities: sensitivities.into_iter().collect::<Result<_>>()?,
    })
}

impl Recipe {
    fn subject(&self, registry: &Registry, size: f64) -> Arc<Subject> {
        let name = self.real.trim_matches('\'');
        let estimators = Subject::all_of_kind(registry, <dyn Integrator>::NAME);
        let real = estimators.iter().find(|real| {
            (real.kind, real.name) == (self.kind, name) && real.case.parameters.is_empty()
        });
        let claims = real.map_or(self.claims, |real| &real.case.claims);
        match self.cause {
            Cause::Wrapper(fault) => {
                let parameters =
                    format!("fault = '{fault}', size = {size:e}, real = {}", self.real);
                Subject::new(registry, self.kind, "mutant", Case::new(parameters, claims))
            }
            Cause::Planted(defect) => Arc::new(Subject {
                registry: registry.clone(),
                kind: self.kind,
                name,
                case: Case::new("", claims),
                defect: Some(defect),
            }),
        }
    }
}

/// Declares the model `mutant` of one kind: the `real` model, its `fault`, and the `size` of that.
macro_rules! mutant {
    ($name:ident($kind:path), $faults:ty) => {
        #[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            real: crate::plugin::Model<dyn $kind>,
            fault: $faults,
            size: f32,
        }

        impl crate::plugin::Plugin for $name {
            type Kind = dyn $kind;
            const NAME: &'static str = "mutant";

            fn build(self) -> crate::Result<std::sync::Arc<dyn $kind>> {
                Ok(std::sync::Arc::new(self))
            }

            fn cases() -> Vec<crate::plugin::Case> {
                Vec::new()
            }
        }
    };
}

/// Declares the faults of one kind of mutant.
macro_rules! faults {
    ($name:ident: $($fault:ident),*) => {
        #[derive(Clone, Copy, PartialEq, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "kebab-case")]
        enum $name {
            $($fault),*
        }
    };
}
use {faults, mutant};
