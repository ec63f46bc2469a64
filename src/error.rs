//! The one error type: a cause, and the place in a user's file that it points to.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// The result of anything that reads a user's input.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Where a value was written: a file (or a command-line option) and, if it has lines, the line.
#[derive(Clone, Debug, PartialEq)]
pub struct Origin {
    /// The file, as the user named it.
    pub file: Arc<Path>,
    /// The line, counted from 1.
    pub line: Option<u32>,
}

impl Origin {
    /// A whole file.
    pub fn file(file: impl AsRef<Path>) -> Self {
        Self { file: file.as_ref().into(), line: None }
    }

    /// One line of the same file.
    pub fn line(&self, line: u32) -> Self {
        Self { file: self.file.clone(), line: Some(line) }
    }

    /// An error that points here.
    pub fn error(&self, message: impl fmt::Display) -> Error {
        Error::new(message).at(self)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}", self.file.display())?;
        self.line.map_or(Ok(()), |line| write!(formatter, ":{line}"))
    }
}

/// A failure, printed as `file:line: cause`.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}{message}", origin.as_ref().map(|origin| format!("{origin}: ")).unwrap_or_default())]
pub struct Error {
    /// The place to fix, if known.
    pub origin: Option<Origin>,
    /// The cause.
    pub message: String,
}

impl Error {
    /// An error with no place yet. Whoever reads the enclosing value supplies one.
    pub fn new(message: impl fmt::Display) -> Self {
        Self { origin: None, message: message.to_string() }
    }

    /// An error about a whole file.
    pub fn in_file(file: impl AsRef<Path>, message: impl fmt::Display) -> Self {
        Origin::file(file).error(message)
    }

    /// A name that is not among the valid ones, with the nearest of them.
    pub fn unknown<S: AsRef<str>>(
        what: &str,
        name: &str,
        valid: impl IntoIterator<Item = S>,
    ) -> Self {
        let valid: Vec<String> = valid.into_iter().map(|name| name.as_ref().to_owned()).collect();
        let likeness =
            |other: &String| strsim::jaro_winkler(&name.to_lowercase(), &other.to_lowercase());
        let Some(nearest) = valid.iter().rev().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
        else {
            return Self::new(format!("unknown {what} `{name}`: there is none to choose from"));
        };
        let choices = match valid.len() {
            2..=24 => format!(" (valid: {})", valid.join(", ")),
            _ => String::new(),
        };
        Self::new(format!("unknown {what} `{name}`: did you mean `{nearest}`?{choices}"))
    }

    /// Points the error at `origin`, unless it already names a more exact place.
    pub fn at(mut self, origin: &Origin) -> Self {
        self.origin.get_or_insert_with(|| origin.clone());
        self
    }
}

/// Fails with `message` unless `condition` holds.
pub fn require(condition: bool, message: impl fmt::Display) -> Result<()> {
    condition.ok_or_else(|| Error::new(message))
}
