//! Mitsuba's XML to a list of objects: includes, `$` parameters, references and typed values.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use glam::DMat4;
use indexmap::IndexMap;

use super::element::{Element, numbers};
use crate::error::{Error, Origin, Result, require};
use crate::format::import::{Given, Object, Parameter, Report, Spectrum};
use crate::format::sources::find;
use crate::format::{EMPTY_SCENE, Reading};
use crate::limits;
use crate::plugin::{Lines, read_bytes, read_text};

const CLASSES: [&str; 13] = [
    "scene",
    "shape",
    "bsdf",
    "emitter",
    "sensor",
    "film",
    "rfilter",
    "sampler",
    "integrator",
    "texture",
    "medium",
    "volume",
    "phase",
];
const VALUES: &str = "float integer boolean string point vector rgb spectrum transform ref";
const DIRECTIVES: &str = "default include path alias";

/// A scene's objects. The first is the scene itself.
pub struct Document {
    pub objects: Vec<Object>,
    /// The `id` of each object that has one.
    pub ids: HashMap<usize, String>,
    /// Where files are looked for.
    pub folders: Vec<PathBuf>,
}

pub fn parse(path: &Path, reading: &mut Reading, report: &Report) -> Result<Document> {
    let variables =
        reading.overrides.iter().map(|one| (one.key.clone(), one.text.clone())).collect();
    let objects = vec![Object::new("scene", "scene", &Origin::file(path), report)];
    let folders = path.parent().into_iter().map(Path::to_owned).collect();
    let document = Document { objects, ids: HashMap::new(), folders };
    let mut parser = Parser { reading, report, document, variables, declared: HashMap::new() };
    parser.file(path, 0, 0)?;

    let Parser { mut document, declared, .. } = parser;
    for parameter in document.objects.iter_mut().flat_map(|object| &mut object.parameters) {
        if let Given::Reference(id) = &parameter.value {
            let unknown = || Error::unknown("id", id, declared.keys()).at(&parameter.origin);
            parameter.value = Given::Child(*declared.get(id).ok_or_else(unknown)?);
        }
    }
    Ok(document)
}

struct Parser<'a, 'b> {
    reading: &'a mut Reading<'b>,
    report: &'a Report,
    document: Document,
    variables: IndexMap<String, String>,
    declared: HashMap<String, usize>,
}

impl Parser<'_, '_> {
    fn file(&mut self, path: &Path, parent: usize, depth: u64) -> Result<()> {
        self.reading.sources.enter(path)?;
        let bytes = read_bytes(path)?;
        let text = String::from_utf8_lossy(&bytes);
        let lines = Lines::new(&text, path);
        let xml = roxmltree::Document::parse(&text).map_err(|error| {
            let line = match error {
                roxmltree::Error::NoRootNode => return Error::in_file(path, EMPTY_SCENE),
                roxmltree::Error::UnexpectedEndOfStream | roxmltree::Error::UnclosedRootNode => {
                    lines.origin(text.len())
                }
                _ => Origin::file(path).line(error.pos().row),
            };
            line.error(format_args!("this is not valid XML: {error}"))
        })?;
        let root = xml.root_element();
        let version = root.attribute("version").unwrap_or("3");
        require(
            !version.starts_with(['0', '1']),
            format_args!(
                "Mitsuba {version} scenes are not supported: only those of Mitsuba 2 and 3"
            ),
        )
        .map_err(|error| error.at(&lines.origin(root.range().start)))?;
        match root.tag_name().name() {
            "scene" => self.children(root, parent, &lines, depth)?,
            _ => self.child(root, parent, &lines, depth)?,
        }
        self.reading.sources.leave();
        Ok(())
    }

    fn children(
        &mut self,
        node: roxmltree::Node,
        parent: usize,
        lines: &Lines,
        depth: u64,
    ) -> Result<()> {
        elements(node).try_for_each(|child| self.child(child, parent, lines, depth + 1))
    }

    fn child(
        &mut self,
        node: roxmltree::Node,
        parent: usize,
        lines: &Lines,
        depth: u64,
    ) -> Result<()> {
        let origin = lines.origin(node.range().start);
        let mut read = || -> Result<()> {
            limits::NESTING.check(depth)?;
            let element = self.element(node)?;
            if DIRECTIVES.split(' ').any(|tag| tag == element.tag) {
                return self.directive(&element, &origin, parent, depth);
            }
            let class = match element.tag {
                "spectrum" if element.optional("type").is_some() => Some("texture"),
                tag => CLASSES[1..].iter().copied().find(|&class| class == tag),
            };
            let value = match (class, element.tag) {
                (Some(class), _) => {
                    element.allow("type name id version")?;
                    let index = self.document.objects.len();
                    self.document.objects.push(Object::new(
                        class,
                        element.get("type")?,
                        &origin,
                        self.report,
                    ));
                    if let Some(id) = element.optional("id") {
                        self.declare(id, index)?;
                    }
                    self.children(node, index, lines, depth)?;
                    Given::Child(index)
                }
                (_, "transform") => {
                    element.allow("name")?;
                    let mut whole = DMat4::IDENTITY;
                    for step in elements(node) {
                        let matrix = self.element(step).and_then(|step| step.matrix());
                        whole = matrix
                            .map_err(|error| error.at(&lines.origin(step.range().start)))?
                            * whole;
                    }
                    Given::Transform(Box::new(whole))
                }
                (_, tag) => {
                    let value = self.value(&element)?;
                    require(
                        elements(node).next().is_none(),
                        format_args!("<{tag}> cannot hold other elements"),
                    )?;
                    value
                }
            };
            let name = match value {
                Given::Child(_) | Given::Reference(_) => element.optional("name").unwrap_or(""),
                _ => element.get("name")?,
            };
            self.document.objects[parent].parameters.push(Parameter::new(
                name,
                value,
                origin.clone(),
            ));
            Ok(())
        };
        read().map_err(|error| error.at(&origin))
    }

    fn directive(
        &mut self,
        element: &Element,
        origin: &Origin,
        parent: usize,
        depth: u64,
    ) -> Result<()> {
        match element.tag {
            "default" => {
                element.allow("name value")?;
                let (name, value) = (element.get("name")?, element.get("value")?);
                self.variables.entry(name.to_owned()).or_insert_with(|| value.to_owned());
                self.mention(name);
            }
            "include" => {
                element.allow("filename")?;
                self.file(&self.document.find(element.get("filename")?, origin), parent, depth)?;
            }
            "path" => {
                element.allow("value")?;
                let folder = find(element.get("value")?, origin.file.parent());
                self.document.folders.insert(0, folder);
            }
            _ => {
                element.allow("id as")?;
                let id = element.get("id")?;
                let index = self
                    .declared
                    .get(id)
                    .ok_or_else(|| Error::unknown("id", id, self.declared.keys()))?;
                self.declare(element.get("as")?, *index)?;
            }
        }
        Ok(())
    }

    fn declare(&mut self, id: &str, index: usize) -> Result<()> {
        self.document.ids.entry(index).or_insert_with(|| id.to_owned());
        match self.declared.insert(id.to_owned(), index) {
            None => Ok(()),
            Some(first) => Err(Error::new(format!(
                "the id `{id}` is taken already, at {}",
                self.document.objects[first].origin
            ))),
        }
    }

    fn value(&mut self, element: &Element) -> Result<Given> {
        let (allowed, value) = match element.tag {
            "float" => ("name value", Given::Numbers(vec![element.number("value")?].into())),
            "integer" => {
                let number = element.number("value")?;
                require(
                    number.fract() == 0.0,
                    format_args!("expected a whole number, found {number}"),
                )?;
                ("name value", Given::Numbers(vec![number].into()))
            }
            "boolean" => {
                let text = element.get("value")?.trim().to_lowercase();
                let flag = text
                    .parse()
                    .map_err(|_| Error::unknown("boolean", &text, ["true", "false"]))?;
                ("name value", Given::Bool(flag))
            }
            "string" => ("name value", Given::Text(element.get("value")?.to_owned())),
            "point" | "vector" => {
                ("name value x y z", Given::Numbers(element.xyz(0.0)?.to_array().to_vec().into()))
            }
            "rgb" => ("name value", Given::Rgb(element.triple("value")?)),
            "spectrum" => ("name value filename", Given::Spectrum(self.spectrum(element)?)),
            "ref" => ("name id", Given::Reference(element.get("id")?.to_owned())),
            tag => {
                let valid = CLASSES[1..]
                    .iter()
                    .copied()
                    .chain(VALUES.split(' '))
                    .chain(DIRECTIVES.split(' '));
                return Err(Error::unknown("element", tag, valid));
            }
        };
        element.allow(allowed).map(|()| value)
    }

    fn spectrum(&mut self, element: &Element) -> Result<Spectrum> {
        if let Some(name) = element.optional("filename") {
            let file = find(name, self.document.folders.iter().map(PathBuf::as_path));
            let text = read_text(&file)?;
            self.reading.sources.record(&file)?;
            return Spectrum::from_text(&text).map_err(|error| error.at(&Origin::file(file)));
        }
        let text = element.get("value")?;
        match numbers(&text.replace(':', " "))?[..] {
            [value] => Ok(Spectrum::Constant(value)),
            ref pairs if text.contains(':') => Spectrum::from_pairs(pairs),
            _ => Err(Error::new("expected one number, or pairs such as `400:0.1, 700:0.9`")),
        }
    }

    fn element<'a>(&mut self, node: roxmltree::Node<'a, 'a>) -> Result<Element<'a>> {
        let attributes =
            node.attributes().map(|one| Ok((one.name(), self.substitute(one.value())?)));
        Ok(Element { tag: node.tag_name().name(), attributes: attributes.collect::<Result<_>>()? })
    }

    /// Replaces each `$name` by the value of the longest parameter that fits.
    fn substitute<'a>(&mut self, text: &'a str) -> Result<Cow<'a, str>> {
        let Some((start, rest)) = text.split_once('$') else { return Ok(text.into()) };
        let mut result = start.to_owned();
        for piece in rest.split('$') {
            if result.ends_with('\\') {
                result.pop();
                result.extend(["$", piece]);
                continue;
            }
            let fitting = self.variables.iter().filter(|(name, _)| piece.starts_with(*name));
            let Some((name, value)) = fitting.max_by_key(|(name, _)| name.len()) else {
                let name =
                    piece.split(|at: char| !at.is_alphanumeric() && at != '_').next().unwrap_or("");
                let mut error = Error::unknown("parameter", name, self.variables.keys());
                error.message += &format!("; give it a <default>, or use `--set {name}=VALUE`");
                return Err(error);
            };
            self.reading.sources.repeat(value.len() as u64)?;
            result.extend([value, &piece[name.len()..]]);
            self.mention(&name.clone());
        }
        Ok(result.into())
    }

    fn mention(&mut self, parameter: &str) {
        if !self.reading.parameters.iter().any(|known| known == parameter) {
            self.reading.parameters.push(parameter.to_owned());
        }
    }
}

impl Document {
    /// Where the file `name` is: beside the main scene or on its `<path>`, else beside the file that names it.
    pub fn find(&self, name: &str, origin: &Origin) -> PathBuf {
        find(name, self.folders.iter().map(PathBuf::as_path).chain(origin.file.parent()))
    }
}

fn elements<'a>(node: roxmltree::Node<'a, 'a>) -> impl Iterator<Item = roxmltree::Node<'a, 'a>> {
    node.children().filter(roxmltree::Node::is_element)
}
