//! The distinct [`Interiors`] of a wavefront's paths, so that a lane holds one as an index.

use std::collections::HashMap;

use crate::geometry::{Hit, Ray};
use crate::walk::contact::Contact;
use crate::walk::{Interiors, Stage};

/// The size of the direct-mapped cache of crossings.
const CACHE_SIZE: usize = 256;

pub struct Entry {
    pub interiors: Interiors,
    /// The flags of a collision in its medium.
    pub medium_flags: u32,
}

/// What follows from hitting one side of one shape from one entry.
#[derive(Clone, Copy, Default)]
pub struct Crossing {
    /// The table's generation, the entry, the shape, and whether the ray enters it.
    key: (u64, u32, u32, bool),
    pub sides: [u32; 2],
    pub eta: f32,
    pub vanishes: bool,
}

pub struct InteriorTable {
    entries: Vec<Entry>,
    indices: HashMap<Interiors, u32>,
    crossings: [Crossing; CACHE_SIZE],
    /// Counts the calls of `clear`, which invalidate the cache.
    generation: u64,
    /// The result of the last `intern`.
    last_index: u32,
}

impl Default for InteriorTable {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            indices: HashMap::new(),
            crossings: [Crossing::default(); CACHE_SIZE],
            generation: 1,
            last_index: 0,
        }
    }
}

impl std::ops::Index<u32> for InteriorTable {
    type Output = Entry;

    #[inline(always)]
    fn index(&self, index: u32) -> &Entry {
        &self.entries[index as usize]
    }
}

impl InteriorTable {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.indices.clear();
        self.generation += 1;
    }

    /// The index of `interiors`.
    pub fn intern(&mut self, interiors: &Interiors, stage: &Stage) -> u32 {
        if self
            .entries
            .get(self.last_index as usize)
            .is_none_or(|last| last.interiors != *interiors)
        {
            self.last_index = *self.indices.entry(*interiors).or_insert_with(|| {
                self.entries.push(Entry {
                    interiors: *interiors,
                    medium_flags: stage.get_medium_flags(interiors.region()),
                });
                self.entries.len() as u32 - 1
            });
        }
        self.last_index
    }

    /// What follows from hitting one side of `shape` from the entry `index`, if that is in the cache.
    #[inline(always)]
    pub fn get_crossing(&self, index: u32, shape: u32, is_entering: bool) -> Option<&Crossing> {
        let key = (self.generation, index, shape, is_entering);
        Some(&self.crossings[get_cache_index(key)]).filter(|crossing| crossing.key == key)
    }

    /// Does what [`Contact::new`] does for a path in the entry `index`. It also returns the entries before and beyond the surface.
    pub fn resolve(
        &mut self,
        index: u32,
        ray: &Ray,
        hit: Hit,
        stage: &Stage,
    ) -> (Contact, [u32; 2]) {
        let mut interiors = self[index].interiors;
        let may_overflow = interiors.may_overflow(2);
        let contact = Contact::new(stage.scene, &mut interiors, ray, hit);
        let near = self.intern(&interiors, stage);
        contact.cross(stage.scene, &mut interiors, ray.direction);
        let sides = [near, self.intern(&interiors, stage)];
        if !hit.contested && !may_overflow {
            let key =
                (self.generation, index, hit.shape, ray.direction.dot(contact.point.normal) < 0.0);
            self.crossings[get_cache_index(key)] =
                Crossing { key, sides, eta: contact.eta, vanishes: contact.vanishes };
        }
        (contact, sides)
    }
}

#[inline(always)]
fn get_cache_index((_, index, shape, is_entering): (u64, u32, u32, bool)) -> usize {
    (index as usize * 37 + shape as usize * 2 + usize::from(is_entering)) % CACHE_SIZE
}
