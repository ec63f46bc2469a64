//! SVG to PDF.

use svg2pdf::usvg::{Options, Tree};

use crate::error::{Error, Result};

/// A one-page vector PDF of `svg`. The font is built in and embedded, as publishers ask.
pub fn to_pdf(svg: &str) -> Result<Vec<u8>> {
    let failed = |error: &dyn std::fmt::Display| Error::new(format!("cannot make a PDF: {error}"));
    let mut options = Options::default();
    let font = svg2pdf::usvg::fontdb::Source::Binary(std::sync::Arc::new(dejavu::sans::regular()));
    options.fontdb_mut().load_font_source(font);
    let tree = Tree::from_str(svg, &options).map_err(|error| failed(&error))?;
    svg2pdf::to_pdf(&tree, Default::default(), Default::default()).map_err(|error| failed(&error))
}
