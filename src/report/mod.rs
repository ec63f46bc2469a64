//! Plain data to pages, plots and tables. Whatever a user named stays text in every format.

pub mod experiment;
mod page;
mod pdf;
mod plot;
mod table;
pub mod validation;

pub use page::{data_url, render};
pub use pdf::to_pdf;
pub use plot::{Axis, Plot, Series, series_color};
pub use table::{Cell, Table, csv, markdown};

/// The typeface of figures. PDFs embed the first, and the next has much the same widths.
const FONT: &str = "DejaVu Sans, Verdana, sans-serif";

/// `text` on one line, without the control characters that XML forbids and terminals obey.
pub fn printable(text: &str) -> String {
    text.replace(
        |letter: char| letter.is_control() || ('\u{fffe}'..='\u{ffff}').contains(&letter),
        " ",
    )
}

/// `text`, cut in the middle if it has over `most` characters. Names of a sweep differ at their ends.
fn shorten(text: &str, most: usize) -> String {
    let letters: Vec<char> = printable(text).chars().collect();
    if letters.len() <= most {
        return letters.iter().collect();
    }
    letters[..most / 3]
        .iter()
        .chain(&['…'])
        .chain(&letters[letters.len() + most / 3 + 1 - most..])
        .collect()
}

/// A short piece of a file name that recalls `text`, and means nothing special to any shell or system.
pub fn slug(text: &str) -> String {
    let words =
        text.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_lowercase().chars().take(48).collect()
}
