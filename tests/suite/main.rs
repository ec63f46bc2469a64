//! The integration tests: one binary, with a module for each topic.

mod auto;
mod bad_input;
mod command_line;
mod conversion;
mod experiment;
mod filters;
mod fuzz;
mod gallery;
mod imports;
mod including;
mod interiors;
#[cfg(unix)]
mod interruption;
mod layers;
mod learning;
mod manual;
#[cfg(target_os = "linux")]
mod memory;
mod models;
#[cfg(unix)]
mod outputs;
mod photons;
mod precision;
mod third_party;
mod validation;
mod validation_of_estimators;
mod wavefront;
mod workspace;
