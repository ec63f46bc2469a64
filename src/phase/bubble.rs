//! Scattering by air bubbles in ice.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Phase;
use super::tabulated::Bins;
use crate::error::{Origin, Result};
use crate::plugin::{Case, Claim, Loader, Plugin};

/// Round air bubbles in ice of index 1.31, by ray optics with all orders of reflection, in bins of 2 degrees. It
/// leaves out the diffraction peak, so it goes with a scattering efficiency of 1. Its mean cosine is 0.712.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bubble {}

impl Plugin for Bubble {
    type Kind = dyn Phase;
    const NAME: &'static str = "bubble";

    fn build(self) -> Result<Arc<dyn Phase>> {
        let file = Origin::file("bubble.csv");
        let read = || Bins::from_csv(include_bytes!("bubble.csv"), "phase", &file).map(Arc::new);
        Ok(Loader::current().shared(Self::NAME, read)?)
    }

    fn cases() -> Vec<Case> {
        // Ray optics gives 0.7118; spreading each bin evenly takes 0.00015 off.
        vec![Case::new("", &[Claim::MeanCosine(0.71165)])]
    }
}
