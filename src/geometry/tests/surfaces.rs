//! What is known of a point that was hit.

use approx::assert_abs_diff_eq;

use super::*;

/// Convex forms around the origin, with and without vertex normals, and flat ones through it.
fn forms() -> [Form; 6] {
    let faceted = Mesh { normals: None, uvs: None, ..ball(12) };
    [Form::Sphere, form(Mesh::cube()), form(ball(12)), form(faceted), Form::Quad, Form::Disk]
}

/// A ray from above the form towards its middle, and what it hits.
fn shoot(geometry: &Geometry, random: &mut Random) -> (Ray, Hit, SurfacePoint) {
    let world =
        |point: Vec3A| geometry.placement(0).to_world.transform_point3(point.as_dvec3()).as_vec3a();
    let origin = world((random.point() * 2.0).with_z(2.0));
    let ray = Ray::new(origin, (world(random.point().with_z(0.0) * 0.6) - origin).normalize());
    let hit = geometry.closest(&ray).unwrap();
    (ray, hit, geometry.surface(&ray, &hit))
}

#[test]
fn leaving_rays_never_hit_the_same_place_again() {
    let mut random = Random::new(6);
    for (form, scale) in
        [1e-4, 1.0, 1e4].into_iter().flat_map(|scale| forms().map(|form| (form, scale)))
    {
        let is_solid = !matches!(form, Form::Quad | Form::Disk);
        let straight = DAffine3::from_scale(DVec3::splat(scale));
        for to_world in
            [straight, random.transform(scale, 0.0), random.transform(scale, 30.0 * scale)]
        {
            for geometry in
                [build([place(&form, to_world)]), build_instanced(place(&form, to_world))]
            {
                for _ in 0..1000 {
                    let (_, _, point) = shoot(&geometry, &mut random);
                    assert!(point.offset < 1e-6 * (point.position.length() + scale as f32));
                    let across = random.direction().cross(point.normal).normalize();
                    for rise in [1.0, 1e-2, -1e-2, -1.0] {
                        let direction = (across + point.normal * rise).normalize();
                        let ray = Ray::new(point.leave(direction), direction);
                        let hits = all_hits(&geometry, &ray);
                        assert_eq!(
                            hits.len(),
                            usize::from(is_solid && rise < 0.0),
                            "{ray:?} {to_world}"
                        );
                        assert!(hits.iter().all(|hit| !geometry.faces_front(&ray, hit)));
                    }
                }
            }
        }
    }
}

#[test]
fn offsets_on_a_huge_tilted_quad_depend_only_on_the_point() {
    let mut random = Random::new(7);
    let geometry = build([place(&Form::Quad, random.transform(1e4, 0.0))]);
    for _ in 0..10_000 {
        let origin = random.point();
        let ray = Ray::new(origin, -origin.normalize());
        let point = geometry.surface(&ray, &geometry.closest(&ray).unwrap());
        let direction = random.direction();
        assert!(
            point.offset < 1e-6 && !geometry.occluded(&Ray::new(point.leave(direction), direction))
        );
    }
}

#[test]
fn a_thin_shell_stays_resolved() {
    let mut random = Random::new(8);
    let geometry = build(
        [1.0, 1.00004]
            .map(|radius| place(&Form::Sphere, DAffine3::from_scale(DVec3::splat(radius)))),
    );
    for _ in 0..1000 {
        let outward = random.direction();
        let mut ray = Ray::new(outward * 5.0, -outward);
        for shape in [1, 0, 0, 1] {
            let hit = geometry.closest(&ray).unwrap();
            assert_eq!(hit.shape, shape);
            ray.origin = geometry.surface(&ray, &hit).leave(ray.direction);
        }
        assert!(!geometry.occluded(&ray));
    }
}

#[test]
fn outsides_stay_outside_under_any_transform_unless_flipped() {
    let mut random = Random::new(9);
    for (form, flip) in
        [false, true].repeat(8).into_iter().flat_map(|flip| forms().map(|form| (form, flip)))
    {
        let placement = Placement { form, to_world: random.transform(1.0, 3.0), flip };
        for geometry in [build([placement.clone()]), build_instanced(placement)] {
            for _ in 0..50 {
                let (ray, hit, point) = shoot(&geometry, &mut random);
                assert_eq!(point.normal.dot(ray.direction) > 0.0, flip);
                assert_eq!(geometry.faces_front(&ray, &hit), !flip);
                assert!(point.normal.is_normalized() && point.shading_normal.is_normalized());
                assert!(point.shading_normal.dot(point.normal) > 0.7);
                assert!(point.position.distance(ray.at(hit.distance)) < 1e-5);
                assert!(geometry.shape_bounds(0).padded(1e-5).contains(point.position));
            }
        }
    }
}

#[test]
fn texture_coordinates_follow_their_conventions() {
    let ray = Ray::new(Vec3A::new(0.0, -0.5, 3.0), Vec3A::NEG_Z);
    let cube = form(Mesh::cube());
    for (form, uv) in [
        (Form::Sphere, [0.75, 1.0 / 6.0]),
        (Form::Disk, [0.5, 0.75]),
        (Form::Quad, [0.5, 0.25]),
        (cube, [0.5, 0.25]),
    ] {
        let geometry = build([place(&form, DAffine3::IDENTITY)]);
        let hit = geometry.closest(&ray).unwrap();
        assert_abs_diff_eq!(
            geometry.uv(&hit, &geometry.surface(&ray, &hit)).distance(uv.into()),
            0.0,
            epsilon = 1e-6
        );
    }
}

#[test]
fn derivatives_predict_a_neighbouring_point() {
    let mut random = Random::new(10);
    for (form, flip) in [false, true].into_iter().flat_map(|flip| forms().map(|form| (form, flip)))
    {
        let placement = Placement { form, to_world: random.transform(1.0, 0.5), flip };
        for geometry in [build([placement.clone()]), build_instanced(placement)] {
            let mut compared = 0;
            for _ in 0..200 {
                let (ray, hit, point) = shoot(&geometry, &mut random);
                let beside = Ray::new(ray.origin + random.direction() * 3e-4, ray.direction);
                let other_hit = geometry.closest(&beside).unwrap();
                let other = geometry.surface(&beside, &other_hit);
                let step = geometry.uv(&other_hit, &other) - geometry.uv(&hit, &point);
                // Not across an edge or a seam, nor beside a pole.
                if other_hit.primitive == hit.primitive && step.length() < 3e-3 {
                    let Derivatives { dpdu, dpdv, dndu, dndv } = geometry.derivatives(&hit, &point);
                    assert!(
                        other.position.distance(point.position + dpdu * step.x + dpdv * step.y)
                            < 1e-5
                    );
                    assert!(
                        other
                            .shading_normal
                            .distance(point.shading_normal + dndu * step.x + dndv * step.y)
                            < 1e-5
                    );
                    compared += 1;
                }
            }
            assert!(compared > 150);
        }
    }
}

#[test]
fn derivatives_span_the_surface_where_coordinates_degenerate() {
    let collapsed = Mesh {
        uvs: Some(vec![Vec2::ONE; 24]),
        normals: Some(vec![Vec3::ZERO; 24]),
        ..Mesh::cube()
    };
    let ray = Ray::new(Vec3A::Z * 3.0, Vec3A::NEG_Z);
    for form in [Form::Sphere, Form::Disk, form(collapsed)] {
        let geometry = build([place(&form, DAffine3::IDENTITY)]);
        let hit = geometry.closest(&ray).unwrap();
        let point = geometry.surface(&ray, &hit);
        let Derivatives { dpdu, dpdv, dndu, dndv } = geometry.derivatives(&hit, &point);
        assert_eq!(point.shading_normal, Vec3A::Z);
        assert!(
            dpdu.cross(dpdv).normalize().z.abs() > 0.999 && dndu.is_finite() && dndv.is_finite()
        );
    }
}

#[test]
fn smooth_normals_weigh_faces_by_angle() {
    // The corner of a cube, with one face cut in two: counting triangles would favour it.
    let positions = vec![Vec3::ZERO, Vec3::X, Vec3::Y * 5.0, Vec3::Z, Vec3::X + Vec3::Y];
    let triangles = vec![[0, 1, 4], [0, 4, 2], [0, 2, 3], [0, 3, 1]];
    let normals =
        Mesh { positions, triangles, ..Mesh::default() }.with_smooth_normals().normals.unwrap();
    assert!(normals[0].distance(Vec3::ONE.normalize()) < 1e-6);
}
