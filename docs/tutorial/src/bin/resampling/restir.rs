use std::sync::Arc;

use frazil::integrator::{
    Convergence, Estimator, Integrator, Pass, Promise, Schedule, TextbookPath,
};
use frazil::math::Spectrum;
use frazil::plugin::{Case, Plugin};
use frazil::scene::PathClass;
use frazil::walk::{
    Connection, Context, Event, LightSample, LightSampling, Stage, StoredVertex, Vertex, Walk, Work,
};

/// Path tracing with spatial ReSTIR at the first vertex (Bitterli et al. 2020).
#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Restir {
    /// The light samples that a pixel draws itself.
    candidates: u32,
    /// The pixels of the G-buffer that it resamples from.
    neighbours: u32,
    #[serde(skip)]
    g_buffer: Vec<Option<(StoredVertex, Reservoir)>>,
}

/// A light sample with its unbiased contribution weight.
type Reservoir = Option<(LightSample, f32)>;

/// A connection with the value of the target function for it.
type Candidate = Option<(Connection, f32)>;

fn connect(walk: &Walk, vertex: &Vertex, sample: &LightSample, context: &Context) -> Candidate {
    let sample = sample.transfer(&vertex.receiver(), context)?;
    let mut connection = walk.connect(vertex, &sample, context)?;
    connection.value *= sample.get_area_density(vertex.position);
    Some((connection, connection.get_weighted_value().mean()))
}

/// Draws one of `candidates` in proportion to its weight times the target function at `vertex`.
fn resample(
    walk: &Walk,
    vertex: &Vertex,
    candidates: Vec<(LightSample, f32)>,
    context: &mut Context,
) -> Reservoir {
    let (mut selected, mut weight_sum, mut stream) = (None, 0.0, context.stream.aside());
    for (sample, weight) in candidates {
        let Some((_, target)) = connect(walk, vertex, &sample, context) else { continue };
        weight_sum += target * weight;
        if stream.next_1d() * weight_sum < target * weight {
            selected = Some((sample, target));
        }
    }
    selected.map(|(sample, target)| (sample, weight_sum / target))
}

impl Restir {
    fn fill_reservoir(&self, walk: &Walk, vertex: &Vertex, context: &mut Context) -> Reservoir {
        let draw = |_| {
            let sample = LightSample::draw(&vertex.receiver(), context)?;
            let density = sample.get_area_density(vertex.position);
            Some((sample, 1.0 / (self.candidates as f32 * density)))
        };
        resample(walk, vertex, (0..self.candidates).filter_map(draw).collect(), context)
    }

    fn estimate_direct_light(
        &self,
        walk: &Walk,
        vertex: &Vertex,
        context: &mut Context,
    ) -> Option<Spectrum> {
        let mut sources = vec![(*walk, vertex.clone(), self.fill_reservoir(walk, vertex, context))];
        let (scene, width) = (context.scene, context.scene.film.width as isize);
        for _ in 0..self.neighbours {
            let [x, y] = (context.stream.next_2d() * 7.0).to_array().map(|step| step as isize - 3);
            let pixel = (context.pixel as usize).wrapping_add_signed(y * width + x);
            if let Some(Some((stored, reservoir))) = self.g_buffer.get(pixel) {
                sources.push((stored.walk, stored.restore(scene), *reservoir));
            }
        }
        // The balance heuristic over the sources, with each one's target function for its pdf.
        let weigh = |index: usize| {
            let (sample, weight) = sources[index].2?;
            let targets =
                sources.iter().map(|(walk, vertex, _)| connect(walk, vertex, &sample, context));
            let targets: Vec<f32> =
                targets.map(|target| target.map_or(0.0, |target| target.1)).collect();
            Some((sample, weight * targets[index] / targets.iter().sum::<f32>()))
        };
        let (sample, weight) =
            resample(walk, vertex, (0..sources.len()).filter_map(weigh).collect(), context)?;
        let (mut connection, _) = connect(walk, vertex, &sample, context)?;
        connection.value *= weight;
        Some(walk.trace_connection(vertex, &connection, context))
    }
}

impl Estimator for Restir {
    fn promise(&self) -> Promise {
        let misses = &[PathClass::DeltaLightBehindDeltaSurface];
        Promise { convergence: Convergence::Unbiased, misses }
    }

    fn schedule(&self) -> Schedule {
        Schedule::Passes
    }

    fn prepare(&mut self, pass: &Pass) -> Work {
        let (g_buffer, work) = pass.map_pixels(|mut walk, context| {
            let Event::Vertex(vertex) = &walk.advance(context) else { return None };
            walk.begin_light_sampling(vertex, LightSampling::WithMis, context).then_some(())?;
            Some((StoredVertex::new(&walk, vertex), self.fill_reservoir(&walk, vertex, context)))
        });
        self.g_buffer = g_buffer;
        work
    }

    fn estimate(&self, mut walk: Walk, context: &mut Context) -> Spectrum {
        let event = walk.advance(context);
        let mut radiance = walk.emitted(&event, context);
        let Event::Vertex(vertex) = &event else { return radiance };
        if walk.begin_light_sampling(vertex, LightSampling::WithMis, context) {
            radiance += self.estimate_direct_light(&walk, vertex, context).unwrap_or_default();
        }
        let bounce = walk.scatter(vertex, context);
        radiance + bounce.map_or_default(|_| TextbookPath {}.estimate(walk, context))
    }
}

impl Integrator for Restir {
    fn start(&self, _stage: &Stage) -> frazil::Result<Box<dyn Estimator>> {
        Ok(Box::new(self.clone()))
    }
}

impl Plugin for Restir {
    type Kind = dyn Integrator;
    const NAME: &'static str = "restir";

    fn build(self) -> frazil::Result<Arc<dyn Integrator>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("candidates = 4, neighbours = 2", &[])]
    }
}
