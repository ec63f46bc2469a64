//! Shapes, groups and instances.

use std::rc::Rc;

use glam::{DMat4, DQuat, DVec3};

use super::bsdf::Bsdf;
use super::{Index, Reader};
use crate::format::import::{Fill, Object, Shape, cube, cylinder};
use crate::geometry::file::read_parts;
use crate::plugin::Node;

const KINDS: &str = "obj ply serialized sphere rectangle disk cube shapegroup instance merge";
const LACKING: &str = "bsplinecurve linearcurve sdfgrid ellipsoids ellipsoidsmesh blender";

impl<'a> Reader<'a> {
    /// A shape that holds no others.
    pub(super) fn shape(&mut self, index: Index) -> Option<Shape> {
        self.visit(index, |reader, shape| {
            if !shape.is_among("merge shapegroup instance") {
                return reader.single(shape);
            }
            shape.ignore_all();
            reader
                .report
                .fault(&shape.origin, format_args!("{shape} cannot be inside a `shapegroup`"));
            None
        })?
    }

    fn members(&mut self, group: &Object) -> Rc<[Shape]> {
        self.children(group, "shape").into_iter().filter_map(|member| self.shape(member)).collect()
    }

    pub(super) fn instance(&mut self, instance: &'a Object) {
        let to_world = instance.transform("to_world");
        let Some(group) =
            self.child(instance, "shape").filter(|&group| self.object(group).kind == "shapegroup")
        else {
            return self
                .report
                .fault(&instance.origin, "an instance needs a reference to a `shapegroup`");
        };
        if !self.groups.contains_key(&group) {
            let shapes = self.visit(group, Self::members).unwrap_or_default();
            self.groups.insert(group, shapes);
        }
        self.import.place(Rc::clone(&self.groups[&group]), to_world);
    }

    fn stores_normals(&mut self, shape: &Object, part: Option<f64>) -> Option<bool> {
        let parts = self.stored_normals.entry(self.path(shape)?).or_insert_with_key(|path| {
            // A file that cannot be read is reported when the scene is built.
            let parts = read_parts(path).into_iter().flat_map(|contents| contents.parts);
            parts.map(|part| part.mesh.normals.is_some()).collect()
        });
        parts.get(part.unwrap_or(0.0) as usize).copied()
    }

    fn single(&mut self, shape: &'a Object) -> Option<Shape> {
        let mut to_world = shape.transform("to_world");
        let mirrored = to_world.determinant() < 0.0;
        let mut flip = shape.flag("flip_normals").unwrap_or(false);
        let mut table = match shape.kind.as_str() {
            "rectangle" => shape.model("quad"),
            "disk" => shape.model("disk"),
            "cube" => shape.model("box"),
            "sphere" => {
                flip ^= mirrored;
                shape
                    .model("sphere")
                    .with("center", shape.vector("center"))
                    .with("radius", shape.located("radius", 1.0))
            }
            "cylinder" => {
                self.report.lacks(&shape.origin, shape, "made it of flat facets");
                let (start, end) = (
                    shape.vector("p0").unwrap_or_default(),
                    shape.vector("p1").unwrap_or(DVec3::Z),
                );
                let (radius, turn) = (
                    shape.number("radius").unwrap_or(1.0),
                    DQuat::from_rotation_arc(DVec3::Z, (end - start).normalize_or(DVec3::Z)),
                );
                to_world *= DMat4::from_scale_rotation_translation(
                    DVec3::new(radius, radius, start.distance(end)),
                    turn,
                    start,
                );
                cylinder(&shape.origin)
            }
            "obj" | "ply" | "serialized" => {
                let faceted = shape.flag("face_normals").unwrap_or(false);
                let part = (shape.kind == "serialized")
                    .then(|| shape.number("shape_index").unwrap_or(0.0));
                // Mitsuba takes a face's front from its stored normals, or else from its winding in the world.
                flip ^= mirrored && (faceted || self.stores_normals(shape, part) != Some(true));
                let flip_v = shape.flag("flip_tex_coords").unwrap_or(shape.kind == "obj");
                (shape.model("mesh").with("file", self.file(shape)).with("part", part))
                    .with("normals", if faceted { "face" } else { "smooth" })
                    .with("front", (!faceted).then_some("normals"))
                    .with("flip_v", flip_v.then_some(true))
            }
            _ => {
                if shape.is_among(LACKING) {
                    shape.lacks("left it out")
                } else {
                    shape.unknown(KINDS)
                }
                return None;
            }
        };
        shape.ignore(&["silhouette_sampling_weight", "face_normals"]);
        let emission = self
            .child(shape, "emitter")
            .and_then(|emitter| self.visit(emitter, Self::area_emitter));
        let bsdf =
            self.child(shape, "bsdf").and_then(|bsdf| self.bsdf(bsdf)).unwrap_or_else(|| {
                Bsdf::opaque(
                    shape
                        .model("diffuse")
                        .with("reflectance", if emission.is_some() { 0.0 } else { 0.5 }),
                )
            });
        let media = ["interior", "exterior"].map(|side| {
            self.named_child(shape, side, "medium").and_then(|medium| self.medium(medium))
        });
        let media = media.iter().any(Option::is_some).then_some(media);
        if media.is_some() {
            // Media go by the winding alone.
            table.as_table_mut()?.shift_remove("front");
        }
        let table: Node = table.with("flip", flip.then_some(true)).with("emission", emission);
        let mut table = self.import.cover(table, bsdf.surface(), media);
        if shape.kind == "cube" && self.import.follows_coordinates(&table) {
            table.as_table_mut()?.extend(cube(&shape.origin).as_table()?.clone());
        }
        Some(Shape { table, to_world })
    }
}
