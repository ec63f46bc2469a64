//! Weights that can be drawn from and changed, each in O(log N).

/// A complete binary tree in which each node holds the sum of its children, and the leaves the weights.
pub struct SegmentTree {
    nodes: Vec<f64>,
}

impl SegmentTree {
    /// A tree over these weights, none negative.
    pub fn new(weights: impl ExactSizeIterator<Item = f64>) -> Self {
        let leaves = weights.len().next_power_of_two();
        let mut nodes = vec![0.0; 2 * leaves];
        nodes[leaves..].iter_mut().zip(weights).for_each(|(leaf, weight)| *leaf = weight);
        for node in (1..leaves).rev() {
            nodes[node] = nodes[2 * node] + nodes[2 * node + 1];
        }
        Self { nodes }
    }

    /// The sum of the weights.
    pub fn total(&self) -> f64 {
        self.nodes[1]
    }

    /// Draws an index in proportion to its weight, from a number in [0, 1). The total must be above 0.
    pub fn draw(&self, uniform: f64) -> usize {
        let (leaves, mut node, mut target) = (self.nodes.len() / 2, 1, uniform * self.total());
        while node < leaves {
            let (left, right) = (self.nodes[2 * node], self.nodes[2 * node + 1]);
            // Rounding must not lead into a subtree with no weight.
            let goes_right = (target >= left) & (right > 0.0);
            target -= left * f64::from(goes_right);
            node = 2 * node + usize::from(goes_right);
        }
        node - leaves
    }

    /// Changes one weight.
    pub fn set(&mut self, index: usize, weight: f64) {
        let (mut node, mut sum) = (self.nodes.len() / 2 + index, weight);
        while node > 0 {
            self.nodes[node] = sum;
            sum += self.nodes[node ^ 1];
            node /= 2;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::SegmentTree;

    #[test]
    fn draws_in_proportion_after_changes() {
        let mut tree = SegmentTree::new([1.0, 5.0, 2.0, 0.0, 1.0].into_iter());
        tree.set(1, 0.0);
        tree.set(3, 4.0);
        let mut counts = [0; 5];
        (0..800).for_each(|step| counts[tree.draw((f64::from(step) + 0.5) / 800.0)] += 1);
        assert_eq!(counts, [100, 0, 200, 400, 100]);
        assert_eq!(tree.draw(1.0), 4);
    }
}
