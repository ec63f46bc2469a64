//! Cameras. In its own space a camera looks along +z, with +y up and +x to the left.

mod orthographic;
mod pose;
mod projection;
mod thin_lens;

use glam::{Vec2, Vec3A};
pub use orthographic::Orthographic;
pub use projection::{ProjectedPoint, Projection};
pub use thin_lens::ThinLens;

use crate::geometry::{Bounds, Ray};
use crate::plugin::Kind;
use crate::sampler::Stream;

/// Turns points of the film into rays, and back.
///
/// The film spans -1 to 1 from left to right and from bottom to top. `aspect` is its width over its height.
pub trait Camera: Send + Sync {
    /// The ray along which `film` is seen, between the clip planes.
    fn ray(&self, film: Vec2, aspect: f32, stream: &mut Stream) -> Ray;

    /// How the camera sees `point`. The place on the film may lie beyond its edge, where a wide filter still counts it.
    fn sight(&self, point: Vec3A, aspect: f32, stream: &mut Stream) -> Option<CameraConnection>;

    /// The projection that gives the same results as the two methods above, if there is one.
    fn get_projection(&self, _aspect: f32) -> Option<Projection<'_>> {
        None
    }

    /// A box around the origins of its rays.
    fn origins(&self, aspect: f32) -> Bounds;
}

impl Kind for dyn Camera {
    const NAME: &'static str = "camera";
    const DEFAULT: Option<&'static str> = Some("thin-lens");
}

/// A line of sight from a point of the scene to the camera.
#[derive(Clone, Copy, Debug)]
pub struct CameraConnection {
    /// Where the point appears on the film.
    pub film: Vec2,
    /// Where the camera's ray to the point starts.
    pub origin: Vec3A,
    /// The importance: the density of the camera's rays per unit of area facing it at the point. An
    /// intensity sent along the line adds itself times this to the mean of the image.
    pub importance: f32,
}
