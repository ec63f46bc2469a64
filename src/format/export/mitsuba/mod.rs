//! A scene as Mitsuba 3 XML. Any key that no rule here takes is reported, so nothing is lost silently.

mod element;
mod material;
mod medium;
mod shape;
mod texture;
mod view;

use std::collections::HashMap;

use glam::DVec3;
use serde::de::DeserializeOwned;

use super::SideFiles;
use crate::error::{Origin, Result};
use crate::format::Lacking;
use crate::format::import::Report;
use crate::plugin::{Color, FilePath, Kind, Loader, Node, Registry, Table};
use crate::scene::Scene;
use element::Element;

pub fn write(
    root: &Node,
    scene: &Scene,
    registry: &Registry,
    side_files: &mut SideFiles,
    lacking: Lacking,
) -> Result<(String, Vec<String>)> {
    let loader = Loader::with_sections(registry, root.as_table().cloned().unwrap_or_default());
    let mut writer = Writer {
        root,
        scene,
        loader,
        side_files,
        report: Report::default(),
        opened: 0,
        pictures: HashMap::new(),
    };
    let clear = scene.media.is_empty() && !scene.has_passable_shapes;
    let depth = scene.max_depth.checked_add(1).map_or(-1, i64::from);
    let integrator = Element::plugin("integrator", if clear { "path" } else { "volpath" }).set(
        "integer",
        "max_depth",
        depth,
    );
    let xml = (Element::new("scene").attribute("version", "3.0.0").with([integrator]))
        .with(writer.media()?)
        .with([writer.sensor()?])
        .with(writer.lights()?)
        .with(writer.shapes()?);
    Ok((xml.to_string(), writer.report.conclude(lacking)?))
}

struct Writer<'a> {
    root: &'a Node,
    scene: &'a Scene,
    loader: Loader,
    side_files: &'a mut SideFiles,
    report: Report,
    /// Models opened so far. Named ones are written out at each use.
    opened: u64,
    /// The files of the images that have been written, by what they were made from.
    pictures: HashMap<String, String>,
}

/// A model's table, from which keys are taken as they are written.
struct Keys {
    kind: String,
    table: Table,
    origin: Origin,
    report: Report,
}

impl Writer<'_> {
    /// The table of a model, given in any of the ways that a scene allows.
    fn open<K: Kind + ?Sized>(&mut self, node: &Node) -> Result<Keys> {
        let mut node = node;
        self.opened += 1;
        crate::limits::SHAPES.check(self.opened / 4)?;
        while let Some((_, definition)) =
            K::SECTION.and_then(|section| self.loader.named(section, node))
        {
            node = definition;
        }
        let kind = node.get("type").unwrap_or(node).as_text().or(K::DEFAULT).unwrap_or_default();
        Ok(self.keys(kind, node))
    }

    fn keys(&self, kind: &str, node: &Node) -> Keys {
        let mut table = node.as_table().cloned().unwrap_or_default();
        table.shift_remove("type");
        Keys {
            kind: kind.to_owned(),
            table,
            origin: node.origin.clone(),
            report: self.report.clone(),
        }
    }

    /// The key `name` of the top level, or an empty table.
    fn top(&self, name: &str) -> Node {
        self.root.get(name).cloned().unwrap_or_else(|| Node::table([], &self.root.origin))
    }

    fn file(&self, name: &Node) -> Result<String> {
        Ok(self.side_files.name_of(&FilePath::resolve(name)?))
    }
}

impl Keys {
    fn node(&mut self, key: &str) -> Option<Node> {
        self.table.shift_remove(key)
    }

    fn optional<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>> {
        self.node(key).map(|node| node.read()).transpose()
    }

    fn take<T: DeserializeOwned>(&mut self, key: &str, default: T) -> Result<T> {
        Ok(self.optional(key)?.unwrap_or(default))
    }

    fn word(&mut self, key: &str, default: &str) -> Result<String> {
        self.take(key, default.to_owned())
    }

    fn color(&mut self, key: &str, default: f32) -> Result<DVec3> {
        Ok(self.take(key, Color::grey(default))?.0.to_array().map(f64::from).into())
    }

    /// A colour of which Mitsuba takes only greys.
    fn grey(&mut self, key: &str) -> Result<f64> {
        let color = self.color(key, 1.0)?;
        if color != DVec3::splat(color.x) {
            self.lacks(&format!("a coloured `{key}`"), "used its green");
        }
        Ok(color.y)
    }

    fn lacks(&self, feature: &str, instead: &str) {
        self.report.unusable(
            &self.origin,
            format_args!("Mitsuba has no counterpart of {feature} in `{}`", self.kind),
            instead,
        );
    }

    /// Reports the whole model.
    fn unknown(&mut self, instead: &str) {
        self.report.unusable(
            &self.origin,
            format_args!("Mitsuba has no counterpart of `{}`", self.kind),
            instead,
        );
        self.table.clear();
    }
}

impl Drop for Keys {
    fn drop(&mut self) {
        self.table.keys().for_each(|key| self.lacks(&format!("`{key}`"), "ignored it"));
    }
}
