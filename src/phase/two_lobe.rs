//! Two Henyey-Greenstein lobes (Kattawar 1975).

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{HenyeyGreenstein, MeanCosine, Phase};
use crate::Result;
use crate::plugin::{Case, Claim, Fraction, Plugin};

/// A blend of two Henyey-Greenstein lobes, usually one forward and one backward.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TwoLobe {
    /// The mean cosine of each lobe.
    g: [MeanCosine; 2],
    /// The share of the second.
    amount: Fraction,
}

impl Default for TwoLobe {
    fn default() -> Self {
        Self { g: [0.8, -0.5].map(MeanCosine), amount: Fraction(0.25) }
    }
}

impl Phase for TwoLobe {
    fn eval(&self, cosine: f32) -> f32 {
        let [first, second] = self.g.map(|g| HenyeyGreenstein { g }.eval(cosine));
        first * (1.0 - self.amount.0) + second * self.amount.0
    }

    fn sample(&self, uniform: f32) -> f32 {
        let ([first, second], amount) = (self.g.map(|g| HenyeyGreenstein { g }), self.amount.0);
        if uniform < amount {
            second.sample(uniform / amount)
        } else {
            first.sample((uniform - amount) / (1.0 - amount))
        }
    }
}

impl Plugin for TwoLobe {
    type Kind = dyn Phase;
    const NAME: &'static str = "two-lobe";

    fn build(self) -> Result<Arc<dyn Phase>> {
        Ok(Arc::new(self))
    }

    fn cases() -> Vec<Case> {
        vec![
            Case::new("", &[Claim::MeanCosine(0.475)]),
            Case::new("g = [0.3, -0.9], amount = 1", &[Claim::MeanCosine(-0.9)]),
            Case::new("amount = 0", &[Claim::MeanCosine(0.8)]),
        ]
    }
}
