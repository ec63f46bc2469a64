//! Starting paths: a scene with an estimator's parts, and the camera's rays.

use std::sync::OnceLock;

use glam::{Vec2, Vec3A};

use super::advance::MAX_EQUIANGULAR_DEPTH;
use super::interaction::{flags, get_shape_flags};
use super::parts::{InlineParts, Parts};
use super::{Apertures, Context, Interiors, Transport, Walk};
use crate::camera::CameraConnection;
use crate::geometry::{Form, Ray};
use crate::light::selection::LightPicker;
use crate::light::{Light, LightBounds, Reach};
use crate::math::Spectrum;
use crate::math::simd::Float;
use crate::sampler::Stream;
use crate::scene::{PathClass, Region, Scene};

/// A scene, with an estimator's parts prepared for it.
pub struct Stage<'a> {
    /// The scene.
    pub scene: &'a Scene,
    /// The estimator's swappable parts.
    pub parts: &'a Parts,
    pub(super) inline_parts: InlineParts,
    /// The choice among this scene's lights.
    pub picker: Box<dyn LightPicker>,
    /// What the camera is inside, unless that differs from ray to ray.
    pub(super) camera_interiors: Option<Interiors>,
    /// The indices of the regions that have lights, if shadow rays from media of any other are not worth tracing.
    lit_iors: Option<Vec<f32>>,
    /// For each medium, the brightest lights that stand in it.
    emitters: Vec<Vec<LightBounds>>,
    /// For each shape, the flags of a vertex on it and the index of its material.
    pub(super) shape_entries: Vec<[u32; 2]>,
    /// Whether transmittance takes random numbers anywhere.
    pub(super) has_varying_media: bool,
    /// They are searched for once, when an estimator first aims the lights.
    pub(crate) apertures: OnceLock<Apertures>,
}

impl<'a> Stage<'a> {
    /// Prepares `parts` for `scene`.
    pub fn new(scene: &'a Scene, parts: &'a Parts) -> Self {
        let stated = scene.camera_region.map(Interiors::open);
        let camera_interiors = stated
            .or_else(|| Interiors::throughout(scene, scene.camera.origins(scene.film.aspect())));
        Self {
            scene,
            parts,
            inline_parts: InlineParts::new(parts),
            picker: parts.light_selection.prepare(&scene.lights.list_reaches(), scene.radius()),
            camera_interiors,
            lit_iors: lit_iors(scene),
            emitters: emitters(scene),
            shape_entries: scene
                .shapes
                .iter()
                .map(|shape| {
                    [
                        get_shape_flags(shape, &scene.materials[shape.material as usize]),
                        shape.material,
                    ]
                })
                .collect(),
            has_varying_media: scene
                .media
                .iter()
                .any(|medium_entry| medium_entry.uniform.is_none()),
            apertures: OnceLock::new(),
        }
    }

    /// The flags of a collision in `region`. It is sealed if refracting surfaces part it from every light, as they must if its
    /// index is not theirs. Skipping its shadow rays is sound even if that is wrong, since MIS then gives scattered rays all.
    #[inline]
    pub(super) fn get_medium_flags(&self, region: Region) -> u32 {
        u32::from(self.lit_iors.as_ref().is_some_and(|lit| !lit.contains(&region.ior)))
            * flags::SEALED
    }

    /// The brightest lights that stand in `medium`, if the flight is one of the first few from the camera.
    #[inline]
    pub(super) fn get_medium_emitters(
        &self,
        medium: u32,
        transport: Transport,
        depth: u32,
    ) -> &[LightBounds] {
        if transport == Transport::Camera && depth <= MAX_EQUIANGULAR_DEPTH {
            &self.emitters[medium as usize]
        } else {
            &[]
        }
    }

    /// The pixel that counts `point`, drawn by the filter, the offset from its centre, and the line of sight to it.
    pub fn sight(
        &self,
        point: Vec3A,
        stream: &mut Stream,
    ) -> Option<(u32, Vec2, CameraConnection)> {
        let camera_connection = self.scene.camera.sight(point, self.scene.film.aspect(), stream)?;
        let (pixel, offset, weight) =
            self.sample_pixel(camera_connection.film, stream.next_2d())?;
        Some((
            pixel,
            offset,
            CameraConnection {
                importance: camera_connection.importance * weight,
                ..camera_connection
            },
        ))
    }

    /// Draws a pixel whose filter covers `film_point`. With it come the offset from its centre, and the weight of the draw.
    #[inline]
    pub(super) fn sample_pixel(&self, film_point: Vec2, square: Vec2) -> Option<(u32, Vec2, f32)> {
        let film = &self.scene.film;
        let position = (film_point * Vec2::new(0.5, -0.5) + 0.5)
            * Vec2::new(film.width as f32, film.height as f32);
        let (x, across) = film.filter.spread(position.x, film.width, square.x)?;
        let (y, down) = film.filter.spread(position.y, film.height, square.y)?;
        Some((
            y * film.width as u32 + x,
            position - Vec2::new(x as f32, y as f32) - 0.5,
            across * down,
        ))
    }

    /// The camera's ray through a point of the film, given in pixels from the top left corner.
    #[inline]
    pub fn camera_ray(&self, position: Vec2, stream: &mut Stream) -> Ray {
        self.scene.camera.ray(
            self.to_film_space(position.to_array()).into(),
            self.scene.film.aspect(),
            stream,
        )
    }

    /// Takes a position in pixels to the coordinates that a camera has for its film.
    #[inline(always)]
    pub(super) fn to_film_space<F: Float>(&self, [x, y]: [F; 2]) -> [F; 2] {
        let film = &self.scene.film;
        [(x / film.width as f32 - 0.5) * 2.0, (y / film.height as f32 - 0.5) * -2.0]
    }
}

fn emitters(scene: &Scene) -> Vec<Vec<LightBounds>> {
    const MAX_EMITTER_COUNT: usize = 16;
    let mut emitters = vec![Vec::new(); scene.media.len()];
    if scene.may_hold(PathClass::MediumScattering) {
        let mut emitter_bounds = merge_emitter_bounds(scene);
        emitter_bounds.sort_by(|a, b| b.1.power.total_cmp(&a.1.power));
        for (point, light_bounds) in emitter_bounds.into_iter().take(MAX_EMITTER_COUNT) {
            if let Some(medium) = Interiors::around(scene, point).region().medium {
                emitters[medium as usize].push(light_bounds);
            }
        }
    }
    emitters
}

/// The near lights, with all those of one mesh as one. Each comes with the centre of its first part.
fn merge_emitter_bounds(scene: &Scene) -> Vec<(Vec3A, LightBounds)> {
    let mut owners: Vec<usize> = (0..scene.lights.len()).collect();
    for (shape, placed) in scene.shapes.iter().zip(0..) {
        if let Some(first) = shape.first_light
            && let Form::Mesh(mesh) = &scene.geometry.placement(placed).form
        {
            owners[first as usize..][..mesh.triangles.len()].fill(first as usize);
        }
    }
    let light_bounds = |(light, owner): (&dyn Light, usize)| match light.reach() {
        Reach::Near(light_bounds) if light_bounds.power > 0.0 => Some((owner, light_bounds)),
        _ => None,
    };
    let parts: Vec<(usize, LightBounds)> =
        scene.lights.iter().zip(owners).filter_map(light_bounds).collect();
    let whole = |parts: &[(usize, LightBounds)]| {
        Some((
            parts[0].1.bounds.centre(),
            parts.iter().map(|part| part.1).reduce(LightBounds::union)?,
        ))
    };
    parts.chunk_by(|a, b| a.0 == b.0).filter_map(whole).collect()
}

fn lit_iors(scene: &Scene) -> Option<Vec<f32>> {
    const MAX_LIGHT_COUNT: usize = 1024;
    // Scattered rays cannot stand in for a shadow ray to a delta light, and stated sides need not be consistent.
    let unsure = scene.has_stated_sides && scene.lights.iter().any(|light| light.is_delta());
    let leaks = scene
        .materials
        .iter()
        .any(|material| !material.shadows || material.null_transmission.is_some());
    if unsure
        || leaks
        || scene.lights.len() > MAX_LIGHT_COUNT
        || !scene.may_hold(PathClass::MediumScattering)
    {
        return None;
    }
    let index = |light: &dyn Light| match light.reach() {
        Reach::Near(light_bounds) => {
            Interiors::around(scene, light_bounds.bounds.centre()).region().ior
        }
        Reach::Distant { .. } => scene.surroundings.ior,
    };
    let mut indices: Vec<f32> =
        scene.lights.iter().map(index).chain([scene.surroundings.ior]).collect();
    indices.sort_by(f32::total_cmp);
    indices.dedup();
    Some(indices)
}

impl Walk {
    /// A path from the camera through the pixel at column `x` and row `y`.
    #[inline]
    pub fn from_camera(x: u32, y: u32, context: &mut Context) -> Self {
        let stage = context.stage;
        context.work.camera_paths += 1;
        context.pixel = y * stage.scene.film.width as u32 + x;
        context.offset = context
            .stream
            .next_group()
            .square()
            .map(|uniform| stage.scene.film.filter.offset(uniform))
            .into();
        let ray = stage
            .camera_ray(Vec2::new(x as f32, y as f32) + 0.5 + context.offset, &mut context.stream);
        let interiors = match &stage.camera_interiors {
            Some(interiors) => *interiors,
            None => Interiors::around(stage.scene, ray.origin),
        };
        Self::new(ray, Spectrum::ONE, Transport::Camera, interiors)
    }

    /// A path from the camera through a random pixel.
    pub fn from_any_pixel(context: &mut Context) -> Self {
        let (place, film) = (context.stream.next_2d(), &context.scene.film);
        Self::from_camera(
            (place.x * film.width as f32) as u32,
            (place.y * film.height as f32) as u32,
            context,
        )
    }

    /// A path that gathers the radiance arriving against `ray`, wherever that starts.
    pub fn from_ray(ray: Ray, scene: &Scene) -> Self {
        Self::new(ray, Spectrum::ONE, Transport::Camera, Interiors::around(scene, ray.origin))
    }
}
