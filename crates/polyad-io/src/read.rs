//! Choosing the reader for a file, and applying what the options add to it.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use polyad_array::{ArrayError, Axis, Labelled, Mode};
use rayon::prelude::*;

use crate::limits::{Budget, MAX_FILE_BYTES};
use crate::samples::{Sample, files_in, join};
use crate::variables::{Value, Variables};
use crate::{IoError, Labels, Problem, ReadOptions, archive, mat, npy, text, workbook};

/// An array as it was read.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Dataset {
    /// The values and their labels.
    pub data: Labelled<'static>,
    /// How the file was understood, in a line.
    pub description: String,
    /// The variables or sheets of a file that has such.
    pub variables: Vec<String>,
}

impl Dataset {
    pub(crate) fn new(data: Labelled<'static>, description: String) -> Self {
        Self { data, description, variables: Vec::new() }
    }
}

const FROM_R: &str = "this is an R data file, or another compressed file. In R, after load() or readRDS(), export the array x with \
                      write.csv(as.data.frame.table(x), \"x.csv\", row.names = FALSE)";

/// The first bytes of formats that users bring and that are not read.
const FOREIGN: [(&[u8], &str); 9] = [
    (b"\xd0\xcf\x11\xe0", "this is a workbook in the old .xls format; save it as .xlsx"),
    (b"\x89HDF", "this is an HDF5 file; save the array as .npy or .mat"),
    (b"\x1f\x8b", FROM_R),
    (b"BZh9", FROM_R),
    (b"\xfd7zXZ", FROM_R),
    (b"RDX2\n", FROM_R),
    (b"RDX3\n", FROM_R),
    (b"RDA2\n", FROM_R),
    (b"X\n\0\0\0", FROM_R),
];

/// Reads an array from a file, or from a folder with a file per sample. The contents tell the format, not the name.
///
/// # Errors
///
/// If a file cannot be opened, is in another format, or is damaged or ambiguous; or if an option does not suit it.
pub fn read(path: &Path, options: &ReadOptions) -> Result<Dataset, IoError> {
    let found = if path.is_dir() {
        let [files, skipped] = files_in(path)?;
        let mut found = read_samples(&files, path, options)?;
        let names: Vec<_> = skipped.iter().take(5).filter_map(|path| path.file_name()).collect();
        found.description.extend(
            (!names.is_empty())
                .then(|| format!("; {} files skipped, such as {names:?}", skipped.len())),
        );
        found
    } else {
        read_file(path, options)?
    };
    finish(found, path, options)
}

/// Like [`read`]. Several files are a sample each, in the order given.
///
/// # Errors
///
/// As for [`read`], and if their grids differ.
pub fn read_all(paths: &[PathBuf], options: &ReadOptions) -> Result<Dataset, IoError> {
    if let [only] = paths {
        return read(only, options);
    }
    let within = |path: &PathBuf| {
        if path.is_dir() { files_in(path).map(|[files, _]| files) } else { Ok(vec![path.clone()]) }
    };
    let place = paths
        .first()
        .and_then(|first| first.parent())
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    finish(
        read_samples(
            &paths.iter().map(within).collect::<Result<Vec<_>, _>>()?.concat(),
            place,
            options,
        )?,
        place,
        options,
    )
}

/// Reads a matrix as it stands, such as loadings: with an optional header and optional row labels.
///
/// # Errors
///
/// As for [`read`].
pub fn read_table(path: &Path) -> Result<Labelled<'static>, IoError> {
    let data =
        read_file(path, &ReadOptions { matrix: true, verbatim: true, ..ReadOptions::default() })?
            .data;
    let other =
        || IoError::new(path, Problem::Content("a matrix is needed, with two modes".to_owned()));
    Some(data).filter(|data| data.array().modes() == 2).ok_or_else(other)
}

/// Reads the contents of one file. It takes the options that concern a format, and not those that are applied after.
///
/// # Errors
///
/// As for [`read`].
pub fn read_bytes(bytes: Vec<u8>, options: &ReadOptions) -> Result<Dataset, Problem> {
    let mut budget = Budget::for_file(bytes.len());
    let of_variables = |kind: &str, variables| {
        require_no_table(kind, options)
            .and_then(|()| Variables::new(variables).into_dataset(kind, options))
    };
    if let Some((_, message)) = FOREIGN.iter().find(|(magic, _)| bytes.starts_with(magic)) {
        Err(Problem::Unsupported((*message).to_owned()))
    } else if bytes.starts_with(npy::MAGIC) {
        read_npy(&mut &bytes[..], Some(bytes.len() as u64), options)
    } else if mat::is_one(&bytes) {
        of_variables("MATLAB file", mat::read(bytes)?)
    } else if bytes.starts_with(b"PK\x03\x04") {
        let archive = archive::open(&bytes, &mut budget)?;
        if archive.index_for_name("xl/workbook.xml").is_some() {
            return workbook::read(&bytes, options, &mut budget);
        }
        of_variables(".npz file", archive::read_npz(archive, &mut budget)?)
    } else {
        require_no_variable("text", options)
            .and_then(|()| text::read(&text::decode(&bytes), options))
    }
}

fn require_no_table(kind: &str, options: &ReadOptions) -> Result<(), Problem> {
    if options.needs_table() {
        Err(Problem::Content(format!(
            "this is a {kind}, which has no columns, slices, separator or decimal mark"
        )))
    } else {
        Ok(())
    }
}

fn require_no_variable(kind: &str, options: &ReadOptions) -> Result<(), Problem> {
    let from_variable =
        options.axes.iter().any(|(_, labels)| matches!(labels, Labels::Variable(_)));
    if options.variable.is_some() || from_variable {
        return Err(Problem::Content(format!(
            "this is a {kind} file, which has no variables; an axis is written START:STEP, or as a list"
        )));
    }
    Ok(())
}

fn read_npy(
    reader: &mut impl BufRead,
    size: Option<u64>,
    options: &ReadOptions,
) -> Result<Dataset, Problem> {
    require_no_table(".npy file", options).and_then(|()| require_no_variable(".npy", options))?;
    match npy::read(reader, size, None)? {
        (Value::Numbers(array), description) => Ok(Dataset::new(array.into(), description)),
        _ => Err(Problem::Unsupported(
            "this array holds text, and its type is not one of real numbers".to_owned(),
        )),
    }
}

fn read_file(path: &Path, options: &ReadOptions) -> Result<Dataset, IoError> {
    let read = || {
        let file = File::open(path)?;
        let size = Some(file.metadata()?).filter(|about| about.is_file()).map(|about| about.len());
        let mut reader = BufReader::with_capacity(1 << 16, file);
        // An array goes straight to its place, and needs no room for the file beside it.
        if reader.fill_buf()?.starts_with(npy::MAGIC) || extension(path) == "npy" {
            return read_npy(&mut reader, size, options);
        }
        let mut bytes =
            Vec::with_capacity(size.filter(|&size| size <= MAX_FILE_BYTES).unwrap_or(0) as usize);
        if size > Some(MAX_FILE_BYTES)
            || reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES
        {
            return Err(Problem::Content(
                "files of this kind are read up to 4 GiB; save the array as .npy".to_owned(),
            ));
        }
        read_bytes(bytes, options)
    };
    read().map_err(|problem| IoError::new(path, problem))
}

fn read_samples(
    files: &[PathBuf],
    place: &Path,
    options: &ReadOptions,
) -> Result<Dataset, IoError> {
    // Where files of several folders share a name, the folder tells the samples apart.
    let stems: HashSet<_> = files.iter().map(|path| path.file_stem()).collect();
    let name = |path: &Path| {
        let folder = path
            .parent()
            .filter(|parent| {
                stems.len() < files.len()
                    && files.iter().any(|other| other.parent() != Some(parent))
            })
            .and_then(Path::file_name);
        folder
            .into_iter()
            .chain(path.file_stem())
            .map(|part| part.to_string_lossy())
            .collect::<Vec<_>>()
            .join("/")
    };
    let one = |path: &PathBuf| Ok(Sample { name: name(path), found: read_file(path, options)? });
    // Collected in order, so that the error is that of the first bad file.
    let samples = files
        .par_iter()
        .map(one)
        .collect::<Vec<_>>()
        .into_iter()
        .collect::<Result<_, IoError>>()?;
    join(samples, "file").map_err(|problem| IoError::new(place, problem))
}

pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn finish(mut found: Dataset, path: &Path, options: &ReadOptions) -> Result<Dataset, IoError> {
    if let Some(mask) = &options.mask {
        let keep = read(mask, &ReadOptions::default())?
            .data
            .ordered_like(found.data.axes())
            .map(|mask| mask.map(|x| f64::from(x == 0.0)));
        let (axes, mut array) = (found.data.axes().to_vec(), found.data.into_array());
        found.data = keep
            .and_then(|keep| array.mask(&keep))
            .and_then(|()| Labelled::new(array, axes))
            .map_err(|error| IoError::new(mask, error))?;
    }
    found.data = relabel(found.data, options).map_err(|error| IoError::new(path, error))?;
    Ok(found)
}

fn relabel(
    data: Labelled<'static>,
    options: &ReadOptions,
) -> Result<Labelled<'static>, ArrayError> {
    let (mut axes, mut array) = (data.axes().to_vec(), data.into_array());
    let count = axes.len();
    if options.transpose && count > 1 {
        let mut order: Vec<_> = Mode::all(count).collect();
        order.swap(count - 2, count - 1);
        axes.swap(count - 2, count - 1);
        array = array.permute(&order)?;
    }
    for (mode, labels) in &options.axes {
        let place = mode.within(count)?;
        let step = |start: f64, step: f64| {
            (0..array.shape()[place]).map(move |level| Axis::tidy(start + step * level as f64))
        };
        match labels {
            Labels::Steps(start, by) => axes[place].labels = Some(step(*start, *by).collect()),
            Labels::Listed(listed) => axes[place].labels = Some(listed.clone()),
            Labels::Variable(_) => {}
        }
    }
    for (mode, name) in Mode::all(options.names.len()).zip(&options.names) {
        axes[mode.within(count)?].name = Some(name.clone());
    }
    Labelled::new(array, axes)
}
