//! Bad input gets one message with its file, line and cause, and writes nothing.

use crate::workspace::Workspace;

const CUT_PLY: &str = "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\n\
    property float z\nelement face 1\nproperty list uchar int vertex_indices\nend_header\n0.0 0.0 0.0\n1.0 0.0 0.0\n";

#[test]
fn mistakes_in_a_scene_point_at_their_line() {
    let workspace =
        Workspace::with(&[("cut.ply", CUT_PLY), ("cut.vol", "VOL\x03"), ("sky.hdr", "no image")]);
    for (text, expected) in [
        ("film.widht = 4", ["a.toml:2: ", "did you mean `width`"]),
        ("film.width = 0", ["a.toml:2: ", "`width`"]),
        ("film = { width = 100000, height = 100000 }", ["a.toml:2: ", "more than the limit"]),
        ("smaples = 4", ["a.toml:2: ", "did you mean `samples`"]),
        ("shape = [{ type = 'shpere' }]", ["a.toml:2: ", "did you mean `sphere`"]),
        ("shape = [{ type = 'sphere', radius = nan }]", ["a.toml:2: ", "finite"]),
        ("medium = { sigma_t = -1 }", ["a.toml:2: ", "not negative"]),
        ("shape = [{ type = 'mesh', file = 'cat.ply' }]", ["a.toml:2: ", "did you mean `cut.ply`"]),
        ("shape = [{ type = 'mesh', file = 'cut.ply' }]", ["cut.ply:11: ", "truncated"]),
        (
            "shape = [{ type = 'triangles', positions = [0, 0, 0], indices = [0, 1, 2] }]",
            ["a.toml:2: ", "vertex 2"],
        ),
        ("medium = { type = 'grid', sigma_t = { file = 'cut.vol' } }", ["cut.vol", ".vol file"]),
        (
            "medium = { type = 'grid', sigma_t = { size = [2, 1, 1], values = [0, 1e9] } }",
            ["a.toml:2: ", "mean free paths"],
        ),
        (
            "medium = { type = 'grid', sigma_t = [1, 0, 0], albedo = { size = [1, 1, 1], values = [1] } }",
            ["a.toml:2: ", "give it as a grid"],
        ),
        ("light = [{ type = 'environment', image = 'sky.hdr' }]", ["sky.hdr: ", "not an EXR, HDR"]),
        ("[[shape]", ["a.toml:2: ", "expected"]),
    ] {
        workspace.write("a.toml", format!("# A scene\n{text}"));
        workspace.fails("render a.toml", &expected);
        assert!(!workspace.path("a.exr").exists());
    }
}

#[test]
fn impossible_values_in_foreign_scenes_point_at_their_line() {
    let medium =
        "<medium type='homogeneous' name='interior'>\n<float name='sigma_t' value='-1'/></medium>";
    let workspace = Workspace::with(&[
        ("a.xml", &format!("<scene version='3.0.0'>\n<shape type='cube'>{medium}</shape></scene>")),
        ("a.pbrt", "Film \"rgb\"\n\"integer xresolution\" 0\nWorldBegin"),
    ]);
    workspace.fails("render a.xml", &["a.xml:3: ", "not negative"]);
    workspace.fails("render a.pbrt", &["a.pbrt:2: ", "`width`"]);
}

#[test]
fn mistakes_on_the_command_line_name_the_option() {
    let workspace = Workspace::with(&[("a.toml", "samples = 1")]);
    for (arguments, expected) in [
        ("render b.toml", "did you mean `a.toml`"),
        (
            "render a.toml --integrator paht",
            "--integrator: unknown estimator `paht`: did you mean `path`",
        ),
        ("render a.toml --set integrator.samplre=sobol", "did you mean `sampler`"),
        ("render a.toml --set film.width=wide", "--set film.width: "),
        ("render a.toml --set film.width", "KEY=VALUE"),
        ("render a.toml --spp 0", "--spp"),
        ("render a.toml --time 5", "such as 5s"),
        ("render a.toml --time 5s --spp 4", "cannot be used with"),
        ("info a.plyy", "did you mean `ply`"),
    ] {
        workspace.fails(arguments, &[expected]);
    }
}

#[test]
fn an_empty_scene_file_is_an_error_in_every_format() {
    let workspace = Workspace::with(&[("b.toml", ""), ("b.pbrt", "")]);
    for (file, comment) in [
        ("a.toml", "# none\ninclude = 'b.toml'"),
        ("a.pbrt", "# none\nInclude \"b.pbrt\""),
        ("a.xml", "<?xml version='1.0'?><!-- none -->"),
    ] {
        for text in ["", " \r\n\t", "\u{feff}", comment] {
            workspace.write(file, text);
            for command in ["render", "info", "convert -o c.toml --set samples=1"] {
                workspace.fails(&format!("{command} {file}"), &[file, "is empty"]);
            }
        }
    }
    for extension in frazil::geometry::file::EXTENSIONS {
        workspace.write(&format!("a.{extension}"), "\n");
        workspace.fails(&format!("render a.{extension}"), &[&format!("a.{extension}")]);
    }
    assert!(!workspace.path("a.exr").exists());
}

#[test]
fn a_scene_cannot_choose_what_is_written() {
    let workspace = Workspace::with(&[(
        "a.pbrt",
        "Film \"rgb\" \"string filename\" \"theirs.exr\" WorldBegin",
    )]);
    workspace.run("render a.pbrt --spp 1 --set film.width=2 --set film.height=2");
    assert!(workspace.path("a.exr").exists() && !workspace.path("theirs.exr").exists());
}

#[test]
fn a_truncated_jpeg_is_refused() {
    let (workspace, whole) = (Workspace::with(&[]), include_bytes!("../../scenes/models/leaf.jpg"));
    workspace.write("whole.jpg", whole);
    workspace.write("half.jpg", &whole[..whole.len() / 2]);
    assert!(workspace.info("whole.jpg")["width"].as_u64() > Some(0));
    workspace.fails("info half.jpg", &["half.jpg: ", "truncated"]);
}

#[test]
fn what_would_change_an_imported_image_is_not_dropped_in_silence() {
    let bump = "<scene version='3.0.0'><shape type='cube'><bsdf type='bumpmap'><bsdf type='diffuse'/></bsdf></shape></scene>";
    for (file, text, expected) in [
        ("a.pbrt", "Option \"bool forcediffuse\" true WorldBegin", "`forcediffuse`"),
        ("a.pbrt", "WorldBegin Attribute \"shpae\" \"float radius\" 2", "did you mean `shape`"),
        ("a.xml", bump, "needs a texture"),
        (
            "a.gltf",
            r#"{ "asset": { "version": "2.0" }, "extensionsRequired": ["EXT_mesh_gpu_instancing"] }"#,
            "EXT_mesh_gpu_instancing",
        ),
    ] {
        Workspace::with(&[(file, text)]).fails(&format!("render {file}"), &[expected]);
    }
}

/// The limit on processor time stands in for a clock, which a busy machine would trip.
#[cfg(target_os = "linux")]
#[test]
fn input_past_a_limit_is_refused_within_a_second_and_two_gigabytes() {
    let numbers = format!("{:?}", Vec::from_iter(1..100));
    let sweeps = format!(
        "scenes = ['b.toml']\nbudget = '1spp'\n[[estimator]]\ntype = 'photon'\nphotons.sweep = {numbers}\nnearest.sweep = {numbers}"
    );
    let jobs = format!(
        "scenes = ['b.toml']\nbudget = '1spp'\nrepeats = 2000\nestimator = [{{ type = 'gather', rays.sweep = {numbers} }}]"
    );
    let header = "ply\nformat binary_little_endian 1.0\nelement vertex 200000000\nproperty float x\nproperty float y\nproperty float z\n\
        element face 1\nproperty list uchar int vertex_indices\nend_header\n";
    for (command, text, expected) in [
        ("render", "film = { width = 60000, height = 60000 }", "pixels on the film"),
        (
            "render",
            "shape = [{ type = 'sphere', scatter.count = 2000000000 }]",
            "more than the limit",
        ),
        (
            "render",
            "medium = { type = 'grid', sigma_t = { size = [9000, 9000, 9000], values = [1] } }",
            "cells in a grid",
        ),
        ("render", "include = 'a.toml'", "a.toml"),
        ("render", "shape = [{ type = 'mesh', file = 'huge.ply' }]", "truncated"),
        ("render", "light = [{ type = 'environment', image = 'huge.hdr' }]", "truncated"),
        ("run", &sweeps, "combinations of sweeps"),
        ("run", &jobs, "jobs"),
    ] {
        let hdr = "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 8000 +X 16000\n";
        let workspace = Workspace::with(&[
            ("a.toml", text),
            ("b.toml", "samples = 1"),
            ("huge.ply", header),
            ("huge.hdr", hdr),
        ]);
        let script =
            format!("ulimit -v 2000000; ulimit -t 1; exec \"$0\" {command} a.toml --threads 2");
        let mut shell = std::process::Command::new("sh");
        let output = shell
            .current_dir(workspace.path(""))
            .args(["-c", &script, env!("CARGO_BIN_EXE_frazil")])
            .output()
            .unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && message.contains(expected), "{text}: {message}");
    }
}
