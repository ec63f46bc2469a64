//! Merging the vertices on the two sides of a seam.
//!
//! The tolerance grows tenfold at a time, and applies only to vertices that are still on a boundary. So each seam closes at the
//! smallest tolerance that suffices, and closed parts of a mesh never move, however thin they are.

use std::collections::{BTreeMap, HashMap};

use glam::{DVec3, I64Vec3};

use crate::geometry::Mesh;

/// The widest seam, as a fraction of the mesh's diagonal.
const MAX_SEAM_WIDTH: f64 = 1e-3;
/// The widest seam at a vertex, as a fraction of its shortest boundary edge. This keeps a real hole from collapsing.
const MAX_EDGE_FRACTION: f64 = 0.1;

/// Points each welded vertex of the `boundary` edges at its representative. Says whether there was any.
pub fn weld_seams(mesh: &Mesh, mut boundary: Vec<[u32; 2]>, representatives: &mut [u32]) -> bool {
    if boundary.is_empty() {
        return false;
    }
    let bounds = mesh.bounds();
    let rounding = f64::from(2.0 * f32::EPSILON * bounds.magnitude().max_element());
    let max_tolerance = MAX_SEAM_WIDTH * bounds.size().as_dvec3().length();
    let position = |vertex: u32| mesh.positions[vertex as usize].as_dvec3();

    let mut first_at_position = HashMap::new();
    for &vertex in boundary.as_flattened() {
        // Adding zero turns -0 into 0.
        let bits = (mesh.positions[vertex as usize] + 0.0).to_array().map(f32::to_bits);
        representatives[vertex as usize] = *first_at_position.entry(bits).or_insert(vertex);
    }
    let mut tolerance = rounding;
    while update_boundary(&mut boundary, representatives) && tolerance > 0.0 {
        let mut limits = BTreeMap::new();
        for &[from, to] in &boundary {
            let limit = (MAX_EDGE_FRACTION * position(from).distance(position(to))).max(rounding);
            for vertex in [from, to] {
                let known = limits.entry(vertex).or_insert(limit);
                *known = limit.min(*known);
            }
        }
        // A vertex whose limit is below the previous tolerance has had its turn.
        let candidates = limits.into_iter().filter(|(_, limit)| *limit > 0.1 * tolerance);
        let mut grid = Grid { tolerance, cells: HashMap::new() };
        for (vertex, limit) in candidates {
            representatives[vertex as usize] = grid.merge(vertex, position(vertex), limit);
        }
        tolerance =
            if tolerance < max_tolerance { (10.0 * tolerance).min(max_tolerance) } else { 0.0 };
    }

    let mut has_welded = false;
    for vertex in 0..representatives.len() {
        let mut root = representatives[vertex];
        while representatives[root as usize] != root {
            root = representatives[root as usize];
        }
        representatives[vertex] = root;
        has_welded |= root as usize != vertex;
    }
    has_welded
}

/// Renames the ends of the `boundary` edges, and removes those that now pair up or have no length. Says whether any remain.
fn update_boundary(boundary: &mut Vec<[u32; 2]>, representatives: &[u32]) -> bool {
    for edge in &mut *boundary {
        let [from, to] = edge.map(|vertex| representatives[vertex as usize]);
        *edge = [from.min(to), from.max(to)];
    }
    boundary.sort_unstable();
    let unpaired = boundary.chunk_by(|a, b| a == b).filter(|equal| equal.len() % 2 == 1);
    *boundary = unpaired.map(|equal| equal[0]).filter(|[from, to]| from != to).collect();
    !boundary.is_empty()
}

/// The representatives so far, with their positions and limits, in cells that are twice the tolerance wide.
struct Grid {
    tolerance: f64,
    cells: HashMap<I64Vec3, Vec<(u32, DVec3, f64)>>,
}

impl Grid {
    /// The nearest representative within the tolerance and both limits. If there is none, `vertex` becomes one.
    fn merge(&mut self, vertex: u32, position: DVec3, limit: f64) -> u32 {
        let cell_at = |point: DVec3| (point / (2.0 * self.tolerance)).floor().as_i64vec3();
        let (own_cell, lowest) = (cell_at(position), cell_at(position - self.tolerance));
        let cells =
            (0..8).map(|corner| lowest + I64Vec3::new(corner & 1, corner >> 1 & 1, corner >> 2));
        let nearest = cells
            .filter_map(|cell| self.cells.get(&cell))
            .flatten()
            .filter_map(|&(other, other_position, other_limit)| {
                let distance = position.distance(other_position);
                (distance <= self.tolerance.min(limit).min(other_limit))
                    .then_some((distance, other))
            })
            .min_by(|a, b| a.0.total_cmp(&b.0));
        if nearest.is_none() {
            self.cells.entry(own_cell).or_default().push((vertex, position, limit));
        }
        nearest.map_or(vertex, |(_, other)| other)
    }
}
