//! Damaged files are refused, or give a finite image or a plan. `PROPTEST_CASES` makes the search longer.

use frazil::Registry;
use frazil::experiment::{Experiment, Runner, Store};
use frazil::format::{Lacking, load_with};
use frazil::render::{Budget, Render, Setup};
use frazil::scene::Scene;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};

use crate::imports::{embedded_panels, glb, serialized, triangle};
use crate::workspace::Workspace;

const NUMBERS: &[&str] = &[
    "0",
    "-1",
    "1",
    "2",
    "0.5",
    "1e-30",
    "1e-9",
    "1e9",
    "3e38",
    "-3e38",
    "1e300",
    "nan",
    "4294967296",
    "180",
];
const WORDS: &[&str] = &[
    "",
    "\"",
    "[",
    "]",
    "$",
    "é",
    "sphere",
    "cube",
    "cylinder",
    "bilinearmesh",
    "disk",
    "null",
    "interface",
    "mask",
    "mix",
    "blendbsdf",
    "bumpmap",
    "plastic",
    "roughplastic",
    "thindielectric",
    "coateddiffuse",
    "principled",
    "heterogeneous",
    "uniformgrid",
    "checkerboard",
    "spot",
    "point",
    "distant",
    "orthographic",
    "thinlens",
    "gaussian",
    "tabphase",
    "spectrum",
    "blackbody",
    "merge",
    "wedge",
    "ramp",
];

#[derive(Clone, Debug)]
enum Damage {
    /// Replaces a number.
    Number(&'static str),
    /// Replaces a word.
    Word(&'static str),
    /// Moves a line.
    Move(Index),
    Delete,
    Truncate,
}

fn damage() -> impl Strategy<Value = Damage> {
    prop_oneof![
        8 => select(NUMBERS).prop_map(Damage::Number),
        4 => select(WORDS).prop_map(Damage::Word),
        2 => any::<Index>().prop_map(Damage::Move),
        3 => Just(Damage::Delete),
        1 => Just(Damage::Truncate),
    ]
}

fn damaged(text: &str, place: Index, damage: &Damage) -> String {
    let replace = |belongs: fn(char) -> bool, new: &str| {
        let old: Vec<&str> =
            text.split(|at| !belongs(at)).filter(|word| !word.is_empty()).collect();
        let Some(old) = old.get(place.index(old.len().max(1))) else { return String::new() };
        let start = old.as_ptr() as usize - text.as_ptr() as usize;
        [&text[..start], new, &text[start + old.len()..]].concat()
    };
    let mut lines: Vec<&str> = text.split('\n').collect();
    let line = place.index(lines.len());
    match damage {
        Damage::Number(number) => return replace(|at| at.is_ascii_digit() || at == '.', number),
        Damage::Word(word) => return replace(char::is_alphabetic, word),
        Damage::Truncate => return text.chars().take(place.index(text.len() + 1)).collect(),
        Damage::Delete => lines[line] = "",
        Damage::Move(to) => lines.insert(to.index(lines.len()), lines[line]),
    }
    lines.join("\n")
}

fn damaged_text(clean: String) -> impl Strategy<Value = String> {
    prop::collection::vec((any::<Index>(), damage()), 1..4).prop_map(move |damages| {
        damages.iter().fold(clean.clone(), |text, (place, damage)| damaged(&text, *place, damage))
    })
}

/// Bytes, or whole words with values at the edges of integers and floats, are replaced, and the end may be cut off.
fn damaged_bytes(clean: Vec<u8>) -> impl Strategy<Value = Vec<u8>> {
    let floats = [-1.0, 1e-40, 1e-30, 1e9, 3e38, -3e38, f32::INFINITY, f32::NAN].map(f32::to_bits);
    let words = [&floats[..], &[0, 1, 2, 3, 11, 12, 1 << 16, 1 << 27, 1 << 31, u32::MAX]].concat();
    let patch = prop_oneof![
        any::<u8>().prop_map(|byte| vec![byte]),
        select(words).prop_map(|word| word.to_le_bytes().to_vec()),
    ];
    // Half of the damage goes to the header.
    let patches =
        prop::collection::vec((any::<Index>(), select(vec![32, usize::MAX]), patch), 1..3);
    (patches, prop::option::weighted(0.1, any::<Index>())).prop_map(move |(patches, end)| {
        let mut bytes = clean.clone();
        for (place, reach, patch) in patches {
            let start = place.index(bytes.len().min(reach) / patch.len()) * patch.len();
            bytes[start..][..patch.len()].copy_from_slice(&patch);
        }
        bytes.truncate(end.map_or(usize::MAX, |end| end.index(clean.len())));
        bytes
    })
}

/// Writes many versions of `file`. `is_used` panics at a fault, and says whether the version was accepted.
fn search<T>(
    workspace: &Workspace,
    file: &str,
    versions: impl Strategy<Value = T>,
    is_used: impl Fn() -> bool,
) where
    T: AsRef<[u8]> + std::fmt::Debug,
{
    let used = std::cell::Cell::new(0);
    let mut runner = TestRunner::new(ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Default::default()
    });
    let result = runner.run(&versions, |version| {
        workspace.write(file, version);
        used.set(used.get() + u32::from(is_used()));
        Ok(())
    });
    if let Err(failure) = result {
        panic!("{file}: {failure}");
    }
    assert!(used.get() > 10, "{file}: too few damaged files get past the reader");
}

fn search_scene<T>(
    workspace: &Workspace,
    [file, scene]: [&str; 2],
    versions: impl Strategy<Value = T>,
) where
    T: AsRef<[u8]> + std::fmt::Debug,
{
    let registry = Registry::builtin();
    let setup = Setup::from_toml("'path'", &registry).unwrap();
    let small = ["film.width=4", "film.height=4"].map(|setting| setting.parse().unwrap());
    search(workspace, file, versions, || {
        let description = load_with(&workspace.path(scene), &small, Lacking::Approximate);
        let scene = description.and_then(|description| Scene::build(&description.root, &registry));
        let Ok(scene) = scene else { return false };
        let image = Render::new(&scene, &setup, 0).unwrap().finish(Budget::Samples(2));
        assert!(image.pixels.as_flattened().iter().all(|value| value.is_finite()));
        true
    });
}

#[test]
fn damaged_texts_are_refused_or_render() {
    for files in [
        ["twin.toml"; 2],
        ["twin.xml"; 2],
        ["twin.pbrt"; 2],
        ["panels.gltf"; 2],
        ["panels.obj"; 2],
        ["panels.mtl", "panels.obj"],
    ] {
        let workspace = Workspace::with_samples();
        let clean = std::fs::read_to_string(workspace.path(files[0])).unwrap();
        search_scene(&workspace, files, damaged_text(clean));
    }
}

#[test]
fn damaged_serialized_meshes_are_refused_or_render() {
    // The checksum stops nearly all damage to the packed bytes, so most is done before packing.
    let versions = prop_oneof![
        3 => damaged_bytes(triangle(1.0)).prop_map(|mesh| serialized(&mesh)),
        1 => damaged_bytes(serialized(&triangle(1.0)).repeat(2)),
    ];
    search_scene(&Workspace::with(&[]), ["a.serialized"; 2], versions);
}

#[test]
fn damaged_glb_files_are_refused_or_render() {
    let workspace = Workspace::with_samples();
    let (root, buffer) = embedded_panels(&workspace);
    let json = format!("{root:#}");
    let versions = prop_oneof![
        damaged_bytes(glb(&json, &buffer)),
        damaged_text(json.clone()).prop_map(|json| glb(&json, &buffer)),
        damaged_bytes(buffer.clone()).prop_map(|buffer| glb(&json, &buffer)),
    ];
    search_scene(&workspace, ["a.glb"; 2], versions);
}

#[test]
fn damaged_grids_and_float_maps_are_refused_or_render() {
    let scene = "camera = { from = [0.5, 0.5, 3], to = [0.5, 0.5, 0], fov = 20 }
        light = [{ type = 'environment', image = 'a.pfm' }]
        medium = { type = 'grid', sigma_t = { file = 'a.vol' }, albedo = 0.8 }";
    let values =
        [0.5, 2.0, 0.0, 1.0].repeat(6).into_iter().flat_map(f32::to_le_bytes).collect::<Vec<_>>();
    let header = [1, 2, 2, 2, 3, 0, 0, 0, 0, 0, 0].map(u32::to_le_bytes).concat();
    let files = [
        ("a.vol", [b"VOL\x03", &header[..], &values].concat()),
        ("a.pfm", [&b"PF\n4 2\n-1.0\n"[..], &values].concat()),
    ];
    for (file, clean) in &files {
        let workspace = Workspace::with(&[("a.toml", scene)]);
        files.iter().for_each(|(name, bytes)| workspace.write(name, bytes));
        search_scene(&workspace, [file, "a.toml"], damaged_bytes(clean.clone()));
    }
}

/// A damaged budget may be hours long, so the jobs are planned but not run.
#[test]
fn damaged_experiments_are_refused_or_planned() {
    let experiment = "title = 'A race'\nbudget = '4spp'\nrepeats = 3\nreference.budget = '0.5s'\nset.max_depth = 6
        [[scenes]]\nfile = 'twin.toml'\nregions.ball = { x = 4, y = 2, width = 12, height = 10 }
        [[estimator]]\ntype = 'path'\nsampler.sweep = ['independent', 'sobol']
        [[estimator]]\ntype = 'gather'\nrays = { sweep = [4, 16] }
        [[estimator]]\nlabel = 'adaptive'\ntype = 'path'\nallocator = { type = 'adaptive', pilot = 0.25 }
        [[estimator]]\ntype = 'photon'\nphotons = 1000\nnearest = 20";
    let (workspace, registry) = (Workspace::with_samples(), Registry::builtin());
    let store = Store::new(&workspace.path("results"));
    search(&workspace, "race.toml", damaged_text(experiment.into()), || {
        let runner = Experiment::read(&workspace.path("race.toml"))
            .and_then(|experiment| Runner::new(experiment, &store, &registry, 1));
        let Ok(Runner { plan, .. }) = runner else { return false };
        let tasks = plan.pending(&store);
        assert!(!tasks.is_empty() && tasks.into_iter().all(|task| !plan.describe(task).is_empty()));
        true
    });
}
