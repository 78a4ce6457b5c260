//! MATLAB files, from version 5 to 7.3.

#[cfg(feature = "hdf5")]
mod hdf5;
mod level5;
mod write;

pub(crate) use self::write::write;
use crate::Problem;
use crate::variables::Value;

const HEADER_BYTES: usize = 128;

/// The header's last bytes give the byte order. Its text is free, and may name the wrong version.
pub(crate) fn is_one(head: &[u8]) -> bool {
    matches!(head.get(124..HEADER_BYTES), Some([0, 1 | 2, b'I', b'M'] | [1 | 2, 0, b'M', b'I']))
        || head.starts_with(b"MATLAB 5.0 MAT")
        || head.starts_with(b"MATLAB 7.3 MAT")
}

pub(crate) fn read(bytes: Vec<u8>) -> Result<Vec<(String, Value)>, Problem> {
    match bytes.get(124..HEADER_BYTES) {
        Some([0, 1, b'I', b'M']) => level5::read(&bytes[HEADER_BYTES..], false),
        Some([1, 0, b'M', b'I']) => level5::read(&bytes[HEADER_BYTES..], true),
        #[cfg(feature = "hdf5")]
        Some([0, 2, b'I', b'M'] | [2, 0, b'M', b'I']) => hdf5::read(bytes),
        Some(_) => Err(Problem::Unsupported(
            "this version of MATLAB's format is not read; save it with -v7".to_owned(),
        )),
        None => Err(damaged("it ends within its header")),
    }
}

fn damaged(why: impl std::fmt::Display) -> Problem {
    Problem::Content(format!("not a sound MATLAB file: {why}"))
}

/// Turns a matrix of UTF-16 units, column by column, into its rows without their padding.
fn text_rows(units: &[u16], rows: usize) -> Value {
    let row = |first: usize| {
        String::from_utf16_lossy(&units[first..].iter().step_by(rows).copied().collect::<Vec<_>>())
    };
    Value::Text(
        (0..rows.min(units.len()))
            .map(|first| row(first).trim_end_matches([' ', '\0']).to_owned())
            .collect(),
    )
}
