//! The triangles that share each edge of a mesh.

/// One triangle's use of an edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct HalfEdge {
    /// The end with the higher index.
    upper: u32,
    /// The triangle's third vertex.
    pub opposite: u32,
    /// The triangle's index times 2, plus 1 if its winding runs from the lower end to `upper`.
    code: u32,
}

impl HalfEdge {
    pub fn triangle(self) -> usize {
        (self.code / 2) as usize
    }

    /// Whether the triangle's winding runs from the edge's first vertex to its second.
    pub fn is_forward(self) -> bool {
        self.code % 2 == 1
    }
}

/// Half-edges, sorted by their lower vertex in linear time. A triangle with a repeated vertex has none.
pub struct EdgeTable {
    /// For each vertex, and one past the last, where its half-edges start.
    starts: Vec<u32>,
    half_edges: Vec<HalfEdge>,
    pub triangle_count: usize,
}

impl EdgeTable {
    /// Each vertex of `triangles` stands for its entry in `representatives`.
    pub fn new(triangles: &[[u32; 3]], representatives: &[u32]) -> Self {
        let for_each_half_edge = |visit: &mut dyn FnMut(usize, HalfEdge)| {
            for (index, triangle) in (0..).zip(triangles) {
                let [a, b, c] = triangle.map(|vertex| representatives[vertex as usize]);
                if a != b && b != c && c != a {
                    for (from, to, opposite) in [(a, b, c), (b, c, a), (c, a, b)] {
                        let code = 2 * index + u32::from(from < to);
                        visit(
                            from.min(to) as usize,
                            HalfEdge { upper: from.max(to), opposite, code },
                        );
                    }
                }
            }
        };
        let mut starts = vec![0_u32; representatives.len() + 1];
        for_each_half_edge(&mut |lower, _| starts[lower] += 1);
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut half_edges = vec![HalfEdge::default(); total as usize];
        for_each_half_edge(&mut |lower, half_edge| {
            starts[lower] -= 1;
            half_edges[starts[lower] as usize] = half_edge;
        });
        for range in starts.windows(2) {
            half_edges[range[0] as usize..range[1] as usize].sort_unstable();
        }
        Self { starts, half_edges, triangle_count: triangles.len() }
    }

    /// Each edge's two vertices and its half-edges.
    pub fn iter(&self) -> impl Iterator<Item = ([u32; 2], &[HalfEdge])> {
        (0..).zip(self.starts.windows(2)).flat_map(|(lower, range)| {
            self.half_edges[range[0] as usize..range[1] as usize]
                .chunk_by(|a, b| a.upper == b.upper)
                .map(move |uses| ([lower, uses[0].upper], uses))
        })
    }

    /// The edges that an odd number of triangles use.
    pub fn boundary(&self) -> Vec<[u32; 2]> {
        self.iter().filter(|(_, uses)| uses.len() % 2 == 1).map(|(edge, _)| edge).collect()
    }
}
