//! Fresh photons for every pass, gathered within shrinking [`Radii`].

use super::{Beam, Layer, Maps, Query, Radii, Scope, Source};
use crate::integrator::Pass;
use crate::math::Spectrum;
use crate::scene::Scene;
use crate::walk::{Context, Stage, Walk, Work};

/// The photons of the current pass, and the radii to gather them with.
pub struct Progressive {
    source: Source,
    radii: Radii,
    maps: Maps,
}

impl Progressive {
    /// Surveys the scene. Every radius is multiplied by `radius_scale`.
    pub fn new(stage: &Stage, scope: Scope, radius_scale: f32) -> Self {
        let source = Source::new(stage, scope);
        Self {
            radii: Radii::new(stage.scene, &source.survey(stage), radius_scale),
            maps: Maps::default(),
            source,
        }
    }

    /// Whether the survey found any light for photons to carry.
    pub fn has_photons(&self) -> bool {
        self.radii.has_photons()
    }

    /// Traces the photons of `pass`.
    pub fn prepare(&mut self, pass: &Pass) -> Work {
        self.radii.shrink(pass);
        // The old photons go first, so that there is only ever one set.
        self.maps = Maps::default();
        let work;
        (self.maps, work) = self.source.trace(pass, pass.index, self.radii.paths);
        work
    }

    /// The radiance that this pass's photons send along the path, times its throughput.
    #[inline]
    pub fn gather(&self, query: &Query, context: &mut Context) -> Spectrum {
        if self.maps.layers[query.layer].items().is_empty() {
            return Spectrum::ZERO;
        }
        self.maps.gather(query, self.radii.ball(query, context.scene), context)
    }

    /// The beam along the walk's ray, unless there is none or the medium is too dense for it. The photons of `layer` are then
    /// gathered by [`gather_at_first_collision`](Self::gather_at_first_collision).
    #[inline]
    pub fn find_beam<'a>(
        &self,
        walk: &'a Walk,
        layer: Layer,
        scene: &'a Scene,
    ) -> Option<Beam<'a>> {
        Beam::of(walk, scene)
            .filter(|_| self.radii.find_boundary_layer(walk, layer, scene).is_none())
    }

    /// What a path gathers at its first collision in a medium of any density. It is black if the path has a
    /// [beam](Self::find_beam) instead.
    pub fn gather_at_first_collision(&self, query: &Query, context: &mut Context) -> Spectrum {
        match self.radii.find_boundary_layer(query.walk, query.layer, context.scene) {
            None if Beam::of(query.walk, context.scene).is_some() => Some(Spectrum::ZERO),
            None => None,
            Some((medium, radius)) => {
                self.maps.gather_boundary_layer(query, &medium, radius, context)
            }
        }
        .unwrap_or_else(|| self.gather(query, context))
    }

    /// The radiance that this pass's photons of `layer` scatter back along a beam, times the path's throughput.
    pub fn gather_beam(&self, beam: &Beam, layer: Layer, context: &mut Context) -> Spectrum {
        let ray = beam.reach(context);
        self.maps.gather_beam(
            beam,
            &ray,
            layer,
            self.radii.beam(beam, &ray, layer),
            context,
            |_, _| 1.0,
        )
    }

    /// The same as [`gather`](Self::gather), or nothing where the medium is too dense for the photons to resolve it.
    #[inline]
    pub fn gather_if_resolved(&self, query: &Query, context: &mut Context) -> Option<Spectrum> {
        Some(self.maps.gather(
            query,
            self.radii.get_resolved_radius(query, context.scene)?,
            context,
        ))
    }
}
