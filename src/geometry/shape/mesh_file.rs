//! A triangle mesh from a file.

use std::rc::Rc;
use std::sync::Arc;

use glam::{DAffine3, DVec3};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, require};
use crate::geometry::file::{read_mesh, read_parts};
use crate::geometry::{Form, Mesh, Placement};
use crate::plugin::{Case, FilePath, Loader, Plugin, Positive};

/// Triangles from a file. Shapes that name the same file share one copy of it.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MeshFile {
    /// PLY, OBJ, glTF, GLB or Mitsuba's `.serialized`.
    file: FilePath,
    /// Where the shading normals come from.
    #[serde(default)]
    normals: Normals,
    /// Only this part, counted from 0: the faces of one material, or one mesh of a `.serialized` file.
    part: Option<u32>,
    /// What decides which side of a face is its front.
    #[serde(default)]
    front: Front,
    /// Replaces the texture coordinate v by 1 - v.
    #[serde(default)]
    flip_v: bool,
    /// Scales it to this height along y and stands it on the origin, whatever units its file has.
    height: Option<Positive>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Front {
    /// The side from which its corners run counter-clockwise.
    #[default]
    Winding,
    /// The side of its stored normals, if it has any.
    Normals,
}

impl Front {
    pub(super) fn apply(self, mesh: Mesh) -> Mesh {
        match self {
            Self::Winding => mesh,
            Self::Normals => mesh.facing_its_normals(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Normals {
    /// As stored, or flat if the file has none.
    #[default]
    File,
    /// Flat.
    Face,
    /// As stored, or computed if the file has none.
    Smooth,
}

impl MeshFile {
    fn mesh(&self) -> Result<Mesh> {
        let mut mesh = self.front.apply(match self.part {
            None => read_mesh(&self.file)?,
            Some(part) => {
                let contents = Loader::current()
                    .shared(&self.file.to_string_lossy(), || read_parts(&self.file).map(Rc::new))?;
                let missing = || {
                    Error::new(format!(
                        "there is no part {part}: the file has {}, counted from 0",
                        contents.parts.len()
                    ))
                };
                contents.parts.get(part as usize).ok_or_else(missing)?.mesh.clone()
            }
        });
        if self.flip_v {
            mesh.uvs.iter_mut().flatten().for_each(|uv| uv.y = 1.0 - uv.y);
        }
        Ok(match self.normals {
            Normals::Face => Mesh { normals: None, ..mesh },
            Normals::Smooth if mesh.normals.is_none() => mesh.with_smooth_normals(),
            _ => mesh,
        })
    }
}

/// The map that makes `mesh` this tall, with the middle of its bounds' floor at the origin.
fn standing(mesh: &Mesh, height: Positive) -> Result<DAffine3> {
    let bounds = mesh.bounds();
    require(bounds.size().y > 0.0, "the mesh is flat in y, so it cannot be given a `height`")?;
    let scale = DVec3::splat(f64::from(height.0) / f64::from(bounds.size().y));
    let foot = bounds.centre().with_y(bounds.min.y).as_dvec3();
    Ok(DAffine3::from_scale(scale) * DAffine3::from_translation(-foot))
}

impl Plugin for MeshFile {
    type Kind = Placement;
    const NAME: &'static str = "mesh";

    fn build(mut self) -> Result<Arc<Placement>> {
        // Taken first, so that shapes of different heights still share the mesh.
        let height = self.height.take();
        let mesh = Loader::current().shared(&format!("{self:?}"), || self.mesh().map(Arc::new))?;
        let to_world = height.map_or(Ok(DAffine3::IDENTITY), |height| standing(&mesh, height))?;
        Ok(Arc::new(Placement { to_world, ..Form::Mesh(mesh).into() }))
    }

    fn cases() -> Vec<Case> {
        Vec::new()
    }
}
