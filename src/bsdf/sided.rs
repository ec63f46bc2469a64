//! Different materials on a surface's two sides.

use std::sync::Arc;

use glam::Vec3A;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Bsdf, Diffuse, Evaluation, Lobes, Passage, Sample, Site};
use crate::error::{Result, require};
use crate::math::Spectrum;
use crate::plugin::{Case, Claim, Model, Plugin};
use crate::sampler::Stream;

/// One opaque material on the front of a surface and another on its back.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sided {
    /// The material of the front, or outside.
    front: Model<dyn Bsdf>,
    /// The material of the back. Without one, the back is black.
    back: Option<Model<dyn Bsdf>>,
}

impl Sided {
    fn side(&self, at: &Site) -> Option<&Model<dyn Bsdf>> {
        if at.front { Some(&self.front) } else { self.back.as_ref() }
    }
}

impl Bsdf for Sided {
    fn lobes(&self) -> Lobes {
        self.back.iter().fold(self.front.lobes(), |lobes, back| lobes.union(back.lobes()))
    }

    fn shortcut(&self) -> Option<&'static str> {
        self.front.shortcut().or_else(|| self.back.as_ref()?.shortcut())
    }

    fn get_sides(&self) -> Option<[Arc<dyn Bsdf>; 2]> {
        Some([self.back.as_ref().map_or_else(Diffuse::black, Model::shared), self.front.shared()])
    }

    fn eval(&self, at: &Site, prev: Vec3A, next: Vec3A) -> Evaluation {
        self.side(at).map_or(Evaluation::ZERO, |side| side.eval(at, prev, next))
    }

    fn sample(&self, at: &Site, prev: Vec3A, stream: &mut Stream) -> Option<Sample> {
        self.side(at)?.sample(at, prev, stream)
    }

    fn delta_lobes(&self, at: &Site, prev: Vec3A, visit: &mut dyn FnMut(Vec3A, Spectrum)) {
        if let Some(side) = self.side(at) {
            side.delta_lobes(at, prev, visit);
        }
    }
}

impl Plugin for Sided {
    type Kind = dyn Bsdf;
    const NAME: &'static str = "sided";

    fn build(self) -> Result<Arc<dyn Bsdf>> {
        require(
            self.lobes().passage == Passage::Opaque,
            "both sides of a `sided` material must be opaque",
        )?;
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![
            Case::new(
                "front = { reflectance = 1 }, back = 'conductor'",
                &[Claim::Lossless, Claim::Reciprocal],
            ),
            Case::new("front = 'diffuse'", &[Claim::Reciprocal]),
        ]
    }
}
