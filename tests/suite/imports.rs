//! Foreign scenes and models, judged by their images.

use std::io::Write;

use approx::assert_relative_eq;
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use serde_json::{Value, json};

use crate::workspace::{Workspace, block_difference};

#[test]
fn one_scene_gives_one_image_in_every_format() {
    let workspace = Workspace::with_samples();
    let native = workspace.render("twin.toml --spp 256");
    for file in ["twin.xml", "twin.pbrt"] {
        let difference =
            block_difference(&workspace.render(&format!("{file} --spp 256")), &native, 4);
        assert!(difference < 0.02, "{file}: {difference}");
    }
    // The comparison is sharp enough to notice one bounce fewer.
    assert!(
        block_difference(&workspace.render("twin.xml --spp 256 --set depth=3"), &native, 4) > 0.05
    );
}

#[test]
fn files_as_windows_saves_them_give_the_same_image() {
    let workspace = Workspace::with_samples();
    for name in ["wedge.ply", "ramp.png"] {
        workspace.write(
            &format!("my scene/my parts/{}", name.to_uppercase()),
            std::fs::read(workspace.path(name)).unwrap(),
        );
    }
    for (file, slash) in [("twin.toml", "\\\\"), ("twin.xml", "\\"), ("twin.pbrt", "\\")] {
        let text = std::fs::read_to_string(workspace.path(file)).unwrap().replace('\n', "\r\n");
        let moved = |text: String, name: &str| {
            text.replace(name, &format!("my parts{slash}{}", name.to_uppercase()))
        };
        let saved = format!("my scene/{}", file.to_uppercase());
        workspace.write(&saved, format!("\u{feff}{}", moved(moved(text, "wedge.ply"), "ramp.png")));
        let clean = workspace.render(&format!("{file} --spp 2"));
        assert!(
            workspace
                .command("render --spp 2 -o render.exr")
                .arg(saved)
                .output()
                .unwrap()
                .status
                .success()
        );
        assert_eq!(
            frazil::image::Image::read(&workspace.path("render.exr"), Default::default()).unwrap(),
            clean
        );
    }
}

#[test]
fn a_model_brings_its_materials() {
    let workspace = Workspace::with_samples();
    let view = "camera = { type = 'orthographic', from = [1, 0.5, 1], to = [1, 0.5, 0] }\n\
        film = { width = 8, height = 4 }\nlight = [{ type = 'constant' }]";
    for model in ["panels.obj", "panels.gltf"] {
        workspace.write("a.toml", format!("include = '{model}'\n{view}"));
        let image = workspace.render("a.toml --spp 64");
        // The ramp's red rises to the right and its green downwards. A mirrored node keeps its front.
        let [red, green, _] = image.get(1, 2).to_array();
        assert_relative_eq!([red, green][..], [0.35, 0.6][..], epsilon = 0.03);
        assert_eq!(image.get(6, 1).to_array(), [3.0, 0.0, 0.0], "{model}");
        assert!(
            workspace
                .render(&format!("{model} --spp 1 --set film.width=16 --set film.height=16"))
                .pixels
                .contains(&[3.0, 0.0, 0.0])
        );
    }
    workspace.run("convert panels.gltf panels.toml");
    assert!(
        std::fs::read_to_string(workspace.path("panels.toml")).unwrap().contains("alpha = 0.0625")
    );
}

/// One mesh of a `.serialized` file, before it is packed: with a name, normals and texture coordinates.
pub fn triangle(size: f32) -> Vec<u8> {
    let corners = [0.0, 0.0, 0.0, size, 0.0, 0.0, 0.0, size, 0.0];
    let numbers =
        [&corners[..], &[0.0, 0.0, 1.0].repeat(3), &[0.0, 0.0, 1.0, 0.0, 0.0, 1.0]].concat();
    let (counts, face) =
        ([3, 1].map(u64::to_le_bytes).concat(), [0, 1, 2].map(u32::to_le_bytes).concat());
    [&0x1003u32.to_le_bytes()[..], b"mesh 01\0", &counts, bytemuck::cast_slice(&numbers), &face]
        .concat()
}

pub fn serialized(mesh: &[u8]) -> Vec<u8> {
    let mut packed = ZlibEncoder::new(vec![0x1c, 0x04, 4, 0], Compression::fast());
    packed.write_all(mesh).unwrap();
    packed.finish().unwrap()
}

/// The JSON and the buffer of `panels.gltf` as a GLB holds them, with its image inside.
pub fn embedded_panels(workspace: &Workspace) -> (Value, Vec<u8>) {
    let read = |name| std::fs::read(workspace.path(name)).unwrap();
    let mut root: Value = serde_json::from_slice(&read("panels.gltf")).unwrap();
    let data = root["buffers"][0]["uri"].as_str().unwrap().split_once(',').unwrap().1;
    let (vertices, image) = (BASE64_STANDARD.decode(data).unwrap(), read("ramp.png"));
    root["buffers"] = json!([{ "byteLength": vertices.len() + image.len() }]);
    let view = json!({ "buffer": 0, "byteOffset": vertices.len(), "byteLength": image.len() });
    root["bufferViews"].as_array_mut().unwrap().push(view);
    root["images"] = json!([{ "bufferView": 1, "mimeType": "image/png" }]);
    (root, [vertices, image].concat())
}

pub fn glb(json: &str, buffer: &[u8]) -> Vec<u8> {
    let header = gltf::binary::Header { magic: *b"glTF", version: 2, length: 0 };
    gltf::Glb { header, json: json.as_bytes().into(), bin: Some(buffer.into()) }.to_vec().unwrap()
}

#[test]
fn packed_meshes_are_read() {
    let workspace = Workspace::with_samples();
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(&std::fs::read(workspace.path("wedge.ply")).unwrap()).unwrap();
    workspace.write("wedge.ply.gz", packed.finish().unwrap());
    assert_eq!(workspace.info("wedge.ply.gz"), workspace.info("wedge.ply"));

    let whole = [1.0, 2.0].map(|size| serialized(&triangle(size))).concat();
    workspace.write("a.serialized", &whole);
    workspace.write("a.toml", "shape = [{ type = 'mesh', file = 'a.serialized', part = 1 }]");
    assert_eq!(workspace.info("a.toml")["bounds"][1], json!([2.0, 2.0, 0.0]));
    workspace.fails("info a.toml --set shape.0.part=2", &["no part 2"]);
    workspace.write("a.serialized", &whole[..whole.len() - 20]);
    workspace.fails("info a.toml", &["a.serialized: "]);
}

#[test]
fn approximations_are_opt_in_and_listed() {
    let workspace =
        Workspace::with(&[("a.pbrt", "WorldBegin\nMaterial \"hair\"\nShape \"cylinder\"")]);
    workspace.fails(
        "info a.pbrt",
        &["a.pbrt:2: Material `hair`", "a.pbrt:3: Shape `cylinder`", "--approximate"],
    );
    let [stdout, stderr] = workspace.run("info a.pbrt --approximate");
    assert!(
        stdout.contains("512")
            && stderr.contains("used a diffuse one")
            && stderr.contains("flat facets")
    );
}

#[test]
fn what_frazil_cannot_build_is_replaced_by_the_nearest_that_it_can() {
    let workspace = Workspace::with_samples();
    let xml = |shape: &str| {
        let view = "<sensor type='perspective'><transform name='to_world'><translate z='-4'/></transform></sensor>";
        format!(
            "<scene version='3.0.0'>{view}<emitter type='constant'/>\n<shape type='cube'>{shape}</shape></scene>"
        )
    };
    let glow = |bsdf: &str| xml(&format!("<emitter type='area'/>{bsdf}"));
    let paint = |red| {
        xml(&format!("<bsdf type='diffuse'><rgb name='reflectance' value='{red}, 0.5, 0'/></bsdf>"))
    };
    let fog = |albedo| {
        xml(&format!(
            "<bsdf type='null'/><medium type='homogeneous' name='interior'><float name='albedo' value='{albedo}'/></medium>"
        ))
    };
    let pbrt = |world: &str| {
        format!("WorldBegin LightSource 'infinite' Translate 0 0 2\n{world}").replace('\'', "\"")
    };
    let lamp =
        |alpha| pbrt(&format!("AreaLightSource 'diffuse' Shape 'sphere' 'float alpha' {alpha}"));
    let sheet = |scale| {
        pbrt(&format!("Material 'diffusetransmission' 'float scale' {scale} Shape 'sphere'"))
    };
    let mtl = |keys: &str| format!("newmtl red lamp\nnewmtl picture\n{keys}");
    let panels = std::fs::read_to_string(workspace.path("panels.gltf")).unwrap();
    let gltf = |old, new| panels.replace(old, new);
    let black = "[0, 0, 0, 1]";
    for (file, [given, nearest], problem) in [
        (
            "a.xml",
            [
                glow("<bsdf type='mask'><bsdf type='diffuse'/></bsdf>"),
                glow("<bsdf type='diffuse'/>"),
            ],
            "a.xml:2: an emitter",
        ),
        ("a.xml", [glow("<bsdf type='thindielectric'/>"), glow("")], "a.xml:2: a thin dielectric"),
        ("a.xml", [1.2, 1.0].map(paint), "a.xml:2: `reflectance`"),
        ("a.xml", [1.2, 1.0].map(fog), "a.xml:2: `albedo`"),
        ("a.pbrt", [0.5, 1.0].map(lamp), "a.pbrt:2: an emitter"),
        ("a.pbrt", [3.0, 2.0].map(sheet), "a.pbrt:2: a sum"),
        ("panels.mtl", ["Ke 1\nd 0.5", "Ke 1"].map(mtl), "an emitter"),
        ("panels.mtl", ["Kd 0.2\nmap_Kd lost.png", "Kd 0.2"].map(mtl), "panels.mtl:4: "),
        ("panels.mtl", ["Kd 1.5", "Kd 1"].map(mtl), "panels.mtl:3: `Kd`"),
        (
            "a.gltf",
            [gltf("ramp%2E", "lost."), gltf("\"baseColorTexture\": { \"index\": 0 },", "")],
            "lost.png",
        ),
        ("a.gltf", [gltf(black, "[2, 0, 0, 1]"), gltf(black, "[1, 0, 0, 1]")], "`baseColorFactor`"),
        (
            "a.gltf",
            [gltf("[0, 0, 0, 1] }", "[0, 0, 0, 0.5] }, \"alphaMode\": \"BLEND\""), panels.clone()],
            "an emitter",
        ),
    ] {
        let scene =
            format!("{} --set film.width=8 --set film.height=8", file.replace(".mtl", ".obj"));
        workspace.write(file, nearest);
        let expected = workspace.render(&format!("{scene} --spp 2"));
        workspace.write(file, &given);
        let command = format!("render {scene} --spp 1 --output other.exr");
        workspace.fails(&command, &[problem, "--approximate"]);
        assert!(workspace.run(&format!("{command} --approximate"))[1].contains(problem));
        assert_eq!(
            workspace.render(&format!("{scene} --spp 2 --approximate")),
            expected,
            "{given}"
        );
    }
}

#[test]
fn a_scaled_texture_reflects_no_more_than_pbrt_lets_it() {
    let scene = "Film 'rgb' 'integer xresolution' 4 'integer yresolution' 4 Camera 'perspective' 'float fov' 10
        WorldBegin LightSource 'infinite' Texture 'ramp' 'spectrum' 'imagemap' 'string filename' 'ramp.png'
        Texture 'bright' 'spectrum' 'scale' 'texture tex' 'ramp' 'float scale' 20
        Material 'diffuse' 'texture reflectance' 'bright' Translate 0 0 3 Shape 'sphere'";
    let workspace = Workspace::with_samples();
    workspace.write("a.pbrt", scene.replace('\'', "\""));
    assert_relative_eq!(
        workspace.render("a.pbrt --spp 256").mean()[..],
        [1.0; 3][..],
        epsilon = 0.02
    );
}

#[test]
fn mtl_statements_count_in_any_case_and_spelling() {
    let workspace = Workspace::with_samples();
    let render = |material: &str| {
        workspace.write("panels.mtl", format!("newmtl red lamp\nnewmtl picture\n{material}"));
        workspace.render("panels.obj --spp 2 --set film.width=8 --set film.height=8")
    };
    let plain = render("map_Kd ramp.png");
    for same in
        ["map_kd ramp.png", "map_Kd -s 1 1 1 ramp.png", "map_Kd ramp.png\nillum 4\nNi 1.45\nd 1"]
    {
        assert_eq!(render(same), plain, "{same}");
    }
    assert_eq!(render("Tr 0.75"), render("d 0.25"));
    assert_ne!(render("Tr 0.75"), render(""));
}

#[test]
fn an_experiment_as_windows_saves_it_can_race_an_approximated_scene() {
    let scene = "Film \"rgb\" \"integer xresolution\" 4 \"integer yresolution\" 4 ColorSpace \"rec2020\" WorldBegin LightSource \"infinite\"";
    let race = |keys: &str| {
        format!(
            "\u{feff}scenes = [{{ file = 'my scenes\\a.pbrt', {keys} }}]\r\nbudget = '1spp'\r\nestimator = [{{ type = 'path' }}]\r\n"
        )
    };
    let workspace = Workspace::with(&[
        ("my scenes/a.pbrt", scene),
        ("A.TOML", &race("approximate = true")),
        ("b.toml", &race("")),
    ]);
    workspace.run("run A.TOML");
    workspace.fails("run b.toml", &["rec2020"]);
}
