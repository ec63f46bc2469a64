//! The built-in models: one line each.

use crate::geometry::shape;
use crate::image::filter;
use crate::light::selection;
use crate::plugin::Registry;
use crate::walk::parts;
use crate::{allocator, bsdf, camera, integrator, light, medium, phase, sampler, texture};

impl Registry {
    /// Every model that comes with frazil.
    pub fn builtin() -> Self {
        let mut registry = Self::default();

        registry.add::<integrator::Auto>();
        registry.add::<integrator::Path>();
        registry.add::<integrator::TextbookPath>();
        registry.add::<integrator::Whitted>();
        registry.add::<integrator::LightTracer>();
        registry.add::<integrator::Gather>();
        registry.add::<integrator::SingleScatter>();
        registry.add::<integrator::PhotonMap>();
        registry.add::<integrator::Sppm>();
        registry.add::<integrator::Bdpt>();
        registry.add::<integrator::Vcm>();
        registry.add::<integrator::Guided>();
        registry.add::<integrator::Manifold>();

        registry.add::<integrator::SingleSample>();

        registry.add::<sampler::Sobol>();
        registry.add::<sampler::Stratified>();
        registry.add::<sampler::Independent>();

        registry.add::<allocator::Uniform>();
        registry.add::<allocator::Adaptive>();
        registry.add::<allocator::Classic>();

        registry.add::<selection::LightBvh>();
        registry.add::<selection::ByPower>();
        registry.add::<selection::Uniformly>();

        registry.add::<parts::Equiangular>();
        registry.add::<parts::DeltaTracking>();
        registry.add::<parts::RatioTracking>();
        registry.add::<parts::TrackLength>();
        registry.add::<parts::WeightRoulette>();
        registry.add::<parts::Power>();
        registry.add::<parts::Balance>();

        registry.add::<camera::ThinLens>();
        registry.add::<camera::Orthographic>();

        registry.add::<filter::Square>();
        registry.add::<filter::Tent>();
        registry.add::<filter::Gaussian>();

        registry.add::<shape::Sphere>();
        registry.add::<shape::Quad>();
        registry.add::<shape::Disk>();
        registry.add::<shape::Cube>();
        registry.add::<shape::MeshFile>();
        registry.add::<shape::Triangles>();

        registry.add::<bsdf::Diffuse>();
        registry.add::<bsdf::Dielectric>();
        registry.add::<bsdf::RoughDielectric>();
        registry.add::<bsdf::Conductor>();
        registry.add::<bsdf::RoughConductor>();
        registry.add::<bsdf::ThinDielectric>();
        registry.add::<bsdf::Plastic>();
        registry.add::<bsdf::RoughPlastic>();
        registry.add::<bsdf::OpaqueTranslucent>();
        registry.add::<bsdf::Invisible>();
        registry.add::<bsdf::Translucent>();
        registry.add::<bsdf::Coated>();
        registry.add::<bsdf::Mix>();
        registry.add::<bsdf::MilkyGlass>();
        registry.add::<bsdf::Sided>();

        registry.add::<texture::Checker>();
        registry.add::<texture::UvMap>();
        registry.add::<texture::ImageTexture>();
        registry.add::<texture::Perlin>();
        registry.add::<texture::Fbm>();
        registry.add::<texture::Turbulence>();
        registry.add::<texture::RoughIce>();
        registry.add::<texture::Add>();
        registry.add::<texture::Multiply>();
        registry.add::<texture::Mix>();
        registry.add::<texture::Remap>();
        registry.add::<texture::Warp>();

        registry.add::<medium::Homogeneous>();
        registry.add::<medium::Grid>();
        registry.add::<medium::BubblyIce>();
        registry.add::<medium::BubbleCloud>();
        registry.add::<medium::Vacuum>();

        registry.add::<phase::Isotropic>();
        registry.add::<phase::HenyeyGreenstein>();
        registry.add::<phase::TwoLobe>();
        registry.add::<phase::Rayleigh>();
        registry.add::<phase::Tabulated>();
        registry.add::<phase::Bubble>();

        registry.add::<light::PointLight>();
        registry.add::<light::Spot>();
        registry.add::<light::Directional>();
        registry.add::<light::Constant>();
        registry.add::<light::Environment>();

        registry
    }
}
