//! The disk.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::Result;
use crate::geometry::{Form, Placement};
use crate::plugin::{Case, Plugin};

/// A disk of radius 1 in the plane z = 0, facing +z.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Disk {}

impl Plugin for Disk {
    type Kind = Placement;
    const NAME: &'static str = "disk";

    fn build(self) -> Result<Arc<Placement>> {
        Ok(Arc::new(Form::Disk.into()))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[])]
    }
}
