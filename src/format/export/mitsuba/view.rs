//! The sensor and the emitters.

use glam::{DAffine3, DMat3, DVec3};

use super::element::{Element, list};
use super::medium::reference;
use super::{Keys, Writer};
use crate::camera::Camera;
use crate::error::Result;
use crate::image::filter::Filter;
use crate::light::Light;
use crate::plugin::Transform;
use crate::walk::Interiors;

impl Writer<'_> {
    pub(super) fn sensor(&mut self) -> Result<Element> {
        let (scene, mut camera) = (self.scene, self.open::<dyn Camera>(&self.top("camera"))?);
        let (from, to): (Option<DVec3>, _) = (camera.optional("from")?, camera.optional("to")?);
        let Transform(mut to_world) = match from.zip(to) {
            Some((from, to)) => Transform::look_at(from, to, camera.take("up", DVec3::Y)?)?,
            None => camera.take("transform", Transform::default())?,
        };
        let sensor = match camera.kind.as_str() {
            "orthographic" => {
                let half = 0.5 * camera.take("width", 2.0)?;
                to_world.matrix3 *=
                    DMat3::from_diagonal(DVec3::new(half, half, to_world.z_axis.length().recip()));
                Element::plugin("sensor", "orthographic")
            }
            kind => {
                if kind != "thin-lens" {
                    camera.unknown("used a perspective camera");
                }
                let [x, y, z] = [0, 1, 2].map(|axis| to_world.matrix3.col(axis).normalize());
                to_world.matrix3 = DMat3::from_cols(x, y, z);
                let focus = camera
                    .take("focus", from.zip(to).map_or(1.0, |(from, to)| from.distance(to)))?;
                match camera.take("aperture", 0.0)? {
                    0.0 => Element::plugin("sensor", "perspective"),
                    radius => Element::plugin("sensor", "thinlens")
                        .float("aperture_radius", radius)
                        .float("focus_distance", focus),
                }
                .float("fov", camera.take("fov", 40.0)?)
                .set("string", "fov_axis", camera.word("fov_axis", "x")?)
            }
        };
        // Mitsuba needs both clip planes, so they go where they cut nothing.
        let middle = scene.centre + scene.bounds.centre().as_dvec3();
        let reach = f64::from(scene.radius())
            + Some(middle.distance(to_world.translation))
                .filter(|far| far.is_finite())
                .unwrap_or(0.0);
        let near =
            Some(camera.take("near", 0.0)?).filter(|&near| near > 0.0).unwrap_or(1e-6 * reach);
        let sensor = sensor
            .transform("to_world", to_world)
            .float("near_clip", near)
            .float("far_clip", camera.take("far", 1e3 * reach)?);
        camera.node("medium");
        let region = scene.camera_region.unwrap_or_else(|| {
            Interiors::around(scene, scene.camera.origins(scene.film.aspect()).centre()).region()
        });

        let filter = match self.top("film").get("filter") {
            Some(node) => filter(self.open::<dyn Filter>(node)?)?,
            None => Element::plugin("rfilter", "box"),
        };
        let film = Element::plugin("film", "hdrfilm")
            .set("integer", "width", scene.film.width)
            .set("integer", "height", scene.film.height);
        let sampler =
            Element::plugin("sampler", "independent").set("integer", "sample_count", scene.samples);
        Ok(sensor
            .with([film.set("string", "component_format", "float32").with([filter]), sampler])
            .with(reference("medium", region.medium)))
    }

    pub(super) fn lights(&mut self) -> Result<Vec<Element>> {
        let mut emitters = Vec::new();
        for node in self.top("light").as_list().unwrap_or_default() {
            let mut light = self.open::<dyn Light>(node)?;
            let emitter = |kind, light: &mut Keys, strength| -> Result<Element> {
                Ok(Element::plugin("emitter", kind)
                    .named(strength, Element::rgb(light.color(strength, 1.0)?)))
            };
            emitters.push(match light.kind.as_str() {
                "point" => emitter("point", &mut light, "intensity")?.set(
                    "point",
                    "position",
                    list(&light.take("position", [0.0; 3])?),
                ),
                "constant" => emitter("constant", &mut light, "radiance")?,
                "directional" => emitter("directional", &mut light, "irradiance")?.set(
                    "vector",
                    "direction",
                    list(&light.take("direction", [0.0, -1.0, 0.0])?),
                ),
                "spot" => {
                    let (axis, angle) = (
                        light.take("direction", DVec3::NEG_Y)?.normalize(),
                        light.take("angle", 20.0)?,
                    );
                    let (x, y) = axis.any_orthonormal_pair();
                    (emitter("spot", &mut light, "intensity")?.float("cutoff_angle", angle))
                        .float("beam_width", light.take("inner_angle", 0.75 * angle)?)
                        .transform(
                            "to_world",
                            DAffine3::from_cols(x, y, axis, light.take("position", DVec3::ZERO)?),
                        )
                }
                "environment"
                    if node.get("image").is_some_and(|image| image.as_text().is_some()) =>
                {
                    match light.word("layout", "lat-long")?.as_str() {
                        "pole-to-pole" => {}
                        "lat-long" => self.report.remark(
                            &light.origin,
                            "Mitsuba moves this map's rows by up to half a pixel",
                        ),
                        other => light.lacks(
                            &format!("the layout `{other}`"),
                            "read the map as latitude and longitude",
                        ),
                    }
                    let file = light.node("image").map(|image| self.file(&image)).transpose()?;
                    (Element::plugin("emitter", "envmap").set(
                        "string",
                        "filename",
                        file.unwrap_or_default(),
                    ))
                    .float("scale", light.grey("scale")?)
                    .transform("to_world", light.take("transform", Transform::default())?.0)
                }
                _ => {
                    light.unknown("left it out");
                    continue;
                }
            });
        }
        if self.scene.skies.len() > 1 {
            self.report
                .fault(&self.root.origin, "Mitsuba takes only one constant or environment light");
        }
        Ok(emitters)
    }
}

fn filter(mut filter: Keys) -> Result<Element> {
    Ok(match filter.kind.as_str() {
        "tent" => Element::plugin("rfilter", "tent").float("radius", filter.take("radius", 1.0)?),
        "gaussian" => {
            Element::plugin("rfilter", "gaussian").float("stddev", filter.take("sigma", 0.5)?)
        }
        kind => {
            if kind != "box" {
                filter.unknown("used a box");
            }
            Element::plugin("rfilter", "box")
        }
    })
}
