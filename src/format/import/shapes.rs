//! Shapes and their surfaces, as other renderers state them.

use std::f64::consts::TAU;

use glam::{DMat4, DVec3};

use super::{Fill, Import, Object, constant, model};
use crate::error::Origin;
use crate::plugin::Node;

/// A shape that an instance may still move.
pub struct Shape {
    /// Everything but the transform.
    pub table: Node,
    pub to_world: DMat4,
}

impl Shape {
    pub(super) fn placed(&self, outer: DMat4) -> Node {
        self.table.clone().with("transform", outer * self.to_world)
    }
}

/// A foreign material. It holds the indices that frazil keeps on the shape.
#[derive(Clone)]
pub struct Surface {
    pub material: Node,
    /// The index inside and outside, if it refracts.
    pub indices: Option<[f64; 2]>,
    /// Keys such as `bump` and `opacity`, which frazil takes only on a shape's outermost material.
    pub finish: Vec<(&'static str, Node)>,
}

impl From<Node> for Surface {
    fn from(material: Node) -> Self {
        Self { material, indices: None, finish: Vec::new() }
    }
}

impl Surface {
    /// The blend that `owner` describes, with `amount` of the second.
    pub fn mixed(owner: &Object, [first, second]: [Self; 2], amount: Node) -> Self {
        if !first.finish.is_empty() || !second.finish.is_empty() {
            owner.lacks_use("a bump map, a normal map or a mask inside", "ignored that");
        }
        if first.indices.zip(second.indices).is_some_and(|(first, second)| first != second) {
            owner.lacks_use("more than one index of refraction in", "used the first");
        }
        let mix = owner.model("mix").with("first", first.material).with("second", second.material);
        Self { indices: first.indices.or(second.indices), ..mix.with("amount", amount).into() }
    }

    /// Adds a normal map whose green is the direction across u, whichever way v runs.
    pub fn add_normal_map(&mut self, texture: Node) {
        self.finish.extend([
            ("normal_map_green", Node::new("across", &texture.origin)),
            ("normal_map", texture),
        ]);
    }

    /// Cuts holes in it.
    pub fn add_opacity(&mut self, opacity: Node) {
        let earlier =
            self.finish.extract_if(.., |(key, _)| *key == "opacity").map(|(_, opacity)| opacity);
        let whole = earlier.fold(opacity, super::product);
        self.finish.push(("opacity", whole));
    }
}

impl Import {
    /// Gives `shape` a surface. With `media` (inside and outside), crossing it changes the medium.
    pub fn cover(
        &self,
        mut shape: Node,
        surface: Surface,
        media: Option<[Option<Node>; 2]>,
    ) -> Node {
        for (index, side) in ["inside", "outside"].into_iter().enumerate() {
            let vacuum = || Node::new("vacuum", &shape.origin);
            let medium = media.as_ref().map(|media| media[index].clone().unwrap_or_else(vacuum));
            let ior = surface.indices.map(|indices| indices[index]);
            if medium.is_some() || ior.is_some() {
                shape.put(
                    side,
                    Node::table([], &shape.origin).with("ior", ior).with("medium", medium),
                );
            }
        }
        let Surface { mut material, finish, .. } = surface;
        if !finish.is_empty() {
            let whole = self.definition(&material).clone();
            material = finish.into_iter().fold(whole, |whole, (key, value)| whole.with(key, value));
        }
        let solid = shape.get("emission").and_then(|_| self.solid(&material, &shape.origin));
        shape.with("material", solid.unwrap_or(material))
    }

    fn definition<'a>(&'a self, material: &'a Node) -> &'a Node {
        let named = || self.sections.get("materials")?.get(material.as_text()?);
        named().unwrap_or(material)
    }

    /// What stands in on an emitter for a material that light passes straight through.
    fn solid(&self, material: &Node, emitter: &Origin) -> Option<Node> {
        let mut material = self.definition(material).clone();
        if material.get("type")?.as_text() == Some("thin-dielectric") {
            self.report.lacks(emitter, "a thin dielectric that emits", "made it opaque and black");
            return Some(model("diffuse", &material.origin).with("reflectance", 0.0));
        }
        if constant(&material.as_table_mut()?.shift_remove("opacity")?) != Some(DVec3::ONE) {
            self.report.lacks(emitter, "an emitter that is partly transparent", "made it opaque");
        }
        Some(material)
    }
}

/// The cube from -1 to 1, with Mitsuba's texture coordinates.
pub fn cube(origin: &Origin) -> Node {
    let (x, y, z) = (DVec3::X, DVec3::Y, DVec3::Z);
    let corners = [[0.0, 0.0], [0.0, 1.0], [1.0, 1.0], [1.0, 0.0]];
    let face = |(normal, along_u): (DVec3, DVec3)| {
        corners.map(|[u, v]| {
            (normal + along_u * (2.0 * u - 1.0) + along_u.cross(normal) * (2.0 * v - 1.0))
                .to_array()
        })
    };
    let positions = [(x, y), (-x, y), (y, -x), (-y, z), (z, y), (-z, -y)].map(face);
    let indices: Vec<f64> = (0..6)
        .flat_map(|face| [0, 1, 2, 0, 2, 3].map(|corner| f64::from(4 * face + corner)))
        .collect();
    let table = model("triangles", origin).with("positions", positions.as_flattened().concat());
    table.with("indices", indices).with("uvs", corners.repeat(6).concat())
}

/// The open tube of radius 1 from z = 0 to 1, as smoothly shaded facets.
pub fn cylinder(origin: &Origin) -> Node {
    const FACETS: u32 = 256;
    let (mut positions, mut normals, mut uvs) = (Vec::new(), Vec::new(), Vec::new());
    for edge in 0..=FACETS {
        let (sin, cos) = (TAU * f64::from(edge % FACETS) / f64::from(FACETS)).sin_cos();
        for height in [0.0, 1.0] {
            positions.extend([cos, sin, height]);
            normals.extend([cos, sin, 0.0]);
            uvs.extend([f64::from(edge) / f64::from(FACETS), height]);
        }
    }
    let facet = |facet| [0, 2, 3, 0, 3, 1].map(|corner| f64::from(2 * facet + corner));
    let indices: Vec<f64> = (0..FACETS).flat_map(facet).collect();
    let table = model("triangles", origin).with("positions", positions).with("indices", indices);
    table.with("normals", normals).with("uvs", uvs)
}
