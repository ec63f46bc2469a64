//! A sum that threads add to in any order, with the same result.

use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};

const UNIT: f32 = (1 << 22) as f32;
/// A larger term counts as this, so that millions of them fit.
const LARGEST: f32 = (1 << 18) as f32;

/// A sum of terms that are not negative, in fixed point.
#[derive(Default, Serialize, Deserialize)]
pub struct Sum(AtomicU64);

impl Clone for Sum {
    fn clone(&self) -> Self {
        Self(self.0.load(Ordering::Relaxed).into())
    }
}

impl Sum {
    #[inline]
    pub fn add(&self, term: f32) {
        if term > 0.0 {
            self.0.fetch_add((term.min(LARGEST) * UNIT + 0.5) as u64, Ordering::Relaxed);
        }
    }

    pub fn get(&self) -> f32 {
        self.0.load(Ordering::Relaxed) as f32 / UNIT
    }
}
