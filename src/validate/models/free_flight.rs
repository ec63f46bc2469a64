//! Free flights and transmittance against quadrature of the extinction.

use std::sync::Arc;

use glam::Vec3A;

use super::in_scene;
use crate::geometry::Ray;
use crate::math::{Rgb, Spectrum};
use crate::medium::Medium;
use crate::stats::{Bin, Moments};
use crate::validate::evidence::{Bound, Reading};
use crate::validate::histogram::curve;
use crate::validate::task::{Stop, Subject, Task, Trial};
use crate::validate::{Check, Evidence};
use crate::walk::parts::{DistanceSampler, Transmittance};
use crate::walk::{Context, Event, Walk};

/// What the parts of an estimator are tried in.
const MEDIA: [(&str, &str); 4] = [
    ("grey", "{ sigma_s = 1.5 }"),
    ("coloured", "{ sigma_s = [0.2, 1, 3] }"),
    (
        "a grey grid",
        "{ type = 'grid', albedo = 1, sigma_t = { size = [6, 1, 1], values = [1, 9, 2, 0, 0, 3] } }",
    ),
    (
        "a coloured grid",
        "{ type = 'grid', albedo = 1, sigma_t = { size = [2, 1, 1], values = [0, 3, 1, 4, 1, 1] } }",
    ),
];
/// The stretch that is flown, inside the unit cube.
const RAY: Ray = Ray {
    origin: Vec3A::new(0.02, 0.1, 0.3),
    direction: Vec3A::new(0.8, 0.6, 0.0),
    far: 1.2,
    residual: Vec3A::ZERO,
};
/// For distance samplers that heed lamps.
const LAMPS: &str = "light = [{ type = 'point', position = [0.5, 0.5, 0.4] }, { type = 'point', position = [1, 0.7, 0.3] }]";
const BINS: usize = 30;

pub fn tasks(subject: &Arc<Subject>) -> Vec<Task> {
    let table = subject.table();
    let (media, parts) = if subject.is::<dyn Medium>() {
        (vec![("a slanted ray", table.as_str())], String::new())
    } else {
        let key = if subject.is::<dyn Transmittance>() { "transmittance" } else { "distance" };
        (MEDIA.into(), format!("{key} = {table}"))
    };
    type Test = fn(&mut Context, Trial) -> Result<Evidence, Stop>;
    let tests: [(bool, Check, &str, Test); 2] = [
        (!subject.is::<dyn Transmittance>(), Check::ChiSquare, "flight", flights),
        (!subject.is::<dyn DistanceSampler>(), Check::Exact, "transmittance", transmittance),
    ];
    let mut tasks = Vec::new();
    for (_, check, what, test) in tests.into_iter().filter(|test| test.0) {
        for (name, medium) in &media {
            let (own, scene, parts) =
                (subject.clone(), format!("medium = {medium}\n{LAMPS}"), parts.clone());
            tasks.push(subject.task(check, format!("{what}: {name}"), move |trial| {
                in_scene(&own, &scene, &parts, trial.stream(), |context| test(context, trial))?
            }));
        }
    }
    tasks
}

/// For each channel, the chance of scattering in each bin along the ray, and last that of getting through.
fn fates(context: &Context) -> Vec<[f64; 3]> {
    const STEPS: usize = 400;
    let step = f64::from(RAY.far) / (BINS * STEPS) as f64;
    let (mut fates, mut left) = (vec![[0.0; 3]; BINS], [1.0; 3]);
    for medium_entry in &context.scene.media {
        for index in 0..BINS * STEPS {
            let position = RAY.at(((index as f64 + 0.5) * step) as f32);
            let (extinction, albedo) =
                (medium_entry.medium.extinction(position), medium_entry.medium.albedo(position));
            for channel in 0..Rgb::CHANNELS {
                let stopped = -left[channel] * (-f64::from(extinction[channel]) * step).exp_m1();
                fates[index / STEPS][channel] += stopped * f64::from(albedo[channel]);
                left[channel] -= stopped;
            }
        }
    }
    fates.push(left);
    fates
}

/// Flights are counted by their weights, so any unbiased way of drawing them passes.
fn flights(context: &mut Context, trial: Trial) -> Result<Evidence, Stop> {
    let (count, fates) = (trial.count(30_000), fates(context));
    let expect = |fate: &[f64; 3]| {
        fate.map(|chance| Bin { expected: chance * f64::from(count), ..Bin::default() })
    };
    let mut bins: Vec<[Bin; 3]> = fates.iter().map(expect).collect();
    let start = Walk::from_ray(RAY, context.scene);
    for _ in 0..count {
        let mut walk = start;
        let bin = match walk.advance(context) {
            Event::Vertex(vertex) => {
                ((vertex.position.distance(RAY.origin) / RAY.far * BINS as f32) as usize)
                    .min(BINS - 1)
            }
            _ => BINS,
        };
        for (bin, weight) in
            bins[bin].iter_mut().zip(walk.throughput.to_rgb().to_array().map(f64::from))
        {
            bin.absorb(Bin {
                observed: weight,
                expected: 0.0,
                uncertainty: (weight * (weight - 1.0)).max(0.0),
            });
        }
    }
    Ok(Evidence::worst((0..Rgb::CHANNELS).map(|channel| {
        let bins: Vec<Bin> = bins.iter().map(|bin| bin[channel]).collect();
        let whole = bins.iter().map(|bin| bin.observed).sum::<f64>() == f64::from(count);
        let evidence =
            Evidence::histogram(&bins).with_curve(curve("distance", RAY.far.into(), &bins[..BINS]));
        Evidence { calibrated: evidence.calibrated && whole, ..evidence }
    })))
}

fn transmittance(context: &mut Context, trial: Trial) -> Result<Evidence, Stop> {
    let (expected, mut means) = (fates(context)[BINS], [Moments::default(); 3]);
    for _ in 0..trial.count(60_000) {
        let estimate = context
            .scene
            .media
            .first()
            .map_or(Spectrum::ONE, |medium_entry| context.transmittance_in(medium_entry, &RAY));
        means
            .iter_mut()
            .zip(estimate.to_rgb().to_array())
            .for_each(|(mean, value)| mean.add(value.into()));
    }
    Ok(Evidence::worst(means.iter().zip(expected).map(|(mean, expected)| {
        let reading = Reading::new(mean.estimate(), mean.count() as f64);
        Evidence::compare("the transmittance", reading, Bound::Both, expected, 2e-4)
    })))
}
