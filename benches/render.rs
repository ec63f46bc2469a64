//! Whole renders, from reading the scene to the image: by estimator, medium, light count, image size, allocator and
//! threads. Then the metrics of an image.

use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use frazil::image::{Image, Metric, Truth};
use frazil::math::Rgb;
use frazil::{Budget, Registry, Render, Scene, Setup};

const LAMP: &str = "{ type = 'sphere', center = [2, 4, 2], radius = 0.2, emission = 300 }";

/// A figure in a ball of ice on a floor.
fn scene(side: usize, medium: &str, lamps: &str) -> String {
    format!(
        "film = {{ width = {side}, height = {side} }}
        camera = {{ from = [0, 1, 5], to = [0, 0, 0], fov = 35 }}
        shape = [{lamps}, {{ type = 'sphere', radius = 0.4 }}, {{ type = 'sphere', interior = {{ ior = 1.31, {medium} }} }},
            {{ type = 'box', transform = [{{ scale = [9, 0.1, 9] }}, {{ translate = [0, -1.2, 0] }}] }}]"
    )
}

/// One render: its name, scene, estimator, samples a pixel and threads, of which 0 is all.
type Job = (String, String, String, u32, usize);

fn race(criterion: &mut Criterion, group: &str, jobs: impl IntoIterator<Item = Job>) {
    let (registry, mut group) = (Registry::builtin(), criterion.benchmark_group(group));
    group.sampling_mode(SamplingMode::Flat);
    for (name, text, estimator, samples, threads) in jobs {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let render = || {
            let (scene, setup) =
                (Scene::from_toml(&text, &registry)?, Setup::from_toml(&estimator, &registry)?);
            Render::new(&scene, &setup, 0).map(|mut render| render.finish(Budget::Samples(samples)))
        };
        let film = Scene::from_toml(&text, &registry).unwrap().film;
        group.throughput(Throughput::Elements(
            (film.width * film.height) as u64 * u64::from(samples),
        ));
        group.bench_function(name, |bencher| bencher.iter(|| pool.install(render).unwrap()));
    }
}

fn renders(criterion: &mut Criterion) {
    let registry = Registry::builtin();
    let all =
        |kind: &'static str| registry.entries().iter().filter(move |entry| entry.kind == kind);
    let by_path =
        |name: String, scene: String, samples| (name, scene, "'path'".to_owned(), samples, 0);

    let hazy = scene(128, "medium.sigma_s = 0.5", LAMP);
    race(
        criterion,
        "estimator",
        all("estimator")
            .map(|entry| (entry.name.into(), hazy.clone(), format!("'{}'", entry.name), 4, 0)),
    );
    race(
        criterion,
        "medium",
        all("medium").map(|entry| {
            let medium = format!(
                "medium = {{ type = '{}', {} }}",
                entry.name,
                (entry.cases)()[0].parameters
            );
            by_path(entry.name.into(), scene(128, &medium, LAMP), 4)
        }),
    );
    race(criterion, "lights", [1, 100, 10_000].map(|count| {
        let place = "transform = [{ scale = 8 }, { translate = [0, 12, 0] }]";
        let lamps = format!("{{ type = 'sphere', emission = 9, scatter = {{ count = {count}, region = 'ball', size = [0.02, 0.05], {place} }} }}");
        by_path(count.to_string(), scene(128, "", &lamps), 16)
    }));
    race(
        criterion,
        "side",
        [64, 512, 4096].map(|side| by_path(side.to_string(), scene(side, "", LAMP), 1)),
    );
    race(
        criterion,
        "allocator",
        all("allocator").map(|entry| {
            (
                entry.name.into(),
                scene(64, "", LAMP),
                format!("{{ type = 'path', allocator = '{}' }}", entry.name),
                128,
                0,
            )
        }),
    );
    let pairs = ["path", "auto"].into_iter().flat_map(|name| [1, 2].map(|threads| (name, threads)));
    race(
        criterion,
        "threads",
        pairs.map(|(name, threads)| {
            (format!("{name}/{threads}"), hazy.clone(), format!("'{name}'"), 12, threads)
        }),
    );
}

fn metrics(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("metric");
    group.sampling_mode(SamplingMode::Flat);
    for side in [128, 1024] {
        let image = |shift: usize| {
            Image::from_fn(side, side, |x, y| Rgb::splat(((x * y + shift) % 17) as f32 / 17.0))
        };
        let (truth, image) = (Truth::new(image(0), image(1)).unwrap(), image(2));
        group.throughput(Throughput::Elements((side * side) as u64));
        for metric in Metric::ALL {
            group.bench_function(format!("{}/{side}", metric.name()), |bencher| {
                bencher.iter(|| truth.map(metric, &image))
            });
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(1)).measurement_time(Duration::from_millis(100)).nresamples(2000);
    targets = renders, metrics
}
criterion_main!(benches);
