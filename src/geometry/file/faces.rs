//! From polygons with separately indexed attributes to triangles with one index a corner.

use std::ops::Range;

use glam::{DVec3, Vec3};

use crate::error::Result;
use crate::limits;

/// Triangles, collected before the positions need be known.
#[derive(Default)]
pub struct Faces {
    pub triangles: Vec<[u32; 3]>,
    /// The runs of triangles that stand for one polygon each.
    fans: Vec<Range<u32>>,
}

impl Faces {
    /// Adds a polygon as a fan. Points and lines have no area, and add nothing.
    #[inline]
    pub fn push(&mut self, corners: &[u32]) {
        let first = self.triangles.len() as u32;
        for last in 2..corners.len() {
            self.triangles.push([corners[0], corners[last - 1], corners[last]]);
        }
        if corners.len() > 3 {
            self.fans.push(first..self.triangles.len() as u32);
        }
    }

    /// The triangles, with every fan that spills over its polygon's edge replaced by ear clipping.
    pub fn finish(mut self, positions: &[Vec3]) -> Result<Vec<[u32; 3]>> {
        let position = |vertex: u32| positions[vertex as usize].as_dvec3();
        let normal = |&triangle: &[u32; 3]| {
            let [a, b, c] = triangle.map(position);
            (b - a).cross(c - a)
        };
        for fan in self.fans {
            let fan = &mut self.triangles[fan.start as usize..fan.end as usize];
            let facing: DVec3 = fan.iter().map(normal).sum();
            if !fan.iter().any(|triangle| normal(triangle).dot(facing) < 0.0) {
                continue;
            }
            limits::CONCAVE_CORNERS.check(fan.len() as u64 + 2)?;
            let Some(facing) = facing.try_normalize() else { continue };
            let corners: Vec<u32> =
                [fan[0][0], fan[0][1]].into_iter().chain(fan.iter().map(|fan| fan[2])).collect();
            let (across, up) = facing.any_orthonormal_pair();
            let flat = corners.iter().map(|&at| [position(at).dot(across), position(at).dot(up)]);
            let mut ears: Vec<u32> = Vec::new();
            earcut::Earcut::new().earcut(flat, &[], &mut ears);
            // Corners on a straight edge are skipped, which leaves triangles without area.
            fan.fill([corners[0]; 3]);
            for (triangle, ear) in fan.iter_mut().zip(ears.as_chunks::<3>().0) {
                *triangle = ear.map(|corner| corners[corner as usize]);
                if normal(triangle).dot(facing) < 0.0 {
                    triangle.swap(1, 2);
                }
            }
        }
        self.triangles.shrink_to_fit();
        Ok(self.triangles)
    }
}

/// Gives one vertex to each distinct pair of a position and its other attributes.
#[derive(Default)]
pub struct Welder {
    /// The newest vertex at each position.
    newest: Vec<u32>,
    pub vertices: Vec<Vertex>,
}

pub struct Vertex {
    pub position: u32,
    pub attributes: [u32; 2],
    /// The next older vertex at the same position.
    older: u32,
}

impl Welder {
    /// How far back to look. A miss only costs a duplicate vertex, and the time stays linear.
    const SEARCH: usize = 32;

    /// The index of the vertex. `position` must have been checked against the number of positions.
    #[inline]
    pub fn vertex(&mut self, position: u32, attributes: [u32; 2]) -> u32 {
        if self.newest.len() <= position as usize {
            self.newest.resize(position as usize + 1, u32::MAX);
        }
        let newest = &mut self.newest[position as usize];
        let mut index = *newest;
        for _ in 0..Self::SEARCH {
            match self.vertices.get(index as usize) {
                Some(vertex) if vertex.attributes == attributes => return index,
                Some(vertex) => index = vertex.older,
                None => break,
            }
        }
        let older = std::mem::replace(newest, self.vertices.len() as u32);
        self.vertices.push(Vertex { position, attributes, older });
        *newest
    }

    /// One value a vertex.
    pub fn gather<T>(&self, value: impl Fn(&Vertex) -> T) -> Vec<T> {
        self.vertices.iter().map(value).collect()
    }
}
