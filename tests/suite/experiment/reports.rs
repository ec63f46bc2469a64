//! What is written for people and papers.

use frazil::experiment::Store;
use frazil::experiment::record::Job;
use frazil::image::Image;
use frazil::math::Rgb;

use super::*;

#[test]
fn a_report_needs_only_the_store() {
    let lab = Lab::new(EXPERIMENT);
    lab.run();
    let page = lab.read("out/report.html");
    for name in ["ball.toml", "race.toml", "out/report.html"] {
        std::fs::remove_file(lab.path(name)).unwrap();
    }
    succeeds(&mut lab.frazil(&["report", "out", "--summary", "kept"]));
    assert!(lab.read("out/report.html") == page);
    assert_eq!(files(&lab.path("kept")).len(), 4);
    let links = page.split("<a href=\"").skip(1).filter_map(|rest| rest.split('"').next());
    for link in links.filter(|link| !link.starts_with('#')) {
        assert!(lab.path("out").join(link).is_file(), "{link}");
    }
    mentions(&fails(&mut lab.frazil(&["report", "kept"])), &["not the folder"]);
}

/// `format-1` was written by the first version, and is never to be made again. The MSE is NumPy's.
#[test]
fn results_of_format_1_still_open() {
    let lab = Lab::new("");
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/experiment/format-1");
    for file in files(&stored) {
        let copy = lab.path("out/frazil-store").join(file.strip_prefix(&stored).unwrap());
        std::fs::create_dir_all(copy.parent().unwrap())
            .and_then(|()| std::fs::copy(file, copy))
            .unwrap();
    }
    succeeds(&mut lab.frazil(&["report", "out"]));
    approx::assert_relative_eq!(lab.errors()[1], 2.10571e-03, max_relative = 1e-4);

    lab.edit("out/frazil-store/manifest", "\"format\":1", "\"format\":99");
    mentions(&fails(&mut lab.frazil(&["report", "out"])), &["newer frazil"]);
}

#[test]
fn labels_stay_text() {
    let lab = Lab::new(HOSTILE);
    assert!(!succeeds(&mut lab.runner()).contains('\u{7}'));
    let page = lab.read("out/report.html");
    assert!(
        page.contains("&lt;b&gt;&amp;_%")
            && !page.contains("<b>&_%")
            && !page.contains("<script>document")
    );
    mentions(&lab.read("out/results.csv"), &[",'=1+1,", ",<b>&_%,"]);
    mentions(&lab.read("out/summary.md"), &["| &lt;b&gt;&amp;\\_% |"]);
    mentions(
        &lab.read("out/tables/1-touch-run-ranking.tex"),
        &["{\\textless{}b\\textgreater{}\\&\\_\\%}"],
    );
    for file in files(&lab.path("out")) {
        let name = file.file_name().unwrap().to_str().unwrap();
        assert!(
            name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-.".contains(letter)),
            "{name}"
        );
        if name.ends_with(".svg") {
            let svg = std::fs::read_to_string(&file).unwrap();
            let document = roxmltree::Document::parse(&svg).unwrap();
            assert!(
                document
                    .descendants()
                    .any(|node| node.text().is_some_and(|text| text.trim().starts_with("<b>&_%")))
            );
        }
    }
}

#[test]
fn nans_and_other_processors_are_flagged() {
    let lab = Lab::new(EXPERIMENT);
    lab.run();
    let store = Store::new(&lab.path("out"));
    let name = format!("jobs/{}", store.manifest().unwrap().unwrap().races[0].entries[2].jobs[0]);
    let mut job: Job = store.read(&name).unwrap();
    job.images.last_mut().unwrap().pixels[7][1] = f32::NAN;
    job.record.machine.processor = "abacus".into();
    job.extra = (0..24 * 16).flat_map(|pixel| (pixel as f32).to_le_bytes()).collect();
    store.write(&name, &job).unwrap();
    let printed = succeeds(&mut lab.frazil(&["report", "out"]));
    mentions(&printed, &["sobol made 1 pixels that are NaN", "different processors", "abacus"]);
    mentions(&lab.read("out/report.html"), &["<option>samples a pixel</option>"]);
}

#[test]
fn compare_scores_two_files() {
    let lab = Lab::new("");
    let write = |name, values: &[f32]| {
        Image::from_fn(values.len(), 1, |x, _| Rgb::splat(values[x]))
            .write(&lab.path(name), &[])
            .unwrap();
    };
    write("image.exr", &[3.0, 1.0, f32::NAN]);
    write("truth.exr", &[2.0, 2.0, 1.0]);
    write("small.exr", &[1.0]);
    let printed =
        succeeds(&mut lab.frazil(&["compare", "image.exr", "truth.exr", "--json", "-o", "maps"]));
    let facts: Value = serde_json::from_str(&printed).unwrap();
    assert_eq!(
        ["mse", "mae", "non_finite_image"].map(|name| facts[name].as_f64().unwrap()),
        [1.0; 3]
    );
    assert_eq!(files(&lab.path("maps")).len(), 6);
    mentions(
        &fails(&mut lab.frazil(&["compare", "small.exr", "truth.exr"])),
        &["small.exr", "1 x 1", "3 x 1"],
    );
}
