//! What the readers of other renderers' scenes share: typed parameters, spectra, a report of what
//! cannot be read, and the scene that they fill in.

mod object;
mod report;
mod shapes;
mod spectrum;
mod textures;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

use glam::{DMat4, DVec3};
pub use object::{Given, Object, Parameter};
pub use report::Report;
pub use shapes::{Shape, Surface, cube, cylinder};
pub use spectrum::Spectrum;
pub use textures::{FLIP_V, checker, color, constant, product, remapped, share};

use super::Reading;
use super::sources::relative_name;
use crate::error::{Error, Origin, Result};
use crate::limits;
use crate::plugin::{Node, Table, Value, folder_of};

/// A scene under construction.
pub struct Import {
    root: Node,
    report: Report,
    sections: indexmap::IndexMap<&'static str, Table>,
    /// The names that earlier includes use, lent by the reading. Taking one would change their look.
    taken: HashSet<(&'static str, String)>,
    /// How often each name has been asked for.
    names: HashMap<String, u32>,
    /// The names of models that follow texture coordinates.
    varying: HashSet<String>,
    /// The names of textures that a colour in them may lift above 1.
    bright: HashSet<String>,
    lights: Vec<Node>,
    /// Instances are counted before they are expanded.
    placements: Vec<(Rc<[Shape]>, DMat4)>,
}

impl Import {
    pub fn new(file: &Path, report: &Report, reading: &mut Reading) -> Self {
        Self {
            taken: std::mem::take(&mut reading.names),
            root: Node::table([], &Origin::file(file)),
            report: report.clone(),
            sections: Default::default(),
            names: HashMap::new(),
            varying: HashSet::new(),
            bright: HashSet::new(),
            lights: Vec::new(),
            placements: Vec::new(),
        }
    }

    /// Sets a key of the top level.
    pub fn set(&mut self, key: &str, value: impl Field) {
        self.root.put(key, value);
    }

    /// Files a model in a section such as `materials`, and returns the name that refers to it.
    pub fn name(&mut self, section: &'static str, wanted: &str, model: Node) -> Node {
        let (varies, bright) = (self.follows_coordinates(&model), self.may_exceed_one(&model));
        let table = self.sections.entry(section).or_default();
        let mut name = wanted.to_owned();
        while table.contains_key(&name)
            || name == "vacuum"
            || self.taken.contains(&(section, name.clone()))
        {
            let count = self.names.entry(wanted.to_owned()).or_insert(1);
            *count += 1;
            name = format!("{wanted}-{count}");
        }
        let reference = Node::new(name.as_str(), &model.origin);
        self.varying.extend(varies.then(|| name.clone()));
        self.bright.extend(bright.then(|| name.clone()));
        table.insert(name, model);
        reference
    }

    /// Whether a material, or a shape with one, would look different with other texture coordinates.
    pub fn follows_coordinates(&self, node: &Node) -> bool {
        let own = |(key, node): (&String, &Node)| match key.as_str() {
            "type" => matches!(node.as_text(), Some("image" | "checker")),
            "alpha" => node.as_list().is_some(),
            _ => self.follows_coordinates(node),
        };
        node.as_text().is_some_and(|name| self.varying.contains(name))
            || node.as_table().into_iter().flatten().any(own)
    }

    /// Whether a colour is above 1, or a texture is made with one that is.
    pub fn may_exceed_one(&self, node: &Node) -> bool {
        let mut parts = ["first", "second", "even", "odd", "texture"]
            .into_iter()
            .filter_map(|key| node.get(key));
        match node.as_text() {
            Some(name) => self.bright.contains(name),
            None if node.as_table().is_some() => parts.any(|part| self.may_exceed_one(part)),
            None => constant(node).is_some_and(|rgb| rgb.max_element() > 1.0),
        }
    }

    pub fn light(&mut self, light: Node) {
        self.lights.push(light);
    }

    /// Adds shapes, moved by `transform`.
    pub fn place(&mut self, shapes: impl Into<Rc<[Shape]>>, transform: DMat4) {
        self.placements.push((shapes.into(), transform));
    }

    pub fn finish(mut self, reading: &mut Reading) -> Result<Node> {
        reading.names = self.taken;
        reading.notes.extend(self.report.conclude(reading.lacking)?);
        limits::SHAPES
            .check(self.placements.iter().map(|(shapes, _)| shapes.len() as u64).sum())?;
        for (section, table) in self.sections {
            self.root.put(section, table);
        }
        let shapes: Vec<Node> = (self.placements.iter())
            .flat_map(|(shapes, transform)| shapes.iter().map(|shape| shape.placed(*transform)))
            .collect();
        let lists = [("shape", shapes), ("light", self.lights)];
        Ok(lists.into_iter().fold(self.root, |root, (key, list)| {
            root.with(key, Some(list).filter(|list| !list.is_empty()))
        }))
    }
}

/// A word of a scene file as a finite number.
pub fn number(word: &str) -> Result<f64> {
    let number = fast_float2::parse(word).ok().filter(|number: &f64| (*number as f32).is_finite());
    number.ok_or_else(|| Error::new(format!("expected a finite number, found `{word:.40}`")))
}

/// The table of a frazil model, to be filled in with [`Fill::with`].
pub fn model(name: &str, origin: &Origin) -> Node {
    Node::table([], origin).with("type", name)
}

/// The node that names `file` from `origin`, relative to which the scene's builder will look for it.
pub fn file_name(file: &Path, origin: &Origin) -> Node {
    Node::new(relative_name(file, folder_of(&origin.file)), origin)
}

/// Filling in a table.
pub trait Fill: Sized {
    /// Sets `key`, unless the value is `None`.
    fn put(&mut self, key: &str, value: impl Field);

    fn with(mut self, key: &str, value: impl Field) -> Self {
        self.put(key, value);
        self
    }
}

impl Fill for Node {
    fn put(&mut self, key: &str, value: impl Field) {
        if let (Some(value), Some(table)) = (value.node(&self.origin), self.as_table_mut()) {
            table.insert(key.to_owned(), value);
        }
    }
}

/// A value for a key. A node keeps its own line, and anything else takes its table's.
pub trait Field {
    fn node(self, origin: &Origin) -> Option<Node>;
}

impl Field for Node {
    fn node(self, _: &Origin) -> Option<Node> {
        Some(self)
    }
}

impl<T: Field> Field for Option<T> {
    fn node(self, origin: &Origin) -> Option<Node> {
        self?.node(origin)
    }
}

macro_rules! plain_fields {
    ($($kind:ty),*) => {$(
        impl Field for $kind {
            fn node(self, origin: &Origin) -> Option<Node> {
                Some(Node::new(self, origin))
            }
        }
    )*};
}
plain_fields!(bool, i64, f64, &str, Vec<Node>, Vec<f64>, Table);

impl Field for std::sync::Arc<Vec<f64>> {
    fn node(self, origin: &Origin) -> Option<Node> {
        Some(Node::new(Value::Numbers(self), origin))
    }
}

impl<const N: usize> Field for [f64; N] {
    fn node(self, origin: &Origin) -> Option<Node> {
        Vec::from(self.map(|number| Node::new(number, origin))).node(origin)
    }
}

impl Field for DVec3 {
    fn node(self, origin: &Origin) -> Option<Node> {
        self.to_array().node(origin)
    }
}

/// A transform. The identity is left out.
impl Field for DMat4 {
    fn node(self, origin: &Origin) -> Option<Node> {
        let rows = self.transpose().to_cols_array().to_vec();
        (self != DMat4::IDENTITY).then(|| Node::table([], origin).with("matrix", rows))
    }
}
