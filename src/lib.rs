//! A physically validated light-transport testbed, for light inside and through things.
//!
//! A ball of ice under an even sky neither gains nor loses light:
//!
//! ```
//! use frazil::{Budget, Registry, Render, Scene, Setup};
//!
//! let registry = Registry::builtin();
//! let scene = Scene::from_toml(
//!     "film = { width = 16, height = 16 }
//!      camera = { from = [0, 0, 4], to = [0, 0, 0] }
//!      shape = [{ type = 'sphere', interior.ior = 1.31 }]
//!      light = [{ type = 'constant', radiance = 1 }]",
//!     &registry,
//! )?;
//! let setup = Setup::from_toml("{ type = 'path', sampler = 'sobol' }", &registry)?;
//! let image = Render::new(&scene, &setup, 0)?.finish(Budget::Samples(64));
//! assert!((image.mean()[0] - 1.0).abs() < 0.01);
//! # Ok::<(), frazil::Error>(())
//! ```
//!
//! A model of your own implements [`Plugin`] and its family's trait, such as [`bsdf::Bsdf`] or
//! [`integrator::Integrator`]. Add it to a [`Registry`] and pass that to [`cli::main`]: it is then in scenes,
//! experiments, `list` and `validate`.

pub mod allocator;
pub mod bsdf;
pub mod camera;
pub mod cli;
pub mod error;
pub mod experiment;
pub mod format;
pub mod geometry;
pub mod image;
pub mod integrator;
pub mod light;
pub mod limits;
pub mod manual;
pub mod math;
pub mod medium;
pub mod memory;
pub mod output;
pub mod phase;
pub mod plugin;
mod registry;
pub mod render;
pub mod report;
pub mod sampler;
pub mod scene;
pub mod stats;
pub mod texture;
pub mod validate;
pub mod walk;

pub use error::{Error, Result};
pub use plugin::{Plugin, Registry};
pub use render::{Budget, Render, Setup};
pub use scene::Scene;
