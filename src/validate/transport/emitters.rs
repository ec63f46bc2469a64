//! Scenes with hundreds to thousands of emitters of unequal power, some of them occluded.
//!
//! The emitters lie on a sphere around a white unit ball, whose mean radiance is read. An isotropic emitter of intensity I at
//! distance d sends it the flux 2π I (1 - √(1 - 1/d²)). A black ball hides those near the pole completely, and no other.

use std::f64::consts::{PI, TAU};

use glam::DVec3;

use super::known::Known;

const DISTANCE: f64 = 2.5;
/// The black ball is centred on the pole of the emitters' sphere.
const OCCLUDER_RADIUS: f64 = 0.3;
/// Emitters outside the occluder keep this angle from the pole, so that it casts no shadow on the white ball.
const CLEAR_ANGLE: f64 = 1.2;
/// A spherical emitter of this radius differs from a point by less than the tolerance.
const EMITTER_RADIUS: f64 = 0.004;

pub fn list_cases() -> Vec<Known> {
    [(100, true), (1000, false), (10_000, true)]
        .map(|(count, is_area)| make_case(count, is_area))
        .into()
}

/// The emitters form ten groups, whose intensities span a factor of a hundred. The brightest group is hidden.
fn make_case(count: u32, is_area: bool) -> Known {
    let (mut tables, mut visible_intensity) = (String::new(), 0.0);
    for group in 0..10 {
        let (is_hidden, intensity) =
            (group == 9, 100_f64.powf(f64::from(group) / 9.0) / f64::from(count));
        let positions = (group..count).step_by(10).map(|index| {
            // A Fibonacci lattice, on the cap inside the occluder or on the zone that it does not shadow.
            let [top, bottom] =
                if is_hidden { [1.0, 0.1_f64.cos()] } else { [CLEAR_ANGLE.cos(), -1.0] };
            let height = top + (bottom - top) * (f64::from(index) + 0.5) / f64::from(count);
            let (y, x) = (TAU * 0.618_033_988_749_895 * f64::from(index)).sin_cos();
            let position =
                (DVec3::new(x, y, 0.0) * (1.0 - height * height).sqrt()).with_z(height) * DISTANCE;
            format!("{:.5?}", position.to_array())
        });
        if is_area {
            let copies: String =
                positions.map(|position| format!("{{ translate = {position} }},")).collect();
            let radiance = intensity / (PI * EMITTER_RADIUS * EMITTER_RADIUS);
            tables += &format!(
                "[[shape]]\ntype = 'sphere'\nradius = {EMITTER_RADIUS}\nemission = {radiance}\ninstances = [{copies}]\n"
            );
        } else {
            tables.extend(positions.map(|position| {
                format!(
                    "[[light]]\ntype = 'point'\nposition = {position}\nintensity = {intensity}\n"
                )
            }));
        }
        visible_intensity += if is_hidden { 0.0 } else { intensity * f64::from(count / 10) };
    }
    let scene = format!(
        "max_depth = 1
        camera = {{ type = 'meter', at = [0, 0, 0], form.ball.radius = 1.01 }}
        [[shape]]
        type = 'sphere'
        material.reflectance = 1
        [[shape]]
        type = 'sphere'
        center = [0, 0, {DISTANCE}]
        radius = {OCCLUDER_RADIUS}
        material.reflectance = 0
        {tables}"
    );
    let flux = visible_intensity * TAU * (1.0 - (1.0 - DISTANCE.powi(-2)).sqrt());
    let name =
        format!("many_emitters: {count} {}", if is_area { "spheres" } else { "point lights" });
    let known = Known::new(name, scene, flux / (4.0 * PI * PI)).within(2e-3);
    Known { tests: vec!["light selection".into()], ..known }
}
