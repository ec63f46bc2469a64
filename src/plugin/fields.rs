//! Field types that check their own range, so that an impossible value is reported at its line.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::{DVec3, Vec3A};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::files::missing;
use super::{Loader, Node, Value, assets, with_node};
use crate::error::{Error, Result, require};
use crate::math::Rgb;

macro_rules! bounded_number {
    ($(#[$doc:meta])* $name:ident, $holds:expr, $expected:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(try_from = "f32")]
        pub struct $name(pub f32);

        impl TryFrom<f32> for $name {
            type Error = Error;

            fn try_from(value: f32) -> Result<Self> {
                let holds: fn(f32) -> bool = $holds;
                require(holds(value), format_args!("expected {}, found {value}", $expected)).map(|()| Self(value))
            }
        }
    };
}

bounded_number!(
    /// A number above 0.
    Positive,
    |value| value > 0.0,
    "a number above 0"
);
bounded_number!(
    /// A number that is 0 or more.
    NonNegative,
    |value| value >= 0.0,
    "a number that is not negative"
);
bounded_number!(
    /// A number from 0 to 1.
    Fraction,
    |value| (0.0..=1.0).contains(&value),
    "a number from 0 to 1"
);

/// Linear RGB, not negative: three numbers, or one for grey.
#[derive(Clone, Copy, Debug, PartialEq, JsonSchema)]
pub struct Color(#[schemars(with = "OneOrThree")] pub Rgb);

#[derive(JsonSchema, Serialize)]
#[serde(untagged)]
pub(super) enum OneOrThree {
    One(f32),
    Three([f32; 3]),
}

impl Color {
    /// The same value in every channel.
    pub const fn grey(value: f32) -> Self {
        Self(Rgb::splat(value))
    }
}

impl<'de> Deserialize<'de> for Color {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        with_node(deserializer, |node| match node.as_list() {
            Some(_) => Ok(Self(node.read::<[NonNegative; 3]>()?.map(|channel| channel.0).into())),
            None => Ok(Self::grey(node.read::<NonNegative>()?.0)),
        })
    }
}

impl Serialize for Color {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.is_grey() {
            OneOrThree::One(self.0[0])
        } else {
            OneOrThree::Three(self.0.to_array())
        }
        .serialize(serializer)
    }
}

/// A position `[x, y, z]`. It is held relative to the scene's centre, where single precision is enough.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(from = "[f64; 3]")]
pub struct Point(#[schemars(with = "[f64; 3]")] pub Vec3A);

impl From<[f64; 3]> for Point {
    fn from(position: [f64; 3]) -> Self {
        Self((DVec3::from(position) - Loader::current().centre()).as_vec3a())
    }
}

/// A direction `[x, y, z]` of any length but 0. It is held as a unit vector.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "[f64; 3]")]
pub struct Direction(#[schemars(with = "[f64; 3]")] pub Vec3A);

impl TryFrom<[f64; 3]> for Direction {
    type Error = Error;

    fn try_from(vector: [f64; 3]) -> Result<Self> {
        let unit = DVec3::from(vector)
            .try_normalize()
            .ok_or_else(|| Error::new("a direction cannot have length 0"))?;
        Ok(Self(unit.as_vec3a()))
    }
}

/// An existing file, named relative to the file that mentions it, or as `$FRAZIL_ASSETS/name`.
#[derive(Clone, Debug, JsonSchema)]
pub struct FilePath(PathBuf);

impl std::ops::Deref for FilePath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl FilePath {
    /// The path that a text node names, whether or not it exists.
    pub fn resolve(node: &Node) -> Result<PathBuf> {
        // Scenes travel between Windows and Unix, and both accept a forward slash.
        let name = node.read::<String>()?.replace('\\', "/");
        if let Some(name) = name.strip_prefix(assets::PREFIX) {
            return assets::find(name, std::env::var_os(assets::VARIABLE));
        }
        // A value from the command line has no line, and is relative to the working folder.
        let folder = node.origin.line.and(node.origin.file.parent()).unwrap_or(Path::new(""));
        Ok(folder.join(name))
    }
}

impl<'de> Deserialize<'de> for FilePath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        with_node(deserializer, |node| {
            let path = Self::resolve(&node)?;
            if !path.is_file() {
                return Err(missing(&path));
            }
            Loader::current().record(&path);
            Ok(Self(path))
        })
    }
}

/// A list of numbers that may be very long. An importer's list is shared, not copied.
#[derive(Clone, Debug, JsonSchema)]
pub struct Numbers(pub Arc<Vec<f64>>);

impl<'de> Deserialize<'de> for Numbers {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        with_node(deserializer, |node| match node.value {
            Value::Numbers(numbers) => Ok(Self(numbers)),
            _ => node.read().map(Self),
        })
    }
}
