//! A hash of what a description means.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::{Node, Value, cannot_read, open};
use crate::error::{Error, Result};

/// A hash of a file's content.
pub fn hash_file(path: &Path) -> Result<blake3::Hash> {
    let mut hasher = blake3::Hasher::new();
    hasher.update_reader(open(path)?).map_err(|error| Error::in_file(path, cannot_read(error)))?;
    Ok(hasher.finalize())
}

type Hashes<'a> = HashMap<&'a Path, blake3::Hash>;

/// Each part carries its kind and length, so that no two trees feed the same bytes.
fn part(hasher: &mut blake3::Hasher, kind: u8, bytes: &[u8]) {
    hasher.update(&[kind]).update(&(bytes.len() as u64).to_le_bytes()).update(bytes);
}

impl Node {
    /// A hash of this node and of the `files` that it led to. The order of keys, the spelling of
    /// numbers and the places of the files play no part. Stored results are named by it.
    pub fn fingerprint(&self, files: &[PathBuf]) -> Result<blake3::Hash> {
        let files: Hashes =
            files.iter().map(|file| Ok((&**file, hash_file(file)?))).collect::<Result<_>>()?;
        let mut hasher = blake3::Hasher::new();
        self.digest(&mut hasher, &files);
        let contents: BTreeSet<_> = files.values().map(blake3::Hash::as_bytes).collect();
        contents.into_iter().for_each(|content| part(&mut hasher, b'c', content));
        Ok(hasher.finalize())
    }

    fn digest(&self, hasher: &mut blake3::Hasher, files: &Hashes) {
        match &self.value {
            Value::Bool(value) => part(hasher, b'b', &[u8::from(*value)]),
            Value::Integer(value) if value.unsigned_abs() > 1 << 53 => {
                part(hasher, b'i', &value.to_le_bytes())
            }
            Value::Integer(value) => part(hasher, b'f', &(*value as f64).to_le_bytes()),
            Value::Float(value) => part(hasher, b'f', &value.to_le_bytes()),
            Value::Text(text) => {
                let beside = self.origin.file.parent().unwrap_or(Path::new("")).join(text);
                match files.get(&*beside).or(files.get(Path::new(text))) {
                    Some(content) => part(hasher, b'c', content.as_bytes()),
                    None => part(hasher, b's', text.as_bytes()),
                }
            }
            Value::Numbers(numbers) => part(hasher, b'n', bytemuck::cast_slice(numbers)),
            Value::List(items) => {
                part(hasher, b'l', &(items.len() as u64).to_le_bytes());
                items.iter().for_each(|item| item.digest(hasher, files));
            }
            Value::Table(table) => {
                part(hasher, b't', &(table.len() as u64).to_le_bytes());
                for (key, node) in table.iter().collect::<BTreeMap<_, _>>() {
                    part(hasher, b'k', key.as_bytes());
                    node.digest(hasher, files);
                }
            }
        }
    }
}
