//! The one random walk that camera paths, light paths, photons and shadow rays share.
//!
//! A [`Walk`] is a path's state. [`advance`](Walk::advance) takes it to the next surface, collision or
//! escape, and [`scatter`](Walk::scatter) turns it there. An estimator is a short policy on top of these,
//! and branches by copying the walk. Only this module knows about the squared index ratio, the adjoint of
//! shading normals, ray offsets, and which medium a ray is in. A [`Wavefront`] takes the same steps for many paths at
//! once, on SIMD vectors.

mod advance;
mod contact;
mod containment;
mod context;
mod defect;
mod densities;
mod differential;
mod emission;
mod interaction;
mod interiors;
mod lighting;
pub mod parts;
mod path_log;
mod scatter;
mod shadow;
mod specular_chain;
mod start;
mod state;
mod vertex;
mod wavefront;

use std::ops::{Deref, DerefMut};

pub use advance::{Event, LazyIntersection, Segment};
pub use context::{Context, Splat, Technique, Work};
pub(crate) use defect::Defect;
pub use densities::{Arrived, Departed, Mis};
pub use differential::{RayDerivatives, RayDifferential};
pub(crate) use emission::Apertures;
pub use emission::{BoundingSphere, Emitter, Start};
pub use interaction::Interaction;
pub use interiors::Interiors;
pub use lighting::{Connection, LightSample, LightSampling};
pub use path_log::{Entry, Stop};
pub use shadow::Shadow;
pub use start::Stage;
pub use state::{PathState, ScatteringEvent};
pub use vertex::{StoredVertex, Surface, Vertex};
pub use wavefront::{BranchTotal, CameraSample, PathView, SampleBatch, StageResults, Wavefront};

use crate::geometry::Ray;
use crate::math::Spectrum;

/// Which end a path started from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    /// The camera: it gathers radiance.
    Camera,
    /// A light: it carries power.
    Light,
}

/// One path: pbrt's `beta`, ray and medium. Its ray, throughput and depth are those of its [`PathState`].
#[derive(Clone, Copy, Debug)]
#[doc(alias = "Path")]
pub struct Walk {
    state: PathState,
    /// Which end it started from.
    pub transport: Transport,
    /// What it is inside.
    pub interiors: Interiors,
}

impl Deref for Walk {
    type Target = PathState;

    #[inline(always)]
    fn deref(&self) -> &PathState {
        &self.state
    }
}

impl DerefMut for Walk {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut PathState {
        &mut self.state
    }
}

impl Walk {
    #[inline]
    fn new(ray: Ray, throughput: Spectrum, transport: Transport, interiors: Interiors) -> Self {
        Self { state: PathState::new(ray, throughput), transport, interiors }
    }

    /// One of `count` equal branches. Russian roulette does not hold the split against it.
    #[inline]
    pub fn split(&self, count: u32) -> Self {
        let mut branch = *self;
        branch.divide(count as f32);
        branch
    }
}
