//! Limiting ray offsets beside media whose mean free path approaches the spacing of floats.

use super::{Boundary, Interior, MediumEntry, Region, Shape};
use crate::error::Result;
use crate::geometry::{Bounds, Geometry};
use crate::limits;

/// Gives each shape that may border a dense medium that medium's [`MediumEntry::max_offset`], and refuses a scattering medium
/// that double precision cannot resolve. `open_regions` extend over the whole scene.
pub(super) fn limit_ray_offsets(
    geometry: &mut Geometry,
    shapes: &[Shape],
    interiors: &[Interior],
    media: &[MediumEntry],
    open_regions: impl IntoIterator<Item = Region>,
) -> Result<()> {
    let mut extents = vec![Bounds::EMPTY; media.len()];
    for (index, shape) in (0..).zip(shapes) {
        let named = match shape.boundary {
            Boundary::Sheet => [None; 2],
            Boundary::Owner(rank) => [interiors[rank as usize].medium, None],
            Boundary::Stated { medium, .. } => medium.unwrap_or_default(),
        };
        for medium in named.into_iter().flatten() {
            extents[medium as usize] = extents[medium as usize].union(geometry.shape_bounds(index));
        }
    }
    for (medium_entry, extent) in media.iter().zip(&extents) {
        if medium_entry.scatters && !extent.is_empty() {
            let optical_depth =
                medium_entry.medium.max_extinction() * extent.magnitude().max_element();
            limits::MEDIUM_DEPTH.check(optical_depth as u64)?;
        }
    }
    for medium in open_regions.into_iter().filter_map(|region| region.medium) {
        extents[medium as usize] = geometry.bounds();
    }
    for (medium_entry, extent) in media.iter().zip(extents) {
        let largest_offset = 8.0 * f32::EPSILON * extent.magnitude().max_element();
        if medium_entry.max_offset < largest_offset {
            let extent = extent.padded(largest_offset);
            for shape in 0..shapes.len() as u32 {
                if geometry.shape_bounds(shape).overlaps(&extent) {
                    geometry.limit_offset(shape, medium_entry.max_offset);
                }
            }
        }
    }
    Ok(())
}
