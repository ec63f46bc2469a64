//! A scene, ready to render: immutable, with its parts referring to each other by index.

mod boundary;
mod build;
mod dense_media;
mod material;
mod origin;
mod path_class;
mod placed;
mod scatter;
mod shapes;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

pub use boundary::{Boundary, Interior, Region};
use glam::{DVec3, Vec3A};
pub use material::Material;
pub use path_class::PathClass;

use crate::bsdf::BsdfTable;
use crate::camera::Camera;
use crate::geometry::{Bounds, Geometry};
use crate::image::filter::Filter;
use crate::light::LightTable;
use crate::math::Spectrum;
use crate::medium::{Medium, Uniform};
use crate::plugin::Node;

/// Everything that decides the true image.
pub struct Scene {
    /// The surfaces. A hit's `shape` indexes [`shapes`](Self::shapes).
    pub geometry: Geometry,
    /// What each surface is made of and what it bounds.
    pub shapes: Vec<Shape>,
    /// The shapes' materials.
    pub materials: Vec<Material>,
    /// Their BSDFs by type.
    pub(crate) bsdf_table: BsdfTable,
    /// The insides of closed shapes, in rising order of precedence.
    pub interiors: Vec<Interior>,
    /// The media that regions name.
    pub media: Vec<MediumEntry>,
    /// Every light, with one for each primitive of an emitting shape.
    pub lights: LightTable,
    /// The distant lights that a ray can find.
    pub skies: Vec<u32>,
    /// What lies outside every shape.
    pub surroundings: Region,
    /// The camera.
    pub camera: Arc<dyn Camera>,
    /// The camera's region, if the scene states it.
    pub camera_region: Option<Region>,
    /// The image's size and filter.
    pub film: FilmFormat,
    /// The most scattering events in a whole path.
    pub max_depth: u32,
    /// Samples a pixel, when no budget is given.
    pub samples: u32,
    /// A box around the shapes and the media that have an end.
    pub bounds: Bounds,
    /// The point of the user's space that is the origin here.
    pub centre: DVec3,
    /// The meshes, images and grids that it read.
    pub files: Vec<PathBuf>,
    /// Whether a shadow ray can get past any surface.
    pub(crate) has_passable_shapes: bool,
    /// Whether any surface states its sides.
    pub(crate) has_stated_sides: bool,
    /// What its parts were read from.
    pub sources: Sources,
    /// A hash of its description and of the files that it read.
    pub fingerprint: blake3::Hash,
}

/// Where a scene's parts come from in its description.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// For each shape, the index of its `[[shape]]` table.
    pub tables: Vec<u32>,
    /// For each material, its table or name.
    pub materials: Vec<Node>,
    /// For each medium, its table or name.
    pub media: Vec<Node>,
    /// The shapes before any repair, with each copy counted.
    pub shape_count: usize,
    /// The triangles of their meshes and boxes.
    pub triangle_count: usize,
    /// For each mesh that was repaired, a note that says where it is used and what changed.
    pub repairs: Vec<String>,
}

/// The size and filter of the image.
#[derive(Clone)]
pub struct FilmFormat {
    /// Pixels in a row.
    pub width: usize,
    /// Rows.
    pub height: usize,
    /// The pixel filter.
    pub filter: Arc<dyn Filter>,
}

impl FilmFormat {
    /// Width over height.
    #[inline]
    pub fn aspect(&self) -> f32 {
        self.width as f32 / self.height as f32
    }
}

/// What a surface is made of and what it bounds.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// Its index in [`Scene::materials`].
    pub material: u32,
    /// The light of its first primitive, if it emits. Those of the others follow.
    pub first_light: Option<u32>,
    /// What changes when a path crosses it.
    pub boundary: Boundary,
    /// Whether shadow rays get past it anywhere.
    pub passable: bool,
}

/// A medium, with what a walk asks of it at every step.
#[derive(Clone)]
pub struct MediumEntry {
    /// The medium.
    pub medium: Arc<dyn Medium>,
    /// Its coefficients, if they are the same everywhere.
    pub uniform: Option<Uniform>,
    /// Whether it does more than absorb.
    pub scatters: bool,
    /// A distance whose optical depth is negligible, even where the medium is densest.
    pub max_offset: f32,
}

impl MediumEntry {
    /// The scattering coefficient at a point.
    #[inline]
    pub fn scattering(&self, position: Vec3A) -> Spectrum {
        match &self.uniform {
            Some(uniform) => uniform.extinction * uniform.albedo,
            None => self.medium.extinction(position) * self.medium.albedo(position),
        }
    }
}

impl Scene {
    /// The material of a shape.
    #[inline]
    pub fn material(&self, shape: u32) -> &Material {
        &self.materials[self.shapes[shape as usize].material as usize]
    }

    /// Whether a shape's material can be rendered only with photons.
    pub fn needs_photons(&self) -> bool {
        self.materials.iter().any(|material| material.bsdf.needs_photons())
    }

    /// The biased shortcuts that its shapes' materials take, each once.
    pub fn shortcuts(&self) -> BTreeSet<&'static str> {
        let of_material = |material: &Material| {
            let no_shadows = "`shadows = false` lets shadow rays go straight through a surface";
            material.bsdf.shortcut().into_iter().chain((!material.shadows).then_some(no_shadows))
        };
        self.materials.iter().flat_map(of_material).collect()
    }

    /// The radius of a sphere around [`bounds`](Self::bounds), above 0.
    pub fn radius(&self) -> f32 {
        Some(0.5 * self.bounds.size().length()).filter(|&radius| radius > 0.0).unwrap_or(1.0)
    }
}
