//! The files that Mitsuba reads for a scene, found without interpreting it, since it may use what frazil cannot import.

use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};

use crate::error::Result;
use crate::format::sources::find;
use crate::limits;
use crate::plugin::read_bytes;

/// The XML file `scene`, its includes, and every file that they name. `parameters` has the values of `$` parameters.
pub fn list_mitsuba_files(
    scene: &Path,
    parameters: &IndexMap<String, String>,
) -> Result<Vec<PathBuf>> {
    let mut scan = MitsubaScan {
        parameters: parameters.clone(),
        search_path: scene.parent().into_iter().chain([Path::new("")]).map(Into::into).collect(),
        files: IndexSet::from([scene.to_owned()]),
    };
    scan.scan_file(scene, 0)?;
    Ok(scan.files.into_iter().collect())
}

struct MitsubaScan {
    parameters: IndexMap<String, String>,
    search_path: Vec<PathBuf>,
    files: IndexSet<PathBuf>,
}

impl MitsubaScan {
    fn scan_file(&mut self, path: &Path, depth: u64) -> Result<()> {
        limits::INCLUDE_DEPTH.check(depth)?;
        let text = String::from_utf8_lossy_owned(read_bytes(path)?);
        // Mitsuba reports a malformed file itself.
        let Ok(document) = roxmltree::Document::parse(&text) else { return Ok(()) };
        for node in document.descendants() {
            let (tag, value) = (node.tag_name().name(), node.attribute("value"));
            match (tag, node.attribute("name"), value.map(|value| self.substitute(value))) {
                ("default", Some(name), Some(value)) => {
                    self.parameters.entry(name.to_owned()).or_insert(value);
                }
                ("path", _, Some(value)) => self.search_path.insert(0, find(&value, path.parent())),
                _ => {}
            }
            let Some(name) = node.attribute("filename").or(value.filter(|_| tag == "string"))
            else {
                continue;
            };
            let directories = self.search_path.iter().map(PathBuf::as_path).chain(path.parent());
            let file = find(&self.substitute(name), directories);
            if file.is_file() && self.files.insert(file.clone()) && tag == "include" {
                self.scan_file(&file, depth + 1)?;
            }
        }
        Ok(())
    }

    /// Replaces each `$name` by the value of the longest parameter that matches.
    fn substitute(&self, text: &str) -> String {
        let mut pieces = text.split('$');
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |result, piece| {
            let matches = self.parameters.iter().filter(|(name, _)| piece.starts_with(*name));
            match matches.max_by_key(|(name, _)| name.len()) {
                Some((name, value)) => result + value + &piece[name.len()..],
                None => result + "$" + piece,
            }
        })
    }
}
