//! The transport cases of `physics.toml`, as scenes. Layers lie in the plane z = 0 and are seen from +z.

use std::f64::consts::PI;

use super::known::{Applicability, Known};
use crate::bsdf::fresnel;
use crate::math::Rgb;
use crate::plugin::Color;
use crate::scene::PathClass::{
    DeltaLightBehindDeltaSurface, DeltaLightBetweenDeltaSurfaces, Indirect, MediumScattering,
    MultipleScattering, SeenThroughDeltaSurface,
};
use crate::validate::tables::{Row, rows};

pub const FURNACE: &str = "light = [{ type = 'constant' }]";
/// What the edges of a finite layer, or the width of a ring, may cost.
const FINITE: f64 = 1e-3;

pub fn cases() -> Vec<Known> {
    type Table = (&'static str, fn(Row) -> Vec<Known>);
    let tables: [Table; 11] = [
        ("slab", slab),
        ("half_space", half_space),
        ("half_space_brdf", half_space_brdf),
        ("enclosed_sphere", enclosed_sphere),
        ("coated_floor_environment", coated_floor_environment),
        ("coated_floor_directional", coated_floor_directional),
        ("inside_dielectric", inside_dielectric),
        ("cavity", cavity),
        ("emitter_irradiance", emitter_irradiance),
        ("nested_absorbers", nested_absorbers),
        ("fog_single_scattering", fog_single_scattering),
    ];
    let all = |(table, make): Table| {
        let titled =
            move |known: Known| Known { name: format!("{table}: {}", known.name), ..known };
        rows(table).flat_map(make).map(titled)
    };
    tables.into_iter().flat_map(all).collect()
}

fn reflectance(sine: f64, eta: f64) -> f64 {
    fresnel::dielectric((1.0 - sine * sine).sqrt() as f32, eta as f32).reflectance.into()
}

/// Radiance 1 over the half of the sky on one side of the plane z = 0: `side` is 1 or -1.
fn half_sky(side: f64) -> String {
    let turn = format!("{{ rotate = {{ axis = [1, 0, 0], degrees = {} }} }}", 90.0 * side);
    format!(
        "light = [{{ type = 'environment', image = [[1], [0]], interpolation = 'nearest', transform = {turn} }}]"
    )
}

/// A unit directional light from the angle with this cosine.
fn sun(cosine: f64) -> String {
    format!(
        "light = [{{ type = 'directional', direction = [0, {}, {}] }}]",
        (1.0 - cosine * cosine).sqrt(),
        -cosine
    )
}

/// An orthographic camera that sees a square of the plane z = 0 from the angle with this cosine.
pub fn view(half_width: f64, cosine: f64) -> String {
    let (sine, distance) =
        ((1.0 - cosine * cosine).sqrt(), 0.05 + 1.1 * half_width * (1.0 - cosine * cosine).sqrt());
    let from = [distance * sine, 0.0, distance * cosine];
    let steps = format!(
        "{{ scale = [{cosine}, 1, 1] }}, {{ look_at = {{ from = {from:?}, to = [0, 0, 0] }} }}"
    );
    format!(
        "camera = {{ type = 'orthographic', width = {}, transform = [{steps}] }}",
        2.0 * half_width
    )
}

/// Rays along -z from the height `z`, between two distances from the z axis.
fn ring(z: f64, inner: f64, outer: f64) -> String {
    format!(
        "camera = {{ type = 'meter', at = [0, 0, {z}], form.ring = {{ inner = {inner}, outer = {outer} }} }}"
    )
}

/// Rays that pass a unit sphere's centre at a distance close to `b`.
fn passing(b: f64) -> String {
    if b > 0.0 { ring(2.0, b - 0.002, b + 0.002) } else { ring(2.0, 0.0, 0.02) }
}

/// A box whose top is the plane z = 0.
fn layer(half_width: f64, thickness: f64, keys: &str) -> String {
    let half = thickness / 2.0;
    let steps = format!(
        "{{ scale = [{half_width}, {half_width}, {half}] }}, {{ translate = [0, 0, {}] }}",
        -half
    );
    format!("{{ type = 'box', transform = [{steps}], {keys} }}")
}

fn scattering(sigma_t: f64, albedo: f64, g: f64) -> String {
    let phase = if g == 0.0 {
        "'isotropic'".into()
    } else {
        format!("{{ type = 'henyey-greenstein', g = {g} }}")
    };
    format!("medium = {{ sigma_t = {sigma_t}, albedo = {albedo}, phase = {phase} }}")
}

/// How far light diffuses in a medium with unit extinction that scatters evenly.
fn diffusion_length(albedo: f64) -> f64 {
    (3.0 * (1.0 - albedo)).powf(-0.5).max(1.0)
}

fn slab(row: Row) -> Vec<Known> {
    let [n, albedo, g, tau] = row.numbers(["n", "albedo", "g", "tau"]);
    // In mean free paths: the thickness, and a margin beyond the view that light hardly crosses.
    let (thickness, margin) = match tau.is_finite() {
        true => (tau, 4.0 * tau + 10.0 / (1.0 - albedo * g.max(0.0))),
        false => (6.0 * diffusion_length(albedo), 10.0 * diffusion_length(albedo)),
    };
    let index = if n == 1.0 { String::new() } else { format!("ior = {n}, ") };
    let shape = layer(
        3.0 * margin,
        thickness,
        &format!("interior = {{ {index}{} }}", scattering(1.0, albedo, g)),
    );
    let plate = format!(
        "camera = {{ type = 'meter', at = [0, 0, 0.01], form.plate.half_width = {} }}",
        2.0 * margin
    );
    let sides = [("r", 1.0), ("t", -1.0)].into_iter().take(if tau.is_finite() { 2 } else { 1 });
    let readings = sides.flat_map(|(part, side)| {
        let [unscattered] = row.numbers([&format!("{part}_unscattered")]);
        [("normal", view(2.0 * margin, 1.0), unscattered), ("diffuse", plate.clone(), f64::NAN)]
            .map(|(light, camera, unscattered)| {
                let key = format!("{part}_{light}");
                let name = format!("{key}, {}", row.describe(&["n", "albedo", "g", "tau"]));
                let scene = format!("{camera}\n{}\nshape = [{shape}]", half_sky(side));
                let known = Known::new(name, scene, row.numbers([&key])[0]).within(FINITE);
                let known = known
                    .without(MediumScattering, unscattered)
                    .without(MultipleScattering, f64::NAN)
                    .only_for(Applicability::CameraPaths);
                if n == 1.0 { known } else { known.without(SeenThroughDeltaSurface, 0.0) }
            })
    });
    readings.collect()
}

fn deep_medium(row: Row, cosine: f64, light: &str, [whole, once]: [f64; 2]) -> Known {
    let [albedo] = row.numbers(["albedo"]);
    let length = diffusion_length(albedo);
    let shape =
        layer(24.0 * length, 6.0 * length, &format!("interior.{}", scattering(1.0, albedo, 0.0)));
    let scene = format!("{}\n{light}\nshape = [{shape}]", view(16.0 * length, cosine));
    let known = Known::new(row.describe(&["albedo", "mu", "mu_light", "mu_view"]), scene, whole);
    known.within(FINITE).without(MediumScattering, 0.0).without(MultipleScattering, once)
}

fn half_space(row: Row) -> Vec<Known> {
    let [albedo, mu, whole] = row.numbers(["albedo", "mu", "directional_albedo"]);
    let once = 0.5 * albedo * (1.0 - mu * (1.0 + 1.0 / mu).ln());
    vec![deep_medium(row, mu, &half_sky(1.0), [whole, once]).only_for(Applicability::CameraPaths)]
}

fn half_space_brdf(row: Row) -> Vec<Known> {
    let [albedo, light, view, whole] = row.numbers(["albedo", "mu_light", "mu_view", "radiance"]);
    vec![deep_medium(row, view, &sun(light), [whole, albedo / (4.0 * PI) * light / (light + view)])]
}

fn enclosed_sphere(row: Row) -> Vec<Known> {
    let [n, r, rho, sigma_a, disc, core] =
        row.numbers(["n", "r", "rho", "sigma_a", "disc_mean", "core_radiance"]);
    let glass =
        format!("{{ type = 'sphere', interior = {{ ior = {n}, medium.sigma_a = {sigma_a} }} }}");
    let shapes = format!(
        "shape = [{glass}, {{ type = 'sphere', radius = {r}, material.reflectance = {rho} }}]"
    );
    let known = |reading: &str, camera: &str, value| {
        let name = format!("{reading}, {}", row.describe(&["n", "r", "rho", "sigma_a"]));
        Known::new(name, format!("{camera}\n{FURNACE}\n{shapes}"), value).within(2e-4)
    };
    let rays = row.list("b").into_iter().zip(row.list("radiance")).map(|(b, radiance)| {
        let known = known(&format!("b = {b}"), &passing(b), radiance)
            .without(SeenThroughDeltaSurface, 0.0)
            .only_for(Applicability::CameraPaths);
        if b < n * r { known.without(Indirect, reflectance(b, n)) } else { known }
    });
    const GAP: f64 = 0.01;
    let skin =
        format!("camera = {{ type = 'meter', at = [0, 0, 0], form.ball.radius = {} }}", r + GAP);
    let wholes = [
        known("disc_mean", &ring(2.0, 0.0, 1.0), disc)
            .without(SeenThroughDeltaSurface, 0.0)
            .without(Indirect, f64::NAN),
        known("core_radiance", &skin, core * (-sigma_a * GAP).exp()).without(Indirect, 0.0),
    ];
    rays.chain(wholes).map(|known| known.immersed().even()).collect()
}

/// A floor in optical contact with a layer of glass, whose material has these further keys.
fn coated_floor(row: Row, light: &str, keys: &str) -> String {
    let [n, rho] = row.numbers(["n", "rho"]);
    let glass = layer(
        10.0,
        0.02,
        &format!("interior.ior = {n}, material = {{ type = 'dielectric', {keys} }}"),
    );
    let place = "[{ scale = 10 }, { translate = [0, 0, -0.02] }]";
    let floor = format!("{{ type = 'quad', transform = {place}, material.reflectance = {rho} }}");
    format!("{}\n{light}\nshape = [{glass}, {floor}]", view(7.0, 1.0))
}

fn coated_floor_environment(row: Row) -> Vec<Known> {
    let [n, radiance] = row.numbers(["n", "radiance"]);
    let known =
        Known::new(row.describe(&["n", "rho"]), coated_floor(row, &half_sky(1.0), ""), radiance);
    vec![
        known
            .immersed()
            .even()
            .within(2e-4)
            .without(SeenThroughDeltaSurface, 0.0)
            .without(Indirect, reflectance(0.0, n)),
    ]
}

fn coated_floor_directional(row: Row) -> Vec<Known> {
    let light = sun(row.numbers(["theta_deg"])[0].to_radians().cos());
    let known = |key: &str, depth: &str, keys: &str| {
        let name = format!("{key}, {}", row.describe(&["n", "rho", "theta_deg"]));
        let scene = format!("{depth}\n{}", coated_floor(row, &light, keys));
        Known::new(name, scene, row.numbers([key])[0])
            .immersed()
            .even()
            .within(2e-4)
            .without(SeenThroughDeltaSurface, 0.0)
    };
    let true_light = |known: Known| Known {
        suits: "auto".into(),
        ..known.without(DeltaLightBehindDeltaSurface, 0.0).without(Indirect, 0.0)
    };
    let [whitted] = row.numbers(["no_shadow_one_bounce"]);
    let physical =
        true_light(known("radiance", "", "")).without(DeltaLightBetweenDeltaSurfaces, f64::NAN);
    vec![
        physical.clone(),
        // Into the glass, off the floor and out again.
        true_light(known("one_bounce", "max_depth = 3", ""))
            .without(DeltaLightBetweenDeltaSurfaces, 0.0),
        Known {
            physical: Some(Box::new(physical)),
            // Photons are refracted where shadow rays are not, which gives a mixture of the two answers.
            applicability: Applicability::CameraPaths,
            ..known("no_shadow", "", "shadows = false").without(Indirect, whitted)
        },
    ]
}

fn inside_dielectric(row: Row) -> Vec<Known> {
    let [n, sigma_a, offset, degrees, radiance] =
        row.numbers(["n", "sigma_a", "offset", "theta_deg", "radiance"]);
    let (sine, cosine) = degrees.to_radians().sin_cos();
    let aim = format!("from = [0, 0, {offset}], to = [{sine}, 0, {}]", offset + cosine);
    let shape =
        format!("{{ type = 'sphere', interior = {{ ior = {n}, medium.sigma_a = {sigma_a} }} }}");
    let scene = format!("camera = {{ {aim}, fov = 0.1 }}\n{FURNACE}\nshape = [{shape}]");
    let known = Known::new(row.describe(&["n", "sigma_a", "offset", "theta_deg"]), scene, radiance);
    vec![known.even().without(SeenThroughDeltaSurface, 0.0)]
}

fn cavity(row: Row) -> Vec<Known> {
    let [le, rho, radiance] = row.numbers(["le", "rho", "radiance"]);
    let limits = row.list("bounces").into_iter().map(|bounces| format!("max_depth = {bounces}"));
    let cases = limits.zip(row.list("truncated")).chain([(String::new(), radiance)]);
    let known = |((limit, value), shape): ((String, f64), &str)| {
        let walls = format!(
            "{{ type = '{shape}', flip = true, emission = {le}, material.reflectance = {rho} }}"
        );
        let scene = format!(
            "{limit}\ncamera = {{ from = [0, 0.1, 0.5], to = [0, 0, 0], fov = 100 }}\nshape = [{walls}]"
        );
        let name = format!("{shape}, {} {limit}", row.describe(&["le", "rho"]));
        Known::new(name.trim().into(), scene, value).even().without(Indirect, le * (1.0 + rho))
    };
    cases.zip(["sphere", "box"].into_iter().cycle()).map(known).collect()
}

fn emitter_irradiance(row: Row) -> Vec<Known> {
    let ([height, irradiance], point) = (row.numbers(["height", "irradiance"]), row.list("point"));
    let (shape, [x, y, z]) = match row.text("shape") {
        "rectangle" => ("quad", [row.list("size")[0] / 2.0, row.list("size")[1] / 2.0, 1.0]),
        round => (round, row.numbers(["radius"; 3])),
    };
    let flip = shape != "sphere";
    // Around a round emitter a whole ring has the same irradiance. Over a patch it differs in the second order.
    let camera = match (shape, point[0]) {
        ("sphere" | "disk", radius @ 0.1..) => ring(0.05, radius - 0.02, radius + 0.02),
        _ => ring(0.05, 0.0, 0.04).replace("[0, 0,", &format!("[{}, {},", point[0], point[1])),
    };
    let place = format!("[{{ scale = [{x}, {y}, {z}] }}, {{ translate = [0, 0, {height}] }}]");
    let lamp = format!("{{ type = '{shape}', transform = {place}, flip = {flip}, emission = 1 }}");
    let scene = format!(
        "{camera}\nshape = [{lamp}, {{ type = 'quad', transform.scale = 2, material.reflectance = 1 }}]"
    );
    let name = row.describe(&["shape", "size", "radius", "height", "point"]);
    vec![Known::new(name, scene, irradiance / PI).even().within(1.5 * FINITE)]
}

fn nested_absorbers(row: Row) -> Vec<Known> {
    let [n_shell, n_core, r, b] = row.numbers(["n_shell", "n_core", "r", "b"]);
    let sphere = |radius: f64, n: f64, key: &str| {
        let interior = format!("{{ ior = {n}, medium.sigma_a = {:?} }}", row.list(key));
        format!("{{ type = 'sphere', radius = {radius}, interior = {interior} }}")
    };
    let shapes = [sphere(1.0, n_shell, "sigma_shell"), sphere(r, n_core, "sigma_core")].join(", ");
    let (scene, radiance) =
        (format!("{}\n{FURNACE}\nshape = [{shapes}]", passing(b)), row.list("radiance"));
    let value = Color(Rgb::from(std::array::from_fn(|channel| radiance[channel] as f32)));
    let known = Known {
        value,
        ..Known::new(row.describe(&["n_shell", "n_core", "b"]), scene, 0.0).even().within(FINITE)
    };
    vec![if n_shell == 1.0 { known } else { known.without(SeenThroughDeltaSurface, 0.0) }]
}

fn fog_single_scattering(row: Row) -> Vec<Known> {
    let [sigma_s, sigma_a, g, length, radiance] =
        row.numbers(["sigma_s", "sigma_a", "g", "length", "radiance"]);
    let (light, sigma_t) = (row.list("light"), sigma_s + sigma_a);
    // The light is put on the axis of a ring of rays.
    let far = if length.is_finite() { format!(", far = {length}") } else { String::new() };
    let form = format!("{{ inner = {}, outer = {}{far} }}", 0.97 * light[0], 1.03 * light[0]);
    let scene = format!(
        "max_depth = 1\n{}\ncamera = {{ type = 'meter', at = [0, 0, {}], form.ring = {form} }}\nlight = [{{ type = 'point' }}]",
        scattering(sigma_t, sigma_s / sigma_t, g),
        light[2]
    );
    let known =
        Known::new(row.describe(&["sigma_s", "sigma_a", "g", "light", "length"]), scene, radiance);
    vec![known.within(FINITE).without(MediumScattering, 0.0)]
}
