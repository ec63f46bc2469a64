//! How many photons a pass has, and a gathering radius that shrinks with the pass's number alone (Knaus and
//! Zwicker 2011). So passes are independent, can be sharded, and need no memory of each other.
//!
//! The first radius at a point follows the spacing of a survey's photons there. It is small in a bright
//! caustic and wide where photons are sparse, and is the same in every pass and for every seed.

use glam::Vec3A;

use super::{Beam, History, Layer, Layered, Located, Photon, Query, Survey, Tree};
use crate::geometry::Ray;
use crate::integrator::Pass;
use crate::medium::Uniform;
use crate::scene::Scene;
use crate::walk::{Defect, Mis, Surface, Walk};

/// The [cost](crate::walk::Work::cost) of a pass's photons for each pixel: about that of a short camera path.
const COST_PER_PIXEL: u64 = 32;
/// A pass is sized for a film of at least and at most this many pixels. The upper limit bounds memory.
const PIXELS: [u64; 2] = [1 << 9, 1 << 20];
/// The photons in a ball of the first pass...
const FIRST_COUNT: f32 = 8.0;
/// ...unless that is more than this fraction of their layer.
const MAX_FRACTION: f32 = 1.0 / 512.0;
/// On a surface, the first radius is at least this fraction of a pixel's footprint. A smaller kernel hardly reduces
/// blur, and camera samples would rarely land in it at the focus of a caustic.
const MIN_RADIUS_IN_PIXELS: f32 = 0.5;
/// The neighbours from which the survey's spacing is measured.
const NEIGHBOURS: usize = 8;
/// Light in a medium varies over a mean free path, so no ball spans more than this fraction of one.
const MAX_OPTICAL_RADIUS: f32 = 0.25;

/// A beam's first radius over a ball's, and the most mean free paths that it may span.
const BEAM_THINNING: f32 = 0.5;
const MAX_BEAM_OPTICAL_RADIUS: f32 = 2.0;
/// Where a kernel would have to span more mean free paths than this to find photons, it follows the medium's boundary
/// instead: for a ball, and for a beam.
const MIN_LAYER_OPTICAL_RADII: [f32; 2] = [2.0 * MAX_OPTICAL_RADIUS, 2.0 * MAX_BEAM_OPTICAL_RADIUS];
/// The smallest first radius of that kernel.
const MIN_LAYER_RADIUS_IN_PIXELS: f32 = 1.0;

/// The radii of the current pass.
pub struct Radii {
    /// The light paths of a pass.
    pub paths: u64,
    spacings: Layered<Spacing>,
    scale: f32,
    /// What the first radii are multiplied by in this pass.
    shrinkage: Layered<f32>,
}

impl Radii {
    /// Every radius is multiplied by `scale`.
    pub fn new(scene: &Scene, survey: &Survey, scale: f32) -> Self {
        let pixels = ((scene.film.width * scene.film.height) as u64).clamp(PIXELS[0], PIXELS[1]);
        // If the survey stored none, there may be no light for photons at all.
        let fraction = if survey.photons.iter().all(Vec::is_empty) { 1.0 / 16.0 } else { 1.0 };
        let growth = fraction * (pixels * COST_PER_PIXEL) as f32 / survey.work.cost() as f32;
        let get_min_radius = |layer: Layer, position: Vec3A| match layer {
            Layer::Volume(_) => 0.0,
            _ => MIN_RADIUS_IN_PIXELS * get_pixel_footprint(position, scene),
        };
        Self {
            paths: (growth * survey.work.light_paths as f32).ceil() as u64,
            spacings: Layered::from_fn(|layer| {
                Spacing::new(
                    &survey.photons[layer],
                    layer,
                    growth,
                    survey.view_radius,
                    |position| get_min_radius(layer, position),
                )
            }),
            shrinkage: Layered::default(),
            scale,
        }
    }

    /// Moves to `pass`.
    pub fn shrink(&mut self, pass: &Pass) {
        let defect = pass.stage.parts.defect;
        let rate = Defect::FixedRadius.select(
            defect,
            0.0,
            Defect::CollapsingRadius.select(defect, 3.0, 1.0),
        );
        // Squared bias grows as the radius to the fourth, and this rate lets it fall as fast as the variance.
        self.shrinkage = Layered::from_fn(|layer| {
            self.scale * (pass.index as f32 + 1.0).powf(-rate / (layer.dimensions() + 4.0))
        });
    }

    /// The radius of a ball.
    #[inline]
    pub fn ball(&self, query: &Query, scene: &Scene) -> f32 {
        let max_radius = max_radius(query, scene);
        (self.first_below(query, max_radius).unwrap_or(max_radius) * self.shrinkage[query.layer])
            .min(shape_radius(query, scene))
    }

    /// The same, or nothing where the medium is too dense for the photons to resolve it.
    #[inline]
    pub fn get_resolved_radius(&self, query: &Query, scene: &Scene) -> Option<f32> {
        let shrinkage = self.shrinkage[query.layer];
        Some(
            (self.first_below(query, max_radius(query, scene) / shrinkage)? * shrinkage)
                .min(shape_radius(query, scene)),
        )
    }

    /// The radius of a beam along `ray`. It is long, so it can be thinner than a ball, and blurs in two dimensions only.
    pub fn beam(&self, beam: &Beam, ray: &Ray, layer: Layer) -> f32 {
        let free_path = 1.0 / beam.medium.extinction.max_channel();
        let ball = self.spacings[layer].radius(ray.at(0.5 * free_path.min(ray.far)));
        (BEAM_THINNING * ball).min(MAX_BEAM_OPTICAL_RADIUS * free_path)
            * self.shrinkage[Layer::Surface(History::Diffused)]
    }

    /// The medium that `walk` is in and the radius of a kernel along its boundary, if the medium is uniform and so dense that the
    /// widest ball or beam would find almost none of the photons of `layer`.
    #[inline]
    pub fn find_boundary_layer(
        &self,
        walk: &Walk,
        layer: Layer,
        scene: &Scene,
    ) -> Option<(Uniform, f32)> {
        let medium = walk.interiors.medium_entry(scene)?.uniform?;
        let radius = BEAM_THINNING * self.spacings[layer].radius(walk.ray.origin);
        let threshold = MIN_LAYER_OPTICAL_RADII[usize::from(Beam::of(walk, scene).is_some())];
        (radius * medium.extinction.max_channel() > threshold).then(|| {
            // One path leaves a tight cluster of photons, beside which the survey's spacing is far too small.
            let radius = radius
                .max(MIN_LAYER_RADIUS_IN_PIXELS * get_pixel_footprint(walk.ray.origin, scene));
            (medium, radius * self.shrinkage[Layer::Surface(History::Diffused)])
        })
    }

    /// Whether the survey stored any photons.
    pub fn has_photons(&self) -> bool {
        self.spacings.iter().any(|spacing| !spacing.sites.items().is_empty())
    }

    #[inline]
    fn first_below(&self, query: &Query, limit: f32) -> Option<f32> {
        let spacing =
            Some(&self.spacings[query.layer]).filter(|spacing| spacing.min_radius <= limit)?;
        Some(spacing.radius(query.vertex.position)).filter(|&radius| radius <= limit)
    }
}

/// The width of a pixel at `position`, on a film of at least the size that a pass is made for.
fn get_pixel_footprint(position: Vec3A, scene: &Scene) -> f32 {
    let pixel_count = (scene.film.width * scene.film.height).max(PIXELS[0] as usize) as f32;
    (Mis::get_camera_density(position, scene) * pixel_count).sqrt().recip()
}

#[inline]
fn max_radius(query: &Query, scene: &Scene) -> f32 {
    match (query.layer, query.walk.interiors.medium_entry(scene)) {
        (Layer::Volume(_), Some(medium_entry)) => {
            MAX_OPTICAL_RADIUS / medium_entry.medium.extinction(query.vertex.position).max_channel()
        }
        _ => f32::INFINITY,
    }
}

/// A ball that is larger than the flake that it lies on finds no more of that flake's photons.
#[inline]
fn shape_radius(query: &Query, scene: &Scene) -> f32 {
    let size =
        |surface: Surface| scene.geometry.shape_bounds(surface.hit().shape).size().max_element();
    query.vertex.surface().map_or(f32::INFINITY, |surface| 0.5 * size(surface))
}

/// How far apart one layer's photons are, from place to place.
struct Spacing {
    sites: Tree<Site>,
    /// The first radius over a site's reach. It is well below 1, so a ball in the dark does not reach a caustic.
    ratio: f32,
    /// The least radius, which saves a search in a dense medium. If the survey found too few photons, the only one.
    min_radius: f32,
}

/// One of the survey's photons.
#[derive(Clone, Copy)]
struct Site {
    position: [f32; 3],
    /// The distance to the farthest of its neighbours, or more if that would give too small a radius.
    reach: f32,
}

impl Located for Site {
    #[inline]
    fn position(&self) -> Vec3A {
        self.position.into()
    }
}

impl Spacing {
    /// A pass has `growth` times as many photons as the `surveyed` ones.
    fn new(
        surveyed: &[Photon],
        layer: Layer,
        growth: f32,
        view_radius: f32,
        get_min_radius: impl Fn(Vec3A) -> f32,
    ) -> Self {
        let expected = growth * surveyed.len() as f32;
        let site_count = (expected as usize / 16).clamp(256, 2048);
        let thinned = surveyed.iter().step_by(surveyed.len().div_ceil(site_count).max(1));
        let bare = Tree::new(
            thinned.map(|photon| Site { position: photon.position().into(), reach: 0.0 }).collect(),
        );
        let fraction = (FIRST_COUNT / expected).min(MAX_FRACTION);
        let ratio = (fraction * bare.items().len() as f32 / NEIGHBOURS as f32)
            .powf(1.0 / layer.dimensions());
        let measured = bare.items().iter().map(|site| {
            let reach = bare.reach(site.position(), NEIGHBOURS + 1, f32::INFINITY);
            Site { reach: reach.max(get_min_radius(site.position()) / ratio), ..*site }
        });
        let sites = Tree::new(measured.filter(|site| site.reach.is_normal()).collect());
        let min_radius = sites.items().iter().map(|site| ratio * site.reach).reduce(f32::min);
        Self { sites, ratio, min_radius: min_radius.unwrap_or(0.02 * view_radius) }
    }

    #[inline]
    fn radius(&self, position: Vec3A) -> f32 {
        let mut reach = None;
        // A site that is nearly the nearest will do, and is found much sooner.
        self.sites.search(position, f32::INFINITY, |site, distance_squared| {
            reach = Some((site.reach, distance_squared));
            0.5 * distance_squared
        });
        reach.map_or(self.min_radius, |(reach, distance_squared)| {
            self.ratio * reach.max(distance_squared.sqrt())
        })
    }
}
