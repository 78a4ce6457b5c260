//! Delimited text, as people and their programs save it.

mod levels;
mod long;
mod matrix;
mod number;
mod sheet;
mod write;

use std::fs::File;
use std::io::{BufReader, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

pub(crate) use self::long::read_long;
pub(crate) use self::matrix::read_matrix;
pub use self::number::DecimalMark;
pub(crate) use self::write::{write_long, write_table};
use crate::Problem;

/// The largest text file that is read: 4 GiB, or some 150 million rows.
pub const MAX_TEXT_BYTES: u64 = 1 << 32;

pub(crate) fn decode(reader: BufReader<File>) -> Result<String, Problem> {
    let mut bytes = Vec::new();
    let stated = reader.get_ref().metadata()?.len();
    if stated > MAX_TEXT_BYTES
        || reader.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_TEXT_BYTES
    {
        return Err(Problem::Content(
            "text files are read up to 4 GiB; save the array as .npy".to_owned(),
        ));
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes, true);
    Ok(detector.guess(None, Utf8Detection::Allow).decode(&bytes).0.into_owned())
}
