//! The connected components of a mesh, a consistent winding for each, and the rims of their holes.

use std::collections::{BTreeMap, HashMap};

use arrayvec::ArrayVec;

use super::edges::EdgeTable;

/// Triangles are connected across edges that exactly two of them share.
pub struct Components {
    /// Each triangle's component. One with a repeated vertex has no area, and is counted with the first.
    pub labels: Vec<u32>,
    /// Whether each triangle must be flipped to agree with the first of its component.
    pub is_flipped: Vec<bool>,
    pub count: usize,
    /// Each hole's component and its loop of vertices, in the direction of the winding after those flips.
    pub rims: Vec<(u32, Vec<u32>)>,
    /// Whether each component has a rim, and other surfaces meet it all along that rim.
    pub is_branch: Vec<bool>,
}

impl Components {
    pub fn find(edges: &EdgeTable) -> Self {
        // Each neighbour's index times 2, plus 1 if the two windings disagree.
        let mut neighbours = vec![ArrayVec::<u32, 3>::new(); edges.triangle_count];
        let mut is_pending = vec![false; edges.triangle_count];
        for (_, uses) in edges.iter() {
            uses.iter().for_each(|half_edge| is_pending[half_edge.triangle()] = true);
            if let [a, b] = uses {
                let disagree = u32::from(a.is_forward() == b.is_forward());
                neighbours[a.triangle()].push(2 * b.triangle() as u32 + disagree);
                neighbours[b.triangle()].push(2 * a.triangle() as u32 + disagree);
            }
        }
        let (mut labels, mut is_flipped) =
            (vec![0; is_pending.len()], vec![false; is_pending.len()]);
        let (mut count, mut stack) = (0, Vec::new());
        for seed in 0..labels.len() {
            if !std::mem::take(&mut is_pending[seed]) {
                continue;
            }
            stack.push(seed);
            while let Some(triangle) = stack.pop() {
                labels[triangle] = count;
                for &code in &neighbours[triangle] {
                    let neighbour = (code / 2) as usize;
                    if std::mem::take(&mut is_pending[neighbour]) {
                        is_flipped[neighbour] = is_flipped[triangle] ^ (code % 2 == 1);
                        stack.push(neighbour);
                    }
                }
            }
            count += 1;
        }
        let count = count.max(1) as usize;
        let mut is_branch = vec![None; count];
        let rims = trace_rims(find_rim_edges(edges, &labels, &is_flipped, &mut is_branch));
        let is_branch = is_branch.into_iter().map(|flag| flag == Some(true)).collect();
        Self { labels, is_flipped, count, rims, is_branch }
    }
}

/// The ends of directed edges, by their component and start.
type RimEdges = BTreeMap<(u32, u32), Vec<u32>>;

/// The edges that no triangle of the same component runs back along. For each component that has any, `is_branch` gets
/// whether more than two triangles share every one.
fn find_rim_edges(
    edges: &EdgeTable,
    labels: &[u32],
    is_flipped: &[bool],
    is_branch: &mut [Option<bool>],
) -> RimEdges {
    let (mut rim_edges, mut windings) = (RimEdges::new(), Vec::new());
    for ([lower, upper], uses) in edges.iter() {
        windings.clear();
        windings.extend(uses.iter().map(|half_edge| {
            let is_forward = half_edge.is_forward() != is_flipped[half_edge.triangle()];
            (labels[half_edge.triangle()], if is_forward { 1 } else { -1 })
        }));
        windings.sort_unstable();
        for component in windings.chunk_by(|a, b| a.0 == b.0) {
            let excess: i32 = component.iter().map(|(_, winding)| winding).sum();
            let (from, to) = if excess > 0 { (lower, upper) } else { (upper, lower) };
            for _ in 0..excess.abs() {
                *is_branch[component[0].0 as usize].get_or_insert(true) &= uses.len() > 2;
                rim_edges.entry((component[0].0, from)).or_default().push(to);
            }
        }
    }
    rim_edges
}

/// Joins the edges into loops that visit no vertex twice.
fn trace_rims(mut rim_edges: RimEdges) -> Vec<(u32, Vec<u32>)> {
    let mut rims = Vec::new();
    for (component, mut vertex) in rim_edges.keys().copied().collect::<Vec<_>>() {
        let (mut trail, mut trail_indices) = (Vec::new(), HashMap::new());
        // As many rim edges leave a vertex as enter it, so the trail can only end where it began.
        while let Some(next) = rim_edges.get_mut(&(component, vertex)).and_then(Vec::pop) {
            trail_indices.insert(vertex, trail.len());
            trail.push(vertex);
            vertex = next;
            if let Some(&start) = trail_indices.get(&vertex) {
                let rim = trail.split_off(start);
                for vertex in &rim {
                    trail_indices.remove(vertex);
                }
                rims.push((component, rim));
            }
        }
    }
    rims
}
