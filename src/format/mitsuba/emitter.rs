//! Emitters.

use glam::DVec3;

use super::Reader;
use super::texture::Role;
use crate::format::import::{Fill, Object};
use crate::plugin::Node;

impl<'a> Reader<'a> {
    /// An emitter that stands alone in the scene.
    pub(super) fn emitter(&mut self, emitter: &'a Object) {
        let to_world = emitter.transform("to_world");
        let (position, axis) =
            (to_world.transform_point3(DVec3::ZERO), to_world.transform_vector3(DVec3::Z));
        let mut strength = |name| self.uniform(emitter, name, Role::Emission, 1.0);
        let light = match emitter.kind.as_str() {
            "point" => (emitter.model("point"))
                .with("position", emitter.vector("position").unwrap_or(position))
                .with("intensity", strength("intensity")),
            "spot" => {
                emitter.refuse(&["texture"]);
                let cutoff = emitter.number("cutoff_angle").unwrap_or(20.0);
                (emitter.model("spot").with("position", position).with("direction", axis))
                    .with("intensity", strength("intensity"))
                    .with("angle", emitter.located("cutoff_angle", cutoff))
                    .with("inner_angle", emitter.located("beam_width", 0.75 * cutoff))
            }
            "directional" => (emitter.model("directional"))
                .with("direction", emitter.vector("direction").unwrap_or(axis))
                .with("irradiance", strength("irradiance")),
            "constant" => emitter.model("constant").with("radiance", strength("radiance")),
            "envmap" => {
                emitter.ignore(&["mis_compensation"]);
                (emitter
                    .model("environment")
                    .with("image", self.file(emitter))
                    .with("layout", "pole-to-pole"))
                .with("scale", emitter.located("scale", 1.0))
                .with("transform", to_world)
            }
            "sunsky" | "timed_sunsky" => {
                emitter.lacks("used a constant sky");
                emitter.model("constant").with("radiance", 1.0)
            }
            "projector" => return emitter.lacks("left it out"),
            "area" | "directionalarea" => {
                emitter.ignore_all();
                return self
                    .report
                    .fault(&emitter.origin, format_args!("{emitter} must be inside a shape"));
            }
            _ => return emitter.unknown("area point spot directional constant envmap"),
        };
        // A light finds its medium by where it is.
        self.child(emitter, "medium");
        emitter.ignore(&["sampling_weight"]);
        self.import.light(light);
    }

    /// The radiance of a shape's emitter.
    pub(super) fn area_emitter(&mut self, emitter: &'a Object) -> Node {
        match emitter.kind.as_str() {
            "area" => {}
            "directionalarea" => emitter.lacks("made it emit diffusely"),
            _ => emitter.unknown("area"),
        }
        self.child(emitter, "medium");
        emitter.ignore(&["sampling_weight"]);
        self.uniform(emitter, "radiance", Role::Emission, 1.0)
    }
}
