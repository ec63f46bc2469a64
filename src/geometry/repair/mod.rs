//! Turning a scanned or exported mesh into the boundary of a solid.
//!
//! The steps are: [weld] seams, drop [duplicates], [orient](components) each connected component, [cap] its holes,
//! and face it outwards, or inwards if it is a [cavity](nesting).

mod cap;
mod components;
mod duplicates;
mod edges;
mod nesting;
#[cfg(test)]
mod tests;
mod weld;

use std::fmt;

use glam::Vec3;

use super::Mesh;
use components::Components;
use duplicates::remove_duplicates;

/// What [`Mesh::repair`] changed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RepairReport {
    /// Vertices that were moved to close a seam.
    pub welded_vertex_count: usize,
    /// The largest distance by which one was moved, in the mesh's units.
    pub max_weld_distance: f32,
    /// Triangles that were dropped since they repeat another.
    pub duplicate_count: usize,
    /// Triangles whose winding was reversed.
    pub flipped_count: usize,
    /// Holes that were capped.
    pub hole_count: usize,
    /// Meshes that were split off, since their bounding boxes overlap those of other solids.
    pub split_count: usize,
}

impl fmt::Display for RepairReport {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let weld = format!("seam vertices welded (by at most {:.1e})", self.max_weld_distance);
        let changes = [
            (weld.as_str(), self.welded_vertex_count),
            ("duplicate triangles dropped", self.duplicate_count),
            ("triangles flipped to face out of the solid", self.flipped_count),
            ("holes capped", self.hole_count),
            ("groups of overlapping parts made separate solids", self.split_count),
        ];
        let changes = changes.iter().filter(|(_, count)| *count > 0);
        let changes: Vec<_> = changes.map(|(change, count)| format!("{change}: {count}")).collect();
        formatter.write_str(&changes.join("; "))
    }
}

impl Mesh {
    /// Closed, outward-facing meshes whose union is the solid that this one describes, or `None` if it is such a mesh already.
    /// No two solids within one of them overlap.
    pub fn repair(&self) -> Option<(Vec<Self>, RepairReport)> {
        let (mut mesh, mut report) = (self.clone(), RepairReport::default());
        let mut representatives: Vec<u32> = (0..mesh.positions.len() as u32).collect();
        let mut edges = remove_duplicates(&mut mesh.triangles, &representatives);
        if weld::weld_seams(&mesh, edges.boundary(), &mut representatives) {
            move_welded_vertices(&mut mesh, &representatives, &mut report);
            edges = remove_duplicates(&mut mesh.triangles, &representatives);
        }

        let Components { mut labels, mut is_flipped, rims, is_branch, .. } =
            Components::find(&edges);
        drop(edges);
        let original_count = mesh.triangles.len();
        report.duplicate_count = self.triangles.len() - original_count;
        flip_triangles(&mut mesh, &is_flipped);
        for (component, rim) in &rims {
            cap::cap_hole(&mut mesh, rim);
            labels.resize(mesh.triangles.len(), *component);
        }
        report.hole_count = rims.len();

        let solids = nesting::classify(&mesh, &labels, &is_branch, original_count);
        let is_reversed: Vec<bool> =
            labels.iter().map(|&label| solids[label as usize].is_reversed).collect();
        flip_triangles(&mut mesh, &is_reversed);
        is_flipped.iter_mut().zip(is_reversed).for_each(|(flipped, reversed)| *flipped ^= reversed);
        report.flipped_count = is_flipped.iter().filter(|&&flipped| flipped).count();
        if report.flipped_count + report.duplicate_count > 0 {
            orient_normals(&mut mesh, self);
        }

        report.split_count = solids.iter().map(|solid| solid.group).max().unwrap_or(0);
        if report.split_count == 0 {
            return (report != RepairReport::default()).then(|| (vec![mesh], report));
        }
        let mut groups = vec![Vec::new(); report.split_count + 1];
        for (triangle, label) in mesh.triangles.iter().zip(labels) {
            groups[solids[label as usize].group].push(*triangle);
        }
        Some((groups.into_iter().map(|triangles| mesh.subset(triangles)).collect(), report))
    }

    /// The result of [`repair`](Self::repair) as one mesh.
    pub fn closed(&self) -> Option<Self> {
        self.repair()?.0.into_iter().reduce(|mut whole, part| {
            whole.append(part);
            whole
        })
    }
}

fn move_welded_vertices(mesh: &mut Mesh, representatives: &[u32], report: &mut RepairReport) {
    for (vertex, &representative) in representatives.iter().enumerate() {
        let target = mesh.positions[representative as usize];
        let position = std::mem::replace(&mut mesh.positions[vertex], target);
        report.welded_vertex_count += usize::from(position != target);
        report.max_weld_distance = report.max_weld_distance.max(position.distance(target));
    }
}

fn flip_triangles(mesh: &mut Mesh, is_flipped: &[bool]) {
    for (triangle, _) in mesh.triangles.iter_mut().zip(is_flipped).filter(|(_, flipped)| **flipped)
    {
        triangle.swap(1, 2);
    }
}

/// Turns the vertex normals of `mesh` to the front of its faces. Those that were computed from the winding of `original` are
/// computed again, since opposite faces cancel in them.
fn orient_normals(mesh: &mut Mesh, original: &Mesh) {
    let Some(mut normals) = mesh.normals.take() else { return };
    let pairs = original.compute_vertex_normals().into_iter().zip(mesh.compute_vertex_normals());
    for (normal, (before, after)) in normals.iter_mut().zip(pairs) {
        *normal = match *normal {
            stored if stored.abs_diff_eq(before, 1e-3) => after,
            Vec3::ZERO => Vec3::ZERO,
            stored => stored * stored.dot(after).signum(),
        };
    }
    mesh.normals = Some(normals);
}
