//! The kinds of shape that a scene can name.

mod cube;
mod disk;
mod mesh_file;
mod quad;
mod sphere;
mod triangles;

pub use cube::Cube;
pub use disk::Disk;
use glam::DAffine3;
pub use mesh_file::MeshFile;
pub use quad::Quad;
pub use sphere::Sphere;
pub use triangles::Triangles;

use super::{Form, Placement};
use crate::plugin::Kind;

/// A shape is built as a placement of its own, to which the scene then applies the shape's `transform`.
impl Kind for Placement {
    const NAME: &'static str = "shape";
}

impl From<Form> for Placement {
    fn from(form: Form) -> Self {
        Self { form, to_world: DAffine3::IDENTITY, flip: false }
    }
}
