//! Sample sequences, filters, heuristics and allocators.

use std::collections::HashSet;
use std::sync::Arc;

use glam::DVec2;

use crate::allocator::Allocator;
use crate::error::require;
use crate::image::Film;
use crate::image::filter::Filter;
use crate::math::{Rgb, derive_key};
use crate::sampler::{Sampler, Stream};
use crate::validate::evidence::Identity;
use crate::validate::histogram::{Draw, chi_square, chi_square_of_choices};
use crate::validate::task::{Subject, Task, Trial};
use crate::validate::{Check, Evidence};
use crate::walk::parts::Heuristic;

pub fn sampler(subject: &Arc<Subject>) -> Vec<Task> {
    let mut tasks = subject.tasks::<dyn Sampler>();
    for (index, [first, second]) in [(0, [0, 1]), (5, [3, 14]), (70_000, [2, 18])] {
        let case =
            format!("uniform: dimensions {first} and {second} of point {index}, over all keys");
        tasks.add(Check::ChiSquare, case, move |sampler, trial| {
            let mut key = trial.seed;
            let cell = |_: &mut Stream| {
                key = derive_key(key, 0);
                let mut stream = Stream::new(&**sampler, key, index);
                let point: [f32; 19] = std::array::from_fn(|_| stream.next_1d());
                let inside = point.iter().all(|coordinate| (0.0..1.0).contains(coordinate));
                inside.then_some((point[first] * 8.0) as usize * 8 + (point[second] * 8.0) as usize)
            };
            Ok(chi_square_of_choices(trial, cell, &[1.0 / 64.0; 64]))
        });
    }
    tasks.add(
        Check::Trap,
        "seeds: no stream repeats at another pixel or pass",
        |sampler, trial| {
            let mut seen = HashSet::new();
            for (pixel, index) in (0..64_u32)
                .flat_map(|pixel| (0..64).chain(65_536..65_600).map(move |index| (pixel, index)))
            {
                let mut stream = Stream::new(&**sampler, trial.part(pixel).seed, index);
                for _ in 0..2 {
                    let coordinates: [f32; 16] = std::array::from_fn(|_| stream.next_1d());
                    require(
                        seen.insert(coordinates.map(f32::to_bits)),
                        format_args!("point {index} of pixel {pixel} repeats another"),
                    )?;
                }
            }
            Ok(Evidence::remark(1.0, "none repeats"))
        },
    );
    tasks.list
}

pub fn filter(subject: &Arc<Subject>) -> Vec<Task> {
    let mut tasks = subject.tasks::<dyn Filter>();
    tasks.add(Check::ChiSquare, "offset", |filter, trial| {
        let width = 2.0 * filter.radius();
        let draw = |stream: &mut Stream| {
            Draw::Smooth(
                (stream.next_2d().map(|uniform| filter.offset(uniform)) / width + 0.5).as_dvec2(),
            )
        };
        let density = |place: DVec2| {
            (place.as_vec2() - 0.5)
                .map(|share| filter.density(share * width) * width)
                .element_product()
                .into()
        };
        chi_square(trial, ("share of the width", 1.0), draw, density)
    });
    tasks.list
}

pub fn heuristic(subject: &Arc<Subject>) -> Vec<Task> {
    let mut tasks = subject.tasks::<dyn Heuristic>();
    tasks.add(Check::Weight, "the shares sum to 1", |heuristic, trial| {
        let (mut identity, mut stream) = (Identity::default(), trial.stream());
        for _ in 0..trial.count(1000) {
            let [a, b] = stream
                .next_2d()
                .to_array()
                .map(|uniform| (40.0 * (2.0 * uniform - 1.0).powi(3)).exp());
            identity.add(1.0, heuristic.weight(a, b) + heuristic.weight(b, a), || {
                format!("densities {a:e} and {b:e}")
            });
            identity.add(1.0, heuristic.weight(a, 0.0), || format!("density {a:e} alone"));
        }
        identity.evidence()
    });
    tasks.list
}

pub fn allocator(subject: &Arc<Subject>) -> Vec<Task> {
    let mut tasks = subject.tasks::<dyn Allocator>();
    tasks.add(
        Check::ChiSquare,
        "pixel: mirror images of a noisy film get samples alike",
        |allocator, trial| {
            // Each draw is one sample of a plan for a fresh film, whose pixels are 0 or 1 with chances that are symmetric.
            const WIDTH: usize = 8;
            let choose = |stream: &mut Stream| {
                let mut film = Film::new(WIDTH, 1);
                for (pixel, tally) in film.pixels.iter_mut().enumerate() {
                    let chance = 0.1 * (1 + pixel.min(WIDTH - 1 - pixel)) as f32;
                    (0..16).for_each(|_| {
                        tally.add(Rgb::splat(f32::from(stream.next_1d() < chance)), 1)
                    });
                }
                film.pilot = film.pixels.clone();
                let plan = allocator.plan(&film, 64, stream.next_1d().to_bits().into());
                let mut owners = (0..WIDTH).flat_map(|pixel| {
                    std::iter::repeat_n(pixel, plan.samples(pixel, 0..plan.passes) as usize)
                });
                // A plan that spends too few or too many samples makes one side fall short.
                let pixel = owners
                    .nth((stream.next_1d() * (plan.passes as usize * WIDTH) as f32) as usize)?;
                Some(2 * pixel / WIDTH)
            };
            Ok(chi_square_of_choices(
                Trial { effort: trial.effort / 4.0, ..trial },
                choose,
                &[0.5; 2],
            ))
        },
    );
    tasks.add(
        Check::Trap,
        "pixel: noise gets no fewer samples than even light",
        |allocator, trial| {
            const HALF: usize = 32;
            let mut film = Film::new(2 * HALF, 1);
            for (pixel, tally) in film.pixels.iter_mut().enumerate() {
                let swing = if pixel < HALF { 0.0 } else { 0.5 };
                (0..16)
                    .for_each(|sample| tally.add(Rgb::splat(0.5 + [swing, -swing][sample % 2]), 1));
            }
            film.pilot = film.pixels.clone();
            let plan = allocator.plan(&film, 64, trial.seed);
            let [even, noisy] = [0, HALF].map(|first| {
                let samples = |pixel| u64::from(plan.samples(pixel, 0..plan.passes));
                (first..first + HALF).map(samples).sum::<u64>()
            });
            require(
                noisy >= even,
                format_args!("noise got {noisy} samples, and even light {even}"),
            )?;
            Ok(Evidence::remark(1.0, "it gets no fewer"))
        },
    );
    tasks.list
}
