//! Photons: tracing them from the lights, finding them again, and turning them into radiance.
//!
//! Light that comes straight from an emitter is never stored, since shadow rays find it better. The rest is
//! sorted into [`Layer`]s, so that an estimator can take each class of paths from photons or from the camera's
//! side, and count it once.

mod aim;
mod aperture;
mod beam;
mod boundary_layer;
mod brightness;
mod kernel;
mod maps;
mod progressive;
mod radii;
mod record;
mod source;
mod subsurface;
mod tree;

use std::ops::{Index, IndexMut};

pub(super) use aim::specular_bounds;
pub(crate) use aperture::is_every_light_found;
pub use beam::Beam;
pub use brightness::{BrightEmitters, EmitterSample};
pub use kernel::{Query, SHARP};
pub use maps::Maps;
pub use progressive::Progressive;
pub use radii::Radii;
pub use record::Photon;
pub use source::{Scope, Source, Survey};
pub use tree::{Located, MAX_NEIGHBOUR_COUNT, Tree};

use crate::walk::Vertex;

/// What has happened to a photon on its way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum History {
    /// Only delta lobes have turned it: it is part of a caustic.
    Focused,
    /// A smooth lobe or a medium has scattered it.
    Diffused,
}

/// A set of photons that are searched together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    /// Arriving at surfaces: Jensen's caustic and global maps.
    Surface(History),
    /// Colliding in media: his volume map.
    Volume(History),
    /// Leaving an `opaque-translucent` surface from within.
    Emerged,
}

impl Layer {
    /// Every layer.
    pub const ALL: [Self; 5] = [
        Self::Surface(History::Focused),
        Self::Surface(History::Diffused),
        Self::Volume(History::Focused),
        Self::Volume(History::Diffused),
        Self::Emerged,
    ];

    /// The layer of the photons that arrive at `vertex` with this history.
    #[inline]
    pub fn at(vertex: &Vertex, history: History) -> Self {
        if vertex.surface().is_some() { Self::Surface(history) } else { Self::Volume(history) }
    }

    /// The layer of the photons that come out of the surface at `vertex`, if any can.
    #[inline]
    pub fn beneath(vertex: &Vertex) -> Option<Self> {
        vertex.surface()?.material.bsdf.needs_photons().then_some(Self::Emerged)
    }

    /// The power of the radius to which the number of its photons in a ball is proportional.
    #[inline]
    pub fn dimensions(self) -> f32 {
        if matches!(self, Self::Volume(_)) { 3.0 } else { 2.0 }
    }

    /// The area or the volume that it takes up in a ball.
    #[inline]
    pub fn get_kernel_size(self, radius: f32) -> f32 {
        let disk = std::f32::consts::PI * radius * radius;
        if matches!(self, Self::Volume(_)) { 4.0 / 3.0 * radius * disk } else { disk }
    }

    #[inline]
    fn slot(self) -> usize {
        match self {
            Self::Surface(history) => history as usize,
            Self::Volume(history) => 2 + history as usize,
            Self::Emerged => 4,
        }
    }
}

/// One value for each [`Layer`].
#[derive(Clone, Debug, Default)]
pub struct Layered<T>([T; 5]);

impl<T> Layered<T> {
    /// Makes each layer's value.
    pub fn from_fn(make: impl FnMut(Layer) -> T) -> Self {
        Self(Layer::ALL.map(make))
    }

    /// The values.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter()
    }
}

impl<T> Index<Layer> for Layered<T> {
    type Output = T;

    #[inline]
    fn index(&self, layer: Layer) -> &T {
        &self.0[layer.slot()]
    }
}

impl<T> IndexMut<Layer> for Layered<T> {
    #[inline]
    fn index_mut(&mut self, layer: Layer) -> &mut T {
        &mut self.0[layer.slot()]
    }
}
