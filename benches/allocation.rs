//! How much of the ideal gain the `adaptive` allocator reaches at 1,024 samples a pixel on the scene `FRAZIL_SCENE`, and what
//! the allocators' bookkeeping costs.
//!
//! With s the relative deviation of one sample of a pixel, the ideal gain over uniform sampling is mean(s²) / mean(s)². Noise in
//! s inflates that, and under small lamps s takes tens of thousands of samples. So it is measured apart, on a lattice of pixels.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use frazil::allocator::{Allocator, Plan};
use frazil::image::{Film, Tally};
use frazil::sampler::{SampleAddress, Stream};
use frazil::walk::{CameraSample, Context, SampleBatch, Stage};
use frazil::{Budget, Registry, Render, Result, Scene, Setup, format};
use rayon::prelude::*;

const SIDE: usize = 128;
const SAMPLES: u32 = 1024;
const LATTICE: usize = 5;
const LONG: usize = 1 << 16;

struct Timed(Arc<dyn Allocator>, Mutex<Duration>);

impl Allocator for Timed {
    fn plan(&self, film: &Film, done: u32, key: u64) -> Plan {
        let (clock, plan) = (Instant::now(), self.0.plan(film, done, key));
        *self.1.lock().unwrap() += clock.elapsed();
        plan
    }

    fn is_unbiased(&self) -> bool {
        self.0.is_unbiased()
    }
}

/// Each pixel's samples. Prints the share of the time that planning them took.
fn allocate(scene: &Scene, allocator: &str, samples: u32) -> Result<Vec<Tally>> {
    let table = format!("{{ type = 'path', allocator = '{allocator}' }}");
    let mut setup = Setup::from_toml(&table, &Registry::builtin())?;
    let timed = Arc::new(Timed(setup.allocator.take().unwrap(), Mutex::default()));
    setup.allocator = Some(timed.clone());
    let mut render = Render::new(scene, &setup, 0)?;
    render.finish(Budget::Samples(samples));
    let share = timed.1.lock().unwrap().as_secs_f64() / render.seconds();
    println!("{allocator} at {samples} samples: bookkeeping takes {:.2}%", 100.0 * share);
    Ok(render.film().pixels.clone())
}

/// The relative variance of one sample of each of `pixels`.
fn variances(scene: &Scene, pixels: &[usize]) -> Result<Vec<f64>> {
    let setup = Setup::from_toml("'path'", &Registry::builtin())?;
    let stage = Stage::new(scene, &setup.parts);
    let estimator = setup.integrator.start(&stage)?;
    let measure = |&pixel: &usize| {
        let create_sample =
            |index| CameraSample::new(pixel as u32, SampleAddress::new(pixel as u64, index));
        let mut samples: Vec<_> = (0..LONG as u32).map(create_sample).collect();
        let batch = &mut SampleBatch { samples: &mut samples, is_pilot: false, start: None };
        estimator.estimate_batch(batch, &mut Context::new(&stage, Stream::independent(0)));
        let mut tally = Tally::default();
        samples.iter().for_each(|sample| tally.add(sample.total.radiance.to_rgb(), 0));
        tally.variance() / (tally.luminance().powi(2) + 0.01)
    };
    Ok(pixels.par_iter().map(measure).collect())
}

fn main() -> Result<()> {
    let own = concat!(env!("CARGO_MANIFEST_DIR"), "/scenes/rose-by-lamplight.toml");
    let file = std::env::var("FRAZIL_SCENE").unwrap_or(own.into());
    let size = [format!("film.width={SIDE}").parse()?, format!("film.height={SIDE}").parse()?];
    let scene = Scene::build(&format::load(file.as_ref(), &size)?.root, &Registry::builtin())?;
    allocate(&scene, "classic", 64)?;
    allocate(&scene, "adaptive", 64)?;
    let tallies = allocate(&scene, "adaptive", SAMPLES)?;

    let on_lattice = |pixel: &usize| [pixel % SIDE, pixel / SIDE].map(|at| at % LATTICE) == [1; 2];
    let pixels: Vec<usize> = (0..SIDE * SIDE).filter(on_lattice).collect();
    let variances = variances(&scene, &pixels)?;
    let mean = |value: &dyn Fn(f64, f64) -> f64| {
        let each = pixels
            .iter()
            .zip(&variances)
            .map(|(&pixel, &variance)| value(variance, tallies[pixel].count.into()));
        each.sum::<f64>() / pixels.len() as f64
    };
    let error = mean(&|variance, _| variance);
    let ideal = error / mean(&|variance, _| variance.sqrt()).powi(2);
    let gain = error / f64::from(SAMPLES) / mean(&|variance, count| variance / count);
    println!("a gain of {gain:.2}, which is {:.0}% of the ideal {ideal:.2}", 100.0 * gain / ideal);
    Ok(())
}
