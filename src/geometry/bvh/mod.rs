//! A wide bounding volume hierarchy over triangles and whole shapes. `docs/bvh.md` describes it.

mod batch;
mod binary;
mod bundle;
mod collapse;
mod faces;
mod memory;
mod node;
mod packet;
mod slabs;
mod split;
mod stack;
mod sweep;
mod traverse;

use glam::{DVec3, Vec3A};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(super) use self::batch::{PreparedRays, traverse_block};
use self::binary::Extent;
pub(super) use self::bundle::traverse_bundles;
use self::faces::Faces;
pub(super) use self::faces::Verdicts;
use self::node::{Child, Node};
use self::packet::{Facet, LANES, Packet};
pub(super) use self::traverse::{Leaves, traverse};
use super::Bounds;
use super::triangle::Triangle;
use crate::math::simd::{self, DoubleVector, Float, Vector, map_lanes};

/// A smaller hierarchy than this many bytes stays in the L2 cache, so prefetching it would only cost time.
const CACHED_SIZE: usize = 1 << 19;

/// How the hierarchy is built and traversed. These change the speed, never the hits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BvhSettings {
    /// How a set of primitives is split in two.
    pub builder: Builder,
    /// How a ray is tested against a node's boxes.
    pub box_test: BoxTest,
}

/// How a set of primitives is split in two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Builder {
    /// The surface area heuristic at every position along all three axes.
    #[default]
    Sweep,
    /// The surface area heuristic between 16 bins along each axis.
    Binned,
    /// Equal halves along the longest axis.
    Median,
}

/// How a ray is tested against a node's boxes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum BoxTest {
    /// All at once.
    #[default]
    Simd,
    /// One after another.
    Scalar,
}

/// Names a primitive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Label {
    pub shape: u32,
    /// The index of a triangle in the shape's mesh, or [`Label::WHOLE`].
    pub triangle: u32,
}

impl Label {
    /// Stands for a shape that is intersected as a whole: a sphere, a disk or an instance.
    pub const WHOLE: u32 = u32::MAX;
}

/// What a hierarchy is built over.
pub(super) trait Primitives: Sync {
    fn corners(&self, label: Label) -> [Vec3A; 3];
    fn whole_bounds(&self, shape: u32) -> Bounds;
}

/// The root is the first node.
#[derive(Debug)]
pub(super) struct Bvh {
    nodes: Vec<Node>,
    packets: Vec<Packet>,
    /// The most nodes on a path from the root.
    depth: usize,
    /// Each slot's triangle, if there are only triangles, and so few that testing them all is faster than choosing
    /// among them. Otherwise empty.
    pub tiny: Vec<Triangle>,
    /// The same triangles, for blocks of rays.
    tiny_corners: Vec<[Vec3A; 3]>,
    pub faces: Faces,
    is_cached: bool,
    /// The longest side of the box around everything.
    size: f32,
}

impl Bvh {
    pub fn build(labels: &[Label], primitives: &impl Primitives, builder: Builder) -> Self {
        let extent = |&label: &Label| match label.triangle {
            Label::WHOLE => Extent::new(primitives.whole_bounds(label.shape), true),
            _ => Extent::new(packet::padded_bounds(primitives.corners(label)), false),
        };
        let mut extents = memory::vector(labels.len());
        extents.par_extend(labels.par_iter().map(extent));
        let is_tiny = labels.len() <= faces::MAX_TRIANGLE_COUNT
            && labels.iter().all(|label| label.triangle != Label::WHOLE);
        let (tree, order) =
            if is_tiny { binary::unsorted(&extents) } else { binary::build(&extents, builder) };
        drop(extents);
        let label = |position: usize| labels[order[position] as usize];
        let (nodes, runs, depth) = collapse::collapse(tree, label);
        let pack = |run: std::ops::Range<u32>| {
            Packet::new(run.map(|position| label(position as usize)), primitives)
        };
        let mut bvh = Self {
            nodes: memory::vector(nodes.len()),
            packets: memory::vector(runs.len()),
            depth,
            tiny: Vec::new(),
            tiny_corners: Vec::new(),
            faces: Faces::default(),
            size: nodes[0]
                .children()
                .fold(Bounds::EMPTY, |all, (_, bounds)| all.union(bounds))
                .size()
                .max_element(),
            is_cached: runs.len() * size_of::<Packet>() < CACHED_SIZE,
        };
        bvh.nodes.extend(nodes);
        bvh.packets.par_extend(runs.into_par_iter().map(pack));
        if is_tiny {
            let mut slots: Vec<Triangle> =
                (0..bvh.packets.len() * LANES).map(|slot| bvh.triangle(slot as u32)).collect();
            while slots.pop_if(|unused| unused.corner.is_nan()).is_some() {}
            bvh.tiny_corners = bvh
                .packets
                .iter()
                .flat_map(Packet::triangles)
                .map(|(_, corners)| corners)
                .collect();
            (bvh.faces, bvh.tiny) = (Faces::new(&slots), slots);
        }
        bvh
    }

    #[inline(always)]
    pub fn is_tiny(&self) -> bool {
        !self.tiny.is_empty()
    }

    /// The node that `link` leads to.
    #[inline(always)]
    fn get_node(&self, link: u32) -> &Node {
        &self.nodes[Child::index(link) as usize]
    }

    /// The packet that `link` leads to.
    #[inline(always)]
    fn get_packet(&self, link: u32) -> &Packet {
        &self.packets[Child::index(link) as usize]
    }

    /// The triangle in each lane's slot.
    #[inline(always)]
    pub fn gather_triangles<F: Float>(&self, slots: [u32; simd::WIDTH]) -> Triangle<F> {
        if !self.is_tiny() {
            return Packet::gather_triangles(&map_lanes(slots, |slot| {
                (&self.packets[slot as usize / LANES], slot as usize % LANES)
            }));
        }
        let sources = map_lanes(slots, |slot| &self.tiny_corners[slot as usize]);
        let mut corners = [F::DoubleVector::from(DVec3::ZERO); 3];
        for (corner, position) in corners.iter_mut().enumerate() {
            *position = DoubleVector::widen(F::Vector::from_rows(|lane| sources[lane][corner]));
        }
        Triangle::new(corners)
    }

    /// The triangle in a slot that traversal reported.
    #[inline(always)]
    pub fn triangle(&self, slot: u32) -> Triangle {
        match self.tiny.get(slot as usize) {
            Some(&triangle) => triangle,
            None => self.packets[slot as usize / LANES].triangle(slot as usize % LANES),
        }
    }

    /// What else is known of the triangle in a slot that traversal reported.
    #[inline(always)]
    pub fn facet(&self, slot: u32) -> &Facet {
        &self.packets[slot as usize / LANES].facets[slot as usize % LANES]
    }

    /// Checks that every box holds what lies below it and that the depth is bounded. Returns the leaves' labels.
    pub fn validate(&self, whole_bounds: impl Fn(u32) -> Bounds) -> Result<Vec<Label>, String> {
        let mut labels = Vec::new();
        let mut pending =
            vec![(Child::Node(0), Bounds { min: Vec3A::NEG_INFINITY, max: Vec3A::INFINITY }, 0)];
        while let Some((child, bounds, depth)) = pending.pop() {
            let mut content = Bounds::EMPTY;
            match child {
                Child::Node(_) if depth >= self.depth.min(binary::MAX_DEPTH) => {
                    return Err(format!("{child:?} lies too deep"));
                }
                Child::Node(index) => {
                    for (child, bounds) in self.nodes[index as usize].children() {
                        content = content.union(bounds);
                        pending.push((child, bounds, depth + 1));
                    }
                }
                Child::Packet(index) => {
                    for (label, corners) in self.packets[index as usize].triangles() {
                        content = content.union(Bounds::around(corners));
                        labels.push(label);
                    }
                }
                Child::End => return Err("a box holds nothing".into()),
                Child::Whole(shape) => {
                    content = whole_bounds(shape);
                    labels.push(Label { shape, triangle: Label::WHOLE });
                }
            }
            if bounds.union(content) != bounds {
                return Err(format!("{child:?} fills {content:?}, beyond its box {bounds:?}"));
            }
        }
        Ok(labels)
    }
}
