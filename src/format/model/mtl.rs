//! The materials of an OBJ file.

use std::collections::HashMap;
use std::path::Path;

use glam::DVec3;

use super::{Look, is_present};
use crate::error::{Error, Origin, Result};
use crate::format::import;
use crate::format::import::{
    Fill, Given, Object, Parameter, Report, Surface, color, file_name, share,
};
use crate::format::sources::{Sources, find};
use crate::plugin::{read_bytes, without_byte_order_mark};

/// Exporters differ in the case of these.
const KEYWORDS: &str = "newmtl illum Kd Ks Ke Ns Ni Tf Tr d Pr Pm map_Kd map_Ks map_Ke map_Ns map_Pr map_Pm map_d map_bump bump norm disp";
/// Options of a map that change nothing.
const NEUTRAL: [&str; 3] = ["-s 1 1 1 ", "-o 0 0 0 ", "-bm 1 "];

pub(super) fn looks(
    materials: &[Option<&str>],
    libraries: &[String],
    origin: &Origin,
    report: &Report,
    sources: &mut Sources,
) -> Result<Vec<Option<Look>>> {
    let mut known = HashMap::new();
    // A statement names one file, perhaps with spaces, or several.
    let beside = |name: &str| find(name, origin.file.parent());
    let files = libraries.iter().flat_map(|names| match beside(names) {
        whole if whole.is_file() => vec![whole],
        _ => names.split_whitespace().map(beside).collect(),
    });
    for file in files.collect::<indexmap::IndexSet<_>>() {
        match read_bytes(&file) {
            Ok(bytes) => {
                sources.record(&file)?;
                let defined =
                    parse(&String::from_utf8_lossy(without_byte_order_mark(&bytes)), &file, report);
                known.extend(defined.into_iter().map(|material| (material.kind.clone(), material)));
            }
            Err(error) => report.unusable(origin, error, "went without it"),
        }
    }
    let look = |name: &Option<&str>| {
        let found = known.get((*name)?);
        if found.is_none() && !known.is_empty() {
            report.unusable(
                origin,
                Error::unknown("material", (*name)?, known.keys()),
                "used grey",
            );
        }
        if libraries.is_empty() {
            report.remark(origin, "the file names materials but no `mtllib`, so they are grey");
        }
        found.map(|material| translate(material, report))
    };
    Ok(materials.iter().map(look).collect())
}

/// Each statement is a keyword with numbers, or with a text.
fn parse(text: &str, file: &Path, report: &Report) -> Vec<Object> {
    let (file, mut materials) = (Origin::file(file), Vec::new());
    for (line, statement) in (1..).zip(text.lines()) {
        let Some((keyword, rest)) = statement.trim().split_once(char::is_whitespace) else {
            continue;
        };
        let keyword = KEYWORDS
            .split(' ')
            .find(|known| known.eq_ignore_ascii_case(keyword))
            .unwrap_or(keyword);
        if keyword == "newmtl" {
            materials.push(Object::new("material", rest.trim(), &file.line(line), report));
        } else if let Some(material) = materials.last_mut() {
            let words = rest.split_whitespace().take_while(|word| !word.starts_with('#'));
            let numbers: Result<Vec<f64>> = words.map(import::number).collect();
            let value = numbers.map_or_else(
                |_| Given::Text(rest.trim().to_owned()),
                |numbers| Given::Numbers(numbers.into()),
            );
            material.parameters.push(Parameter::new(keyword, value, file.line(line)));
        }
    }
    materials
}

fn translate(material: &Object, report: &Report) -> Look {
    let rgb = |name| {
        material.typed(name, "one number or three", |value| match value {
            Given::Numbers(grey) if grey.len() == 1 => Some(DVec3::splat(grey[0])),
            Given::Numbers(rgb) if rgb.len() == 3 => Some(DVec3::from_slice(rgb)),
            _ => None,
        })
    };
    let tint = |name| {
        let value = color(rgb(name)?, material.origin_of(name));
        Some(share(value, format_args!("`{name}` of {material}"), report))
    };
    let image = material.text("map_Kd").and_then(|name| {
        let mut name = name;
        while let Some(rest) = NEUTRAL.iter().find_map(|option| name.strip_prefix(option)) {
            name = rest;
        }
        if name.starts_with('-') {
            material.lacks_use("`map_Kd` with options in", "used `Kd`");
            return None;
        }
        let (file, origin) =
            (find(name, material.origin.file.parent()), material.origin_of("map_Kd"));
        is_present(&file, origin, report)
            .then(|| material.model("image").with("file", file_name(&file, origin)))
    });
    let base = || image.or_else(|| tint("Kd"));
    material.refuse(&[
        "map_bump", "bump", "norm", "disp", "map_d", "map_Ks", "map_Ns", "map_Ke", "map_Pr",
        "map_Pm",
    ]);
    let shiny = rgb("Ks").is_some_and(|specular| specular != DVec3::ZERO);
    let ior = material.number("Ni").filter(|&ior| ior > 1.0);
    let solid =
        material.number("d").or(material.number("Tr").map(|clear| 1.0 - clear)).unwrap_or(1.0);
    let filters = rgb("Tf").is_some_and(|filter| filter != DVec3::ONE);
    // Some exporters give every material the `illum` of glass.
    let is_clear = ior.is_some() && (solid < 1.0 || filters || material.text("map_Kd").is_none());
    // The width of a Phong lobe (Walter et al. 2007), unless a roughness is given.
    let phong = (2.0 / (2.0 + material.number("Ns").unwrap_or(0.0))).sqrt();
    let alpha = material.number("Pr").map_or(phong, |roughness| (roughness * roughness).max(1e-3));
    let is_metal = material.number("Pm").is_some_and(|metallic| metallic >= 0.5);
    let mut surface: Surface = match material.number("illum").unwrap_or(2.0) as u8 {
        _ if is_metal => material
            .model("rough-conductor")
            .with("multiple_scattering", false)
            .with("alpha", alpha)
            .with("reflectance", base())
            .into(),
        4 | 6 | 7 | 9 if is_clear => Surface {
            indices: ior.map(|ior| [ior, 1.0]),
            ..material.model("dielectric").with("transmittance", filters.then(|| tint("Tf"))).into()
        },
        3 | 5 | 8 if shiny => material.model("conductor").with("reflectance", tint("Ks")).into(),
        2.. if shiny => {
            material.model("rough-plastic").with("alpha", alpha).with("reflectance", base()).into()
        }
        _ => material.model("diffuse").with("reflectance", base()).into(),
    };
    let opacity = Some(solid).filter(|&opacity| opacity < 1.0 && surface.indices.is_none());
    surface.material.put("opacity", opacity);
    let emission = rgb("Ke")
        .filter(|&glow| glow != DVec3::ZERO)
        .map(|glow| color(glow, material.origin_of("Ke")));
    Look { name: material.kind.clone(), surface, emission }
}
