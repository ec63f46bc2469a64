//! Local bounds on a varying extinction, kept in a coarse grid that rays step through (Amanatides and Woo 1987).

use std::ops::ControlFlow;

use glam::{Affine3A, UVec3, Vec3A};
use rayon::prelude::*;

use super::Span;
use crate::geometry::{Bounds, Ray};
use crate::math::simd::{Float, Layout, Uint, Vector, join_pairs, record};

/// The minimum and maximum extinction in each cell of a grid over the unit cube.
pub struct Majorants {
    to_cells: Affine3A,
    size: UVec3,
    /// One more cell, which is empty, stands for all outside.
    cells: Vec<[f32; 2]>,
}

/// Where a ray is in the grid.
#[derive(Clone, Copy, Debug)]
pub struct CellCursor<F: Layout = f32> {
    /// The index of its cell, and the distance at which it has entered that.
    index: F::Uint,
    start: F,
    /// The distance at which it leaves the grid, or ends.
    far: F,
    /// For each axis: the distance to the next boundary between cells, that between two, and the change of the index there.
    exits: [F; 3],
    spacings: [F; 3],
    strides: [F::Uint; 3],
}
record!(CellCursor: index, start, far, exits, spacings, strides);

impl<F: Float> CellCursor<F> {
    #[inline(always)]
    fn get_exit(&self) -> F {
        self.exits[0].min(self.exits[1]).min(self.exits[2])
    }
}

impl Majorants {
    /// `range` bounds the extinction in a box of the unit cube, into which `to_unit` maps the world.
    pub fn new(to_unit: Affine3A, size: UVec3, range: impl Fn(Bounds) -> [f32; 2] + Sync) -> Self {
        let cell = |index: u32| {
            let corner =
                UVec3::new(index % size.x, index / size.x % size.y, index / (size.x * size.y))
                    .as_vec3a();
            range(Bounds { min: corner / size.as_vec3a(), max: (corner + 1.0) / size.as_vec3a() })
        };
        let cells =
            (0..size.element_product()).into_par_iter().map(cell).chain([[0.0; 2]]).collect();
        Self { to_cells: Affine3A::from_scale(size.as_vec3()) * to_unit, size, cells }
    }

    /// A box around the grid.
    pub fn bounds(&self) -> Bounds {
        Bounds { min: Vec3A::ZERO, max: self.size.as_vec3a() }
            .transformed(&self.to_cells.as_daffine3().inverse())
    }

    /// The first cell along `ray`, and the lanes that have one.
    #[inline(always)]
    pub fn enter<F: Float>(&self, ray: &Ray<F>) -> (CellCursor<F>, F::Mask) {
        let mut origin = ray.origin.transform_point(&self.to_cells).to_coordinates();
        let direction = ray.direction.transform_vector(&self.to_cells.matrix3).to_coordinates();
        let zero = F::Uint::from(0);
        let mut cursor = CellCursor::<F> {
            index: zero,
            start: 0.0.into(),
            far: ray.far,
            exits: origin,
            spacings: origin,
            strides: [zero; 3],
        };
        for axis in 0..3 {
            // Mirrored so that the ray runs up every axis. The clamp keeps 0 × ∞ out.
            let (size, spacing) =
                (self.size[axis] as f32, direction[axis].abs().max(1e-30).recip());
            origin[axis] =
                F::select(direction[axis].simd_lt(0.0), -origin[axis] + size, origin[axis]);
            cursor.start = cursor.start.max(-origin[axis] * spacing);
            cursor.far = cursor.far.min((-origin[axis] + size) * spacing);
            cursor.spacings[axis] = spacing;
        }
        for (axis, stride) in [1, self.size.x, self.size.x * self.size.y].into_iter().enumerate() {
            let (last, is_backward) = ((self.size[axis] - 1) as f32, direction[axis].simd_lt(0.0));
            let cell =
                (origin[axis] + direction[axis].abs() * cursor.start).max(0.0).min(last).floor();
            cursor.exits[axis] = (cell + 1.0 - origin[axis]) * cursor.spacings[axis];
            cursor.index = cursor.index.wrapping_add(
                F::select(is_backward, -cell + last, cell).to_uint().wrapping_mul(stride),
            );
            cursor.strides[axis] = Uint::select(is_backward, stride.wrapping_neg(), stride);
        }
        (cursor, cursor.start.simd_lt(cursor.far))
    }

    /// The part of the ray that is in the cell of `cursor`.
    #[inline(always)]
    pub fn get_span<F: Float>(&self, cursor: &CellCursor<F>) -> Span<F> {
        let indices = cursor.index.simd_min(self.cells.len() as u32 - 1).to_array();
        let [minorant, majorant, ..] = F::from_rows(
            #[inline(always)]
            |lane| {
                // SAFETY: the index has been clamped to the last cell.
                join_pairs(
                    bytemuck::cast(*unsafe { self.cells.get_unchecked(indices[lane] as usize) }),
                    0,
                )
            },
        );
        Span {
            start: cursor.start,
            end: cursor.get_exit().min(cursor.far).max(cursor.start),
            minorant,
            majorant,
        }
    }

    /// Takes the lanes of `mask` to their next cell, and returns those that have one.
    #[inline(always)]
    pub fn step<F: Float>(&self, cursor: &mut CellCursor<F>, mask: F::Mask) -> F::Mask {
        let exit = cursor.get_exit();
        for axis in 0..3 {
            let crosses = mask & cursor.exits[axis].simd_le(exit);
            cursor.exits[axis] =
                cursor.exits[axis] + F::select(crosses, cursor.spacings[axis], 0.0);
            cursor.index =
                cursor.index.wrapping_add(F::Uint::select(crosses, cursor.strides[axis], 0));
        }
        cursor.start = F::select(mask, exit.max(cursor.start), cursor.start);
        // The running sums may cross the grid's edge a rounding error before `far`.
        mask & exit.simd_lt(cursor.far)
            & F::Uint::from(self.cells.len() as u32 - 1).simd_gt(cursor.index)
    }

    /// Visits the cells along `ray` that are not empty.
    #[inline]
    pub fn spans(&self, ray: &Ray, visit: &mut dyn FnMut(Span) -> ControlFlow<()>) {
        let (mut cursor, mut has_cell) = self.enter(ray);
        while has_cell {
            let span = self.get_span(&cursor);
            if span.majorant > 0.0 && span.end > span.start && visit(span).is_break() {
                return;
            }
            has_cell = self.step(&mut cursor, true);
        }
    }
}
