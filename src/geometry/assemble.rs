//! Puts placements into hierarchies: one for the scene, and one for each mesh that is placed many times.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use fearless_simd::Level;
use glam::{DAffine3, DVec3, Vec3, Vec3A};
use rayon::prelude::*;

use super::bvh::{Bvh, Label, Primitives};
use super::placement::{Kind, Placed, round_bounds};
use super::query::Found;
use super::trace::SCENE;
use super::triangle::Triangle;
use super::{Bounds, BoxTest, Builder, BvhSettings, Form, Mesh, Placement};

/// A mesh with no more triangles is copied for each placement, which traces faster than an instance.
const TINY: usize = 16;

/// Everything that rays can hit.
#[derive(Debug)]
pub struct Geometry {
    pub(super) shapes: Vec<Placed>,
    pub(super) bvh: Bvh,
    pub(super) box_test: BoxTest,
    pub(super) level: Level,
    /// Whether every shape is [`Kind::Baked`], and whether any mesh has vertex normals.
    pub(super) is_all_baked: bool,
    pub(super) has_vertex_normals: bool,
    /// For each slot of a tiny hierarchy, the shape and the primitive of a hit.
    pub(super) tiny_labels: Vec<[u32; 2]>,
    bounds: Bounds,
}

impl Geometry {
    /// Builds on all threads, with the same result for any number of them. A shape's index is its placement's.
    pub fn build(placements: Vec<Placement>, settings: BvhSettings) -> Self {
        Self::build_with_tolerance(placements, settings, f64::INFINITY)
    }

    /// The same, but a quad or a box whose faces would move by more than `tolerance` if its corners were rounded in world
    /// coordinates is traced in its own coordinates.
    pub fn build_with_tolerance(
        placements: Vec<Placement>,
        settings: BvhSettings,
        tolerance: f64,
    ) -> Self {
        let instanced = instanced(&placements, settings.builder, tolerance);
        let place = |placement: Placement| {
            let to_world = &placement.to_world;
            let mut positions = Vec::new();
            let (kind, bounds) = match placement.form.mesh() {
                None if matches!(placement.form, Form::Disk) => {
                    (Kind::Disk, round_bounds(to_world, true))
                }
                None => (Kind::Sphere, round_bounds(to_world, false)),
                Some(mesh) => match instanced.get(&address(mesh)).filter(|_| {
                    mesh.triangles.len() > TINY || exceeds_tolerance(mesh, to_world, tolerance)
                }) {
                    Some((bvh, bounds)) => {
                        (Kind::Instance(bvh.clone()), bounds.transformed(to_world))
                    }
                    None => {
                        let bake = |position: &Vec3| {
                            to_world.transform_point3(position.as_dvec3()).as_vec3()
                        };
                        positions.extend(mesh.positions.iter().map(bake));
                        (Kind::Baked, Bounds::EMPTY)
                    }
                },
            };
            (Placed::new(placement, kind, bounds), positions)
        };
        let (mut shapes, positions): (Vec<_>, Vec<_>) =
            placements.into_par_iter().map(place).unzip();
        let mut labels = Vec::new();
        for ((shape, placed), positions) in (0..).zip(&mut shapes).zip(&positions) {
            match (&placed.kind, placed.placement.form.mesh()) {
                (Kind::Baked, Some(mesh)) => {
                    placed.bounds = Part::new(mesh, positions).list(shape, &mut labels)
                }
                _ if placed.bounds.is_empty() => {}
                _ => labels.push(Label { shape, triangle: Label::WHOLE }),
            }
        }
        let parts: Vec<Part> = shapes
            .iter()
            .zip(&positions)
            .map(|(placed, positions)| Part::of(placed, positions))
            .collect();
        let bvh = Bvh::build(&labels, &parts.as_slice(), settings.builder);
        let bounds = shapes.iter().fold(Bounds::EMPTY, |all, placed| all.union(placed.bounds));
        let has_normals = |placed: &Placed| {
            placed.placement.form.mesh().is_some_and(|mesh| mesh.normals.is_some())
        };
        let mut geometry = Self {
            tiny_labels: Vec::new(),
            is_all_baked: shapes.iter().all(|placed| matches!(placed.kind, Kind::Baked)),
            has_vertex_normals: shapes.iter().any(has_normals),
            shapes,
            bvh,
            box_test: settings.box_test,
            level: Level::new(),
            bounds,
        };
        let get_hit = |slot| geometry.complete(Found { distance: 0.0, shape: SCENE, slot }, false);
        geometry.tiny_labels = (0..geometry.bvh.tiny.len() as u32)
            .map(get_hit)
            .map(|hit| [hit.shape, hit.primitive])
            .collect();
        geometry
    }

    /// The box around every shape.
    pub fn bounds(&self) -> Bounds {
        self.bounds
    }

    /// The box around one shape.
    pub fn shape_bounds(&self, shape: u32) -> Bounds {
        self.shapes[shape as usize].bounds
    }

    /// Keeps rays that leave `shape` within `max_offset` of its surface, as a dense medium beside it needs.
    pub fn limit_offset(&mut self, shape: u32, max_offset: f32) {
        let placed = &mut self.shapes[shape as usize];
        placed.max_offset = placed.max_offset.min(max_offset);
    }

    /// One shape, as it was given.
    pub fn placement(&self, shape: u32) -> &Placement {
        &self.shapes[shape as usize].placement
    }

    /// Checks the hierarchies: boxes hold their contents, depth is bounded, and no primitive is in two leaves.
    pub fn validate(&self) -> Result<(), String> {
        let instances = self.shapes.iter().filter_map(|placed| match &placed.kind {
            Kind::Instance(bvh) => Some((Arc::as_ptr(bvh), &**bvh)),
            _ => None,
        });
        for bvh in instances.collect::<HashMap<_, _>>().into_values().chain([&self.bvh]) {
            let mut labels = bvh.validate(|shape| self.shape_bounds(shape))?;
            labels.sort_unstable();
            if let Some(pair) = labels.windows(2).find(|pair| pair[0] == pair[1]) {
                return Err(format!("{:?} is in two leaves", pair[0]));
            }
        }
        Ok(())
    }
}

fn address(mesh: &Mesh) -> usize {
    std::ptr::from_ref(mesh).addr()
}

/// Whether rounding the transformed vertices to single precision moves a face by more than `tolerance`.
fn exceeds_tolerance(mesh: &Mesh, to_world: &DAffine3, tolerance: f64) -> bool {
    mesh.triangles.iter().any(|&triangle| {
        let corners =
            mesh.corners(triangle).map(|corner| to_world.transform_point3(corner.as_dvec3()));
        let normal = Triangle::new(corners).normal.normalize_or_zero();
        let error = |corner: &DVec3| (*corner - corner.as_vec3().as_dvec3()).dot(normal).abs();
        corners.iter().any(|corner| error(corner) > tolerance)
    })
}

/// The hierarchy and the box of each mesh that is traced as an instance, by its address.
fn instanced(
    placements: &[Placement],
    builder: Builder,
    tolerance: f64,
) -> HashMap<usize, (Arc<Bvh>, Bounds)> {
    let (mut used, mut selected) = (HashSet::new(), HashMap::new());
    for Placement { form, to_world, .. } in placements {
        let Some(mesh) = form.mesh() else { continue };
        let is_instance = match mesh.triangles.len() {
            ..=TINY => exceeds_tolerance(mesh, to_world, tolerance),
            _ => !used.insert(address(mesh)),
        };
        if is_instance {
            selected.insert(address(mesh), mesh);
        }
    }
    let build = |mesh: &Mesh| {
        let (part, mut labels) = (Part::new(mesh, &mesh.positions), Vec::new());
        let bounds = part.list(0, &mut labels);
        (Arc::new(Bvh::build(&labels, &[part].as_slice(), builder)), bounds)
    };
    selected.into_par_iter().map(|(address, mesh)| (address, build(mesh))).collect()
}

/// One shape as a hierarchy sees it: triangles in the hierarchy's coordinates, or only a box.
struct Part<'a> {
    triangles: &'a [[u32; 3]],
    positions: &'a [Vec3],
    bounds: Bounds,
}

impl<'a> Part<'a> {
    fn new(mesh: &'a Mesh, positions: &'a [Vec3]) -> Self {
        Self { triangles: &mesh.triangles, positions, bounds: Bounds::EMPTY }
    }

    fn of(placed: &'a Placed, positions: &'a [Vec3]) -> Self {
        let triangles = placed.placement.form.mesh().map_or(&[][..], |mesh| &mesh.triangles);
        Self { triangles, positions, bounds: placed.bounds }
    }

    #[inline]
    fn corners(&self, triangle: u32) -> [Vec3A; 3] {
        self.triangles[triangle as usize].map(|vertex| self.positions[vertex as usize].into())
    }

    /// Adds the triangles that have an area to `labels`, and returns the box around them.
    fn list(&self, shape: u32, labels: &mut Vec<Label>) -> Bounds {
        let mut bounds = Bounds::EMPTY;
        labels.reserve(self.triangles.len());
        for triangle in 0..self.triangles.len() as u32 {
            let corners = self.corners(triangle);
            if Triangle::new(corners.map(|corner| corner.as_dvec3())).has_area() {
                bounds = bounds.union(Bounds::around(corners));
                labels.push(Label { shape, triangle });
            }
        }
        bounds
    }
}

impl Primitives for &[Part<'_>] {
    #[inline]
    fn corners(&self, label: Label) -> [Vec3A; 3] {
        self[label.shape as usize].corners(label.triangle)
    }

    fn whole_bounds(&self, shape: u32) -> Bounds {
        // The box was rounded to the nearest float, and an instance's ray is rounded too.
        let bounds = self[shape as usize].bounds;
        bounds.padded(4.0 * f32::EPSILON * bounds.min.abs().max(bounds.max.abs()).max_element())
    }
}
