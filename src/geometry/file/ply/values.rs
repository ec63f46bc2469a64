//! The numbers of a PLY file's body, as text or in either byte order.

use exr::prelude::f16;

use super::header::{Property, Scalar};
use crate::error::{Error, Result};
use crate::geometry::file::{number, truncated};
use crate::limits;

/// The values of a file's body, in order.
pub trait Values {
    fn next(&mut self, kind: Scalar) -> Result<f64>;
    /// The most values that can still follow.
    fn most_left(&self) -> usize;

    /// A short cut through the commonest faces: a byte that says 3, then 32-bit indices below `end`. It takes
    /// up to `most` of them, stops before anything else, and says how many it took.
    fn triangles(&mut self, _most: usize, _end: usize, _into: &mut Vec<[u32; 3]>) -> usize {
        0
    }

    /// A count or a vertex index below `end`.
    #[inline(always)]
    fn next_below(&mut self, kind: Scalar, end: usize, what: &str) -> Result<u32> {
        let value = self.next(kind)?;
        match value as u32 {
            whole if f64::from(whole) == value && (whole as usize) < end => Ok(whole),
            _ => Err(out_of_range(what, value, end)),
        }
    }

    /// How many values a property has here.
    #[inline(always)]
    fn next_length(&mut self, property: &Property) -> Result<u32> {
        let most = limits::MESH_ELEMENTS.most as usize;
        property.length.map_or(Ok(1), |kind| self.next_below(kind, most, "the list length"))
    }

    fn skip(&mut self, property: &Property) -> Result<()> {
        (0..self.next_length(property)?).try_for_each(|_| self.next(property.kind).map(drop))
    }
}

#[cold]
fn out_of_range(what: &str, value: f64, end: usize) -> Error {
    Error::new(format!("{what} {value} is not a whole number from 0 to below {end}"))
}

pub struct Text<'a, 'b>(pub &'a mut &'b [u8]);

impl Values for Text<'_, '_> {
    #[inline]
    fn next(&mut self, _: Scalar) -> Result<f64> {
        let rest = self.0.trim_ascii_start();
        let word;
        (word, *self.0) =
            rest.split_at(rest.iter().position(u8::is_ascii_whitespace).unwrap_or(rest.len()));
        if word.is_empty() { Err(truncated()) } else { number(word) }
    }

    fn most_left(&self) -> usize {
        self.0.len().div_ceil(2)
    }
}

pub struct Binary<'a, const BIG_ENDIAN: bool>(pub &'a [u8]);

impl<const BIG_ENDIAN: bool> Binary<'_, BIG_ENDIAN> {
    /// The next value's bytes, least significant first.
    #[inline(always)]
    fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (&(mut bytes), rest) = self.0.split_first_chunk().ok_or_else(truncated)?;
        self.0 = rest;
        if BIG_ENDIAN {
            bytes.reverse();
        }
        Ok(bytes)
    }
}

impl<const BIG_ENDIAN: bool> Values for Binary<'_, BIG_ENDIAN> {
    #[inline(always)]
    fn next(&mut self, kind: Scalar) -> Result<f64> {
        Ok(match kind {
            Scalar::I8 => i8::from_le_bytes(self.take()?).into(),
            Scalar::U8 => u8::from_le_bytes(self.take()?).into(),
            Scalar::I16 => i16::from_le_bytes(self.take()?).into(),
            Scalar::U16 => u16::from_le_bytes(self.take()?).into(),
            Scalar::I32 => i32::from_le_bytes(self.take()?).into(),
            Scalar::U32 => u32::from_le_bytes(self.take()?).into(),
            Scalar::I64 => i64::from_le_bytes(self.take()?) as f64,
            Scalar::U64 => u64::from_le_bytes(self.take()?) as f64,
            Scalar::F16 => f16::from_le_bytes(self.take()?).into(),
            Scalar::F32 => f32::from_le_bytes(self.take()?).into(),
            Scalar::F64 => f64::from_le_bytes(self.take()?),
        })
    }

    fn most_left(&self) -> usize {
        self.0.len()
    }

    fn triangles(&mut self, most: usize, end: usize, into: &mut Vec<[u32; 3]>) -> usize {
        const FACE: usize = 13;
        let decode = if BIG_ENDIAN { u32::from_be_bytes } else { u32::from_le_bytes };
        let before = into.len();
        into.extend(self.0.as_chunks::<FACE>().0.iter().take(most).map_while(|face| {
            let corners: [u32; 3] = std::array::from_fn(|at| decode(face[1..].as_chunks().0[at]));
            (face[0] == 3 && corners.iter().all(|&index| (index as usize) < end)).then_some(corners)
        }));
        let taken = into.len() - before;
        self.0 = &self.0[FACE * taken..];
        taken
    }
}
