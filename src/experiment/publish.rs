//! Writing a report into a run's folder without harm to the user's own files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Store, key};
use crate::error::Result;
use crate::output::{remove_file, write_each};

const LEDGER: &str = "written";

/// The keys of the contents that frazil wrote under each name outside the store.
type Ledger = BTreeMap<String, Vec<String>>;

impl Store {
    /// Writes `files` into the run's folder, deletes those of the last call that are not among them,
    /// and returns where each went. A file that frazil did not write, or that was edited since, is
    /// left alone, and the new one gets a number.
    pub fn publish(&self, files: &[(String, Vec<u8>)]) -> Result<Vec<PathBuf>> {
        let old: Ledger = self.record(LEDGER).unwrap_or_default();
        let is_free = |name: &String| self.folder().join(name).symlink_metadata().is_err();
        let mut new = Ledger::new();
        let mut names = Vec::new();
        for (wanted, bytes) in files {
            let (stem, extension) = wanted.rsplit_once('.').unwrap_or((wanted, ""));
            let mut choices = std::iter::once(wanted.clone())
                .chain((2..).map(|number| format!("{stem}.{number}.{extension}")));
            let content_key = key::of_bytes(bytes);
            // A file that has the content already is frazil's, also if the ledger is lost.
            let is_current = |name: &String| {
                let path = self.folder().join(name);
                !path.is_symlink() && key::of_file(&path).is_ok_and(|key| key == content_key)
            };
            let name = choices
                .find(|name| is_free(name) || self.owns(&old, name) || is_current(name))
                .expect("numbers never end");
            new.insert(name.clone(), vec![content_key]);
            names.push(name);
        }
        // Until every file is written, either content may be found after a kill.
        let mut both = old.clone();
        new.iter()
            .for_each(|(name, keys)| both.entry(name.clone()).or_default().extend_from_slice(keys));
        self.write_record(LEDGER, both)?;
        let outdated = names.iter().zip(files).filter(|(name, _)| !self.owns(&new, name));
        write_each(outdated.map(|(name, (_, bytes))| (self.folder().join(name), bytes)))?;
        for name in old.keys().filter(|&name| !new.contains_key(name) && self.owns(&old, name)) {
            remove_file(&self.folder().join(name))?;
        }
        self.write_record(LEDGER, new)?;
        Ok(names.iter().map(|name| self.folder().join(name)).collect())
    }

    /// Whether every file of the last [`publish`](Self::publish) is still as it was written.
    pub fn is_published(&self) -> bool {
        self.record::<Ledger>(LEDGER).is_some_and(|ledger| {
            ledger.iter().all(|(name, keys)| keys.len() == 1 && self.owns(&ledger, name))
        })
    }

    fn owns(&self, ledger: &Ledger, name: &str) -> bool {
        let path = self.folder().join(name);
        // A store may come from someone else, and its ledger must not reach out of the folder.
        let inside = Path::new(name)
            .components()
            .all(|part| matches!(part, std::path::Component::Normal(_)));
        let holds = |keys: &Vec<String>| key::of_file(&path).is_ok_and(|key| keys.contains(&key));
        inside && !path.is_symlink() && ledger.get(name).is_some_and(holds)
    }
}
