//! pbrt-v4 scenes. `docs/pbrt.md` lists what is read.

mod directives;
mod light;
mod material;
mod scan;
mod settings;
mod shape;
mod texture;
mod tokens;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use glam::DMat4;

use super::Reading;
use super::import::{Import, Object, Parameter, Report, Shape, Surface, file_name};
use super::sources::{Sources, find};
use crate::error::{Error, Result};
use crate::limits;
use crate::plugin::Node;
use directives::{Entity, Family, Name, World};
pub use scan::{PbrtScan, ReseededScene};

pub(super) fn read(path: &Path, reading: &mut Reading) -> Result<Node> {
    let report = Report::default();
    let world = directives::run(path, reading, &report)?;
    let mut reader = Reader {
        world: &world,
        main: path,
        import: Import::new(path, &report, reading),
        sources: &mut reading.sources,
        report: report.clone(),
        translated: HashMap::new(),
        depth: 0,
        exposure: 1.0,
        traces_media: true,
    };
    reader.settings();
    world.lights.iter().for_each(|light| reader.light(light));
    let shapes: Vec<Shape> =
        world.shapes.iter().flat_map(|shape| reader.shape(shape, true)).collect();
    reader.import.place(shapes, DMat4::IDENTITY);
    let mut objects: HashMap<&str, Rc<[Shape]>> = HashMap::new();
    for ((name, origin), to_world) in &world.instances {
        let members = world
            .objects
            .get(name)
            .ok_or_else(|| Error::unknown("object", name, world.objects.keys()).at(origin))?;
        let translate = || members.iter().flat_map(|shape| reader.shape(shape, false)).collect();
        let shapes = objects.entry(name).or_insert_with(translate).clone();
        reader.import.place(shapes, *to_world);
    }
    // pbrt lets these pass, so they do not stop the render.
    for Parameter { name, origin, .. } in
        world.attributes.iter().map(Rc::as_ref).filter(|one| !one.used.get())
    {
        report.remark(origin, format_args!("nothing that follows this `Attribute` uses `{name}`"));
    }
    reader.import.finish(reading)
}

struct Reader<'a> {
    world: &'a World,
    /// File names are relative to the main scene.
    main: &'a Path,
    sources: &'a mut Sources,
    report: Report,
    import: Import,
    /// Named things, translated at their first use. One that is under way, or has failed, is `None`.
    translated: HashMap<(Family, Rc<str>), Option<Surface>>,
    depth: u64,
    /// What the film and the shutter multiply every light by.
    exposure: f64,
    /// Whether the scene's own integrator would.
    traces_media: bool,
}

impl<'a> Reader<'a> {
    /// A material, a medium or a texture, by name.
    fn named(&mut self, family: Family, (name, origin): &Name) -> Option<Surface> {
        let key = (family, name.clone());
        if let Some(known) = self.translated.get(&key) {
            if known.is_none() {
                self.report.fault(origin, format_args!("`{name}` is defined in terms of itself"));
            }
            return known.clone();
        }
        let (what, section) = match family {
            Family::Material => ("material", "materials"),
            Family::Medium => ("medium", "media"),
            Family::FloatTexture => ("float texture", "textures"),
            Family::SpectrumTexture => ("spectrum texture", "textures"),
        };
        let defined = self.world.definitions.get(&family);
        let visible = |name: &str| !name.starts_with('"');
        let names =
            defined.into_iter().flat_map(|defined| defined.keys()).filter(|name| visible(name));
        let entity = defined
            .and_then(|defined| defined.get(name))
            .ok_or_else(|| Error::unknown(what, name, names));
        let Entity { object, state } =
            self.report.keep(origin, limits::NESTING.check(self.depth).and(entity))?;

        self.translated.insert(key.clone(), None);
        self.depth += 1;
        let mut surface = match family {
            Family::Material => self.material(object),
            Family::Medium => self.medium(object, state.to_world).into(),
            _ => self.pattern(object, family).into(),
        };
        self.depth -= 1;
        object.finish();
        if surface.material.as_table().is_some() {
            // Its bare kind would hide frazil's own model of that name from a scene that includes this one.
            let name =
                if visible(name) { name.to_string() } else { format!("unnamed-{}", object.kind) };
            surface.material = self.import.name(section, &name, surface.material);
        }
        self.translated.insert(key, Some(surface.clone()));
        Some(surface)
    }

    fn path(&self, name: &str, object: &Object) -> PathBuf {
        find(name, self.main.parent().into_iter().chain(object.origin.file.parent()))
    }

    fn file(&self, object: &Object) -> Option<Node> {
        object.require("filename");
        Some(file_name(&self.path(object.text("filename")?, object), object.origin_of("filename")))
    }
}

#[cfg(test)]
mod tests;
