//! The wavefront against the scalar walk, and what it offers to a researcher's own estimator.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use frazil::integrator::{
    Convergence, Estimator, Integrator, Pass, Promise, Schedule, TextbookPath,
};
use frazil::math::{Spectrum, derive_key};
use frazil::plugin::{Case, Plugin};
use frazil::sampler::{SampleAddress, SampleGroup, SampleSource, Stream};
use frazil::walk::{CameraSample, Context, SampleBatch, Splat, Stage, StoredVertex, Walk, Work};
use frazil::{Budget, Registry, Render, Scene, Setup};

const VIEW: &str = "film = { width = 12, height = 10 }
    camera = { from = [0, -3.5, 1.5], to = [0, 0, 0.4], up = [0, 0, 1], fov = 40 }";

/// One ball for each model, on a textured floor, under every kind of light.
fn load_scene(ball: &str) -> Scene {
    let text = format!(
        "{VIEW}
        light = [
          {{ type = 'constant', radiance = 0.2 }},
          {{ type = 'point', position = [-1, -1, 2], intensity = [2, 1, 1] }},
          {{ type = 'spot', position = [1, -1, 2], direction = [-1, 1, -1.5], intensity = 5 }},
          {{ type = 'directional', direction = [1, 1, -1], irradiance = 0.3 }},
          {{ type = 'environment', image = [[1, 0], [0.2, 0]] }},
        ]
        shape = [
          {{ type = 'quad', transform.scale = 3, material.reflectance.type = 'checker' }},
          {{ type = 'box', transform = [{{ scale = 0.2 }}, {{ translate = [1.2, 0, 1.5] }}], emission = [3, 4, 5] }},
          {{ type = 'sphere', radius = 0.1, center = [-1.2, 0, 0.5], emission = 9 }},
          {{ type = 'sphere', radius = 0.7, center = [0, 0, 0.7], {ball} }},
        ]"
    );
    Scene::from_toml(&text, &Registry::builtin()).unwrap()
}

fn render(
    scene: &Scene,
    estimator: &str,
    registry: &Registry,
    samples: u32,
) -> frazil::image::Image {
    let setup = Setup::from_toml(estimator, registry).unwrap();
    Render::new(scene, &setup, 3).unwrap().finish(Budget::Samples(samples))
}

#[test]
fn path_without_splitting_has_the_bits_of_the_textbook_path_tracer() {
    let grid = "sigma_t = { size = [2, 1, 1], values = [1, 6], transform = [{ scale = 2 }, { translate = [-1, -1, 0] }] }";
    let image = "{ type = 'image', file = [[0.1, 0.4], [[0.2, 0, 0.4], 0.3]], wrap = 'mirror' }";
    let balls = [
        "material = 'diffuse'",
        "material = 'translucent'",
        "material = 'plastic'",
        "material = 'thin-dielectric'",
        "material = { type = 'conductor', eta = [0.2, 0.4, 1.4], k = [3.6, 2.5, 1.9] }",
        "material = { type = 'rough-conductor', alpha = [0.1, 0.4] }",
        "material = { type = 'rough-plastic', distribution = 'beckmann', bump.type = 'perlin', bump_height = 0.1 }",
        "material = { type = 'mix', first = 'coated', second = 'conductor', opacity = 0.7 }",
        "material = { type = 'sided', front = 'plastic' }",
        "interior = 'ice'",
        "material = { type = 'dielectric', shadows = false }, interior = 'glass'",
        "material = 'rough-dielectric', interior = { ior = 1.4, medium.sigma_s = [1, 2, 4] }",
        "interior.medium = { sigma_t = 3, phase = { type = 'henyey-greenstein', g = 0.5 } }",
        &format!("interior.medium = {{ type = 'grid', {grid} }}"),
        &format!(
            "interior.medium = {{ type = 'grid', {grid}, scale = [0.3, 1, 2], albedo = [0.9, 0.5, 0.7] }}"
        ),
        &format!("interior.medium = {{ type = 'grid', {grid}, albedo = 0 }}"),
        "interior.medium = { sigma_a = [1, 2, 0.5], sigma_s = 0 }",
        &format!(
            "material.reflectance = {{ type = 'uv-map', u = [3, 1, 0.2], texture = {image} }}"
        ),
        &format!("material = {{ type = 'translucent', transmittance = {image} }}"),
    ];
    let mut scenes: Vec<_> = balls.into_iter().map(|ball| (ball, load_scene(ball))).collect();
    // So few triangles are traced as a list of faces.
    let room = format!(
        "film = {{ width = 12, height = 10, filter = 'gaussian' }}
        shape = [
          {{ type = 'quad', transform.scale = 3, material.reflectance = {image} }},
          {{ type = 'box', transform = [{{ scale = 0.2 }}, {{ translate = [1.2, 0, 1.5] }}], emission = 40 }},
          {{ type = 'box', transform = [{{ scale = 0.6 }}, {{ translate = [0, 0, 0.6] }}], interior.medium = {{ type = 'grid', {grid} }} }},
          {{ type = 'quad', transform = [{{ scale = 0.5 }}, {{ translate = [1, 0, 0.9] }}], material.opacity = 0.5 }},
        ]"
    );
    for camera in ["aperture = 0.3", "type = 'orthographic', width = 4"] {
        let text = format!(
            "camera = {{ from = [0, -3.5, 1.5], to = [0, 0, 0.4], up = [0, 0, 1], {camera} }}\n{room}"
        );
        scenes.push((camera, Scene::from_toml(&text, &Registry::builtin()).unwrap()));
    }
    let registry = Registry::builtin();
    for (ball, scene) in scenes {
        let expected = render(&scene, "'textbook-path'", &registry, 16);
        let actual =
            render(&scene, "{ type = 'path', branches = 1, split_fresnel = false }", &registry, 16);
        let differing = expected.pixels.iter().zip(&actual.pixels).filter(|(a, b)| a != b).count();
        assert!(expected.mean()[0] > 0.05, "{ball} is dark");
        assert_eq!(differing, 0, "{ball}: {:?} against {:?}", actual.mean(), expected.mean());
    }
}

#[test]
fn a_shadow_ray_meets_every_surface_that_touches_another() {
    let create_slab = |width: f32, height: f32, keys: &str| {
        format!(
            "{{ type = 'box', transform = [{{ scale = [{width}, {width}, 0.5] }}, {{ translate = [0, 0, {height}] }}], {keys} }}"
        )
    };
    let (absorbing, shadowless) = (
        "interior.medium = { sigma_a = 1, sigma_s = 0 }",
        "material = { type = 'diffuse', reflectance = 0, shadows = false }",
    );
    let cases = [
        ([create_slab(4.0, 2.5, absorbing), create_slab(4.0, 3.5, absorbing)], (-2.0_f64).exp()),
        (
            [create_slab(4.0, 2.5, "material.reflectance = 0"), create_slab(5.0, 2.5, shadowless)],
            0.0,
        ),
        (
            [create_slab(5.0, 2.5, "material.reflectance = 0"), create_slab(4.0, 2.5, shadowless)],
            0.0,
        ),
    ];
    let registry = Registry::builtin();
    for ([first, second], expected) in cases {
        for slabs in [format!("{first}, {second}"), format!("{second}, {first}")] {
            let text = format!(
                "film = {{ width = 8, height = 8 }}
                camera = {{ type = 'orthographic', from = [0, 0, 1], to = [0, 0, 0], width = 1 }}
                light = [{{ type = 'directional', direction = [0, 0, -1], irradiance = 3.14159265 }}]
                shape = [{{ type = 'quad', transform.scale = 2, material.reflectance = 1 }}, {slabs}]"
            );
            let image =
                render(&Scene::from_toml(&text, &registry).unwrap(), "'path'", &registry, 4);
            assert!((image.mean()[1] - expected).abs() < 1e-4, "{slabs}: {:?}", image.mean());
        }
    }
}

thread_local! {
    static ALLOCATION_COUNT: Cell<u64> = const { Cell::new(0) };
}

struct CountingAllocator;

// SAFETY: it forwards every call to the system's allocator.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATION_COUNT.set(ALLOCATION_COUNT.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        ALLOCATION_COUNT.set(ALLOCATION_COUNT.get() + 1);
        unsafe { System.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

#[test]
fn a_batch_reuses_the_buffers_of_the_last() {
    let scene = load_scene(
        "interior = { ior = 1.3, medium = { type = 'grid', sigma_t = { size = [2, 1, 1], values = [1, 6] } } }",
    );
    // `bdpt` allocates the light vertices of a batch at once.
    for (name, max_count) in [("'path'", 0), ("'guided'", 0), ("'light'", 0), ("'bdpt'", 1)] {
        let setup = Setup::from_toml(name, &Registry::builtin()).unwrap();
        let stage = Stage::new(&scene, &setup.parts);
        let estimator = setup.integrator.start(&stage).unwrap();
        let context = &mut Context::new(&stage, Stream::new(&*setup.sampler, 0, 0));
        let counts = [(); 2].map(|()| {
            let create_sample =
                |index: u32| CameraSample::new(index % 120, SampleAddress::new(index.into(), 0));
            let samples = &mut (0..2000).map(create_sample).collect::<Vec<_>>();
            context.splats.clear();
            ALLOCATION_COUNT.set(0);
            estimator.estimate_batch(
                &mut SampleBatch { samples, is_pilot: false, start: None },
                context,
            );
            ALLOCATION_COUNT.get()
        });
        assert!(counts[1] <= max_count, "{name}: {counts:?}");
    }
}

#[test]
fn a_stored_vertex_can_be_shared_among_threads() {
    fn assert_shareable<T: Send + Sync + 'static>() {}
    assert_shareable::<StoredVertex>();
}

/// A point of primary sample space: every number that a path has asked for. The others are drawn as they are needed.
struct PrimarySample {
    groups: RefCell<HashMap<(u64, u32, u32), SampleGroup>>,
    fresh: RefCell<Stream<'static>>,
}

impl SampleSource for PrimarySample {
    fn generate(&self, address: &SampleAddress) -> SampleGroup {
        let mut groups = self.groups.borrow_mut();
        *groups
            .entry((address.key(), address.index, address.group))
            .or_insert_with(|| self.fresh.borrow_mut().next_group())
    }
}

impl PrimarySample {
    fn new(key: u64) -> Self {
        Self { groups: RefCell::default(), fresh: RefCell::new(Stream::independent(key)) }
    }

    fn trace(&self, stage: &Stage) -> (Spectrum, Splat) {
        let context = &mut Context::new(stage, Stream::new(self, 0, 0));
        let radiance = TextbookPath {}.estimate(Walk::from_any_pixel(context), context);
        let value = (radiance / radiance.mean()).to_rgb().to_array();
        (radiance, Splat { pixel: context.pixel, offset: context.offset, value })
    }
}

#[test]
fn a_source_supplies_every_number_of_a_path() {
    let scene = load_scene(
        "interior.medium = { type = 'grid', sigma_t = { size = [1, 1, 2], values = [2, 9] } }",
    );
    let setup = Setup::from_toml("'path'", &Registry::builtin()).unwrap();
    let stage = Stage::new(&scene, &setup.parts);
    let mut lit_count = 0;
    for key in 0..400 {
        let sample = PrimarySample::new(key);
        let (radiance, _) = sample.trace(&stage);
        let group_count = sample.groups.borrow().len();
        assert_eq!((sample.trace(&stage).0, sample.groups.borrow().len()), (radiance, group_count));
        lit_count += u32::from(!radiance.is_black());
    }
    assert!(lit_count > 200, "{lit_count}");

    let sample = PrimarySample::new(0);
    Stream::new(&sample, 0, 0).aside().next_1d();
    assert_eq!(sample.groups.borrow().len(), 1, "tracking must draw from the source too");
}

/// Metropolis with large steps only. Its image is all splats, and its normalisation is known only at the end.
#[derive(Clone, Default, serde::Deserialize, schemars::JsonSchema)]
struct Metropolis {
    #[serde(skip)]
    luminance_sum: f64,
    #[serde(skip)]
    proposal_count: u64,
}

impl Estimator for Metropolis {
    fn promise(&self) -> Promise {
        Promise { convergence: Convergence::Consistent, misses: &[] }
    }

    fn schedule(&self) -> Schedule {
        Schedule::Learning
    }

    fn prepare(&mut self, pass: &Pass) -> Work {
        let key = derive_key(pass.key, pass.index.into());
        let (mut stream, mut current, mut splats) =
            (Stream::independent(key), (0.0, None), Vec::new());
        for step in 0..4096 {
            let (radiance, splat) = PrimarySample::new(derive_key(key, step)).trace(pass.stage);
            (self.luminance_sum, self.proposal_count) =
                (self.luminance_sum + f64::from(radiance.mean()), self.proposal_count + 1);
            if stream.next_1d() * current.0 < radiance.mean() {
                current = (radiance.mean(), Some(splat));
            }
            splats.extend(current.1);
        }
        pass.add_splats(&splats, splats.len() as u64);
        Work::default()
    }

    fn get_splat_scale(&self) -> f64 {
        self.luminance_sum / self.proposal_count as f64
    }

    fn estimate(&self, _walk: Walk, _context: &mut Context) -> Spectrum {
        Spectrum::ZERO
    }
}

impl Integrator for Metropolis {
    fn start(&self, _stage: &Stage) -> frazil::Result<Box<dyn Estimator>> {
        Ok(Box::new(self.clone()))
    }
}

impl Plugin for Metropolis {
    type Kind = dyn Integrator;
    const NAME: &'static str = "metropolis";

    fn build(self) -> frazil::Result<Arc<dyn Integrator>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        Vec::new()
    }
}

#[test]
fn an_estimator_can_splat_from_prepare_and_normalise_its_image() {
    let mut registry = Registry::builtin();
    registry.add::<Metropolis>();
    let text = format!(
        "{VIEW}\nlight = [{{ type = 'constant', radiance = 3 }}]\nshape = [{{ type = 'quad', transform.scale = 2 }}]"
    );
    let scene = Scene::from_toml(&text, &registry).unwrap();
    let (expected, actual) =
        (render(&scene, "'path'", &registry, 256), render(&scene, "'metropolis'", &registry, 48));
    approx::assert_relative_eq!(actual.mean()[1], expected.mean()[1], max_relative = 0.01);
    // Each pixel has a thousand splats or more, so its noise is about 4%.
    for (actual, expected) in actual.pixels.iter().zip(&expected.pixels) {
        approx::assert_relative_eq!(actual[1], expected[1], max_relative = 0.2);
    }
}
