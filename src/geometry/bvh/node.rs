//! A wide node.

use std::array::from_fn;

use glam::Vec3A;

use crate::geometry::Bounds;

/// The most children that a node has.
pub const WIDTH: usize = 16;

/// What a node's slot leads to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Child {
    Node(u32),
    Packet(u32),
    /// A shape that is intersected as a whole.
    Whole(u32),
    /// Nothing is left to visit.
    End,
}

impl Child {
    /// The index, with the kind in the two lowest bits.
    #[inline(always)]
    pub fn link(self) -> u32 {
        let (index, kind) = match self {
            Self::Node(index) => (index, 1),
            Self::Packet(index) => (index, 2),
            Self::Whole(index) => (index, 3),
            Self::End => (0, 0),
        };
        index << 2 | kind
    }

    #[inline(always)]
    pub fn index(link: u32) -> u32 {
        link >> 2
    }

    #[inline(always)]
    pub fn kind(self) -> u8 {
        self.link() as u8 & 3
    }

    #[inline(always)]
    pub fn from_link(link: u32) -> Self {
        match link & 3 {
            0 => Self::End,
            1 => Self::Node(Self::index(link)),
            2 => Self::Packet(Self::index(link)),
            _ => Self::Whole(Self::index(link)),
        }
    }
}

#[derive(Clone, Copy, Debug)]
#[repr(C, align(64))]
pub struct Node {
    /// The lower and the upper plane along x, then y, then z. An unused slot has an empty box.
    pub planes: [[f32; WIDTH]; 6],
    pub links: [u32; WIDTH],
}

impl Node {
    pub fn empty() -> Self {
        Self {
            planes: from_fn(|plane| [[f32::INFINITY, f32::NEG_INFINITY][plane % 2]; WIDTH]),
            links: [0; WIDTH],
        }
    }

    pub fn set(&mut self, slot: usize, child: Child, bounds: Bounds) {
        self.links[slot] = child.link();
        for axis in 0..3 {
            self.planes[2 * axis][slot] = bounds.min[axis];
            self.planes[2 * axis + 1][slot] = bounds.max[axis];
        }
    }

    pub fn children(&self) -> impl Iterator<Item = (Child, Bounds)> {
        let corner = |slot: usize, side: usize| {
            Vec3A::from_array(from_fn(|axis| self.planes[2 * axis + side][slot]))
        };
        (0..WIDTH)
            .map(move |slot| {
                (
                    Child::from_link(self.links[slot]),
                    Bounds { min: corner(slot, 0), max: corner(slot, 1) },
                )
            })
            .filter(|(_, bounds)| !bounds.is_empty())
    }
}
