//! Media and phase functions.

use glam::DVec3;

use super::element::Element;
use super::{Keys, Writer};
use crate::error::Result;
use crate::math::Spectrum;
use crate::medium::Medium;
use crate::phase::Phase;
use crate::plugin::{Node, Transform};

/// A reference to one of the scene's media, under `name`.
pub fn reference(name: &str, medium: Option<u32>) -> Option<Element> {
    medium.map(|index| Element::reference(&format!("medium-{index}")).attribute("name", name))
}

impl Writer<'_> {
    pub(super) fn media(&mut self) -> Result<Vec<Element>> {
        let scene = self.scene;
        let written = scene.media.iter().zip(&scene.sources.media).enumerate().map(
            |(index, (filling, source))| {
                let mut medium = self.open::<dyn Medium>(source)?;
                let phase = medium.node("phase").map(|phase| self.phase(&phase)).transpose()?;
                let element = match (medium.kind.as_str(), filling.uniform) {
                    ("homogeneous", Some(uniform)) => {
                        let vector = |spectrum: Spectrum| {
                            DVec3::from(spectrum.to_rgb().to_array().map(f64::from))
                        };
                        // Mitsuba divides by each channel, and takes no colour above 1.
                        let extinction = vector(uniform.extinction).max(DVec3::splat(1e-12));
                        let scale = extinction.max_element();
                        medium.table.clear();
                        (Element::plugin("medium", "homogeneous")
                            .named("sigma_t", Element::rgb(extinction / scale)))
                        .float("scale", scale)
                        .named("albedo", Element::rgb(vector(uniform.albedo)))
                    }
                    ("grid", _) => (Element::plugin("medium", "heterogeneous")
                        .float("scale", medium.grey("scale")?))
                    .named("sigma_t", self.volume(&mut medium, "sigma_t", 1.0)?)
                    .named("albedo", self.volume(&mut medium, "albedo", 0.75)?),
                    _ => {
                        medium.unknown("made it clear");
                        Element::plugin("medium", "homogeneous").float("sigma_t", 1e-12)
                    }
                };
                Ok(element.attribute("id", format!("medium-{index}")).with(phase))
            },
        );
        written.collect()
    }

    fn volume(&mut self, medium: &mut Keys, key: &str, default: f32) -> Result<Element> {
        if medium.table.get(key).and_then(Node::as_table).is_none() {
            if key == "sigma_t" {
                medium.lacks("a constant `sigma_t`", "ended it at the unit cube");
            }
            return Ok(Element::color(medium.color(key, default)?));
        }
        let mut grid = self.keys("grid", &medium.table[key]);
        medium.node(key);
        let file = match (grid.node("file"), grid.node("size"), grid.node("values")) {
            (_, Some(size), Some(values)) => self.side_files.grid(&size, &values)?,
            (file, ..) => file.map(|file| self.file(&file)).transpose()?.unwrap_or_default(),
        };
        let filter = if grid.word("interpolation", "linear")? == "nearest" {
            "nearest"
        } else {
            "trilinear"
        };
        Ok((Element::plugin("volume", "gridvolume").set("string", "filename", file).set(
            "string",
            "filter_type",
            filter,
        ))
        .transform("to_world", grid.take("transform", Transform::default())?.0))
    }

    fn phase(&mut self, node: &Node) -> Result<Element> {
        let mut phase = self.open::<dyn Phase>(node)?;
        Ok(match phase.kind.as_str() {
            "henyey-greenstein" => Element::plugin("phase", "hg").float("g", phase.take("g", 0.0)?),
            "two-lobe" => (Element::plugin("phase", "blendphase")
                .float("weight", phase.take("amount", 0.25)?))
            .with(
                phase.take("g", [0.8, -0.5])?.map(|g| Element::plugin("phase", "hg").float("g", g)),
            ),
            kind @ ("isotropic" | "rayleigh") => Element::plugin("phase", kind),
            _ => {
                phase.unknown("used an isotropic one");
                Element::plugin("phase", "isotropic")
            }
        })
    }
}
