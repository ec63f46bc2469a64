//! Choosing the rendering origin: the point of the user's space around which single precision is most accurate.

use glam::{DAffine3, DVec3, Vec2, Vec3A};

use crate::camera::Camera;
use crate::geometry::{Bounds, Form, Placement, Ray};
use crate::sampler::Stream;

/// The film is taken to be this many pixels wide, so that the origin does not depend on its real size.
const NOMINAL_WIDTH: f64 = 1024.0;

/// The rendering origin, and the scale of the detail around it.
#[derive(Clone, Copy, Debug)]
pub(super) struct RenderingOrigin {
    /// Its position in the user's space.
    pub position: DVec3,
    /// The smallest footprint of a pixel on any shape.
    pub pixel_footprint: f64,
}

/// One shape's claim on the origin.
struct Candidate {
    /// Where the camera's axis enters the shape's bounding box, or else the centre of that box.
    position: DVec3,
    /// The diagonal of the box.
    size: f64,
    /// The width of the camera's view at that distance, or 0 if the camera is inside the box.
    view_width: f64,
}

impl Candidate {
    /// `axis` and `edge` are the camera's rays through the centre and the edge of the film.
    fn new(placement: &Placement, [axis, edge]: &[Ray; 2]) -> Option<Self> {
        let (bounds, to_world) = (estimate_bounds(&placement.form), &placement.to_world);
        let point_at =
            |ray: &Ray, distance| ray.exact_origin() + ray.direction.as_dvec3() * distance;
        let entry_distance = find_entry_distance(bounds, &to_world.inverse(), axis);
        let position = entry_distance.map_or_else(
            || to_world.transform_point3(bounds.centre().as_dvec3()),
            |distance| point_at(axis, distance),
        );
        let distance = position.distance(axis.exact_origin());
        let view_width = match entry_distance {
            Some(0.0) => 0.0,
            _ => 2.0 * point_at(axis, distance).distance(point_at(edge, distance)),
        };
        let size = (to_world.matrix3.abs() * bounds.size().as_dvec3()).length();
        (position.is_finite() && size > 0.0).then_some(Self { position, size, view_width })
    }

    /// Rounding errors matter relative to the shape's size, or to a pixel's footprint if that is larger.
    fn weight(&self) -> f64 {
        self.size.max(self.view_width / NOMINAL_WIDTH).recip()
    }
}

/// The form's box in its own coordinates. A sample of a mesh's triangles is enough for this purpose.
fn estimate_bounds(form: &Form) -> Bounds {
    match form {
        Form::Sphere => Bounds { min: Vec3A::NEG_ONE, max: Vec3A::ONE },
        Form::Disk | Form::Quad => Bounds::around([-1.0, 1.0].map(|end| Vec3A::new(end, end, 0.0))),
        Form::Mesh(mesh) => {
            let sample = mesh.triangles.iter().step_by(1 + mesh.triangles.len() / 64);
            Bounds::around(sample.flat_map(|&triangle| mesh.corners(triangle)))
        }
    }
}

/// The distance at which `ray` enters `bounds`, which are in the coordinates that `to_local` gives.
fn find_entry_distance(bounds: Bounds, to_local: &DAffine3, ray: &Ray) -> Option<f64> {
    let origin = to_local.transform_point3(ray.exact_origin());
    let direction = to_local.transform_vector3(ray.direction.as_dvec3());
    let [low, high] =
        [bounds.min, bounds.max].map(|corner| (corner.as_dvec3() - origin) / direction);
    let entry = low.min(high).max_element().max(0.0);
    (entry.is_finite() && entry <= low.max(high).min_element()).then_some(entry)
}

impl RenderingOrigin {
    /// The weighted median of the shapes' positions along each axis, which minimises the sum of their relative rounding
    /// errors. A huge floor or a distant emitter has little weight. `camera` and `placements` are in the user's space.
    pub fn choose<'a>(
        camera: &dyn Camera,
        placements: impl IntoIterator<Item = &'a Placement>,
    ) -> Self {
        // Equal streams give both rays the same point of the lens.
        let rays =
            [Vec2::ZERO, Vec2::X].map(|film| camera.ray(film, 1.0, &mut Stream::independent(0)));
        let mut candidates: Vec<Candidate> = placements
            .into_iter()
            .filter_map(|placement| Candidate::new(placement, &rays))
            .collect();
        let half_weight = 0.5 * candidates.iter().map(Candidate::weight).sum::<f64>();
        let position = DVec3::from_array(std::array::from_fn(|axis| {
            candidates.sort_by(|a, b| a.position[axis].total_cmp(&b.position[axis]));
            let mut weight = 0.0;
            let median = candidates.iter().find(|candidate| {
                weight += candidate.weight();
                weight >= half_weight
            });
            // Rounded to a multiple of a power of two, so that coordinates such as 0.5 stay exact.
            median.map_or(0.0, |Candidate { position, size, view_width }| {
                let step = size.min(*view_width).max(f64::MIN_POSITIVE).log2().ceil().exp2();
                position[axis] - position[axis] % step
            })
        }));
        // A box around the camera gives no distance to the shape's surface.
        let widths =
            candidates.iter().map(|candidate| candidate.view_width).filter(|&width| width > 0.0);
        Self { position, pixel_footprint: widths.fold(f64::INFINITY, f64::min) / NOMINAL_WIDTH }
    }
}
