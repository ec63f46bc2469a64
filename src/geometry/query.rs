//! What each question keeps of the surfaces that a ray meets.

use std::hint::select_unpredictable;
use std::ops::ControlFlow::{self, Break, Continue};

use super::ray::{Ray, slack};

/// Where a ray's line meets a surface.
#[derive(Clone, Copy)]
pub struct Found {
    pub distance: f32,
    pub shape: u32,
    pub slot: u32,
}

pub trait Query {
    /// Whether hits shorten the ray, so that it pays to visit near boxes first.
    const SHORTENS: bool = false;

    /// The distance beyond which nothing matters any more.
    fn far(&self) -> f32;

    /// The ray's line meets a surface, at any distance: perhaps a negative one, or NaN.
    fn report(&mut self, found: Found) -> ControlFlow<()>;
}

/// Orders positive distances as they are ordered, and puts zero, negative ones and NaN after them all.
#[inline(always)]
fn rank(distance: f32) -> u32 {
    distance.to_bits().wrapping_sub(1)
}

#[inline(always)]
fn unrank(rank: u32) -> f32 {
    f32::from_bits(rank.wrapping_add(1))
}

#[derive(Clone, Copy, Default)]
pub struct Closest {
    /// Of the nearest hit and the one after it.
    ranks: [u32; 2],
    /// The shape and the slot of the nearest hit.
    label: u64,
    /// The rank of the ray's end.
    end: u32,
    /// [`Ray::reach`] of the ray in the world, which an instance's ray is not.
    reach: f32,
}

impl Closest {
    #[inline(always)]
    pub fn new(ray: &Ray) -> Self {
        let end = rank(ray.far.max(f32::from_bits(1)));
        Self { ranks: [u32::MAX; 2], label: 0, end, reach: ray.reach() }
    }

    #[inline(always)]
    pub fn has_hit(&self) -> bool {
        self.ranks[0] < self.end
    }

    /// The nearest hit, if it [has one](Self::has_hit), and whether it is contested.
    #[inline(always)]
    pub fn get_nearest(&self) -> (Found, bool) {
        let Self { ranks: [first, second], label, .. } = *self;
        let (shape, slot) = ((label >> 32) as u32, label as u32);
        (Found { distance: unrank(first), shape, slot }, second < rank(self.far()))
    }
}

impl Query for Closest {
    const SHORTENS: bool = true;

    /// The slack behind the nearest hit is still searched, for a rival.
    #[inline(always)]
    fn far(&self) -> f32 {
        let distance = unrank(self.ranks[0].min(self.end));
        distance + slack(self.reach, distance)
    }

    /// Has no branch: one that waited for the distance and then went the wrong way would cost a whole node's time.
    #[inline(always)]
    fn report(&mut self, Found { distance, shape, slot }: Found) -> ControlFlow<()> {
        let (new, [first, second]) = (rank(distance), self.ranks);
        // A tie goes the same way in any order of traversal.
        let label = u64::from(shape) << 32 | u64::from(slot);
        self.label = select_unpredictable(
            (new < first) | ((new == first) & (label < self.label)),
            label,
            self.label,
        );
        self.ranks = [first.min(new), second.min(first.max(new))];
        Continue(())
    }
}

pub struct Any {
    far: f32,
    pub blocked: bool,
}

impl Any {
    #[inline(always)]
    pub fn new(ray: &Ray) -> Self {
        Self { far: ray.far, blocked: false }
    }
}

impl Query for Any {
    #[inline(always)]
    fn far(&self) -> f32 {
        self.far
    }

    #[inline(always)]
    fn report(&mut self, found: Found) -> ControlFlow<()> {
        self.blocked |= (found.distance > 0.0) & (found.distance < self.far);
        if self.blocked { Break(()) } else { Continue(()) }
    }
}

pub struct Every<'a> {
    pub far: f32,
    pub visit: &'a mut dyn FnMut(Found) -> ControlFlow<()>,
}

impl Query for Every<'_> {
    #[inline(always)]
    fn far(&self) -> f32 {
        self.far
    }

    #[inline(always)]
    fn report(&mut self, found: Found) -> ControlFlow<()> {
        if (found.distance > 0.0) & (found.distance < self.far) {
            let visit = &mut *self.visit;
            aside(move || visit(found))
        } else {
            Continue(())
        }
    }
}

/// Makes a call from the traversal loop without making every ray keep its vectors in memory for the sake of it.
#[cold]
#[inline(never)]
pub fn aside<T>(call: impl FnOnce() -> T) -> T {
    call()
}
