//! Users' files to labelled arrays, and arrays and tables to files. It knows no model.
//!
//! | format | read | written |
//! |---|---|---|
//! | NumPy `.npy` | any real type, either order | `float64` |
//! | long table (`.csv`, `.tsv`, `.txt`) | any separator, decimal mark and encoding | UTF-8, commas |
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

mod error;
mod format;
mod npy;
mod npz;
mod staged;
mod text;

pub use error::{IoError, Problem};
pub use format::{Dataset, ReadOptions, read, read_table, stage_array, stage_arrays, stage_table};
pub use staged::Staged;
pub use text::{DecimalMark, MAX_TEXT_BYTES};
