//! A material: a BSDF, and what the walk does around it.

use std::sync::Arc;

use glam::{Vec2, Vec3A};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::bsdf::{Bsdf, Lobes, NullTransmission, OpaqueTranslucent};
use crate::error::{Result, require};
use crate::geometry::Derivatives;
use crate::math::{Frame, Spectrum};
use crate::plugin::{Loader, Node};
use crate::texture::{Input, Reflectance, TexturePoint};

/// The keys that every material takes besides its BSDF's.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Finish {
    /// A texture of heights, which tilts the shading normal.
    bump: Option<Input>,
    /// The height, in the scene's units, of the value 1 in `bump`.
    bump_height: f32,
    /// A texture of normals in the frame of u, v and the surface's normal, each mapped from -1..1 to 0..1.
    normal_map: Option<Input>,
    /// The direction that a normal map's green stands for.
    normal_map_green: Green,
    /// If false, shadow rays go straight through it. That is a biased shortcut.
    shadows: bool,
    /// The fraction of the surface that is there, as for a leaf cut out of a quad. By default all of it.
    opacity: Option<Reflectance>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Green {
    /// Towards rising v, as in glTF.
    V,
    /// A quarter turn counter-clockwise from u, as in Mitsuba and pbrt.
    Across,
}

impl Default for Finish {
    fn default() -> Self {
        Self {
            bump: None,
            bump_height: 1.0,
            normal_map: None,
            normal_map_green: Green::V,
            shadows: true,
            opacity: None,
        }
    }
}

/// What a surface is made of.
#[derive(Clone)]
pub struct Material {
    /// How it scatters.
    pub bsdf: Arc<dyn Bsdf>,
    /// What kinds of scattering that has.
    pub lobes: Lobes,
    /// Whether its smooth lobes count as delta ones: see [`Bsdf::joins_paths`].
    pub followed_only: bool,
    /// Whether shadow rays stop at it, as they should.
    pub shadows: bool,
    /// The light that goes straight through, as if the surface were not there. `bsdf` scatters the rest.
    pub null_transmission: Option<NullTransmission>,
    relief: Option<Relief>,
}

#[derive(Clone)]
enum Relief {
    Heights(Input, f32),
    Normals(Input, Green),
}

impl Material {
    /// Reads a material's table, or the name of one.
    pub(super) fn read(loader: &Loader, node: &Node) -> Result<Self> {
        if let Some((name, definition)) = loader.named("materials", node) {
            return loader
                .shared(name, || Self::read(loader, definition))
                .map_err(|error| error.at(&node.origin));
        }
        let (bsdf, finish): (Arc<dyn Bsdf>, Finish) = loader.model_with(node)?;
        require(
            finish.bump.is_none() || finish.normal_map.is_none(),
            "a material takes `bump` or `normal_map`, not both",
        )
        .map_err(|error| error.at(&node.origin))?;
        require(
            bsdf.needs_photons() || bsdf.shortcut() != Some(OpaqueTranslucent::SHORTCUT),
            "`opaque-translucent` cannot be part of another material",
        )
        .map_err(|error| error.at(&node.origin))?;
        let relief = finish
            .bump
            .map(|heights| Relief::Heights(heights, finish.bump_height))
            .or(finish.normal_map.map(|normals| Relief::Normals(normals, finish.normal_map_green)));
        let (own, bsdf) = bsdf
            .null_transmission()
            .map_or((None, bsdf), |(null_transmission, rest)| (Some(null_transmission), rest));
        let null_transmission = match finish.opacity {
            Some(opacity) => Some(cut_out(opacity, own)),
            None => own,
        };
        let followed_only = !bsdf.joins_paths();
        let lobes = if followed_only {
            Lobes { smooth: false, delta: true, ..bsdf.lobes() }
        } else {
            bsdf.lobes()
        };
        Ok(Self { lobes, followed_only, bsdf, shadows: finish.shadows, null_transmission, relief })
    }

    /// Whether its frame depends on the surface's coordinates, so that [`frame`](Self::frame) is needed.
    #[inline]
    pub fn follows_coordinates(&self) -> bool {
        self.lobes.anisotropic || self.relief.is_some()
    }

    /// The shading frame at a point with this interpolated `normal`, with x along u.
    pub fn frame(&self, at: &TexturePoint, normal: Vec3A, derivatives: &Derivatives) -> Frame {
        let tilted = match &self.relief {
            None => normal,
            Some(Relief::Heights(heights, scale)) => {
                normal - gradient(heights, at, normal, derivatives) * *scale
            }
            Some(Relief::Normals(normals, green)) => {
                let mut frame = Frame::aligned(normal, derivatives.dpdu);
                if *green == Green::V {
                    frame.bitangent *= frame.bitangent.dot(derivatives.dpdv).signum();
                }
                frame.to_world(Vec3A::from(normals.at(at).to_array()) * 2.0 - 1.0)
            }
        };
        Frame::aligned(tilted.normalize_or(normal), derivatives.dpdu)
    }

    /// The derivatives of its [`frame`](Self::frame)'s normal by u and by v.
    pub fn normal_derivatives(
        &self,
        at: impl FnOnce() -> TexturePoint,
        normal: Vec3A,
        derivatives: &Derivatives,
    ) -> [Vec3A; 2] {
        let Derivatives { dpdu, dpdv, dndu, dndv } = *derivatives;
        if self.relief.is_none() {
            return [dndu, dndv];
        }
        let at = at();
        [(Vec2::X, dpdu, dndu), (Vec2::Y, dpdv, dndv)].map(|(axis, tangent, turn)| {
            // The normal of a bump is itself a difference, so this step must be far larger than that one.
            let step = 16.0 * get_min_step(&at, tangent);
            let [ahead, behind] = [step, -step].map(|step| {
                let there = TexturePoint {
                    position: at.position + tangent * step,
                    uv: at.uv + axis * step,
                };
                self.frame(&there, (normal + turn * step).normalize(), derivatives).normal
            });
            (ahead - behind) / (2.0 * step)
        })
    }
}

/// A surface with holes, whose solid part may itself have null transmission.
fn cut_out(opacity: Reflectance, solid: Option<NullTransmission>) -> NullTransmission {
    Arc::new(move |place, cosine| {
        let there = opacity.at(place).mean().clamp(0.0, 1.0);
        let (passing, tint) = solid
            .as_ref()
            .map_or((0.0, Spectrum::ONE), |null_transmission| null_transmission(place, cosine));
        let probability = 1.0 - there + there * passing;
        (
            probability,
            Spectrum::ONE.lerp(tint, there * passing / probability.max(f32::MIN_POSITIVE)),
        )
    })
}

/// As small a step in a coordinate as leaves a difference some eight good bits, so that it suits any scale of detail.
fn get_min_step(at: &TexturePoint, tangent: Vec3A) -> f32 {
    256.0
        * f32::EPSILON
        * (at.position.abs().max_element() / tangent.length())
            .max(at.uv.abs().max_element())
            .max(1.0)
}

/// The gradient of `heights` along the surface, by forward differences.
fn gradient(heights: &Input, at: &TexturePoint, normal: Vec3A, derivatives: &Derivatives) -> Vec3A {
    let here = heights.at(at).mean();
    let slope = |axis: Vec2, tangent: Vec3A| {
        let step = get_min_step(at, tangent);
        (heights
            .at(&TexturePoint { position: at.position + tangent * step, uv: at.uv + axis * step })
            .mean()
            - here)
            / step
    };
    let Derivatives { dpdu, dpdv, .. } = *derivatives;
    (dpdv.cross(normal) * slope(Vec2::X, dpdu) + normal.cross(dpdu) * slope(Vec2::Y, dpdv))
        / dpdu.cross(dpdv).dot(normal)
}
