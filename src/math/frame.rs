//! Orthonormal frames.

use glam::Vec3A;

use super::simd::{Float, Layout, Vector, record};

/// A right-handed orthonormal basis whose z axis is a normal or a direction of travel.
#[derive(Clone, Copy, Debug)]
pub struct Frame<F: Layout = f32> {
    /// The local x axis.
    pub tangent: F::Vector,
    /// The local y axis.
    pub bitangent: F::Vector,
    /// The local z axis.
    pub normal: F::Vector,
}
record!(Frame: tangent, bitangent, normal);

impl<F: Float> Frame<F> {
    /// Any frame around a unit vector (Duff et al. 2017).
    #[inline(always)]
    pub fn around<V: Vector<Float = F>>(normal: V) -> Self {
        let (x, y, z) = (normal.x(), normal.y(), normal.z());
        let sign = z.sign();
        let scale = -(sign + z).recip();
        let product = x * y * scale;
        Self {
            tangent: Vector::new(sign * x * x * scale + 1.0, sign * product, -sign * x),
            bitangent: Vector::new(product, sign + y * y * scale, -y),
            normal: Vector::new(x, y, z),
        }
    }

    /// A world vector in this frame's coordinates.
    #[inline(always)]
    pub fn to_local(&self, vector: F::Vector) -> F::Vector {
        Vector::new(vector.dot(self.tangent), vector.dot(self.bitangent), vector.dot(self.normal))
    }

    /// A vector of this frame in world coordinates.
    #[inline(always)]
    pub fn to_world(&self, vector: F::Vector) -> F::Vector {
        self.tangent * vector.x() + self.bitangent * vector.y() + self.normal * vector.z()
    }
}

impl Frame {
    /// The frame around a unit vector whose x axis is nearest to `tangent`.
    pub fn aligned(normal: Vec3A, tangent: Vec3A) -> Self {
        match normal.cross(tangent).try_normalize() {
            Some(bitangent) => Self { tangent: bitangent.cross(normal), bitangent, normal },
            None => Self::around(normal),
        }
    }
}
