//! From a description to a scene.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::Arc;

use schemars::{JsonSchema, Schema};
use serde::Deserialize;

use super::boundary::{NameOrSubstance, Substance};
use super::dense_media::limit_ray_offsets;
use super::material::Finish;
use super::origin::RenderingOrigin;
use super::placed::{self, Placed};
use super::shapes::Shapes;
use super::{Boundary, FilmFormat, Material, Region, Scene, Sources};
use crate::bsdf::{Bsdf, BsdfTable};
use crate::camera::Camera;
use crate::error::{Result, require};
use crate::geometry::{BvhSettings, Geometry, Placement};
use crate::image::filter::Filter;
use crate::light::{Light, Reach};
use crate::limits;
use crate::medium::Medium;
use crate::plugin::{Kind, Loader, Model, Node, Registry, Table};
use crate::texture::Texture;

// Models are read later, once the shapes have decided the scene's centre.
/// A frazil scene.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Outline {
    /// Samples a pixel when no budget is given. By default 64.
    samples: Option<NonZeroU32>,
    /// The most scattering events in a whole path. By default unlimited.
    max_depth: Option<u32>,
    /// What fills the space outside every shape.
    #[schemars(with = "Model<dyn Medium>")]
    medium: Option<Node>,
    /// How the BVH is built and traversed.
    bvh: BvhSettings,
    /// The image.
    #[schemars(with = "FilmKeys")]
    film: Option<Node>,
    /// The camera.
    #[schemars(with = "Model<dyn Camera>")]
    camera: Option<Node>,
    /// Materials by name.
    #[schemars(with = "BTreeMap<String, Model<dyn Bsdf>>")]
    materials: Table,
    /// Textures by name.
    #[schemars(with = "BTreeMap<String, Model<dyn Texture>>")]
    textures: Table,
    /// Media by name.
    #[schemars(with = "BTreeMap<String, Model<dyn Medium>>")]
    media: Table,
    /// Interiors by name.
    #[schemars(with = "BTreeMap<String, NameOrSubstance>")]
    interiors: Table,
    /// The surfaces.
    #[schemars(with = "Vec<Model<Placement>>")]
    shape: Vec<Node>,
    /// The lights, besides shapes that emit.
    #[schemars(with = "Vec<Model<dyn Light>>")]
    light: Vec<Node>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct FilmKeys {
    /// Pixels in a row.
    width: NonZeroU32,
    /// Rows.
    height: NonZeroU32,
    /// The pixel filter.
    filter: Model<dyn Filter>,
}

impl Default for FilmKeys {
    fn default() -> Self {
        let side = NonZeroU32::new(256).expect("256 is not 0");
        Self { width: side, height: side, filter: Model::named("box") }
    }
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "CameraKeys")]
struct CameraKeys<M = Model<dyn Medium>> {
    /// The medium that it is in. By default it finds that by itself.
    medium: Option<M>,
}

impl Scene {
    /// Builds the scene that `root` describes, in the shape of frazil's TOML with its includes merged.
    pub fn build(root: &Node, registry: &Registry) -> Result<Self> {
        let outline: Outline = root.read()?;
        let loader = Loader::with_sections(registry, root.as_table().cloned().unwrap_or_default());
        let empty = Node::table([], &root.origin);
        let film = read_film(&loader, outline.film.as_ref().unwrap_or(&empty))?;

        let mut element_counts = placed::ElementCounts::default();
        let placed = outline
            .shape
            .iter()
            .map(|node| Placed::read(&loader, node, &mut element_counts))
            .collect::<Result<Vec<_>>>()?;
        let camera_node = outline.camera.as_ref().unwrap_or(&empty);
        let (unshifted_camera, _): (Arc<dyn Camera>, CameraKeys<Node>) =
            loader.model_with(camera_node)?;
        let first_copies = placed.iter().filter_map(|shape| shape.placements.first());
        let origin = RenderingOrigin::choose(&*unshifted_camera, first_copies);
        loader.recentre(origin.position);
        check_definitions(&loader, &outline)?;
        let mut shapes = Shapes::default();
        (0..).zip(placed).try_for_each(|(table, shape)| shapes.add(&loader, table, shape))?;
        for node in &outline.light {
            shapes.lights.push(loader.model(node)?);
        }
        let (camera, camera_keys): (Arc<dyn Camera>, CameraKeys) =
            loader.model_with(camera_node)?;
        let mut region = |medium: Option<&Model<dyn Medium>>| Region {
            ior: 1.0,
            medium: shapes.media.index(medium),
        };
        let surroundings =
            region(outline.medium.map(|node| loader.read(&node)).transpose()?.as_ref());
        let camera_region = camera_keys.medium.map(|medium| region(Some(&medium)));

        let mut geometry = Geometry::build_with_tolerance(
            std::mem::take(&mut shapes.placements),
            outline.bvh,
            0.25 * origin.pixel_footprint,
        );
        let interiors = shapes.rank_interiors(&geometry);
        shapes.mark_passable(&interiors);
        let Shapes { shapes, materials, lights, media, sources, .. } = shapes;
        let bounds = media
            .entries
            .iter()
            .filter_map(|medium_entry| medium_entry.medium.bounds())
            .fold(geometry.bounds(), |all, one| all.union(one));
        require(bounds.size().length().is_finite(), "the scene is too large for single precision")
            .map_err(|error| error.at(&root.origin))?;
        let open_regions = camera_region.into_iter().chain([surroundings]);
        limit_ray_offsets(&mut geometry, &shapes, &interiors, &media.entries, open_regions)
            .map_err(|error| error.at(&root.origin))?;
        let is_sky =
            |light: &dyn Light| !light.is_delta() && matches!(light.reach(), Reach::Distant { .. });
        Ok(Self {
            skies: (0..lights.len() as u32)
                .filter(|&index| is_sky(&lights[index as usize]))
                .collect(),
            bsdf_table: BsdfTable::new(materials.iter().map(|material| &material.bsdf)),
            has_passable_shapes: shapes.iter().any(|shape| shape.passable),
            has_stated_sides: shapes
                .iter()
                .any(|shape| matches!(shape.boundary, Boundary::Stated { .. })),
            media: media.entries,
            max_depth: outline.max_depth.unwrap_or(u32::MAX),
            samples: outline.samples.map_or(64, NonZeroU32::get),
            centre: loader.centre(),
            files: loader.files(),
            sources: Sources { media: media.sources, ..sources },
            fingerprint: root.fingerprint(&loader.files())?,
            geometry,
            shapes,
            materials,
            interiors,
            lights,
            surroundings,
            camera,
            camera_region,
            film,
            bounds,
        })
    }

    /// The JSON Schema of a description, in which each family of models is still to be defined.
    pub fn schema() -> Schema {
        schemars::schema_for!(Outline)
    }

    /// The schema of the keys that a scene adds to every model of a kind.
    pub fn common_keys(kind: &str) -> Option<Schema> {
        match kind {
            Placement::NAME => Some(schemars::schema_for!(placed::Common)),
            <dyn Bsdf>::NAME => Some(schemars::schema_for!(Finish)),
            <dyn Camera>::NAME => Some(schemars::schema_for!(CameraKeys)),
            _ => None,
        }
    }

    /// Builds a scene from TOML text with no `include`.
    pub fn from_toml(text: &str, registry: &Registry) -> Result<Self> {
        Self::build(&Node::from_toml(text, "scene")?, registry)
    }
}

fn read_film(loader: &Loader, node: &Node) -> Result<FilmFormat> {
    let FilmKeys { width, height, filter } = loader.read(node)?;
    limits::FILM_PIXELS
        .check(u64::from(width.get()) * u64::from(height.get()))
        .map_err(|error| error.at(&node.origin))?;
    Ok(FilmFormat {
        width: width.get() as usize,
        height: height.get() as usize,
        filter: filter.shared(),
    })
}

/// Builds every named thing, so that a mistake in one is reported even before a shape uses it.
fn check_definitions(loader: &Loader, outline: &Outline) -> Result<()> {
    let each = |section: &Table, build: &dyn Fn(&Node) -> Result<()>| {
        section.iter().try_for_each(|(name, node)| build(&Node::new(name.as_str(), &node.origin)))
    };
    each(&outline.textures, &|name| loader.model::<dyn Texture>(name).map(drop))?;
    each(&outline.media, &|name| loader.model::<dyn Medium>(name).map(drop))?;
    each(&outline.interiors, &|name| Substance::read(loader, name).map(drop))?;
    each(&outline.materials, &|name| Material::read(loader, name).map(drop))
}
