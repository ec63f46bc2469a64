//! What an estimator learns must neither bias it nor make its variance infinite.

use frazil::stats::Moments;
use frazil::{Budget, Registry, Render, Scene, Setup};

use crate::workspace::Workspace;

/// On so small a film, going on along the same Sobol sequences would read 0.4% low.
#[test]
fn guiding_is_unbiased_on_a_small_film() {
    const EXACT: f64 = 0.466424;
    let registry = Registry::builtin();
    let scene = "film = { width = 8, height = 8 }
        camera = { type = 'orthographic', width = 0.035, from = [0, 0, 2], to = [0, 0, 0] }
        light = [{ type = 'constant' }]
        shape = [
          { type = 'sphere', interior = { ior = 1.31, medium.sigma_a = 0.5 } },
          { type = 'sphere', radius = 0.5, material.reflectance = 0.8 },
        ]";
    let scene = Scene::from_toml(scene, &registry).unwrap();
    let setup = Setup::from_toml("'guided'", &registry).unwrap();
    let mean =
        |seed| Render::new(&scene, &setup, seed).unwrap().finish(Budget::Samples(128)).mean()[0];
    let found = (0..200).map(mean).collect::<Moments>().estimate();
    assert!((found.value - EXACT).abs() < 5.0 * found.variance.sqrt(), "{found:?}");
}

#[test]
fn guiding_weights_do_not_compound_in_a_closed_furnace() {
    let workspace = Workspace::with_regression("transport/guided-cavity");
    for seed in 1..=8 {
        let arguments = format!("scene.xml --integrator guided --spp 512 --seed {seed}");
        approx::assert_relative_eq!(
            workspace.render(&arguments).mean()[0],
            10.0,
            max_relative = 0.02
        );
    }
}
