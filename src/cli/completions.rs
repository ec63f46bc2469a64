//! `frazil completions`.

use clap::CommandFactory;

use crate::error::Result;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Examples:
  frazil completions bash > ~/.local/share/bash-completion/completions/frazil
  frazil completions fish > ~/.config/fish/completions/frazil.fish")]
pub struct Arguments {
    /// The shell
    shell: clap_complete::Shell,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(
            self.shell,
            &mut super::CommandLine::command(),
            "frazil",
            &mut script,
        );
        super::print(String::from_utf8_lossy(&script).trim_end())
    }
}
