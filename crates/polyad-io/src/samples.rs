//! Joining files or sheets, one per sample, into one array.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use polyad_array::{Array, Axis, Labelled, Mode, Order, Shape, label_key};

use crate::limits::{MAX_FILES, require_shallow};
use crate::{Dataset, IoError, Problem};

/// The name of the mode that files, sheets and slices are the levels of.
pub(crate) const SAMPLE: &str = "sample";

/// What lies in a folder of samples and is none.
const NOT_DATA: [&str; 14] = [
    "md", "pdf", "png", "jpg", "jpeg", "doc", "docx", "log", "json", "html", "ini", "db", "py", "m",
];

pub(crate) struct Sample {
    pub(crate) name: String,
    pub(crate) found: Dataset,
}

/// Returns the files in a folder and its subfolders in the order of their names, and those that were passed over.
pub(crate) fn files_in(folder: &Path) -> Result<[Vec<PathBuf>; 2], IoError> {
    let (mut waiting, [mut files, mut skipped]) =
        (vec![(folder.to_owned(), 0)], [Vec::new(), Vec::new()]);
    while let Some((place, depth)) = waiting.pop() {
        let mut visit = || {
            require_shallow(depth)?;
            for entry in fs::read_dir(&place)? {
                let (entry, crowded) =
                    (entry?, files.len() + skipped.len() + waiting.len() >= MAX_FILES);
                let (path, name) =
                    (entry.path(), entry.file_name().to_string_lossy().to_lowercase());
                if crowded {
                    return Err(Problem::Content(format!("it holds over {MAX_FILES} files")));
                } else if name.starts_with(['.', '~']) || name == "__macosx" {
                    continue;
                } else if entry.file_type()?.is_dir() {
                    waiting.push((path, depth + 1));
                } else if name.starts_with("readme")
                    || NOT_DATA.contains(&crate::read::extension(&path).as_str())
                    || !path.is_file()
                {
                    skipped.push(path);
                } else {
                    files.push(path);
                }
            }
            Ok(())
        };
        visit().map_err(|problem| IoError::new(&place, problem))?;
    }
    files.sort_by_cached_key(|path| {
        (natural_key(&path.file_name().unwrap_or_default().to_string_lossy()), path.clone())
    });
    skipped.sort();
    Ok([files, skipped])
}

/// Pads each run of digits, so that `s2` comes before `s10`.
fn natural_key(name: &str) -> String {
    let characters: Vec<_> = name.chars().collect();
    let runs =
        characters.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(String::from_iter);
    runs.map(|run| {
        if run.starts_with(|c: char| c.is_ascii_digit()) {
            format!("{run:0>20}")
        } else {
            run.to_lowercase()
        }
    })
    .collect()
}

/// Numbers a name that has been used before, so that both samples are kept and can be told apart.
pub(crate) fn distinct(names: impl IntoIterator<Item = String>) -> Vec<String> {
    let (mut used, mut next) = (HashSet::new(), std::collections::HashMap::new());
    let rename = |name: String| {
        let mut own = name.clone();
        while !used.insert(own.clone()) {
            let count = next.entry(name.clone()).and_modify(|count| *count += 1).or_insert(2);
            own = format!("{name} ({count})");
        }
        own
    };
    names.into_iter().map(rename).collect()
}

/// Returns the first level at which two lists of labels differ. Numbers may differ by a hundredth of a step, as
/// instruments' readings do.
pub(crate) fn first_difference(first: &Axis, second: &Axis) -> Option<usize> {
    if let Some((a, b)) = first.values().zip(second.values()) {
        let step = a.windows(2).map(|pair| (pair[1] - pair[0]).abs()).fold(f64::INFINITY, f64::min);
        return a
            .iter()
            .zip(b)
            .position(|(a, b)| (a - b).abs() > if step.is_finite() { 0.01 * step } else { 0.0 });
    }
    first
        .labels
        .as_ref()?
        .iter()
        .zip(second.labels.as_ref()?)
        .position(|(a, b)| label_key(a) != label_key(b))
}

/// Stacks the samples along a new first mode. One that is itself a stack of samples adds all of them. `kind` says
/// what they are, for messages.
pub(crate) fn join(samples: Vec<Sample>, kind: &str) -> Result<Dataset, Problem> {
    let is_stack = |data: &Labelled<'_>| {
        data.axes().len() == 3 && data.axes()[0].name.as_deref() == Some(SAMPLE)
    };
    let own_modes = |data: &Labelled<'_>| usize::from(is_stack(data))..;
    let first =
        samples.first().ok_or_else(|| Problem::Content("it holds no data files".to_owned()))?;
    let (data, count, model_name) = (&first.found.data, samples.len(), first.name.clone());
    let (shape, axes) =
        (data.array().shape()[own_modes(data)].to_vec(), data.axes()[own_modes(data)].to_vec());
    let description = format!(
        "a sample per {kind} from {count} {kind}s, the first read as: {}",
        first.found.description
    );
    let (mut names, mut values) = (Vec::new(), Vec::new());
    for Sample { name, found: Dataset { data, .. } } in samples {
        let differs = |how: String| {
            Problem::Content(format!(
                "the grid of {kind} {name:?} differs from that of {model_name:?}: {how}"
            ))
        };
        let (own, stacked) = (&data.array().shape()[own_modes(&data)], is_stack(&data));
        if own != shape {
            return Err(differs(format!(
                "it is {}, not {}",
                Shape::from(own),
                Shape::from(&shape[..])
            )));
        }
        let mismatch = data.axes()[own_modes(&data)].iter().zip(&axes).enumerate().find_map(
            |(n, (own, wanted))| {
                let level = first_difference(own, wanted)?;
                Some(format!(
                    "level {} of mode {} is {:?}, not {:?}",
                    level + 1,
                    Mode::new(n + 1),
                    own.label(level),
                    wanted.label(level)
                ))
            },
        );
        names.extend(if stacked {
            (0..data.array().shape()[0]).map(|level| data.axes()[0].label(level)).collect()
        } else {
            vec![name.clone()]
        });
        let array = match mismatch {
            // The same labels in another order are the same grid.
            Some(how) => {
                data.ordered_like(&axes).ok().filter(|_| !stacked).ok_or_else(|| differs(how))?
            }
            None => data.into_array(),
        };
        values.extend_from_slice(array.in_order(Order::C).values());
    }
    let array = Array::new(values, &[&[names.len()], &shape[..]].concat(), Order::C)?;
    Ok(Dataset::new(
        Labelled::new(array, [vec![Axis::new(SAMPLE, distinct(names))], axes].concat())?,
        description,
    ))
}
