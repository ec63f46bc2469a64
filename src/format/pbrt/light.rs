//! Lights. pbrt scales every spectrum but an RGB one to luminance 1.

use std::f64::consts::PI;

use glam::DVec3;

use super::Reader;
use super::directives::Entity;
use super::texture::Colour;
use crate::format::import::{Fill, Object, color};
use crate::plugin::Node;

impl Reader<'_> {
    pub(super) fn light(&mut self, Entity { object: light, state }: &Entity) {
        let ends =
            || (light.vector("from").unwrap_or_default(), light.vector("to").unwrap_or(DVec3::Z));
        let point = |from| state.to_world.transform_point3(from);
        let aim = |(from, to): (DVec3, DVec3)| state.to_world.transform_vector3(to - from);
        // Where a total is stated, it is spread over `extent`.
        let share = |name, extent: f64| {
            light.number(name).filter(|&total| total > 0.0).map_or(1.0, |total| total / extent)
        };
        let table = match light.kind.as_str() {
            "spot" | "projection" => {
                let outer = light.number("coneangle").unwrap_or(30.0);
                let inner = (outer - light.number("conedeltaangle").unwrap_or(5.0)).max(0.0);
                let solid_angle = PI * (2.0 - inner.to_radians().cos() - outer.to_radians().cos());
                if light.kind == "projection" {
                    light.lacks("used a spotlight");
                }
                (light
                    .model("spot")
                    .with("position", point(ends().0))
                    .with("direction", aim(ends())))
                .with("intensity", self.emitted(light, "I", share("power", solid_angle)))
                .with("angle", outer)
                .with("inner_angle", inner)
                .with("falloff", "smooth")
            }
            "point" | "goniometric" => {
                if light.kind == "goniometric" {
                    light.lacks("used a point light");
                }
                (light
                    .model("point")
                    .with("position", point(light.vector("from").unwrap_or_default())))
                .with("intensity", self.emitted(light, "I", share("power", 4.0 * PI)))
            }
            "distant" => (light.model("directional").with("direction", aim(ends())))
                .with("irradiance", self.emitted(light, "L", share("illuminance", 1.0))),
            "infinite" if light.get("filename").is_none() => {
                light.refuse(&["portal"]);
                light
                    .model("constant")
                    .with("radiance", self.emitted(light, "L", share("illuminance", PI)))
            }
            "infinite" => {
                light.refuse(&["portal", "illuminance"]);
                (light
                    .model("environment")
                    .with("image", self.file(light))
                    .with("layout", "equal-area"))
                .with("interpolation", "nearest")
                .with("scale", self.emitted(light, "L", 1.0))
                .with("transform", state.to_world)
            }
            _ => return light.unknown("point spot distant infinite"),
        };
        light.finish();
        self.import.light(table);
    }

    /// The radiance of an `AreaLightSource`.
    pub(super) fn area_light(&mut self, light: &Object) -> Node {
        if light.kind != "diffuse" {
            light.unknown("diffuse");
        }
        light.refuse(&["filename", "power"]);
        light.ignore(&["twosided"]);
        let radiance = self.emitted(light, "L", 1.0);
        light.finish();
        radiance
    }

    fn emitted(&mut self, light: &Object, name: &'static str, factor: f64) -> Node {
        let rgb = match self.colour(light, name) {
            Some(Colour::Rgb(rgb)) => rgb,
            Some(Colour::Spectrum(spectrum)) => {
                let (rgb, luminance) = spectrum.emitted();
                if luminance > 0.0 { rgb / luminance } else { DVec3::ZERO }
            }
            None => DVec3::ONE,
        };
        color(
            rgb * factor * self.exposure * light.number("scale").unwrap_or(1.0),
            light.origin_of(name),
        )
    }
}
