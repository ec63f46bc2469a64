//! What must hold along a walk.

use std::sync::Arc;

use glam::Vec3A;

use super::in_scene;
use crate::error::require;
use crate::geometry::Ray;
use crate::plugin::{Case, Registry};
use crate::sampler::warp;
use crate::validate::evidence::Identity;
use crate::validate::task::{Subject, Task};
use crate::validate::{Check, Evidence};
use crate::walk::{Event, Walk};

/// A roulette that ends paths which have lost nothing has infinite variance in a dense white medium.
pub fn roulette(subject: &Arc<Subject>) -> Task {
    let own = subject.clone();
    subject.task(Check::Trap, "media: a long lossless walk keeps its weight", move |trial| {
        let scene = "shape = [{ type = 'sphere', interior.medium.sigma_s = 100 }]";
        in_scene(&own, scene, &format!("roulette = {}", own.table()), trial.stream(), |context| {
            let (mut identity, start) =
                (Identity::default(), Ray::new(Vec3A::new(0.0, 0.0, 0.9), Vec3A::X));
            for mut walk in [Walk::from_ray(start, context.scene); 32] {
                while let Event::Vertex(vertex) = &walk.advance(context)
                    && walk.scatter(vertex, context).is_some()
                {
                    identity
                        .add(1.0, walk.weight(), || format!("the weight at depth {}", walk.depth));
                }
            }
            identity.evidence()
        })?
    })
}

/// Paths start one step of single precision inside a cube's faces, edges and corners. None may scatter outside it.
pub fn leaks(registry: &Registry) -> Vec<Task> {
    let surfaces = [
        ("an invisible cube", ""),
        ("a glass cube", "interior.ior = 1.5"),
        (
            "a strongly bumped cube",
            "interior.ior = 1.5, material = { type = 'dielectric', normal_map = [0.9, 0.7, 0.7] }",
        ),
    ];
    let subject = Subject::new(registry, "core", "walk", Case::new("", &[]));
    let task = |(name, keys): (&str, &str)| {
        let (own, scene) = (
            subject.clone(),
            format!("shape = [{{ type = 'box', interior.medium.sigma_s = 2, {keys} }}]"),
        );
        subject.task(Check::Trap, format!("wrong-medium: leaks from {name}"), move |trial| {
            in_scene(&own, &scene, "", trial.stream(), |context| {
                for index in 0..trial.count(4000) {
                    let mut coordinate = |axis: u32| {
                        let anywhere = 1.9 * context.stream.next_1d() - 0.95;
                        if (1 + index % 7) >> axis & 1 == 1 {
                            1_f32.next_down().copysign(anywhere)
                        } else {
                            anywhere
                        }
                    };
                    let origin = Vec3A::from([0, 1, 2].map(&mut coordinate));
                    let mut walk = Walk::from_ray(
                        Ray::new(origin, warp::sphere(context.stream.next_2d())),
                        context.scene,
                    );
                    while let Event::Vertex(vertex) = &walk.advance(context) {
                        let inside = vertex.surface().is_some()
                            || vertex.position.abs().max_element() <= 1.0;
                        require(
                            inside,
                            format_args!("a path from {origin} scattered at {}", vertex.position),
                        )?;
                        if walk.scatter(vertex, context).is_none() {
                            break;
                        }
                    }
                }
                Ok(Evidence::remark(1.0, "no path scattered outside"))
            })?
        })
    };
    surfaces.map(task).into()
}
