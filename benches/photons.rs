//! Tracing and indexing a million photons in the rose in ice, the memory that they take, and searching them.

use std::hint::black_box;
use std::path::Path;
use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use frazil::image::Film;
use frazil::integrator::Pass;
use frazil::integrator::photons::{Located, Scope, Source};
use frazil::walk::Stage;
use frazil::{Registry, Scene, Setup, format};

const PHOTONS: u64 = 1_000_000;

fn photons(criterion: &mut Criterion) {
    let registry = Registry::builtin();
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("scenes/rose-in-ice.toml");
    let scene = Scene::build(&format::load(&file, &[]).unwrap().root, &registry).unwrap();
    let setup = Setup::from_toml("'photon'", &registry).unwrap();
    let stage = Stage::new(&scene, &setup.parts);
    let source = Source::new(&stage, Scope::All);
    let film = Film::new(1, 1);
    let pass = Pass::new(&stage, &*setup.sampler, &film, 0, 0);

    // Not every path stores a photon, so this many are traced that a million are stored.
    let trial = source.trace(&pass, 0, PHOTONS / 10).0;
    let paths = (1.01 * (PHOTONS * trial.paths) as f64 / trial.photons() as f64) as u64;
    let maps = source.trace(&pass, 0, paths).0;
    let bytes: usize = maps.layers.iter().map(|layer| layer.bytes()).sum();
    let each = bytes as f64 / maps.photons() as f64;
    println!(
        "{paths} paths store {} photons, at {each:.1} bytes each with the tree",
        maps.photons()
    );

    let mut group = criterion.benchmark_group("photons");
    group
        .sampling_mode(SamplingMode::Flat)
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200));
    for (name, paths) in [("a million stored", paths), ("a million paths", PHOTONS)] {
        group.bench_function(name, |bencher| bencher.iter(|| source.trace(&pass, 0, paths)));
    }
    let largest = maps.layers.iter().max_by_key(|layer| layer.items().len()).unwrap();
    let centres: Vec<_> = largest.items().iter().step_by(101).map(Located::position).collect();
    group.throughput(Throughput::Elements(centres.len() as u64));
    group.measurement_time(Duration::from_secs(1)).bench_function("32 nearest", |bencher| {
        bencher.iter(|| {
            centres.iter().map(|&centre| largest.reach(black_box(centre), 32, 1.0)).sum::<f32>()
        })
    });
    group.finish();
}

criterion_group!(benches, photons);
criterion_main!(benches);
