//! Shapes, meshes, and the bounding volume hierarchy that rays are traced through.

mod assemble;
mod block;
mod bounds;
mod bvh;
mod chart;
pub mod file;
mod mesh;
mod placement;
mod query;
mod ray;
mod repair;
pub mod shape;
mod surface;
mod trace;
mod triangle;

pub use assemble::Geometry;
pub use block::HitBlock;
pub use bounds::Bounds;
pub use bvh::{BoxTest, Builder, BvhSettings};
pub use chart::Derivatives;
pub use mesh::Mesh;
pub use placement::{Form, Placement};
pub use ray::{PrecisePoint, Ray};
pub use repair::RepairReport;
pub use surface::SurfacePoint;
pub use trace::Hit;

#[cfg(test)]
mod tests;
