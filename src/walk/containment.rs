//! Finding the interiors and the medium that contain a point.

use std::ops::ControlFlow;

use glam::Vec3A;

use super::Interiors;
use super::interiors::Face;
use crate::geometry::{Bounds, Ray};
use crate::scene::{Boundary, Scene};

/// Directions that no modelled face or edge is likely to lie along. The first settles closed shapes; an open
/// surface that states its sides may need the others to be found at all.
const PROBES: [[f32; 3]; 4] = [
    [0.1379, 0.9853, 0.1008],
    [-0.1123, -0.9871, 0.1141],
    [0.7317, -0.0613, -0.6789],
    [-0.7013, 0.0571, 0.7106],
];

impl Interiors {
    /// What every point of `bounds` is inside, unless they may differ.
    pub(super) fn throughout(scene: &Scene, bounds: Bounds) -> Option<Self> {
        let cuts = |shape: usize| {
            scene.shapes[shape].boundary != Boundary::Sheet
                && scene.geometry.shape_bounds(shape as u32).overlaps(&bounds)
        };
        (bounds.min == bounds.max || !(0..scene.shapes.len()).any(cuts))
            .then(|| Self::around(scene, bounds.centre()))
    }

    /// What `position` is inside.
    pub fn around(scene: &Scene, position: Vec3A) -> Self {
        let mut interiors = Self::open(scene.surroundings);
        let probes = PROBES.map(|direction| Ray::new(position, Vec3A::from(direction).normalize()));
        // The nearest surface that states an index, and the nearest that states a medium, say what they are here.
        let mut nearest: [Option<(f32, Face)>; 2] = [None; 2];
        for probe in probes.iter().take(if scene.has_stated_sides { PROBES.len() } else { 0 }) {
            let _ = scene.geometry.crossings(probe, |hit| {
                if let Boundary::Stated { ior, medium } = scene.shapes[hit.shape as usize].boundary
                {
                    let face = Face {
                        shape: hit.shape,
                        entering: scene.geometry.faces_front(probe, &hit),
                    };
                    for (known, stated) in nearest.iter_mut().zip([ior.is_some(), medium.is_some()])
                    {
                        if stated && known.is_none_or(|(distance, _)| hit.distance < distance) {
                            *known = Some((hit.distance, face));
                        }
                    }
                }
                ControlFlow::Continue(())
            });
        }
        nearest.sort_by(|a, b| {
            b.map(|found| found.0)
                .partial_cmp(&a.map(|found| found.0))
                .unwrap_or(std::cmp::Ordering::Equal)
        });
        nearest.into_iter().flatten().for_each(|(_, face)| interiors.cross(scene, &[face], false));
        if !scene.interiors.is_empty() {
            interiors.relocate(scene, position);
        }
        interiors
    }

    /// Lists every closed shape that a ray from `position` leaves more often than it enters.
    #[cold]
    pub(super) fn relocate(&mut self, scene: &Scene, position: Vec3A) {
        let probe = Ray::new(position, Vec3A::from(PROBES[0]).normalize());
        let mut crossings = Vec::new();
        let _ = scene.geometry.crossings(&probe, |hit| {
            if let Boundary::Owner(rank) = scene.shapes[hit.shape as usize].boundary
                && scene.interiors[rank as usize].bounds.contains(position)
            {
                crossings
                    .push((rank, if scene.geometry.faces_front(&probe, &hit) { -1 } else { 1 }));
            }
            ControlFlow::Continue(())
        });
        crossings.sort_unstable();
        let ranks: Vec<u32> = crossings
            .chunk_by(|a, b| a.0 == b.0)
            .filter(|shape| shape.iter().map(|(_, winding)| winding).sum::<i32>() > 0)
            .map(|shape| shape[0].0)
            .collect();
        if !(ranks.is_empty() && self.ranks().is_empty()) {
            self.replace_ranks(scene, &ranks);
        }
    }
}
