//! Copies of a shape, strewn at random.

use std::f64::consts::TAU;

use glam::{DAffine3, DQuat, DVec3, Vec2};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::math::derive_key;
use crate::plugin::{Positive, Transform};
use crate::sampler::warp;

/// Where and how copies are strewn. Each is scaled and turned about the origin, then moved to its point.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Scatter {
    /// The number of copies.
    pub count: u32,
    /// Picks the arrangement.
    #[serde(default)]
    seed: u64,
    /// What the points are uniform in, before `transform`.
    #[serde(default)]
    region: Region,
    /// Stretches and places the region. The copies keep their own size.
    #[serde(default)]
    transform: Transform,
    /// Each copy is scaled by a uniform number between these two.
    size: Option<[Positive; 2]>,
    /// Gives each copy a uniform orientation.
    #[serde(default)]
    rotate: bool,
}

/// The unit shapes, as a scene has them.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Region {
    /// Inside the box from -1 to 1.
    #[default]
    Box,
    /// Inside the sphere.
    Ball,
    /// On the sphere.
    Sphere,
    /// On the half of the sphere above y = 0.
    Dome,
    /// On the quad.
    Quad,
    /// On the disk.
    Disk,
}

impl Region {
    fn point(self, uniform: DVec3) -> DVec3 {
        let square: Vec2 = uniform.truncate().as_vec2();
        let direction = warp::sphere(square).as_dvec3();
        match self {
            Self::Box => 2.0 * uniform - 1.0,
            Self::Ball => direction * uniform.z.cbrt(),
            Self::Sphere => direction,
            Self::Dome => direction.with_y(direction.y.abs()),
            Self::Quad => (2.0 * uniform - 1.0).with_z(0.0),
            Self::Disk => warp::disk(square).as_dvec2().extend(0.0),
        }
    }
}

/// A uniform rotation (Shoemake 1992).
fn rotation(uniform: DVec3) -> DQuat {
    let pair = |turns: f64, weight: f64| glam::DVec2::from_angle(TAU * turns) * weight.sqrt();
    let (first, second) = (pair(uniform.y, uniform.x), pair(uniform.z, 1.0 - uniform.x));
    DQuat::from_xyzw(first.x, first.y, second.x, second.y)
}

impl Scatter {
    /// The map of one copy. It depends on the seed and its index alone, so a larger count only adds copies.
    pub fn copy(&self, index: u32) -> DAffine3 {
        // Stored scenes rely on these very numbers, so they come from a fixed hash and not from a sampler.
        let key = derive_key(self.seed, index.into());
        let uniform = |slot: u64| derive_key(key, slot) as f64 / u64::MAX as f64;
        let triple = |first: u64| DVec3::from([0, 1, 2].map(|axis| uniform(first + axis)));
        let [least, most] = self.size.map_or([1.0; 2], |size| size.map(|size| f64::from(size.0)));
        DAffine3::from_scale_rotation_translation(
            DVec3::splat(least + (most - least) * uniform(0)),
            if self.rotate { rotation(triple(1)) } else { DQuat::IDENTITY },
            self.transform.0.transform_point3(self.region.point(triple(4))),
        )
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;
    use crate::plugin::Node;
    use crate::{Registry, Result, Scene};

    fn copies(keys: &str) -> Vec<DAffine3> {
        let node = Node::from_inline_toml(&format!("{{ count = 1, {keys} }}"), "test").unwrap();
        let scatter: Scatter = node.read().unwrap();
        (0..20_000).map(|index| scatter.copy(index)).collect()
    }

    fn mean(keys: &str, value: fn(&DAffine3) -> f64) -> f64 {
        copies(keys).iter().map(value).sum::<f64>() / 2e4
    }

    fn scene(keys: &str) -> Result<Scene> {
        Scene::from_toml(&format!("shape = [{{ type = 'sphere', {keys} }}]"), &Registry::builtin())
    }

    #[test]
    fn points_sizes_and_orientations_are_uniform() {
        let regions =
            [("box", 1.0), ("ball", 0.6), ("sphere", 1.0), ("quad", 2.0 / 3.0), ("disk", 0.5)];
        for (region, expected) in regions {
            let squared =
                mean(&format!("region = '{region}'"), |copy| copy.translation.length_squared());
            assert_abs_diff_eq!(squared, expected, epsilon = 0.015);
        }
        assert_abs_diff_eq!(
            mean("region = 'dome'", |copy| copy.translation.y),
            0.5,
            epsilon = 0.01
        );
        assert_abs_diff_eq!(
            mean("size = [1, 2]", |copy| copy.x_axis.length()),
            1.5,
            epsilon = 0.01
        );
        assert_abs_diff_eq!(mean("rotate = true", |copy| copy.z_axis.z), 0.0, epsilon = 0.02);
        assert_abs_diff_eq!(
            mean("rotate = true", |copy| copy.z_axis.z.powi(2)),
            1.0 / 3.0,
            epsilon = 0.01
        );
        assert_ne!(copies("seed = 1")[0], copies("seed = 2")[0]);
    }

    #[test]
    fn instances_apply_after_the_shapes_own_transform() {
        let scene = scene("transform = { scale = 2 }, instances = [{ translate = [5, 0, 0] }, [{ scale = 0.5 }, { translate = [-5, 0, 0] }]]").unwrap();
        assert_eq!(scene.shapes.len(), 2);
        assert_abs_diff_eq!(scene.bounds.size().x, 13.0, epsilon = 1e-3);
    }

    #[test]
    fn too_many_copies_are_refused_before_they_are_made() {
        assert_eq!(scene("scatter = { count = 300 }").unwrap().shapes.len(), 300);
        let error = scene("scatter = { count = 4000000000 }").err().unwrap().to_string();
        assert!(error.contains("limit"), "{error}");
    }
}
