//! Mitsuba 2 and 3 scenes, as Mitsuba 3's RGB mode renders them. `docs/mitsuba.md` lists what is read.

mod bsdf;
mod element;
mod emitter;
mod medium;
mod scan;
mod sensor;
mod shape;
mod texture;
mod xml;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use glam::DMat4;
use indexmap::IndexSet;

use super::Reading;
use super::import::{Given, Import, Object, Report, Shape, file_name};
use crate::error::Result;
use crate::limits;
use crate::plugin::Node;
pub use scan::list_mitsuba_files;
use xml::Document;

pub(super) fn read(path: &Path, reading: &mut Reading) -> Result<Node> {
    let report = Report::default();
    let document = xml::parse(path, reading, &report)?;
    let mut reader = Reader {
        document: &document,
        report: report.clone(),
        import: Import::new(path, &report, reading),
        bsdfs: HashMap::new(),
        named: HashMap::new(),
        groups: HashMap::new(),
        stored_normals: HashMap::new(),
        open: Vec::new(),
        traces_media: true,
    };
    reader.scene();
    reader.import.finish(reading)
}

/// An object's place in [`Document::objects`].
type Index = usize;

struct Reader<'a> {
    document: &'a Document,
    report: Report,
    import: Import,
    // What has been translated already, since many things may refer to one.
    bsdfs: HashMap<Index, bsdf::Bsdf>,
    named: HashMap<Index, Node>,
    groups: HashMap<Index, Rc<[Shape]>>,
    /// Whether each part of a mesh file has normals.
    stored_normals: HashMap<PathBuf, Vec<bool>>,
    /// The objects that are being translated, outermost first.
    open: Vec<Index>,
    /// Whether the scene's own integrator would.
    traces_media: bool,
}

impl<'a> Reader<'a> {
    fn scene(&mut self) {
        let (scene, containers) = (self.object(0), self.containers());
        // An object that is referred to again is still one object.
        let all = |reader: &Self, class| -> IndexSet<Index> {
            containers.iter().flat_map(|container| reader.children(container, class)).collect()
        };
        if let Some(integrator) = self.child(scene, "integrator") {
            self.integrator(integrator);
        }
        // Mitsuba renders the first sensor.
        match all(self, "sensor").first() {
            Some(&sensor) => drop(self.visit(sensor, Self::sensor)),
            None => {
                self.report.remark(&scene.origin, "the file has no sensor, so it adds no camera")
            }
        }
        for emitter in all(self, "emitter") {
            self.visit(emitter, Self::emitter);
        }
        for index in all(self, "shape") {
            let shapes = match self.object(index).kind.as_str() {
                "shapegroup" | "merge" => continue,
                "instance" => {
                    self.visit(index, Self::instance);
                    continue;
                }
                _ => Vec::from_iter(self.shape(index)),
            };
            self.import.place(shapes, DMat4::IDENTITY);
        }
        // These count only where something refers to them.
        for class in ["bsdf", "texture", "medium", "volume", "phase", "film", "sampler", "rfilter"]
        {
            all(self, class);
        }
        scene.ignore(&["allow_thread_reordering", "embree_use_robust_intersections"]);
        containers.iter().for_each(|container| container.finish());
    }

    /// The scene and its `merge` shapes, which hand on whatever they hold.
    fn containers(&self) -> Vec<&'a Object> {
        let (mut found, mut containers) = (IndexSet::from([0]), Vec::new());
        while let Some(&index) = found.get_index(containers.len()) {
            let shapes = self.children(self.object(index), "shape");
            found.extend(shapes.into_iter().filter(|&shape| self.object(shape).kind == "merge"));
            containers.push(self.object(index));
        }
        containers
    }

    fn object(&self, index: Index) -> &'a Object {
        &self.document.objects[index]
    }

    /// Translates an object and then reports its unused parameters, unless it is part of itself.
    fn visit<T>(
        &mut self,
        index: Index,
        translate: impl FnOnce(&mut Self, &'a Object) -> T,
    ) -> Option<T> {
        let object = self.object(index);
        if self.open.contains(&index) {
            self.report.fault(&object.origin, format_args!("{object} refers to itself"));
            return None;
        }
        self.report.keep(&object.origin, limits::NESTING.check(self.open.len() as u64))?;
        self.open.push(index);
        let translated = translate(self, object);
        self.open.pop();
        object.finish();
        Some(translated)
    }

    /// Translates an object once. If it has an id, it goes into `section` and its name is returned.
    fn shared(
        &mut self,
        index: Index,
        section: &'static str,
        translate: fn(&mut Self, &'a Object) -> Node,
    ) -> Option<Node> {
        if !self.named.contains_key(&index) {
            let node = self.visit(index, translate)?;
            let node = self.name(index, section, node);
            self.named.insert(index, node);
        }
        self.named.get(&index).cloned()
    }

    fn name(&mut self, index: Index, section: &'static str, node: Node) -> Node {
        match self.document.ids.get(&index) {
            Some(id) if node.as_table().is_some() => self.import.name(section, id, node),
            _ => node,
        }
    }

    /// The nested or referenced objects of a class, whatever their names.
    fn children(&self, parent: &Object, class: &str) -> Vec<Index> {
        let of_class = parent.parameters.iter().filter_map(|parameter| match parameter.value {
            Given::Child(index) if self.object(index).class == class => {
                parameter.used.set(true);
                Some(index)
            }
            _ => None,
        });
        of_class.collect()
    }

    /// The one child of a class, if there is any.
    fn child(&self, parent: &Object, class: &str) -> Option<Index> {
        let children = self.children(parent, class);
        if let Some(&second) = children.get(1) {
            self.report.fault(
                &self.object(second).origin,
                format_args!("{parent} can hold only one {class}"),
            );
        }
        children.first().copied()
    }

    /// The child called `name`, which must be of this class.
    fn named_child(&self, parent: &Object, name: &'static str, class: &str) -> Option<Index> {
        parent.typed(name, &format!("a {class}"), |value| match *value {
            Given::Child(index) if self.object(index).class == class => Some(index),
            _ => None,
        })
    }

    fn path(&self, object: &Object) -> Option<PathBuf> {
        object.require("filename");
        Some(self.document.find(object.text("filename")?, object.origin_of("filename")))
    }

    fn file(&self, object: &Object) -> Option<Node> {
        Some(file_name(&self.path(object)?, object.origin_of("filename")))
    }
}

#[cfg(test)]
mod tests;
