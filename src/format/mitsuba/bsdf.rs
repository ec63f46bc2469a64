//! BSDFs.

use glam::DVec3;

use super::texture::Role;
use super::{Index, Reader};
use crate::error::Error;
use crate::format::import::{Fill, Given, Object, Surface, constant, model};
use crate::plugin::Node;

const KINDS: &str = "diffuse dielectric roughdielectric thindielectric conductor roughconductor plastic \
    roughplastic twosided null blendbsdf mask bumpmap normalmap";
const BK7: f64 = 1.5046;
const POLYPROPYLENE: f64 = 1.49;
const AIR: f64 = 1.000277;

/// Indices at about 589 nm, by Mitsuba's names.
#[rustfmt::skip]
const INDICES: [(&str, f64); 23] = [
    ("vacuum", 1.0), ("helium", 1.000036), ("hydrogen", 1.000132), ("air", AIR), ("carbon dioxide", 1.00045),
    ("water", 1.333), ("acetone", 1.36), ("ethanol", 1.361), ("carbon tetrachloride", 1.461),
    ("glycerol", 1.4729), ("benzene", 1.501), ("silicone oil", 1.52045), ("bromine", 1.661),
    ("water ice", 1.31), ("fused quartz", 1.458), ("pyrex", 1.47), ("acrylic glass", 1.49),
    ("polypropylene", POLYPROPYLENE), ("bk7", BK7), ("sodium chloride", 1.544), ("amber", 1.55),
    ("pet", 1.575), ("diamond", 2.419),
];

/// Mitsuba's opaque BSDFs are black from behind, and frazil's are not.
#[derive(Clone)]
pub struct Bsdf {
    both_sides: Surface,
    one_sided: bool,
}

impl Bsdf {
    pub fn opaque(material: Node) -> Self {
        let black = material.get("reflectance").and_then(constant) == Some(DVec3::ZERO)
            && material.get("type").and_then(Node::as_text) == Some("diffuse");
        Self { both_sides: material.into(), one_sided: !black }
    }

    fn whole(surface: impl Into<Surface>) -> Self {
        Self { both_sides: surface.into(), one_sided: false }
    }

    pub fn surface(self) -> Surface {
        let material = self.both_sides.material;
        match self.one_sided {
            true => Surface {
                material: model("sided", &material.origin).with("front", material),
                ..self.both_sides
            },
            false => Surface { material, ..self.both_sides },
        }
    }
}

impl<'a> Reader<'a> {
    pub(super) fn bsdf(&mut self, index: Index) -> Option<Bsdf> {
        if !self.bsdfs.contains_key(&index) {
            let mut bsdf = self.visit(index, Self::translate_bsdf)?;
            bsdf.both_sides.material = self.name(index, "materials", bsdf.both_sides.material);
            self.bsdfs.insert(index, bsdf);
        }
        self.bsdfs.get(&index).cloned()
    }

    fn translate_bsdf(&mut self, bsdf: &'a Object) -> Bsdf {
        let rough = bsdf.kind.starts_with("rough");
        match bsdf.kind.as_str() {
            "diffuse" => Bsdf::opaque(self.tinted(
                bsdf.model("diffuse"),
                bsdf,
                &[("reflectance", "reflectance")],
            )),
            "null" => Bsdf::whole(bsdf.model("invisible")),
            "dielectric" | "roughdielectric" | "thindielectric" => {
                let indices = [index(bsdf, "int_ior", BK7), index(bsdf, "ext_ior", AIR)];
                let (material, indices) = match bsdf.kind.as_str() {
                    "dielectric" => (bsdf.model("dielectric"), Some(indices)),
                    "roughdielectric" => (
                        self.microfacets(bsdf, "rough-dielectric")
                            .with("multiple_scattering", false),
                        Some(indices),
                    ),
                    _ => (bsdf.model("thin-dielectric").with("ior", indices[0] / indices[1]), None),
                };
                let tints = [
                    ("reflectance", "specular_reflectance"),
                    ("transmittance", "specular_transmittance"),
                ];
                Bsdf::whole(Surface { indices, ..self.tinted(material, bsdf, &tints).into() })
            }
            "conductor" | "roughconductor" => {
                let material = match rough {
                    true => {
                        self.microfacets(bsdf, "rough-conductor").with("multiple_scattering", false)
                    }
                    false => bsdf.model("conductor"),
                };
                let material = self.metal(material, bsdf);
                Bsdf::opaque(self.tinted(
                    material,
                    bsdf,
                    &[("reflectance", "specular_reflectance")],
                ))
            }
            "plastic" | "roughplastic" => {
                let material = if rough {
                    self.microfacets(bsdf, "rough-plastic")
                } else {
                    bsdf.model("plastic")
                };
                let material = material
                    .with(
                        "ior",
                        index(bsdf, "int_ior", POLYPROPYLENE) / index(bsdf, "ext_ior", AIR),
                    )
                    .with("nonlinear", bsdf.flag("nonlinear").unwrap_or(false));
                let tints =
                    [("reflectance", "diffuse_reflectance"), ("specular", "specular_reflectance")];
                Bsdf::opaque(self.tinted(material, bsdf, &tints))
            }
            "twosided" | "blendbsdf" | "mask" | "bumpmap" | "normalmap" => {
                self.wrapper(bsdf).unwrap_or_else(|| Bsdf::opaque(bsdf.model("diffuse")))
            }
            "principled" | "principledthin" => self.principled(bsdf),
            "pplastic" => {
                bsdf.lacks("used rough plastic");
                let plastic = self.microfacets(bsdf, "rough-plastic");
                Bsdf::opaque(self.tinted(plastic, bsdf, &[("reflectance", "diffuse_reflectance")]))
            }
            "polarizer" | "retarder" | "circular" => {
                bsdf.lacks("made it invisible");
                Bsdf::whole(bsdf.model("invisible"))
            }
            kind => {
                match kind {
                    "measured" | "measured_polarized" | "hair" => bsdf.lacks("used grey diffuse"),
                    _ => bsdf.unknown(KINDS),
                }
                Bsdf::opaque(bsdf.model("diffuse"))
            }
        }
    }

    /// A BSDF that is made of others.
    fn wrapper(&mut self, wrapper: &Object) -> Option<Bsdf> {
        let children = self.children(wrapper, "bsdf");
        let mut nested: Vec<Bsdf> =
            children.into_iter().map(|child| self.bsdf(child)).collect::<Option<_>>()?;
        let (count, last) = (nested.len(), nested.pop());
        let mut share = |name| {
            self.texture(wrapper, name, Role::Share).unwrap_or(Node::new(0.5, &wrapper.origin))
        };
        match (wrapper.kind.as_str(), count, nested.pop(), last) {
            ("twosided", 1, _, Some(both)) => Some(Bsdf::whole(both.both_sides)),
            (
                "twosided",
                2,
                Some(Bsdf { both_sides: front, .. }),
                Some(Bsdf { both_sides: back, .. }),
            ) => {
                if !front.finish.is_empty() || !back.finish.is_empty() {
                    wrapper.lacks_use("a bump or normal map on one side of", "ignored it");
                }
                Some(Bsdf::whole(
                    wrapper
                        .model("sided")
                        .with("front", front.material)
                        .with("back", back.material),
                ))
            }
            ("blendbsdf", 2, Some(first), Some(second)) => {
                let one_sided = first.one_sided && second.one_sided;
                let parts = [first, second]
                    .map(|part| if one_sided { part.both_sides } else { part.surface() });
                Some(Bsdf {
                    both_sides: Surface::mixed(wrapper, parts, share("weight")),
                    one_sided,
                })
            }
            ("mask", 1, _, Some(mut bsdf)) => {
                bsdf.both_sides.add_opacity(share("opacity"));
                Some(bsdf)
            }
            ("normalmap", 1, _, Some(mut bsdf)) => {
                wrapper.require("normalmap");
                bsdf.both_sides.add_normal_map(share("normalmap"));
                self.check_relief(wrapper);
                Some(bsdf)
            }
            ("bumpmap", 1, _, Some(mut bsdf)) => {
                self.check_relief(wrapper);
                let heights = self
                    .child(wrapper, "texture")
                    .and_then(|heights| self.nested_texture(heights, Role::Unbounded));
                if self.child(wrapper, "texture").is_none() {
                    self.report.fault(&wrapper.origin, format_args!("{wrapper} needs a texture"));
                }
                bsdf.both_sides.finish.extend(heights.map(|heights| ("bump", heights)));
                bsdf.both_sides.finish.push(("bump_height", wrapper.located("scale", 1.0)));
                Some(bsdf)
            }
            _ => {
                wrapper.ignore_all();
                self.report
                    .fault(&wrapper.origin, format_args!("{wrapper} cannot hold {count} BSDFs"));
                None
            }
        }
    }

    fn check_relief(&self, map: &Object) {
        map.ignore(&["flip_invalid_normals"]);
        if map.flag("use_shadowing_function") != Some(false) {
            self.report.remark(
                &map.origin,
                "frazil lacks the shadowing term with which recent Mitsuba darkens steep bumps",
            );
        }
    }

    /// Sets each of frazil's keys from the Mitsuba parameter beside it.
    fn tinted(&mut self, material: Node, bsdf: &Object, keys: &[(&str, &'static str)]) -> Node {
        keys.iter().fold(material, |material, (key, name)| {
            material.with(key, self.texture(bsdf, name, Role::Share))
        })
    }

    fn scalar(&mut self, bsdf: &Object, name: &'static str, default: f64) -> f64 {
        constant(&self.uniform(bsdf, name, Role::Unbounded, default)).map_or(default, |rgb| rgb.x)
    }

    fn microfacets(&mut self, bsdf: &Object, name: &str) -> Node {
        bsdf.ignore(&["sample_visible"]);
        let alpha = self.scalar(bsdf, "alpha", 0.1);
        let [u, v] = ["alpha_u", "alpha_v"].map(|name| self.scalar(bsdf, name, alpha));
        let material = (bsdf.model(name)).with(
            "distribution",
            bsdf.choice("distribution", &[("beckmann", "beckmann"), ("ggx", "ggx")]),
        );
        if u == v {
            material.with("alpha", Node::new(u, bsdf.origin_of("alpha")))
        } else {
            material.with("alpha", [u, v])
        }
    }

    fn metal(&mut self, material: Node, bsdf: &Object) -> Node {
        let name = bsdf.text("material").unwrap_or("none");
        if name == "none" {
            return match bsdf.get("eta").or(bsdf.get("k")) {
                None => material,
                Some(_) => material
                    .with("eta", self.uniform(bsdf, "eta", Role::Unbounded, 0.0))
                    .with("k", self.uniform(bsdf, "k", Role::Unbounded, 1.0)),
            };
        }
        let rows = include_str!("conductors.tsv").lines().filter_map(|row| row.split_once('\t'));
        let mut rows = rows.filter(|(name, _)| !name.starts_with('#'));
        let names = rows.clone().map(|(name, _)| name);
        let row = rows
            .find(|(known, _)| *known == name)
            .ok_or_else(|| Error::unknown("material", name, names));
        match self
            .report
            .keep(bsdf.origin_of("material"), row.and_then(|(_, row)| super::element::numbers(row)))
        {
            Some(row) => material
                .with("eta", DVec3::from_slice(&row))
                .with("k", DVec3::from_slice(&row[3..])),
            None => material,
        }
    }

    /// The one lobe of the principled model that weighs most.
    fn principled(&mut self, bsdf: &Object) -> Bsdf {
        let alpha = self.scalar(bsdf, "roughness", 0.5).powi(2);
        let metallic = self.scalar(bsdf, "metallic", 0.0) > 0.5;
        let clear = self.scalar(bsdf, "spec_trans", 0.0) > 0.5 && !metallic;
        let name = if metallic {
            "rough-conductor"
        } else if clear {
            "rough-dielectric"
        } else {
            "rough-plastic"
        };
        bsdf.lacks(&format!("used `{name}`"));
        let tint = if clear { "transmittance" } else { "reflectance" };
        let material =
            self.tinted(bsdf.model(name).with("alpha", alpha), bsdf, &[(tint, "base_color")]);
        match clear {
            true => Bsdf::whole(Surface {
                indices: Some([self.scalar(bsdf, "eta", 1.5), 1.0]),
                ..material.into()
            }),
            false => Bsdf { both_sides: material.into(), one_sided: bsdf.kind == "principled" },
        }
    }
}

/// An index of refraction: a number or a name.
fn index(bsdf: &Object, name: &'static str, default: f64) -> f64 {
    match bsdf.get(name).map(|parameter| &parameter.value) {
        Some(Given::Text(_)) => bsdf.choice(name, &INDICES),
        _ => bsdf.number(name).unwrap_or(default),
    }
}
