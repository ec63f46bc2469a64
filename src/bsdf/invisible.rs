//! A surface that is not there.

use std::sync::Arc;

use glam::Vec3A;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Bsdf, Lobes, Passage, Sample, Site};
use crate::Result;
use crate::math::Spectrum;
use crate::plugin::{Case, Claim, Plugin};
use crate::sampler::{Density, Stream};

/// The boundary of a medium with no surface of its own, such as a cloud. It takes the index around it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Invisible {}

impl Bsdf for Invisible {
    fn lobes(&self) -> Lobes {
        Lobes { passage: Passage::Invisible, ..Lobes::DELTA }
    }

    fn sample(&self, _at: &Site, prev: Vec3A, _stream: &mut Stream) -> Option<Sample> {
        Some(Sample { next: -prev, weight: Spectrum::ONE, density: Density::Delta(1.0) })
    }

    fn delta_lobes(&self, _at: &Site, prev: Vec3A, visit: &mut dyn FnMut(Vec3A, Spectrum)) {
        visit(-prev, Spectrum::ONE);
    }
}

impl Plugin for Invisible {
    type Kind = dyn Bsdf;
    const NAME: &'static str = "invisible";

    fn build(self) -> Result<Arc<dyn Bsdf>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[Claim::Lossless, Claim::Reciprocal])]
    }
}
