//! Faces that a mesh lists twice: the two sides of a double-sided surface, or the wall between two parts that touch.

use std::collections::HashMap;

use super::components::Components;
use super::edges::EdgeTable;

/// Keeps one copy of each duplicate face, or none if it is a wall inside the solid. Returns the edges of the remaining
/// `triangles`, between their vertices' `representatives`.
pub fn remove_duplicates(triangles: &mut Vec<[u32; 3]>, representatives: &[u32]) -> EdgeTable {
    let mut edges = EdgeTable::new(triangles, representatives);
    let mut was_doubled = vec![false; triangles.len()];
    for step in 0..3 {
        let is_manifold = edges.iter().all(|(_, uses)| uses.len() <= 2);
        let is_dropped = match step {
            0 => find_duplicate_triangles(&edges, &mut was_doubled),
            _ if is_manifold => break,
            1 => find_duplicate_patches(&edges, &mut was_doubled),
            _ => find_inner_walls(&edges, &was_doubled),
        };
        if is_dropped.contains(&true) {
            remove_flagged(triangles, &is_dropped);
            remove_flagged(&mut was_doubled, &is_dropped);
            edges = EdgeTable::new(triangles, representatives);
        }
    }
    edges
}

fn remove_flagged<T>(items: &mut Vec<T>, flags: &[bool]) {
    let mut flags = flags.iter();
    items.retain(|_| flags.next() == Some(&false));
}

/// For each triangle, whether an earlier one has the same three vertices. It marks those earlier ones in `was_doubled`.
fn find_duplicate_triangles(edges: &EdgeTable, was_doubled: &mut [bool]) -> Vec<bool> {
    let mut is_duplicate = vec![false; edges.triangle_count];
    for pair in edges.iter().flat_map(|(_, uses)| uses.windows(2)) {
        if pair[0].opposite == pair[1].opposite {
            (was_doubled[pair[0].triangle()], is_duplicate[pair[1].triangle()]) = (true, true);
        }
    }
    is_duplicate
}

/// The same for connected components with the same vertices, as a polygon's two sides are if their diagonals differ.
fn find_duplicate_patches(edges: &EdgeTable, was_doubled: &mut [bool]) -> Vec<bool> {
    let Components { labels, count, .. } = Components::find(edges);
    let mut vertex_sets = vec![Vec::new(); count];
    for half_edge in edges.iter().flat_map(|(_, uses)| uses) {
        vertex_sets[labels[half_edge.triangle()] as usize].push(half_edge.opposite);
    }
    let (mut first_patches, mut has_copy) = (HashMap::new(), vec![false; count]);
    let mut is_copy = vec![false; count];
    for (patch, mut vertices) in vertex_sets.into_iter().enumerate() {
        vertices.sort_unstable();
        vertices.dedup();
        let first = *first_patches.entry(vertices).or_insert(patch);
        if first != patch {
            (has_copy[first], is_copy[patch]) = (true, true);
        }
    }
    was_doubled
        .iter_mut()
        .zip(&labels)
        .for_each(|(doubled, &label)| *doubled |= has_copy[label as usize]);
    labels.iter().map(|&label| is_copy[label as usize]).collect()
}

/// The connected groups of doubled triangles that meet the other triangles only where those continue without them.
fn find_inner_walls(edges: &EdgeTable, was_doubled: &[bool]) -> Vec<bool> {
    let mut neighbours = vec![Vec::new(); was_doubled.len()];
    // For each doubled triangle, whether it meets a surface that needs it, and one that does not.
    let mut contacts = vec![[false; 2]; was_doubled.len()];
    for (_, uses) in edges.iter() {
        let doubled = || {
            uses.iter()
                .map(|half_edge| half_edge.triangle())
                .filter(|&triangle| was_doubled[triangle])
        };
        let Some(first) = doubled().next() else { continue };
        let single_count = uses.len() - doubled().count();
        contacts[first][0] |= single_count % 2 == 1;
        contacts[first][1] |= single_count > 0 && single_count % 2 == 0;
        for other in doubled().skip(1) {
            neighbours[first].push(other);
            neighbours[other].push(first);
        }
    }
    let (mut is_pending, mut is_inner) = (was_doubled.to_vec(), vec![false; was_doubled.len()]);
    for seed in 0..is_pending.len() {
        let mut group = Vec::from_iter(std::mem::take(&mut is_pending[seed]).then_some(seed));
        let mut visited_count = 0;
        while let Some(&triangle) = group.get(visited_count) {
            group.extend(
                neighbours[triangle]
                    .iter()
                    .filter(|&&other| std::mem::take(&mut is_pending[other])),
            );
            visited_count += 1;
        }
        let has_contact = |kind: usize| group.iter().any(|&triangle| contacts[triangle][kind]);
        if has_contact(1) && !has_contact(0) {
            group.iter().for_each(|&triangle| is_inner[triangle] = true);
        }
    }
    is_inner
}
