//! The gallery's scenes, and the finishes and shortcuts that they rely on.

use std::path::Path;

use approx::assert_relative_eq;
use frazil::{Budget, Registry, Render, Scene, Setup};

fn mean(scene: &Scene, estimator: &str, samples: u32) -> f64 {
    let setup = Setup::from_toml(&format!("'{estimator}'"), &Registry::builtin()).unwrap();
    Render::new(scene, &setup, 1).unwrap().finish(Budget::Samples(samples)).mean()[1]
}

/// The middle of these contents, seen from +z.
fn from_above(contents: &str) -> Scene {
    let view =
        "film = { width = 8, height = 8 }\ncamera = { from = [0, 0, 5], to = [0, 0, 0], fov = 2 }";
    Scene::from_toml(&format!("{view}\n{contents}"), &Registry::builtin()).unwrap()
}

#[test]
fn every_scene_renders_or_says_where_its_mesh_is_from() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("scenes");
    let files = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    for file in files.filter(|file| file.extension().is_some_and(|kind| kind == "toml")) {
        let settings = ["film.width=16", "film.height=16"].map(|setting| setting.parse().unwrap());
        let description = frazil::format::load(&file, &settings).unwrap();
        match Scene::build(&description.root, &Registry::builtin()) {
            Ok(scene) => assert!(mean(&scene, "auto", 1) > 0.0, "{}", file.display()),
            Err(error) => assert!(error.to_string().contains("Stanford"), "{error}"),
        }
    }
}

#[test]
fn auto_picks_by_how_the_light_arrives() {
    let registry = Registry::builtin();
    let picks = [
        ("ice-cubes", "`path`"),
        ("rose-by-lamplight", "`path`, with progressive photons"),
        ("uplight", "`bdpt`"),
        ("backlit-shortcut", "`sppm`"),
    ];
    for (name, pick) in picks {
        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("scenes/{name}.toml"));
        let scene =
            Scene::build(&frazil::format::load(&file, &[]).unwrap().root, &registry).unwrap();
        let setup = Setup::from_toml("'auto'", &registry).unwrap();
        let note = Render::new(&scene, &setup, 0).unwrap().notes().remove(0);
        assert!(note.starts_with(&format!("`auto` picked {pick}")), "{name}: {note}");
    }
}

#[test]
fn auto_traces_from_a_lamp_in_fog_beside_glass() {
    let registry = Registry::builtin();
    let scene = "film = { width = 64, height = 48 }
        camera = { from = [0, 0, 7], to = [0, 0, 0], fov = 24 }
        shape = [
          { type = 'box', material = 'invisible', interior.medium = { sigma_t = 1, albedo = 0.9 } },
          { type = 'sphere', radius = 0.2, center = [0.2, 0, 0], interior = { ior = 1.5, priority = 1 } },
          { type = 'sphere', radius = 0.003, center = [0, 0.9, 0], emission = 2e5 },
        ]";
    let scene = Scene::from_toml(scene, &registry).unwrap();
    let setup = Setup::from_toml("'auto'", &registry).unwrap();
    let note = Render::new(&scene, &setup, 0).unwrap().notes().remove(0);
    assert!(note.starts_with("`auto` picked `vcm`"), "{note}");
}

#[test]
fn bump_and_normal_maps_tilt_a_surface_by_their_slope() {
    let lit = |finish: &str| {
        let scene = from_above(&format!(
            "shape = [{{ type = 'quad', material = {{ reflectance = 1, {finish} }} }}]
             light = [{{ type = 'directional', direction = [0.6, 0, -0.8] }}]"
        ));
        mean(&scene, "path", 1) * std::f64::consts::PI
    };
    // Each ramp rises by 0.75 along x, which turns the normal to face the light.
    let ramp = "bump = { type = 'image', file = [[0, 1]] }";
    assert_relative_eq!(lit("bump = 0.5"), 0.8, max_relative = 1e-3);
    assert_relative_eq!(lit(&format!("{ramp}, bump_height = 0.75")), 1.0, max_relative = 1e-3);
    assert_relative_eq!(lit(&format!("{ramp}, bump_height = -0.75")), 0.28, max_relative = 1e-2);
    assert_relative_eq!(lit("normal_map = [0.2, 0.5, 0.9]"), 1.0, max_relative = 1e-3);
}

#[test]
fn glass_without_shadows_counts_its_light_once() {
    // A convex figure of albedo 0.5 in a furnace reads 0.5, and glass of index near 1 changes nothing.
    let scene = from_above(
        "light = [{ type = 'constant', radiance = 1 }]
         shape = [
           { type = 'sphere', radius = 0.5 },
           { type = 'sphere', interior.ior = 1.01, material = { type = 'dielectric', shadows = false } },
         ]",
    );
    assert_relative_eq!(mean(&scene, "path", 256), 0.5, max_relative = 0.04);
}

#[test]
fn every_estimator_follows_milky_glass_alike() {
    let scene = from_above(
        "light = [{ type = 'constant', radiance = 1 }]
         shape = [{ type = 'sphere', interior = 'glass', material = 'milky-glass' }]",
    );
    let expected = mean(&scene, "path", 64);
    assert!(expected > 0.3 && expected < 1.0, "{expected}");
    for estimator in ["whitted", "gather", "sppm"] {
        assert_relative_eq!(mean(&scene, estimator, 64), expected, max_relative = 0.06);
    }
}
