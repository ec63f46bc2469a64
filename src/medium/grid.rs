//! A medium given on a grid.

use std::ops::ControlFlow;
use std::sync::Arc;

use glam::{UVec3, Vec3A};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::voxels::{VoxelSource, Voxels};
use super::{Majorants, Medium, Span, Uniform};
use crate::error::{Result, require};
use crate::geometry::{Bounds, Ray};
use crate::limits;
use crate::math::Spectrum;
use crate::math::simd::Float;
use crate::phase::Phase;
use crate::plugin::{Case, Claim, Color, Model, Plugin, with_node};

/// Smoke or cloud. `sigma_t` and `albedo` are each a colour or a grid: a table with `file` (Mitsuba's `.vol`) or
/// `size` and `values`, a `transform` that places its cube from 0 to 1, and `interpolation`. Outside the cube of
/// `sigma_t` the medium is empty.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Grid {
    /// Extinction per unit of length. By default 1.
    sigma_t: Field,
    /// The fraction of the extinction that is scattering. By default 0.75.
    albedo: Field,
    /// Multiplies the extinction, and can tint it.
    scale: Color,
    /// How it scatters.
    phase: Model<dyn Phase>,
}

impl Default for Grid {
    fn default() -> Self {
        Self {
            sigma_t: Field::Constant(Color::grey(1.0)),
            albedo: Field::Constant(Color::grey(0.75)),
            scale: Color::grey(1.0),
            phase: Model::named("isotropic"),
        }
    }
}

impl Grid {
    /// The grid whose extinction is `density` times `scale`.
    pub(super) fn of(
        density: Voxels,
        scale: Color,
        albedo: Color,
        phase: Model<dyn Phase>,
    ) -> Self {
        Self {
            sigma_t: Field::Varying(Box::new(density)),
            albedo: Field::Constant(albedo),
            scale,
            phase,
        }
    }
}

#[derive(JsonSchema)]
#[serde(untagged)]
enum Field {
    Constant(Color),
    Varying(#[schemars(with = "VoxelSource")] Box<Voxels>),
}

const UNIT_CUBE: Bounds = Bounds { min: Vec3A::ZERO, max: Vec3A::ONE };

impl Field {
    #[inline(always)]
    fn at<F: Float>(&self, position: F::Vector) -> Spectrum<F> {
        match self {
            Self::Constant(color) => Spectrum::from_fn(|_| color.0.into()),
            Self::Varying(voxels) => voxels.at(position),
        }
    }

    fn get_max(&self) -> Spectrum {
        match self {
            Self::Constant(color) => color.0.into(),
            Self::Varying(voxels) => voxels.range(UNIT_CUBE)[1],
        }
    }
}

impl<'de> Deserialize<'de> for Field {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        with_node(deserializer, |node| match node.as_table() {
            Some(_) => Ok(Self::Varying(Box::new(Voxels::new(node.read()?)?))),
            None => node.read().map(Self::Constant),
        })
    }
}

/// A [`Grid`], prepared for tracking.
pub struct GridMedium {
    grid: Grid,
    /// The bounds on its extinction, unless that is constant.
    pub majorants: Option<Majorants>,
    scatters: bool,
    max_extinction: f32,
}

impl GridMedium {
    /// [`Medium::extinction`] for each lane.
    #[inline(always)]
    pub fn get_extinction<F: Float>(&self, position: F::Vector) -> Spectrum<F> {
        self.grid.sigma_t.at::<F>(position) * Spectrum::from_fn(|_| self.grid.scale.0.into())
    }

    /// [`Medium::albedo`] for each lane.
    #[inline(always)]
    pub fn get_albedo<F: Float>(&self, position: F::Vector) -> Spectrum<F> {
        self.grid.albedo.at(position)
    }
}

/// Stepping to the next cell costs about as much as this optical depth of null collisions.
const CELL_DEPTH: f32 = 2.0;

fn majorants(voxels: &Voxels, scale: Spectrum, peak: f32) -> Result<Majorants> {
    let axes = voxels.to_unit.inverse().matrix3;
    let lengths = Vec3A::new(axes.x_axis.length(), axes.y_axis.length(), axes.z_axis.length());
    limits::GRID_DEPTH.check((lengths.max_element() * peak) as u64)?;
    let finest = (voxels.size / 2).clamp(UVec3::ONE, UVec3::splat(128));
    let size = (lengths * peak / CELL_DEPTH).ceil().as_uvec3().clamp(UVec3::ONE, finest);
    Ok(Majorants::new(voxels.to_unit, size, |cell| {
        let [min_value, get_max] = voxels.range(cell);
        [(min_value * scale).min_channel(), (get_max * scale).max_channel()]
    }))
}

impl Medium for GridMedium {
    fn extinction(&self, position: Vec3A) -> Spectrum {
        self.get_extinction(position)
    }

    fn albedo(&self, position: Vec3A) -> Spectrum {
        self.get_albedo(position)
    }

    fn as_grid(&self) -> Option<&GridMedium> {
        Some(self)
    }

    fn phase(&self) -> Option<&dyn Phase> {
        self.scatters.then_some(&*self.grid.phase)
    }

    fn spans(&self, ray: &Ray, visit: &mut dyn FnMut(Span) -> ControlFlow<()>) {
        match &self.majorants {
            Some(majorants) => majorants.spans(ray, visit),
            None => drop(visit(Span::whole(ray, self.extinction(ray.origin)))),
        }
    }

    fn uniform(&self) -> Option<Uniform> {
        let (Field::Constant(sigma_t), Field::Constant(albedo)) =
            (&self.grid.sigma_t, &self.grid.albedo)
        else {
            return None;
        };
        Some(Uniform {
            extinction: (sigma_t.0 * self.grid.scale.0).into(),
            albedo: albedo.0.into(),
        })
    }

    fn max_extinction(&self) -> f32 {
        self.max_extinction
    }

    fn bounds(&self) -> Option<Bounds> {
        self.majorants.as_ref().map(Majorants::bounds)
    }
}

impl Plugin for Grid {
    type Kind = dyn Medium;
    const NAME: &'static str = "grid";

    fn build(self) -> Result<Arc<dyn Medium>> {
        let (peak, albedo) = (
            (self.sigma_t.get_max().to_rgb() * self.scale.0).max_channel(),
            self.albedo.get_max().max_channel(),
        );
        require(peak.is_finite(), "the extinction is too large for single precision")?;
        require(
            albedo <= 1.0,
            format_args!("`albedo`: expected numbers from 0 to 1, found {albedo}"),
        )?;
        // No box ends the tracking of a constant, so its thinnest channel must.
        if let (Field::Constant(sigma_t), Field::Varying(_)) = (&self.sigma_t, &self.albedo) {
            require(
                peak <= limits::GRID_DEPTH.most as f32 * (sigma_t.0 * self.scale.0).min_channel(),
                "the channels of `sigma_t` differ too much for a constant: give it as a grid",
            )?;
        }
        let majorants = match &self.sigma_t {
            Field::Varying(voxels) => Some(majorants(voxels, self.scale.0.into(), peak)?),
            Field::Constant(_) => None,
        };
        Ok(Arc::new(GridMedium {
            grid: self,
            majorants,
            scatters: albedo > 0.0,
            max_extinction: peak,
        }))
    }

    fn cases() -> Vec<Case> {
        let place = "transform = [{ scale = 2 }, { translate = [-1, -1, -1] }]";
        let lumpy = format!(
            "sigma_t = {{ size = [4, 2, 1], values = [0, 0, 9, 3, 0, 0, 1, 12], {place} }}"
        );
        vec![
            Case::new(format!("{lumpy}, albedo = 1"), &[Claim::Lossless]),
            Case::new(format!("{lumpy}, albedo = 1, scale = [0.2, 0.5, 1]"), &[Claim::Lossless]),
            Case::new(
                format!(
                    "sigma_t = {{ size = [2, 1, 1], values = [0, 1, 3, 2, 1, 0], interpolation = 'nearest', {place} }}"
                ),
                &[],
            ),
        ]
    }
}
