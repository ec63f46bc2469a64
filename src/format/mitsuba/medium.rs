//! Media, their volumes and their phase functions.

use std::io::Read;

use glam::{DMat4, DVec3, Vec3};

use super::element::numbers;
use super::texture::Role;
use super::{Index, Reader};
use crate::error::Result;
use crate::format::import::{Fill, Given, Object, constant};
use crate::plugin::{Node, cannot_read, open};

impl<'a> Reader<'a> {
    pub(super) fn medium(&mut self, index: Index) -> Option<Node> {
        self.shared(index, "media", |reader, medium| {
            if !reader.traces_media {
                let remark = "frazil renders this medium, which Mitsuba ignores unless its integrator is `volpath`";
                reader.report.remark(&medium.origin, remark);
            }
            let (mut sigma_t, bounds) = reader.volume(medium, "sigma_t", Role::Unbounded, 1.0);
            let (albedo, _) = reader.volume(medium, "albedo", Role::Share, 0.75);
            let name = match medium.kind.as_str() {
                "homogeneous" => {
                    if sigma_t.as_table().or(albedo.as_table()).is_some() {
                        reader.report.fault(&medium.origin, "a medium with a grid must be `heterogeneous`");
                    }
                    "homogeneous"
                }
                "heterogeneous" => {
                    // Even a constant extinction ends at its volume's box.
                    if let Some(rgb) = constant(&sigma_t) {
                        let cell = Node::table([], &sigma_t.origin).with("size", [1.0; 3]);
                        sigma_t = cell.with("values", rgb).with("transform", bounds);
                    }
                    "grid"
                }
                _ => {
                    medium.unknown("homogeneous heterogeneous");
                    "homogeneous"
                }
            };
            medium.ignore(&["sample_emitters", "has_spectral_extinction"]);
            let phase = reader.child(medium, "phase").and_then(|phase| reader.visit(phase, Self::phase));
            (medium.model(name).with("sigma_t", sigma_t).with("albedo", albedo))
                .with("scale", medium.located("scale", 1.0))
                .with("phase", phase)
        })
    }

    /// A colour or a grid, and the map from the unit cube to its box.
    fn volume(
        &mut self,
        medium: &Object,
        name: &'static str,
        role: Role,
        default: f64,
    ) -> (Node, DMat4) {
        let volume = match medium.get(name).map(|parameter| &parameter.value) {
            Some(&Given::Child(index)) if self.object(index).class == "volume" => {
                self.visit(index, |reader, volume| {
                    let to_world = volume.transform("to_world");
                    match volume.kind.as_str() {
                        "gridvolume" => return (reader.grid(volume, to_world), to_world),
                        "constvolume" => {}
                        _ => volume.unknown("gridvolume constvolume"),
                    }
                    (reader.uniform(volume, "value", role, 1.0), to_world)
                })
            }
            _ => None,
        };
        volume.unwrap_or_else(|| (self.uniform(medium, name, role, default), DMat4::IDENTITY))
    }

    fn grid(&self, volume: &Object, mut to_world: DMat4) -> Node {
        volume.ignore(&["raw", "accel", "max_value"]);
        if volume.text("wrap_mode").is_some_and(|mode| mode != "clamp") {
            volume.lacks_parameter("wrap_mode");
        }
        if let (Some(true), Some(path)) = (volume.flag("use_grid_bbox"), self.path(volume)) {
            to_world *= self
                .report
                .keep(volume.origin_of("filename"), stored_box(&path))
                .unwrap_or_default();
        }
        (Node::table([], &volume.origin)
            .with("file", self.file(volume))
            .with("transform", to_world))
        .with(
            "interpolation",
            volume.choice("filter_type", &[("trilinear", None), ("nearest", Some("nearest"))]),
        )
    }

    fn phase(&mut self, phase: &'a Object) -> Node {
        match phase.kind.as_str() {
            "isotropic" => {}
            "hg" => return phase.model("henyey-greenstein").with("g", phase.located("g", 0.8)),
            "rayleigh" => {
                phase.only("depolarization", 0.0);
                return phase.model("rayleigh");
            }
            "tabphase" => {
                phase.require("values");
                let values = phase
                    .text("values")
                    .and_then(|text| self.report.keep(phase.origin_of("values"), numbers(text)));
                return phase
                    .model("tabulated")
                    .with("values", values.filter(|values| !values.is_empty()).map(by_angle));
            }
            "blendphase" => match self.two_lobes(phase) {
                Some(lobes) => return lobes,
                None => phase.lacks("used an isotropic one"),
            },
            "sggx" => phase.lacks("used an isotropic one"),
            _ => phase.unknown("isotropic hg rayleigh tabphase blendphase"),
        }
        phase.model("isotropic")
    }

    /// A blend of two Henyey-Greenstein lobes with a constant weight.
    fn two_lobes(&mut self, blend: &Object) -> Option<Node> {
        let lobes: [Index; 2] = self.children(blend, "phase").try_into().ok()?;
        let [first, second] = lobes.map(|lobe| {
            let lobe = self.visit(
                Some(lobe).filter(|&lobe| self.object(lobe).is_among("hg isotropic"))?,
                Self::phase,
            )?;
            let plain = lobe.get("type")?.as_text() == Some("isotropic");
            if plain { Some(0.0) } else { lobe.get("g")?.read().ok() }
        });
        let weight = constant(&self.volume(blend, "weight", Role::Unbounded, 0.5).0)?.x;
        Some(
            blend
                .model("two-lobe")
                .with("g", [first?, second?])
                .with("amount", weight.clamp(0.0, 1.0)),
        )
    }
}

/// From values at even steps of the cosine, from -1 to 1, to bins of a tenth of a degree.
fn by_angle(values: Vec<f64>) -> Vec<f64> {
    const BINS: u32 = 1800;
    let last = values.len() - 1;
    let bin = |bin: u32| {
        let place = 0.5
            * (1.0 + (std::f64::consts::PI * (f64::from(bin) + 0.5) / f64::from(BINS)).cos())
            * last as f64;
        let (low, high) = (values[place as usize], values[last.min(place as usize + 1)]);
        low + (high - low) * place.fract()
    };
    (0..BINS).map(bin).collect()
}

/// The map from the unit cube to the box in the header of a `.vol` file.
fn stored_box(path: &std::path::Path) -> Result<DMat4> {
    let mut header = [[0; 4]; 12];
    open(path)?.read_exact(header.as_flattened_mut()).map_err(cannot_read)?;
    let [low, high]: [DVec3; 2] =
        [6, 9].map(|at| Vec3::from_slice(&header.map(f32::from_le_bytes)[at..]).into());
    Ok(DMat4::from_translation(low) * DMat4::from_scale(high - low))
}
