//! What comes before `WorldBegin`: camera, film, filter, sample count and depth limit.

use glam::{DMat4, DVec3};

use super::Reader;
use super::directives::{Entity, Family, State};
use crate::error::Origin;
use crate::format::import::{Fill, Object};
use crate::plugin::Node;

const VOLUME_TRACERS: &str = "volpath simplevolpath bdpt mlt";
const SURFACE_TRACERS: &str = "path simplepath lightpath randomwalk sppm";
const SAMPLERS: &str = "zsobol sobol paddedsobol halton pmj02bn independent stratified";

impl Reader<'_> {
    pub(super) fn settings(&mut self) {
        let defaults = [
            ("Camera", "perspective"),
            ("Film", "rgb"),
            ("PixelFilter", "gaussian"),
            ("Sampler", "zsobol"),
            ("Integrator", "volpath"),
        ]
        .map(|(class, kind)| Entity {
            object: Object::new(class, kind, &Origin::file(self.main), &self.report),
            state: State::default(),
        });
        let world = self.world;
        let entities = defaults
            .each_ref()
            .map(|default| world.settings.get(default.object.class).unwrap_or(default));
        let [camera, film, filter, sampler, integrator] = entities.map(|entity| &entity.object);

        self.integrator(integrator);
        self.import.set("samples", samples(sampler));
        let (width, height) = (
            film.number("xresolution").unwrap_or(1280.0),
            film.number("yresolution").unwrap_or(720.0),
        );
        let table = Node::table([], &film.origin)
            .with("width", film.located("xresolution", width))
            .with("height", film.located("yresolution", height));
        self.import.set("film", table.with("filter", pixel_filter(filter)));
        check_film(film);
        let shutter = camera.number("shutterclose").unwrap_or(1.0)
            - camera.number("shutteropen").unwrap_or(0.0);
        self.exposure = shutter.abs() * film.number("iso").unwrap_or(100.0) / 100.0;

        let state = &entities[0].state;
        let medium = state.media[1].as_ref().and_then(|name| self.named(Family::Medium, name));
        // pbrt's camera has +x to the right, and frazil's to the left.
        let to_world = state.to_world.inverse() * DMat4::from_scale(DVec3::new(-1.0, 1.0, 1.0));
        let table = lens(camera, width / height).with("transform", to_world);
        let vacuum = Node::new("vacuum", &camera.origin);
        self.import
            .set("camera", table.with("medium", medium.map_or(vacuum, |medium| medium.material)));
        entities.iter().for_each(|entity| entity.object.finish());
    }

    fn integrator(&mut self, integrator: &Object) {
        self.traces_media = integrator.is_among(VOLUME_TRACERS);
        if integrator.is_among("ambientocclusion function") {
            integrator.lacks("rendered radiance");
        } else if !self.traces_media && !integrator.is_among(SURFACE_TRACERS) {
            integrator.unknown(&format!("{VOLUME_TRACERS} {SURFACE_TRACERS}"));
        }
        self.import.set("max_depth", integrator.located("maxdepth", 5.0));
        integrator.ignore(&[
            "lightsampler",
            "regularize",
            "samplelights",
            "samplebsdf",
            "visualizestrategies",
        ]);
        integrator.ignore(&[
            "visualizeweights",
            "photonsperiteration",
            "radius",
            "seed",
            "iterations",
        ]);
        integrator.ignore(&[
            "bootstrapsamples",
            "chains",
            "mutationsperpixel",
            "largestepprobability",
            "sigma",
        ]);
    }
}

fn samples(sampler: &Object) -> Node {
    if !sampler.is_among(SAMPLERS) {
        sampler.unknown(SAMPLERS);
    }
    sampler.ignore(&["seed", "randomization", "jitter"]);
    let strata = |axis| sampler.number(axis).unwrap_or(4.0);
    sampler.located(
        "pixelsamples",
        match sampler.kind.as_str() {
            "stratified" => strata("xsamples") * strata("ysamples"),
            "independent" => 4.0,
            _ => 16.0,
        },
    )
}

fn check_film(film: &Object) {
    if !film.is_among("rgb gbuffer spectral") {
        film.unknown("rgb gbuffer spectral");
    }
    // The file name is not used: only the user chooses what is written.
    film.ignore(&[
        "filename",
        "savefp16",
        "diagonal",
        "coordinatesystem",
        "nbuckets",
        "lambdamin",
        "lambdamax",
    ]);
    film.refuse(&["pixelbounds", "maxcomponentvalue"]);
    film.only("whitebalance", 0.0);
    if film.array("cropwindow").is_some_and(|window| window != [0.0, 1.0, 0.0, 1.0]) {
        film.lacks_parameter("cropwindow");
    }
    if film.text("sensor").is_some_and(|sensor| sensor != "cie1931") {
        film.lacks_parameter("sensor");
    }
}

fn pixel_filter(filter: &Object) -> Node {
    let radius = |default| {
        filter.only("yradius", filter.number("xradius").unwrap_or(default));
        filter.located("xradius", default)
    };
    match filter.kind.as_str() {
        "box" => {
            filter.only("xradius", 0.5);
            filter.only("yradius", 0.5);
            return filter.model("box");
        }
        "triangle" => return filter.model("tent").with("radius", radius(2.0)),
        "gaussian" => {
            return filter
                .model("gaussian")
                .with("sigma", filter.located("sigma", 0.5))
                .with("radius", radius(1.5));
        }
        "mitchell" | "sinc" => filter.lacks("used a tent filter"),
        _ => filter.unknown("box triangle gaussian"),
    }
    filter.model("tent")
}

fn lens(camera: &Object, aspect: f64) -> Node {
    camera.only("frameaspectratio", aspect);
    // The window spans -1 to 1 on the image's shorter side. One of the same shape and centre only zooms.
    let default = [aspect.max(1.0), aspect.recip().max(1.0)];
    let zoom = match camera.array("screenwindow") {
        None => 1.0,
        Some([left, right, bottom, top]) => {
            if left != -right || bottom != -top || (right / top / aspect - 1.0).abs() > 1e-3 {
                camera.lacks_parameter("screenwindow");
            }
            (right - left) / (2.0 * default[0])
        }
    };
    let aperture = camera.number("lensradius").filter(|&radius| radius != 0.0);
    let focus = camera.located("focaldistance", 1e6);
    match camera.kind.as_str() {
        "orthographic" => {
            camera.only("lensradius", 0.0);
            return camera.model("orthographic").with("width", 2.0 * zoom * default[0]);
        }
        "perspective" => {}
        "spherical" | "realistic" => camera.lacks("used a perspective camera"),
        _ => camera.unknown("perspective orthographic"),
    }
    let mut fov = camera.number("fov").unwrap_or(90.0);
    if zoom != 1.0 {
        fov = 2.0 * (zoom * (0.5 * fov).to_radians().tan()).atan().to_degrees();
    }
    (camera
        .model("thin-lens")
        .with("fov", Node::new(fov, camera.origin_of("fov")))
        .with("fov_axis", "smaller"))
    .with("aperture", aperture)
    .with("focus", aperture.and(Some(focus)))
}
