//! A triangle mesh written out in the scene.

use std::sync::Arc;

use glam::{Vec2, Vec3};
use schemars::JsonSchema;
use serde::Deserialize;

use super::mesh_file::Front;
use crate::error::{Result, require};
use crate::geometry::file::checked;
use crate::geometry::{Form, Mesh, Placement};
use crate::plugin::{Case, Loader, Numbers, Plugin};

/// Triangles from lists of numbers.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Triangles {
    /// x, y and z of each vertex in turn.
    positions: Numbers,
    /// Three vertices for each triangle, counted from 0. By default the vertices in order.
    indices: Option<Numbers>,
    /// A shading normal for each vertex.
    normals: Option<Numbers>,
    /// u and v of each vertex.
    uvs: Option<Numbers>,
    /// What decides which side of a face is its front.
    #[serde(default)]
    front: Front,
}

/// `numbers` in groups of `N`.
fn groups<const N: usize, T>(
    numbers: &Numbers,
    key: &str,
    make: impl Fn([f64; N]) -> T,
) -> Result<Vec<T>> {
    let (groups, rest) = numbers.0.as_chunks();
    require(
        rest.is_empty(),
        format_args!("`{key}` needs a multiple of {N} numbers, and has {}", numbers.0.len()),
    )?;
    Ok(groups.iter().copied().map(make).collect())
}

impl Triangles {
    /// The mesh that the lists describe.
    pub fn mesh(&self) -> Result<Mesh> {
        let vector = |xyz: [f64; 3]| Vec3::from(xyz.map(|value| value as f32));
        let indices = self.indices.clone().unwrap_or_else(|| {
            Numbers(Arc::new((0..self.positions.0.len() / 3).map(|vertex| vertex as f64).collect()))
        });
        require(
            indices.0.iter().all(|&index| f64::from(index as u32) == index),
            "`indices` must be whole numbers, from 0",
        )?;
        let mesh = checked(Mesh {
            positions: groups(&self.positions, "positions", vector)?,
            normals: self
                .normals
                .as_ref()
                .map(|normals| groups(normals, "normals", vector))
                .transpose()?,
            uvs: self
                .uvs
                .as_ref()
                .map(|uvs| groups(uvs, "uvs", |[u, v]| Vec2::new(u as f32, v as f32)))
                .transpose()?,
            triangles: groups(&indices, "indices", |face| face.map(|index| index as u32))?,
        })?;
        Ok(self.front.apply(mesh))
    }
}

impl Plugin for Triangles {
    type Kind = Placement;
    const NAME: &'static str = "triangles";

    fn build(self) -> Result<Arc<Placement>> {
        // Imported instances share their lists. Those are kept with the mesh, so that no others take their addresses.
        let lists = [
            Some(&self.positions),
            self.indices.as_ref(),
            self.normals.as_ref(),
            self.uvs.as_ref(),
        ];
        let key = format!(
            "{:?} {:?}",
            lists.map(|list| list.map(|list| Arc::as_ptr(&list.0))),
            self.front
        );
        let (mesh, _) =
            Loader::current().shared(&key, || Ok((Arc::new(self.mesh()?), self.clone())))?;
        Ok(Arc::new(Form::Mesh(mesh).into()))
    }

    fn cases() -> Vec<Case> {
        vec![Case::new(
            "positions = [0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1], indices = [0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3]",
            &[],
        )]
    }
}
