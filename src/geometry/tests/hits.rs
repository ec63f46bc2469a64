//! What rays hit.

use approx::assert_abs_diff_eq;

use super::*;

const BUILDERS: [Builder; 3] = [Builder::Sweep, Builder::Binned, Builder::Median];

/// Textbook tests of every primitive, in double precision: distance, shape and primitive, nearest first.
fn brute_force(placements: &[Placement], ray: &Ray) -> Vec<(f64, u32, u32)> {
    let mut hits = Vec::new();
    for (shape, Placement { form, to_world, .. }) in (0..).zip(placements) {
        let origin = to_world.inverse().transform_point3(ray.origin.as_dvec3());
        let direction = to_world.inverse().transform_vector3(ray.direction.as_dvec3());
        let to_plane = -origin.z / direction.z;
        let on_plane = origin + direction * to_plane;
        match form {
            Form::Disk => hits.extend((on_plane.length() <= 1.0).then_some((to_plane, shape, 0))),
            Form::Quad => {
                hits.extend((on_plane.abs().max_element() <= 1.0).then_some((to_plane, shape, 0)))
            }
            Form::Sphere => {
                let (a, b, c) = (
                    direction.length_squared(),
                    origin.dot(direction),
                    origin.length_squared() - 1.0,
                );
                hits.extend(
                    [-1.0, 1.0].map(|side| ((side * (b * b - a * c).sqrt() - b) / a, shape, 0)),
                );
            }
            Form::Mesh(mesh) => {
                for (primitive, &triangle) in (0..).zip(&mesh.triangles) {
                    let [a, b, c] = mesh.corners(triangle).map(|corner| corner.as_dvec3());
                    let Some(inverse) = DMat3::from_cols(b - a, c - a, -direction).try_inverse()
                    else {
                        continue;
                    };
                    let DVec3 { x, y, z } = inverse * (origin - a);
                    hits.extend(
                        (x >= 0.0 && y >= 0.0 && x + y <= 1.0).then_some((z, shape, primitive)),
                    );
                }
            }
        }
    }
    hits.retain(|hit| hit.0 > 0.0 && hit.0 < ray.far.into());
    hits.sort_by(|a, b| a.0.total_cmp(&b.0));
    hits
}

#[test]
fn every_setting_and_instruction_set_agrees_with_brute_force() {
    let mut random = Random::new(1);
    let forms = [Form::Sphere, Form::Disk, Form::Quad, form(Mesh::cube()), form(ball(8))];
    let mut placements = vec![place(&form(soup(&mut random, 3000)), random.transform(1.0, 0.1))];
    placements
        .extend(forms.iter().cycle().take(60).map(|form| place(form, random.transform(0.15, 1.0))));
    let mut cases = Vec::new();
    for index in 0..1000 {
        let direction = if index % 10 == 0 { -Vec3A::AXES[index % 3] } else { random.direction() };
        let ray =
            Ray::segment(random.point() * 1.2, direction, [f32::INFINITY, 0.3][index % 4 / 3]);
        cases.push((ray, brute_force(&placements, &ray)));
    }
    assert!(cases.iter().map(|case| case.1.len()).sum::<usize>() > 3 * cases.len());

    for settings in BUILDERS
        .map(|builder| {
            [BoxTest::Simd, BoxTest::Scalar].map(|box_test| BvhSettings { builder, box_test })
        })
        .concat()
    {
        let mut geometry = Geometry::build(placements.clone(), settings);
        geometry.validate().unwrap();
        for level in levels() {
            geometry.level = level;
            for (ray, expected) in &cases {
                let hits = all_hits(&geometry, ray);
                assert_eq!(hits.len(), expected.len(), "{settings:?} {level:?} {ray:?}");
                for (distance, shape, primitive) in expected {
                    let same = |hit: &Hit| (hit.shape, hit.primitive) == (*shape, *primitive);
                    assert!(
                        hits.iter()
                            .any(|hit| same(hit)
                                && (f64::from(hit.distance) - distance).abs() < 1e-4)
                    );
                }
                let contested = hits.len() > 1
                    && hits[1].distance < hits[0].distance + ray.slack(hits[0].distance);
                assert_eq!(
                    geometry.closest(ray),
                    hits.first().map(|&hit| Hit { contested, ..hit })
                );
                assert_eq!(geometry.occluded(ray), !hits.is_empty());
            }
        }
    }
}

#[test]
fn rays_through_edges_and_vertices_leave_a_solid_exactly_once() {
    let mut random = Random::new(2);
    for (mesh, scale) in
        [1e-4, 1.0, 1e4].into_iter().flat_map(|scale| [(Mesh::cube(), scale), (ball(16), scale)])
    {
        let needle = DAffine3::from_scale(DVec3::new(1.0, 300.0, 1.0) * scale);
        for to_world in [
            DAffine3::from_scale(DVec3::splat(scale)),
            needle,
            random.transform(scale, 3.0 * scale),
        ] {
            let placement = place(&form(mesh.clone()), to_world);
            let world = |point: Vec3A| to_world.transform_point3(point.as_dvec3()).as_vec3a();
            for mut geometry in [build([placement.clone()]), build_instanced(placement)] {
                for level in levels() {
                    geometry.level = level;
                    for &triangle in mesh.triangles.iter().cycle().take(1024) {
                        let [a, b, _] = mesh.corners(triangle);
                        for target in [a, a.midpoint(b), a.lerp(b, random.0.random())].map(world) {
                            for origin in [Vec3A::ZERO, random.point() * 0.5].map(world) {
                                let ray = Ray::new(origin, (target - origin).normalize());
                                let exits = all_hits(&geometry, &ray)
                                    .iter()
                                    .filter(|hit| hit.shape == 0)
                                    .count();
                                assert_eq!(exits, 1, "{level:?} {ray:?} {to_world}");
                            }
                        }
                    }
                }
            }
        }
    }
}

#[test]
fn touching_faces_are_contested_and_others_are_not() {
    let mut random = Random::new(3);
    let floor = place(&Form::Quad, DAffine3::from_scale(DVec3::splat(1e4)));
    for (gap, contested) in [(0.0, true), (1e-6, true), (1e-2, false)] {
        let lifted = DAffine3::from_translation(DVec3::Z * (1.0 + gap));
        let geometry = build([floor.clone(), place(&form(Mesh::cube()), lifted)]);
        for _ in 0..1000 {
            let origin = Vec3A::Z + random.point() * 0.5;
            let mut ray = Ray::new(origin, (random.point().with_z(0.0) * 0.9 - origin).normalize());
            let hit = geometry.closest(&ray).unwrap();
            assert_eq!(hit.contested, contested);
            ray.far = hit.distance.next_up();
            assert_eq!(geometry.closest(&ray).unwrap().contested, contested);
        }
    }
}

#[test]
fn pathological_meshes_stay_shallow() {
    let stack = |sizes: Vec<f32>| Mesh {
        positions: sizes
            .iter()
            .flat_map(|&size| [Vec3::NEG_ONE.with_z(0.0), Vec3::X, Vec3::Y].map(|p| p * size))
            .collect(),
        triangles: (0..sizes.len() as u32).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]).collect(),
        ..Mesh::default()
    };
    for mesh in
        [stack(vec![1.0; 5000]), stack((-2500..2500).map(|power| 1.01_f32.powi(power)).collect())]
    {
        for builder in BUILDERS {
            let placements = vec![place(&form(mesh.clone()), DAffine3::IDENTITY)];
            let geometry =
                Geometry::build(placements, BvhSettings { builder, ..BvhSettings::default() });
            geometry.validate().unwrap();
            assert_eq!(all_hits(&geometry, &Ray::new(Vec3A::Z, Vec3A::NEG_Z)).len(), 5000);
        }
    }
}

#[test]
fn nothing_and_triangles_without_area_are_never_hit() {
    let line = Mesh {
        positions: vec![-Vec3::X, Vec3::ZERO, Vec3::X],
        triangles: vec![[0, 1, 2], [1; 3]],
        ..Mesh::default()
    };
    let both = [Mesh::default(), line].map(|mesh| place(&form(mesh), DAffine3::IDENTITY));
    for geometry in [build([]), build(both)] {
        assert!(geometry.bounds().is_empty());
        assert_eq!(geometry.closest(&Ray::new(Vec3A::Z, Vec3A::NEG_Z)), None);
    }
}

#[test]
fn a_ray_that_is_not_a_number_hits_nothing() {
    let mut random = Random::new(4);
    let geometry =
        build([Form::Sphere, form(ball(32))].map(|form| place(&form, random.transform(1.0, 0.1))));
    for bad in [Vec3A::NAN, Vec3A::X.with_y(f32::NAN), Vec3A::X.with_z(f32::NAN), Vec3A::INFINITY] {
        for ray in [
            Ray::new(bad, Vec3A::X),
            Ray::new(Vec3A::ZERO, bad),
            Ray::new(Vec3A::ZERO, Vec3A::ZERO),
        ] {
            assert_eq!(geometry.closest(&ray), None);
        }
    }
}

#[test]
fn a_small_far_sphere_keeps_its_outline() {
    let geometry = build([place(&Form::Sphere, DAffine3::from_scale(DVec3::splat(1e-3)))]);
    let ray = |x: f32| Ray::new(Vec3A::new(x, 0.0, 1e4), Vec3A::NEG_Z);
    assert!(geometry.occluded(&ray(0.999e-3)) && !geometry.occluded(&ray(1.001e-3)));
    let point = geometry.surface(&ray(0.6e-3), &geometry.closest(&ray(0.6e-3)).unwrap());
    assert_abs_diff_eq!(point.normal.z, 0.8, epsilon = 1e-5);
}

#[test]
fn the_number_of_threads_does_not_change_the_hierarchy() {
    let placement = place(&form(soup(&mut Random::new(5), 10_000)), DAffine3::IDENTITY);
    let built = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        format!("{:?}", pool.install(|| build([placement.clone()])).bvh)
    };
    assert!(built(1) == built(3));
}
