//! The box.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::Result;
use crate::geometry::{Form, Mesh, Placement};
use crate::plugin::{Case, Plugin};

/// A box from -1 to 1 on each axis.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cube {}

impl Plugin for Cube {
    type Kind = Placement;
    const NAME: &'static str = "box";

    fn build(self) -> Result<Arc<Placement>> {
        Ok(Arc::new(Form::Mesh(Arc::new(Mesh::cube())).into()))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[])]
    }
}
