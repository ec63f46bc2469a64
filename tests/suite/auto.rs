//! The estimator that `auto` selects, on scenes whose light camera paths rarely find and on ordinary ones.

use std::f32::consts::PI;
use std::sync::Arc;

use frazil::image::Image;
use frazil::math::Rgb;
use frazil::plugin::Case;
use frazil::walk::Technique;
use frazil::walk::parts::Heuristic;
use frazil::{Budget, Plugin, Registry, Render, Scene, Setup};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::workspace::{Workspace, block_difference};

const CAMERA: &str = "camera = { from = [0, 1, 3], to = [0, 0.6, 0], fov = 50 }\n";
const FOG: &str = "medium = { sigma_t = 0.15, albedo = 0.9 }\n";
const ROOM: &str = "[[shape]]
    type = 'box'
    transform = [{ scale = [2, 1.25, 3] }, { translate = [0, 1.25, 1] }]
    material.reflectance = 0.7\n";
const GLASS_BALL: &str =
    "[[shape]]\ntype = 'sphere'\ncenter = [0, 0.7, 1]\nradius = 0.7\ninterior = 'glass'\n";
const POINT_LIGHT: &str = "[[light]]\ntype = 'point'\nposition = [0.5, 2, 0]\nintensity = 3\n";
/// The axes of a spot light that lights the ceiling, and of one that crosses the view.
const UPWARDS: &str = "position = [0, 1, 0]\ndirection = [0, 1, 0]";
const ACROSS: &str = "position = [-1.9, 0.8, 0]\ndirection = [1, 0, 0]";

/// A spot light whose power does not depend on its `angle`.
fn build_spot(axis: &str, angle: f32) -> String {
    format!(
        "[[light]]\ntype = 'spot'\n{axis}\nangle = {angle:?}\nintensity = {:?}\n",
        4e4 / (angle * angle)
    )
}

/// `ROOM`, with a square hole in its ceiling.
fn build_room_with_hole(width: f32) -> String {
    let half = 0.5 * width;
    let rings = [([2.0, -2.0, 4.0], 0.0), ([2.0, -2.0, 4.0], 2.5), ([half, -half, half], 2.5)];
    let positions =
        rings.map(|([x, back, front], y)| [-x, y, back, x, y, back, x, y, front, -x, y, front]);
    let sides = (0..8).map(|corner| (corner, corner / 4 * 4 + (corner + 1) % 4));
    let quads = sides.map(|(a, b)| [a, a + 4, b + 4, b]).chain([[0, 1, 2, 3]]);
    let indices: Vec<u32> = quads.flat_map(|[a, b, c, d]| [a, b, c, a, c, d]).collect();
    format!(
        "[[shape]]\ntype = 'triangles'\npositions = {:?}\nindices = {indices:?}\nmaterial.reflectance = 0.7\n",
        positions.as_flattened()
    )
}

/// Gives a path wholly to the technique with the larger density.
#[derive(Deserialize, JsonSchema)]
struct MaximumHeuristic {}

impl Heuristic for MaximumHeuristic {
    fn weight(&self, own: f32, other: f32) -> f32 {
        if own == other { 0.5 } else { f32::from(own > other) }
    }
}

/// The power heuristic, with the weight 0 for a density below `cutoff` times the other.
#[derive(Deserialize, JsonSchema)]
struct CutoffHeuristic {
    exponent: f32,
    cutoff: f32,
}

impl Heuristic for CutoffHeuristic {
    fn weight(&self, own: f32, other: f32) -> f32 {
        if own.min(other) <= self.cutoff * own.max(other) {
            MaximumHeuristic {}.weight(own, other)
        } else {
            1.0 / (1.0 + (other / own).powf(self.exponent))
        }
    }
}

macro_rules! impl_heuristic_plugin {
    ($type:ty, $name:literal) => {
        impl Plugin for $type {
            type Kind = dyn Heuristic;
            const NAME: &'static str = $name;

            fn build(self) -> frazil::Result<Arc<dyn Heuristic>> {
                Ok(Arc::new(self))
            }

            fn cases() -> Vec<Case> {
                Vec::new()
            }
        }
    };
}
impl_heuristic_plugin!(MaximumHeuristic, "maximum");
impl_heuristic_plugin!(CutoffHeuristic, "cutoff");

fn load(scene: &str, size: usize, estimator: &str) -> (Scene, Setup) {
    let mut registry = Registry::builtin();
    registry.add::<MaximumHeuristic>().add::<CutoffHeuristic>();
    let scene = format!("film = {{ width = {size}, height = {size} }}\n{CAMERA}{scene}");
    let setup = Setup::from_toml(&format!("{{ type = {estimator} }}"), &registry).unwrap();
    (Scene::from_toml(&scene, &registry).unwrap(), setup)
}

fn render(scene: &str, estimator: &str, samples: u32) -> Image {
    let (scene, setup) = load(scene, 24, estimator);
    Render::new(&scene, &setup, 0).unwrap().finish(Budget::Samples(samples))
}

/// The name of the estimator that `auto` selects.
fn get_selection(scene: &str, size: usize, estimator: &str) -> String {
    let (scene, setup) = load(scene, size, estimator);
    let notes = Render::new(&scene, &setup, size as u64).unwrap().notes();
    notes[0].split('`').nth(3).unwrap().to_owned()
}

#[track_caller]
fn assert_selection(scene: &str, expected: &str) {
    for size in [3, 48, 700] {
        assert_eq!(get_selection(scene, size, "'auto'"), expected, "{size} pixels wide:\n{scene}");
    }
}

/// Compares the image of `estimator` with that of an `equivalent` scene, whose light is easier to find.
#[track_caller]
fn assert_equivalent(scene: &str, estimator: &str, equivalent: &str, reference_estimator: &str) {
    let (image, expected) =
        (render(scene, estimator, 64), render(equivalent, reference_estimator, 256));
    let difference = block_difference(&image, &expected, 2);
    assert!(difference < 0.06, "{difference}:\n{scene}");
    assert!(image.pixels.iter().all(|pixel| pixel[0] > 0.0), "a pixel is black:\n{scene}");
}

#[test]
fn a_narrow_spot_lights_the_whole_room() {
    let workspace = Workspace::with_regression("statistics/noisy-reference");
    for settings in ["--seed 0", "--seed 1 --set film.width=20 --set film.height=20"] {
        let image = workspace.render(&format!("a0.2-48.toml --spp 32 {settings}"));
        let values = image.pixels.as_flattened();
        let mean = values.iter().sum::<f32>() / values.len() as f32;
        assert!((mean / 0.218 - 1.0).abs() < 0.02, "{settings}: {mean}");
        assert!(values.iter().all(|&value| value > 0.03), "{settings}");
    }
}

#[test]
fn light_that_camera_paths_rarely_find_selects_light_paths() {
    let (spot, laser) = (build_spot(UPWARDS, 0.2), build_spot(ACROSS, 0.1));
    let hidden_emitter = "[[shape]]
        type = 'quad'
        emission = 40000
        transform = [{ scale = 0.005 }, { rotate = { axis = [1, 0, 0], degrees = -90 } }, { translate = [0, 2.48, 0] }]";
    let outside_sun = "[[light]]\ntype = 'directional'\nirradiance = 1000";
    let plate = "[[shape]]
        type = 'box'
        interior = 'glass'
        transform = [{ scale = [0.01, 0.2, 0.2] }, { translate = [-1.5, 0.8, 0] }]";
    for scene in [
        format!("{ROOM}{}", build_spot(UPWARDS, 0.01)),
        format!("{ROOM}{}", build_spot(UPWARDS, 5.0)),
        format!("{ROOM}{spot}{POINT_LIGHT}"),
        format!("{ROOM}{spot}{outside_sun}"),
        format!("{ROOM}{hidden_emitter}"),
        format!("{FOG}{laser}"),
    ] {
        assert_selection(&scene, "bdpt");
    }
    assert_selection(&format!("{ROOM}{GLASS_BALL}{spot}"), "vcm");
    assert_selection(&format!("{FOG}{laser}{plate}"), "vcm");
}

#[test]
fn ordinary_scenes_select_path_tracing() {
    let floor = "[[shape]]
        type = 'quad'
        transform = [{ scale = 10 }, { rotate = { axis = [1, 0, 0], degrees = -90 } }]\n";
    let haze = "medium = { sigma_t = 0.02, albedo = 0.9 }\n";
    for scene in [
        format!("{ROOM}{POINT_LIGHT}"),
        format!("{ROOM}{GLASS_BALL}{POINT_LIGHT}"),
        format!("{haze}{floor}{POINT_LIGHT}"),
        format!("{floor}{GLASS_BALL}[[light]]\ntype = 'constant'"),
        format!("{floor}{}", build_spot("position = [0, 1, 0]", 20.0)),
    ] {
        assert_selection(&scene, "path");
    }
}

#[test]
fn a_laser_in_fog_matches_a_wider_beam_of_equal_power() {
    let [laser, wide] =
        [0.05, 2.0].map(|angle| format!("{FOG}{ROOM}{}", build_spot(ACROSS, angle)));
    assert_equivalent(&laser, "'auto'", &wide, "'light'");
}

#[test]
fn light_through_a_small_hole_matches_an_emitter_of_equal_power() {
    // The sunbeam lands behind the camera. A spot light at the hole sends the same power to the same point.
    let direction = "direction = [0, -0.6, 0.8]";
    let spot_solid_angle = PI * 1_f32.to_radians().powi(2);
    let spot = format!(
        "{ROOM}[[light]]\ntype = 'spot'\nposition = [0, 2.499, 0]\n{direction}\nangle = 1\ninner_angle = 1\nintensity = {}",
        20.0 / spot_solid_angle
    );
    for width in [0.1, 0.02] {
        let irradiance = 20.0 / (0.6 * width * width);
        let sun =
            format!("[[light]]\ntype = 'directional'\n{direction}\nirradiance = {irradiance}");
        let scene = build_room_with_hole(width) + &sun;
        assert_selection(&scene, "bdpt");
        assert_equivalent(&scene, "'auto'", &spot, "'light'");
    }
    let sky = build_room_with_hole(0.06) + "[[light]]\ntype = 'constant'\nradiance = 3000";
    let panel = format!(
        "{ROOM}[[shape]]\ntype = 'quad'\nemission = 3000
        transform = [{{ scale = 0.03 }}, {{ rotate = {{ axis = [1, 0, 0], degrees = 90 }} }}, {{ translate = [0, 2.499, 0] }}]"
    );
    assert_selection(&sky, "bdpt");
    // Only a few percent of the guided paths pass through the hole, so this takes more samples.
    let difference =
        block_difference(&render(&sky, "'auto'", 512), &render(&panel, "'path'", 32), 2);
    assert!(difference < 0.06, "{difference}");
}

#[test]
fn a_shortcut_material_does_not_hide_a_narrow_spot() {
    let spot = build_spot(UPWARDS, 0.2);
    let shortcut = "material = { type = 'dielectric', shadows = false }\n";
    // The ball is behind the camera and small, so that the shortcut hardly changes the image.
    let ball =
        "[[shape]]\ntype = 'sphere'\ncenter = [1, 0.1, 3.5]\nradius = 0.1\ninterior = 'glass'\n";
    let scene = format!("{ROOM}{ball}{shortcut}{spot}");
    assert_selection(&scene, "sppm");
    assert_equivalent(&scene, "'auto'", &format!("{ROOM}{spot}"), "'light'");
}

#[test]
fn light_that_straight_shadow_rays_find_is_left_to_path() {
    // The glass fills the view, and holds a sheet.
    let scene = "light = [{ type = 'directional', direction = [0, 1, -1] }]
        [[shape]]
        type = 'box'
        transform.scale = [9, 9, 1]
        interior = 'glass'
        material = { type = 'dielectric', shadows = false }
        [[shape]]
        type = 'quad'
        transform = [{ scale = 8 }, { translate = [0, 0, 0.9] }]";
    assert_selection(scene, "path");
}

#[test]
fn bidirectional_estimators_refuse_a_heuristic_that_is_no_power() {
    let (easy, hard) =
        (format!("{ROOM}{POINT_LIGHT}"), format!("{ROOM}{}", build_spot(UPWARDS, 0.2)));
    for heuristic in ["'maximum'", "{ type = 'cutoff', exponent = 2, cutoff = 0.1 }"] {
        for estimator in ["bdpt", "vcm"] {
            let (scene, setup) = load(&easy, 8, &format!("'{estimator}', heuristic = {heuristic}"));
            let message = Render::new(&scene, &setup, 0).err().unwrap().to_string();
            assert!(message.contains("`heuristic`") && message.contains("`balance`"), "{message}");
        }
        let auto = format!("'auto', heuristic = {heuristic}");
        assert_eq!(get_selection(&easy, 8, &auto), "path");
        assert_eq!(get_selection(&hard, 8, &auto), "sppm");
        assert_equivalent(&hard, &auto, &hard, "'light'");
    }
}

#[test]
fn bidirectional_estimators_use_a_custom_power_heuristic() {
    let scene = format!("{ROOM}{POINT_LIGHT}");
    for estimator in ["bdpt", "vcm"] {
        let render_with = |heuristic: &str| {
            render(&scene, &format!("'{estimator}', heuristic = {heuristic}"), 1).pixels
        };
        let [linear, cubic] = [1, 3].map(|exponent| {
            render_with(&format!("{{ type = 'cutoff', exponent = {exponent}, cutoff = 0 }}"))
        });
        assert!(linear == render_with("'balance'"), "{estimator}");
        assert!(cubic != linear && cubic != render_with("'power'"), "{estimator}");
    }
}

/// The layers of the techniques add up to the image only if every muted render draws the same samples.
#[test]
fn muting_a_technique_changes_no_decision() {
    let small_emitter =
        "[[shape]]\ntype = 'sphere'\ncenter = [1, 2, 1]\nradius = 0.03\nemission = 2000";
    let scenes = [
        format!("{ROOM}{}", build_spot(UPWARDS, 7.0)),
        format!("{ROOM}{GLASS_BALL}{}", build_spot(UPWARDS, 0.2)),
        format!("{ROOM}{GLASS_BALL}{small_emitter}"),
    ];
    for scene in scenes {
        let (scene, mut setup) = load(&scene, 12, "'auto'");
        let mut render_muted = |technique| {
            setup.parts.muted = technique;
            let mut render = Render::new(&scene, &setup, 0).unwrap();
            (
                render.finish(Budget::Samples(24)),
                (render.notes(), render.work(), render.sample_counts()),
            )
        };
        let (image, decisions) = render_muted(None);
        let mut sum = Image::from_fn(12, 12, |_, _| Rgb::ZERO);
        for technique in Technique::ALL {
            let (muted, muted_decisions) = render_muted(Some(technique));
            assert_eq!(muted_decisions, decisions, "{technique:?}");
            sum = Image::from_fn(12, 12, |x, y| sum.get(x, y) + image.get(x, y) - muted.get(x, y));
        }
        assert!(block_difference(&sum, &image, 12) < 1e-3);
    }
}
