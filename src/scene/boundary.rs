//! What lies on the two sides of a surface.

use std::collections::HashMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::MediumEntry;
use crate::error::{Error, Result};
use crate::geometry::Bounds;
use crate::medium::Medium;
use crate::plugin::{Loader, Model, Node, Positive};

/// A part of space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Region {
    /// Its index of refraction.
    pub ior: f32,
    /// Its place in [`Scene::media`](super::Scene::media), unless it is clear.
    pub medium: Option<u32>,
}

/// What a closed shape holds.
#[derive(Clone, Copy, Debug)]
pub struct Interior {
    /// Its index of refraction, unless it takes the one around it.
    pub ior: Option<f32>,
    /// Its place in [`Scene::media`](super::Scene::media), unless it is clear.
    pub medium: Option<u32>,
    /// A box around it, with room for rounding.
    pub bounds: Bounds,
}

/// What changes when a path crosses a surface.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Boundary {
    /// Nothing.
    Sheet,
    /// The path enters or leaves this one of [`Scene::interiors`](super::Scene::interiors).
    Owner(u32),
    /// The path takes on what the surface states for its outside (0) or inside (1).
    Stated {
        /// The indices, if stated.
        ior: Option<[f32; 2]>,
        /// The media, if stated.
        medium: Option<[Option<u32>; 2]>,
    },
}

/// An interior or a side, as users write it.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Substance {
    /// The index of refraction.
    pub ior: Option<Positive>,
    /// What absorbs and scatters in it.
    pub medium: Option<Model<dyn Medium>>,
    /// Which interior fills an overlap: the highest.
    pub priority: i32,
}

#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only describes what `Substance::read` reads")]
pub(super) enum NameOrSubstance {
    Name(String),
    Table(Substance),
}

/// Interiors that need no definition. Ice absorbs as measured by Warren and Brandt (2008) at 610, 550 and
/// 460 nm, per metre.
const PRESETS: [(&str, &str); 4] = [
    ("ice", "{ ior = 1.31, medium = { sigma_a = [0.1419, 0.0523, 0.00362] } }"),
    ("water", "{ ior = 1.33 }"),
    ("glass", "{ ior = 1.5 }"),
    ("air", "{ ior = 1 }"),
];

impl Substance {
    /// Reads a table, or the name of one in the scene or among the presets.
    pub fn read(loader: &Loader, node: &Node) -> Result<Self> {
        let Some(name) = node.as_text() else { return loader.read(node) };
        let define = || match (
            loader.named("interiors", node),
            PRESETS.iter().find(|preset| preset.0 == name),
        ) {
            (Some((_, definition)), _) => Self::read(loader, definition),
            (None, Some((_, preset))) => loader.read(&Node::from_inline_toml(preset, name)?),
            (None, None) => {
                let known = loader
                    .section("interiors")
                    .map(|(name, _)| name.as_str())
                    .chain(PRESETS.map(|preset| preset.0));
                Err(Error::unknown("interior", name, known))
            }
        };
        loader.shared(name, define).map_err(|error| error.at(&node.origin))
    }
}

/// The optical depth that a ray offset may skip. It changes a dense medium's reflectance by about this fraction.
const NEGLIGIBLE_OPTICAL_DEPTH: f32 = 1e-4;

/// Gives each distinct medium an index.
#[derive(Default)]
pub(super) struct Media {
    pub entries: Vec<MediumEntry>,
    pub sources: Vec<Node>,
    indices: HashMap<*const (), u32>,
}

impl Media {
    /// Nothing for no medium, or for an empty one.
    pub fn index(&mut self, medium: Option<&Model<dyn Medium>>) -> Option<u32> {
        let (source, medium) = (medium?.source(), medium?.shared());
        let uniform = medium.uniform();
        if uniform.is_some_and(|uniform| uniform.extinction.is_black()) {
            return None;
        }
        Some(*self.indices.entry(Arc::as_ptr(&medium).cast()).or_insert_with(|| {
            let (scatters, max_offset) =
                (medium.phase().is_some(), NEGLIGIBLE_OPTICAL_DEPTH / medium.max_extinction());
            self.entries.push(MediumEntry { uniform, scatters, max_offset, medium });
            self.sources.push(source.clone());
            self.entries.len() as u32 - 1
        }))
    }
}
