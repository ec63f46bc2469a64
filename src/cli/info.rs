//! `frazil info`.

use glam::DVec3;
use serde_json::{Value, json};

use super::scene::SceneArguments;
use crate::error::{Error, Origin, Result};
use crate::format;
use crate::geometry::{Bounds, file};
use crate::image::{Encoding, Image, Stored};
use crate::plugin::{Registry, unpacked_extension};

/// Say what a scene, mesh or image holds
#[derive(clap::Args)]
#[command(mut_arg("scene", |file| file.help("A scene, a mesh or an image")), after_help = "Examples:
  frazil info dragon.ply
  frazil info scene.xml --json")]
pub struct Arguments {
    #[command(flatten)]
    input: SceneArguments,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self, registry: &Registry) -> Result<()> {
        let facts = match unpacked_extension(&self.input.scene).as_str() {
            mesh if file::EXTENSIONS.contains(&mesh) => self.mesh()?,
            image if Image::READ_EXTENSIONS.contains(&image) => self.image()?,
            scene if format::EXTENSIONS.contains(&scene) => self.scene(registry)?,
            other => {
                let known = format::EXTENSIONS
                    .iter()
                    .chain(&file::EXTENSIONS)
                    .chain(&Image::READ_EXTENSIONS);
                return Err(
                    Error::unknown("extension", other, known).at(&Origin::file(&self.input.scene))
                );
            }
        };
        if self.json {
            return super::print(facts);
        }
        facts.as_object().into_iter().flatten().try_for_each(|(name, value)| match value {
            Value::String(text) => super::print(format_args!("{name:<12}{text}")),
            Value::Null => Ok(()),
            value => super::print(format_args!("{name:<12}{value}")),
        })
    }

    fn scene(&self, registry: &Registry) -> Result<Value> {
        let (description, scene) = self.input.build(registry)?;
        let bounds = Some(scene.geometry.bounds()).filter(|bounds| !bounds.is_empty());
        Ok(json!({
            "kind": "scene",
            "triangles": scene.sources.triangle_count,
            "bounds": bounds.map(|bounds| corners(bounds, scene.centre)),
            "shapes": scene.sources.shape_count,
            "materials": scene.materials.len(),
            "media": scene.media.len(),
            "lights": scene.lights.len(),
            "width": scene.film.width,
            "height": scene.film.height,
            "samples": scene.samples,
            "max_depth": Some(scene.max_depth).filter(|&depth| depth != u32::MAX),
            "files": description.files.iter().chain(&scene.files).map(|file| file.to_string_lossy()).collect::<Vec<_>>(),
        }))
    }

    fn mesh(&self) -> Result<Value> {
        let mesh = file::read_mesh(&self.input.scene)?;

        Ok(json!({
            "kind": "mesh",
            "triangles": mesh.triangles.len(),
            "vertices": mesh.positions.len(),
            "bounds": corners(mesh.bounds(), DVec3::ZERO),
            "normals": mesh.normals.is_some(),
            "uvs": mesh.uvs.is_some(),
        }))
    }

    fn image(&self) -> Result<Value> {
        let Stored { image, header, .. } = Stored::read(&self.input.scene, Encoding::Color)?;
        let header: serde_json::Map<_, _> =
            header.into_iter().map(|(name, text)| (name, text.into())).collect();
        Ok(json!({
            "kind": "image",
            "width": image.width,
            "height": image.height,
            "mean": image.mean().map(|mean| shortest(mean as f32)),
            "non_finite": image.pixels.as_flattened().iter().filter(|value| !value.is_finite()).count(),
            "header": header,
        }))
    }
}

fn corners(bounds: Bounds, centre: DVec3) -> [[f64; 3]; 2] {
    [bounds.min, bounds.max]
        .map(|corner| (corner.as_dvec3() + centre).as_vec3().to_array().map(shortest))
}

/// The double that prints as `value` does: 0.1, not 0.10000000149.
fn shortest(value: f32) -> f64 {
    value.to_string().parse().unwrap_or(f64::NAN)
}
