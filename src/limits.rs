//! The largest input that frazil accepts. Each limit lies well above real use, and is checked before
//! memory or time is spent on it. `docs/limits.md` lists them for users.

use crate::error::{Result, require};

/// The most of something that an input may ask for.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    /// The largest count that is accepted.
    pub most: u64,
    /// What is counted, in the plural.
    pub what: &'static str,
}

impl Limit {
    /// Fails if `count` is past the limit.
    pub fn check(self, count: u64) -> Result<()> {
        let Self { most, what } = self;
        require(count <= most, format_args!("{count} {what} are more than the limit of {most}"))
    }
}

/// Pixels in an image file: 16384 x 8192.
pub const IMAGE_PIXELS: Limit = Limit { most: 1 << 27, what: "pixels" };
/// Vertices, or triangles, in one mesh.
pub const MESH_ELEMENTS: Limit = Limit { most: 1 << 28, what: "vertices or faces in a mesh" };
/// Corners of one concave polygon, whose triangulation takes quadratic time.
pub const CONCAVE_CORNERS: Limit = Limit { most: 10_000, what: "corners of a concave polygon" };
/// Files that include each other in a chain.
pub const INCLUDE_DEPTH: Limit = Limit { most: 32, what: "nested includes" };
/// Includes in a whole scene.
pub const INCLUDES: Limit = Limit { most: 20_000, what: "includes" };
/// Elements, or references, inside each other.
pub const NESTING: Limit = Limit { most: 64, what: "levels of nesting" };
/// Shapes in a scene, with every instance counted.
pub const SHAPES: Limit = Limit { most: 500_000, what: "shapes" };
/// Emitting triangles, spheres and disks, with every instance counted. Each is a light.
pub const EMITTERS: Limit = Limit { most: 1 << 24, what: "emitting triangles" };
/// Models that one material or texture is made of, counted each time that they are used.
pub const PARTS: Limit = Limit { most: 10_000, what: "parts of one model" };
/// `AttributeBegin` blocks inside each other in a pbrt scene.
pub const BLOCKS: Limit = Limit { most: 10_000, what: "nested blocks" };
/// Combinations of the sweeps in one table of an experiment.
pub const SWEEP_VARIANTS: Limit = Limit { most: 2_000, what: "combinations of sweeps" };
/// Repeats of one estimator, whose jackknife takes quadratic time.
pub const REPEATS: Limit = Limit { most: 2_000, what: "repeats" };
/// Jobs in one experiment.
pub const JOBS: Limit = Limit { most: 100_000, what: "jobs" };

/// What a scene of `fresh` bytes may read again by including a file twice, or make by substitution.
pub fn repeated_bytes(fresh: u64) -> Limit {
    Limit { most: (1 << 24) + 32 * fresh, what: "bytes of repeated text" }
}

/// What a compressed file of `packed` bytes may unpack to.
pub fn unpacked_bytes(packed: u64) -> Limit {
    Limit { most: (1 << 27) + 32 * packed, what: "unpacked bytes" }
}

/// Cells of one grid.
pub const GRID_CELLS: Limit = Limit { most: 1 << 30, what: "cells in a grid" };
/// The optical depth across a grid at its densest. A ray may have to look up the density that often.
pub const GRID_DEPTH: Limit = Limit { most: 1_000_000, what: "mean free paths across a grid" };
/// A scattering medium's extinction times its largest coordinate. Beyond this, 48-bit ray origins do not resolve its surface.
pub const MEDIUM_DEPTH: Limit = Limit {
    most: 1_000_000_000,
    what: "mean free paths from the scene's centre to a medium's boundary",
};
/// Pixels of the film: 8192 x 8192.
pub const FILM_PIXELS: Limit = Limit { most: 1 << 26, what: "pixels on the film" };
