//! Broken parts of an estimator.

use super::{faults, mutant};
use crate::allocator::{Allocator, Plan};
use crate::geometry::Ray;
use crate::image::Film;
use crate::light::selection::{LightPicker, LightSelection};
use crate::light::{Reach, Receiver};
use crate::math::Spectrum;
use crate::medium::Medium;
use crate::plugin::Registry;
use crate::sampler::{SampleAddress, SampleGroup, SampleSource, Sampler};
use crate::scene::MediumEntry;
use crate::walk::parts::{DistanceSample, DistanceSampler, Heuristic, Roulette, Transmittance};
use crate::walk::{Context, LazyIntersection};

pub fn register(registry: &mut Registry) {
    registry
        .add::<BrokenSampler>()
        .add::<BrokenAllocator>()
        .add::<BrokenSelection>()
        .add::<BrokenDistanceSampler>();
    registry.add::<BrokenTransmittance>().add::<BrokenRoulette>().add::<BrokenHeuristic>();
}

faults!(SamplerFault: CorrelatedSeeds, CorrelatedDimensions, ShortPeriod);
mutant!(BrokenSampler(Sampler), SamplerFault);

impl SampleSource for BrokenSampler {
    fn allows_independent_numbers(&self) -> bool {
        true
    }

    fn generate(&self, &address: &SampleAddress) -> SampleGroup {
        let period = self.size.recip() as u32;
        self.real.generate(&match self.fault {
            SamplerFault::CorrelatedSeeds => {
                SampleAddress { key_low: address.key_low % period, key_high: 0, ..address }
            }
            SamplerFault::CorrelatedDimensions => {
                SampleAddress { group: address.group % 4 + address.group / 8 * 4, ..address }
            }
            SamplerFault::ShortPeriod => SampleAddress { index: address.index % period, ..address },
        })
    }
}

faults!(AllocatorFault: BiasedStopping, Overspending);
mutant!(BrokenAllocator(Allocator), AllocatorFault);

impl Allocator for BrokenAllocator {
    fn plan(&self, film: &Film, done: u32, key: u64) -> Plan {
        let mut plan = self.real.plan(film, done, key);
        if let (AllocatorFault::Overspending, Some(count)) = (self.fault, plan.counts.first_mut()) {
            *count += (self.size * (plan.passes as usize * film.pixels.len()) as f32) as u32;
        }
        plan
    }

    fn is_unbiased(&self) -> bool {
        true
    }
}

faults!(SelectionFault: ForgottenLight, StaleProbability, TruncatedLights);
mutant!(BrokenSelection(LightSelection), SelectionFault);

struct BrokenPicker(Box<dyn LightPicker>, SelectionFault, f32);

impl LightSelection for BrokenSelection {
    fn prepare(&self, lights: &[Reach], radius: f32) -> Box<dyn LightPicker> {
        let count = match self.fault {
            SelectionFault::TruncatedLights => self.size.recip().round() as usize,
            _ => usize::MAX,
        };
        let lights = &lights[..lights.len().min(count)];
        Box::new(BrokenPicker(self.real.prepare(lights, radius), self.fault, self.size))
    }
}

impl LightPicker for BrokenPicker {
    fn pick(&self, receiver: &Receiver, numbers: [f32; 2]) -> Option<(u32, f32)> {
        self.0.pick(receiver, numbers).filter(|&(light, _)| self.probability(receiver, light) > 0.0)
    }

    fn probability(&self, receiver: &Receiver, light: u32) -> f32 {
        let Self(real, fault, size) = self;
        match fault {
            SelectionFault::ForgottenLight => Some(real.probability(receiver, light))
                .filter(|chance| chance >= size)
                .unwrap_or(0.0),
            SelectionFault::TruncatedLights if light as f32 >= size.recip().round() => 0.0,
            SelectionFault::TruncatedLights => real.probability(receiver, light),
            SelectionFault::StaleProbability => real
                .probability(&Receiver { position: receiver.position + *size, ..*receiver }, light),
        }
    }
}

faults!(DistanceFault: ShortFlights);
mutant!(BrokenDistanceSampler(DistanceSampler), DistanceFault);

impl DistanceSampler for BrokenDistanceSampler {
    fn sample_free_flight(
        &self,
        medium_entry: &MediumEntry,
        lazy_intersection: &mut LazyIntersection,
        throughput: Spectrum,
        context: &mut Context,
    ) -> DistanceSample {
        let (DistanceFault::ShortFlights, flight) = (
            self.fault,
            self.real.sample_free_flight(medium_entry, lazy_intersection, throughput, context),
        );
        DistanceSample {
            collision: flight.collision.map(|distance| distance * (1.0 - self.size)),
            ..flight
        }
    }
}

faults!(TransmittanceFault: DroppedTransmittance);
mutant!(BrokenTransmittance(Transmittance), TransmittanceFault);

impl Transmittance for BrokenTransmittance {
    fn estimate(&self, medium: &dyn Medium, ray: &Ray, context: &mut Context) -> Spectrum {
        let TransmittanceFault::DroppedTransmittance = self.fault;
        self.real
            .estimate(medium, ray, context)
            .map(|share| if share < self.size { 0.0 } else { share })
    }
}

faults!(RouletteFault: CappedSurvival);
mutant!(BrokenRoulette(Roulette), RouletteFault);

impl Roulette for BrokenRoulette {
    fn survival(&self, weight: f32, depth: u32) -> f32 {
        let RouletteFault::CappedSurvival = self.fault;
        self.real.survival(weight, depth).min(1.0 - self.size)
    }
}

faults!(HeuristicFault: MisWeights);
mutant!(BrokenHeuristic(Heuristic), HeuristicFault);

impl Heuristic for BrokenHeuristic {
    fn weight(&self, own: f32, other: f32) -> f32 {
        let HeuristicFault::MisWeights = self.fault;
        self.real.weight(own, other * (1.0 + self.size))
    }
}
