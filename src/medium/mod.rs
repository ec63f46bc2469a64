//! What fills space: how much light it stops, and how it scatters what it does not absorb.
//!
//! A medium only describes itself. How distances are drawn and transmittance is estimated are parts of
//! an estimator: see [`crate::walk::parts`].

mod bubble_cloud;
mod bubbly_ice;
mod grid;
mod homogeneous;
mod majorants;
#[cfg(test)]
mod tests;
mod vacuum;
mod voxels;

use std::ops::ControlFlow;

pub use bubble_cloud::BubbleCloud;
pub use bubbly_ice::BubblyIce;
use glam::Vec3A;
pub use grid::{Grid, GridMedium};
pub use homogeneous::Homogeneous;
pub use majorants::{CellCursor, Majorants};
pub use vacuum::Vacuum;

use crate::geometry::{Bounds, Ray};
use crate::math::Spectrum;
use crate::math::simd::{Float, Layout, record};
use crate::phase::Phase;
use crate::plugin::Kind;

/// A participating medium. Coefficients are per unit of length.
pub trait Medium: Send + Sync {
    /// Scattering plus absorption at a point.
    fn extinction(&self, position: Vec3A) -> Spectrum;

    /// The fraction of the extinction that is scattering.
    fn albedo(&self, position: Vec3A) -> Spectrum;

    /// How it scatters, or nothing if it only absorbs.
    fn phase(&self) -> Option<&dyn Phase>;

    /// Visits, in order, the stretches of `ray` in which the extinction may be above 0, until `visit` breaks.
    fn spans(&self, ray: &Ray, visit: &mut dyn FnMut(Span) -> ControlFlow<()>);

    /// Its coefficients, if they are the same everywhere, so that it can be sampled in closed form.
    fn uniform(&self) -> Option<Uniform> {
        None
    }

    /// Itself, if it is a grid, through which the wavefront tracks rays on SIMD vectors.
    fn as_grid(&self) -> Option<&GridMedium> {
        None
    }

    /// An upper bound on every channel of its extinction. Rays start close enough to a surface to resolve it. A varying
    /// medium that leaves this at 0 gets the offsets of a thin one.
    fn max_extinction(&self) -> f32 {
        self.uniform().map_or(0.0, |uniform| uniform.extinction.max_channel())
    }

    /// A box outside which it is empty, if there is one.
    fn bounds(&self) -> Option<Bounds> {
        None
    }
}

impl Kind for dyn Medium {
    const NAME: &'static str = "medium";
    const SECTION: Option<&'static str> = Some("media");
    const DEFAULT: Option<&'static str> = Some("homogeneous");
}

/// The coefficients of a medium that is the same everywhere.
#[derive(Clone, Copy, Debug)]
pub struct Uniform<F: Layout = f32> {
    /// Scattering plus absorption.
    pub extinction: Spectrum<F>,
    /// The fraction of that which is scattering.
    pub albedo: Spectrum<F>,
}
record!(Uniform: extinction, albedo);

impl Uniform {
    /// The same coefficients in every lane.
    #[inline(always)]
    pub fn splat<F: Float>(&self) -> Uniform<F> {
        Uniform {
            extinction: Spectrum::from_fn(|_| self.extinction),
            albedo: Spectrum::from_fn(|_| self.albedo),
        }
    }
}

impl<F: Float> Uniform<F> {
    /// The fraction of light that crosses `distance`, which may be infinite.
    #[inline(always)]
    pub fn transmittance(&self, distance: F) -> Spectrum<F> {
        (self.extinction * -distance.min(f32::MAX)).exp()
    }
}

/// A stretch of a ray, with bounds on every channel of the extinction in it.
#[derive(Clone, Copy, Debug)]
pub struct Span<F = f32> {
    /// Where it starts.
    pub start: F,
    /// Where it ends.
    pub end: F,
    /// The lower bound.
    pub minorant: F,
    /// The upper bound.
    pub majorant: F,
}

impl Span {
    /// The whole of `ray`, in a constant extinction.
    pub fn whole(ray: &Ray, extinction: Spectrum) -> Self {
        Self {
            start: 0.0,
            end: ray.far.min(f32::MAX),
            minorant: extinction.min_channel(),
            majorant: extinction.max_channel(),
        }
    }
}
