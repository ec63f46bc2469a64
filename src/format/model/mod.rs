//! A mesh file as a scene: one shape for each of its materials. `docs/formats.md` has the mapping.

mod gltf;
mod mtl;

use std::path::Path;

use glam::{DMat4, DVec3};

use super::Reading;
use super::import::{Fill, Import, Report, Shape, Surface, file_name, model};
use crate::error::{Origin, Result};
use crate::geometry::Bounds;
use crate::geometry::file::read_parts;
use crate::plugin::{Node, extension, open};

/// What a part is made of.
struct Look {
    name: String,
    surface: Surface,
    emission: Option<Node>,
}

/// A model that no scene includes gets a camera that frames it, and a white sky.
pub(super) fn read(path: &Path, reading: &mut Reading) -> Result<Node> {
    let (alone, contents) = (!reading.sources.is_reading(), read_parts(path)?);
    reading.sources.enter(path)?;
    // With a line, so that file names are relative to the model.
    let (origin, report) = (Origin::file(path).line(1), Report::default());
    let mut import = Import::new(path, &report, reading);
    let materials: Vec<_> = contents.parts.iter().map(|part| part.material.as_deref()).collect();
    let looks = match extension(path).as_str() {
        "gltf" | "glb" => gltf::looks(&materials, &origin, &report, &mut reading.sources)?,
        _ => mtl::looks(&materials, &contents.libraries, &origin, &report, &mut reading.sources)?,
    };
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    for (index, look) in looks.into_iter().enumerate() {
        let mut table = model("mesh", &origin).with("file", file_name(path, &origin));
        table.put("part", (materials.len() > 1).then_some(index as i64));
        if let Some(Look { name, mut surface, emission }) = look {
            surface.material =
                import.name("materials", &format!("{stem}-{name}"), surface.material);
            table = import.cover(table.with("emission", emission), surface, None);
        }
        import.place([Shape { table, to_world: DMat4::IDENTITY }], DMat4::IDENTITY);
    }
    if alone {
        let bounds = contents.parts.iter().map(|part| part.mesh.bounds()).reduce(Bounds::union);
        import.set("camera", bounds.map(|bounds| framing(bounds, &origin)));
        import.light(model("constant", &origin).with("radiance", 1.0));
    }
    reading.sources.leave();
    import.finish(reading)
}

/// Whether a texture's file is there. Models often travel without theirs.
fn is_present(file: &Path, origin: &Origin, report: &Report) -> bool {
    open(file)
        .map_err(|error| report.unusable(origin, error.message, "went without the texture"))
        .is_ok()
}

fn framing(bounds: Bounds, origin: &Origin) -> Node {
    const FOV: f64 = 30.0;
    let (centre, radius) = (bounds.centre().as_dvec3(), 0.5 * bounds.size().as_dvec3().length());
    let away = DVec3::new(0.5, 0.35, 1.0).normalize() * radius / (0.5 * FOV).to_radians().sin();
    Node::table([], origin)
        .with("from", centre + away)
        .with("to", centre)
        .with("fov", FOV)
        .with("fov_axis", "smaller")
}
