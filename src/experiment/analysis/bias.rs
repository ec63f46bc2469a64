//! Whether an estimator differs from the reference, and what may be concluded from that.
//!
//! An unbiased render is too dark until it has sampled its rare paths, and its sample variance does not
//! show that. So a significant difference establishes bias only if the darker of the two images is
//! known to sample the paths that the brighter one does.

use super::RankStatus;
use super::reference_model::{ReferenceModel, Sampling};
use super::score::Figures;
use crate::experiment::record::Claim;

/// The confidence of the test for an estimator that makes no claim to bias.
const CONFIDENCE: f64 = 0.999;
/// That for one that declares a class of paths which it cannot sample.
const INCOMPLETE_CONFIDENCE: f64 = 0.95;
/// A squared bias under this fraction of the error is negligible.
const SQUARED_BIAS_TOLERANCE: f64 = 0.05;
/// So is a relative difference in mean luminance under this.
const BRIGHTNESS_TOLERANCE: f64 = 0.01;
/// The same where the reference is consistent, so that the bias of its photon kernel can explain more.
const CONSISTENT_REFERENCE_TOLERANCE: f64 = 0.05;
/// The same where the estimator is consistent. Its radius can be far larger than a reference's.
const CONSISTENT_ESTIMATOR_TOLERANCE: f64 = 0.1;

/// What the comparison with the reference shows about one estimator.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Classification {
    Status(RankStatus),
    /// It finds more light than the reference, and either of the two may be wrong.
    ContradictsReference,
}

/// A difference from the reference that is significant under the sample variances.
#[derive(Clone, Copy)]
struct Discrepancy {
    is_brighter: bool,
    /// Whether it stays significant with allowances for skewness and for fireflies that were not sampled.
    is_robust: bool,
}

/// The settings of the test for one estimator.
struct BiasTest<'a> {
    figures: Figures<'a>,
    confidence: f64,
    brightness_tolerance: f64,
    /// False where the blur of a photon kernel would count as a squared bias.
    tests_squared_bias: bool,
}

impl<'a> BiasTest<'a> {
    /// The test of an estimator that claims no bias, against an unbiased reference.
    fn new(figures: Figures<'a>) -> Self {
        Self {
            figures,
            confidence: CONFIDENCE,
            brightness_tolerance: BRIGHTNESS_TOLERANCE,
            tests_squared_bias: true,
        }
    }

    /// The variance of the mean of the repeats over that of the reference, if both have the same variance
    /// a sample. That is a lower bound where the reference has only camera paths, and unknown otherwise.
    fn get_variance_ratio(&self) -> f64 {
        let figures = &self.figures;
        let repeat_count = if figures.has_identical_repeats() { 1 } else { figures.all().total };
        match figures.reference.sampling {
            Sampling::LightPaths => 0.0,
            _ => figures.get_sample_ratio() / repeat_count as f64,
        }
    }

    fn test_brightness(&self) -> Option<Discrepancy> {
        let Self { figures: Figures { quality, region, .. }, confidence, .. } = *self;
        let brightness = self.figures.estimate_brightness();
        let is_brighter = brightness.value > 1.0;
        let excess = (brightness.value - 1.0).abs()
            - self.brightness_tolerance
            - quality.luminance_bias / quality.luminance;
        let reference_variance = quality.luminance_noise.variance / quality.luminance.powi(2);
        let reference_jump = quality.luminance_noise.get_jump_margin(confidence);
        let (unseen_variance, jump) = if is_brighter {
            (0.0, reference_jump)
        } else {
            let ratio = self.get_variance_ratio();
            let own_jump = region.luminance_noise.get_jump_margin(confidence);
            (ratio * reference_variance, own_jump.max(ratio.sqrt() * reference_jump))
        };
        let margin = brightness.widened(reference_variance).margin(confidence);
        let robust_margin =
            brightness.widened(reference_variance + unseen_variance).margin(confidence).max(margin)
                + jump / quality.luminance;
        (excess > margin).then_some(Discrepancy { is_brighter, is_robust: excess > robust_margin })
    }

    fn test_squared_bias(&self) -> Option<Discrepancy> {
        let Self { figures, confidence, .. } = *self;
        let uncertainty = figures.noise().reference;
        let squared_bias = figures.estimate_squared_bias().widened(uncertainty.noise.variance);
        let error = figures.error(figures.all());
        let excess = squared_bias.value
            - squared_bias.margin(confidence)
            - SQUARED_BIAS_TOLERANCE * error
            - figures.quality.squared_bias.unwrap_or(0.0);
        let is_brighter = figures.region.signed_squared_bias > 0.0;
        let mut allowance =
            uncertainty.noise.get_jump_margin(confidence) + 2.0 * uncertainty.weight_bias;
        if !is_brighter || figures.has_identical_repeats() {
            // Fireflies with an expected count λ are all missed with probability exp(-λ), and the squared
            // deficit is then at most λ times the variance that they give to the mean of the repeats.
            let max_count = -(1.0 - confidence).ln();
            let seen_variance = (error - squared_bias.value) / figures.all().total as f64;
            let variance = figures.quality.noise * self.get_variance_ratio();
            allowance += max_count * (variance - seen_variance).max(0.0);
        }
        (self.tests_squared_bias && excess > 0.0)
            .then_some(Discrepancy { is_brighter, is_robust: excess > allowance })
    }

    /// The stronger result of the two tests. The brightness decides between equals.
    fn find_discrepancy(&self) -> Option<Discrepancy> {
        let results = [self.test_squared_bias(), self.test_brightness()];
        results.into_iter().flatten().max_by_key(|discrepancy| discrepancy.is_robust)
    }
}

/// The discrepancy of an estimator, by the test that suits its claim and the reference's.
fn find_discrepancy(figures: Figures, is_whole_image: bool) -> Option<Discrepancy> {
    let Figures { entry, reference, .. } = figures;
    let test = BiasTest::new(figures);
    let test_brightness_only = |brightness_tolerance| {
        BiasTest { brightness_tolerance, tests_squared_bias: false, ..test }.find_discrepancy()
    };
    // Another renderer that ignores its seed repeats its noise, which cannot be told from bias.
    let whole_image = Figures { region: &figures.measured.regions[0], ..figures };
    if entry.claim == Claim::External && whole_image.has_identical_repeats() {
        return None;
    }
    let is_darker = |discrepancy: &Discrepancy| !discrepancy.is_brighter;
    if entry.claim == Claim::Incomplete
        && let Some(deficit) = (BiasTest { confidence: INCOMPLETE_CONFIDENCE, ..test })
            .find_discrepancy()
            .filter(is_darker)
    {
        return Some(deficit);
    }
    match (entry.claim, reference.claim) {
        (Claim::External, Claim::Consistent) => {
            test_brightness_only(CONSISTENT_REFERENCE_TOLERANCE)
        }
        _ if entry.other_scene.is_some() => test.find_discrepancy(),
        (_, Claim::Biased) => None,
        // A photon kernel moves light between regions, but conserves it over the image.
        (Claim::Consistent, _) => {
            test_brightness_only(CONSISTENT_ESTIMATOR_TOLERANCE).filter(|it| {
                it.is_brighter
                    && is_whole_image
                    && (reference.sampling != Sampling::LightPaths
                        || reference.claim == Claim::Incomplete)
            })
        }
        (_, Claim::Consistent) => test_brightness_only(CONSISTENT_REFERENCE_TOLERANCE),
        _ => test.find_discrepancy(),
    }
}

/// The cause of a `discrepancy`, as far as it can be attributed.
fn attribute_discrepancy(figures: Figures, discrepancy: Discrepancy) -> Classification {
    use Classification::{ContradictsReference, Status};
    let Figures { entry, measured, reference, .. } = figures;
    let Discrepancy { is_brighter, is_robust } = discrepancy;
    let is_external = entry.claim == Claim::External;
    let is_other_scene = entry.other_scene.is_some() && !is_external;
    if is_brighter {
        let reference_covers_paths = reference.claim == Claim::Unbiased
            && reference.is_automatic()
            && entry.claim != Claim::Consistent
            && (reference.sampling == Sampling::LightPaths || !measured.traces_light_paths());
        let expects_bias = is_other_scene || is_external && reference.claim != Claim::Incomplete;
        return match (expects_bias, is_robust) {
            (true, true) => Status(RankStatus::Biased),
            (true, false) => Status(RankStatus::Doubtful),
            (false, true) if reference_covers_paths => Status(RankStatus::Biased),
            (false, _) => ContradictsReference,
        };
    }
    let covers_reference_paths = reference.sampling == Sampling::PathTracing
        && !measured.traces_light_paths()
        && measured.jobs[0].work.get("shadow_rays") != Some(&0);
    let is_black = figures.estimate_brightness().value == 0.0;
    let is_biased = if is_other_scene {
        is_robust
    } else if entry.claim == Claim::Incomplete {
        // It declares that it misses light, so only its own fireflies give a reason for doubt.
        !is_black && (is_robust || !figures.has_fireflies())
    } else {
        !is_black && is_robust && covers_reference_paths
    };
    Status(if is_biased {
        RankStatus::Biased
    } else if !is_robust && figures.predict_missed_error().is_some() {
        // The reference shows the fireflies that explain the deficit.
        RankStatus::Converging
    } else {
        RankStatus::TooDark
    })
}

/// Whether the reference holds all of the light that matters. An incomplete one does if it traces light
/// paths, and one of the `estimators` that sees all light finds no more than it does.
pub fn is_reference_complete(reference: &ReferenceModel, estimators: &[Figures]) -> bool {
    let confirms_reference = |&figures: &Figures| {
        let discrepancy = BiasTest::new(figures).find_discrepancy();
        matches!(figures.entry.claim, Claim::Unbiased | Claim::Consistent)
            && figures.entry.other_scene.is_none()
            && discrepancy.is_none_or(|discrepancy| !discrepancy.is_brighter)
    };
    match reference.claim {
        Claim::Unbiased | Claim::Consistent => true,
        Claim::Incomplete => {
            reference.sampling == Sampling::LightPaths && estimators.iter().any(confirms_reference)
        }
        Claim::Biased | Claim::External => false,
    }
}

/// Classifies one estimator in one region, given a reference that shows no defect by itself.
pub fn classify_estimator(
    figures: Figures,
    is_whole_image: bool,
    is_reference_complete: bool,
) -> Classification {
    use Classification::Status;
    let entry = figures.entry;
    if entry.non_finite > 0 {
        return Status(RankStatus::Broken);
    }
    let can_measure_missing_light = figures.all().total > 1 && is_reference_complete;
    let classification = if entry.claim == Claim::Biased || !entry.shortcuts.is_empty() {
        Status(RankStatus::Biased)
    } else if let Some(discrepancy) = find_discrepancy(figures, is_whole_image) {
        attribute_discrepancy(figures, discrepancy)
    } else if entry.claim == Claim::Incomplete && !can_measure_missing_light {
        Status(RankStatus::Doubtful)
    } else {
        Status(RankStatus::Converging)
    };
    match classification {
        Status(RankStatus::Converging | RankStatus::Doubtful) if !figures.is_resolved() => {
            Status(RankStatus::Unresolved)
        }
        _ => classification,
    }
}
