//! The quad.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::Result;
use crate::geometry::{Form, Placement};
use crate::plugin::{Case, Plugin};

/// A square from -1 to 1 in the plane z = 0, facing +z.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Quad {}

impl Plugin for Quad {
    type Kind = Placement;
    const NAME: &'static str = "quad";

    fn build(self) -> Result<Arc<Placement>> {
        Ok(Arc::new(Form::Quad.into()))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new("", &[])]
    }
}
