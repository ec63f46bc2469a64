//! What a walk works with, and what it leaves behind.

use std::cell::RefCell;

use glam::Vec2;
use serde::{Deserialize, Serialize};

use super::{Entry, Stage};
use crate::math::Spectrum;
use crate::sampler::Stream;
use crate::scene::Scene;

/// One thread's tools for tracing paths.
pub struct Context<'a> {
    /// The scene.
    pub scene: &'a Scene,
    /// The scene with the estimator's parts.
    pub stage: &'a Stage<'a>,
    /// The current sample's numbers.
    pub stream: Stream<'a>,
    /// The work done so far.
    pub work: Work,
    /// Light sent to any pixel. The film divides it by the number of light paths.
    pub splats: Vec<Splat>,
    /// Whether shadow rays go straight through all that refracts. That is a biased shortcut.
    pub straight_shadows: bool,
    /// A technique whose light is dropped: see [`Parts::muted`](super::parts::Parts::muted).
    pub muted: Option<Technique>,
    /// The pixel that the sample is for, row by row.
    pub pixel: u32,
    /// Where it lies from that pixel's centre.
    pub offset: Vec2,
    /// All that has happened, if a sample is being explained.
    pub path_log: Option<Box<RefCell<Vec<Entry>>>>,
}

impl<'a> Context<'a> {
    /// A context that draws its numbers from `stream`.
    pub fn new(stage: &'a Stage<'a>, stream: Stream<'a>) -> Self {
        Self {
            scene: stage.scene,
            stage,
            stream,
            work: Work::default(),
            splats: Vec::new(),
            straight_shadows: false,
            muted: stage.parts.muted,
            pixel: 0,
            offset: Vec2::ZERO,
            path_log: None,
        }
    }

    /// `light`, unless the `technique` that found it is muted. All light that a path gets goes through here.
    #[inline]
    pub fn add_contribution(&self, technique: Technique, light: Spectrum) -> Spectrum {
        self.note(|| Entry::Light { technique, light });
        if self.muted == Some(technique) { Spectrum::ZERO } else { light }
    }

    /// Runs `branch` once for each of `count` paths that split off here, each with numbers of its own.
    pub fn fork(&mut self, count: u32, mut branch: impl FnMut(&mut Self) -> Spectrum) -> Spectrum {
        let fork = self.stream.fork(count);
        let parent_stream = std::mem::replace(&mut self.stream, fork);
        let mut sum = Spectrum::ZERO;
        for _ in 0..count {
            sum += branch(self);
            self.stream.next_point();
        }
        self.stream = parent_stream;
        sum
    }
}

/// A way in which a path's two ends meet. A report can show the light of each as a layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Technique {
    /// A camera path runs into a light.
    Hit,
    /// A camera path samples a light.
    LightSample,
    /// A light path is joined to the camera.
    CameraSample,
    /// A camera path is joined to a light path.
    Joining,
    /// A camera path gathers photons.
    Photons,
    /// A camera path samples a light through refracting surfaces.
    Manifold,
}

impl Technique {
    /// Every technique.
    pub const ALL: [Self; 6] = [
        Self::Hit,
        Self::LightSample,
        Self::CameraSample,
        Self::Joining,
        Self::Photons,
        Self::Manifold,
    ];

    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hit => "hitting lights",
            Self::LightSample => "sampling lights",
            Self::CameraSample => "light tracing",
            Self::Joining => "joining paths",
            Self::Photons => "gathering photons",
            Self::Manifold => "sampling lights through glass",
        }
    }
}

/// A light path's contribution to one pixel.
#[derive(Clone, Copy, Debug)]
pub struct Splat {
    /// The pixel's index, row by row.
    pub pixel: u32,
    /// Where it lands from that pixel's centre.
    pub offset: Vec2,
    /// What the path adds to the mean of the image.
    pub value: [f32; 3],
}

/// Counts of work. Unlike times, they are the same on every run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Work {
    /// Paths started at the camera.
    pub camera_paths: u64,
    /// Paths started at lights.
    pub light_paths: u64,
    /// Rays traced to their nearest hit.
    pub rays: u64,
    /// Shadow rays.
    pub shadow_rays: u64,
    /// Scattering events in media.
    pub collisions: u64,
    /// Lookups of a varying medium's density.
    pub density_lookups: u64,
    /// Paths that roulette ended for their length alone, as it must end trapped ones. This adds no bias.
    pub aged_paths: u64,
    /// Samples that came out infinite or NaN, and were counted as black.
    pub invalid_samples: u64,
}

impl Work {
    /// The cost of starting a path, of a ray and of a shadow ray.
    pub(super) const PATH_COST: u32 = 4;
    pub(super) const RAY_COST: u32 = 6;
    pub(super) const SHADOW_RAY_COST: u32 = 4;

    /// All of it as one number, roughly in proportion to time. A density lookup counts 1.
    #[inline]
    pub fn cost(&self) -> u64 {
        u64::from(Self::PATH_COST) * (self.camera_paths + self.light_paths)
            + u64::from(Self::SHADOW_RAY_COST) * self.shadow_rays
            + u64::from(Self::RAY_COST) * self.rays
            + self.density_lookups
    }
}

impl std::ops::AddAssign for Work {
    fn add_assign(&mut self, other: Self) {
        self.camera_paths += other.camera_paths;
        self.light_paths += other.light_paths;
        self.rays += other.rays;
        self.shadow_rays += other.shadow_rays;
        self.collisions += other.collisions;
        self.density_lookups += other.density_lookups;
        self.aged_paths += other.aged_paths;
        self.invalid_samples += other.invalid_samples;
    }
}
