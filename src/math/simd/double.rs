//! Double precision, for the few steps whose rounding a ray's offset must cover.

use std::ops::{Add, Div, Mul, Neg, Sub};

use glam::{DAffine3, DMat3, DVec3, Vec3A};

use super::scalar::inline_methods;
use super::{Float, Vector, Vector3};

/// One `f64` for each lane.
pub trait Double:
    Copy
    + From<f64>
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    /// The same lanes in single precision.
    type Float: Float<Double = Self>;

    /// The same value.
    fn widen(value: Self::Float) -> Self;
    /// The nearest single-precision value.
    fn narrow(self) -> Self::Float;
    /// The square root.
    fn sqrt(self) -> Self;
}

/// One double-precision vector for each lane.
pub trait DoubleVector:
    Copy + From<DVec3> + Add<Output = Self> + Sub<Output = Self> + Mul<Self::Double, Output = Self>
{
    /// The type of a coordinate.
    type Double: Double<Float = Self::Float>;
    /// That type in single precision.
    type Float: Float<Double = Self::Double, DoubleVector = Self>;

    /// A vector from its coordinates.
    fn from_coordinates(coordinates: [Self::Double; 3]) -> Self;
    /// Its coordinates.
    fn to_coordinates(self) -> [Self::Double; 3];

    /// The same vector.
    #[inline(always)]
    fn widen(vector: impl Vector<Float = Self::Float>) -> Self {
        Self::from_coordinates([
            Double::widen(vector.x()),
            Double::widen(vector.y()),
            Double::widen(vector.z()),
        ])
    }

    /// The nearest single-precision vector.
    #[inline(always)]
    fn narrow(self) -> <Self::Float as super::Layout>::Vector {
        let [x, y, z] = self.to_coordinates();
        Vector::new(x.narrow(), y.narrow(), z.narrow())
    }

    /// The dot product.
    #[inline(always)]
    fn dot(self, other: Self) -> Self::Double {
        let ([a, b, c], [x, y, z]) = (self.to_coordinates(), other.to_coordinates());
        a * x + b * y + c * z
    }

    /// The cross product.
    #[inline(always)]
    fn cross(self, other: Self) -> Self {
        let ([a, b, c], [x, y, z]) = (self.to_coordinates(), other.to_coordinates());
        Self::from_coordinates([b * z - c * y, c * x - a * z, a * y - b * x])
    }

    /// `matrix` times it.
    #[inline(always)]
    fn transform_vector(self, matrix: &DMat3) -> Self {
        let [x, y, z] = self.to_coordinates();
        Self::from(matrix.x_axis) * x
            + Self::from(matrix.y_axis) * y
            + Self::from(matrix.z_axis) * z
    }

    /// The image of this point under `transform`.
    #[inline(always)]
    fn transform_point(self, transform: &DAffine3) -> Self {
        self.transform_vector(&transform.matrix3) + transform.translation.into()
    }
}

impl Double for f64 {
    type Float = f32;

    inline_methods! {
        fn widen(value: f32) -> Self { value.into() }
        fn narrow(self) -> f32 { self as f32 }
        fn sqrt(self) -> Self { f64::sqrt(self) }
    }
}

impl DoubleVector for DVec3 {
    type Double = f64;
    type Float = f32;

    inline_methods! {
        fn from_coordinates(coordinates: [f64; 3]) -> Self { coordinates.into() }
        fn to_coordinates(self) -> [f64; 3] { self.into() }
        fn narrow(self) -> Vec3A { self.as_vec3a() }
    }
}

impl<D: Double> From<DVec3> for Vector3<D> {
    #[inline(always)]
    fn from(vector: DVec3) -> Self {
        Self([vector.x.into(), vector.y.into(), vector.z.into()])
    }
}

impl<D: Double<Float: Float<DoubleVector = Self>>> DoubleVector for Vector3<D> {
    type Double = D;
    type Float = D::Float;

    inline_methods! {
        fn from_coordinates(coordinates: [D; 3]) -> Self { Self(coordinates) }
        fn to_coordinates(self) -> [D; 3] { self.0 }
    }
}
