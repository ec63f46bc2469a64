//! How the time to read and build a scene grows with what it holds, in each format.

use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use frazil::{Registry, Scene};

/// Each file's name, its start, the text that is repeated with `@` as a number from 0 to 1, and its end.
const SCENES: [[&str; 4]; 9] = [
    ["shapes.toml", "", "[[shape]]\ntype = 'sphere'\ncenter = [@, 0, 0]\nradius = 1e-5\n", ""],
    ["materials.toml", "", "[materials.'@']\ntype = 'plastic'\nreflectance = @\n", ""],
    ["metals.toml", "", "[materials.'@']\ntype = 'rough-conductor'\nreflectance = @\n", ""],
    ["textures.toml", "", "[textures.'@']\ntype = 'add'\nfirst = @\nsecond = 'checker'\n", ""],
    ["media.toml", "", "[media.'@']\ntype = 'bubbly-ice'\nper_cm3 = @\n", ""],
    ["lights.toml", "", "[[light]]\ntype = 'point'\nposition = [@, 0, 0]\n", ""],
    [
        "instances.toml",
        "[[shape]]\ntype = 'box'\ninstances = [",
        "{ translate = [@, 0, 0] },\n",
        "]",
    ],
    [
        "shapes.xml",
        "<scene version='3.0.0'><sensor type='perspective'/>",
        "<shape type='sphere'><point name='center' x='@'/><float name='radius' value='1e-5'/></shape>\n",
        "</scene>",
    ],
    [
        "shapes.pbrt",
        "WorldBegin\n",
        "AttributeBegin Translate @ 0 0 Shape \"sphere\" \"float radius\" 1e-5 AttributeEnd\n",
        "",
    ],
];

fn building(criterion: &mut Criterion) {
    let (folder, registry) = (tempfile::tempdir().unwrap(), Registry::builtin());
    let mut group = criterion.benchmark_group("building");
    group.sampling_mode(SamplingMode::Flat);
    for [name, start, item, end] in SCENES {
        for count in [1, 100, 10_000] {
            let number = |index: u32| (f64::from(index) / f64::from(count)).to_string();
            let items: String =
                (1..=count).map(|index| item.replace('@', &number(index))).collect();
            let path = folder.path().join(name);
            std::fs::write(&path, [start, &items, end].concat()).unwrap();
            group.throughput(Throughput::Elements(count.into()));
            group.bench_function(format!("{name}/{count}"), |bencher| {
                bencher.iter(|| {
                    Scene::build(&frazil::format::load(&path, &[]).unwrap().root, &registry)
                        .unwrap()
                })
            });
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(1)).measurement_time(Duration::from_millis(100)).nresamples(2000);
    targets = building
}
criterion_main!(benches);
