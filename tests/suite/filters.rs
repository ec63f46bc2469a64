//! Pixels that share their samples through a wide filter.

use approx::assert_relative_eq;
use frazil::stats::Moments;
use frazil::{Budget, Registry, Render, Scene, Setup};

const SIDE: usize = 4;
const FILTERS: [&str; 3] = ["'tent'", "'gaussian'", "{ type = 'tent', radius = 2.5 }"];

/// A film of unit pixels under a sky of 1, with a lamp of 9 over all that is left of `edge`.
fn half_lit(filter: &str, edge: f32, keys: &str) -> (Scene, Setup) {
    let (registry, centre) = (Registry::builtin(), edge - 0.5 * SIDE as f32 - 10.0);
    let scene = format!(
        "film = {{ width = {SIDE}, height = {SIDE}, filter = {filter} }}
        camera = {{ type = 'orthographic', from = [0, 0, 1], to = [0, 0, 0], width = {SIDE} }}
        light = [{{ type = 'constant' }}]
        [[shape]]
        type = 'quad'
        emission = 9
        material.reflectance = 0
        transform = [{{ scale = 10 }}, {{ translate = [{centre}, 0, 0] }}]"
    );
    let setup = Setup::from_toml(&format!("{{ type = 'path', {keys} }}"), &registry);
    (Scene::from_toml(&scene, &registry).unwrap(), setup.unwrap())
}

#[test]
fn even_light_is_exact_at_any_sample_count() {
    for (filter, samples) in FILTERS.into_iter().zip([4, 5, 19]) {
        let (scene, setup) = half_lit(filter, -9.0, "allocator = 'adaptive'");
        let image = Render::new(&scene, &setup, 0).unwrap().finish(Budget::Samples(samples));
        image.pixels.iter().for_each(|pixel| assert_relative_eq!(pixel[0], 1.0, epsilon = 1e-5));
    }
}

/// With so few samples, dividing by the sum of the weights would be off by far more than this allows.
#[test]
fn sharing_is_unbiased_and_lowers_the_relative_error() {
    for (filter, edge) in FILTERS.into_iter().zip([1.2, 0.7, 2.3]) {
        let (scene, setup) = half_lit(filter, edge, "sampler = 'independent'");
        let lit = |x: usize, point: u16| {
            x as f32 + 0.5 + scene.film.filter.offset((f32::from(point) + 0.5) / 5e4) < edge
        };
        let truths: [f64; SIDE] = std::array::from_fn(|x| {
            1.0 + 8.0 * (0..50_000).filter(|&point| lit(x, point)).count() as f64 / 5e4
        });
        let render = |seed| {
            let mut render = Render::new(&scene, &setup, seed).unwrap();
            (render.finish(Budget::Samples(4)), render.film().pixels.clone())
        };
        let (renders, mut variances): (Vec<_>, _) = ((0..3000).map(render).collect(), [0.0; 2]);
        for pixel in 0..SIDE * SIDE {
            let shared: Moments =
                renders.iter().map(|both| both.0.pixels[pixel][0].into()).collect();
            let own: Moments = renders.iter().map(|both| both.1[pixel].mean()[0]).collect();
            let (shared, truth) = (shared.estimate(), truths[pixel % SIDE]);
            let allowed = 5.0 * shared.variance.sqrt() + 1e-3;
            assert!(
                (shared.value - truth).abs() < allowed,
                "{filter} {pixel}: {shared:?}, not {truth}"
            );
            let relative = [shared, own.estimate()].map(|mean| mean.variance / (truth * truth));
            variances = [variances[0] + relative[0], variances[1] + relative[1]];
        }
        assert!(variances[0] < 0.6 * variances[1], "{filter}: {variances:?}");
    }
}

#[test]
fn shards_pool_their_shares() {
    let (scene, setup) = half_lit("'gaussian'", 1.7, "");
    let part = |first, samples| {
        let mut render = Render::shard(&scene, &setup, 0, first).unwrap();
        render.finish(Budget::Samples(samples));
        render.checkpoint().unwrap()
    };
    let mut pooled = part(0, 5);
    pooled.merge(&part(5, 11)).unwrap();
    let pooled = frazil::render::Checkpoint::from_bytes(&pooled.to_bytes()).unwrap().image();
    for (pooled, whole) in pooled.pixels.iter().zip(part(0, 16).image().pixels) {
        assert_relative_eq!(pooled[0], whole[0], max_relative = 1e-5);
    }
}
