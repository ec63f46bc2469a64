//! The perspective and the parallel projection, for one ray or a SIMD vector of them.

use glam::{Vec2, Vec3A};

use super::CameraConnection;
use super::pose::Pose;
use crate::geometry::Ray;
use crate::math::simd::{Float, Layout, Vector, record};
use crate::sampler::{Stream, warp};

/// A camera whose rays the wavefront can generate on SIMD vectors.
#[derive(Clone, Copy)]
pub struct Projection<'c> {
    pub(super) pose: &'c Pose,
    /// Maps the film to the plane z = 1, or without perspective to any plane of constant depth.
    pub(super) film_scale: Vec2,
    /// The radius of the lens, and the depth that is in focus. A parallel projection has none.
    pub(super) lens: Option<[f32; 2]>,
}

/// A [`CameraConnection`], or none, in each lane.
#[derive(Clone, Copy, Debug)]
pub struct ProjectedPoint<F: Layout = f32> {
    /// Where the point appears on the film.
    pub film: [F; 2],
    /// Where the camera's ray to the point starts.
    pub origin: F::Vector,
    /// [`CameraConnection::importance`], or 0 outside the clip planes.
    pub importance: F,
}
record!(ProjectedPoint: film, origin, importance);

impl ProjectedPoint {
    /// The sighting, if there is one.
    #[inline(always)]
    pub fn to_option(self) -> Option<CameraConnection> {
        (self.importance > 0.0).then_some(CameraConnection {
            film: self.film.into(),
            origin: self.origin,
            importance: self.importance,
        })
    }
}

impl From<Option<CameraConnection>> for ProjectedPoint {
    fn from(camera_connection: Option<CameraConnection>) -> Self {
        let (film, origin, importance) = camera_connection.map_or_default(|camera_connection| {
            (camera_connection.film, camera_connection.origin, camera_connection.importance)
        });
        Self { film: film.into(), origin, importance }
    }
}

impl Projection<'_> {
    /// Whether its rays depend on a sample of the lens.
    #[inline(always)]
    pub fn has_aperture(&self) -> bool {
        self.lens.is_some_and(|[aperture, _]| aperture > 0.0)
    }

    /// The sample of the lens, if it needs one.
    #[inline(always)]
    pub(super) fn draw_lens_sample(&self, stream: &mut Stream) -> [f32; 2] {
        if self.has_aperture() { stream.next_2d().into() } else { [0.0; 2] }
    }

    #[inline(always)]
    fn sample_lens<F: Float>(&self, square: [F; 2], aperture: f32) -> [F; 2] {
        if aperture == 0.0 {
            return [0.0.into(); 2];
        }
        let [x, y] = warp::disk_coordinates(square);
        [x * aperture, y * aperture]
    }

    /// The ray along which `film` is seen, through the point of the lens that `square` samples.
    #[inline(always)]
    pub fn generate_ray<F: Float>(&self, film: [F; 2], square: [F; 2]) -> Ray<F> {
        let [x, y] = [film[0] * self.film_scale.x, film[1] * self.film_scale.y];
        let (origin, slope) = match self.lens {
            Some([aperture, focus]) => {
                let lens = self.sample_lens(square, aperture);
                (lens, [x - lens[0] / focus, y - lens[1] / focus])
            }
            None => ([x, y], [0.0.into(); 2]),
        };
        self.pose.create_ray(origin, slope)
    }

    /// How it sees `point`, from the point of the lens that `square` samples.
    #[inline(always)]
    pub fn project<F: Float>(&self, point: F::Vector, square: [F; 2]) -> ProjectedPoint<F> {
        let (local, is_visible) = self.pose.to_camera_space::<F>(point);
        let ([x, y, depth], zero) = (local.to_coordinates(), F::from(0.0));
        let film_area = 4.0 * (self.film_scale.x * self.film_scale.y).abs();
        let (origin, slope, film, importance) = match self.lens {
            Some([aperture, focus]) => {
                let lens = self.sample_lens(square, aperture);
                let slope = [(x - lens[0]) / depth, (y - lens[1]) / depth];
                // At the point's depth the film covers this area, which the line of sight crosses at a slant.
                let (area, secant) = (
                    depth * depth * film_area,
                    F::Vector::new(slope[0], slope[1], 1.0.into()).length(),
                );
                (
                    lens,
                    slope,
                    [slope[0] + lens[0] / focus, slope[1] + lens[1] / focus],
                    secant / area,
                )
            }
            None => ([x, y], [zero; 2], [x, y], film_area.recip().into()),
        };
        ProjectedPoint {
            film: [film[0] / self.film_scale.x, film[1] / self.film_scale.y],
            origin: self.pose.create_ray(origin, slope).origin,
            importance: F::select(is_visible, importance, 0.0),
        }
    }

    /// The origin of the ray through the centre of the lens.
    pub(super) fn get_origin(&self, film: [f32; 2]) -> Vec3A {
        self.generate_ray(film, [0.0; 2]).origin
    }
}
