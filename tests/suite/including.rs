//! Scenes that include others, and changes to them from outside.

use approx::assert_relative_eq;

use crate::workspace::Workspace;

const VIEW: &str = "film = { width = 2, height = 1, filter = 'box' }
    camera = { type = 'orthographic', from = [0, 0, 3], to = [0, 0, 0], width = 1 }
    light = [{ type = 'constant' }]";

/// The red of the left and of the right pixel. A flat sheet under an even sky shows its reflectance.
fn reds(workspace: &Workspace, arguments: &str) -> [f32; 2] {
    let image = workspace.render(arguments);
    [0, 1].map(|x| image.get(x, 0)[0])
}

fn pbrt_sheet(from: f32, to: f32, reflectance: f32) -> String {
    format!(
        r#"WorldBegin Material "diffuse" "rgb reflectance" [{reflectance} 0 0]
        Shape "trianglemesh" "point3 P" [{from} -1 0 {to} -1 0 {to} 1 0 {from} 1 0] "integer indices" [0 1 2 0 2 3]"#
    )
}

#[test]
fn models_of_one_name_keep_their_own_materials() {
    let workspace = Workspace::with(&[]);
    for (folder, [from, to], red) in [("a", [-1, 0], 0.3), ("b", [0, 1], 0.8)] {
        let corners = format!("v {from} -1 0\nv {to} -1 0\nv {to} 1 0\nv {from} 1 0");
        let model = format!("mtllib m.mtl\n{corners}\nusemtl Material\nf 1 2 3 4");
        workspace.write(&format!("{folder}/m.obj"), model);
        workspace.write(&format!("{folder}/m.mtl"), format!("newmtl Material\nKd {red} 0 0"));
        workspace.write(&format!("{folder}/m.pbrt"), pbrt_sheet(from as f32, to as f32, red));
    }
    for format in ["obj", "pbrt"] {
        workspace.write("both.toml", format!("include = ['a/m.{format}', 'b/m.{format}']\n{VIEW}"));
        assert_relative_eq!(reds(&workspace, "both.toml")[..], [0.3, 0.8], epsilon = 1e-3);
    }
}

#[test]
fn an_unnamed_material_hides_no_type() {
    let own = "shape = [{ type = 'quad', material = 'diffuse', transform.translate = [1, 0, 0] }]";
    let workspace = Workspace::with(&[
        ("left.pbrt", &pbrt_sheet(-1.0, 0.0, 0.3)),
        ("both.toml", &format!("include = 'left.pbrt'\n{VIEW}\n{own}")),
    ]);
    assert_relative_eq!(reds(&workspace, "both.toml")[..], [0.3, 0.5], epsilon = 1e-3);
}

#[test]
fn an_imported_camera_can_be_aimed_anew() {
    let workspace = Workspace::with_samples();
    let aim = "camera.from = [0, 1, 6]\ncamera.to = [0, 1, 0]";
    workspace.write("aimed.toml", format!("include = 'twin.xml'\n{aim}"));
    let set =
        workspace.render("twin.xml --spp 1 --set camera.from=[0,1,6] --set camera.to=[0,1,0]");
    assert_eq!(set, workspace.render("aimed.toml --spp 1"));
    assert_ne!(set, workspace.render("twin.xml --spp 1"));
}

#[test]
fn a_parameter_keeps_its_spelling_and_a_spectrum_may_have_a_byte_order_mark() {
    let scene = r#"<scene version="3.0.0"><default name="v" value="1"/><sensor type="perspective"/>
        <emitter type="constant"><spectrum name="radiance" filename="sky-$v.spd"/></emitter></scene>"#;
    let workspace = Workspace::with(&[("a.xml", scene), ("sky-0.10.spd", "\u{feff}400 1\n700 1")]);
    let image =
        workspace.render("a.xml --spp 1 --set v=0.10 --set film.width=1 --set film.height=1");
    assert!(image.get(0, 0).luminance() > 0.5);
}
