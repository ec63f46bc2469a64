//! Shapes. Mitsuba has no interiors, so each surface states the regions that are found on its two sides.

use std::collections::HashMap;

use glam::{DAffine3, DVec3, Vec3};
use indexmap::IndexMap;

use super::Writer;
use super::element::Element;
use super::medium::reference;
use crate::error::{Origin, Result};
use crate::geometry::{Form, Mesh, Placement, Ray};
use crate::scene::{Boundary, Region};
use crate::walk::Interiors;

/// The files written so far, by mesh and by whether it was mirrored and flipped.
type Written = HashMap<(*const Mesh, bool, bool), String>;

impl Writer<'_> {
    /// The BSDFs, then the shapes.
    pub(super) fn shapes(&mut self) -> Result<Vec<Element>> {
        let (scene, tables) = (self.scene, self.top("shape"));
        let (mut bsdfs, mut shapes, mut written) = (IndexMap::new(), Vec::new(), Written::new());
        for (index, shape) in scene.shapes.iter().enumerate() {
            let table = &tables.as_list().unwrap_or_default()[scene.sources.tables[index] as usize];
            let (iors, media) = match shape.boundary {
                Boundary::Sheet => (None, None),
                Boundary::Stated { ior, medium } => (ior, medium),
                Boundary::Owner(_) => {
                    let sides = self.sides(index as u32, &table.origin);
                    (Some(sides.map(|side| side.ior)), Some(sides.map(|side| side.medium)))
                }
            };
            let ([outer, inner], [exterior, interior]) =
                (iors.unwrap_or([1.0; 2]), media.unwrap_or_default());
            let key = (shape.material, outer.to_bits(), inner.to_bits());
            let id = format!("bsdf-{}", bsdfs.get_index_of(&key).unwrap_or(bsdfs.len()));
            if !bsdfs.contains_key(&key) {
                let bsdf = self
                    .material(&scene.sources.materials[shape.material as usize], [outer, inner])?;
                bsdfs.insert(key, bsdf.attribute("id", &id));
            }
            let emission = table
                .get("emission")
                .and_then(crate::format::import::constant)
                .filter(|&glow| glow != DVec3::ZERO);
            let element =
                self.form(scene.geometry.placement(index as u32), &table.origin, &mut written);
            shapes.push(
                (element
                    .with([Element::reference(&id)])
                    .with(reference("interior", interior))
                    .with(reference("exterior", exterior)))
                .with(emission.map(|glow| {
                    Element::plugin("emitter", "area").named("radiance", Element::rgb(glow))
                })),
            );
        }
        Ok(bsdfs.into_values().chain(shapes).collect())
    }

    fn form(&mut self, placement: &Placement, origin: &Origin, written: &mut Written) -> Element {
        let mut to_world = DAffine3::from_translation(self.scene.centre) * placement.to_world;
        let (mirrored, flip) = (to_world.matrix3.determinant() < 0.0, placement.flip);
        let flipped =
            |kind, flip| Element::plugin("shape", kind).set("boolean", "flip_normals", flip);
        let element = match (&placement.form, placement.form.mesh()) {
            (Form::Quad, _) if !mirrored && !flip => Element::plugin("shape", "rectangle"),
            // Mitsuba's windings and normals part ways in a mirror, so the mirror goes into the file.
            (_, Some(mesh)) => {
                let name = written
                    .entry((mesh, mirrored, flip))
                    .or_insert_with(|| self.side_files.mesh(&turned(mesh, mirrored, flip)));
                to_world.x_axis *= if mirrored { -1.0 } else { 1.0 };
                Element::plugin("shape", "ply").set("string", "filename", name).set(
                    "boolean",
                    "face_normals",
                    mesh.normals.is_none(),
                )
            }
            (Form::Disk, _) => flipped("disk", flip),
            _ => {
                let stretch = to_world.matrix3.transpose() * to_world.matrix3;
                if !(stretch / stretch.x_axis.x).abs_diff_eq(glam::DMat3::IDENTITY, 1e-4) {
                    self.report.fault(origin, "Mitsuba has no counterpart of a stretched sphere");
                }
                flipped("sphere", flip != mirrored)
            }
        };
        element.transform("to_world", to_world)
    }

    /// The regions outside and inside a closed shape, which must be the same all over it.
    fn sides(&self, shape: u32, origin: &Origin) -> [Region; 2] {
        const PROBES: usize = 64;
        let geometry = &self.scene.geometry;
        let Placement { form, to_world, .. } = geometry.placement(shape);
        let targets: Vec<(DVec3, DVec3)> = match form.mesh() {
            Some(mesh) => (mesh.triangles.iter().step_by(mesh.triangles.len().div_ceil(PROBES)))
                .map(|&triangle| mesh.corners(triangle).map(|corner| corner.as_dvec3()))
                .map(|[a, b, c]| ((a + b + c) / 3.0, (b - a).cross(c - a)))
                .collect(),
            None => (0..PROBES)
                .map(|at| {
                    crate::sampler::warp::sphere(glam::Vec2::new(
                        (at as f32 + 0.5) / PROBES as f32,
                        (at as f32 * 0.618_034).fract(),
                    ))
                    .as_dvec3()
                })
                .map(|point| (point, point))
                .collect(),
        };
        let step = 1e-4 * geometry.shape_bounds(shape).size().min_element();
        let mut found: Vec<[Region; 2]> = Vec::new();
        for (point, normal) in targets {
            let Some(normal) =
                (to_world.matrix3.inverse().transpose() * normal).as_vec3a().try_normalize()
            else {
                continue;
            };
            let point = to_world.transform_point3(point).as_vec3a();
            let outward = if geometry.placement(shape).flip { -normal } else { normal } * step;
            let sides = [point + outward, point - outward]
                .map(|side| Interiors::around(self.scene, side).region());
            let probe = Ray { far: 2.0 * step, ..Ray::new(point + outward, -outward / step) };
            if geometry.closest(&probe).is_some_and(|hit| hit.contested) {
                self.report.unusable(
                    origin,
                    "Mitsuba has no counterpart of surfaces that touch exactly",
                    "left them to chance",
                );
            }
            found.push(sides);
        }
        let commonest =
            found.iter().max_by_key(|&one| found.iter().filter(|&other| other == one).count());
        let sides = commonest.copied().unwrap_or([self.scene.surroundings; 2]);
        // A scan's slivers and creases put a few probes on the wrong side of its own surface.
        let buried_count =
            found.iter().filter(|&&pair| pair != sides && pair == [sides[1]; 2]).count();
        if buried_count > PROBES / 16
            || found.iter().flatten().any(|region| !sides.contains(region))
        {
            self.report.unusable(
                origin,
                "Mitsuba has no counterpart of interiors that overlap",
                "used what is around most of this one",
            );
        }
        sides
    }
}

/// A mesh with x negated if `mirrored`, and its outside in if `flip`.
fn turned(mesh: &Mesh, mirrored: bool, flip: bool) -> Mesh {
    let mut mesh = mesh.clone();
    let mirror = Vec3::new(if mirrored { -1.0 } else { 1.0 }, 1.0, 1.0);
    mesh.positions.iter_mut().for_each(|position| *position *= mirror);
    mesh.normals
        .iter_mut()
        .flatten()
        .for_each(|normal| *normal *= if flip { -mirror } else { mirror });
    if mirrored != flip {
        mesh.triangles.iter_mut().for_each(|triangle| triangle.swap(1, 2));
    }
    mesh
}
