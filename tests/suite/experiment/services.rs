//! Tests against other programs. `.ci/services` installs and starts those, and runs these.

use std::process::Stdio;

use super::*;

#[test]
#[ignore = "needs Slurm"]
fn slurm_survives_a_kill_and_a_cancelled_task_and_matches_a_local_run() {
    let experiment =
        format!("{HOSTILE}slurm = {{ cores = 1, shards = 3, partition = 'main', time = '5' }}");
    let (local, cluster) = (Lab::new(&experiment), Lab::new(&experiment));
    succeeds(local.runner().arg("--threads=1"));

    // The first call is killed with its arrays in the queue, and then a shard is cancelled.
    let mut first = cluster.runner().arg("--slurm").stderr(Stdio::piped()).spawn().unwrap();
    let remarks = std::io::BufRead::lines(std::io::BufReader::new(first.stderr.take().unwrap()));
    let arrays: Vec<_> = remarks.map(Result::unwrap).take(6).collect();
    first.kill().and_then(|()| first.wait()).unwrap();
    let sizes = arrays.iter().map(|line| line.split(' ').nth(4).unwrap()).collect::<Vec<_>>();
    assert_eq!(sizes, ["4", "2", "2", "4", "4", "4"], "{arrays:?}");
    succeeds(Command::new("scancel").arg(format!("{}_1", arrays[1].split(' ').nth(2).unwrap())));

    // The second waits, finds the loss, and loses the same shard once more.
    let mut second = cluster
        .runner()
        .arg("--slurm")
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut remarks =
        std::io::BufRead::lines(std::io::BufReader::new(second.stderr.take().unwrap()))
            .map(Result::unwrap);
    let [_shard, merge] = [(); 2].map(|()| remarks.next().unwrap());
    succeeds(Command::new("scancel").arg(merge.split(' ').nth(2).unwrap()));
    mentions(&remarks.collect::<String>(), &["2 tasks were lost"]);
    assert!(second.wait().unwrap().success());

    for name in ["1-b", "2-1-1"].map(|entry| format!("out/images/1-touch-run-{entry}.exr")) {
        assert!(
            std::fs::read(local.path(&name)).unwrap()
                == std::fs::read(cluster.path(&name)).unwrap()
        );
    }
    approx::assert_relative_eq!(&local.errors()[..], &cluster.errors()[..], max_relative = 1e-4);
    assert_eq!(cluster.stored("references").len(), 2);
    assert!(!cluster.path("run").exists());
}

#[test]
#[ignore = "needs Slurm"]
fn slurm_says_why_it_gives_up() {
    let lab = Lab::new(&format!(
        "{EXPERIMENT}slurm = {{ cores = 1, shards = 1, retries = 0, partition = 'none' }}"
    ));
    mentions(&fails(lab.runner().arg("--slurm")), &["invalid partition"]);

    // Tasks that start in another folder cannot find the experiment's scene.
    lab.edit("race.toml", "partition = 'none'", "options = ['--chdir=out']");
    lab.edit("race.toml", "repeats = 3", "repeats = 1");
    mentions(&fails(lab.runner().arg("--slurm")), &[".log", "failed 1 times", "ball.toml"]);
}

#[test]
#[ignore = "needs the right to mount a small file system"]
fn a_full_disk_loses_nothing() {
    let (calm, lab) = (Lab::new(EXPERIMENT), Lab::new(EXPERIMENT));
    calm.run();
    // The disk is private to this script. It grows after each failure, and the results are copied off it.
    let script = r#"
        mkdir disk && mount -t tmpfs -o size=8k none disk || exit
        for size in $(seq 24 32 4000); do
            "$0" run race.toml --output disk && exec cp -r disk out
            mount -o remount,size=${size}k disk
        done"#;
    let printed = succeeds(
        &mut lab.command("unshare", &["--mount", "sh", "-c", script, env!("CARGO_BIN_EXE_frazil")]),
    );
    let errors: Vec<_> = printed.lines().filter(|line| line.starts_with("error")).collect();
    assert!(
        errors.len() > 8 && errors.iter().all(|line| line.contains("No space left")),
        "{printed}"
    );
    assert_eq!(calm.errors(), lab.errors());
}

#[test]
#[ignore = "needs Mitsuba 3 in the Python named by MITSUBA_PYTHON"]
fn mitsuba_enters_a_race_and_agrees() {
    let python = std::env::var("MITSUBA_PYTHON").unwrap();
    let lab = Lab::new(&format!(
        r#"scenes = [{{ file = "ball.xml", set.light = 2 }}]
        budget.sweep = ["16spp", "40ms"]
        repeats = 3
        reference.budget = "4096spp"
        estimator = [{{ type = "path" }}, {{ type = "mitsuba", python = "{python}", label = "Mitsuba" }}]"#
    ));
    // The moments are further channels, which must not be taken for the picture.
    lab.write(
        "ball.xml",
        r#"<scene version="3.0.0"><default name="light" value="1"/>
        <integrator type="moment"><integrator type="path"/></integrator>
        <sensor type="perspective"><float name="fov" value="40"/>
        <transform name="to_world"><lookat origin="1,2,5" target="0,0,0" up="0,1,0"/></transform>
        <film type="hdrfilm"><integer name="width" value="24"/><integer name="height" value="16"/><rfilter type="box"/></film>
        </sensor><shape type="sphere"/><shape type="obj"><string name="filename" value="floor.obj"/></shape>
        <emitter type="constant"><rgb name="radiance" value="$light"/></emitter></scene>"#,
    );
    assert_eq!([lab.run(), lab.run()], [(12, 2), (0, 0)]);
    for race in lab.results()["races"].as_array().unwrap() {
        let score = &race["regions"][0]["scores"][1];
        assert_eq!(score["standing"], "converging");
        approx::assert_relative_eq!(
            score["brightness"]["value"].as_f64().unwrap(),
            1.0,
            epsilon = 0.02
        );
        mentions(
            race["entries"][1]["jobs"][0]["machine"]["version"].as_str().unwrap(),
            &["Mitsuba 3"],
        );
    }
    lab.edit("race.toml", "label", "variant = 'none', label");
    mentions(&fails(&mut lab.runner()), &["race.toml:5", "variant"]);
}

/// The Mitsuba regression case, in which `python3` is the interpreter that has Mitsuba.
fn create_mitsuba_race() -> Lab {
    let lab = Lab::with_regression("mitsuba-race");
    let python = std::env::var("MITSUBA_PYTHON").unwrap();
    lab.write_script("bin/python3", &format!("#!/bin/sh\nexec '{python}' \"$@\"\n"));
    lab
}

#[test]
#[ignore = "needs Mitsuba 3 in the Python named by MITSUBA_PYTHON"]
fn mitsuba_runs_on_one_thread_and_reports_the_samples_that_it_took() {
    let lab = create_mitsuba_race();
    let [rounded, exact] = ["race8.toml", "race16.toml"].map(|experiment| {
        succeeds(lab.run_with_mocks(experiment).arg("--threads=1"));
        assert_eq!(lab.results()["races"][0]["entries"][0]["samples"]["value"], 16.0);
        lab.errors()
    });
    assert_eq!(rounded, exact);
}

#[test]
#[ignore = "needs Mitsuba 3 in the Python named by MITSUBA_PYTHON"]
fn the_seed_of_a_mitsuba_sampler_leaves_the_repeats_independent() {
    let lab = create_mitsuba_race();
    let seeded = r#"<sampler type="$sampler"><integer name="seed" value="7"/></sampler>"#;
    lab.edit("scene.xml", r#"<sampler type="$sampler"/>"#, seeded);
    succeeds(&mut lab.run_with_mocks("race16.toml"));
    let score = &lab.results()["races"][0]["regions"][0]["scores"][0];
    assert!(score["variance"]["value"].as_f64().unwrap() > 0.0 && score["standing"] != "biased");
}

#[test]
#[ignore = "needs Slurm"]
fn slurm_ignores_squeue_variables_and_says_why_a_job_is_held() {
    let lab = Lab::new(
        "scenes = ['ball.toml']\nbudget = '4spp'\nrepeats = 1\nestimator = [{ type = 'path' }]
        slurm = { cores = 1, shards = 1, retries = 0, options = ['--hold'] }",
    );
    let mut command = lab.runner();
    command.arg("--slurm").envs([("SQUEUE_STATES", "COMPLETED"), ("SBATCH_WAIT", "1")]);
    let mut run = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut remarks = std::io::BufRead::lines(std::io::BufReader::new(run.stderr.take().unwrap()));
    let held =
        remarks.by_ref().map(Result::unwrap).find(|line| line.contains("JobHeldUser")).unwrap();
    let suggested_command = held.split('`').nth(1).unwrap();
    succeeds(Command::new("sh").args(["-c", suggested_command]));
    assert!(run.wait().unwrap().success());
}

#[test]
#[ignore = "needs pdflatex and pdftotext"]
fn figures_and_tables_compile_in_a_paper() {
    let lab = Lab::new(HOSTILE);
    lab.run();
    let inputs = files(&lab.path("out")).into_iter().filter_map(|file| {
        let name = file.strip_prefix(lab.path("")).unwrap().display().to_string();
        match file.extension()?.to_str()? {
            "tex" => Some(format!("\\resizebox{{\\linewidth}}{{!}}{{\\input{{{name}}}}}\n\n")),
            "pdf" => Some(format!("\\includegraphics[width=\\linewidth]{{{name}}}\n\n")),
            _ => None,
        }
    });
    let body: String = inputs.collect();
    lab.write("paper.tex", format!("\\documentclass{{article}}\\usepackage{{booktabs,graphicx}}\\begin{{document}}{body}\\end{{document}}"));
    succeeds(
        &mut lab.command("pdflatex", &["-interaction=nonstopmode", "-halt-on-error", "paper.tex"]),
    );
    mentions(
        &succeeds(&mut lab.command("pdftotext", &["paper.pdf", "-"])),
        &["<b>&_%", "=1+1", "efficiency"],
    );
    mentions(
        &succeeds(&mut lab.command("pdffonts", &["out/figures/1-touch-run-time.pdf"])),
        &["DejaVuSans", "yes"],
    );
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_answers_keys_and_clicks() {
    let lab = Lab::new(HOSTILE);
    lab.run();
    let script = format!("<script>{}</script></body>", include_str!("page.js"));
    lab.write("alone.html", lab.read("out/report.html").replace("</body>", &script));
    let mut chromium = lab.command(
        "chromium",
        &["--headless", "--disable-gpu", "--no-first-run", "--user-data-dir=profile"],
    );
    chromium.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]);
    if succeeds(Command::new("id").arg("-u")).trim() == "0" {
        chromium.arg("--no-sandbox");
    }

    let page = succeeds(chromium.args([
        "--virtual-time-budget=60000",
        "--window-size=1280,900",
        "--dump-dom",
        "alone.html",
    ]));
    assert_eq!(
        page.split("data-outcome=\"").nth(1).and_then(|rest| rest.split('"').next()),
        Some("passed")
    );
}

#[test]
#[ignore = "needs Mitsuba 3 in the Python named by MITSUBA_PYTHON"]
fn mitsuba_itself_renders_a_converted_scene_alike() {
    let workspace = crate::workspace::Workspace::with_samples();
    workspace.run("convert twin.toml converted.xml");
    let script = "import mitsuba as mi; mi.set_variant('scalar_rgb'); \
        mi.Bitmap(mi.render(mi.load_file('converted.xml'), spp=1024)).write('theirs.exr')";
    let mut python = std::process::Command::new(std::env::var("MITSUBA_PYTHON").unwrap());
    assert!(
        python.current_dir(workspace.path("")).args(["-c", script]).status().unwrap().success()
    );
    let theirs =
        frazil::image::Image::read(&workspace.path("theirs.exr"), Default::default()).unwrap();
    let difference =
        crate::workspace::block_difference(&theirs, &workspace.render("twin.toml --spp 512"), 4);
    assert!(difference < 0.03, "{difference}");
}
