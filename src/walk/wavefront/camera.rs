//! The stages at the camera: generating its rays, and connecting light paths to it.

use glam::Vec2;

use super::queue::Path;
use super::{CameraSample, Storage, Wavefront};
use crate::camera::{ProjectedPoint, Projection};
use crate::math::Spectrum;
use crate::math::simd::{Column, Float, LaneSet, Record, Uint, UintColumn, Vector, vectorize};
use crate::walk::{Interiors, PathState, Work};

#[derive(Default)]
pub(super) struct Buffers {
    /// Each lane's offset from the centre of its pixel.
    offsets: [Column; 2],
    /// For a camera ray: its pixel's column and row.
    coordinates: [Column; 2],
    /// For a connection: its pixel's index, and how the camera sees the vertex.
    pixels: UintColumn,
    points: ProjectedPoint<Column>,
}

impl<'a> Wavefront<'_, 'a> {
    /// The camera's projection. If that needs a sample of the lens, it gives `lanes` their next numbers.
    fn prepare_projection(&mut self, lanes: LaneSet) -> Option<Projection<'a>> {
        let scene = self.context.scene;
        let projection = scene.camera.get_projection(scene.film.aspect())?;
        if projection.has_aperture() {
            self.generate_numbers(lanes);
        }
        Some(projection)
    }

    /// Fills the block with the paths of `samples`, of which the first has the index `first_sample`.
    pub(super) fn generate_camera_rays(&mut self, samples: &mut [CameraSample], first_sample: u32) {
        let (Storage { block, interiors, camera, .. }, stage) =
            (&mut *self.storage, self.context.stage);
        let (lanes, width) = (LaneSet::first(samples.len()), stage.scene.film.width as u32);
        self.context.work.camera_paths += samples.len() as u64;
        block.len = samples.len();
        let common_interiors =
            stage.camera_interiors.as_ref().map(|common| interiors.intern(common, stage));
        vectorize!(W => for packet in lanes.packets::<W>() {
            let state = PathState::new(block.paths.state.ray.load(packet), Spectrum::splat(W::from(1.0)));
            let branch = Uint::from_fn(|lane| first_sample + (packet.first + lane) as u32);
            let path = Path::<W>::new(state, block.paths.address.load(packet), branch, common_interiors.unwrap_or_default().into());
            block.paths.store(packet.unmasked(), Path { cost: Work::PATH_COST.into(), ..path });
        });
        // Most samples are in the row of the one before, which saves a division.
        let mut row = 0;
        for (lane, sample) in lanes.into_iter().zip(&*samples) {
            if sample.pixel.wrapping_sub(row * width) >= width {
                row = sample.pixel / width;
            }
            block.paths.address.store(lane, sample.address);
            camera.coordinates.store(lane, [(sample.pixel - row * width) as f32, row as f32]);
        }

        self.generate_numbers(lanes);
        let Storage { results, camera, .. } = &mut *self.storage;
        for (uniforms, offsets) in
            [&results.numbers.x, &results.numbers.y].into_iter().zip(&mut camera.offsets)
        {
            stage
                .scene
                .film
                .filter
                .sample_offsets(&uniforms.as_slice()[..samples.len()], offsets.as_mut_slice());
        }
        lanes
            .into_iter()
            .zip(samples)
            .for_each(|(lane, sample)| sample.offset = camera.offsets.load(lane).into());
        self.generate_rays_through_pixels(lanes);
        if common_interiors.is_none() {
            let Storage { block, interiors, .. } = &mut *self.storage;
            for lane in lanes {
                let own = Interiors::around(stage.scene, block.paths.state.ray.origin.load(lane));
                block.paths.interiors.store(lane, interiors.intern(&own, stage));
            }
        }
    }

    fn generate_rays_through_pixels(&mut self, lanes: LaneSet) {
        let (projection, stage) = (self.prepare_projection(lanes), self.context.stage);
        let Storage { block, results, camera, .. } = &mut *self.storage;
        let Some(projection) = projection else {
            for lane in lanes {
                let position = Vec2::from(camera.coordinates.load(lane))
                    + 0.5
                    + Vec2::from(camera.offsets.load(lane));
                self.context.stream.seek(block.paths.address.load(lane));
                block
                    .paths
                    .state
                    .ray
                    .store(lane, stage.camera_ray(position, &mut self.context.stream));
                block.paths.address.store(lane, self.context.stream.address());
            }
            return;
        };
        vectorize!(W => for packet in lanes.packets::<W>() {
            let ([x, y], offset) = (camera.coordinates.load(packet), camera.offsets.load(packet));
            let film = stage.to_film_space([x + 0.5 + offset[0], y + 0.5 + offset[1]]);
            block.paths.state.ray.store(packet.unmasked(), projection.generate_ray(film, results.numbers.load(packet).square()));
        });
    }

    /// Connects the light paths of `lanes` to the camera, for [`add_splats`](Self::add_splats), and returns those that send it any
    /// light. Their connections and their scattering towards it are in the [`results`](Self::results), with MIS weights of 1.
    pub fn connect_to_camera(&mut self, lanes: LaneSet) -> LaneSet {
        let (lanes, stage) =
            (self.find_within_depth_limit(self.find_smooth(lanes)), self.context.stage);
        let mut visible = self.project_vertices(lanes);
        self.generate_numbers(visible);
        let Storage { vertices, results, camera, lighting, .. } = &mut *self.storage;
        visible = visible.filter(|lane| {
            let square = results.numbers.load(lane).square().into();
            let Some((pixel, offset, weight)) =
                stage.sample_pixel(camera.points.film.load(lane).into(), square)
            else {
                return false;
            };
            camera.pixels.store(lane, pixel);
            camera.offsets.store(lane, offset.into());
            camera.points.importance[lane] *= weight;
            true
        });
        vectorize!(W => for packet in visible.packets::<W>() {
            let vertex = vertices.interactions.load(packet);
            let direction = (camera.points.origin.load(packet) - vertex.position).normalize();
            lighting.local_directions.store(packet.unmasked(), vertex.frame.to_local(direction));
            visible -= packet.filter(!direction.x().simd_is_finite());
        });

        self.evaluate_locally(visible);
        let (Storage { block, vertices, results, camera, lighting, .. }, transport) =
            (&mut *self.storage, self.transport);
        vectorize!(W => for packet in visible.packets::<W>() {
            let (vertex, point) = (vertices.interactions.load(packet), camera.points.load(packet));
            let direction = (point.origin - vertex.position).normalize();
            let scattering = results.evaluations.value.load(packet) * vertex.get_adjoint_factor(transport, direction, lighting.local_directions.load(packet));
            let (connection, is_lit) = block.paths.state.load(packet).connect_to_lens(&vertex, (&point, direction), scattering);
            results.connections.store(packet.unmasked(), connection);
            visible -= packet.filter(!is_lit);
        });
        visible
    }

    /// Finds how the camera sees the vertices of `lanes`, and returns those that it does.
    fn project_vertices(&mut self, lanes: LaneSet) -> LaneSet {
        let (scene, mut visible) = (self.context.scene, LaneSet::EMPTY);
        let Some(projection) = self.prepare_projection(lanes) else {
            return lanes.filter(|lane| {
                let position = self.get_interaction(lane).position;
                let camera_connection = self.with_lane(lane, |context| {
                    scene.camera.sight(position, scene.film.aspect(), &mut context.stream)
                });
                self.storage.camera.points.store(lane, camera_connection.into());
                camera_connection.is_some()
            });
        };
        let Storage { vertices, results, camera, .. } = &mut *self.storage;
        vectorize!(W => for packet in lanes.packets::<W>() {
            let point = projection.project(vertices.interactions.position.load(packet), results.numbers.load(packet).square());
            camera.points.store(packet.unmasked(), point);
            visible |= packet.filter(point.importance.simd_gt(0.0));
        });
        visible
    }

    /// Traces the [connections to the camera](Self::connect_to_camera) of `lanes`, and splats the light that arrives.
    pub fn add_splats(&mut self, lanes: LaneSet) {
        for lane in self.trace_shadow_rays(lanes, false) {
            let Storage { block, branches, results, camera, .. } = &mut *self.storage;
            let branch = block.paths.branch.load(lane);
            branches.begin_log_run(branch, self.context);
            let splat = results.connections.load(lane).to_splat(
                camera.pixels.load(lane),
                camera.offsets.load(lane).into(),
                self.context,
            );
            branches.push_splat(branch, splat);
        }
    }
}
