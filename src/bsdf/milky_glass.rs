//! Milky glass: a shortcut that blurs refraction at the surface, in place of scattering in the volume.

use std::f32::consts::{PI, TAU};
use std::sync::Arc;

use glam::Vec3A;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Bsdf, Evaluation, Lobes, Passage, Sample, Site, fresnel, mirror};
use crate::Result;
use crate::math::Spectrum;
use crate::plugin::{Case, Claim, Fraction, Plugin};
use crate::sampler::{Density, Stream, warp};

/// A biased shortcut for a cloudy solid. It reflects like glass. At each refraction a ray is absorbed with the
/// probability `die`; otherwise, with the probability `probability`, it is turned towards a uniform direction beyond the
/// surface. Distance plays no part. Camera rays and photons are treated alike, so it is not reciprocal.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MilkyGlass {
    /// The probability that a refracted ray is absorbed.
    die: Fraction,
    /// The probability that a surviving ray is turned.
    probability: Fraction,
    /// The fraction of the angle to the uniform direction that it is turned by.
    subsurface: Fraction,
}

impl Default for MilkyGlass {
    fn default() -> Self {
        Self { die: Fraction(0.05), probability: Fraction(0.8), subsurface: Fraction(0.5) }
    }
}

/// What becomes of a ray, with the probability of each fate but absorption.
struct LobeProbabilities {
    refracted: Vec3A,
    reflected: f32,
    straight: f32,
    turned: f32,
}

/// `from`, turned towards `to` by `factor` times the angle between them; and the angles before and after.
fn turn(from: Vec3A, to: Vec3A, factor: f32) -> (Vec3A, [f32; 2]) {
    let across = to.reject_from_normalized(from);
    let angle = across.length().atan2(from.dot(to));
    let (sine, cosine) = (angle * factor).sin_cos();
    (from * cosine + across.normalize_or_zero() * sine, [angle, angle * factor])
}

impl MilkyGlass {
    /// A smaller turn is too narrow for single precision to give it a density, and too small to see.
    const MIN_DEFLECTION: f32 = 1e-3;

    fn turning(&self) -> f32 {
        if self.subsurface.0 < Self::MIN_DEFLECTION { 0.0 } else { self.probability.0 }
    }

    fn get_lobe_probabilities(&self, prev: Vec3A, eta: f32) -> LobeProbabilities {
        let fresnel::Interface { reflectance, refracted_cosine } = fresnel::dielectric(prev.z, eta);
        let surviving = (1.0 - reflectance) * (1.0 - self.die.0);
        LobeProbabilities {
            refracted: fresnel::refract(prev, Vec3A::Z, eta, refracted_cosine),
            reflected: reflectance,
            straight: surviving * (1.0 - self.turning()),
            turned: surviving * self.turning(),
        }
    }

    /// The density of being turned into `next`.
    fn density(&self, prev: Vec3A, next: Vec3A, eta: f32) -> f32 {
        let LobeProbabilities { refracted, turned, .. } = self.get_lobe_probabilities(prev, eta);
        if turned == 0.0 {
            return 0.0;
        }
        // Undoing the turn finds the uniform direction. Its ring around the refracted ray shrinks in
        // width by `subsurface`, and in length by the ratio of the sines.
        let stretch = self.subsurface.0.recip();
        let (uniform, [angle, whole]) = turn(refracted, next, stretch);
        if whole >= PI || uniform.z >= 0.0 {
            return 0.0;
        }
        let ring = if angle > 1e-6 { whole.sin() / angle.sin() } else { stretch };
        turned * ring * stretch / TAU
    }
}

impl Bsdf for MilkyGlass {
    fn lobes(&self) -> Lobes {
        Lobes { smooth: self.turning() > 0.0, passage: Passage::Refractive, ..Lobes::DELTA }
    }

    fn shortcut(&self) -> Option<&'static str> {
        Some("`milky-glass` scatters at the surface instead of in the volume")
    }

    // A turn can trap a ray in a sphere, by total reflection. Trapped photons would meet trapped camera rays
    // at every bounce, and the light would have no bound.
    fn joins_paths(&self) -> bool {
        self.turning() == 0.0
    }

    fn eval(&self, at: &Site, prev: Vec3A, next: Vec3A) -> Evaluation {
        if next.z >= 0.0 {
            return Evaluation::ZERO;
        }
        let density = self.density(prev, next, at.eta);
        let reverse_density = self.density(-next, -prev, at.eta.recip());
        Evaluation { value: Spectrum::splat(density), density, reverse_density }
    }

    fn sample(&self, at: &Site, prev: Vec3A, stream: &mut Stream) -> Option<Sample> {
        let LobeProbabilities { refracted, reflected, straight, turned } =
            self.get_lobe_probabilities(prev, at.eta);
        let (square, fate) = (stream.next_2d(), stream.next_1d());
        let (next, density) = if fate < reflected {
            (mirror(prev), Density::Delta(reflected))
        } else if fate < reflected + straight {
            (refracted, Density::Delta(straight))
        } else if fate < reflected + straight + turned {
            let uniform = warp::direction(square.x - 1.0, square.y);
            let (next, _) = turn(refracted, uniform, self.subsurface.0);
            let density =
                Some(self.density(prev, next, at.eta)).filter(|&density| density > 0.0)?;
            (next, Density::Smooth(density))
        } else {
            return None;
        };
        Some(Sample { next, weight: Spectrum::ONE, density })
    }

    fn delta_lobes(&self, at: &Site, prev: Vec3A, visit: &mut dyn FnMut(Vec3A, Spectrum)) {
        let LobeProbabilities { refracted, reflected, straight, .. } =
            self.get_lobe_probabilities(prev, at.eta);
        visit(mirror(prev), Spectrum::splat(reflected));
        if straight > 0.0 {
            visit(refracted, Spectrum::splat(straight));
        }
    }
}

impl Plugin for MilkyGlass {
    type Kind = dyn Bsdf;
    const NAME: &'static str = "milky-glass";

    fn build(self) -> Result<Arc<dyn Bsdf>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![
            Case::new("die = 0, probability = 1, subsurface = 1", &[Claim::Lossless]),
            Case::new("die = 0, probability = 0.6, subsurface = 0.3", &[Claim::Lossless]),
            Case::new("die = 0, probability = 0", &[Claim::Lossless, Claim::Reciprocal]),
            Case::new("", &[]),
        ]
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;
    use crate::texture::TexturePoint;
    use crate::{Registry, Scene};

    #[test]
    fn rays_die_and_turn_as_stated() {
        let glass = MilkyGlass {
            die: Fraction(0.25),
            probability: Fraction(0.6),
            subsurface: Fraction(0.5),
        };
        let at = Site { eta: 1.5, front: true, place: &TexturePoint::default() };
        let mut stream = Stream::independent(1);
        let samples: Vec<_> =
            (0..100_000).filter_map(|_| glass.sample(&at, Vec3A::Z, &mut stream)).collect();
        assert_abs_diff_eq!(samples.len() as f32 / 1e5, 1.0 - 0.96 * 0.25, epsilon = 0.006);
        let turned = samples.iter().filter(|sample| matches!(sample.density, Density::Smooth(_)));
        let angles: Vec<f32> = turned.map(|sample| (-sample.next.z).acos()).collect();
        assert_abs_diff_eq!(angles.len() as f32 / 1e5, 0.96 * 0.75 * 0.6, epsilon = 0.006);
        // A uniform direction of a hemisphere is on average one radian from its pole.
        assert_abs_diff_eq!(angles.iter().sum::<f32>() / angles.len() as f32, 0.5, epsilon = 0.004);
    }

    #[test]
    fn a_scene_names_the_shortcuts_that_it_uses() {
        let shortcuts = |material: &str| {
            let text = format!(
                "materials.unused.type = 'milky-glass'\nshape = [{{ type = 'box', interior = 'ice', material = {material} }}]"
            );
            Scene::from_toml(&text, &Registry::builtin()).unwrap().shortcuts().len()
        };
        assert_eq!(shortcuts("'dielectric'"), 0);
        assert_eq!(shortcuts("{ type = 'mix', first = 'dielectric', second = 'milky-glass' }"), 1);
        assert_eq!(shortcuts("{ type = 'milky-glass', shadows = false }"), 2);
    }
}
