//! Chi-square tests of samples against a density, with a quadrature that finds its peaks.
//!
//! The unit square is cut into a quadtree, refined wherever a pilot sample or a quadrature point shows much mass.
//! Runs of leaves along the Z-order curve make bins of about equal probability. The quadrature is jittered, so
//! that its error is known and counts in the test.

use std::f64::consts::{PI, TAU};

use glam::{DVec2, Vec3A};

use super::task::{Stop, Trial};
use super::{Curve, Evidence};
use crate::error::require;
use crate::sampler::Stream;
use crate::stats::{Bin, Estimate};

/// The levels of the coarsest and the finest leaves.
const LEVELS: (u32, u32) = (5, 20);
const COLUMNS: usize = 1 << LEVELS.0;
const BINS: f64 = 64.0;

/// One outcome of a sampler.
pub(super) enum Draw {
    /// A point of the unit square.
    Smooth(DVec2),
    /// One of a few exact directions, with its stated probability.
    Delta(Vec3A, f32),
    /// Nothing.
    Failed,
}

impl Draw {
    /// A direction, as its angle from +z and its azimuth.
    pub fn direction(direction: Vec3A) -> Self {
        let direction = direction.as_dvec3();
        let polar = direction.truncate().length().atan2(direction.z);
        Self::Smooth(DVec2::new(polar / PI, 0.5 + direction.y.atan2(direction.x) / TAU))
    }
}

/// A function per steradian as one per unit area of the square of [`Draw::direction`].
pub(super) fn over_directions(function: impl Fn(Vec3A) -> f32) -> impl Fn(DVec2) -> f64 {
    move |point| {
        let ((sine, cosine), (y, x)) =
            (((PI * point.x) as f32).sin_cos(), ((TAU * (point.y - 0.5)) as f32).sin_cos());
        f64::from(function(Vec3A::new(sine * x, sine * y, cosine)) * sine.abs()) * PI * TAU
    }
}

/// The place of a point along the Z-order curve.
fn z_order(point: DVec2) -> u64 {
    let spread = |coordinate: f64| {
        let cell = ((coordinate * f64::from(1 << LEVELS.1)) as u64).min((1 << LEVELS.1) - 1);
        let masks = [
            (16, 0x0000_ffff_0000_ffff),
            (8, 0x00ff_00ff_00ff_00ff),
            (4, 0x0f0f_0f0f_0f0f_0f0f),
            (2, 0x3333_3333_3333_3333),
            (1, 0x5555_5555_5555_5555),
        ];
        masks.into_iter().fold(cell, |bits, (shift, mask)| (bits | bits << shift) & mask)
    };
    spread(point.x) << 1 | spread(point.y)
}

struct Leaf {
    corner: DVec2,
    mass: f64,
    variance: f64,
}

/// The integral of a function over each leaf, in Z-order.
pub(super) struct Quadrature<'a> {
    function: &'a dyn Fn(DVec2) -> f64,
    /// A leaf is split if it may hold more than this.
    most: f64,
    stream: Stream<'static>,
    leaves: Vec<Leaf>,
}

impl<'a> Quadrature<'a> {
    /// Integrates `function`, whose peaks `draw` must find.
    pub fn new(
        trial: Trial,
        function: &'a dyn Fn(DVec2) -> f64,
        mut draw: impl FnMut(&mut Stream) -> Draw,
    ) -> Self {
        let mut stream = trial.stream();
        let pilot = |_| match draw(&mut stream) {
            Draw::Smooth(point) => Some((z_order(point), function(point))),
            _ => None,
        };
        let mut pilots: Vec<_> = (0..trial.count(4000)).filter_map(pilot).collect();
        pilots.sort_by_key(|pilot| pilot.0);
        let most = 1.0 / f64::from(trial.count(600));
        let mut quadrature = Self { function, most, stream, leaves: Vec::new() };
        quadrature.refine(DVec2::ZERO, 0, &pilots);
        quadrature
    }

    fn refine(&mut self, corner: DVec2, level: u32, mut pilots: &[(u64, f64)]) {
        let side = 0.5_f64.powi(level as i32);
        let most = if level < LEVELS.1 { self.most / (side * side) } else { f64::INFINITY };
        let quarters = [DVec2::ZERO, DVec2::Y, DVec2::X, DVec2::ONE].map(|step| step * 0.5);
        if level >= LEVELS.0 && !pilots.iter().any(|pilot| pilot.1 > most) {
            // Two estimates, each from a jittered pair in every quarter. Mirroring a pair cancels the slope.
            let [first, second] = [(); 2].map(|()| {
                quarters.map(|quarter| {
                    let jitter = 0.5 * self.stream.next_2d().as_dvec2();
                    let at = |place| (self.function)(corner + (quarter + place) * side);
                    at(jitter) + at(0.5 - jitter)
                })
            });
            if !first.iter().chain(&second).any(|&pair| pair > 4.0 * most) {
                let (pairs, area) = (first.into_iter().zip(second), side * side / 16.0);
                let mass = pairs.clone().map(|(a, b)| (a + b) * area).sum();
                let variance = pairs.map(|(a, b)| ((a - b) * area).powi(2)).sum();
                return self.leaves.push(Leaf { corner, mass, variance });
            }
        }
        for quarter in quarters {
            let corner = corner + quarter * side;
            let end = z_order(corner) + (1 << (2 * (LEVELS.1 - level - 1)));
            let own = pilots.split_off(..pilots.partition_point(|pilot| pilot.0 < end));
            self.refine(corner, level + 1, own.unwrap_or_default());
        }
    }

    /// The integral over the whole square.
    pub fn total(&self) -> Estimate {
        let sum = |part: fn(&Leaf) -> f64| self.leaves.iter().map(part).sum();
        Estimate::exact(sum(|leaf| leaf.mass)).widened(sum(|leaf| leaf.variance))
    }
}

/// Tests `draw` against `density`. Delta and failed samples have bins of their own. The curve shows the counts
/// along the square's first side, which is `variable` from 0 to `extent`.
pub(super) fn chi_square(
    trial: Trial,
    (variable, extent): (&'static str, f64),
    mut draw: impl FnMut(&mut Stream) -> Draw,
    density: impl Fn(DVec2) -> f64,
) -> Result<Evidence, Stop> {
    let quadrature = Quadrature::new(trial.part(0_u32), &density, &mut draw);
    let (whole, samples) = (quadrature.total(), trial.count(30_000));
    require(whole.value.is_finite(), "the density is not finite")?;
    let count = f64::from(samples);
    let expect = |mass: f64, variance: f64| Bin {
        observed: 0.0,
        expected: mass * count,
        uncertainty: variance * count * count,
    };
    let mut columns = [Bin::default(); COLUMNS];
    let column = |point: DVec2| ((point.x * COLUMNS as f64) as usize).min(COLUMNS - 1);
    let (mut starts, mut bins) = (Vec::new(), Vec::<Bin>::new());
    for leaf in &quadrature.leaves {
        match bins.last_mut().filter(|bin| bin.expected <= whole.value * count / BINS) {
            Some(bin) => bin.absorb(expect(leaf.mass, leaf.variance)),
            None => {
                starts.push(z_order(leaf.corner));
                bins.push(expect(leaf.mass, leaf.variance));
            }
        }
        columns[column(leaf.corner)].absorb(expect(leaf.mass, leaf.variance));
    }

    let (mut failed, mut stream) = (expect(1.0 - whole.value, whole.variance), trial.stream());
    let mut lobes: Vec<((Vec3A, f32), Bin)> = Vec::new();
    for _ in 0..samples {
        match draw(&mut stream) {
            Draw::Smooth(point) => {
                require(point.is_finite(), "a sample is not finite")?;
                let place = z_order(point);
                bins[starts.partition_point(|&start| start <= place) - 1].observed += 1.0;
                columns[column(point)].observed += 1.0;
            }
            Draw::Delta(direction, chance) => {
                let lobe = (direction, chance);
                let index = lobes.iter().position(|known| known.0 == lobe).unwrap_or_else(|| {
                    failed.expected -= f64::from(chance) * count;
                    lobes.push((lobe, expect(chance.into(), 0.0)));
                    lobes.len() - 1
                });
                require(index < 64, "its delta samples go in ever new directions")?;
                lobes[index].1.observed += 1.0;
            }
            Draw::Failed => failed.observed += 1.0,
        }
    }
    bins.extend(lobes.into_iter().map(|lobe| lobe.1).chain([failed]));
    let evidence = Evidence::histogram(&bins);
    Ok(if whole.value > 0.0 {
        evidence.with_curve(curve(variable, extent, &columns))
    } else {
        evidence
    })
}

/// Equal bins from 0 to `extent`, to plot.
pub(super) fn curve(variable: &'static str, extent: f64, bins: &[Bin]) -> Curve {
    let point = |(index, bin): (usize, &Bin)| {
        let count = Estimate::exact(bin.observed).widened(bin.expected.max(1.0) + bin.uncertainty);
        (extent * (index as f64 + 0.5) / bins.len() as f64, bin.expected, count.interval())
    };
    Curve { variable, quantity: "samples", points: bins.iter().enumerate().map(point).collect() }
}

/// Tests a sampler of directions against a density per steradian.
pub(super) fn chi_square_of_directions(
    trial: Trial,
    draw: impl FnMut(&mut Stream) -> Draw,
    density: impl Fn(Vec3A) -> f32,
) -> Result<Evidence, Stop> {
    chi_square(trial, ("angle from +z, degrees", 180.0), draw, over_directions(density))
}

/// Tests a choice among few against its probabilities. What they leave of 1 is the chance of no choice.
pub(super) fn chi_square_of_choices(
    trial: Trial,
    mut choose: impl FnMut(&mut Stream) -> Option<usize>,
    probabilities: &[f64],
) -> Evidence {
    let (samples, mut stream) = (trial.count(30_000), trial.stream());
    let rest = 1.0 - probabilities.iter().sum::<f64>();
    let bin = |chance: &f64| Bin { expected: chance * f64::from(samples), ..Bin::default() };
    let mut bins: Vec<Bin> = probabilities.iter().chain([&rest]).map(bin).collect();
    for _ in 0..samples {
        bins[choose(&mut stream).unwrap_or(probabilities.len())].observed += 1.0;
    }
    Evidence::histogram(&bins).with_curve(curve("choice", bins.len() as f64, &bins))
}
