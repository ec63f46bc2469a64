//! A model of another renderer, with typed parameters that must all be accounted for.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::rc::Rc;
use std::sync::Arc;

use glam::{DMat4, DVec3};

use super::{Report, Spectrum, model};
use crate::error::{Error, Origin};
use crate::plugin::Node;

/// The value of a parameter.
#[derive(Clone, Debug)]
pub enum Given {
    Numbers(Arc<Vec<f64>>),
    Bool(bool),
    Text(String),
    Rgb(DVec3),
    Spectrum(Spectrum),
    Transform(Box<DMat4>),
    /// The name of something declared elsewhere.
    Reference(String),
    /// A nested object, by its index in the reader's list.
    Child(usize),
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub value: Given,
    pub origin: Origin,
    pub used: Cell<bool>,
}

impl Parameter {
    pub fn new(name: impl Into<String>, value: Given, origin: Origin) -> Self {
        Self { name: name.into(), value, origin, used: Cell::new(false) }
    }
}

/// Each getter marks its parameter as used. One of the wrong type is reported, and reads as absent.
pub struct Object {
    /// Its family, such as `bsdf` or `Shape`.
    pub class: &'static str,
    /// Its type within the family.
    pub kind: String,
    pub origin: Origin,
    pub parameters: Vec<Parameter>,
    /// Parameters that it shares with other objects, and which its own outrank.
    pub inherited: Vec<Rc<Parameter>>,
    asked: RefCell<Vec<&'static str>>,
    report: Report,
}

impl Display for Object {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{} `{}`", self.class, self.kind)
    }
}

impl Object {
    pub fn new(class: &'static str, kind: &str, origin: &Origin, report: &Report) -> Self {
        let (kind, origin, report) = (kind.to_owned(), origin.clone(), report.clone());
        Self {
            class,
            kind,
            origin,
            parameters: Vec::new(),
            inherited: Vec::new(),
            asked: RefCell::default(),
            report,
        }
    }

    /// The table of the frazil model `name`, at this object's line.
    pub fn model(&self, name: &str) -> Node {
        model(name, &self.origin)
    }

    pub fn get(&self, name: &'static str) -> Option<&Parameter> {
        self.asked.borrow_mut().push(name);
        let own = self.parameters.iter().find(|parameter| parameter.name == name);
        let inherited =
            self.inherited.iter().map(Rc::as_ref).find(|parameter| parameter.name == name);
        own.iter().chain(&inherited).for_each(|parameter| parameter.used.set(true));
        own.or(inherited)
    }

    /// The line of a parameter, or of the object if it is absent.
    pub fn origin_of(&self, name: &'static str) -> &Origin {
        self.get(name).map_or(&self.origin, |parameter| &parameter.origin)
    }

    /// A parameter, if `convert` accepts it.
    pub fn typed<'a, T>(
        &'a self,
        name: &'static str,
        expected: &str,
        convert: impl FnOnce(&'a Given) -> Option<T>,
    ) -> Option<T> {
        let value = convert(&self.get(name)?.value);
        if value.is_none() {
            self.fault(name, format_args!("must be {expected}"));
        }
        value
    }

    pub fn numbers(&self, name: &'static str) -> Option<&Arc<Vec<f64>>> {
        self.typed(name, "numbers", |value| match value {
            Given::Numbers(numbers) => Some(numbers),
            _ => None,
        })
    }

    /// Exactly `N` numbers.
    pub fn array<const N: usize>(&self, name: &'static str) -> Option<[f64; N]> {
        let expected = if N == 1 { "one number".into() } else { format!("{N} numbers") };
        self.typed(name, &expected, |value| match value {
            Given::Numbers(numbers) => numbers[..].try_into().ok(),
            _ => None,
        })
    }

    pub fn number(&self, name: &'static str) -> Option<f64> {
        self.array(name).map(|[number]| number)
    }

    /// A number that keeps its line, for the model to check.
    pub fn located(&self, name: &'static str, default: f64) -> Node {
        Node::new(self.number(name).unwrap_or(default), self.origin_of(name))
    }

    pub fn vector(&self, name: &'static str) -> Option<DVec3> {
        self.array(name).map(DVec3::from_array)
    }

    pub fn flag(&self, name: &'static str) -> Option<bool> {
        self.typed(name, "true or false", |value| match value {
            Given::Bool(flag) => Some(*flag),
            _ => None,
        })
    }

    pub fn text(&self, name: &'static str) -> Option<&str> {
        self.typed(name, "a string", |value| match value {
            Given::Text(text) => Some(text.as_str()),
            _ => None,
        })
    }

    /// The meaning of one of several words. The first is the default.
    pub fn choice<T: Copy>(&self, name: &'static str, choices: &[(&str, T)]) -> T {
        let Some(text) = self.text(name) else { return choices[0].1 };
        let chosen = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(text));
        if chosen.is_none() {
            let error = Error::unknown(name, text, choices.iter().map(|(word, _)| word));
            self.report.fault(self.origin_of(name), error);
        }
        chosen.unwrap_or(&choices[0]).1
    }

    pub fn transform(&self, name: &'static str) -> DMat4 {
        let transform = self.typed(name, "a transform", |value| match value {
            Given::Transform(matrix) => Some(**matrix),
            _ => None,
        });
        transform.unwrap_or_default()
    }

    /// Reports a parameter that has no default, if it is absent.
    pub fn require(&self, name: &'static str) {
        if self.get(name).is_none() {
            self.fault(name, "is missing");
        }
    }

    /// Accepts parameters that do not change the converged image.
    pub fn ignore(&self, names: &[&'static str]) {
        for name in names {
            self.get(name);
        }
    }

    /// Accepts every parameter.
    pub fn ignore_all(&self) {
        self.parameters.iter().for_each(|parameter| parameter.used.set(true));
    }

    /// Reports parameters that frazil lacks, if they are given.
    pub fn refuse(&self, names: &[&'static str]) {
        names
            .iter()
            .filter(|name| self.get(name).is_some())
            .for_each(|name| self.lacks_parameter(name));
    }

    /// Reports a number that frazil supports only at its default.
    pub fn only(&self, name: &'static str, default: f64) {
        if self.number(name).is_some_and(|number| number != default) {
            self.lacks_parameter(name);
        }
    }

    pub fn lacks_parameter(&self, name: &'static str) {
        self.report.lacks(self.origin_of(name), format_args!("`{name}` of {self}"), "ignored it");
    }

    /// Reports a use of this model that frazil lacks. `what` ends in a preposition.
    pub fn lacks_use(&self, what: &str, instead: &str) {
        self.report.lacks(&self.origin, format_args!("{what} {self}"), instead);
    }

    /// Reports that frazil lacks this whole model. Its parameters are then not worth listing.
    pub fn lacks(&self, instead: &str) {
        self.report.lacks(&self.origin, self, instead);
        self.ignore_all();
    }

    /// Reports a type that is not among those of its renderer.
    pub fn unknown(&self, valid: &str) {
        let error = Error::unknown(&format!("{} type", self.class), &self.kind, valid.split(' '));
        self.report.fault(&self.origin, error);
        self.ignore_all();
    }

    /// Whether the type is one of these, which are separated by spaces.
    pub fn is_among(&self, kinds: &str) -> bool {
        kinds.split(' ').any(|kind| kind == self.kind)
    }

    pub fn fault(&self, name: &'static str, cause: impl Display) {
        self.report.fault(self.origin_of(name), format_args!("`{name}` of {self} {cause}"));
    }

    /// Reports the parameters that nothing has asked for.
    pub fn finish(&self) {
        let valid: indexmap::IndexSet<&str> = self.asked.take().into_iter().collect();
        for Parameter { name, origin, .. } in
            self.parameters.iter().filter(|given| !given.used.replace(true))
        {
            let problem = match name.as_str() {
                "" => format!("{self} has no use for this element"),
                name if valid.contains(name) => format!("`{name}` of {self} is given twice"),
                name => Error::unknown(&format!("parameter of {self}:"), name, &valid).message,
            };
            self.report.unusable(origin, problem, "ignored it");
        }
    }
}
