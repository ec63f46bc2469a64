//! Giving placed shapes their materials, insides and lights.

use std::collections::HashMap;

use super::boundary::{Media, Substance};
use super::placed::Placed;
use super::{Boundary, Interior, Material, Shape, Sources};
use crate::bsdf::Passage;
use crate::error::{Result, require};
use crate::geometry::{Geometry, Placement};
use crate::light::LightTable;
use crate::plugin::{Loader, Node};

/// The shapes of a scene, as they are collected.
#[derive(Default)]
pub(super) struct Shapes {
    pub placements: Vec<Placement>,
    pub shapes: Vec<Shape>,
    pub materials: Vec<Material>,
    pub lights: LightTable,
    pub media: Media,
    pub sources: Sources,
    material_indices: HashMap<String, u32>,
    owners: Vec<Owner>,
}

struct Owner {
    shape: u32,
    priority: i32,
    ior: Option<f32>,
    medium: Option<u32>,
}

impl Shapes {
    pub fn add(
        &mut self,
        loader: &Loader,
        table: u32,
        Placed { node, common, placements, copy_count, triangle_count, repair }: Placed,
    ) -> Result<()> {
        let substance = |node: &Option<Node>| {
            node.as_ref().map(|node| Substance::read(loader, node)).transpose()
        };
        let interior = substance(&common.interior)?;
        let sides = [substance(&common.outside)?, substance(&common.inside)?];
        let stated = sides.iter().any(Option::is_some);
        let any =
            |test: fn(&Substance) -> bool| sides.iter().chain([&interior]).flatten().any(test);
        let (has_index, has_medium) =
            (any(|substance| substance.ior.is_some()), any(|substance| substance.medium.is_some()));
        let emission = common.emission.map(|color| color.0).filter(|color| !color.is_black());

        let default = match (has_index, has_medium, common.emission) {
            (true, ..) => "{ type = 'dielectric' }",
            (_, true, _) => "{ type = 'invisible' }",
            (.., Some(_)) => "{ reflectance = 0 }",
            _ => "{ type = 'diffuse' }",
        };
        let material = self.material(
            loader,
            &common
                .material
                .map_or_else(|| Node::from_inline_toml(default, "default material"), Ok)?,
        )?;
        let passage = self.materials[material as usize].lobes.passage;
        require(
            !stated || interior.is_none(),
            "a shape takes `interior`, or `inside` and `outside`, but not both",
        )
        .and(require(
            has_index || passage != Passage::Refractive,
            "this material refracts, so the shape needs an index: add `interior = { ior = 1.5 }`",
        ))
        .and(require(
            emission.is_none() || self.materials[material as usize].null_transmission.is_none(),
            "a shape that emits cannot have `opacity` or be a thin dielectric",
        ))
        .and(require(
            !has_index || passage != Passage::Invisible,
            "an invisible boundary cannot change the index: drop `ior`, or use a `dielectric`",
        ))
        .map_err(|error| error.at(&node.origin))?;

        let sides = sides.map(Option::unwrap_or_default);
        let boundary = match stated {
            false => Boundary::Sheet,
            true => Boundary::Stated {
                ior: has_index
                    .then(|| sides.each_ref().map(|side| side.ior.map_or(1.0, |ior| ior.0))),
                medium: has_medium
                    .then(|| sides.each_ref().map(|side| self.media.index(side.medium.as_ref()))),
            },
        };
        for mut placement in placements {
            placement.to_world.translation -= loader.centre();
            if let Some(interior) = &interior {
                let medium = self.media.index(interior.medium.as_ref());
                self.owners.push(Owner {
                    shape: self.shapes.len() as u32,
                    priority: interior.priority,
                    ior: interior.ior.map(|ior| ior.0),
                    medium,
                });
            }
            let first_light = emission.map(|_| self.lights.len() as u32);
            if let Some(radiance) = emission {
                self.lights.push_area_lights(&placement, radiance.into());
            }
            self.shapes.push(Shape { material, first_light, boundary, passable: false });
            self.placements.push(placement);
            self.sources.tables.push(table);
        }
        self.sources.shape_count += copy_count;
        self.sources.triangle_count += copy_count * triangle_count;
        self.sources.repairs.extend(repair.map(|report| {
            format!("{}: repaired a mesh to hold its interior. {report}", node.origin)
        }));
        Ok(())
    }

    fn material(&mut self, loader: &Loader, node: &Node) -> Result<u32> {
        // Equal tables in one file are one material.
        let key = format!("{node} {}", node.origin.file.display());
        if let Some(&index) = self.material_indices.get(&key) {
            return Ok(index);
        }
        self.materials.push(Material::read(loader, node)?);
        self.sources.materials.push(node.clone());
        Ok(*self.material_indices.entry(key).or_insert(self.materials.len() as u32 - 1))
    }

    /// Puts the interiors in order of precedence, which must not depend on the order of the shapes.
    pub fn rank_interiors(&mut self, geometry: &Geometry) -> Vec<Interior> {
        let precedence = |owner: &Owner| {
            let bounds = geometry.shape_bounds(owner.shape);
            (
                owner.priority,
                -bounds.size().as_dvec3().element_product(),
                owner.ior,
                bounds.min.to_array(),
            )
        };
        self.owners.sort_by(|a, b| {
            precedence(a).partial_cmp(&precedence(b)).unwrap_or(std::cmp::Ordering::Equal)
        });
        let interior = |(rank, owner): (usize, &Owner)| {
            self.shapes[owner.shape as usize].boundary = Boundary::Owner(rank as u32);
            let bounds = geometry.shape_bounds(owner.shape);
            Interior {
                ior: owner.ior,
                medium: owner.medium,
                bounds: bounds.padded(4.0 * f32::EPSILON * bounds.magnitude().max_element()),
            }
        };
        self.owners.iter().enumerate().map(interior).collect()
    }

    /// Finds the shapes that a shadow ray may get past, so that it can stop at once at any other.
    pub fn mark_passable(&mut self, interiors: &[Interior]) {
        // Beyond this many, testing every pair costs more than it saves.
        const MAX_PAIRED_COUNT: usize = 1024;
        let states_index = self
            .shapes
            .iter()
            .any(|shape| matches!(shape.boundary, Boundary::Stated { ior: Some(_), .. }));
        let may_match = |rank: usize| {
            let own = &interiors[rank];
            let meets = |(index, other): (usize, &Interior)| {
                index != rank && other.ior.is_some() && other.bounds.overlaps(&own.bounds)
            };
            states_index
                || own.ior == Some(1.0)
                || interiors.len() > MAX_PAIRED_COUNT
                || interiors.iter().enumerate().any(meets)
        };
        for shape in &mut self.shapes {
            let material = &self.materials[shape.material as usize];
            shape.passable = !material.shadows
                || material.null_transmission.is_some()
                || material.lobes.passage == Passage::Invisible
                || match shape.boundary {
                    Boundary::Owner(rank) => may_match(rank as usize),
                    Boundary::Stated { ior: Some([outside, inside]), .. } => outside == inside,
                    _ => false,
                };
        }
    }
}
