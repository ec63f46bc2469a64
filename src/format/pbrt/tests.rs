use glam::DVec3;

use crate::error::Result;
use crate::format::tests::{assert_fails, assert_holds, at, load_files};
use crate::format::{Description, Lacking};
use crate::plugin::Transform;

/// Single quotes stand for double ones.
fn load(text: &str) -> Result<Description> {
    load_files(&[("a.pbrt", &text.replace('\'', "\""))], &[], Lacking::Refuse)
}

fn moved(scene: &Description, path: &str, point: DVec3) -> DVec3 {
    at(scene, path).unwrap().read::<Transform>().unwrap().0.transform_point3(point)
}

#[test]
fn absent_things_take_pbrts_defaults() {
    let scene = load("\u{feff}WorldBegin # a comment\r\nMaterial 'dielectric' 'float roughness' 0.25\r\nShape 'disk'").unwrap();
    assert_holds(
        &scene,
        &[
            ("max_depth", "5.0"),
            ("samples", "16.0"),
            (
                "film",
                r#"{ width = 1280.0, height = 720.0, filter = { type = "gaussian", sigma = 0.5, radius = 1.5 } }"#,
            ),
            ("camera.fov", "90.0"),
            ("camera.fov_axis", r#""smaller""#),
            ("materials.unnamed-dielectric.alpha", "0.5"),
            ("shape.0.inside", "{ ior = 1.5 }"),
        ],
    );
}

#[test]
fn the_camera_is_left_handed() {
    let scene = load("LookAt 0 0 5  0 0 0  0 1 0 Camera 'perspective' WorldBegin").unwrap();
    // Looking down -z with +y up, pbrt has +x on the left, which is where frazil's camera has its own +x.
    assert_eq!(moved(&scene, "camera.transform", DVec3::X), DVec3::new(1.0, 0.0, 5.0));
}

#[test]
fn state_is_scoped_and_names_may_be_defined_later() {
    let scene = load(
        "WorldBegin AttributeBegin NamedMaterial 'late' MediumInterface 'fog' '' ReverseOrientation
        ObjectBegin 'o' Translate 1 0 0 Shape 'disk' ObjectEnd AttributeEnd
        Attribute 'shape' 'float radius' 3 MediumInterface 'fog' Shape 'sphere'
        Scale 2 2 2 ObjectInstance 'o'
        MakeNamedMaterial 'late' 'string type' 'diffuse' 'rgb reflectance' [2 0 0]
        MakeNamedMedium 'fog' 'string type' 'homogeneous'",
    )
    .unwrap();
    assert_holds(
        &scene,
        &[
            ("shape.0.radius", "3.0"),
            ("shape.0.inside", ""),
            ("shape.0.flip", ""),
            ("shape.1.flip", "true"),
            ("shape.1.inside.medium", r#""fog""#),
            ("materials.late.reflectance", "[1.0, 0.0, 0.0]"),
        ],
    );
    assert_eq!(moved(&scene, "shape.1.transform", DVec3::ZERO), 2.0 * DVec3::X);
}

#[test]
fn an_attribute_that_nothing_uses_is_pointed_out() {
    let scene = load(
        "WorldBegin Attribute 'shape' 'float radius' 2 'float height' 1
        Attribute 'shape' 'float raduis' 3 Shape 'disk' 'float radius' 4",
    )
    .unwrap();
    assert!(
        matches!(&scene.notes[..], [note] if note.contains("a.pbrt:2: ") && note.contains("`raduis`")),
        "{:?}",
        scene.notes
    );
    assert_eq!(moved(&scene, "shape.0.transform", DVec3::X), DVec3::new(4.0, 0.0, 1.0));
}

#[test]
fn a_moving_shape_stays_where_it_starts() {
    let text = "WorldBegin ActiveTransform StartTime Translate 1 0 0 ActiveTransform EndTime Translate 5 0 0
        ActiveTransform All Translate 0 2 0 Shape \"disk\"";
    let scene = load_files(&[("a.pbrt", text)], &[], Lacking::Approximate).unwrap();
    assert_eq!(moved(&scene, "shape.0.transform", DVec3::ZERO), DVec3::new(1.0, 2.0, 0.0));
}

#[test]
fn lights_are_normalised_and_exposed() {
    let scene = load("Film 'rgb' 'float iso' 200 WorldBegin LightSource 'infinite' 'blackbody L' 3000 'float scale' 3").unwrap();
    let rgb = DVec3::from_array(at(&scene, "light.0.radiance").unwrap().read().unwrap());
    approx::assert_relative_eq!(rgb.dot(DVec3::new(0.2127, 0.7152, 0.0722)), 6.0, epsilon = 2e-3);
    assert!(rgb.x > 5.0 * rgb.z);
}

#[test]
fn mistakes_are_named_with_their_line() {
    let swarm = format!(
        "ObjectBegin 'o' {} ObjectEnd {}",
        "Shape 'disk' ".repeat(1000),
        "ObjectInstance 'o' ".repeat(1000)
    );
    assert_fails(load(&format!("WorldBegin {swarm}")), &["1000000 shapes are more than the limit"]);
    for (text, expected) in [
        ("Shpae 'sphere'", "did you mean `Shape`"),
        ("Shape 'sphere' 'float raduis' 1", "did you mean `radius`"),
        ("Shape 'sphere' 'float radius' [1", "found the end of the file"),
        ("Shape 'sphere' 'float radius' -1", "must be above 0"),
        ("Shape 'sphere' 'flaot radius' 1", "did you mean `float`"),
        ("Shape 'sphere", "not closed"),
        ("Shape 'curve' Material 'hair' Shape 'disk'", "Material `hair` is not supported"),
        (
            "NamedMaterial 'glas' Shape 'disk' MakeNamedMaterial 'glass' 'string type' 'dielectric'",
            "did you mean `glass`",
        ),
        ("AttributeBegin", "has no `AttributeEnd`"),
        ("ObjectBegin 'o' ObjectInstance 'o'", "cannot be inside an object"),
        ("Include 'a.pbrt'", "cycle"),
        ("WorldEnd", "pbrt --upgrade"),
    ] {
        assert_fails(load(&format!("WorldBegin\n{text}")), &["a.pbrt:2: ", expected]);
    }
}
