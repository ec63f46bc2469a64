//! The expected values are those that Mitsuba 3.9 reports for the same XML.

use glam::DVec3;

use crate::error::Result;
use crate::format::tests::{assert_fails, assert_holds, at, load_files};
use crate::format::{Description, Lacking};
use crate::plugin::Transform;

fn load_with(body: &str, settings: &[&str], lacking: Lacking) -> Result<Description> {
    load_files(
        &[("a.xml", &format!("\u{feff}<scene version='3.0.0'>{body}</scene>"))],
        settings,
        lacking,
    )
}

fn load(body: &str) -> Result<Description> {
    load_with(body, &[], Lacking::Refuse)
}

#[test]
fn absent_things_take_mitsubas_defaults() {
    let scene = load(
        "<sensor type='perspective'/><shape type='cube'/><shape type='disk'><emitter type='area'/></shape>
        <shape type='sphere'><bsdf type='roughdielectric'/><medium name='interior' type='homogeneous'><phase type='hg'/></medium></shape>",
    )
    .unwrap();
    assert_holds(
        &scene,
        &[
            ("max_depth", ""),
            ("samples", "4"),
            (
                "film",
                r#"{ width = 768.0, height = 576.0, filter = { type = "gaussian", sigma = 0.5 } }"#,
            ),
            ("camera.near", "0.01"),
            (
                "shape.0.material",
                r#"{ type = "sided", front = { type = "diffuse", reflectance = 0.5 } }"#,
            ),
            ("shape.1.material.reflectance", "0.0"),
            ("shape.2.material.distribution", r#""beckmann""#),
            ("shape.2.inside.ior", "1.5046"),
            ("shape.2.inside.medium.phase.g", "0.8"),
            ("shape.2.outside", r#"{ ior = 1.000277, medium = "vacuum" }"#),
        ],
    );
    let diagonal: f64 = at(&scene, "camera.fov").unwrap().read().unwrap();
    let across = 2.0 * (0.8 * (0.5 * diagonal).to_radians().tan()).atan().to_degrees();
    approx::assert_relative_eq!(across, 38.18484, epsilon = 1e-4);
}

#[test]
fn parameters_come_from_defaults_and_overrides() {
    let body = "<default name='d' value='9'/><default name='depth' value='6'/><default name='depth' value='7'/>
        <integrator type='moment'><integrator type='$tracer'><integer name='max_depth' value='$depth'/></integrator></integrator>";
    let depth = |settings| load_with(body, settings, Lacking::Refuse);
    assert_holds(&depth(&["tracer=path"]).unwrap(), &[("max_depth", "5")]);
    assert_holds(
        &depth(&["tracer=path", "depth=2", "film.width=3"]).unwrap(),
        &[("max_depth", "1"), ("film.width", "3")],
    );
    assert_fails(depth(&[]), &["a.xml:2", "--set tracer=VALUE"]);
    assert_fails(depth(&["tracer=path", "dpeth=2"]), &["did you mean `depth`"]);
}

#[test]
fn transforms_apply_in_order_and_instances_compose() {
    let scene = load(
        "<shape type='instance'><ref id='g'/><transform name='to_world'><translate value='10'/></transform></shape>
        <shape type='shapegroup' id='g'><shape type='rectangle'><transform name='to_world'>
        <scale x='2'/><rotate z='1' angle='90'/><translate value='0, 0 3'/></transform></shape></shape>",
    )
    .unwrap();
    let Transform(to_world) = at(&scene, "shape.0.transform").unwrap().read().unwrap();
    assert!(to_world.transform_point3(DVec3::X).abs_diff_eq(DVec3::new(10.0, 12.0, 13.0), 1e-12));
    assert!(at(&scene, "shape.1").is_none());
}

#[test]
fn a_merge_hands_on_instances_and_whatever_else_it_holds() {
    let scene = load(
        "<shape type='merge'><bsdf type='null' id='unused'/><emitter type='constant'/><shape type='cube'/>
        <shape type='shapegroup' id='g'><shape type='disk'/></shape>
        <shape type='merge'><shape type='instance'><ref id='g'/></shape></shape></shape>",
    )
    .unwrap();
    assert_holds(
        &scene,
        &[
            ("shape.0.type", r#""box""#),
            ("shape.1.type", r#""disk""#),
            ("shape.2", ""),
            ("light.0.radiance", "1.0"),
        ],
    );
}

#[test]
fn everything_lacking_is_listed_at_once_or_replaced() {
    let body = "<shape type='sphere'><bsdf type='hair'/></shape>\n<shape type='sdfgrid'/>\n<shape type='sdfgrid'/>
        <sensor type='perspective'><film type='hdrfilm'><rfilter type='lanczos'/></film></sensor>";
    let places = [
        "a.xml:1: bsdf `hair`",
        "a.xml:2: shape `sdfgrid`",
        "also at line 3",
        "a.xml:4: rfilter `lanczos`",
    ];
    assert_fails(load(body), &places);
    let scene = load_with(body, &[], Lacking::Approximate).unwrap();
    assert!(places.iter().all(|place| scene.notes.concat().contains(place)), "{:?}", scene.notes);
    assert_holds(&scene, &[("film.filter.type", r#""tent""#), ("shape.1", "")]);
}

#[test]
fn mistakes_are_named_with_their_line() {
    let doubling: String = (0..40)
        .map(|at| format!("<default name='v{}_' value='$v{at}_$v{at}_'/>", at + 1))
        .collect();
    for (body, expected) in [
        ("<shape type='shpere'/>", "did you mean `sphere`"),
        ("<shape type='sphere'><float name='raduis' value='1'/></shape>", "did you mean `radius`"),
        (
            "<shape type='sphere'><float name='radius' value='nan'/></shape>",
            "expected a finite number",
        ),
        ("<shape type='sphere'><string name='radius' value='1'/></shape>", "must be one number"),
        ("<shape type='sphere'><flaot name='radius' value='1'/></shape>", "did you mean `float`"),
        (
            "<bsdf type='null' id='glass'/><shape type='cube'><ref id='glas'/></shape>",
            "did you mean `glass`",
        ),
        (
            "<shape type='cube'><bsdf type='twosided' id='a'><ref id='a'/></bsdf></shape>",
            "refers to itself",
        ),
        (
            "<shape type='cube'><bsdf type='conductor'><string name='material' value='au'/></bsdf></shape>",
            "did you mean `Au`",
        ),
        (
            "<shape type='shapegroup' id='g'><shape type='instance'><ref id='g'/></shape></shape><shape type='instance'><ref id='g'/></shape>",
            "cannot be inside",
        ),
        ("<include filename='a.xml'/>", "cycle"),
        ("<shape type='cube'>", "not valid XML"),
        (
            &format!("{}{}", "<bsdf type='mask'>".repeat(50_000), "</bsdf>".repeat(50_000)),
            "levels of nesting",
        ),
        (&format!("<default name='v0_' value='1'/>{doubling}"), "repeated text"),
    ] {
        assert_fails(load(&format!("\n{body}")), &["a.xml:2: ", expected]);
    }
}

#[test]
fn references_cannot_multiply() {
    let step = |at: u32| {
        format!(
            "<phase type='blendphase' id='p{}'><ref id='p{at}'/><ref id='p{at}'/></phase>",
            at + 1
        )
    };
    let phases: String = (0..50).map(step).collect();
    let medium = "<shape type='cube'><medium type='homogeneous' name='interior'><ref id='p50'/></medium></shape>";
    assert_fails(
        load(&format!("<phase type='hg' id='p0'/>{phases}{medium}")),
        &["`blendphase` is not supported"],
    );
    let merged =
        load("<shape type='merge' id='m'><shape type='cube'/></shape><ref id='m'/><ref id='m'/>");
    assert!(at(&merged.unwrap(), "shape.1").is_none());
}
