//! The light that single scattering loses between facets, given back as one broad lobe.
//!
//! With `loss` the share lost from a direction, the lobe is `loss(prev) loss(next)` over the integral of
//! `loss` (Kulla and Conty 2017). Taking that integral over both sides of an interface, each weighted by
//! its squared index, makes the lobe return exactly what was lost and keeps it reciprocal.

use std::f32::consts::{FRAC_PI_2, PI};

use glam::{Vec2, Vec3A};

use super::{Microfacets, Roughness};
use crate::bsdf::Evaluation;
use crate::math::simd::{Float, Mask, Vector, WIDTH};
use crate::math::{BELOW_ONE, Spectrum, square};
use crate::sampler::{Piecewise2d, warp};

/// Table rows, evenly spaced in the square root of the cosine, since the loss changes fastest at grazing angles.
const ROWS: usize = 64;

/// How finely a table is made.
#[derive(Clone, Copy)]
struct Detail {
    /// Columns over a quarter turn, for an anisotropic surface.
    columns: usize,
    /// The facets that are averaged for one entry, and their stride: a Fibonacci lattice.
    lattice: (u32, u32),
}

const OUTSIDE: Detail = Detail { columns: 16, lattice: (1597, 987) };
/// On the dense side of an interface the critical angle puts a crease in the loss.
const INSIDE: Detail = Detail { columns: 32, lattice: (6765, 4181) };

/// The compensating lobe of one surface, as seen from one side.
#[derive(Clone, Debug)]
pub struct Compensation {
    near: Losses,
    far: Option<Losses>,
    eta_squared: f32,
    /// The integral of the loss times the squared relative index and the cosine, over all directions.
    total: f32,
}

impl Compensation {
    /// For a surface that reflects everything.
    pub fn mirror(roughness: &Roughness) -> Self {
        let near = Losses::new(roughness, None);
        Self { total: near.integral, near, far: None, eta_squared: 1.0 }
    }

    /// For an interface with relative index `eta`, and for the same interface from its other side.
    pub fn interface(roughness: &Roughness, eta: f32) -> [Self; 2] {
        let [near, far] = [eta, 1.0 / eta].map(|eta| Losses::new(roughness, Some(eta)));
        [(&near, &far, eta), (&far, &near, 1.0 / eta)].map(|(near, far, eta)| Self {
            total: near.integral + square(eta) * far.integral,
            near: near.clone(),
            far: Some(far.clone()),
            eta_squared: square(eta),
        })
    }

    /// The fraction of uniform light that single scattering loses.
    pub fn mean_loss(&self) -> f32 {
        self.near.integral / PI
    }

    /// The loss from `prev`, and `next` from this lobe if `choice` is below that.
    fn sample(&self, prev: Vec3A, square: Vec2, choice: f32) -> [f32; 4] {
        let loss = self.near.at(prev);
        let next = match &self.far {
            _ if choice >= loss => Vec3A::ZERO,
            Some(far) if choice * self.total >= loss * self.near.integral => -far.sample(square),
            _ => self.near.sample(square),
        };
        next.extend(loss).to_array()
    }

    /// The losses from `prev` and from `next`, and this lobe's value, density and reverse density.
    fn eval(&self, prev: Vec3A, next: Vec3A) -> [f32; 5] {
        let (side, index_squared) = match &self.far {
            _ if next.z > 0.0 => (&self.near, 1.0),
            Some(far) if next.z < 0.0 => (far, self.eta_squared),
            _ => return [0.0; 5],
        };
        let ((loss_before, density_before), (loss_after, density_after)) =
            (self.near.with_density(prev), side.with_density(next));
        let forward = loss_before * index_squared / self.total;
        let reverse_density = loss_after / self.total * density_before;
        [
            loss_before,
            loss_after,
            forward * loss_after * next.z.abs(),
            forward * density_after,
            reverse_density,
        ]
    }
}

/// The compensating lobes of those lanes that have one. Their tables are read one lane at a time.
pub struct Compensations<'a, F: Float> {
    lobes: [Option<&'a Compensation>; WIDTH],
    mask: F::Mask,
}

/// A choice between the compensating lobe and single scattering.
#[derive(Clone, Copy)]
pub struct CompensationSample<F: Float> {
    /// The lanes that take the compensating lobe.
    pub is_chosen: F::Mask,
    next: F::Vector,
    /// For the other lanes, a uniform number that is independent of that.
    pub remaining_choice: F,
}

impl<F: Float> CompensationSample<F> {
    /// The direction of each lane, given that of single scattering.
    #[inline(always)]
    pub fn replace(&self, single: F::Vector) -> F::Vector {
        Vector::select(self.is_chosen, self.next, single)
    }
}

impl<'a, F: Float> Compensations<'a, F> {
    /// Calls `get_lobe` with the index of each lane. Nothing, if no lane has one.
    #[inline(always)]
    pub fn gather(get_lobe: impl Fn(usize) -> Option<&'a Compensation>) -> Option<Self> {
        let mut lobes = [None; WIDTH];
        (0..F::LANES).for_each(|lane| lobes[lane] = get_lobe(lane));
        let mask = F::Mask::from_fn(|lane| lobes[lane].is_some());
        mask.any().then_some(Self { lobes, mask })
    }

    /// Chooses this lobe with the probability of the loss.
    #[inline(always)]
    pub fn sample(&self, prev: F::Vector, [x, y]: [F; 2], choice: F) -> CompensationSample<F> {
        let [x, y, z, loss] = F::gather(self.mask, |lane| {
            let square = Vec2::new(x.lane(lane), y.lane(lane));
            self.lobes[lane]
                .map_or_default(|lobe| lobe.sample(prev.lane(lane), square, choice.lane(lane)))
        });
        CompensationSample {
            is_chosen: choice.simd_lt(loss),
            next: Vector::new(x, y, z),
            remaining_choice: (choice - loss) / loss.one_minus(),
        }
    }

    /// Adds this lobe, tinted, to single scattering, with the densities of [`sample`](Self::sample).
    #[inline(always)]
    pub fn add_to(
        &self,
        single: Evaluation<F>,
        prev: F::Vector,
        next: F::Vector,
        tint: Spectrum<F>,
    ) -> Evaluation<F> {
        let [loss_before, loss_after, value, density, reverse_density] =
            F::gather(self.mask, |lane| {
                self.lobes[lane].map_or_default(|lobe| lobe.eval(prev.lane(lane), next.lane(lane)))
            });
        Evaluation {
            value: single.value + tint * value,
            density: single.density * loss_before.one_minus() + density,
            reverse_density: single.reverse_density * loss_after.one_minus() + reverse_density,
        }
    }
}

/// The loss from each direction of one side, and a density close to the loss times the cosine.
#[derive(Clone, Debug)]
struct Losses {
    columns: usize,
    entries: Vec<f32>,
    sampler: Piecewise2d,
    integral: f32,
}

impl Losses {
    fn new(roughness: &Roughness, eta: Option<f32>) -> Self {
        let facets = &Microfacets::gather(|_| roughness);
        let Detail { columns, lattice } =
            if eta.is_some_and(|eta| eta < 1.0) { INSIDE } else { OUTSIDE };
        let columns = if roughness.is_anisotropic() { columns } else { 1 };
        let entry = |index: usize| {
            let (row, column) = (index / (columns + 1), index % (columns + 1));
            let root = (row as f32 / ROWS as f32).max(0.25 / ROWS as f32);
            single_scattering_loss(
                facets,
                eta,
                lattice,
                warp::direction(square(root), 0.25 * column as f32 / columns as f32),
            )
        };
        let mut entries: Vec<f32> = Vec::new();
        for index in 0..(ROWS + 1) * (columns + 1) {
            entries.push(if columns == 1 && index % 2 == 1 {
                entries[index - 1]
            } else {
                entry(index)
            });
        }
        // The cosine-weighted solid angle is 4 pi root^3 per unit area of the table.
        let sampler = Piecewise2d::new(columns, ROWS, |column, row| {
            let weight = |step: usize| {
                let place = Vec2::new(
                    (column as f32 + 0.5) / columns as f32,
                    (row as f32 + (step as f32 + 0.5) / 8.0) / ROWS as f32,
                );
                interpolate(&entries, columns, place) * 4.0 * PI * place.y.powi(3)
            };
            (0..8).map(weight).sum::<f32>() / 8.0
        });
        Self { columns, integral: sampler.mean().max(f32::MIN_POSITIVE), entries, sampler }
    }

    #[inline]
    fn place(&self, direction: Vec3A) -> Vec2 {
        let azimuth = if self.columns == 1 {
            0.0
        } else {
            direction.y.abs().atan2(direction.x.abs()) / FRAC_PI_2
        };
        Vec2::new(azimuth, direction.z.abs().sqrt())
    }

    #[inline]
    fn at(&self, direction: Vec3A) -> f32 {
        interpolate(&self.entries, self.columns, self.place(direction))
    }

    /// The loss, and the density of [`sample`](Self::sample) times the integral.
    #[inline]
    fn with_density(&self, direction: Vec3A) -> (f32, f32) {
        let place = self.place(direction);
        let density = self.sampler.density(place) / (4.0 * PI * place.y.max(1e-10));
        (interpolate(&self.entries, self.columns, place), density * self.integral)
    }

    fn sample(&self, uniform: Vec2) -> Vec3A {
        // The table covers a quarter turn, and the other quarters are its mirror images.
        let quarter = (4.0 * uniform.x).floor();
        let place = self.sampler.sample(Vec2::new(4.0 * uniform.x - quarter, uniform.y));
        let within = if quarter % 2.0 == 0.0 { place.x } else { 1.0 - place.x };
        warp::direction(square(place.y), 0.25 * (quarter + within))
    }
}

#[inline]
fn interpolate(entries: &[f32], columns: usize, place: Vec2) -> f32 {
    let scaled = place * Vec2::new(columns as f32, ROWS as f32);
    let (column, row) = ((scaled.x as usize).min(columns - 1), (scaled.y as usize).min(ROWS - 1));
    let across = |row: usize| {
        let first = row * (columns + 1) + column;
        entries[first] + (entries[first + 1] - entries[first]) * (scaled.x - column as f32)
    };
    across(row) + (across(row + 1) - across(row)) * (scaled.y - row as f32)
}

/// The fraction of the light from `prev` that leaves a facet only to meet another.
fn single_scattering_loss(
    facets: &Microfacets<f32>,
    eta: Option<f32>,
    (count, stride): (u32, u32),
    prev: Vec3A,
) -> f32 {
    let lost = |index: u32| {
        // The loss comes from steep facets, which are rare, so the lattice is crowded towards them.
        let lattice =
            Vec2::new(index as f32 + 0.5, (index * stride % count) as f32 + 0.5) / count as f32;
        let (crowded, jacobian) =
            (square(lattice.x) * (3.0 - 2.0 * lattice.x), 6.0 * lattice.x * (1.0 - lattice.x));
        let normal = facets.visible_normal(prev, [crowded.min(BELOW_ONE), lattice.y]);
        let reflected = facets.get_unshadowed_reflection(prev, normal);
        let kept = eta.map_or(reflected, |eta| {
            let (refracted, reflectance) = facets.get_unshadowed_refraction(prev, normal, eta);
            reflectance * reflected + refracted
        });
        (1.0 - kept) * jacobian
    };
    ((0..count).map(lost).sum::<f32>() / count as f32).clamp(0.0, 0.999)
}
