//! What every texture must satisfy, and what it claims.

use std::sync::Arc;

use glam::{Vec2, Vec3A};

use crate::error::{Error, require};
use crate::geometry::Derivatives;
use crate::plugin::Claim;
use crate::sampler::{Stream, warp};
use crate::scene::Scene;
use crate::stats::Moments;
use crate::texture::{Texture, TexturePoint};
use crate::validate::evidence::Bound;
use crate::validate::task::{Stop, Subject, Task, Trial};
use crate::validate::{Check, Evidence};

/// A jump is found if it is at least this fraction of the texture's range.
const MIN_JUMP: f32 = 0.01;
/// What the truncation and rounding of two finite differences may cost, as a fraction of the gradient's mean length.
const GRADIENT_TOLERANCE: f64 = 0.03;

pub fn list_tasks(subject: &Arc<Subject>) -> Vec<Task> {
    let mut tasks = subject.tasks::<dyn Texture>();
    let range = subject
        .claim(|claim| if let Claim::Range(min, max) = claim { Some([min, max]) } else { None });
    tasks.add(Check::Range, "random points", move |texture, trial| {
        check_range(&**texture, range.unwrap_or([f32::MIN, f32::MAX]), trial)
    });
    if let Some(mean) =
        subject.claim(|claim| if let Claim::Mean(mean) = claim { Some(mean) } else { None })
    {
        tasks.add(Check::Mean, "random points", move |texture, trial| {
            let values = sample_points(trial, 1 << 15, 200.0)
                .map(|point| f64::from(texture.eval(&point).mean()));
            Ok(Evidence::compare(
                "the mean",
                values.collect::<Moments>().estimate(),
                Bound::Both,
                f64::from(mean),
                2e-3,
            ))
        });
    }
    let is_differentiable = subject.case.claims.contains(&Claim::Differentiable);
    if is_differentiable || subject.case.claims.contains(&Claim::Continuous) {
        tasks.add(Check::Continuity, "random segments", |texture, trial| {
            check_continuity(&**texture, trial)
        });
    }
    if is_differentiable {
        let subject = subject.clone();
        tasks.add(Check::Derivative, "random points", move |texture, trial| {
            check_gradient(&subject, &**texture, trial)
        });
    }
    tasks.list
}

/// Points whose coordinates, uv included, are uniform between `-extent` and `extent`.
fn sample_points(trial: Trial, count: u32, extent: f32) -> impl Iterator<Item = TexturePoint> {
    let mut stream = trial.stream();
    (0..trial.count(count)).map(move |_| TexturePoint {
        position: (Vec3A::from(stream.next_2d().extend(stream.next_1d())) * 2.0 - 1.0) * extent,
        uv: (stream.next_2d() * 2.0 - 1.0) * extent,
    })
}

/// The point `distance` away along `direction`, on a surface whose uv coordinates follow x and y.
fn move_point(point: &TexturePoint, direction: Vec3A, distance: f32) -> TexturePoint {
    TexturePoint {
        position: point.position + direction * distance,
        uv: point.uv + direction.truncate() * distance,
    }
}

fn check_range(
    texture: &dyn Texture,
    [min, max]: [f32; 2],
    trial: Trial,
) -> Result<Evidence, Stop> {
    // Lattice points and large coordinates are where indexing goes wrong.
    let round = |point: TexturePoint| TexturePoint {
        position: point.position.round(),
        uv: point.uv.round(),
    };
    let lattice = sample_points(trial, 256, 3.0).map(round);
    for point in
        sample_points(trial, 1 << 14, 3.0).chain(sample_points(trial, 1 << 12, 1e4)).chain(lattice)
    {
        let value = texture.eval(&point).to_array();
        require(
            value.iter().all(|channel| {
                channel.is_finite()
                    && (min - 1e-6 * min.abs()..=max + 1e-6 * max.abs()).contains(channel)
            }),
            format_args!("it is {value:?} at {point:?}, outside {min} to {max}"),
        )?;
    }
    Ok(Evidence::remark(1.0, "every value is within the range"))
}

/// Bisects each segment towards its larger difference. That of a continuous texture vanishes, and a jump remains.
fn check_continuity(texture: &dyn Texture, trial: Trial) -> Result<Evidence, Stop> {
    let evaluate = |point: &TexturePoint| texture.eval(point).mean();
    let values: Vec<f32> = sample_points(trial, 1024, 3.0).map(|point| evaluate(&point)).collect();
    let range = values.iter().fold(f32::MIN, |max, value| value.max(max))
        - values.iter().fold(f32::MAX, |min, value| value.min(min));
    let mut stream: Stream = trial.part(1_u32).stream();
    for start in sample_points(trial, 1024, 1.5) {
        let direction = warp::sphere(stream.next_2d());
        let sample = |distance: f32| (distance, evaluate(&move_point(&start, direction, distance)));
        let [mut near, mut far] = [0.0, 0.125].map(sample);
        for _ in 0..19 {
            let middle = sample(near.0.midpoint(far.0));
            *if (middle.1 - near.1).abs() > (far.1 - middle.1).abs() {
                &mut far
            } else {
                &mut near
            } = middle;
        }
        let (jump, point) = ((far.1 - near.1).abs(), move_point(&start, direction, near.0));
        require(jump <= MIN_JUMP * range, format_args!("it jumps by {jump} at {point:?}"))?;
    }
    Ok(Evidence { resolution: MIN_JUMP.into(), ..Evidence::remark(1.0, "no segment has a jump") })
}

/// The slope of a bump map of this texture, as a material shades it, against central differences with another step.
fn check_gradient(
    subject: &Subject,
    texture: &dyn Texture,
    trial: Trial,
) -> Result<Evidence, Stop> {
    const STEP: f32 = 1e-4;
    let shape = format!("shape = [{{ type = 'quad', material.bump = {} }}]", subject.table());
    let scene = Scene::from_toml(&shape, &subject.registry)?;
    let material =
        scene.materials.first().ok_or_else(|| Error::new("the scene has no material"))?;
    let plane =
        Derivatives { dpdu: Vec3A::X, dpdv: Vec3A::Y, dndu: Vec3A::ZERO, dndv: Vec3A::ZERO };
    let (mut error_sum, mut length_sum) = (0.0, 0.0);
    for point in sample_points(trial, 2048, 1.0) {
        let height = |direction: Vec3A| texture.eval(&move_point(&point, direction, STEP)).mean();
        let expected = Vec2::from(
            [Vec3A::X, Vec3A::Y].map(|axis| (height(axis) - height(-axis)) / (2.0 * STEP)),
        );
        let recentred =
            TexturePoint { position: point.position - scene.centre.as_vec3a(), ..point };
        let normal = material.frame(&recentred, Vec3A::Z, &plane).normal;
        error_sum += f64::from(expected.distance(-normal.truncate() / normal.z));
        length_sum += f64::from(expected.length());
    }
    let error = error_sum / length_sum.max(f64::MIN_POSITIVE);
    Ok(Evidence::compare(
        "1 + the relative error of the gradient",
        1.0 + error,
        Bound::Upper,
        1.0,
        GRADIENT_TOLERANCE,
    ))
}
