//! The BVH's build time, memory and ray speed.
//!
//! `FRAZIL_MESH` names a mesh to use in place of the generated one. `FRAZIL_RAYS` names rays to trace at it: seven
//! little-endian floats each, for the origin, the direction and the distance that another tracer found, or infinity.

use std::alloc::{GlobalAlloc, Layout, System};
use std::f32::consts::TAU;
use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use frazil::geometry::file::read_mesh;
use frazil::geometry::{
    BoxTest, Builder, BvhSettings, Form, Geometry, HitBlock, Mesh, Placement, Ray,
};
use frazil::math::simd::{BLOCK_SIZE, Column, LaneSet, Record};
use glam::{DAffine3, DQuat, DVec3, Vec2, Vec3A};
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

const RAYS: usize = 200_000;

/// A lumpy ring of `2 × steps²` triangles.
fn ring(steps: u32) -> Mesh {
    let cells = || (0..steps).flat_map(|i| (0..steps).map(move |j| (i, j)));
    let position = |(i, j): (u32, u32)| {
        let [around, tube] = [i, j].map(|step| TAU * step as f32 / steps as f32);
        let section =
            Vec2::from_angle(tube) * (0.5 + 0.1 * (9.0 * around).sin() * (7.0 * tube).sin());
        (Vec2::from_angle(around) * (1.0 + section.x)).extend(section.y)
    };
    let cell = |(i, j): (u32, u32)| {
        let [a, b, c, d] = [(i, j), (i + 1, j), (i + 1, j + 1), (i, j + 1)]
            .map(|(i, j)| i % steps * steps + j % steps);
        [[a, b, c], [a, c, d]]
    };
    Mesh {
        positions: cells().map(position).collect(),
        triangles: cells().flat_map(cell).collect(),
        ..Mesh::default()
    }
}

fn figure() -> Arc<Mesh> {
    Arc::new(
        std::env::var_os("FRAZIL_MESH")
            .map_or_else(|| ring(300), |path| read_mesh(path.as_ref()).unwrap()),
    )
}

fn place(form: Form, to_world: DAffine3) -> Placement {
    Placement { form, to_world, flip: false }
}

/// The form, scaled by `size` and with its z axis turned to `facing`.
fn pose(form: Form, size: f64, facing: DVec3, centre: DVec3) -> Placement {
    let turn = DQuat::from_rotation_arc(DVec3::Z, facing.normalize());
    place(form, DAffine3::from_scale_rotation_translation(DVec3::splat(size), turn, centre))
}

fn direction(random: &mut Random) -> Vec3A {
    let height: f32 = random.random_range(-1.0..1.0);
    (Vec2::from_angle(random.random_range(0.0..TAU)) * (1.0 - height * height).sqrt())
        .extend(height)
        .into()
}

/// The steps of random walks from `start`, none longer than `far`. They reflect, or go to either side if `glass`.
fn walks(geometry: &Geometry, start: Vec3A, far: f32, glass: bool) -> Vec<Ray> {
    let mut random = Random::seed_from_u64(1);
    let mut ray = Ray::segment(start, Vec3A::Z, far);
    let step = |_| {
        let mut direction = direction(&mut random);
        let origin = match geometry.closest(&ray) {
            Some(hit) => {
                let point = geometry.surface(&ray, &hit);
                if !glass && direction.dot(point.normal) * ray.direction.dot(point.normal) > 0.0 {
                    direction = -direction;
                }
                point.leave(direction)
            }
            None if geometry.bounds().contains(ray.at(far)) => ray.at(far),
            None => start,
        };
        ray = Ray::segment(origin, direction, far);
        ray
    };
    // A batch holds rays of different paths.
    let mut rays: Vec<Ray> = (0..RAYS).map(step).collect();
    rays.shuffle(&mut random);
    rays
}

fn trace(criterion: &mut Criterion, name: &str, geometry: &Geometry, rays: &[Ray]) {
    let mut group = criterion.benchmark_group(name);
    group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(rays.len() as u64));
    group.bench_function("closest", |b| {
        b.iter(|| rays.iter().for_each(|ray| _ = black_box(geometry.closest(ray))))
    });
    group.bench_function("any", |b| {
        b.iter(|| rays.iter().filter(|ray| geometry.occluded(ray)).count())
    });
    for size in [12, BLOCK_SIZE] {
        let create_block = |rays: &[Ray]| {
            let mut block = Ray::<Column>::default();
            rays.iter().enumerate().for_each(|(lane, &ray)| block.store(lane, ray));
            (block, LaneSet::first(rays.len()))
        };
        let (blocks, mut hits) =
            (rays.chunks(size).map(create_block).collect::<Vec<_>>(), HitBlock::default());
        group.bench_function(format!("closest by {size}"), |b| {
            b.iter(|| {
                blocks.iter().for_each(|(rays, lanes)| {
                    geometry.intersect_block(rays, *lanes, black_box(&mut hits))
                })
            })
        });
        group.bench_function(format!("any by {size}"), |b| {
            b.iter(|| {
                blocks
                    .iter()
                    .map(|(rays, lanes)| geometry.find_occluded(rays, *lanes, &mut hits).len())
                    .sum::<usize>()
            })
        });
    }
}

/// Rays from anywhere in the box in any direction; or the file's, after checking its distances.
fn incoherent(geometry: &Geometry) -> Vec<Ray> {
    let Some(path) = std::env::var_os("FRAZIL_RAYS") else {
        let (bounds, mut random) = (geometry.bounds(), Random::seed_from_u64(2));
        let ray = |_| {
            Ray::new(
                bounds.min + bounds.size() * Vec3A::from_array(random.random()),
                direction(&mut random),
            )
        };
        return (0..RAYS).map(ray).collect();
    };
    let tolerance = 1e-5 * geometry.bounds().size().length();
    let check = |record: &[u8]| {
        let record: [f32; 7] = bytemuck::pod_read_unaligned(record);
        let (ray, expected) =
            (Ray::new(Vec3A::from_slice(&record), Vec3A::from_slice(&record[3..])), record[6]);
        let found = geometry.closest(&ray).map_or(f32::INFINITY, |hit| hit.distance);
        assert!(
            found == expected || (found - expected).abs() < tolerance,
            "{ray:?} hits at {found}, not {expected}"
        );
        ray
    };
    std::fs::read(path).unwrap().chunks(size_of::<[f32; 7]>()).map(check).collect()
}

fn one_mesh(criterion: &mut Criterion) {
    let placements = vec![place(Form::Mesh(figure()), DAffine3::IDENTITY)];
    for (name, builder, box_test) in [
        ("sweep", Builder::Sweep, BoxTest::Simd),
        ("binned", Builder::Binned, BoxTest::Simd),
        ("median", Builder::Median, BoxTest::Simd),
        ("scalar", Builder::Sweep, BoxTest::Scalar),
    ] {
        let build = || Geometry::build(placements.clone(), BvhSettings { builder, box_test });
        criterion
            .benchmark_group(name)
            .sampling_mode(SamplingMode::Flat)
            .bench_function("build", |b| b.iter(build));
        let geometry = build();
        trace(criterion, name, &geometry, &incoherent(&geometry));
    }
}

fn scenes(criterion: &mut Criterion) {
    let (mesh, mut random) = (figure(), Random::seed_from_u64(3));
    let scale =
        DAffine3::from_scale(DVec3::splat(1.2 / f64::from(mesh.bounds().size().max_element())));
    let figure = place(
        Form::Mesh(mesh.clone()),
        scale * DAffine3::from_translation(-mesh.bounds().centre().as_dvec3()),
    );
    let walls = [DVec3::Y, DVec3::Z, DVec3::X, -DVec3::X, -DVec3::Y]
        .map(|normal| pose(Form::Quad, 2.0, normal, -2.0 * normal));
    let ball = |radius, centre| pose(Form::Sphere, radius, DVec3::Z, centre);
    let lamp = |at: DVec3| pose(Form::Quad, 0.08, -at, at);
    let block = |side| {
        pose(
            Form::Mesh(Mesh::cube().into()),
            0.6,
            DVec3::new(side, 0.0, 2.0),
            DVec3::new(side, -1.39, side),
        )
    };

    let room = [&walls[..], &[lamp(1.99 * DVec3::Y), block(-0.7), block(0.7)]].concat();
    let stage = [&walls[..], std::slice::from_ref(&figure)].concat();
    let milk = [&walls[..], &[ball(1.0, DVec3::ZERO)]].concat();
    let mut globe =
        [&walls[..2], &[figure, ball(1.0, DVec3::ZERO), ball(0.96, DVec3::ZERO)]].concat();
    globe.extend((0..200).map(|_| {
        ball(0.01, direction(&mut random).as_dvec3() * 0.9 * random.random::<f64>().cbrt())
    }));
    globe.extend((0..76).map(|_| lamp(5.0 * direction(&mut random).as_dvec3())));

    for (name, placements, far, glass) in [
        ("room", room, f32::INFINITY, false),
        ("ice", stage.clone(), f32::INFINITY, true),
        ("globe", globe, f32::INFINITY, true),
        ("short in mesh", stage, 0.02, false),
        ("short in sphere", milk, 0.02, false),
    ] {
        let geometry = Geometry::build(placements, BvhSettings::default());
        trace(criterion, name, &geometry, &walks(&geometry, 0.3 * Vec3A::X, far, glass));
    }
}

/// The system's allocator, counting bytes.
struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;
static HELD: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

// SAFETY: every request is passed on unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(HELD.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD.fetch_sub(layout.size(), Relaxed);
        unsafe { System.dealloc(pointer, layout) }
    }
}

fn memory(_: &mut Criterion) {
    let before = HELD.load(Relaxed);
    let mesh = figure();
    for copies in [1, 10_000] {
        PEAK.store(0, Relaxed);
        let placements = (0..copies)
            .map(|i| pose(Form::Mesh(mesh.clone()), 1.0, DVec3::Z, DVec3::X * f64::from(i)));
        let _geometry = Geometry::build(placements.collect(), BvhSettings::default());
        let [held, peak] =
            [&HELD, &PEAK].map(|bytes| (bytes.load(Relaxed) - before) / mesh.triangles.len());
        println!(
            "memory/{copies} placed: {held} bytes a triangle, mesh included, and {peak} at the peak"
        );
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1));
    targets = memory, one_mesh, scenes
}
criterion_main!(benches);
