//! Templates, and the look that every page shares.

use base64::prelude::{BASE64_STANDARD, Engine};
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use serde::Serialize;

use crate::error::{Error, Result};

/// Fills in a Jinja `template` of HTML or SVG, escaping every value.
///
/// A page starts with `{% extends "page.html" %}`, needs a `title`, and has the blocks `body` and
/// `script`. It works offline, and its policy stops it loading anything.
/// `{% from "table.html" import table %}` gives `table(...)`, which shows a sortable [`Table`](super::Table).
pub fn render(template: &str, context: impl Serialize) -> Result<String> {
    let shared = [
        ("page.html", include_str!("page.html")),
        ("table.html", include_str!("table.html")),
        ("style.css", include_str!("style.css")),
        ("sort.js", include_str!("sort.js")),
    ];
    let mut environment = Environment::new();
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.add_global("version", env!("CARGO_PKG_VERSION"));
    (shared.into_iter().try_for_each(|(name, text)| environment.add_template(name, text)))
        .and_then(|()| environment.render_str(template, Serde(context)))
        .map_err(|error| Error::new(format!("cannot make the report: {error:#}")))
}

/// A URL that holds `bytes` of this media type.
pub fn data_url(media_type: &str, bytes: &[u8]) -> String {
    format!("data:{media_type};base64,{}", BASE64_STANDARD.encode(bytes))
}
