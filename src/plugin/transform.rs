//! Transforms as users write them: a list of steps, composed in double precision.

use glam::{Affine3A, DAffine3, DMat3, DMat4, DVec3, DVec4};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::{Loader, with_node};
use crate::error::{Error, Result, require};

/// One step or a list of steps, applied first to last.
#[derive(Clone, Copy, Debug, Default, JsonSchema)]
pub struct Transform(#[schemars(with = "Steps")] pub DAffine3);

#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only describes what `Transform` reads")]
enum Steps {
    One(Step),
    Several(Vec<Step>),
}

impl Transform {
    /// The map into the space that rays are traced in, whose origin is the scene's centre.
    pub fn to_world(self) -> Affine3A {
        self.to_world_f64().as_affine3a()
    }

    /// The same in double precision.
    pub fn to_world_f64(self) -> DAffine3 {
        DAffine3::from_translation(-Loader::current().centre()) * self.0
    }

    /// The map from the space that rays are traced in.
    pub fn world_to_local(self) -> Affine3A {
        (self.0.inverse() * DAffine3::from_translation(Loader::current().centre())).as_affine3a()
    }

    /// Moves the origin to `from`, turns +z towards `to` and +y towards `up`.
    pub fn look_at(from: DVec3, to: DVec3, up: DVec3) -> Result<Self> {
        let forward = (to - from)
            .try_normalize()
            .ok_or_else(|| Error::new("`from` and `to` are the same point"))?;
        let left = up
            .cross(forward)
            .try_normalize()
            .ok_or_else(|| Error::new("`up` lies along the line of sight"))?;
        Ok(Self(DAffine3::from_cols(left, forward.cross(left), forward, from)))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Step {
    /// Moves by `[x, y, z]`.
    Translate([f64; 3]),
    /// Scales by one number or by `[x, y, z]`.
    Scale(Scale),
    /// Turns counter-clockwise, seen from the tip of the axis.
    Rotate { axis: [f64; 3], degrees: f64 },
    /// Moves the origin to `from`, turns +z towards `to` and +y towards `up`.
    LookAt { from: [f64; 3], to: [f64; 3], up: Option<[f64; 3]> },
    /// Sixteen numbers, row by row.
    Matrix([f64; 16]),
}

#[derive(JsonSchema)]
struct Scale(#[schemars(with = "super::fields::OneOrThree")] DVec3);

impl<'de> Deserialize<'de> for Scale {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        with_node(deserializer, |node| {
            Ok(Self(if node.as_list().is_some() {
                DVec3::from_array(node.read()?)
            } else {
                DVec3::splat(node.read()?)
            }))
        })
    }
}

impl Step {
    fn affine(self) -> Result<DAffine3> {
        Ok(match self {
            Self::Translate(offset) => DAffine3::from_translation(offset.into()),
            Self::Scale(factors) => DAffine3::from_scale(factors.0),
            Self::Rotate { axis, degrees } => {
                let axis = DVec3::from(axis)
                    .try_normalize()
                    .ok_or_else(|| Error::new("`axis` cannot have length 0"))?;
                DAffine3::from_axis_angle(axis, degrees.to_radians())
            }
            Self::LookAt { from, to, up } => {
                Transform::look_at(from.into(), to.into(), up.map_or(DVec3::Y, Into::into))?.0
            }
            Self::Matrix(rows) => {
                let matrix = DMat4::from_cols_array(&rows).transpose();
                require(
                    matrix.row(3).abs_diff_eq(DVec4::W, 1e-6),
                    "the last row of a matrix must be 0, 0, 0, 1",
                )?;
                DAffine3::from_mat4(matrix)
            }
        })
    }
}

impl<'de> Deserialize<'de> for Transform {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        with_node(deserializer, |node| {
            let mut whole = DAffine3::IDENTITY;
            for step in node.as_list().unwrap_or(std::slice::from_ref(&node)) {
                whole =
                    step.read::<Step>()?.affine().map_err(|error| error.at(&step.origin))? * whole;
            }
            let in_range = |matrix: DMat3| matrix.as_mat3().is_finite();
            require(
                in_range(whole.matrix3.inverse()),
                "this transform flattens space: it scales an axis by 0",
            )?;
            require(
                whole.as_affine3a().is_finite(),
                "this transform is too large for single precision",
            )?;
            Ok(Self(whole))
        })
    }
}
