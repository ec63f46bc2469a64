//! Estimators of the light that reaches the camera: each a short policy on top of the [walk](crate::walk).

mod auto;
mod bidirectional;
mod direct_lighting;
mod gather;
mod guided;
mod light;
mod manifold;
mod march;
mod pass;
mod path;
mod photon_map;
pub mod photons;
mod single_scatter;
mod sppm;
mod textbook_path;
mod variance_predictor;
mod whitted;

pub use auto::Auto;
pub use bidirectional::{Bdpt, Vcm};
pub use direct_lighting::{DirectLighting, SingleSample};
pub use gather::Gather;
pub use guided::Guided;
pub use light::LightTracer;
pub use manifold::Manifold;
pub use pass::Pass;
pub use path::Path;
pub use photon_map::PhotonMap;
use serde::{Deserialize, Serialize};
pub use single_scatter::SingleScatter;
pub use sppm::Sppm;
pub use textbook_path::TextbookPath;
pub use whitted::Whitted;

use crate::error::Result;
use crate::math::Spectrum;
use crate::plugin::Kind;
use crate::scene::PathClass;
use crate::walk::{Context, SampleBatch, Stage, Walk, Work};

/// A method of rendering, with its parameters.
pub trait Integrator: Send + Sync {
    /// Readies it for one scene, or refuses the scene.
    ///
    /// A report's depth layers lower `max_depth` after this call, so read it from the `Context` of each sample.
    fn start(&self, stage: &Stage) -> Result<Box<dyn Estimator>>;
}

impl Kind for dyn Integrator {
    const NAME: &'static str = "estimator";
    const DEFAULT: Option<&'static str> = Some("auto");
}

/// An integrator at work on one scene. The render loop owns time, seeds and pixels.
pub trait Estimator: Send + Sync {
    /// What it converges to. Validation holds it to this, and users are told what it cannot see.
    fn promise(&self) -> Promise;

    /// An estimate of the radiance that arrives along a camera path, times its throughput.
    fn estimate(&self, walk: Walk, context: &mut Context) -> Spectrum;

    /// Estimates many samples, each into its `total`. An estimator gains speed by tracing them in a
    /// [`Wavefront`](crate::walk::Wavefront).
    fn estimate_batch(&self, batch: &mut SampleBatch, context: &mut Context) {
        batch.estimate_each(context, |walk, context| self.estimate(walk, context));
    }

    /// Whether it traces its paths in a wavefront. Reports say when an estimator that does is timed against one that does not.
    fn is_batched(&self) -> bool {
        false
    }

    /// How its passes depend on each other.
    fn schedule(&self) -> Schedule {
        Schedule::Samples
    }

    /// Whether a few pixels hold most of its noise. If so it gets the `adaptive` allocator, unless given another.
    fn is_uneven(&self) -> bool {
        false
    }

    /// Gets ready for a pass, on the clock and on all threads, and returns the work that took.
    fn prepare(&mut self, _pass: &Pass) -> Work {
        Work::default()
    }

    /// What all its splats so far, those of earlier passes too, are multiplied by. So an estimator can normalise its image by what
    /// it has measured. It may change only in [`prepare`](Self::prepare), and must be above 0 once there are splats.
    fn get_splat_scale(&self) -> f64 {
        1.0
    }

    /// Whether it renders materials that [need photons](crate::bsdf::Bsdf::needs_photons). If not, they are refused.
    fn gathers_emerging_photons(&self) -> bool {
        false
    }

    /// Whether it is blurring a medium's light over more than a mean free path. Users are told, and validation then asks for
    /// no detail in it.
    fn blurs_media(&self) -> bool {
        false
    }

    /// What it chose to do for this scene, if users should be told.
    fn get_diagnostic(&self) -> Option<String> {
        None
    }

    /// What it has learnt, for a checkpoint.
    fn save(&self) -> Vec<u8> {
        Vec::new()
    }

    /// Takes on a saved state.
    fn restore(&mut self, _state: &[u8]) -> Result<()> {
        Ok(())
    }
}

/// What an estimator converges to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Promise {
    /// How it converges on the light that it sees.
    pub convergence: Convergence,
    /// The light that it does not see.
    pub misses: &'static [PathClass],
}

/// How an estimate relates to the true image, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Convergence {
    /// Its expectation is the true image.
    Unbiased,
    /// Its bias vanishes as passes are added.
    Consistent,
    /// It converges to something else.
    Biased,
}

/// How an estimator's passes depend on each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Schedule {
    /// Every camera sample stands alone. Passes can be run together, sharded and adaptively allocated.
    Samples,
    /// Each pass is prepared from the seed and its number alone. Passes can be sharded and adaptively allocated.
    Passes,
    /// Each camera sample also traces a light path that splats. Passes can be sharded, but not adaptively allocated.
    Splats,
    /// Each pass learns from those before. Passes can be adaptively allocated, but not sharded. Sample sequences start
    /// afresh at passes 1, 2, 4 and so on, and only what is taken on at those passes is free of bias.
    Learning,
}
