use approx::assert_abs_diff_eq;
use glam::{DVec3, Vec2, Vec3A};

use super::{Texture, TexturePoint};
use crate::plugin::{Loader, Node, Registry};

fn centred(texture: &str, centre: DVec3) -> impl Fn(Vec3A, [f32; 2]) -> [f32; 3] + use<> {
    let loader = Loader::new(&Registry::builtin());
    loader.recentre(centre);
    let texture =
        loader.model::<dyn Texture>(&Node::from_inline_toml(texture, "test").unwrap()).unwrap();
    move |position, uv| {
        let position = position - centre.as_vec3a();
        texture.eval(&TexturePoint { position, uv: Vec2::from(uv) }).to_array()
    }
}

fn at_uv(texture: &str, uv: [f32; 2]) -> [f32; 3] {
    centred(texture, DVec3::ZERO)(Vec3A::ZERO, uv)
}

fn along_a_line(texture: &str, centre: DVec3) -> Vec<f32> {
    let texture = centred(texture, centre);
    (0..500)
        .map(|step| texture(Vec3A::new(0.0031, 0.0017, 0.0007) * step as f32, [0.0; 2])[0])
        .collect()
}

#[test]
fn an_image_stands_upright_and_repeats() {
    let image = |keys: &str| format!("{{ type = 'image', file = [[1, 2], [3, 4]], {keys} }}");
    assert_eq!(at_uv(&image(""), [0.25, 0.25]), [3.0; 3]);
    assert_eq!(at_uv(&image(""), [0.5, 0.75]), [1.5; 3]);
    assert_eq!(at_uv(&image("uv_scale = [5, 1], uv_offset = [0, 0.5]"), [0.25, 0.25]), [1.0; 3]);
    assert_eq!(at_uv(&image("wrap = 'clamp'"), [1.25, -3.0]), [4.0; 3]);
}

#[test]
fn combinations_do_their_arithmetic() {
    for (keys, expected) in [
        ("'add', first = [1, 2, 3], second = 0.5", [1.5, 2.5, 3.5]),
        ("'multiply', first = [1, 2, 3], second = 0.5", [0.5, 1.0, 1.5]),
        ("'mix', first = [4, 0, 8], second = 4, amount = 0.25", [4.0, 1.0, 7.0]),
        ("'remap', texture = [0, 1.5, 9], from = [1, 3], to = [8, 4]", [8.0, 7.0, 4.0]),
    ] {
        assert_eq!(at_uv(&format!("{{ type = {keys} }}"), [0.0; 2]), expected, "{keys}");
    }
}

#[test]
fn patterns_vary_and_ignore_where_the_scene_is_centred() {
    for texture in [
        "'perlin'",
        "'fbm'",
        "'turbulence'",
        "'rough-ice'",
        "{ type = 'warp', texture = 'perlin' }",
    ] {
        let [here, there] =
            [DVec3::ZERO, DVec3::new(3.3, -1.2, 0.7)].map(|centre| along_a_line(texture, centre));
        assert!(here.iter().any(|&value| value != here[0]), "{texture}");
        assert_abs_diff_eq!(here[..], there[..], epsilon = 1e-5);
    }
}

#[test]
fn a_warp_moves_a_pattern_by_its_distance() {
    let warped = |distance| {
        along_a_line(
            &format!("{{ type = 'warp', texture = 'perlin', distance = {distance} }}"),
            DVec3::ZERO,
        )
    };
    assert_eq!(warped(0.0), along_a_line("'perlin'", DVec3::ZERO));
    assert_ne!(warped(0.0), warped(0.1));
}

#[test]
fn each_layer_of_rough_ice_works_alone_within_its_height() {
    let layers = ["wave", "pit", "patch", "groove"];
    for only in layers {
        let keys =
            layers.map(|layer| format!("{layer}_height = {}", u8::from(layer == only))).join(", ");
        let heights = along_a_line(&format!("{{ type = 'rough-ice', {keys} }}"), DVec3::ZERO);
        let [low, high] =
            [f32::min, f32::max].map(|pick| heights.iter().copied().reduce(pick).unwrap());
        assert!(low >= 0.0 && high <= 1.0 && high - low > 0.3, "{only}: {low} to {high}");
    }
}

#[test]
fn a_texture_that_doubles_at_every_name_is_refused() {
    let chain = |length: u32| {
        let link = |index: u32| {
            format!(
                "t{} = {{ type = 'add', first = 't{index}', second = 't{index}' }}\n",
                index + 1
            )
        };
        let text =
            format!("[textures]\nt0 = 'perlin'\n{}", (0..length).map(link).collect::<String>());
        crate::Scene::from_toml(&text, &Registry::builtin()).map(drop)
    };
    chain(8).unwrap();
    assert!(chain(50).unwrap_err().to_string().contains("limit"));
}
