//! Blocks of rays against single ones.

use super::*;
use crate::math::simd::{BLOCK_SIZE, Column, LaneSet, Record};

/// Asserts that each ray has the same answers in a block, on every instruction set. Returns the number that hit.
fn assert_blocks_agree(geometry: &mut Geometry, rays: &[Ray], random: &mut Random) -> usize {
    let (mut block, mut hits, mut hit_count) = (Ray::<Column>::default(), HitBlock::default(), 0);
    let (mut points, mut uvs) = (SurfacePoint::<Column>::default(), <[Column; 2]>::default());
    for level in levels() {
        (geometry.level, hit_count) = (level, 0);
        for group in rays.chunks(BLOCK_SIZE) {
            group.iter().enumerate().for_each(|(lane, &ray)| block.store(lane, ray));
            let [first, second, third]: [u64; 3] = random.0.random();
            let mask = [u64::MAX, first, first & second & third][random.0.random_range(0..3)];
            for lanes in
                [mask, !mask].map(|bits| LaneSet::from_bits(bits) & LaneSet::first(group.len()))
            {
                geometry.intersect_block(&block, lanes, &mut hits);
                let occluded = geometry.find_occluded(&block, lanes, &mut hits);
                geometry.locate_block(&block, &hits, hits.found, &mut points);
                geometry.get_block_uvs(&hits, hits.found, &points, &mut uvs);
                assert_eq!(
                    (occluded, hits.found - lanes),
                    (hits.found, LaneSet::EMPTY),
                    "{level:?}"
                );
                for (lane, ray) in lanes.into_iter().map(|lane| (lane, &group[lane])) {
                    assert_eq!(hits.get(lane), geometry.closest(ray), "{level:?} {ray:?}");
                    assert_eq!(
                        occluded.contains(lane),
                        geometry.occluded(ray),
                        "{level:?} {ray:?}"
                    );
                    if let Some(hit) = hits.get(lane) {
                        let point = geometry.surface(ray, &hit);
                        assert_eq!(format!("{:?}", points.load(lane)), format!("{point:?}"));
                        assert_eq!(Vec2::from(uvs.load(lane)), geometry.uv(&hit, &point));
                    }
                }
                hit_count += hits.found.len();
            }
        }
    }
    hit_count
}

#[test]
fn rays_find_the_same_in_a_block_as_alone() {
    let mut random = Random::new(9);
    let forms = [Form::Sphere, Form::Disk, Form::Quad, form(Mesh::cube()), form(ball(8))];
    let mut mixed = vec![place(&form(soup(&mut random, 3000)), random.transform(1.0, 0.1))];
    mixed.extend(forms.iter().cycle().take(60).map(|form| place(form, random.transform(0.2, 1.0))));
    mixed.push(place(&form(ball(20)), random.transform(0.7, 0.2)));
    // Twins make every hit a tie.
    let mut create_twins = |count| {
        let mesh = soup(&mut random, count);
        vec![(); 2].into_iter().map(|()| place(&form(mesh.clone()), DAffine3::IDENTITY)).collect()
    };
    // Ever larger spheres make a hierarchy so deep that a full block's stacks do not fit.
    let nested = (0..400)
        .map(|power| {
            place(&Form::Sphere, DAffine3::from_scale(DVec3::splat(1.2_f64.powi(power - 200))))
        })
        .collect();
    let scenes: [Vec<Placement>; 6] =
        [mixed, create_twins(30), create_twins(60), create_twins(2000), nested, Vec::new()];

    let mut rays: Vec<Ray> = (0..1024)
        .map(|index| {
            let direction =
                if index % 10 == 0 { -Vec3A::AXES[index % 3] } else { random.direction() };
            Ray::segment(random.point(), direction, [f32::INFINITY, 0.3][index % 4 / 3])
        })
        .collect();
    for index in 0..128 {
        let Ray { origin, direction, far, .. } = rays[index];
        let create_neighbour = |_| {
            Ray::segment(
                origin + 0.003 * random.point(),
                (direction + 0.003 * random.point()).normalize(),
                far,
            )
        };
        rays.extend([(); 8].map(create_neighbour));
    }
    (rays[5].origin, rays[50].direction, rays[70].direction) =
        (Vec3A::NAN, Vec3A::INFINITY, Vec3A::ZERO);
    (rays[100].far, rays[200].far, rays[300].far) = (0.0, -1.0, f32::NAN);

    for (placements, box_test) in
        scenes.iter().flat_map(|scene| [(scene, BoxTest::Simd), (scene, BoxTest::Scalar)])
    {
        let mut geometry =
            Geometry::build(placements.clone(), BvhSettings { box_test, ..BvhSettings::default() });
        assert_eq!(
            assert_blocks_agree(&mut geometry, &rays, &mut random) == 0,
            placements.is_empty()
        );
    }
}

#[test]
fn the_faces_of_a_small_scene_find_the_hits_of_the_watertight_test() {
    let mut random = Random::new(10);
    let cube = form(Mesh::cube());
    for (scale, shift) in [(1.0, 0.0), (1e-4, 0.0), (1e5, 0.0), (1.0, 300.0)] {
        let to_world = DAffine3::from_translation(DVec3::splat(shift))
            * DAffine3::from_scale(DVec3::splat(scale));
        let on_floor = DAffine3::from_translation(DVec3::new(0.3, 0.2, -0.75))
            * DAffine3::from_rotation_z(0.4)
            * DAffine3::from_scale(DVec3::splat(0.25));
        let mut geometry = build([
            place(&cube, to_world),
            place(&cube, to_world * on_floor),
            place(&cube, to_world * random.transform(0.2, 0.5)),
            place(&Form::Quad, to_world * DAffine3::from_scale(DVec3::splat(0.5))),
            place(&form(soup(&mut random, 9)), to_world),
        ]);
        let corners: Vec<_> =
            geometry.bvh.tiny.iter().map(|triangle| triangle.list_corners()).collect();
        assert_eq!(corners.len(), 47);

        // Each ray leaves the surface that the last has hit. Most aim at an edge, or end within rounding of a surface.
        let mut ray = Ray::new(to_world.transform_point3(DVec3::splat(0.6)), Vec3A::X);
        let (start, mut rays) = (ray, Vec::new());
        for index in 0..6000 {
            let [a, b, c] = corners[random.0.random_range(0..corners.len())];
            let target = a
                .lerp(b, random.0.random_range(-0.1..1.0_f64).max(0.0))
                .lerp(c, [0.0, 1e-7, 1e-5, 0.3][index % 4]);
            let point = geometry.closest(&ray).map(|hit| geometry.surface(&ray, &hit));
            let position = point.map_or(start.origin, |point| point.position);
            let direction = (target - position.as_dvec3()).as_vec3a().normalize_or(Vec3A::Z);
            let origin = point.map_or(position.into(), |point| {
                if index % 7 == 0 { position.into() } else { point.spawn_point(direction) }
            });
            ray = Ray::new(origin, direction);
            let length =
                target.distance(ray.exact_origin()) as f32 * (1.0 + random.point().x * 1e-6);
            rays.push(Ray { far: if index % 3 == 0 { length } else { ray.far }, ..ray });
            ray.direction = if point.is_some() && index % 7 == 0 { -direction } else { direction };
        }
        assert!(assert_blocks_agree(&mut geometry, &rays, &mut random) > 2000);
    }
}
