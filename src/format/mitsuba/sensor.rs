//! What fixes the image: the sensor, its film and filter, and the integrator's depth limit.

use super::{Index, Reader};
use crate::format::import::{Fill, Object};
use crate::plugin::Node;

const PATH_TRACERS: &str = "path ptracer prb prb_basic prb_projective";
const VOLUME_TRACERS: &str = "volpath volpathmis prbvolpath";
const SAMPLERS: &str = "independent stratified multijitter orthogonal ldsampler";
const OTHER_SENSORS: &str = "radiancemeter irradiancemeter distant batch";

impl<'a> Reader<'a> {
    pub(super) fn integrator(&mut self, index: Index) {
        self.visit(index, |reader, integrator| {
            match integrator.kind.as_str() {
                "moment" | "aov" | "stokes" => {
                    match reader.children(integrator, "integrator").first() {
                        Some(&inner) => reader.integrator(inner),
                        None => integrator.lacks("rendered radiance"),
                    }
                }
                "direct" | "direct_projective" => {
                    reader.traces_media = false;
                    reader.import.set("max_depth", Node::new(1, &integrator.origin));
                }
                "depth" | "volprim_rf_basic" => integrator.lacks("rendered radiance"),
                _ if integrator.is_among(PATH_TRACERS) || integrator.is_among(VOLUME_TRACERS) => {
                    reader.traces_media = integrator.is_among(VOLUME_TRACERS);
                    // Mitsuba counts segments, of which a path has one more than scattering events.
                    match integrator.number("max_depth").unwrap_or(-1.0) {
                        -1.0 => {}
                        depth @ 1.0.. => reader.import.set(
                            "max_depth",
                            Node::new(depth as i64 - 1, integrator.origin_of("max_depth")),
                        ),
                        _ => {
                            integrator.fault("max_depth", "must be -1, for no limit, or at least 1")
                        }
                    }
                }
                _ => integrator
                    .unknown(&format!("{PATH_TRACERS} {VOLUME_TRACERS} direct moment aov stokes")),
            }
            if integrator.flag("hide_emitters") == Some(true) {
                integrator.lacks_parameter("hide_emitters");
            }
            integrator.ignore(&[
                "rr_depth",
                "samples_per_pass",
                "block_size",
                "timeout",
                "aovs",
                "use_spectral_mis",
            ]);
            integrator.ignore(&["shading_samples", "emitter_samples", "bsdf_samples"]);
        });
    }

    pub(super) fn sensor(&mut self, sensor: &'a Object) {
        let mut camera = match sensor.kind.as_str() {
            "perspective" => perspective(sensor),
            "thinlens" => {
                sensor.require("aperture_radius");
                let focus =
                    sensor.located("focus_distance", sensor.number("far_clip").unwrap_or(1e4));
                perspective(sensor)
                    .with("aperture", sensor.located("aperture_radius", 0.0))
                    .with("focus", focus)
            }
            "orthographic" => sensor.model("orthographic"),
            _ if sensor.is_among(OTHER_SENSORS) => {
                sensor.lacks("used a perspective camera");
                perspective(sensor)
            }
            _ => return sensor.unknown("perspective thinlens orthographic"),
        };
        // Nothing in a Mitsuba scene moves.
        sensor.ignore(&["focus_distance", "shutter_open", "shutter_close"]);
        camera.put("transform", sensor.transform("to_world"));
        camera.put("near", sensor.located("near_clip", 0.01));
        camera.put("far", sensor.located("far_clip", 1e4));
        let medium = self.child(sensor, "medium").and_then(|medium| self.medium(medium));
        camera.put("medium", medium.unwrap_or_else(|| Node::new("vacuum", &sensor.origin)));

        let samples = self
            .child(sensor, "sampler")
            .and_then(|sampler| self.visit(sampler, |_, sampler| samples(sampler)));
        self.import.set("samples", samples.unwrap_or_else(|| Node::new(4, &sensor.origin)));
        let film = match self.child(sensor, "film") {
            Some(film) => self.visit(film, Self::film),
            None => Some(self.film(&Object::new("film", "hdrfilm", &sensor.origin, &self.report))),
        };
        self.import.set("film", film);
        self.import.set("camera", camera);
    }

    fn film(&mut self, film: &Object) -> Node {
        match film.kind.as_str() {
            "hdrfilm" => {}
            "specfilm" => film.lacks("recorded RGB"),
            _ => film.unknown("hdrfilm"),
        }
        for (size, crop, offset, default) in [
            ("width", "crop_width", "crop_offset_x", 768.0),
            ("height", "crop_height", "crop_offset_y", 576.0),
        ] {
            film.only(crop, film.number(size).unwrap_or(default));
            film.only(offset, 0.0);
        }
        if film.text("pixel_format").is_some_and(|format| !format.to_lowercase().starts_with("rgb"))
        {
            film.lacks_parameter("pixel_format");
        }
        film.ignore(&[
            "file_format",
            "component_format",
            "sample_border",
            "high_quality_edges",
            "compensate",
            "banner",
        ]);
        let filter = self
            .child(film, "rfilter")
            .and_then(|index| self.visit(index, |_, rfilter| filter(rfilter)));
        Node::table([], &film.origin)
            .with("width", film.located("width", 768.0))
            .with("height", film.located("height", 576.0))
            .with("filter", filter.unwrap_or_else(|| film.model("gaussian").with("sigma", 0.5)))
    }
}

fn perspective(sensor: &Object) -> Node {
    sensor.only("principal_point_offset_x", 0.0);
    sensor.only("principal_point_offset_y", 0.0);
    let axis = sensor
        .choice("fov_axis", &["x", "y", "diagonal", "smaller", "larger"].map(|axis| (axis, axis)));
    let camera = sensor.model("thin-lens");
    match (sensor.get("fov"), sensor.text("focal_length")) {
        (Some(_), None) => camera.with("fov", sensor.located("fov", 40.0)).with("fov_axis", axis),
        (fov, length) => {
            let length = length.unwrap_or("50").trim().trim_end_matches("mm").trim().parse();
            let length = length
                .ok()
                .filter(|&length: &f64| length > 0.0 && fov.is_none())
                .unwrap_or_else(|| {
                    sensor.fault(
                        "focal_length",
                        "must be a length such as `50mm`, and cannot go with `fov`",
                    );
                    50.0
                });
            // On 35 mm film, whose frame is 36 by 24.
            let fov = 2.0 * (36f64.hypot(24.0) / (2.0 * length)).atan().to_degrees();
            camera.with("fov", fov).with("fov_axis", "diagonal")
        }
    }
}

fn samples(sampler: &Object) -> Node {
    if !sampler.is_among(SAMPLERS) {
        sampler.unknown(SAMPLERS);
    }
    sampler.ignore(&["seed", "jitter", "strength"]);
    sampler.located("sample_count", 4.0)
}

fn filter(filter: &Object) -> Node {
    match filter.kind.as_str() {
        "box" => return filter.model("box"),
        "tent" => return filter.model("tent").with("radius", filter.located("radius", 1.0)),
        "gaussian" => return filter.model("gaussian").with("sigma", filter.located("stddev", 0.5)),
        "mitchell" | "catmullrom" | "lanczos" => filter.lacks("used a tent filter"),
        _ => filter.unknown("box tent gaussian"),
    }
    filter.model("tent")
}
