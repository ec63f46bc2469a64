//! The attributes of one XML element, as numbers, vectors and transforms.

use std::borrow::Cow;

use glam::{DMat3, DMat4, DVec3};

use crate::error::{Error, Result};
use crate::format::import;
use crate::plugin::Transform;

const STEPS: [&str; 5] = ["translate", "scale", "rotate", "lookat", "matrix"];

/// An element whose attributes have had their `$` parameters substituted.
pub struct Element<'a> {
    pub tag: &'a str,
    pub attributes: Vec<(&'a str, Cow<'a, str>)>,
}

/// Numbers between commas or spaces.
pub fn numbers(text: &str) -> Result<Vec<f64>> {
    let words = text.split(|at: char| at == ',' || at.is_whitespace());
    words.filter(|word| !word.is_empty()).map(import::number).collect()
}

impl Element<'_> {
    pub fn optional(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(given, _)| *given == name).map(|(_, value)| value.as_ref())
    }

    pub fn get(&self, name: &str) -> Result<&str> {
        self.optional(name).ok_or_else(|| {
            let given: Vec<_> = self.attributes.iter().map(|(given, _)| *given).collect();
            Error::new(format!(
                "<{}> needs the attribute `{name}`, and has: {}",
                self.tag,
                given.join(", ")
            ))
        })
    }

    /// Refuses attributes other than these, which are separated by spaces.
    pub fn allow(&self, valid: &str) -> Result<()> {
        match self.attributes.iter().find(|(given, _)| valid.split(' ').all(|name| name != *given))
        {
            Some((given, _)) => Err(Error::unknown(
                &format!("attribute of <{}>:", self.tag),
                given,
                valid.split(' '),
            )),
            None => Ok(()),
        }
    }

    pub fn number(&self, name: &str) -> Result<f64> {
        import::number(self.get(name)?.trim())
    }

    /// Three numbers, or one for all.
    pub fn triple(&self, name: &str) -> Result<DVec3> {
        match numbers(self.get(name)?)?[..] {
            [all] => Ok(DVec3::splat(all)),
            [x, y, z] => Ok(DVec3::new(x, y, z)),
            ref other => {
                Err(Error::new(format!("`{name}` needs 1 or 3 numbers, found {}", other.len())))
            }
        }
    }

    /// A vector given as `value`, or as any of `x`, `y` and `z`.
    pub fn xyz(&self, default: f64) -> Result<DVec3> {
        let given = |axis| self.optional(axis).is_some();
        match (given("value"), ["x", "y", "z"].into_iter().any(given)) {
            (true, true) => Err(Error::new("give either `value` or `x`, `y` and `z`, not both")),
            (true, false) => self.triple("value"),
            _ => {
                let axis = |axis| if given(axis) { self.number(axis) } else { Ok(default) };
                Ok(DVec3::new(axis("x")?, axis("y")?, axis("z")?))
            }
        }
    }

    /// One step of a `<transform>`.
    pub fn matrix(&self) -> Result<DMat4> {
        self.allow(match self.tag {
            "translate" | "scale" => "value x y z",
            "rotate" => "value x y z angle",
            "lookat" => "origin target up",
            "matrix" => "value",
            tag => return Err(Error::unknown("step of a transform", tag, STEPS)),
        })?;
        Ok(match self.tag {
            "translate" => DMat4::from_translation(self.xyz(0.0)?),
            "scale" => DMat4::from_scale(self.xyz(1.0)?),
            "rotate" => {
                // Rodrigues' formula on the axis as it is written: Mitsuba does not normalise it.
                let (axis, (sin, cos)) =
                    (self.xyz(0.0)?, self.number("angle")?.to_radians().sin_cos());
                let [x, y, z] = DVec3::AXES
                    .map(|v| v * cos + axis.cross(v) * sin + axis * axis.dot(v) * (1.0 - cos));
                DMat4::from_mat3(DMat3::from_cols(x, y, z))
            }
            "lookat" => {
                let (from, to) = (self.triple("origin")?, self.triple("target")?);
                let up = match self.optional("up") {
                    Some(_) => self.triple("up")?,
                    None => (to - from).normalize_or(DVec3::Z).any_orthonormal_pair().0,
                };
                Transform::look_at(from, to, up)?.0.into()
            }
            _ => match numbers(self.get("value")?)? {
                rows if rows.len() == 16 => DMat4::from_cols_slice(&rows).transpose(),
                rows if rows.len() == 9 => {
                    DMat4::from_mat3(DMat3::from_cols_slice(&rows).transpose())
                }
                rows => {
                    return Err(Error::new(format!(
                        "a matrix needs 9 or 16 numbers, found {}",
                        rows.len()
                    )));
                }
            },
        })
    }
}
