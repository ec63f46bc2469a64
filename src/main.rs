//! The `frazil` command, with the built-in models.

fn main() -> std::process::ExitCode {
    frazil::cli::main(frazil::Registry::builtin())
}
