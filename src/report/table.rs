//! One table, in every format.

use serde::Serialize;

use super::printable;
use crate::error::{Error, Result};
use crate::stats::{Interval, significant};

/// Headings and rows of equal length.
#[derive(Clone, Debug, Serialize)]
pub struct Table {
    /// The columns' names.
    pub headings: Vec<String>,
    /// The rows.
    pub rows: Vec<Vec<Cell>>,
}

/// One cell. Only a page shows its decorations.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Cell {
    /// What it says.
    pub text: String,
    /// Its interval, in smaller print.
    pub range: Option<String>,
    /// Whether it is set flush right.
    pub number: bool,
    /// What it sorts by.
    pub value: Option<f64>,
    /// A CSS colour to show before it.
    pub swatch: Option<String>,
    /// A share from 0 to 1 to show as a bar.
    pub bar: Option<f64>,
    /// Sets it as a badge: `good`, `caution` or `bad`.
    pub badge: Option<&'static str>,
}

impl Cell {
    /// Plain text.
    pub fn text(text: impl AsRef<str>) -> Self {
        Self { text: printable(text.as_ref()), ..Self::default() }
    }

    /// A number to so many significant `digits`, or a dash for NaN.
    pub fn number(value: f64, digits: usize) -> Self {
        let text = if value.is_nan() { "-".to_owned() } else { significant(value, digits) };
        Self { text, number: true, value: value.is_finite().then_some(value), ..Self::default() }
    }

    /// A number with its interval, if it has one.
    pub fn interval(Interval { value, low, high }: Interval, digits: usize) -> Self {
        let known = low.is_finite() && high.is_finite() && low < high;
        let range =
            known.then(|| format!("{} to {}", significant(low, digits), significant(high, digits)));
        Self { range, ..Self::number(value, digits) }
    }

    fn to_latex(&self) -> String {
        let number = |text: &str| latex(text).replace('-', "$-$");
        let text = if self.number { number(&self.text) } else { latex(&self.text) };
        let Some(range) = self.range.as_deref().map(number) else { return text };
        format!(
            r"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{text}\\[-0.6ex]{{\tiny {range}}}\end{{tabular}}"
        )
    }

    fn in_full(&self) -> String {
        self.range.as_ref().map_or(self.text.clone(), |range| format!("{} ({range})", self.text))
    }
}

impl Table {
    fn is_number(&self, column: usize) -> bool {
        self.rows.iter().any(|row| row[column].number)
    }

    /// The headings and then each row, with `heading` and `cell` making the text.
    fn lines(
        &self,
        heading: impl Fn(&str) -> String,
        cell: impl Fn(&Cell) -> String,
    ) -> Vec<Vec<String>> {
        let headings = self.headings.iter().map(|text| heading(text)).collect();
        std::iter::once(headings)
            .chain(self.rows.iter().map(|row| row.iter().map(&cell).collect()))
            .collect()
    }

    /// Aligned columns for a terminal, without intervals.
    pub fn to_text(&self) -> String {
        let lines = self.lines(printable, |cell| cell.text.clone());
        let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
        let columns: Vec<_> = (0..self.headings.len())
            .map(|column| (width(column).unwrap_or(0), self.is_number(column)))
            .collect();
        let pad = |(text, &(width, is_number)): (&String, &(usize, bool))| {
            if is_number { format!("{text:>width$}") } else { format!("{text:<width$}") }
        };
        let line =
            |line: &Vec<String>| line.iter().zip(&columns).map(pad).collect::<Vec<_>>().join("  ");
        lines.iter().map(line).collect::<Vec<_>>().join("\n")
    }

    /// A Markdown table.
    pub fn to_markdown(&self) -> String {
        let mut lines =
            self.lines(
                markdown,
                |cell| if cell.number { cell.in_full() } else { markdown(&cell.text) },
            );
        let rule = |column| if self.is_number(column) { "---:" } else { "---" }.to_owned();
        lines.insert(1, (0..self.headings.len()).map(rule).collect());
        lines.iter().map(|line| format!("| {} |\n", line.join(" | "))).collect()
    }

    /// A LaTeX `tabular`, with each interval under its value. It needs the package `booktabs`.
    pub fn to_latex(&self) -> String {
        let mut lines =
            self.lines(latex, Cell::to_latex).into_iter().map(|line| line.join(" & ") + " \\\\\n");
        let columns: String = (0..self.headings.len())
            .map(|column| if self.is_number(column) { 'r' } else { 'l' })
            .collect();
        let (head, body): (_, String) = (lines.next().unwrap_or_default(), lines.collect());
        format!(
            "\\begin{{tabular}}{{{columns}}}\n\\toprule\n{head}\\midrule\n{body}\\bottomrule\n\\end{{tabular}}\n"
        )
    }
}

/// `text` as Markdown that shows just that.
pub fn markdown(text: &str) -> String {
    let escape = |letter: char| match letter {
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' => format!("\\{letter}"),
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '&' => "&amp;".to_owned(),
        _ => letter.to_string(),
    };
    printable(text).chars().map(escape).collect()
}

/// `text` as LaTeX, in braces so that the row before cannot take a leading `[` or `*` as its own.
fn latex(text: &str) -> String {
    let escape = |letter: char| match letter {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{letter}"),
        '\\' => "\\textbackslash{}".to_owned(),
        '^' => "\\textasciicircum{}".to_owned(),
        '~' => "\\textasciitilde{}".to_owned(),
        '<' => "\\textless{}".to_owned(),
        '>' => "\\textgreater{}".to_owned(),
        '|' => "\\textbar{}".to_owned(),
        _ => letter.to_string(),
    };
    format!("{{{}}}", printable(text).chars().map(escape).collect::<String>())
}

/// A CSV file of rows that are JSON objects with the same keys. Text that a spreadsheet would run as a
/// formula gets a leading apostrophe, and null is an empty field.
pub fn csv(rows: &[serde_json::Map<String, serde_json::Value>]) -> Result<Vec<u8>> {
    use serde_json::Value;
    let field = |value: &Value| match value {
        Value::Null => String::new(),
        Value::String(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => {
            format!("'{text}")
        }
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    rows.first().map_or(Ok(()), |row| writer.write_record(row.keys())).map_err(Error::new)?;
    rows.iter()
        .try_for_each(|row| writer.write_record(row.values().map(field)))
        .map_err(Error::new)?;
    writer.into_inner().map_err(Error::new)
}
