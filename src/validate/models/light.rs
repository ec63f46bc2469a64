//! Lights, shapes as lights, and the choice among lights.

use std::ops::ControlFlow;
use std::sync::Arc;

use glam::Vec3A;

use super::in_scene;
use crate::error::require;
use crate::geometry::Ray;
use crate::light::{Found, Incident, Light, Receiver, Source};
use crate::math::Spectrum;
use crate::sampler::{Density, Stream};
use crate::scene::Scene;
use crate::validate::evidence::Identity;
use crate::validate::histogram::{Draw, chi_square_of_choices, chi_square_of_directions};
use crate::validate::task::{Stop, Subject, Task, Trial};
use crate::validate::{Check, Evidence};

/// Points that ask for light: in a medium, and on surfaces that face the lights and that graze them.
const RECEIVERS: [(&str, Receiver); 3] = [
    ("in a medium", Receiver { position: Vec3A::new(0.4, -0.3, 2.0), normal: Vec3A::ZERO }),
    ("close by", Receiver { position: Vec3A::new(0.1, 0.3, 1.3), normal: Vec3A::NEG_Z }),
    (
        "grazing",
        Receiver { position: Vec3A::new(2.0, 1.0, 0.2), normal: Vec3A::new(0.0, 0.6, 0.8) },
    ),
];

pub fn tasks(subject: &Arc<Subject>) -> Vec<Task> {
    let scene = match subject.is::<dyn Light>() {
        true => format!("light = [{}]", subject.table()),
        false => format!(
            "shape = [{}]",
            subject.table().replacen(
                '{',
                "{ emission = [1, 2, 3], transform.scale = [1, 0.6, 0.8],",
                1
            )
        ),
    };
    let task = |check,
                case: String,
                run: fn(&Scene, &Receiver, Trial) -> Result<Evidence, Stop>,
                receiver| {
        let (scene, registry) = (scene.clone(), subject.registry.clone());
        subject.task(check, case, move |trial| {
            run(&Scene::from_toml(&scene, &registry)?, &receiver, trial)
        })
    };
    let arrivals = RECEIVERS.into_iter().flat_map(|(name, receiver)| {
        let case = format!("arrival: {name}");
        [
            task(Check::ChiSquare, case.clone(), arrival, receiver),
            task(Check::Weight, case, weight, receiver),
        ]
    });
    arrivals
        .chain([task(Check::ChiSquare, "departure".into(), departure, Receiver::ORIGIN)])
        .collect()
}

/// A sample of one of the scene's lights, chosen evenly.
fn sample(scene: &Scene, receiver: &Receiver, stream: &mut Stream) -> Option<(u32, Incident)> {
    let light = (stream.next_1d() * scene.lights.len() as f32) as usize;
    Some((light as u32, scene.lights.iter().nth(light)?.sample(receiver, stream.next_2d())?))
}

/// Visits each light that a ray from `receiver` finds, with its radiance and its density.
fn find(
    scene: &Scene,
    receiver: &Receiver,
    direction: Vec3A,
    mut visit: impl FnMut(u32, (Spectrum, f32)),
) {
    let mut found = |light: u32, position, normal| {
        visit(
            light,
            scene.lights[light as usize].find(receiver, &Found { direction, position, normal }),
        );
    };
    scene.skies.iter().for_each(|&sky| found(sky, Vec3A::ZERO, Vec3A::ZERO));
    let ray = Ray::new(receiver.position, direction);
    let _ = scene.geometry.crossings(&ray, |hit| {
        let point = scene.geometry.surface(&ray, &hit);
        found(hit.primitive, point.position, point.normal);
        ControlFlow::Continue(())
    });
}

fn density(scene: &Scene, receiver: &Receiver, direction: Vec3A) -> f32 {
    let mut sum = 0.0;
    find(scene, receiver, direction, |_, (_, density)| sum += density);
    sum / scene.lights.len() as f32
}

fn draw(incident: Option<Incident>) -> Draw {
    incident.map_or(Draw::Failed, |incident| match incident.density {
        Density::Smooth(_) => Draw::direction(incident.direction),
        Density::Delta(chance) => Draw::Delta(incident.direction, chance),
    })
}

fn arrival(scene: &Scene, receiver: &Receiver, trial: Trial) -> Result<Evidence, Stop> {
    let draw = |stream: &mut Stream| draw(sample(scene, receiver, stream).map(|sample| sample.1));
    chi_square_of_directions(trial, draw, |direction| density(scene, receiver, direction))
}

/// A sample must be what a ray in its direction finds. That of a point source must be what it sends that way.
fn weight(scene: &Scene, receiver: &Receiver, trial: Trial) -> Result<Evidence, Stop> {
    let (mut identity, mut stream) = (Identity::default(), trial.stream());
    for (light, incident) in
        (0..trial.count(4000)).filter_map(|_| sample(scene, receiver, &mut stream))
    {
        let Incident { direction, weight, .. } = incident;
        let detail = |what| format!("{what} towards {direction:.4}");
        match (incident.density, incident.end()) {
            (Density::Smooth(stated), _) => {
                find(scene, receiver, direction, |found, (radiance, density)| {
                    if found == light && density > 0.0 {
                        identity.add(density, stated, || detail("density"));
                        identity.add_color(radiance / density, weight, || detail("weight"));
                    }
                })
            }
            (Density::Delta(_), Some(end)) => {
                let intensity = scene.lights[light as usize].departure(Vec3A::ZERO, -direction).0;
                identity.add_color(
                    intensity / end.distance_squared(receiver.position),
                    weight,
                    || detail("weight"),
                );
            }
            (Density::Delta(_), None) => {
                if let Some(Source::Distant(beam)) =
                    scene.lights[light as usize].source(direction.truncate().abs())
                {
                    identity.add_color(beam.weight, weight, || detail("weight"));
                }
            }
        }
    }
    identity.evidence()
}

/// The directions in which paths of light start.
fn departure(scene: &Scene, anywhere: &Receiver, trial: Trial) -> Result<Evidence, Stop> {
    let light = &scene.lights[0];
    match light.source(trial.stream().next_2d()) {
        Some(Source::Near { normal, .. }) => chi_square_of_directions(
            trial,
            |stream| Draw::direction(light.sample_departure(normal, stream.next_2d())),
            |direction| light.departure(normal, direction).1,
        ),
        _ => {
            let beam = |source| if let Source::Distant(beam) = source { Some(beam) } else { None };
            let draw = |stream: &mut Stream| draw(light.source(stream.next_2d()).and_then(beam));
            chi_square_of_directions(trial, draw, |direction| density(scene, anywhere, direction))
        }
    }
}

/// Lights of every sort, of very unequal power.
const MANY: &str = "
    shape = [
      { type = 'box', transform.scale = 0.3, emission = 2 },
      { type = 'sphere', radius = 0.2, center = [1, 1, 0], emission = 9 },
      { type = 'disk', transform.translate = [-1, 0, -1], emission = 0.01 },
    ]
    light = [
      { type = 'point', position = [0, 3, 1], intensity = 5 },
      { type = 'point', position = [9, -9, 9], intensity = 0.1 },
      { type = 'spot', position = [0, 0, 4], direction = [0.2, 0, -1], angle = 50 },
      { type = 'directional', direction = [1, -1, -1] },
      { type = 'constant', radiance = 0.2 },
    ]";

pub fn selection(subject: &Arc<Subject>) -> Vec<Task> {
    let task = |(name, receiver): (&str, Receiver)| {
        let own = subject.clone();
        subject.task(Check::ChiSquare, format!("choice: {name}"), move |trial| {
            in_scene(
                &own,
                MANY,
                &format!("light_selection = {}", own.table()),
                trial.part(0_u32).stream(),
                |context| {
                    let (picker, lights) = (&context.stage.picker, &context.scene.lights);
                    let chances: Vec<f64> = (0..lights.len())
                        .map(|light| picker.probability(&receiver, light as u32).into())
                        .collect();
                    for (light, incident) in (0..2000)
                        .filter_map(|_| sample(context.scene, &receiver, &mut context.stream))
                    {
                        let counts = !incident.weight.is_black()
                            && receiver.normal.dot(incident.direction) >= 0.0;
                        require(
                            !counts || chances[light as usize] > 0.0,
                            format_args!("light {light} is never chosen"),
                        )?;
                    }
                    let honest = |&(light, stated): &(u32, f32)| {
                        (f64::from(stated) / chances[light as usize] - 1.0).abs() < 1e-3
                    };
                    let pick = |stream: &mut Stream| {
                        picker
                            .pick(&receiver, stream.next_2d().into())
                            .filter(honest)
                            .map(|pick| pick.0 as usize)
                    };
                    Ok(chi_square_of_choices(trial, pick, &chances))
                },
            )?
        })
    };
    RECEIVERS.map(task).into()
}
