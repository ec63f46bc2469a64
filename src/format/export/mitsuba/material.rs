//! Materials.

use super::element::Element;
use super::{Keys, Writer};
use crate::bsdf::Bsdf;
use crate::error::Result;
use crate::format::import::constant;
use crate::plugin::Node;

/// A BSDF, and whether it is black from behind until it is wrapped.
struct Written {
    element: Element,
    one_sided: bool,
}

impl Written {
    fn two_sided(self) -> Element {
        if self.one_sided {
            Element::plugin("bsdf", "twosided").with([self.element])
        } else {
            self.element
        }
    }
}

impl Writer<'_> {
    /// A shape's material, between these indices: outside and inside.
    pub(super) fn material(&mut self, node: &Node, indices: [f32; 2]) -> Result<Element> {
        let mut material = self.open::<dyn Bsdf>(node)?;
        // An even height tilts nothing, and Mitsuba takes only a texture for one.
        material.table.retain(|key, node| key != "bump" || constant(node).is_none());
        let opacity = self.input(&mut material, "opacity")?;
        let (bump, height) =
            (self.input(&mut material, "bump")?, material.take("bump_height", 1.0)?);
        let normals = self.input(&mut material, "normal_map")?;
        if material.word("normal_map_green", "v")? == "v" && normals.is_some() {
            self.report.remark(
                &material.origin,
                "Mitsuba inverts this normal map's green where uv coordinates are mirrored",
            );
        }
        let mut element = self.bsdf(material, indices)?.two_sided();
        let wrappers = [
            ("bumpmap", "heights", bump),
            ("normalmap", "normalmap", normals),
            ("mask", "opacity", opacity),
        ];
        for (kind, name, texture) in wrappers {
            if let Some(texture) = texture {
                element = Element::plugin("bsdf", kind).named(name, texture).with([element]);
                element = if kind == "bumpmap" { element.float("scale", height) } else { element };
            }
        }
        Ok(element)
    }

    fn nested(&mut self, node: &Node, indices: [f32; 2]) -> Result<Written> {
        let material = self.open::<dyn Bsdf>(node)?;
        self.bsdf(material, indices)
    }

    fn bsdf(
        &mut self,
        mut material: Keys,
        indices @ [outside, inside]: [f32; 2],
    ) -> Result<Written> {
        let kind = material.kind.clone();
        let plugin = |kind: &str| Element::plugin("bsdf", kind);
        let mut element = plugin(&kind.replace('-', ""));
        if kind.starts_with("rough-") {
            let [u, v] = match material.node("alpha") {
                Some(alpha) => alpha.read().or_else(|_| alpha.read().map(|both| [both; 2]))?,
                None => [0.1; 2],
            };
            element = if u == v {
                element.float("alpha", u)
            } else {
                element.float("alpha_u", u).float("alpha_v", v)
            };
            element = element.set("string", "distribution", material.word("distribution", "ggx")?);
            if material.word("masking", "separable")? != "separable" {
                material.lacks("correlated masking", "made it separable");
            }
            if material.take("multiple_scattering", kind != "rough-plastic")? {
                material
                    .lacks("`multiple_scattering = true`, the default,", "let it lose that light");
            }
        }
        let between = |element: Element, inside: f32, outside: f32| {
            element.set("float", "int_ior", inside).set("float", "ext_ior", outside)
        };
        let glass: &[_] =
            &[("reflectance", "specular_reflectance"), ("transmittance", "specular_transmittance")];
        let (element, tints, one_sided): (_, &[_], _) = match kind.trim_start_matches("rough-") {
            "diffuse" => (element, &[("reflectance", "reflectance")], true),
            "dielectric" if inside != outside => (between(element, inside, outside), glass, false),
            "dielectric" | "invisible" => {
                material.table.clear();
                (plugin("null"), &[], false)
            }
            "thin-dielectric" => (between(element, material.take("ior", 1.5)?, 1.0), glass, false),
            "conductor" => {
                if material.table.contains_key("k") {
                    element = element
                        .named("eta", Element::rgb(material.color("eta", 0.0)?))
                        .named("k", Element::rgb(material.color("k", 1.0)?));
                }
                (element, &glass[..1], true)
            }
            "plastic" => {
                let element = between(element, material.take("ior", 1.49)?, 1.0).set(
                    "boolean",
                    "nonlinear",
                    material.take("nonlinear", false)?,
                );
                (
                    element,
                    &[("reflectance", "diffuse_reflectance"), ("specular", "specular_reflectance")],
                    true,
                )
            }
            "sided" => {
                let sides = ["front", "back"].into_iter().filter_map(|side| material.node(side));
                let sides: Vec<_> = sides
                    .map(|side| {
                        let side = self.open::<dyn Bsdf>(&side)?;
                        if side.kind == "sided" {
                            side.lacks("a side that has sides itself", "used its front");
                        }
                        Ok(self.bsdf(side, indices)?.element)
                    })
                    .collect::<Result<_>>()?;
                (
                    if let [front] = &sides[..] {
                        front.clone()
                    } else {
                        plugin("twosided").with(sides)
                    },
                    &[],
                    false,
                )
            }
            "mix" => {
                let parts = ["first", "second"].into_iter().filter_map(|part| material.node(part));
                let parts: Vec<_> =
                    parts.map(|part| self.nested(&part, indices)).collect::<Result<_>>()?;
                let one_sided = parts.iter().all(|part| part.one_sided);
                let parts = parts
                    .into_iter()
                    .map(|part| if one_sided { part.element } else { part.two_sided() });
                let weight = self
                    .input(&mut material, "amount")?
                    .unwrap_or(Element::new("float").attribute("value", 0.5));
                (plugin("blendbsdf").named("weight", weight).with(parts), &[], one_sided)
            }
            _ => {
                material.unknown("used grey diffuse");
                (plugin("diffuse"), &[], true)
            }
        };
        let tint = |element: Element, (key, name): &(&str, &str)| {
            Ok(element
                .with(self.input(&mut material, key)?.map(|tint| tint.attribute("name", name))))
        };
        Ok(Written { element: tints.iter().try_fold(element, tint)?, one_sided })
    }
}
