//! Broken BSDFs, phase functions, media and lights.

use std::ops::ControlFlow;

use glam::{Vec2, Vec3A};

use super::{faults, mutant};
use crate::bsdf::{Bsdf, Evaluation, Lobes, Sample, Site};
use crate::geometry::Ray;
use crate::light::{Found, Incident, Light, Reach, Receiver, Source};
use crate::math::{Spectrum, square};
use crate::medium::{Medium, Span};
use crate::phase::Phase;
use crate::plugin::Registry;
use crate::sampler::{Density, Stream};

pub fn register(registry: &mut Registry) {
    registry.add::<BrokenBsdf>().add::<BrokenPhase>().add::<BrokenMedium>().add::<BrokenLight>();
}

faults!(BsdfFault: WrongJacobian, SkewedDensity, LostEnergy, GainedEnergy, WrongWeight, WrongReverseDensity,
    OneWay, MissingCosine, RadianceInBsdf, DroppedGrazingSamples, WrongFresnelChoice);
mutant!(BrokenBsdf(Bsdf), BsdfFault);

impl BrokenBsdf {
    /// What the value and the density are multiplied by, alike in `eval` and `sample`.
    fn factors(&self, eta: f32, prev: Vec3A, next: Vec3A) -> (f32, f32) {
        let refraction = if next.z < 0.0 { 1.0 / square(eta) } else { 1.0 };
        // Over a cosine lobe, 2 x has mean 0 and deviation 1.
        let skew = 1.0 + self.size * 2.0 * next.x;
        match self.fault {
            BsdfFault::WrongJacobian => (refraction, refraction),
            BsdfFault::SkewedDensity => (skew, skew),
            BsdfFault::LostEnergy => (1.0 - self.size, 1.0),
            BsdfFault::GainedEnergy => (1.0 + self.size, 1.0),
            BsdfFault::OneWay => (1.0 + self.size * (prev.x - next.x), 1.0),
            BsdfFault::RadianceInBsdf => (refraction, 1.0),
            _ => (1.0, 1.0),
        }
    }
}

impl Bsdf for BrokenBsdf {
    fn lobes(&self) -> Lobes {
        self.real.lobes()
    }

    fn eval(&self, at: &Site, prev: Vec3A, next: Vec3A) -> Evaluation {
        let (mut real, (value, density)) =
            (self.real.eval(at, prev, next), self.factors(at.eta, prev, next));
        match self.fault {
            BsdfFault::WrongReverseDensity => real.reverse_density *= 1.0 + self.size,
            BsdfFault::MissingCosine => real.value /= next.z.abs().max(1e-6),
            _ => {}
        }
        Evaluation { value: real.value * value, density: real.density * density, ..real }
    }

    fn sample(&self, at: &Site, prev: Vec3A, stream: &mut Stream) -> Option<Sample> {
        let mut sample = self.real.sample(at, prev, stream)?;
        match self.fault {
            BsdfFault::WrongWeight => sample.weight *= 1.0 + self.size.copysign(sample.next.x),
            BsdfFault::DroppedGrazingSamples if sample.next.z < self.size => return None,
            BsdfFault::WrongFresnelChoice
                if sample.next.z > 0.0 && stream.next_1d() < self.size =>
            {
                sample = self.real.sample(at, prev, stream)?;
            }
            _ => {}
        }
        let (value, factor) = self.factors(at.eta, prev, sample.next);
        if let Density::Smooth(density) = &mut sample.density {
            *density *= factor;
        }
        Some(Sample { weight: sample.weight * (value / factor), ..sample })
    }

    fn delta_lobes(&self, at: &Site, prev: Vec3A, visit: &mut dyn FnMut(Vec3A, Spectrum)) {
        self.real.delta_lobes(at, prev, &mut |next, weight| {
            visit(next, weight * self.factors(at.eta, prev, next).0)
        });
    }
}

faults!(PhaseFault: FlippedG, FlippedSample, UnnormalisedPhase, WrongG);
mutant!(BrokenPhase(Phase), PhaseFault);

impl Phase for BrokenPhase {
    fn eval(&self, cosine: f32) -> f32 {
        match self.fault {
            PhaseFault::FlippedG => self.real.eval(-cosine),
            PhaseFault::FlippedSample => self.real.eval(cosine),
            PhaseFault::UnnormalisedPhase => self.real.eval(cosine) * (1.0 + self.size),
            PhaseFault::WrongG => {
                (1.0 - self.size) * self.real.eval(cosine) + self.size * self.real.eval(-cosine)
            }
        }
    }

    fn sample(&self, uniform: f32) -> f32 {
        match self.fault {
            PhaseFault::FlippedG | PhaseFault::FlippedSample => -self.real.sample(uniform),
            PhaseFault::UnnormalisedPhase => self.real.sample(uniform),
            PhaseFault::WrongG if uniform < self.size => -self.real.sample(uniform / self.size),
            PhaseFault::WrongG => self.real.sample((uniform - self.size) / (1.0 - self.size)),
        }
    }
}

faults!(MediumFault: LowMajorant);
mutant!(BrokenMedium(Medium), MediumFault);

impl Medium for BrokenMedium {
    fn extinction(&self, position: Vec3A) -> Spectrum {
        self.real.extinction(position)
    }

    fn albedo(&self, position: Vec3A) -> Spectrum {
        self.real.albedo(position)
    }

    fn phase(&self) -> Option<&dyn Phase> {
        self.real.phase()
    }

    fn spans(&self, ray: &Ray, visit: &mut dyn FnMut(Span) -> ControlFlow<()>) {
        let MediumFault::LowMajorant = self.fault;
        self.real.spans(ray, &mut |span| {
            visit(Span { minorant: 0.0, majorant: span.majorant * (1.0 - self.size), ..span })
        });
    }
}

faults!(LightFault: MissingSine, NarrowEmission, DimEmission);
mutant!(BrokenLight(Light), LightFault);

impl BrokenLight {
    /// What the density of a direction is multiplied by.
    fn factor(&self, direction: Vec3A) -> f32 {
        if self.fault == LightFault::MissingSine {
            direction.x.hypot(direction.z) * std::f32::consts::FRAC_PI_2
        } else {
            1.0
        }
    }
}

impl Light for BrokenLight {
    fn reach(&self) -> Reach {
        self.real.reach()
    }

    fn is_delta(&self) -> bool {
        self.real.is_delta()
    }

    fn sample(&self, receiver: &Receiver, square: Vec2) -> Option<Incident> {
        let mut incident = self.real.sample(receiver, square)?;
        let factor = self.factor(incident.direction);
        if let Density::Smooth(density) = &mut incident.density {
            *density *= factor;
        }
        Some(Incident { weight: incident.weight / factor, ..incident })
    }

    fn find(&self, receiver: &Receiver, ray: &Found) -> (Spectrum, f32) {
        let (radiance, density) = self.real.find(receiver, ray);
        (radiance, density * self.factor(ray.direction))
    }

    fn source(&self, square: Vec2) -> Option<Source> {
        Some(match Light::source(&*self.real, square)? {
            Source::Distant(beam) if self.fault == LightFault::DimEmission => {
                Source::Distant(Incident { weight: beam.weight * (1.0 - self.size), ..beam })
            }
            source => source,
        })
    }

    fn departure(&self, normal: Vec3A, direction: Vec3A) -> (Spectrum, f32) {
        self.real.departure(normal, direction)
    }

    fn sample_departure(&self, normal: Vec3A, square: Vec2) -> Vec3A {
        let narrowing =
            if self.fault == LightFault::NarrowEmission { 1.0 - self.size } else { 1.0 };
        self.real.sample_departure(normal, square.with_x(square.x * narrowing))
    }
}
