//! Materials and media.

use glam::{DMat4, DVec3};

use super::Reader;
use super::directives::Family;
use super::texture::{COPPER, Colour, GLASSES};
use crate::format::import::{Fill, Given, Object, Surface, color, constant, file_name, product};
use crate::plugin::Node;

const KINDS: &str =
    "diffuse conductor dielectric thindielectric diffusetransmission interface mix coateddiffuse";

impl Reader<'_> {
    pub(super) fn material(&mut self, material: &Object) -> Surface {
        let mut surface = self.scattering(material);
        // As in pbrt, a normal map outranks a displacement.
        let heights = self.texture(material, "displacement", Family::FloatTexture);
        match material.text("normalmap") {
            Some(name) => {
                let file = file_name(&self.path(name, material), material.origin_of("normalmap"));
                surface.add_normal_map(
                    material.model("image").with("file", file).with("encoding", "data"),
                );
            }
            None => surface.finish.extend(heights.map(|heights| ("bump", heights))),
        }
        surface
    }

    fn scattering(&mut self, material: &Object) -> Surface {
        match material.kind.as_str() {
            "diffuse" => material
                .model("diffuse")
                .with("reflectance", self.share(material, "reflectance", 0.5))
                .into(),
            "interface" | "none" | "" => material.model("invisible").into(),
            "conductor" => self
                .conductor(material, ["eta", "k", "roughness", "uroughness", "vroughness"])
                .into(),
            "dielectric" => Surface {
                indices: Some([self.index(material, 1.5), 1.0]),
                ..self
                    .microfacets(material, "dielectric", ["roughness", "uroughness", "vroughness"])
                    .into()
            },
            "diffusetransmission" => self.sheet(material).into(),
            "mix" => {
                let amount = self.texture_or(material, "amount", Family::FloatTexture, 0.5);
                let amount = self.clamped(amount);
                let names = material.text("materials").unwrap_or_default().lines();
                let parts: Vec<_> = names
                    .filter_map(|name| {
                        self.named(Family::Material, &(name.into(), material.origin.clone()))
                    })
                    .collect();
                parts
                    .try_into()
                    .map(|parts| Surface::mixed(material, parts, amount))
                    .unwrap_or_else(|_| {
                        material.fault("materials", "must name two materials");
                        material.model("diffuse").into()
                    })
            }
            "thindielectric" => {
                material.model("thin-dielectric").with("ior", self.index(material, 1.5)).into()
            }
            "coateddiffuse" => {
                material.lacks("used plastic, whose coat absorbs nothing");
                let alpha = self
                    .alpha(material, ["roughness", "uroughness", "vroughness"])
                    .map(|[u, v]| (u * v).sqrt());
                (material
                    .model(if alpha.is_some() { "rough-plastic" } else { "plastic" })
                    .with("alpha", alpha))
                .with("reflectance", self.share(material, "reflectance", 0.5))
                .with("ior", self.index(material, 1.5))
                .with("nonlinear", true)
                .into()
            }
            "coatedconductor" => {
                material.lacks("left out the coat");
                let names = [
                    "conductor.eta",
                    "conductor.k",
                    "conductor.roughness",
                    "conductor.uroughness",
                    "conductor.vroughness",
                ];
                self.conductor(material, names).into()
            }
            kind => {
                match kind {
                    "subsurface" | "hair" | "measured" => material.lacks("used a diffuse one"),
                    _ => material.unknown(KINDS),
                }
                material
                    .model("diffuse")
                    .with("reflectance", self.share(material, "reflectance", 0.5))
                    .into()
            }
        }
    }

    fn sheet(&mut self, material: &Object) -> Node {
        let scale = material.located("scale", 1.0);
        let mut tints = ["reflectance", "transmittance"].map(|name| {
            let tint = self.texture_or(material, name, Family::SpectrumTexture, 0.25);
            self.clamped(product(tint, scale.clone()))
        });
        if let [Some(reflected), Some(passed)] = tints.each_ref().map(constant)
            && (reflected + passed).max_element() > 1.0 + f64::from(f32::EPSILON)
        {
            material.lacks_use(
                "a sum of `reflectance` and `transmittance` above 1 in",
                "scaled it to 1",
            );
            let sum = (reflected + passed).max(DVec3::ONE);
            tints = [reflected, passed].map(|tint| color(tint / sum, &material.origin));
        }
        let [reflected, passed] = tints;
        material.model("translucent").with("reflectance", reflected).with("transmittance", passed)
    }

    /// The roughness along u and v, unless pbrt would take the surface as smooth.
    fn alpha(&mut self, material: &Object, names: [&'static str; 3]) -> Option<[f64; 2]> {
        let [both, u, v] =
            names.map(|name| self.uniform(material, name, Family::FloatTexture).map(|grey| grey.x));
        let remap = material.flag("remaproughness").unwrap_or(true);
        let alpha = [u, v].map(|given| given.or(both).unwrap_or(0.0));
        let alpha =
            alpha.map(
                |roughness| {
                    if remap { roughness.abs().sqrt().copysign(roughness) } else { roughness }
                },
            );
        alpha.iter().any(|alpha| alpha.abs() >= 1e-3).then_some(alpha)
    }

    /// The smooth model `name`, or its rough twin.
    fn microfacets(&mut self, material: &Object, name: &str, roughness: [&'static str; 3]) -> Node {
        let Some([u, v]) = self.alpha(material, roughness) else { return material.model(name) };
        let rough = material.model(&format!("rough-{name}"));
        let rough = if u == v { rough.with("alpha", u) } else { rough.with("alpha", [u, v]) };
        rough.with("masking", "correlated").with("multiple_scattering", false)
    }

    fn conductor(
        &mut self,
        material: &Object,
        [eta, k, roughness @ ..]: [&'static str; 5],
    ) -> Node {
        let tint = self.texture(material, "reflectance", Family::SpectrumTexture);
        if let Some(tint) = tint.filter(|tint| constant(tint).is_none()) {
            material.lacks_use("a texture for `reflectance` of", "used it to tint a mirror");
            return self
                .microfacets(material, "conductor", roughness)
                .with("reflectance", self.clamped(tint));
        }
        let mut rgb = |name| self.uniform(material, name, Family::SpectrumTexture);
        let (eta, k) =
            match rgb("reflectance").map(|rgb| rgb.clamp(DVec3::ZERO, DVec3::splat(0.9999))) {
                // The index that reflects this much head-on.
                Some(share) => (DVec3::ONE, 2.0 * (share / (1.0 - share)).map(f64::sqrt)),
                None => (rgb(eta).unwrap_or(COPPER[0].into()), rgb(k).unwrap_or(COPPER[1].into())),
            };
        (self.microfacets(material, "conductor", roughness))
            .with("eta", color(eta, &material.origin))
            .with("k", color(k, &material.origin))
    }

    fn index(&mut self, material: &Object, default: f64) -> f64 {
        const YELLOW: f64 = 587.6;
        let glass = match material.get("eta").map(|eta| &eta.value) {
            Some(Given::Text(name)) => GLASSES.iter().find(|(glass, _)| glass == name),
            _ => None,
        };
        let index = match glass.ok_or_else(|| self.colour(material, "eta")) {
            Ok(&(_, index)) => index,
            Err(None) => return default,
            Err(Some(Colour::Rgb(rgb))) if rgb == DVec3::splat(rgb.y) => return rgb.y,
            Err(Some(Colour::Rgb(rgb))) => rgb.y,
            Err(Some(Colour::Spectrum(spectrum))) if spectrum.at(450.0) == spectrum.at(650.0) => {
                return spectrum.at(YELLOW);
            }
            Err(Some(Colour::Spectrum(spectrum))) => spectrum.at(YELLOW),
        };
        self.report.lacks(
            material.origin_of("eta"),
            "dispersion (an `eta` that depends on wavelength)",
            format_args!("used {index}"),
        );
        index
    }

    pub(super) fn medium(&mut self, medium: &Object, to_world: DMat4) -> Node {
        if !self.traces_media {
            self.report.remark(
                &medium.origin,
                "frazil renders this medium, which the scene's pbrt integrator ignores",
            );
        }
        match medium.kind.as_str() {
            "homogeneous" | "uniformgrid" => {}
            kind => {
                match kind {
                    "rgbgrid" | "cloud" | "nanovdb" => medium.lacks("left it empty"),
                    _ => medium.unknown("homogeneous uniformgrid"),
                }
                return medium.model("vacuum");
            }
        }
        medium.refuse(&["preset", "temperature"]);
        medium.ignore(&["Lescale", "temperatureoffset", "temperaturecutoff", "temperaturescale"]);
        if self.rgb(medium, "Le").is_some_and(|glow| glow != DVec3::ZERO) {
            medium.lacks_parameter("Le");
        }
        let [absorption, scattering] =
            ["sigma_a", "sigma_s"].map(|name| self.rgb(medium, name).unwrap_or(DVec3::ONE));
        let g = medium.number("g").filter(|&g| g != 0.0);
        let phase = g.map(|g| medium.model("henyey-greenstein").with("g", medium.located("g", g)));
        if medium.kind == "homogeneous" {
            return (medium
                .model("homogeneous")
                .with("sigma_a", color(absorption, medium.origin_of("sigma_a"))))
            .with("sigma_s", color(scattering, medium.origin_of("sigma_s")))
            .with("scale", medium.located("scale", 1.0))
            .with("phase", phase);
        }
        medium.require("density");
        let (low, high) =
            (medium.vector("p0").unwrap_or_default(), medium.vector("p1").unwrap_or(DVec3::ONE));
        let grid = Node::table([], medium.origin_of("density"))
            .with("size", ["nx", "ny", "nz"].map(|axis| medium.number(axis).unwrap_or(1.0)))
            .with("values", medium.numbers("density").cloned())
            .with("fade", true)
            .with(
                "transform",
                to_world
                    * DMat4::from_translation(low.min(high))
                    * DMat4::from_scale((high - low).abs()),
            );
        let extinction = absorption + scattering;
        (medium.model("grid").with("sigma_t", grid))
            .with(
                "scale",
                color(extinction * medium.number("scale").unwrap_or(1.0), &medium.origin),
            )
            .with(
                "albedo",
                color(scattering / extinction.max(DVec3::splat(f64::MIN_POSITIVE)), &medium.origin),
            )
            .with("phase", phase)
    }
}
