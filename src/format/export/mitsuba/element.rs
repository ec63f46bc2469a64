//! XML elements, as Mitsuba spells its values.

use std::fmt::{self, Display};

use glam::{DAffine3, DMat4, DVec3};

#[derive(Clone)]
pub struct Element {
    tag: &'static str,
    attributes: Vec<(&'static str, String)>,
    children: Vec<Element>,
}

impl Element {
    pub fn new(tag: &'static str) -> Self {
        Self { tag, attributes: Vec::new(), children: Vec::new() }
    }

    pub fn plugin(class: &'static str, kind: &str) -> Self {
        Self::new(class).attribute("type", kind)
    }

    pub fn reference(id: &str) -> Self {
        Self::new("ref").attribute("id", id)
    }

    pub fn rgb(color: DVec3) -> Self {
        Self::new("rgb").attribute("value", list(&color.to_array()))
    }

    /// A `<float>` if it is grey, since that may also stand for a number.
    pub fn color(color: DVec3) -> Self {
        if color == DVec3::splat(color.x) {
            Self::new("float").attribute("value", color.x as f32)
        } else {
            Self::rgb(color)
        }
    }

    pub fn attribute(mut self, name: &'static str, value: impl Display) -> Self {
        self.attributes.push((name, value.to_string()));
        self
    }

    pub fn with(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        self.children.extend(children);
        self
    }

    pub fn named(self, name: &str, child: Self) -> Self {
        self.with([child.attribute("name", name)])
    }

    /// Adds a property such as `<float name="fov" value="30"/>`.
    pub fn set(self, tag: &'static str, name: &str, value: impl Display) -> Self {
        self.with([Self::new(tag).attribute("name", name).attribute("value", value)])
    }

    pub fn float(self, name: &str, value: f64) -> Self {
        self.set("float", name, value as f32)
    }

    pub fn transform(self, name: &str, transform: DAffine3) -> Self {
        let rows = list(&DMat4::from(transform).transpose().to_cols_array());
        self.named(
            name,
            Self::new("transform").with([Self::new("matrix").attribute("value", rows)]),
        )
    }

    fn write(&self, formatter: &mut fmt::Formatter, indent: usize) -> fmt::Result {
        write!(formatter, "{:indent$}<{}", "", self.tag)?;
        for (name, value) in &self.attributes {
            let escapes = [("&", "&amp;"), ("<", "&lt;"), ("\"", "&quot;"), ("$", "\\$")];
            let value = escapes
                .iter()
                .fold(value.clone(), |value, (plain, escaped)| value.replace(plain, escaped));
            write!(formatter, " {name}=\"{value}\"")?;
        }
        if self.children.is_empty() {
            return writeln!(formatter, "/>");
        }
        writeln!(formatter, ">")?;
        self.children.iter().try_for_each(|child| child.write(formatter, indent + 2))?;
        writeln!(formatter, "{:indent$}</{}>", "", self.tag)
    }
}

impl Display for Element {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.write(formatter, 0)
    }
}

/// In single precision, which is all that Mitsuba keeps.
pub fn list(numbers: &[f64]) -> String {
    numbers.iter().map(|&number| (number as f32).to_string()).collect::<Vec<_>>().join(" ")
}
