//! Indexed triangle meshes.

use glam::{Vec2, Vec3, Vec3A};

use super::Bounds;

/// Triangles that share vertices.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mesh {
    /// One position a vertex.
    pub positions: Vec<Vec3>,
    /// One shading normal a vertex. Without them the mesh is faceted.
    pub normals: Option<Vec<Vec3>>,
    /// One texture coordinate a vertex. Without them, each triangle's barycentric coordinates serve.
    pub uvs: Option<Vec<Vec2>>,
    /// Vertex indices, counter-clockwise seen from outside.
    pub triangles: Vec<[u32; 3]>,
}

impl Mesh {
    /// The faceted cube `[-1, 1]³`. Each face has texture coordinates from 0 to 1.
    pub fn cube() -> Self {
        let corners = [Vec2::ZERO, Vec2::X, Vec2::ONE, Vec2::Y];
        let mut cube = Self { uvs: Some(corners.repeat(6)), ..Self::default() };
        for (normal, up) in [(Vec3::X, Vec3::Y), (Vec3::Y, Vec3::Z), (Vec3::Z, Vec3::Y)] {
            for normal in [normal, -normal] {
                let first = cube.positions.len() as u32;
                let right = up.cross(normal);
                cube.positions.extend(
                    corners.map(|uv| normal + right * (2.0 * uv.x - 1.0) + up * (2.0 * uv.y - 1.0)),
                );
                cube.triangles
                    .extend([[first, first + 1, first + 2], [first, first + 2, first + 3]]);
            }
        }
        cube
    }

    /// The positions of a triangle's vertices.
    #[inline]
    pub fn corners(&self, triangle: [u32; 3]) -> [Vec3A; 3] {
        triangle.map(|vertex| self.positions[vertex as usize].into())
    }

    /// The box around the vertices that triangles use.
    pub fn bounds(&self) -> Bounds {
        Bounds::around(self.triangles.iter().flat_map(|&triangle| self.corners(triangle)))
    }

    /// Adds the triangles of `other`. An attribute that only one of the two has is 0 in the other.
    pub fn append(&mut self, other: Self) {
        fn join<T: Clone + Default>(
            own: &mut Option<Vec<T>>,
            more: Option<Vec<T>>,
            [before, after]: [usize; 2],
        ) {
            if own.is_some() || more.is_some() {
                let own = own.get_or_insert_with(|| vec![T::default(); before]);
                own.extend(more.into_iter().flatten());
                own.resize(after, T::default());
            }
        }
        let first = self.positions.len();
        if first == 0 {
            *self = other;
            return;
        }
        self.positions.extend(other.positions);
        join(&mut self.normals, other.normals, [first, self.positions.len()]);
        join(&mut self.uvs, other.uvs, [first, self.positions.len()]);
        self.triangles.extend(
            other.triangles.iter().map(|triangle| triangle.map(|vertex| vertex + first as u32)),
        );
    }

    /// A mesh of `triangles`, which index this one's vertices, with only the vertices that they use.
    pub fn subset(&self, mut triangles: Vec<[u32; 3]>) -> Self {
        let mut used = indexmap::IndexSet::new();
        triangles
            .as_flattened_mut()
            .iter_mut()
            .for_each(|vertex| *vertex = used.insert_full(*vertex as usize).0 as u32);
        let vectors = |all: &Vec<Vec3>| used.iter().map(|&vertex| all[vertex]).collect();
        Self {
            positions: vectors(&self.positions),
            normals: self.normals.as_ref().map(vectors),
            uvs: self.uvs.as_ref().map(|all| used.iter().map(|&vertex| all[vertex]).collect()),
            triangles,
        }
    }

    /// Turns over every triangle whose three normals all point to its back.
    pub fn facing_its_normals(mut self) -> Self {
        let Some(normals) = &self.normals else { return self };
        for triangle in &mut self.triangles {
            let [a, b, c] = triangle.map(|vertex| self.positions[vertex as usize]);
            let opposes = |normal: Vec3| normal.dot((b - a).cross(c - a)) < 0.0;
            if triangle.iter().all(|&vertex| opposes(normals[vertex as usize])) {
                triangle.swap(1, 2);
            }
        }
        self
    }

    /// Replaces the normals by the [computed ones](Self::compute_vertex_normals).
    pub fn with_smooth_normals(mut self) -> Self {
        self.normals = Some(self.compute_vertex_normals());
        self
    }

    /// The mean of the faces' normals around each vertex, weighted by their angles there (Thürmer and Wüthrich 1998).
    /// A vertex without a face of any area gets zero, which shades as faceted.
    pub fn compute_vertex_normals(&self) -> Vec<Vec3> {
        let mut normals = vec![Vec3::ZERO; self.positions.len()];
        for &triangle in &self.triangles {
            let [a, b, c] = self.corners(triangle);
            let edges = [b - a, c - b, a - c].map(Vec3A::normalize_or_zero);
            let face = edges[0].cross(edges[1]).normalize_or_zero();
            let angle = |leaving: usize, arriving: usize| {
                (-edges[leaving].dot(edges[arriving])).clamp(-1.0, 1.0).acos()
            };
            let (first, second) = (angle(0, 2), angle(1, 0));
            for (vertex, angle) in
                triangle.into_iter().zip([first, second, std::f32::consts::PI - first - second])
            {
                normals[vertex as usize] += Vec3::from(face * angle);
            }
        }
        normals.iter_mut().for_each(|normal| *normal = normal.normalize_or_zero());
        normals
    }
}
