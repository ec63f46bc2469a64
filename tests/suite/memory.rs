//! A film that does not fit in memory is refused with a message.

use std::process::Command;

use crate::workspace::Workspace;

/// Runs frazil under a `ulimit`. Returns whether it succeeded, and fails the test unless any failure was a refusal.
fn fits(workspace: &Workspace, ulimit: &str, arguments: &str) -> bool {
    let script = format!("ulimit {ulimit}; exec \"$0\" {arguments} --threads 2");
    let mut shell = Command::new("sh");
    shell.current_dir(workspace.path("")).args(["-c", &script, env!("CARGO_BIN_EXE_frazil")]);
    let output = shell.output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    let is_refusal = stderr.contains("pixels needs about") && stderr.contains(&ulimit[..2]);
    assert!(
        output.status.success() || output.status.code() == Some(1) && is_refusal,
        "{script}: {stderr}"
    );
    output.status.success()
}

#[test]
fn every_command_refuses_a_film_beyond_the_limit() {
    let workspace = Workspace::with(&[
        ("a.toml", "film = { width = 8192, height = 8192 }"),
        ("race.toml", "scenes = ['a.toml']\nbudget = '1spp'\nestimator = [{ type = 'path' }]"),
    ]);
    for arguments in ["render a.toml", "trace a.toml --pixel 0,0", "run race.toml"] {
        assert!(
            !fits(&workspace, "-v 2000000", arguments)
                && !fits(&workspace, "-d 2000000", arguments)
        );
    }
    assert!(!workspace.path("results").exists());
}

/// Lowers the film's size until it is accepted, where an estimate that is too small would abort.
#[test]
fn the_largest_film_that_is_accepted_renders() {
    let workspace = Workspace::with(&[("a.toml", "light = [{ type = 'constant' }]")]);
    let [plain, filtered, adaptive] = [
        "--spp 1",
        "--spp 1 --set film.filter=gaussian",
        "--spp 13 --set integrator.allocator=adaptive",
    ]
    .map(|options| {
        let render = |height: &u32| {
            let size = format!("--set film.width=1000 --set film.height={height}");
            fits(
                &workspace,
                "-v 700000",
                &format!("render a.toml --integrator path {size} {options}"),
            )
        };
        let heights = std::iter::successors(Some(6000), |height| Some(height * 9 / 10));
        heights.take(30).find(render).unwrap()
    });
    assert!(plain < 6000 && filtered < plain && adaptive < plain, "{plain} {filtered} {adaptive}");
}
