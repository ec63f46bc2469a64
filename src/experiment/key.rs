//! Names that depend on content alone.

use std::path::Path;

use crate::error::Result;
use crate::plugin::{Node, hash_file};

/// The key that a hash gives.
pub fn of_hash(hash: blake3::Hash) -> String {
    hash.to_hex()[..32].to_owned()
}

/// The key of some bytes.
pub fn of_bytes(bytes: &[u8]) -> String {
    of_hash(blake3::hash(bytes))
}

/// The key of plain data.
pub fn of(data: serde_json::Value) -> String {
    of_bytes(data.to_string().as_bytes())
}

/// The key of a file's content.
pub fn of_file(path: &Path) -> Result<String> {
    hash_file(path).map(of_hash)
}

/// The key of an estimator's settings.
pub fn of_node(node: &Node) -> Result<String> {
    node.fingerprint(&[]).map(of_hash)
}
