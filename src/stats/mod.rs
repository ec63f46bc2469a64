//! Estimates and how far to trust them.

mod digits;
mod estimate;
mod fit;
mod jackknife;
mod moments;
mod shot_noise;
mod significance;

pub use digits::significant;
pub use estimate::{Estimate, Interval};
pub use fit::slope;
pub use jackknife::{Subset, jackknife};
pub use moments::Moments;
pub use shot_noise::{PowerSums, ShotNoise};
pub use significance::{Bin, ChiSquare, holm, uniformity};
