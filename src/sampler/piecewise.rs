//! Piecewise-constant densities, sampled by inverting their running sums so that strata stay strata.

use glam::Vec2;

use crate::math::BELOW_ONE;

/// A density over equal cells of [0, 1).
#[derive(Clone, Debug)]
pub struct Piecewise {
    cumulative: Vec<f32>,
    /// The cell at each of a power of two of equal steps from 0 to 1. It spares a long search most of its cache misses.
    guide: Vec<u32>,
    total: f64,
}

/// Up to so many cells need no guide.
const FEW_CELLS: usize = 16;

impl Piecewise {
    /// A density in proportion to `weights`, which must not be empty. If all are 0 it is uniform.
    pub fn new(weights: impl IntoIterator<Item = f32>) -> Self {
        let mut total = 0.0;
        let mut sums = vec![0.0];
        sums.extend(weights.into_iter().map(|weight| {
            total += f64::from(weight);
            total
        }));
        let cells = (sums.len() - 1) as f64;
        let share = |(cell, sum): (usize, &f64)| if total > 0.0 { sum / total } else { cell as f64 / cells } as f32;
        let cumulative: Vec<f32> = sums.iter().enumerate().map(share).collect();
        let (inner, mut cell) = (&cumulative[1..cumulative.len() - 1], 0);
        let steps = (inner.len() >= FEW_CELLS).then(|| inner.len().next_power_of_two() / 2);
        let guide = steps.map_or_default(|steps| {
            let cell_at = |step: usize| {
                cell += inner[cell..]
                    .iter()
                    .take_while(|&&sum| sum <= step as f32 / steps as f32)
                    .count();
                cell as u32
            };
            (0..=steps).map(cell_at).collect()
        });
        Self { cumulative, guide, total }
    }

    /// The number of cells.
    pub fn cells(&self) -> usize {
        self.cumulative.len() - 1
    }

    /// The sum of the weights.
    pub fn total(&self) -> f64 {
        self.total
    }

    /// The chance of a cell.
    #[inline]
    pub fn probability(&self, cell: usize) -> f32 {
        self.cumulative[cell + 1] - self.cumulative[cell]
    }

    /// The cell that `uniform` falls in, and where in the cell, from 0 to 1.
    #[inline]
    pub fn pick(&self, uniform: f32) -> (usize, f32) {
        let step = (uniform * self.guide.len().saturating_sub(1) as f32) as usize;
        let (first, last) = match self.guide.get(step..step + 2) {
            Some(&[first, last]) => (first as usize, last as usize),
            _ => (0, self.cells() - 1),
        };
        let cell = first + self.cumulative[first + 1..=last].partition_point(|&sum| sum <= uniform);
        (cell, ((uniform - self.cumulative[cell]) / self.probability(cell)).min(BELOW_ONE))
    }

    /// A point of [0, 1).
    #[inline]
    pub fn sample(&self, uniform: f32) -> f32 {
        let (cell, within) = self.pick(uniform);
        ((cell as f32 + within) / self.cells() as f32).min(BELOW_ONE)
    }

    /// The density at a point of [0, 1].
    #[inline]
    pub fn density(&self, point: f32) -> f32 {
        self.probability(self.cell_at(point)) * self.cells() as f32
    }

    #[inline]
    fn cell_at(&self, point: f32) -> usize {
        ((point * self.cells() as f32) as usize).min(self.cells() - 1)
    }
}

/// A density over equal cells of the unit square.
#[derive(Clone, Debug)]
pub struct Piecewise2d {
    rows: Vec<Piecewise>,
    marginal: Piecewise,
}

impl Piecewise2d {
    /// A density in proportion to `weight(column, row)`.
    pub fn new(columns: usize, rows: usize, weight: impl Fn(usize, usize) -> f32) -> Self {
        let rows: Vec<_> = (0..rows)
            .map(|row| Piecewise::new((0..columns).map(|column| weight(column, row))))
            .collect();
        Self { marginal: Piecewise::new(rows.iter().map(|row| row.total as f32)), rows }
    }

    /// The mean of the weights.
    pub fn mean(&self) -> f32 {
        (self.marginal.total / (self.rows.len() * self.rows[0].cells()) as f64) as f32
    }

    /// A point of the unit square.
    #[inline]
    pub fn sample(&self, square: Vec2) -> Vec2 {
        let (row, within) = self.marginal.pick(square.y);
        Vec2::new(self.rows[row].sample(square.x), (row as f32 + within) / self.rows.len() as f32)
    }

    /// The density at a point of the unit square.
    #[inline]
    pub fn density(&self, point: Vec2) -> f32 {
        self.marginal.density(point.y) * self.rows[self.marginal.cell_at(point.y)].density(point.x)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_guide_finds_the_cell_that_a_full_search_does() {
        for cells in [1, 16, 17, 100, 257] {
            let weight = |cell: usize| (cell * cell % 7 * (cell % 5)).pow(3) as f32;
            let guided = Piecewise::new((0..cells).map(weight));
            let plain = Piecewise { guide: Vec::new(), ..guided.clone() };
            let steps = (0..1024).map(|step| step as f32 / 1024.0);
            for uniform in steps.chain(guided.cumulative.iter().map(|sum| sum.min(BELOW_ONE))) {
                assert_eq!(guided.pick(uniform), plain.pick(uniform), "{cells}: {uniform}");
            }
        }
    }
}
