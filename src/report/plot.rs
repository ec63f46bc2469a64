//! Line plots with interval bands, as SVG.

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, ValueFormatter};
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::{FONT, printable, shorten};
use crate::error::{Error, Result};
use crate::stats::{Interval, significant};

/// Okabe and Ito's seven colours, which colour-blind eyes tell apart, and then 13 others that differ
/// from them in hue or lightness.
const PALETTE: [u32; 20] = [
    0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x333333, 0x7b3fbf, 0x8c5a2b,
    0x7cb518, 0xd7193c, 0x1b2a80, 0x8f979e, 0x00c2b8, 0x882255, 0x0b5d1e, 0xf032e6, 0x8a8000,
    0xff8f7a, 0x9d8df1,
];
/// Markers repeat with this period. It is coprime to the palette's, so 140 series differ in one or the other.
const MARKER_COUNT: usize = 7;
const INK: RGBColor = RGBColor(0x16, 0x22, 0x2e);
/// Plotters rounds to whole units, so plots are large and are shown small.
const WIDTH: u32 = 1200;
const HEIGHT: u32 = 760;
const LEGEND_ROW: u32 = 40;

fn get_series_rgb(style: usize) -> RGBColor {
    let [_, red, green, blue] = PALETTE[style % PALETTE.len()].to_be_bytes();
    RGBColor(red, green, blue)
}

/// The CSS colour of the series with this style.
pub fn series_color(style: usize) -> String {
    format!("#{:06x}", PALETTE[style % PALETTE.len()])
}

/// The polygon of the marker with this style, around `(x, y)`.
fn build_marker(style: usize, (x, y): (i32, i32)) -> Vec<(i32, i32)> {
    // The number of vertices, their alternating radii, and the angle of the first in turns.
    const SHAPES: [(usize, [f64; 2], f64); MARKER_COUNT] = [
        (12, [8.5; 2], 0.0),
        (4, [10.0; 2], 0.125),
        (3, [12.0; 2], 0.0),
        (4, [11.0; 2], 0.0),
        (3, [12.0; 2], 0.5),
        (10, [13.0, 5.5], 0.0),
        (8, [14.0, 4.5], 0.125),
    ];
    let (vertex_count, radii, first_angle) = SHAPES[style % MARKER_COUNT];
    let get_vertex = |index: usize| {
        let angle = std::f64::consts::TAU * (first_angle + index as f64 / vertex_count as f64);
        let [right, up] =
            [angle.sin(), angle.cos()].map(|it| (it * radii[index % 2]).round() as i32);
        (x + right, y - up)
    };
    (0..vertex_count).map(get_vertex).collect()
}

/// An axis, whose range is fitted to the data.
#[derive(Clone, Debug)]
pub struct Axis {
    /// What it measures.
    pub label: String,
    /// Whether it is logarithmic. Points that are not positive are then left out.
    pub logarithmic: bool,
}

/// One line.
#[derive(Clone, Debug)]
pub struct Series {
    /// Its name in the legend.
    pub label: String,
    /// Picks its colour and marker.
    pub style: usize,
    /// Whether it is dashed.
    pub dashed: bool,
    /// Its points from left to right. Known intervals make a band.
    pub points: Vec<(f64, Interval)>,
}

/// Lines on shared axes, with a legend below.
#[derive(Clone, Debug)]
pub struct Plot {
    /// The horizontal axis.
    pub x: Axis,
    /// The vertical axis.
    pub y: Axis,
    /// The lines.
    pub series: Vec<Series>,
}

/// An axis in the coordinates that are drawn: for a logarithmic one, powers of ten.
struct Ruler {
    range: std::ops::Range<f64>,
    logarithmic: bool,
}

impl Axis {
    fn place(&self, value: f64) -> f64 {
        if self.logarithmic { value.log10() } else { value }
    }

    fn ruler(&self, places: impl Iterator<Item = f64> + Clone) -> Ruler {
        let (low, high) = (
            places.clone().reduce(f64::min).unwrap_or(0.0),
            places.reduce(f64::max).unwrap_or(1.0),
        );
        let least = if self.logarithmic {
            0.8
        } else if high > low {
            0.0
        } else {
            high.abs().max(1.0)
        };
        let margin = (0.06 * (high - low)).max((least - (high - low)) / 2.0);
        Ruler { range: low - margin..high + margin, logarithmic: self.logarithmic }
    }
}

impl Ranged for Ruler {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, place: &f64, (first, last): (i32, i32)) -> i32 {
        let share = (place - self.range.start) / (self.range.end - self.range.start);
        first + (f64::from(last - first) * share).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if !self.logarithmic {
            return plotters::coord::types::RangedCoordf64::from(self.range()).key_points(hint);
        }
        let span = self.range.end - self.range.start;
        let steps: &[f64] = if span < 2.6 { &[1.0, 2.0, 5.0] } else { &[1.0] };
        let powers = (self.range.start.floor() as i32..=self.range.end as i32)
            .step_by(1 + span as usize / 9);
        let places =
            powers.flat_map(|power| steps.iter().map(move |step| f64::from(power) + step.log10()));
        places.filter(|place| self.range.contains(place) && hint.max_num_points() > 0).collect()
    }

    fn range(&self) -> std::ops::Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Ruler {
    fn format_ext(&self, place: &f64) -> String {
        if self.logarithmic {
            significant(10f64.powf(*place), 1)
        } else {
            format!("{}", *place as f32)
        }
    }
}

impl Plot {
    /// The plot as an SVG document.
    pub fn to_svg(&self) -> Result<String> {
        let mut svg = String::new();
        self.draw(&mut svg).map_err(|error| Error::new(format!("cannot draw a plot: {error}")))?;
        Ok(svg)
    }

    fn draw(&self, svg: &mut String) -> Result<(), Box<dyn std::error::Error>> {
        let place = |&(x, y): &(f64, Interval)| (self.x.place(x), y.map(|y| self.y.place(y)));
        let visible = |(x, y): &(f64, Interval)| x.is_finite() && y.value.is_finite();
        let lines: Vec<Vec<_>> = self
            .series
            .iter()
            .map(|series| series.points.iter().map(place).filter(visible).collect())
            .collect();
        let x = self.x.ruler(lines.iter().flatten().map(|(x, _)| *x));
        let y = self.y.ruler(lines.iter().flatten().map(|(_, y)| y.value));
        let (bottom, top) = (y.range.start, y.range.end);

        let longest =
            self.series.iter().map(|series| series.label.chars().count()).max().unwrap_or(0);
        let columns = (WIDTH as usize / (110 + 15 * longest)).clamp(1, 4);
        let rows = self.series.len().div_ceil(columns) as u32;
        let root = SVGBackend::with_string(svg, (WIDTH, HEIGHT + LEGEND_ROW * rows + 16))
            .into_drawing_area();
        root.fill(&WHITE)?;
        let (upper, legend) = root.split_vertically(HEIGHT);
        let text = |size: u32| (FONT, size).into_font().color(&INK);
        let mut chart = ChartBuilder::on(&upper)
            .margin(14)
            .margin_right(36)
            .x_label_area_size(86)
            .y_label_area_size(140)
            .build_cartesian_2d(x, y)?;
        (chart.configure_mesh())
            .x_desc(printable(&self.x.label))
            .y_desc(printable(&self.y.label))
            .x_labels(7)
            .y_labels(7)
            .max_light_lines(0)
            .set_all_tick_mark_size(8)
            .bold_line_style(RGBColor(0xe4, 0xe9, 0xee).stroke_width(2))
            .axis_style(RGBColor(0x8a, 0x98, 0xa5).stroke_width(2))
            .label_style(text(29))
            .axis_desc_style(text(32))
            .draw()?;

        // Many overlapping bands would hide the lines.
        let band_opacity = (1.4 / self.series.len() as f64).clamp(0.05, 0.18);
        for (index, (series, line)) in self.series.iter().zip(&lines).enumerate() {
            let color = get_series_rgb(series.style);
            let known = || line.iter().filter(|(_, y)| !y.high.is_nan());
            let upper = known().map(|(x, y)| (*x, y.high.min(top)));
            let band: Vec<_> =
                upper.chain(known().rev().map(|(x, y)| (*x, y.low.max(bottom)))).collect();
            chart.draw_series([Polygon::new(band, color.mix(band_opacity))])?;

            let left = 40 + (index % columns) as i32 * (WIDTH as i32 - 40) / columns as i32;
            let middle = ((index / columns) as u32 * LEGEND_ROW + LEGEND_ROW / 2) as i32;
            let points: Vec<_> =
                line.iter().map(|(x, y)| chart.backend_coord(&(*x, y.value))).collect();
            let key = [left, left + 60].map(|x| (x, middle + HEIGHT as i32));
            for path in [&points[..], &key] {
                if series.dashed {
                    root.draw(&DashedPathElement::new(
                        path.to_vec(),
                        13,
                        9,
                        color.stroke_width(4),
                    ))?;
                } else {
                    root.draw(&PathElement::new(path, color.stroke_width(4)))?;
                }
            }
            for &center in points.iter().chain(&[(left + 30, key[0].1)]) {
                root.draw(&Polygon::new(build_marker(series.style, center), color.filled()))?;
            }
            let style = text(30).pos(Pos::new(HPos::Left, VPos::Center));
            legend.draw_text(&shorten(&series.label, 72), &style, (left + 74, middle))?;
        }
        Ok(root.present()?)
    }
}
