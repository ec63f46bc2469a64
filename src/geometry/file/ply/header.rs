//! The header of a PLY file. The crates that read one know no 64-bit integers, nor every name that scanners write.

use crate::error::{Error, Origin, Result, require};
use crate::geometry::file::unexpected;

pub struct Header<'a> {
    pub encoding: Encoding,
    pub elements: Vec<Element<'a>>,
}

pub enum Encoding {
    Text,
    LittleEndian,
    BigEndian,
}

pub struct Element<'a> {
    pub name: &'a [u8],
    pub count: usize,
    pub properties: Vec<Property<'a>>,
}

pub struct Property<'a> {
    pub name: &'a [u8],
    /// The type of its length, if it is a list.
    pub length: Option<Scalar>,
    pub kind: Scalar,
}

#[derive(Clone, Copy)]
pub enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    F32,
    F64,
}

impl Scalar {
    fn named(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"char" | b"int8" => Self::I8,
            b"uchar" | b"uint8" => Self::U8,
            b"short" | b"int16" => Self::I16,
            b"ushort" | b"uint16" => Self::U16,
            b"int" | b"int32" => Self::I32,
            b"uint" | b"uint32" => Self::U32,
            b"long" | b"int64" => Self::I64,
            b"ulong" | b"uint64" => Self::U64,
            b"half" | b"float16" => Self::F16,
            b"float" | b"float32" => Self::F32,
            b"double" | b"float64" => Self::F64,
            _ => return None,
        })
    }
}

/// The header, and the bytes after it.
pub fn read<'a>(bytes: &'a [u8], origin: &Origin) -> Result<(Header<'a>, &'a [u8])> {
    require(bytes.starts_with(b"ply"), "this is not a PLY file: it does not start with `ply`")?;
    let (mut encoding, mut elements, mut length) = (None, Vec::new(), 0);
    for (number, line) in (1..).zip(bytes.split_inclusive(|&byte| byte == b'\n')) {
        length += line.len();
        let line = line.trim_ascii();
        if line == b"end_header" {
            let encoding = encoding.ok_or_else(|| Error::new("the header has no `format` line"))?;
            return Ok((Header { encoding, elements }, &bytes[length..]));
        }
        statement(line, &mut encoding, &mut elements)
            .ok_or_else(|| unexpected("a line of a PLY header", line).at(&origin.line(number)))?;
    }
    Err(Error::new("the file is truncated: its header has no `end_header`"))
}

fn statement<'a>(
    line: &'a [u8],
    encoding: &mut Option<Encoding>,
    elements: &mut Vec<Element<'a>>,
) -> Option<()> {
    let words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let mut property = |name, length, kind| {
        let property = Property { name, length, kind: Scalar::named(kind)? };
        elements.last_mut().map(|element| element.properties.push(property))
    };
    match words.take(6).collect::<Vec<_>>()[..] {
        [b"format", b"ascii", _] => *encoding = Some(Encoding::Text),
        [b"format", b"binary_little_endian", _] => *encoding = Some(Encoding::LittleEndian),
        [b"format", b"binary_big_endian", _] => *encoding = Some(Encoding::BigEndian),
        [b"property", b"list", length, kind, name] => {
            property(name, Some(Scalar::named(length)?), kind)?;
        }
        [b"property", kind, name] => property(name, None, kind)?,
        [b"element", name, count] => {
            let count = str::from_utf8(count).ok()?.parse().ok()?;
            elements.push(Element { name, count, properties: Vec::new() });
        }
        [b"format" | b"element" | b"property", ..] => return None,
        // Old exporters write remarks without the keyword `comment`.
        _ => {}
    }
    Some(())
}
