//! The photon estimators, the marchers and gathering rays, against exact values and against `path`.

use std::f64::consts::PI;
use std::sync::Arc;

use frazil::image::Image;
use frazil::integrator::photons::{Beam, History, Layer, Progressive, Scope};
use frazil::integrator::{Convergence, Estimator, Integrator, Pass, Promise, Schedule};
use frazil::math::Spectrum;
use frazil::walk::{Context, Event, Stage, Walk, Work};
use frazil::{Budget, Registry, Render, Scene, Setup};

use crate::workspace::{Workspace, block_difference};

const FLOOR: &str = "{ rotate = { axis = [1, 0, 0], degrees = -90 } }";

fn render(scene: &str, estimator: &str, samples: u32) -> frazil::Result<Vec<[f32; 3]>> {
    let registry = Registry::builtin();
    let scene =
        Scene::from_toml(&format!("film = {{ width = 32, height = 32 }}\n{scene}"), &registry)?;
    let setup = Setup::from_toml(&format!("{{ type = {estimator} }}"), &registry)?;
    let mut render = Render::new(&scene, &setup, 0)?;
    let image = render.finish(Budget::Samples(samples));
    assert_eq!(render.work().invalid_samples, 0);
    Ok(image.pixels)
}

fn mean(scene: &str, estimator: &str, samples: u32) -> f64 {
    let pixels = render(scene, estimator, samples).unwrap();
    pixels.iter().flatten().map(|&value| f64::from(value)).sum::<f64>() / (3 * pixels.len()) as f64
}

#[track_caller]
fn assert_means(scene: &str, estimators: &[&str], samples: u32, truth: f64, tolerance: f64) {
    let errors: Vec<f64> =
        estimators.iter().map(|estimator| mean(scene, estimator, samples) / truth - 1.0).collect();
    eprintln!("{estimators:?} {errors:.4?}");
    assert!(
        errors.iter().all(|error| error.abs() < tolerance),
        "{estimators:?} are off by {errors:?}"
    );
}

const PHOTON: &str = "'photon', photons = 30000";

/// A floor of albedo 0.5 under a huge sheet of glass, in the sun.
fn buried_floor(settings: &str, glass: &str) -> String {
    format!(
        "{settings}
        camera = {{ from = [0.1, 5, 0], to = [0, 0, 0], up = [0, 0, 1], fov = 14 }}
        light = [{{ type = 'directional', direction = [0, -0.5, 0.8660254] }}]
        [[shape]]
        type = 'quad'
        transform = [{{ scale = 1000 }}, {FLOOR}]
        [[shape]]
        type = 'box'
        interior = 'glass'
        material = {{ type = 'dielectric', {glass} }}
        transform = [{{ scale = [900, 0.2, 900] }}, {{ translate = [0, 0.1, 0] }}]"
    )
}

#[test]
fn sunlight_reaches_a_floor_under_glass() {
    // Few of a map's independent photons land in view on so wide a floor.
    let many = "'photon', photons = 3000000";
    assert_means(&buried_floor("", ""), &["'auto'", "'sppm'", many], 128, 0.044063, 0.02);
}

#[test]
fn a_depth_limit_counts_the_photon_too() {
    let estimators = ["'auto'", "'sppm'", PHOTON];
    assert_means(&buried_floor("max_depth = 3", ""), &estimators, 64, 0.030925, 0.02);
    for estimator in estimators {
        assert_eq!(mean(&buried_floor("max_depth = 2", ""), estimator, 2), 0.0);
    }
}

#[test]
fn straight_shadow_rays_replace_the_photons_that_they_stand_for() {
    let no_shadows = buried_floor("max_depth = 3", "shadows = false");
    let truth = mean(&no_shadows, "'path'", 64);
    assert_means(&no_shadows, &["'auto'"], 64, truth, 0.01);
    let scene = buried_floor("max_depth = 2", "");
    let straight =
        ["'single-scatter', straight_shadows = true", "'photon', straight_shadows = true"];
    assert_means(&scene, &straight, 16, 0.033953, 0.01);
}

#[test]
fn a_point_light_is_refracted_onto_a_floor() {
    let scene = format!(
        "max_depth = 2
        camera = {{ from = [0, 0.5, 0], to = [0, 0, 0], up = [0, 0, 1], fov = 2 }}
        light = [{{ type = 'point', position = [0, 2, 0] }}]
        shape = [
            {{ type = 'quad', transform = [{{ scale = 50 }}, {FLOOR}] }},
            {{ type = 'box', interior = 'glass', transform = {{ scale = [60, 1, 60] }} }},
        ]"
    );
    assert_means(&scene, &["'auto'", "'sppm'", PHOTON], 64, 0.3456 * 0.5 / PI, 0.02);
}

#[test]
fn a_closed_sphere_sums_every_bounce() {
    let scene = "camera = { from = [0, 0, 0.5], to = [0, 1, 0], fov = 90 }
        light = [{ type = 'point' }]
        shape = [{ type = 'sphere' }]";
    let estimators = ["'sppm'", PHOTON, "'photon', photons = 30000, final_gather = 2"];
    assert_means(scene, &estimators, 32, 1.0 / PI, 0.01);
}

#[test]
fn no_light_leaks_through_a_sheet() {
    for medium in ["", "medium = { sigma_t = 1, albedo = 0.8 }"] {
        let scene = format!(
            "{medium}
            camera = {{ from = [0, 0, 0.9], to = [0, 0, 0], fov = 110 }}
            light = [{{ type = 'point', position = [0, 0, -0.5] }}]
            shape = [{{ type = 'box' }}, {{ type = 'quad', transform = {{ scale = 2 }} }}]"
        );
        for estimator in ["'sppm', radius_scale = 4", PHOTON] {
            assert_eq!(mean(&scene, estimator, 4), 0.0, "{estimator} {medium}");
        }
    }
}

#[test]
fn edges_and_corners_are_not_darkened_by_a_wide_radius() {
    let scene = "camera = { from = [3, 2, 4], to = [0, 0, 0], fov = 20 }
        light = [{ type = 'constant' }]
        [[shape]]
        type = 'box'
        interior = { ior = 1.3, medium = { sigma_t = 0.5, albedo = 1 } }
        [[shape]]
        type = 'box'
        material = { reflectance = 1 }
        transform = { scale = [0.6, 0.2, 0.4] }";
    assert_means(scene, &["'sppm', radius_scale = 2", "'photon', photons = 10000"], 64, 1.0, 0.02);
}

#[test]
fn photons_agree_with_paths_in_a_coloured_medium_behind_glass() {
    let scene = format!(
        "camera = {{ from = [0, 1, 5], to = [0, 0, 0], fov = 30 }}
        [[shape]]
        type = 'sphere'
        interior = {{ ior = 1.31, medium = {{ sigma_t = [1, 2, 3], albedo = 0.9 }} }}
        [[shape]]
        type = 'quad'
        transform = [{{ scale = 20 }}, {FLOOR}, {{ translate = [0, -1, 0] }}]
        [[shape]]
        type = 'sphere'
        emission = 4
        transform = [{{ scale = 2 }}, {{ translate = [3, 4, 0] }}]"
    );
    // A map's blur brightens this medium by 1.5% at 30,000 photons.
    let expected = mean(&scene, "'path'", 4096);
    assert_means(&scene, &["'vcm'", "'photon', photons = 400000"], 96, expected, 0.02);
    // At 96 samples, the standard deviation of its mean is 1.3%.
    assert_means(&scene, &["'sppm'"], 512, expected, 0.02);
}

#[test]
fn marching_is_unbiased_at_any_step() {
    let scene = "max_depth = 1
        medium = { sigma_s = 0.3, phase = { type = 'henyey-greenstein', g = 0.5 } }
        camera = { from = [0, 0, 0], to = [0, 0, 1], fov = 0.01 }
        light = [{ type = 'point', position = [1, 0, -1] }]";
    let marchers = [
        "'single-scatter'",
        "'single-scatter', step = 0.3, marching = 'adaptive'",
        "'single-scatter', step = 5",
        "'photon', photons = 1000",
    ];
    assert_means(scene, &marchers, 64, 0.0013804056, 0.02);
}

#[test]
fn gathering_rays_light_what_is_inside_glass() {
    let scene = buried_floor("", "")
        .replace("type = 'directional', direction = [0, -0.5, 0.8660254]", "type = 'constant'");
    assert_means(&scene, &["'gather'", "'gather', rays = 1"], 32, 0.316071, 0.01);
}

#[test]
fn opaque_translucent_conserves_light_and_needs_photons() {
    let scene = "camera = { from = [0, 0, 4], to = [0, 0, 0], fov = 22 }
        light = [{ type = 'constant' }]
        [[shape]]
        type = 'sphere'
        material = { type = 'opaque-translucent', reflectance = 0 }
        interior = { ior = 1.5, medium = { sigma_t = 2, albedo = 1 } }";
    // The standard deviation of the mean is 0.45% with a million photons.
    assert_means(scene, &["'auto'", "'sppm'"], 1024, 1.0, 0.02);
    assert_means(scene, &["'photon', photons = 1000000"], 16, 1.0, 0.02);
    for estimator in ["'path'", "'whitted'", "'gather'", "'single-scatter'", "'light'"] {
        let message = render(scene, estimator, 1).unwrap_err().to_string();
        assert!(message.contains("opaque-translucent"), "{message}");
    }
}

#[test]
fn bits_do_not_depend_on_threads() {
    for estimator in ["'auto'", "'sppm'", PHOTON] {
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| render(&buried_floor("", ""), estimator, 3).unwrap())
        });
        assert_eq!(one, three);
    }
}

#[test]
fn flakes_far_smaller_than_the_spacing_of_photons_are_not_dark() {
    // One mesh of two specks, so that neither its size nor the survey tells how small they are.
    let scene = "max_depth = 2
        camera = { type = 'orthographic', from = [0, 0, -0.5], to = [0, 0, -1], width = 0.02 }
        light = [{ type = 'directional', direction = [0, 0, -1] }]
        [[shape]]
        type = 'box'
        transform.translate = [0, 0, -1]
        interior = 'glass'
        [[shape]]
        type = 'triangles'
        positions = [-0.01, -0.01, -1, 0.01, -0.01, -1, 0.01, 0.01, -1, -0.01, 0.01, -1, 0.9, 0.9, -1, 0.91, 0.9, -1, 0.9, 0.91, -1]
        indices = [0, 1, 2, 0, 2, 3, 4, 5, 6]
        material.reflectance = 1";
    assert_means(
        scene,
        &["'sppm', radius_scale = 200", "'auto', radius_scale = 200"],
        8,
        0.96 / PI,
        0.1,
    );
}

/// Four neighbours among well-spread photons would read a tenth too little.
#[test]
fn few_nearest_photons_still_read_even_light_right() {
    let few = format!("{PHOTON}, nearest = 4");
    let coated_floor = "max_depth = 3
        camera = { type = 'orthographic', width = 14, from = [0, 0, 1], to = [0, 0, 0] }
        light = [{ type = 'directional', direction = [0, 0, -1] }]
        shape = [
          { type = 'box', interior.ior = 1.31, transform.scale = [10, 10, 0.01] },
          { type = 'quad', transform = [{ scale = 10 }, { translate = [0, 0, -0.01] }] },
        ]";
    assert_means(coated_floor, &[&few], 128, 0.089432, 0.02);
}

/// The estimators that gather photons, with radii that span several walls.
const WIDE_GATHERERS: [&str; 4] =
    ["'auto', radius_scale = 4", "'sppm', radius_scale = 4", "'vcm', radius_scale = 4", PHOTON];

fn get_image_mean(image: &Image) -> f64 {
    let values = image.pixels.as_flattened();
    values.iter().map(|&value| f64::from(value)).sum::<f64>() / values.len() as f64
}

/// One mesh of axis-aligned boxes, each given by its minimum and maximum corner. A flat box is a single sheet.
fn build_box_mesh(boxes: &[[[f64; 3]; 2]]) -> String {
    let (mut positions, mut indices) = (Vec::new(), Vec::new());
    for [min, max] in boxes {
        for (axis, side) in (0..3).flat_map(|axis| [(axis, min), (axis, max)]) {
            let [u, v] = [(axis + 1) % 3, (axis + 2) % 3];
            let is_duplicate = min[axis] == max[axis] && std::ptr::eq(side, max);
            if is_duplicate || min[u] == max[u] || min[v] == max[v] {
                continue;
            }
            indices.extend([0, 1, 2, 0, 2, 3].map(|corner| positions.len() / 3 + corner));
            for (along_u, along_v) in [(min, min), (max, min), (max, max), (min, max)] {
                let mut corner = *side;
                (corner[u], corner[v]) = (along_u[u], along_v[v]);
                positions.extend(corner);
            }
        }
    }
    format!("[[shape]]\ntype = 'triangles'\npositions = {positions:?}\nindices = {indices:?}\n")
}

#[test]
fn no_light_leaks_through_the_wall_of_a_one_mesh_house() {
    let workspace = Workspace::with_regression("transport/photon-leak");
    for estimator in ["auto", "sppm", "vcm", "photon"] {
        let image = workspace.render(&format!("scene0.02.toml --spp 4 --integrator {estimator}"));
        assert_eq!(get_image_mean(&image), 0.0, "{estimator}");
    }
}

#[test]
fn no_light_leaks_through_a_partition_of_any_thickness() {
    let room = [[-1.0; 3], [1.0; 3]];
    let wall = |min: f64, max: f64| [[min, -1.1, -1.1], [max, 1.1, 1.1]];
    let partitions = [
        vec![room, wall(0.0, 0.0)],
        vec![room, wall(0.0, 1e-4)],
        vec![room, wall(0.0, 0.0), wall(0.01, 0.01)],
        // The lit storey's floor is parallel to the dark one's, and just above it.
        vec![room, [[0.0, -0.99, -1.1], [1.1, -0.98, 1.1]], [[0.0, -0.99, -1.1], [0.01, 1.1, 1.1]]],
    ];
    for (index, boxes) in partitions.iter().enumerate() {
        let scene = format!(
            "camera = {{ from = [-0.9, 0, 0], to = [0, -0.3, 0], fov = 110 }}
            light = [{{ type = 'point', position = [0.3, 0, 0] }}]
            {}",
            build_box_mesh(boxes)
        );
        for estimator in &WIDE_GATHERERS[1..] {
            assert_eq!(mean(&scene, estimator, 4), 0.0, "partition {index}, {estimator}");
        }
    }
}

#[test]
fn no_light_leaks_into_a_beam_beside_a_wall() {
    // Both compartments are filled by one block of turbid glass, which the camera looks into along the partition.
    let scene = format!(
        "camera = {{ from = [-0.02, 0, 0.95], to = [-0.02, 0, 0], fov = 20 }}
        light = [{{ type = 'point', position = [0.2, 0, 0.8] }}]
        {}
        [[shape]]
        type = 'box'
        transform.scale = [0.9, 0.9, 0.6]
        interior = {{ ior = 1.3, medium = {{ sigma_t = 1, albedo = 0.9 }} }}",
        build_box_mesh(&[[[-1.0; 3], [1.0; 3]], [[0.0, -1.1, -1.1], [0.0, 1.1, 1.1]]])
    );
    // A dim emitter behind the camera makes `auto` choose its own photons, and lights the compartment by under 1e-6.
    let with_emitter = format!(
        "{scene}\n[[shape]]\ntype = 'sphere'\ncenter = [-0.5, 0, 0.8]\nradius = 0.15\nemission = 1e-6"
    );
    for estimator in WIDE_GATHERERS {
        assert_eq!(mean(&scene, estimator, 4), 0.0, "{estimator}");
    }
    assert!(mean(&with_emitter, WIDE_GATHERERS[0], 4) < 1e-6);
}

#[test]
fn a_wide_kernel_is_normalised_on_a_convex_surface() {
    let scene = "camera = { from = [0, 0, 4], to = [0, 0, 0], fov = 8 }
        light = [{ type = 'constant' }]
        shape = [
            { type = 'sphere', interior.ior = 1.3 },
            { type = 'sphere', radius = 0.3, material.reflectance = 1 },
        ]";
    assert_means(scene, &["'sppm', radius_scale = 4", "'photon', photons = 10000"], 64, 1.0, 0.02);
}

/// Gathers one wide beam where a camera ray enters a medium, and nothing else.
struct BeamIntegrator;
struct BeamEstimator(Progressive);

impl Integrator for BeamIntegrator {
    fn start(&self, stage: &Stage) -> frazil::Result<Box<dyn Estimator>> {
        Ok(Box::new(BeamEstimator(Progressive::new(stage, Scope::All, 4.0))))
    }
}

impl Estimator for BeamEstimator {
    fn promise(&self) -> Promise {
        Promise { convergence: Convergence::Biased, misses: &[] }
    }

    fn schedule(&self) -> Schedule {
        Schedule::Passes
    }

    fn prepare(&mut self, pass: &Pass) -> Work {
        self.0.prepare(pass)
    }

    fn estimate(&self, mut walk: Walk, context: &mut Context) -> Spectrum {
        let Event::Vertex(vertex) = &walk.advance(context) else { return Spectrum::ZERO };
        walk.scatter(vertex, context);
        let Some(beam) = Beam::of(&walk, context.scene) else { return Spectrum::ZERO };
        let layers = [History::Focused, History::Diffused].map(Layer::Volume);
        layers.into_iter().map(|layer| self.0.gather_beam(&beam, layer, context)).sum()
    }
}

#[test]
fn a_wide_beam_is_normalised_beside_a_wall() {
    // A white furnace. The camera's rays pass a white block at distances from 0.01 to 0.05.
    let scene = "film = { width = 32, height = 32 }
        camera = { type = 'orthographic', from = [-0.03, 0, 3], to = [-0.03, 0, 0], width = 0.04 }
        light = [{ type = 'constant' }]
        shape = [
            { type = 'box', interior = { ior = 1.3, medium = { sigma_t = 1, albedo = 1 } } },
            { type = 'box', material.reflectance = 1, transform = [{ scale = [0.2, 0.9, 0.9] }, { translate = [0.2, 0, 0] }] },
        ]";
    let registry = Registry::builtin();
    let scene = Scene::from_toml(scene, &registry).unwrap();
    let mut setup = Setup::from_toml("'sppm'", &registry).unwrap();
    setup.integrator = Arc::new(BeamIntegrator);
    // The standard deviation of the mean is 0.5% at this sample count.
    let image = Render::new(&scene, &setup, 0).unwrap().finish(Budget::Samples(2048));
    // The Fresnel transmittance, times the probability of a collision within the optical depth 2.
    let expected = (1.0 - (0.3_f64 / 2.3).powi(2)) * (1.0 - (-2.0_f64).exp());
    let error = get_image_mean(&image) / expected - 1.0;
    assert!(error.abs() < 0.02, "{error}");
}

#[test]
fn narrow_spots_shine_through_a_plate() {
    let workspace = Workspace::with_regression("transport/spots-through-plate");
    for estimator in ["auto", "sppm", "vcm"] {
        let mean =
            get_image_mean(&workspace.render(&format!("scene.xml --integrator {estimator}")));
        assert!((mean / 0.0841 - 1.0).abs() < 0.01, "{estimator}: {mean}");
    }
}

#[test]
fn a_caustic_does_not_depend_on_the_size_of_the_floor() {
    let workspace = Workspace::with_regression("transport/large-floor");
    for estimator in ["auto", "sppm", "vcm", "bdpt"] {
        let [small, large] = ["drop0.1", "drop100000"].map(|scene| {
            workspace.render(&format!("{scene}.toml --spp 128 --integrator {estimator}"))
        });
        let difference = block_difference(&large, &small, 4);
        assert!(difference < 0.05, "{estimator}: {difference}");
    }
}

#[test]
fn near_and_distant_lights_share_the_photons_in_a_large_scene() {
    // The remote tower makes the scene's box as tall as it is wide, so sunlight starts far from the drop.
    let build_scene = |size: f64| {
        format!(
            "camera = {{ from = [0, 0.012, 0.006], to = [0, 0, 0], fov = 50 }}
            light = [
                {{ type = 'directional', direction = [-1, -1, 0.3] }},
                {{ type = 'point', position = [-0.03, 0.03, 0], intensity = 0.002 }},
            ]
            shape = [
                {{ type = 'quad', transform = [{{ scale = {size:?} }}, {FLOOR}] }},
                {{ type = 'quad', material.reflectance = 0, transform = [{{ scale = [0.001, {size:?}, 1] }}, {{ translate = [0, 0, {size:?}] }}] }},
                {{ type = 'sphere', center = [0, 0.002, 0], radius = 0.002, interior = 'glass' }},
            ]"
        )
    };
    for estimator in ["'auto'", "'sppm'"] {
        let [small, large] = [0.1, 1e5].map(|size| {
            let pixels = render(&build_scene(size), estimator, 128).unwrap();
            Image::from_fn(32, 32, |x, y| pixels[y * 32 + x].into())
        });
        let difference = block_difference(&large, &small, 4);
        assert!(difference < 0.05, "{estimator}: {difference}");
    }
}

/// Single scattering in a half-space, lit and seen along one direction, is E T² cos θ / (8π n² cos θt) at any extinction.
#[test]
fn a_dense_medium_behind_glass_is_lit_by_a_directional_light() {
    let get_radiance = |cosine: f32| {
        let interface = frazil::bsdf::fresnel::dielectric(cosine, 1.5);
        f64::from((1.0 - interface.reflectance).powi(2) * cosine / interface.refracted_cosine)
            / (8.0 * PI * 2.25)
    };
    let coordinates = || (0..64).map(|index| (index as f32 + 0.5) / 64.0 * 0.6);
    let cosines =
        coordinates().flat_map(|x| coordinates().map(move |y| (1.0 - x * x - y * y).sqrt()));
    let curved_mean = cosines.map(get_radiance).sum::<f64>() / 4096.0;
    for extinction in [1e2, 1e4, 1e7] {
        let medium = format!("medium.sigma_s = {extinction}");
        let glass_ball = format!("{{ type = 'sphere', interior = {{ ior = 1.5, {medium} }} }}");
        let ball_in_block = format!(
            "{{ type = 'box', transform.scale = 1.3, interior = 'glass' }}, {{ type = 'sphere', interior.{medium} }}"
        );
        for (shapes, truth) in [(glass_ball, curved_mean), (ball_in_block, get_radiance(1.0))] {
            let scene = format!(
                "max_depth = 3
                camera = {{ type = 'orthographic', from = [0, 0, 3], to = [0, 0, 0], width = 1.2 }}
                light = [{{ type = 'directional', direction = [0, 0, -1] }}]
                shape = [{shapes}]"
            );
            assert_means(&scene, &["'auto'"], 128, truth, 0.03);
        }
    }
}
