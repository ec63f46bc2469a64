//! The three questions that a ray can ask.

use std::ops::ControlFlow::{self, Continue};

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::bvh::{Bvh, Leaves, traverse};
use super::placement::{Kind, disk_root, sphere_roots};
use super::query::{Any, Closest, Every, Found, Query, aside};
use super::{BoxTest, Form, Geometry, Ray};

/// Where a ray meets a surface.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Hit {
    /// How far along the ray.
    pub distance: f32,
    /// The index of the shape's placement.
    pub shape: u32,
    /// The index of the mesh's triangle; 0 for a sphere, a disk or a quad.
    pub primitive: u32,
    /// Whether another surface lies within [`Ray::slack`] behind this one. Only [`Geometry::closest`] sets it.
    pub contested: bool,
    /// The triangle's slot in its hierarchy, or which of a sphere's roots this is.
    pub(super) slot: u32,
}

impl Geometry {
    /// The nearest hit.
    #[inline]
    pub fn closest(&self, ray: &Ray) -> Option<Hit> {
        let mut query = Closest::new(ray);
        let _ = self.trace(ray, &mut query);
        let (found, is_contested) = query.get_nearest();
        query.has_hit().then(|| self.complete(found, is_contested))
    }

    /// Whether the ray hits anything.
    #[inline]
    pub fn occluded(&self, ray: &Ray) -> bool {
        self.trace(ray, &mut Any::new(ray)).is_break()
    }

    /// Visits every hit, in no particular order, until `visit` breaks. A ray through an edge or a vertex that
    /// triangles share crosses the surface once.
    #[inline]
    pub fn crossings(
        &self,
        ray: &Ray,
        mut visit: impl FnMut(Hit) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        self.trace_all(ray, &mut |found| visit(self.complete(found, false)))
    }

    fn trace_all(
        &self,
        ray: &Ray,
        visit: &mut dyn FnMut(Found) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        self.trace(ray, &mut Every { far: ray.far, visit })
    }

    #[inline(always)]
    fn trace<Q: Query>(&self, ray: &Ray, query: &mut Q) -> ControlFlow<()> {
        match self.box_test {
            BoxTest::Simd => {
                dispatch!(self.level, simd => search::<_, Q, false>(simd, self, &self.bvh, SCENE, ray, query))
            }
            BoxTest::Scalar => {
                dispatch!(self.level, simd => search::<_, Q, true>(simd, self, &self.bvh, SCENE, ray, query))
            }
        }
    }

    /// Looks up the names of what was found. Traversal leaves that until a hit is known to matter.
    #[inline(always)]
    pub(super) fn complete(&self, Found { distance, shape, slot }: Found, contested: bool) -> Hit {
        let (shape, triangle) = if shape == SCENE {
            let label = self.bvh.facet(slot).label;
            (label.shape, label.triangle)
        } else if let Kind::Instance(bvh) = &self.shapes[shape as usize].kind {
            (shape, bvh.facet(slot).label.triangle)
        } else {
            (shape, 0)
        };
        let primitive = if matches!(self.placement(shape).form, Form::Quad) { 0 } else { triangle };
        Hit { distance, shape, primitive, contested, slot }
    }
}

/// Stands in for the shape of a triangle in the scene's own hierarchy.
pub(super) const SCENE: u32 = u32::MAX;

/// Runs a query through the scene's hierarchy, or through that of the instance `owner`.
#[simd]
fn search<S: Simd, Q: Query, const SCALAR: bool>(
    simd: S,
    geometry: &Geometry,
    bvh: &Bvh,
    owner: u32,
    ray: &Ray,
    query: &mut Q,
) -> ControlFlow<()> {
    traverse(simd, bvh, &Shapes::<S, SCALAR> { simd, geometry, owner }, ray, query)
}

/// The leaves of the scene's hierarchy, or of that of the instance `owner`.
pub(super) struct Shapes<'a, S, const SCALAR: bool> {
    pub simd: S,
    pub geometry: &'a Geometry,
    pub owner: u32,
}

impl<S: Simd, const SCALAR: bool> Leaves for Shapes<'_, S, SCALAR> {
    const SCALAR: bool = SCALAR;

    #[inline(always)]
    fn owner(&self) -> u32 {
        self.owner
    }

    #[inline(always)]
    fn whole(&self, shape: u32, ray: &Ray, query: &mut impl Query) -> ControlFlow<()> {
        let Self { simd, geometry, .. } = *self;
        let placed = &geometry.shapes[shape as usize];
        let root = |slot, distance: f64| Found { distance: distance as f32, shape, slot };
        match &placed.kind {
            Kind::Sphere => {
                let Some([enter, leave]) = sphere_roots(placed.local_line(ray)) else {
                    return Continue(());
                };
                query.report(root(0, enter))?;
                query.report(root(1, leave))
            }
            Kind::Disk => match disk_root(placed.local_line(ray)) {
                Some(distance) => query.report(root(0, distance)),
                None => Continue(()),
            },
            Kind::Instance(bvh) => aside(move || {
                search::<S, _, SCALAR>(simd, geometry, bvh, shape, &placed.local_ray(ray), query)
            }),
            Kind::Baked => unreachable!("a baked mesh is only in the hierarchy as triangles"),
        }
    }
}
