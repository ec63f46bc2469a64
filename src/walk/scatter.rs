//! Turning a path at a vertex, and ending it.

use super::{Context, Vertex, Walk};
use crate::bsdf::{BsdfSample, Sample};
use crate::sampler::{Density, Stream};

impl Walk {
    /// Goes straight on if `vertex` is on a surface that emits but leaves light untouched. Says whether it was.
    #[inline]
    pub fn pass(&mut self, vertex: &Vertex, context: &Context) -> bool {
        let absent = vertex.surface().filter(|surface| surface.contact.vanishes);
        absent
            .map(|surface| {
                surface.contact.pass(context.scene, &mut self.interiors, &mut self.state.ray)
            })
            .is_some()
    }

    /// Draws a direction at `vertex`, follows it, and plays Russian roulette. Nothing, if the path ends here.
    #[inline]
    pub fn scatter(&mut self, vertex: &Vertex, context: &mut Context) -> Option<Density> {
        if self.pass(vertex, context) {
            return Some(Density::Delta(1.0));
        }
        if !self.may_scatter(context) {
            return None;
        }
        let numbers = context.stream.next_group();
        let sample = vertex.sample(&mut context.stream.lend_group(&numbers))?;
        self.follow_with(vertex, &sample, context, |_| numbers.second).then_some(sample.density)
    }

    /// Goes on from `vertex` along a sample of it, and plays Russian roulette. Says whether the path survives.
    #[inline]
    pub fn follow(&mut self, vertex: &Vertex, sample: &Sample, context: &mut Context) -> bool {
        self.pass(vertex, context)
            || self.follow_with(vertex, sample, context, |stream| stream.next_1d())
    }

    #[inline(always)]
    fn follow_with(
        &mut self,
        vertex: &Vertex,
        sample: &Sample,
        context: &mut Context,
        get_uniform: impl FnOnce(&mut Stream) -> f32,
    ) -> bool {
        let contact = vertex.surface().map(|surface| surface.contact);
        if let Some(contact) = contact.filter(|_| vertex.is_crossed_by(sample.next)) {
            contact.cross(context.scene, &mut self.interiors, sample.next);
        }
        let get_hit = |_| contact.expect("only a surface reflects").hit;
        let (probability, may_continue) = self.state.apply_sample(
            (vertex, &BsdfSample::from(Some(*sample))),
            true,
            self.transport,
            context,
            get_hit,
        );
        may_continue
            && (probability >= 1.0 || {
                let uniform = get_uniform(&mut context.stream);
                self.apply_russian_roulette(probability, uniform, true, context)
            })
    }
}

#[cfg(test)]
mod tests {
    use glam::Vec3A;

    use super::*;
    use crate::geometry::Ray;
    use crate::walk::{Event, Stage};
    use crate::{Registry, Scene, Setup};

    #[test]
    fn a_trapped_path_ends_before_rounding_can_free_it() {
        let registry = Registry::builtin();
        let scene = "shape = [{ type = 'sphere', interior.ior = 1.5 }]";
        let scene = Scene::from_toml(scene, &registry).unwrap();
        let setup = Setup::from_toml("'path'", &registry).unwrap();
        let stage = Stage::new(&scene, &setup.parts);
        let context = &mut Context::new(&stage, Stream::independent(0));
        // The sine of its angle is a hundredth above the critical one.
        let start = Walk::from_ray(Ray::new(Vec3A::X * (1.01 / 1.5), Vec3A::Y), &scene);
        let depth = |_| {
            let mut walk = start;
            while let Event::Vertex(vertex) = &walk.advance(context)
                && walk.scatter(vertex, context).is_some()
            {}
            assert_eq!(walk.reflections, walk.depth);
            walk.depth
        };
        assert_eq!((0..4000).map(depth).max(), Some(4097));

        // A grazing ray advances by a hundredth of the radius at each reflection, and must keep that angle.
        let mut walk = Walk::from_ray(Ray::new(Vec3A::X * 0.999_987_5, Vec3A::Y), &scene);
        while let Event::Vertex(vertex) = &walk.advance(context)
            && walk.depth < 250
        {
            let length = vertex.surface().unwrap().hit().distance;
            assert!(walk.depth == 0 || length > 0.0095, "{length} at depth {}", walk.depth);
            walk.scatter(vertex, context).unwrap();
        }
    }
}
