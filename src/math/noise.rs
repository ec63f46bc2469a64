//! Gradient noise (Perlin 2002), and its sums over octaves.

use glam::Vec3A;

/// The midpoints of a cube's twelve edges, and four of them again to fill a power of two.
const GRADIENTS: [Vec3A; 16] = {
    let mut table = [Vec3A::ZERO; 16];
    let mut index = 0;
    while index < 12 {
        let (first, second) = ([1.0, -1.0][index & 1], [1.0, -1.0][index >> 1 & 1]);
        table[index] = match index / 4 {
            0 => Vec3A::new(first, second, 0.0),
            1 => Vec3A::new(first, 0.0, second),
            _ => Vec3A::new(0.0, first, second),
        };
        index += 1;
    }
    // These four sum to zero, so they favour no direction.
    (table[12], table[13], table[14], table[15]) = (table[0], table[1], table[10], table[11]);
    table
};

/// A little above the largest value that these gradients can give.
const PEAK: f32 = 1.04;

/// Smooth noise between -1 and 1, with mean 0 and features about one unit wide.
#[inline]
pub fn perlin(point: Vec3A, seed: u32) -> f32 {
    let cell = point.floor();
    let within = point - cell;
    let fade = within * within * within * (within * (within * 6.0 - 15.0) + 10.0);
    let keys = |cell: f32, odd: u32| {
        let low = (cell as i32 as u32).wrapping_mul(odd);
        [low, low.wrapping_add(odd)]
    };
    let (xs, ys, zs) =
        (keys(cell.x, 0x8da6_b343), keys(cell.y, 0xd816_3841), keys(cell.z, 0xcb1a_b31f));
    let seed = seed.wrapping_mul(0x9e37_79b9);
    // Interpolation is linear, so the eight dot products can share one final sum.
    let corner = |x: usize, y: usize, z: usize| {
        let key = xs[x] ^ ys[y] ^ zs[z] ^ seed;
        let gradient = GRADIENTS[((key ^ key >> 15).wrapping_mul(0x2c1b_3c6d) >> 28) as usize];
        gradient * (within - Vec3A::new(x as f32, y as f32, z as f32))
    };
    let edge = |y, z| corner(0, y, z).lerp(corner(1, y, z), fade.x);
    let face = |z| edge(0, z).lerp(edge(1, z), fade.y);
    face(0).lerp(face(1), fade.z).element_sum() * (1.0 / PEAK)
}

/// A weighted mean of ever finer layers of noise.
#[derive(Clone, Copy, Debug)]
pub struct Octaves {
    /// The number of layers, at least 1.
    pub count: u32,
    /// Each layer's frequency over that of the one before.
    pub lacunarity: f32,
    /// Each layer's weight over that of the one before.
    pub gain: f32,
    /// Picks the pattern.
    pub seed: u32,
}

impl Octaves {
    /// Layers that double in frequency and halve in weight.
    pub const fn new(count: u32, seed: u32) -> Self {
        Self { count, lacunarity: 2.0, gain: 0.5, seed }
    }

    /// Fractional Brownian motion, between -1 and 1.
    #[inline]
    pub fn fbm(&self, point: Vec3A) -> f32 {
        self.mean(point, |noise| noise)
    }

    /// The mean of the layers' magnitudes, between 0 and 1.
    #[inline]
    pub fn turbulence(&self, point: Vec3A) -> f32 {
        self.mean(point, f32::abs)
    }

    /// Three unrelated values of [`fbm`](Self::fbm).
    #[inline]
    pub fn vector(&self, point: Vec3A) -> Vec3A {
        [0.0, 31.37, -57.71].map(|shift| self.fbm(point + shift)).into()
    }

    #[inline]
    fn mean(&self, mut point: Vec3A, shape: impl Fn(f32) -> f32) -> f32 {
        // Noise is 0 on its lattice, so each layer's is shifted off those of the others.
        const SHIFT: Vec3A = Vec3A::new(0.382, 0.618, 0.271);
        let (mut sum, mut total, mut weight) = (0.0, 0.0, 1.0);
        for octave in 0..self.count {
            sum += weight * shape(perlin(point, self.seed.wrapping_add(octave << 24)));
            total += weight;
            (point, weight) = (point * self.lacunarity + SHIFT, weight * self.gain);
        }
        sum / total
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn points() -> impl Iterator<Item = Vec3A> {
        let steps = Vec3A::new(0.819_172_5, 0.671_043_6, 0.549_700_5).as_dvec3();
        (0..100_000).map(move |index| ((steps * f64::from(index)).fract() * 80.0 - 40.0).as_vec3a())
    }

    #[test]
    fn noise_is_bounded_centred_and_seeded() {
        let mean = |value: fn(Vec3A) -> f32| points().map(value).sum::<f32>() / 1e5;
        assert!(points().all(|point| perlin(point, 0).abs() < 1.0));
        assert!(mean(|point| perlin(point, 0)).abs() < 0.005);
        assert!((0.2..0.3).contains(&mean(|point| perlin(point, 0).powi(2)).sqrt()));
        assert!(mean(|point| perlin(point, 0) * perlin(point, 1)).abs() < 0.002);
        assert!(mean(|point| perlin(point, 0) * perlin(-point, 0)).abs() < 0.002);
    }

    #[test]
    fn noise_is_continuous_across_cells() {
        for (point, axis) in points().take(3000).zip(Vec3A::AXES.into_iter().cycle()) {
            let face = point - axis * point.fract_gl();
            let jump = perlin(face + axis * 1e-4, 3) - perlin(face - axis * 1e-4, 3);
            assert!(jump.abs() < 1e-3, "{jump} at {face}");
        }
    }
}
