//! Three-dimensional vectors as a structure of arrays.

use std::ops::{Add, Div, Mul, Neg, Sub};

use glam::Vec3A;

use super::scalar::inline_methods;
use super::{Float, Vector};

/// The x, y and z coordinates of several vectors.
#[derive(Clone, Copy, Debug, Default)]
pub struct Vector3<F>(pub [F; 3]);

impl<F: Float> From<Vec3A> for Vector3<F> {
    #[inline(always)]
    fn from(vector: Vec3A) -> Self {
        Self([vector.x.into(), vector.y.into(), vector.z.into()])
    }
}

impl<F: Float> Neg for Vector3<F> {
    type Output = Self;

    inline_methods! { fn neg(self) -> Self { Self([-self.0[0], -self.0[1], -self.0[2]]) } }
}

macro_rules! implement {
    (vector: $($operator:ident $method:ident),*) => {$(
        impl<F: Copy + $operator<Output = F>> $operator for Vector3<F> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, Self([x, y, z]): Self) -> Self {
                Self([self.0[0].$method(x), self.0[1].$method(y), self.0[2].$method(z)])
            }
        }
    )*};
    (scalar: $($operator:ident $method:ident),*) => {$(
        impl<F: Copy + $operator<Output = F>> $operator<F> for Vector3<F> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: F) -> Self {
                Self([self.0[0].$method(other), self.0[1].$method(other), self.0[2].$method(other)])
            }
        }
    )*};
}
implement!(vector: Add add, Sub sub, Mul mul);
implement!(scalar: Mul mul, Div div);

impl<F: Float<Vector = Self>> Vector for Vector3<F> {
    type Float = F;

    inline_methods! {
        fn new(x: F, y: F, z: F) -> Self { Self([x, y, z]) }
        fn x(self) -> F { self.0[0] }
        fn y(self) -> F { self.0[1] }
        fn z(self) -> F { self.0[2] }
        fn dot(self, Self([x, y, z]): Self) -> F { self.0[0] * x + self.0[1] * y + self.0[2] * z }
        fn abs(self) -> Self { Self([self.0[0].abs(), self.0[1].abs(), self.0[2].abs()]) }
        fn select(mask: F::Mask, Self(a): Self, Self(b): Self) -> Self {
            Self([F::select(mask, a[0], b[0]), F::select(mask, a[1], b[1]), F::select(mask, a[2], b[2])])
        }
    }
}
