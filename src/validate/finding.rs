//! What validation returns: plain data.

use std::fmt;

use crate::stats::Interval;

/// A kind of check, from the cheapest to the costliest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)] // `question` describes each.
pub enum Check {
    ChiSquare,
    Weight,
    Density,
    Reciprocity,
    Normalisation,
    Albedo,
    MeanCosine,
    Range,
    Continuity,
    Derivative,
    Mean,
    Furnace,
    Trap,
    Invariance,
    Footprint,
    Tail,
    Agreement,
    Slope,
    Exact,
}

impl Check {
    /// Its name in filters and reports.
    pub fn name(self) -> &'static str {
        self.describe().0
    }

    /// What it asks of a model.
    pub fn question(self) -> &'static str {
        self.describe().1
    }

    /// Where to look for the cause of a failure.
    pub fn advice(self) -> &'static str {
        match self {
            Self::ChiSquare => {
                "make the stated density match the sampling routine, its Jacobian and lobe probabilities included"
            }
            Self::Weight => {
                "return the value times the cosine over the density as the sample's weight"
            }
            Self::Density => {
                "return the same density from `sample` and `eval`, and that of the swapped directions as the reverse density"
            }
            Self::Reciprocity => {
                "make the value symmetric in the two directions, or drop `Claim::Reciprocal`"
            }
            Self::Normalisation => {
                "check the normalisation constant, and that the value includes the cosine"
            }
            Self::Albedo => "look for energy that is lost or gained, or correct the claimed albedo",
            Self::MeanCosine => {
                "check the sign and scale of the asymmetry parameter, or correct the claim"
            }
            Self::Range => "clamp the texture, or correct `Claim::Range`",
            Self::Continuity => {
                "look at the boundaries of lattice cells and tiles, or drop `Claim::Continuous`"
            }
            Self::Derivative => {
                "look for quantised values or detail finer than single precision, or drop `Claim::Differentiable`"
            }
            Self::Mean => "check the texture's offset and scale, or correct `Claim::Mean`",
            Self::Furnace => {
                "look for MIS weights that do not sum to 1, Russian roulette without its weight, or a depth limit"
            }
            Self::Trap | Self::Exact => {
                "look for light that is counted twice or not at all. If the estimator cannot sample a class of paths, list it in `Promise::misses`"
            }
            Self::Footprint => {
                "keep the camera ray that the render loop draws from the filter, and splat through `Stage::sight`, which applies the filter and the aspect ratio"
            }
            Self::Tail => {
                "bound the product of sampling weights along a path, for example by defensive sampling or by Russian roulette on the true throughput"
            }
            Self::Agreement => {
                "render the scene with `layers = true` to find the path depth and technique that differ"
            }
            Self::Slope => {
                "look for bias or correlated samples, or state the real rate with `Claim::Slope`"
            }
            Self::Invariance => {
                "draw every random number from the context's stream, and save all learnt state in `Estimator::save`"
            }
        }
    }

    fn describe(self) -> (&'static str, &'static str) {
        match self {
            Self::ChiSquare => ("chi-square", "Do the samples follow the stated density?"),
            Self::Weight => ("weight", "Is a sample's weight what its value and density give?"),
            Self::Density => ("density", "Do the stated densities agree, forward and reverse?"),
            Self::Reciprocity => ("reciprocity", "Does light go both ways alike, but for η²?"),
            Self::Normalisation => {
                ("normalisation", "Does the value integrate to what is sampled?")
            }
            Self::Albedo => ("albedo", "Is the albedo as claimed, and at most 1?"),
            Self::MeanCosine => ("mean-cosine", "Is the mean cosine as claimed?"),
            Self::Range => ("range", "Are the values finite, and within the claimed range?"),
            Self::Continuity => ("continuity", "Is the texture free of jumps, as claimed?"),
            Self::Derivative => ("derivative", "Does a bump map follow the texture's gradient?"),
            Self::Mean => ("mean", "Is the texture's mean as claimed?"),
            Self::Footprint => ("footprint", "Is each pixel the integral under a wide filter?"),
            Self::Tail => ("tail", "Does the variance settle?"),
            Self::Furnace => ("furnace", "In uniform light, is energy neither gained nor lost?"),
            Self::Exact => ("exact", "Does it give the known answer?"),
            Self::Trap => ("trap", "Does it avoid a known way of going wrong?"),
            Self::Agreement => ("agreement", "Does it agree with other estimators in every pixel?"),
            Self::Slope => ("slope", "Does the error fall as fast as claimed?"),
            Self::Invariance => ("invariance", "Do threads, pauses and shards change nothing?"),
        }
    }
}

/// A check that cannot find a relative error of this size is inconclusive.
pub const CONCLUSIVE_RESOLUTION: f64 = 0.05;

/// How a check came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// No error was found, and one of [`CONCLUSIVE_RESOLUTION`] would have been.
    Passed,
    /// No error was found, but the check was too noisy to find one of [`CONCLUSIVE_RESOLUTION`].
    Inconclusive,
    /// An error was found.
    Failed,
    /// The model declares that the check does not apply to it.
    Waived,
}

/// What one check saw.
#[derive(Clone, Debug)]
pub struct Evidence {
    /// The chance that a correct model does as badly.
    pub p_value: f64,
    /// Whether that is uniform for a correct model. Tolerances and minima over several values raise it.
    pub calibrated: bool,
    /// Whether a small p-value would only have called for a repeat, since the run did not allow for a vanishing bias.
    pub is_provisional: bool,
    /// Whether only a part of the case's light was asked for, since the estimator misses the rest.
    pub partial: bool,
    /// The right value.
    pub expected: f64,
    /// The value found.
    pub observed: f64,
    /// The smallest error that the check finds nine times in ten, as a share of the right value or of 0.1 if that is more.
    pub resolution: f64,
    /// The part of the resolution that no number of samples removes: the allowance for rounding, tables and quadrature.
    pub tolerance: f64,
    /// The counted work of an estimator's renders, over that of a usual quick check.
    pub work: f64,
    /// What the values are of, or why there are none.
    pub detail: String,
    /// More values, to plot.
    pub curve: Option<Curve>,
}

/// Observed and expected values over one variable.
#[derive(Clone, Debug)]
pub struct Curve {
    /// What the variable is.
    pub variable: &'static str,
    /// What the values are.
    pub quantity: &'static str,
    /// The variable, the expected value, and the observed one with its 95% interval.
    pub points: Vec<(f64, f64, Interval)>,
}

/// One check of one model.
#[derive(Clone, Debug)]
pub struct Finding {
    /// A filter that picks this check alone.
    pub id: String,
    /// The model's family.
    pub kind: &'static str,
    /// The model's `type`.
    pub model: &'static str,
    /// Its parameters.
    pub parameters: String,
    /// The kind of check.
    pub check: Check,
    /// The scene or direction.
    pub case: String,
    /// How it came out.
    pub verdict: Verdict,
    /// What it saw. After a repeat, the values are the repeat's and the p-value is that of both.
    pub evidence: Evidence,
    /// Whether the model could not even be built, or panicked.
    pub crashed: bool,
    /// The resolution that a thorough run aims at.
    pub goal: Option<f64>,
    /// The time that it took, on one thread.
    pub seconds: f64,
    /// The arguments of `frazil` that repeat it.
    pub repeat: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { kind, model, parameters, check, case, evidence, repeat, .. } = self;
        let Evidence { p_value, expected, observed, detail, .. } = evidence;
        writeln!(formatter, "{} of {kind} `{model}` {{ {parameters} }}: {case}", check.name())?;
        if expected.is_nan() {
            writeln!(formatter, "  {detail}")?;
        } else {
            let values = format_args!("expected {expected:.6}, observed {observed:.6}");
            writeln!(formatter, "  {detail}: {values} (p = {p_value:.1e})")?;
        }
        if self.verdict == Verdict::Failed && !self.crashed {
            writeln!(formatter, "  to fix it, {}", check.advice())?;
        }
        write!(formatter, "  repeat with: frazil {repeat}")
    }
}

/// The outcome of a run.
#[derive(Clone, Debug)]
pub struct Validation {
    /// Every check that was asked for.
    pub findings: Vec<Finding>,
}

impl Validation {
    /// The findings with this verdict.
    pub fn with(&self, verdict: Verdict) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.verdict == verdict)
    }

    /// The findings that measured something and found no error, conclusively or not.
    pub fn list_error_free_findings(&self) -> impl Iterator<Item = &Finding> {
        self.with(Verdict::Passed).chain(self.with(Verdict::Inconclusive))
    }

    /// The p-values that are uniform if the models are right.
    pub fn calibrated_p_values(&self) -> Vec<f64> {
        let evidence = self.findings.iter().map(|finding| &finding.evidence);
        evidence.filter(|evidence| evidence.calibrated).map(|evidence| evidence.p_value).collect()
    }
}
