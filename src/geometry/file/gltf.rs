//! glTF 2 and GLB: the default scene's triangles, in world space and at rest.
//!
//! The `gltf` crate parses the container and the JSON. Its accessors panic on damaged files, so indices
//! are followed here, with checks.

use std::path::{Path, PathBuf};

use base64::Engine;
use glam::{DMat3, DMat4, DQuat, DVec3, Vec2, Vec3};
use gltf::json::accessor::ComponentType;
use gltf::json::mesh::{Mode, Primitive, Semantic};
use gltf::json::root::Get;
use gltf::json::validation::Checked::{self, Valid};
use gltf::json::{Accessor, Index, Root, buffer};
use indexmap::IndexMap;

use super::{Part, checked};
use crate::error::{Error, Origin, Result, require};
use crate::geometry::Mesh;
use crate::limits;
use crate::plugin::{Loader, cannot_read, read_bytes, without_byte_order_mark};

/// A glTF file with its buffers.
pub struct Gltf {
    /// Its JSON.
    pub root: Root,
    /// The other files that its buffers are in.
    pub files: Vec<PathBuf>,
    folder: PathBuf,
    buffers: Vec<Vec<u8>>,
}

impl Gltf {
    /// Reads a `.gltf` or a `.glb`.
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = read_bytes(path)?;
        let (json, mut embedded) = match bytes.starts_with(b"glTF") {
            true => {
                gltf::Glb::from_slice(&bytes).map(|glb| (glb.json, glb.bin)).map_err(cannot_read)?
            }
            false => (without_byte_order_mark(&bytes).into(), None),
        };
        let root: Root = serde_json::from_slice(&json).map_err(|error| {
            Origin::file(path)
                .line(error.line() as u32)
                .error(format_args!("this is not glTF 2: {error}"))
        })?;
        // These change how things look, or how numbers are stored, but not where things are.
        let harmless = [
            "KHR_materials_",
            "KHR_texture_",
            "EXT_texture_",
            "KHR_lights_",
            "KHR_mesh_quantization",
        ];
        if let Some(name) = root
            .extensions_required
            .iter()
            .find(|name| !harmless.iter().any(|start| name.starts_with(start)))
        {
            let cure = if name.ends_with("_compression") { "compression" } else { "it" };
            return Err(Error::new(format!(
                "the extension {name} is not supported: export without {cure}"
            )));
        }
        let folder = path.parent().unwrap_or(path).to_owned();
        let mut file = Self { root, files: Vec::new(), folder, buffers: Vec::new() };
        for buffer in &file.root.buffers {
            file.files.extend(buffer.uri.as_ref().and_then(|uri| file.file_at(uri)));
            require(
                file.files.iter().rev().skip(1).all(|earlier| Some(earlier) != file.files.last()),
                "two buffers name one file",
            )?;
            file.buffers.push(match &buffer.uri {
                Some(uri) => file.fetch(uri)?,
                None => embedded.take().unwrap_or_default().into_owned(),
            });
        }
        Ok(file)
    }

    /// The item that an index refers to.
    pub fn get<T>(&self, index: Index<T>) -> Result<&T>
    where
        Root: Get<T>,
    {
        let kind = std::any::type_name::<T>().rsplit("::").next().unwrap_or_default();
        self.root.get(index).ok_or_else(|| Error::new(format!("there is no {kind} {index}")))
    }

    /// The file that a URI names, unless it holds its data itself.
    pub fn file_at(&self, uri: &str) -> Option<PathBuf> {
        let name =
            || percent_encoding::percent_decode_str(uri).decode_utf8_lossy().replace('\\', "/");
        (!uri.starts_with("data:")).then(|| self.folder.join(name()))
    }

    fn fetch(&self, uri: &str) -> Result<Vec<u8>> {
        match self.file_at(uri) {
            Some(file) => read_bytes(&file).inspect(|_| Loader::current().record(&file)),
            None => {
                let data = uri.split_once(";base64,").unwrap_or_default().1;
                base64::engine::general_purpose::STANDARD.decode(data).map_err(cannot_read)
            }
        }
    }

    /// The bytes of one of its images: a PNG or a JPEG file.
    pub fn image(&self, index: u32) -> Result<Vec<u8>> {
        let image: &gltf::json::Image = self.get(Index::new(index))?;
        match image.buffer_view {
            Some(view) => Ok(self.view(view)?.0.to_vec()),
            None => self.fetch(image.uri.as_deref().unwrap_or_default()),
        }
    }

    /// One part for each material, named by its index.
    pub(super) fn parts(&self) -> Result<Vec<Part>> {
        let placed = self.primitives()?;
        let size = |(primitive, _): &(&Primitive, DMat4)| {
            let accessors = primitive
                .attributes
                .get(&Valid(Semantic::Positions))
                .into_iter()
                .chain(&primitive.indices);
            accessors
                .filter_map(|&index| self.root.get(index))
                .map(|accessor| accessor.count.0)
                .max()
                .unwrap_or(0)
        };
        limits::MESH_ELEMENTS.check(placed.iter().map(size).fold(0, u64::saturating_add))?;
        let mut parts: IndexMap<Option<usize>, Mesh> = IndexMap::new();
        for (primitive, to_world) in placed {
            if let Some(mesh) = self.mesh(primitive, to_world)? {
                parts
                    .entry(primitive.material.map(|material| material.value()))
                    .or_default()
                    .append(mesh);
            }
        }
        Ok(parts
            .into_iter()
            .map(|(material, mesh)| Part {
                mesh,
                material: material.map(|index| index.to_string()),
            })
            .collect())
    }

    fn primitives(&self) -> Result<Vec<(&Primitive, DMat4)>> {
        let scene = self.get(self.root.scene.unwrap_or(Index::new(0)))?;
        let mut waiting: Vec<_> =
            scene.nodes.iter().rev().map(|&node| (node, DMat4::IDENTITY)).collect();
        let (mut placed, mut seen) = (Vec::new(), vec![false; self.root.nodes.len()]);
        while let Some((index, outer)) = waiting.pop() {
            let node = self.get(index)?;
            require(
                !std::mem::replace(&mut seen[index.value()], true),
                format_args!("node {index} has two parents, or is its own"),
            )?;
            let vector = |given: Option<[f32; 3]>, default| {
                given.map_or(default, |given| Vec3::from(given).as_dvec3())
            };
            let turn = node.rotation.map_or(DQuat::IDENTITY, |turn| {
                DQuat::from_array(turn.0.map(f64::from)).normalize()
            });
            let to_world = outer
                * match node.matrix {
                    Some(matrix) => DMat4::from_cols_array(&matrix.map(f64::from)),
                    None => DMat4::from_scale_rotation_translation(
                        vector(node.scale, DVec3::ONE),
                        turn,
                        vector(node.translation, DVec3::ZERO),
                    ),
                };
            if let Some(mesh) = node.mesh {
                // The joints of a skinned mesh place it, not its node.
                let to_world = if node.skin.is_some() { DMat4::IDENTITY } else { to_world };
                placed.extend(
                    self.get(mesh)?.primitives.iter().map(|primitive| (primitive, to_world)),
                );
                limits::SHAPES.check(placed.len() as u64)?;
            }
            waiting.extend(node.children.iter().flatten().rev().map(|&child| (child, to_world)));
        }
        Ok(placed)
    }

    /// Nothing, for points and lines.
    fn mesh(&self, primitive: &Primitive, to_world: DMat4) -> Result<Option<Mesh>> {
        let attribute = |semantic| primitive.attributes.get(&Valid(semantic)).copied();
        let Some(positions) = attribute(Semantic::Positions) else { return Ok(None) };
        let positions: Vec<Vec3> =
            self.read(positions, |at| to_world.transform_point3(at.into()).as_vec3())?;
        let indices = match primitive.indices {
            Some(indices) => self.read(indices, |[index]| index as u32)?,
            None => (0..positions.len() as u32).collect(),
        };
        let runs = indices.windows(3);
        let mut triangles: Vec<[u32; 3]> = match valid(&primitive.mode, "primitive mode")? {
            Mode::Triangles => indices.as_chunks().0.to_vec(),
            Mode::TriangleStrip => runs
                .enumerate()
                .map(|(at, run)| [run[0], run[1 + at % 2], run[2 - at % 2]])
                .collect(),
            Mode::TriangleFan => runs.map(|run| [run[1], run[2], indices[0]]).collect(),
            _ => Vec::new(),
        };
        if triangles.is_empty() {
            return Ok(None);
        }
        let axes = DMat3::from_mat4(to_world);
        if axes.determinant() < 0.0 {
            triangles.iter_mut().for_each(|triangle| triangle.swap(1, 2));
        }
        let turn = axes.inverse().transpose();
        let normals = attribute(Semantic::Normals)
            .map(|normals| self.read(normals, |normal| (turn * DVec3::from(normal)).as_vec3()));
        // glTF's v runs down an image, and frazil's runs up.
        let uvs = attribute(Semantic::TexCoords(0))
            .map(|uvs| self.read(uvs, |[u, v]| Vec2::new(u as f32, 1.0 - v as f32)));
        checked(Mesh { positions, normals: normals.transpose()?, uvs: uvs.transpose()?, triangles })
            .map(Some)
    }

    /// An accessor whose elements have `N` numbers each.
    fn read<const N: usize, T: Clone>(
        &self,
        index: Index<Accessor>,
        convert: impl Fn([f64; N]) -> T,
    ) -> Result<Vec<T>> {
        let accessor = self.get(index)?;
        require(
            valid(&accessor.type_, "accessor type")?.multiplicity() == N,
            format_args!("accessor {index} must have {N} components"),
        )?;
        let component = valid(&accessor.component_type, "component type")?.0;
        let elements = |view, offset: Option<u64>, count| {
            Ok::<_, Error>(
                self.elements::<N>(view, offset, count, component, accessor.normalized)?
                    .map(&convert),
            )
        };
        let mut values: Vec<T> = match accessor.buffer_view {
            Some(view) => {
                elements(view, accessor.byte_offset.map(|offset| offset.0), accessor.count.0)?
                    .collect()
            }
            // It starts as zeros. A mesh's other numbers take at least a byte for each of those.
            None if accessor.count.0
                <= self.buffers.iter().map(|buffer| buffer.len() as u64).sum() =>
            {
                vec![convert([0.0; N]); accessor.count.0 as usize]
            }
            None => {
                return Err(Error::new(format!(
                    "accessor {index} has no buffer view, and more elements than the file has bytes"
                )));
            }
        };
        if let Some(sparse) = &accessor.sparse {
            let kind = valid(&sparse.indices.component_type, "component type")?.0;
            let places = self.elements(
                sparse.indices.buffer_view,
                Some(sparse.indices.byte_offset.0),
                sparse.count.0,
                kind,
                false,
            )?;
            for ([place], value) in places.zip(elements(
                sparse.values.buffer_view,
                Some(sparse.values.byte_offset.0),
                sparse.count.0,
            )?) {
                *values.get_mut(place as usize).ok_or_else(|| {
                    Error::new(format!("accessor {index} has no element {place}"))
                })? = value;
            }
        }
        Ok(values)
    }

    fn elements<const N: usize>(
        &self,
        view: Index<buffer::View>,
        offset: Option<u64>,
        count: u64,
        component: ComponentType,
        normalized: bool,
    ) -> Result<impl Iterator<Item = [f64; N]>> {
        let (bytes, stride) = self.view(view)?;
        let size = component.size();
        let stride = stride.unwrap_or(0).max(N * size);
        let bytes = bytes.get(offset.unwrap_or(0) as usize..).unwrap_or_default();
        let held = bytes.len().checked_sub(N * size).map_or(0, |spare| 1 + spare / stride);
        require(
            count <= held as u64,
            format_args!(
                "the file is truncated: buffer view {view} holds {held} of {count} elements"
            ),
        )?;
        let number = move |at: &[u8]| {
            let (value, most): (f64, f64) = match component {
                ComponentType::I8 => ((at[0] as i8).into(), 127.0),
                ComponentType::U8 => (at[0].into(), 255.0),
                ComponentType::I16 => (i16::from_le_bytes([at[0], at[1]]).into(), 32767.0),
                ComponentType::U16 => (u16::from_le_bytes([at[0], at[1]]).into(), 65535.0),
                ComponentType::U32 => {
                    (u32::from_le_bytes([at[0], at[1], at[2], at[3]]).into(), 1.0)
                }
                ComponentType::F32 => {
                    (f32::from_le_bytes([at[0], at[1], at[2], at[3]]).into(), 1.0)
                }
            };
            if normalized { (value / most).max(-1.0) } else { value }
        };
        Ok(bytes
            .chunks(stride)
            .take(count as usize)
            .map(move |element| std::array::from_fn(|at| number(&element[at * size..]))))
    }

    /// A buffer view's bytes and stride.
    fn view(&self, index: Index<buffer::View>) -> Result<(&[u8], Option<usize>)> {
        let view = self.get(index)?;
        let start = view.byte_offset.map_or(0, |offset| offset.0) as usize;
        let bytes = self
            .buffers
            .get(view.buffer.value())
            .and_then(|buffer| buffer.get(start..)?.get(..view.byte_length.0 as usize));
        let bytes = bytes.ok_or_else(|| {
            Error::new(format!("the file is truncated: buffer view {index} ends past its buffer"))
        })?;
        Ok((bytes, view.byte_stride.map(|stride| stride.0)))
    }
}

fn valid<'a, T>(checked: &'a Checked<T>, what: &str) -> Result<&'a T> {
    if let Valid(value) = checked {
        Ok(value)
    } else {
        Err(Error::new(format!("an unknown {what}")))
    }
}
