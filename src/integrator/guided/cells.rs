//! A partition of space into cells that camera paths visit equally often.

use glam::Vec3A;

use crate::geometry::Bounds;
use crate::sampler::Stream;
use crate::walk::{Context, Event, Stage, Walk};

/// The number of cells is the root of the camera samples so far, over this. Each then gets ever more training samples too.
const SAMPLE_ROOT_PER_CELL: f32 = 32.0;
/// There are cells enough for so many passes.
const MAX_PASS_COUNT: u32 = 1 << 12;
/// The pilot paths for each cell, and the most vertices that one has.
const PILOT_PATHS_PER_CELL: usize = 8;
const MAX_PILOT_DEPTH: usize = 8;

/// The number of cells that suits so many passes.
pub fn get_target_count(pixels: usize, passes: u32) -> usize {
    (((pixels as f32 * passes.min(MAX_PASS_COUNT) as f32).sqrt() / SAMPLE_ROOT_PER_CELL) as usize)
        .next_power_of_two()
}

/// A complete k-d tree. The root is node 1, and the children of node `n` are `2n` and `2n + 1`.
pub struct Cells {
    cuts: Vec<(u8, f32)>,
}

impl Cells {
    /// Cuts at the medians of the vertices of a few camera paths, which are the same for every seed.
    pub fn from_pilot_paths(stage: &Stage) -> Self {
        let count =
            get_target_count(stage.scene.film.width * stage.scene.film.height, MAX_PASS_COUNT);
        let (mut context, mut points) = (Context::new(stage, Stream::independent(3)), Vec::new());
        for _ in 0..count * PILOT_PATHS_PER_CELL {
            let mut walk = Walk::from_any_pixel(&mut context);
            for _ in 0..MAX_PILOT_DEPTH {
                let Event::Vertex(vertex) = &walk.advance(&mut context) else { break };
                points.extend(vertex.is_smooth().then_some(vertex.position));
                if walk.scatter(vertex, &mut context).is_none() {
                    break;
                }
            }
        }
        let mut cells = Self { cuts: vec![(0, 0.0); count] };
        cells.cut(1, &mut points);
        cells
    }

    fn cut(&mut self, node: usize, points: &mut [Vec3A]) {
        if node < self.cuts.len() && !points.is_empty() {
            let (axis, middle) =
                (Bounds::around(points.iter().copied()).size().max_position(), points.len() / 2);
            let median =
                points.select_nth_unstable_by(middle, |a, b| a[axis].total_cmp(&b[axis])).1[axis];
            self.cuts[node] = (axis as u8, median);
            let (below, above) = points.split_at_mut(middle);
            self.cut(2 * node, below);
            self.cut(2 * node + 1, above);
        }
    }

    /// The index of the cell that holds `position`, among the `count` of one level. Cell `n` has the halves `2n` and `2n + 1`.
    #[inline]
    pub fn at(&self, position: Vec3A, count: usize) -> usize {
        let (mut node, coordinates) = (1, position.to_array());
        while let Some(&(axis, median)) = self.cuts[..count].get(node) {
            node = 2 * node + usize::from(coordinates[usize::from(axis)] >= median);
        }
        node - count
    }
}
