//! Meshes that are too large, or not free enough, to be kept with the scenes that use them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

/// A file name that starts with this is looked for in the folder that the variable names.
pub(super) const PREFIX: &str = "$FRAZIL_ASSETS/";
pub(super) const VARIABLE: &str = "FRAZIL_ASSETS";

/// The gallery's names for two scans, and what Stanford's archives call them.
const SCANS: [(&str, &str); 2] = [("buddha.ply", "happy"), ("dragon.ply", "dragon")];

/// The file `name` in `folder`, the variable's value.
pub(super) fn find(name: &str, folder: Option<OsString>) -> Result<PathBuf> {
    let scan = SCANS.iter().find(|scan| scan.0 == name).map(|scan| scan.1);
    let source = scan.map_or_else(String::new, |scan| {
        format!(
            ". Unpack {scan}_recon.tar.gz there, from the Stanford 3D Scanning Repository \
             (https://graphics.stanford.edu/data/3Dscanrep/)"
        )
    });
    let Some(folder) = folder.filter(|folder| !folder.is_empty()) else {
        return Err(Error::new(format!("set {VARIABLE} to a folder that holds `{name}`{source}")));
    };
    let folder = Path::new(&folder);
    let others = scan
        .into_iter()
        .flat_map(|scan| [format!("{scan}_vrip.ply"), format!("{scan}_recon/{scan}_vrip.ply")]);
    let mut paths = std::iter::once(name.to_owned()).chain(others).map(|name| folder.join(name));
    paths.find(|path| path.is_file()).ok_or_else(|| {
        Error::new(format!(
            "there is no `{name}` in {VARIABLE}, which is `{}`{source}",
            folder.display()
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scan_is_found_under_its_archives_name_or_its_source_is_named() {
        let folder = tempfile::tempdir().unwrap();
        let set = || Some(folder.path().into());
        for value in [None, Some(OsString::new()), set()] {
            assert!(find("buddha.ply", value).unwrap_err().to_string().contains("Stanford"));
        }
        let file = folder.path().join("happy_recon/happy_vrip.ply");
        std::fs::create_dir(file.parent().unwrap()).unwrap();
        std::fs::write(&file, "").unwrap();
        assert_eq!(find("buddha.ply", set()).unwrap(), file);
    }
}
