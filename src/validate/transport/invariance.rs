//! What must not change an image, and what must.

use std::sync::Arc;

use super::method::{Method, SIDE};
use super::probe::{Probe, finish};
use crate::error::{Error, require};
use crate::image::Image;
use crate::math::Rgb;
use crate::render::{Checkpoint, Render};
use crate::stats::{Estimate, Moments};
use crate::validate::evidence::{Bound, Identity};
use crate::validate::task::{Stop, Subject, Task, Trial};
use crate::validate::{Check, Evidence, pool};

/// Glass, fog and a matte floor under a point light and a sky, so that every part of an estimator has work.
pub const SCENE: &str = "camera = { from = [0, 2, 3], to = [0, 0, 0], fov = 50 }
    light = [{ type = 'point', position = [1, 3, 0], intensity = 9 }, { type = 'environment', image = [[1, 0.1], [0, 0]] }]
    shape = [
      { type = 'box', transform = [{ scale = [3, 0.1, 3] }, { translate = [0, -0.6, 0] }] },
      { type = 'sphere', radius = 0.5, center = [0.6, 0, 0], interior = 'glass' },
      { type = 'sphere', radius = 0.5, center = [-0.6, 0, 0], interior.medium.sigma_t = 3 },
    ]";

/// The same without the fog, whose cost would limit the number of seeds.
const SEED_SCENE: &str = "max_depth = 3
    camera = { from = [0, 2, 3], to = [0, 0, 0], fov = 50 }
    light = [{ type = 'point', position = [1, 3, 0], intensity = 9 }, { type = 'environment', image = [[1, 0.1], [0, 0]] }]
    shape = [
      { type = 'box', transform = [{ scale = [3, 0.1, 3] }, { translate = [0, -0.6, 0] }] },
      { type = 'sphere', radius = 0.5, interior = 'glass' },
    ]";

/// Enough for an allocator to have adapted, and no round number.
const PASSES: u32 = 41;

pub fn tasks(subject: &Arc<Subject>, method: &Method) -> Vec<Task> {
    type Test = fn(&Probe, Trial) -> Result<Evidence, Stop>;
    let tests: [(&str, &str, usize, Test); 4] = [
        ("threads: 1, 3 and 16 give the same bits", SCENE, SIDE, threads),
        ("resume: a pause changes no bit", SCENE, SIDE, resume),
        ("shards: unequal ones pool to the whole", SCENE, SIDE, shards),
        ("seeds: consecutive ones are independent", SEED_SCENE, 4 * SIDE, |probe, trial| {
            let mut render = probe.start(0)?;
            seeds(trial, |seed| {
                probe.restart(&mut render, seed)?;
                Ok(finish(&mut render, 1)?)
            })
        }),
    ];
    let task = |(name, scene, side, test): (&str, &'static str, usize, Test)| {
        let method = method.with_film_size([side; 2]);
        subject.task(Check::Invariance, name, move |trial| {
            test(&method.probe_with_count(scene, 640)?, trial)
        })
    };
    tests.map(task).into()
}

fn same_bits(first: &Image, second: &Image) -> Result<Evidence, Stop> {
    let differing = first.pixels.iter().zip(&second.pixels).find(|(a, b)| a != b);
    differing.map_or(Ok(()), |(a, b)| {
        Err(Error::new(format!("a pixel is {a:?} one way and {b:?} the other")))
    })?;
    Ok(Evidence { resolution: 0.0, ..Evidence::remark(1.0, "every bit is the same") })
}

fn threads(probe: &Probe, trial: Trial) -> Result<Evidence, Stop> {
    let on = |threads| {
        pool(threads)?.install(|| Ok::<_, Stop>(finish(&mut probe.start(trial.seed)?, PASSES)?))
    };
    let alone = on(1)?;
    same_bits(&alone, &on(3)?).and(same_bits(&alone, &on(16)?))
}

fn resume(probe: &Probe, trial: Trial) -> Result<Evidence, Stop> {
    let mut first = probe.start(trial.seed)?;
    finish(&mut first, 23)?;
    let stored = Checkpoint::from_bytes(&first.checkpoint()?.to_bytes())?;
    let resumed = finish(&mut Render::resume(&probe.scene, &probe.setup, stored)?, PASSES)?;
    same_bits(&finish(&mut probe.start(trial.seed)?, PASSES)?, &resumed)
}

fn shards(probe: &Probe, trial: Trial) -> Result<Evidence, Stop> {
    let mut whole = probe.start(trial.seed)?;
    if !whole.can_shard() {
        return Err(Stop::Waived("it learns as it goes".into()));
    }
    let shard = |seed, first, passes| {
        let mut render = Render::shard(&probe.scene, &probe.setup, seed, first)?;
        finish(&mut render, passes).and_then(|_| render.checkpoint())
    };
    let mut pooled = shard(trial.seed, 5, 14)?;
    require(
        pooled.merge(&shard(trial.seed, 5, 1)?).is_err(),
        "the same samples were pooled twice",
    )?;
    require(
        pooled.merge(&shard(!trial.seed, 0, 1)?).is_err(),
        "a shard of another render was pooled",
    )?;
    pooled.merge(&shard(trial.seed, 0, 5)?)?;
    let mut identity = Identity::default();
    for (expected, observed) in
        finish(&mut whole, 19)?.pixels.into_iter().zip(pooled.image().pixels)
    {
        identity.add_color(Rgb::from(expected).into(), Rgb::from(observed).into(), || {
            "a pooled pixel".into()
        });
    }
    identity.evidence()
}

/// Four consecutive seeds give a, b, c and d. If they are independent, a pixel's a - c and b - d are uncorrelated,
/// and so are its a - b and c - d. Only signs are used, which a firefly cannot sway.
fn seeds(
    trial: Trial,
    mut render: impl FnMut(u64) -> Result<Image, Stop>,
) -> Result<Evidence, Stop> {
    let (mut concord, mut changes) = (Moments::default(), false);
    for group in 0..trial.count(24) {
        let image = |offset: u32| render(trial.seed / 8 * 4 + u64::from(4 * group + offset));
        let images = (0..4).map(image).collect::<Result<Vec<_>, Stop>>()?;
        let sign = |pixel: usize, [a, b]: [usize; 2]| {
            f64::from(images[a].pixels[pixel][0].total_cmp(&images[b].pixels[pixel][0]) as i8)
        };
        let agreement = |pixel| {
            sign(pixel, [0, 2]) * sign(pixel, [1, 3]) + sign(pixel, [0, 1]) * sign(pixel, [2, 3])
        };
        let pixel_count = images[0].pixels.len();
        concord.add((0..pixel_count).map(agreement).sum::<f64>() / pixel_count as f64);
        changes |= images[0] != images[1];
    }
    require(changes, "different seeds give the same image")?;
    let shifted = Estimate { value: 1.0 + concord.mean(), ..concord.estimate() };
    Ok(Evidence::compare("1 + the concordance of their errors", shifted, Bound::Both, 1.0, 0.0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Rgb;
    use crate::sampler::Stream;

    #[test]
    fn seeds_that_share_passes_with_their_neighbours_are_found() {
        let p_value = |stride: u64| {
            let render = |seed: u64| {
                let mut passes = [0, 1].map(|pass| Stream::independent(seed * stride + pass));
                Ok(Image::from_fn(SIDE, SIDE, |_, _| {
                    Rgb::splat(passes.iter_mut().map(Stream::next_1d).sum())
                }))
            };
            seeds(Trial { seed: 0, effort: 16.0, common_seed: 0, repeat_factor: 1.0 }, render)
                .map_or(f64::NAN, |evidence| evidence.p_value)
        };
        assert!(p_value(1) < 1e-3 && p_value(2) > 1e-3, "{} {}", p_value(1), p_value(2));
    }
}
