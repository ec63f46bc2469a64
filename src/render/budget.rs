//! How much to render.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// A number of samples a pixel, written `256spp`, or a time, written `5s`, `3400ms` or `2min`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Budget {
    /// Passes, each one sample a pixel on average.
    Samples(u32),
    /// Everything that the estimator does. It ends on the whole pass nearest to the time.
    Time(Duration),
}

impl FromStr for Budget {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let budget = match text.trim().strip_suffix("spp") {
            Some(samples) => {
                samples.trim().parse().ok().filter(|&samples| samples > 0).map(Self::Samples)
            }
            None => {
                humantime::parse_duration(text).ok().filter(|time| !time.is_zero()).map(Self::Time)
            }
        };
        budget.ok_or_else(|| {
            Error::new(format!(
                "expected a budget above 0, such as 256spp, 5s, 3400ms or 2min, found `{text}`"
            ))
        })
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Samples(samples) => write!(formatter, "{samples}spp"),
            Self::Time(time) => humantime::format_duration(*time).fmt(formatter),
        }
    }
}

impl TryFrom<String> for Budget {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Budget> for String {
    fn from(budget: Budget) -> Self {
        budget.to_string()
    }
}
