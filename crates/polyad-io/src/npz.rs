//! NumPy's `.npz` format: a ZIP archive of `.npy` files.

use std::io::Write;

use polyad_array::Array;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::{Problem, npy};

pub(crate) fn write(out: &mut dyn Write, arrays: &[(String, Array)]) -> Result<(), Problem> {
    let mut archive = ZipWriter::new_stream(out);
    for (name, array) in arrays {
        let options = SimpleFileOptions::default()
            .compression_level(Some(1))
            .large_file(array.values().len() >= 1 << 28);
        archive.start_file(format!("{name}.npy"), options).map_err(std::io::Error::from)?;
        npy::write(&mut archive, array)?;
    }
    archive.finish().map_err(std::io::Error::from)?;
    Ok(())
}
