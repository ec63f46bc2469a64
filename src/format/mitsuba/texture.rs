//! Colours, spectra and textures.

use glam::{DAffine2, DMat4, DVec3, Vec4Swizzles};

use super::element::numbers;
use super::{Index, Reader};
use crate::format::import::{
    FLIP_V, Fill, Given, Object, Spectrum, checker, color, constant, remapped, share,
};
use crate::plugin::Node;

/// What a colour is for, which decides what a spectrum means.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// A share of light: at most 1.
    Share,
    /// An index or a coefficient.
    Unbounded,
    Emission,
}

impl<'a> Reader<'a> {
    /// A colour or a texture.
    pub(super) fn texture(
        &mut self,
        owner: &Object,
        name: &'static str,
        role: Role,
    ) -> Option<Node> {
        let parameter = owner.get(name)?;
        let plain = |rgb| color(rgb, &parameter.origin);
        let value = match &parameter.value {
            Given::Numbers(numbers) if numbers.len() == 1 => plain(DVec3::splat(numbers[0])),
            Given::Rgb(rgb) => plain(*rgb),
            Given::Spectrum(spectrum) => plain(rgb_of(spectrum, role)),
            &Given::Child(index) if self.object(index).class == "texture" => {
                self.nested_texture(index, role)?
            }
            _ => {
                owner.fault(name, "must be a colour or a texture");
                return None;
            }
        };
        Some(match role {
            Role::Share => share(value, format_args!("`{name}` of {owner}"), &self.report),
            _ => value,
        })
    }

    pub(super) fn nested_texture(&mut self, index: Index, role: Role) -> Option<Node> {
        match self.object(index).is_among("bitmap checkerboard") {
            true => self.shared(index, "textures", Self::pattern),
            false => self.visit(index, |reader, texture| {
                color(reader.spectrum(texture, role), &texture.origin)
            }),
        }
    }

    /// A colour that frazil cannot vary over a surface.
    pub(super) fn uniform(
        &mut self,
        owner: &Object,
        name: &'static str,
        role: Role,
        default: f64,
    ) -> Node {
        let origin = owner.origin_of(name);
        match self.texture(owner, name, role) {
            Some(node) if constant(&node).is_some() => return node,
            Some(_) => self.report.lacks(
                origin,
                format_args!("a texture for `{name}` of {owner}"),
                format_args!("used {default}"),
            ),
            None => {}
        }
        Node::new(default, origin)
    }

    fn pattern(&mut self, texture: &'a Object) -> Node {
        let to_uv = plane(texture.transform("to_uv"));
        if texture.kind == "checkerboard" {
            let mut shade = |name, default| {
                self.texture(texture, name, Role::Unbounded)
                    .unwrap_or(Node::new(default, &texture.origin))
            };
            return checker([shade("color0", 0.4), shade("color1", 0.2)], 2.0, to_uv);
        }
        texture.ignore(&["accel", "format"]);
        let image = (texture.model("image").with("file", self.file(texture)))
            .with("encoding", (texture.flag("raw") == Some(true)).then_some("data"))
            .with(
                "interpolation",
                texture.choice("filter_type", &[("bilinear", None), ("nearest", Some("nearest"))]),
            )
            .with(
                "wrap",
                texture.choice(
                    "wrap_mode",
                    &[("repeat", None), ("mirror", Some("mirror")), ("clamp", Some("clamp"))],
                ),
            );
        remapped(image, FLIP_V * to_uv)
    }

    /// A spectrum that is written as a plugin.
    fn spectrum(&mut self, plugin: &'a Object, role: Role) -> DVec3 {
        let list = |name| {
            plugin.require(name);
            plugin
                .text(name)
                .and_then(|text| self.report.keep(plugin.origin_of(name), numbers(text)))
                .unwrap_or_default()
        };
        let scale = |name| plugin.number(name).unwrap_or(1.0);
        let (wavelengths, values) = match plugin.kind.as_str() {
            "uniform" | "rawconstant" | "srgb" | "d65" => {
                plugin.ignore(&["wavelength_min", "wavelength_max", "unbounded"]);
                let name = if plugin.is_among("srgb d65") { "color" } else { "value" };
                return scale("scale")
                    * constant(&self.uniform(plugin, name, Role::Unbounded, 1.0))
                        .unwrap_or_default();
            }
            "blackbody" => {
                plugin.require("temperature");
                return rgb_of(&Spectrum::Blackbody(scale("temperature")), role);
            }
            "irregular" => (list("wavelengths"), list("values")),
            "regular" => {
                let (values, low, high) =
                    (list("values"), scale("wavelength_min"), scale("wavelength_max"));
                let step = (high - low) / (values.len() as f64 - 1.0);
                ((0..values.len()).map(|at| low + step * at as f64).collect(), values)
            }
            kind => {
                match kind {
                    "mesh_attribute" | "volume" => plugin.lacks("used grey"),
                    _ => plugin.unknown(
                        "bitmap checkerboard uniform srgb d65 blackbody regular irregular",
                    ),
                }
                return DVec3::splat(0.5);
            }
        };
        if wavelengths.len() != values.len() {
            plugin.fault("values", "must be as many as its wavelengths");
        }
        let pairs: Vec<f64> =
            wavelengths.into_iter().zip(values).flat_map(<[f64; 2]>::from).collect();
        let spectrum = self.report.keep(&plugin.origin, Spectrum::from_pairs(&pairs));
        spectrum.map_or(DVec3::ZERO, |spectrum| rgb_of(&spectrum, role))
    }
}

fn rgb_of(spectrum: &Spectrum, role: Role) -> DVec3 {
    match role {
        Role::Share => spectrum.reflected().min(DVec3::ONE),
        Role::Unbounded => spectrum.reflected(),
        Role::Emission => spectrum.emitted().0,
    }
}

/// What a transform does to x and y.
fn plane(transform: DMat4) -> DAffine2 {
    DAffine2::from_cols(transform.x_axis.xy(), transform.y_axis.xy(), transform.w_axis.xy())
}
