//! The shapes that a path is inside (Schmidt and Budge 2002).

use std::hash::{Hash, Hasher};

use crate::scene::{Boundary, MediumEntry, Region, Scene};

/// The most interiors that a path lists. Nested deeper, it finds them by [containment](Interiors::relocate) at each crossing.
const CAPACITY: usize = 24;

/// A crossing of one shape's surface.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Face {
    pub shape: u32,
    pub entering: bool,
}

/// The interiors that a path is in, and the region that they make.
#[derive(Clone, Copy, Debug)]
pub struct Interiors {
    region: Region,
    /// The region outside them all.
    outside: Region,
    count: u32,
    /// Indices of the scene's interiors, rising, and so in order of precedence.
    ranks: [u32; CAPACITY],
}

impl PartialEq for Interiors {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.get_key() == other.get_key()
    }
}

impl Eq for Interiors {}

impl Hash for Interiors {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.get_key().hash(hasher);
    }
}

impl Interiors {
    /// Inside no shape, in `region`.
    pub fn open(region: Region) -> Self {
        Self { region, outside: region, count: 0, ranks: [0; CAPACITY] }
    }

    /// The index and medium here.
    #[inline]
    pub fn region(&self) -> Region {
        self.region
    }

    /// The medium here.
    #[inline]
    pub fn medium_entry<'a>(&self, scene: &'a Scene) -> Option<&'a MediumEntry> {
        self.region.medium.map(|index| &scene.media[index as usize])
    }

    #[inline]
    pub(super) fn ranks(&self) -> &[u32] {
        &self.ranks[..self.count as usize]
    }

    /// Goes through touching faces at once, or with `forward` false comes back through them.
    ///
    /// Entering twice is entering once, and leaving what it is not in does nothing. So a path that has
    /// missed a face is put right by the next that it meets.
    #[inline]
    pub(super) fn cross(&mut self, scene: &Scene, faces: &[Face], forward: bool) {
        match faces {
            [] => {}
            [face] => self.cross_one(scene, face.shape, face.entering == forward),
            _ => {
                for entering in [false, true] {
                    for face in faces.iter().filter(|face| (face.entering == forward) == entering) {
                        self.cross_one(scene, face.shape, entering);
                    }
                }
            }
        }
    }

    #[inline]
    fn cross_one(&mut self, scene: &Scene, shape: u32, entering: bool) {
        match scene.shapes[shape as usize].boundary {
            Boundary::Sheet => {}
            Boundary::Owner(rank) => self.set(scene, rank, entering),
            Boundary::Stated { ref ior, ref medium } => {
                let side = usize::from(entering);
                let region = Region {
                    ior: ior.as_ref().map_or(self.region.ior, |ior| ior[side]),
                    medium: medium.as_ref().map_or(self.region.medium, |medium| medium[side]),
                };
                self.region = region;
                if self.count == 0 {
                    self.outside = region;
                }
            }
        }
    }

    /// Puts them right for being before `faces`, and returns what lies beyond.
    #[inline(always)]
    pub(super) fn look_beyond(&mut self, scene: &Scene, faces: &[Face]) -> Self {
        self.cross(scene, faces, false);
        let mut beyond = *self;
        beyond.cross(scene, faces, true);
        beyond
    }

    /// Whether something that it is in takes precedence over the interior `rank` and has a surface of its own.
    #[inline]
    pub(super) fn overrides(&self, scene: &Scene, rank: u32) -> bool {
        self.ranks()
            .iter()
            .any(|&other| other > rank && scene.interiors[other as usize].ior.is_some())
    }

    /// A box around the innermost interior, if it is in any.
    #[inline(always)]
    pub(super) fn get_innermost_bounds<'s>(
        &self,
        scene: &'s Scene,
    ) -> Option<&'s crate::geometry::Bounds> {
        self.ranks().last().map(|&rank| &scene.interiors[rank as usize].bounds)
    }

    /// Leaves the innermost interior, out of which the path has slipped by rounding.
    #[cold]
    pub(super) fn leave_innermost(&mut self, scene: &Scene) {
        if let Some(&rank) = self.ranks().last() {
            self.set(scene, rank, false);
        }
    }

    /// All that distinguishes it from another.
    #[inline]
    fn get_key(&self) -> ([(u32, Option<u32>); 2], &[u32]) {
        (
            [self.region, self.outside].map(|region| (region.ior.to_bits(), region.medium)),
            self.ranks(),
        )
    }

    /// Whether crossing `face_count` faces could overflow the list. A list that was truncated is full.
    #[inline]
    pub(super) fn may_overflow(&self, face_count: usize) -> bool {
        self.count as usize + face_count > CAPACITY
    }

    /// Replaces the list by `ranks`, which are sorted. If they do not fit, it keeps those that decide the region: the
    /// highest, and the highest that has an index.
    pub(super) fn replace_ranks(&mut self, scene: &Scene, ranks: &[u32]) {
        let kept = &ranks[ranks.len().saturating_sub(CAPACITY)..];
        self.ranks[..kept.len()].copy_from_slice(kept);
        self.count = kept.len() as u32;
        if let Some(&rank) =
            ranks.iter().rfind(|&&rank| scene.interiors[rank as usize].ior.is_some())
        {
            self.ranks[0] = self.ranks[0].min(rank);
        }
        self.update_region(scene);
    }

    fn set(&mut self, scene: &Scene, rank: u32, inside: bool) {
        let count = self.count as usize;
        let index = self.ranks().iter().take_while(|&&other| other < rank).count();
        if (self.ranks().get(index) == Some(&rank)) == inside {
            return;
        }
        if !inside {
            (index + 1..count).for_each(|index| self.ranks[index - 1] = self.ranks[index]);
            self.count -= 1;
        } else if count < CAPACITY {
            (index..count).rev().for_each(|index| self.ranks[index + 1] = self.ranks[index]);
            self.ranks[index] = rank;
            self.count += 1;
        }
        self.update_region(scene);
    }

    #[inline]
    fn update_region(&mut self, scene: &Scene) {
        let mut inner_first =
            self.ranks().iter().rev().map(|&rank| &scene.interiors[rank as usize]);
        self.region = Region {
            medium: inner_first
                .clone()
                .next()
                .map_or(self.outside.medium, |interior| interior.medium),
            ior: inner_first.find_map(|interior| interior.ior).unwrap_or(self.outside.ior),
        };
    }
}
