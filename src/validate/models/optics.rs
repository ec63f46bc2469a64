//! The answers of `physics.toml` that belong to particular materials.

use glam::Vec3A;

use super::Incidence;
use crate::bsdf::{Bsdf, Sample, fresnel};
use crate::phase::Phase;
use crate::plugin::{Case, Kind, Plugin, Registry};
use crate::sampler::Sobol;
use crate::validate::evidence::Bound;
use crate::validate::tables::rows;
use crate::validate::task::{Subject, Task};
use crate::validate::{Check, Evidence};

/// A material, its relative index, an angle of incidence, and the shares of the power that it reflects and transmits.
struct Answer {
    table: &'static str,
    material: (&'static str, String),
    eta: f64,
    degrees: f64,
    shares: [f64; 2],
}

fn answers() -> Vec<Answer> {
    let mut answers = Vec::new();
    let mut add = |table, name, parameters: String, eta, degrees, shares| {
        answers.push(Answer { table, material: (name, parameters), eta, degrees, shares });
    };
    for row in rows("fresnel_dielectric") {
        let [eta, degrees, share] = row.numbers(["eta", "theta_deg", "reflectance"]);
        add("fresnel_dielectric", "dielectric", String::new(), eta, degrees, [share, 1.0 - share]);
    }
    for row in rows("fresnel_conductor") {
        let [n, k, degrees, share] = row.numbers(["n", "k", "theta_deg", "reflectance"]);
        add(
            "fresnel_conductor",
            "conductor",
            format!("eta = {n}, k = {k}"),
            1.0,
            degrees,
            [share, 0.0],
        );
    }
    let single = |alpha, masking| {
        format!("alpha = {alpha}, masking = '{masking}', multiple_scattering = false")
    };
    for masking in ["separable", "correlated"] {
        let (reflected, transmitted) = (format!("r_{masking}"), format!("t_{masking}"));
        for row in rows("ggx_mirror") {
            let [alpha, degrees, share] = row.numbers(["alpha", "theta_deg", &reflected]);
            add(
                "ggx_mirror",
                "rough-conductor",
                single(alpha, masking),
                1.0,
                degrees,
                [share, 0.0],
            );
        }
        for row in rows("ggx_dielectric") {
            let [eta, alpha, degrees, r, t] =
                row.numbers(["eta", "alpha", "theta_deg", &reflected, &transmitted]);
            add("ggx_dielectric", "rough-dielectric", single(alpha, masking), eta, degrees, [r, t]);
        }
    }
    // As roughness vanishes the smooth values return, with total reflection beyond 41.81 degrees.
    for (eta, degrees, share) in [(1.5, 0.0, 0.04), (1.0 / 1.5, 0.0, 0.04), (1.0 / 1.5, 42.5, 1.0)]
    {
        add(
            "smooth_limit",
            "rough-dielectric",
            single(1e-4, "separable"),
            eta,
            degrees,
            [share, 1.0 - share],
        );
    }
    answers
}

pub fn tasks(registry: &Registry) -> Vec<Task> {
    let mut list = Vec::new();
    let subject = |kind, name, parameters: &str| {
        Subject::new(registry, kind, name, Case::new(parameters, &[]))
    };
    for Answer { table, material: (name, parameters), eta, degrees, shares } in answers() {
        let mut tasks = subject(<dyn Bsdf>::NAME, name, &parameters).tasks::<dyn Bsdf>();
        tasks.add(
            Check::Exact,
            format!("{table}: eta = {eta:.4}, {degrees} degrees"),
            move |bsdf, trial| {
                let (at, sobol) = (
                    Incidence { eta: eta as f32, ..Incidence::new(&**bsdf, eta >= 1.0, degrees) },
                    Sobol {}.build()?,
                );
                let sides = [("reflected", 1.0), ("transmitted", -1.0)].into_iter().zip(shares);
                Ok(Evidence::worst(sides.map(|((detail, side), share)| {
                    let on_side = |next: Vec3A| next.z * side > 0.0;
                    let weight = |sample: Sample| {
                        f32::from(on_side(sample.next)) * sample.weight.to_rgb().mean()
                    };
                    let reading = match bsdf.lobes().smooth {
                        true => at.average(trial, &*sobol, 1024, weight),
                        false => f64::from(at.delta_weight(on_side).to_rgb().mean()).into(),
                    };
                    Evidence::compare(detail, reading, Bound::Both, share, 2e-5)
                })))
            },
        );
        list.extend(tasks.list);
    }
    for row in rows("fresnel_hemispherical") {
        let [n, outside, inside] = row.numbers(["n", "outside", "inside"]);
        list.push(subject("core", "fresnel", "").task(
            Check::Exact,
            format!("fresnel_hemispherical: n = {n}"),
            move |_| {
                Ok(Evidence::worst([("outside", n, outside), ("inside", 1.0 / n, inside)].map(
                    |(side, eta, share)| {
                        let mean = fresnel::hemispherical(|cosine| {
                            fresnel::dielectric(cosine, eta as f32).reflectance
                        });
                        Evidence::compare(side, f64::from(mean), Bound::Both, share, 5e-4)
                    },
                )))
            },
        ));
    }
    let mut tasks = subject(<dyn Phase>::NAME, "henyey-greenstein", "g = 0.5").tasks::<dyn Phase>();
    tasks.add(Check::Trap, "media: the forward value", |phase, _| {
        Ok(Evidence::compare("the value", f64::from(phase.eval(1.0)), Bound::Both, 0.477465, 0.0))
    });
    list.extend(tasks.list);
    list
}
