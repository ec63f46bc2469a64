//! Tracing guided paths in a wavefront, and learning from what they bring.

use std::cell::RefCell;

use super::GuidedEstimator;
use super::dwivedi::DwivediSampler;
use super::quadtree::{Leaf, Quadtree};
use crate::bsdf::Sample;
use crate::math::simd::{BLOCK_SIZE, LaneSet, Record};
use crate::sampler::{Density, Stream};
use crate::walk::{BranchTotal, Context, Defect, SampleBatch, Transport, Vertex, Walk, Wavefront};

/// The fraction of directions that is drawn by what was learnt, where scattering is broad and where it is not.
const GUIDING_PROBABILITIES: [f32; 2] = [0.5, 0.15];
/// Scattering whose peak density, per steradian, is above this is not broad.
const BROAD: f32 = 1.0;
/// Only so many collisions in a row are guided: each adds noise to the weight, and deep in a medium light has no direction.
const GUIDED_COLLISIONS: u32 = 3;
/// After those, roulette is played at every so manyth.
const COLLISIONS_BETWEEN: u32 = 8;
/// A path splits at most so often.
const MAX_SPLIT_COUNT: u32 = 3;
/// A branch is learnt from at this many vertices at most.
const MAX_RECORD_COUNT: u32 = 12;
/// The counted work of the shadow ray at a recorded vertex.
const SHADOW_RAY_COST: f32 = 4.0;

/// What is kept of a path up to where it ends or splits. A path's tag is the index of its state.
#[derive(Clone, Copy)]
struct BranchState {
    steering: Option<DwivediSampler>,
    /// Collisions since the last surface.
    collision_count: u32,
    split_count: u32,
    record_count: u32,
    /// Its throughput over what unguided sampling would have given it.
    guiding_weight: f32,
}

/// What is done at one vertex.
#[derive(Clone, Copy, Default)]
struct Plan {
    /// The index of its cell, unless nothing is learnt or guided there.
    cell: Option<usize>,
    /// Whether the learnt Russian roulette has judged the path, so that the usual one starts afresh.
    is_judged: bool,
    branch_count: u32,
}

/// A vertex whose outcome is still to be learnt.
struct TrainingRecord {
    cell: usize,
    sample: usize,
    /// The radiance of its light sample.
    direct_radiance: f32,
    throughput: f32,
    /// The branch that went on from it, and that branch's direction.
    branch: Option<usize>,
    leaf: Option<Leaf>,
}

/// The paths of one batch.
struct Tracer<'l> {
    learner: &'l GuidedEstimator,
    states: Vec<BranchState>,
    records: Vec<TrainingRecord>,
}

thread_local! {
    /// A thread's buffers are kept from one batch to the next.
    static BUFFERS: RefCell<(Vec<BranchState>, Vec<TrainingRecord>, Vec<BranchTotal>)> = RefCell::default();
}

impl GuidedEstimator {
    /// Follows each sample of `batch` to its end, and learns from it.
    pub(super) fn trace(&self, batch: &mut SampleBatch, context: &mut Context) {
        let state = BranchState {
            steering: None,
            collision_count: 0,
            split_count: 0,
            record_count: 0,
            guiding_weight: 1.0,
        };
        let (mut states, records, mut totals) = BUFFERS.take();
        states.clear();
        states.resize(batch.samples.len(), state);
        let mut tracer = Tracer { learner: self, states, records };
        let mut wavefront = Wavefront::new(context, Transport::Camera, batch.samples.len());
        while wavefront.load_camera_block(batch) {
            let vertices = tracer.advance(&mut wavefront);
            wavefront.add_emission();
            let (mut plans, mut gathered) = ([Plan::default(); BLOCK_SIZE], [0.0; BLOCK_SIZE]);
            let vertices = vertices.filter(|lane| {
                let pixel = batch.samples[wavefront.get_sample(lane)].pixel;
                (plans[lane], gathered[lane]) =
                    (tracer.plan(&mut wavefront, lane, pixel), wavefront.get_radiance(lane).mean());
                plans[lane].branch_count > 0
            });
            wavefront.add_direct_light(vertices);
            wavefront.generate_numbers(vertices);
            wavefront.sample_bsdfs(vertices);
            // The guide's numbers. The last of them serves Russian roulette.
            wavefront.generate_numbers(vertices);
            let continued = vertices.filter(|lane| {
                let direct = wavefront.get_radiance(lane).mean() - gathered[lane];
                tracer.scatter(&mut wavefront, lane, plans[lane], direct)
            });
            wavefront.continue_paths(continued);
        }

        totals.clear();
        wavefront.finish_with(|index, total| {
            batch.samples.get_mut(index).into_iter().for_each(|sample| sample.total += *total);
            totals.push(*total);
        });
        for TrainingRecord { cell, sample, direct_radiance, throughput, branch, leaf } in
            tracer.records.drain(..)
        {
            let cell = &self.cells[cell];
            let total = branch.map_or_default(|branch| totals[branch]);
            let radiance = direct_radiance + total.radiance.mean() / throughput;
            cell.cost_estimate
                .learn(radiance / self.image_statistics.unit, total.cost as f32 + SHADOW_RAY_COST);
            if let Some(leaf) = leaf {
                cell.directions.learn(
                    leaf,
                    total.radiance.mean()
                        / self.image_statistics.levels[batch.samples[sample].pixel as usize],
                );
            }
        }
        BUFFERS.set((tracer.states, tracer.records, totals));
    }
}

impl Tracer<'_> {
    fn advance(&mut self, wavefront: &mut Wavefront) -> LaneSet {
        for lane in wavefront.find_shallow(wavefront.lanes(), 0) {
            wavefront.set_tag(lane, wavefront.get_sample(lane) as u32);
        }
        let mut tags = [0; BLOCK_SIZE];
        let steered = wavefront.lanes().filter(|lane| {
            tags[lane] = wavefront.get_tag(lane) as usize;
            self.states[tags[lane]]
                .steering
                .as_ref()
                .is_some_and(|steering| steering.applies_to(wavefront.get_medium(lane)))
        });
        wavefront.advance_by(
            steered,
            |lane, medium_entry, lazy_intersection, throughput, context| {
                let (steering, medium) = self.states[tags[lane]]
                    .steering
                    .as_mut()
                    .zip(medium_entry.uniform)
                    .expect("steering needs a uniform medium");
                steering.sample_free_flight(
                    &medium,
                    lazy_intersection,
                    throughput,
                    &mut context.stream,
                )
            },
        )
    }

    /// Decides whether the path in `lane` ends, splits or goes on at its vertex.
    fn plan(&mut self, wavefront: &mut Wavefront, lane: usize, pixel: u32) -> Plan {
        let (GuidedEstimator { settings, partition, cells, image_statistics, .. }, vertex) =
            (self.learner, wavefront.get_interaction(lane));
        let state = &mut self.states[wavefront.get_tag(lane) as usize];
        state.collision_count = if vertex.is_on_surface() { 0 } else { state.collision_count + 1 };
        if state.collision_count == 1 && settings.steering {
            let walk = wavefront.get_walk(lane);
            let vertex = wavefront.get_vertex(lane, &walk);
            state.steering =
                wavefront.with_lane(lane, |context| DwivediSampler::begin(&walk, &vertex, context));
        } else {
            state.steering.take_if(|steering| {
                state.collision_count == 0 || !steering.applies_to(wavefront.get_medium(lane))
            });
        }
        let is_guided = state.collision_count <= GUIDED_COLLISIONS
            || state.collision_count.is_multiple_of(COLLISIONS_BETWEEN);
        if !(is_guided && vertex.is_smooth()) {
            return Plan { branch_count: 1, ..Plan::default() };
        }
        let cell = partition.at(vertex.position, cells.len());
        let factor = image_statistics.efficiency_scale.filter(|_| settings.splitting).and_then(
            |efficiency_scale| {
                cells[cell].cost_estimate.factor(
                    wavefront.get_state(lane).throughput.mean()
                        * image_statistics.unit
                        * efficiency_scale
                        / image_statistics.levels[pixel as usize],
                )
            },
        );
        let branch_count = match factor {
            Some(probability @ ..1.0) => {
                wavefront.update_state(lane, |state| state.throughput /= probability);
                wavefront.with_lane(lane, |context| context.stream.next_1d() < probability).into()
            }
            Some(factor) if state.split_count < MAX_SPLIT_COUNT => factor.round() as u32,
            _ => 1,
        };
        Plan { cell: Some(cell), is_judged: factor.is_some(), branch_count }
    }

    /// Replaces the sample of `lane` by a guided one, or queues its branches. `direct` is the light that it has just sampled.
    /// Says whether the path goes on in its lane.
    fn scatter(&mut self, wavefront: &mut Wavefront, lane: usize, plan: Plan, direct: f32) -> bool {
        let (tag, unguided) =
            (wavefront.get_tag(lane) as usize, wavefront.results().samples.load(lane).to_option());
        if plan.cell.is_none() && self.states[tag].steering.is_none() {
            return unguided.is_some();
        }
        let (walk, learner) = (wavefront.get_walk(lane), self.learner);
        let (vertex, sample, direct_radiance) = (
            wavefront.get_vertex(lane, &walk),
            wavefront.get_sample(lane),
            direct / walk.throughput.mean(),
        );
        let create_record = |state: &mut BranchState, walk: &Walk, leaf| {
            state.record_count += 1;
            let cell = plan
                .cell
                .filter(|_| learner.is_training && state.record_count <= MAX_RECORD_COUNT)?;
            Some(TrainingRecord {
                cell,
                sample,
                direct_radiance,
                throughput: walk.throughput.mean(),
                branch: None,
                leaf,
            })
        };
        if plan.branch_count == 1 {
            let state = &mut self.states[tag];
            let context = wavefront.context();
            let (source, defect) = (context.stream.source(), context.stage.parts.defect);
            let stream = &mut Stream::at(source, wavefront.get_address(lane))
                .lend_group(&wavefront.results().numbers.load(lane));
            let (sample, leaf, factor) =
                learner.sample(state, &walk, &vertex, plan, |_| unguided, (stream, defect));
            wavefront.update_state(lane, |state| state.scale_roulette_weight(factor));
            wavefront.results().samples.store(lane, sample.into());
            if let Some(record) = create_record(state, &walk, leaf) {
                self.records.push(TrainingRecord {
                    branch: sample.map(|_| wavefront.begin_branch(lane)),
                    ..record
                });
            }
            return sample.is_some();
        }
        let mut stream =
            wavefront.with_lane(lane, |context| context.stream.fork(plan.branch_count));
        for _ in 0..plan.branch_count {
            let mut state = BranchState {
                split_count: self.states[tag].split_count + 1,
                record_count: 0,
                ..self.states[tag]
            };
            let mut branch = walk.split(plan.branch_count);
            let (record, survives) = wavefront.with_lane(lane, |context| {
                std::mem::swap(&mut context.stream, &mut stream);
                let numbers = (&mut context.stream, context.stage.parts.defect);
                let (sample, leaf, factor) = learner.sample(
                    &mut state,
                    &branch,
                    &vertex,
                    plan,
                    |stream| vertex.sample(stream),
                    numbers,
                );
                branch.scale_roulette_weight(factor);
                let outcome = (
                    create_record(&mut state, &branch, leaf),
                    sample.is_some_and(|sample| branch.follow(&vertex, &sample, context)),
                );
                std::mem::swap(&mut context.stream, &mut stream);
                outcome
            });
            let branch = survives.then(|| {
                wavefront.push_branch(lane, &branch, stream.address(), self.states.len() as u32)
            });
            self.states.push(state);
            self.records.extend(record.map(|record| TrainingRecord { branch, ..record }));
            stream.next_point();
        }
        false
    }
}

impl GuidedEstimator {
    /// Draws the direction in which a branch leaves `vertex`, with its leaf of the guide and a factor for the roulette weight of `walk`.
    fn sample(
        &self,
        state: &mut BranchState,
        walk: &Walk,
        vertex: &Vertex,
        plan: Plan,
        sample_unguided: impl FnOnce(&mut Stream) -> Option<Sample>,
        (stream, defect): (&mut Stream, Option<Defect>),
    ) -> (Option<Sample>, Option<Leaf>, f32) {
        let guide = plan
            .cell
            .filter(|_| self.settings.directions && state.collision_count <= GUIDED_COLLISIONS);
        let unguided = |sample| (sample, None, 1.0);
        let drawn = match (&mut state.steering, guide) {
            (Some(steering), _) => steering.sample_direction(vertex, stream).map(unguided),
            (None, Some(cell)) => sample_mixture(
                &self.cells[cell].directions,
                vertex,
                state.guiding_weight,
                sample_unguided,
                (stream, defect),
            ),
            (None, None) => sample_unguided(stream).map(unguided),
        };
        let Some((sample, leaf, gain)) = drawn else { return (None, None, 1.0) };
        state.guiding_weight /= gain;
        // A well-guided direction has a small weight, which roulette must not hold against it.
        let factor =
            if plan.is_judged { 1.0 / (walk.weight() * sample.weight.max_channel()) } else { gain };
        (Some(sample), leaf, if factor.is_normal() { factor } else { 1.0 })
    }
}

/// Draws from the mixture of the vertex's own scattering and `guide`. It also gives the direction's leaf, and how many
/// times larger the weight would be without a guide. The density stays the vertex's own, which MIS with lights goes by.
///
/// A direction that the guide would not have drawn doubles the weight, and along a long path that would make the variance
/// infinite. So the guide's probability is divided by the path's `guiding_weight` once that exceeds 1, and the weight then
/// grows by at most 1 at each vertex.
fn sample_mixture(
    guide: &Quadtree,
    vertex: &Vertex,
    guiding_weight: f32,
    sample_unguided: impl FnOnce(&mut Stream) -> Option<Sample>,
    (stream, defect): (&mut Stream, Option<Defect>),
) -> Option<(Sample, Option<Leaf>, f32)> {
    let is_broad = || match vertex.surface() {
        None => vertex.phase().is_some_and(|phase| phase.eval(1.0).max(phase.eval(-1.0)) < BROAD),
        Some(surface) => {
            !vertex.is_refractive()
                && vertex.eval((-vertex.prev).reflect(surface.shading_normal())).density < BROAD
        }
    };
    let guide_probability =
        if guide.is_trained { GUIDING_PROBABILITIES[usize::from(!is_broad())] } else { 0.0 };
    let guide_probability =
        guide_probability / Defect::GuidingWeight.select(defect, 1.0, guiding_weight.max(1.0));
    let (next, value, own) = if stream.next_1d() < guide_probability {
        let next = guide.sample(stream.next_2d());
        let lobe = Some(vertex.eval(next)).filter(|lobe| !lobe.value.is_black())?;
        (next, lobe.value, lobe.density)
    } else {
        let sample = sample_unguided(stream)?;
        let Density::Smooth(own) = sample.density else {
            return Some((
                Sample { weight: sample.weight / (1.0 - guide_probability), ..sample },
                None,
                1.0 - guide_probability,
            ));
        };
        (sample.next, sample.weight * own, own)
    };
    let leaf = guide.leaf(next);
    let guide_density = leaf.density * Defect::GuidingDensity.select(defect, 0.95, 1.0);
    let mixed = Some(guide_probability * guide_density + (1.0 - guide_probability) * own)
        .filter(|&mixed| mixed > 0.0)?;
    Some((
        Sample { next, weight: value / mixed, density: Density::Smooth(own) },
        Some(leaf),
        mixed / own,
    ))
}
