//! A colour that varies through space on a regular grid, and Mitsuba's `.vol` files that store one.

use std::path::Path;

use glam::{Affine3A, UVec3, Vec3A};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::{Error, Result, require};
use crate::geometry::Bounds;
use crate::image::Interpolation;
use crate::limits;
use crate::math::Spectrum;
use crate::math::simd::{Float, Uint, Vector, join_pairs};
use crate::plugin::{FilePath, Transform};

/// Values at the centres of the cells of a grid over the unit cube, from `file` or from `size` and `values`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct VoxelSource {
    /// A grid in Mitsuba's `.vol` format, with one channel or three.
    file: Option<FilePath>,
    /// Cells along x, y and z.
    size: Option<[u32; 3]>,
    /// One number or three for each cell, with x running fastest.
    values: Option<Vec<f32>>,
    /// Places the cube from 0 to 1.
    #[serde(default)]
    transform: Transform,
    /// How values are blended between centres.
    #[serde(default)]
    interpolation: Interpolation,
    /// Blends the outermost cells with 0 beyond them, as pbrt does.
    #[serde(default)]
    fade: bool,
}

pub(super) struct Voxels {
    pub to_unit: Affine3A,
    pub size: UVec3,
    /// Maps the world so that cell centres are whole numbers.
    to_centres: Affine3A,
    last_centre: Vec3A,
    interpolation: Interpolation,
    fade: bool,
    /// One or three. Each is followed by a layer of zeros, so that every cell has its further neighbours.
    channels: Vec<Vec<f32>>,
}

#[inline(always)]
fn lerp<F: Float>(start: F, end: F, fraction: F) -> F {
    start + (end - start) * fraction
}

/// The padded channels of a grid of this `size`, whose cells have one value or three.
fn split_channels(values: Vec<f32>, size: UVec3) -> Vec<Vec<f32>> {
    let cell_count = size.element_product() as usize;
    let mut channels = match values.len() == cell_count {
        true => vec![values],
        false => {
            (0..3).map(|channel| values[channel..].iter().step_by(3).copied().collect()).collect()
        }
    };
    let padding = (size.x * size.y + size.x + 1) as usize;
    for channel in &mut channels {
        channel.reserve_exact(padding);
        channel.resize(cell_count + padding, 0.0);
    }
    channels
}

impl Voxels {
    pub fn new(source: VoxelSource) -> Result<Self> {
        let (size, values) = match (source.file, source.size, source.values) {
            (Some(file), None, None) => {
                read(&file).map_err(|error| Error::new(format!("{}: {error}", file.display())))?
            }
            (None, Some(size), Some(values)) => (size, values),
            _ => return Err(Error::new("give either `file`, or `size` and `values`")),
        };
        let cells = cell_count(size)?;
        require(
            [cells, 3 * cells].contains(&values.len()),
            format_args!(
                "{cells} cells need one or three values each, but there are {}",
                values.len()
            ),
        )?;
        if let Some(value) = values.iter().find(|value| !(0.0..f32::INFINITY).contains(*value)) {
            return Err(Error::new(format!(
                "a grid's values must be finite and not negative, but one is {value}"
            )));
        }
        let (size, to_unit) = (UVec3::from(size), source.transform.world_to_local());
        let to_centres = Affine3A::from_translation([-0.5; 3].into())
            * Affine3A::from_scale(size.as_vec3())
            * to_unit;
        Ok(Self {
            to_unit,
            size,
            to_centres,
            last_centre: size.as_vec3a() - 1.0,
            interpolation: source.interpolation,
            fade: source.fade,
            channels: split_channels(values, size),
        })
    }

    /// A grid of values that are blended linearly.
    pub fn computed(size: [u32; 3], values: Vec<f32>, transform: Transform) -> Result<Self> {
        let interpolation = Interpolation::Linear;
        Self::new(VoxelSource {
            fade: Default::default(),
            file: None,
            size: Some(size),
            values: Some(values),
            transform,
            interpolation,
        })
    }

    /// The value at a point. The outermost cells extend for ever.
    #[inline(always)]
    pub fn at<F: Float>(&self, position: F::Vector) -> Spectrum<F> {
        let (mut index, mut fractions, mut fade) =
            (F::Uint::from(0), [F::from(0.0); 3], F::from(1.0));
        let strides = [1, self.size.x, self.size.x * self.size.y];
        for (axis, exact) in
            position.transform_point(&self.to_centres).to_coordinates().into_iter().enumerate()
        {
            let coordinate = exact.max(0.0).min(self.last_centre[axis]);
            if self.fade {
                fade = fade * (exact - coordinate).abs().one_minus().max(0.0);
            }
            let is_linear = self.interpolation == Interpolation::Linear;
            let cell = if is_linear { coordinate } else { coordinate + 0.5 }
                .to_uint()
                .simd_min(self.size[axis] - 1);
            if is_linear {
                fractions[axis] = coordinate - cell.to_float();
            }
            index = index.wrapping_add(cell.wrapping_mul(strides[axis]));
        }
        let (indices, [_, row, layer]) = (index.to_array(), strides.map(|stride| stride as usize));
        let mut color = Spectrum::splat(fade);
        for (channel, values) in self.channels.iter().enumerate() {
            let mut faces = [fade; 2];
            for (face, offset) in faces.iter_mut().zip([0, layer]) {
                let [a, b, c, d] = F::from_rows(
                    #[inline(always)]
                    |lane| {
                        // SAFETY: the index is that of a cell, and `split_channels` has padded the values.
                        let corners = unsafe {
                            values
                                .get_unchecked(indices[lane] as usize + offset..)
                                .get_unchecked(..row + 2)
                        };
                        let get_pair = |first: usize| {
                            bytemuck::pod_read_unaligned(bytemuck::cast_slice(
                                &corners[first..first + 2],
                            ))
                        };
                        join_pairs(get_pair(0), get_pair(row))
                    },
                );
                *face = lerp(lerp(a, b, fractions[0]), lerp(c, d, fractions[0]), fractions[1]);
            }
            // Each channel also fills those after it. Indexing by `channel` would take the result through memory.
            let value = fade * lerp(faces[0], faces[1], fractions[2]);
            color = Spectrum::from_color([
                if channel == 0 { value } else { color[0] },
                if channel <= 1 { value } else { color[1] },
                value,
            ]);
        }
        color
    }

    /// The least and the greatest value of each channel in a box of the unit cube.
    pub fn range(&self, region: Bounds) -> [Spectrum; 2] {
        let centres = |corner: Vec3A| {
            (corner * self.size.as_vec3a() - 0.5).max(Vec3A::ZERO).min(self.last_centre)
        };
        let (low, high) =
            (centres(region.min).floor().as_uvec3(), centres(region.max).ceil().as_uvec3());
        let at_edge = low.min_element() == 0 || (high + 1).cmpeq(self.size).any();
        let mut range = [
            Spectrum::splat(if self.fade && at_edge { 0.0 } else { f32::INFINITY }),
            Spectrum::ZERO,
        ];
        for (z, y) in (low.z..=high.z).flat_map(|z| (low.y..=high.y).map(move |y| (z, y))) {
            let row = ((z * self.size.y + y) * self.size.x) as usize;
            for index in row + low.x as usize..=row + high.x as usize {
                let value = match &self.channels[..] {
                    [red, green, blue] => Spectrum::new(red[index], green[index], blue[index]),
                    channels => Spectrum::splat(channels[0][index]),
                };
                range = [range[0].min(value), range[1].max(value)];
            }
        }
        range
    }
}

fn cell_count(size: [u32; 3]) -> Result<usize> {
    let cells = size.into_iter().map(u64::from).fold(1, u64::saturating_mul);
    require(cells > 0, "a grid needs at least one cell")?;
    limits::GRID_CELLS.check(cells).map(|()| cells as usize)
}

/// The header is "VOL", version 3, then little-endian words: encoding 1 (f32), the size, the channels, and a
/// bounding box that the scene's transform replaces.
fn read(path: &Path) -> Result<([u32; 3], Vec<f32>)> {
    let bytes = std::fs::read(path).map_err(Error::new)?;
    let words = bytes.as_chunks::<4>().0;
    require(words.len() >= 12 && words[0] == *b"VOL\x03", "not a version 3 .vol file")?;
    let [encoding, x, y, z, channels] =
        std::array::from_fn(|word| u32::from_le_bytes(words[1 + word]));
    require(encoding == 1, "only 32-bit float grids can be read")?;
    require(
        channels == 1 || channels == 3,
        format_args!("a grid needs 1 or 3 channels, not {channels}"),
    )?;
    let count = cell_count([x, y, z])? * channels as usize;
    let values = words[12..].get(..count).ok_or_else(|| {
        Error::new(format!("truncated: it has {} of its {count} values", words.len() - 12))
    })?;
    Ok(([x, y, z], values.iter().copied().map(f32::from_le_bytes).collect()))
}
