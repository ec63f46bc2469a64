//! Image-based lighting.

use std::sync::Arc;

use glam::{Mat3A, Vec2};
use schemars::JsonSchema;
use serde::Deserialize;

use super::layout::Layout;
use super::{Found, Light, LightKernel, LightPoint, Reach, Receiver, Source, sample_by_kernel};
use crate::error::{Result, require};
use crate::image::{Encoding, Image, Interpolation, Picture, Wrap};
use crate::math::Spectrum;
use crate::math::simd::{Float, Vector};
use crate::plugin::{Case, Color, Plugin, Transform};
use crate::sampler::Piecewise2d;

/// A latitude-longitude map of the sky, sampled in proportion to its brightness. Its top is +y, its
/// middle +z, and its left edge -z, from where it runs towards +x.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Environment {
    /// The map.
    image: Picture,
    /// Multiplies the radiance.
    #[serde(default = "white")]
    scale: Color,
    /// Turns or mirrors it.
    #[serde(default)]
    transform: Transform,
    /// How pixels are blended.
    #[serde(default)]
    interpolation: Interpolation,
    /// How directions are laid out on the map.
    #[serde(default)]
    layout: Layout,
}

fn white() -> Color {
    Color::grey(1.0)
}

struct Map {
    image: Image,
    scale: Spectrum,
    interpolation: Interpolation,
    layout: Layout,
}

impl Map {
    #[inline(always)]
    fn get_radiance<F: Float>(&self, [u, v]: [F; 2]) -> Spectrum<F> {
        let span = self.layout.rows(self.image.height) as f32 / self.image.height as f32;
        let across = if self.layout == Layout::EqualArea { Wrap::Clamp } else { Wrap::Repeat };
        self.image.lookup_lanes(
            [u, v * span + 0.5 * (1.0 - span)],
            self.interpolation,
            [across, Wrap::Clamp],
        ) * Spectrum::from_fn(|_| self.scale)
    }

    /// The mean of the map over each pixel, times the pixel's solid angle.
    fn brightness(&self) -> Piecewise2d {
        let (columns, rows) = (self.image.width, self.layout.rows(self.image.height));
        Piecewise2d::new(columns, rows, |x, y| {
            let map_point = |within: [f32; 2]| {
                (Vec2::new(x as f32, y as f32) + Vec2::from(within))
                    / Vec2::new(columns as f32, rows as f32)
            };
            // A linear blend's mean over a quarter of a pixel is its value in the middle of that quarter.
            let quarters = [[0.25, 0.25], [0.75, 0.25], [0.25, 0.75], [0.75, 0.75]];
            let sum: Spectrum = quarters
                .into_iter()
                .map(|quarter| self.get_radiance(map_point(quarter).to_array()))
                .sum();
            0.25 * sum.mean() * self.layout.to_direction(map_point([0.5; 2]).to_array()).1
        })
    }
}

struct Sky {
    map: Map,
    to_world: Mat3A,
    to_map: Mat3A,
    brightness: Piecewise2d,
}

/// The density per steradian, from that per unit of the map's area and the layout's `stretch`.
#[inline(always)]
fn to_solid_angle_density<F: Float>(density: F, stretch: F) -> F {
    density / stretch.max(1e-11)
}

impl LightKernel for Sky {
    #[inline(always)]
    fn sample_lanes<F: Float>(
        &self,
        _receiver: &Receiver<F>,
        [x, y]: [F; 2],
        mask: F::Mask,
    ) -> LightPoint<F> {
        let [u, v, density] = F::gather(mask, |lane| {
            let point = self.brightness.sample(Vec2::new(x.lane(lane), y.lane(lane)));
            [point.x, point.y, self.brightness.density(point)]
        });
        let (local, stretch) = self.map.layout.to_direction([u, v]);
        LightPoint::distant(
            local.transform_vector(&self.to_world),
            self.map.get_radiance([u, v]),
            to_solid_angle_density(density, stretch),
        )
    }
}

impl Light for Sky {
    fn reach(&self) -> Reach {
        Reach::Distant { irradiance: 0.25 * self.brightness.mean() }
    }

    sample_by_kernel!();

    fn find(&self, _receiver: &Receiver, ray: &Found) -> (Spectrum, f32) {
        let (map_point, stretch) = self.map.layout.map_point(self.to_map * ray.direction);
        (
            self.map.get_radiance(map_point.to_array()),
            to_solid_angle_density(self.brightness.density(map_point), stretch),
        )
    }

    fn source(&self, square: Vec2) -> Option<Source> {
        self.sample(&Receiver::ORIGIN, square).map(Source::Distant)
    }
}

impl Plugin for Environment {
    type Kind = dyn Light;
    const NAME: &'static str = "environment";

    fn build(self) -> Result<Arc<dyn Light>> {
        let image = self.image.load(Encoding::Color)?;
        let axes = self.transform.0.matrix3;
        let to_world = Mat3A::from((axes / axes.x_axis.length()).as_mat3());
        let to_map = to_world.transpose();
        require(
            (to_map * to_world).abs_diff_eq(Mat3A::IDENTITY, 1e-2),
            "an environment's transform can turn and mirror it, but not stretch it",
        )?;
        // Matrices in files are often rounded to a few digits.
        let to_world = to_world * (Mat3A::IDENTITY * 1.5 - to_map * to_world * 0.5);
        let map = Map {
            image,
            scale: self.scale.0.into(),
            interpolation: self.interpolation,
            layout: self.layout,
        };
        Ok(Arc::new(Sky {
            brightness: map.brightness(),
            map,
            to_world,
            to_map: to_world.transpose(),
        }))
    }

    fn cases() -> Vec<Case> {
        let image = "image = [[0, 1, 0, 0], [[1, 2, 9], 0.1, 0, 30], [0.2, 0, 0, 0]]";
        vec![
            Case::new(
                format!("{image}, transform = {{ rotate = {{ axis = [1, 2, 3], degrees = 40 }} }}"),
                &[],
            ),
            Case::new(format!("{image}, interpolation = 'nearest'"), &[]),
            Case::new(format!("{image}, layout = 'pole-to-pole'"), &[]),
            Case::new(format!("{image}, layout = 'equal-area'"), &[]),
        ]
    }
}
