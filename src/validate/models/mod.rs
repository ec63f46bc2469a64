//! Checks that call a model directly, with no render.

mod bsdf;
mod core;
mod free_flight;
mod light;
mod optics;
mod phase;
mod sampling;
mod surface;
mod texture;
mod walk;

use std::sync::Arc;

pub(super) use bsdf::TOLERANCE as ALBEDO_TOLERANCE;
pub(super) use surface::Incidence;

use super::task::{Subject, Task};
use crate::allocator::Allocator;
use crate::bsdf::Bsdf;
use crate::error::Result;
use crate::geometry::Placement;
use crate::image::filter::Filter;
use crate::light::Light;
use crate::light::selection::LightSelection;
use crate::medium::Medium;
use crate::phase::Phase;
use crate::plugin::{Kind, Registry};
use crate::render::Setup;
use crate::sampler::{Sampler, Stream};
use crate::scene::Scene;
use crate::texture::Texture;
use crate::walk::parts::{DistanceSampler, Heuristic, Roulette, Transmittance};
use crate::walk::{Context, Stage};

/// The checks for a model of this kind.
pub(super) fn tasks(subject: &Arc<Subject>) -> Vec<Task> {
    match subject.kind {
        <dyn Bsdf>::NAME => bsdf::tasks(subject),
        <dyn Phase>::NAME => phase::tasks(subject),
        <dyn Light>::NAME | Placement::NAME => light::tasks(subject),
        <dyn LightSelection>::NAME => light::selection(subject),
        <dyn Medium>::NAME | <dyn DistanceSampler>::NAME | <dyn Transmittance>::NAME => {
            free_flight::tasks(subject)
        }
        <dyn Roulette>::NAME => vec![walk::roulette(subject)],
        <dyn Sampler>::NAME => sampling::sampler(subject),
        <dyn Filter>::NAME => sampling::filter(subject),
        <dyn Heuristic>::NAME => sampling::heuristic(subject),
        <dyn Allocator>::NAME => sampling::allocator(subject),
        <dyn Texture>::NAME => texture::list_tasks(subject),
        _ => Vec::new(),
    }
}

/// The checks of what no one can replace, and of the answers that are known for particular models.
pub(super) fn fixed_tasks(registry: &Registry) -> Vec<Task> {
    [core::tasks(registry), walk::leaks(registry), optics::tasks(registry)]
        .into_iter()
        .flatten()
        .collect()
}

/// Runs `action` in the TOML `scene`, with the estimator's `parts` given as keys of an inline table.
fn in_scene<T>(
    subject: &Subject,
    scene: &str,
    parts: &str,
    stream: Stream,
    action: impl FnOnce(&mut Context) -> T,
) -> Result<T> {
    let scene = Scene::from_toml(scene, &subject.registry)?;
    let setup = Setup::from_toml(&format!("{{ {parts} }}"), &subject.registry)?;
    Ok(action(&mut Context::new(&Stage::new(&scene, &setup.parts), stream)))
}
