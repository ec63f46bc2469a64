//! Seeded property tests of tracing as a whole, and the shapes that they share.

mod blocks;
mod hits;
mod surfaces;

use std::f32::consts::{PI, TAU};
use std::ops::ControlFlow::Continue;
use std::sync::Arc;

use fearless_simd::Level;
use glam::{DAffine3, DMat3, DVec3, Vec2, Vec3, Vec3A};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::*;

struct Random(Xoshiro256PlusPlus);

impl Random {
    fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    /// Uniform in `[-1, 1]³`.
    fn point(&mut self) -> Vec3A {
        Vec3A::from_array(self.0.random()) * 2.0 - 1.0
    }

    fn direction(&mut self) -> Vec3A {
        self.point().normalize()
    }

    /// Turns, stretches and shears by a moderate amount, and mirrors half of the time.
    fn transform(&mut self, size: f64, spread: f64) -> DAffine3 {
        let turn = DMat3::from_axis_angle(
            self.direction().as_dvec3().normalize(),
            self.0.random_range(0.0..6.0),
        );
        let [x, y, z] = DVec3::AXES.map(|axis| axis + 0.3 * self.point().as_dvec3());
        let linear = turn * DMat3::from_cols(x, y, z) * if self.0.random() { size } else { -size };
        DAffine3::from_mat3_translation(linear, self.point().as_dvec3() * spread)
    }
}

/// A closed unit sphere of triangles, with a texture seam, and triangles without area at the poles.
fn ball(rings: u32) -> Mesh {
    let steps = || (0..=rings).flat_map(|row| (0..=rings).map(move |column| (row, column)));
    let position = |(row, column): (u32, u32)| {
        let polar = PI * row as f32 / rings as f32;
        let radius = if row % rings == 0 { 0.0 } else { polar.sin() };
        (Vec2::from_angle(TAU * (column % rings) as f32 / rings as f32) * radius)
            .extend(polar.cos())
    };
    let positions: Vec<Vec3> = steps().map(position).collect();
    let corners = steps()
        .filter(|&(row, column)| row.max(column) < rings)
        .map(|(row, column)| row * (rings + 1) + column);
    Mesh {
        normals: Some(positions.clone()),
        positions,
        uvs: Some(
            steps()
                .map(|(row, column)| Vec2::new(column as f32, row as f32) / rings as f32)
                .collect(),
        ),
        triangles: corners
            .flat_map(|i| [[i, i + rings + 1, i + rings + 2], [i, i + rings + 2, i + 1]])
            .collect(),
    }
}

fn soup(random: &mut Random, count: u32) -> Mesh {
    let mut positions = Vec::new();
    for _ in 0..count {
        let (centre, size) = (random.point(), random.0.random::<f32>().powi(8) + 0.03);
        positions.extend([(); 3].map(|()| Vec3::from(centre + random.point() * size)));
    }
    Mesh {
        positions,
        triangles: (0..count).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]).collect(),
        ..Mesh::default()
    }
}

fn form(mesh: Mesh) -> Form {
    Form::Mesh(Arc::new(mesh))
}

fn place(form: &Form, to_world: DAffine3) -> Placement {
    Placement { form: form.clone(), to_world, flip: false }
}

fn build(placements: impl Into<Vec<Placement>>) -> Geometry {
    let geometry = Geometry::build(placements.into(), BvhSettings::default());
    geometry.validate().unwrap();
    geometry
}

/// A scene in which `placement` is shape 0 and, if it is a mesh of some size, an instance. Its twin is a speck far away.
fn build_instanced(placement: Placement) -> Geometry {
    let away = DAffine3::from_translation(DVec3::new(1e3, 2e3, 3e3))
        * DAffine3::from_scale(DVec3::splat(1e-3));
    let twin = place(&placement.form, placement.to_world * away);
    // The sphere makes even a cube's few triangles go through boxes.
    build([placement, place(&Form::Sphere, twin.to_world), twin])
}

/// Every instruction set that this processor has.
fn levels() -> Vec<Level> {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let lower = [best.as_sse4_2().map(Level::Sse4_2), best.as_avx2().map(Level::Avx2)];
    #[cfg(not(target_arch = "x86_64"))]
    let lower: [Option<Level>; 0] = [];
    lower.into_iter().flatten().chain([Level::baseline(), best]).collect()
}

/// Every crossing, nearest first.
fn all_hits(geometry: &Geometry, ray: &Ray) -> Vec<Hit> {
    let mut hits = Vec::new();
    let _ = geometry.crossings(ray, |hit| {
        hits.push(hit);
        Continue(())
    });
    hits.sort_by(|a, b| a.distance.total_cmp(&b.distance));
    hits
}
