//! Mitsuba's `.serialized`: meshes one after another, each a short header and a zlib stream.

use std::io::{ErrorKind, Read};

use flate2::bufread::ZlibDecoder;
use glam::{Vec2, Vec3};

use super::truncated;
use crate::error::{Error, Result, require};
use crate::geometry::Mesh;
use crate::limits::{self, Limit};
use crate::plugin::cannot_read;

const MAGIC: [u8; 2] = 0x041c_u16.to_le_bytes();
const NORMALS: u32 = 0x1;
const UVS: u32 = 0x2;
const COLORS: u32 = 0x8;
const DOUBLES: u32 = 0x2000;

pub fn read(mut bytes: &[u8]) -> Result<Vec<Mesh>> {
    require(bytes.starts_with(&MAGIC), "this is not a Mitsuba serialized mesh")?;
    let (limit, mut unpacked) = (limits::unpacked_bytes(bytes.len() as u64), 0);
    let mut meshes = Vec::new();
    // The table of offsets that ends the file starts with 0, and is not needed.
    while let Some(rest) = bytes.strip_prefix(&MAGIC) {
        let (version, rest) = rest.split_first_chunk().ok_or_else(truncated)?;
        let version = u16::from_le_bytes(*version);
        require(
            matches!(version, 3 | 4),
            format_args!("version {version} is not supported: only 3 and 4"),
        )?;
        let mut stream = Stream { decoder: ZlibDecoder::new(rest), limit, unpacked };
        meshes.push(mesh(&mut stream, version)?);
        // Reading on to the end verifies the checksum.
        let more = stream.decoder.read(&mut [0]).map_err(cannot_read)?;
        require(more == 0, "a mesh holds more than its header promises")?;
        (unpacked, bytes) = (stream.unpacked, stream.decoder.into_inner());
    }
    Ok(meshes)
}

fn mesh(stream: &mut Stream, version: u16) -> Result<Mesh> {
    let flags = u32::from_le_bytes(stream.array()?);
    if version == 4 {
        stream.skip_name()?;
    }
    let [vertices, faces] = [stream.array()?, stream.array()?].map(u64::from_le_bytes);
    let doubles = flags & DOUBLES != 0;
    let has = |flag| (flags & flag != 0).then_some(vertices);
    let positions = stream.vectors(vertices, doubles, Vec3::from_array)?;
    let normals =
        has(NORMALS).map(|count| stream.vectors(count, doubles, Vec3::from_array)).transpose()?;
    let uvs = has(UVS).map(|count| stream.vectors(count, doubles, Vec2::from_array)).transpose()?;
    has(COLORS).map(|count| stream.vectors(count, doubles, drop::<[f32; 3]>)).transpose()?;
    let triangles = stream.records(faces, |face| face.map(u32::from_le_bytes))?;
    Ok(Mesh { positions, normals, uvs, triangles })
}

/// Unpacks a piece at a time, straight into the mesh: touching fresh memory costs as much as unpacking.
struct Stream<'a> {
    decoder: ZlibDecoder<&'a [u8]>,
    limit: Limit,
    /// The bytes that the file's meshes have asked for.
    unpacked: u64,
}

impl Stream<'_> {
    fn fill(&mut self, bytes: &mut [u8]) -> Result<()> {
        self.decoder.read_exact(bytes).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => truncated(),
            _ => cannot_read(error),
        })
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.fill(&mut bytes).map(|()| bytes)
    }

    fn skip_name(&mut self) -> Result<()> {
        const LONGEST: usize = 4096;
        for _ in 0..LONGEST {
            if self.array()? == [0] {
                return Ok(());
            }
        }
        Err(Error::new(format!("a mesh's name is longer than {LONGEST} bytes")))
    }

    fn vectors<const N: usize, T>(
        &mut self,
        count: u64,
        doubles: bool,
        make: impl Fn([f32; N]) -> T,
    ) -> Result<Vec<T>> {
        match doubles {
            true => {
                self.records(count, |row| make(row.map(|bytes| f64::from_le_bytes(bytes) as f32)))
            }
            false => self.records(count, |row| make(row.map(f32::from_le_bytes))),
        }
    }

    /// The next `count` records of `N` values of `SIZE` bytes.
    fn records<const SIZE: usize, const N: usize, T>(
        &mut self,
        count: u64,
        convert: impl Fn([[u8; SIZE]; N]) -> T,
    ) -> Result<Vec<T>> {
        const PIECE: usize = 4096;
        limits::MESH_ELEMENTS.check(count)?;
        self.unpacked += count * (SIZE * N) as u64;
        self.limit.check(self.unpacked)?;
        let (count, mut records) = (count as usize, Vec::new());
        let mut piece = vec![[[0; SIZE]; N]; count.min(PIECE)];
        // The header may lie, so memory is taken only as its data arrives.
        while records.len() < count {
            piece.truncate(count - records.len());
            self.fill(piece.as_flattened_mut().as_flattened_mut())?;
            records.extend(piece.iter().copied().map(&convert));
        }
        records.shrink_to_fit();
        Ok(records)
    }
}
