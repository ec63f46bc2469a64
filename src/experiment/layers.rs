//! An estimator's image taken apart, by the depth of its paths and by the technique that found them.
//!
//! A layer is the difference of two renders with one seed, so it needs nothing of the estimator, and
//! the layers of each kind add up to the image. Every render's estimator is started on the unmodified scene, so
//! a pilot or a photon survey makes the same decisions in all of them.

use std::sync::{Arc, Mutex, PoisonError};

use super::record::Saved;
use crate::error::{Error, Result};
use crate::image::Image;
use crate::integrator::{Estimator, Integrator};
use crate::render::{Budget, Render, Setup};
use crate::scene::Scene;
use crate::walk::{Stage, Technique};

/// Paths that scatter this often or more share a layer.
const DEEP: u32 = 4;
/// How many renders the layers take.
pub const RENDERS: usize = 1 + DEEP as usize + Technique::ALL.len();

/// The stored file of the layers with this key.
pub fn name(key: &str) -> String {
    format!("layers/{key}")
}

/// An integrator that returns an estimator which has already been started.
struct StartedIntegrator(Mutex<Option<Box<dyn Estimator>>>);

impl Integrator for StartedIntegrator {
    fn start(&self, _stage: &Stage) -> Result<Box<dyn Estimator>> {
        let estimator = self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
        estimator.ok_or_else(|| Error::new("the estimator of a report layer was started twice"))
    }
}

/// A copy of `setup` for one render, whose estimator is started on `scene` as it is now.
fn start_estimator(scene: &Scene, setup: &Setup) -> Result<Setup> {
    let estimator = setup.integrator.start(&Stage::new(scene, &setup.parts))?;
    let mut started = setup.clone();
    started.integrator = Arc::new(StartedIntegrator(Mutex::new(Some(estimator))));
    Ok(started)
}

/// The names and images of the layers that hold any light.
pub fn render(
    mut scene: Scene,
    setup: &Setup,
    seed: u64,
    budget: Budget,
) -> Result<Saved<Vec<String>>> {
    let mut first = Render::new(&scene, setup, seed)?;
    let (whole, budget) = (first.finish(budget), Budget::Samples(first.samples()));
    drop(first);
    let render = |scene: &Scene, setup: &Setup| {
        Render::new(scene, setup, seed).map(|mut it| it.finish(budget))
    };
    let less =
        |a: &Image, b: &Image| Image::from_fn(a.width, a.height, |x, y| a.get(x, y) - b.get(x, y));

    let (mut techniques, mut other) = (Vec::new(), whole.clone());
    for technique in Technique::ALL {
        let mut muted = start_estimator(&scene, setup)?;
        muted.parts.muted = Some(technique);
        let layer = less(&whole, &render(&scene, &muted)?);
        other = less(&other, &layer);
        techniques.push((technique.name().to_owned(), layer));
    }
    techniques.push(("other techniques".to_owned(), other));

    let (mut layers, mut shallower, limit) = (Vec::new(), less(&whole, &whole), scene.max_depth);
    for depth in 0..DEEP {
        let started = start_estimator(&scene, setup)?;
        scene.max_depth = depth.min(limit);
        let image = render(&scene, &started)?;
        scene.max_depth = limit;
        layers.push((format!("depth {depth}"), less(&image, &shallower)));
        shallower = image;
    }
    layers.push((format!("depth {DEEP} and more"), less(&whole, &shallower)));

    // What is left of an empty layer is rounding.
    let size = |image: &Image| {
        image.pixels.as_flattened().iter().map(|value| f64::from(value.abs())).sum::<f64>()
    };
    let lit =
        layers.into_iter().chain(techniques).filter(|(_, layer)| size(layer) > 1e-6 * size(&whole));
    let (record, images) = lit.unzip();
    Ok(Saved { record, images, extra: Vec::new() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Registry;

    /// Records the depth limit and the muted technique with which each estimator is started.
    struct RecordingIntegrator {
        inner: Arc<dyn Integrator>,
        starts: Mutex<Vec<(u32, Option<Technique>)>>,
    }

    impl Integrator for RecordingIntegrator {
        fn start(&self, stage: &Stage) -> Result<Box<dyn Estimator>> {
            self.starts.lock().unwrap().push((stage.scene.max_depth, stage.parts.muted));
            self.inner.start(stage)
        }
    }

    #[test]
    fn every_estimator_is_started_on_the_unmodified_scene() {
        let registry = Registry::builtin();
        let scene = "max_depth = 9
            film = { width = 4, height = 4 }
            light = [{ type = 'point' }]
            shape = [{ type = 'sphere', radius = 20 }]";
        let scene = Scene::from_toml(scene, &registry).unwrap();
        let mut setup = Setup::from_toml("'auto'", &registry).unwrap();
        let recorder =
            Arc::new(RecordingIntegrator { inner: setup.integrator, starts: Mutex::default() });
        setup.integrator = recorder.clone();
        let layers = render(scene, &setup, 0, Budget::Samples(4)).unwrap();
        assert_eq!(*recorder.starts.lock().unwrap(), [(9, None); RENDERS]);
        assert_eq!(layers.record[..3], ["depth 1", "depth 2", "depth 3"]);
    }
}
