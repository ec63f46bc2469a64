//! The transmittance along a block's rays, each through one medium.

use super::tracking::{GridTracker, TrackingInput};
use crate::math::Spectrum;
use crate::math::simd::{Column, LaneSet, Record, vectorize};
use crate::medium::{GridMedium, Majorants};
use crate::sampler::{SampleAddress, SampleGroup};
use crate::scene::MediumEntry;
use crate::walk::Context;

#[derive(Default)]
pub(super) struct MediumBuffers {
    pub tracker: GridTracker,
    addresses: SampleAddress<Column>,
    numbers: SampleGroup<Column>,
}

/// The grid of `medium_entry`, if rays can be tracked through it on SIMD vectors.
pub(super) fn get_grid<'f>(
    medium_entry: &'f MediumEntry,
    context: &Context,
) -> Option<(&'f GridMedium, &'f Majorants)> {
    let grid = medium_entry
        .medium
        .as_grid()
        .filter(|_| context.stream.source().allows_independent_numbers())?;
    Some((grid, grid.majorants.as_ref()?))
}

impl MediumBuffers {
    /// Multiplies `lanes` of `values` by what [`Context::transmittance_in`] gives for their rays.
    pub fn attenuate(
        &mut self,
        medium_entry: &MediumEntry,
        lanes: LaneSet,
        input: TrackingInput,
        values: &mut Spectrum<Column>,
        context: &mut Context,
    ) {
        if let Some(uniform) = medium_entry.uniform {
            return vectorize!(W => for packet in lanes.packets::<W>() {
                values.store(packet, values.load(packet) * uniform.splat::<W>().transmittance(input.rays.far.load(packet)));
            });
        }
        let Some((grid, settings)) = get_grid(medium_entry, context)
            .zip(context.stage.parts.transmittance.as_ratio_tracking())
        else {
            for lane in lanes {
                let cost = context.work.cost();
                context.stream.seek(input.addresses.load(lane));
                values.store(
                    lane,
                    values.load(lane)
                        * context.transmittance_in(medium_entry, &input.rays.load(lane)),
                );
                input.addresses.store(lane, context.stream.address());
                input.costs.store(
                    lane,
                    input.costs.load(lane).wrapping_add((context.work.cost() - cost) as u32),
                );
            }
            return;
        };
        vectorize!(W => for packet in lanes.packets::<W>() {
            let mut address = input.addresses.load(packet);
            self.addresses.store(packet.unmasked(), address.fork(1.into()));
            input.addresses.fork_count.store(packet, address.fork_count);
        });
        context.stream.source().generate_block(&self.addresses, lanes, &mut self.numbers);
        vectorize!(W => for packet in lanes.packets::<W>() {
            self.tracker.states.store(packet.unmasked(), settings.start(&self.numbers.load(packet)));
        });
        let input = TrackingInput { addresses: &mut self.addresses, ..input };
        context.work.density_lookups +=
            self.tracker.track(settings.get_tracker(), grid, lanes, input).1;
        vectorize!(W => for packet in lanes.packets::<W>() {
            values.store(packet, values.load(packet) * settings.finish(&self.tracker.states.load(packet)));
        });
    }
}
