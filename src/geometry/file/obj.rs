//! Wavefront OBJ: polygons whose positions, texture coordinates and normals count separately.

use std::io::{BufRead, BufReader};

use glam::{Vec2, Vec3};
use indexmap::IndexMap;

use super::faces::{Faces, Welder};
use super::{Contents, Part, checked, number, unexpected};
use crate::error::{Error, Origin, Result, require};
use crate::geometry::Mesh;
use crate::limits;
use crate::plugin::{cannot_read, open, without_byte_order_mark};

/// In place of an index that a corner leaves out.
const ABSENT: u32 = u32::MAX;

/// With `split`, each material makes a part of its own.
pub fn read(origin: &Origin, split: bool) -> Result<Contents> {
    let mut file = BufReader::with_capacity(1 << 16, open(&origin.file)?);
    let (mut object, mut text) = (Object::default(), Vec::new());
    for line in 1.. {
        let length = file.read_until(b'\n', &mut text).map_err(cannot_read)?;
        match text.trim_ascii_end().strip_suffix(b"\\").map(<[u8]>::len) {
            Some(end) if length > 0 && matches!(text[0], b'v' | b'f') => text[end] = b' ',
            _ if text.is_empty() => break,
            _ => {
                let statement = without_byte_order_mark(&text);
                object.statement(statement).map_err(|error| error.at(&origin.line(line)))?;
                text.clear();
            }
        }
    }
    let (mut switches, libraries) =
        (std::mem::take(&mut object.switches), std::mem::take(&mut object.libraries));
    let mesh = checked(object.finish()?)?;
    if !split || switches.is_empty() {
        return Ok(Contents { parts: vec![Part { mesh, material: None }], libraries });
    }
    switches.insert(0, (0, None));
    let ends = switches.iter().skip(1).map(|(first, _)| *first).chain([mesh.triangles.len()]);
    let mut faces: IndexMap<&Option<String>, Vec<[u32; 3]>> = IndexMap::new();
    for ((first, material), end) in
        switches.iter().zip(ends).filter(|((first, _), end)| first < end)
    {
        faces.entry(material).or_default().extend(&mesh.triangles[*first..end]);
    }
    let parts = faces
        .into_iter()
        .map(|(material, faces)| Part { mesh: mesh.subset(faces), material: material.clone() });
    Ok(Contents { parts: parts.collect(), libraries })
}

#[derive(Default)]
struct Object {
    positions: Vec<Vec3>,
    uvs: Vec<Vec2>,
    normals: Vec<Vec3>,
    welder: Welder,
    faces: Faces,
    corners: Vec<u32>,
    /// The first triangle after each `usemtl`, and its material.
    switches: Vec<(usize, Option<String>)>,
    libraries: Vec<String>,
}

impl Object {
    fn statement(&mut self, text: &[u8]) -> Result<()> {
        let mut words = text
            .split(u8::is_ascii_whitespace)
            .filter(|word| !word.is_empty())
            .take_while(|word| word[0] != b'#');
        let keyword = words.next().unwrap_or_default();
        let mut next = |missing: Option<f32>| match words.next() {
            Some(word) => number(word),
            None => missing.ok_or_else(|| Error::new("the line is truncated: a number is missing")),
        };
        match keyword {
            b"v" => {
                let position = Vec3::new(next(None)?, next(None)?, next(None)?);
                require(position.is_finite(), format_args!("a vertex is at {position}"))?;
                self.positions.push(position);
                limits::MESH_ELEMENTS.check(self.positions.len() as u64)?;
            }
            b"vn" => self.normals.push(Vec3::new(next(None)?, next(None)?, next(None)?)),
            b"vt" => self.uvs.push(Vec2::new(next(None)?, next(Some(0.0))?)),
            b"f" => {
                self.corners.clear();
                for word in words {
                    let mut parts = word.split(|&byte| byte == b'/');
                    let position = index(parts.next(), self.positions.len(), "vertex")?;
                    // Some exporters index attributes that they do not write at all.
                    let mut attribute =
                        |count, what| index(parts.next().filter(|_| count > 0), count, what);
                    let uv = attribute(self.uvs.len(), "texture coordinate")?;
                    let normal = attribute(self.normals.len(), "normal")?;
                    if position == ABSENT {
                        return Err(unexpected("a vertex index", word));
                    }
                    self.corners.push(self.welder.vertex(position, [uv, normal]));
                }
                require(self.corners.len() >= 3, "the line is truncated: a face needs 3 corners")?;
                self.faces.push(&self.corners);
                limits::MESH_ELEMENTS.check(self.faces.triangles.len() as u64)?;
            }
            b"usemtl" | b"mtllib" => {
                let name = String::from_utf8_lossy(text.trim_ascii()[keyword.len()..].trim_ascii())
                    .into_owned();
                match keyword {
                    b"usemtl" => self.switches.push((self.faces.triangles.len(), Some(name))),
                    _ => self.libraries.push(name),
                }
            }
            b"surf" => return Err(Error::new("free-form surfaces (`surf`) are not supported")),
            _ => {}
        }
        Ok(())
    }

    fn finish(self) -> Result<Mesh> {
        fn attribute<T: Copy + Default>(
            welder: &Welder,
            slot: usize,
            values: Vec<T>,
        ) -> Option<Vec<T>> {
            welder.vertices.iter().any(|vertex| vertex.attributes[slot] != ABSENT).then(|| {
                welder.gather(|vertex| {
                    values.get(vertex.attributes[slot] as usize).copied().unwrap_or_default()
                })
            })
        }
        let positions = self.welder.gather(|vertex| self.positions[vertex.position as usize]);
        Ok(Mesh {
            uvs: attribute(&self.welder, 0, self.uvs),
            normals: attribute(&self.welder, 1, self.normals),
            triangles: self.faces.finish(&positions)?,
            positions,
        })
    }
}

/// An index counted from 1, or back from the newest of `count` items if negative.
#[inline]
fn index(word: Option<&[u8]>, count: usize, what: &str) -> Result<u32> {
    let Some(word @ [first, rest @ ..]) = word else { return Ok(ABSENT) };
    let digits = if matches!(first, b'-' | b'+') { rest } else { word };
    let magnitude = digits
        .iter()
        .try_fold(0usize, |value, digit| {
            value.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)? as usize)
        })
        .ok_or_else(|| unexpected("an index", word))?;
    require(
        (1..=count).contains(&magnitude),
        format_args!(
            "a face uses {what} {}, but {count} are defined above it",
            word.escape_ascii()
        ),
    )?;
    Ok(if *first == b'-' { count - magnitude } else { magnitude - 1 } as u32)
}
