use std::sync::Arc;

use approx::assert_relative_eq;
use glam::{Vec2, Vec3A};

use super::Medium;
use crate::plugin::{Loader, Node, Registry};
use crate::sampler::warp;
use crate::{Result, Scene};

fn medium(text: &str) -> Result<Arc<dyn Medium>> {
    Loader::new(&Registry::builtin()).model(&Node::from_inline_toml(text, "test")?)
}

#[test]
fn bubbles_scatter_by_their_outlines() {
    for (radius, count, expected) in
        [(0.05, 1, 0.007_853_982), (0.2, 10, 1.256_637), (0.5, 100, 78.539_82)]
    {
        let ice =
            medium(&format!("{{ type = 'bubbly-ice', radius_mm = {radius}, per_cm3 = {count} }}"));
        let coefficients = ice.unwrap().uniform().unwrap();
        assert_relative_eq!(
            (coefficients.extinction * coefficients.albedo)[1],
            expected,
            max_relative = 1e-5
        );
    }
    assert!(medium("{ type = 'bubbly-ice', radius_mm = 2 }").is_err());
}

#[test]
fn ice_without_bubbles_is_the_preset() {
    let scene =
        Scene::from_toml("shape = [{ type = 'box', interior = 'ice' }]", &Registry::builtin())
            .unwrap();
    let clear = medium("{ type = 'bubbly-ice', per_cm3 = 0 }").unwrap();
    assert_eq!(scene.interiors[0].ior, Some(1.31));
    assert_eq!(scene.media[0].medium.extinction(Vec3A::ZERO), clear.extinction(Vec3A::ZERO));
}

#[test]
fn a_cloud_has_its_optical_depth_and_stays_in_its_oval() {
    let (radii, centre) = (Vec3A::new(0.1, 0.3, 0.2), Vec3A::new(1.0, 2.0, 3.0));
    let cloud = medium("{ type = 'bubble-cloud', optical_depth = 2, seed = 5, transform = [{ scale = [0.1, 0.3, 0.2] }, { translate = [1, 2, 3] }] }").unwrap();
    let depths = (0..1000).map(|index| {
        let radius = radii
            * warp::sphere(Vec2::new(index as f32 / 1e3, (index as f32 * 0.414_213_6).fract()));
        assert!(cloud.extinction(centre + radius).is_black());
        let at = |step: i32| cloud.extinction(centre + radius * step as f32 / 100.0).mean();
        (-100..100).map(at).sum::<f32>() * radius.length() / 100.0
    });
    assert_relative_eq!(depths.sum::<f32>() / 1e3, 2.0, max_relative = 0.02);
}
