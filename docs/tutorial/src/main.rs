//! frazil's command line, with two models of our own.

mod branching;
mod minnaert;

fn main() -> std::process::ExitCode {
    let mut registry = frazil::Registry::builtin();
    registry.add::<minnaert::Minnaert>();
    registry.add::<branching::Branching>();
    frazil::cli::main(registry)
}
