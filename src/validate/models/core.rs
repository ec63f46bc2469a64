//! What no one can replace: the warps, the choice of pixel by weight, and the film's sums.

use std::f64::consts::PI;

use glam::{DVec2, Vec2, Vec3A};

use crate::allocator::SegmentTree;
use crate::image::Tally;
use crate::math::Rgb;
use crate::plugin::{Case, Registry};
use crate::sampler::{Piecewise2d, warp};
use crate::validate::evidence::Bound;
use crate::validate::histogram::{
    Draw, chi_square, chi_square_of_choices, chi_square_of_directions,
};
use crate::validate::task::{Stop, Subject, Task, Trial};
use crate::validate::{Check, Evidence};

pub fn tasks(registry: &Registry) -> Vec<Task> {
    type Test = fn(Trial) -> Result<Evidence, Stop>;
    let tests: [(&str, Check, &str, Test); 9] = [
        ("warp", Check::ChiSquare, "sphere", |trial| {
            directions(trial, warp::sphere, |_| warp::SPHERE_DENSITY)
        }),
        ("warp", Check::ChiSquare, "cosine hemisphere", |trial| {
            directions(trial, warp::cosine_hemisphere, |direction| {
                warp::cosine_hemisphere_density(direction.z)
            })
        }),
        ("warp", Check::ChiSquare, "wide cone", |trial| cone(trial, 1.3)),
        ("warp", Check::ChiSquare, "narrow cone", |trial| cone(trial, 1e-6)),
        ("warp", Check::ChiSquare, "disk", |trial| {
            points(
                trial,
                |square| 0.5 * warp::disk(square) + 0.5,
                |place| f64::from((place - 0.5).length() < 0.5) * 4.0 / PI,
            )
        }),
        ("warp", Check::ChiSquare, "triangle", |trial| {
            points(
                trial,
                |square| warp::triangle(square).into(),
                |place| f64::from(place.x + place.y < 1.0) * 2.0,
            )
        }),
        ("warp", Check::ChiSquare, "table", |trial| {
            let weight = |column: usize, row: usize| (column * row % 4) as f32;
            let (table, total) = (
                Piecewise2d::new(5, 3, weight),
                (0..15).map(|cell| weight(cell % 5, cell / 5)).sum::<f32>(),
            );
            let density = |place: DVec2| {
                f64::from(weight((5.0 * place.x) as usize, (3.0 * place.y) as usize) * 15.0 / total)
            };
            points(trial, |square| table.sample(square), density)
        }),
        (
            "segment-tree",
            Check::ChiSquare,
            "pixel: in proportion to its weight, after updates",
            pixel_choice,
        ),
        ("film", Check::Trap, "statistics: the mean of 1e8 equal samples", |_| {
            let mut tally = Tally::default();
            (0..100_000_000).for_each(|_| tally.add(Rgb::splat(0.3), 0));
            Ok(Evidence::compare("the mean", tally.mean()[0], Bound::Both, 0.3, 0.0))
        }),
    ];
    tests
        .map(|(name, check, case, test)| {
            Subject::new(registry, "core", name, Case::new("", &[])).task(check, case, test)
        })
        .into()
}

fn directions(
    trial: Trial,
    warp: impl Fn(Vec2) -> Vec3A,
    density: impl Fn(Vec3A) -> f32,
) -> Result<Evidence, Stop> {
    chi_square_of_directions(trial, |stream| Draw::direction(warp(stream.next_2d())), density)
}

fn points(
    trial: Trial,
    warp: impl Fn(Vec2) -> Vec2,
    density: impl Fn(DVec2) -> f64,
) -> Result<Evidence, Stop> {
    chi_square(trial, ("x", 1.0), |stream| Draw::Smooth(warp(stream.next_2d()).as_dvec2()), density)
}

fn cone(trial: Trial, height: f32) -> Result<Evidence, Stop> {
    let density = |direction: Vec3A| {
        f32::from(0.5 * direction.distance_squared(Vec3A::Z) < height) * warp::cone_density(height)
    };
    directions(trial, |square| warp::cone(square, height), density)
}

fn pixel_choice(trial: Trial) -> Result<Evidence, Stop> {
    let weights: Vec<f64> = (0..45).map(|pixel| f64::from(pixel * pixel % 7)).collect();
    let mut tree = SegmentTree::new((0..45).map(f64::from));
    weights.iter().enumerate().for_each(|(pixel, &weight)| tree.set(pixel, weight));
    let chances: Vec<f64> =
        weights.iter().map(|weight| weight / weights.iter().sum::<f64>()).collect();
    Ok(chi_square_of_choices(trial, |stream| Some(tree.draw(stream.next_1d().into())), &chances))
}
