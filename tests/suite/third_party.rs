//! Public files that the project does not hold. These tests need the folder `../shared`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use approx::assert_relative_eq;
use frazil::Registry;
use frazil::image::{Encoding, Image};
use frazil::math::Rgb;
use frazil::render::{Budget, Render, Setup};
use frazil::scene::Scene;
use statrs::statistics::Statistics;

use crate::workspace::{Workspace, block_difference};

fn shared(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(name)
}

fn build(file: &Path, settings: &[&str]) -> Scene {
    let settings: Vec<_> = settings.iter().map(|setting| setting.parse().unwrap()).collect();
    Scene::build(&frazil::format::load(file, &settings).unwrap().root, &Registry::builtin())
        .unwrap()
}

fn trace(scene: &Scene, samples: u32, seed: u64) -> Image {
    let setup = Setup::from_toml("'path'", &Registry::builtin()).unwrap();
    Render::new(scene, &setup, seed).unwrap().finish(Budget::Samples(samples))
}

#[test]
#[ignore = "needs ../shared"]
fn meshes_and_images_hold_what_other_readers_find() {
    let folder = shared("assets/formats");
    let mut table =
        csv::ReaderBuilder::new().delimiter(b'\t').from_path(folder.join("expected.tsv")).unwrap();
    let rows = table.deserialize::<HashMap<String, String>>().map(Result::unwrap);
    for row in rows.filter(|row| row["kind"] != "volume") {
        let output = Workspace::with(&[])
            .command("info --json")
            .current_dir(&folder)
            .arg(&row["file"])
            .output()
            .unwrap();
        if row["notes"].contains("subsampled chroma") {
            assert!(String::from_utf8_lossy(&output.stderr).contains("luminance-chroma"));
            continue;
        }
        let info: serde_json::Value = serde_json::from_slice(&output.stdout).expect(&row["file"]);
        let (bounds, mean) = (&info["bounds"], &info["mean"]);
        let found = [
            ("triangles", &info["triangles"]),
            ("min", &bounds[0]),
            ("max", &bounds[1]),
            ("width", &info["width"]),
            ("height", &info["height"]),
            ("mean", mean),
        ];
        for (column, found) in found {
            for (at, expected) in row[column].split_whitespace().enumerate() {
                let found = found.get(at).unwrap_or(found).as_f64().unwrap();
                assert_relative_eq!(
                    found,
                    expected.parse().unwrap(),
                    epsilon = 1e-6,
                    max_relative = 1e-5
                );
            }
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn media_agree_with_mitsubas_own_references() {
    const SAMPLES: u32 = 128;
    let folder = shared("assets/scenes/mitsuba/participating-media");
    let scenes = std::fs::read_dir(&folder)
        .unwrap()
        .flatten()
        .filter_map(|file| file.file_name().into_string().ok());
    for name in scenes.filter(|name| name.ends_with(".xml")) {
        let stem = name.rsplit_once('_').unwrap().0;
        let read = || {
            Image::read(&folder.join(format!("refs/{stem}_ref_rgb.exr")), Encoding::Color).unwrap()
        };
        let [first, second] =
            [0, 1].map(|seed| trace(&build(&folder.join(&name), &[]), SAMPLES / 2, seed));
        let blend = |of: fn(Rgb, Rgb) -> Rgb| {
            Image::from_fn(first.width, first.height, |x, y| of(first.get(x, y), second.get(x, y)))
        };
        let (image, variance, reference) =
            (blend(|a, b| (a + b) / 2.0), blend(|a, b| (a - b) * (a - b) / 4.0), read());
        // Each quarter by itself, so that a mirrored image fails.
        for (channel, quarter) in
            (0..3).flat_map(|channel| (0..4).map(move |quarter| (channel, quarter)))
        {
            let (width, height) = (image.width, image.height);
            let sum = |image: &Image| {
                let inside = (0..width * height).filter(|pixel| {
                    2 * (pixel % width) / width + 2 * (2 * (pixel / width) / height) == quarter
                });
                inside.map(|pixel| f64::from(image.pixels[pixel][channel])).sum::<f64>()
            };
            // The references have far more samples, but their files of variances are partly negative.
            let score = (sum(&image) - sum(&reference)) / sum(&variance).sqrt();
            assert!(
                score.abs() < 4.0,
                "{name}: channel {channel} of quarter {quarter} is {score:.1} standard errors off"
            );
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn pbrt_scenes_agree_with_their_mitsuba_twins() {
    let yardstick = ["box", "dragon", "cloud", "milk"].map(|name| {
        [format!("yardstick/{name}/scene.pbrt"), format!("yardstick/{name}/scene.xml")]
    });
    // The other pairs differ, as in the tint of `veach-mis`'s plates.
    let cornell = [
        "assets/scenes/pbrt/cornell-box/scene-v4.pbrt",
        "assets/scenes/mitsuba/cornell-box/scene.xml",
    ];
    for twins in yardstick.into_iter().chain([cornell.map(str::to_owned)]) {
        let [pbrt, mitsuba] = twins
            .each_ref()
            .map(|file| trace(&build(&shared(file), &["film.width=32", "film.height=32"]), 512, 0));
        let difference = block_difference(&pbrt, &mitsuba, 2);
        assert!(difference < 0.03, "{twins:?}: {difference}");
    }
}

/// Renders the scene of its first argument at the given size, once for each seed.
const MITSUBA: &str = "import sys, mitsuba as mi
mi.set_variant('scalar_rgb')
scene, (width, height, samples, seeds) = mi.load_file(sys.argv[1]), map(int, sys.argv[2:])
sensor = mi.traverse(scene.sensors()[0])
sensor['film.size'] = mi.ScalarVector2u(width, height)
sensor.update()
for seed in range(seeds):
    mi.Bitmap(mi.render(scene, spp=samples, seed=seed)).write(f'{seed}.exr')";

#[test]
#[ignore = "needs ../shared, and Mitsuba 3 in the Python named by MITSUBA_PYTHON"]
fn scenes_agree_with_mitsuba_itself() {
    const SEEDS: u32 = 32;
    // Of 120 scores with at least 31 degrees of freedom, one is past this in fewer than 1 run of 300.
    const MOST: f64 = 5.0;
    // Mitsuba is too noisy on `volumetric-caustic` to tell anything.
    for (name, [width, height, samples]) in [
        ("matpreview/matpreview.xml", [64, 48, 32]),
        ("veach-mis/scene.xml", [64, 36, 96]),
        ("veach-bidir/scene.xml", [48, 48, 64]),
        ("cornell-box/scene.xml", [48, 48, 16]),
    ] {
        let (file, workspace) =
            (shared(&format!("assets/scenes/mitsuba/{name}")), Workspace::with(&[]));
        let mut python = std::process::Command::new(std::env::var("MITSUBA_PYTHON").unwrap());
        python.current_dir(workspace.path("")).args(["-c", MITSUBA]).arg(&file);
        assert!(
            python
                .args([width, height, samples, SEEDS].map(|number| number.to_string()))
                .status()
                .unwrap()
                .success()
        );
        let read =
            |seed| Image::read(&workspace.path(&format!("{seed}.exr")), Encoding::Color).unwrap();
        let scene =
            build(&file, &[&format!("film.width={width}"), &format!("film.height={height}")]);
        let theirs: Vec<_> = (0..SEEDS).map(read).collect();
        let ours: Vec<_> = (0..SEEDS).map(|seed| trace(&scene, samples, seed.into())).collect();

        // Nine blocks, and then the whole. At the film's rim the two filters see different things.
        let [across, down] = [width, height].map(|size| {
            let edge = move |third| (2 + (size - 4) * third / 3) as usize;
            [edge(0)..edge(1), edge(1)..edge(2), edge(2)..edge(3), edge(0)..edge(3)]
        });
        let blocks = (0..9).map(|block| (block % 3, block / 3)).chain([(3, 3)]);
        for ((column, row), channel) in
            blocks.flat_map(|block| (0..3).map(move |channel| (block, channel)))
        {
            let sum = |image: &Image| -> f64 {
                let places =
                    down[row].clone().flat_map(|y| across[column].clone().map(move |x| (x, y)));
                places.map(|(x, y)| f64::from(image.get(x, y)[channel])).sum()
            };
            let [ours, theirs] =
                [&ours, &theirs].map(|images| images.iter().map(sum).collect::<Vec<_>>());
            let error = (((&ours).variance() + (&theirs).variance()) / f64::from(SEEDS)).sqrt();
            let (ours, theirs) = (ours.mean(), theirs.mean());
            let place = format!(
                "{name}, block ({column}, {row}), channel {channel}: {ours} and {theirs} ± {error}"
            );
            assert!((ours - theirs).abs() <= MOST * error, "{place}");
            assert!(row < 3 || error < 0.02 * theirs, "too noisy to tell: {place}");
        }
    }
}
