//! An estimator with all its settings.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::allocator::Allocator;
use crate::error::{Origin, Result};
use crate::integrator::Integrator;
use crate::plugin::{Loader, Model, Node, Registry};
use crate::sampler::Sampler;
use crate::walk::parts::Parts;

/// An integrator, its sampler and allocator, and its swappable parts.
#[derive(Clone)]
pub struct Setup {
    /// The method.
    pub integrator: Arc<dyn Integrator>,
    /// Where its numbers come from.
    pub sampler: Arc<dyn Sampler>,
    /// How its samples are spread over the pixels, unless the estimator is to choose.
    pub allocator: Option<Arc<dyn Allocator>>,
    /// Its swappable parts.
    pub parts: Parts,
    /// The integrator's type.
    pub name: String,
    /// The table that it was read from, as inline TOML.
    pub settings: String,
    pub(super) origin: Origin,
    pub(super) fingerprint: blake3::Hash,
}

/// The keys that every estimator takes for the render loop.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct LoopKeys {
    /// Where its numbers come from.
    sampler: Model<dyn Sampler>,
    /// How its samples are spread over the pixels. By default `uniform`, unless `auto` picks `adaptive`.
    allocator: Option<Model<dyn Allocator>>,
}

impl Default for LoopKeys {
    fn default() -> Self {
        Self { sampler: Model::named("sobol"), allocator: None }
    }
}

impl Setup {
    /// Reads a table such as `{ type = "path", sampler = "sobol" }`, or a bare type.
    pub fn from_node(node: &Node, registry: &Registry) -> Result<Self> {
        let (integrator, keys, parts): (_, LoopKeys, _) =
            Loader::new(registry).model_with_both(node)?;
        Ok(Self {
            integrator,
            sampler: keys.sampler.shared(),
            allocator: keys.allocator.map(|allocator| allocator.shared()),
            parts,
            name: node.get("type").unwrap_or(node).as_text().unwrap_or("auto").to_owned(),
            settings: node.to_string(),
            origin: node.origin.clone(),
            fingerprint: node.fingerprint(&[])?,
        })
    }

    /// Reads the same from inline TOML.
    pub fn from_toml(text: &str, registry: &Registry) -> Result<Self> {
        Self::from_node(&Node::from_inline_toml(text, "estimator")?, registry)
    }
}
