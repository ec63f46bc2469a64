//! Spanning a hole with triangles of small total area.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use glam::Vec3;

use crate::geometry::Mesh;
use crate::geometry::file::Faces;

/// Adds triangles that close `rim`. They have vertices of their own, so that they shade as faceted.
///
/// Ear clipping in the rim's plane suits a hole, but would span a curved slit with two sheets across the solid. Zipping suits the
/// slit, but can overlap a concave rim. The result with less area is the right one in both cases.
pub fn cap_hole(mesh: &mut Mesh, rim: &[u32]) {
    let points: Vec<Vec3> =
        rim.iter().rev().map(|&vertex| mesh.positions[vertex as usize]).collect();
    let compute_area = |triangles: &[[u32; 3]]| -> f64 {
        let areas = triangles.iter().map(|triangle| {
            let [a, b, c] = triangle.map(|corner| points[corner as usize].as_dvec3());
            (b - a).cross(c - a).length()
        });
        areas.sum()
    };
    let zipped = zip_rim(&points);
    let triangles = clip_ears(&points)
        .filter(|ears| compute_area(ears) < 0.999 * compute_area(&zipped))
        .unwrap_or(zipped);

    let first = mesh.positions.len() as u32;
    mesh.triangles.extend(triangles.iter().map(|triangle| triangle.map(|corner| first + corner)));
    mesh.positions.extend(points);
    if let Some(normals) = &mut mesh.normals {
        normals.resize(mesh.positions.len(), Vec3::ZERO);
    }
    if let Some(uvs) = &mut mesh.uvs {
        rim.iter().rev().for_each(|&vertex| uvs.push(uvs[vertex as usize]));
    }
}

/// The polygon's triangulation in its own plane, unless that leaves out part of its rim.
fn clip_ears(points: &[Vec3]) -> Option<Vec<[u32; 3]>> {
    let (mut faces, count) = (Faces::default(), points.len() as u32);
    faces.push(&(0..count).collect::<Vec<_>>());
    let mut triangles = faces.finish(points).ok()?;
    triangles.retain(|[a, b, _]| a != b);
    // Ear clipping skips corners on a straight edge. Whatever else it skips shows as a rim that is too short.
    let edges = triangles.iter().flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]);
    let edges: std::collections::BTreeSet<[u32; 2]> = edges.collect();
    let length =
        |from: u32, to: u32| f64::from(points[from as usize].distance(points[to as usize]));
    let outline = edges.iter().filter(|&&[from, to]| !edges.contains(&[to, from]));
    let outline_length: f64 = outline.map(|&[from, to]| length(from, to)).sum();
    let rim_length: f64 = (0..count).map(|corner| length(corner, (corner + 1) % count)).sum();
    ((outline_length - rim_length).abs() <= 1e-6 * rim_length).then_some(triangles)
}

/// Repeatedly cuts off the corner whose two neighbours are closest to each other.
fn zip_rim(points: &[Vec3]) -> Vec<[u32; 3]> {
    let count = points.len() as u32;
    let mut neighbours: Vec<Option<[u32; 2]>> = (0..count)
        .map(|corner| Some([(corner + count - 1) % count, (corner + 1) % count]))
        .collect();
    let make_entry = |corner: u32, [before, after]: [u32; 2]| {
        let diagonal = points[before as usize].distance(points[after as usize]);
        Reverse((diagonal.to_bits(), [before, corner, after]))
    };
    let mut ears: BinaryHeap<_> = (0..)
        .zip(neighbours.iter().flatten())
        .map(|(corner, &pair)| make_entry(corner, pair))
        .collect();
    let mut triangles = Vec::new();
    while triangles.len() + 2 < points.len()
        && let Some(Reverse((_, [before, corner, after]))) = ears.pop()
    {
        if neighbours[corner as usize].take_if(|pair| *pair == [before, after]).is_some() {
            triangles.push([before, corner, after]);
            for (end, side, other) in [(before, 1, after), (after, 0, before)] {
                if let Some(pair) = &mut neighbours[end as usize] {
                    pair[side] = other;
                    ears.push(make_entry(end, *pair));
                }
            }
        }
    }
    triangles
}
