//! NumPy's `.npy` format.

use std::io::{self, BufRead, Read, Write};

use npyz::half::f16;
use npyz::{DType, Deserialize, Endianness, NpyFile, NpyHeader, TypeChar, WriterBuilder};
use polyad_array::{Array, ArrayView, Order, Shape, cell_count};

use crate::Problem;
use crate::limits::Budget;
use crate::variables::Value;

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";

/// Returns the array or its texts, and how it was stored. `size` is that of the whole file, if it is known.
pub(crate) fn read(
    reader: &mut impl BufRead,
    size: Option<u64>,
    budget: Option<&mut Budget>,
) -> Result<(Value, String), Problem> {
    let header = read_header(reader)?;
    let shape: Vec<_> =
        header.shape().iter().map(|&n| usize::try_from(n).unwrap_or(usize::MAX)).collect();
    let dtype = header.dtype();
    let not_real =
        || Problem::Unsupported(format!("the type {} is not one of real numbers", dtype.descr()));
    let DType::Plain(kind) = &dtype else { return Err(not_real()) };

    let cells = cell_count(&shape)? as u64;
    let item = kind.num_bytes().map_or(u64::MAX, |bytes| bytes.max(1) as u64);
    let cut_short = || {
        Problem::Content(format!(
            "the file is too short for the {} array that its header promises",
            Shape(shape.clone())
        ))
    };
    if kind.uses_pickled_array() {
        return Err(not_real());
    } else if size.is_some_and(|size| size < cells.saturating_mul(item)) {
        return Err(cut_short());
    }
    let is_text = kind.type_char() == TypeChar::UnicodeStr;
    budget.map_or(Ok(()), |budget| budget.charge(cells * if is_text { 32 } else { 8 }))?;
    if is_text && size.is_some() {
        return Ok((Value::Text(NpyFile::with_header(header, reader).into_vec()?), String::new()));
    }
    let order = if header.order() == npyz::Order::C { Order::C } else { Order::Fortran };
    let mut array = Array::zeros(&shape, order)?;
    let out = array.values_mut();
    let filled = match (kind.type_char(), kind.size_field()) {
        (TypeChar::Float, 8) if kind.endianness() == Endianness::of_machine() => {
            reader.read_exact(bytemuck::cast_slice_mut(out))
        }
        (TypeChar::Float, 8) => convert(header, reader, out, |x: f64| x),
        (TypeChar::Float, 4) => convert::<f32>(header, reader, out, f64::from),
        (TypeChar::Float, 2) => convert::<f16>(header, reader, out, f64::from),
        (TypeChar::Int, 8) => convert(header, reader, out, |x: i64| x as f64),
        (TypeChar::Int, 4) => convert::<i32>(header, reader, out, f64::from),
        (TypeChar::Int, 2) => convert::<i16>(header, reader, out, f64::from),
        (TypeChar::Int, 1) => convert::<i8>(header, reader, out, f64::from),
        (TypeChar::Uint, 8) => convert(header, reader, out, |x: u64| x as f64),
        (TypeChar::Uint, 4) => convert::<u32>(header, reader, out, f64::from),
        (TypeChar::Uint, 2) => convert::<u16>(header, reader, out, f64::from),
        (TypeChar::Uint, 1) => convert::<u8>(header, reader, out, f64::from),
        (TypeChar::Bool, 1) => convert::<bool>(header, reader, out, f64::from),
        (TypeChar::Float, _) => {
            let why =
                "long doubles are laid out differently on each machine; save the array as float64";
            return Err(Problem::Unsupported(why.to_owned()));
        }
        _ => return Err(not_real()),
    };
    filled.map_err(|error| {
        if error.kind() == io::ErrorKind::UnexpectedEof { cut_short() } else { error.into() }
    })?;
    let description = format!("NumPy array of type {kind} in {order:?} order, read as float64");
    Ok((Value::Numbers(array), description))
}

/// The parser takes the header's stated length and sizes on trust, so they are checked first.
fn read_header(reader: &mut impl BufRead) -> Result<NpyHeader, Problem> {
    let invalid =
        |why: &dyn std::fmt::Display| Problem::Content(format!("not a valid .npy file: {why}"));
    let head = reader.fill_buf()?;
    let (start, length) = match head.strip_prefix(MAGIC) {
        Some([1, _, a, b, ..]) => (10, usize::from(u16::from_le_bytes([*a, *b]))),
        Some([_, _, a, b, c, d, ..]) => (12, u32::from_le_bytes([*a, *b, *c, *d]) as usize),
        _ => return Err(invalid(&"it does not begin like one")),
    };
    let text = head[start..].get(..length).ok_or_else(|| invalid(&"its header is cut short"))?;
    let text = String::from_utf8_lossy(text);
    if text.matches(['(', '[', '{']).count() > 2 {
        return Err(Problem::Unsupported(
            "this is an array of records, not of real numbers".to_owned(),
        ));
    }
    let sizes = text.rsplit('(').next().unwrap_or_default().split([',', ')']);
    let cells: f64 =
        sizes.filter_map(|size| size.trim().parse::<f64>().ok()).map(|n| n.max(1.0)).product();
    if cells > Array::MAX_CELLS as f64 {
        return Err(Problem::Content(format!(
            "its header promises {cells:.1e} cells, too many to hold"
        )));
    }
    NpyHeader::from_reader(reader).map_err(|error| invalid(&error))
}

fn convert<T: Deserialize>(
    header: NpyHeader,
    reader: impl Read,
    out: &mut [f64],
    widen: impl Fn(T) -> f64,
) -> io::Result<()> {
    let values = NpyFile::with_header(header, reader).data::<T>().map_err(io::Error::other)?;
    out.iter_mut().zip(values).try_for_each(|(out, value)| value.map(|value| *out = widen(value)))
}

pub(crate) fn write(out: &mut dyn Write, array: &ArrayView<'_>) -> Result<(), Problem> {
    let shape: Vec<_> = array.shape().iter().map(|&levels| levels as u64).collect();
    let order = if array.order() == Order::C { npyz::Order::C } else { npyz::Order::Fortran };
    let options = npyz::WriteOptions::<f64>::new().default_dtype().shape(&shape).order(order);
    let mut writer = options.writer(io::BufWriter::with_capacity(1 << 20, out)).begin_nd()?;
    writer.extend(array.values().iter().copied())?;
    Ok(writer.finish()?)
}

pub(crate) fn write_texts(out: &mut dyn Write, texts: &[String]) -> Result<(), Problem> {
    let longest = texts.iter().map(|text| text.chars().count()).max().unwrap_or(0).max(1);
    let kind = DType::Plain(format!("<U{longest}").parse().map_err(io::Error::other)?);
    let mut writer = npyz::WriteOptions::<str>::new()
        .dtype(kind)
        .shape(&[texts.len() as u64])
        .writer(out)
        .begin_nd()?;
    texts.iter().try_for_each(|text| writer.push(text))?;
    Ok(writer.finish()?)
}
