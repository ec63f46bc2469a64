//! Runs a pbrt file's directives, and gathers each entity with the graphics state that it was made in.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use glam::{DMat4, DVec3};
use indexmap::IndexMap;

use super::tokens::{Token, Tokens};
use crate::error::{Error, Origin, Result, require};
use crate::format::import::{Given, Object, Parameter, Report};
use crate::format::sources::find;
use crate::format::{EMPTY_SCENE, Reading};
use crate::limits;
use crate::plugin::{Transform, read_unpacked};

const SETTINGS: [&str; 6] =
    ["Camera", "Film", "Sampler", "PixelFilter", "Integrator", "Accelerator"];
const OTHERS: &str = "Shape LightSource AreaLightSource Material MakeNamedMaterial NamedMaterial Texture \
    MakeNamedMedium MediumInterface AttributeBegin AttributeEnd Attribute ObjectBegin ObjectEnd ObjectInstance \
    ReverseOrientation WorldBegin Include Import Option ColorSpace Identity Translate Scale Rotate LookAt \
    Transform ConcatTransform CoordinateSystem CoordSysTransform TransformTimes ActiveTransform";

/// A name, and the line that used it.
pub type Name = (Rc<str>, Origin);

#[derive(Clone, Default)]
pub struct State {
    pub to_world: DMat4,
    pub reversed: bool,
    pub material: Option<Name>,
    pub emitter: Option<Rc<Object>>,
    /// Inside and outside.
    pub media: [Option<Name>; 2],
    /// The parameters that `Attribute` has set, by target, newest first.
    defaults: Rc<Vec<(String, Rc<Parameter>)>>,
    /// Whether transforms apply only to the end of the exposure.
    at_end: bool,
}

pub struct Entity {
    pub object: Object,
    pub state: State,
}

/// The kinds of thing that have names.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Family {
    Material,
    Medium,
    FloatTexture,
    SpectrumTexture,
}

#[derive(Default)]
pub struct World {
    /// The camera, the film and the like, by directive.
    pub settings: HashMap<&'static str, Entity>,
    pub definitions: HashMap<Family, IndexMap<Rc<str>, Entity>>,
    pub lights: Vec<Entity>,
    pub shapes: Vec<Entity>,
    pub objects: IndexMap<Rc<str>, Vec<Entity>>,
    pub instances: Vec<(Name, DMat4)>,
    /// Every parameter of an `Attribute`.
    pub attributes: Vec<Rc<Parameter>>,
}

pub fn run(path: &Path, reading: &mut Reading, report: &Report) -> Result<World> {
    let mut machine = Machine {
        reading,
        report,
        main: path,
        world: World::default(),
        state: State::default(),
        saved: Vec::new(),
        systems: HashMap::new(),
        object: None,
        in_world: false,
        is_empty: true,
    };
    machine.file(path)?;
    if machine.is_empty {
        return Err(Error::in_file(path, EMPTY_SCENE));
    }
    match machine.saved.pop() {
        Some((_, (opener, origin))) => {
            Err(origin.error(format_args!("this `{opener}Begin` has no `{opener}End`")))
        }
        None => Ok(machine.world),
    }
}

struct Machine<'a, 'b> {
    reading: &'a mut Reading<'b>,
    report: &'a Report,
    main: &'a Path,
    world: World,
    state: State,
    /// Each with the block that saved it.
    saved: Vec<(State, Name)>,
    systems: HashMap<String, DMat4>,
    /// The object that shapes are being added to.
    object: Option<usize>,
    in_world: bool,
    /// Whether there has been no directive but includes.
    is_empty: bool,
}

impl Machine<'_, '_> {
    fn file(&mut self, path: &Path) -> Result<()> {
        self.reading.sources.enter(path)?;
        let bytes = read_unpacked(path)?;
        let text = String::from_utf8_lossy(&bytes);
        let mut tokens = Tokens::new(&text, Origin::file(path));
        loop {
            let done = tokens.next().and_then(|token| match token {
                Token::End => Ok(true),
                Token::Word(word) => self.directive(word, &mut tokens).map(|()| false),
                other => Err(other.unexpected("a directive")),
            });
            if done.map_err(|error| error.at(&tokens.origin()))? {
                self.reading.sources.leave();
                return Ok(());
            }
        }
    }

    fn directive(&mut self, word: &str, tokens: &mut Tokens) -> Result<()> {
        self.is_empty &= matches!(word, "Include" | "Import");
        let origin = tokens.origin();
        let name = |name: &str| (Rc::from(name), origin.clone());
        if let Some(setting) = SETTINGS.into_iter().find(|&setting| setting == word) {
            require(!self.in_world, format_args!("`{word}` must come before `WorldBegin`"))?;
            let entity = self.entity(setting, tokens.quoted()?, &origin, tokens)?;
            if word == "Camera" {
                self.systems.insert("camera".into(), self.state.to_world.inverse());
            }
            self.world.settings.insert(setting, entity);
            return Ok(());
        }
        match word {
            "Shape" | "LightSource" | "ObjectInstance" if !self.in_world => {
                return Err(Error::new(format!("`{word}` must come after `WorldBegin`")));
            }
            "WorldBegin" => {
                (self.in_world, self.state.to_world, self.state.at_end) =
                    (true, DMat4::IDENTITY, false);
                self.systems.insert("world".into(), DMat4::IDENTITY);
            }
            "WorldEnd" => {
                return Err(Error::new(
                    "`WorldEnd` marks a pbrt-v3 scene: convert it with `pbrt --upgrade`",
                ));
            }
            "Shape" => {
                let shape = self.entity("Shape", tokens.quoted()?, &origin, tokens)?;
                let shapes =
                    self.object.map_or(&mut self.world.shapes, |at| &mut self.world.objects[at]);
                shapes.push(shape);
                limits::SHAPES.check(shapes.len() as u64)?;
            }
            "LightSource" => self.world.lights.push(self.entity(
                "LightSource",
                tokens.quoted()?,
                &origin,
                tokens,
            )?),
            "AreaLightSource" => {
                self.state.emitter = Some(
                    self.entity("AreaLightSource", tokens.quoted()?, &origin, tokens)?
                        .object
                        .into(),
                );
            }
            "Material" => {
                // No name in a file can hold a quote.
                let hidden = format!(
                    "\"{}",
                    self.world.definitions.get(&Family::Material).map_or(0, IndexMap::len)
                );
                self.define(
                    Family::Material,
                    &hidden,
                    self.entity("Material", tokens.quoted()?, &origin, tokens)?,
                )?;
                self.state.material = Some(name(&hidden));
            }
            "NamedMaterial" => self.state.material = Some(name(tokens.quoted()?)),
            "MakeNamedMaterial" | "MakeNamedMedium" => {
                let (family, class) = if word == "MakeNamedMedium" {
                    (Family::Medium, "Medium")
                } else {
                    (Family::Material, "Material")
                };
                let (name, mut entity) =
                    (tokens.quoted()?, self.entity(class, "", &origin, tokens)?);
                let kind = entity.object.text("type");
                entity.object.kind =
                    kind.ok_or_else(|| origin.error("\"string type\" is missing"))?.to_owned();
                self.define(family, name, entity)?;
            }
            "Texture" => {
                let (name, family) = (
                    tokens.quoted()?,
                    match tokens.quoted()? {
                        "float" => Family::FloatTexture,
                        "spectrum" | "color" => Family::SpectrumTexture,
                        other => {
                            return Err(Error::unknown(
                                "kind of texture",
                                other,
                                ["float", "spectrum"],
                            ));
                        }
                    },
                );
                self.define(
                    family,
                    name,
                    self.entity("Texture", tokens.quoted()?, &origin, tokens)?,
                )?;
            }
            "MediumInterface" => {
                let inside = tokens.quoted()?;
                let sides = [inside, tokens.optional_quoted()?.unwrap_or(inside)];
                self.state.media = sides.map(|side| (!side.is_empty()).then(|| name(side)));
            }
            "ReverseOrientation" => self.state.reversed ^= true,
            "AttributeBegin" | "TransformBegin" | "ObjectBegin" => {
                limits::BLOCKS.check(self.saved.len() as u64 + 1)?;
                self.saved.push((self.state.clone(), name(word.trim_end_matches("Begin"))));
                if word == "ObjectBegin" {
                    require(self.object.is_none(), "an object cannot be defined inside another")?;
                    let name = tokens.quoted()?;
                    let (index, earlier) = self.world.objects.insert_full(name.into(), Vec::new());
                    require(
                        earlier.is_none(),
                        format_args!("the object `{name}` is defined twice"),
                    )?;
                    self.object = Some(index);
                }
            }
            "AttributeEnd" | "TransformEnd" | "ObjectEnd" => {
                let block = word.trim_end_matches("End");
                let saved = self.saved.pop().filter(|(_, (opener, _))| **opener == *block);
                self.state = saved
                    .ok_or_else(|| Error::new(format!("this `{word}` has no `{block}Begin`")))?
                    .0;
                self.object = self.object.filter(|_| block != "Object");
            }
            "ObjectInstance" => {
                require(self.object.is_none(), "an instance cannot be inside an object")?;
                self.world.instances.push((name(tokens.quoted()?), self.state.to_world));
                limits::SHAPES.check(self.world.instances.len() as u64)?;
            }
            "Attribute" => {
                let (target, valid) =
                    (tokens.quoted()?, ["shape", "light", "material", "medium", "texture"]);
                if !valid.iter().any(|valid| valid.eq_ignore_ascii_case(target)) {
                    return Err(Error::unknown("attribute target", target, valid));
                }
                let mut defaults: Vec<_> = tokens
                    .parameters()?
                    .into_iter()
                    .map(|one| (target.to_owned(), Rc::new(one)))
                    .collect();
                self.world.attributes.extend(defaults.iter().map(|(_, one)| one.clone()));
                let kept = |(old, one): &&(String, Rc<Parameter>)| {
                    old != target || defaults.iter().all(|(_, new)| new.name != one.name)
                };
                let older: Vec<_> = self.state.defaults.iter().filter(kept).cloned().collect();
                defaults.extend(older);
                self.state.defaults = defaults.into();
            }
            "Include" | "Import" => {
                let file = find(
                    tokens.quoted()?,
                    self.main.parent().into_iter().chain(origin.file.parent()),
                );
                let before = self.state.clone();
                self.file(&file)?;
                if word == "Import" {
                    self.state = before;
                }
            }
            // The other options choose how pbrt computes, not what.
            "Option" => {
                let changes_the_image = |option: &Parameter| {
                    ["forcediffuse", "disablepixeljitter"].contains(&option.name.as_str())
                        && !matches!(option.value, Given::Bool(false))
                };
                for option in tokens.parameters()?.into_iter().filter(changes_the_image) {
                    self.report.lacks(
                        &origin,
                        format_args!("the option `{}`", option.name),
                        "ignored it",
                    );
                }
            }
            "ColorSpace" => match tokens.quoted()? {
                "srgb" => {}
                space => self.report.lacks(
                    &origin,
                    format_args!("the colour space `{space}`"),
                    "read its colours as sRGB",
                ),
            },
            _ => self.transform(word, tokens)?,
        }
        Ok(())
    }

    fn transform(&mut self, word: &str, tokens: &mut Tokens) -> Result<()> {
        let mut discarded = self.state.to_world;
        let current = if self.state.at_end { &mut discarded } else { &mut self.state.to_world };
        match word {
            "Identity" => *current = DMat4::IDENTITY,
            "Translate" => *current *= DMat4::from_translation(tokens.numbers()?.into()),
            "Scale" => *current *= DMat4::from_scale(tokens.numbers()?.into()),
            "Rotate" => {
                let [degrees, x, y, z] = tokens.numbers()?;
                let axis = DVec3::new(x, y, z)
                    .try_normalize()
                    .ok_or_else(|| Error::new("the axis has length 0"))?;
                *current *= DMat4::from_axis_angle(axis, degrees.to_radians());
            }
            "LookAt" => {
                let numbers = tokens.numbers::<9>()?;
                let [from, to, up] = [0, 3, 6].map(|at| DVec3::from_slice(&numbers[at..]));
                *current *= DMat4::from(Transform::look_at(from, to, up)?.0.inverse());
            }
            "Transform" => *current = DMat4::from_cols_array(&tokens.numbers()?),
            "ConcatTransform" => *current *= DMat4::from_cols_array(&tokens.numbers()?),
            "CoordinateSystem" => drop(self.systems.insert(tokens.quoted()?.to_owned(), *current)),
            "CoordSysTransform" => {
                let name = tokens.quoted()?;
                let unknown = || Error::unknown("coordinate system", name, self.systems.keys());
                *current = *self.systems.get(name).ok_or_else(unknown)?;
            }
            "TransformTimes" => drop(tokens.numbers::<2>()?),
            "ActiveTransform" => {
                let Token::Word(time @ ("All" | "StartTime" | "EndTime")) = tokens.next()? else {
                    return Err(Error::new("expected `All`, `StartTime` or `EndTime`"));
                };
                if time != "All" {
                    self.report.lacks(&tokens.origin(), "motion", "kept things where they start");
                }
                self.state.at_end = time == "EndTime";
            }
            _ => {
                return Err(Error::unknown(
                    "directive",
                    word,
                    SETTINGS.into_iter().chain(OTHERS.split_whitespace()),
                ));
            }
        }
        Ok(())
    }

    fn entity(
        &self,
        class: &'static str,
        kind: &str,
        origin: &Origin,
        tokens: &mut Tokens,
    ) -> Result<Entity> {
        let mut object = Object::new(class, kind, origin, self.report);
        object.parameters = tokens.parameters()?;
        let target = if class.ends_with("LightSource") { "light" } else { class };
        let defaults =
            self.state.defaults.iter().filter(|(given, _)| given.eq_ignore_ascii_case(target));
        object.inherited = defaults.map(|(_, default)| default.clone()).collect();
        Ok(Entity { object, state: self.state.clone() })
    }

    fn define(&mut self, family: Family, name: &str, entity: Entity) -> Result<()> {
        let origin = entity.object.origin.clone();
        match self.world.definitions.entry(family).or_default().insert(name.into(), entity) {
            Some(first) => Err(origin
                .error(format_args!("`{name}` is defined already, at {}", first.object.origin))),
            None => Ok(()),
        }
    }
}
