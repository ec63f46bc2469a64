//! Colours, named spectra and textures.

use glam::{DAffine2, DVec2, DVec3};

use super::Reader;
use super::directives::Family;
use crate::error::{Error, Origin};
use crate::format::import::{
    Fill, Given, Object, Spectrum, checker, color, constant, model, product, remapped,
};
use crate::image::{Encoding, Image};
use crate::plugin::{Node, extension, read_text};

pub const COPPER: [[f64; 3]; 2] = [[0.10506, 0.97682, 1.2032], [3.2702, 2.5896, 2.3663]];

/// The `eta` and `k` of pbrt's metals, integrated under D65. Measurements: Luxpop, and Querry for brass.
const METALS: [(&str, [[f64; 3]; 2]); 7] = [
    ("Ag", [[0.12835, 0.1234, 0.15071], [4.0607, 3.2825, 2.3889]]),
    ("Al", [[1.406, 0.92561, 0.58338], [7.7324, 6.595, 5.354]]),
    ("Au", [[0.079871, 0.40465, 1.559], [3.3867, 2.5007, 1.7689]]),
    ("Cu", COPPER),
    ("CuZn", [[0.444, 0.527, 1.094], [3.695, 2.765, 1.829]]),
    ("MgO", [[1.7319, 1.739, 1.7514], [0.0; 3]]),
    ("TiO2", [[2.8575, 2.9532, 3.1817], [0.0; 3]]),
];

/// The catalogue indices of pbrt's glasses, at 587.6 nm.
pub const GLASSES: [(&str, f64); 7] = [
    ("glass-BK7", 1.5168),
    ("glass-BAF10", 1.67),
    ("glass-FK51A", 1.4866),
    ("glass-LASF9", 1.8503),
    ("glass-F5", 1.6727),
    ("glass-F10", 1.7283),
    ("glass-F11", 1.7847),
];

pub enum Colour {
    Rgb(DVec3),
    Spectrum(Spectrum),
}

impl Reader<'_> {
    /// A parameter that cannot be a texture.
    pub(super) fn colour(&mut self, owner: &Object, name: &'static str) -> Option<Colour> {
        let parameter = owner.get(name)?;
        match &parameter.value {
            Given::Rgb(rgb) => Some(Colour::Rgb(*rgb)),
            Given::Numbers(grey) if grey.len() == 1 => Some(Colour::Rgb(DVec3::splat(grey[0]))),
            Given::Spectrum(spectrum) => Some(Colour::Spectrum(spectrum.clone())),
            Given::Text(spectrum) => self.named_spectrum(spectrum, owner, &parameter.origin),
            _ => {
                owner.fault(name, "must be a colour or a spectrum");
                None
            }
        }
    }

    /// The colour of a surface or a medium.
    pub(super) fn rgb(&mut self, owner: &Object, name: &'static str) -> Option<DVec3> {
        Some(match self.colour(owner, name)? {
            Colour::Rgb(rgb) => rgb,
            Colour::Spectrum(spectrum) => spectrum.reflected(),
        })
    }

    fn named_spectrum(&mut self, name: &str, owner: &Object, origin: &Origin) -> Option<Colour> {
        let metals = METALS.iter().flat_map(|(metal, [eta, k])| {
            [(format!("metal-{metal}-eta"), *eta), (format!("metal-{metal}-k"), *k)]
        });
        let mut known = metals.chain([("stdillum-D65".to_owned(), [1.0; 3])]);
        let names = known.clone().map(|(name, _)| name);
        if let Some((_, rgb)) = known.find(|(known, _)| known == name) {
            return Some(Colour::Rgb(rgb.into()));
        }
        let file = self.path(name, owner);
        let spectrum = match name {
            "stdillum-A" => Ok(Spectrum::Blackbody(2856.0)),
            _ if name.starts_with("stdillum-") || name.starts_with("illum-") => {
                self.report.lacks(origin, format_args!("the spectrum `{name}`"), "used D65");
                return None;
            }
            _ if extension(&file).is_empty() && !file.is_file() => {
                Err(Error::unknown("spectrum", name, names))
            }
            _ => read_text(&file).and_then(|text| {
                self.sources.record(&file)?;
                Spectrum::from_text(&text).map_err(|error| error.at(&Origin::file(&file)))
            }),
        };
        self.report.keep(origin, spectrum).map(Colour::Spectrum)
    }

    /// A colour, or a number, or a texture of the same.
    pub(super) fn texture(
        &mut self,
        owner: &Object,
        name: &'static str,
        family: Family,
    ) -> Option<Node> {
        let parameter = owner.get(name)?;
        match &parameter.value {
            Given::Reference(texture) => Some(
                self.named(family, &(texture.as_str().into(), parameter.origin.clone()))?.material,
            ),
            _ => Some(color(self.rgb(owner, name)?, &parameter.origin)),
        }
    }

    pub(super) fn texture_or(
        &mut self,
        owner: &Object,
        name: &'static str,
        family: Family,
        default: f64,
    ) -> Node {
        self.texture(owner, name, family).unwrap_or_else(|| Node::new(default, &owner.origin))
    }

    /// A share of light, which pbrt clamps to 1.
    pub(super) fn share(&mut self, owner: &Object, name: &'static str, default: f64) -> Node {
        let share = self.texture_or(owner, name, Family::SpectrumTexture, default);
        self.clamped(share)
    }

    /// A colour or a texture, kept from 0 to 1.
    pub(super) fn clamped(&self, value: Node) -> Node {
        match constant(&value) {
            Some(rgb) => color(rgb.clamp(DVec3::ZERO, DVec3::ONE), &value.origin),
            None if self.import.may_exceed_one(&value) => {
                model("remap", &value.origin).with("texture", value)
            }
            None => value,
        }
    }

    /// A parameter that frazil cannot vary over a surface.
    pub(super) fn uniform(
        &mut self,
        owner: &Object,
        name: &'static str,
        family: Family,
    ) -> Option<DVec3> {
        let uniform = constant(&self.texture(owner, name, family)?);
        if uniform.is_none() {
            self.report.lacks(
                owner.origin_of(name),
                format_args!("a texture for `{name}` of {owner}"),
                "used its default",
            );
        }
        uniform
    }

    /// The model, or the constant, that a `Texture` stands for.
    pub(super) fn pattern(&mut self, texture: &Object, family: Family) -> Node {
        match texture.kind.as_str() {
            "constant" => return self.texture_or(texture, "value", family, 1.0),
            "checkerboard" => {
                texture.only("dimension", 2.0);
                let shades = [("tex1", 1.0), ("tex2", 0.0)]
                    .map(|(name, shade)| self.texture_or(texture, name, family, shade));
                return checker(shades, 1.0, mapping(texture));
            }
            "scale" => {
                let scale = self.texture_or(texture, "scale", Family::FloatTexture, 1.0);
                return product(self.texture_or(texture, "tex", family, 1.0), scale);
            }
            "mix" => {
                return (texture
                    .model("mix")
                    .with("first", self.texture_or(texture, "tex1", family, 0.0)))
                .with("second", self.texture_or(texture, "tex2", family, 1.0))
                .with("amount", self.texture_or(texture, "amount", Family::FloatTexture, 0.5));
            }
            "imagemap" => return self.image(texture, family),
            "bilerp" | "directionmix" | "dots" | "fbm" | "wrinkled" | "windy" | "marble"
            | "ptex" => {
                texture.lacks("used grey");
            }
            _ => texture.unknown("constant imagemap checkerboard scale mix"),
        }
        Node::new(0.5, &texture.origin)
    }

    fn image(&mut self, texture: &Object, family: Family) -> Node {
        if texture.text("filename").is_some_and(|name| extension(name.as_ref()) == "qoi") {
            texture.lacks_use("a QOI image in", "used grey");
            texture.ignore_all();
            return Node::new(0.5, &texture.origin);
        }
        texture.ignore(&["maxanisotropy"]);
        if texture.flag("invert") == Some(true) {
            texture.lacks_parameter("invert");
        }
        let encoding = texture.text("encoding").filter(|&encoding| encoding != "sRGB");
        if encoding.is_some_and(|encoding| encoding != "linear") {
            texture.lacks_parameter("encoding");
        }
        let wrap = texture.text("wrap").filter(|&wrap| wrap != "repeat");
        if wrap.is_some_and(|wrap| wrap != "clamp") {
            texture.lacks_parameter("wrap");
        }
        // pbrt takes a number from an image's alpha, unless that is 1 throughout.
        let has_alpha = || {
            let alpha =
                Image::read(&self.path(texture.text("filename")?, texture), Encoding::Alpha)
                    .ok()?;
            alpha.pixels.iter().any(|pixel| pixel[0] < 1.0).then_some("alpha")
        };
        let alpha = if family == Family::FloatTexture { has_alpha() } else { None };
        let image = (texture.model("image").with("file", self.file(texture)))
            .with("encoding", alpha.or((encoding == Some("linear")).then_some("data")))
            .with("wrap", wrap.filter(|&wrap| wrap == "clamp"))
            .with("interpolation", (texture.text("filter") == Some("point")).then_some("nearest"));
        product(remapped(image, mapping(texture)), texture.located("scale", 1.0))
    }
}

fn mapping(texture: &Object) -> DAffine2 {
    if texture.text("mapping").is_some_and(|mapping| mapping != "uv") {
        texture.lacks_parameter("mapping");
    }
    let pair = |names: [&'static str; 2], default| {
        DVec2::from(names.map(|name| texture.number(name).unwrap_or(default)))
    };
    DAffine2::from_scale_angle_translation(
        pair(["uscale", "vscale"], 1.0),
        0.0,
        pair(["udelta", "vdelta"], 0.0),
    )
}
