//! Null-collision tracking through a varying medium (Novák et al. 2018), which delta tracking and ratio tracking share.
//!
//! Tentative collisions form a Poisson process along the ray. Each multiplies the ray's weight, and may end it. The steps here are
//! taken by a single ray through any [`Medium`], and by SIMD vectors of rays through a grid.

use std::ops::ControlFlow;

use crate::geometry::Ray;
use crate::math::Spectrum;
use crate::math::simd::{Float, Layout, Mask, record};
use crate::medium::{Medium, Span};
use crate::sampler::warp;
use crate::walk::Context;

/// What tentative collisions estimate.
#[derive(Clone, Copy, PartialEq)]
pub enum Tracker {
    /// A free-flight distance. Channels count by the path's throughput, as in spectral tracking (Kutz et al. 2017).
    Delta,
    /// The transmittance. With `residual`, each span's minorant is a control variate (Novák, Selle and Jarosz 2014).
    Ratio { residual: bool },
    /// The same, with 1 in each channel that gets through and 0 in the others.
    TrackLength,
}

/// What a ray has met so far.
#[derive(Clone, Copy, Debug)]
pub struct TrackingState<F: Layout = f32> {
    /// The product of its collisions' weights.
    pub weight: Spectrum<F>,
    /// The throughput of its path before the ray.
    throughput: Spectrum<F>,
    /// The optical depth of the control variate.
    pub control_depth: F,
    /// The transmittance at or below which Russian roulette ends it.
    pub cutoff: F,
    /// The optical depth to the next tentative collision, at the rate of the process.
    remaining_depth: F,
    /// How far it is into its span. Short steps would be lost in its distance from the origin.
    offset: F,
}
record!(TrackingState: weight, throughput, control_depth, cutoff, remaining_depth, offset);

impl<F: Float> TrackingState<F> {
    /// The start of a ray, whose first tentative collision `uniform` draws.
    #[inline(always)]
    pub fn new(throughput: Spectrum<F>, cutoff: F, uniform: F) -> Self {
        let zero = F::from(0.0);
        Self {
            weight: Spectrum::splat(1.0.into()),
            throughput,
            control_depth: zero,
            cutoff,
            remaining_depth: warp::exponential(uniform),
            offset: zero,
        }
    }

    /// The distance of the tentative collision that it has reached in `span`.
    #[inline(always)]
    pub fn get_distance(&self, span: &Span<F>) -> F {
        span.start + self.offset
    }

    /// Whether its transmittance is sure to end at or below the cutoff. The polynomial is no more than e to the control's depth.
    #[inline(always)]
    pub fn is_negligible(&self) -> F::Mask {
        let growth = (self.control_depth * 0.5 + 1.0) * self.control_depth + 1.0;
        self.weight.max_channel().simd_le(self.cutoff * growth)
    }
}

impl Tracker {
    #[inline(always)]
    fn get_control<F: Float>(self, span: &Span<F>) -> F {
        if self == (Self::Ratio { residual: true }) { span.minorant } else { 0.0.into() }
    }

    /// Takes the lanes of `mask` to their next tentative collision in `span`, or else to its end. Returns the former.
    #[inline(always)]
    pub fn advance<F: Float>(
        self,
        state: &mut TrackingState<F>,
        span: &Span<F>,
        mask: F::Mask,
    ) -> F::Mask {
        let (control, length) = (self.get_control(span), span.end - span.start);
        let rate = span.majorant - control;
        let depth = (rate * (length - state.offset)).max(0.0);
        let collides = mask & state.remaining_depth.simd_lt(depth);
        let leaves = mask & !collides;
        state.offset = F::select(
            collides,
            state.offset + state.remaining_depth / rate,
            F::select(leaves, 0.0, state.offset),
        );
        state.remaining_depth =
            F::select(leaves, state.remaining_depth - depth, state.remaining_depth);
        state.control_depth =
            F::select(leaves, state.control_depth + control * length, state.control_depth);
        collides
    }

    /// Applies a tentative collision in this `extinction` to the lanes of `mask`, and draws their next. Returns those in which it is a
    /// real one.
    #[inline(always)]
    pub fn collide<F: Float>(
        self,
        state: &mut TrackingState<F>,
        (extinction, span): (Spectrum<F>, &Span<F>),
        [choice, uniform]: [F; 2],
        mask: F::Mask,
    ) -> F::Mask {
        let (zero, one) = (Spectrum::splat(0.0.into()), Spectrum::splat(1.0.into()));
        let null = ((Spectrum::splat(span.majorant) - extinction)
            * (span.majorant - self.get_control(span)).recip())
        .max(zero)
        .min(one);
        let (factor, is_real) = match self {
            Self::Ratio { .. } => (null, false.into()),
            Self::TrackLength => (
                crate::math::map_channels!(channel => F::select(choice.simd_lt(null[channel]), 1.0, 0.0)),
                false.into(),
            ),
            Self::Delta => {
                let (real, is_grey) =
                    ((extinction * span.majorant.recip()).min(one), extinction.is_grey());
                if (mask & !is_grey).any() {
                    let carried = state.throughput * state.weight;
                    let probability =
                        F::select(is_grey, real[0], (carried * real).sum() / carried.sum());
                    let is_real = choice.simd_lt(probability);
                    (
                        Spectrum::select(is_real, real, real.one_minus())
                            / F::select(is_real, probability, probability.one_minus()),
                        is_real,
                    )
                } else {
                    (one, choice.simd_lt(real[0]))
                }
            }
        };
        state.weight = Spectrum::select(mask, state.weight * factor, state.weight);
        state.remaining_depth = F::select(mask, warp::exponential(uniform), state.remaining_depth);
        mask & is_real
    }

    /// Follows one `ray`, and returns the distance of its real collision. The first tentative collision is drawn from the sample's
    /// own sequence, where it is stratified, and the others from an auxiliary one.
    pub fn track(
        self,
        medium: &dyn Medium,
        ray: &Ray,
        state: &mut TrackingState,
        context: &mut Context,
    ) -> Option<f32> {
        let (mut stream, mut collision) = (context.stream.aside(), None);
        medium.spans(ray, &mut |span| {
            while self.advance(state, &span, true) {
                context.work.density_lookups += 1;
                let (distance, numbers) = (state.get_distance(&span), stream.next_group());
                if self.collide(
                    state,
                    (medium.extinction(ray.at(distance)), &span),
                    [numbers.first, numbers.second],
                    true,
                ) {
                    collision = Some(distance);
                }
                if collision.is_some() || state.is_negligible() {
                    return ControlFlow::Break(());
                }
            }
            if state.is_negligible() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        collision
    }
}
