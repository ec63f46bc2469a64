//! The mutants that are tried.

use crate::allocator::Allocator;
use crate::bsdf::Bsdf;
use crate::integrator::Integrator;
use crate::light::Light;
use crate::light::selection::LightSelection;
use crate::medium::Medium;
use crate::phase::Phase;
use crate::plugin::{Claim, Kind};
use crate::sampler::Sampler;
use crate::texture::Texture;
use crate::validate::Check;
use crate::walk::Defect;
use crate::walk::parts::{DistanceSampler, Heuristic, Roulette, Transmittance};

/// How to make one.
#[derive(Clone)]
pub struct Recipe {
    pub kind: &'static str,
    pub name: String,
    pub cause: Cause,
    /// The size of the fault, if it has one.
    pub size: f64,
    /// The model that is broken, and what it claims. An estimator has the claims of its defaults instead.
    pub real: &'static str,
    pub claims: &'static [Claim],
    pub fault: String,
    /// Checks whose case has this text run first, which saves time and changes no verdict.
    pub likely_case: &'static str,
}

/// Where a mutant's fault is.
#[derive(Clone, Copy)]
pub enum Cause {
    /// In a wrapper around the real model, under this name.
    Wrapper(&'static str),
    /// Inside a real estimator.
    Planted(Defect),
}

type Real = (&'static str, &'static [Claim]);

fn of<K: Kind + ?Sized>(
    name: &'static str,
    size: f64,
    (real, claims): Real,
    fault: &str,
) -> Recipe {
    let (cause, fault) = (Cause::Wrapper(name), fault.into());
    Recipe { kind: K::NAME, name: name.into(), cause, size, real, claims, fault, likely_case: "" }
}

/// Every mutant.
pub fn list_recipes() -> Vec<Recipe> {
    [list_wrappers(), list_defects(), list_biases()].concat()
}

/// A small bias of all light, and of each of three classes of it, in each estimator that converges.
fn list_biases() -> Vec<Recipe> {
    let biases = [
        ("dim-image", 0.01, "all light", "camera inside"),
        ("dim-caustics", 0.02, "caustic light", "enclosure: caustic"),
        ("dim-indirect", 0.02, "indirect light", "enclosure: indirect"),
        ("dim-media", 0.02, "light scattered by a medium", "enclosure: light scattered"),
    ];
    let make_recipes = |real: &'static str| {
        biases.map(|(name, size, light, likely_case)| {
            let fault = format!("{light} is {}% too dark", 100.0 * size);
            let recipe = of::<dyn Integrator>(name, size, (real, &[]), &fault);
            Recipe { name: format!("{name}-{}", real.trim_matches('\'')), likely_case, ..recipe }
        })
    };
    [PATH, GUIDED, MANIFOLD, LIGHT_PATHS, BDPT, VCM, SPPM, AUTO]
        .into_iter()
        .flat_map(make_recipes)
        .collect()
}

#[rustfmt::skip] // It is a table.
fn list_defects() -> Vec<Recipe> {
    let plant = |name, defect, real, likely_case, fault| {
        Recipe { cause: Cause::Planted(defect), likely_case, ..of::<dyn Integrator>(name, 0.0, (real, &[]), fault) }
    };
    vec![
        plant("hit-weight", Defect::HitWeight, BDPT, "cavity: sphere",
            "the MIS weight of hitting an emitter leaves out the light subpaths"),
        plant("light-sample-weight", Defect::LightSampleWeight, BDPT, "cavity: sphere",
            "the MIS weight of sampling an emitter leaves out the light subpaths"),
        plant("connection-weight", Defect::ConnectionWeight, BDPT, "cavity: sphere",
            "the MIS weight of a connection leaves out one side's techniques"),
        plant("refraction-density", Defect::RefractionDensity, BDPT, "caustic",
            "MIS densities lack the η² of a specular refraction into glass"),
        plant("collision-density", Defect::CollisionDensity, BDPT, "cloud",
            "a collision's MIS density lacks its extinction in one direction"),
        plant("merge-weight", Defect::MergeWeight, VCM, "enclosure: caustic",
            "the MIS weight of a merge leaves out the connection beside it"),
        plant("merge-density", Defect::MergeDensity, VCM, "enclosure: caustic",
            "the MIS weights of camera subpaths leave out merging"),
        plant("kernel-size", Defect::KernelSize, SPPM, "cavity: sphere",
            "the photon kernel's area and volume are 5% too large"),
        plant("kernel-visibility", Defect::KernelVisibility, SPPM, "thin wall",
            "photons are gathered through walls"),
        plant("kernel-boundary", Defect::KernelBoundary, SPPM, "box",
            "the kernel is not renormalised at a surface's edge"),
        plant("fixed-radius-sppm", Defect::FixedRadius, SPPM, "sharp edge",
            "the gathering radius never shrinks"),
        plant("fixed-radius-auto", Defect::FixedRadius, AUTO, "sharp edge",
            "the gathering radius never shrinks"),
        plant("collapsing-radius", Defect::CollapsingRadius, SPPM, "caustic: under",
            "the gathering radius falls as 1/√n, so the variance does not"),
        plant("beam-size", Defect::BeamSize, AUTO, "scattering inside glass",
            "the beam estimate is 25% too dark"),
        plant("beam-transmittance", Defect::BeamTransmittance, AUTO, "scattering inside glass",
            "the beam estimate attenuates by 70% of the extinction"),
        plant("boundary-layer-size", Defect::BoundaryLayerSize, AUTO, "dense medium inside glass",
            "the kernel along a dense medium's boundary is 40% too large"),
        plant("fixed-cone", Defect::FixedCone, AUTO, "beside a glint",
            "the cone of path regularisation never shrinks"),
        plant("manifold-jacobian", Defect::ManifoldJacobian, MANIFOLD, "behind-glass",
            "the Jacobian of a manifold connection is 10% too large"),
        plant("manifold-weight", Defect::ManifoldWeight, MANIFOLD, "figure in ice",
            "a scattered ray counts in full what a manifold connection also finds"),
        plant("manifold-trials", Defect::ManifoldTrials, MANIFOLD, "behind-glass",
            "a solution's reciprocal probability is taken to be 1"),
        plant("guiding-density", Defect::GuidingDensity, GUIDED, "enclosure",
            "the guide's density is 5% too low"),
        plant("guiding-weight", Defect::GuidingWeight, GUIDED, "closed furnace",
            "guiding weights compound along a path without bound"),
        plant("photon-threshold", Defect::PhotonThreshold, AUTO, "figure in ice",
            "camera paths also count the light that is left to photons"),
        plant("ignored-pilot", Defect::IgnoredPilot, AUTO, "enclosure: a narrow spot",
            "the choice of estimator ignores light paths"),
    ]
}

const GUIDED: &str = "'guided'";
const MANIFOLD: &str = "'manifold'";
const BDPT: &str = "'bdpt'";
const VCM: &str = "'vcm'";
const SPPM: &str = "'sppm'";
const AUTO: &str = "'auto'";
const LOSSLESS: &[Claim] = &[Claim::Lossless, Claim::Reciprocal];
const RECIPROCAL: &[Claim] = &[Claim::Reciprocal];
const HALF: &[Claim] = &[Claim::MeanCosine(0.5)];
const WHITE: &str = "{ reflectance = 1 }";
const GLASS: &str = "{ type = 'rough-dielectric', alpha = 0.3 }";
const FORWARD: &str = "{ type = 'henyey-greenstein', g = 0.5 }";
const PATH: &str = "'path'";
const LIGHT_PATHS: &str = "'light'";

#[rustfmt::skip] // It is a table.
fn list_wrappers() -> Vec<Recipe> { vec![
    of::<dyn Bsdf>("wrong-jacobian", 0.0, (GLASS, RECIPROCAL),
        "the refraction Jacobian lacks its η², in value and density alike"),
    of::<dyn Bsdf>("skewed-density", 0.1, (WHITE, LOSSLESS),
        "the stated density is off by 10%, with the right integral"),
    of::<dyn Bsdf>("lost-energy", 0.01, (GLASS, LOSSLESS),
        "it loses 1% of the light"),
    of::<dyn Bsdf>("gained-energy", 0.01, (WHITE, &[]),
        "it makes 1% more light, and claims nothing"),
    of::<dyn Bsdf>("wrong-weight", 0.01, (WHITE, LOSSLESS),
        "sampled weights are off by 1%, with the right mean"),
    of::<dyn Bsdf>("wrong-reverse-density", 0.01, (GLASS, LOSSLESS),
        "the reverse density is 1% too high"),
    of::<dyn Bsdf>("one-way", 0.01, ("'diffuse'", RECIPROCAL),
        "the value differs by 1% between the two ways"),
    of::<dyn Bsdf>("missing-cosine", 0.0, (WHITE, LOSSLESS),
        "the value lacks its cosine"),
    of::<dyn Bsdf>("radiance-in-bsdf", 0.0, ("'dielectric'", LOSSLESS),
        "the BSDF applies η², which the walk applies again"),
    of::<dyn Bsdf>("dropped-grazing-samples", 0.1, (WHITE, &[]),
        "samples within 6 degrees of the horizon are dropped"),
    of::<dyn Bsdf>("wrong-fresnel-choice", 0.2, ("'dielectric'", LOSSLESS),
        "reflection is chosen a fifth less often than stated"),
    of::<dyn Phase>("flipped-g", 0.0, (FORWARD, HALF),
        "the sign of g is flipped throughout"),
    of::<dyn Phase>("flipped-sample", 0.0, (FORWARD, &[]),
        "the sign of g is flipped in sampling alone"),
    of::<dyn Phase>("unnormalised-phase", 0.01, (FORWARD, HALF),
        "it integrates to 1.01"),
    of::<dyn Phase>("wrong-g", 0.01, (FORWARD, HALF),
        "its mean cosine is 0.49, not 0.5"),
    of::<dyn Medium>("low-majorant", 0.1, ("{ sigma_s = 2 }", &[Claim::Lossless]),
        "the majorant is 10% too low"),
    of::<dyn Light>("missing-sine", 0.0, ("{ type = 'environment', image = [[1, 2], [3, 1]] }", &[]),
        "a map's density lacks the sine of its latitude"),
    of::<dyn Light>("narrow-emission", 0.05, ("{ type = 'spot', position = [0, 2, 0] }", &[]),
        "light paths leave in a cone 5% too small"),
    of::<dyn Light>("dim-emission", 0.2, ("'constant'", &[]),
        "light paths carry a fifth too little"),
    of::<dyn Sampler>("correlated-seeds", 0.00390625, ("'sobol'", &[]),
        "all seeds and pixels share 256 sequences"),
    of::<dyn Sampler>("correlated-dimensions", 0.0, ("'sobol'", &[]),
        "later dimensions repeat earlier ones"),
    of::<dyn Sampler>("short-period", 0.03125, ("'independent'", &[]),
        "a pixel's samples repeat after 32"),
    of::<dyn Allocator>("biased-stopping", 0.0, ("'classic'", &[]),
        "it abandons pixels that look converged, and claims no bias"),
    of::<dyn Allocator>("overspending", 0.2, ("'adaptive'", &[]),
        "it takes 20% more samples than its passes allow"),
    of::<dyn LightSelection>("forgotten-light", 0.001, ("'power'", &[]),
        "lights with a chance below 0.1% are never chosen"),
    of::<dyn LightSelection>("stale-probability", 0.05, ("'bvh'", &[]),
        "probabilities are those of a point nearby"),
    of::<dyn DistanceSampler>("short-flights", 0.03, ("'delta-tracking'", &[]),
        "collisions come 3% too soon"),
    of::<dyn Transmittance>("dropped-transmittance", 0.2, ("'ratio-tracking'", &[]),
        "estimates below 0.2 are taken for 0"),
    of::<dyn Roulette>("capped-survival", 0.05, ("'weight'", &[]),
        "survival is capped at 0.95"),
    of::<dyn Heuristic>("mis-weights", 0.01, ("'power'", &[]),
        "the MIS weights sum to as little as 0.99"),
    of::<dyn Integrator>("ignored-filter", 0.0, (PATH, &[]),
        "it draws film positions of its own, as under a box filter"),
    Recipe { likely_case: "figure in ice", ..of::<dyn Integrator>("clamping", 0.1, (PATH, &[]),
        "samples are clamped at 10") },
    of::<dyn Integrator>("rare-nan", 0.0001, (PATH, &[]),
        "one sample in 10,000 is NaN"),
    of::<dyn Integrator>("straight-shadows", 0.0, (PATH, &[]),
        "shadow rays go straight through glass"),
    of::<dyn Integrator>("missing-eta-squared", 0.0, (PATH, &[]),
        "radiance is not scaled by η² at an interface"),
    of::<dyn Integrator>("stale-medium", 0.0, (PATH, &[]),
        "a path keeps its medium after leaving a shape"),
    of::<dyn Integrator>("depth-cap", 0.001, (PATH, &[]),
        "paths end after 1,000 scatterings"),
    of::<dyn Integrator>("unweighted-roulette", 0.3, (PATH, &[]),
        "weak paths end, and the others are not made stronger"),
    of::<dyn Integrator>("counted-twice", 0.0, (PATH, &[]),
        "a light that a path hits counts in full, although it was sampled"),
    of::<dyn Integrator>("missing-adjoint", 0.0, (LIGHT_PATHS, &[]),
        "light paths lack the adjoint factor of shading normals"),
    of::<dyn Integrator>("per-stored-photon", 0.0, (LIGHT_PATHS, &[]),
        "light paths are divided by the number that land, not that start"),
    of::<dyn Integrator>("shifted-splats", 0.0, (LIGHT_PATHS, &[]),
        "splats land in the next pixel"),
    of::<dyn Integrator>("thread-order", 0.0, (PATH, &[]),
        "a sample's numbers depend on the order of the threads"),
    of::<dyn Integrator>("forgotten-state", 0.0, (PATH, &[]),
        "what it has learnt is left out of checkpoints"),
    of::<dyn LightSelection>("truncated-lights", 0.002, ("'power'", &[]),
        "only the first 500 lights are chosen"),
    of::<dyn Texture>("overshoot", 0.3, ("'checker'", &[Claim::Range(0.2, 0.4)]),
        "it exceeds its range by 30%"),
    of::<dyn Texture>("shifted-mean", 0.02, ("'perlin'", &[Claim::Mean(0.5)]),
        "its mean is 2% too high"),
    of::<dyn Texture>("tile-seams", 0.05, ("'perlin'", &[Claim::Continuous]),
        "it jumps by 5% between lattice cells"),
    of::<dyn Texture>("quantised", 0.0001, ("'perlin'", &[Claim::Differentiable]),
        "its values are rounded to multiples of 0.0001"),
]}

/// For each kind of check, the mutant whose fault is shrunk to measure it. Invariance compares bits.
pub const LADDERS: &[(Check, &str)] = &[
    (Check::Exact, "dim-image-path"),
    (Check::ChiSquare, "skewed-density"),
    (Check::Weight, "wrong-weight"),
    (Check::Density, "wrong-reverse-density"),
    (Check::Reciprocity, "one-way"),
    (Check::Normalisation, "unnormalised-phase"),
    (Check::Albedo, "lost-energy"),
    (Check::MeanCosine, "wrong-g"),
    (Check::Furnace, "dim-image-path"),
    (Check::Trap, "dim-image-path"),
    (Check::Agreement, "dim-image-path"),
    (Check::Slope, "dim-image-path"),
];
