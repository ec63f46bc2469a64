//! The materials of a glTF file, as the nearest physical models.

use glam::{DAffine2, DVec2, DVec3};
use gltf::json::Index;
use serde_json::Value;

use super::{Look, is_present};
use crate::error::{Error, Origin, Result};
use crate::format::import::{
    FLIP_V, Fill, Report, Surface, color, file_name, model, product, remapped, share,
};
use crate::format::sources::Sources;
use crate::geometry::file::Gltf;
use crate::plugin::Node;

const READ: [&str; 4] = [
    "KHR_materials_ior",
    "KHR_materials_transmission",
    "KHR_materials_emissive_strength",
    "KHR_materials_volume",
];

pub(super) fn looks(
    materials: &[Option<&str>],
    origin: &Origin,
    report: &Report,
    sources: &mut Sources,
) -> Result<Vec<Option<Look>>> {
    let file = Gltf::open(&origin.file)?;
    let images = file.root.images.iter().filter_map(|image| file.file_at(image.uri.as_ref()?));
    for beside in file.files.iter().cloned().chain(images.filter(|image| image.is_file())) {
        sources.record(&beside)?;
    }
    let look = |index: &Option<&str>| {
        let Some(index) = index.and_then(|index| index.parse().ok()) else { return Ok(None) };
        let material: &gltf::json::Material = file.get(Index::new(index))?;
        let name = material.name.clone().unwrap_or(index.to_string());
        let json = serde_json::to_value(material).map_err(Error::new)?;
        Material { json, name, file: &file, origin, report }.look().map(Some)
    };
    materials.iter().map(look).collect()
}

struct Material<'a> {
    json: Value,
    name: String,
    file: &'a Gltf,
    origin: &'a Origin,
    report: &'a Report,
}

fn number(value: &Value, default: f64) -> f64 {
    value.as_f64().unwrap_or(default)
}

fn rgb(value: &Value, default: f64) -> DVec3 {
    [0, 1, 2].map(|channel| number(&value[channel], default)).into()
}

impl Material<'_> {
    fn look(self) -> Result<Look> {
        let (origin, pbr, extensions) =
            (self.origin, &self.json["pbrMetallicRoughness"], &self.json["extensions"]);
        let (transmission, volume) =
            (&extensions["KHR_materials_transmission"], &extensions["KHR_materials_volume"]);
        let varying = [
            (pbr, "metallicRoughnessTexture"),
            (&self.json, "emissiveTexture"),
            (transmission, "transmissionTexture"),
        ];
        let varying =
            varying.into_iter().filter(|(owner, key)| !owner[key].is_null()).map(|(_, key)| key);
        let unread = extensions
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, _)| name.as_str())
            .filter(|name| !READ.contains(name));
        varying.chain(unread).for_each(|feature| self.lacks(feature));

        let tinted = |factor: DVec3, encoding| -> Result<Node> {
            Ok(product(
                self.texture(&pbr["baseColorTexture"], encoding)?.unwrap_or(Node::new(1.0, origin)),
                share(
                    color(factor, origin),
                    format_args!("`baseColorFactor` of `{}`", self.name),
                    self.report,
                ),
            ))
        };
        let base = tinted(rgb(&pbr["baseColorFactor"], 1.0), "color")?;
        let (alpha, ior) = (
            number(&pbr["roughnessFactor"], 1.0).powi(2),
            number(&extensions["KHR_materials_ior"]["ior"], 1.5),
        );
        let lobe = |name: &str| match alpha < 1e-4 {
            true => model(name, origin),
            false => model(&format!("rough-{name}"), origin).with("alpha", alpha),
        };
        let (clear, solid) = (
            number(&transmission["transmissionFactor"], 0.0),
            number(&volume["thicknessFactor"], 0.0) > 0.0,
        );
        if clear > 0.0
            && (if solid { !volume["attenuationDistance"].is_null() } else { alpha >= 1e-4 })
        {
            self.lacks(if solid {
                "attenuationDistance"
            } else {
                "rough transmission without a volume"
            });
        }
        let once = |name| lobe(name).with("multiple_scattering", (alpha >= 1e-4).then_some(false));
        let glass = if solid {
            once("dielectric")
        } else {
            model("thin-dielectric", origin).with("ior", ior)
        };
        let blend = |first: Node, second: Node, amount: f64| match amount {
            ..=0.0 => first,
            1.0.. => second,
            _ => model("mix", origin)
                .with("first", first)
                .with("second", second)
                .with("amount", amount),
        };
        let metallic = number(&pbr["metallicFactor"], 1.0);
        let plastic = lobe("plastic").with("ior", ior).with("reflectance", base.clone());
        let insulator = blend(plastic, glass.with("transmittance", base.clone()), clear);
        let mut surface =
            Surface::from(blend(insulator, once("conductor").with("reflectance", base), metallic));
        surface.indices = (solid && clear > 0.0 && metallic < 1.0).then_some([ior, 1.0]);

        surface.material.put("normal_map", self.texture(&self.json["normalTexture"], "data")?);
        if number(&self.json["normalTexture"]["scale"], 1.0) != 1.0 {
            self.lacks("normalTexture.scale");
        }
        let coverage = || tinted(DVec3::splat(number(&pbr["baseColorFactor"][3], 1.0)), "alpha");
        let cutoff = number(&self.json["alphaCutoff"], 0.5);
        surface.material.put(
            "opacity",
            match self.json["alphaMode"].as_str() {
                Some("BLEND") => Some(coverage()?),
                Some("MASK") => Some(
                    model("remap", origin)
                        .with("texture", coverage()?)
                        .with("from", [cutoff - 1e-4, cutoff])
                        .with("to", [0.0, 1.0]),
                ),
                _ => None,
            },
        );
        let glow = rgb(&self.json["emissiveFactor"], 0.0)
            * number(&extensions["KHR_materials_emissive_strength"]["emissiveStrength"], 1.0);
        let emission = (glow != DVec3::ZERO && self.json["emissiveTexture"].is_null())
            .then(|| color(glow, origin));
        Ok(Look { name: self.name, surface, emission })
    }

    fn texture(&self, use_of: &Value, encoding: &str) -> Result<Option<Node>> {
        let Some(index) = use_of["index"].as_u64() else { return Ok(None) };
        let texture: &gltf::json::Texture = self.file.get(Index::new(index as u32))?;
        let beside =
            self.file.get(texture.source)?.uri.as_ref().and_then(|uri| self.file.file_at(uri));
        if beside.is_some_and(|file| !is_present(&file, self.origin, self.report)) {
            return Ok(None);
        }
        let sampler = serde_json::to_value(
            texture.sampler.map(|sampler| self.file.get(sampler)).transpose()?,
        )
        .map_err(Error::new)?;
        if number(&use_of["texCoord"], 0.0) != 0.0 || sampler["wrapS"] != sampler["wrapT"] {
            self.lacks("a second set of texture coordinates, or two kinds of wrapping");
        }
        let inside =
            Node::table([], self.origin).with("model", file_name(&self.origin.file, self.origin));
        // The codes are OpenGL's.
        let image = (model("image", self.origin)
            .with("file", inside.with("index", texture.source.value() as i64)))
        .with("encoding", encoding)
        .with("interpolation", (sampler["magFilter"] == 9728).then_some("nearest"))
        .with(
            "wrap",
            (sampler["wrapS"] == 33071)
                .then_some("clamp")
                .or((sampler["wrapS"] == 33648).then_some("mirror")),
        );
        let moved = &use_of["extensions"]["KHR_texture_transform"];
        let pair =
            |key: &str, default| DVec2::from([0, 1].map(|axis| number(&moved[key][axis], default)));
        let map = DAffine2::from_scale_angle_translation(
            pair("scale", 1.0),
            -number(&moved["rotation"], 0.0),
            pair("offset", 0.0),
        );
        Ok(Some(remapped(image, FLIP_V * map * FLIP_V)))
    }

    fn lacks(&self, feature: &str) {
        self.report.lacks(
            &Origin::file(&self.origin.file),
            format_args!("{feature}, in the material `{}`,", self.name),
            "ignored it",
        );
    }
}
