//! frazil's command line, with two resampling techniques.

mod restir;
mod ris;

fn main() -> std::process::ExitCode {
    let mut registry = frazil::Registry::builtin();
    registry.add::<ris::Ris>();
    registry.add::<restir::Restir>();
    frazil::cli::main(registry)
}
