//! A leaf's triangles, and the watertight test of which ones a line passes through (Woop, Benthin and Wald 2013).
//!
//! Corners are sheared into a plane where the line is the origin. A corner lands on the same point whichever
//! triangle it belongs to, and the side of an edge on which the origin lies is then found exactly. So a line
//! through a shared edge or vertex passes through one of the triangles there: never none, never two.

use std::array::from_fn;

use fearless_simd::prelude::*;
use glam::{DVec3, Vec3, Vec3A};

use super::{Label, Primitives};
use crate::geometry::triangle::Triangle;
use crate::geometry::{Bounds, Ray};
use crate::math::simd::{DoubleVector, Float, Layout, Vector, WIDTH, record};

/// The most triangles that a leaf holds.
pub const LANES: usize = 16;

/// What is read only of a triangle that was hit.
#[derive(Clone, Copy, Debug)]
pub struct Facet {
    pub label: Label,
    /// The unit normal, by the winding. A bounce waits for it, so it is worth storing.
    pub normal: Vec3,
}

#[derive(Clone, Copy, Debug)]
#[repr(C, align(64))]
pub struct Packet {
    /// By axis, corner and lane. Unused lanes are NaN, which fails every comparison.
    coordinates: [[[f32; LANES]; 3]; 3],
    pub facets: [Facet; LANES],
}

impl Packet {
    /// How much of a packet, from its start, the test reads.
    pub const TESTED_BYTES: usize = std::mem::offset_of!(Self, facets);

    pub fn new(labels: impl Iterator<Item = Label>, primitives: &impl Primitives) -> Self {
        let unused = Facet { label: Label { shape: 0, triangle: 0 }, normal: Vec3::NAN };
        let mut packet = Self { coordinates: [[[f32::NAN; LANES]; 3]; 3], facets: [unused; LANES] };
        for (lane, label) in labels.enumerate() {
            for (corner, position) in primitives.corners(label).into_iter().enumerate() {
                (0..3).for_each(|axis| packet.coordinates[axis][corner][lane] = position[axis]);
            }
            packet.facets[lane] =
                Facet { label, normal: packet.triangle(lane).normal.normalize().as_vec3() };
        }
        packet
    }

    #[inline(always)]
    fn corner(&self, corner: usize, lane: usize) -> DVec3 {
        let [x, y, z] = &self.coordinates;
        DVec3::new(x[corner][lane].into(), y[corner][lane].into(), z[corner][lane].into())
    }

    #[inline(always)]
    pub fn triangle(&self, lane: usize) -> Triangle {
        Triangle::new([self.corner(0, lane), self.corner(1, lane), self.corner(2, lane)])
    }

    /// The triangle of a packet's lane, for each lane of a SIMD vector.
    #[inline(always)]
    pub fn gather_triangles<F: Float>(sources: &[(&Self, usize); WIDTH]) -> Triangle<F> {
        let mut corners = [F::DoubleVector::from(DVec3::ZERO); 3];
        for (corner, position) in corners.iter_mut().enumerate() {
            *position = DoubleVector::widen(F::Vector::from_fn(
                #[inline(always)]
                |index| {
                    let (packet, lane) = sources[index];
                    Vec3A::from_array(from_fn(|axis| {
                        packet.coordinates[axis][corner][lane % LANES]
                    }))
                },
            ));
        }
        Triangle::new(corners)
    }

    pub fn triangles(&self) -> impl Iterator<Item = (Label, [Vec3A; 3])> {
        (0..LANES)
            .map(|lane| {
                (self.facets[lane].label, from_fn(|corner| self.corner(corner, lane).as_vec3a()))
            })
            .filter(|(_, corners)| !corners[0].is_nan())
    }
}

/// A triangle's box, with room for the rounding of the shear. An axis along which the triangle is flat needs
/// none, so a ray that leaves a wall is already outside the wall's box.
pub fn padded_bounds(corners: [Vec3A; 3]) -> Bounds {
    let Bounds { min, max } = Bounds::around(corners);
    let margin = (min.abs().max(max.abs()) + 4.0 * (max - min).max_element()) * f32::EPSILON;
    let margin = Vec3A::select(min.cmpeq(max), Vec3A::ZERO, margin);
    Bounds { min: min - margin, max: max + margin }
}

/// A ray, prepared for triangle tests.
#[derive(Clone, Copy, Debug)]
pub struct Shear<F: Layout = f32> {
    /// Where among a packet's numbers the coordinates start of two axes across the ray, and of the one along which it moves fastest.
    axis_offsets: [F::Uint; 3],
    origin: [F; 3],
    slopes: [F; 2],
}
record!(Shear: axis_offsets, origin, slopes);

/// One corner of each triangle, in the sheared plane.
type Points<S> = [Floats<S>; 2];
/// One register. Taking a whole packet at once would spill where registers are narrow.
type Floats<S> = <S as Simd>::f32s;

impl<F: Float> Shear<F> {
    #[inline(always)]
    pub fn new(ray: &Ray<F>) -> Self {
        /// The first two are in the order of the axes.
        #[inline(always)]
        fn permute<F: Float>([x, y, z]: [F; 3], [x_leads, z_leads]: [F::Mask; 2]) -> [F; 3] {
            [
                F::select(x_leads, y, x),
                F::select(z_leads, y, z),
                F::select(z_leads, z, F::select(x_leads, x, y)),
            ]
        }
        let [x, y, z] = ray.direction.abs().to_coordinates();
        let z_leads = z.simd_gt(x) & z.simd_gt(y);
        let order = [!z_leads & !y.simd_gt(x), z_leads];
        let [first, second, along] = permute(ray.direction.to_coordinates(), order);
        const STRIDE: u32 = 3 * LANES as u32;
        let offsets = permute(
            [
                F::from_bits(0.into()),
                F::from_bits(STRIDE.into()),
                F::from_bits((2 * STRIDE).into()),
            ],
            order,
        );
        Self {
            axis_offsets: [offsets[0].to_bits(), offsets[1].to_bits(), offsets[2].to_bits()],
            origin: permute(ray.origin.to_coordinates(), order),
            slopes: [-first / along, -second / along],
        }
    }
}

impl Shear {
    /// A bit for each triangle that the ray's line passes through. Lanes from `used` on may be left out.
    #[inline(always)]
    pub fn find_pierced<S: Simd>(&self, simd: S, packet: &Packet, used: usize) -> u64 {
        let (mut pierced, mut is_tied) = (0, S::mask32s::splat(simd, false));
        for first in (0..LANES).step_by(Floats::<S>::LEN) {
            if first < used {
                let [a, b, c] = self.project_corners(simd, packet, first);
                let inside = get_insideness::<S>(side::<S>(a, b), side::<S>(b, c), side::<S>(c, a));
                pierced |= inside.simd_gt(0.0).to_bitmask() << first;
                is_tied |= inside.simd_eq(0.0);
            }
        }
        // Rounding can turn a side into zero, but never into the other side.
        if is_tied.any_true() {
            std::hint::cold_path();
            pierced = 0;
            // The corners are projected again, since keeping them would cost every ray its registers.
            for first in (0..LANES).step_by(Floats::<S>::LEN) {
                let [a, b, c] = self.project_corners(simd, std::hint::black_box(packet), first);
                let inside = get_insideness::<S>(
                    exact_side::<S>(a, b),
                    exact_side::<S>(b, c),
                    exact_side::<S>(c, a),
                );
                pierced |= inside.simd_gt(0.0).to_bitmask() << first;
            }
        }
        pierced
    }

    #[inline(always)]
    fn project_corners<S: Simd>(&self, simd: S, packet: &Packet, first: usize) -> [Points<S>; 3] {
        [
            self.project(simd, packet, 0, first),
            self.project(simd, packet, 1, first),
            self.project(simd, packet, 2, first),
        ]
    }

    #[inline(always)]
    fn project<S: Simd>(&self, simd: S, packet: &Packet, corner: usize, first: usize) -> Points<S> {
        let lanes = |axis: usize| {
            // SAFETY: `new` and `default` make each offset that of one of the packet's three axes.
            let corners: &[[f32; LANES]; 3] = unsafe {
                &*packet
                    .coordinates
                    .as_ptr()
                    .cast::<f32>()
                    .add(self.axis_offsets[axis] as usize)
                    .cast()
            };
            &corners[corner][first..first + Floats::<S>::LEN]
        };
        let x = Floats::<S>::from_slice(simd, lanes(0)) - self.origin[0];
        let y = Floats::<S>::from_slice(simd, lanes(1)) - self.origin[1];
        let z = Floats::<S>::from_slice(simd, lanes(2)) - self.origin[2];
        [z.mul_add(self.slopes[0], x), z.mul_add(self.slopes[1], y)]
    }
}

/// Positive where the three sides have one sign, and negative where they differ. Otherwise one of them is zero.
#[inline(always)]
fn get_insideness<S: Simd>(a: Floats<S>, b: Floats<S>, c: Floats<S>) -> Floats<S> {
    a.min(b).min(c).max(-a.max(b).max(c))
}

/// Positive where the origin lies to the left of the edge. Not fused, so that the reversed edge gives the negative.
#[inline(always)]
fn side<S: Simd>([px, py]: Points<S>, [qx, qy]: Points<S>) -> Floats<S> {
    px * qy - py * qx
}

/// Settles a zero side by the products' rounding errors. If the origin is truly on the edge, it is moved to
/// `(ε, ε²)` (Edelsbrunner and Mücke 1990).
#[inline(always)]
fn exact_side<S: Simd>([px, py]: Points<S>, [qx, qy]: Points<S>) -> Floats<S> {
    let mut side = side::<S>([px, py], [qx, qy]);
    for next in
        [px.mul_sub_precise(qy, px * qy) - py.mul_sub_precise(qx, py * qx), py - qy, qx - px]
    {
        side = side.simd_eq(0.0).select(next, side);
    }
    side
}
