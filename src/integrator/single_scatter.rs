//! Single scattering by ray marching (Kajiya and Von Herzen 1984), on top of Whitted's specular tree.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::march::{Marcher, Marching};
use super::whitted::{direct, specular_tree};
use super::{Convergence, Estimator, Integrator, Promise};
use crate::Result;
use crate::math::Spectrum;
use crate::plugin::{Case, Plugin, Positive};
use crate::scene::PathClass;
use crate::walk::{Context, Stage, Vertex, Walk};

/// `whitted`, plus the light that media scatter once: a shadow ray from each step of a march. A medium inside
/// glass gets no light from outside, unless shadow rays are straight.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SingleScatter {
    /// Where the march puts its points: `fixed` (jittered) or `adaptive`.
    marching: Marching,
    /// The step where the medium is densest. By default half a mean free path, and at most a quarter of the way.
    step: Option<Positive>,
    /// Lets shadow rays go straight through whatever refracts. That is a biased shortcut.
    straight_shadows: bool,
}

/// What users are told about `straight_shadows`.
pub(super) const STRAIGHT_SHADOWS: &str =
    "biased shortcut: `straight_shadows` lets shadow rays go straight through whatever refracts";

impl Estimator for SingleScatter {
    fn promise(&self) -> Promise {
        Promise {
            convergence: if self.straight_shadows {
                Convergence::Biased
            } else {
                Convergence::Unbiased
            },
            misses: &[PathClass::Indirect, PathClass::MultipleScattering],
        }
    }

    fn get_diagnostic(&self) -> Option<String> {
        self.straight_shadows.then(|| STRAIGHT_SHADOWS.to_owned())
    }

    fn estimate(&self, walk: Walk, context: &mut Context) -> Spectrum {
        context.straight_shadows = self.straight_shadows;
        let marcher = Marcher { marching: self.marching, step: self.step };
        let shade = |mut walk: Walk, vertex: &Vertex, context: &mut Context| {
            walk.direct_light_alone(vertex, context)
        };
        specular_tree(
            walk,
            context,
            &|walk, context| marcher.advance(walk, context, &shade),
            &direct,
        )
    }
}

impl Integrator for SingleScatter {
    fn start(&self, _stage: &Stage) -> Result<Box<dyn Estimator>> {
        Ok(Box::new(self.clone()))
    }
}

impl Plugin for SingleScatter {
    type Kind = dyn Integrator;
    const NAME: &'static str = "single-scatter";

    fn build(self) -> Result<Arc<dyn Integrator>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[]), Case::new("marching = 'adaptive'", &[])]
    }
}
