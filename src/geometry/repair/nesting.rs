//! Which closed components of a mesh are solids, and which are cavities in them.
//!
//! A component that lies wholly inside a solid is a cavity, and one inside a cavity is a solid again (the even-odd rule). Solids
//! that only overlap form a union, for which they must become separate shapes.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::sync::Arc;

use glam::{DVec3, Vec3A};
use rayon::prelude::*;

use crate::geometry::triangle::Triangle;
use crate::geometry::{Bounds, Builder, BvhSettings, Form, Geometry, Mesh, Ray};

/// A vertex is tested at this fraction of the way to the centroid of one of its triangles.
const VERTEX_INSET: f64 = 1e-3;

/// What becomes of a component.
#[derive(Clone, Copy, Debug, Default)]
pub struct Solid {
    /// Whether its winding must be reversed.
    pub is_reversed: bool,
    /// The mesh that it goes into.
    pub group: usize,
}

#[derive(Clone)]
struct Component {
    bounds: Bounds,
    /// Negative if it is inside out.
    volume: f64,
    area: f64,
    /// Its triangles, without the caps.
    triangles: Vec<u32>,
}

impl Component {
    /// Whether it is no thicker than rounding, as a capped sheet is.
    fn is_flat(&self) -> bool {
        self.volume.abs()
            <= self.area * f64::from(f32::EPSILON * self.bounds.magnitude().max_element())
    }
}

fn get_triangle(mesh: &Mesh, index: usize) -> Triangle {
    Triangle::new(mesh.corners(mesh.triangles[index]).map(Vec3A::as_dvec3))
}

/// Classifies the components. `labels` gives each triangle's, and the triangles from `original_count` on are caps. A component
/// that `is_branch` is one of several sheets that meet along a seam and divide one solid, so it is never a cavity.
pub fn classify(
    mesh: &Mesh,
    labels: &[u32],
    is_branch: &[bool],
    original_count: usize,
) -> Vec<Solid> {
    let count = is_branch.len();
    let components = measure_components(mesh, labels, count, original_count);
    let parents = find_parents(mesh, labels, &components);
    let mut by_volume: Vec<usize> = (0..count).collect();
    by_volume.sort_by(|&a, &b| components[b].volume.abs().total_cmp(&components[a].volume.abs()));
    let mut is_cavity = vec![false; count];
    for &index in &by_volume {
        is_cavity[index] =
            !is_branch[index] && parents[index].is_some_and(|parent| !is_cavity[parent]);
    }

    let is_solid = |&index: &usize| !is_cavity[index] && !components[index].is_flat();
    let mut groups = separate_overlaps(&components, (0..count).filter(is_solid).collect());
    // Sheets hold nothing, but must not be taken for part of a solid that they lie on.
    let sheet_group = groups.iter().flatten().max().map_or(0, |last| last + 1);
    for index in (0..count).filter(|&index| is_cavity[index]) {
        groups[index] = parents[index].and_then(|parent| groups[parent]);
    }
    let classify_one = |(index, component): (usize, &Component)| Solid {
        is_reversed: !component.is_flat() && (component.volume < 0.0) != is_cavity[index],
        group: groups[index].unwrap_or(sheet_group),
    };
    components.iter().enumerate().map(classify_one).collect()
}

fn measure_components(
    mesh: &Mesh,
    labels: &[u32],
    count: usize,
    original_count: usize,
) -> Vec<Component> {
    let empty = Component { bounds: Bounds::EMPTY, volume: 0.0, area: 0.0, triangles: Vec::new() };
    let (mut components, mut apexes) = (vec![empty; count], vec![None::<DVec3>; count]);
    for (index, &label) in labels.iter().enumerate() {
        let (triangle, component) = (get_triangle(mesh, index), &mut components[label as usize]);
        if triangle.has_area() {
            let apex = *apexes[label as usize].get_or_insert(triangle.corner);
            component.volume += (triangle.corner - apex).dot(triangle.normal) / 6.0;
            component.area += 0.5 * triangle.normal.length();
            component.bounds =
                component.bounds.union(Bounds::around(mesh.corners(mesh.triangles[index])));
            component.triangles.extend((index < original_count).then_some(index as u32));
        }
    }
    components
}

/// For each component, the smallest one that contains it.
fn find_parents(mesh: &Mesh, labels: &[u32], components: &[Component]) -> Vec<Option<usize>> {
    if components.iter().filter(|component| !component.is_flat()).count() < 2 {
        return vec![None; components.len()];
    }
    let shell = Mesh {
        positions: mesh.positions.clone(),
        triangles: mesh.triangles.clone(),
        ..Mesh::default()
    };
    let settings = BvhSettings { builder: Builder::Median, ..BvhSettings::default() };
    let geometry = Geometry::build(vec![Form::Mesh(Arc::new(shell)).into()], settings);
    let find_parent = |component: &Component| {
        let margin = 8.0 * f32::EPSILON * component.bounds.magnitude().max_element();
        let may_contain = |other: &Component| {
            let bounds = other.bounds.padded(margin);
            other.volume.abs() > 1.000_001 * component.volume.abs()
                && bounds.union(component.bounds) == bounds
        };
        let mut containers: Option<Vec<usize>> = None;
        let mut tested_vertices = HashSet::new();
        let corners = component
            .triangles
            .iter()
            .flat_map(|&index| mesh.triangles[index as usize].map(|vertex| (index, vertex)));
        for (index, vertex) in corners.filter(|&(_, vertex)| tested_vertices.insert(vertex)) {
            // Just inside the component, so that a wall which it shares with its container does not matter.
            let triangle = get_triangle(mesh, index as usize);
            let inward = triangle.normal.normalize() * -component.volume.signum();
            let centroid = triangle.at([1.0 / 3.0; 2]);
            let point = mesh.positions[vertex as usize].as_dvec3().lerp(centroid, VERTEX_INSET)
                + inward * f64::from(margin);
            let mut found = find_containers(&geometry, labels, point);
            found.retain(|other| {
                may_contain(&components[*other])
                    && containers.as_ref().is_none_or(|known| known.contains(other))
            });
            if containers.insert(found).is_empty() {
                break;
            }
        }
        containers?
            .into_iter()
            .min_by(|&a, &b| components[a].volume.abs().total_cmp(&components[b].volume.abs()))
    };
    components
        .par_iter()
        .map(|component| (!component.is_flat()).then(|| find_parent(component)).flatten())
        .collect()
}

/// The components whose surface a ray from `point` crosses an odd number of times.
fn find_containers(geometry: &Geometry, labels: &[u32], point: DVec3) -> Vec<usize> {
    let mut crossed = Vec::new();
    let _ = geometry.crossings(&Ray::new(point, Vec3A::new(0.36, 0.8, 0.48)), |hit| {
        crossed.push(labels[hit.primitive as usize] as usize);
        ControlFlow::Continue(())
    });
    crossed.sort_unstable();
    crossed.chunk_by(|a, b| a == b).filter(|hits| hits.len() % 2 == 1).map(|hits| hits[0]).collect()
}

/// Gives each of `solids` the first group in which its bounding box meets no other, by a sweep along x.
fn separate_overlaps(components: &[Component], mut solids: Vec<usize>) -> Vec<Option<usize>> {
    solids.sort_by(|&a, &b| components[a].bounds.min.x.total_cmp(&components[b].bounds.min.x));
    let (mut groups, mut active) = (vec![None; components.len()], Vec::<(Bounds, usize)>::new());
    for index in solids {
        let (bounds, mut taken) = (components[index].bounds, Vec::new());
        active.retain(|(other, group)| {
            taken.extend(other.overlaps(&bounds).then_some(*group));
            other.max.x >= bounds.min.x
        });
        taken.sort_unstable();
        let group = taken.into_iter().fold(0, |free, used| free + usize::from(used == free));
        active.push((bounds, group));
        groups[index] = Some(group);
    }
    groups
}
