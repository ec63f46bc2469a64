//! Stanford PLY: text or binary in either byte order, with any property types.

mod header;
mod values;

use glam::{Vec2, Vec3};

use super::faces::{Faces, Welder};
use super::truncated;
use crate::error::{Origin, Result, require};
use crate::geometry::Mesh;
use crate::limits;
use crate::plugin::{read_unpacked, without_byte_order_mark};
use header::{Element, Encoding, Header, Property, Scalar};
use values::{Binary, Text, Values};

pub fn read(origin: &Origin) -> Result<Mesh> {
    let bytes = read_unpacked(&origin.file)?;
    let bytes = without_byte_order_mark(&bytes);
    let (header, mut body) = header::read(bytes, origin)?;
    match header.encoding {
        Encoding::LittleEndian => elements(&header, &mut Binary::<false>(body)),
        Encoding::BigEndian => elements(&header, &mut Binary::<true>(body)),
        Encoding::Text => elements(&header, &mut Text(&mut body)).map_err(|error| {
            let read = bytes[..bytes.len() - body.len()].trim_ascii_end();
            error.at(&origin.line(1 + read.iter().filter(|&&byte| byte == b'\n').count() as u32))
        }),
    }
}

fn elements(header: &Header, values: &mut impl Values) -> Result<Mesh> {
    let named =
        |name: &'static [u8]| header.elements.iter().filter(move |element| element.name == name);
    require(
        named(b"vertex").count() <= 1 && named(b"face").count() <= 1,
        "the header has `vertex` or `face` twice",
    )?;
    let vertex_count = named(b"vertex").map(|element| element.count).sum();
    let mut promised = 0;
    for element in &header.elements {
        limits::MESH_ELEMENTS.check(element.count as u64)?;
        promised += element.count * element.properties.len().max(1);
    }
    if promised > values.most_left() {
        return Err(truncated());
    }
    let (mut mesh, mut faces, mut welder) = (Mesh::default(), Faces::default(), Welder::default());
    for element in &header.elements {
        match element.name {
            b"vertex" => mesh = vertices(element, values)?,
            b"face" => faces = polygons(element, values, vertex_count, &mut welder)?,
            _ => (0..element.count).try_for_each(|_| {
                element.properties.iter().try_for_each(|property| values.skip(property))
            })?,
        }
    }
    if !welder.vertices.is_empty() {
        let per_corner =
            |values: Vec<Vec3>| welder.gather(|vertex| values[vertex.position as usize]);
        mesh.normals = mesh.normals.map(per_corner);
        mesh.positions = per_corner(mesh.positions);
        mesh.uvs = Some(welder.gather(|vertex| vertex.attributes.map(f32::from_bits).into()));
    }
    mesh.triangles = faces.finish(&mesh.positions)?;
    Ok(mesh)
}

fn vertices(element: &Element, values: &mut impl Values) -> Result<Mesh> {
    const UNUSED: usize = 8;
    let slot = |property: &Property| match property.name {
        _ if property.length.is_some() => UNUSED,
        b"x" => 0,
        b"y" => 1,
        b"z" => 2,
        b"nx" | b"normal_x" => 3,
        b"ny" | b"normal_y" => 4,
        b"nz" | b"normal_z" => 5,
        b"u" | b"s" | b"texture_u" | b"texture_s" => 6,
        b"v" | b"t" | b"texture_v" | b"texture_t" => 7,
        _ => UNUSED,
    };
    let columns: Vec<_> = element.properties.iter().map(|column| (slot(column), column)).collect();
    let has = |mut slots: std::ops::Range<usize>| {
        slots.all(|wanted| columns.iter().any(|&(slot, _)| slot == wanted))
    };
    require(has(0..3), "the element `vertex` needs the properties `x`, `y` and `z`")?;
    let mut mesh = Mesh {
        positions: Vec::with_capacity(element.count),
        normals: has(3..6).then(|| Vec::with_capacity(element.count)),
        uvs: has(6..8).then(|| Vec::with_capacity(element.count)),
        triangles: Vec::new(),
    };
    let mut row = [0.0; UNUSED + 1];
    for vertex in 0..element.count {
        for &(slot, property) in &columns {
            match property.length {
                None => row[slot] = values.next(property.kind)? as f32,
                Some(_) => values.skip(property)?,
            }
        }
        let position = Vec3::from_slice(&row);
        require(position.is_finite(), format_args!("vertex {vertex} is at {position}"))?;
        mesh.positions.push(position);
        mesh.normals.iter_mut().for_each(|normals| normals.push(Vec3::from_slice(&row[3..])));
        mesh.uvs.iter_mut().for_each(|uvs| uvs.push(Vec2::from_slice(&row[6..])));
    }
    Ok(mesh)
}

/// Faces that carry their own texture coordinates, as MeshLab writes them, go through `welder`.
fn polygons(
    element: &Element,
    values: &mut impl Values,
    vertex_count: usize,
    welder: &mut Welder,
) -> Result<Faces> {
    let column = |name: &[u8]| {
        element.properties.iter().position(|list| list.name == name && list.length.is_some())
    };
    let indices = column(b"vertex_indices").or(column(b"vertex_index"));
    require(indices.is_some(), "the element `face` needs the list `vertex_indices`")?;
    let texcoord = column(b"texcoord");
    let mut faces = Faces::default();
    faces.triangles.reserve(element.count.min(values.most_left() / 4));
    let mut left = element.count;
    if let [Property { length: Some(Scalar::U8), kind: Scalar::I32 | Scalar::U32, .. }] =
        element.properties[..]
    {
        left -= values.triangles(left, vertex_count, &mut faces.triangles);
    }
    let (mut corners, mut uvs) = (Vec::new(), Vec::new());
    for _ in 0..left {
        corners.clear();
        uvs.clear();
        for (column, property) in element.properties.iter().enumerate() {
            if Some(column) == indices {
                for _ in 0..values.next_length(property)? {
                    corners.push(values.next_below(
                        property.kind,
                        vertex_count,
                        "the vertex index",
                    )?);
                }
            } else if Some(column) == texcoord {
                for _ in 0..values.next_length(property)? {
                    uvs.push((values.next(property.kind)? as f32).to_bits());
                }
            } else {
                values.skip(property)?;
            }
        }
        if texcoord.is_some() {
            uvs.resize(2 * corners.len(), 0);
            for (corner, uv) in corners.iter_mut().zip(uvs.as_chunks().0) {
                *corner = welder.vertex(*corner, *uv);
            }
        }
        faces.push(&corners);
    }
    Ok(faces)
}
