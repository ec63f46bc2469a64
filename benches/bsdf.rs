//! Sampling and evaluating the first case of every registered BSDF and phase function, and every texture.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};
use frazil::Registry;
use frazil::bsdf::{Bsdf, Site};
use frazil::phase::Phase;
use frazil::plugin::{Kind, Loader};
use frazil::sampler::{Stream, warp};
use frazil::texture::{Texture, TexturePoint};

fn models<K: Kind + ?Sized>() -> Vec<(&'static str, Arc<K>)> {
    let registry = Registry::builtin();
    let entries = registry.entries().iter().filter(|entry| entry.kind == K::NAME);
    let build = |name, node| Loader::new(&registry).model(&node).map(|model| (name, model));
    entries
        .map(|entry| build(entry.name, (entry.cases)()[0].node(entry.name).unwrap()).unwrap())
        .collect()
}

/// Each figure includes drawing its random inputs.
fn models_alone(criterion: &mut Criterion) {
    let mut stream = Stream::independent(1);
    let site = Site { eta: 1.31, front: true, place: &TexturePoint::default() };
    for (name, bsdf) in models::<dyn Bsdf>() {
        criterion.bench_function(&format!("bsdf/{name}/sample"), |bencher| {
            bencher
                .iter(|| bsdf.sample(&site, warp::cosine_hemisphere(stream.next_2d()), &mut stream))
        });
        criterion.bench_function(&format!("bsdf/{name}/eval"), |bencher| {
            bencher.iter(|| {
                bsdf.eval(
                    &site,
                    warp::cosine_hemisphere(stream.next_2d()),
                    warp::sphere(stream.next_2d()),
                )
            })
        });
    }
    for (name, phase) in models::<dyn Phase>() {
        criterion.bench_function(&format!("phase/{name}"), |bencher| {
            bencher.iter(|| phase.eval(phase.sample(stream.next_1d())))
        });
    }
    for (name, texture) in models::<dyn Texture>() {
        criterion.bench_function(&format!("texture/{name}"), |bencher| {
            bencher.iter(|| {
                let uv = stream.next_2d();
                texture.eval(black_box(&TexturePoint { position: uv.extend(0.3).into(), uv }))
            })
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(20)).measurement_time(Duration::from_millis(80)).nresamples(2000);
    targets = models_alone
}
criterion_main!(benches);
