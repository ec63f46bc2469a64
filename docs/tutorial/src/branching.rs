use std::num::NonZeroU32;
use std::sync::Arc;

use frazil::integrator::{Convergence, Estimator, Integrator, Promise};
use frazil::math::Spectrum;
use frazil::plugin::{Case, Plugin};
use frazil::scene::PathClass;
use frazil::walk::{Context, Event, Stage, Walk};

/// Path tracing that branches at a path's first vertex.
#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Branching {
    /// The number of branches.
    branches: NonZeroU32,
}

/// The light that a path finds from here on.
fn follow(mut walk: Walk, context: &mut Context) -> Spectrum {
    let mut radiance = Spectrum::ZERO;
    loop {
        let event = walk.advance(context);
        radiance += walk.emitted(&event, context);
        let Event::Vertex(vertex) = &event else { return radiance };
        radiance += walk.direct_light(vertex, context);
        if walk.scatter(vertex, context).is_none() {
            return radiance;
        }
    }
}

impl Estimator for Branching {
    fn promise(&self) -> Promise {
        let misses = &[PathClass::DeltaLightBehindDeltaSurface];
        Promise { convergence: Convergence::Unbiased, misses }
    }

    fn estimate(&self, mut walk: Walk, context: &mut Context) -> Spectrum {
        let event = walk.advance(context);
        let emitted = walk.emitted(&event, context);
        let Event::Vertex(vertex) = &event else { return emitted };
        let branch = |context: &mut Context| {
            let mut branch = walk.split(self.branches.get());
            let direct = branch.direct_light(vertex, context);
            direct
                + branch
                    .scatter(vertex, context)
                    .map_or(Spectrum::ZERO, |_| follow(branch, context))
        };
        emitted + context.fork(self.branches.get(), branch)
    }
}

impl Integrator for Branching {
    fn start(&self, _stage: &Stage) -> frazil::Result<Box<dyn Estimator>> {
        Ok(Box::new(self.clone()))
    }
}

impl Plugin for Branching {
    type Kind = dyn Integrator;
    const NAME: &'static str = "branching";

    fn build(self) -> frazil::Result<Arc<dyn Integrator>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("branches = 3", &[])]
    }
}
