//! The sphere.

use std::sync::Arc;

use glam::{DAffine3, DVec3};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::{Result, require};
use crate::geometry::{Form, Placement};
use crate::plugin::{Case, Plugin};

/// An exact sphere. A transform can stretch it into an ellipsoid.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sphere {
    /// Its centre.
    center: [f64; 3],
    /// Its radius.
    radius: f64,
}

impl Default for Sphere {
    fn default() -> Self {
        Self { center: [0.0; 3], radius: 1.0 }
    }
}

impl Plugin for Sphere {
    type Kind = Placement;
    const NAME: &'static str = "sphere";

    fn build(self) -> Result<Arc<Placement>> {
        require(
            self.radius as f32 > 0.0,
            format_args!("`radius`: expected a number above 0, found {}", self.radius),
        )?;
        let to_world = DAffine3::from_translation(self.center.into())
            * DAffine3::from_scale(DVec3::splat(self.radius));
        Ok(Arc::new(Placement { to_world, ..Form::Sphere.into() }))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[])]
    }
}
