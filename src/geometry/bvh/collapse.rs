//! Collapses a binary tree into the wide nodes of least total area, by dynamic programming
//! (Ylitie, Karras and Laine 2017).

use std::ops::Range;

use super::Label;
use super::node::{Child, Node, WIDTH};
use crate::geometry::Bounds;

/// A binary tree that knows what it would cost as wide nodes.
pub struct Tree {
    bounds: Bounds,
    content: Content,
}

enum Content {
    /// Positions in the order of primitives.
    Leaf(Range<u32>),
    Fork(Box<Fork>),
}

struct Fork {
    sides: [Tree; 2],
    /// `costs[i]` is the least area of the nodes below, if this tree may fill `i + 1` slots of the node above.
    costs: [f32; WIDTH],
    /// How many of those `i + 1` slots go to the first side.
    shares: [u8; WIDTH],
    /// The most slots that this tree can fill.
    slots: u8,
}

impl Tree {
    pub fn leaf(bounds: Bounds, positions: Range<u32>) -> Self {
        Self { bounds, content: Content::Leaf(positions) }
    }

    pub fn join(left: Self, right: Self) -> Self {
        let bounds = left.bounds.union(right.bounds);
        let slots = WIDTH.min(left.costs().len() + right.costs().len());
        let (mut costs, mut shares) = ([f32::INFINITY; WIDTH], [0; WIDTH]);
        for (share, left) in (1..).zip(left.costs()) {
            for (index, right) in (usize::from(share)..slots).zip(right.costs()) {
                if shares[index] == 0 || left + right < costs[index] {
                    (costs[index], shares[index]) = (left + right, share);
                }
            }
        }
        // In a single slot, the tree becomes a node of its own.
        costs[0] = bounds.half_area() + costs[slots - 1];
        let fork = Fork { sides: [left, right], costs, shares, slots: slots as u8 };
        Self { bounds, content: Content::Fork(Box::new(fork)) }
    }

    fn costs(&self) -> &[f32] {
        match &self.content {
            Content::Leaf(_) => &[0.0],
            Content::Fork(fork) => &fork.costs[..fork.slots.into()],
        }
    }

    /// Visits the subtrees that fill `slots` slots at the least cost.
    fn cut(self, slots: usize, visit: &mut impl FnMut(Self)) {
        match self.content {
            Content::Fork(fork) if slots > 1 => {
                let (share, [left, right]) = (fork.shares[slots - 1].into(), fork.sides);
                left.cut(share, visit);
                right.cut(slots - share, visit);
            }
            _ => visit(self),
        }
    }
}

/// Returns the nodes, root first, the positions of each packet's triangles, and the most nodes on a path.
pub fn collapse(
    tree: Option<Tree>,
    label: impl Fn(usize) -> Label,
) -> (Vec<Node>, Vec<Range<u32>>, usize) {
    let (mut nodes, mut runs, mut deepest) = (vec![Node::empty()], Vec::new(), 1);
    let mut pending = Vec::from_iter(tree.map(|tree| (0, 1, tree)));
    while let Some((index, depth, tree)) = pending.pop() {
        deepest = deepest.max(depth);
        let (slots, mut slot) = (tree.costs().len(), 0);
        tree.cut(slots, &mut |part| {
            let bounds = part.bounds;
            let child = match &part.content {
                Content::Leaf(run) => match (run.len() == 1).then(|| label(run.start as usize)) {
                    Some(Label { shape, triangle: Label::WHOLE }) => Child::Whole(shape),
                    _ => {
                        runs.push(run.clone());
                        Child::Packet(runs.len() as u32 - 1)
                    }
                },
                Content::Fork(_) => {
                    pending.push((nodes.len(), depth + 1, part));
                    nodes.push(Node::empty());
                    Child::Node(nodes.len() as u32 - 1)
                }
            };
            nodes[index].set(slot, child, bounds);
            slot += 1;
        });
    }
    (nodes, runs, deepest)
}
