//! The checkpoints of `frazil render`: which one is resumed, and where the next ones go.

use std::cell::OnceCell;
use std::fs::File;
use std::path::PathBuf;

use crate::cli::note;
use crate::error::{Error, Result};
use crate::output::remove_file;
use crate::plugin::cannot_read;
use crate::render::{Budget, CheckpointFile, CheckpointHeader, Render, RenderIdentity, Setup};
use crate::scene::Scene;

/// The checkpoint file of one render. It never replaces or deletes another render's.
pub struct Checkpoints<'a> {
    scene: &'a Scene,
    setup: &'a Setup,
    seed: u64,
    /// The paths after which checkpoints are named. A new one is named after the first.
    bases: Vec<PathBuf>,
    /// This program, opened early since a rebuild may replace it, and hashed only if a checkpoint is used.
    program: std::io::Result<File>,
    identity: OnceCell<Result<RenderIdentity>>,
    /// The file that this render has resumed from or written, with its samples a pixel.
    pub saved: Option<(CheckpointFile, u32)>,
}

impl<'a> Checkpoints<'a> {
    pub fn new(scene: &'a Scene, setup: &'a Setup, seed: u64, bases: Vec<PathBuf>) -> Self {
        let program = std::env::current_exe().and_then(File::open);
        Self { scene, setup, seed, bases, program, identity: OnceCell::new(), saved: None }
    }

    /// Tells the user of the checkpoints that a render without `--resume` leaves alone.
    pub fn report_existing(&self) {
        for CheckpointFile(path) in self.list_files() {
            note(format_args!(
                "note: {} is kept: it holds an interrupted render, which --resume continues",
                path.display()
            ));
        }
    }

    /// Continues from the furthest checkpoint of this render, and returns the budget that it had. Fails if there are
    /// checkpoints but none can be continued.
    pub fn resume(&mut self) -> Result<Option<(Render<'a>, Budget)>> {
        let (mut matches, mut refusals) = (Vec::new(), Vec::new());
        for file in self.list_files() {
            match self.read_matching_header(&file) {
                Ok(header) => matches.push((file, header)),
                Err(error) => refusals.push(error),
            }
        }
        let Some((file, header)) = matches.into_iter().max_by_key(|(_, header)| header.samples)
        else {
            return crate::output::join_errors(refusals).map(|()| None);
        };
        let render = Render::resume(self.scene, self.setup, file.read_state()?)?;
        note(format_args!("note: resuming at {} spp from {}", render.samples(), file.0.display()));
        self.saved = Some((file, render.samples()));
        Ok(Some((render, header.budget)))
    }

    /// Saves the state of `render`.
    pub fn save(&mut self, render: &Render, budget: Budget) -> Result<()> {
        let file = match &self.saved {
            Some((_, samples)) if *samples == render.samples() => return Ok(()),
            Some((file, _)) => file.clone(),
            None => CheckpointFile::find_unused(&self.bases[0]),
        };
        let (identity, samples) = (self.get_identity()?, render.samples());
        file.write(&CheckpointHeader { identity, budget, samples }, render)?;
        self.saved = Some((file, samples));
        Ok(())
    }

    /// Deletes this render's checkpoint.
    pub fn remove(self) -> Result<()> {
        self.saved.map_or(Ok(()), |(file, _)| remove_file(&file.0))
    }

    fn list_files(&self) -> Vec<CheckpointFile> {
        self.bases.iter().flat_map(|base| CheckpointFile::list(base)).collect()
    }

    fn read_matching_header(&self, file: &CheckpointFile) -> Result<CheckpointHeader> {
        let header = file.read_header()?;
        let differences = header.identity.list_differences(&self.get_identity()?);
        if differences.is_empty() {
            return Ok(header);
        }
        let cause = format!("cannot resume: the checkpoint has {}", differences.join(", and "));
        Err(Error::in_file(&file.0, cause))
    }

    fn get_identity(&self) -> Result<RenderIdentity> {
        let compute = || {
            let program = self.program.as_ref().map_err(cannot_read)?;
            let mut hasher = blake3::Hasher::new();
            hasher.update_reader(program).map_err(cannot_read)?;
            Ok(RenderIdentity::new(self.scene, self.setup, self.seed, hasher.finalize()))
        };
        self.identity.get_or_init(compute).clone()
    }
}
