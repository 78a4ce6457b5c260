//! Users' files to labelled arrays, and arrays and tables to files. It knows no model.
//!
//! | format | read | written |
//! |---|---|---|
//! | NumPy `.npy`, `.npz` | any real type, either order | `float64` |
//! | MATLAB `.mat` | versions 5 to 7.3, with DataSet objects | version 5 |
//! | text tables | long, a matrix, or slices; any separator, decimal mark and encoding | CSV in UTF-8 |
//! | `.xlsx` | the same, or a sheet per slice | a sheet per table |
//! | a folder | a file per sample, as instruments export them | |
//!
//! ```
//! use polyad_io::{ReadOptions, read};
//!
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("scores.csv");
//! std::fs::write(&path, "Tasting panel\n\njudge;wine;score\nAda;red;7,5\nAda;white;6\nBo;red;8\n")?;
//!
//! let data = read(&path, &ReadOptions::default())?.data;
//! assert_eq!(data.axes()[1].label(1), "white");
//! assert_eq!(data.array().get(&[0, 0]), Some(7.5));
//! assert_eq!(data.array().missing_count(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod archive;
mod error;
mod limits;
mod mat;
mod npy;
mod options;
mod read;
mod samples;
mod staged;
mod text;
mod variables;
mod workbook;
mod write;

pub use error::{IoError, Problem};
pub use limits::{MAX_DEPTH, MAX_FILE_BYTES, MAX_FILES};
pub use options::{Labels, Margins, ReadOptions, Slices};
pub use read::{Dataset, read, read_all, read_bytes, read_table};
pub use staged::Staged;
pub use text::DecimalMark;
use write::Variable;
pub use write::{stage_array, stage_arrays, stage_table, stage_tables};

/// The names that the axes of fluorescence get, where a file has only short ones or none.
const EMISSION: &str = "emission (nm)";
const EXCITATION: &str = "excitation (nm)";
