//! A learnt distribution of directions (Müller, Gross and Novák 2017): a quadtree over an equal-area map of the sphere.

use glam::{Vec2, Vec3A};
use serde::{Deserialize, Serialize};

use super::sum::Sum;
use crate::math::BELOW_ONE;
use crate::math::simd::get_turns;
use crate::sampler::warp;

/// A square with more than this fraction of the light is divided, if so many training samples speak for it.
const SUBDIVISION_THRESHOLD: f32 = 0.01;
const MIN_SAMPLES_PER_LEAF: f32 = 4.0;
const MAX_DEPTH: u32 = 9;
/// The number of training samples that the last distribution is worth.
const PRIOR_SAMPLE_COUNT: f32 = 24.0;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Node {
    /// 0 for a leaf.
    children: [u16; 4],
    /// Each quarter's share of the node.
    probabilities: [f32; 4],
    /// The light that each leaf has brought since the last update.
    light: [Sum; 4],
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Quadtree {
    nodes: Vec<Node>,
    /// How many directions have brought light since the last update.
    sample_count: Sum,
    /// Whether it knows anything.
    pub is_trained: bool,
}

/// The leaf that holds a direction.
#[derive(Clone, Copy)]
pub struct Leaf {
    node: u16,
    quarter: u8,
    /// The direction's density, per steradian.
    pub density: f32,
}

impl Default for Quadtree {
    fn default() -> Self {
        let even = |children| Node { children, probabilities: [0.25; 4], ..Node::default() };
        let nodes = [[1, 2, 3, 4], [0; 4], [0; 4], [0; 4], [0; 4]].map(even).into();
        Self { nodes, sample_count: Sum::default(), is_trained: false }
    }
}

impl Quadtree {
    #[inline]
    pub fn leaf(&self, direction: Vec3A) -> Leaf {
        let mut point = Vec2::new(0.5 * (1.0 - direction.z), get_turns(direction.x, direction.y));
        let (mut node, mut density) = (0, warp::SPHERE_DENSITY);
        loop {
            let upper = point.cmpge(Vec2::splat(0.5));
            let (own, quarter) = (&self.nodes[usize::from(node)], upper.bitmask() as usize);
            density *= 4.0 * own.probabilities[quarter];
            if own.children[quarter] == 0 {
                return Leaf { node, quarter: quarter as u8, density };
            }
            (node, point) = (own.children[quarter], 2.0 * point - Vec2::from(upper));
        }
    }

    /// Each number chooses a half and is stretched back, so that strata stay together.
    #[inline]
    pub fn sample(&self, mut square: Vec2) -> Vec3A {
        let halve = |uniform: &mut f32, lower: f32| {
            let upper = *uniform >= lower;
            *uniform = if upper { (*uniform - lower) / (1.0 - lower) } else { *uniform / lower }
                .min(BELOW_ONE);
            usize::from(upper)
        };
        let (mut node, mut corner, mut size) = (&self.nodes[0], Vec2::ZERO, 1.0);
        loop {
            let x = halve(&mut square.x, node.probabilities[0] + node.probabilities[2]);
            let y = halve(
                &mut square.y,
                node.probabilities[x] / (node.probabilities[x] + node.probabilities[x + 2]),
            );
            size *= 0.5;
            corner += Vec2::new(x as f32, y as f32) * size;
            match node.children[x + 2 * y] {
                0 => return warp::sphere(corner + square * size),
                child => node = &self.nodes[usize::from(child)],
            }
        }
    }

    /// Notes that a direction in `leaf` has brought this light, over its density.
    #[inline]
    pub fn learn(&self, leaf: Leaf, light: f32) {
        if light > 0.0 {
            self.nodes[usize::from(leaf.node)].light[usize::from(leaf.quarter)].add(light);
            self.sample_count.add(1.0);
        }
    }

    /// Takes on what it has learnt, and is divided anew.
    pub fn update(&mut self) {
        let (sample_count, total) = (
            self.sample_count.get(),
            self.nodes.iter().flat_map(|node| &node.light).map(Sum::get).sum::<f32>(),
        );
        if total <= 0.0 || sample_count < MIN_SAMPLES_PER_LEAF {
            return;
        }
        let trust = (sample_count / (sample_count + PRIOR_SAMPLE_COUNT)).min(0.9);
        let mut masses = vec![[0.0; 4]; self.nodes.len()];
        self.accumulate_masses(0, 1.0 - trust, trust / total, &mut masses);
        let mut nodes = Vec::new();
        let finest = SUBDIVISION_THRESHOLD.max(MIN_SAMPLES_PER_LEAF / sample_count);
        Division { old: &self.nodes, masses: &masses, finest, nodes: &mut nodes }.add(
            Some(0),
            1.0,
            0,
        );
        *self = Self { nodes, sample_count: Sum::default(), is_trained: true };
    }

    /// Gives each quarter under `node` its share of the `remembered` mass, plus its light times `scale`. Returns their sum.
    fn accumulate_masses(
        &self,
        node: usize,
        remembered: f32,
        scale: f32,
        masses: &mut [[f32; 4]],
    ) -> f32 {
        let Node { children, probabilities, light } = &self.nodes[node];
        masses[node] = std::array::from_fn(|quarter| {
            match (children[quarter], remembered * probabilities[quarter]) {
                (0, remembered) => remembered + scale * light[quarter].get(),
                (child, remembered) => {
                    self.accumulate_masses(child.into(), remembered, scale, masses)
                }
            }
        });
        masses[node].iter().sum()
    }
}

struct Division<'a> {
    old: &'a [Node],
    masses: &'a [[f32; 4]],
    finest: f32,
    nodes: &'a mut Vec<Node>,
}

impl Division<'_> {
    /// Adds the node for a square of this `mass`, which was the node `old` or part of a leaf.
    fn add(&mut self, old: Option<usize>, mass: f32, depth: u32) -> u16 {
        let (index, masses) =
            (self.nodes.len(), old.map_or([0.25 * mass; 4], |old| self.masses[old]));
        // No direction may become impossible, or it could never be found to matter.
        let floored = masses.map(|own| own.max(1e-3 * mass));
        self.nodes.push(Node {
            probabilities: floored.map(|own| own / floored.iter().sum::<f32>()),
            ..Node::default()
        });
        for (quarter, mass) in masses.into_iter().enumerate() {
            if depth == 0 || (mass > self.finest && depth < MAX_DEPTH) {
                let child = old
                    .map(|old| usize::from(self.old[old].children[quarter]))
                    .filter(|&child| child > 0);
                self.nodes[index].children[quarter] = self.add(child, mass, depth + 1);
            }
        }
        index as u16
    }
}

#[cfg(test)]
mod tests {
    use std::f32::consts::TAU;

    use approx::assert_relative_eq;

    use super::*;
    use crate::sampler::Stream;

    #[test]
    fn it_learns_a_small_lamp_and_samples_by_its_density() {
        let (mut tree, mut stream) = (Quadtree::default(), Stream::independent(1));
        let on_lamp = |direction: Vec3A| direction.dot(Vec3A::new(0.6, -0.64, 0.48)) > 0.99;
        let draw = |tree: &Quadtree, stream: &mut Stream| {
            let direction = tree.sample(stream.next_2d());
            (tree.leaf(direction), f32::from(on_lamp(direction)))
        };
        for _ in 0..5 {
            for _ in 0..20_000 {
                let (leaf, light) = draw(&tree, &mut stream);
                tree.learn(leaf, light / leaf.density);
            }
            tree.update();
        }
        let draws: Vec<_> = (0..40_000).map(|_| draw(&tree, &mut stream)).collect();
        assert!(draws.iter().map(|draw| draw.1).sum::<f32>() > 30_000.0);
        let solid_angle =
            draws.iter().map(|(leaf, light)| light / leaf.density).sum::<f32>() / 40_000.0;
        assert_relative_eq!(solid_angle, TAU * 0.01, max_relative = 0.03);
    }
}
