//! The classes of light that an estimator may be unable to see, and whether a scene can have them.

use std::fmt;

use serde::Deserialize;

use super::Scene;
use crate::bsdf::{Lobes, Passage};

/// A class of paths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PathClass {
    /// Light from a point, spot or directional light whose first bounce is at a smooth mirror or glass.
    DeltaLightBehindDeltaSurface,
    /// The same, if the camera sees it in or through another, with no two diffuse, rough or medium vertices in a row between.
    DeltaLightBetweenDeltaSurfaces,
    /// The same as the first, if it is reflected or refracted more than twice before it is scattered.
    DeltaLightBeyondTwoRefractions,
    /// Whatever the camera sees in or through a smooth mirror or glass.
    SeenThroughDeltaSurface,
    /// Light that has scattered at a diffuse or rough surface, or been focused by a smooth one, before it reaches another.
    Indirect,
    /// The same, where it reaches a surface that is not inside a refractive object.
    IndirectOutsideGlass,
    /// Light that a medium has scattered.
    MediumScattering,
    /// Light that has scattered before it scatters in a medium, or after.
    MultipleScattering,
}

impl fmt::Display for PathClass {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::DeltaLightBehindDeltaSurface => {
                "point, spot or directional light that arrives by way of smooth glass or a mirror"
            }
            Self::DeltaLightBetweenDeltaSurfaces => "point, spot or directional light that both arrives and is seen by way of smooth glass or a mirror",
            Self::DeltaLightBeyondTwoRefractions => "point, spot or directional light that arrives by a mirror reflection or by more than two refractions",
            Self::SeenThroughDeltaSurface => {
                "what the camera sees through smooth glass or in a mirror"
            }
            Self::Indirect => "indirect light: interreflection and caustics",
            Self::IndirectOutsideGlass => "indirect light outside refractive objects",
            Self::MediumScattering => "light scattered by a medium",
            Self::MultipleScattering => "multiple scattering in a medium",
        })
    }
}

impl Scene {
    /// Whether the scene may have light of this class. It judges by what the scene holds, not by where things are.
    pub fn may_hold(&self, class: PathClass) -> bool {
        let any_surface = |test: fn(&Lobes) -> bool| {
            self.materials.iter().any(|material| {
                material.lobes.passage != Passage::Invisible && test(&material.lobes)
            })
        };
        let (delta, smooth) = (any_surface(|lobes| lobes.delta), any_surface(|lobes| lobes.smooth));
        let scatters = self.media.iter().any(|medium_entry| medium_entry.scatters);
        let (holds, min_optical_depth) = match class {
            PathClass::DeltaLightBehindDeltaSurface
            | PathClass::DeltaLightBetweenDeltaSurfaces
            | PathClass::DeltaLightBeyondTwoRefractions => (
                delta && (smooth || scatters) && self.lights.iter().any(|light| light.is_delta()),
                2,
            ),
            PathClass::SeenThroughDeltaSurface => (delta, 1),
            PathClass::Indirect | PathClass::IndirectOutsideGlass => (smooth, 2),
            PathClass::MediumScattering => (scatters, 1),
            PathClass::MultipleScattering => (scatters, 2),
        };
        holds && self.max_depth >= min_optical_depth
    }
}
