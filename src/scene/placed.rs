//! Reading a `[[shape]]` table, and placing its copies.

use std::sync::Arc;

use glam::DAffine3;
use schemars::JsonSchema;
use serde::Deserialize;

use super::boundary::NameOrSubstance;
use super::scatter::Scatter;
use crate::bsdf::Bsdf;
use crate::error::{Error, Result, require};
use crate::geometry::{Form, Placement, RepairReport};
use crate::limits;
use crate::plugin::{Color, Loader, Model, Node, Transform};

/// The keys that every shape takes besides its type's. Those with models in them are read later, once the scene is centred.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Common {
    /// Where it is.
    transform: Transform,
    /// One copy for each of these transforms, which applies after `transform`. Copies share their mesh.
    instances: Option<Vec<Transform>>,
    /// Seeded random copies instead: `count`, `seed`, `region`, `transform`, `size` and `rotate`.
    scatter: Option<Scatter>,
    /// Swaps its front and back, or outside and inside.
    flip: bool,
    /// The radiance leaving its front.
    pub emission: Option<Color>,
    /// Its surface. By default `dielectric` if it has an index, `invisible` if it has only a medium, black if it
    /// emits, and else grey `diffuse`.
    #[schemars(with = "Model<dyn Bsdf>", skip_serializing_if = "Option::is_none")]
    pub material: Option<Node>,
    /// What a closed shape holds: `ior`, `medium` and `priority`, or the name of such a table.
    #[schemars(with = "NameOrSubstance", skip_serializing_if = "Option::is_none")]
    pub interior: Option<Node>,
    /// The `ior` and `medium` behind it, instead of `interior`.
    #[schemars(with = "NameOrSubstance", skip_serializing_if = "Option::is_none")]
    pub inside: Option<Node>,
    /// The `ior` and `medium` in front of it.
    #[schemars(with = "NameOrSubstance", skip_serializing_if = "Option::is_none")]
    pub outside: Option<Node>,
}

/// What the tables read so far amount to, once they are copied.
#[derive(Default)]
pub(super) struct ElementCounts {
    shapes: u64,
    emitters: u64,
}

impl Common {
    /// The map of each copy of `forms`, unless the scene has no room for them.
    fn copies(&self, forms: &[Form], element_counts: &mut ElementCounts) -> Result<Vec<DAffine3>> {
        let primitive_count: usize = forms
            .iter()
            .map(|form| form.mesh().map_or(1, |mesh| mesh.triangles.len().max(1)))
            .sum();
        let mut admit = |count: u64| {
            element_counts.shapes += count * forms.len() as u64;
            element_counts.emitters += self.emission.map_or(0, |_| count * primitive_count as u64);
            limits::SHAPES
                .check(element_counts.shapes)
                .and(limits::EMITTERS.check(element_counts.emitters))
        };
        match (&self.instances, &self.scatter) {
            (None, None) => admit(1).map(|()| vec![DAffine3::IDENTITY]),
            (Some(listed), None) => {
                admit(listed.len() as u64).map(|()| listed.iter().map(|copy| copy.0).collect())
            }
            (None, Some(scatter)) => admit(scatter.count.into())
                .map(|()| (0..scatter.count).map(|index| scatter.copy(index)).collect()),
            _ => Err(Error::new("a shape takes `instances` or `scatter`, not both")),
        }
    }
}

/// One `[[shape]]` table, placed in the user's space.
pub(super) struct Placed<'a> {
    pub node: &'a Node,
    pub common: Common,
    pub placements: Vec<Placement>,
    /// The number of copies, and the triangles of each if it is a mesh, before any repair.
    pub copy_count: usize,
    pub triangle_count: usize,
    /// What was repaired, the first time that the mesh is used.
    pub repair: Option<RepairReport>,
}

impl<'a> Placed<'a> {
    pub fn read(
        loader: &Loader,
        node: &'a Node,
        element_counts: &mut ElementCounts,
    ) -> Result<Self> {
        let (own, common): (Arc<Placement>, Common) = loader.model_with(node)?;
        let (forms, repair) = match common.interior {
            Some(_) => repair_form(loader, &own.form).map_err(|error| error.at(&node.origin))?,
            None => (vec![own.form.clone()], None),
        };
        let copies =
            common.copies(&forms, element_counts).map_err(|error| error.at(&node.origin))?;
        let place = |copy: &DAffine3| {
            let (to_world, flip) = (*copy * common.transform.0 * own.to_world, common.flip);
            forms.iter().map(move |form| Placement { form: form.clone(), to_world, flip })
        };
        let placements = copies.iter().flat_map(place).collect();
        let triangle_count = match &own.form {
            Form::Mesh(mesh) => mesh.triangles.len(),
            _ => 0,
        };
        Ok(Self { node, common, placements, copy_count: copies.len(), triangle_count, repair })
    }
}

/// Closed forms whose union is the solid that `form` describes, and what was repaired if this is the mesh's first use.
fn repair_form(loader: &Loader, form: &Form) -> Result<(Vec<Form>, Option<RepairReport>)> {
    require(
        !matches!(form, Form::Quad | Form::Disk),
        "a flat shape has no `interior`: state its `inside` and `outside` instead",
    )?;
    let Form::Mesh(mesh) = form else { return Ok((vec![form.clone()], None)) };
    let mut report = None;
    let repair = || {
        let forms = mesh.repair().map_or_else(
            || vec![form.clone()],
            |(solids, changes)| {
                report = Some(changes);
                solids.into_iter().map(|solid| Form::Mesh(Arc::new(solid))).collect()
            },
        );
        // The original is kept with the result, so that no other mesh can take its address.
        Ok((forms, mesh.clone()))
    };
    let (forms, _) = loader.shared(&format!("{:p}", Arc::as_ptr(mesh)), repair)?;
    Ok((forms, report))
}
