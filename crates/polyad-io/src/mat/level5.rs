//! The format of MATLAB 5 to 7: nested elements, each a tag and its bytes, of which the outer may be compressed.

use std::io::Read;

use flate2::bufread::ZlibDecoder;
use polyad_array::{Array, Order};

use super::{damaged, text_rows};
use crate::Problem;
use crate::limits::{Budget, require_shallow};
use crate::variables::Value;

pub(super) const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;
pub(super) const UTF8: u32 = 16;

/// What a value costs besides its contents.
const OVERHEAD: u64 = 128;

struct Parser {
    big_endian: bool,
    budget: Budget,
}

struct Element<'a> {
    kind: u32,
    bytes: &'a [u8],
}

pub(super) fn read(mut bytes: &[u8], big_endian: bool) -> Result<Vec<(String, Value)>, Problem> {
    let (mut parser, mut variables) =
        (Parser { big_endian, budget: Budget::for_file(bytes.len()) }, Vec::new());
    while !bytes.is_empty() {
        let element = parser.element(&mut bytes)?;
        variables.push(match element.kind {
            COMPRESSED => {
                let inflated = parser.inflate(element.bytes)?;
                parser.matrix(&inflated, 0)?
            }
            MATRIX => parser.matrix(element.bytes, 0)?,
            kind => return Err(damaged(format!("a variable has the type {kind}"))),
        });
    }
    // The nameless variable is MATLAB's own record of its objects.
    variables.retain(|(name, _)| !name.is_empty());
    Ok(variables)
}

impl Parser {
    fn ordered<const N: usize>(&self, mut bytes: [u8; N]) -> [u8; N] {
        if self.big_endian {
            bytes.reverse();
        }
        bytes
    }

    fn word(&self, bytes: &mut &[u8]) -> Result<u32, Problem> {
        let (word, rest) = bytes.split_first_chunk().ok_or_else(|| damaged("it is cut short"))?;
        *bytes = rest;
        Ok(u32::from_le_bytes(self.ordered(*word)))
    }

    /// Takes the next element off the front of `bytes`. Up to four bytes may share a word with their tag.
    fn element<'a>(&self, bytes: &mut &'a [u8]) -> Result<Element<'a>, Problem> {
        let tag = self.word(bytes)?;
        let (kind, length) = if tag >> 16 == 0 {
            (tag, self.word(bytes)? as usize)
        } else {
            (tag & 0xffff, (tag >> 16) as usize)
        };
        let padded = if tag >> 16 != 0 {
            4
        } else if kind == COMPRESSED {
            length
        } else {
            length.next_multiple_of(8)
        };
        let own = bytes
            .get(..length)
            .filter(|_| length <= padded)
            .ok_or_else(|| damaged("it is cut short: a variable promises more than is left"))?;
        *bytes = &bytes[padded.min(bytes.len())..];
        Ok(Element { kind, bytes: own })
    }

    /// Returns the contents of the one matrix in a compressed element, and no more than its tag promises.
    fn inflate(&mut self, compressed: &[u8]) -> Result<Vec<u8>, Problem> {
        let (mut stream, mut tag, mut contents) =
            (ZlibDecoder::new(compressed), [0; 8], Vec::new());
        stream.read_exact(&mut tag).map_err(damaged)?;
        let length = self.word(&mut &tag[4..])?;
        self.budget.charge(length.into())?;
        // Asking for one byte more also reaches the checksum.
        if stream.take(u64::from(length) + 1).read_to_end(&mut contents).map_err(damaged)?
            != length as usize
        {
            return Err(damaged("a compressed variable does not have the length that it promises"));
        }
        Ok(contents)
    }

    /// Any class may be stored in any type that holds its values.
    fn numbers(&mut self, Element { kind, bytes }: Element<'_>) -> Result<Vec<f64>, Problem> {
        macro_rules! widen {
            ($type:ty) => {{
                self.budget.charge((8 * bytes.len() / size_of::<$type>()) as u64)?;
                bytes
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&chunk| <$type>::from_le_bytes(self.ordered(chunk)) as f64)
                    .collect()
            }};
        }
        Ok(match kind {
            1 => widen!(i8),
            2 => widen!(u8),
            3 => widen!(i16),
            4 | 17 => widen!(u16),
            5 => widen!(i32),
            6 | 18 => widen!(u32),
            7 => widen!(f32),
            9 => widen!(f64),
            12 => widen!(i64),
            13 => widen!(u64),
            _ => return Err(damaged(format!("numbers have the type {kind}"))),
        })
    }

    fn next_numbers(&mut self, bytes: &mut &[u8]) -> Result<Vec<f64>, Problem> {
        let element = self.element(bytes)?;
        self.numbers(element)
    }

    /// Returns the name and the value in the contents of a matrix element.
    fn matrix(&mut self, mut bytes: &[u8], depth: usize) -> Result<(String, Value), Problem> {
        const COMPLEX: u32 = 1 << 11;
        require_shallow(depth)?;
        self.budget.charge(OVERHEAD)?;
        if bytes.is_empty() {
            return Ok((String::new(), Value::Other("empty")));
        }
        let bytes = &mut bytes;
        let flags = self.word(&mut self.element(bytes)?.bytes)?;
        // Tables, strings and newer objects have no dimensions here.
        let shape: Vec<_> = if flags & 0xff == 17 {
            Vec::new()
        } else {
            self.next_numbers(bytes)?.iter().map(|&levels| levels as usize).collect()
        };
        let name = String::from_utf8_lossy(self.element(bytes)?.bytes).into_owned();
        let (count, rows) = (
            shape.iter().fold(1, |count: usize, &levels| count.saturating_mul(levels)),
            shape.first().copied().unwrap_or(1),
        );
        let value = match flags & 0xff {
            _ if count == 0 => Value::Other("empty"),
            1 => Value::Cells(
                rows,
                (0..count).map(|_| self.child(bytes, depth)).collect::<Result<_, _>>()?,
            ),
            class @ (2 | 3) => {
                if class == 3 {
                    self.element(bytes)?;
                }
                self.structs(bytes, count, depth)?
            }
            4 => {
                let units: Vec<_> = match self.element(bytes)? {
                    Element { kind: UTF8, bytes } => {
                        String::from_utf8_lossy(bytes).encode_utf16().collect()
                    }
                    element => self.numbers(element)?.iter().map(|&unit| unit as u16).collect(),
                };
                self.budget.charge(OVERHEAD * rows.min(units.len()) as u64)?;
                text_rows(&units, rows)
            }
            5 => Value::Other("sparse"),
            6..=15 if flags & COMPLEX != 0 => Value::Other("complex"),
            6..=15 => Value::Numbers(
                Array::new(self.next_numbers(bytes)?, &shape, Order::Fortran).map_err(damaged)?,
            ),
            _ => Value::Other("an object"),
        };
        Ok((name, value))
    }

    fn child(&mut self, bytes: &mut &[u8], depth: usize) -> Result<Value, Problem> {
        let element = self.element(bytes)?;
        Ok(self.matrix(element.bytes, depth + 1)?.1)
    }

    fn structs(&mut self, bytes: &mut &[u8], count: usize, depth: usize) -> Result<Value, Problem> {
        let width = self.word(&mut self.element(bytes)?.bytes)?.max(1) as usize;
        let name = |padded: &[u8]| {
            String::from_utf8_lossy(padded.split(|&byte| byte == 0).next().unwrap_or_default())
                .chars()
                .take(64)
                .collect()
        };
        let names = self.element(bytes)?.bytes.chunks_exact(width);
        if names.len() == 0 {
            return Ok(Value::Other("empty"));
        }
        let mut one = |_| {
            names
                .clone()
                .map(|padded| Ok((name(padded), self.child(bytes, depth)?)))
                .collect::<Result<_, Problem>>()
                .map(Value::Fields)
        };
        if count == 1 {
            one(0)
        } else {
            Ok(Value::Cells(count, (0..count).map(one).collect::<Result<_, _>>()?))
        }
    }
}
