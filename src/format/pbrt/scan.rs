//! What running pbrt itself on a scene depends on: the files that it reads, and the seeds that override `--seed`.
//!
//! Only the tokens are read, since the scene may use what frazil cannot import.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};

use super::tokens::{Token, Tokens};
use crate::error::{Error, Origin, Result};
use crate::format::sources::find;
use crate::limits;
use crate::output::write_atomically;
use crate::plugin::{folder_of, read_unpacked};

/// The directives whose `"integer seed"` takes precedence over pbrt's `--seed`.
const SEEDED_DIRECTIVES: [&str; 3] = ["Sampler", "Integrator", "Option"];

/// The files and seeds of a pbrt scene.
pub struct PbrtScan {
    main_file: PathBuf,
    /// The scene file, its includes, and every file that they name.
    pub files: IndexSet<PathBuf>,
    /// The files that set a seed or include one that does, each after its includes.
    seeded_files: IndexMap<PathBuf, SeededFile>,
}

struct SeededFile {
    text: String,
    /// The byte range of each seed's value, and of each included file's quoted name.
    edits: Vec<(Range<usize>, Edit)>,
}

enum Edit {
    Seed,
    Include(PathBuf),
}

/// A copy of a scene with another seed.
pub struct ReseededScene {
    /// The main file of the copy.
    pub path: PathBuf,
    /// The original's directory. pbrt looks for a file beside the main one and then in its working directory.
    pub working_directory: PathBuf,
}

impl PbrtScan {
    /// Scans the scene at `path`.
    pub fn new(path: &Path) -> Result<Self> {
        let main_file = std::path::absolute(path).map_err(|error| Error::in_file(path, error))?;
        let files = IndexSet::from([main_file.clone()]);
        let mut scan = Self { main_file: main_file.clone(), files, seeded_files: IndexMap::new() };
        scan.scan_file(&main_file, 0)?;
        Ok(scan)
    }

    /// If the scene sets a seed, writes a copy that sets `seed` instead into `directory`, an absolute path.
    pub fn write_with_seed(&self, seed: u32, directory: &Path) -> Result<Option<ReseededScene>> {
        let get_copy_path = |file: &PathBuf| {
            let index = self.seeded_files.get_index_of(file)?;
            Some(directory.join(format!("frazil-reseeded-{index}.pbrt")))
        };
        for (file, SeededFile { text, edits }) in &self.seeded_files {
            let (mut copy, mut position) = (String::new(), 0);
            for (range, edit) in edits {
                copy += &text[position..range.start];
                copy += &match edit {
                    Edit::Seed => seed.to_string(),
                    Edit::Include(file) => quote(get_copy_path(file).as_ref().unwrap_or(file)),
                };
                position = range.end;
            }
            copy += &text[position..];
            write_atomically(&get_copy_path(file).unwrap_or_default(), copy.as_bytes())?;
        }
        let working_directory = folder_of(&self.main_file).to_owned();
        Ok(get_copy_path(&self.main_file).map(|path| ReseededScene { path, working_directory }))
    }

    fn scan_file(&mut self, path: &Path, depth: u64) -> Result<()> {
        limits::INCLUDE_DEPTH.check(depth)?;
        let text = String::from_utf8_lossy_owned(read_unpacked(path)?);
        let mut tokens = Tokens::new(&text, Origin::file(path));
        let (mut directive, mut expects_seed) = ("", false);
        let (mut edits, mut seen_strings, mut is_seeded) = (Vec::new(), HashSet::new(), false);
        // pbrt reports a malformed file itself.
        while let Some(token) = tokens.next().ok().filter(|token| *token != Token::End) {
            let end = text.len() - tokens.remaining_len();
            match token {
                Token::Word(value) if expects_seed => {
                    edits.push((end - value.len()..end, Edit::Seed));
                    (expects_seed, is_seeded) = (false, true);
                }
                Token::Word(word) if word.starts_with(char::is_uppercase) => directive = word,
                Token::Quoted(name) if matches!(directive, "Include" | "Import") => {
                    let Some(file) = self.find_file(name) else { continue };
                    if self.files.insert(file.clone()) {
                        self.scan_file(&file, depth + 1)?;
                    }
                    is_seeded |= self.seeded_files.contains_key(&file);
                    edits.push((end - name.len() - 2..end, Edit::Include(file)));
                }
                Token::Quoted(declaration) if SEEDED_DIRECTIVES.contains(&directive) => {
                    expects_seed = declaration.split_whitespace().eq(["integer", "seed"]);
                }
                // The film's file name is an output.
                Token::Quoted(name) if directive != "Film" && seen_strings.insert(name) => {
                    self.files.extend(self.find_file(name));
                }
                _ => {}
            }
        }
        if is_seeded {
            self.seeded_files.insert(path.to_owned(), SeededFile { text, edits });
        }
        Ok(())
    }

    fn find_file(&self, name: &str) -> Option<PathBuf> {
        let file = find(name, [folder_of(&self.main_file), Path::new("")]);
        std::path::absolute(file).ok().filter(|file| file.is_file())
    }
}

/// A path as a pbrt string.
fn quote(path: &Path) -> String {
    format!("\"{}\"", path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\""))
}
