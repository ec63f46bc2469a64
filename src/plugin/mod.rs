//! How a model becomes part of frazil: one struct, one [`Plugin`] impl and one line in a [`Registry`].
//!
//! Every input format is read into a tree of [`Node`]s that remember their file and line. A model's
//! struct is deserialised from its node, so serde's view of the struct is its schema, and any error
//! points at the line to fix.

mod assets;
mod case;
mod deserializer;
mod fields;
mod files;
mod fingerprint;
mod loader;
mod model;
mod node;
mod table;
mod toml_text;
mod transform;

use std::sync::Arc;

pub use case::{Case, Claim};
pub use deserializer::with_node;
pub use fields::{Color, Direction, FilePath, Fraction, NonNegative, Numbers, Point, Positive};
pub use files::{
    cannot_read, extension, folder_of, open, read_bytes, read_unpacked, unpacked_extension,
    without_byte_order_mark,
};
pub use fingerprint::hash_file;
pub use loader::Loader;
pub use model::Model;
pub use node::{Node, Table, Value};
pub use table::{Entry, Registry};
pub use toml_text::{Lines, read_text};
pub use transform::Transform;

use crate::error::Result;

/// A family of interchangeable models, such as `dyn Bsdf`.
pub trait Kind: Send + Sync + 'static {
    /// What messages and `frazil list` call it.
    const NAME: &'static str;
    /// The table of a scene file in which models of this kind can be given names.
    const SECTION: Option<&'static str> = None;
    /// The model meant by a table with no `type`.
    const DEFAULT: Option<&'static str> = None;
}

/// A model's parameters. The struct is its schema and its doc comment is its manual entry.
pub trait Plugin: serde::de::DeserializeOwned + schemars::JsonSchema + 'static {
    /// The family that it joins.
    type Kind: Kind + ?Sized;
    /// Its `type` in scenes and experiments.
    const NAME: &'static str;

    /// Checks what the field types cannot, and makes the model. Often just `Ok(Arc::new(self))`.
    fn build(self) -> Result<Arc<Self::Kind>>;

    /// The parameter sets that validation runs, each with what it claims.
    fn cases() -> Vec<Case>;
}
