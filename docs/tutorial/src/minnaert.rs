use std::sync::Arc;

use frazil::bsdf::{Bsdf, Evaluation, Lobes, Sample, Site};
use frazil::plugin::{Case, Claim, NonNegative, Plugin};
use frazil::sampler::{Stream, warp};
use frazil::texture::Reflectance;
use glam::Vec3A;

/// A matte surface that darkens towards its rim (Minnaert 1941).
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Minnaert {
    /// The share of the light from straight above that it reflects.
    reflectance: Reflectance,
    /// The power of both cosines. At 0 the surface is diffuse.
    darkening: NonNegative,
}

impl Bsdf for Minnaert {
    fn lobes(&self) -> Lobes {
        Lobes::SMOOTH
    }

    fn eval(&self, at: &Site, prev: Vec3A, next: Vec3A) -> Evaluation {
        let (power, density) = (self.darkening.0, warp::cosine_hemisphere_density(next.z));
        let shape = (1.0 + power / 2.0) * (prev.z * next.z.abs()).powf(power);
        Evaluation {
            value: at.color(&self.reflectance) * shape * density,
            density,
            reverse_density: warp::cosine_hemisphere_density(prev.z),
        }
    }

    fn sample(&self, at: &Site, prev: Vec3A, stream: &mut Stream) -> Option<Sample> {
        let next = warp::cosine_hemisphere(stream.next_2d());
        self.eval(at, prev, next).into_sample(next)
    }
}

impl Plugin for Minnaert {
    type Kind = dyn Bsdf;
    const NAME: &'static str = "minnaert";

    fn build(self) -> frazil::Result<Arc<dyn Bsdf>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![
            Case::new("reflectance = 0.8, darkening = 1", &[Claim::Reciprocal]),
            Case::new("reflectance = 1, darkening = 0", &[Claim::Lossless, Claim::Reciprocal]),
        ]
    }
}
