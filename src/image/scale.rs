//! False colour for maps.

use serde::Serialize;

use super::Map;
use super::map::each_pixel;

/// How a map's values become colours. Both palettes read alike to colour-blind eyes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Scale {
    /// The value at the first colour.
    pub low: f32,
    /// The value at the last.
    pub high: f32,
    /// Whether equal ratios, not equal steps, are equally far apart.
    pub logarithmic: bool,
}

impl Scale {
    /// Equal steps from `low` to `high`. A range below 0 is blue there, and red above.
    pub fn linear(low: f32, high: f32) -> Self {
        Self { low, high, logarithmic: false }
    }

    /// Four powers of ten, of which the last holds all but the worst 1% of every map.
    pub fn decades<'a>(maps: impl IntoIterator<Item = &'a Map>) -> Self {
        let top = |map: &Map| {
            let mut values = map.values.clone();
            let rank = values.len() * 99 / 100;
            *values.select_nth_unstable_by(rank, f32::total_cmp).1
        };
        let top = maps.into_iter().map(top).fold(1e-12, f32::max).min(1e30);
        let power = top.log10().ceil() as i32;
        Self { low: 10f32.powi(power - 4), high: 10f32.powi(power), logarithmic: true }
    }

    /// Where `value` falls among the 256 colours.
    pub fn level(&self, value: f32) -> u8 {
        let share = if self.logarithmic {
            (value / self.low).ln() / (self.high / self.low).ln()
        } else {
            (value - self.low) / (self.high - self.low)
        };
        (share * 255.0).round() as u8
    }

    /// The sRGB colour of a level.
    pub fn color(&self, level: u8) -> [u8; 3] {
        let gradient = if self.low < 0.0 { colorous::RED_BLUE } else { colorous::MAGMA };
        let level = if self.low < 0.0 { 255 - level } else { level };
        gradient.eval_rational(level.into(), 256).into_array()
    }

    /// The sRGB colour of each of `map`'s pixels.
    pub fn paint(&self, map: &Map) -> Vec<[u8; 3]> {
        let palette: Vec<_> = (0..=255).map(|level| self.color(level)).collect();
        each_pixel(map.values.len(), |index| palette[usize::from(self.level(map.values[index]))])
    }
}
