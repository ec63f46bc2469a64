//! The light BVH (Conty Estevez and Kulla 2018), eight wide so that one vector weighs a node's children.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Fixed, LightChoice, LightPicker, LightSelection};
use crate::Result;
use crate::geometry::Bounds;
use crate::light::{LightBounds, Reach, Receiver};
use crate::math::simd::{Column, Float, LaneSet, Mask, Record, Uint, Vector, WIDTH, vectorize};
use crate::math::{BELOW_ONE, safe_sqrt, square};
use crate::plugin::{Case, Plugin};
use crate::sampler::SampleGroup;

/// Chooses each light by an estimate of what it gives the point, from a tree of lights: the default.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LightBvh {}

impl LightSelection for LightBvh {
    fn prepare(&self, lights: &[Reach], _radius: f32) -> Box<dyn LightPicker> {
        if lights.len() == 1 {
            return Box::new(Fixed::new(vec![1.0]));
        }
        let (mut near, mut irradiances, mut distant_lights) = (Vec::new(), Vec::new(), Vec::new());
        let mut locations = vec![TreeLocation::Nowhere; lights.len()];
        for (index, light) in lights.iter().enumerate() {
            match *light {
                Reach::Near(light_bounds) if light_bounds.intensity > 0.0 => {
                    near.push((index as u32, light_bounds))
                }
                Reach::Near(_) => {}
                Reach::Distant { irradiance } => {
                    locations[index] = TreeLocation::Distant(distant_lights.len() as u32);
                    irradiances.push(irradiance);
                    distant_lights.push(index as u32);
                }
            }
        }
        let irradiance = irradiances.iter().sum();
        let mut tree = Tree {
            nodes: Vec::new(),
            locations,
            distant: Fixed::new(irradiances),
            distant_lights,
            irradiance,
        };
        if !near.is_empty() {
            tree.add_node(&mut near, TreeLocation::Nowhere);
        }
        Box::new(tree)
    }
}

struct Tree {
    nodes: Vec<Node>,
    locations: Vec<TreeLocation>,
    distant: Fixed,
    distant_lights: Vec<u32>,
    irradiance: f32,
}

#[derive(Clone, Copy)]
enum TreeLocation {
    Nowhere,
    Distant(u32),
    Child { node: u32, lane: u32 },
}

/// The bit of a child that says that it is a light and not a node.
const IS_LIGHT: u32 = 1 << 31;
/// The numbers that bound a child: see [`get_importance`].
const BOUND_COUNT: usize = 12;

#[repr(align(32))]
struct Node {
    bounds: [[f32; WIDTH]; BOUND_COUNT],
    children: [u32; WIDTH],
    child_count: usize,
    parent: TreeLocation,
}

impl Tree {
    /// Adds the subtree over `lights`, and returns its bounds.
    fn add_node(&mut self, lights: &mut [(u32, LightBounds)], parent: TreeLocation) -> LightBounds {
        let index = self.nodes.len();
        self.nodes.push(Node::new(&[], parent));
        let mut groups = vec![lights];
        while let Some(largest) = (0..groups.len())
            .max_by_key(|&group| groups[group].len())
            .filter(|&group| groups.len() < WIDTH && groups[group].len() > 1)
        {
            let (left, right) = split(groups.remove(largest));
            groups.splice(largest..largest, [left, right]);
        }
        let add_child = |(lane, group): (usize, &mut [(u32, LightBounds)])| {
            let location = TreeLocation::Child { node: index as u32, lane: lane as u32 };
            if let [(light, light_bounds)] = *group {
                self.locations[light as usize] = location;
                return (IS_LIGHT | light, light_bounds);
            }
            (self.nodes.len() as u32, self.add_node(group, location))
        };
        let children: Vec<_> = groups.into_iter().enumerate().map(add_child).collect();
        self.nodes[index] = Node::new(&children, parent);
        children[1..].iter().fold(children[0].1, |whole, child| whole.union(child.1))
    }

    /// The probability of a distant light. Either group may be in shadow, so neither is left with little.
    #[inline(always)]
    fn get_distant_probability<F: Float>(&self, near: F) -> F {
        if self.irradiance == 0.0 {
            return 0.0.into();
        }
        F::select(
            near.simd_gt(0.0),
            (F::from(self.irradiance) / (near + self.irradiance)).max(0.15).min(0.85),
            1.0,
        )
    }

    /// The importance of each child of the root. `W` holds all children of a node, and `F` several receivers or one.
    #[inline(always)]
    fn get_root_importances<F: Float, W: Float>(&self, receiver: &Receiver<F>) -> [F; WIDTH] {
        let mut importances = [F::from(0.0); WIDTH];
        match self.nodes.first() {
            Some(_) if F::LANES == 1 => {
                return self.get_importances::<F, W>(0.into(), receiver, true.into());
            }
            Some(root) => {
                for (child, importance) in importances.iter_mut().enumerate().take(root.child_count)
                {
                    let mut bounds = [F::from(0.0); BOUND_COUNT];
                    for (bound, row) in bounds.iter_mut().zip(&root.bounds) {
                        *bound = row[child].into();
                    }
                    *importance = get_importance(bounds, receiver);
                }
            }
            None => {}
        }
        importances
    }

    /// The same for the node that each lane of `mask` is at.
    #[inline(always)]
    fn get_importances<F: Float, W: Float>(
        &self,
        nodes: F::Uint,
        receiver: &Receiver<F>,
        mask: F::Mask,
    ) -> [F; WIDTH] {
        F::gather(
            mask,
            #[inline(always)]
            |lane| {
                let mut bounds = [W::from(0.0); BOUND_COUNT];
                for (bound, row) in
                    bounds.iter_mut().zip(&self.nodes[nodes.lane(lane) as usize].bounds)
                {
                    *bound = W::load(row);
                }
                let receiver = Receiver {
                    position: receiver.position.lane(lane).into(),
                    normal: receiver.normal.lane(lane).into(),
                };
                get_importance(bounds, &receiver).to_array()
            },
        )
    }

    #[inline(always)]
    fn pick_lanes<F: Float, W: Float>(
        &self,
        receiver: &Receiver<F>,
        [first, second]: [F; 2],
        mask: F::Mask,
    ) -> LightChoice<F> {
        let mut importances = self.get_root_importances::<F, W>(receiver);
        let distant = self.get_distant_probability(sum(importances));
        let is_distant = mask & first.simd_lt(distant);
        let mut choice = LightChoice { light: F::Uint::from(0), probability: distant.one_minus() };
        let (mut uniform, mut is_descending) =
            ((first - distant) / distant.one_minus(), mask & !is_distant);
        let mut has_second = F::Mask::from(true);
        if self.nodes.is_empty() {
            (choice.probability, is_descending) = (0.0.into(), false.into());
        }
        while is_descending.any() {
            let (child, probability, rest) = select_child(importances, uniform);
            choice.probability =
                F::select(is_descending, choice.probability * probability, choice.probability);
            let nodes = F::Uint::select(is_descending, choice.light, 0);
            let link = F::Uint::from_fn(|lane| {
                self.nodes[nodes.lane(lane) as usize].children[child.lane(lane) as usize % WIDTH]
            });
            choice.light = Uint::select(is_descending, link & (!IS_LIGHT).into(), choice.light);
            is_descending = is_descending & !link.has_any(IS_LIGHT) & probability.simd_gt(0.0);
            // One number serves the descent, which keeps it stratified, until its digits run low.
            let is_spent = has_second & choice.probability.simd_lt(1e-3);
            (uniform, has_second) = (F::select(is_spent, second, rest), has_second & !is_spent);
            if is_descending.any() {
                importances = self.get_importances::<F, W>(choice.light, receiver, is_descending);
            }
        }
        if is_distant.any() {
            let LightChoice { light, probability } = self.distant.pick_lanes(second, is_distant);
            let light = F::Uint::from_fn(|lane| self.distant_lights[light.lane(lane) as usize]);
            choice.light = Uint::select(is_distant, light, choice.light);
            choice.probability = F::select(is_distant, distant * probability, choice.probability);
        }
        choice
    }

    #[inline(always)]
    fn get_probability<W: Float>(&self, receiver: &Receiver, light: u32) -> f32 {
        let mut location = self.locations[light as usize];
        if let TreeLocation::Distant(index) = location {
            let near = sum(self.get_root_importances::<f32, W>(receiver));
            return self.get_distant_probability(near) * self.distant.probability(receiver, index);
        }
        let (mut probability, mut total) = (1.0, 0.0);
        while let TreeLocation::Child { node, lane } = location {
            let importances = self.get_importances::<f32, W>(node, receiver, true);
            total = sum(importances);
            probability *= importances[lane as usize] / total.max(f32::MIN_POSITIVE);
            location = self.nodes[node as usize].parent;
        }
        if total > 0.0 { probability * (1.0 - self.get_distant_probability(total)) } else { 0.0 }
    }
}

#[inline(always)]
fn sum<F: Float>(values: [F; WIDTH]) -> F {
    let mut total = values[0];
    for &value in &values[1..] {
        total = total + value;
    }
    total
}

/// Draws an index in proportion to `weights`. With it come its probability, and `uniform` rescaled to [0, 1) within it.
#[inline(always)]
fn select_child<F: Float>(weights: [F; WIDTH], uniform: F) -> (F::Uint, F, F) {
    let total = sum(weights);
    let target = uniform.min(BELOW_ONE) * total;
    let (mut index, mut weight, mut start, mut below) =
        (F::Uint::from(0), weights[0], F::from(0.0), weights[0]);
    for (child, &own) in (1..).zip(&weights[1..]) {
        let is_reached = below.simd_le(target) & own.simd_gt(0.0);
        index = Uint::select(is_reached, child as u32, index);
        (weight, start) = (F::select(is_reached, own, weight), F::select(is_reached, below, start));
        below = below + own;
    }
    (index, weight / total.max(f32::MIN_POSITIVE), (target - start) / weight)
}

/// Cuts across the longest axis where intensity times squared size is least, but never near an end, which bounds the depth.
#[allow(clippy::type_complexity)]
fn split(
    lights: &mut [(u32, LightBounds)],
) -> (&mut [(u32, LightBounds)], &mut [(u32, LightBounds)]) {
    let axis =
        Bounds::around(lights.iter().map(|light| light.1.bounds.centre())).size().max_position();
    lights.sort_by(|a, b| a.1.bounds.centre()[axis].total_cmp(&b.1.bounds.centre()[axis]));
    let running_cost = |(bounds, intensity): &mut (Bounds, f32),
                        (_, light_bounds): &(u32, LightBounds)| {
        (*bounds, *intensity) =
            (bounds.union(light_bounds.bounds), *intensity + light_bounds.intensity);
        Some(*intensity * bounds.size().length_squared())
    };
    let before: Vec<f32> = lights.iter().scan((Bounds::EMPTY, 0.0), running_cost).collect();
    let after: Vec<f32> = lights.iter().rev().scan((Bounds::EMPTY, 0.0), running_cost).collect();
    let (count, margin) = (lights.len(), lights.len().div_ceil(8));
    let cost = |cut: usize| before[cut - 1] + after[count - cut - 1];
    lights.split_at_mut(
        (margin..=count - margin).min_by(|&a, &b| cost(a).total_cmp(&cost(b))).unwrap_or(1),
    )
}

impl Node {
    fn new(children: &[(u32, LightBounds)], parent: TreeLocation) -> Self {
        let mut node = Self {
            bounds: Default::default(),
            children: [0; WIDTH],
            child_count: children.len(),
            parent,
        };
        for (lane, &(child, light_bounds)) in children.iter().enumerate() {
            let ([x, y, z], axis) = (light_bounds.bounds.centre().to_array(), light_bounds.axis);
            let (radius, (sin_spread, cos_spread)) =
                (0.5 * light_bounds.bounds.size().length(), light_bounds.spread.sin_cos());
            // The cosine of how far beyond its spread a child still shines.
            let cos_fade = if light_bounds.fades { 0.0 } else { 0.9999 };
            let bounds = [
                x,
                y,
                z,
                axis.x,
                axis.y,
                axis.z,
                radius,
                2.0 / radius,
                cos_spread,
                sin_spread,
                cos_fade,
                light_bounds.intensity,
            ];
            node.bounds.iter_mut().zip(bounds).for_each(|(row, bound)| row[lane] = bound);
            node.children[lane] = child;
        }
        node
    }
}

/// An estimate of the irradiance from one child that is 0 only if the true one is.
///
/// Its bounding sphere subtends a half angle m. In the place of cos(θ - m) it takes cos θ + sin m, which is positive for the same
/// angles θ and needs no square root.
#[inline(always)]
fn get_importance<F: Float>(bounds: [F; BOUND_COUNT], receiver: &Receiver<F>) -> F {
    let [
        x,
        y,
        z,
        axis_x,
        axis_y,
        axis_z,
        radius,
        max_inverse_distance,
        cos_spread,
        sin_spread,
        cos_fade,
        intensity,
    ] = bounds;
    let offset = receiver.position - Vector::new(x, y, z);
    let inverse_distance = offset.dot(offset).max(1e-30).sqrt().recip();
    let sin_size = radius * inverse_distance;
    let margin = F::select(sin_size.simd_ge(1.0), 2.0, sin_size);
    let cos_axis = offset.dot(Vector::new(axis_x, axis_y, axis_z)) * inverse_distance;
    let cos_beyond_spread =
        cos_axis * cos_spread + safe_sqrt(square(cos_axis).one_minus()) * sin_spread;
    let emitted =
        (F::select(cos_axis.simd_ge(cos_spread), 1.0, cos_beyond_spread) + margin).min(1.0);
    let received = (margin - offset.dot(receiver.normal) * inverse_distance).min(1.0);
    let received = F::select(receiver.normal.dot(receiver.normal).simd_gt(0.0), received, 1.0);
    let importance =
        intensity * emitted * square(inverse_distance.min(max_inverse_distance)) * received;
    F::select(emitted.simd_gt(cos_fade), importance.max(0.0).min(1e37), 0.0)
}

impl LightPicker for Tree {
    fn pick(&self, receiver: &Receiver, numbers: [f32; 2]) -> Option<(u32, f32)> {
        let LightChoice { light, probability } =
            vectorize!(W => self.pick_lanes::<f32, W>(receiver, numbers, true));
        (probability > 0.0).then_some((light, probability))
    }

    fn pick_block(
        &self,
        lanes: LaneSet,
        receivers: &Receiver<Column>,
        numbers: &SampleGroup<Column>,
        choices: &mut LightChoice<Column>,
    ) {
        vectorize!(W => for packet in lanes.packets::<W>() {
            let SampleGroup { first, second, .. } = numbers.load(packet);
            choices.store(packet.unmasked(), self.pick_lanes::<W, W>(&receivers.load(packet), [first, second], packet.mask));
        });
    }

    fn probability(&self, receiver: &Receiver, light: u32) -> f32 {
        vectorize!(W => self.get_probability::<W>(receiver, light))
    }
}

impl Plugin for LightBvh {
    type Kind = dyn LightSelection;
    const NAME: &'static str = "bvh";

    fn build(self) -> Result<Arc<dyn LightSelection>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[])]
    }
}
