//! Shapes.

use glam::{DMat4, DVec3};

use super::Reader;
use super::directives::{Entity, Family};
use crate::format::import::{Fill, Object, Shape, constant, cylinder};
use crate::plugin::Node;

impl Reader<'_> {
    /// One shape, or two back to back for a light with two sides. pbrt lights nothing with the shapes of an object.
    pub(super) fn shape(
        &mut self,
        Entity { object: shape, state }: &Entity,
        may_emit: bool,
    ) -> Vec<Shape> {
        let Some((table, placing)) = self.form(shape) else { return Vec::new() };
        let material = state.material.as_ref().and_then(|name| self.named(Family::Material, name));
        let mut surface = material.unwrap_or_else(|| shape.model("diffuse").into());
        if let Some(alpha) = self
            .texture(shape, "alpha", Family::FloatTexture)
            .filter(|alpha| constant(alpha).is_none_or(|alpha| alpha.x < 1.0))
        {
            surface.add_opacity(self.clamped(alpha));
        }
        shape.finish();
        if state.emitter.is_some() && !may_emit {
            self.report.remark(&shape.origin, "as in pbrt, a shape inside an object does not emit");
        }
        let emitter = state.emitter.as_ref().filter(|_| may_emit);
        let [inside, outside] =
            state.media.each_ref().map(|side| side.as_ref().map(|(name, _)| name));
        let media = (inside != outside).then(|| {
            state
                .media
                .each_ref()
                .map(|side| Some(self.named(Family::Medium, side.as_ref()?)?.material))
        });
        let mut two_sided = emitter.is_some_and(|light| light.flag("twosided") == Some(true));
        if two_sided && (media.is_some() || surface.indices.is_some()) {
            shape
                .lacks_use("a two-sided light on a refracting or medium-bounding", "lit its front");
            two_sided = false;
        }
        let table = table.with("emission", emitter.map(|light| self.area_light(light)));
        let table = self.import.cover(table, surface, media);
        if shape.kind == "disk" && self.import.follows_coordinates(&table) {
            shape.lacks_use(
                "a texture or anisotropy on",
                "used frazil's coordinates, with u along the radius",
            );
        }
        let sides = [state.reversed, !state.reversed].into_iter().take(1 + usize::from(two_sided));
        sides
            .map(|flip| Shape {
                table: table.clone().with("flip", flip.then_some(true)),
                to_world: state.to_world * placing,
            })
            .collect()
    }

    /// The frazil shape, and the transform that makes it pbrt's.
    fn form(&mut self, shape: &Object) -> Option<(Node, DMat4)> {
        let radius = || {
            shape.only("phimax", 360.0);
            let radius = shape.number("radius").unwrap_or(1.0);
            if radius <= 0.0 {
                shape.fault("radius", "must be above 0");
            }
            radius
        };
        let lifted = |z, scale| DMat4::from_translation(DVec3::Z * z) * DMat4::from_scale(scale);
        let table = match shape.kind.as_str() {
            "sphere" => {
                let radius = radius();
                for (name, sign) in [("zmin", -1.0), ("zmax", 1.0)] {
                    if shape.number(name).is_some_and(|z| z * sign < radius) {
                        shape.lacks_parameter(name);
                    }
                }
                // pbrt's v runs from -z to +z.
                return Some((
                    shape.model("sphere").with("radius", radius),
                    lifted(0.0, DVec3::new(1.0, 1.0, -1.0)),
                ));
            }
            "disk" => {
                shape.only("innerradius", 0.0);
                return Some((
                    shape.model("disk"),
                    lifted(shape.number("height").unwrap_or(0.0), DVec3::splat(radius())),
                ));
            }
            "cylinder" => {
                self.report.lacks(&shape.origin, shape, "made it of flat facets");
                let (low, high) =
                    (shape.number("zmin").unwrap_or(-1.0), shape.number("zmax").unwrap_or(1.0));
                return Some((
                    cylinder(&shape.origin),
                    lifted(low.min(high), DVec3::splat(radius()).with_z((high - low).abs())),
                ));
            }
            "plymesh" => {
                shape.refuse(&["displacement"]);
                shape.ignore(&["edgelength"]);
                shape.model("mesh").with("file", self.file(shape)).with("front", "normals")
            }
            "trianglemesh" | "loopsubdiv" => {
                if shape.kind == "loopsubdiv" {
                    shape.lacks("used its control mesh");
                }
                shape.refuse(&["S"]);
                triangles(shape).with("indices", shape.numbers("indices").cloned())
            }
            "bilinearmesh" => return self.patches(shape),
            kind => {
                if kind == "curve" {
                    shape.lacks("left it out")
                } else {
                    shape.unknown("sphere disk trianglemesh bilinearmesh plymesh")
                }
                return None;
            }
        };
        Some((table, DMat4::IDENTITY))
    }

    /// Flat bilinear patches are pairs of triangles, and a lone parallelogram is a quad.
    fn patches(&self, shape: &Object) -> Option<(Node, DMat4)> {
        let table = triangles(shape);
        shape.refuse(&["emissionfilename"]);
        let points = shape.numbers("P")?.as_chunks::<3>().0;
        let indices = shape.numbers("indices").map_or(&[0.0, 1.0, 2.0, 3.0][..], |indices| indices);
        let (patches, rest) = indices.as_chunks::<4>();
        if !rest.is_empty()
            || indices.iter().any(|&index| !(0.0..points.len() as f64).contains(&index))
        {
            shape.fault("indices", format_args!("must come in fours, each below {}", points.len()));
            return None;
        }
        for patch in patches {
            let [start, along_u, along_v, end] =
                patch.map(|index| DVec3::from(points[index as usize]));
            let (u, v) =
                (0.5 * (along_u - start + end - along_v), 0.5 * (along_v - start + end - along_u));
            let (twist, normal) = (start + end - along_u - along_v, u.cross(v).normalize_or_zero());
            // Corners are often rounded to six digits.
            let tolerance = 1e-4 * (u.length() + v.length());
            let bare = shape.get("N").or(shape.get("uv")).is_none();
            if patches.len() == 1 && bare && twist.length() <= tolerance && normal != DVec3::ZERO {
                let centre = 0.25 * (start + along_u + along_v + end);
                return Some((
                    shape.model("quad"),
                    glam::DAffine3::from_cols(0.5 * u, 0.5 * v, normal, centre).into(),
                ));
            }
            if twist.dot(normal).abs() > tolerance {
                self.report.lacks(
                    &shape.origin,
                    "a bilinear patch that is not flat",
                    "used two triangles",
                );
            }
        }
        let indices: Vec<f64> =
            patches.iter().flat_map(|&[start, u, v, end]| [start, u, end, start, end, v]).collect();
        Some((table.with("indices", indices), DMat4::IDENTITY))
    }
}

fn triangles(shape: &Object) -> Node {
    shape.require("P");
    shape.ignore(&["faceIndices"]);
    let list = |name| {
        Some(Node::new(
            crate::plugin::Value::Numbers(shape.numbers(name)?.clone()),
            shape.origin_of(name),
        ))
    };
    let table = shape
        .model("triangles")
        .with("positions", list("P"))
        .with("normals", list("N"))
        .with("uvs", list("uv"));
    table.with("front", shape.get("N").and(Some("normals")))
}
