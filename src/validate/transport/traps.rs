//! The scenes of `traps.toml`, and the traps that come in families.

use std::f64::consts::{PI, TAU};

use serde::Deserialize;

use super::agreement::Hard;
use super::known::{Applicability, Known};
use super::physics::{FURNACE, view};
use crate::error::Result;
use crate::plugin::Node;
use crate::scene::PathClass::{
    Indirect, MediumScattering, MultipleScattering, SeenThroughDeltaSurface,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Traps {
    pub furnace: Vec<Known>,
    pub trap: Vec<Known>,
    pub hard: Vec<Hard>,
}

impl Traps {
    pub fn new() -> Result<Self> {
        let mut traps: Self = Node::from_toml(include_str!("traps.toml"), "traps.toml")?.read()?;
        traps.trap.extend(overlaps().chain(deep_spheres()).chain(moved()));
        traps.trap.extend([shells(), ring_of_lights(), make_nested_absorbers(), make_instances()]);
        Ok(traps)
    }
}

/// Absorbers of 1 on [0, 2] and of 2 on [1, 3]: whichever fills the overlap does so in both directions.
fn overlaps() -> impl Iterator<Item = Known> {
    // At equal priority the smaller box wins, which is the second.
    let rules = [
        ("the first by priority", 1, -4.0),
        ("the second by priority", -1, -5.0),
        ("the smaller", 0, -5.0),
    ];
    rules.into_iter().flat_map(|(rule, priority, depth): (_, _, f64)| {
        [5, -2].map(|from| {
            let scene = format!(
                "camera = {{ type = 'orthographic', from = [0, 0, {from}], to = [0, 0, 1], width = 1 }}
                light = [{{ type = 'constant', radiance = 100 }}]
                [[shape]]
                type = 'box'
                transform = [{{ scale = [2, 2, 1] }}, {{ translate = [0, 0, 1] }}]
                interior = {{ medium.sigma_a = 1, priority = {priority} }}
                [[shape]]
                type = 'box'
                transform.translate = [0, 0, 2]
                interior.medium.sigma_a = 2"
            );
            Known::new(format!("wrong-medium: {rule} fills an overlap, from z = {from}"), scene, 100.0 * depth.exp())
        })
    })
}

/// A white sphere of optical radius 100 in a furnace. Any cap on depth or survival darkens it.
fn deep_spheres() -> impl Iterator<Item = Known> {
    [(0.0, ""), (0.9, ""), (-0.5, "ior = 1.5,"), (0.9, "ior = 1.5,")].into_iter().map(
        |(g, index)| {
            let medium =
                format!("{{ sigma_s = 100, phase = {{ type = 'henyey-greenstein', g = {g} }} }}");
            let scene = format!(
            "camera = {{ type = 'orthographic', from = [0, 0, 2], to = [0, 0, 0], width = 1.4 }}
            {FURNACE}\nshape = [{{ type = 'sphere', interior = {{ {index} medium = {medium} }} }}]"
        );
            let known =
                Known::new(format!("media: optical radius 100, {index} g = {g}"), scene, 1.0);
            let known = known
                .without(MediumScattering, f64::NAN)
                .without(MultipleScattering, f64::NAN)
                .only_for(Applicability::CameraPaths);
            if index.is_empty() { known } else { known.without(SeenThroughDeltaSurface, 0.0) }
        },
    )
}

/// The same scenes scaled, moved far away and mirrored, with their cameras.
fn moved() -> impl Iterator<Item = Known> {
    let moves = [
        ("scaled by 1e-4", 1e-4, "{ scale = 1e-4 }"),
        ("scaled by 1e4", 1e4, "{ scale = 1e4 }"),
        (
            "moved by 1e5",
            1.0,
            "{ rotate = { axis = [1, 2, 3], degrees = 50 } }, { translate = [1e5, -1e5, 1e5] }",
        ),
        ("mirrored", 1.0, "{ scale = [1, 1, -1] }"),
    ];
    moves.into_iter().flat_map(|(name, scale, steps): (_, f64, _)| {
        let place = |own: &str| format!("transform = [{own}, {steps}]");
        let camera = |z: f64| place(&format!("{{ look_at = {{ from = [0, 0, {z}], to = [0, 0, 0] }} }}"));
        let (here, sigma) = (place("{ scale = 1 }"), 0.5 / scale);
        let tinted = format!(
            "camera = {{ type = 'orthographic', width = 1, {} }}
            shape = [{{ type = 'box', interior = {{ ior = 1.5, medium.sigma_a = {sigma} }}, {here} }},
                {{ type = 'quad', emission = 1, {} }}]",
            camera(3.0),
            place("{ translate = [0, 0, -3] }")
        );
        // A black ball of radiance 16 and radius 1/4 lights the wall like a point of intensity pi. The wall's
        // light is then 0.5 (1 + 15/16 L), since the ball hides a sixteenth of the cavity.
        let lamp = format!(
            "camera = {{ fov = 100, {} }}
            shape = [{{ type = 'sphere', {here} }}, {{ type = 'sphere', radius = 0.25, emission = 16, {here} }}]",
            camera(0.3).replace("to = [0, 0, 0]", "to = [0, 0, 1]")
        );
        [
            Known::new(format!("precision: tinted glass, {name}"), tinted, 0.339111).without(SeenThroughDeltaSurface, 0.0),
            Known::new(format!("precision: a lamp in a sphere, {name}"), lamp, 16.0 / 17.0)
                .without(Indirect, 0.5),
        ]
    })
}

/// Twenty empty shells around a lamp change nothing, even with direct light alone.
fn shells() -> Known {
    let shell = |index| {
        format!(
            "{{ type = 'sphere', radius = {}, material = 'invisible' }},",
            0.51 + 0.01 * f64::from(index)
        )
    };
    let scene = format!(
        "max_depth = 1\ncamera = {{ from = [0, 0, 0.6], to = [0, 0, 1], fov = 120 }}
        shape = [{} {{ type = 'sphere', radius = 0.5, emission = 4 }}, {{ type = 'sphere' }}]",
        (0..20).map(shell).collect::<String>()
    );
    Known {
        tests: vec!["heuristic".into()],
        ..Known::new("media: twenty empty shells".into(), scene, 0.5)
    }
}

/// 76 unequal point lights whose intensities sum to 76, on a unit ring one unit above a white floor.
fn ring_of_lights() -> Known {
    let light = |index: u32| {
        let (y, x) = (TAU * f64::from(index) / 76.0).sin_cos();
        let intensity = (2.0 * f64::from(index * 29 % 76) + 1.0) / 76.0;
        format!("{{ type = 'point', position = [{x}, {y}, 1], intensity = {intensity} }},")
    };
    let lights: String = (0..76).map(light).collect();
    let scene = format!(
        "{}\nlight = [{lights}]\nshape = [{{ type = 'quad', material.reflectance = 1 }}]",
        view(0.05, 1.0)
    );
    let known = Known::new("lights: 76 on a ring".into(), scene, 76.0 / 2_f64.powf(1.5) / PI);
    Known { tests: vec!["light selection".into()], ..known.within(5e-4) }
}

/// Thirty absorbing spheres inside each other, more than a path lists. Shell i has the extinction i / 30.
fn make_nested_absorbers() -> Known {
    let make_shell = |index: u32| {
        let fraction = f64::from(index) / 30.0;
        format!(
            "{{ type = 'sphere', radius = {}, interior.medium.sigma_a = {fraction} }},",
            1.0 - fraction
        )
    };
    let scene = format!(
        "camera = {{ type = 'meter', at = [0, 0, 0], form.ball.radius = 1.5 }}\n{FURNACE}\nshape = [{}]",
        (0..30).map(make_shell).collect::<String>()
    );
    Known::new("wrong-medium: thirty nested absorbers".into(), scene, (-29.0_f64 / 30.0).exp())
        .even()
}

/// Two instances of an emitting fan of 32 triangles, one of them mirrored, form a regular 64-gon one unit above a white floor.
fn make_instances() -> Known {
    const SIDE_COUNT: u32 = 64;
    let angle = TAU / f64::from(SIDE_COUNT);
    let rim = (0..=SIDE_COUNT / 2).map(|index| (angle * f64::from(index)).sin_cos());
    let positions: String = rim.map(|(y, x)| format!(", {x}, {y}, 1")).collect();
    let indices: String =
        (1..=SIDE_COUNT / 2).map(|index| format!("0, {}, {index},", index + 1)).collect();
    let scene = format!(
        "camera = {{ type = 'meter', at = [0, 0, 0.1], form.ring = {{ inner = 0, outer = 0.04 }} }}
        [[shape]]
        type = 'triangles'
        positions = [0, 0, 1{positions}]
        indices = [{indices}]
        instances = [{{ scale = 1 }}, {{ scale = [1, -1, 1] }}]
        emission = 1
        [[shape]]
        type = 'quad'
        material.reflectance = 1"
    );
    // Lambert's formula: each side adds the angle that it spans, times the cosine of its plane's normal, over 2 pi.
    let span = (0.5 * (1.0 + angle.cos())).acos();
    let value = f64::from(SIDE_COUNT) * span * (0.5 * angle.sin() / span.sin()) / TAU;
    Known::new("instances: an emitter and its mirror image".into(), scene, value)
        .within(1e-3)
        .even()
}
